import sqlite3
from contextlib import closing

import pytest

import stopwise as sw
from stopwise.files.output.guard import Guard
from stopwise.files.output.writing import write_text


def write(guard, path, text):
    with guard.writing(path):
        write_text(path, text)


def test_only_the_same_commands_unchanged_output_is_replaced_without_force(tmp_path):
    path = tmp_path / "summary.csv"
    write(Guard("compare"), path, "first")
    write(Guard("compare"), path, "second")
    with pytest.raises(sw.FileError, match="force=True"):
        write(Guard("tune"), path, "third")
    path.write_text("edited")
    with pytest.raises(sw.FileError, match="force=True"):
        write(Guard("compare"), path, "third")
    assert path.read_text() == "edited"
    write(Guard("compare", force=True), path, "third")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["third"]


def test_a_copy_of_an_output_is_the_users_own(tmp_path):
    write(Guard("compare"), tmp_path / "design.toml", "design")
    (tmp_path / "final.toml").write_text("design")
    with pytest.raises(sw.FileError, match="force=True"):
        Guard("compare").check(tmp_path / "final.toml")


def test_a_forced_write_that_fails_does_not_adopt_the_users_file(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("mine")
    with pytest.raises(KeyboardInterrupt), Guard("compare", force=True).writing(path):
        raise KeyboardInterrupt
    assert not Guard("compare").wrote(path)


def test_a_program_writes_twice_without_a_cache_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    for text in ("first", "second"):
        write(Guard("report"), tmp_path / "report.html", text)
    assert (tmp_path / "report.html").read_text() == "second"


@pytest.mark.parametrize("name", ["book.xlsx", "soft.csv", "hard.csv", "new/../book.xlsx"])
def test_an_input_is_never_replaced_under_any_name(tmp_path, name):
    book = tmp_path / "book.xlsx"
    book.write_text("mine")
    (tmp_path / "soft.csv").symlink_to(book)
    (tmp_path / "hard.csv").hardlink_to(book)
    with pytest.raises(sw.FileError, match="being read"):
        Guard("score", [None, f"{book}#Items"], force=True).check(tmp_path / name)


@pytest.mark.parametrize("name", ["tests.db", "tests.db-wal", "tests.db-shm", "tests.db-journal"])
def test_a_database_is_never_replaced(tmp_path, name):
    with closing(sqlite3.connect(tmp_path / "tests.db")) as database:
        database.executescript("pragma journal_mode = wal; create table sessions (id)")
    with pytest.raises(sw.FileError, match="database"):
        Guard("compare", force=True).check(tmp_path / name)


def test_what_cannot_be_written_is_refused_in_advance_and_all_at_once(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(sw.FileError, match=r"(?s)not a regular file.*not a folder.*two outputs"):
        Guard("compare").check(tmp_path, tmp_path / "file" / "a.csv", tmp_path / "b.csv", tmp_path / "b.csv")
