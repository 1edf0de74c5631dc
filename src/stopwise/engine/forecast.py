"""The chance of reaching a target, found by playing the rest of the test forward on the same engine.

With several traits one play serves them all, and shows what the other traits' answers add.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Bits, Floats, Ints, Mask
from stopwise.engine.answers import simulated_answers
from stopwise.engine.block import Block
from stopwise.engine.constraints.trait_limits import spent
from stopwise.engine.randomness import Purpose, correlated, derived_keys, uniform
from stopwise.irt.estimators.joint import JointEstimator

_CHEAP_PLAYS = 500
# With several traits, the cases that are clear drop out after these multiples of 1 / risk plays.
_LOOKS = (0.05, 0.15, 0.4, 1, 2, 5)
_HOPELESS_FROM = 2
# With several traits, a wait between forecasts is at most this share of the items that stopping could save.
_LONGEST_WAIT = 1 / 8
# The correction for guessing is most of a step's work. It moves a standard error by less than this factor.
_CORRECTION = 1.03


Size = Callable[[Block, Ints], Floats]
"""One measure of the error of several traits' estimates."""


class Goal(NamedTuple):
    """A standard error of `target` for each trait, or one `size` of their errors that is as small.

    Attributes:
        closing: With several traits, the standard error at which each one's rule closes it; 0 if it names none.
    """

    target: float
    size: Size | None
    min_items: int
    closing: tuple[float, ...]

    def look(self, block: Block, rows: Ints, helped: Mask) -> tuple[Mask, Mask]:
        """Which goals are met now, and which traits are closed, as they would be without curtailment.

        Args:
            helped: For each trait, whether its own target would be a success for the traits coupled with it.
        """
        measured, se = block.plan.traits, block.se[block.length].take(rows, axis=0)
        if not isinstance(block.plan.estimator, JointEstimator):
            met = (se[:, None] <= self.target) & (block.length >= self.min_items)
            return met, met
        done, se = spent(block, rows), se[:, measured.traits]
        if self.size:
            return self.size(block, rows)[:, None] <= self.target, done
        coupled = block.plan.estimator.coupled.take(measured.traits, 0).take(measured.traits, 1)
        met = (se <= self.target) | (helped & (se <= self.closing)) @ coupled
        precise = se <= np.minimum(self.closing, self.target)
        return met, done | (precise & (block.counts.take(rows, axis=0) >= measured.limits[0]))


def ellipse_sizes(block: Block, rows: Ints) -> Floats:
    """The geometric mean of the half-axes of the measured traits' error ellipsoid."""
    traits = list(block.plan.traits.traits)
    covariances = block.covariances(rows)[:, traits][:, :, traits]
    return np.asarray(np.exp(np.linalg.slogdet(covariances)[1] / (2 * len(traits))))


def overall_errors(block: Block, rows: Ints) -> Floats:
    return block.se[block.length, rows, -1]


def chances(block: Block, rows: Ints, goal: Goal, draws: int, risk: float | None) -> Floats:
    """The share of plays that meet each goal. With a `risk`, they end once it is clear on which side of it that lies.

    With several traits and a `risk`, a case goes on if no forecast is due, or as soon as twice the risk's share of its
    plays so far have succeeded. Both err toward going on. Giving up on a trait also takes its answers from the traits
    coupled with it, so a play succeeds for it too if one of those reaches a target that it is still short of.
    """
    measured, helped = block.plan.measured, np.zeros((len(rows), len(goal.closing)), np.bool_)
    if measured and risk:
        helped = block.se[block.length][rows][:, measured.traits] > goal.closing
    met, _ = goal.look(block, rows, helped)
    unclear = _due(block, rows, goal, ~met) if measured and risk else ~met
    chance, successes = (~unclear).astype(float), np.zeros(met.shape)
    if not unclear.any() or block.length == block.plan.max_items:
        return chance
    plan = block.plan.for_forecasts(math.inf if goal.size else _CORRECTION * max((goal.target, *goal.closing)))
    draw, played = (_from_normal if measured else _from_strata)(block, rows, draws), 0
    for plays in _rounds(draws, risk, bool(measured), int(unclear.sum())):
        cases, at_once = (
            np.flatnonzero(unclear.any(axis=1)),
            max(1, plan.block_size // 2 // len(plays)),
        )
        for some in (cases[first : first + at_once] for first in range(0, len(cases), at_once)):
            each = np.repeat(some, len(plays))
            keys, thetas = draw(each, np.tile(plays, len(some)))
            reached = _Plays(block.fork(plan, rows[each], keys), goal, helped[each], ~unclear[each]).outcome(thetas)
            successes[some] += reached.reshape(len(some), len(plays), -1).sum(axis=1)
        played += len(plays)
        chance[unclear] = successes[unclear] / (played if measured else draws)
        if risk and measured:
            unclear &= (chance < 2 * risk) & ((chance > 0) | (played * risk < _HOPELESS_FROM))
        elif risk:
            unclear &= chance < risk
    return chance


def _due(block: Block, rows: Ints, goal: Goal, unmet: Mask) -> Mask:
    """The goals to forecast now. A trait that has been given up on is judged again after every answer.

    Waits are powers of two, so that a block's examinees have their forecasts at the same positions.
    """
    measured, room = block.plan.traits, block.plan.max_items - block.length
    wanting = unmet & ~spent(block, rows)
    left = np.minimum(((measured.limits[1] - block.counts[rows]) * wanting).sum(axis=1, keepdims=True), room)
    due = block.length % 2 ** np.log2(np.maximum(_LONGEST_WAIT * left, 1)).astype(int) == 0
    return unmet & due if goal.size else wanting & (due | (block.closed[rows, None] & measured.bits != 0))


def _rounds(draws: int, risk: float | None, several_traits: bool, cases: int) -> list[Ints]:
    """The plays in growing batches. With one trait the promising strata come first, so that most counts end early."""
    plays, ends = np.arange(draws), []
    if risk and several_traits:
        ends = [math.ceil(look / risk) for look in _LOOKS[:-1]]
    elif risk and cases * draws > _CHEAP_PLAYS:
        plays = np.argsort(np.abs(plays - 0.87 * draws), kind="stable")
        ends = [math.ceil(look * risk * draws) for look in (1, 1.6, 2.8, 5.2, 10)]
    return [some for some in np.split(plays, ends) if some.size]


_Draw = Callable[[Ints, Ints], tuple[Bits, Floats]]
"""The random keys and true values for some cases and the numbers of their plays."""


def _from_strata(block: Block, rows: Ints, draws: int) -> _Draw:
    """Each play takes its true theta from another stratum of the posterior."""
    firsts, group = block.distinct(rows)
    posterior, better_below = block.posterior(rows[firsts]), block.estimates(rows) > block.plan.best_measured_theta

    def draw(cases: Ints, plays: Ints) -> tuple[Bits, Floats]:
        stratum = np.where(better_below[cases], draws - 1 - plays, plays)
        keys = derived_keys(block.keys[rows[cases]], Purpose.FORECAST, block.length * draws + stratum)
        return keys, posterior.quantiles(group[cases], (stratum + uniform(keys, Purpose.TRUE_THETA)) / draws)

    return draw


def _from_normal(block: Block, rows: Ints, draws: int) -> _Draw:
    """True values of several traits come from the posterior's normal approximation."""

    def draw(cases: Ints, plays: Ints) -> tuple[Bits, Floats]:
        keys = derived_keys(block.keys[rows[cases]], Purpose.FORECAST, block.length * draws + plays)
        errors = correlated(keys, block.covariances(rows[cases]))
        return keys, block.estimates(rows[cases])[:, : errors.shape[1]] + errors

    return draw


class _Plays:
    """Watches a fork's tests until each has met the goals that are not `reached` already, or has ended."""

    def __init__(self, fork: Block, goal: Goal, helped: Mask, reached: Mask) -> None:
        self.fork, self.goal, self.helped, self.reached, self.running = fork, goal, helped, reached, fork.active

    def outcome(self, thetas: Floats) -> Mask:
        fork = self.fork
        self.check()
        fork.active = self.running
        if fork.active.size:
            fork.play(partial(simulated_answers, fork.plan.bank.items, thetas, fork.keys), [self])
        return self.reached

    def check(self) -> None:
        fork, rows = self.fork, self.running
        met, closed = self.goal.look(fork, rows, self.helped.take(rows, axis=0))
        self.reached[rows] = reached = met | self.reached.take(rows, axis=0)
        if fork.plan.measured:
            fork.closed[rows] = closed @ fork.plan.measured.bits
        over = reached.all(axis=1) | closed.all(axis=1) | (fork.length == fork.plan.max_items)
        self.running = rows.compress(~over)

    def end_for_lack_of_items(self, rows: Ints) -> None:
        self.running = np.setdiff1d(self.running, rows, assume_unique=True)
