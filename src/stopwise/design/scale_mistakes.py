"""Refusing a value that was given on the reporting scale without its pt: se(3) for se(3pt), or a cut of 60."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from stopwise import _calls
from stopwise._checks import number, pair
from stopwise.design.planner import reporting_scale
from stopwise.design.settings import Settings
from stopwise.engine.constraints.exposure import parse_exposure
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.rules.change import SeChange, ThetaChange
from stopwise.rules.decisions import DecisionRule, Sprt, checked_cuts
from stopwise.rules.text import RuleLike, as_rule
from stopwise.scale import T_SCORE, THETA

BEYOND_ANY_THETA = 15
_DISTRIBUTIONS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "normal": lambda mean=0, sd=1: ("normal", mean, sd),
    "uniform": lambda low, high: ("uniform", low, high),
    "grid": lambda low, high, points: ("grid", low, high, points),
}


class ScaleCheck:
    """Checks values against a design's reporting scale or, if it states none, against T-scores.

    `rule`, `distance` and `places` also take points, and return their argument on the theta scale.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._stated = settings, reporting_scale(settings)
        self._scale = T_SCORE if self._stated == THETA else self._stated

    def check_settings(self) -> None:
        settings = self._settings
        low, high = settings.theta_range
        if low > BEYOND_ANY_THETA:
            raise self._refusal("theta_range", f"{low:g} to {high:g}", f"{self._theta(low)} to {self._theta(high)}")
        prior = settings.prior
        self.check_distribution("prior", prior if isinstance(prior, str) else f"normal{pair('prior', prior)}")
        self.check_distribution("population", settings.population)
        self._check_place("start_theta", settings.start_theta)
        for band in getattr(parse_exposure(settings.exposure and str(settings.exposure)), "bands", ()):
            self._check_place("A cut point of the exposure bands", band)
        if settings.cuts is not None:
            self.places("A cut", checked_cuts(settings.cuts))
        if settings.stop is not None:
            self.rule(settings.stop)

    def rule(self, given: RuleLike) -> Rule:
        rule = as_rule(given, self._stated)
        for part in rule.walk():
            self.distance(f"The target of {part}", part.named_target)
            if isinstance(part, DecisionRule):
                self.places(f"The cut of {part}", part.cuts)
            if isinstance(part, ThetaChange | SeChange):
                self.distance(f"The threshold of {part}", part.x)
            if isinstance(part, Sprt):
                self.distance(f"The delta of {part}", part.delta)
        return rule

    def distance(self, name: str, value: Any) -> float | None:
        """Such as a standard error. A whole SD of theta is no precision at all, but is usual on a wider scale."""
        if value is None:
            return None
        value = number(name, self._stated.read(value, "distance"), above=0)
        if value >= 1 and self._stated.sd > 1:
            raise self._refusal(name, f"{value:g}", f"{value / self._stated.sd:g}", takes_points=True)
        return float(value)

    def places(self, name: str, values: Any) -> Any:
        values = self._stated.read(values, "place")
        for value in values:
            self._check_place(name, value, takes_points=True)
        return values

    def check_distribution(self, name: str, value: Any) -> None:
        """A value that is malformed in any other way is left to whatever reads it."""
        if not isinstance(value, str):
            values = np.asarray(value) if isinstance(value, list | tuple | np.ndarray) else np.empty(0)
            if values.dtype.kind in "fiu" and values.size:
                self._check_place(f"The mean of {name}", values.mean())
            return
        try:
            kind, first, second, *rest = _calls.parse(value, name, _DISTRIBUTIONS, "")
            first, second = pair(name, (first, second))
        except DesignError:
            return
        if kind == "normal":
            is_the_scale = (first, second) == self._settings.scale != (0, 1)
            mistaken, right = is_the_scale or self._is_a_score(first), f"{second / self._scale.sd:g}"
        else:
            mistaken, right = self._is_a_score((first + second) / 2), self._theta(second)
        if mistaken:
            raise self._refusal(name, value, f"{kind}({', '.join([self._theta(first), right, *map(str, rest)])})")

    def _check_place(self, name: str, value: Any, takes_points: bool = False) -> None:
        if isinstance(value, Real) and self._is_a_score(value):
            raise self._refusal(name, f"{value:g}", self._theta(value), takes_points)

    def _is_a_score(self, value: Any) -> bool:
        low, high = self._settings.theta_range
        return value > max(high, BEYOND_ANY_THETA) and low <= self._scale.theta_of(value) <= high

    def _theta(self, score: Any) -> str:
        return f"{self._scale.theta_of(score):.6g}"

    def _refusal(self, name: str, given: str, right: str, takes_points: bool = False) -> DesignError:
        needs = " in a design with a reporting scale" if self._stated == THETA else ""
        advice = f" Write that, or {given}pt{needs}." if takes_points else ""
        return DesignError(
            f"{name} is read on the theta scale, but {given} looks like the reporting scale ({self._scale}). "
            f"On the theta scale that is {right}.{advice}"
        )
