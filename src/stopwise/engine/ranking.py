"""Finding the best eligible items: by information without looking at most of the bank, or by any given values.

The theta range is cut into narrow cells. Each lists every item, sorted by the most information it has in the cell, so
a search ends after a few entries. Log information is nearly straight across a cell: its second derivative lies within
-s^2 and 4 s^2 for an item of steepness s. That bounds the error of interpolating, and only items closer than the bound
are compared by their exact information. Ties go to the item that comes first in the bank.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Bits, Floats, Ints, inline, kernel
from stopwise.engine.itemsets import in_either
from stopwise.engine.spread import UNSPREAD, Weights, fill_logs
from stopwise.irt.bank import Bank
from stopwise.irt.models import ItemArrays, evaluate
from stopwise.irt.quantities import information, scratch

_MOST_ENTRIES, _LOGITS_PER_CELL = 4_000_000, 0.05
_CURVATURE_RANGE, _SINGLE_PRECISION_ERROR = 5, 2e-4
_ITEM, _HIGHEST, _LEFT, _RISE = range(4)


class Ranking(NamedTuple):
    low: float
    cells_per_unit: float
    tolerance: float
    entries: NDArray[np.float32]


class ItemQuery(NamedTuple):
    """Whose items to find."""

    rows: Ints
    counts: Ints
    """How many for each row."""
    blocked: Bits
    """A set per row of the block."""
    closed: Bits
    """Further items to pass over: a set per row of the block, or one for all."""
    weights: Weights = UNSPREAD

    def part(self, part: slice) -> "ItemQuery":
        return self._replace(rows=self.rows[part], counts=self.counts[part])


@lru_cache(maxsize=4)
def ranking(bank: Bank, low: float, high: float) -> Ranking:
    steepness = bank.steepness.max()
    cells = max(64, min(math.ceil((high - low) * steepness / _LOGITS_PER_CELL), _MOST_ENTRIES // len(bank)))
    edges = np.log(np.maximum(bank.information(np.linspace(low, high, cells + 1)), 1e-300)).astype(np.float32)
    highest = np.maximum(edges[:-1], edges[1:])
    entries = np.empty((cells, len(bank), 4), np.float32)
    _fill_entries(edges, np.argsort(-highest, axis=1), entries)
    interpolation_error = _CURVATURE_RANGE / 8 * (steepness * (high - low) / cells) ** 2
    return Ranking(low, cells / (high - low), interpolation_error + _SINGLE_PRECISION_ERROR, entries)


@kernel
def _fill_entries(edges: NDArray[np.float32], order: Ints, entries: NDArray[np.float32]) -> None:
    for cell in range(len(order)):
        for place in range(order.shape[1]):
            item, entry = order[cell, place], entries[cell, place]
            left, right = edges[cell, item], edges[cell + 1, item]
            entry[_ITEM], entry[_HIGHEST], entry[_LEFT], entry[_RISE] = item, max(left, right), left, right - left


@inline
def insert(values: Floats, chosen: Ints, size: int, value: float, item: int) -> None:
    """Put an item in its place among the `size` best so far; the last one drops off into a spare slot."""
    while size > 0 and (values[size - 1] < value or (values[size - 1] == value and chosen[size - 1] > item)):
        values[size], chosen[size] = values[size - 1], chosen[size - 1]
        size -= 1
    values[size], chosen[size] = value, item


@kernel
def _search_cells(
    items: ItemArrays, cells: Ranking, query: ItemQuery, thetas: Floats, evaluated: Floats, values: Floats, out: Ints
) -> None:
    for index in range(len(query.rows)):
        row, count, chosen = query.rows[index], query.counts[index], out[index]
        blocked, closed = query.blocked[row], query.closed[min(row, len(query.closed) - 1)]
        position = (thetas[index] - cells.low) * cells.cells_per_unit
        cell = min(max(int(position), 0), len(cells.entries) - 1)
        entries, logs = cells.entries[cell], query.weights.logs
        if len(logs):
            fill_logs(query.weights, row)
        for exactly in range(2):
            found, bar = 0, -math.inf
            for place in range(len(entries)):
                if entries[place, _HIGHEST] < bar:
                    break
                item = int(entries[place, _ITEM])
                spread = logs[np.uint32(item)] if len(logs) else 0.0
                value = entries[place, _LEFT] + (position - cell) * entries[place, _RISE] + spread
                if value >= bar and not in_either(blocked, closed, item):
                    if exactly:
                        categories = evaluate(items, item, thetas[index], evaluated)
                        value = math.log(max(information(evaluated, categories), 1e-300)) + spread
                    insert(values, chosen, found, value, item)
                    found = min(found + 1, count + 1)
                    if found >= count:
                        bar = values[count - 1] - cells.tolerance
            # The interpolated values settle the matter, unless the last place is too close to one beside it.
            last = min(found, count) - 1
            close_to_next = found > count and values[count] >= bar
            close_to_previous = last > 0 and values[last - 1] - values[last] <= cells.tolerance
            if not close_to_next and not close_to_previous:
                break
        for place in range(last + 1, len(chosen)):
            chosen[place] = -1


@kernel
def _search_values(merit: Floats, query: ItemQuery, values: Floats, out: Ints) -> None:
    for index in range(len(query.rows)):
        row, count, chosen = query.rows[index], query.counts[index], out[index]
        blocked, closed = query.blocked[row], query.closed[min(row, len(query.closed) - 1)]
        found = 0
        for item in range(merit.shape[1]):
            if (found < count or merit[index, item] > values[count - 1]) and not in_either(blocked, closed, item):
                insert(values, chosen, found, merit[index, item], item)
                found = min(found + 1, count)
        for place in range(found, len(chosen)):
            chosen[place] = -1


def most_informative(bank: Bank, cells: Ranking, query: ItemQuery, thetas: Floats, width: int) -> Ints:
    """For each row its `count` most informative items, the least informative of them last, padded with -1."""
    out = np.empty((len(query.rows), width + 2), np.int64)
    _search_cells(bank.items, cells, query, thetas, scratch(bank.items), np.empty(width + 2), out)
    return out[:, :width]


def highest_valued(merit: Floats, query: ItemQuery, width: int) -> Ints:
    """For each row its `count` items of highest merit, best first, padded with -1."""
    out = np.empty((len(query.rows), width + 1), np.int64)
    _search_values(np.ascontiguousarray(merit), query, np.empty(width + 1), out)
    return out[:, :width]
