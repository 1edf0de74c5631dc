"""Running the candidates of a search, and confirming its choice on fresh examinees."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.constraints.exposure import ExposureCap
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.demands import Demand, MetricValues
from stopwise.simulation.metrics import metrics_of, of_each_trait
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
        variances: Those of the population's true values, for each measured trait.
        search_target: The `target` for the search's own runs, or None to spare them the baseline.
    """

    base: Design
    cohort: Simulated
    pool: Workers
    target: float | None
    across: Population | None
    variances: Floats
    search_target: float | None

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
        limits = {"min_items": candidate.min_items, "max_items": candidate.max_items}
        design = self.base.replace(stop=self._rule(candidate), **limits)
        arm, size = design.arm(design.stop, self.pool), self.cohort.size
        if any(part.costly for part in arm.stopping.rule.walk()):
            size = max(size // 10, min(size, 1_000))
        fresh = replace(self.cohort, size=size, seed=(self.cohort.seed + 1) % LARGEST_SEED)
        sums, (found,) = self._run([arm], fresh, thorough=True)
        methods = methods_of(design, describe(fresh), fresh.seed)
        study = Study([arm], sums, fresh, self.target, design=design, methods=methods)
        return Trial(study, found, passed=all(demand.met(found, ALLOWED_ERRORS) for demand in demands))

    def _rule(self, candidate: Candidate) -> Rule | None:
        """Traits that come one after another allow no bare count of items, but can run to their limits."""
        return None if candidate.family is None and self.base.traits_together else candidate.rule

    def _arm(self, candidate: Candidate) -> Arm:
        arm = self.base.planner.arm(self._rule(candidate), (candidate.min_items, candidate.max_items))
        if not isinstance(arm.plan.exposure, ExposureCap):
            return arm
        # Fitting a cap to every candidate would take hours. They borrow the longest test's; the winner gets its own.
        return Arm(replace(arm.plan, exposure=self.base.own_arm.plan.exposure), arm.stopping)

    def _run(self, arms: list[Arm], cohort: Simulated, thorough: bool) -> tuple[list[Sums], list[MetricValues]]:
        sums = run_arms(arms, cohort, self.target if thorough else self.search_target, self.pool, thorough=thorough)
        found = [{name: float(values[-1]) for name, values in metrics_of(each).items()} for each in sums]
        if self.across is not None:
            for overall, by_trait in zip(found, self._at_points(arms, cohort, self.across), strict=True):
                overall |= self._at_worst_point(by_trait)
        return sums, found

    def _at_points(self, arms: list[Arm], cohort: Simulated, points: Population) -> list[list[Sums]]:
        """For each arm and trait, the sums of people who have that trait at the points, and others to go with it."""
        traits = self.base.planner.traits.traits if self.base.planner.traits else (0,)
        size = max(cohort.size // len(traits), len(points.bands))
        found: list[list[Sums]] = [[] for _ in arms]
        for place, trait in enumerate(traits):
            people = replace(cohort, population=points, size=size, leading_trait=trait)
            for own, sums in zip(found, run_arms(arms, people, None, self.pool, thorough=False), strict=True):
                own.append(of_each_trait(sums)[place])
        return found

    def _at_worst_point(self, by_trait: list[Sums]) -> MetricValues:
        """At each point the traits are averaged, as they are in a summary."""
        metrics, variances = [metrics_of(sums) for sums in by_trait], np.maximum(self.variances, 1e-9)[:, None]
        rmse, error = (np.array([each[name][:-1] for each in metrics]) for name in ("rmse", "rmse_error"))
        worst_rmse, rmse_error = _highest_mean(rmse, error)
        unexplained, unexplained_error = _highest_mean(rmse**2 / variances, 2 * rmse * error / variances)
        return {
            "rmse_across": worst_rmse,
            "rmse_across_error": rmse_error,
            "reliability_across": 1 - unexplained,
            "reliability_across_error": unexplained_error,
        }


def _highest_mean(values: Floats, errors: Floats) -> tuple[float, float]:
    """The highest of the columns' means, and its error."""
    worst = values.mean(axis=0).argmax()
    return float(values[:, worst].mean()), float(np.linalg.norm(errors[:, worst]) / len(values))
