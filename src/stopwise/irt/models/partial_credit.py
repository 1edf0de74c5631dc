"""Muraki's generalized partial credit model: log(P_k / P_(k-1)) = D a (theta - b_k).

It is the nominal model with evenly spaced slopes. The partial credit and rating scale models are its special cases.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise.irt.models.base import Packed, Problem, column, gap_problems, numbered, slope_problems
from stopwise.irt.models.nominal import pack_categories


def problems(table: pl.DataFrame) -> Iterator[Problem]:
    yield from slope_problems(table)
    yield from gap_problems(numbered(table, "b"), "b")


def pack(table: pl.DataFrame) -> Packed:
    slope, steps = (column(table, "D") * column(table, "a"))[:, None], numbered(table, "b")
    return pack_categories(slope * np.arange(1, steps.shape[1] + 1), -slope * np.cumsum(steps, axis=1))
