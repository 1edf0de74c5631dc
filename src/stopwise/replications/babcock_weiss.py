"""Babcock and Weiss (2012): 14 termination conditions on four banks."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import stopwise as sw
from stopwise.replications import plots, terms
from stopwise.replications.outcome import Replication, beside, published
from stopwise.report import Section
from stopwise.rules import items, min_info, se, theta_change

# Each bank's size, and how many of its difficulties are uniform rather than normal.
BANKS = {"1": (500, 500), "2": (500, 150), "3": (100, 100), "4": (100, 50)}
CONDITIONS = {
    "SE1": se(0.385),
    "SE2": se(0.315),
    "SE3": se(0.22),
    "MI1": min_info(0.2),
    "MI2": min_info(0.1),
    "MI3": min_info(0.01),
    "MI_SE1": se(0.315) | min_info(0.1),
    "MI_SE2": se(0.22) | min_info(0.01),
    "DT1": items(11) & theta_change(0.05),
    "DT2": items(11) & theta_change(0.02),
}
WITH_TWINS = ("SE2", "MI2", "MI_SE1", "DT1")
POPULATION, _POINTS = "grid(-3, 3, 13)", 13
_STATISTICS = ["mean_length", "sd_length", "bias", "rmse"]
_METHOD = (
    "3PL with D = 1.702; maximum information from theta 0; ML on -4 to 4, stepping by 0.5 until the answers are mixed; "
    "SE from observed information; at most 100 items; {:,} examinees at each of 13 thetas, weighted by N(0, 1)."
)


def draw_bank(name: str, seed: int) -> "sw.Bank":
    (size, uniform), random = BANKS[name], np.random.default_rng([seed, int(name)])
    parameters = {
        "a": random.lognormal(-0.1, 0.3, size),
        "b": np.concatenate([random.uniform(-4, 4, uniform), random.normal(size=size - uniform)]),
        "c": np.where(random.random(size) < 0.5, random.uniform(0.1, 0.225, size), random.uniform(0.075, 0.35, size)),
    }
    return sw.read_bank(pl.DataFrame(parameters), D=1.702)


def design_for(bank: "sw.Bank") -> "sw.Design":
    return sw.Design(
        bank,
        estimator="ml",
        ml_fallback="step",
        standard_error="observed",
        theta_range=(-4, 4),
        min_items=1,
        max_items=100,
    )


def _weighted(by_theta: pl.DataFrame) -> pl.DataFrame:
    def mean(values: pl.Expr) -> pl.Expr:
        weight = (-0.5 * pl.col("theta") ** 2).exp()
        return (weight * values).sum() / weight.sum()

    length = pl.col("mean_length")
    # The SD is that of the weighted mixture, so it includes the variation between thetas.
    sd = (mean(pl.col("sd_length") ** 2 + length**2) - mean(length) ** 2).clip(0).sqrt()
    return by_theta.group_by("draw", "bank", "condition", maintain_order=True).agg(
        mean_length=mean(length), sd_length=sd, bias=mean(pl.col("bias")), rmse=mean(pl.col("rmse"))
    )


def _one_bank(name: str, seed: int, examinees: int, running: dict[str, Any]) -> pl.DataFrame:
    design = design_for(draw_bank(name, seed))

    def simulate(conditions: dict[str, Any]) -> pl.DataFrame:
        rules = list(dict.fromkeys(conditions.values()))
        table = sw.compare(
            design, rules, examinees=_POINTS * examinees, population=POPULATION, seed=seed, **running
        ).by_theta
        labels = pl.DataFrame({"condition": list(conditions), "rule": list(map(str, conditions.values()))})
        return labels.join(table, on="rule", maintain_order="left_right").select(
            pl.lit(seed).alias("draw"), pl.lit(name).alias("bank"), "condition", "rule", "theta", *_STATISTICS
        )

    variable = simulate(CONDITIONS)
    lengths = dict(_weighted(variable)["condition", "mean_length"].rows())
    return pl.concat([variable, simulate({f"{partner}F": items(round(lengths[partner])) for partner in WITH_TWINS})])


def run(seeds: Sequence[int], examinees: int, running: dict[str, Any]) -> Replication:
    by_theta = pl.concat(_one_bank(name, seed, examinees, running) for seed in seeds for name in BANKS)
    overall, table = _weighted(by_theta), pl.lit("Table 1").alias("table")
    printed = published("babcock-weiss-2012-table1").unpivot(
        _STATISTICS, index=["bank", "condition"], variable_name="statistic", value_name="printed"
    )
    drawn = overall.unpivot(_STATISTICS, index=["bank", "condition"], variable_name="statistic")
    cells = beside(
        printed.sort("bank", "condition", maintain_order=True).with_columns(table), drawn.with_columns(table)
    )
    results = {"overall": overall, "by_theta": by_theta}
    return Replication(
        "babcock-weiss-2012",
        cells,
        results,
        seeds,
        _METHOD.format(examinees),
        partial(_sections, results, cells, seeds[0]),
        terms.BABCOCK_WEISS,
    )


def _sections(results: dict[str, pl.DataFrame], cells: pl.DataFrame, seed: int) -> list[Section]:
    by_theta = results["by_theta"].group_by("bank", "condition", "theta").agg(pl.col(_STATISTICS).mean())
    compared, averaged = ["SE1", "SE2", "DT1", "SE2F", "DT1F"], "The mean over the draws."
    return [
        Section(
            "Published against replicated",
            "Each published cell against the mean of the draws. A bar is their range.",
            "agreement",
            [partial(plots.agreement, cells)],
        ),
        Section(
            "Figure 1: bank information",
            "The first draw.",
            "figure_1",
            [partial(plots.information, partial(draw_bank, seed=seed), BANKS, -4)],
        ),
        Section(
            "Figure 2: conditional bias in bank 1",
            averaged,
            "figure_2",
            [partial(plots.conditional, by_theta, ["1"], "bias", compared)],
        ),
        Section(
            "Figure 3: RMSE by mean length in bank 1",
            averaged,
            "figure_3",
            [partial(plots.error_by_length, results["overall"].filter(bank="1"))],
        ),
        Section(
            "Figure 4: conditional RMSE in banks 1 and 2",
            averaged,
            "figure_4",
            [partial(plots.conditional, by_theta, ["1", "2"], "rmse", compared)],
        ),
        Section(
            "Figure 5: conditional length in bank 4",
            averaged,
            "figure_5",
            [partial(plots.conditional, by_theta, ["4"], "mean_length", ["SE1", "SE2", "MI1", "MI2", "MI_SE1", "DT1"])],
        ),
    ]
