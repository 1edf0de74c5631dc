"""Trying a search's finalists on fresh examinees, until these show clearly that one meets the demands.

Each finalist gets examinees of its own, and is judged at most three times as they grow in number. There are at most six
finalists in each of two searches. So a design that misses has 36 chances of 1 in 740 to be chosen, under 5% in all.
Many demands, traits, points and items need no further allowance, because every one of them must be clear.
"""

from dataclasses import dataclass, replace

import numpy as np

from stopwise._kernels import Floats
from stopwise.design.design import Design
from stopwise.engine.randomness import LARGEST_SEED
from stopwise.errors import DesignError
from stopwise.simulation.cohorts import Cohort
from stopwise.simulation.demands import CLEAR, Demand, bound_on
from stopwise.simulation.workers import Sums, merge
from stopwise.study.compare import Study, describe, methods_of
from stopwise.study.tuning.exposure import cap_of, capped_below
from stopwise.study.tuning.families import Candidate, Families
from stopwise.study.tuning.judging import Judge, Tried
from stopwise.study.tuning.measuring import Measured
from stopwise.study.tuning.search import Search

_MOST_TRIALS, _MORE_ROOM, _FOR_A_GLANCE = 6, 0.5, 500
_WORTH_A_SEARCH = 0.03
"""The share of a test's length for which it pays to search again."""


@dataclass
class Trial:
    """One design on fresh examinees.

    Attributes:
        failed: The demands for which it was given up.
    """

    candidate: Candidate
    study: Study
    found: Measured
    failed: tuple[Demand, ...]


def winner(trials: list[Trial]) -> Trial | None:
    """The shortest of those that held up."""
    return min((each for each in trials if not each.failed), key=lambda each: each.found.mean_length, default=None)


def searched(judge: Judge, families: Families) -> tuple[Tried, list[Trial]]:
    """Under the design's own exposure control and then, if a demand needs it, under a cap."""
    if (bound := bound_on("max_exposure", judge.demands)) is None:
        return _confirmed(Search(judge, families))
    if not judge.capped and _may_need_no_cap(judge):
        tried, trials = _confirmed(Search(judge, families))
        others = [demand for demand in judge.demands if demand.metric != "max_exposure"]
        # A cap only takes good items away, so it is no help if the other demands are out of reach.
        if winner(trials) or all(each.margin(others) < 0 for each in (trials[-1].found, *tried.values())):
            return tried, trials
    return _confirmed(Search(replace(judge, base=capped_below(judge.base, bound, judge.most)), families))


def _may_need_no_cap(judge: Judge) -> bool:
    """Whether the shortest test keeps to the demand. Longer ones only expose items more."""
    judge.begin("Checking exposure without a cap")
    _, arm = judge.fitted(Candidate(judge.lengths[0]))
    (sums,) = judge.measurer.run([arm], replace(judge.cohort, size=_FOR_A_GLANCE), None, judge.pool, thorough=True)
    exposure = (demand for demand in judge.demands if demand.metric == "max_exposure")
    return judge.measurer.read(arm, sums, exposure=True).margin(exposure) > -2


def _confirmed(search: Search) -> tuple[Tried, list[Trial]]:
    """What the search found, and the trials. Each of these shows how lucky the search was, and so guides the next."""
    judge, trials, spent = search.judge, list[Trial](), set[Candidate]()
    search.run()

    def shortest(below: float) -> Candidate | None:
        left = (each for each in search.finalists() if each not in spent)
        return next((each for each in left if judge.length(search.tried[each]) < below), None)

    limit, refusal = np.inf, None
    for number in range(1, _MOST_TRIALS + 1):
        best = winner(trials)
        finalist = shortest(limit) if best or number < _MOST_TRIALS else None
        if not (spent or finalist):
            # The longest of those that may lack the room only by the luck of the search.
            finalist = next(reversed(search.finalists(errors=2)), None)
        resorts = () if best else (each for each in search.last_resorts() if each not in spent)
        if (candidate := finalist or next(iter(resorts), None)) is None:
            break
        spent.add(candidate)
        try:
            trials.append(trial := _trial(judge, candidate, number, last_resort=finalist is None))
        except DesignError as error:
            refusal = error
            continue
        if best and trial.failed:
            break
        if not finalist and trial.found.margin(judge.demands) <= -CLEAR:
            continue
        if not trial.found.arm.costly:
            judge.learn(candidate, trial.found)
        length = trial.found.mean_length
        if not trial.failed:
            limit = (1 - _WORTH_A_SEARCH) * length
        elif [each.metric for each in trial.failed] != ["max_exposure"]:
            judge.aim += _MORE_ROOM
        elif cap := cap_of(judge.base):
            excess = max(trial.found.worst["max_exposure"] / trial.failed[0].bound, 1)
            judge.base = capped_below(judge.base, cap.cap / excess, judge.most)
            spent.remove(candidate)
        else:
            break
        # The search looked in the wrong place if a success had room to spare, or a failure has no near successor.
        if (trial.failed or not finalist) and judge.enlarge():
            search.run()
        elif not finalist:
            search.run(shares=(1, 1))
        elif not shortest((1 + 2 * _WORTH_A_SEARCH) * length) if trial.failed else shortest(limit):
            search.refine()
    if not trials:
        raise DesignError(f"No test that is short enough for the exposure cap meets the demands. {refusal}")
    return search.tried, trials


def _trial(judge: Judge, candidate: Candidate, number: int, last_resort: bool) -> Trial:
    """Draw examinees until all demands are clearly met, or one is out of reach."""
    judge.begin("Trying the nearest design" if last_resort else f"Confirming design {number}")
    (design, arm), measurer = judge.fitted(candidate), judge.measurer
    people = replace(judge.cohort, seed=(judge.cohort.seed + number + _MOST_TRIALS * judge.capped) % LARGEST_SEED)
    looks, drawn, sums, retested = judge.looks(arm.costly), 0, Sums(), True
    for size in looks:
        batch = replace(people, first=drawn, size=size - drawn, retested=retested)
        merge(sums, measurer.run([arm], batch, judge.target, judge.pool, thorough=True)[0])
        merge(sums, measurer.run_in_bands(arm, batch, judge.pool))
        found, drawn = measurer.read(arm, sums, exposure=True), size
        margins = found.margins(judge.demands)
        retested = found.margin(each for each in margins if each.metric == "consistency") < CLEAR
        failed = tuple(each for each, own in margins.items() if _out_of_reach(own, size / looks[-1], last_resort))
        if failed or found.margin(judge.demands) >= CLEAR:
            break
    fresh = replace(people, size=drawn)
    return Trial(candidate, study_of(design, found, fresh, describe(fresh), judge.target), found, failed)


def study_of(design: Design, found: Measured, cohort: Cohort, who: str, target: float | None = None) -> Study:
    methods = methods_of(design, who, cohort.seed, target=target)
    return Study([found.arm], [found.sums], cohort, target, sides=design._common_sides, design=design, methods=methods)


def _out_of_reach(margins: Floats, share_drawn: float, last_resort: bool) -> bool:
    """Whether the remaining examinees can hardly make a demand clear. The last resort is given up less readily."""
    least = margins.min()
    # The worst of many like values is expected to look this many errors worse than it is.
    bad_luck = np.sqrt(2 * np.log(1 + np.count_nonzero(margins <= least + CLEAR))) + (CLEAR if last_resort else 0.3)
    return bool(least + bad_luck * (1 - share_drawn) ** 0.5 < CLEAR * share_drawn**0.5)
