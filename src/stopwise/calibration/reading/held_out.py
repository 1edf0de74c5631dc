"""People who are kept out of a calibration, so that a study can judge its bank on others than it was fitted to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise._kernels import Mask
from stopwise.calibration.reading.answers import Answers
from stopwise.files.tables.cells import ROW

_OF_AN_EXPORT = ("id", "kind", "item", "response", "category", "test", "status")


def drawn(answers: Answers, share: float, seed: int) -> Mask:
    """The rows of that share of the people. Rows with one id are one person's, and stay together."""
    if not share:
        return np.zeros(len(answers.responses), np.bool_)
    places = _ids(answers).rank("dense").to_numpy() - 1
    count = places.max() + 1
    return np.random.default_rng(seed).permutation(count)[places] < round(share * count)


def without(answers: Answers, people: Mask) -> Answers:
    """As if those people had answered nothing."""
    categories = np.where(people[:, None], -1, answers.responses.categories)
    return replace(answers, responses=replace(answers.responses, categories=categories))


def as_export(answers: Answers, people: Mask, ids: Sequence[str]) -> pl.DataFrame:
    """Their answers to those items. An export holds scores, so it is read without keys, reversals or codes."""
    responses, columns = answers.responses, [answers.instrument.places[id] for id in ids]
    categories = responses.categories[people][:, columns]
    rows, items = np.nonzero(categories >= 0)
    about = {by: pl.Series(each.names).gather(each.places) for by, each in answers.divisions.items()}
    about |= responses.about.to_dict() | responses.carried.to_dict()
    about = {f"{name} of person" if name.casefold() in _OF_AN_EXPORT else name: each for name, each in about.items()}
    table = pl.DataFrame({"id": _ids(answers), **about}).filter(people)[rows]
    return table.with_columns(
        kind=pl.lit("answer"), item=pl.Series(ids).gather(items), response=None, category=categories[rows, items]
    )


def _ids(answers: Answers) -> pl.Series:
    """People without an id go by their rows in the source."""
    return answers.raw.people.select(pl.coalesce("^id$", pl.format("row {}", ROW))).to_series()
