"""Babcock and Weiss (2012): 14 termination conditions on four banks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import stopwise as sw
from stopwise.replications import plots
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
_TERMS = {
    "bank 1": "500 items, with difficulties spread evenly from -4 to 4.",
    "bank 2": "500 items, 150 spread evenly and the rest gathered around a difficulty of 0.",
    "bank 3": "100 items, with difficulties spread evenly from -4 to 4.",
    "bank 4": "100 items, half spread evenly and half gathered around a difficulty of 0.",
    "SE1": "Stop at a standard error of 0.385, which is a reliability of about 0.85.",
    "SE2": "Stop at a standard error of 0.315, which is a reliability of about 0.90.",
    "SE3": "Stop at a standard error of 0.22, which is a reliability of about 0.95.",
    "MI1": "Minimum information: stop when no unused item offers 0.2 at the estimate.",
    "MI2": "Minimum information: stop when no unused item offers 0.1 at the estimate.",
    "MI3": "Minimum information: stop when no unused item offers 0.01 at the estimate.",
    "MI_SE1": "Stop at a standard error of 0.315, or when no unused item offers information of 0.1.",
    "MI_SE2": "Stop at a standard error of 0.22, or when no unused item offers information of 0.01.",
    "DT1": "Delta theta: from item 11 on, stop when an answer moves the estimate by less than 0.05.",
    "DT2": "Delta theta: from item 11 on, stop when an answer moves the estimate by less than 0.02.",
    "SE2F": "A fixed length: the mean length of stopping at a standard error of 0.315 (SE2).",
    "MI2F": "A fixed length: the mean length of stopping at information below 0.1 (MI2).",
    "MI_SE1F": "A fixed length: the mean length of stopping at SE 0.315 or information 0.1 (MI_SE1).",
    "DT1F": "A fixed length: the mean length of stopping at a change below 0.05 (DT1).",
    "mean_length": "The mean number of items in a test.",
    "sd_length": "The standard deviation of the number of items.",
    "bias": "The mean of the estimate minus the true theta.",
    "rmse": "The root mean squared error of the estimate.",
}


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
    density, length = (-0.5 * pl.col("theta") ** 2).exp(), pl.col("mean_length")
    mean = (density / density.sum()).dot
    # The SD is that of the weighted mixture, so it includes the variation between thetas.
    sd = (mean(pl.col("sd_length") ** 2 + length**2) - mean(length) ** 2).clip(0).sqrt()
    return by_theta.group_by("draw", "bank", "condition", maintain_order=True).agg(
        mean_length=mean(length), sd_length=sd, bias=mean("bias"), rmse=mean("rmse")
    )


def _one_bank(name: str, seed: int, examinees: int, running: dict[str, Any]) -> pl.DataFrame:
    design = design_for(draw_bank(name, seed))

    def simulate(conditions: dict[str, Any]) -> pl.DataFrame:
        rules = list(dict.fromkeys(conditions.values()))
        table = sw.compare(
            design, rules, examinees=_POINTS * examinees, population=POPULATION, seed=seed, **running
        ).by_theta
        labels = pl.DataFrame(
            {"draw": seed, "bank": name, "condition": list(conditions), "rule": map(str, conditions.values())}
        )
        return labels.join(table.select("rule", "theta", *_STATISTICS), on="rule", maintain_order="left_right")

    variable = simulate(CONDITIONS)
    lengths = dict(_weighted(variable)["condition", "mean_length"].rows())
    return pl.concat([variable, simulate({f"{partner}F": items(round(lengths[partner])) for partner in WITH_TWINS})])


def _cells(table: pl.DataFrame) -> pl.DataFrame:
    cells = table.unpivot(_STATISTICS, index=["bank", "condition"], variable_name="statistic")
    return cells.with_columns(table=pl.lit("Table 1"))


def run(seeds: Sequence[int], examinees: int, running: dict[str, Any]) -> Replication:
    by_theta = pl.concat(_one_bank(name, seed, examinees, running) for seed in seeds for name in BANKS)
    overall = _weighted(by_theta)
    printed = published("babcock-weiss-2012-table1")
    cells = beside(_cells(printed).sort("bank", "condition", maintain_order=True), _cells(overall))
    first_banks = {name: draw_bank(name, seeds[0]) for name in BANKS}
    results = {"overall": overall, "by_theta": by_theta}
    return Replication(
        "babcock-weiss-2012",
        cells,
        results,
        seeds,
        _METHOD.format(examinees),
        [*plots.opening_sections(cells, first_banks, -4), *_sections(by_theta, overall)],
        _TERMS,
    )


def _sections(by_theta: pl.DataFrame, overall: pl.DataFrame) -> Iterator[Section]:
    conditional = partial(plots.conditional, by_theta.group_by("bank", "condition", "theta").agg(pl.mean(*_STATISTICS)))
    compared = ["SE1", "SE2", "DT1", "SE2F", "DT1F"]
    figures = {
        "conditional bias in bank 1": partial(conditional, ["1"], "bias", compared),
        "RMSE by mean length in bank 1": partial(plots.error_by_length, overall.filter(bank="1")),
        "conditional RMSE in banks 1 and 2": partial(conditional, ["1", "2"], "rmse", compared),
        "conditional length in bank 4": partial(
            conditional, ["4"], "mean_length", ["SE1", "SE2", "MI1", "MI2", "MI_SE1", "DT1"]
        ),
    }
    for number, (title, draw) in enumerate(figures.items(), start=2):
        yield Section(f"Figure {number}: {title}", "The mean over the draws.", f"figure_{number}", [draw])
