"""Which rows of a wide table are not people: labels, units, totals, repeated headers and previews."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask
from stopwise.errors import ResponseError
from stopwise.files.answers.columns import Columns
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import number_in
from stopwise.files.tables.account import SetAside, opening_of
from stopwise.files.tables.cells import BLANKS, ROW
from stopwise.files.tables.sheets import Table

TOTAL = r"(?i)^((grand |sub-?)?totals?|(overall |group )?average|median)\s*(\(.*\))?:?$"
SUMMARY = TOTAL + r"|^(sum|mean|n|count|sd|std\.?( ?dev\.?)?|min(imum)?|max(imum)?)\s*(\(.*\))?:?$"
"""What a row of statistics may be called. Some of these are people's names too, so a name alone decides nothing."""
_KEY = r"(?i)^((scoring |item |answer )?keys?|correct( answers?)?|gabarito):?$"
_REMARK = r"(?i)^([(\[].*[)\]]$|(units?|labels?)$|\w+: |(\S+ ){5})"
_QUALTRICS_HEADER = r'^(Response ?ID$|\{.?"?ImportId)'
# Qualtrics' Status, as a number or as a label, and its DistributionChannel.
_HOW_GIVEN = "^(status|channel)$"
_NOT_IN_EARNEST = r"(?i)^(1|2|9|17|(offline )?survey (preview|test)( spam)?|preview|test)$"
_MOST_LABEL_ROWS, _MOST_FOOTER_ROWS, _PEOPLE_SAMPLED = 3, 10, 1_000


@dataclass(frozen=True)
class Rows:
    """Every row under the header.

    Attributes:
        about: `ROW`, `id`, `first` (the first cell), `other` (a filled cell of a row that is `empty`), and the
            columns that `Columns.about_response` names.
        cells: The items' columns, as indexes into `words`.
        empty: Whether no item's cell is filled.
    """

    table: Table
    columns: Columns
    instrument: Instrument
    about: pl.DataFrame
    cells: NDArray[np.uint16]
    words: list[str]
    empty: Mask

    def people(self) -> Mask:
        """The rows that are people. The others go into the table's account, unless they are only spacing."""
        empty, id = self.empty & self._where(pl.col("other").is_null()), pl.col("id")
        kept, nobody = ~empty, self._without_answers(id.is_null() | id.str.contains(_REMARK))
        if self.columns.person is None:
            # An empty row between two people may be a person, so it gets named.
            kept, nobody = ~(_run_at_end(empty) | np.logical_and.accumulate(empty)), empty
        if self.table.in_memory:
            # A frame's rows all count, so that scores line up with them.
            kept[:], nobody[:] = True, False
        labels = self._labels()
        reasons = {
            "repeated header": self._repeated_headers(),
            "labels": labels,
            "the key": self._keys(labels),
            "not a person": self._summaries(),
            "preview or test": self._where(pl.any_horizontal(False, pl.col(_HOW_GIVEN).str.contains(_NOT_IN_EARNEST))),
            "no id and no answers": nobody,
        }
        if self.columns.platform == "REDCap":
            # It writes a row for every event and repeating form, whether or not these items were part of it.
            answering = self.about["id"].filter(~self._without_answers(pl.lit(True)))
            reasons["no answers at this event"] = self._without_answers(id.is_in(answering.implode()))
        for why, rows in reasons.items():
            self._set_aside(rows & kept, why)
            kept &= ~rows
        return kept

    def _set_aside(self, rows: Mask, why: str) -> None:
        named = self.about.filter(rows).select(ROW, pl.coalesce("id", "first", "other"))
        for place, (row, name) in zip(np.flatnonzero(rows), named.iter_rows(), strict=True):
            what = name or self.words[self.cells[place].max()] or "empty"
            self.table.account.set_aside.append(SetAside(row, opening_of([what]), why))

    def _where(self, condition: pl.Expr) -> Mask:
        return self.about.with_columns(found=condition.fill_null(False))["found"].to_numpy(writable=True)

    def _named(self, pattern: str) -> Mask:
        return self._where(pl.coalesce("id", "first").str.contains(pattern))

    @cached_property
    def _is_filled(self) -> Mask:
        return np.array(
            [word.lower() not in BLANKS or word.casefold() in self.instrument.labels for word in self.words]
        )

    def _without_answers(self, among: pl.Expr) -> Mask:
        found = self._where(among)
        found[found] = ~self._is_filled[self.cells[found]].any(axis=1)
        return found

    @cached_property
    def _answering(self) -> Ints:
        return np.flatnonzero(self.columns.items != NO_ITEM)

    def _reading(self, texts: Sequence[str]) -> Mask:
        """The rows whose items' cells hold those texts."""
        words = np.array([word.casefold() for word in self.words])
        found = np.asarray((words == texts[0].casefold())[self.cells[:, 0]])
        found[found] = (words[self.cells[found]] == [text.casefold() for text in texts]).all(axis=1)
        return found

    def _repeated_headers(self) -> Mask:
        header, person = self.table.header, self.columns.person
        headings = [header[column] for column in self._answering]
        if person is not None and header[person]:
            return self._reading(headings) & self._where(pl.col("id").str.to_lowercase() == header[person].lower())
        # Answers could look the same as numbers or letters.
        return self._reading(headings) & any(len(heading) > 1 and not heading.isdecimal() for heading in headings)

    def _labels(self) -> Mask:
        """Rows of question texts or units directly under the header, and Qualtrics' wherever they are."""
        found = np.zeros(len(self.cells), np.bool_)
        if self.columns.platform == "Qualtrics":
            found = self._where(pl.col("response_id").str.contains(_QUALTRICS_HEADER))
        for place in np.flatnonzero(~self.empty)[:_MOST_LABEL_ROWS]:
            if not (found[place] or self._reads_as_labels(place)):
                break
            found[place] = True
            self._check_texts(place)
        return found

    def _reads_as_labels(self, place: int) -> bool:
        words = [self.words[word] for word in self.cells[place]]
        known = self.instrument.labels.union(BLANKS)
        if any(len(word) < 2 or word.casefold() in known or not np.isnan(number_in(word)) for word in words):
            return False
        id = self.about["id"][int(place)]
        if id is None and self.columns.person is not None:
            return True
        is_numbered_person = any(map(str.isdigit, id or "")) and not id.startswith("{")
        all_differ = len(set(words)) == len(words)
        recur = np.isin(self.cells[place], self.cells[place + 1 : place + _PEOPLE_SAMPLED]).any()
        return all_differ and not is_numbered_person and not recur

    def _check_texts(self, place: int) -> None:
        """Survey platforms number questions as they are written, so their Q2 need not be the bank's."""
        for word, column in zip(self.cells[place], self._answering, strict=True):
            item = self.instrument.find_by_text(self.words[word])
            if item not in (NO_ITEM, self.columns.items[column]):
                raise ResponseError(
                    f"{self.table.name}, row {self.about[ROW][int(place)]}: the column {self.table.header[column]} "
                    f"has the text of item {self.instrument.ids[item]}. Head each column with its item's id."
                )

    def _keys(self, labels: Mask) -> Mask:
        """Key is also a surname, so further down it takes capitals, a second word or the bank's own keys."""
        keys = [self.instrument.keys.get(self.instrument.ids[item], "") for item in self.columns.items[self._answering]]
        found = self._reading(keys) | self._named("^KEY$| ")
        found[np.argmax(~self.empty & ~labels)] = True
        return found & self._named(_KEY)

    def _summaries(self) -> Mask:
        """Rows with two of three marks: a summary's name, numbers that are no answers, and the others' statistics."""
        named, empty = self._named(SUMMARY), self.empty
        numbers = np.array([number_in(word) for word in self.words])
        is_odd = np.isfinite(numbers) & ~np.isin(numbers, range(self.instrument.categories.max() + 1))
        others = np.flatnonzero(~named & ~empty)
        # A number that other people have too, such as a code for no answer, is not odd.
        is_odd[self.cells[others[:-1][-_PEOPLE_SAMPLED:]]] = False
        oddness, odd = np.where(self._is_filled, 2 * is_odd - 1, 0), named.copy()
        odd[others[-1:]] = True
        odd[odd] = oddness[self.cells[odd]].sum(axis=1) > 0
        found = (named & odd) | (empty & self._named(TOTAL))
        footer = _run_at_end(named | odd | empty)
        for row in np.flatnonzero(footer & (named ^ odd) & ~empty)[:_MOST_FOOTER_ROWS]:
            found[row] = _sums_up(numbers[self.cells[row]], numbers[self.cells[~(footer | found)]])
        # A minimum or a maximum holds ordinary answers, and is known by the rows beside it.
        return found | (named & footer & (footer & found).any())


def _sums_up(row: Floats, people: Floats) -> bool:
    """Whether it holds their sums, medians or means, but for rounding. A mean may have taken blanks for 0."""
    columns, row = pl.DataFrame(people[:, row == row], nan_to_null=True, orient="row"), row[row == row]
    statistics = columns.sum(), columns.median(), columns.mean(), columns.fill_null(0).mean()
    rounding = 0.051 if (row % 1).any() else 0.5
    return (
        columns.height > 1
        and row.size > 0
        and any(np.allclose(each.to_numpy(), row, atol=rounding) for each in statistics)
    )


def _run_at_end(rows: Mask) -> Mask:
    return np.logical_and.accumulate(rows[::-1])[::-1]
