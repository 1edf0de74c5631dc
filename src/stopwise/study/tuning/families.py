"""The families of rules that `tune` searches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from stopwise import rules
from stopwise._checks import number
from stopwise.rules import Rule, items, se

MAX_ERROR_RATE, MAX_DELTA = 0.1, 0.3
_ERROR_STEPS, _GAIN_STEPS, _RATE_STEPS = range(-5, 5), range(-12, 5), range(-7, 1)
_TILT_PER_DELTA, _TILT_STEP, _MOST_TILT = 5.5, 0.135, 7
"""For a wanted ratio r of false fails to false passes, log(beta / alpha) is near 5.5 * delta * log(r)."""


@dataclass(frozen=True)
class Family:
    """Rules that differ in one threshold: a standard error, a gain in it, or a pass/fail rule's error rate.

    Attributes:
        step: The coarse search's spacing of thresholds, on a log scale.
        loosest: The highest threshold allowed.
    """

    rule: Callable[[float], Rule]
    step: float = 0.1
    loosest: float = np.inf

    def thresholds(self, start: float, steps: Iterable[float]) -> list[float]:
        """Those so many steps from `start`."""
        return sorted({min(rounded(start * np.exp(self.step * k)), self.loosest) for k in steps})


@dataclass(frozen=True)
class Candidate:
    """An adaptive test of fixed length if it has no family."""

    family: Family | None
    threshold: float
    min_items: int
    max_items: int

    @property
    def rule(self) -> Rule:
        return items(self.max_items) if self.family is None else self.family.rule(self.threshold)


def rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def _or_giving_up(rule: Rule) -> Family:
    return Family(lambda t: se(t) | rule)


def _predicted(hypo: float) -> Family:
    return Family(lambda t: rules.pser(t, hypo))


def _curtailed(risk: float) -> Family:
    return Family(lambda t: se(t) | rules.curtail(t, risk))


PLAIN = Family(se)
_AIMING_AT_AN_ERROR = (
    _or_giving_up(rules.min_info(0.2)),
    _or_giving_up(rules.theta_change(0.02, times=2)),
    _or_giving_up(rules.se_change(0.006, times=2)),
    *map(_predicted, (0.002, 0.005, 0.01)),
)
CURTAILED_FAMILIES = tuple(map(_curtailed, (0.05, 0.25)))


@cache
def equal_gain(target: float) -> Family:
    """With hypo equal to hyper, items go wherever they lower a standard error most, which suits a mean error."""
    return Family(lambda gain: rules.pser(target, gain, gain), step=0.3)


@dataclass(frozen=True)
class Decisions:
    """The pass/fail rules that may be tried.

    Attributes:
        max_error_rate: The most for `alpha`, `beta` and each tail of `interval`.
        max_delta: The most for `delta`. A wider zone of indifference loosens a test just as a higher `alpha` does.
        tolerated: How many false fails are tolerated for each false pass, if the demands bound both.
    """

    cuts: tuple[float, ...]
    max_error_rate: float = MAX_ERROR_RATE
    max_delta: float = MAX_DELTA
    tolerated: float | None = None

    def __post_init__(self) -> None:
        number("max_error_rate", self.max_error_rate, least=1e-4, below=0.5)
        number("max_delta", self.max_delta, least=0.01, most=10)

    @cached_property
    def families(self) -> list[Family]:
        return self.made(few=False)

    def made(self, few: bool) -> list[Family]:
        wide, middle, narrow = self.max_delta, rounded(self.max_delta / 2), rounded(self.max_delta / 3)
        makers: list[Callable[[float], Rule]] = [self._interval, partial(self._test, rules.glr, narrow, 1)]
        for sequential in (rules.sprt,) if few else (rules.sprt, _curtailed_sprt):
            makers += [partial(self._test, sequential, delta, 1) for delta in (middle, wide)]
        if few and self.tolerated is not None:
            makers.append(partial(self._test, rules.sprt, wide, self._tilt(0)))
        return [*map(self._family, makers), *(() if few else self._tilted[::2])]

    def beside(self, family: Family) -> list[Family]:
        """Those that share out the wrong decisions a little differently."""
        if family not in self._tilted:
            return []
        place = self._tilted.index(family)
        return [other for other in self._tilted[max(place - 2, 0) : place + 3] if other is not family]

    @cached_property
    def _tilted(self) -> list[Family]:
        """With beta unlike alpha. Were one kind of error unbounded, they would only fail or pass everybody."""
        tilts = () if self.tolerated is None else sorted({self._tilt(step) for step in range(-6, 7)} - {1})
        return [self._family(partial(self._test, _curtailed_sprt, self.max_delta, tilt)) for tilt in tilts]

    def _tilt(self, steps: int) -> float:
        """A ratio of beta to alpha, so many steps from the one that should suit the demands."""
        log_ratio = np.log(self.tolerated or 1) + _TILT_STEP * steps
        return rounded(np.exp(np.clip(_TILT_PER_DELTA * self.max_delta * log_ratio, -_MOST_TILT, _MOST_TILT)))

    def _family(self, rule: Callable[[float], Rule]) -> Family:
        return Family(rule, step=0.5, loosest=self.max_error_rate)

    def _interval(self, rate: float) -> Rule:
        return rules.interval(self.cuts, round(1 - 2 * rate, 12))

    def _test(self, rule: Callable[..., Rule], delta: float, tilt: float, rate: float) -> Rule:
        """`rate` is the higher of alpha and beta."""
        alpha, beta = (min(rounded(rate * share), rate) for share in (1 / tilt, tilt))
        return rule(self.cuts, delta, alpha, beta)


def _curtailed_sprt(cuts: tuple[float, ...], delta: float, alpha: float, beta: float) -> Rule:
    return rules.sprt(cuts, delta, alpha, beta) | rules.curtail_decision(cuts, delta, alpha, beta)


def first_tried(
    anchor: float, target: float | None, for_precision: bool, decisions: Decisions | None
) -> list[tuple[Family, float]]:
    """The coarse search's families and thresholds, around the standard error `anchor` and at the `target`."""
    errors = [*PLAIN.thresholds(anchor, _ERROR_STEPS), *([target] if target else [])]
    tried = [(family, t) for family in (PLAIN, *(_AIMING_AT_AN_ERROR if for_precision else ())) for t in errors]
    if for_precision:
        # An item with information i lowers a standard error s by about i * s^3 / 2.
        gains = equal_gain(target or rounded(anchor))
        tried += [(gains, gain) for gain in gains.thresholds(anchor**3, _GAIN_STEPS)]
    for family in decisions.families if decisions else ():
        tried += [(family, rate) for rate in family.thresholds(family.loosest, _RATE_STEPS)]
    return tried
