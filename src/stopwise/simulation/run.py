"""One pass over the examinees for all the rules that share a plan. Stopping never changes the path."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from stopwise.engine.block import Block, Examinees
from stopwise.engine.plan import Plan
from stopwise.rules.monitor import Monitor, Stopping
from stopwise.rules.precision import StandardError
from stopwise.simulation.cohorts import Cohort, Group, Simulated
from stopwise.simulation.outcomes import Outcomes
from stopwise.simulation.population import band_of
from stopwise.simulation.tally import tally, test_rows, usage
from stopwise.simulation.workers import Sums, Workers


@dataclass(frozen=True)
class Arm:
    """One rule in a comparison, with the plan that it runs under."""

    plan: Plan
    stopping: Stopping

    @property
    def max_items(self) -> int:
        return self.stopping.ceiling or self.plan.max_items


def administer(plan: Plan, stoppings: Sequence[Stopping], group: Group) -> list[Monitor]:
    """Test a group until every rule has stopped everyone."""
    block = Block.start(plan, Examinees(group.keys, group.excluded))
    monitors = [Monitor(stopping, block) for stopping in stoppings]
    block.play(group.answer, monitors)
    return monitors


@dataclass(frozen=True)
class Pass:
    """A job whose sums are keyed by the rule's index and the sum's name."""

    plan: Plan
    stoppings: tuple[Stopping, ...]
    cohort: Cohort
    target: float | None
    keep_tests: bool = False
    thorough: bool = True
    """Whether to count the use of items and retest for consistency, which a search can do without."""

    @property
    def size(self) -> int:
        return self.cohort.size

    @property
    def block_size(self) -> int:
        return self.plan.block_size

    def prepare(self) -> None:
        self.plan.estimator.grid, self.plan.ranking  # noqa: B018

    @cached_property
    def _watched(self) -> tuple[list[Stopping], list[int | None]]:
        """The rules, then plain `se(target)` rules that show who would have reached it, and which each rule needs."""
        watched = list(self.stoppings)
        if self.target is None:
            return watched, [None] * len(watched)
        baselines = {each.min_items: Stopping(StandardError(self.target), each.min_items) for each in self.stoppings}
        watched += [baseline for baseline in baselines.values() if baseline not in self.stoppings]
        place = {minimum: watched.index(baseline) for minimum, baseline in baselines.items()}
        return watched, [place[each.min_items] for each in self.stoppings]

    def run(self, first: int, count: int) -> Sums:
        group, (watched, baselines) = self.cohort.group(first, count), self._watched
        monitors = administer(self.plan, watched, group)
        retests: Sequence[Monitor | None] = [None] * len(monitors)
        if self.thorough and group.retest and any(each.cuts for each in self.stoppings):
            retests = administer(self.plan, self.stoppings, group.retest())
        bands, sums = band_of(group.reference, self.cohort.bands), Sums()
        for index, place in enumerate(baselines):
            baseline = None if place is None else monitors[place]
            simulated = isinstance(self.cohort, Simulated)
            tests = Outcomes(monitors[index], group, simulated, self.target, baseline, retests[index])
            found = tally(tests, bands, len(self.cohort.bands))
            found |= usage(tests) if self.thorough else {}
            found |= {"tests": [test_rows(tests)]} if self.keep_tests else {}
            sums |= {(index, name): value for name, value in found.items()}
        return sums


def run_arms(
    arms: Sequence[Arm],
    cohort: Cohort,
    target: float | None,
    workers: Workers,
    keep_tests: bool = False,
    thorough: bool = True,
) -> list[Sums]:
    """Each arm's sums. Arms with different plans take separate passes over the same examinees."""
    by_plan: dict[Plan, list[int]] = {}
    for index, arm in enumerate(arms):
        by_plan.setdefault(arm.plan, []).append(index)
    results: list[Sums] = [{} for _ in arms]
    for plan, indexes in by_plan.items():
        job = Pass(plan, tuple(arms[index].stopping for index in indexes), cohort, target, keep_tests, thorough)
        for (place, name), value in workers.run(job).items():
            results[indexes[place]][name] = value
    return results
