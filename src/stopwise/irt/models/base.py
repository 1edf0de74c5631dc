"""What a model provides."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints, Mask, inline

# Rows of the array that a model's curves function fills, with a column per category.
PROBABILITY, SCORE, CURVATURE = 0, 1, 2

LARGEST_LOGIT = 600.0


class Packed(NamedTuple):
    """A model's items in the form that its curves function takes."""

    values: Floats
    categories: Ints
    steepness: Floats
    """The most by which the log odds of two categories change per unit of theta."""
    location: Floats


Problem = tuple[Mask, str | Callable[[int], str]]
"""Which rows are wrong, and what to say about one of them, which may depend on the row."""


@dataclass(frozen=True)
class Model:
    """A model's name in a bank, and the way from its rows of the plain table to its curves function."""

    name: str
    curves: int
    problems: Callable[[pl.DataFrame], Iterator[Problem]]
    pack: Callable[[pl.DataFrame], Packed]


@inline
def logistic_pair(logit: float) -> tuple[float, float]:
    """The logistic function and its complement, each accurate however small."""
    small = math.exp(-min(abs(logit), LARGEST_LOGIT))
    large = 1.0 / (1.0 + small)
    return (large, small * large) if logit >= 0 else (small * large, large)


def column(table: pl.DataFrame, name: str, default: float = np.nan) -> Floats:
    values = table[name].to_numpy() if name in table.columns else np.full(table.height, np.nan)
    return np.where(np.isnan(values), default, values)


def numbered(table: pl.DataFrame, prefix: str) -> Floats:
    """Columns `prefix`1, `prefix`2, ... side by side, NaN where an item has no such category."""
    last = max((int(name[len(prefix) :]) for name in table.columns if re.fullmatch(prefix + r"\d+", name)), default=1)
    return np.column_stack([column(table, f"{prefix}{k}") for k in range(1, last + 1)])


def slope_problems(table: pl.DataFrame) -> Iterator[Problem]:
    slope = column(table, "a")
    yield np.isnan(slope), "the slope a is missing."
    yield slope == 0, "the slope a is 0, so the item measures nothing. Correct or remove it."


def gap_problems(values: Floats, prefix: str) -> Iterator[Problem]:
    blank = np.isnan(values)
    gaps = blank[:, 0] | (blank[:, :-1] & ~blank[:, 1:]).any(axis=1)
    yield gaps, lambda row: f"{prefix}{blank[row].argmax() + 1} is missing. Fill the categories from the first on."
