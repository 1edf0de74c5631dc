"""A comparison's tables for subgroups of people, and for screening."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.simulation.metrics.columns import metrics_of, of_each_trait
from stopwise.simulation.metrics.screening import CELLS, rates
from stopwise.simulation.run import Arm
from stopwise.simulation.sample import Sample
from stopwise.simulation.workers import Sums


def _of_each_trait(arm: Arm, sums: Sums) -> Iterator[tuple[dict[str, str], Sums]]:
    """With the labels of its rows."""
    for name, own in zip(arm.plan.trait_names, of_each_trait(sums), strict=True):
        yield {"rule": str(arm.stopping.rule), "trait": name}, own


def metrics_by_group(arms: Sequence[Arm], sums: Sequence[Sums], sample: Sample) -> pl.DataFrame:
    frames = []
    for arm, of_rule in zip(arms, sums, strict=True):
        for way, (by, names) in enumerate(sample.subgroups.items()):
            for labels, own in _of_each_trait(arm, of_rule["by_subgroup"][way]):
                metrics = {name: values[:-1] for name, values in metrics_of(own).items()}
                columns: dict[str, Any] = {**labels, "by": by, "group": pl.Series(names, dtype=pl.String), **metrics}
                frames.append(pl.DataFrame(columns, nan_to_null=True))
    table = pl.concat(frames, how="diagonal").cast({"examinees": pl.Int64}).filter(pl.col("examinees") > 0)
    return arms[0].plan.bank.as_shown(table)


def screening_table(arms: Sequence[Arm], sums: Sequence[Sums], sample: Sample, usual_standard: str) -> pl.DataFrame:
    frames = []
    for arm, of_rule in zip(arms, sums, strict=True):
        for place, (labels, own) in enumerate(_of_each_trait(arm, of_rule)):
            against = sample.criteria.get(arm.plan.trait_names[place], usual_standard)
            for index, cut in enumerate(arm.stopping.of_each_trait[place].cuts):
                about = labels | {
                    "cut": float(cut),
                    "cases": "below" if arm.cases_below else "above",
                    "against": against,
                }
                frames.append(_rows(about, None, [None], own["confusion"][:, index].sum(axis=0, keepdims=True)))
                for way, (by, names) in enumerate(sample.subgroups.items()):
                    counts = of_each_trait(of_rule["by_subgroup"][way])[place]["confusion"][:, index]
                    frames.append(_rows(about, by, names, counts).filter(pl.col("examinees") > 0))
    if not frames:
        return pl.DataFrame(schema={"rule": pl.String})
    table = arms[0].plan.bank.as_shown(pl.concat(frames))
    return table if sample.subgroups else table.drop("by", "group")


def _rows(about: dict[str, Any], by: str | None, names: list[str | None], counts: Ints) -> pl.DataFrame:
    who = {"by": pl.Series([by] * len(names), dtype=pl.String), "group": pl.Series(names, dtype=pl.String)}
    cells = {"examinees": np.sum(counts, axis=1), **dict(zip(CELLS, counts.T, strict=True))}
    return pl.DataFrame(about | who | cells | rates(counts), nan_to_null=True)
