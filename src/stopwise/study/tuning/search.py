"""Searching rule families, thresholds and length limits for the shortest design that meets some demands.

Many coarse candidates are run on a few examinees, and the neighbours of the best on ever more. Candidates with the same
maximum length share their paths, and all share their examinees, so small differences between them are real.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from stopwise.rules import Rule, items
from stopwise.simulation.demands import Demand, Figures
from stopwise.study.tuning.families import CURTAILED_FAMILIES, PLAIN, PRECISION_FAMILIES, Family, decision_families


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


Evaluate = Callable[[list[Candidate], int], dict[Candidate, Figures]]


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

    def run(self, examinees: int, measure: Demand) -> tuple[list[Candidate], dict[Candidate, Figures]]:
        """The candidates that meet the demands, shortest first, and the best figures known of each one surveyed.

        The finalists are followed by the surveyed candidates that met the demands safely, in case none holds up.
        """
        first, second = (max(examinees // share, min(examinees, 100)) for share in (25, 5))
        coarse = self.evaluate(self._coarse(), first)
        nearby = self._around(self._leaders(coarse, 8, errors=2), spacing=0.15, reach=6)
        on_frontier = frontier(coarse, measure)
        survey = self.evaluate(
            [*nearby, *on_frontier[:: 1 + len(on_frontier) // 40], *self._fixed(self._lengths())], second
        )
        final = self.evaluate(
            self._around(self._leaders(survey, 3, errors=1.5), spacing=0.03, reach=3 if self.cuts else 5), examinees
        )
        curtailed = self._curtailed(final, first)
        surveyed_only = {each: figures for each, figures in survey.items() if each not in final}
        return self._meeting(final | curtailed, 0) + self._meeting(surveyed_only, -2), survey | final | curtailed

    @property
    def _lowest_limit(self) -> int:
        """Wrong stops are judged against a design's own limit, so lowering that would hide them instead."""
        if any(demand.figure == "wrongly_stopped" for demand in self.demands):
            return self.longest
        return min(self.minimums)

    def _lengths(self) -> list[int]:
        shortest = self._lowest_limit
        return sorted(
            set(
                np.geomspace(min(shortest + 2, self.longest), self.longest, 3 if self.frugal else 7)
                .round()
                .astype(int)
                .tolist()
            )
        )

    def _fixed(self, lengths: Iterable[int]) -> list[Candidate]:
        return [Candidate(None, 0, length, length) for length in lengths]

    def _coarse(self) -> list[Candidate]:
        errors = [_rounded(self.anchor * np.exp(PLAIN.step * k)) for k in range(-5, 5)] + [self.target] * bool(
            self.target
        )
        tried = [(family, t) for family in ((PLAIN,) if self.cuts else PRECISION_FAMILIES) for t in errors if t]
        if self.cuts:
            tried += [
                (family, _rounded(0.35 * np.exp(-family.step * k)))
                for family in decision_families(self.cuts)
                for k in range(11)
            ]
        limits = [(least, most) for most in self._lengths() for least in self.minimums if least <= most]
        every_length = (
            self._lengths()
            if self.frugal
            else np.unique(np.geomspace(self._lowest_limit, self.longest, 60).round().astype(int)).tolist()
        )
        return [Candidate(family, t, *limit) for family, t in tried for limit in limits] + self._fixed(every_length)

    def _curtailed(self, final: dict[Candidate, Figures], examinees: int) -> dict[Candidate, Figures]:
        """Curtailment is slow to simulate, so it is tried on few examinees, and only on top of the best plain rule.

        It counts only if it meets the demands with a margin.
        """
        plain = next((each for each in self._meeting(final, 0) if each.family is PLAIN), None)
        if plain is None or self.cuts:
            return {}
        longest = replace(plain, max_items=self.longest)
        tried = self.evaluate([plain, *(replace(longest, family=family) for family in CURTAILED_FAMILIES)], examinees)
        # The plain rule's luck on these few examinees is known from the many, and is taken out of the others' figures.
        luck = {
            name: 0 if name.endswith("_error") or name == "examinees" else np.nan_to_num(value - final[plain][name])
            for name, value in tried.pop(plain).items()
        }
        corrected = {
            each: {name: value - luck[name] for name, value in figures.items()} for each, figures in tried.items()
        }
        return {each: corrected[each] for each in self._meeting(corrected, -0.5)}

    def _meeting(self, tried: dict[Candidate, Figures], errors: float) -> list[Candidate]:
        """Among equals the simpler comes first, and then the one with the lower limit."""
        meeting = [
            each for each, figures in tried.items() if all(demand.met(figures, errors) for demand in self.demands)
        ]
        return sorted(
            meeting,
            key=lambda each: (round(tried[each]["mean_length"], 2), each.family not in (None, PLAIN), each.max_items),
        )

    def _leaders(self, tried: dict[Candidate, Figures], count: int, errors: float) -> list[Candidate]:
        """The best of each family and limits. The best plain and fixed designs always go on, lest noise drop them."""
        best: dict[tuple[object, ...], Candidate] = {}
        for each in self._meeting(tried, errors):
            best.setdefault((each.family, each.min_items, each.max_items), each)
        ranked = list(best.values())
        plain = [each for each in ranked if each.family is PLAIN]
        sure = self._meeting(tried, -errors)[:1]
        simple = [
            *plain[:2],
            *(each for each in plain if each.max_items == self.longest),
            *[each for each in ranked if each.family is None][:1],
        ]
        return list(dict.fromkeys([*ranked[: 1 if self.frugal else count], *simple, *sure]))

    def _around(self, leaders: list[Candidate], spacing: float, reach: int) -> list[Candidate]:
        nearby = []
        for leader in leaders:
            stride = max(1, round(leader.max_items * spacing / 2))
            lengths = {leader.max_items + stride * k for k in ((0,) if self.frugal else (-1, 0, 1))}
            lengths = {length for length in lengths if self._lowest_limit <= length <= self.longest}
            if leader.family is None:
                nearby += self._fixed(
                    range(max(self._lowest_limit, leader.max_items - 1), min(leader.max_items + 2, self.longest) + 1)
                )
            else:
                thresholds = {
                    _rounded(leader.threshold * np.exp(leader.family.step * spacing * k))
                    for k in range(-reach, reach + 1)
                }
                thresholds = {t for t in thresholds | {leader.threshold} if leader.family.step == PLAIN.step or t < 0.5}
                nearby += [
                    replace(leader, threshold=t, max_items=most)
                    for most in sorted(lengths)
                    for t in sorted(thresholds)
                    if most >= leader.min_items
                ]
        return nearby


def _rounded(threshold: float) -> float:
    return float(f"{threshold:.3g}")


def frontier(tried: dict[Candidate, Figures], measure: Demand) -> list[Candidate]:
    """The candidates that no shorter one beats on the measure."""
    sign, best, kept = 1 if measure.at_most else -1, np.inf, []
    for each in sorted(tried, key=lambda each: (tried[each]["mean_length"], sign * tried[each][measure.figure])):
        if sign * tried[each][measure.figure] < best:
            best = sign * tried[each][measure.figure]
            kept.append(each)
    return kept
