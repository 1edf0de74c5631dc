"""Rules about the precision reached, and about what another item would add to it."""

from dataclasses import dataclass

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import number
from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.text import register


@dataclass(frozen=True)
class TargetRule(Rule):
    """A rule that aims at the standard error `t`."""

    t: float = parameter(number, called="The target of {0.name}", above=0)

    @property
    def named_target(self) -> float:
        return self.t


@register("se")
class StandardError(TargetRule):
    """Stop when the standard error is at most `t`."""

    def stops(self, trace: Trace) -> Mask:
        return trace.se <= self.t


@register("min_info")
@dataclass(frozen=True)
class MinInfo(Rule):
    """Stop when no eligible item has information `x` at the estimate (Gialluca & Weiss, 1979).

    It waits while there is no estimate, which is when ML is still stepping.
    """

    x: float = parameter(number, called="The threshold of min_info", above=0)

    def stops(self, trace: Trace) -> Mask:
        return (trace.best_remaining_information < self.x) & np.isfinite(trace.se)


@register("pser")
@dataclass(frozen=True)
class PredictedReduction(TargetRule):
    """Stop by the predicted reduction of the standard error (Choi, Grady & Dodd, 2011).

    At or below `t`, stop unless the next item promises at least `hyper`. Above `t`, stop if it promises under `hypo`.
    """

    hypo: float = parameter(number, 0.01, least=0)
    hyper: float = parameter(number, 0.03, least=0)

    def stops(self, trace: Trace) -> Mask:
        se = trace.se
        return (trace.predicted_se_reduction < np.where(se <= self.t, self.hyper, self.hypo)) & np.isfinite(se)
