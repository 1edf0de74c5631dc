"""The Monte Carlo error of a figure over several traits. A person's traits go together, so people are the units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Mask
from stopwise.simulation.metrics.moments import mean_and_error, moments


def per_person(values: Sequence[NDArray[Any]], included: Sequence[Mask]) -> NDArray[Any]:
    """The moments of each person's total over the traits, of how many traits are included, and of the two added."""
    total = np.where(included, values, 0.0).sum(axis=0)
    count = np.sum(included, axis=0, dtype=float)
    everyone, row = np.ones(len(total), np.bool_), np.zeros(len(total), np.int64)
    return np.vstack([moments(each, everyone, row, 1) for each in (total, count, total + count)])


def error_of_pooled(people: NDArray[Any]) -> float:
    """Of the mean over all included pairs of person and trait, which is a ratio of two sums over people."""
    (total, count, _), errors = mean_and_error(people.astype(float))
    if not count:
        return np.nan
    of_total, of_count, of_both = errors**2
    ratio, covariance = total / count, (of_both - of_total - of_count) / 2
    return float(np.sqrt(max(of_total - 2 * ratio * covariance + ratio**2 * of_count, 0)) / count)
