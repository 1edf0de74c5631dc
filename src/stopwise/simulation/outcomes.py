"""How the tests of one block ended under one rule."""

from functools import cached_property

import numpy as np

from stopwise._kernels import Floats, Ints, Mask
from stopwise.rules.monitor import Monitor
from stopwise.simulation.cohorts import Group


class Outcomes:
    """What a metric may read. Every array has a value for each examinee.

    Attributes:
        reference: The true thetas or, for real people, their scores on all their answers.
        baseline: The same examinees under plain `se(target)`, which shows who would have reached it.
        retest: The same examinees at a second sitting.
    """

    def __init__(
        self,
        monitor: Monitor,
        group: Group,
        simulated: bool,
        target: float | None,
        baseline: Monitor | None,
        retest: Monitor | None,
    ) -> None:
        self.monitor, self.group, self.simulated = monitor, group, simulated
        self.target, self.baseline, self.retest = target, baseline, retest
        self.plan, self.stopping, self.reference = monitor.block.plan, monitor.stopping, group.reference
        self.length, self.complete = monitor.length, monitor.complete
        self.longest = self.stopping.ceiling or self.plan.max_items
        self.theta, self.se = monitor.scores()

    @cached_property
    def error(self) -> Floats:
        return self.theta - self.reference

    @cached_property
    def baseline_length(self) -> Ints:
        assert self.baseline is not None
        return np.minimum(self.baseline.length, self.longest)

    @cached_property
    def reachable(self) -> Mask:
        assert self.baseline is not None
        return np.asarray((self.baseline.reason == 0) & (self.baseline.length <= self.longest))

    @cached_property
    def too_soon(self) -> Mask:
        """Who was stopped before reaching a target that they would have reached."""
        return self.reachable & (self.length < self.baseline_length)

    @cached_property
    def stopped_short(self) -> Mask:
        """Who was stopped by the rule without having reached the target."""
        return self.too_soon | (~self.reachable & (self.length < self.longest) & (self.monitor.reason >= 0))

    @cached_property
    def level(self) -> Ints:
        return self.monitor.levels(self.theta)

    @cached_property
    def deserved(self) -> Ints:
        return self.stopping.level_of(self.reference)

    @cached_property
    def second_level(self) -> Ints:
        assert self.retest is not None
        return self.retest.levels(self.retest.scores()[0])
