"""The stored answers of one test, as a calibration needs them. The database is only read."""

from collections import Counter
from functools import cache
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.server.exports.item_versions import Versions
from stopwise.server.storage.records import TRIAL
from stopwise.server.storage.store import Store, UnloadableError


class StoredAnswers(NamedTuple):
    """A row for each person, with every answer that steered their test.

    Attributes:
        sessions: Each row's session id.
        ids: Each column's item. Only items that somebody answered have one.
        categories: The scores, from 0; -1 for none. A skip is 0 if the design counts it as wrong.
        options: The options chosen, as shown and from 0; -1 for none.
        bank: That of the latest design, with its wording and its uncalibrated items.
        anchors: The items that it scores, and then the `retired` ones.
        retired: Items that only earlier designs scored. They belong in the likelihood, but not in a new bank.
        notes: What was left out, and why.
    """

    sessions: list[str]
    ids: list[str]
    categories: NDArray[np.int8]
    options: NDArray[np.int8]
    bank: Bank
    anchors: Bank
    retired: list[str]
    notes: list[str]


class _Test(NamedTuple):
    """What is kept of a record: for each answered item, only the category and the option."""

    id: str
    reference: str | None
    design_id: str
    ended: bool
    started_at: float | None
    answers: dict[str, tuple[int, int]]


def stored_answers(store: Store, name: str) -> StoredAnswers:
    """The answers to the test of that name, under every version of its design."""
    tests, notes = _answered(store, name)
    answered: dict[str, set[str]] = {}
    for test in tests:
        answered.setdefault(test.design_id, set()).update(test.answers)
    versions = Versions(*_items_of(store, tests[-1].design_id))
    columns = {id: versions.add(*_items_of(store, id), items) for id, items in reversed(answered.items())}
    tests = _one_for_each_person([test for test in tests if columns[test.design_id] is not None], notes)

    places = {id: place for place, id in enumerate(versions.ids)}
    cells = np.full((len(tests), len(places), 2), -1, np.int8)
    for row, test in enumerate(tests):
        column_of = columns[test.design_id] or {}
        for item in test.answers.keys() & column_of:
            cells[row, places[column_of[item]]] = test.answers[item]
    used = np.asarray((cells >= 0).any(axis=(0, 2)))
    return StoredAnswers(
        sessions=[test.id for test in tests],
        ids=list(compress(places, used)),
        categories=cells[:, used, 0],
        options=cells[:, used, 1],
        bank=versions.bank,
        anchors=versions.anchors(),
        retired=versions.retired,
        notes=notes + versions.notes,
    )


def _items_of(store: Store, design_id: str) -> tuple[Bank, frozenset[str]]:
    try:
        return store.design(design_id).bank, store.pretest_items(design_id)
    except UnloadableError as error:
        raise DesignError(f"A design of these tests cannot be loaded, and may need its plugin. {error}") from None


def _answered(store: Store, name: str) -> tuple[list[_Test], list[str]]:
    """Unfinished tests count: to leave out those who gave up would select people by their answers."""
    # A safety item that got parameters here would be scored from then on, without anybody's having decided so.
    tests, left_out, unscored = [], Counter[str](), cache(store.unscored_always)
    for record in chain.from_iterable(store.records(name)):
        answers = {
            each.item: (each.category, -1 if each.response is None else each.response)
            for each in record.answers_in_force()
            if each.item is not None and each.category is not None and each.item not in unscored(record.design_id)
        }
        if record.cancelled_at:
            left_out["as cancelled"] += 1
        elif not answers:
            left_out["without answers"] += 1
        elif record.reference == TRIAL:
            left_out["as trials"] += 1
        else:
            ended = record.result is not None
            tests.append(_Test(record.id, record.reference, record.design_id, ended, record.started_at, answers))
    notes = [f"{count:,} of the tests left out {why}" for why, count in left_out.items()]
    if not tests:
        raise DesignError("; ".join([f"The database has no answers to a test named {name}", *notes]) + ".")
    return tests, notes


def _one_for_each_person(tests: list[_Test], notes: list[str]) -> list[_Test]:
    """Of the tests that share a reference, the first that ended, or else the first. Later, items may be remembered."""
    chosen: dict[tuple[str, str], str] = {}
    for test in sorted(tests, key=lambda test: (not test.ended, test.started_at)):
        chosen.setdefault(("reference", test.reference) if test.reference else ("id", test.id), test.id)
    if repeats := len(tests) - len(chosen):
        notes.append(f"{repeats:,} of the tests left out because another has the same reference")
    kept = set(chosen.values())
    return [test for test in tests if test.id in kept]
