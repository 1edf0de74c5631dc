"""The chance of reaching a target SE, found by playing the rest of the test forward on the same engine."""

from functools import partial

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine.answers import simulated_answers
from stopwise.engine.block import Block
from stopwise.engine.randomness import Purpose, derived_keys, uniform

_CHEAP_PLAYS = 500


def successes(block: Block, rows: Ints, target: float, min_items: int, draws: int, enough: int) -> Ints:
    """In how many of `draws` plays each examinee reaches `target`. Counting may end once there are `enough`.

    Each play takes its true theta from another stratum of the posterior.
    """
    count = np.zeros(len(rows), np.int64)
    if block.length >= min_items:
        count[block.se[block.length][rows] <= target] = draws
    open_cases = np.flatnonzero(count < enough)
    if block.length == block.plan.max_items or not open_cases.size:
        return count
    firsts, group = block.distinct(rows[open_cases])
    posterior = block.posterior(rows[open_cases[firsts]])
    posterior_of = np.zeros(len(rows), np.int64)
    posterior_of[open_cases] = group
    better_below = block.estimates(rows) > block.plan.best_measured_theta
    for strata in _rounds(draws, enough) if len(open_cases) * draws > _CHEAP_PLAYS else [np.arange(draws)]:
        at_once = max(1, block.plan.for_forecasts.block_size // 2 // len(strata))
        for first in range(0, len(open_cases), at_once):
            some = open_cases[first : first + at_once]
            cases, stratum = np.repeat(some, len(strata)), np.tile(strata, len(some))
            stratum = np.where(better_below[cases], draws - 1 - stratum, stratum)
            keys = derived_keys(block.keys[rows[cases]], Purpose.FORECAST, block.length * draws + stratum)
            thetas = posterior.quantiles(posterior_of[cases], (stratum + uniform(keys, Purpose.TRUE_THETA)) / draws)
            reached = _play(block.fork(rows[cases], keys), thetas, target, min_items)
            count[some] += reached.reshape(len(some), -1).sum(axis=1)
        open_cases = open_cases[count[open_cases] < enough]
    return count


def _rounds(draws: int, enough: int) -> list[Ints]:
    """The strata in growing batches, the promising ones first, so that most counts end after a few plays."""
    order = np.argsort(np.abs(np.arange(draws) - 0.87 * draws), kind="stable")
    return [strata for strata in np.split(order, np.array([5, 8, 14, 26, 50]) * enough // 5) if strata.size]


def _play(fork: Block, thetas: Floats, target: float, min_items: int) -> Mask:
    watcher = _UntilReached(fork, target, min_items)
    fork.play(partial(simulated_answers, fork.plan.bank.items, thetas, fork.keys), [watcher])
    return watcher.reached


class _UntilReached:
    def __init__(self, block: Block, target: float, min_items: int) -> None:
        self.block, self.target, self.min_items = block, target, min_items
        self.running, self.reached = block.active, np.zeros(len(block.keys), np.bool_)

    def check(self) -> None:
        block = self.block
        if block.length >= self.min_items:
            self.reached[self.running] = done = block.se[block.length][self.running] <= self.target
            self.running = self.running.compress(~done)
        if block.length == block.plan.max_items:
            self.running = self.running[:0]

    def end_for_lack_of_items(self, rows: Ints) -> None:
        self.running = np.setdiff1d(self.running, rows, assume_unique=True)
