"""From a fractional solution to a whole test, by swapping items. It is far cheaper than one more relaxation."""

import numpy as np

from stopwise._kernels import Floats, Ints, Mask, kernel

_CANDIDATES, _MOST_SWAPS = 48, 12
_SLACK = 1e-9


def rounded(
    weights: Floats, bounds: Floats, values: Floats, solution: Floats, gains: Floats, free: Mask
) -> Mask | None:
    """A test near `solution` that meets the bounds, or None. `gains` are the reduced costs, which rank the items."""
    chosen = np.zeros(len(values), np.bool_)
    chosen[np.argsort(-solution, kind="stable")[: round(solution.sum())]] = True
    inside, outside = np.flatnonzero(chosen & free), np.flatnonzero(~chosen & free)
    outside = outside[np.argsort(-gains[outside], kind="stable")[:_CANDIDATES]]
    totals = weights[chosen].sum(axis=0)
    chosen[inside] = False
    if not _swap(weights, bounds[0], bounds[1], values, inside, outside, totals):
        return None
    chosen[inside] = True
    return chosen


@kernel
def _swap(
    weights: Floats, low: Floats, high: Floats, values: Floats, inside: Ints, outside: Ints, totals: Floats
) -> bool:
    """Make the swap that most lessens the violation, or else adds the most value, until none does."""
    violation = 0.0
    for row in range(len(totals)):
        violation += max(low[row] - totals[row], totals[row] - high[row], 0.0)
    for _ in range(_MOST_SWAPS):
        least, best_gain, leaving, entering = violation, 0.0, -1, -1
        for i in range(len(inside)):
            for j in range(len(outside)):
                gain = values[outside[j]] - values[inside[i]]
                if least > _SLACK or gain > best_gain:
                    after = 0.0
                    for row in range(len(totals)):
                        total = totals[row] + weights[outside[j], row] - weights[inside[i], row]
                        after += max(low[row] - total, total - high[row], 0.0)
                    if after < least - _SLACK or (after <= least + _SLACK and gain > best_gain):
                        least, best_gain, leaving, entering = after, gain, i, j
        if leaving < 0:
            break
        for row in range(len(totals)):
            totals[row] += weights[outside[entering], row] - weights[inside[leaving], row]
        inside[leaving], outside[entering], violation = outside[entering], inside[leaving], least
    return violation <= _SLACK
