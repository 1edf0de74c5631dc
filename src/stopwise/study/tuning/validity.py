"""Finding the shortest design that is as valid as a named one, on real people's answers.

The search takes a third of the people, and lines up a few designs, from one with ample room to one that seems to fall
just short. The other people judge them in that order, up to the first that is not clearly good enough. So a design that
misses is chosen only if the first such one passes, and the chance of that is 5% however many there are.
"""

from bisect import bisect
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from stopwise._kernels import Ints
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.report.pages.tuning_findings import about_validity
from stopwise.rules.decisions import DecisionRule
from stopwise.rules.text import RuleLike
from stopwise.simulation.cohorts import Recorded, Sample
from stopwise.simulation.demands import VALIDITY, Estimates
from stopwise.simulation.run import Arm, run_arms
from stopwise.simulation.validity import FEWEST_PEOPLE, value_and_error
from stopwise.spelling import spelled
from stopwise.study.settings_in_force import of_evidence
from stopwise.study.tuning.candidates import Candidates
from stopwise.study.tuning.confirming import Trial, study_of, winner
from stopwise.study.tuning.families import PLAIN, Candidate, rounded
from stopwise.study.tuning.judging import Tried
from stopwise.study.tuning.measuring import Measured
from stopwise.study.validity import columns_of, withholding

_TARGETS, _ROOM_IN_ERRORS, _MOST_TESTS = np.geomspace(0.1, 0.9, 127), (4, 2, 1, 0, -1, -2), 20_000


def named_design(design: Design, named: Design | Path | RuleLike) -> Design:
    """A rule alone stands for usual practice: the design with that rule, and without spreading."""
    if isinstance(named, str | Path) and str(named).lower().endswith(".toml"):
        named = Design.load(named)
    if not isinstance(named, Design):
        named = design.replace(stop=named, spread="no")
    if any(isinstance(part, DecisionRule) for part in named._unfitted.stopping.rule.walk()):
        raise DesignError(
            f"{named.stop} stops on a decision, and validity says nothing of decisions. In place of "
            f"{spelled('as_valid_as')}, demand {spelled('accuracy')}, or bound the false passes and false fails."
        )
    if len({(each.bank.fingerprint, each._unfitted.plan.trait_names) for each in (design, named)}) > 1:
        raise DesignError(f"{spelled('as_valid_as')} needs a design with the same items, parameters and traits.")
    return named


class _People:
    """Some of the people, on whom designs are held against the named one."""

    def __init__(self, candidates: Candidates, named: Arm, everybody: Recorded, rows: Ints) -> None:
        self.cohort, self._pool = replace(everybody, categories=everybody.categories[rows]), candidates.pool
        if (held := withholding(candidates.base, self.cohort, None)) is None:
            raise DesignError(
                f"These people are too few to tell. {spelled('as_valid_as')} needs {3 * FEWEST_PEOPLE} who answered "
                "4 items or more of each trait, and several hundred to find a much shorter test."
            )
        self.held = held if held.plan.blueprint else replace(held, most_tests=_MOST_TESTS)
        self._named = self.held.validity([named], self._pool).estimates

    def measure(self, arm: Arm) -> Measured:
        """By the mean of the traits' validities."""
        differences = self.held.validity([arm], self._pool).estimates - self._named
        (sums,) = run_arms([arm], self.cohort, None, self._pool)
        return Measured(arm, sums, {VALIDITY: Estimates(*value_and_error(differences[..., -1:]))})


def as_valid(
    candidates: Candidates, named: Arm, everybody: Recorded, sample: Sample, who: str
) -> tuple[Tried, list[Trial], list[str]]:
    """What the search found, the trials, and sentences on how the best of these compares with the named design."""
    order, (demand,) = np.random.default_rng(everybody.seed).permutation(everybody.people), candidates.demands
    searching, fresh = (_People(candidates, named, everybody, rows) for rows in np.split(order, [len(order) // 3]))
    tried, trials = Tried(), list[Trial]()

    def lacks(room: float, candidate: Candidate) -> bool:
        if candidate not in tried:
            tried[candidate] = searching.measure(candidates.arm(candidate))
        return tried[candidate].margin([demand]) < room

    fixed = [Candidate(length) for length in reversed(candidates.lengths)]
    targets = [Candidate(fixed[0].limit, PLAIN, (rounded(t),) * len(candidates.names)) for t in _TARGETS]
    candidates.fit_cap_to(fixed[0])
    for room in _ROOM_IN_ERRORS:
        for ladder in (fixed, targets):
            bisect(ladder, False, key=partial(lacks, room))
        meeting = (each for each in tried if not lacks(room, each))
        shortest = min(meeting, key=lambda each: tried[each].mean_length, default=fixed[0])
        if trials and shortest == trials[-1].candidate:
            continue
        design, arm = candidates.fitted(shortest)
        found = fresh.measure(arm)
        failed = () if found.margin([demand]) >= demand.clear else (demand,)
        trials.append(Trial(shortest, study_of(design, found, fresh.cohort, who), found, failed))
        if failed:
            break
    best = winner(trials) or trials[0]
    study, columns = best.study, columns_of(fresh.held, [named, best.found.arm], candidates.pool, quick=False)
    study.methods.details.update(of_evidence(study.design, [], fresh.cohort, sample, fresh.held))
    best.study = replace(study, sample=sample, validity={name: each[1:] for name, each in columns.items()})
    unclear = found.arm if failed and found.margin([demand]) >= 0 else None
    return tried, trials, about_validity(best.study, named, fresh.measure(named).mean_length, unclear, demand.bound)
