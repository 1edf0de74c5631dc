import subprocess
import sys
from shutil import which

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import stopwise as sw
from stopwise.errors import FileError, StopwiseError
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import open_sheet
from tests.helpers import ROOT, unavailable

CASES = ROOT / "tests" / "data" / "cases"


def read(source):
    table = open_sheet(source, "responses").under(0)
    return dict(zip(table.header, table.cells().drop(ROW).to_dict(as_series=False).values(), strict=True))


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    if not which("Rscript"):
        unavailable("needs R: install r-base-core")
    folder = tmp_path_factory.mktemp("r")
    program = """
    d <- data.frame(n = c(1L, NA, 3L), run = 1:3, x = c(0.5, NA, 2), yes = c(TRUE, NA, FALSE),
                    s = c("\\u00e9", NA, "b"),
                    f = factor(c("4", NA, "2")), day = as.Date(c("2025-01-02", NA, "1969-12-31")),
                    row.names = c("p1", "p2", "p3"))
    d$spss <- structure(c(1, 9, 98), labels = c(Low = 1), na_values = 9, na_range = c(90, 99), class = "haven_labelled")
    saveRDS(d, "frame.rds")
    note <- "not a table"
    save(note, d, file = "one.RData", compress = "xz")
    m <- matrix(c(1L, NA, 0L, 2L), 2, dimnames = list(c("p1", "p2"), c("Q1", "Q2")))
    saveRDS(m, "matrix.rds")
    save(d, m, file = "two.rda")
    saveRDS(data.frame(Q1 = 1:3, Q1 = 4:6, check.names = FALSE)[c(3, 1), , drop = FALSE], "subset.rds")
    saveRDS(list(1, 2), "list.rds")
    saveRDS(1:2000000000, "run.rds")
    """
    subprocess.run(["Rscript", "-"], input=program, text=True, cwd=folder, check=True)
    return folder


def test_a_bank_from_r_and_answers_from_spss_read_as_their_csv():
    bank, plain = sw.read_bank(CASES / "bank.rds"), sw.read_bank(CASES / "pain_bank.csv")
    assert bank.parameters.equals(plain.parameters)
    assert bank.attributes.equals(plain.attributes)
    assert sw.score(bank, CASES / "answers.sav").equals(sw.score(plain, CASES / "none_codes.csv"))


@pytest.mark.parametrize("name", ["frame.rds", "one.RData"])
def test_rs_missing_values_factors_dates_and_row_names(from_r, name):
    assert read(from_r / name) == {
        "": ["p1", "p2", "p3"],
        "n": ["1", None, "3"],
        "run": ["1", "2", "3"],
        "x": ["0.5", None, "2"],
        "yes": ["true", None, "false"],
        "s": ["é", None, "b"],
        "f": ["4", None, "2"],
        "day": ["2025-01-02", None, "1969-12-31"],
        "spss": ["1", None, None],
    }


def test_a_matrix_keeps_its_shape_and_names(from_r):
    assert read(from_r / "matrix.rds") == {"": ["p1", "p2"], "Q1": ["1", None], "Q2": ["0", "2"]}


def test_columns_of_one_name_stay_apart_and_row_numbers_are_no_ids(from_r):
    assert open_sheet(from_r / "subset.rds", "bank").under(0).cells().drop(ROW).rows() == [("3", "6"), ("1", "4")]


@pytest.mark.parametrize(
    ("name", "cause"), [("two.rda", "the tables d, m"), ("list.rds", "no data frame"), ("run.rds", "far more")]
)
def test_an_r_file_without_one_table_is_refused(from_r, name, cause):
    with pytest.raises(FileError, match=cause):
        read(from_r / name)


def test_values_declared_missing_are_blank(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "Q1": [1, 9, 98]})
    pyreadstat.write_sav(frame, tmp_path / "t.sav", missing_ranges={"Q1": [9, {"lo": 90, "hi": 99}]})
    frame["Q1"] = [1, "a", np.nan]
    pyreadstat.write_dta(frame, tmp_path / "t.dta", missing_user_values={"Q1": ["a"]})
    assert read(tmp_path / "t.sav") == read(tmp_path / "t.dta") == {"id": ["a", "b", "c"], "Q1": ["1", None, None]}


@pytest.mark.parametrize(("suffix", "write"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)])
def test_labels_replace_codes_only_where_they_are_the_options(tmp_path, suffix, write):
    labels = {"Q1": {1: "Often", 2: "never"}, "Q2": {1: "low", 2: "high"}}
    write(pd.DataFrame({"Q1": [1, 2], "Q2": [1, 2]}), tmp_path / f"t.{suffix}", variable_value_labels=labels)
    sheet = open_sheet(tmp_path / f"t.{suffix}", "responses").with_labels(lambda heading: ["Never", "Often"])
    assert sheet.under(0).cells().drop(ROW).rows() == [("Often", "1"), ("never", "2")]


def test_every_kind_of_missing_value_in_pandas_is_blank():
    columns = {
        "nullable": pd.array([1, None], "Int64"),
        "from_r": np.array([1, -(2**31)], np.int32),
        "objects": pd.Series(["1", None], dtype=object),
        "factor": pd.Categorical([1, None]),
        "floats": [1.0, np.nan],
    }
    assert read(pd.DataFrame({"id": ["a", "b"], **columns})) == {"id": ["a", "b"], **{n: ["1", None] for n in columns}}


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(StopwiseError, match=r"extra 'data-files' \(rdata is missing"):
        sw.read_bank(CASES / "bank.rds")
