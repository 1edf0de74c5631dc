"""How one trait's part of the tests of one block ended under one rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.rules.follow_up import Change
from stopwise.rules.monitor import Monitor, Outcome
from stopwise.rules.several_traits import Each
from stopwise.simulation.metrics.moments import Z_95

NEAR_A_CUT = 0.25


class AgainstTarget(NamedTuple):
    """
    Attributes:
        too_soon: Who was stopped before reaching a target that they would have reached.
        stopped_short: Who was stopped by the rule without having reached the target.
        saved: The share of the longest test that each was spared.
    """

    reachable: Mask
    too_soon: Mask
    stopped_short: Mask
    saved: Floats


@dataclass(frozen=True)
class Outcomes(Outcome):
    """What a metric may read. Every array has a value for each examinee.

    Attributes:
        reference: The true thetas or, for real people, their scores on all their answers.
        baseline: The same examinees under the target alone, which shows who would have reached it.
        second_level: Their decisions at a second sitting.
        true_change: Since the first visit, and 0 if there was none.
        criterion: Who is a case by some other judgement: 1, 0, or -1 if unknown.
    """

    monitor: Monitor
    reference: Floats
    simulated: bool
    target: float | None
    baseline: tuple[Monitor, Outcome] | None
    second_level: Ints | None
    true_change: Floats
    criterion: Ints | None
    cases_below: bool

    @property
    def complete(self) -> Mask:
        return self.monitor.complete

    @cached_property
    def lacking(self) -> set[str]:
        """The topics of the metrics that do not apply."""
        lacks = {
            "target": self.baseline is None,
            "decisions": not self.stopping.cuts,
            "agreement": self.simulated,
            "change": self.change is None,
        }
        return {topic for topic, lacked in lacks.items() if lacked}

    @cached_property
    def error(self) -> Floats:
        return self.theta - self.reference

    @property
    def covered(self) -> Mask:
        """Whose 95% interval holds the reference. It is worked out only where the standard error's alone does not."""
        covered = np.abs(self.error) <= Z_95 * self.se
        missed = np.flatnonzero(~covered)
        covered[missed] = np.abs(self.error[missed]) <= Z_95 * self.monitor.error_for_interval(self, missed)
        return covered

    @cached_property
    def scored(self) -> Mask:
        """Who answered any item."""
        return self.length > 0

    @property
    def own_answers(self) -> Mask:
        """Which of the monitor's answer codes count toward the score. All count toward an overall one."""
        plan, codes = self.monitor.block.plan, self.monitor.answer_codes()
        owners = np.array(plan.traits.traits)[plan.traits.owner_of_code[codes]]
        return (codes >= 0) & ((owners == self.trait) | self.stopping.overall)

    @cached_property
    def extreme(self) -> Ints:
        """1 if each of the trait's items got the answer that speaks most for a high theta, -1 for a low one, else 0."""
        plan, codes = self.monitor.block.plan, self.monitor.answer_codes()
        slopes = plan.bank.items.directions @ plan.estimator.weights[self.trait]
        toward = plan.bank.direction[codes] * np.sign(slopes[plan.bank.items.item_of_code[codes]])
        total = np.where(self.own_answers, toward, 0).sum(axis=0)
        return np.where(np.abs(total) == self.length, np.sign(total), 0).astype(np.int64)

    @property
    def since_first_visit(self) -> Change:
        assert self.change is not None
        return self.change

    @property
    def followed_up(self) -> Mask:
        """Whose tests were complete at both visits."""
        return self.complete & ~np.isnan(self.since_first_visit.theta)

    @property
    def change_error(self) -> Floats:
        return self.since_first_visit.theta - self.true_change

    @cached_property
    def on_target(self) -> AgainstTarget:
        assert self.baseline is not None and self.target is not None
        (baseline, same_trait), monitor = self.baseline, self.monitor
        if isinstance(baseline.stopping.rule, Each):
            # Closing a trait changes the path, so only the outcomes can be compared.
            reachable, missed = same_trait.se <= self.target, self.se > self.target
            stopped_short = missed & (reachable | (self.reason >= 0))
            saved = (same_trait.length - self.length) / max(self.longest, 1)
            return AgainstTarget(reachable, reachable & missed, stopped_short, saved)
        longest = monitor.stopping.ceiling or baseline.block.plan.max_items
        reachable = (baseline.reason == 0) & (baseline.length <= longest)
        too_soon = reachable & (monitor.length < baseline.length)
        stopped_short = too_soon | (~reachable & (monitor.length < longest) & (monitor.reason >= 0))
        # Measured from where the path ends, since items that a person never answered are no saving of the rule's.
        saved = (np.minimum(baseline.length, longest) - monitor.length) / longest
        return AgainstTarget(reachable, too_soon, stopped_short, saved)

    @cached_property
    def near_cuts(self) -> Mask:
        """A row for each cut. Those without a decision or a finite SE are near none."""
        distances = np.abs(self.reference - np.array(self.stopping.cuts)[:, None])
        return (distances <= NEAR_A_CUT) & self.complete & np.isfinite(self.se)

    @cached_property
    def deserved(self) -> Ints:
        return self.stopping.level_of(self.reference)
