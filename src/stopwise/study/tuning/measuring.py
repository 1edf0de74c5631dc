"""Running designs, and reading off each trait's metrics, by which they are ranked and confirmed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stopwise._kernels import Floats
from stopwise.simulation.cohorts import Group, Simulated
from stopwise.simulation.demands import FLOORS, Demand, Estimates, bound_on
from stopwise.simulation.metrics import screening
from stopwise.simulation.metrics.columns import METRICS, of_each_trait
from stopwise.simulation.population import Normal, Population, Values
from stopwise.simulation.run import Arm, run_arms
from stopwise.simulation.workers import Sums, Workers
from stopwise.study.tuning.exposure import even_over_bands, highest_exposures

ALWAYS_MEASURED = ("rmse", "reliability", "reached_target", "wrongly_stopped", "accuracy", "false_pass", "false_fail")
_SDS_IN_RANGE = 5


@dataclass(frozen=True)
class Measured:
    """What some examinees show of one design."""

    arm: Arm
    sums: Sums
    metrics: dict[str, Estimates]

    @cached_property
    def examinees(self) -> int:
        return int(self.sums["lengths"].sum())

    @property
    def mean_length(self) -> float:
        return self.worst["mean_length"]

    def margins(self, demands: Iterable[Demand]) -> dict[Demand, Floats]:
        return {each: each.margins(self.metrics[each.metric]) for each in demands if each.metric in self.metrics}

    def margin(self, demands: Iterable[Demand]) -> float:
        """The fewest Monte Carlo errors by which any demand holds, for any trait."""
        return min((float(each.min()) for each in self.margins(demands).values()), default=np.inf)

    def nearness(self, demands: Iterable[Demand], luck: float = 2) -> float:
        """The margin for one examinee, less what luck may have added, so that samples of any size can be compared."""
        return (self.margin(demands) - luck) / float(np.sqrt(self.examinees))

    @cached_property
    def worst(self) -> dict[str, float]:
        """The mean length and each metric's worst value, with their errors under names that end in `_error`."""
        length, error = _finished("mean_length", [self.sums])[:, 0, -1]
        found = {"mean_length": length, "mean_length_error": error}
        for name, each in self.metrics.items():
            place = np.fmax(-each.values if name in FLOORS else each.values, -np.inf).argmax()
            found |= {name: each.values.flat[place], f"{name}_error": each.errors.flat[place]}
        return found


@dataclass(frozen=True)
class Batch(Simulated):
    """Some of a cohort's examinees, so that more can be drawn later.

    Attributes:
        retested: Whether they sit a second time, which doubles the work.
    """

    first: int = 0
    retested: bool = True

    def group(self, first: int, count: int) -> Group:
        group = super().group(self.first + first, count)
        return group if self.retested else replace(group, retest=None)


@dataclass(frozen=True)
class Measurer:
    """
    Attributes:
        traits: The measured traits' places in the bank.
        variances: Those of the population's true values, for each.
    """

    demands: tuple[Demand, ...]
    traits: tuple[int, ...]
    variances: Floats

    @property
    def points(self) -> tuple[float, ...]:
        return max(demand.points for demand in self.demands)

    def run(
        self, arms: list[Arm], people: Batch, target: float | None, pool: Workers, thorough: bool, at_a_point: int = 0
    ) -> list[Sums]:
        """Each arm's sums under `overall`. With a range, each trait in turn is also set to its points.

        Args:
            at_a_point: The fewest examinees for each of these.
        """
        found: list[Sums] = [{"overall": each} for each in run_arms(arms, people, target, pool, thorough=thorough)]
        for place, trait in enumerate(self.traits if self.points else ()):
            size = max(people.size, at_a_point * len(self.points))
            at_points = replace(people, population=Values(self.points), size=size, leading_trait=trait)
            for own, sums in zip(found, run_arms(arms, at_points, None, pool, thorough=False), strict=True):
                own[place] = {"rmse": of_each_trait(sums)[place]["rmse"]}
        return found

    def run_in_bands(self, arm: Arm, people: Batch, pool: Workers) -> Sums:
        """The further sums that a demand on exposure needs if the cap has bands."""
        if bound_on("max_exposure", self.demands) is None or not (even := even_over_bands(arm.plan, people)):
            return {}
        (sums,) = run_arms([arm], replace(people, population=even, retested=False), None, pool)
        return {"in_bands": sums["exposure_by_band"][0]}

    def read(self, arm: Arm, sums: Sums, exposure: bool) -> Measured:
        overall, metrics = sums["overall"], {}
        traits = of_each_trait(overall)[arm.plan.judged]
        for name in (*ALWAYS_MEASURED, "consistency"):
            if (estimates := _of_whole_population(name, traits)) is not None:
                metrics[name] = estimates
        if arm.stopping.cuts:
            metrics["worse_side"] = _of_each_side(traits)
        if self.points:
            metrics |= self._across([sums[place] for place in range(len(traits))])
        if exposure and bound_on("max_exposure", self.demands) is not None:
            counted = sums.get("in_bands") or overall["exposure_by_band"][0].pooled()
            metrics["max_exposure"] = highest_exposures(arm.plan, counted)
        return Measured(arm, overall, metrics)

    def _across(self, traits: list[Sums]) -> dict[str, Estimates]:
        rmse, errors = _finished("rmse", traits)[:, :, :-1]
        variances = np.maximum(self.variances, 1e-9)[:, None]
        return {
            "rmse_across": Estimates(rmse, errors),
            "reliability_across": Estimates(1 - rmse**2 / variances, 2 * rmse * errors / variances),
        }


def _finished(name: str, traits: list[Sums]) -> Floats:
    """The values and then the errors, each with a row for each trait, and a column for each band and then for all."""
    found = [METRICS[name].finish(sums, name) for sums in traits]
    return np.empty(0) if any(each is None for each in found) else np.array(found).transpose(1, 0, 2)


def _of_whole_population(name: str, traits: list[Sums]) -> Estimates | None:
    if any(name not in sums for sums in traits) or not (found := _finished(name, traits)).size:
        return None
    people = np.array([[sums[name][:, 0].sum()] for sums in traits], float) if METRICS[name].share else None
    return Estimates(found[0, :, -1:], found[1, :, -1:], people)


def _of_each_side(traits: list[Sums]) -> Estimates:
    """The share, among the people on one side of a cut, who are put on that side."""
    counts = np.array([sums["confusion"].sum(axis=0) for sums in traits], float)
    cells = np.array([screening.RATES["sensitivity"], screening.RATES["specificity"]])
    right, wrong = (counts[:, :, each].reshape(len(traits), -1) for each in cells.T)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = right / (right + wrong)
        return Estimates(shares, np.sqrt(shares * (1 - shares) / (right + wrong)), right + wrong)


def knows_its_error(arm: Arm, population: Population) -> bool:
    """Whether scores are posterior means under the population itself, so that SE^2 is the expected squared error."""
    estimator = arm.plan.final_estimator or arm.plan.estimator
    if estimator.method != "eap" or not isinstance(population, Normal):
        return False
    (low, high), reach = estimator.theta_range, _SDS_IN_RANGE * population.sd
    in_range = low <= population.mean - reach and population.mean + reach <= high
    return in_range and np.allclose(estimator.prior, (population.mean, population.sd**-2.0))


def from_standard_errors(found: Measured, variances: Floats) -> Measured:
    """RMSE and reliability by the root mean squared SE, which is as precise as ten times the examinees' true errors."""
    mean, error = _finished("mean_se", of_each_trait(found.sums)[-len(variances) :])[:, :, -1:]
    rmse, metrics = np.sqrt(mean**2 + error**2 * (found.examinees - 1)), dict(found.metrics)
    noise = max(error.sum() / max(metrics["rmse"].errors.sum(), 1e-12), 0.01)
    for name, values in {"rmse": rmse, "reliability": 1 - rmse**2 / variances[:, None]}.items():
        if name in metrics:
            metrics[name] = replace(metrics[name], values=values, noise=noise)
    return replace(found, metrics=metrics)
