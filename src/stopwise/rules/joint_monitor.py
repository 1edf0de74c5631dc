"""The monitor of a test of several traits. It also closes traits, so it needs a block of its own."""

from functools import cached_property

import numpy as np

from stopwise._kernels import Ints
from stopwise.engine.block import Block
from stopwise.engine.constraints.trait_limits import spent
from stopwise.engine.histories import Scores
from stopwise.engine.joint_trace import JointTrace
from stopwise.rules.base import first_to_hold
from stopwise.rules.monitor import EXHAUSTED, MAX_ITEMS, Monitor, Outcome, Stopping
from stopwise.rules.several_traits import Each

_OPEN = np.iinfo(np.int64).min


class JointMonitor(Monitor):
    def __init__(self, stopping: Stopping, block: Block) -> None:
        super().__init__(stopping, block)
        assert block.plan.measured is not None
        self._measured = block.plan.measured
        self.closed_by = np.full(block.counts.shape, _OPEN)
        self._levels = np.zeros(block.counts.shape, np.int64)
        self._targets = tuple(own.target or 0.0 for own in stopping.traits)
        self._waits_for_traits = all(isinstance(reason, Each) for reason in stopping.rule.reasons)

    def trace(self, rows: Ints | None = None) -> JointTrace:
        return JointTrace(self.block, self.running if rows is None else rows, self.stopping.min_items, self._targets)

    def remember(self) -> None:
        block, rows, trace = self.block, self.running, self.trace()
        full = block.counts[rows] >= self._measured.limits[1]
        closed_by = np.where(spent(block, rows), np.where(full, MAX_ITEMS, EXHAUSTED), _OPEN)
        for place, own in enumerate(self.stopping.traits):
            for which, own_trace in trace.of_trait(place):
                for part in own.remembering:
                    part.checked(own_trace)
                if own_trace.length >= own.min_items:
                    verdict = first_to_hold(own.rule.reasons, own_trace)
                    (held,) = verdict.nonzero()
                    closed_by[which[held], place] = verdict[held] - 1
        if self._measured.together:
            # A trait that has been left cannot open again, and keeps the reason for which it was.
            kept = (closed_by == EXHAUSTED) & (self.closed_by[rows] != _OPEN)
            closed_by = np.where(kept, self.closed_by[rows], closed_by)
        self.closed_by[rows] = closed_by
        block.closed[rows] = (closed_by != _OPEN) @ self._measured.bits
        super().remember()

    def check(self) -> None:
        super().check()
        if self._waits_for_traits or not self.running.size:
            return
        # Where only some trait's minimum keeps the test going, ask about nothing else.
        short = self.block.counts[self.running] < self._measured.limits[0]
        waiting = np.flatnonzero(short.any(axis=1))
        if waiting.size:
            ready = waiting[self.stopping.rule.checked(self.trace(self.running[waiting]))]
            self.block.closed[self.running[ready]] |= ~short[ready] @ self._measured.bits

    def end_as_given(self) -> None:
        for place, own in enumerate(self.stopping.traits):
            for which, own_trace in self.trace().of_trait(place):
                self.closed_by[self.running[which], place] = own.clear_decision(own_trace)
        super().end_as_given()

    def _conclude(self, rows: Ints) -> None:
        self.complete[rows] &= (self.block.counts[rows] >= self._measured.limits[0]).all(axis=1)
        for place, own in enumerate(self.stopping.traits):
            for which, own_trace in self.trace(rows).of_trait(place) if own.decider is not None else ():
                self._levels[rows[which], place] = own.decide(own_trace, self.closed_by[rows[which], place])

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """A trait that was still open has the reason of the whole test."""
        (thetas, errors), outcomes = self.scores(), []
        for place, (trait, own) in enumerate(zip(self._measured.traits, self.stopping.traits, strict=True)):
            of_test = np.where(self.reason >= 0, self.reason + len(own.rule.reasons), self.reason)
            reason = np.where(self.closed_by[:, place] == _OPEN, of_test, self.closed_by[:, place])
            theta, se = np.ascontiguousarray(thetas[:, trait]), np.ascontiguousarray(errors[:, trait])
            level, length = self._decisions(own, theta, self._levels[:, place]), self.block.counts[:, place]
            longest, reasons = self._measured.most[place], own.reasons_within(self.stopping)
            change = self._change(trait, own, Scores(thetas, errors), length, longest)
            outcomes.append(Outcome(trait, own, longest, reasons, length, reason, theta, se, level, change))
        return outcomes


def monitor_for(stopping: Stopping, block: Block) -> Monitor:
    return JointMonitor(stopping, block) if stopping.traits else Monitor(stopping, block)
