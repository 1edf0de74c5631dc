"""From answers as they were written to score categories."""

import string
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._checks import choice, whole
from stopwise._kernels import Floats, Ints, Mask, kernel
from stopwise.errors import DesignError, ResponseError, Suggestion, listed
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.raw import RawAnswers, number_in
from stopwise.files.options import ResponseOptions
from stopwise.files.sheets import BLANKS
from stopwise.spelling import spelled

NO_ANSWER, _INVALID = -1, -2
_MOST_MISSING_CODES = 4
_MOST_PROBLEMS = 25


class Scored(NamedTuple):
    """A column of categories for every item, what numbers were counted from, and the ids of the items turned around."""

    categories: NDArray[np.int8]
    first_category: int
    reversed: list[str]
    notes: list[str]


def categories_of(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Scored:
    """Each word's meaning in each column is worked out once, in a table of columns by words."""
    numbers = np.array([number_in(word) for word in raw.words])
    sizes = instrument.categories[raw.items]
    used = np.zeros((len(raw.items), len(raw.words)), np.bool_)
    _note_words_used(raw.cells, used)
    blank = _blanks(raw, instrument, options, numbers)
    answered = used & ~blank
    worded = {} if raw.scored else _worded_columns(raw, instrument, answered, numbers)
    numeric = np.array([column not in worded for column in range(len(sizes))])

    first = options.first_category
    if first is None:
        first = _infer_first_category(raw, answered[numeric], numbers, sizes[numeric])
    first = whole("first_category", first, least=0, most=1)
    shifted = np.where(numbers == np.floor(numbers), numbers - first, -1)
    table = np.where((shifted >= 0) & (shifted < sizes[:, None]), shifted, _INVALID).astype(np.int8)
    for column, meanings in worded.items():
        table[column] = meanings
    _refuse_invalid(raw, instrument, answered, answered & (table == _INVALID), first)

    reverse = _reversed_columns(raw, instrument, options)
    table = np.where(reverse[:, None], sizes[:, None] - 1 - table, table).astype(np.int8)
    as_wrong = choice("unanswered", options.unanswered, ("missing", "wrong")) == "wrong"
    table[blank] = 0 if as_wrong else NO_ANSWER
    categories = np.full((len(raw.cells), len(instrument)), NO_ANSWER, np.int8)
    _look_up(raw.cells, table, raw.items, categories)

    notes = {
        f"categories counted from {first}": numeric.any(),
        f"{len(worded)} items scored by their key or options": worded,
        f"{reverse.sum()} items reversed": reverse.any(),
        "blanks count as wrong": as_wrong,
    }
    turned = [instrument.ids[item] for item in raw.items[reverse]]
    return Scored(categories, first, turned, [note for note, applies in notes.items() if applies])


@kernel
def _note_words_used(cells: NDArray[np.uint16], used: Mask) -> None:
    for person in range(len(cells)):
        for column in range(cells.shape[1]):
            used[column, cells[person, column]] = True


@kernel
def _look_up(cells: NDArray[np.uint16], table: NDArray[np.int8], items: Ints, out: NDArray[np.int8]) -> None:
    for person in range(len(cells)):
        for column in range(cells.shape[1]):
            out[person, np.uint32(items[column])] = table[column, cells[person, column]]


def _blanks(raw: RawAnswers, instrument: Instrument, options: ResponseOptions, numbers: Floats) -> Mask:
    """The words that mean no answer in each column: the user's codes, and the usual ones that are not options."""
    words = [word.lower() for word in raw.words]
    usual = np.isin(words, BLANKS)
    blank = np.tile(usual, (len(raw.items), 1))
    contested = [index for index in np.flatnonzero(usual) if words[index] in instrument.labels and not raw.scored]
    for index in contested:
        for column, item in enumerate(raw.items):
            labels = instrument.item(item).options
            # R's NA is not the option Na.
            is_label = "NA" in labels if raw.words[index] == "NA" else words[index] in map(str.lower, labels)
            blank[column, index] = not is_label
    codes = [str(code).strip().lower() for code in options.missing]
    return blank | np.isin(words, codes) | np.isin(numbers, [number_in(code) for code in codes])


def _reversed_columns(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Mask:
    for id in options.reverse:
        if id not in instrument.places:
            raise DesignError(f"{spelled('reverse')} names item {id!r}, which is not in {instrument.name}.")
    ids = set(options.reverse)
    if not raw.scored:
        ids |= {id for id, item in instrument.wording.items() if item.reverse}
    return np.array([instrument.ids[item] in ids for item in raw.items])


def _worded_columns(raw: RawAnswers, instrument: Instrument, answered: Mask, numbers: Floats) -> dict[int, list[int]]:
    """For columns that hold letters or options' text, what each word scores."""
    words = [word.casefold() for word in raw.words]
    # Numbers beyond 0 and 1 under a numeric key are the options chosen, not scores.
    right_or_wrong = instrument.categories[raw.items] == 2
    raw_numbers = bool(instrument.keys) and (answered[right_or_wrong] & (numbers > 2)).any()
    is_text = np.isnan(numbers)
    # Among numbers, "None" is as likely to be a program's word for no answer as it is to be an option.
    is_ambiguous = np.isin(words, BLANKS)
    if (answered & ~is_text).any() and not (answered & is_text & ~is_ambiguous).any() and not raw_numbers:
        return {}
    columns = {}
    for column in np.flatnonzero((answered & is_text).any(axis=1) | raw_numbers).tolist():
        item = instrument.item(raw.items[column])
        key = instrument.keys.get(item.id, "").casefold() if item.categories == 2 else ""
        labels = dict(zip(string.ascii_lowercase, range(len(item.options)), strict=False))
        labels |= {option.casefold(): index for index, option in enumerate(item.options)}
        held = [words[index] for index in np.flatnonzero(answered[column])]
        if any(word in labels for word in held):
            scores = {word: index if item.key is None else item.category(index) for word, index in labels.items()}
            if item.key is not None:
                scores.setdefault("*", 0)  # A scanner's sign for two marks.
            columns[column] = [scores.get(word, _INVALID) for word in words]
        elif key and (key.isdecimal() or any(word.isalpha() and len(word) == 1 for word in held) or held == ["*"]):
            columns[column] = [int(word == key) if _could_be_key(word, key) else _INVALID for word in words]
    return columns


def _could_be_key(word: str, key: str) -> bool:
    same_kind = word.isdecimal() if key.isdecimal() else word.isalpha()
    return word == "*" or (same_kind and len(word) <= len(key))


def _infer_first_category(raw: RawAnswers, answered: Mask, numbers: Floats, sizes: Ints) -> int:
    if raw.scored or not (answered & ~np.isnan(numbers)).any() or (answered & (numbers == 0)).any():
        return 0
    if (answered & (numbers == sizes[:, None])).any():
        return 1
    if (sizes == 2).all():
        return 0
    raise ResponseError(
        f"{raw.name} has no 0 and no answer at the top of a scale counted from 1, so it could be counted either way.",
        [Suggestion({"first_category": first}, f"if the lowest answer is written {first}") for first in (0, 1)],
    )


def _refuse_invalid(raw: RawAnswers, instrument: Instrument, answered: Mask, invalid: Mask, first: int) -> None:
    if not invalid.any():
        return
    problems = []
    for column, word in np.argwhere(invalid)[:_MOST_PROBLEMS].tolist():
        people = np.flatnonzero(raw.cells[:, column] == word)
        row, item = raw.row_of(people[0], column), instrument.item(raw.items[column])
        more = f" (and {len(people) - 1:,} more)" if len(people) > 1 else ""
        takes = f"{first} to {item.categories - 1 + first}"
        if item.options and np.isnan(number_in(raw.words[word])):
            takes += f" throughout, or its options ({' | '.join(item.options)}) throughout"
        problems.append((row, f"{raw.name}, row {row}{more}: item {item.id} takes {takes}, not {raw.words[word]!r}."))
    message = listed([line for _, line in sorted(problems)], int(invalid.sum()))
    strange = [raw.words[word] for word in np.flatnonzero(invalid.any(axis=0))]
    if any(word.isalpha() and word.casefold() not in instrument.labels for word in strange):
        message += "\nLetters are scored by the bank's key column, and words by its options column."
    raise ResponseError(message, _ways_to_read(raw, instrument, answered, invalid, first))


def _ways_to_read(
    raw: RawAnswers, instrument: Instrument, answered: Mask, invalid: Mask, first: int
) -> list[Suggestion]:
    numbers = np.array([number_in(word) for word in raw.words])
    ways = []
    tops = invalid & (numbers == instrument.categories[raw.items][:, None])
    has_zero = (answered & (numbers == 0)).any()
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
