"""From the rows of a constraints table to linear requirements on which items and passages a test holds."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import choice
from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine.constraints.blueprint.conditions import (
    as_numbers,
    find_column,
    matches,
    named_column,
    with_na_as_blank,
)
from stopwise.errors import DesignError, listed
from stopwise.irt.bank import Bank
from stopwise.irt.passages import passage_column

PASSAGE_WORDS = ("stimulus", "passage", "set", "testlet")
TYPES = {
    **{name: name for name in ("number", "sum", "order", "enemy", "include", "exclude", "allornone")},
    **{"count": "number", "mutuallyexclusive": "enemy", "notinclude": "exclude", "iif": "allornone"},
    **{"average": "average", "mean": "average", "xor": "enemy", "not": "exclude"},
}
_Matcher = Callable[[str], Mask]


@dataclass(frozen=True)
class Requirement:
    """low <= the sum of `weights` over the `columns` in the test <= high. Columns are the items, then the passages."""

    label: str
    columns: Ints
    weights: Floats
    low: float
    high: float


@dataclass
class Requirements:
    """What a constraints table asks of a bank.

    Attributes:
        passage_of_item: -1 for an item that stands alone.
        item_order: The rank that orders items; those of a passage are ordered among themselves.
        per_passage: The fewest and the most items from each passage in the test.
        passage_order: For each item, the rank that orders its passage.
    """

    bank: Bank
    rows: list[Requirement] = field(default_factory=list)
    order_labels: list[str] = field(default_factory=list)
    length: tuple[float, float] = (0, math.inf)
    per_passage: tuple[float, float] = (1, math.inf)

    def __post_init__(self) -> None:
        size = len(self.bank)
        self.items = self.bank.attributes.head(size)
        self.passages, self.passage_of_item = _passages(self.bank)
        self.item_order, self.passage_order = np.zeros(size), np.zeros(size)
        if find_column(self.items, "index") is None:
            self.items = self.items.with_columns(INDEX=pl.int_range(1, size + 1).cast(pl.String))

    def add_table(self, table: pl.DataFrame) -> None:
        """Add the rows of a table as `read_constraints` gives it, reporting every faulty row at once."""
        problems = []
        for row in table.iter_rows(named=True):
            try:
                self.rows += self._interpret(row)
            except DesignError as error:
                problems.append(f"{row['place']}: {error}")
        if problems:
            raise DesignError(listed(problems))

    def count(self, label: str, columns: Ints, low: float, high: float) -> Requirement:
        return Requirement(label, columns, np.ones(len(columns)), low, high)

    def _interpret(self, row: dict[str, Any]) -> Iterator[Requirement]:
        kind = TYPES[choice("TYPE", re.sub(r"[\W_]", "", row["type"] or ""), TYPES)]
        of_items = choice("WHAT", row["what"] or "item", ("item", *PASSAGE_WORDS)) == "item"
        label, condition = row["label"], row["condition"] or ""
        per_passage = condition.lower().removeprefix("per ") in PASSAGE_WORDS and condition.lower().startswith("per ")
        if (per_passage or not of_items) and not self.passages.height:
            raise DesignError("the items belong to no passages. Give them an STID or passage attribute.")
        table, first = (self.items, 0) if of_items else (self.passages, len(self.bank))
        # A stored design without the mark was made under two-valued logic, and its tests must not change.
        three_valued = row.get("three_valued", False)
        if three_valued:
            table = with_na_as_blank(table)
        meets = partial(matches, table=table, three_valued=three_valued)
        if kind in ("number", "sum", "average"):
            if row["lb"] is None and row["ub"] is None:
                raise DesignError("give LB, UB or both.")
            low, high = -math.inf if row["lb"] is None else row["lb"], math.inf if row["ub"] is None else row["ub"]
            if low > high:
                raise DesignError(f"LB = {low:g} is above UB = {high:g}.")
            if kind == "sum":
                columns, weights = _summed(condition, table, meets)
                yield Requirement(label, first + columns, weights, low, high)
            elif kind == "average":
                columns, weights = _summed(condition, table, meets)
                values = np.bincount(columns, weights, minlength=table.height).astype(float)
                yield from _averaged(label, first + np.arange(table.height), values, low, high)
            elif per_passage:
                self.per_passage = max(self.per_passage[0], low), min(self.per_passage[1], high)
                yield from self._per_passage(label, low, high)
            elif _is_whole_test(condition, table, three_valued):
                if of_items:
                    self.length = max(self.length[0], low), min(self.length[1], high)
                yield self.count(label, first + np.arange(table.height), low, high)
            else:
                yield from (self.count(label, first + group, low, high) for group in _counted(condition, table, meets))
        elif kind == "order":
            self._set_order(named_column(table, condition), of_items)
            self.order_labels.append(label)
        else:
            # A screen such as PTBIS < 0.15 may rightly find nothing, but a misspelt id must not pass unnoticed.
            is_screen = kind == "exclude" and bool(re.search("[<>]", condition))
            columns = first + (np.flatnonzero(meets(condition)) if is_screen else _meeting(condition, meets))
            if kind == "allornone":
                yield from (
                    Requirement(label, np.array([columns[0], other]), np.array([1.0, -1.0]), 0, 0)
                    for other in columns[1:]
                )
            else:
                low, high = {"enemy": (0, 1), "include": (len(columns),) * 2, "exclude": (0, 0)}[kind]
                yield self.count(label, columns, low, high)

    def _per_passage(self, label: str, low: float, high: float) -> Iterator[Requirement]:
        for passage in range(self.passages.height):
            members = np.flatnonzero(self.passage_of_item == passage)
            columns, ones = np.append(members, len(self.bank) + passage), np.ones(len(members))
            yield Requirement(label, columns, np.append(ones, -max(low, 0)), 0, math.inf)
            yield Requirement(label, columns, np.append(ones, -min(high, len(members))), -math.inf, 0)

    def _set_order(self, column: pl.Series, of_items: bool) -> None:
        if (self.item_order if of_items else self.passage_order).any():
            raise DesignError("only one Order row for items, and one for passages, can be on.")
        if column.null_count():
            raise DesignError(f"{column.name} cannot set the order, because some of its values are blank.")
        numbers = column.cast(pl.Float64, strict=False)
        rank = (column if numbers.null_count() else numbers).rank("dense").to_numpy().astype(float)
        if of_items:
            self.item_order = rank
        else:
            # Items that stand alone come after the passages.
            self.passage_order = np.append(rank, rank.max() + 1)[self.passage_of_item]


def _passages(bank: Bank) -> tuple[pl.DataFrame, Ints]:
    items = bank.attributes.head(len(bank))
    heading = passage_column(items)
    if heading is None:
        return pl.DataFrame(), np.full(len(bank), -1)
    column = items[heading]
    table = column.drop_nulls().unique(maintain_order=True).to_frame()
    index = {name: number for number, name in enumerate(table[column.name])}
    if bank.passages is not None:
        described = bank.passages.rename({bank.passages.columns[0]: column.name})
        table = table.join(described, on=column.name, how="left", maintain_order="left")
    return table, np.array([index.get(name, -1) for name in column])


def _is_whole_test(condition: str, table: pl.DataFrame, may_ask: bool) -> bool:
    if condition.lower() != "test" or find_column(table, "test") is None:
        return condition.lower() in ("", "test", "per test")
    if may_ask:
        raise DesignError("Test is also an attribute. Write Per Test for the total, or `test` for each of its values.")
    return False


def _averaged(label: str, columns: Ints, values: Floats, low: float, high: float) -> Iterator[Requirement]:
    """A mean is at least `low` when the excesses over `low` sum to at least 0, whatever the test's length."""
    if low > -math.inf:
        yield Requirement(label, columns, values - low, 0, math.inf)
    if high < math.inf:
        yield Requirement(label, columns, values - high, -math.inf, 0)


def _counted(condition: str, table: pl.DataFrame, meets: _Matcher) -> list[Ints]:
    """The groups that a Number row counts: each value of an attribute, or what meets a condition."""
    if re.fullmatch(r"[\w. ]+|`[^`]+`", condition):
        column = named_column(table, condition.strip("`"))
        values = column.drop_nulls().unique(maintain_order=True)
        return [np.flatnonzero(column.eq_missing(value)) for value in values]
    return [_meeting(condition, meets)]


def _meeting(condition: str, meets: _Matcher) -> Ints:
    rows = np.flatnonzero(meets(condition))
    if not rows.size:
        raise DesignError(f"nothing meets the condition {condition!r}. Correct it, or set the row to OFF.")
    return rows


def _summed(condition: str, table: pl.DataFrame, meets: _Matcher) -> tuple[Ints, Floats]:
    """What a Sum row adds up: `WORDS`, or only over some rows, `WORDS[DOK == 1]` or `WORDS, DOK == 1`."""
    name, restriction = [*re.split(r"[\[,]", condition.removesuffix("]"), maxsplit=1), ""][:2]
    columns = _meeting(restriction, meets) if restriction else np.arange(table.height)
    weights = as_numbers(named_column(table, name))[columns]
    if not np.isfinite(weights).all():
        raise DesignError(f"{name} cannot be summed, because some of its values are blank.")
    return columns, weights
