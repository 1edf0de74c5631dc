"""The chances of several traits' targets, from plays of the rest of the whole test.

One play serves every trait, and shows what the other traits' answers add. True values come from the posterior's normal
approximation.
"""

import math
from functools import partial

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine.answers import simulated_answers
from stopwise.engine.block import Block
from stopwise.engine.constraints.trait_limits import spent
from stopwise.engine.randomness import Purpose, correlated, derived_keys
from stopwise.irt.estimators.joint import JointEstimator

# After these multiples of 1 / risk plays, the cases that are clear drop out.
_LOOKS = (0.05, 0.15, 0.4, 1, 2, 5)
_HOPELESS_FROM = 2


def ellipse_sizes(block: Block, rows: Ints) -> Floats:
    """The geometric mean of the half-axes of the measured traits' error ellipsoid."""
    assert block.plan.measured is not None
    traits = list(block.plan.measured.traits)
    covariances = block.covariances(rows)[:, traits][:, :, traits]
    return np.asarray(np.exp(np.linalg.slogdet(covariances)[1] / (2 * len(traits))))


class _Goals:
    """Watches plays for each trait's standard error to reach `target`, or for the ellipse to.

    Args:
        targets: The standard errors that the traits' own rules aim at, or 0. None for the ellipse.
        helped: For each play and trait, whether its own target would be a success for the traits coupled with it.
    """

    def __init__(self, block: Block, rows: Ints, target: float, targets: Floats | None, helped: Mask) -> None:
        self.block, self.running, self.target, self.targets, self.helped = block, rows, target, targets, helped
        self.reached = np.zeros((len(block.keys), 1 if targets is None else len(targets)), np.bool_)

    def look(self) -> tuple[Mask, Mask]:
        """Which goals are met now, and which traits are closed, as they would be without curtailment."""
        block, rows, measured = self.block, self.running, self.block.plan.measured
        assert measured is not None and isinstance(block.plan.estimator, JointEstimator)
        done = spent(block, rows)
        if self.targets is None:
            return (ellipse_sizes(block, rows) <= self.target)[:, None], done
        se = block.se[block.length][rows][:, measured.traits]
        coupled = block.plan.estimator.coupled[np.ix_(measured.traits, measured.traits)]
        met = (se <= self.target) | (self.helped[rows] & (se <= self.targets)) @ coupled
        precise = se <= np.minimum(self.targets, self.target)
        return met, done | (precise & (block.counts[rows] >= measured.limits[0]))

    def check(self) -> None:
        block, rows = self.block, self.running
        assert block.plan.measured is not None
        met, closed = self.look()
        self.reached[rows] = reached = met | self.reached[rows]
        block.closed[rows] = closed @ block.plan.measured.bits
        over = reached.all(axis=1) | closed.all(axis=1) | (block.length == block.plan.max_items)
        self.running = rows.compress(~over)

    def end_for_lack_of_items(self, rows: Ints) -> None:
        self.running = np.setdiff1d(self.running, rows, assume_unique=True)


def chances(block: Block, rows: Ints, target: float, targets: Floats | None, draws: int, risk: float | None) -> Floats:
    """The share of plays that meet each goal. With a `risk`, they end once it is clear on which side of it that lies.

    A case goes on as soon as twice the risk's share of its plays so far have succeeded, which errs toward going on.
    Giving up on a trait also takes its answers from the traits coupled with it. So with a `risk`, a play succeeds for
    it too if one of those reaches a target that it is still short of.
    """
    assert block.plan.measured is not None
    helped = np.zeros(block.counts.shape, np.bool_)
    if targets is not None and risk is not None:
        helped[rows] = block.se[block.length][rows][:, block.plan.measured.traits] > targets
    met, _ = _Goals(block, rows, target, targets, helped).look()
    chance, unclear, successes = met.astype(float), ~met, np.zeros(met.shape)
    means, covariances = block.estimates(rows), block.covariances(rows)
    played = 0
    for total in [draws] if risk is None else sorted({math.ceil(min(look / risk, draws)) for look in _LOOKS}):
        cases = np.flatnonzero(unclear.any(axis=1))
        at_once = max(1, block.plan.for_forecasts.block_size // (total - played))
        for some in (cases[first : first + at_once] for first in range(0, len(cases), at_once)):
            each, play = np.repeat(some, total - played), np.tile(np.arange(played, total), len(some))
            keys = derived_keys(block.keys[rows[each]], Purpose.FORECAST, block.length * draws + play)
            fork = block.fork(rows[each], keys)
            goals = _Goals(fork, fork.active, target, targets, helped[rows[each]])
            reached = _play(goals, means[each] + correlated(keys, covariances[each]), ~unclear[each])
            successes[some] += reached.reshape(len(some), total - played, -1).sum(axis=1)
        played = total
        chance[unclear] = successes[unclear] / played
        if risk is not None:
            unclear &= (chance < 2 * risk) & ((chance > 0) | (played * risk < _HOPELESS_FROM))
    return chance


def _play(goals: _Goals, thetas: Floats, settled: Mask) -> Mask:
    fork = goals.block
    goals.reached |= settled
    goals.check()
    fork.active = goals.running
    if fork.active.size:
        fork.play(partial(simulated_answers, fork.plan.bank.items, thetas, fork.keys), [goals])
    return goals.reached
