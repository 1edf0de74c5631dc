"""Whether each item's answers follow its curves: by summed score for complete data, and along theta for any other."""

from itertools import compress

import numpy as np
import polars as pl
from scipy import special

from stopwise._kernels import Floats
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, USELESS_ERROR, Evidence, Flag, significant
from stopwise.calibration.checks.invariance import LARGE_EFFECT
from stopwise.calibration.checks.summed_scores import ItemCounts, counts_by_score, s_x2

LARGE_RMSD = 0.03
_COMPLETE_SHARE, _FEWEST_ITEMS, _HIGHEST_SCORE = 0.9, 5, 500
_BANDS, _SMALLEST_BAND, _WAVES = 10, 10, 4


def check(evidence: Evidence, behind_anchors: Floats) -> tuple[pl.DataFrame, pl.DataFrame, list[Flag]]:
    """A row per item, the curves for the plots, and the flags. The last argument is the drift check's `people`."""
    likelihood, ids, sizes = evidence.estimates.likelihood, evidence.estimates.bank.ids, evidence.sizes
    complete = likelihood.lengths == len(sizes)
    has_useful_scores = len(sizes) >= _FEWEST_ITEMS and (sizes - 1).sum() <= _HIGHEST_SCORE
    if has_useful_scores and complete[likelihood.answered].mean() >= _COMPLETE_SHARE:
        name, counts = "s_x2", counts_by_score(evidence, likelihood.categories[complete])
        x2, df = np.array(s_x2(counts, sizes))
    else:
        name, counts = "curve_x2", ItemCounts(evidence.nodes, evidence.counts, evidence.expected)
        x2, df = np.array(_curve_x2(counts))
    # An anchor has no parameters of its own, and a common slope is nobody's unless only one item has it.
    df[: likelihood.free] -= likelihood.own[: likelihood.free].sum(axis=1)
    df[likelihood.sharing] -= len(likelihood.sharing) == 1
    untested = (df < 1) | (evidence.answers < FEWEST_ANSWERS)
    x2[untested] = df[untested] = np.nan
    p = special.chdtrc(df, x2)
    rmsd, curves = _in_bands(counts, evidence)
    statistics = dict.fromkeys(("s_x2", "s_x2_df", "curve_x2", "curve_x2_df"), np.full(len(p), np.nan))
    # An anchor was fitted to other people, so it is allowed as much as drift is, or else its own error. A curve fitted
    # to n people is off by the root of about .2 X² / n, and an X² of two parameters seldom reaches 10.
    tolerances = np.append([LARGE_RMSD] * likelihood.free, np.maximum(LARGE_EFFECT, np.sqrt(2 / behind_anchors)))
    flagged = significant(p) & (rmsd >= tolerances)
    statistics |= {name: x2, f"{name}_df": df, "p": p, "rmsd": rmsd, "flagged": flagged}
    fit = pl.DataFrame({"id": ids, "answers": evidence.answers, **statistics}, nan_to_null=True)
    fit = fit.with_columns(pl.col("answers", "s_x2_df", "curve_x2_df").cast(pl.Int64))
    flags = [
        Flag(
            "fit",
            "Answers that do not follow the fitted curve",
            "Look at the plots, and check the keys and wording. Then try another model, or leave out the worst.",
            [id],
            f"off by {distance:.0%}",
            distance / USELESS_ERROR,
        )
        for id, distance in compress(zip(ids, rmsd, strict=True), flagged)
    ]
    return fit, curves, flags


def _ranks(people: Floats) -> Floats:
    """For each item and level, the share of its people below the level's middle."""
    return (people.cumsum(axis=1) - people / 2) / np.maximum(people.sum(axis=1, keepdims=True), 1)


def _curve_x2(counts: ItemCounts) -> tuple[Floats, Floats]:
    """A score test for adding slow waves to each category's log odds, and how many were added.

    The waves are cosines of theta's rank, so no outlier has much leverage. The variance is what it would be if theta
    were known, which is too large, so the test errs towards passing an item.
    """
    _, observed, expected = counts
    people, (items, size, _) = expected.sum(axis=1), expected.shape
    waves = np.cos(np.pi * _ranks(people)[..., None] * np.arange(_WAVES))
    covariance = expected[:, :, None] * (np.eye(size)[..., None] - (expected / (people[:, None] + 1e-300))[:, None])
    information = np.einsum("icdn,inv,inw->icvdw", covariance, waves, waves, optimize=True)
    variances, directions = np.linalg.eigh(information.reshape(items, size * _WAVES, -1))
    gradient = np.einsum("is,ist->it", ((observed - expected) @ waves).reshape(items, -1), directions)
    # As with a cell that expects less than one person, a direction with less variance is far from normal.
    usable = variances >= 1
    return (gradient**2 / np.maximum(variances, 1)).sum(axis=1, where=usable), usable.sum(axis=1)


def _in_bands(counts: ItemCounts, evidence: Evidence) -> tuple[Floats, pl.DataFrame]:
    """The RMSDs and the curves, with each item's levels pooled into bands of about equally many people."""
    by_level = counts.observed.sum(axis=1)
    count = np.clip(by_level.sum(axis=1, keepdims=True) // _SMALLEST_BAND, 1, _BANDS)
    member = np.eye(_BANDS)[np.minimum(_ranks(by_level) * count, count - 1).astype(int)]
    observed, expected = counts.observed @ member, counts.expected @ member
    people = np.where(observed.sum(axis=1) > 0.5, observed.sum(axis=1), np.nan)
    # The RMSD is of the share of people at or below a category.
    squares = ((observed - expected).cumsum(axis=1)[:, :-1] ** 2).sum(axis=1) / people
    rmsd = np.sqrt(np.nansum(squares, axis=1) / np.nansum(people, axis=1) / (evidence.sizes - 1))
    curves = {
        "id": np.repeat(evidence.estimates.bank.ids, _BANDS),
        "theta": np.einsum("il,l,ilb->ib", by_level, counts.theta, member) / people,
        "people": people,
        "observed": evidence.categories @ observed / people,
        "expected": evidence.categories @ expected / people,
    }
    return rmsd, pl.DataFrame({name: each.ravel() for name, each in curves.items()}).drop_nans()
