"""Local dependence: pairs of items whose answers agree more than the trait explains."""

from itertools import compress

import numpy as np
import polars as pl
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from stopwise._kernels import Mask
from stopwise.calibration.checks.evidence import ALPHA, Flag, significant
from stopwise.calibration.checks.residuals import Residuals
from stopwise.irt.bank import Bank
from stopwise.irt.dependence import MOST_PARTNERS

LARGE_Q3 = 0.2
_CHANCE_ERRORS = 3
_OTHERS_LISTED = 20


def check(ids: list[str], residuals: Residuals) -> tuple[pl.DataFrame, list[Flag]]:
    """The flagged pairs and the next most significant, and a flag for each cluster that the flagged pairs join."""
    pairs = np.nonzero(np.triu(np.isfinite(residuals.z)))
    z, adjusted = residuals.z[pairs], residuals.adjusted_q3[pairs]
    p = special.ndtr(-z)
    flagged = significant(p) & (adjusted >= LARGE_Q3)
    listed = np.argsort(np.where(flagged, -np.inf, -z))[: flagged.sum() + _OTHERS_LISTED]
    first, second = pairs[0][listed], pairs[1][listed]
    table = pl.DataFrame(
        {
            "id": pl.Series(ids).gather(first),
            "other": pl.Series(ids).gather(second),
            "people": residuals.people[first, second].astype(np.int64),
            "q3": residuals.q3[first, second],
            "adjusted_q3": adjusted[listed],
            "p": p[listed],
            "flagged": flagged[listed],
        },
        nan_to_null=True,
    ).sort("flagged", "adjusted_q3", descending=True)
    joined = np.zeros_like(residuals.z)
    joined[pairs] = flagged
    _, clusters = connected_components(sparse.csr_array(joined))
    return table, [_flag(ids, residuals, clusters == each) for each in np.flatnonzero(np.bincount(clusters) > 1)]


def shrunk(bank: Bank, residuals: Residuals) -> pl.DataFrame:
    """Each item's strongest adjusted Q3s, with the noise of each pair shrunk away, for the bank to remember.

    The true values are taken to vary by what the pairs show beyond their noise, less what chance could show. A pair
    that stands out from all chance gets a variance of its own, so a few twins in a large bank keep their values.
    """
    q3, known = np.nan_to_num(residuals.adjusted_q3), np.isfinite(residuals.z) & (residuals.z != 0)
    noise, pairs = np.where(known, (q3 / np.where(known, residuals.z, 1)) ** 2, np.inf), max(known.sum() / 2, 2)
    precision = (noise**-2.0).sum() + 1e-300
    excess = np.where(known, q3**2 - noise, 0)
    common = (excess * noise**-2.0).sum() / precision - _CHANCE_ERRORS * 2 / np.sqrt(precision)
    variance = np.maximum(max(common, 0), q3**2 - 2 * np.log(pairs / ALPHA) * noise)
    rising = np.where(bank.direction[bank.items.first_code] > 0, -1, 1)
    correlations = q3 * variance / (variance + noise) * np.outer(rising, rising)
    partners = np.argsort(-np.abs(correlations), axis=1)[:, :MOST_PARTNERS]
    items, ids = np.repeat(np.arange(len(bank)), partners.shape[1]), pl.Series(bank.ids)
    found = {"id": ids[items], "other": ids[partners.ravel()], "correlation": correlations[items, partners.ravel()]}
    return pl.DataFrame(found).filter(pl.col("correlation") != 0)


def _flag(ids: list[str], residuals: Residuals, cluster: Mask) -> Flag:
    """k items whose residuals correlate q tell only as much as k / (1 + (k - 1) q) independent ones."""
    q3 = residuals.adjusted_q3[cluster][:, cluster]
    return Flag(
        "dependence",
        "A cluster of items that agree more than the trait explains",
        "The bank remembers this, and its tests keep such items apart.",
        list(compress(ids, cluster)),
        f"Q3 up to {np.nanmax(q3):.2f}",
        1 - 1 / (1 + np.nansum(q3.clip(0)) / len(q3)),
    )
