"""Samejima's graded response model: P(X >= k) = 1 / (1 + exp(-D a (theta - b_k)))."""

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
    gap_problems,
    logistic_pair,
    numbered,
    slope_problems,
)


@inline
def curves(values: Floats, categories: int, theta: float, out: Floats) -> None:
    slope = values[0]
    reaches, falls_short = 1.0, 0.0
    for k in range(categories):
        passes, stays = logistic_pair(slope * (theta - values[k + 1])) if k + 1 < categories else (0.0, 1.0)
        # Equal to reaches - passes, but without cancellation when both are near 1.
        out[PROBABILITY, k] = max(reaches * stays - passes * falls_short, 1e-300)
        out[SCORE, k] = slope * (falls_short - passes)
        out[CURVATURE, k] = -slope * slope * (reaches * falls_short + passes * stays)
        reaches, falls_short = passes, stays


def problems(table: pl.DataFrame) -> Iterator[Problem]:
    yield from slope_problems(table)
    slope, thresholds = column(table, "a"), numbered(table, "b")
    yield from gap_problems(thresholds, "b")
    disordered = np.where(slope < 0, -1, 1)[:, None] * np.diff(thresholds, axis=1) <= 0

    def disorder(row: int) -> str:
        k = int(disordered[row].argmax())
        order = "fall in a graded item with a negative slope" if slope[row] < 0 else "rise in a graded item"
        earlier, later = thresholds[row, k : k + 2]
        return f"thresholds must {order}, but b{k + 2} = {later:g} follows b{k + 1} = {earlier:g}."

    yield np.asarray(disordered.any(axis=1)), disorder


def pack(table: pl.DataFrame) -> Packed:
    slope, thresholds = column(table, "D") * column(table, "a"), numbered(table, "b")
    categories = 1 + np.isfinite(thresholds).sum(axis=1)
    return Packed(np.column_stack([slope, thresholds]), categories, np.abs(slope), np.nanmean(thresholds, axis=1))
