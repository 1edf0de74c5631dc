"""Running the candidates of a search, and foreseeing which of them fresh examinees would confirm."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import and_

import numpy as np

from stopwise import rules
from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Exposure, ExposureCap
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.simulation.demands import CLEAR, bound_on
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Workers
from stopwise.study.tuning.exposure import cap_of
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.measuring import Batch, Measured, Measurer, from_standard_errors, knows_its_error

Tried = dict[Candidate, Measured]
MOST_FRESH_PER_EXAMINEE, _AIM, _AMPLE = 8, CLEAR + 1, 1e6
_FEWEST_FRESH, _FEWEST_AT_A_POINT, _FEWEST_IF_SLOW = 1_000, 300, 50


def shares_paths(design: Design) -> bool:
    """Whether one pass serves many rules. Closing one of several traits changes the path."""
    return design._unfitted.plan.measured is None


@dataclass
class Judge:
    """Gives candidates their metrics.

    Fitting an exposure cap to every candidate would take hours. They all borrow the parameters of the best one so far,
    and a design that is tried on fresh examinees gets its own. So only those can judge a demand on exposure.

    Attributes:
        base: What the candidates share. Its cap is lowered if fresh examinees show that it must be.
        most: How many fresh examinees a design may be tried on.
        aim: By how many of their errors a candidate should be expected to meet the demands.
    """

    base: Design
    measurer: Measurer
    cohort: Batch
    most: int
    pool: Workers
    target: float | None
    aim: float = _AIM
    _borrowed: Exposure | None = field(default=None, init=False)
    _designs: dict[tuple[ExposureCap | None, Candidate], Design] = field(default_factory=dict, init=False)
    """Each keeps its fit, once that is made."""
    _known: dict[int, Tried] = field(default_factory=dict, init=False)
    """By the number of examinees."""
    _luck: dict[tuple[int, str], tuple[Floats, float]] = field(default_factory=dict, init=False)
    """How far so many examinees of the search have overstated a metric, and on how many examinees that rests."""

    def __post_init__(self) -> None:
        arm, self.demands = self.base._unfitted, self.measurer.demands
        self.names = list(arm.plan.scores)[arm.plan.judged]
        self.usual_limit = arm.plan.max_items if self.base.overall else max(arm.plan.traits.most)
        self.shares_paths, self.capped = shares_paths(self.base), cap_of(self.base) is not None
        self.slow = not self.shares_paths or arm.plan.blueprint is not None
        # Under a blueprint a pass costs far more than the rules that watch it.
        self.rungs_at_once = (15 if self.slow else 3) if self.shares_paths else 1
        self._knows_errors = knows_its_error(arm, self.cohort.population)

    @property
    def examinees(self) -> int:
        """For the last round. Fresh examinees correct its luck, and standard errors have little of that."""
        size, metrics = self.cohort.size, {demand.metric for demand in self.demands}
        steady = self._knows_errors and metrics <= {"rmse", "reliability", "max_exposure"}
        return max(size // 5, min(size, 1_000)) if steady else max(size // 2, min(size, 10_000))

    @cached_property
    def lengths(self) -> range:
        """The fixed lengths to try. Wrong stops are judged against a test's limit, so a lower one would hide them."""
        every = range(self.base.min_items, self.base.max_items + 1)
        first, last = (next(n for n in order if self._arms([Candidate(n)])) for order in (every, reversed(every)))
        return range(last if bound_on("wrongly_stopped", self.demands) else first, last + 1)

    def begin(self, stage: str) -> None:
        self.pool = replace(self.pool, stage=stage)

    def enlarge(self) -> bool:
        """Start afresh on more examinees, if the search had few beside those that a confirmation may take."""
        if self.cohort.size >= (size := self.most // MOST_FRESH_PER_EXAMINEE):
            return False
        self.cohort, self.aim, self._known, self._luck = replace(self.cohort, size=size), _AIM, {}, {}
        return True

    def looks(self, costly: bool) -> list[int]:
        """The numbers of fresh examinees after which a design is judged."""
        first, last = (max(size // (10 if costly else 1), _FEWEST_FRESH) for size in (self.cohort.size, self.most))
        return sorted({first, round((first * last) ** 0.5 / 1_000) * 1_000, last})

    def margins(self, found: Measured) -> Floats:
        """For each trait, by how many errors of the search a candidate has more room than its confirmation needs."""
        needed = self.aim * (found.examinees / self.looks(found.costly)[-1]) ** 0.5
        margins = np.full(len(self.names), _AMPLE)
        for demand in self.demands:
            if own := found.metrics.get(demand.metric):
                luck, _ = self._luck.get((found.examinees, demand.metric), (0, 0))
                room = demand.margins(replace(own, values=own.values - luck)).min(axis=1)
                margins = np.minimum(margins, (room - needed) / own.noise)
        return margins

    def learn(self, candidate: Candidate, fresh: Measured) -> None:
        """All candidates share their examinees, and so most of the luck that fresh ones reveal in one of them."""
        size = self.examinees
        for name, searched in () if fresh.costly else self.evaluate([candidate], size)[candidate].metrics.items():
            # Steadier values count for more, unless a borrowed cap may have put them off.
            worth = size if self.capped else size / searched.noise**2
            luck, weight = self._luck.get((size, name), (np.zeros(1), worth))
            seen = np.nan_to_num(searched.values - fresh.metrics[name].values)
            weight += fresh.examinees
            self._luck[size, name] = luck + (seen - luck) * fresh.examinees / weight, weight

    def fit_cap_to(self, candidate: Candidate) -> None:
        """A cap that the candidate is too long for may suit a shorter test. If it does not suit that, none will do."""
        if self.capped:
            self._known.clear()
            with suppress(DesignError):
                self._borrowed = self.fitted(candidate)[1].plan.exposure
            self._borrowed = self._borrowed or self.fitted(Candidate(self.lengths[0]))[1].plan.exposure

    def evaluate(self, candidates: Iterable[Candidate], examinees: int) -> Tried:
        """The metrics of those candidates that the design's constraints allow."""
        known, wanted = self._known.setdefault(examinees, {}), dict.fromkeys(candidates)
        arms = self._arms(each for each in wanted if each not in known)
        retested = bound_on("consistency", self.demands) is not None
        # A baseline is costly where it is a pass of its own, or keeps a blueprint's tests going.
        target = None if self.slow and not any(demand.on_target for demand in self.demands) else self.target
        people = replace(self.cohort, size=examinees, retested=retested)
        at_a_point = _FEWEST_IF_SLOW if self.slow else _FEWEST_AT_A_POINT
        found = self.measurer.run(list(arms.values()), people, target, self.pool, retested, at_a_point)
        for (candidate, arm), sums in zip(arms.items(), found, strict=True):
            known[candidate] = self.measurer.read(arm, sums, exposure=False)
            if self._knows_errors:
                known[candidate] = from_standard_errors(known[candidate], sums, self.measurer.variances)
        return {each: known[each] for each in wanted if each in known}

    def fitted(self, candidate: Candidate) -> tuple[Design, Arm]:
        if (key := (cap_of(self.base), candidate)) not in self._designs:
            arm = self._arm(candidate)
            limits = {"min_items": arm.stopping.min_items, "max_items": arm.plan.max_items}
            self._designs[key] = self.base.replace(stop=arm.stopping.rule, **limits)
        design = self._designs[key]
        return design, design._arm(design.stop, self.pool)

    def _arms(self, candidates: Iterable[Candidate]) -> dict[Candidate, Arm]:
        arms = {}
        for candidate in candidates:
            with suppress(DesignError):
                arms[candidate] = self._arm(candidate)
        return arms

    def _arm(self, candidate: Candidate) -> Arm:
        family, limit, planner = candidate.family, candidate.limit, self.base.planner
        if family is None:
            arm = planner.arm(None, (limit, limit))
            if self.base.traits_together:
                # Traits that come one after another allow no bare count of items, but can each run to their limit.
                parts = map(rules.each, map(rules.items, arm.plan.traits.most), self.names)
                arm = planner.arm(reduce(and_, parts), (limit, limit))
        else:
            longest, groups = min(limit * len(self.names), self.base.max_items), dict[Rule, list[str]]()
            for name, rule in zip(self.names, map(family.rule, candidate.thresholds), strict=True):
                own = rule if limit in (longest, self.usual_limit) else rule | rules.items(limit)
                groups.setdefault(own, []).append(name)
            rule = reduce(and_, map(rules.each, groups, groups.values()) if len(groups) > 1 else groups)
            arm = planner.arm(rule, (self.base.min_items, longest))
        if self._borrowed is None:
            return arm
        return replace(arm, plan=replace(arm.plan, exposure=self._borrowed))
