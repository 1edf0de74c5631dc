"""One pass over the examinees for all the rules that share a plan. Stopping never changes the path."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stopwise._kernels import Ints
from stopwise.engine.block import Block
from stopwise.engine.choice import next_items
from stopwise.engine.plan import Plan
from stopwise.rules.monitor import Monitor, Stopping
from stopwise.rules.precision import StandardError
from stopwise.study.cohorts import Cohort, Group, Simulated
from stopwise.study.population import band_of
from stopwise.study.tally import Fates, tally, test_rows, usage
from stopwise.study.workers import Sums, Workers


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
    block = Block.start(plan, group.keys, group.excluded)
    monitors = going = [Monitor(stopping, block) for stopping in stoppings]
    while going:
        items = next_items(block)
        if items.min() < 0:
            for monitor in going:
                monitor.end_for_lack_of_items(block.active[items < 0])
            block.active, items = block.active[items >= 0], items[items >= 0]
        block.record(items, group.answer(block.active, items))
        for monitor in going:
            if monitor.running.size:
                monitor.check()
        going = [monitor for monitor in going if monitor.running.size]
        block.active = _union([monitor.running for monitor in going], block.active)
    return monitors


def _union(subsets: list[Ints], whole: Ints) -> Ints:
    if len(subsets) == 1:
        return subsets[0]
    if not subsets or any(len(subset) == len(whole) for subset in subsets):
        return whole
    present = np.zeros(whole[-1] + 1, np.bool_)
    for subset in subsets:
        present[subset] = True
    return np.flatnonzero(present)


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
        yardsticks = {each.min_items: Stopping(StandardError(self.target), each.min_items) for each in self.stoppings}
        watched += [yardstick for yardstick in yardsticks.values() if yardstick not in self.stoppings]
        place = {minimum: watched.index(yardstick) for minimum, yardstick in yardsticks.items()}
        return watched, [place[each.min_items] for each in self.stoppings]

    def run(self, first: int, count: int) -> Sums:
        group, (watched, yardsticks) = self.cohort.group(first, count), self._watched
        monitors = administer(self.plan, watched, group)
        retests: Sequence[Monitor | None] = [None] * len(monitors)
        if self.thorough and group.retest and any(each.cuts for each in self.stoppings):
            retests = administer(self.plan, self.stoppings, group.retest())
        bands, sums = band_of(group.reference, self.cohort.bands), Sums()
        for index, yardstick in enumerate(yardsticks):
            fates = Fates(monitors[index], group, isinstance(self.cohort, Simulated))
            found = tally(
                fates,
                bands,
                len(self.cohort.bands),
                self.target,
                None if yardstick is None else monitors[yardstick],
                retests[index],
            )
            found |= usage(fates) if self.thorough else {}
            found |= {"tests": [test_rows(fates)]} if self.keep_tests else {}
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
