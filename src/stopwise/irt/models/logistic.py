"""Right/wrong items: P(right) = c + (d - c) / (1 + exp(-D a (theta - b))), the 1PL to 4PL models."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise._kernels import Floats, inline
from stopwise.irt.models.base import (
    CURVATURE,
    PROBABILITY,
    SCORE,
    Packed,
    Problem,
    column,
    logistic_pair,
    slope_problems,
)


@inline
def curves(values: Floats, theta: float, out: Floats) -> None:
    slope, difficulty, lower, upper = values[0], values[1], values[2], values[3]
    rising, falling = logistic_pair(slope * (theta - difficulty))
    wrong = (1.0 - upper) + (upper - lower) * falling
    right = lower + (upper - lower) * rising
    gradient = (upper - lower) * slope * rising * falling
    bend = slope * (falling - rising)
    out[PROBABILITY, 0], out[PROBABILITY, 1] = wrong, right
    for category, score in ((0, -gradient / wrong), (1, gradient / right)):
        out[SCORE, category] = score
        out[CURVATURE, category] = score * (bend - score)


def problems(table: pl.DataFrame) -> Iterator[Problem]:
    yield from slope_problems(table)
    yield np.isnan(column(table, "b")), "the difficulty b is missing."
    lower, upper = column(table, "c", 0), column(table, "d", 1)
    bad_lower = (lower < 0) | (lower >= 1)
    yield bad_lower, lambda row: f"the lower asymptote c must be at least 0 and below 1, not {lower[row]:g}."
    yield (
        ~bad_lower & ((upper <= lower) | (upper > 1)),
        lambda row: f"the upper asymptote d must be above c and at most 1, not {upper[row]:g}.",
    )


def pack(table: pl.DataFrame) -> Packed:
    slope, difficulty = column(table, "D") * column(table, "a"), column(table, "b")
    values = np.column_stack([slope, difficulty, column(table, "c", 0), column(table, "d", 1)])
    return Packed(values, np.full(table.height, 2), np.abs(slope), difficulty)
