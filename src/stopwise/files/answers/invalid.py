"""The error for answers that their items do not take, with the settings that might read them."""

import numpy as np

from stopwise._kernels import Mask
from stopwise.errors import ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.raw import RawAnswers, number_in

_MOST_MISSING_CODES = 4
_MOST_PROBLEMS = 25


def refusal(
    raw: RawAnswers, instrument: Instrument, answered: Mask, invalid: Mask, counted: Mask, first: int
) -> ResponseError:
    """`counted` marks the columns whose numbers were taken for categories, counted from `first`."""
    problems = []
    for column, word in np.argwhere(invalid)[:_MOST_PROBLEMS].tolist():
        people = np.flatnonzero(raw.cells[:, column] == word)
        row, item = raw.row_of(people[0], column), instrument.item(raw.items[column])
        more = f" (and {len(people) - 1:,} more)" if len(people) > 1 else ""
        takes = f"{first} to {item.categories - 1 + first}"
        if not counted[column]:
            takes = f"one of its options ({' | '.join(item.options)})" if item.options else "an answer like its key"
            takes += ", written in one way throughout"
        elif item.options and np.isnan(number_in(raw.words[word])):
            takes += f" throughout, or its options ({' | '.join(item.options)}) throughout"
        problems.append((row, f"{raw.name}, row {row}{more}: item {item.id} takes {takes}, not {raw.words[word]!r}."))
    message = listed([line for _, line in sorted(problems)], int(invalid.sum()))
    strange = [raw.words[word] for word in np.flatnonzero(invalid.any(axis=0))]
    if any(word.isalpha() and word.casefold() not in instrument.labels for word in strange):
        message += "\nLetters are scored by the bank's key column, and words by its options column."
    return ResponseError(message, _ways_to_read(raw, instrument, answered, invalid, counted, first))


def _ways_to_read(
    raw: RawAnswers, instrument: Instrument, answered: Mask, invalid: Mask, counted: Mask, first: int
) -> list[Suggestion]:
    numbers = np.array([number_in(word) for word in raw.words])
    ways = []
    tops = invalid & counted[:, None] & (numbers == instrument.categories[raw.items][:, None])
    has_zero = (answered[counted] & (numbers == 0)).any()
    if first == 1 and has_zero:
        ways.append(Suggestion({"first_category": 0}, "if the answers are counted from 0"))
    elif tops.any() and has_zero:
        settings = {"missing": [0], "first_category": 1}
        ways.append(Suggestion(settings, "if 0 stands for no answer and the rest are counted from 1"))
    elif tops.any() and first == 0:
        ways.append(Suggestion({"first_category": 1}, "if the answers are counted from 1"))

    # A code for no answer applies to every item, so one that is also a real answer must not be offered.
    is_strange, is_real = invalid.any(axis=0), (answered & ~invalid).any(axis=0)
    codes = [raw.words[word] for word in np.flatnonzero(is_strange)]
    fractions = is_strange & (numbers != np.floor(numbers)) & ~np.isnan(numbers)
    if len(codes) <= _MOST_MISSING_CODES and is_real.any() and not (is_strange & is_real).any() and not fractions.any():
        stand = "stands" if len(codes) == 1 else "stand"
        ways.append(Suggestion({"missing": codes}, f"if {' and '.join(codes)} {stand} for no answer"))
    return ways
