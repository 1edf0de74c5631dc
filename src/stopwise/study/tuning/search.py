"""Searching rule families, thresholds and length limits for the shortest design that meets some demands.

Many coarse candidates are run on a few examinees, and the neighbours of the best on ever more. Candidates with the same
maximum length share their paths, and all share their examinees, so small differences between them are real.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from stopwise.simulation.demands import Demand
from stopwise.study.tuning.families import CURTAILED_FAMILIES, PLAIN, Candidate, Decisions, first_tried
from stopwise.study.tuning.judging import Judge, Tried

_MOST_FIXED_LENGTHS, _MOST_FROM_FRONTIER = 60, 40


@dataclass(frozen=True)
class RuleSearch:
    """Where to look, and how to judge.

    Attributes:
        measure: The demand against which the frontier is drawn.
        shortest: The lowest `max_items` to try.
        anchor: The standard error around which thresholds are first tried.
        decisions: The pass/fail rules, if a demand is on decisions.
    """

    judge: Judge
    measure: Demand
    minimums: tuple[int, ...]
    shortest: int
    anchor: float
    decisions: Decisions | None

    @property
    def longest(self) -> int:
        return self.judge.base.max_items

    @property
    def frugal(self) -> bool:
        """Whether each candidate is slow to run, so that few lengths should be tried."""
        return self.judge.base.planner.constraints is not None

    @property
    def on_target(self) -> bool:
        return any(demand.metric in ("reached_target", "wrongly_stopped") for demand in self.judge.demands)

    @property
    def examinees(self) -> int:
        """For the last round. Fresh examinees correct its luck, and standard errors have little of that."""
        size, metrics = self.judge.cohort.size, {demand.metric for demand in self.judge.demands}
        steady = self.judge.knows_errors and metrics <= {"rmse", "reliability", "max_exposure"}
        return max(size // 5, min(size, 1_000)) if steady else max(size // 2, min(size, 10_000))

    def finalists(self, tried: Tried) -> list[Candidate]:
        """Those that fresh examinees should confirm, shortest first. One that was only surveyed needs room to spare."""
        last_round = {each: found for each, found in tried.items() if found.examinees == self.examinees or found.costly}
        surveyed = {each: found for each, found in tried.items() if each not in last_round}
        found = [*self._meeting(last_round, 0), *self._meeting(surveyed, -1)]
        return sorted(found, key=lambda each: round(tried[each].mean_length, 2))

    def run(self) -> Tried:
        """The best metrics known of each candidate that was surveyed."""
        examinees = self.examinees
        shares, fewest = ((10, 4), 100) if self.frugal else ((25, 5), 1_000)
        first, second = (max(examinees // share, min(examinees, fewest)) for share in shares)
        evaluate, candidates = self.judge.evaluate, self._coarse()

        self.judge.begin("Round 1 of 3")
        if self.judge.capped:
            # The cap is still open, and this shows roughly to how long a test it should be fitted.
            self._fit_cap(evaluate([each for each in candidates if each.max_items == self.longest], first))
        coarse = evaluate(candidates, first)

        self.judge.begin("Round 2 of 3")
        self._fit_cap(coarse)
        nearby = self._around(self._leaders(coarse, count=8, errors=2), coarse, spacing=0.15, reach=6)
        on_frontier = frontier(coarse, self.measure)
        thinned = on_frontier[:: 1 + len(on_frontier) // (_MOST_FROM_FRONTIER // (3 if self.frugal else 1))]
        survey = evaluate([*nearby, *thinned, *self._fixed(self._lengths())], second)

        self.judge.begin("Round 3 of 3")
        self._fit_cap(survey)
        leaders = self._leaders(survey, count=3, errors=1.5)
        final = evaluate(self._around(leaders, survey, spacing=0.03, reach=3 if self.decisions else 5), examinees)
        return survey | final | self._curtailed(final, second)

    def long_shot(self, tried: Tried) -> Candidate | None:
        """Where nothing has the room that it needs, one that may lack it only by the luck of the search."""
        last_round = {each: found for each, found in tried.items() if found.examinees == self.examinees}
        return next((each for each in self._safest(last_round) if self.judge.margin(tried[each]) >= -2), None)

    def last_resorts(self, tried: Tried) -> list[Candidate]:
        """The longest test allowed, and then any that came clearly nearer to the demands."""
        (longest,), demands = self._fixed([self.longest]), self.judge.demands
        if longest not in tried:
            return [replace(longest, min_items=self.judge.base.min_items)]
        best = max(tried, key=lambda each: tried[each].nearness(demands))
        unbeaten = tried[longest].margin(demands) / tried[longest].examinees ** 0.5 >= tried[best].nearness(demands)
        return [longest] if unbeaten else [longest, best]

    def _fit_cap(self, tried: Tried) -> None:
        """To the best candidate so far or, if none meets the demands, to the longest."""
        if self.judge.capped:
            shortest, longest = self._fixed([self.shortest, self.longest])
            self.judge.fit_cap_to(next(iter(self._meeting(tried, 0)), longest), shortest)

    def _lengths(self) -> list[int]:
        return spaced(min(self.shortest + 2, self.longest), self.longest, 3 if self.frugal else 6)

    def _fixed(self, lengths: Iterable[int]) -> list[Candidate]:
        return [Candidate(None, 0, length, length) for length in lengths]

    def _coarse(self) -> list[Candidate]:
        for_precision = any(demand.on_precision for demand in self.judge.demands)
        tried = first_tried(self.anchor, self.judge.target, for_precision, self.decisions)
        limits = [(least, most) for most in self._lengths() for least in self.minimums if least <= most]
        many = spaced(self.shortest, self.longest, _MOST_FIXED_LENGTHS)
        fixed = [self.shortest, *self._lengths()] if self.frugal else many
        return [Candidate(family, t, *limit) for family, t in tried for limit in limits] + self._fixed(fixed)

    def _curtailed(self, final: Tried, examinees: int) -> Tried:
        """Curtailment is slow to simulate, so it is tried only where it pays: on a demand about reaching a target."""
        plain = next((each for each in self._meeting(final, 0) if each.family is PLAIN), None)
        if plain is None or self.decisions or not self.on_target:
            return {}
        candidates = [replace(plain, family=family, max_items=self.longest) for family in CURTAILED_FAMILIES]
        return self.judge.evaluate(candidates, examinees)

    def _meeting(self, tried: Tried, errors: float) -> list[Candidate]:
        """Those that are within so many errors of the room that they need, shortest first.

        Among equals the simpler comes first, then the one with the lower limit, then the higher error rate.
        """

        def rank(each: Candidate) -> tuple[float, ...]:
            rate = each.threshold if each.family and np.isfinite(each.family.loosest) else 0
            return round(tried[each].mean_length, 2), each.family not in (None, PLAIN), each.max_items, -rate

        return sorted((each for each, found in tried.items() if self.judge.margin(found) >= -errors), key=rank)

    def _safest(self, tried: Tried) -> list[Candidate]:
        """The one that is the most errors clear of its nearest demand, or the fewest beyond."""
        return sorted(tried, key=lambda each: -self.judge.margin(tried[each]))[:1]

    def _leaders(self, tried: Tried, count: int, errors: float) -> list[Candidate]:
        """The best of each family and limits. The best plain and fixed designs go on too, lest noise drop them."""

        def best_of_each(allowed: float) -> list[Candidate]:
            best: dict[tuple[object, ...], Candidate] = {}
            for each in self._meeting(tried, allowed):
                best.setdefault((each.family, each.min_items, each.max_items), each)
            return list(best.values())

        ranked = best_of_each(errors)
        sure = best_of_each(-errors)[:1] or self._safest(tried)
        leaders = [*ranked[: 2 if self.frugal else count], *sure]
        if self.decisions:
            # Shares of wrong decisions are so noisy that the shortest that might do are often far too short.
            leaders += [each for share in (0.5, 0, -0.5) for each in best_of_each(share * errors)[:2]]
        plain = [each for each in ranked if each.family is PLAIN]
        fixed = [each for each in ranked if each.family is None]
        simple = [*plain[:2], *(each for each in plain if each.max_items == self.longest), *fixed[:1]]
        if self.frugal:
            longest = max((tried[each].mean_length for each in leaders), default=0)
            simple = [each for each in simple if tried[each].mean_length <= longest]
        return list(dict.fromkeys([*leaders, *simple]))

    def _around(self, leaders: list[Candidate], tried: Tried, spacing: float, reach: int) -> list[Candidate]:
        """Each limit takes a pass of its own, so a frugal search varies only that of the best candidate."""
        nearby, best_limit = [], next((each.max_items for each in (*self._meeting(tried, 0), *leaders)), None)
        steps = [spacing * k for k in range(-reach, reach + 1, 2 if self.frugal else 1)]
        for leader in leaders:
            family, limit = leader.family, leader.max_items
            if family is None:
                nearby += self._fixed(range(max(self.shortest, limit - 1), min(limit + 2, self.longest) + 1))
                continue
            # An error rate may be loosened only so far, and then a lower limit is the one way to a shorter test.
            stride = max(1, round(limit * spacing * (1 if self.decisions else 0.5)))
            lengths = [limit] if self.frugal and limit != best_limit else [limit - stride, limit, limit + stride]
            lengths = [most for most in lengths if max(self.shortest, leader.min_items) <= most <= self.longest]
            thresholds = sorted({leader.threshold, *family.thresholds(leader.threshold, steps)})
            nearby += [replace(leader, threshold=t, max_items=most) for most in lengths for t in thresholds]
            beside = self.decisions.beside(family) if self.decisions else []
            nearby += [replace(leader, family=other, max_items=most) for most in lengths for other in beside]
        return nearby


def spaced(shortest: int, longest: int, count: int) -> list[int]:
    """At most so many lengths, in even ratios."""
    return sorted({round(length) for length in np.geomspace(shortest, longest, count).tolist()})


def frontier(tried: Tried, measure: Demand) -> list[Candidate]:
    """The candidates that no shorter one beats on the measure."""
    sign, best, kept = 1 if measure.at_most else -1, np.inf, []
    for each in sorted(tried, key=lambda each: (tried[each].mean_length, sign * tried[each].worst[measure.metric])):
        if sign * tried[each].worst[measure.metric] < best:
            best = sign * tried[each].worst[measure.metric]
            kept.append(each)
    return kept
