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

    @property
    def everybody(self) -> tuple[float, float]:
        """The mean and SD of all the groups together."""
        return self.problem.everybody(self.values) if self.problem.anchors else (0.0, 1.0)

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

    def covariances_by_row(self) -> Floats:
        """For each row of the values, that of its slots while the largest group is fixed. A fixed slot has none."""
        rows, columns = self.problem.places[:, :, None], self.problem.places[:, None]
        blocks = np.nan if self.covariance is None else self.covariance[rows, columns]
        return np.where((rows >= 0) & (columns >= 0), blocks, 0)

    def _item_covariances(self) -> Floats:
        """On the bank's scale. Without anchors its origin and unit are everybody's, and so have errors of their own."""
        problem, blocks = self.problem, self.covariances_by_row()
        if problem.anchors or self.covariance is None:
            return blocks[: problem.free]
        (means, sds), shares = self.populations.T, problem.people / problem.people.sum()
        # The derivatives of the origin and of the log of the unit. A last column takes those by the fixed slots.
        scale, (of_means, of_sds) = np.zeros((2, problem.size + 1)), problem.places[problem.free :, :2].T
        scale[0, of_means], scale[1, of_means], scale[1, of_sds] = shares, shares * means, shares * sds**2
        with_scale = np.pad(scale[:, :-1] @ self.covariance, ((0, 0), (0, 1)))
        moves = problem.origin_and_unit(self.values)
        mixed = np.einsum("krs,krt->rst", moves, with_scale[:, problem.places])
        blocks += mixed + mixed.transpose(0, 2, 1) + np.einsum("krs,kl,lrt->rst", moves, with_scale @ scale.T, moves)
        return blocks[: problem.free]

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
