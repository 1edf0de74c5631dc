"""Orlando and Thissen's (2000) S-X², for any number of categories (Kang & Chen, 2008)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, Mask
from stopwise.calibration.checks.evidence import Evidence
from stopwise.irt.categories import Categories

Cells = NDArray[np.complex128]
_SMALLEST_CELL = 1.0
_TINY = 1e-300


class ItemCounts(NamedTuple):
    """Answers by item, category and level of the trait. `theta` is that of each level."""

    theta: Floats
    observed: Floats
    expected: Floats


def counts_by_score(evidence: Evidence, categories: Categories) -> ItemCounts:
    """Everybody must have answered everything.

    At a node, the Fourier transform of the score's distribution is the product of the items' own. So an item is taken
    out by a division, where Lord and Wingersky's recursion would have to start again.
    """
    scores, levels = categories.sum(axis=1, dtype=np.int64), (evidence.sizes - 1).sum() + 1
    length = levels | 1  # Under an even one, a fair coin's transform has a zero.
    waves = np.fft.rfft(np.eye(len(evidence.categories), length)).view(float)

    def transform(curves: Floats) -> Cells:
        return (curves.T @ waves).view(complex)

    whole = math.prod(map(transform, evidence.probabilities)) * evidence.population[:, None]
    rests = np.array([curves @ (whole / transform(curves)).view(float) for curves in evidence.probabilities])
    joint = np.fft.irfft(rests.view(complex) * waves.view(complex), length)[..., :levels].clip(0)
    chance = joint.sum(axis=1, keepdims=True) + _TINY
    theta = np.fft.irfft(evidence.nodes @ whole, length)[:levels] / chance[0, 0]
    cells = np.ravel_multi_index((np.arange(len(joint)), categories, scores[:, None]), joint.shape)
    observed = np.bincount(cells.ravel(), minlength=joint.size).astype(float).reshape(joint.shape)
    return ItemCounts(theta.clip(*evidence.nodes[[0, -1]]), observed, joint / chance * observed[0].sum(axis=0))


def s_x2(counts: ItemCounts, sizes: Ints) -> tuple[Floats, Floats]:
    """The items' statistics, and their degrees of freedom before those of the parameters are taken off.

    The lowest and highest scores settle the answer, and are left out. Those near them, which rule some categories out,
    are pooled. Then neighbouring categories are merged until each cell expects one person, and so are neighbouring
    scores where that would leave a single cell.
    """
    cells = (counts.observed + 1j * counts.expected).T[1:-1].copy()  # So that one sum merges both.

    def has_two_cells(level: int, row: Cells) -> Mask:
        below = row.imag.cumsum(axis=0)
        may_end = (sizes - 2 <= level) & (level <= len(cells) - sizes) | (level == len(cells) - 1)
        return may_end & (np.minimum(below, below[-1] - below) >= _SMALLEST_CELL).any(axis=0, keepdims=True)

    merged = _merged(_merged(cells, has_two_cells).swapaxes(0, 1), lambda _, cell: cell.imag >= _SMALLEST_CELL)
    x2 = (merged.real - merged.imag) ** 2 / (merged.imag + _TINY)
    return x2.sum(axis=(0, 1)), np.maximum(np.count_nonzero(merged, axis=0) - 1, 0).sum(axis=0)


def _merged(cells: Cells, is_enough: Callable[[int, Cells], Mask]) -> Cells:
    """Along the first axis, each run that is enough is summed into its last place. What is left joins the last run."""
    merged, waiting, last = np.zeros_like(cells), np.zeros_like(cells[0]), np.zeros(cells.shape[1:], int)
    for place, cell in enumerate(cells):
        waiting += cell
        ends = is_enough(place, waiting)
        for each, value in (merged[place], waiting), (waiting, 0), (last, place):
            np.copyto(each, value, where=ends)
    merged[last, *np.indices(last.shape, sparse=True)] += waiting
    return merged
