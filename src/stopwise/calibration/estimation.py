"""Marginal maximum likelihood (Bock & Aitkin, 1981), with standard errors from the observed information."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.linalg import lapack

from stopwise._kernels import Floats, Mask
from stopwise.calibration.marginal import posteriors
from stopwise.calibration.problem import STEP, Evaluation, Problem, nudged
from stopwise.calibration.search import search

__all__ = ["Estimates", "Problem", "estimate"]


@dataclass(frozen=True)
class Estimates:
    """The outcome of `estimate`.

    Attributes:
        unsettled: For each free item, whether its parameters were still moving, or had run to their limits.
    """

    problem: Problem
    values: Floats
    at: Evaluation
    unsettled: Mask

    @property
    def log_likelihood(self) -> float:
        return self.at.log_likelihood

    @property
    def populations(self) -> Floats:
        """A row per group: its mean and SD."""
        return np.column_stack(self.problem.populations(self.values))

    @cached_property
    def parameters(self) -> pl.DataFrame:
        """Of the free items, in the plain layout without ids."""
        return self.problem.forms.parameters(self.values[: self.problem.free])

    @cached_property
    def covariance(self) -> Floats | None:
        """Of the parameters in `problem.places`; None if the answers do not determine them."""
        information = self.problem.observed_information(self.values, self.at)
        factor, failed = lapack.dpotrf(information.T, overwrite_a=True)
        if failed or not np.isfinite(factor).all():
            return None
        upper_half, _ = lapack.dpotri(factor, overwrite_c=True)
        return np.asarray(upper_half + np.triu(upper_half, 1).T)

    def _item_covariances(self) -> Floats:
        """For each free item, that of its slots. One that is not estimated has none."""
        places = self.problem.places[: self.problem.free]
        rows, columns = places[:, :, None], places[:, None]
        blocks = np.nan if self.covariance is None else self.covariance[rows, columns]
        return np.where((rows >= 0) & (columns >= 0), blocks, 0)

    @cached_property
    def standard_errors(self) -> pl.DataFrame:
        """A column such as `a_se` for each parameter, by the delta method."""
        covariances, columns = self._item_covariances(), {}
        for name, moved in self.problem.forms.natural(nudged(self.values[: self.problem.free])).items():
            derivatives = (moved[1:] - moved[0]) / STEP
            columns[f"{name}_se"] = np.sqrt(np.einsum("sr,rst,tr->r", derivatives, covariances, derivatives))
        return pl.DataFrame(columns, nan_to_null=True)

    def posteriors(self) -> Floats:
        """A row of weights on `problem.nodes` for each person."""
        return posteriors(self.problem.patterns, self.at.table)


def estimate(problem: Problem) -> Estimates:
    values, at, moving = search(problem)
    at_limit = (np.abs(values[: problem.free]) > problem.forms.limits).any(axis=1)
    return Estimates(problem, values, at, moving[: problem.free] | at_limit)
