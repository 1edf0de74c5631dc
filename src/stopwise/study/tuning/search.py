"""Searching rule families, thresholds and length limits for the shortest design that meets some demands.

Many coarse candidates are run on a few examinees, and the neighbours of the best on ever more. Candidates with the same
maximum length share their paths, and all share their examinees, so small differences between them are real.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from stopwise.rules import Rule, items
from stopwise.simulation.demands import Demand, MetricValues
from stopwise.study.tuning.families import CURTAILED_FAMILIES, PLAIN, PRECISION_FAMILIES, Family, decision_families

_COARSE_STEPS = range(-5, 5)
_LOOSEST_DECISION, _DECISION_STEPS = 0.35, 11
_MOST_FIXED_LENGTHS, _MOST_FROM_FRONTIER = 60, 40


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


Evaluate = Callable[[list[Candidate], int], dict[Candidate, MetricValues]]


@dataclass(frozen=True)
class Search:
    """Where to look, and how to judge.

    Attributes:
        anchor: The standard error around which thresholds are first tried.
        target: A threshold that is always tried as it is, because a demand is about reaching it.
        evaluate: Runs candidates on so many examinees. It leaves out those that the design refuses.
    """

    demands: tuple[Demand, ...]
    minimums: tuple[int, ...]
    longest: int
    anchor: float
    target: float | None
    cuts: tuple[float, ...]
    evaluate: Evaluate
    frugal: bool
    """Whether each candidate is slow to run, so that few lengths should be tried."""

    def run(self, examinees: int, measure: Demand) -> tuple[list[Candidate], dict[Candidate, MetricValues]]:
        """The candidates that meet the demands, shortest first, and the best metrics known of each one surveyed.

        The finalists are followed by the surveyed candidates that met the demands safely, in case none holds up.
        """
        first, second = (max(examinees // share, min(examinees, 100)) for share in (25, 5))
        coarse = self.evaluate(self._coarse(), first)
        nearby = self._around(self._leaders(coarse, count=8, errors=2), spacing=0.15, reach=6)
        on_frontier = frontier(coarse, measure)
        thinned = on_frontier[:: 1 + len(on_frontier) // _MOST_FROM_FRONTIER]
        survey = self.evaluate([*nearby, *thinned, *self._fixed(self._lengths())], second)
        finalists = self._around(self._leaders(survey, count=3, errors=1.5), spacing=0.03, reach=3 if self.cuts else 5)
        final = self.evaluate(finalists, examinees)
        curtailed = self._curtailed(final, first)
        surveyed_only = {each: metrics for each, metrics in survey.items() if each not in final}
        return self._meeting(final | curtailed, 0) + self._meeting(surveyed_only, -2), survey | final | curtailed

    @property
    def _lowest_limit(self) -> int:
        """Wrong stops are judged against a design's own limit, so lowering that would hide them instead."""
        if any(demand.metric == "wrongly_stopped" for demand in self.demands):
            return self.longest
        return min(self.minimums)

    def _lengths(self) -> list[int]:
        return spaced(min(self._lowest_limit + 2, self.longest), self.longest, 3 if self.frugal else 7)

    def _fixed(self, lengths: Iterable[int]) -> list[Candidate]:
        return [Candidate(None, 0, length, length) for length in lengths]

    def _coarse(self) -> list[Candidate]:
        errors = [*(rounded(self.anchor * np.exp(PLAIN.step * k)) for k in _COARSE_STEPS), self.target]
        tried = [(family, t) for family in ((PLAIN,) if self.cuts else PRECISION_FAMILIES) for t in errors if t]
        for family in decision_families(self.cuts) if self.cuts else ():
            tried += [(family, rounded(_LOOSEST_DECISION * np.exp(-family.step * k))) for k in range(_DECISION_STEPS)]
        limits = [(least, most) for most in self._lengths() for least in self.minimums if least <= most]
        fixed = self._lengths() if self.frugal else spaced(self._lowest_limit, self.longest, _MOST_FIXED_LENGTHS)
        return [Candidate(family, t, *limit) for family, t in tried for limit in limits] + self._fixed(fixed)

    def _curtailed(self, final: dict[Candidate, MetricValues], examinees: int) -> dict[Candidate, MetricValues]:
        """Curtailment is slow to simulate, so it is tried on few examinees, and only on top of the best plain rule.

        It counts only if it meets the demands with a margin.
        """
        plain = next((each for each in self._meeting(final, 0) if each.family is PLAIN), None)
        if plain is None or self.cuts:
            return {}
        longest = replace(plain, max_items=self.longest)
        tried = self.evaluate([plain, *(replace(longest, family=family) for family in CURTAILED_FAMILIES)], examinees)
        # The plain rule's luck on these few examinees is known from the many, and is taken out of the others' metrics.
        luck = {
            name: 0 if name.endswith("_error") or name == "examinees" else np.nan_to_num(value - final[plain][name])
            for name, value in tried.pop(plain).items()
        }
        corrected = {
            each: {name: value - luck[name] for name, value in metrics.items()} for each, metrics in tried.items()
        }
        return {each: corrected[each] for each in self._meeting(corrected, -0.5)}

    def _meeting(self, tried: dict[Candidate, MetricValues], errors: float) -> list[Candidate]:
        """Among equals the simpler comes first, and then the one with the lower limit."""
        meeting = [
            each for each, metrics in tried.items() if all(demand.met(metrics, errors) for demand in self.demands)
        ]
        return sorted(
            meeting,
            key=lambda each: (round(tried[each]["mean_length"], 2), each.family not in (None, PLAIN), each.max_items),
        )

    def _leaders(self, tried: dict[Candidate, MetricValues], count: int, errors: float) -> list[Candidate]:
        """The best of each family and limits. The best plain and fixed designs always go on, lest noise drop them."""
        best: dict[tuple[object, ...], Candidate] = {}
        for each in self._meeting(tried, errors):
            best.setdefault((each.family, each.min_items, each.max_items), each)
        ranked = list(best.values())
        plain = [each for each in ranked if each.family is PLAIN]
        sure = self._meeting(tried, -errors)[:1]
        fixed = [each for each in ranked if each.family is None]
        simple = [*plain[:2], *(each for each in plain if each.max_items == self.longest), *fixed[:1]]
        return list(dict.fromkeys([*ranked[: 1 if self.frugal else count], *simple, *sure]))

    def _around(self, leaders: list[Candidate], spacing: float, reach: int) -> list[Candidate]:
        nearby = []
        for leader in leaders:
            family, limit = leader.family, leader.max_items
            if family is None:
                nearby += self._fixed(range(max(self._lowest_limit, limit - 1), min(limit + 2, self.longest) + 1))
                continue
            stride = max(1, round(limit * spacing / 2))
            lengths = [limit] if self.frugal else [limit - stride, limit, limit + stride]
            lengths = [most for most in lengths if max(self._lowest_limit, leader.min_items) <= most <= self.longest]
            moved = {rounded(leader.threshold * np.exp(family.step * spacing * k)) for k in range(-reach, reach + 1)}
            thresholds = sorted(t for t in moved | {leader.threshold} if family.step == PLAIN.step or t < 0.5)
            nearby += [replace(leader, threshold=t, max_items=most) for most in lengths for t in thresholds]
        return nearby


def spaced(shortest: int, longest: int, count: int) -> list[int]:
    """At most so many lengths, in even ratios."""
    return sorted({round(length) for length in np.geomspace(shortest, longest, count).tolist()})


def rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def frontier(tried: dict[Candidate, MetricValues], measure: Demand) -> list[Candidate]:
    """The candidates that no shorter one beats on the measure."""
    sign, best, kept = 1 if measure.at_most else -1, np.inf, []
    for each in sorted(tried, key=lambda each: (tried[each]["mean_length"], sign * tried[each][measure.metric])):
        if sign * tried[each][measure.metric] < best:
            best = sign * tried[each][measure.metric]
            kept.append(each)
    return kept
