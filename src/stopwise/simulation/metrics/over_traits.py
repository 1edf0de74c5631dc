"""The Monte Carlo error of a figure over several traits. A person's traits go together, so people are the units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stopwise._kernels import Floats, Mask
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


def correlation(people: NDArray[Any], of_each_trait: Sequence[NDArray[Any]]) -> float:
    """The mean correlation between the traits' values. It is taken as 1 unless each trait includes everybody."""
    totals = np.array([each.sum(axis=0) for each in of_each_trait], float)
    errors = mean_and_error(totals)[1]
    apart, together = (errors**2).sum(), errors.sum() ** 2
    if (totals[:, 0] != people[0, 0]).any() or not together > apart:
        return 1
    of_total = mean_and_error(people[0].astype(float))[1] ** 2
    return float(np.clip((of_total - apart) / (together - apart), -1 / (len(totals) - 1), 1))


def error_of_mean(errors: Floats, correlations: Floats) -> Floats:
    """From a row of errors for each trait. With a correlation of 1 it is their mean, which is never too small."""
    variance = (1 - correlations) * (errors**2).sum(axis=0) + correlations * errors.sum(axis=0) ** 2
    return np.asarray(np.sqrt(np.maximum(variance, 0)) / len(errors))
