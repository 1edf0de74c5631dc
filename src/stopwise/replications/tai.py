"""Tai, DeWeese and Weiss (2025): forecasts of the final SE, and curtailment by them, on three banks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import stopwise as sw
from stopwise.replications import plots
from stopwise.replications.outcome import KEYS, STAND_IN, Replication, beside, published
from stopwise.report import Section
from stopwise.report.pages.forecasts import MEASURES, METHODS, TITLES, by_position, se_by_length
from stopwise.rules import curtail_clt, se

TARGETS = {
    "high": {20: 0.26, 30: 0.23, 40: 0.20},
    "low": {20: 0.33, 30: 0.30, 40: 0.27},
    STAND_IN: {15: 0.43, 20: 0.40, 25: 0.37},
}
_PROJECTIONS = ("mi", "mpwi-n", "mpwi-u")
_TABLES = {"mae": "Table 6", "bias": "Table 7", "ppv": "Table 8", "tpr": "Table 9", "fpr": "Table 10"}
_METHOD = (
    "3PL with D = 1.7, and 100 made-up graded items after the paper's Table 2 with D = 1; maximum information from "
    "theta 0; ML on -4 to 4, MAP until the answers are mixed; observed information; {:,} examinees at each theta. The "
    "paper does not say which projection its length reductions use; they are compared with mi."
)
# N stands for a number.
_TERMS = {
    "high": "The high-information bank: 200 right-or-wrong items with slopes around 1.25.",
    "low": "The low-information bank: 200 right-or-wrong items with slopes around 0.8.",
    "polytomous stand-in": "100 made-up graded items, in place of the paper's real bank, which is not public.",
    **METHODS,
    "theta N": "Examinees whose true theta is N.",
    "item N": "The forecast made after N answers, in a test of at most 20 items.",
    "N items": "A test of at most N items.",
    **MEASURES,
    "length_reduction_pct": "The items that curtailment saves, as a percentage of the longest test.",
    "curtailed_pct": "The percentage of tests that curtailment ends.",
    "base_rate_pct": "The percentage of examinees who miss the target SE after 20 items.",
}


def draw_bank(name: str, seed: int) -> "sw.Bank":
    random = np.random.default_rng([seed, list(TARGETS).index(name)])
    if name == STAND_IN:
        thresholds = np.sort(random.normal((-4.13, -2.32, -0.73), (0.85, 0.70, 0.83), (100, 3)), axis=1)
        parameters = {"a": np.abs(random.normal(0.81, 0.18, 100)), **{f"b{k + 1}": thresholds[:, k] for k in range(3)}}
        return sw.read_bank(pl.DataFrame(parameters), model="graded", D=1)
    slope, spread = (1.25, 1.2) if name == "high" else (0.8, 0.8)
    return sw.read_bank(
        pl.DataFrame({"a": np.abs(random.normal(slope, 0.25, 200)), "b": random.normal(0, spread, 200), "c": 0.2}),
        D=1.7,
    )


def design_for(bank: "sw.Bank", length: int) -> "sw.Design":
    return sw.Design(
        bank, estimator="ml", standard_error="observed", theta_range=(-4, 4), min_items=5, max_items=length
    )


def _one_length(name: str, length: int, seed: int, examinees: int, running: dict[str, Any]) -> dict[str, pl.DataFrame]:
    design, target, points = (
        design_for(draw_bank(name, seed), length),
        TARGETS[name][length],
        7 if name == STAND_IN else 5,
    )
    options = {
        "examinees": points * examinees,
        "population": f"grid({3 - points}, 2, {points})",
        "seed": seed,
        **running,
    }
    forecasts = sw.evaluate_forecasts(design, target, methods=_PROJECTIONS, **options)
    rules = {str(se(target) | curtail_clt(target, projection=projection)): projection for projection in _PROJECTIONS}
    tests = sw.compare(design, [se(target), *rules], keep_tests=True, **options).tests
    tests = tests.with_columns(saved=pl.first("length").over("examinee") - pl.col("length"))
    reductions = (
        tests.filter(pl.col("rule").is_in(rules))
        .group_by(method=pl.col("rule").replace_strict(rules), theta="true_theta")
        .agg(
            length_reduction=pl.mean("saved"),
            length_reduction_pct=100 * pl.mean("saved") / length,
            curtailed_pct=100 * pl.col("reason").str.starts_with("curtail").mean(),
        )
        .sort("method", "theta")
    )
    tables = {
        "conditions": forecasts.by_position.drop("^.*_error$"),
        "reductions": reductions,
        "final_se": forecasts.se_distribution.filter(length=length),
    }
    labels = pl.select(draw=seed, bank=pl.lit(name), max_items=length)
    return {key: labels.join(table, how="cross", maintain_order="right") for key, table in tables.items()}


def _keyed(table: pl.DataFrame, statistics: dict[str, str], condition: pl.Expr) -> pl.DataFrame:
    """A row per cell, under the table that each statistic belongs to."""
    table = table.with_columns(
        pl.col("bank").replace("polytomous", STAND_IN), pl.col("theta").cast(pl.Float64).cast(pl.Int64)
    )
    present = [name for name in statistics if name in table]
    cells = table.with_columns(condition=condition).unpivot(
        present, index=["bank", "condition"], variable_name="statistic"
    )
    return cells.with_columns(table=pl.col("statistic").replace_strict(statistics)).select(*KEYS, "value")


def _cells(results: dict[str, pl.DataFrame]) -> pl.DataFrame:
    at_twenty = results["conditions"].filter(max_items=20)
    at_position = pl.format("{}, theta {}, item {}", pl.col("method").str.to_lowercase(), "theta", "position")
    names = {"projection": "method", "k": "position", "mb": "bias"}
    reductions = dict.fromkeys(["length_reduction_pct", "curtailed_pct"], "Tables 11, 12 and F1 to F3")
    base_rates = at_twenty.filter(method="mi", position=5).with_columns(base_rate_pct=100 * pl.col("base_rate"))
    parts = [
        *(
            (published(name).rename(names, strict=False), at_twenty, _TABLES, at_position)
            for name in ("tai-2025-tables6-9", "tai-2025-table10")
        ),
        (
            published("tai-2025-length-reduction"),
            results["reductions"].filter(method="mi"),
            reductions,
            pl.format("{} items, theta {}", "max_items", "theta"),
        ),
        (published("tai-2025-table13"), base_rates, {"base_rate_pct": "Table 13"}, pl.format("theta {}", "theta")),
    ]
    return pl.concat(
        beside(_keyed(printed, statistics, condition), _keyed(drawn, statistics, condition))
        for printed, drawn, statistics, condition in parts
    )


def run(seeds: Sequence[int], examinees: int, running: dict[str, Any]) -> Replication:
    parts = [
        _one_length(name, length, seed, examinees, running)
        for seed in seeds
        for name, targets in TARGETS.items()
        for length in targets
    ]
    results = {key: pl.concat(part[key] for part in parts) for key in parts[0]}
    cells = _cells(results)
    first_banks = {name: draw_bank(name, seeds[0]) for name in TARGETS}
    sections = [*plots.opening_sections(cells, first_banks, -6), *_sections(results, seeds[0])]
    return Replication("tai-2025", cells, results, seeds, _METHOD.format(examinees), sections, _TERMS)


def _sections(results: dict[str, pl.DataFrame], seed: int) -> Iterator[Section]:
    keys = ["bank", "max_items", "method", "theta", "position"]
    conditions = results["conditions"].group_by(keys).agg(pl.mean(*TITLES)).sort(keys)
    final_se = results["final_se"].filter(draw=seed)
    yield Section(
        "Figures E1 to E3: the final SE",
        "The median and middle 80% in the first draw; the line is the 20-item target.",
        "final_se",
        [partial(se_by_length, {name: (final_se.filter(bank=name), TARGETS[name][20]) for name in TARGETS})],
    )
    for number, (measure, title) in enumerate(list(TITLES.items())[:5], start=3):
        rows = {
            f"{name.split()[-1]}, {length}: ": conditions.filter(bank=name, max_items=length)
            for name, targets in TARGETS.items()
            for length in targets
        }
        yield Section(
            f"Figure {number} and Appendix E: {title[0].lower()}{title[1:]}",
            "The mean over the draws, for each bank and longest test. The middle thetas are those of Appendix G.",
            measure,
            [partial(by_position, rows, measure)],
        )
