"""Whether an answer's choosers are in order of ability. Those who give a code for no answer are not."""

from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Mask

MOST_PEOPLE = 3_000
_MOST_ITEMS = 100
_LEAST_GAP, _LEAST_Z, _MOST_OF_THE_ITEMS = 0.3, 4, 0.7


class Order(NamedTuple):
    """`is_beyond` is the side to which the evidence leans. With little of it, neither of the others is true."""

    is_beyond: bool
    is_real: bool
    is_code: bool


def order_of(values: Floats, doubted: Mask) -> Order:
    """Whether the `doubted` cells continue their items' scales upward, judged by their choosers' other answers.

    `values` has a row per person and NaN for no answer. Negate it to ask about the lower end.
    """
    items = np.argsort(-np.isfinite(values).sum(axis=0) - len(values) * doubted.any(axis=0))[:_MOST_ITEMS]
    values, doubted = np.where(doubted, np.nan, values)[:, items], doubted[:, items]
    ability = _standardized(_rest_scores(values))
    known = np.isfinite(ability)
    highest, doubted = known & (values == np.fmax.reduce(values)), known & doubted
    # Each item counts by the effective size of its two groups.
    counts = 1 / (1 / (highest.sum(axis=0) + 1e-9) + 1 / (doubted.sum(axis=0) + 1e-9))
    weights, levels = counts / counts.sum(), _mean(ability, doubted)
    gaps = _mean(ability, highest) - levels
    level, gap = weights @ levels, weights @ gaps
    # One person's answers all tell of the same ability.
    precision = np.sqrt(counts.sum() * doubted.any(axis=1).sum() / max(doubted.sum(), 1))
    # People who favour the ends of scales make a frequent answer look a little out of order.
    least_gap = _LEAST_GAP + doubted.sum() / max(known[:, doubted.any(axis=0)].sum(), 1)
    # The options of a nominal item are out of order too, but each item's in its own way.
    is_general = weights @ (gaps > gap / 3) > _MOST_OF_THE_ITEMS
    is_beyond = level > max(gap, 0)
    is_code = not is_beyond and is_general and gap > least_gap and gap * precision > _LEAST_Z
    return Order(is_beyond, is_beyond and level * precision > _LEAST_Z / 2, is_code)


def _rest_scores(values: Floats) -> Floats:
    """For each item, the mean of a person's other answers, weighted by their covariances with it among other people.

    So a reversed item counts the other way, and one of another trait counts little.
    """
    z = np.nan_to_num(_standardized(values))
    weights = z.T @ z
    np.fill_diagonal(weights, 0)
    own = z * ((z**2).sum(axis=1, keepdims=True) - z**2)
    total = np.isfinite(values) @ np.abs(weights)
    return np.asarray((z @ weights - own) / np.where(total > 0, total, np.nan))


def _mean(values: Floats, among: Mask) -> Floats:
    return np.asarray(values.sum(axis=0, where=among) / np.maximum(among.sum(axis=0), 1))


def _standardized(values: Floats) -> Floats:
    known = np.isfinite(values)
    centred = values - _mean(values, known)
    return centred / np.sqrt(_mean(centred**2, known) + 1e-12)
