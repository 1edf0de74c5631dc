"""Marginal maximum likelihood (Bock & Aitkin, 1981), with standard errors from the observed information."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.linalg import lapack

from stopwise._kernels import Floats, Mask
from stopwise.calibration.likelihood import STEP, Evaluation, Likelihood, nudged
from stopwise.calibration.marginal import Expectation, expect
from stopwise.irt.bank import Bank


@dataclass(frozen=True)
class Estimates:
    """One trait's items and groups, where the search for the maximum ended.

    Attributes:
        moving: For each row of the values, whether it had not yet settled.
    """

    likelihood: Likelihood
    values: Floats
    at: Evaluation
    moving: Mask

    @property
    def unsettled(self) -> Mask:
        """For each free item, whether its parameters were still moving, or had run to their limits."""
        excess, _ = self.likelihood.beyond_limits(self.values)
        return (self.moving | excess.any(axis=1))[: self.likelihood.free]

    @cached_property
    def expectation(self) -> Expectation:
        """Without the answers that stand in for unused categories."""
        return expect(self.likelihood.patterns, self.at.table, keep=True)

    @property
    def on_trait(self) -> str:
        """For a message: such as " on pain", or nothing if there is only one trait."""
        return self.likelihood.trait and f" on {self.likelihood.trait}"

    @cached_property
    def bank(self) -> Bank:
        """The free items and then the anchors."""
        tables = [self.parameters] if self.likelihood.free else []
        tables += [self.likelihood.anchors.parameters] if self.likelihood.anchors else []
        return Bank(pl.concat(tables, how="diagonal"))

    @property
    def populations(self) -> Floats:
        """A row per group: its mean and SD."""
        return np.column_stack(self.likelihood.populations(self.values))

    @property
    def everybody(self) -> tuple[float, float]:
        """The mean and SD of all the groups together."""
        return self.likelihood.everybody(self.values) if self.likelihood.anchors else (0.0, 1.0)

    @cached_property
    def parameters(self) -> pl.DataFrame:
        """Of the free items, in the plain layout."""
        return self.likelihood.items.parameters(self.values[: self.likelihood.free])

    def information(self) -> Floats:
        return self.likelihood.observed_information(self.values, self.at, self.expectation.posteriors)

    @cached_property
    def covariance(self) -> Floats | None:
        """Of the parameters in `likelihood.places`; None if the answers do not determine them."""
        factor, failed = lapack.dpotrf(self.information().T, overwrite_a=True)
        if failed or not np.isfinite(factor).all():
            return None
        upper_half, _ = lapack.dpotri(factor, overwrite_c=True)
        return upper_half + np.triu(upper_half, 1).T

    def covariances_by_row(self) -> Floats:
        """For each row of the values, that of its slots while the largest group is fixed. A fixed slot has none."""
        rows, columns = self.likelihood.places[:, :, None], self.likelihood.places[:, None]
        blocks = np.nan if self.covariance is None else self.covariance[rows, columns]
        return np.where((rows >= 0) & (columns >= 0), blocks, 0)

    def _item_covariances(self) -> Floats:
        """On the bank's scale. Without anchors its origin and unit are everybody's, and so have errors of their own."""
        likelihood, blocks = self.likelihood, self.covariances_by_row()
        if likelihood.anchors or self.covariance is None:
            return blocks[: likelihood.free]
        (means, sds), shares = self.populations.T, likelihood.people / likelihood.people.sum()
        # The derivatives of the origin and of the log of the unit. A last column takes those by the fixed slots.
        scale, (of_means, of_sds) = np.zeros((2, likelihood.size + 1)), likelihood.places[likelihood.free :, :2].T
        scale[0, of_means], scale[1, of_means], scale[1, of_sds] = shares, shares * means, shares * sds**2
        with_scale = np.pad(scale[:, :-1] @ self.covariance, ((0, 0), (0, 1)))
        moves = likelihood.origin_and_unit(self.values)
        mixed = np.einsum("krs,krt->rst", moves, with_scale[:, likelihood.places])
        blocks += mixed + mixed.transpose(0, 2, 1) + np.einsum("krs,kl,lrt->rst", moves, with_scale @ scale.T, moves)
        return blocks[: likelihood.free]

    @cached_property
    def standard_errors(self) -> pl.DataFrame:
        """A column such as `a_se` for each parameter, by the delta method."""
        covariances, columns = self._item_covariances(), {}
        for name, moved in self.likelihood.items.natural(nudged(self.values[: self.likelihood.free])).items():
            derivatives = (moved[1:] - moved[0]) / STEP
            columns[f"{name}_se"] = np.sqrt(np.einsum("sr,rst,tr->r", derivatives, covariances, derivatives))
        return pl.DataFrame(columns, nan_to_null=True)

    @cached_property
    def thetas(self) -> Floats:
        """Each person's EAP estimate."""
        return self.expectation.posteriors @ self.likelihood.nodes
