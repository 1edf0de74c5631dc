"""The posterior mode of several traits, by Newton's method from the peaks of the traits' own marginals."""

import math
from typing import NamedTuple

from stopwise._kernels import Codes, Floats, subroutine
from stopwise.irt.estimators.propagation import (
    CAVITY_PRECISION,
    CAVITY_SHIFT,
    DIRECTION,
    SITES_USED,
    Directions,
    State,
    tilt,
)
from stopwise.irt.grid import Grid
from stopwise.irt.matrices import cholesky, invert, solve
from stopwise.irt.models import ItemArrays
from stopwise.irt.models.base import CURVATURE, PROBABILITY, SCORE
from stopwise.irt.quantities import evaluate_rarely, information

_EXPECTED, _OBSERVED, _FACTOR, _VECTORS = range(4)
_MOST_STEPS, _LONGEST_STEP = 100, 1.0


class Prior(NamedTuple):
    mean: float
    precision: Floats


@subroutine
def _derivatives(
    items: ItemArrays, prior: Prior, codes: Codes, theta: Floats, evaluated: Floats, gradient: Floats, square: Floats
) -> float:
    """The log posterior. Its gradient and both kinds of information are written too."""
    traits, height = len(theta), 0.0
    for i in range(traits):
        gradient[i] = 0.0
        for j in range(traits):
            gradient[i] -= prior.precision[i, j] * (theta[j] - prior.mean)
            square[_EXPECTED, i, j] = square[_OBSERVED, i, j] = prior.precision[i, j]
        height += 0.5 * gradient[i] * (theta[i] - prior.mean)
    for code in codes:
        if code < 0:
            continue
        item = items.item_of_code[code]
        category, direction, position = code - items.first_code[item], items.directions[item], 0.0
        for i in range(traits):
            position += direction[i] * theta[i]
        expected = information(evaluated, evaluate_rarely(items, item, position, evaluated))
        height += math.log(evaluated[PROBABILITY, category])
        for i in range(traits):
            if direction[i]:
                gradient[i] += evaluated[SCORE, category] * direction[i]
                for j in range(traits):
                    square[_EXPECTED, i, j] += expected * direction[i] * direction[j]
                    square[_OBSERVED, i, j] -= evaluated[CURVATURE, category] * direction[i] * direction[j]
    return height


@subroutine
def start_at_peaks(grid: Grid, directions: Directions, state: State, row: int, tilted: Floats, theta: Floats) -> None:
    """With guessing, a trait's posterior can have several peaks, and its mean can lie nearer a lower one."""
    for i in range(len(theta)):
        theta[i] = state.mean[row, i]
    for site in range(int(state.used[row, SITES_USED])):
        own = state.sites[row, site]
        for i in range(len(theta)):
            if directions.vectors[int(own[DIRECTION]), i] == 1:
                tilt(grid, state, row, site, own[CAVITY_PRECISION], own[CAVITY_SHIFT], tilted)
                theta[i] = grid.nodes[tilted.argmax()]


@subroutine
def climb(
    items: ItemArrays, grid: Grid, prior: Prior, observed: bool, codes: Codes,
    state: State, row: int, evaluated: Floats, square: Floats, theta: Floats,
) -> None:  # fmt: skip
    """Move `theta` to the mode, and write the inverses of the information there into the state."""
    step, last, factor = square[_VECTORS, 0], square[_VECTORS, 1], square[_FACTOR]
    best = -math.inf
    for _ in range(_MOST_STEPS):
        height = _derivatives(items, prior, codes, theta, evaluated, step, square)
        if height < best - 1e-10:
            for i in range(len(theta)):
                theta[i] = (theta[i] + last[i]) / 2
            continue
        best = height
        if not cholesky(square[_OBSERVED], factor):
            cholesky(square[_EXPECTED], factor)
        solve(factor, step)
        longest = moved = 0.0
        for i in range(len(theta)):
            longest = max(longest, abs(step[i]))
        for i in range(len(theta)):
            last[i] = theta[i]
            theta[i] = min(max(theta[i] + step[i] / max(longest / _LONGEST_STEP, 1.0), grid.nodes[0]), grid.nodes[-1])
            moved = max(moved, abs(theta[i] - last[i]))
        if moved < 1e-6:
            break
    cholesky(square[_EXPECTED], factor)
    invert(factor, state.steering[row])
    if observed and not cholesky(square[_OBSERVED], factor):
        cholesky(square[_EXPECTED], factor)
    invert(factor, state.reported[row])
