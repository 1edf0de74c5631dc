"""Whether a study's results rest on items that `inspect` suspects."""

import numpy as np
import polars as pl

from stopwise.design.left_out import SUSPECTS, left_out_of, suspects_in
from stopwise.report import Comparison
from stopwise.spelling import spelled


def remark(study: Comparison) -> str:
    """Two sentences if more than half of the items given, over all rules, are suspect; otherwise nothing."""
    bank = study.design.bank
    found = suspects_in(bank, study.design.settings)
    counts = np.sum([sums["exposure"] for sums in study.sums], axis=0)
    found = found.with_columns(given=counts[bank.indexes(found["id"])])
    suspect = found.unique("id")["given"].sum()
    if suspect <= counts.sum() / 2:
        return ""
    by_problem = found.group_by("problem", maintain_order=True).agg(pl.col("given").sum())
    commonest = by_problem.sort("given", descending=True, maintain_order=True)["problem"][0].partition(":")[0]
    if found["id"].n_unique() == len(bank):
        way_out = "That is so of every item in the bank, so check that it was read on the right scale."
    elif left_out_of(bank):
        way_out = f"Check them, or add {SUSPECTS} to the list in {spelled('leave_out')}."
    else:
        way_out = f"Check them, or leave them out with {spelled(leave_out=SUSPECTS)}."
    return (
        f"{suspect / counts.sum():.0%} of the items given are ones that inspect suspects (most often: {commonest}), "
        f"so real tests may be less precise than these. {way_out}"
    )
