"""The groups of people that `by` names."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.errors import DesignError
from stopwise.files.answers.responses import Responses
from stopwise.files.tables.cells import as_label, as_number
from stopwise.spelling import spelled

PerPerson = str | Iterable[Any]
"""The heading of a column of the answers, or a value for each person."""
AboutPeople = PerPerson | Mapping[str, PerPerson] | None
"""One of those, several by name, or none."""


class Groups(NamedTuple):
    """The groups' names, with None for a blank, and each person's place among them."""

    names: list[str | None]
    places: Ints

    @classmethod
    def of(cls, column: pl.Series) -> "Groups":
        """Values that differ only in letter case, spacing, or how an accent or a number is written, are one group."""
        text = pl.col("name").str.normalize("NFKC").str.replace_all(r"\s+", " ")
        people = column.to_frame("name").with_columns(number=as_number(text))
        people = people.with_columns(key=pl.coalesce(pl.col("number").cast(pl.String), text.str.to_lowercase()))
        groups = people.unique("key", keep="first").sort("number", "key", nulls_last=True).with_row_index("place")
        places = people.join(groups, on="key", how="left", nulls_equal=True, maintain_order="left")["place"]
        return cls(groups["name"].to_list(), places.to_numpy().astype(np.int64))


def divisions_of(by: AboutPeople) -> Mapping[str, PerPerson]:
    """Each way of dividing the people, by its name. A list of different words is one of headings."""
    if by is None or isinstance(by, Mapping):
        return by or {}
    if isinstance(by, str):
        return {by: by}
    if hasattr(by, "columns"):
        frame: Any = by
        return {str(heading): frame[heading] for heading in frame.columns}
    if isinstance(by, list | tuple) and all(isinstance(each, str) for each in by) and len(set(by)) == len(by):
        return {heading: heading for heading in by}
    return {str(getattr(by, "name", None) or "group"): by}


def check_order(source: object, *columns: object) -> None:
    """Values are matched to people by position, where pandas would match them by its index."""
    rows: Any = getattr(source, "index", None)
    for column in columns:
        index: Any = getattr(column, "index", None)
        if hasattr(rows, "equals") and hasattr(index, "equals") and not rows.equals(index) and set(rows) == set(index):
            raise DesignError("A series about the people is in another order than the responses. Reindex it to match.")


def column_of(setting: str, values: Any, responses: Responses) -> pl.Series:
    """The column of the answers under that heading, or else a list that a user gave, as text like such a column."""
    if isinstance(values, str):
        if values not in responses.about:
            raise DesignError(
                f"{responses.name} was read without {values!r}. Pass about=[{values!r}] to read_responses."
            )
        return responses.about[values]
    is_list = isinstance(values, Collection) and len(getattr(values, "shape", [0])) == 1
    if not is_list or len(values) != len(responses):
        raise DesignError(f"{spelled(setting)} needs a value for each of the {len(responses):,} people.")
    texts = pl.Series([None if each is None else str(each).strip() for each in values], dtype=pl.String)
    return texts.to_frame(setting).select(as_label(pl.col(setting))).to_series()
