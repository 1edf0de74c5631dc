"""The error for answers that their items do not take, with the settings that might read them."""

from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Mask
from stopwise.errors import ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.labels import INVALID, NO_ANSWER
from stopwise.files.answers.order import MOST_PEOPLE, order_of
from stopwise.files.answers.raw import Categories, RawAnswers
from stopwise.files.tables.cells import BLANKS, ROW

_MOST_MISSING_CODES = 4
_MOST_PROBLEMS = 25
_MANY_CHOOSERS, _NEARLY_THE_SAME = 10, 0.85


class Reading(NamedTuple):
    """A table of columns by words, with the category of each word that a column holds.

    Attributes:
        way: A value of the setting `numbers`.
        counted: The columns whose numbers are categories, counted from `first`.
    """

    way: str
    first: int
    table: Categories
    counted: Mask
    notes: list[str]


def refusal(raw: RawAnswers, instrument: Instrument, reading: Reading) -> ResponseError:
    """Only a word that may be a code for no answer is offered as one, so that no advice drops real answers."""
    _, first, table, counted, _ = reading
    numbers, invalid, sizes = raw.numbers, table == INVALID, instrument.categories[raw.items, None]
    values = np.where(table >= 0, table, np.nan)
    sample = np.arange(len(table)), raw.cells[:: len(raw.cells) // MOST_PEOPLE + 1]

    def continues_scale(doubted: Mask, side: int) -> bool:
        return bool(doubted.any()) and order_of(side * values[sample], doubted[sample]).is_real

    def sign_of_being_real(word: int) -> str:
        text, columns = raw.words[word], invalid[:, word]
        item, doubted = instrument.item(raw.items[columns.argmax()]), invalid & (np.arange(len(numbers)) == word)
        if not np.isnan(numbers[word]):
            below, above = (doubted & counted[:, None] & (numbers == end) for end in (first - 1, sizes + first))
            is_real = continues_scale(below, -1) or continues_scale(above, 1)
            return f"The other answers of those who gave {text!r} show that it is a real answer." if is_real else ""
        choices = [len(each.options) or each.categories for each in map(instrument.item, raw.items[columns])]
        some_unchosen = (np.isfinite(values[columns]).sum(axis=1) < choices).all()
        if text.lower() not in BLANKS and (
            get_close_matches(text, item.options, 1, _NEARLY_THE_SAME)
            or (some_unchosen and (raw.cells[:, columns] == word).sum() >= _MANY_CHOOSERS)
            or (item.options and item.key is None and (continues_scale(doubted, 1) or continues_scale(doubted, -1)))
        ):
            return f"{text!r} looks like a real answer. Correct the options of {item.id}, or those answers."
        return ""

    problems = []
    for column, word in np.argwhere(invalid)[:_MOST_PROBLEMS].tolist():
        people = np.flatnonzero(raw.cells[:, column] == word)
        row, item = raw.row_of(raw.people[ROW][int(people[0])], column), instrument.item(raw.items[column])
        more = f" (and {len(people) - 1:,} more)" if len(people) > 1 else ""
        takes = f"{first} to {item.categories - 1 + first}"
        if not counted[column]:
            takes = f"one of its options ({' | '.join(item.options)})" if item.options else "an answer like its key"
            takes += ", written in one way throughout"
        elif item.options and np.isnan(numbers[word]):
            takes += f" throughout, or its options ({' | '.join(item.options)}) throughout"
        problems.append((row, f"{raw.name}, row {row}{more}: item {item.id} takes {takes}, not {raw.words[word]!r}."))
    lines, ways = [listed([line for _, line in sorted(problems)], invalid.sum())], []
    strange = np.flatnonzero(invalid.any(axis=0)).tolist()
    codes = [raw.words[word] for word in strange]
    if any(word.isalpha() and word.casefold() not in instrument.labels for word in codes):
        lines.append("Letters are scored by the bank's key column, and words by its options column.")

    has_top, zeros = (
        (invalid & (numbers == sizes))[counted].any(),
        (table != NO_ANSWER) & counted[:, None] & (numbers == 0),
    )
    if zeros.any() if first else has_top and not zeros.any():
        ways.append(Suggestion({"first_category": 1 - first}, f"if the answers are counted from {1 - first}"))
    elif has_top and zeros.any() and not continues_scale(zeros, -1):
        settings = {"missing": [0], "first_category": 1}
        ways.append(Suggestion(settings, "if 0 stands for no answer and the rest are counted from 1"))
    is_valid = np.isfinite(values).any(axis=0)
    if (
        len(codes) <= _MOST_MISSING_CODES
        and is_valid.any()
        and not (is_valid | (np.floor(numbers) < numbers))[strange].any()
    ):
        signs = list(filter(None, map(sign_of_being_real, strange)))
        lines += signs
        if not signs:
            ways.append(Suggestion({"missing": codes}, f"if {' or '.join(codes)} stands for no answer"))
    return ResponseError("\n".join(lines), ways)
