"""Snijders' (2001) person-fit statistic lz*, in Sinharay's (2016) form for any number of categories."""

import math

import numpy as np

from stopwise._kernels import Codes, Floats, kernel
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.quantities import Quantity, tabulate

_NODES = 481
# What each answer adds, as functions of theta. The last three depend on the item alone.
_RESIDUAL, _SCORE, _SQUARE, _COVARIANCE, _INFORMATION = range(5)


def lz_star(estimator: Estimator, codes: Codes, theta: Floats, table: Floats) -> Floats:
    """For each column of answers: about standard normal when they fit the model, and far below 0 when they do not.

    The log-likelihood's residual is freed of its projection on the score, which corrects for theta being estimated.
    That form holds for any estimator. It is NaN where the answers leave no residual to judge.
    """
    low, high = estimator.theta_range
    out = np.empty(len(theta))
    _standardise(table, codes, (theta - low) / (high - low) * (len(table) - 1), out)
    return out


def person_fit_table(estimator: Estimator) -> Floats:
    items = estimator.bank.items
    affordable = 8_000_000 // len(items.item_of_code)
    nodes = np.linspace(
        *estimator.theta_range, max(25, min(affordable, int(_NODES * max(1, estimator.bank.steepness.max() / 4))))
    )
    log_p, score = (tabulate(items, quantity, nodes) for quantity in (Quantity.LOG_PROBABILITY, Quantity.SCORE))

    def expected(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(np.exp(log_p) * values, items.first_code, axis=1)[:, items.item_of_code])

    residual = log_p - expected(log_p)
    terms = [residual, score, expected(residual**2), expected(residual * score), expected(score**2)]
    return np.stack(terms, axis=2)


@kernel
def _standardise(table: Floats, codes: Codes, positions: Floats, out: Floats) -> None:
    for person in range(len(out)):
        node = min(max(int(positions[person]), 0), len(table) - 2)
        out[person] = 0.0
        # The statistic is smooth in theta, so it is found at the two nodes around the estimate and interpolated.
        for side in range(2):
            residual = score = square = covariance = information = 0.0
            for code in codes[:, person]:
                if code >= 0:
                    terms = table[node + side, np.uint32(code)]
                    residual += terms[_RESIDUAL]
                    score += terms[_SCORE]
                    square += terms[_SQUARE]
                    covariance += terms[_COVARIANCE]
                    information += terms[_INFORMATION]
            slope = covariance / information
            variance = square - slope * covariance
            statistic = (residual - slope * score) / math.sqrt(variance) if variance > 1e-9 * square else math.nan
            out[person] += statistic * (1 - abs(positions[person] - node - side))
