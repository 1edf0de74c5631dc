"""Snijders' (2001) person-fit statistic lz*, in Sinharay's (2016) form for any number of categories."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stopwise._kernels import Floats, Ints, inline, kernel, subroutine
from stopwise.irt.categories import Categories
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.models import ItemArrays
from stopwise.irt.models.base import PROBABILITY, SCORE
from stopwise.irt.quantities import Quantity, derived, evaluate_rarely, scratch

_NODES, _MOST_EVALUATIONS = 481, 8_000_000
_CELLS_AT_ONCE, _FEWEST_PEOPLE = 500_000, 1_000
# What each answer adds, as functions of theta. The last three depend on the item alone.
_RESIDUAL, _SCORE, _SQUARE, _COVARIANCE, _INFORMATION = range(5)
_TERMS = 5
_Sums = tuple[float, float, float, float, float]


def lz_star(estimator: Estimator, categories: Categories, theta: Floats, spread: Callable[..., Any] = map) -> Floats:
    """For each person: about standard normal when the answers fit the model, and far below 0 when they do not.

    The log-likelihood's residual is freed of its projection on the score, which corrects for theta being estimated.
    That form holds for any estimator. It is NaN where the answers leave no residual to judge.

    The statistic is smooth in theta, so it is found at the two nodes around the estimate and interpolated. People are
    taken in the order of their estimates, so only two nodes' terms are kept at a time. `spread` is a pool's `map`.
    """
    items, (low, high) = estimator.bank.items, estimator.theta_range
    wanted = int(_NODES * max(1, estimator.bank.steepness.max() / 4))
    nodes = np.linspace(low, high, max(25, min(wanted, _MOST_EVALUATIONS // len(items.item_of_code))))
    positions = (theta - low) / (high - low) * (len(nodes) - 1)
    # Small whole numbers sort in one pass.
    below = np.fmin(np.fmax(positions, 0), len(nodes) - 2).astype(np.min_scalar_type(len(nodes)))
    order, fit = np.argsort(below, kind="stable"), np.empty(len(theta))
    size = max(_FEWEST_PEOPLE, _CELLS_AT_ONCE // len(items.categories))

    def judge(first: int) -> None:
        people = order[first : first + size]
        theirs, out = categories.take(people, axis=0), np.empty(len(people))
        room = scratch(items), np.empty((2, len(items.item_of_code), _TERMS))  # For an even node and an odd one.
        _interpolate(items, theirs, nodes, positions.take(people), below.take(people).astype(np.int64), *room, out)
        fit[people] = out

    list(spread(judge, range(0, len(order), size)))
    return fit


@subroutine
def _terms_of_answers(items: ItemArrays, theta: float, evaluated: Floats, out: Floats) -> None:
    for item in range(len(items.categories)):
        size, terms = evaluate_rarely(items, item, theta, evaluated), out[items.first_code[item] :]
        expected = square = covariance = information = 0.0
        for k in range(size):
            terms[k, _RESIDUAL] = derived(Quantity.LOG_PROBABILITY.value, evaluated, size, k)
            expected += evaluated[PROBABILITY, k] * terms[k, _RESIDUAL]
        for k in range(size):
            probability, score = evaluated[PROBABILITY, k], evaluated[SCORE, k]
            residual = terms[k, _RESIDUAL] - expected
            terms[k, _RESIDUAL], terms[k, _SCORE] = residual, score
            square += probability * residual * residual
            covariance += probability * residual * score
            information += probability * score * score
        for k in range(size):
            terms[k, _SQUARE], terms[k, _COVARIANCE], terms[k, _INFORMATION] = square, covariance, information


@inline
def _plus(sums: _Sums, terms: Floats) -> _Sums:
    return sums[0] + terms[0], sums[1] + terms[1], sums[2] + terms[2], sums[3] + terms[3], sums[4] + terms[4]


@inline
def _standardised(sums: _Sums) -> float:
    residual, score, square, covariance, information = sums
    slope = covariance / information
    variance = square - slope * covariance
    return (residual - slope * score) / math.sqrt(variance) if variance > 1e-9 * square else math.nan


@kernel
def _interpolate(
    items: ItemArrays,
    categories: Categories,
    nodes: Floats,
    positions: Floats,
    below: Ints,
    evaluated: Floats,
    by_answer: Floats,
    out: Floats,
) -> None:
    tabulated = -1
    for person, node in enumerate(below):
        while tabulated <= node:
            tabulated = max(tabulated + 1, node)
            _terms_of_answers(items, nodes[tabulated], evaluated, by_answer[tabulated % 2])
        lower, upper = by_answer[node % 2], by_answer[1 - node % 2]
        at_lower = at_upper = (0.0, 0.0, 0.0, 0.0, 0.0)
        for item in range(categories.shape[1]):
            if categories[person, item] >= 0:
                code = np.uint32(items.first_code[item] + categories[person, item])
                at_lower, at_upper = _plus(at_lower, lower[code]), _plus(at_upper, upper[code])
        share = positions[person] - node
        out[person] = (1 - share) * _standardised(at_lower) + share * _standardised(at_upper)
