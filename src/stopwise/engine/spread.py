"""Keeping apart items that say the same thing, by a weight on each item's value. Scores are not touched.

An item's log weight falls with its residual correlations to the items already given. They count from its mean
correlation with all items, and it gains that mean once more. That favours an item that speaks for the whole bank over
one from a cluster that has captured the trait.
"""

import hashlib
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Bits, Codes, Floats, Ints, inline, kernel, subroutine
from stopwise.engine.itemsets import in_either
from stopwise.irt.bank import Bank

Hundredths = NDArray[np.int16]
"""Correlations are whole hundredths, whose sums are small and exact."""

_STRENGTH, _WITHIN_FACET, _LARGEST_SUM = 0.08, 25, 4_000


class _Tables(NamedTuple):
    """A list for each item, then one for each facet, and an empty one. Each begins at its place in `starts`."""

    starts: Ints
    partners: NDArray[np.uint32]
    correlations: Hundredths
    lists_of_code: Ints
    means: NDArray[np.float32]
    traits: int


class Weights(NamedTuple):
    """A block's answers, and a row of sums for each examinee, which catches up with them when it is needed."""

    tables: _Tables
    codes: Codes
    sums: Hundredths
    counted: Ints
    logs: NDArray[np.float32]
    """Room for one examinee's log weights. It is empty in a test that does not spread."""


@dataclass(frozen=True)
class Spread:
    """`by` names the columns of the bank that it comes from."""

    by: str
    fingerprint: str
    tables: _Tables = field(compare=False, repr=False)

    @classmethod
    def of(cls, by: str, bank: Bank, pairs: pl.DataFrame, facets: Ints) -> "Spread":
        """Facets are numbered from 0, and an item without one has -1."""
        size, items, members = len(bank), bank.indexes(pairs["id"]), np.flatnonzero(facets >= 0)
        hundredths = np.rint(100 * pairs["correlation"].to_numpy())
        lists, partners = np.append(items, size + facets[members]), np.append(bank.indexes(pairs["other"]), members)
        order, empty_list = np.lexsort((partners, lists)), size + facets.max() + 1
        arrays = (
            np.searchsorted(lists[order], np.arange(empty_list + 2)),
            partners[order].astype(np.uint32),
            np.append(hundredths, np.full(len(members), _WITHIN_FACET))[order].astype(np.int16),
            np.column_stack([range(size), np.where(facets < 0, empty_list, size + facets)])[bank.items.item_of_code],
            (np.bincount(items, hundredths, size) / max(size - 1, 1)).astype(np.float32),
        )
        fingerprint = hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
        return cls(by, fingerprint, _Tables(*arrays, len(bank.traits)))

    def weights(self, codes: Codes) -> Weights:
        """For a block, whose answers have a column for each examinee."""
        size, items = codes.shape[1], len(self.tables.means)
        sums, counted = np.empty((size, items), np.int16), np.zeros(size, np.int64)
        return Weights(self.tables, codes, sums, counted, np.empty(items, np.float32))


_NO_INTS, _NO_SINGLES = np.empty(0, np.int64), np.empty(0, np.float32)
UNSPREAD = Weights(
    _Tables(_NO_INTS, np.empty(0, np.uint32), np.empty(0, np.int16), _NO_INTS[:, None], _NO_SINGLES, 0),
    np.empty((0, 0), np.int32),
    np.empty((0, 0), np.int16),
    _NO_INTS,
    _NO_SINGLES,
)


@subroutine
def fill_logs(weights: Weights, row: int) -> None:
    """Leave an examinee's log weights in `logs`. None is above 0, so ceilings on values hold for weighted ones."""
    tables, codes, sums, logs = weights.tables, weights.codes, weights.sums[row], weights.logs
    if not weights.counted[row]:
        for item in range(len(sums)):
            sums[item] = 0
    for position in range(weights.counted[row], len(codes)):
        for which in tables.lists_of_code[codes[position, row]]:
            for at in range(np.uint32(tables.starts[which]), np.uint32(tables.starts[which + 1])):
                total = sums[tables.partners[at]] + tables.correlations[at]
                sums[tables.partners[at]] = max(min(total, _LARGEST_SUM), -_LARGEST_SUM)
    weights.counted[row] = len(codes)
    # The means are over the whole bank, in which only one trait's share of the items can be an item's partners.
    times, highest = np.float32(len(codes) + tables.traits), np.int32(-2 * _LARGEST_SUM)
    for item in range(len(logs)):
        logs[item] = times * tables.means[item] - np.float32(sums[item])
        highest = max(highest, np.int32(logs[item]))  # The highest of whole numbers is found many at a time.
    for item in range(len(logs)):
        logs[item] = np.float32(_STRENGTH) * (logs[item] - np.float32(highest + 1))


@inline
def weighted(value: float, weight: float) -> float:
    """A small weight lowers a negative value too."""
    return value * weight if value >= 0 else value / weight


@kernel
def weigh_values(weights: Weights, rows: Ints, blocked: Bits, values: Floats) -> None:
    """Here the best eligible item has a weight of 1, since a blueprint's solver cannot tell tiny values apart."""
    logs = weights.logs
    for index, row in enumerate(rows):
        fill_logs(weights, row)
        highest = -math.inf
        for item in range(len(logs)):
            if not in_either(blocked[row], blocked[row], item):
                highest = max(highest, logs[item])
        for item in range(len(logs)):
            values[index, item] = weighted(values[index, item], math.exp(min(logs[item] - highest, 0.0)))
