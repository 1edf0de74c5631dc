"""Running the candidates of a search, and confirming its choice on fresh examinees."""

from contextlib import suppress
from dataclasses import dataclass, replace

from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.demands import Demand, MetricValues
from stopwise.simulation.metrics import metrics_of
from stopwise.simulation.population import Population
from stopwise.simulation.run import Arm, run_arms
from stopwise.simulation.workers import Sums, Workers
from stopwise.study.compare import Study, describe, methods_of
from stopwise.study.tuning.search import Candidate

ALLOWED_ERRORS = 1
# A candidate that fails has near-copies that would too, so each next one is taken from further down the ranking.
_PLACES_TRIED = (0, 1, 4, 13, 40, 121)


@dataclass(frozen=True)
class Trial:
    """One design on fresh examinees."""

    study: Study
    metrics: MetricValues
    passed: bool


def winner(trials: dict[Candidate, Trial]) -> Candidate | None:
    """The shortest of those that held up."""
    passed = [candidate for candidate, trial in trials.items() if trial.passed]
    return min(passed, key=lambda candidate: trials[candidate].metrics["mean_length"], default=None)


@dataclass(frozen=True)
class Judge:
    """Gives candidates their metrics.

    Attributes:
        across: The points of a range over which the worst RMSE counts, if one is demanded.
        variance: That of the population's true values.
    """

    base: Design
    cohort: Simulated
    pool: Workers
    target: float | None
    across: Population | None
    variance: float

    def evaluate(self, candidates: list[Candidate], examinees: int) -> dict[Candidate, MetricValues]:
        """The metrics of those candidates that the design's constraints allow."""
        arms = {}
        for candidate in dict.fromkeys(candidates):
            with suppress(DesignError):
                arms[candidate] = self._arm(candidate)
        _, found = self._run(list(arms.values()), replace(self.cohort, size=examinees), thorough=False)
        return dict(zip(arms, found, strict=True))

    def confirm(
        self, ranked: list[Candidate], shown: dict[Candidate, MetricValues], demands: tuple[Demand, ...]
    ) -> dict[Candidate, Trial]:
        """Try designs on fresh examinees until one holds up. If none does, the last trial is the longest test's.

        Any of those `shown` to the user that looks both good enough and shorter is tried too.
        """
        trials: dict[Candidate, Trial] = {}

        def holds_up(candidate: Candidate) -> bool:
            if candidate not in trials:
                trials[candidate] = self._trial(candidate, demands)
            return trials[candidate].passed

        for place in _PLACES_TRIED if ranked else ():
            if holds_up(ranked[min(place, len(ranked) - 1)]):
                break
        for candidate, found in sorted(shown.items(), key=lambda each: each[1]["mean_length"]):
            best = winner(trials)
            shorter = best is None or found["mean_length"] < trials[best].metrics["mean_length"]
            if shorter and all(demand.met(found) for demand in demands):
                holds_up(candidate)
        if winner(trials) is None:
            most = self.base.max_items
            longest = Candidate(None, 0, most, most)
            if longest not in trials and longest not in shown:
                longest = replace(longest, min_items=self.base.min_items)
            holds_up(longest)
            trials[longest] = trials.pop(longest)
        return trials

    def _trial(self, candidate: Candidate, demands: tuple[Demand, ...]) -> Trial:
        design = self.base.replace(stop=candidate.rule, min_items=candidate.min_items, max_items=candidate.max_items)
        arm, size = design.arm(design.stop, self.pool), self.cohort.size
        if any(part.costly for part in arm.stopping.rule.walk()):
            size = max(size // 10, min(size, 1_000))
        fresh = replace(self.cohort, size=size, seed=(self.cohort.seed + 1) % LARGEST_SEED)
        sums, (found,) = self._run([arm], fresh, thorough=True)
        methods = methods_of(design, describe(fresh), fresh.seed)
        study = Study([arm], sums, fresh, self.target, design=design, methods=methods)
        return Trial(study, found, passed=all(demand.met(found, ALLOWED_ERRORS) for demand in demands))

    def _arm(self, candidate: Candidate) -> Arm:
        arm = self.base.planner.arm(candidate.rule, (candidate.min_items, candidate.max_items))
        if not isinstance(arm.plan.exposure, ExposureCap):
            return arm
        # Fitting a cap to every candidate would take hours. They borrow the longest test's; the winner gets its own.
        return Arm(replace(arm.plan, exposure=self.base.own_arm.plan.exposure), arm.stopping)

    def _run(self, arms: list[Arm], cohort: Simulated, thorough: bool) -> tuple[list[Sums], list[MetricValues]]:
        sums = run_arms(arms, cohort, self.target, self.pool, thorough=thorough)
        found = [{name: float(values[-1]) for name, values in metrics_of(each).items()} for each in sums]
        if self.across is not None:
            points = replace(cohort, population=self.across, size=max(cohort.size, len(self.across.bands)))
            for overall, by_point in zip(found, run_arms(arms, points, None, self.pool, thorough=False), strict=True):
                overall |= self._at_worst_point(by_point)
        return sums, found

    def _at_worst_point(self, sums: Sums) -> MetricValues:
        by_point, variance = metrics_of(sums), max(self.variance, 1e-9)
        worst = by_point["rmse"][:-1].argmax()
        rmse, error = float(by_point["rmse"][worst]), float(by_point["rmse_error"][worst])
        return {
            "rmse_across": rmse,
            "rmse_across_error": error,
            "reliability_across": 1 - rmse**2 / variance,
            "reliability_across_error": 2 * rmse * error / variance,
        }
