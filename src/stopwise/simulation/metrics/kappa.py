"""Cohen's (1960) kappa between the decisions of two sittings."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.simulation.metrics.moments import Estimate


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
