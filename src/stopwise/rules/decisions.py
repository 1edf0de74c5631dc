"""Pass/fail rules. With several cuts, a test ends when the examinee's side of every one is clear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import number
from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine.trace import Trace
from stopwise.errors import RuleError
from stopwise.rules.base import Rule
from stopwise.rules.text import register


def checked_cuts(cut: object) -> tuple[float, ...]:
    """One cut score or several, as a rising tuple."""
    if isinstance(cut, dict):
        raise RuleError(
            "To give each trait a cut of its own, name them in the rule, as in "
            "each(interval(0), traits='algebra') & each(interval(1), traits='geometry')."
        )
    cuts = sorted(number("A cut", each) for each in (cut if isinstance(cut, list | tuple | np.ndarray) else [cut]))
    if not 1 <= len(set(cuts)) == len(cuts) <= 20:
        raise RuleError(f"Give from 1 to 20 different cuts, not {cuts}.")
    return tuple(cuts)


@dataclass(frozen=True)
class DecisionRule(Rule):
    """A rule that places examinees in levels: 0 is below the lowest cut."""

    cut: float | Sequence[float]

    def __post_init__(self) -> None:
        cuts = checked_cuts(self.cut)
        object.__setattr__(self, "cut", cuts if len(cuts) > 1 else cuts[0])
        super().__post_init__()

    @property
    def cuts(self) -> tuple[float, ...]:
        return tuple(self.cut) if isinstance(self.cut, Sequence) else (self.cut,)

    def is_clear(self, trace: Trace, cut: float) -> Mask:
        raise NotImplementedError

    def is_above(self, trace: Trace, cut: float) -> Mask:
        """The decision if the test ended now."""
        raise NotImplementedError

    def stops(self, trace: Trace) -> Mask:
        return np.asarray(np.all([self.is_clear(trace, cut) for cut in self.cuts], axis=0))

    def decide(self, trace: Trace) -> Ints:
        return np.asarray(np.sum([self.is_above(trace, cut) for cut in self.cuts], axis=0))


@register("interval")
@dataclass(frozen=True)
class Interval(DecisionRule):
    """Stop when the two-sided interval around the estimate excludes the cut (Kingsbury & Weiss, 1983)."""

    level: float = parameter(number, 0.95, above=0, below=1)

    def is_clear(self, trace: Trace, cut: float) -> Mask:
        return np.abs(trace.theta - cut) > NormalDist().inv_cdf((1 + self.level) / 2) * trace.se

    def is_above(self, trace: Trace, cut: float) -> Mask:
        return trace.theta >= cut


@register("sprt")
@dataclass(frozen=True)
class Sprt(DecisionRule):
    """Wald's sequential test of cut + delta against cut - delta (Reckase, 1983).

    `alpha` bounds false passes and `beta` false fails at those two points. A test that ends undecided goes by the
    midpoint of Wald's two bounds.
    """

    delta: float = parameter(number, above=0, most=10)
    alpha: float = parameter(number, 0.05, above=0, below=0.5)
    beta: float = parameter(number, 0.05, above=0, below=0.5)

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def statistic(self, trace: Trace, cut: float) -> Floats:
        return trace.log_likelihood(cut + self.delta) - trace.log_likelihood(cut - self.delta)

    def is_clear(self, trace: Trace, cut: float) -> Mask:
        statistic, (lower, upper) = self.statistic(trace, cut), self.bounds
        return (statistic <= lower) | (statistic >= upper)

    def is_above(self, trace: Trace, cut: float) -> Mask:
        return self.statistic(trace, cut) >= sum(self.bounds) / 2


@register("glr")
class Glr(Sprt):
    """Like `sprt`, but between the highest likelihoods above cut + delta and below cut - delta (Thompson, 2009)."""

    def statistic(self, trace: Trace, cut: float) -> Floats:
        return trace.highest_log_likelihood(low=cut + self.delta) - trace.highest_log_likelihood(high=cut - self.delta)


@register("curtail_decision")
@dataclass(frozen=True)
class CurtailDecision(Sprt):
    """Stop when the SPRT's decision at `max_items` will be today's with probability `certainty` (Finkelman, 2008).

    The probability is a normal approximation over the most informative unused items, at the edge of the indifference
    zone that is unfavourable to today's decision.
    """

    certainty: float = parameter(number, 0.95, above=0.5, below=1)

    def is_clear(self, trace: Trace, cut: float) -> Mask:
        zone, z = (cut - self.delta, cut + self.delta), NormalDist().inv_cdf(self.certainty)
        lead = self.statistic(trace, cut) - sum(self.bounds) / 2
        (mean_if_low, variance_if_low), (mean_if_high, variance_if_high) = (
            trace.remaining_likelihood_ratio(*zone, edge) for edge in zone
        )
        stays_above = (lead >= 0) & (lead + mean_if_low >= z * np.sqrt(variance_if_low))
        stays_below = (lead < 0) & (lead + mean_if_high <= -z * np.sqrt(variance_if_high))
        return (stays_above | stays_below) & (trace.length < trace.max_items)
