"""Unused columns that may hold an item's answers. Leaving one out would change scores, so each is asked about."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.errors import ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import number_in
from stopwise.files.tables.account import some
from stopwise.files.tables.cells import BLANKS

# How pandas, R, readr and Polars rename a heading that recurs, and how R's merge does.
_RENAMED_COPY = re.compile(r"(\.\d|\.\.\.\d+|_duplicated_\d+|\.[xy])$")
_MOST_ADDED_PARTS = 2

Parts = tuple[str, ...]


def _parts(heading: str) -> Parts:
    """Its words and numbers, so that Q_03 and q3 are alike, but Q1_1 and Q11 are not."""
    return tuple(part.lstrip("0") or "0" for part in re.findall(r"[^\W\d_]+|\d+", heading.casefold()))


class Strays:
    """Judges the headings that name no item, given the items that were `found`."""

    def __init__(self, instrument: Instrument, found: Ints) -> None:
        self.instrument = instrument
        self.absent: list[str] = [instrument.ids[item] for item in np.setdiff1d(np.arange(len(instrument)), found)]
        self._by_parts = {_parts(id): id for id in instrument.ids}
        self._absent_by_parts = {_parts(id): id for id in self.absent}
        self._highest = instrument.categories.max()
        self._answers = instrument.labels | set(ascii_lowercase if instrument.keys else "")

    def holds_answers(self, cells: pl.Series) -> bool:
        """Whether most of the filled cells could be answers."""
        words = cells.drop_nulls().str.strip_chars().str.to_lowercase()
        fits = [word in self._answers or number_in(word) in range(self._highest + 1) for word in words]
        return sum(fits) > sum(fit or word not in BLANKS for fit, word in zip(fits, words, strict=True)) / 2

    def respelled(self, heading: str) -> str | None:
        """The id that differs from the heading only in its punctuation or leading zeros."""
        return self._by_parts.get(_parts(heading)) if _parts(heading) else None

    def resembled(self, heading: str) -> str | None:
        """The id of which the heading is a renamed copy, or an absent item's id with a little added to it."""
        original = self.instrument.find(_RENAMED_COPY.sub("", heading))
        if original != NO_ITEM:
            return self.instrument.ids[original]
        parts = _parts(heading)
        for added in range(1, _MOST_ADDED_PARTS + 1):
            for start in range(added + 1):
                if id := self._absent_by_parts.get(parts[start : len(parts) - added + start] or ("",)):
                    return id
        return None


def check_unused_columns(name: str, unused: Mapping[int, pl.Series], items: Ints, instrument: Instrument) -> None:
    """Ask about each stray among the `unused` columns, given by place, with their headings and first cells."""
    unused = {column: cells for column, cells in unused.items() if cells.name not in instrument.unscored}
    strays, item_columns = Strays(instrument, items), np.flatnonzero(items != NO_ITEM)
    doubts, answer_like = {}, []
    for column, cells in unused.items():
        respelled, resembled = strays.respelled(cells.name), strays.resembled(cells.name)
        if respelled or (resembled and strays.holds_answers(cells)):
            doubts[cells.name] = f"is nearly the id of item {respelled or resembled}"
        elif strays.absent and strays.holds_answers(cells):
            answer_like.append(column)
    # Beside a short form of a large bank, a few such columns are more likely to be sex or site.
    could_fill_the_gap = len(answer_like) + len(doubts) >= len(strays.absent)
    for column in answer_like:
        if could_fill_the_gap or item_columns[0] < column < item_columns[-1]:
            doubts[unused[column].name] = f"looks like answers, and there is no column for {some(strays.absent)}"
    if doubts:
        problems = [f"{name}: the column {heading!r} {doubt}." for heading, doubt in doubts.items()]
        raise question(problems, list(doubts))


def question(problems: Sequence[str], names: list[str]) -> ResponseError:
    return ResponseError(
        f"{listed(problems)}\nAnswers to an item of the bank must go by its id, so rename any that are.",
        [Suggestion({"ignore": names}, "if they are not")],
    )
