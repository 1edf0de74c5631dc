"""Whether each item's answers follow its curves: by summed score for complete data, and along theta for any other."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from stopwise._kernels import Floats
from stopwise.calibration.checks import summed_scores
from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence, Findings, significant
from stopwise.calibration.checks.invariance import LARGE_EFFECT
from stopwise.calibration.checks.summed_scores import ItemCounts
from stopwise.calibration.likelihood import Likelihood

LARGE_RMSD = 0.03
_COMPLETE_SHARE, _FEWEST_ITEMS, _HIGHEST_SCORE = 0.9, 5, 500
_BANDS, _SMALLEST_BAND, _WAVES = 10, 10, 4


def check(evidence: Evidence, behind_anchors: Floats) -> tuple[pl.DataFrame, pl.DataFrame, Findings]:
    """A row per item, the curves for the plots, and the findings. The last argument is the drift check's `people`."""
    likelihood, ids = evidence.estimates.likelihood, evidence.bank.ids
    complete = _complete_rows(likelihood)
    if complete is None:
        name, test, tables = "curve_x2", _curve_x2, list(_along_theta(evidence))
    else:
        name, test, tables = "s_x2", summed_scores.s_x2, list(summed_scores.tables(evidence, complete))
    x2, df = np.array([test(table) for table in tables], dtype=float).T
    # An anchor has no parameters of its own, and a common slope is nobody's unless only one item has it.
    df[: likelihood.free] -= likelihood.own[: likelihood.free].sum(axis=1)
    df[likelihood.sharing] -= len(likelihood.sharing) == 1
    untested = (df < 1) | (evidence.answers < FEWEST_ANSWERS)
    x2[untested] = df[untested] = np.nan
    p = special.chdtrc(df, x2)
    banded = [_in_bands(table) for table in tables]
    rmsd = np.array([_rmsd(table) for table in banded])
    statistics = dict.fromkeys(("s_x2", "s_x2_df", "curve_x2", "curve_x2_df"), np.full(len(p), np.nan))
    flagged = significant(p) & (rmsd >= _tolerances(likelihood.free, behind_anchors))
    statistics |= {name: x2, f"{name}_df": df, "p": p, "rmsd": rmsd, "flagged": flagged}
    fit = pl.DataFrame({"id": ids, "answers": evidence.answers, **statistics}, nan_to_null=True)
    fit = fit.with_columns(pl.col("answers", "s_x2_df", "curve_x2_df").cast(pl.Int64))
    findings: Findings = [
        (
            id,
            f"Its answers do not follow the fitted curve: they are typically {100 * distance:.0f} percentage points "
            "off. Look at its plot, check its key and wording, and then try another model or leave it out.",
        )
        for id, distance in fit.filter("flagged").select("id", "rmsd").rows()
    ]
    return fit, _curves(ids, banded), findings


def _complete_rows(likelihood: Likelihood) -> NDArray[np.int8] | None:
    """The people who answered everything, if they are nearly all and their summed scores are of use."""
    sizes = likelihood.sizes
    complete = likelihood.lengths == len(sizes)
    is_of_use = len(sizes) >= _FEWEST_ITEMS and (sizes - 1).sum() <= _HIGHEST_SCORE
    return (
        likelihood.categories[complete]
        if is_of_use and complete[likelihood.answered].mean() >= _COMPLETE_SHARE
        else None
    )


def _tolerances(free: int, behind_anchors: Floats) -> Floats:
    """An anchor was fitted to other people, so it is allowed as much as drift is, or else its own error.

    A curve fitted to n people is off by the root of about .2 X² / n, and an X² of two parameters seldom reaches 10.
    """
    of_anchors = np.maximum(LARGE_EFFECT, np.sqrt(2 / behind_anchors))
    return np.append(np.full(free, LARGE_RMSD), of_anchors)


def _along_theta(evidence: Evidence) -> Iterator[ItemCounts]:
    starts = evidence.bank.items.first_code[1:]
    for observed, expected in zip(np.split(evidence.counts, starts), np.split(evidence.expected, starts), strict=True):
        yield ItemCounts(evidence.nodes, observed.T, expected.T)


def _ranks(people: Floats) -> Floats:
    """For each row, the share of people below its middle."""
    return np.asarray((np.cumsum(people) - people / 2) / max(people.sum(), 1))


def _curve_x2(table: ItemCounts) -> tuple[float, int]:
    """A score test for adding slow waves to each category's log odds, and how many were added.

    The waves are cosines of theta's rank, so no outlier has much leverage. The variance is what it would be if theta
    were known, which is too large, so the test errs towards passing an item.
    """
    people = table.expected.sum(axis=1)
    waves = np.cos(np.pi * np.outer(_ranks(people), np.arange(_WAVES)))
    chances = table.expected / np.maximum(people, 1e-300)[:, None]
    covariance = table.expected[:, :, None] * (np.eye(chances.shape[1]) - chances[:, None])
    gradient = ((table.observed - table.expected).T @ waves).ravel()
    information = np.tensordot(covariance, waves[:, :, None] * waves[:, None], (0, 0)).transpose(0, 2, 1, 3)
    variances, directions = np.linalg.eigh(information.reshape(len(gradient), -1))
    # As with a cell that expects less than one person, a direction with less variance is far from normal.
    usable = variances >= 1
    return float(((gradient @ directions[:, usable]) ** 2 / variances[usable]).sum()), int(usable.sum())


def _in_bands(table: ItemCounts) -> ItemCounts:
    """With rows pooled into bands of about equally many people."""
    people = table.observed.sum(axis=1)
    count = int(np.clip(people.sum() // _SMALLEST_BAND, 1, _BANDS))
    member = np.minimum(_ranks(people) * count, count - 1).astype(int) == np.arange(count)[:, None]
    member = member[member @ people > 0.5].astype(float)
    return ItemCounts(
        member @ (people * table.theta) / (member @ people), member @ table.observed, member @ table.expected
    )


def _rmsd(table: ItemCounts) -> float:
    """The root mean squared difference in the share of people at or below a category."""
    if not len(table.theta):
        return np.nan
    people = table.observed.sum(axis=1)
    gaps = np.cumsum(table.observed - table.expected, axis=1)[:, :-1] / people[:, None]
    return float(np.sqrt(people @ (gaps**2).mean(axis=1) / people.sum()))


def _curves(ids: list[str], tables: list[ItemCounts]) -> pl.DataFrame:
    parts = []
    for theta, observed, expected in tables:
        people, categories = observed.sum(axis=1), np.arange(observed.shape[1])
        parts.append([theta, people, observed @ categories / people, expected @ categories / people])
    id = pl.Series("id", ids).gather(np.repeat(np.arange(len(ids)), [len(each.theta) for each in tables]))
    return pl.DataFrame(np.hstack(parts), ["theta", "people", "observed", "expected"], orient="col").insert_column(
        0, id
    )
