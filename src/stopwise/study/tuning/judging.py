"""Running the candidates of a search, and foreseeing which of them fresh examinees would confirm."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Exposure, ExposureCap
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.simulation.demands import CLEAR, Demand
from stopwise.simulation.run import Arm
from stopwise.simulation.workers import Workers
from stopwise.study.tuning.exposure import cap_of
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.measuring import Batch, Measured, Measurer, from_standard_errors, knows_its_error

Tried = dict[Candidate, Measured]
MOST_FRESH_PER_EXAMINEE, _AIM = 8, CLEAR + 1
_FEWEST_FRESH, _FEWEST_AT_A_POINT, _FEWEST_IF_SLOW = 1_000, 300, 50


@dataclass
class Judge:
    """Gives candidates their metrics.

    Fitting an exposure cap to every candidate would take hours. They all borrow the parameters of the best one so far,
    and a design that is tried on fresh examinees gets its own.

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
    """By the number of examinees. It makes a second search cheap."""
    _luck: dict[tuple[int, str], tuple[Floats, float]] = field(default_factory=dict, init=False)
    """How far so many examinees of the search have overstated a metric, and on how many examinees that rests."""

    @property
    def demands(self) -> tuple[Demand, ...]:
        return self.measurer.demands

    @property
    def capped(self) -> bool:
        return cap_of(self.base) is not None

    @property
    def knows_errors(self) -> bool:
        return knows_its_error(self.base.planner.arm(None), self.cohort.population)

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
        margins = np.full(len(self.measurer.traits), np.inf)
        for demand in self.demands:
            if own := found.metrics.get(demand.metric):
                luck, _ = self._luck.get((found.examinees, demand.metric), (0, 0))
                room = demand.margins(replace(own, values=own.values - luck)).min(axis=1)
                margins = np.minimum(margins, (room - needed) / own.noise)
        return margins

    def margin(self, found: Measured) -> float:
        return float(self.margins(found).min())

    def learn(self, candidate: Candidate, fresh: Measured) -> None:
        """All candidates share their examinees, and so most of the luck that fresh ones reveal in one of them."""
        for size in () if fresh.costly else list(self._known):
            for name, searched in self.evaluate([candidate], size)[candidate].metrics.items():
                if name != "max_exposure" and name in fresh.metrics:
                    # Steadier values count for more, unless a borrowed cap may have put them off.
                    worth = size if self.capped else size / searched.noise**2
                    luck, weight = self._luck.get((size, name), (np.zeros(1), worth))
                    seen = np.nan_to_num(searched.values - fresh.metrics[name].values)
                    weight += fresh.examinees
                    self._luck[size, name] = luck + (seen - luck) * fresh.examinees / weight, weight

    def fit_cap_to(self, candidate: Candidate, shortest: Candidate) -> None:
        """A cap that the candidate is too long for may suit a shorter test. If it does not suit that, none will do."""
        if self._luck:
            return  # What has been learnt holds only under the parameters that were borrowed then.
        if self._borrowed is None:
            self._known.clear()
        with suppress(DesignError):
            self._borrowed = self.fitted(candidate)[1].plan.exposure
        if self._borrowed is None:
            self._borrowed = self.fitted(shortest)[1].plan.exposure

    def evaluate(self, candidates: list[Candidate], examinees: int) -> Tried:
        """The metrics of those candidates that the design's constraints allow."""
        known, arms = self._known.setdefault(examinees, {}), {}
        for candidate in dict.fromkeys(each for each in candidates if each not in known):
            with suppress(DesignError):
                arms[candidate] = self._arm(candidate)
        demanded = {demand.metric for demand in self.demands}
        # Under a borrowed cap, exposure says nothing about what the candidate's own would give.
        counts_items, retested = "max_exposure" in demanded and not self.capped, "consistency" in demanded
        # A baseline is costly where it is a pass of its own, or keeps a blueprint's tests going.
        slow = self.base.planner.traits or self.base.planner.constraints is not None
        target = None if slow and not demanded & {"reached_target", "wrongly_stopped"} else self.target
        people, knows_errors = replace(self.cohort, size=examinees, retested=retested), self.knows_errors
        at_a_point = _FEWEST_IF_SLOW if slow else _FEWEST_AT_A_POINT
        found = self.measurer.run(list(arms.values()), people, target, self.pool, counts_items or retested, at_a_point)
        variances = self.measurer.variances
        for (candidate, arm), sums in zip(arms.items(), found, strict=True):
            measured = self.measurer.read(arm, sums, counts_items)
            known[candidate] = from_standard_errors(measured, sums, variances) if knows_errors else measured
        return {each: known[each] for each in candidates if each in known}

    def fitted(self, candidate: Candidate) -> tuple[Design, Arm]:
        if (key := (cap_of(self.base), candidate)) not in self._designs:
            limits = {"min_items": candidate.min_items, "max_items": candidate.max_items}
            self._designs[key] = self.base.replace(stop=self._rule(candidate), **limits)
        design = self._designs[key]
        return design, design._arm(design.stop, self.pool)

    def _rule(self, candidate: Candidate) -> Rule | None:
        """Traits that come one after another allow no bare count of items, but can run to their limits."""
        return None if candidate.family is None and self.base.traits_together else candidate.rule

    def _arm(self, candidate: Candidate) -> Arm:
        arm = self.base.planner.arm(self._rule(candidate), (candidate.min_items, candidate.max_items))
        if self._borrowed is None:
            return arm
        baseline_plan = arm.baseline_plan and replace(arm.baseline_plan, exposure=self._borrowed)
        return replace(arm, plan=replace(arm.plan, exposure=self._borrowed), baseline_plan=baseline_plan)
