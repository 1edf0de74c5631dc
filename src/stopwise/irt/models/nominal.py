"""Bock's nominal model: P(k) is proportional to exp(D (a_k theta + c_k)), with a_0 = c_0 = 0."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise._kernels import Floats, inline
from stopwise.irt.models.base import (
    CURVATURE,
    LARGEST_LOGIT,
    PROBABILITY,
    SCORE,
    Packed,
    Problem,
    column,
    gap_problems,
    numbered,
)


@inline
def curves(values: Floats, categories: int, theta: float, out: Floats) -> None:
    """`values` holds each category's slope and intercept in turn."""
    top, top_slope = -math.inf, 0.0
    for k in range(categories):
        logit = values[2 * k] * theta + values[2 * k + 1]
        if logit > top:
            top, top_slope = logit, values[2 * k]
    # Slopes are taken relative to the likeliest category's, so that its score stays accurate when it is nearly sure.
    total = mean = 0.0
    for k in range(categories):
        weight = math.exp(max(values[2 * k] * theta + values[2 * k + 1] - top, -LARGEST_LOGIT))
        out[PROBABILITY, k] = weight
        total += weight
        mean += weight * (values[2 * k] - top_slope)
    variance = 0.0
    for k in range(categories):
        out[PROBABILITY, k] /= total
        out[SCORE, k] = values[2 * k] - top_slope
        out[SCORE, k] -= mean / total
        variance += out[PROBABILITY, k] * out[SCORE, k] ** 2
    for k in range(categories):
        out[CURVATURE, k] = -variance


def problems(table: pl.DataFrame) -> Iterator[Problem]:
    slopes, intercepts = numbered(table, "a"), numbered(table, "c")
    yield from gap_problems(slopes, "a")
    yield from gap_problems(intercepts, "c")
    unpaired = np.isnan(slopes).sum(axis=1) - slopes.shape[1] != np.isnan(intercepts).sum(axis=1) - intercepts.shape[1]
    yield unpaired, "every category of a nominal item needs both a slope and an intercept."
    yield np.nansum(np.abs(slopes), axis=1) == 0, "every slope is 0, so the item measures nothing."


def pack(table: pl.DataFrame) -> Packed:
    scale = column(table, "D")[:, None]
    slopes = numbered(table, "a")
    return pack_categories(scale * slopes, scale * numbered(table, "c")[:, : slopes.shape[1]])


def pack_categories(slopes: Floats, intercepts: Floats) -> Packed:
    """Pack the slopes and intercepts of the categories from 1 on."""
    slopes, intercepts = (np.pad(each[:, : intercepts.shape[1]], ((0, 0), (1, 0))) for each in (slopes, intercepts))
    rows = np.arange(len(slopes))
    slopes = np.where(np.isnan(intercepts), np.nan, slopes)
    highest, lowest = np.nanargmax(slopes, axis=1), np.nanargmin(slopes, axis=1)
    steepness = slopes[rows, highest] - slopes[rows, lowest]
    location = (intercepts[rows, lowest] - intercepts[rows, highest]) / steepness
    values = np.stack([slopes, intercepts], axis=2).reshape(len(rows), -1)
    return Packed(values, np.isfinite(intercepts).sum(axis=1), steepness, location)
