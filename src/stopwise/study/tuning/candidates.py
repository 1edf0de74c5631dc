"""From the candidates of a search to designs, and to what the engine runs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_

from stopwise import rules
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Exposure, ExposureCap
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.simulation.demands import Demand, bound_on
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Workers
from stopwise.study.tuning.exposure import cap_of
from stopwise.study.tuning.families import Candidate


@dataclass
class Candidates:
    """The designs among which a search chooses.

    Fitting an exposure cap to every candidate would take hours. They all borrow the parameters of the best one so far,
    and a design that is tried on fresh examinees gets its own. So only those can judge a demand on exposure.

    Attributes:
        base: What the candidates share. Its cap is lowered if fresh examinees show that it must be.
    """

    base: Design
    demands: tuple[Demand, ...]
    pool: Workers
    _borrowed: Exposure | None = field(default=None, init=False)
    _designs: dict[tuple[ExposureCap | None, Candidate], Design] = field(default_factory=dict, init=False)
    """Each keeps its fit, once that is made."""

    def __post_init__(self) -> None:
        plan = self.base._unfitted.plan
        self.names, self.capped = list(plan.scores)[plan.judged], cap_of(self.base) is not None
        every = range(self.base.min_items, self.base.max_items + 1)
        self._fewest, last = (next(n for n in each if self.arms([Candidate(n)])) for each in (every, reversed(every)))
        # Wrong stops are judged against a test's own limit, so a lower one would only hide them.
        self.lengths = range(last if bound_on("wrongly_stopped", self.demands) else self._fewest, last + 1)

    def begin(self, stage: str) -> None:
        self.pool = replace(self.pool, stage=stage)

    def fit_cap_to(self, candidate: Candidate) -> None:
        """A cap that the candidate is too long for may suit a shorter test. If it does not suit that, none will do."""
        if self.capped:
            with suppress(DesignError):
                self._borrowed = self.fitted(candidate)[1].plan.exposure
            self._borrowed = self._borrowed or self.fitted(Candidate(self.lengths[0]))[1].plan.exposure

    def fitted(self, candidate: Candidate) -> tuple[Design, Arm]:
        if (key := (cap_of(self.base), candidate)) not in self._designs:
            arm = self.arm(candidate)
            limits = {"min_items": arm.stopping.min_items, "max_items": arm.plan.max_items}
            self._designs[key] = self.base.replace(stop=arm.stopping.rule, **limits)
        design = self._designs[key]
        return design, design._arm(design.stop, self.pool)

    def arms(self, candidates: Iterable[Candidate]) -> dict[Candidate, Arm]:
        """Of those that the design's constraints allow."""
        arms = {}
        for candidate in candidates:
            with suppress(DesignError):
                arms[candidate] = self.arm(candidate)
        return arms

    def arm(self, candidate: Candidate) -> Arm:
        family, limit, planner = candidate.family, candidate.limit, self.base.planner
        if family is None:
            arm = planner.arm(None, (limit, limit))
            if self.base.traits_together:
                # Traits that come one after another allow no bare count of items, but can each run to their limit.
                parts = map(rules.each, map(rules.items, arm.plan.traits.most), arm.plan.trait_names)
                arm = planner.arm(reduce(and_, parts), (limit, limit))
        else:
            groups: dict[Rule, list[str]] = {}
            for name, threshold in zip(self.names, candidate.thresholds, strict=True):
                groups.setdefault(family.rule(threshold), []).append(name)
            rule = reduce(and_, map(rules.each, groups, groups.values()) if len(groups) > 1 else groups)
            arm = planner.arm(rule, (self._fewest, limit))
        if self._borrowed is None:
            return arm
        return replace(arm, plan=replace(arm.plan, exposure=self._borrowed))
