"""Stochastic curtailment: stop those who will not reach the target anyway."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import choice, number, whole
from stopwise._kernels import Mask
from stopwise.engine.projection import PROJECTIONS
from stopwise.engine.trace import Trace
from stopwise.rules.precision import TargetRule
from stopwise.rules.text import register


@register("curtail")
@dataclass(frozen=True)
class Curtail(TargetRule):
    """Stop when the chance of still reaching `t` within `max_items` is below `risk`.

    The chance is a posterior probability, so looking after every item does not inflate it: when examinees follow the
    prior and the model, at most `risk` of those stopped would have reached the target.
    """

    costly = True
    risk: float = parameter(number, 0.05, least=0.001, below=1)

    def stops(self, trace: Trace) -> Mask:
        return trace.unlikely_to_reach(self.t, self.risk, self.joint) & (trace.length < trace.max_items)


@register("curtail_clt")
@dataclass(frozen=True)
class CurtailClt(TargetRule):
    """Stop when the test of Tai, DeWeese and Weiss (2025) rejects, from item `start` on.

    With the mean and variance of the final information, it rejects when (mean - 1/t^2) / sqrt(variance) is at most
    -z(1 - alpha). The paper prints the other tail. The share of wrong stops is several times `alpha`.
    """

    alpha: float = parameter(number, 0.05, above=0, below=1)
    projection: str = parameter(choice, "mpwi-u", choices=PROJECTIONS)
    start: int = parameter(whole, 5)

    def stops(self, trace: Trace) -> Mask:
        if not self.start <= trace.length < trace.max_items:
            return np.zeros(len(trace), np.bool_)
        mean, variance = trace.final_information(self.projection)
        return (mean - self.t**-2 <= NormalDist().inv_cdf(self.alpha) * np.sqrt(variance)) & np.isfinite(trace.se)
