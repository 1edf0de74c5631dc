"""Whether a score has changed since an earlier visit, and the rule that stops once that is clear."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from stopwise._calls import parameter
from stopwise._checks import number
from stopwise._kernels import Floats, Ints, Mask
from stopwise.engine.histories import Scores
from stopwise.engine.own_evidence import on_own_evidence
from stopwise.engine.plan import Plan
from stopwise.engine.trace import Trace
from stopwise.irt.estimators.base import in_column
from stopwise.rules.base import Rule
from stopwise.rules.text import register

USUAL_ALPHA = 0.05
_OVERSHOOT = 0.583  # How much a random walk that is watched only at its steps falls short (Siegmund, 1985).
# A short test's errors have heavier tails than its SE implies, the more so with no prior to steady the score. So only
# this share of alpha is spent as if they were normal. `python -m benchmarks.follow_up` measures what results.
_SHARE_WITH_PRIOR, _SHARE_WITHOUT_PRIOR = 0.9, 0.6


class Change(NamedTuple):
    """From the earlier score to the present one. `theta` and `se` are NaN where there was no earlier one.

    Attributes:
        reliable: 1 for a reliable rise, -1 for a reliable fall, and otherwise 0.
    """

    theta: Floats
    se: Floats
    reliable: Ints

    def as_reported(self, sd: float, complete: bool) -> dict[str, Any]:
        """One examinee's fields of a result, with the reporting scale's `sd`. There are none without a change."""
        change, se, reliable = (each.item() for each in self)
        if np.isnan(change):
            return {}
        on_scale = {"score_change": sd * change, "score_change_se": sd * se}
        return {"change": change, "change_se": se, "changed": reliable if complete else None} | on_scale


@register("reliable_change")
@dataclass(frozen=True)
class ReliableChange(Rule):
    """At a follow-up, stop once it is clear that theta has changed. At a first visit it never holds.

    At most `alpha` of unchanged people are called changed, however early their tests end: the boundary is O'Brien
    and Fleming's (1979), which asks the most of the earliest looks.
    """

    alpha: float = parameter(number, USUAL_ALPHA, least=1e-6, most=0.5)

    def stops(self, trace: Trace) -> Mask:
        (before, now), shrinkage = trace.own_evidence, trace.shrinkage
        with np.errstate(invalid="ignore"):
            boundary, _ = self.boundary(before, now, trace.length, trace.max_items, shrinkage)
            return _standard_change(before, now, shrinkage) >= boundary

    def boundary(
        self, before: Scores, now: Scores, length: Ints | int, longest: int, shrinkage: tuple[float, float]
    ) -> tuple[Floats, Floats]:
        """In standard errors, at this look and at the last. Watching without a break would double the crossings."""
        unbroken, single = _for_one_look(self.alpha / 2, shrinkage), _for_one_look(self.alpha, shrinkage)
        earlier, present = before.se**2, now.se**2
        at_longest = present * (np.minimum(length, longest) / longest)
        last_step = at_longest / (earlier + at_longest) / longest
        last = np.maximum(unbroken - _OVERSHOOT * np.sqrt(last_step), single)
        return last * np.sqrt((earlier + present) / (earlier + at_longest)), last


def change_between(
    plan: Plan, trait: int, earlier: Scores, present: Scores, rule: Rule, length: Ints, longest: int
) -> Change:
    """One trait's, from the scores of all, for tests that have ended.

    It is judged as one look, unless the rule was watching it all along.
    """
    (before, now), shrinkage = on_own_evidence(plan, trait, earlier, present), plan.shrinkage(trait)
    critical: Floats | float = _for_one_look(USUAL_ALPHA, shrinkage)
    with np.errstate(invalid="ignore"):
        if watching := [part for part in rule.walk() if isinstance(part, ReliableChange)]:
            loosest = max(watching, key=lambda part: part.alpha)
            boundary, last = loosest.boundary(before, now, length, max(longest, 1), shrinkage)
            # A test that ends early, for whatever reason, has spent little of alpha on its looks. By the reflection
            # principle, the chance of having crossed falls at least as fast as exp(-boundary ** 2).
            single = _for_one_look(loosest.alpha, shrinkage)
            critical = single + (last - single) * np.exp(last**2 - boundary**2)
        verdict = np.sign(now.theta - before.theta) * (_standard_change(before, now, shrinkage) >= critical)
    first, second = (Scores(*(in_column(each, trait) for each in visit)) for visit in (earlier, present))
    difference, se = second.theta - first.theta, np.sqrt(first.se**2 + second.se**2)
    return Change(difference, se, np.where(verdict * difference > 0, verdict, 0).astype(np.int64))


def watches_change(rule: Rule | None) -> bool:
    return rule is not None and any(isinstance(part, ReliableChange) for part in rule.walk())


def _for_one_look(alpha: float, shrinkage: tuple[float, float]) -> float:
    """The two-sided critical value."""
    share = _SHARE_WITH_PRIOR if shrinkage[1] > 0 else _SHARE_WITHOUT_PRIOR
    return NormalDist().inv_cdf(1 - share * alpha / 2)


def _standard_change(before: Scores, now: Scores, shrinkage: tuple[float, float]) -> Floats:
    """The size of the change in standard errors, less any part that the prior explains.

    A short test is drawn further toward the prior's mean than a long one, so an unchanged, severe patient seems to
    have improved after a few items.
    """
    mean, precision = shrinkage
    earlier, present = before.se**2, now.se**2
    pooled = (before.theta * present + now.theta * earlier) / (earlier + present)
    expected = (pooled - mean) * precision * (earlier - present)
    difference = now.theta - before.theta
    unexplained = np.abs(difference) - np.maximum(expected * np.sign(difference), 0)
    return np.asarray(unexplained / np.sqrt(earlier + present))
