"""Reading answers to items that have no parameters, whose numbers of categories may have to come from the answers."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from stopwise._kernels import Ints
from stopwise.calibration.reading.codes import ask_about_codes
from stopwise.calibration.reading.columns import MOST_CATEGORIES, ItemColumns, items_in, options_in
from stopwise.calibration.reading.items import RIGHT_OR_WRONG, ItemTable
from stopwise.errors import DesignError, ResponseError, Suggestion
from stopwise.files.advice import advised
from stopwise.files.answers.groups import AboutPeople, Groups, check_order, column_of, divisions_of
from stopwise.files.answers.instrument import Instrument, keys_in
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.answers.responses import Responses, first_person, is_array, open_answers, raw_answers, responses_of
from stopwise.files.banks.wording import wording_in
from stopwise.files.options import ResponseOptions
from stopwise.files.reading_check import check_fit
from stopwise.files.tables.cells import number_in
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.irt.categories import Categories
from stopwise.progress import working
from stopwise.spelling import spelled

MOST_ITEMS, MOST_PEOPLE, MOST_CELLS = 2_000, 1_000_000, 200_000_000
_WIDEST_GAP = 3


@dataclass(frozen=True)
class Answers:
    """The answers, with a column for each row of `table`, whose anchors come first.

    Attributes:
        models: By id, the model of each item that is to be estimated.
        inferred: The ids of the items whose numbers of categories are those that the answers show.
        divisions: The groups of each column of `by`.
        chosen: If the source is an export, the options that people chose; -1 for none.
    """

    table: ItemTable
    instrument: Instrument
    raw: RawAnswers
    responses: Responses
    models: Mapping[str, str]
    inferred: Sequence[str]
    divisions: dict[str, Groups]
    chosen: Categories | None


@dataclass(frozen=True)
class Reader:
    """`by` is as `calibrate` takes it. Ignored columns, such as a diagnosis, are kept for people who are held out."""

    source: Source
    items: ItemTable | None
    anchors: Bank | None
    model: str
    by: AboutPeople
    keeps_ignored: bool

    @working("reading the answers")
    def read(self, options: ResponseOptions) -> Answers:
        check_order(self.source, *divisions_of(self.by).values())
        opened = self if is_array(self.source) else replace(self, source=open_answers(self.source))
        return advised(opened._read, options, lambda answers: first_person(answers.responses, answers.instrument))

    def _read(self, options: ResponseOptions) -> Answers:
        by = divisions_of(self.by)
        headings = [each for each in by.values() if isinstance(each, str)]
        found, others = ([], []) if self.items else self._found([*options.ignore, *headings])
        listed = self.items or ItemTable.of_ids(found)
        table = listed.beside(self.anchors) if self.anchors else listed
        anchored = len(self.anchors or ())
        if len(table.ids) - anchored > MOST_ITEMS:
            raise DesignError(
                f"There are {len(table.ids) - anchored:,} items to estimate; the limit is {MOST_ITEMS:,}. "
                "Calibrate some, and then the rest with those as anchors."
            )
        if not table.ids:
            raise DesignError("There are no items to calibrate.")
        if taken := [heading for heading in headings if heading in table.ids]:
            raise DesignError(f"{taken[0]} is one of the items, so it cannot hold the groups of {spelled('by')}.")
        models = {id: table.models.get(id, self.model) for id in table.ids[anchored:]}
        keys = keys_in(table.attributes)
        if keyed := sorted(keys.keys() & set(options.reverse)):
            raise DesignError(f"Item {keyed[0]} has a key, so it cannot be reversed. Correct its key.")
        sizes = self._stated_sizes(table, models, keys)
        provisional = np.where(sizes > 0, sizes, MOST_CATEGORIES)
        order = listed.ids or (self.anchors.file_order if self.anchors else [])
        instrument = Instrument("the items", table.ids, provisional, table.wording, keys, order, others + headings)
        raw = self._raw(instrument, options, headings)
        if self.keeps_ignored and (ignored := [each for each in options.ignore if each in raw.account.unused_columns]):
            with suppress(ResponseError):  # In a long file they may be about the answers, and not the people.
                raw = self._raw(instrument, options, headings + ignored)
        if len(raw.cells) > MOST_PEOPLE or len(raw.cells) * len(instrument) > MOST_CELLS:
            raise ResponseError(
                f"{raw.name} has {len(raw.cells):,} people and {len(instrument):,} items. The limits are "
                f"{MOST_PEOPLE:,} people, and {MOST_CELLS:,} for people times items. Take a random sample of people."
            )
        inferred = [table.ids[item] for item in raw.items if not sizes[item]]
        held = _values_held(raw, options)
        sizes = _sizes_shown(
            {item: held[item] for item in held if not sizes[item]}, sizes, raw.scored, options.first_category
        )
        wording = wording_in(instrument.name, table.attributes, sizes.tolist())
        instrument = replace(instrument, categories=sizes, wording=wording)
        try:
            responses = responses_of(raw, instrument, options)
        except ResponseError as error:
            unkeyed = {id for id, model in models.items() if model in RIGHT_OR_WRONG} - keys.keys()
            _explain_limits(error, raw.name, [held[item] for item in held if table.ids[item] in unkeyed], inferred)
            raise
        divisions = {name: Groups.of(column_of("by", given, responses)) for name, given in by.items()}
        chosen = None
        if raw.scored and not is_array(self.source):
            chosen = options_in(open_answers(self.source), raw, instrument)
            if chosen is not None:
                responses = _rescored(responses, chosen, instrument, models.keys() - set(options.reverse))
        elif raw.scored and inferred and options.first_category is None and not (responses.categories == 0).any():
            ways = [Suggestion({"first_category": first}, f"if they count from {first}") for first in (1, 0)]
            raise ResponseError("An array's categories count from 0, but this one has no 0.", ways)
        elif options.check_fit and sizes.max() > 2:
            ask_about_codes(raw, responses, instrument, models, options)
        if self.anchors and options.check_fit:
            # A wrong D, or answers that run the other way, would pass for drift or move the whole scale.
            as_given = copy.copy(self.anchors)
            as_given.origin = None  # No option here reads the anchors in another way, so none is suggested.
            check_fit(as_given, replace(responses, categories=responses.categories[:, :anchored]))
        return Answers(table, instrument, raw, responses, models, inferred, divisions, chosen)

    def _raw(self, instrument: Instrument, options: ResponseOptions, about: Sequence[str]) -> RawAnswers:
        """An array's columns are in the order in which the items were listed, wherever the anchors stand in it."""
        if not is_array(self.source):
            return raw_answers(self.source, instrument, options, about)
        places = np.array([instrument.places[id] for id in instrument.file_order])
        listed = Instrument(instrument.name, instrument.file_order, instrument.categories[places])
        return replace(raw_answers(self.source, listed, options, about), items=places)

    def _found(self, ignore: Sequence[str]) -> ItemColumns:
        if is_array(self.source):
            if self.anchors:
                raise DesignError(f"An array does not say which columns are anchors. Name each in {spelled('items')}.")
            width = np.size(np.array(cast(Any, self.source)[:1], object))
            return [str(number + 1) for number in range(width)], []
        ids = [*self.anchors.ids, *self.anchors.uncalibrated] if self.anchors else []
        known = Instrument("the anchors", ids, np.full(len(ids), 2), self.anchors.wording if self.anchors else {})
        return items_in(open_answers(self.source), known, ignore)

    def _stated_sizes(self, table: ItemTable, models: Mapping[str, str], keys: Mapping[str, str]) -> Ints:
        """Each item's number of categories, or 0 if only the answers can tell."""
        sizes = self.anchors.categories.tolist() if self.anchors else []
        for id, model in models.items():
            options = len(table.wording[id].options) if id in table.wording and id not in keys else 0
            if model in RIGHT_OR_WRONG and options > 2:
                raise DesignError(
                    f"Item {id} has {options} options and no key, so it cannot be {model}. Give it a key, or the "
                    "model graded, gpcm or pcm."
                )
            if options == 1 or options > MOST_CATEGORIES:
                raise DesignError(f"Item {id} needs 2 to {MOST_CATEGORIES} options, separated by |, not {options}.")
            sizes.append(2 if id in keys or model in RIGHT_OR_WRONG else options)
        return np.array(sizes, np.int64)


def _values_held(raw: RawAnswers, options: ResponseOptions) -> dict[int, set[int]]:
    """For each item that has a column, the whole numbers in it that do not stand for no answer."""
    codes = {number_in(str(code)) for code in options.missing}
    return {
        item: {
            int(value)
            for value in set(raw.numbers[np.bincount(cells).nonzero()]) - codes
            if value >= 0 and value.is_integer()
        }
        for item, cells in zip(raw.items, raw.cells.T, strict=True)
    }


def _sizes_shown(held: dict[int, set[int]], stated: Ints, is_scored: bool, first: int | None) -> Ints:
    """A scale ends where the numbers break off, so that the reader asks about a 9 or a 99 beyond it."""
    everywhere = set().union(*held.values())
    if first is None:
        first = 0 if 0 in everywhere or is_scored else 1
    top = min(everywhere - {0}, default=first)
    while top + 1 in everywhere and top + 1 < first + MOST_CATEGORIES:
        top += 1
    top = min(top, first + MOST_CATEGORIES - 1)
    sizes = np.maximum(stated, 2)
    for item, values in held.items():
        on_scale = np.array(sorted(value for value in values if value <= top) or [first])
        gaps = np.flatnonzero(np.diff(on_scale) > _WIDEST_GAP + 1)
        sizes[item] = max(on_scale[gaps[0] if len(gaps) else -1] - first + 1, 2)
    return sizes


def _rescored(responses: Responses, chosen: Categories, instrument: Instrument, ids: set[str]) -> Responses:
    """An export was scored by the keys of its day, but the bank will have those of the table."""
    changed = []
    for id in filter(ids.__contains__, instrument.wording):
        item, place = instrument.wording[id], instrument.places[id]
        if not (item.options or item.reverse or item.key is not None):
            continue
        if chosen[:, place].max() >= item.choices:
            raise ResponseError(f"{responses.name} has answers to item {id} beyond its {item.choices} options.")
        given = chosen[:, place] >= 0
        scores = np.array([item.category(option) for option in range(item.choices)])[chosen[given, place]]
        if (responses.categories[given, place] != scores).any():
            responses.categories[given, place] = scores
            changed.append(id)
    return replace(responses, reading=f"{responses.reading}; rescored: {', '.join(changed)}") if changed else responses


def _explain_limits(error: ResponseError, name: str, right_or_wrong: list[set[int]], inferred: Sequence[str]) -> None:
    """The reader says what an item takes, but not that this follows from the model or from the other answers."""
    if 2 * sum({2, 3} <= values for values in right_or_wrong) > len(right_or_wrong):
        error.suggestions = ()
        error.args = (
            f"{name} holds more than right and wrong. For ratings, pass {spelled(model='graded')}. For the "
            f"options that people chose, give {spelled('items')} a table with each item's key.",
        )
    elif inferred:
        error.args = (
            f"{error}\nAn item's scale is taken from the answers, unless {spelled('items')} lists its options.",
        )
