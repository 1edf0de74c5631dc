"""What `serve`, `links` and `publish` do to a test's current version."""

import os
from pathlib import Path

import httpx
import pytest

import stopwise as sw
from stopwise.cli.databases import writing_database
from stopwise.server import running
from stopwise.server.sessions import moving, publishing
from stopwise.server.storage import versions
from tests.cli.commands import run
from tests.server.processes import KEY, OPERATOR, Server
from tests.server.uploads import BANK, design_text


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run", lambda *_: None)
    Path("bank.csv").write_text(BANK)
    with writing_database("stopwise.db") as store:
        yield store


def write(length, name="exam.toml"):
    """The versions are told apart by their lengths."""
    Path(name).write_text(design_text(stop=f"items({length})"))
    return name


def length_of(store, design_id):
    return int(store.tables_of(design_id)["test"]["stop"][6])


def lengths(store):
    return [length_of(store, each.design_id) for each in versions.history(store.engine, "exam")]


def serve(*words):
    return run(" ".join(["serve --port 0", *words]))


def test_a_restart_never_restores_a_retired_version(store):
    for length in (3, 3, 4, 3):  # Undoing an edit is an edit.
        serve(write(length))
    assert lengths(store) == [3, 4, 3]
    serve(write(5, "second.toml"))
    assert "is an earlier version" in serve("exam.toml")
    publishing.publish(store, sw.Design.load(write(6)), "Lead")
    publishing.publish(store, sw.Design.load("second.toml"), "Lead")
    serve("exam.toml")  # It has changed since it was served, but to what has been retired since.
    assert "Served from the database: exam" in serve()
    assert lengths(store) == [5, 6, 5, 3, 4, 3] and list(versions.current(store.engine)) == ["exam"]


def test_another_machines_stale_copy_of_the_file_restores_nothing(store):
    serve(write(3))
    first_written = Path("exam.toml").stat().st_mtime
    serve(write(4))
    os.utime(write(3), (first_written, first_written))
    assert "is an earlier version" in serve("exam.toml")
    assert lengths(store) == [4, 3]


def test_trying_a_file_replaces_only_what_was_tried_and_moves_no_link(store):
    serve(write(3), "--try")
    serve(write(4), "--try")
    assert lengths(store) == [4, 3] and all(each.keep_links for each in versions.history(store.engine, "exam"))
    serve("exam.toml")
    assert "is only being tried" in serve(write(5), "--try")
    assert lengths(store) == [4, 4, 3]
    assert [length_of(store, row.design_id) for row in store.page("exam", 0, 9) if not moving.may_move(row)] == [
        3,
        4,
        5,
    ]


def test_the_demonstration_is_served_until_there_is_a_test(store):
    assert "Try it" in serve() and "Try it" in serve()
    serve(write(3))
    assert "Try it" not in serve()


def test_links_publishes_only_a_first_version_and_never_uses_a_retired_one(store):
    run(f"links {write(3)} --out a.csv")
    publishing.publish(store, sw.Design.load(write(4, "second.toml")), "Lead")
    run("links exam.toml --out b.csv")
    run(f"links {write(5)} --out c.csv")
    rows = store.page("exam", 0, 9)
    assert [length_of(store, moving.destination(store, row) or row.design_id) for row in rows] == [4, 4, 5]
    assert lengths(store) == [4, 3]


@pytest.mark.slow
def test_publishing_to_a_running_server_outlasts_its_restart(store, monkeypatch):
    server = Server(write(3))
    with server:
        monkeypatch.setenv("STOPWISE_API_KEY", "wrong")
        with pytest.raises(sw.DesignError, match="answered: Send"):
            run(f"publish {write(4, 'second.toml')} --to {server.url}")
        monkeypatch.setenv("STOPWISE_API_KEY", KEY)
        assert "version 2" in run(f"publish second.toml --to {server.url} --reason Longer")
    with pytest.raises(sw.DesignError, match="gave no answer"):
        run(f"publish second.toml --to {server.url}")
    with server:
        listed = httpx.get(f"{server.url}/v1/tests/exam/versions", headers=OPERATOR, trust_env=False).json()
    assert [each["reason"] for each in listed] == ["Longer", None] and lengths(store) == [4, 3]
