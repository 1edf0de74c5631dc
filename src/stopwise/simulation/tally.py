"""What is counted of one rule's tests in one block."""

import numpy as np
import polars as pl

from stopwise._kernels import Codes, Ints, kernel
from stopwise.rules.monitor import NO_DECISION
from stopwise.simulation.metrics import METRICS
from stopwise.simulation.moments import moments
from stopwise.simulation.outcomes import Outcomes
from stopwise.simulation.workers import Sums


def tally(tests: Outcomes, bands: Ints, band_count: int) -> Sums:
    """The moments of every metric and the counts of lengths, by band of theta, and the counts of reasons."""
    everyone, width = np.ones(len(bands), np.bool_), tests.plan.max_items + 1
    sums: Sums = {
        metric.name: moments(metric.value(tests), metric.among(tests) if metric.among else everyone, bands, band_count)
        for metric in METRICS.values()
        if metric.value and metric.applies(tests)
    }
    sums["lengths"] = np.bincount(bands * width + tests.length, minlength=band_count * width).reshape(band_count, width)
    reasons = len(tests.stopping.reasons)
    sums["reasons"] = np.bincount(tests.monitor.reason % reasons, minlength=reasons)
    return sums


def usage(tests: Outcomes) -> Sums:
    """How often each item was given, and how many tests met each row of the blueprint."""
    plan, block = tests.plan, tests.monitor.block
    counts = np.zeros(len(plan.bank.items.item_of_code), np.int64)
    _count_codes(block.codes[: tests.length.max()], tests.length, counts)
    sums: Sums = {"exposure": np.add.reduceat(counts, plan.bank.items.first_code)}
    if plan.blueprint:
        sums["compliance"] = plan.blueprint.tests_meeting_each_label(
            tests.monitor.answer_codes(), plan.bank.items.item_of_code
        )
    if plan.pretest:
        sums["pretest"] = np.bincount(plan.pretest.assigned(block.keys).ravel(), minlength=len(plan.pretest.items))
    return sums


@kernel
def _count_codes(codes: Codes, lengths: Ints, counts: Ints) -> None:
    for row in range(len(lengths)):
        for position in range(lengths[row]):
            counts[codes[position, row]] += 1


def test_rows(tests: Outcomes) -> pl.DataFrame:
    """A row per examinee."""
    plan, stopping, group = tests.plan, tests.monitor.stopping, tests.group
    codes = np.maximum(tests.monitor.answer_codes().T, 0)
    given = plan.bank.items.item_of_code[codes]

    def lists(values: pl.Series) -> pl.Series:
        return values.reshape((len(codes), -1)).arr.to_list()

    rows = pl.DataFrame({
        "examinee": group.examinees,
        "rule": pl.repeat(str(stopping.rule), len(codes), eager=True),
        "true_theta": group.reference if tests.simulated else pl.repeat(None, len(codes), dtype=pl.Float64, eager=True),
        "theta": tests.theta,
        "se": tests.se,
        "length": tests.length,
        "reason": pl.Series(stopping.reasons).gather(tests.monitor.reason),
        "items": lists(plan.bank.parameters["id"].gather(given.ravel())),
        "responses": lists(pl.Series((codes - plan.bank.items.first_code[given]).ravel().astype(np.int8))),
    }).with_columns(pl.col("items", "responses").list.head(pl.col("length")))  # fmt: skip
    rows = rows.with_columns(pl.when(pl.col("length") > 0).then(pl.col("theta", "se")), complete=tests.monitor.complete)
    if not tests.simulated:
        rows = rows.with_columns(full_bank_theta=group.reference)
    if stopping.cuts:
        levels = tests.monitor.levels(tests.theta)
        rows = rows.with_columns(
            decision=pl.Series(levels).replace(NO_DECISION, None),
            score_disagrees=stopping.disagrees(tests.theta, levels),
        )
    if plan.pretest:
        rows = rows.with_columns(
            pretest_items=lists(pl.Series(plan.pretest.items).gather(plan.pretest.assigned(group.keys).ravel()))
        )
    return rows
