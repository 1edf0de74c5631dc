"""From answers as they were written to score categories."""

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Ints, Mask, kernel
from stopwise.errors import DesignError
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.invalid import Reading
from stopwise.files.answers.labels import NO_ANSWER
from stopwise.files.answers.meanings import Readings
from stopwise.files.answers.raw import RawAnswers, WordIndexes
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import BLANKS, number_in
from stopwise.spelling import spelled


def categories_of(
    raw: RawAnswers, instrument: Instrument, options: ResponseOptions
) -> tuple[NDArray[np.int8], Reading, list[str]]:
    """A column of categories for every item, how the words were read, and the ids of the items turned around."""
    sizes = instrument.categories[raw.items]
    used = np.zeros((len(raw.items), len(raw.words)), np.bool_)
    _note_words_used(raw.cells, used)
    blank = _blanks(raw, instrument, options)
    reading = Readings(raw, instrument, used & ~blank, options).only_one()
    reverse = _reversed_columns(raw, instrument, options)
    table = np.where(reverse[:, None], sizes[:, None] - 1 - reading.table, reading.table).astype(np.int8)
    table[blank] = 0 if options.unanswered == "wrong" else NO_ANSWER
    return (
        _translated(raw, table, used, len(instrument)),
        reading,
        [instrument.ids[item] for item in raw.items[reverse]],
    )


def _translated(raw: RawAnswers, table: NDArray[np.int8], used: Mask, items: int) -> NDArray[np.int8]:
    is_unchanged = np.array_equal(table[used], np.nonzero(used)[1]) and np.array_equal(raw.items, np.arange(items))
    if is_unchanged and raw.cells.itemsize == 1:
        return raw.cells.view(np.int8)  # A large array of categories is not copied again.
    categories = np.full((len(raw.cells), items), NO_ANSWER, np.int8)
    _look_up(raw.cells, table, raw.items, categories)
    return categories


@kernel
def _note_words_used(cells: WordIndexes, used: Mask) -> None:
    for person in range(len(cells)):
        for column in range(cells.shape[1]):
            used[column, cells[person, column]] = True


@kernel
def _look_up(cells: WordIndexes, table: NDArray[np.int8], items: Ints, out: NDArray[np.int8]) -> None:
    for person in range(len(cells)):
        for column in range(cells.shape[1]):
            out[person, np.uint32(items[column])] = table[column, cells[person, column]]


def _blanks(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Mask:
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
    return blank | np.isin(words, codes) | np.isin(raw.numbers, [number_in(code) for code in codes])


def _reversed_columns(raw: RawAnswers, instrument: Instrument, options: ResponseOptions) -> Mask:
    for id in options.reverse:
        if id not in instrument.places:
            raise DesignError(f"{spelled('reverse')} names item {id!r}, which is not in {instrument.name}.")
    ids = set(options.reverse)
    if not raw.scored:
        ids |= {id for id, item in instrument.wording.items() if item.reverse}
    return np.array([instrument.ids[item] in ids for item in raw.items])
