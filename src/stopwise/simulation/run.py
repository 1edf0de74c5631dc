"""One pass over the examinees for all the rules that share a plan. Stopping never changes the path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from stopwise.engine.block import Block, Examinees
from stopwise.engine.plan import Plan
from stopwise.rules.monitor import Monitor, Stopping
from stopwise.rules.precision import StandardError
from stopwise.rules.several_traits import CurtailEllipse, Each, Ellipse, Never, Separately, aims_at_overall
from stopwise.simulation.cohorts import Cohort, Group, Simulated
from stopwise.simulation.metrics.outcomes import Outcomes
from stopwise.simulation.metrics.tally import tally, test_rows, usage
from stopwise.simulation.workers import Sums, Workers


@dataclass(frozen=True)
class Arm:
    """One rule in a comparison, with the plan that it runs under, and another if its baseline needs more room.

    Attributes:
        cases_below: Whether a screening looks for the people below a cut.
        unspread: Whether it stands beside a design that spreads its items, to show the test without that.
    """

    plan: Plan
    stopping: Stopping
    baseline_plan: Plan | None = None
    cases_below: bool = False
    unspread: bool = False

    @property
    def name(self) -> str:
        return f"{self.stopping.rule}{' without spreading' * self.unspread}"

    @property
    def costly(self) -> bool:
        return any(part.costly for part in self.stopping.rule.walk())

    @property
    def max_items(self) -> int:
        return self.stopping.ceiling or (self.baseline_plan or self.plan).max_items


def named_target(arms: Sequence[Arm]) -> float | None:
    """The first standard error that any rule names."""
    return next((arm.stopping.target for arm in arms if arm.stopping.target), None)


def leading_place(arms: Sequence[Arm]) -> int:
    """Of the arm that stands for all: the first adaptive one that tests the traits jointly, or else the first."""
    return min(
        range(len(arms)),
        key=lambda place: arms[place].plan.fixed_form or isinstance(arms[place].stopping.rule, Separately),
    )


def administer(plan: Plan, stoppings: Sequence[Stopping], group: Group) -> list[Monitor]:
    """Test a group until every rule has stopped everyone."""
    if plan.measured and len(stoppings) != 1:
        # Closing a trait changes the path, so each rule needs a block of its own.
        return [monitor for stopping in stoppings for monitor in administer(plan, [stopping], group)]
    block = Block.start(plan, Examinees(group.keys, group.excluded, group.previous))
    monitors = [Monitor(stopping, block) for stopping in stoppings]
    block.play(group.answer, monitors)
    return monitors


@dataclass(frozen=True)
class Pass:
    """A job whose sums are keyed by the rule's index."""

    plan: Plan
    stoppings: tuple[Stopping, ...]
    cohort: Cohort
    target: float | None
    keep_tests: bool
    thorough: bool
    """Whether to count the use of items and retest for consistency, which a search can do without."""
    baseline_plan: Plan | None
    cases_below: bool

    def _baseline(self, stopping: Stopping, target: float) -> Stopping:
        """The target alone, within the same limits. A forecast of the ellipse is held against the ellipse."""
        if not stopping.traits or (stopping.overall and aims_at_overall(stopping.rule)):
            return replace(stopping, rule=StandardError(target), cuts=(), ceiling=None)
        forecast = next((part for part in stopping.rule.walk() if isinstance(part, CurtailEllipse)), None)
        own = StandardError(target) if forecast is None else Never()
        traits = tuple(Stopping(own, each.min_items) for each in stopping.traits)
        return replace(stopping, rule=Each(own) if forecast is None else Ellipse(forecast.t), cuts=(), traits=traits)

    def run(self, first: int, count: int) -> Sums:
        group, stoppings = self.cohort.group(first, count), list(self.stoppings)
        baselines = [] if self.target is None else [self._baseline(each, self.target) for each in stoppings]
        if self.baseline_plan:
            monitors = administer(self.plan, stoppings, group)
            baseline_monitors = administer(self.baseline_plan, baselines, group)
        else:
            watched = stoppings + [each for each in dict.fromkeys(baselines) if each not in stoppings]
            monitors = administer(self.plan, watched, group)
            baseline_monitors = [monitors[watched.index(each)] for each in baselines]
        retests: list[Monitor] = []
        if self.thorough and group.retest and any(each.has_cuts for each in stoppings):
            retests = administer(self.plan, stoppings, group.retest())
        sums = Sums()
        for index, monitor in enumerate(monitors[: len(stoppings)]):
            baseline, retest = (each[index] if each else None for each in (baseline_monitors, retests))
            traits = self._outcomes(monitor, baseline, retest, group)
            found = tally(traits, self.cohort.bands, group.subgroups)
            if self.thorough:
                found |= usage(traits)
            if self.keep_tests:
                rows = pl.concat([test_rows(tests, group) for tests in traits], how="diagonal")
                found["tests"] = [rows.sort("examinee", maintain_order=True)]
            sums[index] = found
        return sums

    def _outcomes(
        self, monitor: Monitor, baseline: Monitor | None, retest: Monitor | None, group: Group
    ) -> list[Outcomes]:
        references = self.plan.estimator.in_columns(group.reference).T.copy()
        changes = np.zeros_like(references)
        if group.true_change is not None:
            # Rounded, so that changes which cancel out in an overall score are no change.
            changes = self.plan.estimator.in_columns(group.true_change).T.round(12)
        return [
            Outcomes(
                **vars(outcome),
                monitor=monitor,
                reference=references[outcome.trait],
                simulated=isinstance(self.cohort, Simulated),
                target=self.target,
                baseline=(baseline, baseline.outcomes[place]) if baseline else None,
                second_level=retest.outcomes[place].level if retest else None,
                true_change=changes[outcome.trait],
                criterion=group.criteria.get(outcome.trait),
                cases_below=self.cases_below,
            )
            for place, outcome in enumerate(monitor.outcomes)
        ]


def run_arms(
    arms: Sequence[Arm],
    cohort: Cohort,
    target: float | None,
    workers: Workers,
    keep_tests: bool = False,
    thorough: bool = True,
) -> list[Sums]:
    """Each arm's sums. Arms with different plans take separate passes over the same examinees."""
    by_plan: dict[tuple[Plan, Plan | None], list[int]] = {}
    for index, arm in enumerate(arms):
        by_plan.setdefault((arm.plan, arm.baseline_plan), []).append(index)
    results: dict[int, Sums] = {}
    for (plan, baseline_plan), indexes in by_plan.items():
        stoppings, cases_below = tuple(arms[index].stopping for index in indexes), arms[indexes[0]].cases_below
        job = Pass(plan, stoppings, cohort, target, keep_tests, thorough, baseline_plan, cases_below)
        results |= zip(indexes, workers.run(job.run, plan, cohort.size).values(), strict=True)
    return [results[index] for index in range(len(arms))]
