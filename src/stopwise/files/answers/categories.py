"""From answers as they were written to score categories."""

import numpy as np

from stopwise._kernels import Ints, Mask, kernel
from stopwise.errors import DesignError
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.invalid import Reading
from stopwise.files.answers.labels import NO_ANSWER
from stopwise.files.answers.meanings import Readings
from stopwise.files.answers.raw import Categories, RawAnswers, WordIndexes
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import BLANKS, number_in
from stopwise.spelling import spelled


def categories_of(
    raw: RawAnswers, instrument: Instrument, options: ResponseOptions
) -> tuple[Categories, Reading, list[str]]:
    """A column of categories for every item, how the words were read, and the ids of the items turned around."""
    used = np.zeros((len(raw.items), len(raw.words)), np.bool_)
    _note_words_used(raw.cells, used)
    blank = _blanks(raw, instrument, options)
    reading = Readings(raw, instrument, used & ~blank, options).only_one()
    for id in options.reverse:
        if id not in instrument.places:
            raise DesignError(f"{spelled('reverse')} names item {id!r}, which is not in {instrument.name}.")
    table, reversed_ids = reading.table.copy(), []
    for column, item in enumerate(map(instrument.item, raw.items)):
        if item.id in options.reverse or (item.reverse and not raw.scored):
            table[column] = instrument.categories[raw.items[column]] - 1 - table[column]
            reversed_ids.append(item.id)
    table[blank] = 0 if options.unanswered == "wrong" else NO_ANSWER
    is_unchanged = np.array_equal(table[used], np.nonzero(used)[1])
    if is_unchanged and np.array_equal(raw.items, np.arange(len(instrument))) and raw.cells.itemsize == 1:
        categories = raw.cells.view(np.int8)  # A large array of categories is not copied again.
    else:
        categories = np.full((len(raw.cells), len(instrument)), NO_ANSWER, np.int8)
        _look_up(raw.cells, table, raw.items, categories)
    return categories, reading, reversed_ids


@kernel
def _note_words_used(cells: WordIndexes, used: Mask) -> None:
    for person in range(len(cells)):
        for column in range(cells.shape[1]):
            used[column, cells[person, column]] = True


@kernel
def _look_up(cells: WordIndexes, table: Categories, items: Ints, out: Categories) -> None:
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
