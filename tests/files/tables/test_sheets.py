from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import stopwise as sw
from stopwise.errors import FileError
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import open_sheet

CASES = Path(__file__).parents[2] / "data" / "cases"


@pytest.fixture
def sheet_of(tmp_path):
    def opened(text):
        (tmp_path / "t.csv").write_text(text)
        return open_sheet(tmp_path / "t.csv", "bank")

    return opened


def test_wording_that_begins_with_a_hash_is_an_item():
    assert sw.read_bank(CASES / "hash_row.csv").ids == ["T1", "T2", "T3"]


def test_titles_and_comments_are_named_once_with_their_rows(sheet_of):
    sheet = sheet_of("\nSpring,2026\n\nid,a,b\n\nQ1,1,0\n# checked on May 3, 2026, by A, B, C, D, and E\nQ2,1,1\n```\n")
    table = sheet.under(3)
    assert table.cells()[ROW].to_list() == [6, 8]
    assert pl.concat(table.batches(2))["0"].drop_nulls().to_list() == ["Q1", "Q2"]
    assert [(row, why) for row, _, why in sorted(sheet.account.set_aside)] == [
        (2, "title"),
        (7, "comment"),
        (9, "comment"),
    ]


def test_a_row_of_data_that_is_commented_out_is_asked_about(sheet_of):
    with pytest.raises(FileError, match="row 3: '# Q2' begins like a comment"):
        sheet_of("id,a,b\nQ1,1,0\n# Q2,1,1\n").under(0).cells()


def test_a_frame_has_no_comments():
    assert open_sheet(pl.DataFrame({"id": ["# 1", "2"]}), "people").under(0).cells().height == 2


@pytest.mark.parametrize(
    "text",
    [
        "Q0,1.2,0.3\nid,a,b\nQ1,1,0\n",
        "p0,A,C\nid,Q1,Q2\np1,A,B\n",
        "m1,2,3PLM,0.8,-1.2,0.2,NA,NA\nid,k,model,a,b1,b2,b3,b4\nm4,5,GPCM,1.6,-1.9,-0.8,0.3,1.1\n",
    ],
)
def test_a_row_like_the_data_is_no_title(sheet_of, text):
    with pytest.raises(FileError, match=r"row 1 .* taken for a title"):
        sheet_of(text).under(1)


def test_a_row_like_the_data_is_no_header(sheet_of):
    with pytest.raises(FileError, match="taken for the header"):
        sheet_of("1,0.42,T7\n2,-1.3,Z1\n").under(0)
    assert sheet_of("id,1.1,1.2\np1,0,1\n").under(0).header == ["id", "1.1", "1.2"]


@pytest.mark.parametrize("gap", [1, 3, 4, 40])
def test_a_cell_beyond_the_header_is_never_lost(sheet_of, gap):
    rows = "id,a,b\n" + "Q,1,0\n" * 70 + '"two\nlines, here",1,0' + "," * gap
    assert sheet_of(rows + "\n").under(0).cells().height == 71
    with pytest.raises(FileError, match="row 72: there are more cells"):
        sheet_of(rows + "7\n").under(0).cells()


def test_a_workbooks_rows_keep_their_numbers(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        page = book.add_worksheet()
        page.write_row("C4", ["id", "b"])
        page.write_row("C6", ["Q1", 0.5])
    assert open_sheet(tmp_path / "t.xlsx", "bank").under(3).cells().rows() == [(6, "Q1", "0.5")]


def test_spaces_inside_a_quoted_cell_stay(sheet_of):
    cells = sheet_of('id, text\nQ1, "Say ""a"", ""b"""\n').under(0).cells()
    assert cells["1"].to_list() == ['Say "a", "b"']
