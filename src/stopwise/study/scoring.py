"""Scoring recorded answers.

Table `scores` of `score`: A row per person and trait. A person without answers has no score. Columns that tell one
        person's rows apart, such as REDCap's event, are kept.
    examinee, id: The person's row from 0, and any id that the answers give them.
    theta, se, lower, upper: The estimate, its standard error and its interval.
    score, score_se, score_lower, score_upper: The same on the reporting scale.
    scale: That scale's name.
    answered: How many items the person answered.
    lz_star: Person fit. It is below -1.645 for 5% of people who follow the model.
    complete, decision, side, score_disagrees: For a design with cuts, as in a result.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import number
from stopwise._kernels import Floats, Ints, Mask, kernel
from stopwise.design.design import Design
from stopwise.design.planner import make_estimator, reporting_scale
from stopwise.design.scale_mistakes import ScaleCheck
from stopwise.design.settings import Settings
from stopwise.engine import itemsets
from stopwise.files.reading import checked_bank, read_responses
from stopwise.files.tables.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.irt.bundles import score_rows
from stopwise.irt.categories import Categories, answer_codes, distinct_rows
from stopwise.irt.estimators.base import Estimator, error_for_interval
from stopwise.irt.person_fit import lz_star
from stopwise.progress import working
from stopwise.rules.monitor import NO_DECISION, Stopping
from stopwise.scale import T_SCORE, THETA
from stopwise.simulation.given import GivenTests
from stopwise.simulation.workers import available_threads

_CELLS_AT_ONCE = 300_000


@working("scoring")
def score(
    bank: Bank | Design,
    responses: Source,
    *,
    estimator: str | None = None,
    standard_error: str | None = None,
    prior: str | Sequence[float] | None = None,
    theta_range: Sequence[float] | None = None,
    scale: Sequence[float] | None = None,
    level: float = 0.95,
    person_fit: bool = True,
    threads: int | None = None,
    **response_options: Any,
) -> pl.DataFrame:
    """Score each person on all the answers they gave.

    Args:
        bank: A bank, or a design. A design gives the scores and decisions that a live test would.
        responses: A path, a frame, or an array with a column per item and NaN where there is no answer.
        estimator: `eap` (the default), `map`, `ml` or `wle`. ML puts a pattern that is not mixed at the range's end,
            unless it is a design's own estimator, which has its fallback.
        standard_error: As for `Design`, and so are `prior` and `theta_range`.
        scale: The reporting scale's mean and SD. By default it is the design's or, for a bare bank, (50, 10).
        level: The coverage of the intervals.
        person_fit: Whether to add `lz_star`, which is below -1.645 for 5% of people who follow the model.
        threads: By default, one for each core.
        **response_options: How to read `responses`; see `read_responses`.

    Returns:
        A row per person: `examinee` (from 0), `id` if the source has ids, any columns that tell one person's rows
        apart, such as REDCap's event, then `theta`, `se`, `lower`, `upper`, `score`, `score_se`, `score_lower`,
        `score_upper`, `answered`, `lz_star` and the name of the `scale`. A person without answers has no score. A
        design with cuts adds `complete`, `decision` and `score_disagrees`, as in `Result`, and `side` if named. With
        several traits there is a row per person and trait, named in `trait`: each of a bank's traits, or those that a
        design measures and then its `overall` score.
    """
    design, settings = None, Settings(scale=(T_SCORE.mean, T_SCORE.sd))
    if isinstance(bank, Design):
        design, bank = bank, bank.bank
        settings = replace(design.settings, estimator=design.settings.final_estimator or design.settings.estimator)
    given = {
        "estimator": estimator,
        "standard_error": standard_error,
        "prior": prior,
        "theta_range": theta_range,
        "scale": scale,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    settings = replace(settings, start_theta=None, **changes)
    ScaleCheck(settings).check_settings()
    reporting, level = reporting_scale(settings), number("level", level, above=0, below=1)
    scorer = replace(make_estimator(checked_bank(bank), settings), fallback=None, length=len(bank))
    recorded = read_responses(responses, bank, **response_options)
    categories = recorded.categories

    sitting, traits = None, tuple(range(len(bank.traits)))
    if design is not None:
        scoring = {name: value for name, value in changes.items() if name != "scale"}
        if estimator is not None:
            scoring["final_estimator"] = None
        design = design.replace(**scoring)
        arm = design._unfitted
        falls_back = scorer.method == "ml" and estimator is None
        if falls_back or arm.stopping.has_cuts:  # Otherwise the design adds nothing to a plain estimate.
            sitting = GivenTests(arm.plan, arm.stopping, falls_back)
        if (pretest := itemsets.unpacked(arm.plan.unscored, len(bank))).any():
            categories = np.where(pretest, np.int8(-1), categories)
        traits = tuple(arm.plan.scores.values())
        scorer = replace(arm.plan.estimator, method=scorer.method, fallback=None, length=len(bank))

    rows, which = distinct_rows(categories, bank.categories)
    with ThreadPoolExecutor(available_threads(threads)) as pool:
        theta, se, levels = _estimates(scorer, rows, traits, sitting, pool)
        wide = se
        if scorer.method != "eap":
            *posterior, _ = _estimates(replace(scorer, method="eap"), rows, traits, None, pool)
            wide = error_for_interval(theta, se, *posterior)
        fit = _person_fit(scorer, rows, traits, theta, pool) if person_fit else np.empty(theta.shape)

    owners, bears_on = bank.owners(traits[:-1] if scorer.overall else traits), scorer.informs
    answered = np.column_stack([_answers_among(rows, owners == place) for place in range(len(traits))])
    if scorer.overall:
        answered[:, -1] = answered.sum(axis=1)
    if design is None:
        # A test reports only the traits that it asked about. A bank's scores are the estimates, as in mirt.
        bears_on = bears_on @ (bank.covariance != 0)
    unscored = np.column_stack([_answers_among(rows, bears_on[:, trait]) == 0 for trait in traits])
    theta[unscored] = se[unscored] = fit[unscored] = np.nan
    levels[unscored] = NO_DECISION
    theta, se, fit, answered, levels = theta[which], se[which], fit[which], answered[which], levels[which]

    estimates = theta.ravel(), se.ravel(), level, wide[which].ravel()
    interval = THETA.scores(*estimates)
    people = np.repeat(np.arange(len(recorded)), len(traits))
    columns: dict[str, Any] = {
        "examinee": people,
        **{column.name: column.gather(people) for column in recorded.identities},
        "trait": pl.Series(scorer.names).gather(np.tile(traits, len(recorded))),
        "theta": theta.ravel(),
        "se": se.ravel(),
        "lower": interval["score_lower"],
        "upper": interval["score_upper"],
        **reporting.scores(*estimates),
        "answered": answered.ravel(),
        **({"lz_star": fit.ravel()} if person_fit else {}),
    }
    scores = bank.as_shown(pl.DataFrame(columns, nan_to_null=True).with_columns(scale=pl.lit(str(reporting))))
    if design is None or sitting is None or not sitting.stopping.has_cuts:
        return scores
    levels[recorded.cut_short] = NO_DECISION
    scores = scores.with_columns(**_decisions(sitting.stopping, theta, levels))
    names = {f"{name}/{at}": side for name, trait in design._traits.items() for at, side in enumerate(trait.sides)}
    if not names:
        return scores
    return scores.with_columns(
        side=(columns["trait"] + "/" + scores["decision"].cast(pl.String)).replace_strict(names, default=None)
    )


def _decisions(stopping: Stopping, theta: Floats, levels: Ints) -> dict[str, Any]:
    """`complete` is null for a trait that has no cuts."""
    by_trait = stopping.of_each_trait
    has_cuts = pl.Series(np.tile([bool(own.cuts) for own in by_trait], len(levels)))
    disagrees = [own.disagrees(theta[:, place], levels[:, place]) for place, own in enumerate(by_trait)]
    return {
        "complete": pl.when(has_cuts).then(pl.Series(levels.ravel() != NO_DECISION)),
        "decision": pl.Series(levels.ravel()).replace(NO_DECISION, None),
        "score_disagrees": np.column_stack(disagrees).ravel(),
    }


def _answers_among(categories: Categories, items: Mask) -> Ints:
    counts = np.empty(len(categories), np.int64)
    _count_answers(categories, np.ascontiguousarray(items), counts)
    return counts


@kernel
def _count_answers(categories: Categories, items: Mask, counts: Ints) -> None:
    for person in range(len(counts)):
        count = np.int32(0)
        for item in range(len(items)):
            count = np.int32(count + (items[item] & (categories[person, item] >= 0)))
        counts[person] = count


def _estimates(
    estimator: Estimator,
    rows: Categories,
    traits: tuple[int, ...],
    sitting: GivenTests | None,
    pool: ThreadPoolExecutor,
) -> tuple[Floats, Floats, Ints]:
    """Theta, its SE and the decision, with a column for each of `traits`."""
    people, items = rows.shape
    (theta, se), levels = np.empty((2, people, len(traits))), np.zeros((people, len(traits)), np.int64)
    size = max(1, _CELLS_AT_ONCE // max(items, estimator.empty_state.size))

    def score_part(first: int) -> None:
        part = slice(first, first + size)
        thetas, errors = score_rows(estimator, rows[part])
        if sitting is not None:
            levels[part] = sitting.conclude(answer_codes(estimator.bank, rows[part]), thetas, errors)
        theta[part], se[part] = (each.reshape(len(each), -1).take(traits, axis=1) for each in (thetas, errors))

    list(pool.map(score_part, range(0, people, size)))
    return theta, se, levels


def _person_fit(
    estimator: Estimator, rows: Categories, traits: tuple[int, ...], theta: Floats, pool: ThreadPoolExecutor
) -> Floats:
    """A battery's traits are each judged on their own items. Where an item measures several, none is."""
    bank, fit = estimator.bank, np.full(theta.shape, np.nan)
    if bank.structure is None:
        return lz_star(estimator, rows, theta[:, 0], pool.map)[:, None]
    for place, trait in enumerate(traits if bank.is_battery else ()):
        if trait < len(bank.traits) and len(items := np.flatnonzero(bank.items.directions[:, trait])):
            own, answers = estimator.for_trait(trait, items, len(items)), rows.take(items, axis=1)
            fit[:, place] = lz_star(own, answers, _estimates(own, answers, (0,), None, pool)[0][:, 0], pool.map)
    return fit
