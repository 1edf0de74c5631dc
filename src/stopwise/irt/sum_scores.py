"""What the sum of the answers to a fixed set of items says of theta (Thissen et al., 1995)."""

from functools import reduce

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.quantities import Quantity, tabulate


def with_item(by_score: Floats, curves: Floats) -> Floats:
    """A step of Lord and Wingersky's recursion, for the chance of each summed score at each node."""
    out = np.zeros((len(by_score) + len(curves) - 1, by_score.shape[1]))
    for category, curve in enumerate(curves):
        out[category : category + len(by_score)] += by_score * curve
    return out


def points_of_categories(bank: Bank) -> list[Ints]:
    """For each item, from 0 for the category that speaks most for a low theta. A negative slope turns them around."""
    slopes = tabulate(bank.items, Quantity.SCORE, np.zeros(1))[0]
    return [each.argsort(kind="stable").argsort() for each in np.split(slopes, bank.items.first_code[1:])]


def by_sum_score(eap: Estimator) -> tuple[Floats, Floats, Floats]:
    """For each sum of all the bank's points, from 0 up: the posterior mean and SD, and the sum's chance."""
    nodes, prior = eap.grid.nodes, np.exp(eap.empty_state[0])
    curves = np.split(np.exp(eap.grid.log_probability), eap.bank.items.first_code[1:])
    curves = [each[points.argsort()] for each, points in zip(curves, points_of_categories(eap.bank), strict=True)]
    joint = reduce(with_item, curves, prior[None] / prior.sum())
    chance = joint.sum(axis=1)
    with np.errstate(invalid="ignore"):
        mean = joint @ nodes / chance
        return mean, np.sqrt((joint * (nodes - mean[:, None]) ** 2).sum(axis=1) / chance), chance
