"""Small files that ask a parser for far too much."""

import tomllib
import zipfile

import pytest

import stopwise as sw
from stopwise.errors import FileError
from stopwise.files.tables.sheets import open_sheet
from stopwise.files.toml import load_toml
from tests.helpers import ROOT

CASES = ROOT / "tests" / "data" / "cases"


def workbook_with(path, old, new):
    with zipfile.ZipFile(CASES / "far_cell.xlsx") as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return path


@pytest.mark.parametrize("cell", [b"XFD1048576", b"F1048576", b"XFD400"])
def test_a_far_cell_is_refused(tmp_path, cell):
    with pytest.raises(FileError, match="stray cell"):
        sw.read_bank(workbook_with(tmp_path / "t.xlsx", b"XFD1048576", cell))


def test_a_space_a_little_way_off_is_harmless(tmp_path):
    assert sw.read_bank(workbook_with(tmp_path / "t.xlsx", b"XFD1048576", b"Z900")).ids == ["x", "y", "z"]


@pytest.mark.parametrize("suffix", ["xlsx", "xlsb", "xls", "ods", "sav", "dta", "rds", "parquet"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (tmp_path / f"t.{suffix}").write_bytes((CASES / "answers.sav").read_bytes()[:200])
    with pytest.raises(FileError, match="Cannot read"):
        open_sheet(tmp_path / f"t.{suffix}", "bank")


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{{} = 1}}"])
@pytest.mark.parametrize("part", ["a", ' "a#" ', "'\"'", "1"])
def test_a_long_dotted_key_is_refused(tmp_path, line, part):
    (tmp_path / "t.toml").write_text("format = 1\n" + line.format(".".join([part] * 2_000)))
    with pytest.raises(FileError, match="line 2: a key has more than"):
        sw.Design.load(tmp_path / "t.toml")


def test_dots_in_text_comments_and_numbers_are_no_keys(tmp_path):
    dots = "a." * 40
    text = f'# {dots}\na.b = "\\"{dots}"\nc = """\n"{dots}"""\nd = \'{dots}\'\ne = [{"0.5, " * 100_001}]\n'
    (tmp_path / "t.toml").write_text(text)
    assert load_toml(tmp_path / "t.toml") == tomllib.loads(text)
