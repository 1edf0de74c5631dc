"""The data files of SPSS, Stata and R."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from stopwise._extras import needs_extra
from stopwise.files.cells import Cells
from stopwise.files.frames import from_frame
from stopwise.files.isolation import Budget, isolated
from stopwise.files.parsers import r_columns, spss_or_stata_columns

_R_FILES = (".rds", ".rda", ".rdata")
DATA_FILES = (".sav", ".zsav", ".dta", *_R_FILES)

# R packs a 0 or 1 into little more than a bit.
_BUDGET = Budget(base_bytes=300_000_000, bytes_per_byte=150, seconds_per_megabyte=8)


def from_data_file(path: Path) -> Cells:
    library, parse = ("rdata", r_columns) if path.suffix.lower() in _R_FILES else ("pyreadstat", spss_or_stata_columns)
    with needs_extra("data-files", f"Reading {path.name}"):
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)
    columns = isolated(parse, library, path, _BUDGET)
    frame = pl.LazyFrame({str(index): _series(column["values"]) for index, column in enumerate(columns)})
    labels = {
        index: {str(code).removesuffix(".0"): label for code, label in column["labels"]}
        for index, column in enumerate(columns)
        if column["labels"]
    }
    return from_frame(frame, [column["heading"] for column in columns])._replace(value_labels=labels)


def _series(values: list[Any]) -> pl.Series:
    # NaN, which differs from itself, stands for a missing value even among text or whole numbers.
    return pl.Series([value if value == value else None for value in values], strict=False)
