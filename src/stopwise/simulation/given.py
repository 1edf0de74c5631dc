"""What a design concludes from answers that were collected elsewhere."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stopwise._kernels import Codes, Floats, Ints
from stopwise.engine.block import Block
from stopwise.engine.plan import Plan
from stopwise.irt.estimators.base import Estimator, answers_first
from stopwise.rules.monitor import NO_DECISION, Monitor, Stopping


@dataclass(frozen=True)
class GivenTests:
    """Each person's answers are taken as one whole test.

    Attributes:
        falls_back: Whether the design's scores replace the plain ones, as they must for ML's fallback.
    """

    plan: Plan
    stopping: Stopping
    falls_back: bool

    def conclude(self, codes: Codes, theta: Floats, se: Floats) -> Ints:
        """The decisions for each column of answers, in which -1 is none; a column of them for each measured trait.

        It may change `theta` and `se` in place.
        """
        lengths, codes = np.count_nonzero(codes >= 0, axis=0), answers_first(codes)
        levels = np.full((len(lengths), len(self.stopping.of_each_trait)), NO_DECISION)
        for length in np.unique(lengths[lengths > 0]).tolist():
            people = np.flatnonzero(lengths == length)
            tests, longest = codes[:length, people], max(length, self.plan.max_items)
            plan = replace(self.plan, estimator=self._estimator, blueprint=None, max_items=longest)
            monitor = Monitor(self.stopping, Block.after(plan, tests))
            monitor.end_as_given()
            monitor.complete &= length >= self.stopping.min_items
            if blueprint := self.plan.blueprint:
                lacking = blueprint.shortfall(self.plan.bank.items.item_of_code[tests.T]) > 0
                monitor.complete &= ~lacking.any(axis=1)
            if self.falls_back:
                theta[people], se[people] = monitor.scores()
            levels[people] = np.column_stack([outcome.level for outcome in monitor.outcomes])
        return levels

    @cached_property
    def _estimator(self) -> Estimator:
        """With room for any number of answers."""
        return replace(self.plan.estimator, length=len(self.plan.bank))
