"""From the marks in a response file to score categories."""

import string

import numpy as np
from numpy.typing import NDArray

from stopwise._checks import choice, whole
from stopwise._kernels import Ints, Mask, kernel
from stopwise.errors import ResponseError, listed
from stopwise.files.marks import Marks
from stopwise.files.options import ResponseOptions
from stopwise.files.sheets import BLANKS
from stopwise.irt.bank import Bank

NO_ANSWER, _INVALID = -1, -2
_TRUTH = {"true": 1, "false": 0}


def _number(word: str) -> float:
    try:
        return float(_TRUTH.get(word.lower(), word.replace(",", ".")))
    except ValueError:
        return np.nan


def categories_of(marks: Marks, bank: Bank, options: ResponseOptions) -> tuple[NDArray[np.int8], int, list[str]]:
    """The categories for the whole bank, what the marks were counted from, and notes on the reading."""
    codes = [str(code).strip() for code in np.atleast_1d(np.array(options.missing, object))]
    numbers = np.array([_number(word) for word in marks.words])
    blank = np.isin(numbers, [_number(code) for code in codes])
    blank |= np.isin([word.lower() for word in marks.words], [*BLANKS, *map(str.lower, codes)])
    used = np.zeros((len(marks.items), len(marks.words)), np.bool_)
    _note_words_used(marks.cells, used)
    sizes = bank.categories[marks.items]
    worded = {} if marks.scored else _worded_columns(marks, bank, used & ~blank, numbers)
    numeric = np.array([column not in worded for column in range(len(sizes))])

    first = options.first_category
    if first is None:
        first = _infer_first_category(marks, (used & ~blank)[numeric], numbers, sizes[numeric])
    first = whole("first_category", first, least=0, most=1)
    shifted = np.where(numbers == np.floor(numbers), numbers - first, -1)
    table = np.where((shifted >= 0) & (shifted < sizes[:, None]), shifted, _INVALID).astype(np.int8)
    for column, meanings in worded.items():
        table[column] = meanings

    reverse = np.isin(marks.items, bank.indexes(np.atleast_1d(np.array(options.reverse, object)), "--reverse"))
    if bank.wording and not marks.scored:
        reverse |= np.array([bank.item(bank.ids[item]).reverse for item in marks.items])
    table = np.where(reverse[:, None] & (table >= 0), sizes[:, None] - 1 - table, table).astype(np.int8)
    as_wrong = choice("unanswered", options.unanswered, ("missing", "wrong")) == "wrong"
    table[:, blank] = 0 if as_wrong else NO_ANSWER
    _refuse_invalid(marks, bank, used & (table == _INVALID), first)

    categories = np.full((len(marks.cells), len(bank)), NO_ANSWER, np.int8)
    _look_up(marks.cells, table, marks.items, categories)
    notes = [
        *[f"categories counted from {first}"] * bool(numeric.any()),
        *[f"{len(worded)} items scored by their key or options"] * bool(worded),
        *[f"{reverse.sum()} items reversed"] * bool(reverse.any()),
        *["blanks count as wrong"] * as_wrong,
    ]
    return categories, first, notes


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


def _worded_columns(marks: Marks, bank: Bank, answered: Mask, numbers: NDArray[np.float64]) -> dict[int, list[int]]:
    """For columns that hold letters or options' text, what each word scores."""
    keys = bank.attributes["key"] if "key" in bank.attributes.columns else None
    words = [word.casefold() for word in marks.words]
    # Numbers beyond 0 and 1 under a numeric key are the options chosen, not scores.
    raw_numbers = keys is not None and (answered[bank.categories[marks.items] == 2] & (numbers > 2)).any()
    lettered = (answered & np.isnan(numbers)).any(axis=1)
    columns = {}
    for column in np.flatnonzero(lettered | raw_numbers).tolist():
        item = bank.item(bank.ids[marks.items[column]])
        key = (keys[int(marks.items[column])] or "").casefold() if keys is not None and item.categories == 2 else ""
        labels = dict(zip(string.ascii_lowercase, range(len(item.options)), strict=False))
        labels |= {option.casefold(): index for index, option in enumerate(item.options)}
        held = [word for word, is_held in zip(words, answered[column], strict=True) if is_held]
        if item.options and any(word in labels for word in held):
            scores = {word: index if item.key is None else item.category(index) for word, index in labels.items()}
            columns[column] = [
                scores.get(word, 0 if word == "*" and item.key is not None else _INVALID) for word in words
            ]
        elif key and (key.isdecimal() or any(word.isalpha() and len(word) == 1 for word in held) or held == ["*"]):
            same_kind = [
                word == "*" or ((word.isdecimal() if key.isdecimal() else word.isalpha()) and len(word) <= len(key))
                for word in words
            ]
            columns[column] = [
                int(word == key) if fits else _INVALID for word, fits in zip(words, same_kind, strict=True)
            ]
    return columns


def _infer_first_category(marks: Marks, answered: Mask, numbers: NDArray[np.float64], sizes: Ints) -> int:
    if marks.scored or not answered.any() or (answered & (numbers == 0)).any():
        return 0
    if (answered & (numbers == sizes[:, None])).any():
        return 1
    if (sizes == 2).all():
        return 0
    raise ResponseError(
        f"{marks.name} has no 0 and no answer at the top of a scale counted from 1, so it could be counted either "
        "way. Pass --first-category 0 or --first-category 1 (first_category= in Python)."
    )


def _refuse_invalid(marks: Marks, bank: Bank, invalid: Mask, first: int) -> None:
    problems, hints = [], {}
    for column, word in np.argwhere(invalid)[:25].tolist():
        people = np.flatnonzero(marks.cells[:, column] == word)
        row = marks.rows(people[0], column) if callable(marks.rows) else marks.rows[people[0]]
        item, size, text = bank.ids[marks.items[column]], bank.categories[marks.items[column]], marks.words[word]
        more = f" (and {len(people) - 1:,} more)" if len(people) > 1 else ""
        problems.append(
            (row, f"{marks.name}, row {row}{more}: item {item} takes {first} to {size - 1 + first}, not {text!r}.")
        )
        if _number(text) == (0 if first else size):
            hints[f"If the answers are counted from {1 - first}, pass --first-category {1 - first}."] = True
        elif text.isalpha():
            hints["To score letters, give the bank a key column."] = True
    if problems:
        hints[f"If a value stands for no answer, pass it as --missing {text}."] = True
        raise ResponseError("\n".join([listed([line for _, line in sorted(problems)], int(invalid.sum())), *hints]))
