"""Finding the items of highest value while valuing only those that could be among them.

A selector gives `search_row` two compiled functions. `value` is the value of one item. `bound` turns a few features of
an item into a ceiling on that value, and never falls when a feature rises. So, applied to the greatest features in a
group of similar items, it is a ceiling for the whole group. A group or an item is passed over only if its ceiling is
below a value that has been found, so the result is that of valuing every item. Ties go to the first in the bank.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Bits, Floats, Ints, inline
from stopwise.engine.histories import A, Histories
from stopwise.engine.itemsets import in_either
from stopwise.engine.randomness import Purpose, draw
from stopwise.engine.ranking import ItemQuery, insert
from stopwise.engine.spread import fill_logs, weighted

Singles = NDArray[np.float32]

GROUP, EVERY_GROUP = 32, -1
_SINGLE_PRECISION_MARGIN = 1.0001
_ROWS_AT_ONCE = 512


class Groups(NamedTuple):
    """A bank in groups of similar items."""

    items: Ints
    """A row per group, padded with -1."""
    features: Singles
    """For each group, a row per feature and a column per item."""
    greatest: Singles
    """A row per feature and a column per group."""


class Search(NamedTuple):
    """A request, with room for its work and its results."""

    query: ItemQuery
    progress: float
    """The weight of merit against luck. It is 1 except under progressive exposure control."""
    keys: Bits
    first_draw: int
    """The counter of the first item's luck, as in `View.luck`."""
    ceilings: Singles
    values: Floats
    chosen: Ints
    """Without columns, it asks that `values` be filled for every item."""


class _Wanted(NamedTuple):
    size: int
    blocked: Bits
    closed: Bits


class _Luck(NamedTuple):
    progress: float
    best: float
    key: np.uint64
    first_draw: int


def grouped(features: Singles, order: Ints) -> Groups:
    """From a row per feature and a column per item, and an order in which neighbours are alike."""
    items = np.append(order, np.full(-len(order) % GROUP, -1)).reshape(-1, GROUP)
    by_group = np.empty((len(items), len(features), GROUP), np.float32)
    for place, feature in enumerate(features):
        by_group[:, place] = feature[np.where(items < 0, order[-1], items)]
    return Groups(items, by_group, np.ascontiguousarray(by_group.max(axis=2).T))


def for_best(tests: Histories, query: ItemQuery, width: int, progress: float = 1.0) -> Search:
    """A search that leaves each row's best items in the first `width` columns of `chosen`, best first, then -1."""
    size = len(tests.setup.bank)
    ceilings = np.empty(math.ceil(size / GROUP) + GROUP, np.float32)
    values, chosen = np.empty((1, width + 1)), np.empty((len(query.rows), width + 1), np.int64)
    return Search(query, progress, tests.keys, tests.length * size, ceilings, values, chosen)


def for_values(tests: Histories, rows: Ints) -> Search:
    """A search that leaves the value of every item, eligible or not, in `values`."""
    size = len(tests.setup.bank)
    ceilings, values, chosen = np.empty(0, np.float32), np.empty((len(rows), size)), np.empty((0, 0), np.int64)
    return Search(tests.query(rows), 1.0, tests.keys, tests.length * size, ceilings, values, chosen)


def in_batches(count: int, compute: Callable[[slice], A]) -> A:
    """Join `compute` over slices of `count` rows, so few that their posteriors stay in the processor's cache."""
    if count <= _ROWS_AT_ONCE:
        return compute(slice(None))
    parts = [compute(slice(at, at + _ROWS_AT_ONCE)) for at in range(0, count, _ROWS_AT_ONCE)]
    return np.concatenate(parts)  # type: ignore[return-value]


def blend(progress: float, best: Any, luck: Any, merit: Any) -> Any:
    """The progressive method's value, for numbers or arrays. `best` is the highest merit of an eligible item."""
    return (1 - progress) * best * luck + progress * merit


_blend = inline(blend)


@inline
def search_row(search: Search, index: int, groups: Groups, examinee: Any, bound: Any, value: Any) -> None:
    """Serve one row of the query.

    `value(examinee, item)` is an item's value. `bound(examinee, features, group, out)` writes a ceiling, never
    negative, for each column of features: those of a group's items or, for `EVERY_GROUP`, the groups' greatest.
    """
    if not search.chosen.shape[1]:
        for item in range(search.values.shape[1]):
            search.values[index, item] = value(examinee, item)
        return
    query, row = search.query, search.query.rows[index]
    blocked, closed = query.blocked[row], query.closed[min(row, len(query.closed) - 1)]
    bound(examinee, groups.greatest, EVERY_GROUP, search.ceilings[: len(groups.items)])
    if len(query.weights.logs):
        fill_logs(query.weights, row)
    best = 0.0
    # Luck is scaled by the best merit, held back or not, which takes a first pass to find.
    for final in range(search.progress == 1, 2):
        luck = _Luck(search.progress if final else 1.0, best, search.keys[row], search.first_draw)
        wanted = _Wanted(query.counts[index] if final else 1, blocked, closed if final else blocked)
        best = _scan(search, search.chosen[index], wanted, luck, groups, examinee, bound, value)
        if best < 0 and _any_member(blocked):
            best = 0.0  # An item that is not eligible counts as a merit of 0.


@inline
def _scan(
    search: Search, chosen: Ints, wanted: _Wanted, luck: _Luck, groups: Groups, examinee: Any, bound: Any, value: Any
) -> float:
    """Fill `chosen`, and return the bar: the value of the last item wanted, or minus infinity if there are too few."""
    of_groups, of_items = search.ceilings[: len(groups.items)], search.ceilings[len(groups.items) :]
    values, logs, found, bar = search.values[0], search.query.weights.logs, 0, -math.inf
    first_group, most = _highest(of_groups), max(luck.best, 0.0)
    for turn in range(len(of_groups)):
        group = _with_first(turn, first_group)
        if _is_below(_blend(luck.progress, most, 1.0, of_groups[group]), bar):
            continue
        items = groups.items[group]
        bound(examinee, groups.features[group], group, of_items)
        if luck.progress < 1:
            for place in range(len(items)):
                of_items[place] = _blend(luck.progress, most, _drawn(luck, items[place]), of_items[place])
        if _all_below(of_items, bar):
            continue
        first_place = _highest(of_items) if found < wanted.size else 0
        for step in range(len(items)):
            place = _with_first(step, first_place)
            item = items[place]
            if _is_below(of_items[place], bar) or item < 0 or in_either(wanted.blocked, wanted.closed, item):
                continue
            weight = math.exp(float(logs[item])) if len(logs) else 1.0
            if luck.progress == 1 and _is_below(weight * of_items[place], bar):
                continue
            merit = weighted(value(examinee, item), weight)
            if luck.progress < 1:
                merit = _blend(luck.progress, luck.best, _drawn(luck, item), merit)
            insert(values, chosen, found, merit, item)
            found = min(found + 1, wanted.size)
            if found == wanted.size:
                bar = values[found - 1]
    for place in range(found, len(chosen)):
        chosen[place] = -1
    return bar


@inline
def _drawn(luck: _Luck, item: int) -> float:
    return draw(luck.key, Purpose.EXPOSURE.value, luck.first_draw + item)


@inline
def _with_first(turn: int, first: int) -> int:
    """Counting with `first` moved to the front. The most promising one sets a high bar for the others."""
    return first if turn == 0 else turn - (turn <= first)


@inline
def _highest(ceilings: Singles) -> int:
    place, top = 0, ceilings[0]
    for other in range(len(ceilings)):
        if ceilings[other] > top:
            place, top = other, ceilings[other]
    return place


@inline
def _is_below(ceiling: float, bar: float) -> bool:
    return ceiling * _SINGLE_PRECISION_MARGIN < bar


@inline
def _all_below(ceilings: Singles, bar: float) -> bool:
    below = 0
    for place in range(len(ceilings)):
        below += _is_below(ceilings[place], bar)
    return below == len(ceilings)


@inline
def _any_member(itemset: Bits) -> bool:
    words = 0
    for word in itemset:
        words += word != 0
    return words > 0
