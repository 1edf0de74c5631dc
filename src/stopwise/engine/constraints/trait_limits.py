"""Asking only about the traits that are open, within each one's limits."""

from dataclasses import dataclass

import numpy as np

from stopwise._kernels import Bits, Codes, Ints, Mask, inline, kernel
from stopwise.engine.constraints.base import Constraint
from stopwise.engine.histories import Histories
from stopwise.engine.measured import Measured

_FEWEST, _MOST = range(2)


@dataclass(frozen=True)
class OpenTraits(Constraint):
    measured: Measured

    def after(self, tests: Histories, items: Ints) -> None:
        measured = self.measured
        _count(
            tests.active,
            items,
            measured.owner,
            measured.item_sets,
            measured.limits,
            measured.together,
            tests.counts,
            tests.blocked,
        )

    def avoided(self, tests: Histories) -> Bits:
        measured, avoided = self.measured, np.zeros_like(tests.blocked)
        latest = tests.codes[max(tests.length - 1, 0)]
        room, together = tests.setup.max_items - tests.length, measured.together and tests.length > 0
        _avoid(
            tests.active, measured.item_sets, measured.limits, tests.counts, tests.closed, tests.blocked,
            room, together, latest, measured.owner_of_code, avoided,
        )  # fmt: skip
        return avoided

    def may_stop(self, tests: Histories, rows: Ints) -> Mask:
        return np.asarray(((tests.counts[rows] >= self.measured.limits[_FEWEST]) | spent(tests, rows)).all(axis=1))


def spent(tests: Histories, rows: Ints) -> Mask:
    """For each examinee and trait, whether no item of it can be given any more."""
    assert tests.setup.measured is not None
    out = np.empty((len(rows), tests.counts.shape[1]), np.bool_)
    _find_spent(rows, tests.setup.measured.item_sets, tests.blocked, out)
    return out


@inline
def _is_spent(items: Bits, blocked: Bits) -> bool:
    left = np.uint64(0)
    for word in range(len(items)):
        left |= items[word] & ~blocked[word]
    return bool(left == 0)


@inline
def _include(itemset: Bits, items: Bits) -> None:
    for word in range(len(items)):
        itemset[word] |= items[word]


@kernel
def _find_spent(rows: Ints, item_sets: Bits, blocked: Bits, out: Mask) -> None:
    for index in range(len(rows)):
        for trait in range(len(item_sets)):
            out[index, trait] = _is_spent(item_sets[trait], blocked[rows[index]])


@kernel
def _count(
    rows: Ints, items: Ints, owner: Ints, item_sets: Bits, limits: Ints, together: bool, counts: Ints, blocked: Bits
) -> None:
    """Count the answer, and block the items of a trait that is full or, if they go together, has been left."""
    for index in range(len(rows)):
        row, answered = rows[index], owner[items[index]]
        if answered >= 0:
            counts[row, answered] += 1
        for trait in range(len(item_sets)):
            if counts[row, trait] >= limits[_MOST, trait] or (together and trait != answered and counts[row, trait]):
                _include(blocked[row], item_sets[trait])


@kernel
def _avoid(
    rows: Ints, item_sets: Bits, limits: Ints, counts: Ints, closed: Ints, blocked: Bits,
    room: int, together: bool, latest: Codes, owner_of_code: Ints, avoided: Bits,
) -> None:  # fmt: skip
    for row in rows:
        wanted = short = owed = 0
        for trait in range(len(item_sets)):
            if not _is_spent(item_sets[trait], blocked[row]):
                wanted |= (1 << trait) & ~closed[row]
                if counts[row, trait] < limits[_FEWEST, trait]:
                    short |= 1 << trait
                    owed += limits[_FEWEST, trait] - counts[row, trait]
        if short and (owed >= room or not wanted):
            wanted = short
        if together and owner_of_code[latest[row]] >= 0 and wanted >> owner_of_code[latest[row]] & 1:
            wanted = 1 << owner_of_code[latest[row]]
        for trait in range(len(item_sets)):
            if wanted and not wanted >> trait & 1:
                _include(avoided[row], item_sets[trait])
