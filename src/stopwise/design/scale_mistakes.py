"""Refusing a value that was given on the reporting scale, where theta is meant: se(3) for se(0.3), or a cut of 60."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from stopwise import _calls
from stopwise._checks import pair
from stopwise.design.planner import reporting_scale
from stopwise.design.settings import Settings
from stopwise.engine.constraints.exposure import ExposureCap, parse_exposure
from stopwise.errors import DesignError
from stopwise.rules import Rule
from stopwise.rules.change import SeChange, ThetaChange
from stopwise.rules.decisions import DecisionRule, Sprt, checked_cuts
from stopwise.scale import T_SCORE, THETA, Scale

_BEYOND_ANY_THETA = 15
_DISTRIBUTIONS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "normal": lambda mean=0, sd=1: ("normal", mean, sd),
    "uniform": lambda low, high: ("uniform", low, high),
    "grid": lambda low, high, points: ("grid", low, high, points),
}


@dataclass(frozen=True)
class Slips:
    """Checks values against a design's reporting scale or, if it states none, against T-scores."""

    stated: Scale
    theta_range: tuple[float, float]

    @classmethod
    def of(cls, settings: Settings) -> "Slips":
        return cls(reporting_scale(settings), pair("theta_range", settings.theta_range))

    @property
    def _scale(self) -> Scale:
        return T_SCORE if self.stated == THETA else self.stated

    def check_settings(self, settings: Settings) -> None:
        low, high = self.theta_range
        if low > _BEYOND_ANY_THETA:
            raise self._refusal("theta_range", f"{low:g} to {high:g}", " to ".join(map(self._theta, (low, high))))
        prior = settings.prior
        self.check_distribution(
            "prior", prior if isinstance(prior, str) else "normal({}, {})".format(*pair("prior", prior))
        )
        self.check_distribution("population", settings.population)
        self.check_thetas("start_theta", [settings.start_theta])
        self.check_thetas("A cut", () if settings.cuts is None else checked_cuts(settings.cuts))
        if isinstance(control := parse_exposure(settings.exposure and str(settings.exposure)), ExposureCap):
            self.check_thetas("A cut point of the exposure bands", control.bands)

    def check_rule(self, rule: Rule) -> None:
        for part in rule.walk():
            if (target := part.named_target) is not None and self._is_too_wide(target):
                raise self._refusal(f"The target of {part}", f"{target:g}", f"{part.name}({target / self.stated.sd:g})")
            if isinstance(part, DecisionRule):
                self.check_thetas(f"The cut of {part}", part.cuts)
            if isinstance(part, ThetaChange | SeChange):
                self.check_error(f"The threshold of {part}", part.x)
            if isinstance(part, Sprt):
                self.check_error(f"The delta of {part}", part.delta)

    def check_error(self, name: str, value: Any) -> None:
        """For a standard error, an RMSE or any other distance."""
        if isinstance(value, Real) and self._is_too_wide(float(value)):
            raise self._refusal(name, f"{value:g}", f"{float(value) / self.stated.sd:g}")

    def check_thetas(self, name: str, values: Iterable[Any]) -> None:
        for value in values:
            if isinstance(value, Real) and self._is_a_score(float(value)):
                raise self._refusal(name, f"{value:g}", self._theta(float(value)))

    def check_distribution(self, name: str, value: Any) -> None:
        """A value that is malformed in any other way is left to whatever reads it."""
        if not isinstance(value, str):
            values = np.asarray(value) if isinstance(value, list | tuple | np.ndarray) else np.empty(0)
            if values.dtype.kind in "fiu" and values.size:
                self.check_thetas(f"The mean of {name}", [float(values.mean())])
            return
        try:
            kind, first, second, *rest = _calls.parse(value, name, _DISTRIBUTIONS, "")
            first, second = pair(name, (first, second))
        except DesignError:
            return
        if kind == "normal":
            is_the_scale = Scale(first, second) == self.stated != THETA
            slipped, right = is_the_scale or self._is_a_score(first), f"{second / self._scale.sd:g}"
        else:
            slipped, right = self._is_a_score((first + second) / 2), self._theta(second)
        if slipped:
            raise self._refusal(name, value, f"{kind}({', '.join([self._theta(first), right, *map(str, rest)])})")

    def _is_too_wide(self, distance: float) -> bool:
        """A whole SD of theta is no precision at all, but is usual on a scale with a larger SD."""
        return distance >= 1 and self.stated.sd > 1

    def _is_a_score(self, value: float) -> bool:
        low, high = self.theta_range
        return value > max(high, _BEYOND_ANY_THETA) and low <= self._scale.theta_of(value) <= high

    def _theta(self, score: float) -> str:
        return f"{self._scale.theta_of(score):.6g}"

    def _refusal(self, name: str, given: str, right: str) -> DesignError:
        return DesignError(
            f"{name} must be on the theta scale, but {given} looks like the reporting scale ({self._scale}). "
            f"On the theta scale that is {right}."
        )
