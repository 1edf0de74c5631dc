"""The scale on which scores are reported. Any other value is a theta, unless it is written in points, as in 60pt."""

import re
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal, TypeVar

from stopwise._calls import NUMBER, POINTS
from stopwise._kernels import Floats
from stopwise.errors import DesignError
from stopwise.spelling import spelled

Number = TypeVar("Number", float, Floats)
Unit = Literal["place", "distance"]
"""A score is a place on a scale. An error or a change is a distance along it."""

FAR_THETA = 4


@dataclass(frozen=True)
class Scale:
    """score = mean + sd * theta."""

    mean: float = 0.0
    sd: float = 1.0

    def __str__(self) -> str:
        return {THETA: "theta", T_SCORE: "T-score"}.get(self, f"mean {self.mean:g}, SD {self.sd:g}")

    @property
    def definition(self) -> str:
        return f"{'T-score' if self == T_SCORE else 'score'} = {self.mean:g} + {self.sd:g} * theta"

    def of(self, theta: float, unit: Unit) -> float:
        return self.sd * theta + (self.mean if unit == "place" else 0)

    def theta_of(self, score: float, unit: Unit = "place") -> float:
        return (score - (self.mean if unit == "place" else 0)) / self.sd

    def read(self, value: Any, unit: Unit) -> Any:
        """The theta that text such as `60pt` or `0.3` stands for, or a list of those. Anything else stays as it is."""
        if isinstance(value, list | tuple):
            return type(value)(self.read(each, unit) for each in value)
        if not isinstance(value, str):
            return value
        if points := re.fullmatch(POINTS, value.strip()):
            theta = self._from_points(points, unit)
            if unit == "distance" and not 0 <= theta < 1:
                raise DesignError(f"{value} must be a positive distance, below the scale's SD of {self.sd:g}.")
            if unit == "place" and abs(float(points[1])) < FAR_THETA < abs(theta):
                raise DesignError(f"{value} is theta {theta:g}. If you mean theta {points[1]}, leave out the pt.")
            return theta
        return float(value) if re.fullmatch(NUMBER, value.strip()) else value

    def read_change(self, text: str) -> str:
        """A change such as `-10pt` or `normal(5pt, 3pt)`, written in theta."""
        return re.sub(POINTS, lambda points: str(self._from_points(points, "distance")), text)

    def _from_points(self, points: re.Match[str], unit: Unit) -> float:
        if self == THETA:
            raise DesignError(
                f"{points[0]} is on the reporting scale, but there is none. Pass {spelled('scale')}, or give a design "
                "file its mean and sd under [report]."
            )
        # Rounded, so that 53.3pt is the 0.33 that one would type.
        return float(f"{self.theta_of(float(points[1]), unit):.12g}")

    def scores(
        self, theta: Number, se: Number, level: float = 0.95, for_interval: Number | None = None
    ) -> dict[str, Number]:
        """The score, its standard error and its interval, under the names that every result gives them.

        The interval rests on the standard error, unless another is given `for_interval`.
        """
        score, score_se = self.mean + self.sd * theta, self.sd * se
        margin = NormalDist().inv_cdf((1 + level) / 2) * self.sd * (se if for_interval is None else for_interval)
        return {"score": score, "score_se": score_se, "score_lower": score - margin, "score_upper": score + margin}


THETA, T_SCORE = Scale(), Scale(50.0, 10.0)
