"""What a user can demand of a design."""

from dataclasses import dataclass

import numpy as np

from stopwise._checks import number
from stopwise.errors import DesignError
from stopwise.spelling import spelled

MetricValues = dict[str, float]
"""A candidate's metrics, each also with `_error`. Those ending `_across` are the worst over a range of theta."""


@dataclass(frozen=True)
class Demand:
    """A bound on one metric."""

    metric: str
    bound: float
    at_most: bool

    @property
    def name(self) -> str:
        """The metric in words."""
        words = self.metric.replace("rmse", "RMSE").replace("_", " ")
        return f"worst {words} the range" if self.metric.endswith("_across") else words

    def __str__(self) -> str:
        return f"{self.name} at {'most' if self.at_most else 'least'} {self.bound:g}"

    def holds(self, value: float) -> bool:
        return bool(value <= self.bound if self.at_most else value >= self.bound)

    def met(self, metrics: MetricValues, errors: float = 0) -> bool:
        """Whether the bound holds, allowing that many Monte Carlo errors. A share of nobody breaks no upper bound."""
        value, allowance = metrics[self.metric], errors * metrics[f"{self.metric}_error"]
        if np.isnan(value):
            return self.at_most
        return self.holds(value - allowance if self.at_most else value + allowance)


def stated_demands(
    rmse: float | None,
    reliability: float | None,
    across: bool,
    accuracy: float | None,
    reached_target: float | None,
    wrongly_stopped: float | None,
) -> tuple[Demand, ...]:
    """The demands that were given. The first is the one that the frontier is drawn against."""
    where, demands = "_across" if across else "", []
    if across and rmse is None and reliability is None:
        raise DesignError(f"{spelled('across')} needs {spelled('rmse')} or {spelled('reliability')}.")
    if rmse is not None:
        demands.append(Demand(f"rmse{where}", number("rmse", rmse, above=0), at_most=True))
    floors = {f"reliability{where}": reliability, "accuracy": accuracy, "reached_target": reached_target}
    for metric, bound in floors.items():
        if bound is not None:
            floor = number(metric.removesuffix("_across"), bound, above=0, below=1)
            demands.append(Demand(metric, floor, at_most=False))
    if wrongly_stopped is not None:
        ceiling = number("wrongly_stopped", wrongly_stopped, least=0, below=1)
        demands.append(Demand("wrongly_stopped", ceiling, at_most=True))
    if not demands:
        others = ", ".join(map(spelled, ("rmse", "reliability", "reached_target", "wrongly_stopped")))
        raise DesignError(f"State a demand: {others} or {spelled('accuracy')}.")
    return tuple(demands)
