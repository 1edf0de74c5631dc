"""Running the candidates of a search, and foreseeing which of them fresh examinees would confirm."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import Exposure
from stopwise.simulation.demands import CLEAR, bound_on
from stopwise.study.tuning.candidates import Candidates
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.measuring import Batch, Measured, Measurer, from_standard_errors, knows_its_error

Tried = dict[Candidate, Measured]
MOST_FRESH_PER_EXAMINEE, _AIM, _AMPLE = 8, CLEAR + 1, 1e6
_FEWEST_FRESH, _FEWEST_AT_A_POINT, _FEWEST_IF_SLOW = 1_000, 300, 50


def shares_paths(design: Design) -> bool:
    """Whether one pass serves many rules. Closing one of several traits changes the path."""
    return design._unfitted.plan.measured is None


@dataclass
class Judge(Candidates):
    """Gives candidates their metrics on simulated examinees.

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
    _luck: dict[tuple[int, str], tuple[Floats, float]] = field(default_factory=dict, init=False)
    """How far so many examinees of the search have overstated a metric, and on how many examinees that rests."""

    def __post_init__(self) -> None:
        super().__post_init__()
        arm, self.shares_paths = self.base._unfitted, shares_paths(self.base)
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
                luck, _ = self._luck.get((found.examinees, demand.metric), (0, 0))
                room = demand.margins(replace(own, values=own.values - luck)).min(axis=1)
                margins = np.minimum(margins, (room - needed) / own.noise)
        return margins

    def learn(self, candidate: Candidate, fresh: Measured) -> None:
        """All candidates share their examinees, and so most of the luck that fresh ones reveal in one of them."""
        size = self.examinees
        for name, searched in () if fresh.arm.costly else self.evaluate([candidate], size)[candidate].metrics.items():
            # Steadier values count for more, unless a borrowed cap may have put them off.
            worth = size if self.capped else size / searched.noise**2
            luck, weight = self._luck.get((size, name), (np.zeros(1), worth))
            seen = np.nan_to_num(searched.values - fresh.metrics[name].values)
            weight += fresh.examinees
            self._luck[size, name] = luck + (seen - luck) * fresh.examinees / weight, weight

    def evaluate(self, candidates: Iterable[Candidate], examinees: int) -> Tried:
        """The metrics of those candidates that the design's constraints allow."""
        known, wanted = self._known.setdefault((examinees, self._borrowed), {}), dict.fromkeys(candidates)
        arms = self.arms(each for each in wanted if each not in known)
        retested = bound_on("consistency", self.demands) is not None
        # A baseline is costly where it is a pass of its own, or keeps a blueprint's tests going.
        target = None if self.slow and not any(demand.on_target for demand in self.demands) else self.target
        people = replace(self.cohort, size=examinees, retested=retested)
        at_a_point = _FEWEST_IF_SLOW if self.slow else _FEWEST_AT_A_POINT
        found = self.measurer.run(list(arms.values()), people, target, self.pool, retested, at_a_point)
        for (candidate, arm), sums in zip(arms.items(), found, strict=True):
            known[candidate] = self.measurer.read(arm, sums, exposure=False)
            if self._knows_errors:
                known[candidate] = from_standard_errors(known[candidate], self.measurer.variances)
        return {each: known[each] for each in wanted if each in known}
