"""The stored answers of one test, as a calibration needs them. The database is only read."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.server.exports.item_versions import Versions
from stopwise.server.sessions.steps import TRIAL
from stopwise.server.storage.records import Record
from stopwise.server.storage.store import Store, UnloadableError


@dataclass(frozen=True)
class StoredAnswers:
    """A row for each person, with every answer that steered their test.

    Attributes:
        sessions: Each row's session id, and `references` its reference.
        ids: Each column's item. Only items that somebody answered have one.
        categories: The scores, from 0; -1 for none. A skip is 0 if the design counts it as wrong.
        options: The options chosen, as shown and from 0; -1 for none.
        bank: That of the latest design, with its wording and its uncalibrated items.
        anchors: The items that it scores, and then the `retired` ones.
        pretest: The columns that are no anchors.
        retired: Items that only earlier designs scored. They belong in the likelihood, but not in a new bank.
        notes: What was left out, and why.
    """

    sessions: list[str]
    references: list[str | None]
    ids: list[str]
    categories: NDArray[np.int8]
    options: NDArray[np.int8]
    bank: Bank
    anchors: Bank
    pretest: list[str]
    retired: list[str]
    notes: list[str]


class _Test(NamedTuple):
    id: str
    reference: str | None
    design_id: str
    ended: bool
    started_at: float
    items: list[str]
    categories: list[int]
    options: list[int]


def stored_answers(store: Store, name: str) -> StoredAnswers:
    """The answers to the test of that name, under every version of its design."""
    notes: list[str] = []
    tests = _answered((record for page in store.records(name) for record in page), name, notes)
    answered: dict[str, set[str]] = {}
    for test in tests:
        answered.setdefault(test.design_id, set()).update(test.items)
    versions = Versions(*_items_of(store, tests[-1].design_id))
    columns = {id: versions.add(*_items_of(store, id), items) for id, items in reversed(answered.items())}
    tests = _one_for_each_person([test for test in tests if columns[test.design_id] is not None], notes)

    ids = versions.ids
    places = {id: place for place, id in enumerate(ids)}
    categories, options = np.full((2, len(tests), len(ids)), -1, np.int8)
    for row, test in enumerate(tests):
        column_of = columns[test.design_id] or {}
        for item, category, option in zip(test.items, test.categories, test.options, strict=True):
            if item in column_of:
                place = places[column_of[item]]
                categories[row, place], options[row, place] = category, option
    used = np.asarray((categories >= 0).any(axis=0))
    ids, anchors = [id for id in ids if used[places[id]]], versions.anchors()
    return StoredAnswers(
        sessions=[test.id for test in tests],
        references=[test.reference for test in tests],
        ids=ids,
        categories=categories[:, used],
        options=options[:, used],
        bank=versions.bank,
        anchors=anchors,
        pretest=[id for id in ids if id not in anchors.ids],
        retired=versions.retired,
        notes=[*notes, *versions.notes],
    )


def _items_of(store: Store, design_id: str) -> tuple[Bank, frozenset[str]]:
    try:
        return store.design(design_id).bank, store.pretest_items(design_id)
    except UnloadableError as error:
        raise DesignError(f"A design of these tests cannot be loaded, and may need its plugin. {error}") from None


def _answered(records: Iterable[Record], name: str, notes: list[str]) -> list[_Test]:
    """Unfinished tests count: to leave out those who gave up would select people by their answers."""
    tests, left_out = [], Counter[str]()
    for record in records:
        row, events = record, [event for event in record.answers_in_force() if event.category is not None]
        if not events:
            left_out["without answers"] += 1
        elif row.reference == TRIAL:
            left_out["as trials"] += 1
        else:
            items, categories = ([getattr(event, field) for event in events] for field in ("item", "category"))
            options = [-1 if event.response is None else event.response for event in events]
            about = row.id, row.reference, row.design_id, row.result is not None, row.started_at or 0
            tests.append(_Test(*about, items, categories, options))
    notes += [f"{count:,} of the tests left out {why}" for why, count in left_out.items()]
    if not tests:
        raise DesignError("; ".join([f"The database has no answers to a test named {name}", *notes]) + ".")
    return tests


def _one_for_each_person(tests: list[_Test], notes: list[str]) -> list[_Test]:
    """Of the tests that share a reference, the first that ended, or else the first. Later, items may be remembered."""
    chosen: dict[tuple[str, str], str] = {}
    for test in sorted(tests, key=lambda test: (not test.ended, test.started_at)):
        chosen.setdefault(("reference", test.reference) if test.reference else ("id", test.id), test.id)
    if repeats := len(tests) - len(chosen):
        notes.append(f"{repeats:,} of the tests left out because another has the same reference")
    kept = set(chosen.values())
    return [test for test in tests if test.id in kept]
