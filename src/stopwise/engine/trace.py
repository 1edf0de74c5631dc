"""What a rule may see of the tests in progress. It never shows the true theta."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stopwise._checks import choice, number, whole
from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine import forecast, projection
from stopwise.engine.block import Block
from stopwise.engine.histories import Scores
from stopwise.engine.view import View
from stopwise.irt.bank import Bank
from stopwise.irt.estimators.base import Estimator
from stopwise.irt.quantities import Quantity, sum_over_answers, tabulate

_FEWEST_DRAWS, _MOST_DRAWS = 100, 5_000


class Trace(View):
    """The view of the tests, with the look-aheads that a rule may want.

    Columns are computed when asked for, so a rule pays only for what it reads.

    Attributes:
        min_items: The fewest items that the rule must give.
    """

    __slots__ = ("_block", "_closing", "min_items")

    def __init__(self, block: Block, rows: Ints, min_items: int, closing: tuple[float, ...] = ()) -> None:
        super().__init__(block, rows)
        self._block, self.min_items, self._closing = block, min_items, closing

    def only(self, which: Mask) -> "Trace":
        """The same trace for some of the examinees, so that a costly column is computed for them alone."""
        return type(self)(self._block, self.rows.compress(which), self.min_items, self._closing)

    @property
    def always_items(self) -> int:
        """How many scored `always` items open the test."""
        return self._block.plan.scored_always

    @property
    def ellipse(self) -> Floats:
        """The size of the error ellipsoid, det(V) ** (1 / 2k) over k traits. With one it is the standard error."""
        return self.se

    @property
    def previous(self) -> Scores:
        """The `theta` and `se` at the earlier visit; NaN for somebody who has had none."""
        if self._block.previous is None:
            return Scores(*np.full((2, len(self), *self._block.plan.estimator.shape), np.nan))
        return Scores(*(each[self.rows] for each in self._block.previous))

    @property
    def reported(self) -> Scores:
        """The `theta` and `se` that the result would have if the test ended now."""
        block, rows, now = self._block, self.rows, self.length
        running = Scores(block.theta[now][rows], block.se[now][rows])
        if block.plan.reports_running_estimate:
            return running
        return Scores(*block.plan.final_scores(block.codes[:now, rows], np.full(len(rows), now), *running))

    @property
    def own_evidence(self) -> tuple[Scores, Scores]:
        """The `previous` and the `reported` scores, less what correlated traits lent them."""
        return self.previous, self.reported

    @property
    def shrinkage(self) -> tuple[float, float]:
        """The mean and precision of the prior toward which reported scores are drawn. ML and WLE have precision 0."""
        return self._block.plan.shrinkage(-1)

    def log_likelihood(self, theta: ArrayLike) -> Floats:
        """The log-likelihood of the answers at one theta, or at a theta for each examinee."""
        thetas = np.asarray(theta, dtype=float)
        if thetas.ndim:
            return _log_likelihood(self._block, self.rows, np.broadcast_to(thetas, len(self)))
        return self._shared(_log_likelihood_at_one, float(thetas))

    def highest_log_likelihood(self, low: float = -math.inf, high: float = math.inf) -> Floats:
        """The maximum of the log-likelihood between `low` and `high`, within the design's theta range."""
        low, high = np.clip([low, high], *self._block.plan.estimator.theta_range).tolist()
        return self._shared(_highest_log_likelihood, low, high) if low < high else self.log_likelihood(low)

    @property
    def best_remaining_information(self) -> Floats:
        """The most information that an eligible item has at the estimate; 0 if none is left."""
        return self._shared(projection.best_remaining_information)

    @property
    def predicted_se_reduction(self) -> Floats:
        """By how much the selector's first choice is expected to lower the posterior SD."""
        block, column = self._block, partial(projection.predicted_se_reduction, self._block)
        return self._kept(column.func, lambda rows: block.plan.selector.for_each(block, rows, column))

    def final_information(self, projection_name: str = "mpwi-u") -> tuple[Floats, Floats]:
        """The mean and variance of the observed information at `max_items`, by Tai, DeWeese and Weiss's method."""
        name = choice("projection", projection_name, projection.PROJECTIONS)
        mean, variance = self._shared(projection.final_information, name).T
        return mean, variance

    def forecast_se(self, projection: str = "mpwi-u") -> Floats:
        """The standard error forecast for `max_items`."""
        mean, _ = self.final_information(projection)
        return np.where(mean > 0, np.maximum(mean, 1e-300) ** -0.5, np.inf)

    def remaining_likelihood_ratio(self, low: float, high: float, truth: float) -> tuple[Floats, Floats]:
        """The mean and variance of what the rest of the test would add to l(high) - l(low) if theta were `truth`."""
        mean, variance = self._shared(projection.remaining_likelihood_ratio, low, high, truth).T
        return mean, variance

    def chance_of_reaching(self, target: float, draws: int = _FEWEST_DRAWS) -> Floats:
        """The posterior probability that the SE is at most `target` at some item from now to `max_items`."""
        return self._chances(number("target", target, above=0), None, whole("draws", draws, most=_MOST_DRAWS), None)

    def unlikely_to_reach(self, target: float, risk: float, of_ellipse: bool = False) -> Mask:
        """Whether that chance, or the ellipsoid's, is below `risk`. It is quicker, as counting can end early.

        With several traits and many items to come, it is judged only every few items, and is false in between.
        """
        draws = min(max(math.ceil(5 / risk), _FEWEST_DRAWS), _MOST_DRAWS)
        return self._chances(target, forecast.ellipse_sizes if of_ellipse else None, draws, risk) < risk

    def latch(self, key: Hashable, condition: Callable[["Trace"], Mask]) -> Mask:
        """Whether `condition` holds now or did at an earlier call with this key."""
        latches, key = self._block.latches, (key, self.min_items)
        if key not in latches:
            latches[key] = np.zeros(len(self._block.keys), np.bool_)
        waiting = ~latches[key][self.rows]
        if waiting.any():
            latches[key][self.rows[waiting]] = condition(self.only(waiting))
        return latches[key][self.rows]

    def _chances(self, target: float, size: forecast.Size | None, draws: int, risk: float | None) -> Floats:
        # Later minimums still matter to the forecast; ones that have passed are all alike.
        asked = forecast.Goal(target, size, max(self.min_items, self.length), self._closing), draws, risk
        chances = self._kept(asked, lambda rows: forecast.chances(self._block, rows, *asked))
        return chances if self._closing and not size else chances[:, 0]

    def _shared(self, column: Callable[..., Floats], *arguments: Any) -> Floats:
        """A column that depends only on the answers and the eligible items, computed once for each history."""
        block = self._block
        return self._kept(
            (column, *arguments), lambda rows: block.per_history(rows, lambda some: column(block, some, *arguments))
        )

    def _kept(self, key: Hashable, compute: Callable[[Ints], Any]) -> Floats:
        """A column that is computed at most once a step for an examinee, however many rules read it."""
        kept = self._block.this_step
        if key not in kept:
            values = compute(self.rows)
            kept[key] = np.full((len(self._block.keys), *values.shape[1:]), np.nan)
            kept[key][self.rows] = values
            return np.asarray(values, dtype=float)
        values = kept[key].take(self.rows, axis=0)
        missing = np.flatnonzero(np.isnan(values if values.ndim == 1 else values[:, 0]))
        if missing.size:
            kept[key][self.rows[missing]] = values[missing] = compute(self.rows[missing])
        return np.asarray(values)


def _log_likelihood(block: Block, rows: Ints, thetas: Floats) -> Floats:
    return sum_over_answers(block.plan.bank.items, Quantity.LOG_PROBABILITY, block.answer_codes(rows), thetas)


def _log_likelihood_at_one(block: Block, rows: Ints, theta: float) -> Floats:
    return np.asarray(_log_probabilities(block.plan.bank, theta).take(block.answer_codes(rows)).sum(axis=1))


@lru_cache(maxsize=64)
def _log_probabilities(bank: Bank, theta: float) -> Floats:
    return np.asarray(tabulate(bank.items, Quantity.LOG_PROBABILITY, np.array([theta]))[0])


def _highest_log_likelihood(block: Block, rows: Ints, low: float, high: float) -> Floats:
    restricted = Estimator(block.plan.bank, "ml", theta_range=(low, high), standard_error="observed")
    return _log_likelihood(block, rows, restricted.score(block.answer_codes(rows).T)[0])
