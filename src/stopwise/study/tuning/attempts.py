"""Searching and confirming: under the design's own exposure control and then, if a demand needs it, under a cap."""

from dataclasses import replace

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.rules import items
from stopwise.simulation.demands import Demand, bound_on
from stopwise.study.tuning.confirming import Trial, confirmed, winner
from stopwise.study.tuning.exposure import capped_below
from stopwise.study.tuning.families import Candidate, Decisions, Family
from stopwise.study.tuning.judging import Judge, Tried
from stopwise.study.tuning.search import RuleSearch
from stopwise.study.tuning.trait_search import TraitSearch, last_that_holds

_FOR_A_GLANCE, _LOW_MINIMUM = 500, 4


def searched(judge: Judge, measure: Demand, anchor: float, decisions: Decisions | None) -> tuple[Tried, list[Trial]]:
    def attempt(base: Design) -> tuple[Tried, list[Trial]]:
        kind = TraitSearch if base.planner.traits else RuleSearch
        shortest = _shortest(base, judge.demands)
        return confirmed(kind(replace(judge, base=base), measure, _minimums(base), shortest, anchor, decisions))

    exposure = next((demand for demand in judge.demands if demand.metric == "max_exposure"), None)
    if exposure is None:
        return attempt(judge.base)
    if not judge.capped and _may_need_no_cap(judge, exposure):
        tried, trials = attempt(judge.base)
        others = [demand for demand in judge.demands if demand is not exposure]
        # A cap only takes good items away, so it is no help if the other demands are out of reach.
        if winner(trials) or all(each.margin(others) < 0 for each in (trials[-1].found, *tried.values())):
            return tried, trials
    return attempt(capped_below(judge.base, exposure.bound, judge.most))


def _may_need_no_cap(judge: Judge, exposure: Demand) -> bool:
    """Whether a test that ends as soon as it may keeps to the demand. Longer ones only expose items more."""
    base = judge.base
    fewest = min(_minimums(base))
    soonest = Candidate(Family(lambda length: items(int(length))), _shortest(base, ()), fewest, base.max_items)
    judge.begin("Checking exposure without a cap")
    found = judge.evaluate([soonest], min(judge.cohort.size, _FOR_A_GLANCE))
    return all(each.margin([exposure]) > -2 for each in found.values())


def _minimums(base: Design) -> tuple[int, ...]:
    """One that the user stated holds, and so does one that follows from the traits or the blueprint."""
    blueprint, low = base.planner.requirements, min(base.min_items, _LOW_MINIMUM)
    if base.settings.min_items or base.planner.traits or (blueprint and blueprint.length[0] > 0):
        return (base.min_items,)
    # Under a blueprint each minimum would take a pass of its own.
    return (low,) if blueprint else tuple(sorted({low, base.min_items}))


def _shortest(base: Design, demands: tuple[Demand, ...]) -> int:
    """The lowest `max_items` worth trying."""
    fewest, longest = min(_minimums(base)), base.max_items
    if bound_on("wrongly_stopped", demands) is not None:
        # Wrong stops are judged against a design's own limit, so lowering that would hide them instead.
        return longest
    if base.planner.constraints is None:
        return fewest

    def blueprint_fits(spared: int) -> bool:
        try:
            base.planner.arm(None, (fewest, longest - spared))
        except DesignError:
            return False
        return True

    return longest - (last_that_holds(blueprint_fits, longest - fewest + 1, longest - fewest, 1) or 0)
