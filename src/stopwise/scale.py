"""The scale on which scores are reported. Everything else, settings included, is on the theta scale."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, TypeVar

from stopwise._kernels import Floats

Number = TypeVar("Number", float, Floats)
Unit = Literal["place", "distance"]
"""A score is a place on a scale. An error or a change is a distance along it."""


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

    def theta_of(self, score: float) -> float:
        return (score - self.mean) / self.sd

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
