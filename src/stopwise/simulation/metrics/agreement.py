"""For recorded answers: how a test's scores agree with the full bank's, and how reliable they are."""

import numpy as np

from stopwise._kernels import Floats
from stopwise.simulation.metrics.moments import Z_95, Estimate, mean_and_error, with_total
from stopwise.simulation.workers import Sums


def _spread(sums: Sums, name: str) -> tuple[Floats, Floats, Floats]:
    """The number of people, and their mean and variance, which is NaN for fewer than two."""
    moments = with_total(sums[name])
    size, (mean, error) = moments[:, 0], mean_and_error(moments)
    return size, mean, np.where(size > 1, error**2 * size, np.nan)


def correlation(sums: Sums, name: str) -> Estimate | None:
    if "difference_full_bank" not in sums:
        return None
    size, _, of_difference = _spread(sums, "difference_full_bank")
    of_test, of_bank = (_spread(sums, each)[2] for each in ("mean_theta", "mean_full_bank_theta"))
    with np.errstate(invalid="ignore", divide="ignore"):
        value = ((of_test + of_bank - of_difference) / (2 * np.sqrt(of_test * of_bank))).clip(-1, 1)
        value = np.where((size > 2) & (np.minimum(of_test, of_bank) > 1e-5), value, np.nan)
        return value, (1 - value**2) / np.sqrt(size - 1)


def limit_of_agreement(sums: Sums, name: str) -> Estimate | None:
    """Bland and Altman (1986): 95% of people's differences from the full bank lie between the two limits."""
    if "difference_full_bank" not in sums:
        return None
    size, mean, variance = _spread(sums, "difference_full_bank")
    margin = Z_95 * np.sqrt(variance)
    with np.errstate(invalid="ignore", divide="ignore"):
        return mean - margin if name == "agreement_lower" else mean + margin, np.sqrt(3 * variance / size)


def empirical_reliability(sums: Sums) -> Estimate | None:
    """1 - the mean squared SE / the variance of theta. Scores that a prior has shrunk lack the SE's part of that."""
    if "squared_se" not in sums:
        return None
    size, error_variance, spread_of_errors = _spread(sums, "squared_se")
    variance = _spread(sums, "mean_theta")[2] + _spread(sums, "lost_to_shrinkage")[1]
    with np.errstate(invalid="ignore", divide="ignore"):
        unreliable = np.where(variance > 1e-5, error_variance / variance, np.nan)
        relative_error = np.sqrt((spread_of_errors / error_variance**2 + 2) / size)
    return 1 - unreliable, unreliable * relative_error
