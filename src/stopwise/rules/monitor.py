"""Applying one rule to one block: who stopped, when and why. Studies and live tests both end through this."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from stopwise._kernels import Codes, Floats, Ints, Mask
from stopwise.engine.block import Block
from stopwise.engine.constraints.trait_limits import spent
from stopwise.engine.histories import Scores
from stopwise.engine.joint_trace import JointTrace
from stopwise.engine.trace import Trace
from stopwise.irt.estimators.base import error_for_interval, in_column, truncated
from stopwise.rules.base import Rule, first_to_hold
from stopwise.rules.decisions import DecisionRule
from stopwise.rules.follow_up import Change, change_between
from stopwise.rules.several_traits import Each

EXHAUSTED, MAX_ITEMS, BLUEPRINT_COMPLETE, TIME_LIMIT, TOO_MANY_SKIPS = range(-5, 0)
NO_DECISION = -1
_OPEN = np.iinfo(np.int64).min
_LIMIT_REASONS = ("bank_exhausted", "max_items", "blueprint_complete", "time_limit", "too_many_skips")


@dataclass(frozen=True)
class Stopping:
    """A rule with the minimum length in force for it, and the cuts by which its scores are classified.

    Attributes:
        ceiling: The rule's own longest test, where that stands in for a default `max_items` in judging it.
        traits: With several traits, the same for each that is measured. Its rule closes the trait.
        overall: Whether they have an overall score. The `cuts`, and the rule outside `each`, are then about that.
    """

    rule: Rule
    min_items: int
    cuts: tuple[float, ...] = ()
    ceiling: int | None = None
    traits: tuple["Stopping", ...] = ()
    overall: bool = False

    @property
    def of_each_trait(self) -> tuple["Stopping", ...]:
        """One for each of the plan's `scores`."""
        return (*self.traits, self) if self.overall else self.traits or (self,)

    @property
    def has_cuts(self) -> bool:
        return any(own.cuts for own in self.of_each_trait)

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
        return tuple(part for part in self.rule.walk(not self.traits) if part.remembers)

    @cached_property
    def decider(self) -> DecisionRule | None:
        return next((part for part in self.rule.walk(not self.traits) if isinstance(part, DecisionRule)), None)

    def reasons_within(self, whole_test: "Stopping") -> tuple[str, ...]:
        """Why a trait's part of a test can end: its own rule, the whole test's, or a limit."""
        return self.reasons if self is whole_test else (*map(str, self.rule.reasons), *whole_test.reasons)

    def decide(self, trace: Trace, reason: Ints) -> Ints:
        """Its decision rule's decisions. Of several, the one that was the `reason` for the end has the last word."""
        assert self.decider is not None
        levels = self.decider.decide(trace)
        for index, rule in enumerate(self.rule.reasons):
            if isinstance(rule, DecisionRule) and rule is not self.decider and (reason == index).any():
                levels[reason == index] = rule.decide(trace.only(reason == index))
        return levels

    def clear_decision(self, trace: Trace) -> Ints:
        """For answers that were collected elsewhere: the first of several decision rules that is clear, as a reason."""
        reason = np.full(len(trace), MAX_ITEMS)
        deciding = [(index, rule) for index, rule in enumerate(self.rule.reasons) if isinstance(rule, DecisionRule)]
        for index, rule in reversed(deciding) if len(deciding) > 1 else ():
            reason[rule.checked(trace)] = index
        return reason

    def level_of(self, theta: Floats) -> Ints:
        """How many cuts each theta reaches."""
        return np.searchsorted(self.cuts, theta, side="right")

    def disagrees(self, theta: Floats, level: Ints) -> Mask:
        """Where a decision rule, which weighs other evidence than the estimate, came down on the other side of it."""
        return np.asarray((level != NO_DECISION) & (level != self.level_of(theta)))


@dataclass(frozen=True)
class Outcome:
    """How one trait's part of each test ended. For one trait or an overall score, that is the whole test.

    Attributes:
        trait: Its column in an estimate.
        longest: The length against which it is judged.
        reason: Indexes into `reasons`. It is not below 0 if a rule ended the trait's part, and not a limit.
        level: A decision rule's decision, or else how many cuts the score reaches. Incomplete tests have `NO_DECISION`.
        change: At a follow-up, that since the earlier visit.
    """

    trait: int
    stopping: Stopping
    longest: int
    reasons: tuple[str, ...]
    length: Ints
    reason: Ints
    theta: Floats
    se: Floats
    level: Ints
    change: Change | None


class Monitor:
    """The fate of a block's examinees under one rule. To close several traits, it needs a block of its own.

    Attributes:
        running: Those whom the rule has not stopped.
        reason: Indexes into `stopping.reasons`.
        closed_by: For each trait, the reason of its own for which it is closed.
        complete: False where time or skips ended the test, or it fell short of its minimum or its blueprint.
    """

    def __init__(self, stopping: Stopping, block: Block) -> None:
        self.stopping, self.block = stopping, block
        self.running = block.active
        self.length = np.zeros(len(block.keys), np.int64)
        # A column for each of several traits, and a last for the whole test.
        self._reasons = np.full((len(block.keys), len(stopping.traits) + 1), _OPEN)
        self.closed_by, self.reason = self._reasons[:, :-1], self._reasons[:, -1]
        self._levels = np.zeros_like(self._reasons)
        self.complete = np.ones(len(block.keys), np.bool_)
        self._measured, self._closing = block.plan.traits, tuple(own.target or 0.0 for own in stopping.traits)

    def remember(self) -> None:
        """Let all that has a memory see the latest answer: the traits, and some parts of rules."""
        if self.stopping.traits:
            self._close_traits()
        for part in self.stopping.remembering:
            part.checked(self.trace())

    def check(self) -> None:
        """After an answer, end the tests that should end."""
        block, stopping = self.block, self.stopping
        self.remember()
        if block.length >= stopping.min_items:
            if (allowed := self._may_stop()) is not None:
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
        if stopping.traits and not all(isinstance(reason, Each) for reason in stopping.rule.reasons):
            self._close_all_but_short_traits()

    def _close_traits(self) -> None:
        block, rows = self.block, self.running
        # Forecasts look at what the traits' own rules had closed, which a resumed test knows too.
        block.closed[rows] = (self.closed_by[rows] != _OPEN) @ self._measured.bits
        full = block.counts[rows] >= self._measured.limits[1]
        closed_by = np.where(spent(block, rows), np.where(full, MAX_ITEMS, EXHAUSTED), _OPEN)
        if self._measured.together:
            # A trait that has been left cannot open again, and keeps the reason for which it was.
            kept = (closed_by == EXHAUSTED) & (self.closed_by[rows] != _OPEN)
            closed_by = np.where(kept, self.closed_by[rows], closed_by)
        self.closed_by[rows] = closed_by
        for place, own, some, trace in self._by_trait(rows):
            for part in own.remembering:
                part.checked(trace)
            if trace.length >= own.min_items:
                verdict = first_to_hold(own.rule.reasons, trace)
                self.closed_by[some[verdict > 0], place] = verdict[verdict > 0] - 1
        block.closed[rows] = (self.closed_by[rows] != _OPEN) @ self._measured.bits

    def _close_all_but_short_traits(self) -> None:
        """Where only some trait's minimum keeps the test going, ask about nothing else."""
        short = self.block.counts[self.running] < self._measured.limits[0]
        waiting = np.flatnonzero(short.any(axis=1))
        if waiting.size:
            ready = waiting[self.stopping.rule.checked(self.trace(self.running[waiting]))]
            self.block.closed[self.running[ready]] |= ~short[ready] @ self._measured.bits

    def _by_trait(self, rows: Ints, deciding: bool = False) -> Iterator[tuple[int, Stopping, Ints, Trace]]:
        """Each trait's place and rule, with each group of `rows` that shares a trace of it."""
        for place, own in enumerate(self.stopping.traits):
            if own.decider is not None or not deciding:
                groups = cast(JointTrace, self.trace(rows)).of_trait(place)
                yield from ((place, own, rows[which], trace) for which, trace in groups)

    def _may_stop(self) -> Mask | None:
        """The constraints are asked once a step, however many rules watch the block."""
        block, key = self.block, Block.may_stop
        if key not in block.this_step:
            if (allowed := block.may_stop(block.active)) is None:
                return None
            block.this_step[key] = np.zeros(len(block.keys))
            block.this_step[key][block.active] = allowed
        return block.this_step[key][self.running] > 0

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
        """End tests whose answers were collected elsewhere."""
        for place, own, some, trace in self._by_trait(self.running):
            self.closed_by[some, place] = own.clear_decision(trace)
        self._end(np.ones(len(self.running), np.bool_), self.stopping.clear_decision(self.trace()))

    def trace(self, rows: Ints | None = None) -> Trace:
        kind = JointTrace if self.stopping.traits else Trace
        return kind(self.block, self.running if rows is None else rows, self.stopping.min_items, self._closing)

    def _end(self, which: Mask, reason: Ints | int) -> None:
        rows = self.running.compress(which)
        self.length[rows], self.reason[rows] = self.block.length, reason
        if self.stopping.traits:
            self.complete[rows] &= (self.block.counts[rows] >= self._measured.limits[0]).all(axis=1)
        for place, own, some, trace in self._by_trait(rows, deciding=True) if rows.size else ():
            self._levels[some, place] = own.decide(trace, self.closed_by[some, place])
        if self.stopping.decider is not None and rows.size:
            self._levels[rows, -1] = self.stopping.decide(self.trace(rows), self.reason[rows])
        self.running = self.running.compress(~which)

    def answer_codes(self) -> Codes:
        """A column per examinee, with -1 after the end of the test."""
        return truncated(self.block.codes, self.length)

    def scores(self) -> tuple[Floats, Floats]:
        """The final theta and standard error."""
        block, cells = self.block, self.length * len(self.length) + np.arange(len(self.length))
        theta, se = (each.reshape(-1, *each.shape[2:]).take(cells, axis=0) for each in (block.theta, block.se))
        return block.plan.final_scores(block.codes, self.length, theta, se)

    def error_for_interval(self, outcome: Outcome, rows: Ints) -> Floats:
        """That on which those examinees' intervals rest."""
        eap, theta, se = self.block.plan.for_intervals, outcome.theta[rows], outcome.se[rows]
        if eap is None or not rows.size:
            return se
        posterior = eap.score(truncated(self.block.codes[:, rows], self.length[rows]))
        return error_for_interval(theta, se, *(in_column(each, outcome.trait) for each in posterior))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """One for each of the plan's `scores`, once all tests have ended. An open trait has the test's reason."""
        scores, outcomes = Scores(*self.scores()), []
        plan, lengths = self.block.plan, [*self.block.counts.T, self.length]
        for place, (trait, own) in enumerate(zip(plan.scores.values(), self.stopping.of_each_trait, strict=True)):
            reason, length = self._reasons[:, place].copy(), lengths[place]
            most = (*self._measured.most, plan.max_items)[place]
            of_test = self.reason[reason == _OPEN]
            reason[reason == _OPEN] = np.where(of_test >= 0, of_test + len(own.rule.reasons), of_test)
            theta, se = (np.ascontiguousarray(in_column(each, trait)) for each in scores)
            level = np.full(len(theta), NO_DECISION)
            if own.cuts:
                level = np.where(
                    self.complete, own.level_of(theta) if own.decider is None else self._levels[:, place], level
                )
            change, reasons = None, own.reasons_within(self.stopping)
            if self.block.previous is not None:
                change = change_between(plan, trait, self.block.previous, scores, own.rule, length, most)
                # Like a decision, a reliable change is found only by a complete test.
                change = change._replace(reliable=change.reliable * self.complete)
            outcomes.append(Outcome(trait, own, own.ceiling or most, reasons, length, reason, theta, se, level, change))
        return outcomes
