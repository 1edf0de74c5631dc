"""Looking ahead in closed form: what the best unused items would add."""

from functools import lru_cache

import numpy as np

from stopwise._kernels import Floats, Ints
from stopwise.engine.block import Block
from stopwise.engine.ranking import most_informative
from stopwise.engine.selectors.search import in_batches
from stopwise.engine.selectors.weighted_information import most_informative_over
from stopwise.irt.bank import Bank
from stopwise.irt.posterior import FLAT
from stopwise.irt.quantities import Quantity, sum_over_answers, sum_over_items

PROJECTIONS: dict[str, tuple[float, float] | None] = {"mi": None, "mpwi-u": FLAT, "mpwi-n": (0.0, 1.0)}
"""The prior under which each projection averages; `mi` uses the estimate alone."""

_MOMENTS = (Quantity.INFORMATION, Quantity.MEAN_SQUARED_INFORMATION)


def best_unused_items(block: Block, rows: Ints, thetas: Floats, count: int) -> Ints:
    """Each examinee's `count` most informative eligible items at that theta, padded with -1."""
    if not count:
        return np.full((len(rows), 1), -1)
    return most_informative(block.plan.bank, block.plan.ranking, block.query(rows, count), thetas, count)


def best_remaining_information(block: Block, rows: Ints) -> Floats:
    thetas = block.estimates(rows)
    best = best_unused_items(block, rows, thetas, 1)
    return sum_over_items(block.plan.bank.items, Quantity.INFORMATION, best, thetas)


def final_information(block: Block, rows: Ints, projection: str) -> Floats:
    """The mean and variance of the observed information at `max_items` (Tai, DeWeese & Weiss, 2025), as two columns.

    The answered items' share stays at the point estimate under every projection; only that fits the paper's tables.
    """
    plan, thetas, prior = block.plan, block.estimates(rows), PROJECTIONS[projection]
    items, left = plan.bank.items, plan.max_items - block.length

    def over_posterior(part: slice) -> Floats:
        posterior = block.posterior(rows[part], prior)
        best = most_informative_over(block, posterior, block.query(rows[part], left), left)
        return np.stack([posterior.expectation(quantity, best) for quantity in _MOMENTS], axis=1)

    if prior is None or not left:
        best = best_unused_items(block, rows, thetas, left)
        each, at = best.reshape(-1, 1), np.repeat(thetas, best.shape[1])
        means, squares = (sum_over_items(items, quantity, each, at).reshape(best.shape) for quantity in _MOMENTS)
    else:
        means, squares = in_batches(len(rows), over_posterior).transpose(1, 0, 2)
    answered = sum_over_answers(items, Quantity.OBSERVED_INFORMATION, block.answer_codes(rows), thetas)
    mean = answered + block.prior_precision(rows) + means.sum(axis=1)
    return np.column_stack([mean, np.maximum(squares - means**2, 0).sum(axis=1)])


def predicted_se_reduction(block: Block, rows: Ints) -> Floats:
    """The posterior SD less the root of the variance expected after the selector's first choice; 0 if it has none."""
    plan = block.plan
    best = plan.selector.best(block, block.query(rows)._replace(weights=block.weights()), 1)[:, 0]
    posterior = block.posterior(rows)
    variance = posterior.variance
    after = variance - posterior.variance_explained(np.maximum(best, 0))
    return np.where(best >= 0, np.sqrt(np.maximum(variance, 0)) - np.sqrt(np.maximum(after, 0)), 0.0)


def remaining_likelihood_ratio(block: Block, rows: Ints, low: float, high: float, truth: float) -> Floats:
    """The mean and variance of what the best unused items add to l(high) - l(low) if theta is `truth`, as two columns.

    The items are the most informative midway between `low` and `high`.
    """
    moments = _likelihood_ratio_moments(block.plan.bank, low, high, truth)
    middle = np.full(len(rows), np.clip((low + high) / 2, *block.plan.estimator.theta_range))
    best = best_unused_items(block, rows, middle, block.plan.max_items - block.length)
    return np.column_stack([moments[best, 0].sum(axis=1), moments[best, 1].sum(axis=1)])


@lru_cache(maxsize=64)
def _likelihood_ratio_moments(bank: Bank, low: float, high: float, truth: float) -> Floats:
    """Each item's mean and variance, and a last row of zeros for the padding of -1 to pick."""
    at_low, at_high, at_truth = bank.probabilities([low, high, truth])
    ratio = np.log(np.maximum(at_high, 1e-300) / np.maximum(at_low, 1e-300))
    mean = (at_truth * ratio).sum(axis=1)
    return np.vstack([np.column_stack([mean, (at_truth * (ratio - mean[:, None]) ** 2).sum(axis=1)]), [0, 0]])
