"""Whether one trait is enough: the first principal component of what it leaves unexplained."""

from itertools import compress

import numpy as np
import polars as pl
from scipy import linalg

from stopwise.calibration.checks.evidence import Flag
from stopwise.calibration.checks.residuals import Residuals
from stopwise.calibration.estimation import Estimates

LARGE_EIGENVALUE, LARGE_CORRELATION = 2.0, 0.03
_LARGE_LOADING = 0.4
"""As a share of the largest."""
_COLUMNS = pl.Schema(
    {"trait": str, "eigenvalue": float, "residual_correlation": float, "beyond_chance": bool, "flagged": bool}
)


def check(estimates: Estimates, residuals: Residuals) -> tuple[pl.DataFrame, list[Flag]]:
    """One row, with nulls if too few pairs were answered together.

    The component is that of the pairs' z values, so that a pair seldom seen counts for little. If they are noise, their
    largest eigenvalue is near the edge of Marchenko and Pastur's law. The limit leaves a margin above that.
    """
    trait, tested = estimates.likelihood.trait, np.isfinite(residuals.z)
    partners = tested.sum(axis=1).max()
    if partners < 2:
        return pl.DataFrame([(trait, None, None, None, False)], _COLUMNS, orient="row"), []
    last = len(tested) - 1
    (largest,), vectors = linalg.eigh(np.where(tested, residuals.z, 0), subset_by_index=(last, last))
    loadings, people = vectors[:, 0], residuals.people[tested]
    edge = 2 * np.sqrt(partners) + estimates.likelihood.lengths.max() * np.mean(people**-0.5)
    beyond_chance = bool(largest > 1.1 * edge + 1)
    # Fitting the correlations that were seen gives the eigenvalue that the whole matrix would have.
    pattern = np.outer(loadings, loadings)[tested]
    scale = (people * pattern) @ residuals.adjusted_q3[tested] / ((people * pattern) @ pattern)
    concentration = (loadings**4).sum()
    eigenvalue, correlation = float(1 + scale * (1 - concentration)), float(scale * concentration)
    flagged = beyond_chance and eigenvalue >= LARGE_EIGENVALUE and correlation >= LARGE_CORRELATION
    row = pl.DataFrame([(trait, eigenvalue, correlation, beyond_chance, flagged)], _COLUMNS, orient="row")
    flag = Flag(
        "dimension",
        "Items that a second trait sets apart from the rest",
        "If they differ in content, calibrate them as a trait of their own, or balance them with a blueprint.",
        list(compress(estimates.bank.ids, loadings / max(loadings, key=abs) > _LARGE_LOADING)),
        f"eigenvalue {eigenvalue:.1f}{estimates.on_trait}",
        1 - 1 / eigenvalue,
    )
    return row, [flag] * flagged
