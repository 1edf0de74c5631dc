"""Applying one rule to one block: who stopped, when and why. Studies and live tests both end through this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, Mask
from stopwise.engine.block import Block
from stopwise.engine.trace import Trace
from stopwise.irt.estimators.base import truncated
from stopwise.rules.base import Rule, first_to_hold
from stopwise.rules.decisions import DecisionRule

EXHAUSTED, MAX_ITEMS, BLUEPRINT_COMPLETE, TIME_LIMIT, TOO_MANY_SKIPS = range(-5, 0)
NO_DECISION = -1
_LIMIT_REASONS = ("bank_exhausted", "max_items", "blueprint_complete", "time_limit", "too_many_skips")


@dataclass(frozen=True)
class Stopping:
    """A rule with the minimum length in force for it, and the cuts by which its scores are classified.

    Attributes:
        ceiling: The rule's own longest test, where that stands in for a default `max_items` in judging it.
    """

    rule: Rule
    min_items: int
    cuts: tuple[float, ...] = ()
    ceiling: int | None = None

    @cached_property
    def reasons(self) -> tuple[str, ...]:
        """Why a test can end. The constants for limits index this from the end."""
        return (*map(str, self.rule.reasons), *_LIMIT_REASONS)

    @cached_property
    def target(self) -> float | None:
        """The first standard error that the rule names."""
        return next((part.named_target for part in self.rule.walk() if part.named_target is not None), None)

    @cached_property
    def remembering(self) -> tuple[Rule, ...]:
        return tuple(part for part in self.rule.walk() if part.remembers)

    @cached_property
    def decider(self) -> DecisionRule | None:
        return next((part for part in self.rule.walk() if isinstance(part, DecisionRule)), None)

    def level_of(self, theta: Floats) -> Ints:
        """How many cuts each theta reaches."""
        return np.searchsorted(self.cuts, theta, side="right")

    def disagrees(self, theta: Floats, level: Ints) -> Mask:
        """Where a decision rule, which weighs other evidence than the estimate, came down on the other side of it."""
        return np.asarray((level != NO_DECISION) & (level != self.level_of(theta)))


class Monitor:
    """The fate of a block's examinees under one rule.

    Attributes:
        running: Those whom the rule has not stopped.
        reason: Indexes into `stopping.reasons`.
        complete: False where time or skips ended the test, or it fell short of its minimum or its blueprint.
    """

    def __init__(self, stopping: Stopping, block: Block) -> None:
        self.stopping, self.block = stopping, block
        self.running = block.active
        self.length, self.reason, self._level = np.zeros((3, len(block.keys)), np.int64)
        self.complete = np.ones(len(block.keys), np.bool_)

    def remember(self) -> None:
        """Let the parts of the rule that have a memory see the latest answer."""
        for part in self.stopping.remembering:
            part.checked(self.trace())

    def check(self) -> None:
        """After an answer, end the tests that should end."""
        block, stopping = self.block, self.stopping
        self.remember()
        if block.length >= stopping.min_items:
            if (allowed := block.may_stop(self.running)) is not None:
                verdict = np.zeros(len(self.running), np.int64)
                if allowed.any():
                    verdict[allowed] = first_to_hold(stopping.rule.reasons, self.trace().only(allowed))
            else:
                verdict = first_to_hold(stopping.rule.reasons, self.trace())
            if verdict.any():
                stopped = verdict > 0
                self._end(stopped, verdict.compress(stopped) - 1)
        if block.length == block.plan.max_items:
            self.end(self.running, MAX_ITEMS if block.length < len(block.plan.bank) else EXHAUSTED)

    def end(self, rows: Ints, reason: int, complete: bool = True) -> None:
        """End those tests, if they are still running, for a reason that is not the rule's."""
        which = np.isin(self.running, rows, kind="table")
        self.complete[self.running.compress(which)] = complete
        self._end(which, reason)

    def end_for_lack_of_items(self, rows: Ints) -> None:
        long_enough, fulfilled = self.block.length >= self.stopping.min_items, self.block.fulfilled(rows)
        if fulfilled is not None:
            self.end(rows[fulfilled], BLUEPRINT_COMPLETE, long_enough)
        self.end(rows, EXHAUSTED, long_enough and fulfilled is None)

    def end_as_given(self) -> None:
        """End tests whose answers were collected elsewhere, crediting the first decision rule that is clear on them."""
        deciding = [part for part in self.stopping.rule.reasons if isinstance(part, DecisionRule)]
        for rule in deciding if len(deciding) > 1 else ():
            if self.running.size:
                self._end(rule.checked(self.trace()), self.stopping.rule.reasons.index(rule))
        self.end(self.running, MAX_ITEMS)

    def trace(self) -> Trace:
        return Trace(self.block, self.running, self.stopping.min_items)

    def _end(self, which: Mask, reason: Ints | int) -> None:
        rows, stopping = self.running.compress(which), self.stopping
        self.length[rows], self.reason[rows] = self.block.length, reason
        if stopping.decider is not None and rows.size:
            self._level[rows] = stopping.decider.decide(Trace(self.block, rows, stopping.min_items))
            # Of several decision rules, the one that ends the test has the last word.
            for index, rule in enumerate(stopping.rule.reasons):
                if isinstance(rule, DecisionRule) and rule is not stopping.decider:
                    ended = rows[self.reason[rows] == index]
                    self._level[ended] = rule.decide(Trace(self.block, ended, stopping.min_items))
        self.running = self.running.compress(~which)

    def answer_codes(self) -> Codes:
        """A column per examinee, with -1 after the end of the test."""
        return truncated(self.block.codes, self.length)

    def scores(self) -> tuple[Floats, Floats]:
        """The final theta and standard error."""
        block = self.block
        cells = self.length * len(self.length) + np.arange(len(self.length))
        return block.plan.final_scores(block.codes, self.length, block.theta.take(cells), block.se.take(cells))

    def levels(self, theta: Floats) -> Ints:
        """A decision rule's decisions, or else how many cuts the final scores reach. Incomplete tests have none."""
        level = self.stopping.level_of(theta) if self.stopping.decider is None else self._level
        return np.where(self.complete, level, NO_DECISION)
