"""Local dependence: pairs of items whose answers agree more than the trait explains."""

import numpy as np
import polars as pl
from scipy import special

from stopwise.calibration.checks.evidence import Findings, significant
from stopwise.calibration.checks.residuals import Residuals

LARGE_Q3 = 0.2
_OTHERS_LISTED, _PARTNERS_NAMED = 20, 3


def check(ids: list[str], residuals: Residuals) -> tuple[pl.DataFrame, Findings]:
    """The flagged pairs and the next most significant, and a finding for each item of a flagged pair."""
    pairs = np.nonzero(np.triu(np.isfinite(residuals.z)))
    z, adjusted = residuals.z[pairs], residuals.adjusted_q3[pairs]
    p = special.ndtr(-z)
    flagged = significant(p) & (adjusted >= LARGE_Q3)
    listed = np.lexsort((-z, ~flagged))[: flagged.sum() + _OTHERS_LISTED]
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
    partners: dict[str, list[str]] = {}
    for id, other, q3 in table.filter("flagged").select("id", "other", "adjusted_q3").rows():
        partners.setdefault(id, []).append(f"{other} (adjusted Q3 {q3:.2f})")
        partners.setdefault(other, []).append(f"{id} (adjusted Q3 {q3:.2f})")
    return table, [(id, _why(others)) for id, others in partners.items()]


def _why(others: list[str]) -> str:
    named = ", ".join(others[:_PARTNERS_NAMED])
    if len(others) > _PARTNERS_NAMED:
        named += f" and {len(others) - _PARTNERS_NAMED} others"
    return (
        f"Its answers agree with those to {named} more than the trait explains, so a test that gives them together "
        "overstates its precision. Keep one of them, or make them enemies."
    )
