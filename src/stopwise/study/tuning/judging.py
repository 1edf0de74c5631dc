"""Running the candidates of a search, and foreseeing which of them fresh examinees would confirm."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Exposure
from stopwise.simulation.demands import CLEAR, bound_on
from stopwise.simulation.run import Arm
from stopwise.study.tuning.candidates import Candidates
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.measuring import Batch, Measured, Measurer, from_standard_errors, knows_its_error

Tried = dict[Candidate, Measured]
MOST_FRESH_PER_EXAMINEE, _AIM, _AMPLE = 8, CLEAR + 1, 1e6
_FEWEST_FRESH, _FEWEST_AT_A_POINT = 1_000, 100


def shares_paths(design: Design) -> bool:
    """Whether one pass serves many rules. Closing one of several traits changes the path."""
    return design._unfitted.plan.measured is None


@dataclass
class Judge(Candidates):
    """Gives candidates their metrics on simulated examinees.

    A blueprint makes a test a hundred times as costly, so candidates run without it. A rehearsal and the trials show
    what difference it makes.

    Attributes:
        most: How many fresh examinees a design may be tried on.
        aim: By how many of their errors a candidate should be expected to meet the demands.
    """

    measurer: Measurer
    cohort: Batch
    most: int
    target: float | None
    aim: float = _AIM
    _known: dict[tuple[int, Exposure | None], Tried] = field(default_factory=dict, init=False)
    """By the number of examinees, and the borrowed cap."""
    _luck: dict[str, tuple[Floats, Floats]] = field(default_factory=dict, init=False)
    """How far the last round overstates a metric, and the variance of that."""
    _extra_items: float = field(default=0, init=False)
    """How many a blueprint adds to a test before it may stop."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shares_paths = shares_paths(self.base)
        self._knows_errors = knows_its_error(self.base._unfitted, self.cohort.population)

    @property
    def examinees(self) -> int:
        """For the last round. Fresh examinees correct its luck, and standard errors have little of that."""
        size = self.cohort.size * (16 if self.base.planner.requirements else 1)
        metrics = {demand.metric for demand in self.demands}
        steady = self._knows_errors and metrics <= {"rmse", "reliability", "max_exposure"}
        return max(size // 5, min(size, 1_000)) if steady else max(size // 2, min(size, 10_000))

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
        needed = self.aim * (found.examinees / self.looks(found.arm.costly)[-1]) ** 0.5
        margins = np.full(len(self.names), _AMPLE)
        for demand in self.demands:
            if own := found.metrics.get(demand.metric):
                luck, _ = self._luck.get(demand.metric, (0, 0))
                room = demand.margins(replace(own, values=own.values - luck)).min(axis=1)
                margins = np.minimum(margins, (room - needed) / own.noise)
        return margins

    def length(self, found: Measured) -> float:
        return min(found.mean_length + self._extra_items, found.arm.plan.max_items)

    def rehearse(self, candidate: Candidate) -> None:
        """Learn from one candidate on many examinees, and under any blueprint."""
        self.learn(candidate, *self._measured([self.arm(candidate)], self.cohort.size))

    def learn(self, candidate: Candidate, fresh: Measured) -> None:
        """All candidates share their examinees, and so most of the luck that fresh ones reveal in one of them."""
        searched = self.evaluate([candidate], self.examinees)[candidate]
        self._extra_items = fresh.mean_length - searched.mean_length if fresh.arm.plan.blueprint else 0
        for name, own in searched.metrics.items():
            luck, doubt = self._luck.get(name, (0 * own.values, own.variances))
            surprise, noise = own.values - fresh.metrics[name].values - luck, fresh.metrics[name].variances
            # What chance cannot explain is due to the blueprint or to a borrowed cap.
            doubt = np.maximum(doubt, surprise**2 - CLEAR**2 * noise)
            weight = doubt / (doubt + noise + 1e-12)
            self._luck[name] = np.nan_to_num(luck + weight * surprise), weight * noise

    def evaluate(self, candidates: Iterable[Candidate], examinees: int) -> Tried:
        """The metrics of those candidates that the design's constraints allow."""
        known, wanted = self._known.setdefault((examinees, self._borrowed), {}), dict.fromkeys(candidates)
        arms = self.arms(each for each in wanted if each not in known)
        quick = [replace(arm, plan=replace(arm.plan, blueprint=None)) for arm in arms.values()]
        known.update(zip(arms, self._measured(quick, examinees), strict=True))
        return {each: known[each] for each in wanted if each in known}

    def _measured(self, arms: list[Arm], examinees: int) -> list[Measured]:
        retested = bound_on("consistency", self.demands) is not None
        # With several traits a baseline is a pass of its own.
        target = self.target if self.shares_paths or any(demand.on_target for demand in self.demands) else None
        people = replace(self.cohort, size=examinees, retested=retested)
        sums = self.measurer.run(arms, people, target, self.pool, retested, _FEWEST_AT_A_POINT)
        found = [self.measurer.read(arm, own, exposure=False) for arm, own in zip(arms, sums, strict=True)]
        return [from_standard_errors(each, self.measurer.variances) for each in found] if self._knows_errors else found
