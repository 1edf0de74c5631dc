"""Orlando and Thissen's (2000) S-X², for any number of categories (Kang & Chen, 2008)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import Evidence
from stopwise.irt.sum_scores import with_item

_SMALLEST_CELL = 1.0
_TINY = 1e-300


class ItemCounts(NamedTuple):
    """One item's answers, with a row for each level of the trait and a column for each category."""

    theta: Floats
    observed: Floats
    expected: Floats


def tables(evidence: Evidence, categories: NDArray[np.int8]) -> Iterator[ItemCounts]:
    """For each item, a row per summed score. Everybody must have answered everything."""
    curves = np.split(evidence.probabilities, evidence.bank.items.first_code[1:])
    scores = categories.sum(axis=1, dtype=np.int64)
    for item, rest in enumerate(_without_each(evidence.population[None], curves)):
        size = len(curves[item])
        joint = np.zeros((len(rest) + size - 1, size))
        for category, curve in enumerate(curves[item]):
            joint[category : category + len(rest), category] = rest @ curve
        chance = joint.sum(axis=1) + _TINY
        if item == 0:
            theta = with_item(rest, curves[item]) @ evidence.nodes / chance
        observed = np.bincount(scores * size + categories[:, item], minlength=joint.size).reshape(joint.shape)
        yield ItemCounts(theta, observed.astype(float), joint * (observed.sum(axis=1) / chance)[:, None])


def _without_each(others: Floats, curves: Sequence[Floats]) -> Iterator[Floats]:
    """The distribution of the score on all items but one, for each in turn. Halving makes that n log n steps."""
    if len(curves) == 1:
        yield others
        return
    first, second = curves[: len(curves) // 2], curves[len(curves) // 2 :]
    for left_out, added in ((first, second), (second, first)):
        by_score = others
        for each in added:
            by_score = with_item(by_score, each)
        yield from _without_each(by_score, left_out)


def s_x2(table: ItemCounts) -> tuple[float, int]:
    """The statistic, and its degrees of freedom before those of the item's parameters are taken off.

    The lowest and highest scores settle the answer, and are left out. Those near them, which rule some categories out,
    are pooled. Then neighbouring categories are merged until each cell expects one person, and so are neighbouring
    scores where that would leave a single cell.
    """
    cells = (table.observed + 1j * table.expected)[1:-1]  # So that one sum merges both.
    size = cells.shape[1]
    starts = [0, *range(size - 1, len(cells) - size + 2)]
    rows: list[NDArray[np.complex128]] = []
    waiting = np.zeros(size, complex)
    for row in np.add.reduceat(cells, starts) if len(cells) else []:
        waiting = waiting + row
        if len(_merged(waiting.tolist())) > 1:
            rows.append(waiting)
            waiting = np.zeros(size, complex)
    if rows:
        rows[-1] = rows[-1] + waiting
    merged = [cell for row in rows for cell in _merged(row.tolist())]
    return sum((cell.real - cell.imag) ** 2 / cell.imag for cell in merged), len(merged) - len(rows)


def _merged(row: list[complex]) -> list[complex]:
    cells, waiting = [], 0j
    for cell in row:
        waiting += cell
        if waiting.imag >= _SMALLEST_CELL:
            cells.append(waiting)
            waiting = 0j
    return [*cells[:-1], cells[-1] + waiting] if cells else []
