"""Rules that stop when further items no longer move the estimate or its standard error."""

from dataclasses import dataclass

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import number, whole
from stopwise._kernels import Mask
from stopwise.engine.trace import Trace
from stopwise.rules.base import Rule
from stopwise.rules.text import register


@dataclass(frozen=True)
class _Change(Rule):
    """A change is between two estimates, so neither the starting value nor ML's steps can be part of one."""

    x: float = parameter(number, called="The threshold of {0.name}", above=0)
    times: int = parameter(whole, 1)

    def stops(self, trace: Trace) -> Mask:
        if trace.length <= self.times:
            return np.zeros(len(trace), np.bool_)
        theta, se = trace.recent(self.times + 1)
        values = np.where(np.isfinite(se), se if isinstance(self, SeChange) else theta, np.nan)
        return np.asarray((np.abs(np.diff(values, axis=1)) < self.x).all(axis=1))


@register("theta_change")
class ThetaChange(_Change):
    """Stop when the estimate has moved less than `x`, `times` times running (Babcock & Weiss, 2012)."""


@register("se_change")
class SeChange(_Change):
    """Stop when the standard error has moved less than `x`, `times` times running."""
