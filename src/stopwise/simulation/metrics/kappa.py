"""Cohen's (1960) kappa between the decisions of two sittings."""

from itertools import product

import numpy as np

from stopwise._kernels import Floats
from stopwise.simulation.metrics.agreement import Estimate
from stopwise.simulation.metrics.moments import with_total
from stopwise.simulation.workers import Sums

MOST_LEVELS = 7
CELLS = {f"sittings_{first}_{second}": (first, second) for first, second in product(range(MOST_LEVELS), repeat=2)}
"""The names of the sums that count the examinees with each pair of decisions."""


def of_sums(sums: Sums, name: str) -> Estimate | None:
    counts = [with_total(sums[cell])[:, 0] for cell in CELLS if cell in sums]
    if not counts:
        return None
    levels = round(len(counts) ** 0.5)
    return of_tables(np.column_stack(counts).reshape(-1, levels, levels))


def of_tables(counts: Floats) -> Estimate:
    """For each square table, kappa and its standard error by the delta method. NaN if all decisions are the same."""
    size, same = counts.sum(axis=(1, 2)), np.eye(counts.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = counts / size[:, None, None]
        first, second = shares.sum(axis=2), shares.sum(axis=1)
        by_chance = (first * second).sum(axis=1)
        kappa = ((shares * same).sum(axis=(1, 2)) - by_chance) / (1 - by_chance)
        influence = same - (1 - kappa)[:, None, None] * (second[:, :, None] + first[:, None, :])
        variance = (shares * influence**2).sum(axis=(1, 2)) - (shares * influence).sum(axis=(1, 2)) ** 2
        return kappa, np.sqrt(np.maximum(variance, 0) / size) / (1 - by_chance)
