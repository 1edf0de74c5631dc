"""Judging the forecasts behind curtailment, on any bank.

Table `overall` of `forecast`: A row per method and position. A positive is a forecast that the target will be missed.
        The table `by_position` has the same for each true `theta`.
    method, position: The forecast, and the number of items after which it was made.
    mae, bias: The mean absolute error and the mean error of the forecast SE.
    base_rate: The share who missed the target.
    tpr, fpr: The share of positives among those who missed it, and among those who reached it.
    ppv, npv: The share of positives, and of negatives, that were right.

Table `se_distribution` of `forecast`: The standard errors that the tests reached.
    length, theta: The test length, and the true theta.
    se, share: The middle of a bin 0.005 wide, and the share of those examinees in it.

Table `calibration` of `forecast`: For the method `curtail`, a row per bin of its forecast chances.
    forecasts: How many forecasts fell in the bin.
    forecast, observed: Their mean chance of reaching the target, and the share who did reach it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from stopwise._checks import choice, number, one_or_many, whole
from stopwise.design.design import Design, as_design
from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.progress import working
from stopwise.report import Document
from stopwise.report.core.methods import Methods
from stopwise.report.pages.forecasts import forecast_document
from stopwise.simulation.forecasts import METHODS, Evaluation
from stopwise.simulation.workers import Progress, workers
from stopwise.study.compare import describe, methods_of, simulated_cohort
from stopwise.study.lineup import target_of
from stopwise.study.reportable import Reportable


@dataclass(frozen=True, eq=False, repr=False)
class ForecastEvaluation(Reportable):
    """The outcome of `evaluate_forecasts`. A positive is a forecast that the target will be missed.

    Attributes:
        overall: By method and position: `mae` and `bias` of the forecast SE, `ppv`, `tpr`, `fpr`, `npv`, `base_rate`.
        by_position: The same, also by true theta.
        se_distribution: The share of examinees in each bin of SE, .005 wide, by true theta and test length.
        calibration: For `curtail`, forecast chances beside the share who did reach the target.
    """

    overall: pl.DataFrame
    by_position: pl.DataFrame
    se_distribution: pl.DataFrame
    calibration: pl.DataFrame
    target: float
    methods: Methods
    _TABLES = ("overall", "by_position", "se_distribution", "calibration")

    @property
    def finding(self) -> str:
        first = self.overall.filter(pl.col("position") == pl.col("position").min())
        rates = ", ".join(f"{row['method']} {row['fpr']:.0%}" for row in first.to_dicts() if row["fpr"] is not None)
        misses = f"{first['base_rate'][-1]:.0%} of examinees miss SE {self.target:g} on a full-length test."
        if not rates:
            return misses
        return (
            f"{misses} After {first['position'][0]} items, each method gives up on this share of the others: {rates}."
        )

    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: table for name, table in super().tables().items() if table.height}

    def document(self) -> Document:
        return forecast_document(self.finding, self.tables(), self.target, self.methods)


@working("judging forecasts")
def evaluate_forecasts(
    design: Design | Bank | None = None,
    target: float | str | None = None,
    *,
    methods: Sequence[str] = ("mi", "mpwi-n", "mpwi-u"),
    alpha: float = 0.05,
    start: int = 5,
    examinees: int | None = None,
    population: Any = None,
    seed: int = 1,
    threads: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> ForecastEvaluation:
    """Give full-length tests, and hold the forecast made after each item against what then happened.

    For `curtail_clt`'s projections a miss is an SE above the target at `max_items`, as in the paper. For `curtail` it
    is never reaching the target from that item on.

    Args:
        design: Its rule supplies only the default target.
        target: The standard error to be reached.
        methods: Any of `mi`, `mpwi-n`, `mpwi-u` and `curtail`.
        alpha: The level of the test, and the risk of `curtail`.
        start: The first position that is judged.
        examinees: As for `compare`, and so are the rest.
    """
    design = as_design(design)
    if design.bank.structure:
        raise DesignError(
            f"Forecasts are judged for one trait, but {design.bank.name} has several: {', '.join(design.bank.traits)}. "
            "To see what curtailment saves and costs there, use compare."
        )
    target = target_of(design, target)
    if design.max_items < design._unfitted.plan.max_items:
        design = design.replace(max_items=design.max_items)
    chosen = tuple(dict.fromkeys(choice("method", each, METHODS) for each in one_or_many(methods)))
    if not chosen or design.max_items > len(design.bank):
        raise DesignError("Judging forecasts needs a method, and a bank with at least max_items items.")
    cohort = simulated_cohort(design, examinees, population, seed)
    start = whole("start", start, most=design.max_items - 1)
    with workers(threads, scheduler, progress) as pool:
        plan = design._arm(design.stop, pool).plan
        job = Evaluation(
            plan, cohort, target, chosen, number("alpha", alpha, above=0, below=1), start, design.min_items
        )
        sums = pool.run(job.run, plan, cohort.size)
    tables = (
        job.by_position(sums, pooled=True).drop("theta"),
        job.by_position(sums),
        job.se_distribution(sums),
        job.calibration(sums),
    )
    described = methods_of(design, describe(cohort), cohort.seed, target=target)
    # Every test runs to its full length, so the rule and its cuts play no part, unless items are chosen for a cut.
    unused = ("Rules",) if plan.cuts else ("Rules", "Cut scores")
    details = {name: text for name, text in described.details.items() if name not in unused}
    details["Forecasts"] = f"{', '.join(chosen)}; alpha {alpha:g}; from item {start}"
    return ForecastEvaluation(*tables, target, replace(described, details=details))
