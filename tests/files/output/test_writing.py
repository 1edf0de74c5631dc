import csv
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stopwise as sw
from stopwise.files.output.writing import replacing, write_table
from stopwise.files.tables.cells import defused, restored


def test_an_interrupted_write_leaves_the_good_file_and_nothing_else(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("good")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("ha")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("report.html", "good")]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", " =x"]
    write_table(
        tmp_path / "table.csv", pl.DataFrame({"=id": texts, "items": [[text, "b"] for text in texts], "theta": -1.5})
    )
    assert (tmp_path / "table.csv").read_text().splitlines() == [
        "'=id,items,theta",
        *(f"'{text},'{text}|b,-1.5" for text in texts),
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("+1\n+SUM(A1)", "'+1\n'+SUM(A1)"),
        ("-\nA1", "'-\nA1"),
        ("\n=1", "\n'=1"),
        ("Ann\r\n=1+1", "Ann\r\n'=1+1"),
        ("Ann;=1+1;@A1", "Ann;'=1+1;'@A1"),
        ("Ann\t-cmd|x!A0", "Ann\t'-cmd|x!A0"),
        ("\uff1d1+1", "'\uff1d1+1"),
        ("-1.5", "-1.5"),
        ("Which?\n- tea\n- milk", "Which?\n- tea\n- milk"),
    ],
)
def test_no_line_break_or_separator_lets_a_formula_through(tmp_path, text, written):
    write_table(tmp_path / "table.csv", pl.DataFrame({text: [text]}))
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[written], [written]]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\";\n\t (!a1\uff1d", max_size=8), min_size=20))
def test_the_apostrophes_come_out_again_exactly(texts):
    assert pl.DataFrame({"text": texts}).select(restored(defused(pl.col("text"))))["text"].to_list() == texts


def test_our_readers_take_the_apostrophes_out_of_wording_headings_and_peoples_ids(tmp_path):
    texts = ["Solve:\n=1+1", "2;-(3)", "\uff1d1"]
    write_table(tmp_path / "bank.csv", pl.DataFrame({"id": ["-a", "b", "c"], "a": 1, "b": -1, "=note": texts}))
    bank = sw.read_bank(tmp_path / "bank.csv", D=1)
    assert bank.attributes["=note"].to_list() == texts
    write_table(tmp_path / "answers.csv", pl.DataFrame({"id": ["@ann", "-bo"], "-a": [0, 1], "b": 1, "c": 0}))
    assert sw.score(bank, tmp_path / "answers.csv")["id", "answered"].rows() == [("@ann", 3), ("-bo", 3)]


def test_such_ids_survive_the_plain_layout(tmp_path):
    bank = sw.read_bank(pl.DataFrame({"id": ["=1+1", '<b>,"x"', "-a", "-\nb"], "a": 1, "b": -1}), D=1)
    sw.inspect(bank, examinees=10).save_bank(tmp_path / "bank.csv")
    assert sw.read_bank(tmp_path / "bank.csv").ids == bank.ids


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_private_files_and_their_new_folders_are_the_owners_from_the_start(tmp_path, name):
    tmp_path.chmod(0o755)
    path = tmp_path / "new" / "newer" / name
    with replacing(path, private=True) as temporary:
        assert temporary.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    write_table(path, pl.DataFrame({"theta": [1.5]}), private=True)
    assert [each.stat().st_mode & 0o777 for each in (path, *path.parents[:3])] == [0o600, 0o700, 0o700, 0o755]
