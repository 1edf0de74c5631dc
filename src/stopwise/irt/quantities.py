"""What follows from a model's probabilities and derivatives, for any model."""

import math
from enum import IntEnum

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, inline, kernel, subroutine
from stopwise.irt.models import ItemArrays, evaluate
from stopwise.irt.models.base import CURVATURE, PROBABILITY, SCORE


class Quantity(IntEnum):
    """The first four belong to an answer, the others to its item."""

    PROBABILITY = 0
    LOG_PROBABILITY = 1
    SCORE = 2
    OBSERVED_INFORMATION = 3
    INFORMATION = 4
    MEAN_SQUARED_INFORMATION = 5
    """E[J^2] of the observed information J."""
    WARM = 6
    """The sum of P' P'' / P over categories, which Warm's estimator needs."""


def scratch(items: ItemArrays) -> Floats:
    """Room for `evaluate` to write any item of the bank."""
    return np.empty((3, max(4, items.values.shape[1])))


@inline
def information(evaluated: Floats, categories: int) -> float:
    total = 0.0
    for k in range(categories):
        total += evaluated[PROBABILITY, k] * evaluated[SCORE, k] ** 2
    return total


@subroutine
def derived(quantity: int, evaluated: Floats, categories: int, category: int) -> float:
    """One quantity of the item that `evaluate` last wrote."""
    total = 0.0
    if quantity == Quantity.PROBABILITY:
        total = evaluated[PROBABILITY, category]
    elif quantity == Quantity.LOG_PROBABILITY:
        if evaluated[PROBABILITY, category] < 0.99:
            return math.log(evaluated[PROBABILITY, category])
        # Near 1 the probability rounds, but the others' sum does not. It keeps flat likelihoods in order.
        for k in range(categories):
            total += evaluated[PROBABILITY, k] if k != category else 0.0
        total = math.log1p(-total)
    elif quantity == Quantity.SCORE:
        total = evaluated[SCORE, category]
    elif quantity == Quantity.OBSERVED_INFORMATION:
        total = -evaluated[CURVATURE, category]
    elif quantity == Quantity.INFORMATION:
        total = information(evaluated, categories)
    else:
        for k in range(categories):
            score, curvature = evaluated[SCORE, k], evaluated[CURVATURE, k]
            term = score * (curvature + score * score) if quantity == Quantity.WARM else curvature * curvature
            total += evaluated[PROBABILITY, k] * term
    return total


@subroutine
def evaluate_rarely(items: ItemArrays, item: int, theta: float, out: Floats) -> int:
    """`evaluate` as a call, for code that is off the hot path and should compile quickly."""
    return evaluate(items, item, theta, out)


@kernel
def _tabulate(items: ItemArrays, quantity: int, thetas: Floats, evaluated: Floats, out: Floats) -> None:
    for node in range(len(thetas)):
        for item in range(len(items.categories)):
            categories = evaluate(items, item, thetas[node], evaluated)
            if quantity == Quantity.INFORMATION:
                out[node, item] = information(evaluated, categories)
            elif quantity > Quantity.INFORMATION:
                out[node, item] = derived(quantity, evaluated, categories, 0)
            else:
                for k in range(categories):
                    out[node, items.first_code[item] + k] = derived(quantity, evaluated, categories, k)


def tabulate(items: ItemArrays, quantity: Quantity, thetas: Floats) -> Floats:
    """A row per theta, and a column per answer code or per item."""
    columns = len(items.categories if quantity >= Quantity.INFORMATION else items.item_of_code)
    out = np.empty((len(thetas), columns))
    _tabulate(items, int(quantity), np.array(thetas, dtype=float), scratch(items), out)
    return out


@kernel
def _sum_over(items: ItemArrays, quantity: int, codes: Ints, thetas: Floats, evaluated: Floats, out: Floats) -> None:
    for row in range(len(thetas)):
        total = 0.0
        for code in codes[row]:
            if code >= 0:
                item = items.item_of_code[code]
                categories = evaluate(items, item, thetas[row], evaluated)
                total += derived(quantity, evaluated, categories, code - items.first_code[item])
        out[row] = total


def sum_over_answers(items: ItemArrays, quantity: Quantity, codes: Ints | Codes, thetas: Floats) -> Floats:
    """For each row of answer codes, the quantity's sum at that row's theta. A code of -1 counts nothing."""
    out = np.empty(len(thetas))
    codes = np.ascontiguousarray(codes, dtype=np.int64)
    _sum_over(items, int(quantity), codes, np.array(thetas, dtype=float), scratch(items), out)
    return out


def sum_over_items(items: ItemArrays, quantity: Quantity, chosen: Ints, thetas: Floats) -> Floats:
    """Like `sum_over_answers`, for rows of items."""
    return sum_over_answers(items, quantity, np.where(chosen >= 0, items.first_code[chosen], -1), thetas)
