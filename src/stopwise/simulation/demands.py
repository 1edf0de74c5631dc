"""What a user can demand of a design, and when a sample shows that it is met."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from stopwise._checks import number
from stopwise._kernels import Floats
from stopwise._shares import refuse_percentage
from stopwise.errors import DesignError
from stopwise.spelling import spelled

CLEAR = 3
"""By so many Monte Carlo errors a demand must hold. A design that misses does so by luck in 1 of 740 samples."""

VALIDITY = "validity_difference"
FLOORS = (VALIDITY, "reliability", "reliability_across", "accuracy", "reached_target", "consistency", "worse_side")
_ON_DECISIONS = ("accuracy", "false_pass", "false_fail", "consistency")
_ON_TARGET = ("reached_target", "wrongly_stopped")
_ON_PRECISION = ("rmse", "reliability", *_ON_TARGET)
_WORDS = {
    "false_pass": "false passes",
    "false_fail": "false fails",
    "max_exposure": "highest exposure",
    "worse_side": "accuracy on the worse side of a cut",
}


@dataclass(frozen=True)
class Estimates:
    """One metric wherever a demand on it must hold: a row for each trait, and a column for each point, side or item.

    Attributes:
        people: For a share, how many examinees each value is a share of.
        noise: How much of `errors` is left, where the values come from something steadier than true errors.
    """

    values: Floats
    errors: Floats
    people: Floats | None = None
    noise: float = 1

    @property
    def variances(self) -> Floats:
        return (self.errors * self.noise) ** 2


@dataclass(frozen=True)
class Demand:
    """A bound on one metric, for each trait.

    Attributes:
        points: The thetas at each of which it must hold. With any, the metric's name ends in `_across`.
        implied: Whether it goes without saying, and is shown only if it is missed.
        clear: By how many errors it must hold.
    """

    metric: str
    bound: float
    at_most: bool
    points: tuple[float, ...] = ()
    implied: bool = False
    clear: float = CLEAR

    @property
    def overall_metric(self) -> str:
        return self.metric.removesuffix("_across")

    @property
    def name(self) -> str:
        """The metric in words."""
        return _WORDS.get(self.metric) or self.overall_metric.replace("rmse", "RMSE").replace("_", " ")

    @property
    def on_decisions(self) -> bool:
        return self.metric in _ON_DECISIONS

    @property
    def on_precision(self) -> bool:
        return self.overall_metric in _ON_PRECISION

    @property
    def on_target(self) -> bool:
        return self.metric in _ON_TARGET

    @property
    def range(self) -> str:
        return f" from theta {self.points[0]:g} to {self.points[-1]:g}" if self.points else ""

    def __str__(self) -> str:
        return f"{self.name} at {'most' if self.at_most else 'least'} {self.bound:g}{self.range}"

    def margins(self, found: Estimates) -> Floats:
        """By how many Monte Carlo errors each value is within the bound. A share of nobody shows nothing, and has 0.

        The errors are those of a design that lies on the bound. A sample's own are too small just when it is lucky.
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            if found.people is not None:
                errors = np.sqrt(self.bound * (1 - self.bound) / found.people)
            else:
                perfect = 0 if self.at_most else 1
                errors = found.errors * (self.bound - perfect) / (found.values - perfect)
            margins = (self.bound - found.values if self.at_most else found.values - self.bound) / errors
        return np.where(np.isnan(margins), 0, margins)


BOTH_SIDES = Demand("worse_side", 0.5, at_most=False, implied=True)
"""Without it a test that fails everybody would do, since it has no false passes and is perfectly consistent."""


def stated_demands(bounds: Mapping[str, float | None], points: tuple[float, ...]) -> tuple[Demand, ...]:
    """The demands of those bounds that were given, in their order, and then any that they imply."""
    given = {name: bound for name, bound in bounds.items() if bound is not None}
    if points and not given.keys() & {"rmse", "reliability"}:
        raise DesignError(f"{spelled('across')} needs {spelled('rmse')} or {spelled('reliability')}.")
    if not given:
        raise DesignError(f"State a demand: {', '.join(map(spelled, bounds))} or {spelled('as_valid_as')}.")
    demands = []
    for name, bound in given.items():
        own = points if name in ("rmse", "reliability") else ()
        demands.append(Demand(f"{name}_across" if own else name, _checked(name, bound), name not in FLOORS, own))
    bounds_both_errors = "accuracy" in given or given.keys() >= {"false_pass", "false_fail"}
    if any(demand.on_decisions for demand in demands) and not bounds_both_errors:
        demands.append(BOTH_SIDES)
    return tuple(demands)


def _checked(name: str, bound: float) -> float:
    if name == "rmse":
        return number(name, bound, above=0)
    if name != "reliability":
        refuse_percentage(name, bound)
    if name == "wrongly_stopped" and bound == 0:
        raise DesignError(
            f"No sample can show that a share is 0. Pass a small one, such as {spelled(wrongly_stopped=0.001)}."
        )
    return number(name, bound, above=0, below=1)


def bound_on(metric: str, demands: Sequence[Demand]) -> float | None:
    return next((demand.bound for demand in demands if demand.metric == metric), None)


def false_fails_per_false_pass(demands: Sequence[Demand]) -> float | None:
    """The ratio that the demands tolerate. A demand for accuracy leaves one kind of error what the other spares."""
    passes, fails, accuracy = (bound_on(metric, demands) for metric in ("false_pass", "false_fail", "accuracy"))
    if accuracy is not None and (stated := passes or fails) is not None:
        rest = max(1 - accuracy - stated, stated)
        passes, fails = passes or rest, fails or rest
    return fails / passes if passes and fails else None
