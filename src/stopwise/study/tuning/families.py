"""The families of rules that `tune` searches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stopwise import rules
from stopwise._checks import number
from stopwise.rules import Rule, se
from stopwise.simulation.demands import Demand, false_fails_per_false_pass

MAX_ERROR_RATE, MAX_DELTA = 0.1, 0.3
_TILT_PER_DELTA, _TILT_STEP, _MOST_TILT = 5.5, 0.135, 7
"""For a wanted ratio r of false fails to false passes, log(beta / alpha) is near 5.5 * delta * log(r)."""
_NEVER_WORTH_IT = 1
"""As `hyper`: no item lowers a standard error by this much, so a test ends at the target."""


@dataclass(frozen=True)
class Family:
    """Rules that differ in one threshold: a standard error, a gain in it, or a pass/fail rule's error rate.

    Attributes:
        step: A large change of the threshold, on a log scale.
        loosest: The highest threshold allowed.
        handicap: A factor on its tests' length, for a family that is so slow to simulate that it must be clearly best.
    """

    rule: Callable[[float], Rule]
    step: float = 0.1
    loosest: float = np.inf
    handicap: float = 1


@dataclass(frozen=True)
class Candidate:
    """A family's rule with a threshold for each trait or, without a family, an adaptive test of fixed length."""

    limit: int
    family: Family | None = None
    thresholds: tuple[float, ...] = ()

    def moved(self, steps: ArrayLike) -> "Candidate":
        """With looser thresholds, as far as they are allowed."""
        if (family := self.family) is None:
            return self
        moved = np.array(self.thresholds) * np.exp(np.multiply(steps, family.step))
        return replace(self, thresholds=tuple(min(rounded(each), family.loosest) for each in moved))


def rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def _or_giving_up(rule: Rule) -> Family:
    return Family(lambda t: se(t) | rule)


def _curtailed(risk: float, t: float) -> Rule:
    return se(t) | rules.curtail(t, risk)


def _curtailed_sprt(*arguments: Any) -> Rule:
    return rules.sprt(*arguments) | rules.curtail_decision(*arguments)


PLAIN = Family(se)
_AIMING_AT_AN_ERROR = (
    _or_giving_up(rules.min_info(0.2)),
    _or_giving_up(rules.theta_change(0.02, times=2)),
    _or_giving_up(rules.se_change(0.006, times=2)),
    *(Family(partial(rules.pser, hypo=hypo)) for hypo in (0.002, 0.005, 0.01)),
)


@dataclass(frozen=True)
class Families:
    """The rules that may suit some demands.

    Attributes:
        error: The standard error to aim at: the target, or else one that should nearly meet the demands.
        max_error_rate: The most for `alpha`, `beta` and each tail of `interval`.
        max_delta: The most for `delta`. A wider zone of indifference loosens a test just as a higher `alpha` does.
    """

    demands: tuple[Demand, ...]
    error: float
    cuts: tuple[float, ...]
    max_error_rate: float
    max_delta: float

    def __post_init__(self) -> None:
        number("max_error_rate", self.max_error_rate, least=1e-4, below=0.5)
        number("max_delta", self.max_delta, least=0.01, most=10)

    def first_tried(self, few: bool, most: int) -> dict[Family, float]:
        """Each with the threshold to start from. A trait with weak items may need more than the usual `most`."""
        error, starts = self.error, {PLAIN: self.error}
        # An item with information i lowers a standard error s by about i * s^3 / 2.
        gain = error**3 / 2
        if any(demand.on_precision for demand in self.demands):
            starts |= dict.fromkeys([_or_giving_up(rules.items(most * 3 // 2))] if few else _AIMING_AT_AN_ERROR, error)
            # With hypo equal to hyper, items go wherever they lower a standard error most, which suits a mean error.
            starts[Family(lambda gain: rules.pser(error, gain, gain), step=0.3, handicap=1.03 if few else 1)] = gain
        if any(demand.on_target for demand in self.demands):
            starts[Family(partial(rules.pser, error, hyper=_NEVER_WORTH_IT), step=0.3)] = gain
        if any(demand.on_decisions for demand in self.demands):
            starts |= dict.fromkeys(self._deciding(few), self.max_error_rate)
        return starts

    def curtailed(self, limit: int) -> list[Candidate]:
        """Curtailment is slow to simulate, so it is tried only where it pays: on a demand about reaching a target."""
        risks = (0.05, 0.25) if any(demand.on_target for demand in self.demands) else ()
        return [Candidate(limit, Family(partial(_curtailed, risk)), (self.error,)) for risk in risks]

    def beside(self, family: Family) -> list[Family]:
        """Those that share out the wrong decisions a little differently."""
        if family not in self._tilted:
            return []
        place = self._tilted.index(family)
        return self._tilted[max(place - 2, 0) : place + 3]

    def _deciding(self, few: bool) -> list[Family]:
        interval = Family(lambda rate: rules.interval(self.cuts, round(1 - 2 * rate, 12)), 0.5, self.max_error_rate)
        families = [interval, self._test(rules.glr, rounded(self.max_delta / 3))]
        for sequential in (rules.sprt,) if few else (rules.sprt, _curtailed_sprt):
            families += [self._test(sequential, delta) for delta in (rounded(self.max_delta / 2), self.max_delta)]
        return families + (self._tilted[len(self._tilted) // 2 :][:1] if few else self._tilted[::2])

    @cached_property
    def _tilted(self) -> list[Family]:
        """With beta unlike alpha. Were one kind of error unbounded, they would only fail or pass everybody."""
        if (tolerated := false_fails_per_false_pass(self.demands)) is None:
            return []
        log_ratios = _TILT_PER_DELTA * self.max_delta * (np.log(tolerated) + _TILT_STEP * np.arange(-6, 7))
        tilts = np.unique(np.exp(log_ratios.clip(-_MOST_TILT, _MOST_TILT)))
        return [self._test(_curtailed_sprt, self.max_delta, tilt) for tilt in tilts]

    def _test(self, sequential: Callable[..., Rule], delta: float, tilt: float = 1) -> Family:
        """Its threshold is the higher of alpha and beta, and `tilt` is beta over alpha."""

        def rule(rate: float) -> Rule:
            return sequential(self.cuts, delta, *(min(rounded(rate * share), rate) for share in (1 / tilt, tilt)))

        return Family(rule, 0.5, self.max_error_rate)
