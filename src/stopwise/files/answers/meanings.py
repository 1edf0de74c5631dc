"""What the numbers among the answers mean. Each reading is tried, and one is taken only if no other differs."""

from typing import Any

import numpy as np

from stopwise._checks import whole
from stopwise._kernels import Mask
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.invalid import Reading, refusal
from stopwise.files.answers.labels import INVALID, LOGICAL, NO_ANSWER, Labels, worded_columns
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


class Readings:
    """`answered` marks the words that each column holds.

    Attributes:
        labels: The options or key of each column whose item has any.
        worded: For the columns that hold letters or options' texts, what each of their words scores.
        keyed: The other columns that have a key, unless they plainly hold scores.
        numbered: Those whose numbers, or TRUE and FALSE, could be their options' texts.
    """

    def __init__(self, raw: RawAnswers, instrument: Instrument, answered: Mask, options: ResponseOptions) -> None:
        self.raw, self.instrument, self.answered, self.options = raw, instrument, answered, options
        self.sizes = instrument.categories[raw.items, None]
        words = np.array([word.casefold() for word in raw.words], object)
        self.labels = {
            column: Labels(instrument, item, words[answered[column]].tolist())
            for column, item in enumerate(() if raw.scored else raw.items)
            if instrument.ids[item] in instrument.wording and answered[column].any()
        }
        used = answered.any(axis=0)
        texts = set(words[used & np.isnan(raw.numbers)])
        # Among numbers, "None" is as likely to be a program's word for no answer as it is to be an option.
        only_blanks = texts and texts <= set(BLANKS) and set(words[used]) - texts - set(LOGICAL)
        self.worded = {} if only_blanks else worded_columns(self.labels, options.numbers == SCORES)
        others = {column: labels for column, labels in self.labels.items() if column not in self.worded}
        self.keyed = {column for column, labels in others.items() if labels.keyed}
        self.numbered = {column for column, labels in others.items() if labels.could_be_numbered()}
        self.under_keys = set(raw.numbers[answered[list(self.keyed)].any(axis=0) & ~np.isnan(raw.numbers)].tolist())

        # A mix of 0s and 1s under keys is wrong and right, unless a 0 or a FALSE could be what somebody chose.
        has_zero = any(0 in others[each].numbers or not others[each].numbers for each in self.keyed & self.numbered)
        doubtful = self.numbered if has_zero else self.numbered - self.keyed
        is_open = options.numbers is None or (options.numbers == TEXTS and (doubtful or not self.numbered))
        if self.under_keys in ({0}, {0, 1}) and is_open:
            self.keyed, self.numbered = set(), doubtful

    def only_one(self) -> Reading:
        way, first = self.options.numbers, self.options.first_category
        if first is not None:
            first = whole("first_category", first, least=0, most=1)
        if self.raw.scored and way not in (None, SCORES):
            raise ResponseError(f"{self.raw.name} holds scores, so {spelled(numbers=way)} does not apply.")
        if first is None and way in _FIRST_POSITION and not self.keyed:
            first = _FIRST_POSITION[way]
        tried = [
            self._reading(each, start)
            for each in ([way] if way else self._ways(first))
            for start in (self._starts(each) if first is None else [first])
        ]
        possible: dict[bytes, Reading] = {}
        for reading in tried:
            if INVALID not in reading.table:
                possible.setdefault(reading.table.tobytes(), reading)
        if not possible:
            # The one that leaves the fewest words unexplained, so that no advice throws real answers away.
            nearest = min(tried, key=lambda each: ((each.table == INVALID).any(axis=0).sum(), each.way != SCORES))
            raise refusal(self.raw, self.instrument, nearest)
        readings, codes = list(possible.values()), [] if way else self._possible_codes()
        if len(readings) == 1 and not codes:
            return readings[0]
        ways = list(map(self._suggestion, readings))
        if codes:
            ways.append(Suggestion({"missing": codes}, f"if {' or '.join(codes)} stands for no answer"))
        cause = "has no 0 and no answer at the top of a scale counted from 1, so it could be counted either way"
        if doubtful := self.keyed | self.numbered:
            item = self.instrument.ids[self.raw.items[min(doubtful)]]
            cause = f"has answers to items such as {item} that can be read in more than one way"
        raise ResponseError(f"{self.raw.name} {cause}.", ways)

    def _ways(self, first: int | None) -> list[str]:
        texts = [TEXTS] if self.numbered else []
        if self.keyed:
            return [*texts, SCORES, FROM_1, FROM_0]
        if texts and first is not None and not self.under_keys:
            # Options such as 1|2|3 are categories too, and the user has said where those start.
            as_texts, as_scores = (self._reading(way, 1 - first).table for way in (TEXTS, SCORES))
            return [SCORES] if np.array_equal(as_texts, as_scores) else [TEXTS, SCORES]
        return [*texts, SCORES]

    def _by_options(self, way: str) -> set[int]:
        return {SCORES: set(), TEXTS: self.keyed | self.numbered}.get(way, self.keyed)

    def _counted(self, way: str) -> Mask:
        return ~np.isin(np.arange(len(self.sizes)), [*self.worded, *self._by_options(way)])

    def _starts(self, way: str) -> list[int]:
        """What the categories could be counted from."""
        counted, numbers = self._counted(way), self.raw.numbers
        answered, sizes = self.answered[counted], self.sizes[counted]
        if self.raw.scored or not (answered & ~np.isnan(numbers)).any() or (answered & (numbers == 0)).any():
            return [0]
        if (answered & (numbers == sizes)).any():
            return [1]
        return [0] if (sizes == 2).all() else [0, 1]

    def _reading(self, way: str, first: int) -> Reading:
        numbers = self.raw.numbers
        shifted = np.where(numbers == np.floor(numbers), numbers - first, -1)
        table = np.where((shifted >= 0) & (shifted < self.sizes), shifted, INVALID).astype(np.int8)
        table[~self.answered] = NO_ANSWER
        by_options = {
            column: self.labels[column].by_number(_FIRST_POSITION.get(way)) for column in self._by_options(way)
        }
        for column, categories in (self.worded | by_options).items():
            table[column, self.answered[column]] = categories
        counted = self._counted(way)
        notes = {
            f"categories counted from {first}": counted.any(),
            f"{(~counted).sum()} items scored by their key or options": not counted.all(),
            f"numbers read as {_MEANING[way]}": by_options or self.under_keys,
        }
        return Reading(way, first, table, counted, [note for note, applies in notes.items() if applies])

    def _possible_codes(self) -> list[str]:
        """Numbers under keys that may well stand for no answer: the only one beside 0 and 1, or one beyond the keys."""
        others = self.under_keys - {0, 1}
        if 0 not in self.under_keys or len(others) != 1:
            highest = max((self.labels[column].highest_option() for column in self.keyed), default=np.inf)
            others = {number for number in others if number > highest}
        return [f"{number:g}" for number in sorted(others)]

    def _suggestion(self, reading: Reading) -> Suggestion:
        settings: dict[str, Any] = {}
        when = []
        if self.keyed or self.numbered:
            settings["numbers"] = reading.way
            when.append(f"they are {_MEANING[reading.way]}")
        if len(self._starts(reading.way)) > 1:
            settings["first_category"] = reading.first
            when.append(f"the lowest score is written {reading.first}")
        return Suggestion(settings, f"if {', and '.join(when)}")
