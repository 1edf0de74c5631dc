"""Scoring recorded answers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from stopwise._checks import number, whole
from stopwise.api.design import Design
from stopwise.api.planning import make_estimator, reporting_scale
from stopwise.api.reading import checked_bank, read_responses
from stopwise.api.settings import Settings
from stopwise.files.sheets import Source
from stopwise.irt.bank import Bank
from stopwise.irt.person_fit import lz_star, person_fit_table
from stopwise.study.cohorts import answer_codes
from stopwise.study.workers import available_threads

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
        bank: A bank, or a design whose final estimator, prior, range and scale are then the defaults.
        responses: A path, a frame, or an array with a column per item and NaN where there is no answer.
        estimator: `eap` (the default), `map`, `ml` or `wle`. ML puts a pattern that is not mixed at the range's end.
        standard_error: As for `Design`, and so are `prior` and `theta_range`.
        scale: The reporting scale's mean and SD; T-scores, (50, 10), by default.
        level: The coverage of the interval from `lower` to `upper`.
        person_fit: Whether to add `lz_star`, which is below -1.645 for 5% of people who follow the model.
        threads: By default, one for each core.
        **response_options: How to read `responses`; see `read_responses`.

    Returns:
        A row per person: `examinee` (from 0), `id` if the source has ids, `theta`, `se`, `lower`, `upper`, `score`,
        `score_se`, `answered` and `lz_star`. A person without answers has no score.
    """
    settings = Settings()
    if isinstance(bank, Design):
        settings, bank = (
            replace(bank.settings, estimator=bank.settings.final_estimator or bank.settings.estimator),
            bank.bank,
        )
    given = {
        "estimator": estimator,
        "standard_error": standard_error,
        "prior": prior,
        "theta_range": theta_range,
        "scale": scale,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    settings = replace(settings, start_theta=None, **changes)
    mean, sd = vars(reporting_scale((50, 10) if settings.scale is None else settings.scale)).values()
    z = NormalDist().inv_cdf((1 + number("level", level, above=0, below=1)) / 2)
    scorer = replace(make_estimator(checked_bank(bank), settings), fallback=None, length=len(bank))
    recorded = read_responses(responses, bank, **response_options)

    theta, se, fit = np.full((3, len(recorded)), np.nan)
    answered = np.empty(len(recorded), np.int64)
    table = person_fit_table(scorer) if person_fit else None
    size = max(1, _CELLS_AT_ONCE // len(bank))

    def score_part(first: int) -> None:
        part = slice(first, first + size)
        codes = answer_codes(bank, recorded.categories[part])
        answered[part] = np.count_nonzero(recorded.categories[part] >= 0, axis=1)
        theta[part], se[part] = scorer.score(codes)
        if table is not None:
            fit[part] = lz_star(scorer, codes, theta[part], table)

    scorer.grid  # noqa: B018
    with ThreadPoolExecutor(available_threads() if threads is None else whole("threads", threads, most=1024)) as pool:
        list(pool.map(score_part, range(0, len(recorded), size)))
    theta[answered == 0] = se[answered == 0] = np.nan
    columns = {
        "examinee": np.arange(len(recorded)),
        **({} if recorded.ids is None else {"id": recorded.ids}),
        **{"theta": theta, "se": se, "lower": theta - z * se, "upper": theta + z * se},
        **{"score": mean + sd * theta, "score_se": sd * se, "answered": answered},
        **({"lz_star": fit} if person_fit else {}),
    }
    return pl.DataFrame(columns, nan_to_null=True)
