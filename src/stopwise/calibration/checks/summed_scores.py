"""Orlando and Thissen's (2000) S-X², for any number of categories (Kang & Chen, 2008)."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask
from stopwise.calibration.checks.evidence import Evidence
from stopwise.irt.sum_scores import with_item

Cells = NDArray[np.complex128]
_SMALLEST_CELL = 1.0
_TINY = 1e-300


class ItemCounts(NamedTuple):
    """Answers by item, category and level of the trait. `theta` is that of each level."""

    theta: Floats
    observed: Floats
    expected: Floats


def counts_by_score(evidence: Evidence, categories: NDArray[np.int8]) -> ItemCounts:
    """Everybody must have answered everything."""
    curves = [each[:size] for each, size in zip(evidence.probabilities, evidence.sizes, strict=True)]
    scores, levels = categories.sum(axis=1, dtype=np.int64), (evidence.sizes - 1).sum() + 1
    observed, joint = np.zeros((2, *evidence.used.shape, levels))
    for item, rest in enumerate(_without_each(evidence.population[None], curves)):
        for category, curve in enumerate(curves[item]):
            joint[item, category, category : category + len(rest)] = rest @ curve
    np.add.at(observed, (np.arange(len(curves)), categories, scores[:, None]), 1)
    chance = joint[0].sum(axis=0) + _TINY
    theta = with_item(rest, curves[-1]) @ evidence.nodes / chance
    return ItemCounts(theta, observed, joint * observed[0].sum(axis=0) / chance)


def _without_each(others: Floats, curves: Sequence[Floats]) -> Iterator[Floats]:
    """The distribution of the score on all items but one, for each in turn. Halving makes that n log n steps."""
    if len(curves) == 1:
        yield others
        return
    first, second = curves[: len(curves) // 2], curves[len(curves) // 2 :]
    yield from _without_each(reduce(with_item, second, others), first)
    yield from _without_each(reduce(with_item, first, others), second)


def s_x2(counts: ItemCounts, sizes: Ints) -> tuple[Floats, Floats]:
    """The items' statistics, and their degrees of freedom before those of the parameters are taken off.

    The lowest and highest scores settle the answer, and are left out. Those near them, which rule some categories out,
    are pooled. Then neighbouring categories are merged until each cell expects one person, and so are neighbouring
    scores where that would leave a single cell.
    """
    cells = (counts.observed + 1j * counts.expected).T[1:-1]  # So that one sum merges both.

    def has_two_cells(level: int, row: Cells) -> Mask:
        below = row.imag.cumsum(axis=0)
        may_end = (sizes - 2 <= level) & (level <= len(cells) - sizes) | (level == len(cells) - 1)
        return may_end & (np.minimum(below, below[-1] - below) >= _SMALLEST_CELL).any(axis=0, keepdims=True)

    merged = _merged(_merged(cells, has_two_cells).swapaxes(0, 1), lambda _, cell: cell.imag >= _SMALLEST_CELL)
    x2 = (merged.real - merged.imag) ** 2 / (merged.imag + _TINY)
    return x2.sum(axis=(0, 1)), np.maximum(np.count_nonzero(merged, axis=0) - 1, 0).sum(axis=0)


def _merged(cells: Cells, is_enough: Callable[[int, Cells], Mask]) -> Cells:
    """Along the first axis, each run that is enough is summed into its last place. What is left joins the last run."""
    merged, ends, waiting = np.zeros_like(cells), np.zeros(cells.shape, bool), np.zeros_like(cells[0])
    for place, cell in enumerate(cells):
        waiting += cell
        ends[place] = is_enough(place, waiting)
        merged[place] = waiting * ends[place]
        waiting -= merged[place]
    return np.where(ends & (ends.cumsum(axis=0) == ends.sum(axis=0)), merged + waiting, merged)
