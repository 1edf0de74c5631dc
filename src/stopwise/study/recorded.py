"""The real people of a study: their answers, their subgroups, and who among them is a case."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.calibration.samples import in_calibration
from stopwise.design.design import Design
from stopwise.design.planner import cases_below
from stopwise.errors import DesignError, ResponseError
from stopwise.files.answers.groups import AboutPeople, Groups, PerPerson, check_order, column_of, divisions_of
from stopwise.files.reading import read_responses
from stopwise.files.tables.sheets import Source
from stopwise.irt.categories import answer_codes
from stopwise.simulation.cohorts import Recorded, Sample, Subgroups
from stopwise.spelling import spelled

MOST_SUBGROUPS = 100
_CASES = {"1", "1.0", "yes", "y", "true", "positive", "pos", "case", "present"}
_OTHERS = {"0", "0.0", "no", "n", "false", "negative", "neg", "control", "absent"}
_PEOPLE_CHECKED, _CLEARLY_OPPOSED = 5_000, -4


def recorded_cohort(
    design: Design,
    source: Source,
    seed: int,
    hybrid: bool,
    options: dict[str, Any],
    by: AboutPeople = None,
    criterion: AboutPeople = None,
) -> tuple[Recorded, Sample, str]:
    """The people, what else is known of them, and a line that describes them."""
    divisions, criteria = divisions_of(by), _by_trait(criterion, design)
    check_order(source, *divisions.values(), *criteria.values())
    headings = [each for each in (*divisions.values(), *criteria.values()) if isinstance(each, str)]
    responses = read_responses(source, design.bank, about=headings, **options)
    estimator = replace(design.planner.estimator, length=len(design.bank), fallback="map")
    cohort = Recorded(estimator, responses.categories, seed, hybrid)
    if not cohort.size:
        raise ResponseError(f"{responses.name} holds no answers.")
    notes = [responses.reading]
    if len(responses) > cohort.size:
        notes.append(f"{len(responses) - cohort.size:,} without answers left out")
    if hybrid:
        notes.append("missing answers drawn from each person's posterior")

    divided = {name: Groups.of(column_of("by", given, responses)) for name, given in divisions.items()}
    for name, (names, _) in divided.items():
        if len(names) > MOST_SUBGROUPS:
            raise DesignError(
                f"{name} has {len(names):,} different values, and {spelled('by')} takes up to {MOST_SUBGROUPS}. "
                "Put them into bands first."
            )
    columns = {trait: column_of("criterion", given, responses) for trait, given in criteria.items()}
    cases = {design._unfitted.plan.scores[trait]: _cases(column, design) for trait, column in columns.items()}
    for (trait, known), column in zip(cases.items(), columns.values(), strict=True):
        _check_direction(cohort, trait, known, column.name, design)
        if unknown := np.count_nonzero(known[cohort.people] < 0):
            notes.append(f"{unknown:,} without {column.name} left out of the screening")
    sample = Sample(
        responses.identities,
        {name: names for name, (names, _) in divided.items()},
        {trait: column.name for trait, column in columns.items()},
        responses.reversed,
        in_calibration(design.bank, responses.categories),
    )
    subgroups = tuple(Subgroups(len(names), places) for names, places in divided.values())
    return replace(cohort, subgroups=subgroups, criteria=cases), sample, "; ".join(notes)


def _by_trait(criterion: AboutPeople, design: Design) -> Mapping[str, PerPerson]:
    plan = design._unfitted.plan
    names = list(plan.scores)
    if criterion is None:
        return {}
    if not isinstance(criterion, Mapping):
        if len(names[plan.judged]) > 1:
            example = spelled(criterion={names[0]: criterion if isinstance(criterion, str) else "diagnosis"})
            raise DesignError(f"Say which trait the criterion is for, as in {example}.")
        return {names[-1]: criterion}
    if unknown := [name for name in criterion if name not in names]:
        raise DesignError(f"{spelled('criterion')} names {unknown[0]!r}, but the test measures {', '.join(names)}.")
    return criterion


def _cases(column: pl.Series, design: Design) -> Ints:
    """1 for a case, 0 for somebody who is none, and -1 for a blank."""
    meanings = dict.fromkeys(_OTHERS, 0) | dict.fromkeys(_CASES, 1)
    if len(sides := design._common_sides) == 2:
        other, case = reversed(sides) if cases_below(design.settings) else sides
        meanings |= {other.lower(): 0, case.lower(): 1}
    words = column.str.to_lowercase()
    if unclear := column.filter(~words.is_in(meanings)).unique(maintain_order=True).head(3).to_list():
        or_sides = f"; or use the two names in {spelled('sides')}" if len(sides) <= 2 else ""
        raise ResponseError(
            f"{column.name} holds {', '.join(map(repr, unclear))}, which does not say who is a case. Write 1 or yes "
            f"for a case, 0 or no for the others, and nothing if unknown{or_sides}."
        )
    cases = words.replace_strict(meanings, default=-1, return_dtype=pl.Int64).to_numpy()
    if 0 not in cases or 1 not in cases:
        raise ResponseError(f"{column.name} must have both cases (1 or yes) and others (0 or no).")
    return cases


def _check_direction(cohort: Recorded, trait: int, cases: Ints, name: str, design: Design) -> None:
    """Cases who lie on the other side would give a sensitivity near 0, and no hint of why."""
    known = cohort.people[cases[cohort.people] >= 0]
    people = known[:: max(len(known) // _PEOPLE_CHECKED, 1)]
    if len(set(cases[people])) < 2:
        return
    thetas, _ = cohort.estimator.score(answer_codes(cohort.estimator.bank, cohort.categories[people]))
    thetas, below = design._unfitted.plan.estimator.in_columns(thetas)[:, trait], cases_below(design.settings)
    if not np.ptp(thetas):
        return
    agreement = np.corrcoef(-thetas if below else thetas, cases[people])[0, 1] * np.sqrt(len(people))
    if agreement < _CLEARLY_OPPOSED:
        lie, side = ("higher", "above") if below else ("lower", "below")
        raise ResponseError(
            f"The cases in {name} have {lie} scores than the others. If that is right, pass "
            f"{spelled(screens_for=side)}. If not, turn its coding around."
        )
