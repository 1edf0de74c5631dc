"""Scoring recorded answers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._checks import number, whole
from stopwise.design.design import Design
from stopwise.design.planner import make_estimator, reporting_scale
from stopwise.design.settings import Settings
from stopwise.design.slips import Slips
from stopwise.engine import itemsets
from stopwise.files.reading import checked_bank, read_responses
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.irt.person_fit import lz_star, person_fit_table
from stopwise.rules.monitor import NO_DECISION
from stopwise.scale import T_SCORE, THETA
from stopwise.simulation.cohorts import answer_codes
from stopwise.simulation.given import GivenTests
from stopwise.simulation.workers import available_threads

_CELLS_AT_ONCE = 50_000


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
        design with cuts adds `complete`, `decision` and `score_disagrees`, as in `Result`.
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
    Slips.of(settings).check_settings(settings)
    reporting, level = reporting_scale(settings), number("level", level, above=0, below=1)
    scorer = replace(make_estimator(checked_bank(bank), settings), fallback=None, length=len(bank))
    recorded = read_responses(responses, bank, **response_options)
    categories = recorded.categories if design is None else _without_pretest(design, recorded.categories)

    theta, se, fit = np.full((3, len(recorded)), np.nan)
    answered, levels = np.empty((2, len(recorded)), np.int64)
    table = person_fit_table(scorer) if person_fit else None
    size = max(1, _CELLS_AT_ONCE // len(bank))
    sitting = None
    if design is not None:
        scoring = {name: value for name, value in changes.items() if name != "scale"}
        if estimator is not None:
            scoring["final_estimator"] = None
        sitting = _as_given(design.replace(**scoring), scorer.method == "ml" and estimator is None)

    def score_part(first: int) -> None:
        part = slice(first, first + size)
        codes = answer_codes(bank, categories[part])
        answered[part] = np.count_nonzero(categories[part] >= 0, axis=1)
        theta[part], se[part] = scorer.score(codes)
        if sitting is not None:
            levels[part] = sitting.conclude(codes, theta[part], se[part])[:, 0]
        if table is not None:
            fit[part] = lz_star(scorer, codes, theta[part], table)

    scorer.grid  # noqa: B018
    with ThreadPoolExecutor(available_threads() if threads is None else whole("threads", threads, most=1024)) as pool:
        list(pool.map(score_part, range(0, len(recorded), size)))
    theta[answered == 0] = se[answered == 0] = np.nan

    interval = THETA.scores(theta, se, level)
    columns = {
        "examinee": np.arange(len(recorded)),
        **({} if recorded.ids is None else {"id": recorded.ids}),
        **recorded.carried.to_dict(),
        **{"theta": theta, "se": se, "lower": interval["score_lower"], "upper": interval["score_upper"]},
        **reporting.scores(theta, se, level),
        "answered": answered,
        **({"lz_star": fit} if person_fit else {}),
    }
    scores = pl.DataFrame(columns, nan_to_null=True).with_columns(scale=pl.lit(str(reporting)))
    if sitting is None or not sitting.stopping.cuts:
        return scores
    if recorded.cut_short is not None:
        levels[recorded.cut_short] = NO_DECISION
    return scores.with_columns(
        complete=levels != NO_DECISION,
        decision=pl.Series(levels).replace(NO_DECISION, None),
        score_disagrees=sitting.stopping.disagrees(theta, levels),
    )


def _without_pretest(design: Design, categories: NDArray[np.int8]) -> NDArray[np.int8]:
    unscored = itemsets.unpacked(design.planner.arm(design.stop).plan.unscored, len(design.bank))
    return np.where(unscored, np.int8(-1), categories) if unscored.any() else categories


def _as_given(design: Design, falls_back: bool) -> "GivenTests | None":
    """None where the design adds nothing to a plain estimate."""
    arm = design.planner.arm(design.stop)
    return GivenTests(arm.plan, arm.stopping, falls_back) if falls_back or arm.stopping.cuts else None
