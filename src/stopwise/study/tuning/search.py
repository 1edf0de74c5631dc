"""Searching rule families, thresholds and length limits for the shortest design that meets some demands.

A ladder is a row of candidates, from the longest test to the shortest, and only its rungs near the last that meets the
demands are run. Many coarse ladders are tried on a few examinees, and finer ones around the best on ever more. All
candidates share their examinees, so small differences between them are real.
"""

import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from stopwise.study.tuning.families import PLAIN, Candidate, Families
from stopwise.study.tuning.judging import Judge, Tried

Ladder = list[Candidate]

_RUNGS = (-21, -13, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 13, 21)
"""Close together where the last rung that holds is expected, and yet reaching far."""
_FEWEST_EXAMINEES = 250
_WORTH_A_LONGER_RULE = 0.05
"""By so many of a family's steps the traits' thresholds must differ for each to keep its own."""


@dataclass
class Search:
    """With several traits, a rule applies to each: a small ellipse promises nothing about any one trait.

    Attributes:
        tried: The best metrics known of each candidate that got beyond the first round.
    """

    judge: Judge
    families: Families
    tried: Tried = field(default_factory=dict)
    _leaders: list[Candidate] = field(default_factory=list)

    def run(self, shares: tuple[int, int] = (16, 4)) -> None:
        """The first two rounds take so many times fewer examinees than the last."""
        judge, traits = self.judge, len(self.judge.names)
        first, second = (max(judge.examinees // share, min(judge.examinees, _FEWEST_EXAMINEES)) for share in shares)
        fixed = [Candidate(length) for length in reversed(judge.lengths)]
        judge.begin("Round 1 of 3")
        # A cap is still open here, and this shows roughly to how long a test it should be fitted.
        (enough,) = self._climb([fixed], first)
        judge.fit_cap_to(enough)
        # A rule's longest tests are longer than a test of fixed length that does as well.
        longest = judge.lengths[-1]
        limits = _spaced(min(enough.limit * 1.2, longest), longest, 4 if judge.shares_paths else 1)
        starts = self.families.first_tried(not judge.shares_paths, max(judge.base._unfitted.plan.traits.most))
        centres = [Candidate(limit, family, (start,) * traits) for family, start in starts.items() for limit in limits]
        leaders = self._climb([_thresholds(each, 0.4) for each in centres], first)

        judge.begin("Round 2 of 3")
        judge.fit_cap_to(leaders[0])
        self.tried = judge.evaluate(map(Candidate, _spaced(judge.lengths[0], longest, 4)), second)
        ladders = [fixed, *self._around(leaders[: 6 if judge.shares_paths else 1], 0.1, 0.125)]
        judge.rehearse(self._climb(ladders, second)[0])
        self._leaders = self._climb(ladders, second)

        judge.begin("Round 3 of 3")
        self.refine()
        if judge.shares_paths and self.finalists():
            self.tried |= judge.evaluate(self.families.curtailed(longest), second)

    def refine(self) -> None:
        """The last round, which is repeated when fresh examinees have shown its luck."""
        count, spread = (3, 0.04) if self.judge.shares_paths else (1, 0)
        for _ in range(3):
            before = self._leaders[0]
            self._leaders = self._climb(self._around(self._leaders[:count], 0.03, spread), self.judge.examinees)
            if self._leaders[0].limit == before.limit and self._leaders[0] in self.tried:
                break

    def finalists(self, errors: float = 0) -> list[Candidate]:
        """Those within so many errors of the room that they need, shortest first."""
        judge, tried = self.judge, self.tried
        last_round = (each for each, found in tried.items() if found.examinees == judge.examinees or found.arm.costly)
        meeting = (each for each in last_round if judge.margins(tried[each]).min() >= -errors)
        return sorted(meeting, key=lambda each: _rank(each, judge.length(tried[each])))

    def last_resorts(self) -> Iterator[Candidate]:
        """The longest test allowed, and then any that came clearly nearer to the demands."""
        yield (longest := Candidate(self.judge.lengths[-1]))
        tried, demands = self.tried, self.judge.demands
        nearest = max(tried, key=lambda each: tried[each].nearness(demands))
        if longest in tried and tried[nearest].nearness(demands) > tried[longest].nearness(demands, luck=0):
            yield nearest

    def _around(self, leaders: list[Candidate], spacing: float, spread: float) -> list[Ladder]:
        """Ladders of thresholds, at each leader's limit and at limits that differ from it by the share `spread`."""
        ladders, limits = [], self.judge.lengths
        for leader in leaders:
            if leader.moved(1) == leader:
                # Where a rule can get no looser, a lower limit is the one way to a shorter test.
                ladders.append([replace(leader, limit=most) for k in _RUNGS if (most := leader.limit - k) in limits])
            if leader.family:
                stride = math.ceil(leader.limit * spread)
                near = [leader.limit - stride, leader.limit, leader.limit + stride]
                centres = [replace(leader, limit=most) for most in near if most in limits]
                centres += [replace(leader, family=other) for other in self.families.beside(leader.family)]
                ladders += [_thresholds(each, spacing) for each in centres]
        return ladders

    def _climb(self, ladders: list[Ladder], examinees: int) -> list[Candidate]:
        """The best candidate of each ladder, the most promising first.

        Each step runs a few evenly spaced rungs of every ladder, and the next goes on between two of them.
        """
        judge, found, left = self.judge, Tried(), ladders

        def misses(rung: Candidate) -> bool:
            return rung not in found or judge.margins(found[rung]).min() < 0

        while left:
            strides = [len(ladder) // (4 if judge.shares_paths else 2) + 1 for ladder in left]
            probes = [ladder[stride - 1 :: stride] for ladder, stride in zip(left, strides, strict=True)]
            found |= judge.evaluate((each for rungs in probes for each in rungs), examinees)
            passed = [bisect(rungs, False, key=misses) for rungs in probes]
            between = zip(left, strides, passed, strict=True)
            left = [rest for ladder, stride, count in between if (rest := ladder[count * stride :][: stride - 1])]
        self.tried |= found
        ranked = dict(self._best(rungs) for ladder in ladders if (rungs := [each for each in ladder if each in found]))
        return sorted(ranked, key=ranked.__getitem__)

    def _best(self, rungs: Ladder) -> tuple[Candidate, tuple[float, ...]]:
        """The shortest that meets the demands, or else the first, with looser thresholds for traits that have room.

        Its rank rests on where between the rungs each trait would just meet them, so that coarse ladders compare well.
        """
        lengths = np.array([self.judge.length(self.tried[each]) for each in rungs])
        lacking = np.maximum.accumulate([-self.judge.margins(self.tried[each]) for each in rungs])
        best = rungs[np.where(lacking.max(axis=1) <= 0, lengths, np.inf).argmin()]
        missed = max(lacking[0].max(), 0)
        if best.family is None:
            return best, (missed, *_rank(best, best.limit))
        rank = missed, *_rank(best, np.mean([np.interp(0, own, lengths) for own in lacking.T]))
        steps = np.log([each.thresholds for each in rungs]) / best.family.step
        ahead = [np.interp(0, *own) for own in zip(lacking.T, (steps - steps[rungs.index(best)]).T, strict=True)]
        return best.moved(ahead - np.min(ahead)) if np.ptp(ahead) > _WORTH_A_LONGER_RULE else best, rank


def _thresholds(centre: Candidate, spacing: float) -> Ladder:
    return list(dict.fromkeys(centre.moved(spacing * rung) for rung in _RUNGS))


def _rank(candidate: Candidate, length: float) -> tuple[float, ...]:
    """Among equals the simpler comes first, then the one with the lower limit."""
    length *= candidate.family.handicap if candidate.family else 1
    return round(length, 2), candidate.family not in (None, PLAIN), candidate.limit


def _spaced(shortest: float, longest: int, count: int) -> list[int]:
    """At most so many lengths, in even ratios."""
    return sorted({round(length) for length in np.geomspace(shortest, longest, count).tolist()})
