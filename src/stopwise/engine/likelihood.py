"""The log-likelihood of the answers so far, at points and at its best over an interval."""

from functools import lru_cache

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.block import Block
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.posterior import summed_curves
from stopwise.irt.quantities import Quantity, sum_over_answers, tabulate


@lru_cache(maxsize=64)
def _log_probabilities(bank: Bank, theta: float) -> Floats:
    return tabulate(bank.items, Quantity.LOG_PROBABILITY, np.array([theta])).reshape(-1, 1)


def at_common_theta(block: Block, rows: Ints, theta: float) -> Floats:
    table = _log_probabilities(block.plan.bank, theta)
    return summed_curves(table, np.zeros(1), block.codes[: block.length], rows).ravel()


def at_own_thetas(block: Block, rows: Ints, thetas: Floats) -> Floats:
    return sum_over_answers(block.plan.bank.items, Quantity.LOG_PROBABILITY, block.answer_codes(rows), thetas)


def highest_between(block: Block, rows: Ints, low: float, high: float) -> Floats:
    restricted = Estimator(block.plan.bank, "ml", theta_range=(low, high), standard_error="observed")
    return at_own_thetas(block, rows, restricted.score(block.answer_codes(rows).T)[0])
