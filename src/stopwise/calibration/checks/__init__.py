"""The checks on a calibration. Each flags what is significant, given the number of tests, and also large."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import polars as pl

from stopwise.calibration.checks import dependence, dif, dimension, drift, item_fit
from stopwise.calibration.checks.evidence import Evidence, table_of_flags
from stopwise.calibration.checks.residuals import Residuals
from stopwise.calibration.estimation import Estimates
from stopwise.files.answers.groups import Groups
from stopwise.progress import working


@dataclass(frozen=True)
class Checks:
    """What the checks measured and found. A `p` is for one test alone; `flagged` allows for their number.

    Attributes:
        item_fit: A row per item: `id`, `answers`, `s_x2` and `s_x2_df` for complete data or else `curve_x2` and
            `curve_x2_df`, `p`, `rmsd` and `flagged`.
        curves: Up to ten rows per item: `id`, `theta`, `people`, and the mean category, `observed` and `expected`.
        dependence: The flagged pairs and the 20 next most significant: `id`, `other`, `people`, `q3`, `adjusted_q3`,
            `p` and `flagged`.
        depends: What the bank's column of that name is made from: `id`, `other` and the shrunk `correlation`.
        dimension: A row per trait: `trait`, `eigenvalue`, `residual_correlation`, `beyond_chance` and `flagged`.
        dif: A row per item and group: `id`, the column `by`, `group`, `against`, `answers`, `shift`, `slope_ratio`,
            `effect`, `x2`, `p` and `flagged`. A positive shift means that the item is harder for the group.
        drift: A row per anchor, like `dif` without `by`, `group` and `against`.
        flags: A row for each item or cluster that is flagged, and for each doubt about the whole test.
    """

    item_fit: pl.DataFrame
    curves: pl.DataFrame
    dependence: pl.DataFrame
    depends: pl.DataFrame
    dimension: pl.DataFrame
    dif: pl.DataFrame
    drift: pl.DataFrame
    flags: pl.DataFrame

    @classmethod
    def joined(cls, parts: Sequence["Checks"]) -> "Checks":
        """Those of several traits as one."""
        return cls(*(pl.concat([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@working("checking the items")
def check(estimates: Estimates, divisions: Mapping[str, Groups] | None = None) -> Checks:
    """Run every check, that of DIF for each of the named `divisions` of the people."""
    evidence = Evidence(estimates)
    residuals = Residuals.of(evidence)
    anchors, moved = drift.check(evidence)
    fit, curves, misfits = item_fit.check(evidence, anchors["people"].to_numpy())
    pairs, dependent = dependence.check(estimates.bank.ids, residuals)
    contrast, second_dimension = dimension.check(estimates, residuals)
    by_group, unfair = dif.check(estimates, divisions or {})
    flags = table_of_flags([*second_dimension, *moved, *unfair, *misfits, *dependent])
    anchors = anchors.select(pl.exclude("by", "group", "against", "freed", "people"))
    return Checks(fit, curves, pairs, dependence.shrunk(estimates.bank, residuals), contrast, by_group, anchors, flags)
