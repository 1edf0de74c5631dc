"""Differential item functioning: items that people of the same theta answer differently in different groups."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from stopwise.calibration.checks.evidence import FEWEST_ANSWERS, Evidence, Findings
from stopwise.calibration.checks.invariance import GroupScores, compare, described
from stopwise.calibration.estimation import Likelihood, estimate
from stopwise.calibration.fitted import FittedTrait
from stopwise.calibration.free_items import FreeItems
from stopwise.calibration.marginal import Patterns
from stopwise.files.answers.groups import Groups

_NO_ITEMS = FreeItems(np.array([], np.str_), np.array([], np.int64), np.array([]))
_COLUMNS = (
    dict.fromkeys(("id", "by", "group", "against"), pl.String())
    | {"answers": pl.Int64()}
    | dict.fromkeys(("shift", "slope_ratio", "effect", "x2", "p"), pl.Float64())
    | {"flagged": pl.Boolean()}
)


def check(trait: FittedTrait, divisions: Mapping[str, Groups]) -> tuple[pl.DataFrame, Findings]:
    """Each way of dividing the people is checked on its own."""
    parts = [
        _by(by, trait, pl.Series("group", names, pl.String).gather(places)) for by, (names, places) in divisions.items()
    ]
    table = pl.concat([pl.DataFrame(schema=_COLUMNS), *(table for table, _ in parts)])
    return table, [finding for _, findings in parts for finding in findings]


def _by(by: str, trait: FittedTrait, groups: pl.Series) -> tuple[pl.DataFrame, Findings]:
    """Of two groups the smaller is set against the larger; of more, each against the rest."""
    answered, unchecked = trait.estimates.likelihood.answered, f"DIF by {by} was not checked"
    sizes = groups.filter(answered).drop_nulls().value_counts().sort("count", "group", descending=[True, False])
    labels = sizes.filter(pl.col("count") >= FEWEST_ANSWERS)["group"].to_list()
    if len(labels) < 2:
        why = f"{unchecked}, since it needs two groups of at least {FEWEST_ANSWERS} people. Merge small groups."
        return pl.DataFrame(schema=_COLUMNS), [(None, why)]
    result = compare(_samples(trait, groups, labels))
    against = labels[0] if len(labels) == 2 else "the other groups"
    tables = [
        result.table(trait.bank.ids, index).with_columns(group=pl.lit(label))
        for index, label in enumerate(labels)
        if index or len(labels) > 2
    ]
    table = pl.concat(tables).with_columns(by=pl.lit(by), against=pl.lit(against)).select(*_COLUMNS)
    findings: Findings = [
        (id, _why(rows, by, f"{by} {against}" if len(labels) == 2 else "the others"))
        for (id,), rows in table.filter("flagged").sort("effect", descending=True).group_by("id", maintain_order=True)
    ]
    if small := sizes["group"][len(labels) :].to_list():
        named = ", ".join(small) if len(small) <= 5 else f"{len(small):,} groups"
        findings.append((None, f"{unchecked} for {named}, with fewer than {FEWEST_ANSWERS} people in each."))
    if table["p"].is_null().all():
        why = f"{unchecked}, since too few items have {FEWEST_ANSWERS} answers in each of two groups."
        findings.append((None, why))
    return table, findings


def _samples(trait: FittedTrait, groups: pl.Series, labels: list[str]) -> list[GroupScores]:
    """Each group's evidence, under its own mean and SD within each of the groups that were fitted."""
    index = groups.replace_strict(labels, range(len(labels)), default=-1, return_dtype=pl.Int64).to_numpy()
    cells = (index * trait.estimates.likelihood.group_count + trait.estimates.likelihood.groups)[index >= 0]
    categories, index, cells = trait.categories[index >= 0], index[index >= 0], np.unique(cells, return_inverse=True)[1]
    estimates = estimate(Likelihood(categories, _NO_ITEMS, trait.bank, cells))
    members = (index == group for group in range(len(labels)))
    patterns = (Patterns.of(categories[rows], trait.bank.categories, cells[rows]) for rows in members)
    return [GroupScores.of(Evidence.of(trait.bank, estimates, each)) for each in patterns]


def _why(rows: pl.DataFrame, by: str, against: str) -> str:
    differences = ", and ".join(
        f"{described(shift, ratio)} for {by} {group}"
        for group, shift, ratio in rows.select("group", "shift", "slope_ratio").rows()
    )
    return (
        f"At the same theta it is {differences}, compared with {against}. Review its wording, and leave it out unless "
        "the difference belongs to the trait."
    )
