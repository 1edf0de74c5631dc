"""The error for answers that their items do not take, with the settings that might read them."""

from dataclasses import dataclass
from difflib import get_close_matches
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Mask
from stopwise.errors import ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.labels import INVALID
from stopwise.files.answers.order import MOST_PEOPLE, order_of
from stopwise.files.answers.raw import RawAnswers

_MOST_MISSING_CODES = 4
_MOST_PROBLEMS = 25
_MANY_CHOOSERS, _NEARLY_THE_SAME = 10, 0.85


@dataclass(frozen=True)
class InvalidAnswers:
    """`answered` and `table` are as in `Readings` and `Reading`, and so are `numbers`, `counted` and `first`."""

    raw: RawAnswers
    instrument: Instrument
    answered: Mask
    numbers: Floats
    table: NDArray[np.int8]
    counted: Mask
    first: int

    def error(self) -> ResponseError:
        raw, first, numbers = self.raw, self.first, self.numbers
        invalid = self.answered & (self.table == INVALID)
        problems = sorted(self._problem(column, word) for column, word in np.argwhere(invalid)[:_MOST_PROBLEMS])
        lines = [listed([f"{raw.name}, row {row}{problem}" for row, problem in problems], invalid.sum())]
        strange = np.flatnonzero(invalid.any(axis=0))
        codes = [raw.words[word] for word in strange]
        if any(word.isalpha() and word.casefold() not in self.instrument.labels for word in codes):
            lines.append("Letters are scored by the bank's key column, and words by its options column.")

        ways = []
        has_top = (invalid & (numbers == self._sizes))[self.counted].any()
        zeros = self.answered & self.counted[:, None] & (numbers == 0)
        if first == 1 and zeros.any():
            ways.append(Suggestion({"first_category": 0}, "if the answers are counted from 0"))
        elif has_top and not zeros.any():
            ways.append(Suggestion({"first_category": 1}, "if the answers are counted from 1"))
        elif has_top and not self._continues_scale(zeros, -1):
            settings = {"missing": [0], "first_category": 1}
            ways.append(Suggestion(settings, "if 0 stands for no answer and the rest are counted from 1"))

        # A code for no answer applies to every item, so nothing that may be a real answer is offered as one.
        is_valid = (self.answered & ~invalid).any(axis=0)
        if len(codes) <= _MOST_MISSING_CODES and is_valid.any() and not (is_valid | (numbers % 1 > 0))[strange].any():
            signs = [sign for word in strange if (sign := self._sign_of_being_real(word, invalid[:, word]))]
            lines += signs
            if not signs:
                stand = "stands" if len(codes) == 1 else "stand"
                ways.append(Suggestion({"missing": codes}, f"if {' and '.join(codes)} {stand} for no answer"))
        return ResponseError("\n".join(lines), ways)

    @property
    def _sizes(self) -> NDArray[np.int64]:
        return self.instrument.categories[self.raw.items, None]

    def _problem(self, column: int, word: int) -> tuple[int, str]:
        people, item = np.flatnonzero(self.raw.cells[:, column] == word), self.instrument.item(self.raw.items[column])
        more = f" (and {len(people) - 1:,} more)" if len(people) > 1 else ""
        takes = f"{self.first} to {item.categories - 1 + self.first}"
        if not self.counted[column]:
            takes = f"one of its options ({' | '.join(item.options)})" if item.options else "an answer like its key"
            takes += ", written in one way throughout"
        elif item.options and np.isnan(self.numbers[word]):
            takes += f" throughout, or its options ({' | '.join(item.options)}) throughout"
        return self.raw.row_of(
            people[0], column
        ), f"{more}: item {item.id} takes {takes}, not {self.raw.words[word]!r}."

    def _sign_of_being_real(self, word: int, columns: Mask) -> str:
        """Why a word that those columns do not take is no code for no answer; empty if it could be one."""
        text, number = self.raw.words[word], self.numbers[word]
        item = self.instrument.item(self.raw.items[columns.argmax()])
        correct = f"Correct the options of {item.id}, or those answers."
        cells = np.outer(columns, np.arange(len(self.numbers)) == word)
        ends = {-1: number == self.first - 1, 1: number == self._sizes + self.first}
        if np.isnan(number) and text.casefold() not in self.instrument.labels:
            if near := get_close_matches(text, item.options, 1, _NEARLY_THE_SAME):
                return f"{text!r} is nearly the option {near[0]!r}. {correct}"
            unchosen = [self._unchosen(column) for column in np.flatnonzero(columns)]
            if all(unchosen) and (self.raw.cells[:, columns] == word).sum() >= _MANY_CHOOSERS:
                return f"Nobody chose {unchosen[0][0]!r}, so {text!r} may be another wording of an option. {correct}"
            ends = dict.fromkeys(ends, bool(item.options) and item.key is None)
        for side, could_be in ends.items():
            if self._continues_scale(cells & could_be, side):
                advice = f" {correct}" if np.isnan(number) else ""
                end = "high" if side > 0 else "low"
                return f"{text!r} looks like a real answer: those who gave it answered the other items {end}.{advice}"
        return ""

    def _unchosen(self, column: int) -> list[str]:
        """The options that a column of words names neither by their text nor by their letter."""
        held = {self.raw.words[word].casefold() for word in np.flatnonzero(self.answered[column])}
        options = () if any(map(str.isdecimal, held)) else self.instrument.item(self.raw.items[column]).options
        return [
            text for letter, text in zip(ascii_lowercase, options, strict=False) if not held & {letter, text.casefold()}
        ]

    def _continues_scale(self, doubted: Mask, side: int) -> bool:
        cells = np.arange(len(self.table)), self.raw.cells[:: len(self.raw.cells) // MOST_PEOPLE + 1]
        values = np.where(self.answered & (self.table != INVALID), side * self.table, np.nan)
        return bool(doubted.any()) and order_of(values[cells], doubted[cells]).is_real
