"""The search for a bank of several traits, where every candidate takes a pass of its own and so few can be tried.

A ladder is one family's candidates from the strictest to the loosest. Bisection finds its last rung that meets the
demands, first on some examinees and then on all. On the best ladders, traits that have room to spare get looser
thresholds of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import and_

import numpy as np

from stopwise import rules
from stopwise.rules import Rule, se
from stopwise.study.tuning.families import Candidate, Family, equal_gain, rounded
from stopwise.study.tuning.judging import Tried
from stopwise.study.tuning.search import RuleSearch, spaced

_RUNGS_PER_STEP, _FAR, _NEAR, _LEVELLING_STEPS = 20, 32, 4, 4
_OTHER_LIMITS = (0.5, 0.7, 1.5)
_WORTH_A_LONGER_RULE = 0.98
_NEVER_WORTH_IT = 1
"""As `hyper`: no item lowers a standard error by this much, so a trait closes at the target."""


@dataclass(frozen=True)
class _OnEach:
    """Makes the rule for a rung. A limit is part of the rule, so that it shows wherever the rule does.

    Attributes:
        most: The limit on each trait's items, if it is not the design's.
        ahead: For each of the traits `names`, by how many rungs it is looser than the ladder.
    """

    family: Family
    thresholds: tuple[float, ...]
    names: tuple[str, ...]
    ahead: tuple[int, ...]
    most: int | None = None

    def __call__(self, threshold: float) -> Rule:
        groups: dict[float, list[str]] = {}
        for name, ahead in zip(self.names, self.ahead, strict=True):
            rung = min(self.thresholds.index(threshold) + ahead, len(self.thresholds) - 1)
            groups.setdefault(self.thresholds[rung], []).append(name)
        parts = []
        for own, names in groups.items():
            rule = self.family.rule(own) if self.most is None else self.family.rule(own) | rules.items(self.most)
            parts.append(rules.each(rule, names if len(groups) > 1 else None))
        return reduce(and_, parts)


@dataclass(frozen=True)
class Ladder:
    """`start` is the rung to try first. Without a `rule`, the rungs are ever shorter tests of fixed length."""

    rule: _OnEach | None
    size: int
    start: int
    min_items: int
    max_items: int

    def rung(self, place: int) -> Candidate:
        if self.rule is None:
            return Candidate(None, 0, self.max_items - place, self.max_items - place)
        return Candidate(Family(self.rule), self.rule.thresholds[place], self.min_items, self.max_items)


@dataclass(frozen=True)
class TraitSearch(RuleSearch):
    """Only rules inside `each` and fixed lengths are tried: a small ellipse promises nothing about any one trait."""

    def run(self) -> Tried:
        examinees, (fixed, *ladders) = self.examinees, self._ladders
        some = max(examinees // 4, min(examinees, 100))
        self.judge.begin("Round 1 of 2")
        if self.judge.capped:
            # The cap is still open, and this shows roughly to how long a test it should be fitted.
            uncapped: Tried = {}
            self._edges(ladders[:1], _FAR, some, uncapped)
            self._fit_cap(uncapped)
        survey = self.judge.evaluate(self._fixed(spaced(self.longest + 1 - fixed.size, self.longest, 4)), some)
        edges = self._edges([fixed, *ladders], _FAR, some, survey)
        if best := next((ladder for ladder in edges if ladder.rule), None):
            edges = self._edges([*edges, *self._with_other_limits(best)], 2 * _NEAR, some, survey)
        self.judge.begin("Round 2 of 2")
        self._fit_cap(survey)
        final: Tried = {}
        # Where nothing met the demands, a narrow miss may have been bad luck.
        leaders = edges[:1] or [replace(fixed, start=0)]
        if best := next((ladder for ladder in edges if ladder.rule), None):
            levelled = self._edges([self._levelled(best, _FAR, some, survey)], _NEAR, some, survey)
            lengths = [survey[each.rung(each.start)].mean_length for each in (*levelled, edges[0])]
            if lengths[0] < _WORTH_A_LONGER_RULE * lengths[-1]:
                leaders = [self._levelled(levelled[0], _NEAR, examinees, final)]
        self._edges(leaders, _NEAR // 2, examinees, final)
        return survey | final

    def _edges(self, ladders: list[Ladder], stride: int, examinees: int, tried: Tried) -> list[Ladder]:
        """Those ladders on which a rung meets the demands, each starting at the last such, and the shortest first."""
        found = {}
        for ladder in ladders:
            meets = partial(self._meets, ladder, examinees, tried)
            rung = last_that_holds(meets, ladder.size, ladder.start, stride if ladder.rule else max(stride // 8, 1))
            if rung is not None:
                found[ladder.rung(rung)] = replace(ladder, start=rung)
        return [found[each] for each in self._meeting({each: tried[each] for each in found}, 0)]

    def _meets(self, ladder: Ladder, examinees: int, tried: Tried, rung: int) -> bool:
        """What is run is added to `tried`. A candidate that the design refuses does not meet the demands."""
        tried |= (found := self.judge.evaluate([ladder.rung(rung)], examinees))
        return bool(self._meeting(found, 0))

    def _levelled(self, ladder: Ladder, stride: int, examinees: int, tried: Tried) -> Ladder:
        """Move all traits at once, each toward its own last rung, by a stride that halves when it has passed that."""
        assert ladder.rule is not None
        rule, strides = ladder.rule, np.full(len(ladder.rule.names), stride)
        rungs, heading, passed = ladder.start + np.array(rule.ahead), np.zeros(len(strides)), strides < 0
        for _ in range(_LEVELLING_STEPS + (stride > _NEAR)):
            self._meets(ladder, examinees, tried, ladder.start)
            toward = np.where(self.judge.margins(tried[ladder.rung(ladder.start)]) >= 0, 1, -1)
            passed |= toward == -heading
            heading, strides = toward, np.where(passed, np.maximum(strides // 2, 1), strides)
            rungs = (rungs + heading * strides).clip(0, ladder.size - 1)
            ahead = tuple((rungs - rungs.min()).tolist())
            ladder = replace(ladder, rule=replace(rule, ahead=ahead), start=int(rungs.min()))
        return ladder

    @cached_property
    def _ladders(self) -> list[Ladder]:
        """Traits that come one after another need a rule that closes each, or the last would be cut short."""
        count = 1 if self.judge.base.traits_together else self.longest - self.shortest + 1
        target = self.judge.target or rounded(self.anchor)
        ladders = [Ladder(None, count, count // 2, self.shortest, self.longest)]
        ladders.append(self._ladder(Family(se), target / 4, target, target * 3))
        gains = [equal_gain(target)]
        if self.on_target:
            gains.append(Family(lambda gain: rules.pser(target, gain, _NEVER_WORTH_IT), step=0.3))
        ladders += [self._ladder(family, 0.0002, 0.015, 0.3) for family in gains]
        for family in self.decisions.made(few=True) if self.decisions else ():
            ladders.append(self._ladder(family, family.loosest / 200, family.loosest, family.loosest))
        return ladders

    def _ladder(self, family: Family, strictest: float, first: float, loosest: float) -> Ladder:
        spacing = family.step / _RUNGS_PER_STEP * (_NEAR if self.frugal else 1)
        low, high = (int(np.log(end / first) / spacing) for end in (strictest, loosest))
        thresholds = sorted({first, *family.thresholds(first, np.arange(low, high + 1) * spacing / family.step)})
        names = tuple(self.judge.base.planner.arm(None).plan.trait_names)
        rule = _OnEach(family, tuple(thresholds), names, (0,) * len(names))
        return Ladder(rule, len(thresholds), thresholds.index(first), self.judge.base.min_items, self.longest)

    def _with_other_limits(self, ladder: Ladder) -> list[Ladder]:
        """Limits that the user stated stay, and so do those against which wrong stops are judged."""
        base = self.judge.base
        traits, measured = base.planner.traits, base.planner.arm(None).plan.measured
        assert traits is not None and measured is not None and ladder.rule is not None
        if base.items_per_trait is not None or self.frugal or self.shortest == self.longest:
            return []
        usual, ladders = max(measured.most), []
        limits = {int(np.clip(round(usual * ratio), 1, traits.available.max())) for ratio in _OTHER_LIMITS}
        for most in sorted(limits - {usual}):
            longest = min(self.longest, int(np.minimum(traits.available, most).sum()))
            ladders.append(replace(ladder, rule=replace(ladder.rule, most=most), max_items=longest))
        return ladders


def last_that_holds(holds: Callable[[int], bool], count: int, start: int, stride: int) -> int | None:
    """Among `count` places, of which the first few hold. Strides from `start` double until they pass it."""
    good, bad, place = -1, count, start
    while bad - good > 1:
        good, bad = (place, bad) if holds(place) else (good, place)
        if bad == count:
            place = min(good + stride, count - 1)
        elif good < 0:
            place = max(bad - stride, 0)
        else:
            place = (good + bad) // 2
        stride *= 2
    return None if good < 0 else good
