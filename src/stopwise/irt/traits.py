"""Several traits. An item's curves are those of one trait, along the direction of its slopes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints

MOST_TRAITS = 30
_LOGISTIC_SD = 1.702


@dataclass(frozen=True, eq=False)
class Traits:
    """What a bank of several traits adds to its parameters.

    Attributes:
        directions: A row per item, whose absolute values sum to 1. The item's `a` times this row is its slopes, and its
            thresholds lie on the scale of this row times theta.
        covariance: Of the traits in the population, whose means are 0.
    """

    names: tuple[str, ...]
    directions: Floats
    covariance: Floats

    @cached_property
    def is_battery(self) -> bool:
        """Whether each item measures only one trait."""
        return bool((np.count_nonzero(self.directions, axis=1) == 1).all())

    @cached_property
    def distinct_directions(self) -> tuple[Floats, Ints]:
        """The different directions, and which of them each item has."""
        _, firsts, which = np.unique(self.directions.round(9) + 0.0, axis=0, return_index=True, return_inverse=True)
        return np.ascontiguousarray(self.directions[firsts]), which.ravel()

    def of_items(self, rows: Ints) -> "Traits":
        return Traits(self.names, self.directions[rows], self.covariance)

    def projected(self, parameters: pl.DataFrame, trait: int) -> pl.DataFrame:
        """The items' parameters on one trait, with the others integrated out as in Ip (2010).

        That is exact for an item of this trait alone. For others it takes the logistic curve for a normal one.
        """
        if self.is_battery:
            return parameters
        with_trait = self.directions @ self.covariance[trait]
        weight = with_trait / self.covariance[trait, trait]
        variance = np.einsum("ij,jk,ik->i", self.directions, self.covariance, self.directions)
        unexplained = pl.lit(pl.Series(np.maximum(variance - weight * with_trait, 0)))
        flattening = (1 + unexplained * (pl.col("D") * pl.col("a") / _LOGISTIC_SD) ** 2).sqrt()
        weights = pl.lit(pl.Series(np.where(np.abs(weight) < 1e-3, 1e-3, weight)))
        return parameters.with_columns(pl.col("a") * weights / flattening, pl.col(r"^b\d*$") / weights)


def slopes_and_directions(slopes: Floats) -> tuple[Floats, Floats]:
    """Split rows of slopes into an `a` and a direction, whose largest part is positive so that parallel ones agree."""
    steepest = slopes[np.arange(len(slopes)), np.abs(slopes).argmax(axis=1)]
    a = np.abs(slopes).sum(axis=1) * np.sign(steepest)
    return a, slopes / np.where(a == 0, 1, a)[:, None] + 0.0
