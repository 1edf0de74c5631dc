"""What the numbers among the answers mean. Each reading is tried, and one is taken only if no other differs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Floats, Mask
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.invalid import Reading, refusal
from stopwise.files.answers.labels import INVALID, LOGICAL, Labels, worded_columns
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import BLANKS
from stopwise.spelling import spelled

SCORES, TEXTS, FROM_1, FROM_0 = "scores", "texts", "positions-from-1", "positions-from-0"
_FIRST_POSITION = {FROM_0: 0, FROM_1: 1}
_MEANING = {
    SCORES: "scores",
    TEXTS: "the options' own texts",
    FROM_1: "the options chosen, with 1 for the first",
    FROM_0: "the options chosen, with 0 for the first",
}
_USUAL_OPTIONS = 5


@dataclass(frozen=True)
class Readings:
    """`answered` marks the words that each column holds, and `numbers` has each word's value or NaN."""

    raw: RawAnswers
    instrument: Instrument
    answered: Mask
    numbers: Floats
    options: ResponseOptions

    def only_one(self) -> Reading:
        way, first = self.options.numbers, self.options.first_category
        if first is not None:
            first = whole("first_category", first, least=0, most=1)
        if self.raw.scored and way not in (None, SCORES):
            raise ResponseError(f"{self.raw.name} holds scores, so {spelled(numbers=way)} does not apply.")
        if first is None and way in _FIRST_POSITION and not self._keyed.any():
            first = _FIRST_POSITION[way]
        tried = [
            self._reading(each, start, stated=way is not None)
            for each in ([way] if way else self._ways(first))
            for start in (self._starts(each) if first is None else [first])
        ]
        possible = [reading for reading in tried if not self._invalid(reading).any()]
        if not possible:
            raise self._refusal(tried, stated=way is not None)
        different = [
            reading
            for place, reading in enumerate(possible)
            if not any(self._agree(reading, earlier) for earlier in possible[:place])
        ]
        codes = [] if way else self._code_beside_scores(possible)
        if len(different) > 1 or codes:
            raise self._question(different, possible, codes)
        return different[0]

    @cached_property
    def _held(self) -> dict[int, list[str]]:
        """The words of each column whose item has options or a key."""
        ids, words = self.instrument.ids, [word.casefold() for word in self.raw.words]
        return {
            column: [words[index] for index in np.flatnonzero(self.answered[column])]
            for column, item in enumerate(() if self.raw.scored else self.raw.items)
            if ids[item] in self.instrument.wording or ids[item] in self.instrument.keys
        }

    @cached_property
    def _labels(self) -> dict[int, Labels]:
        return {
            column: Labels.of(self.instrument, self.raw.items[column]) for column, held in self._held.items() if held
        }

    @cached_property
    def _worded(self) -> dict[int, list[int]]:
        used = self.answered.any(axis=0)
        words = {self.raw.words[index].casefold() for index in np.flatnonzero(used & np.isnan(self.numbers))}
        has_numbers = any(self.raw.words[index].casefold() not in {*words, *LOGICAL} for index in np.flatnonzero(used))
        # Among numbers, "None" is as likely to be a program's word for no answer as it is to be an option.
        if has_numbers and words and words <= set(BLANKS):
            return {}
        return worded_columns(self._labels, self._held, self.options.numbers == SCORES)

    def _columns(self, which: list[int]) -> Mask:
        return np.isin(np.arange(len(self.raw.items)), [column for column in which if column not in self._worded])

    @cached_property
    def _keyed(self) -> Mask:
        return self._columns([column for column, labels in self._labels.items() if labels.keyed])

    @cached_property
    def _numbered(self) -> Mask:
        """The columns whose numbers, or TRUE and FALSE, could be their options' texts."""
        return self._columns(
            [
                column
                for column, labels in self._labels.items()
                if labels.numbers or (labels.agreement and set(self._held[column]) <= set(LOGICAL))
            ]
        )

    @cached_property
    def _keyed_numbers(self) -> set[float]:
        return set(self.numbers[self.answered[self._keyed].any(axis=0) & ~np.isnan(self.numbers)].tolist())

    @cached_property
    def _zero_is_an_option(self) -> bool:
        """Whether a 0 or a FALSE could be what somebody chose."""
        labels = [self._labels[column] for column in np.flatnonzero(self._keyed & self._numbered).tolist()]
        return any(0 in each.numbers or not each.numbers for each in labels)

    def _ways(self, first: int | None) -> list[str]:
        texts = [TEXTS] if self._numbered.any() else []
        if not self._keyed.any():
            # Options such as 1|2|3 are categories too, and the user has said where those start.
            other = None if first is None or not texts else self._reading(SCORES, 1 - first)
            return [SCORES] if other and self._agree(other, self._reading(TEXTS, other.first)) else [*texts, SCORES]
        if 0 in self._keyed_numbers and self._keyed_numbers <= {0, 1}:
            return [*texts, SCORES] if self._zero_is_an_option or self._numbered[~self._keyed].any() else [SCORES]
        return [*texts, SCORES, FROM_1, FROM_0]

    def _by_options(self, way: str) -> Mask:
        if way == SCORES:
            return self._columns([])
        if way != TEXTS:
            return self._keyed
        is_scored = self._keyed_numbers <= {0, 1} and 0 in self._keyed_numbers
        if is_scored and not self._zero_is_an_option:
            return self._numbered & ~self._keyed if self._numbered[~self._keyed].any() else self._numbered
        return self._numbered if is_scored else self._numbered | self._keyed

    def _counted(self, way: str) -> Mask:
        return self._columns(list(range(len(self.raw.items)))) & ~self._by_options(way)

    def _starts(self, way: str) -> list[int]:
        """What the categories could be counted from."""
        counted = self._counted(way)
        answered, sizes = self.answered[counted], self.instrument.categories[self.raw.items][counted]
        if self.raw.scored or not (answered & ~np.isnan(self.numbers)).any() or (answered & (self.numbers == 0)).any():
            return [0]
        if (answered & (self.numbers == sizes[:, None])).any():
            return [1]
        return [0] if (sizes == 2).all() else [0, 1]

    def _reading(self, way: str, first: int, stated: bool = False) -> Reading:
        sizes, by_options = self.instrument.categories[self.raw.items], self._by_options(way)
        shifted = np.where(self.numbers == np.floor(self.numbers), self.numbers - first, -1)
        table = np.where((shifted >= 0) & (shifted < sizes[:, None]), shifted, INVALID).astype(np.int8)
        for column, categories in self._worded.items():
            table[column, self.answered[column]] = categories
        for column in np.flatnonzero(by_options).tolist():
            labels = self._labels[column]
            table[column, self.answered[column]] = [
                labels.by_text(word) if way == TEXTS else labels.by_position(word, _FIRST_POSITION[way])
                for word in self._held[column]
            ]
            if not labels.texts and not stated:
                table[column, self.numbers > self._highest_option] = INVALID
        counted = self._counted(way)
        notes = {
            f"categories counted from {first}": counted.any(),
            f"{len(self._worded) + by_options.sum()} items scored by their key or options": not counted.all(),
            f"numbers read as {_MEANING[way]}": by_options.any() or self._keyed.any(),
        }
        return Reading(way, first, table, counted, [note for note, applies in notes.items() if applies])

    @cached_property
    def _highest_option(self) -> float:
        """For items with a key but no options. Beyond it, a number such as 9 may be a code for no answer."""
        bare = [labels for labels in self._labels.values() if labels.keyed and not labels.texts]
        keys = [number for labels in bare for number in labels.numbers]
        if any(key not in range(10) for key in keys):
            return np.inf
        # A key far down the alphabet, such as T or X, is no position.
        letters = [key + 1 for labels in bare if (key := labels.item.key) is not None and key in range(8)]
        return max([_USUAL_OPTIONS, *keys, *letters])

    def _invalid(self, reading: Reading) -> Mask:
        return np.asarray(self.answered & (reading.table == INVALID))

    def _agree(self, one: Reading, other: Reading) -> bool:
        return np.array_equal(one.table[self.answered], other.table[self.answered])

    def _code_beside_scores(self, possible: list[Reading]) -> list[str]:
        """One other number among 0s and 1s is as likely to be a slip, or a code for no answer, as an option."""
        others = self._keyed_numbers - {0, 1}
        is_label = self._zero_is_an_option and any(reading.way == TEXTS for reading in possible)
        if 0 not in self._keyed_numbers or len(others) != 1 or is_label:
            return []
        return [f"{number:g}" for number in others]

    def _question(self, different: list[Reading], possible: list[Reading], codes: list[str]) -> ResponseError:
        if not codes and len({reading.way for reading in possible}) == 1:
            return ResponseError(
                f"{self.raw.name} has no 0 and no answer at the top of a scale counted from 1, so it could be counted "
                "either way.",
                [Suggestion({"first_category": first}, f"if the lowest answer is written {first}") for first in (0, 1)],
            )
        ways = [self._suggestion(reading) for reading in different]
        if codes:
            ways.append(Suggestion({"missing": codes}, f"if {codes[0]} stands for no answer"))
        item = self.instrument.ids[self.raw.items[np.argmax(self._keyed | self._numbered)]]
        return ResponseError(
            f"{self.raw.name}: the answers to items such as {item} can be read in more than one way.", ways
        )

    def _suggestion(self, reading: Reading) -> Suggestion:
        settings: dict[str, Any] = {"numbers": reading.way}
        when = f"if they are {_MEANING[reading.way]}"
        if len(self._starts(reading.way)) > 1:
            settings["first_category"] = reading.first
        if reading.way == SCORES or "first_category" in settings:
            when += f", and the lowest score is written {reading.first}"
        return Suggestion(settings, when)

    def _refusal(self, tried: list[Reading], stated: bool) -> ResponseError:
        """Under the reading that leaves the fewest words unexplained, so that no advice throws real answers away."""
        nearest = min(tried, key=lambda reading: (self._invalid(reading).any(axis=0).sum(), reading.way != SCORES))
        error = refusal(self.raw, self.instrument, self.answered, self.numbers, nearest)
        if not stated:
            chosen = [each for each in tried if each.way in (TEXTS, FROM_1)][:1]
            error.suggestions += tuple(
                self._suggestion(each)
                for each in chosen
                if not self._invalid(self._reading(each.way, each.first, stated=True)).any()
            )
        return error
