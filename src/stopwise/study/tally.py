"""What is counted of one rule's tests in one block."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from stopwise._kernels import Codes, Floats, Ints, Mask, kernel
from stopwise.rules.monitor import NO_DECISION, Monitor
from stopwise.study.cohorts import Group
from stopwise.study.moments import moments
from stopwise.study.workers import Sums

Z_95 = 1.959963984540054


class Fates:
    """How each of a group's tests ended under one rule."""

    def __init__(self, monitor: Monitor, group: Group, simulated: bool) -> None:
        self.monitor, self.group, self.simulated = monitor, group, simulated
        self.plan, self.length = monitor.block.plan, monitor.length
        self.theta, self.se = monitor.scores()


def tally(
    fates: Fates, bands: Ints, band_count: int, target: float | None, yardstick: Monitor | None, retest: Monitor | None
) -> Sums:
    """The moments of every measure and the counts of lengths, by band of theta, and the counts of reasons."""
    everyone, width = np.ones(len(bands), np.bool_), fates.plan.max_items + 1
    measures = [*_precision(fates), *_decisions(fates, retest)]
    if target is not None and yardstick is not None:
        measures += _against_target(fates, target, yardstick)
    reasons = len(fates.monitor.stopping.reasons)
    return {
        **{
            name: moments(values, everyone if among is None else among, bands, band_count)
            for name, values, among in measures
        },
        "lengths": np.bincount(bands * width + fates.length, minlength=band_count * width).reshape(band_count, width),
        "reasons": np.bincount(fates.monitor.reason + reasons, minlength=2 * reasons).reshape(2, -1).sum(axis=0),
    }


Measure = tuple[str, Floats | Mask, Mask | None]
"""A name, each examinee's value, and among whom it is averaged if not everyone."""


def _precision(fates: Fates) -> Iterator[Measure]:
    error = fates.theta - fates.group.reference
    yield "incomplete", ~fates.monitor.complete, None
    yield "mean_se", fates.se, np.isfinite(fates.se)
    if fates.simulated:
        yield "bias", error, None
        yield "rmse", error * error, None
        yield "coverage", np.abs(error) <= Z_95 * fates.se, None
        yield "true_theta", fates.group.reference, None
    else:
        yield "rmsd_full_bank", error * error, fates.length > 0


def _against_target(fates: Fates, target: float, yardstick: Monitor) -> Iterator[Measure]:
    longest = fates.monitor.stopping.ceiling or fates.plan.max_items
    reachable = (yardstick.reason == 0) & (yardstick.length <= longest)
    too_soon = reachable & (fates.length < yardstick.length)
    stopped_short = too_soon | (~reachable & (fates.length < longest) & (fates.monitor.reason >= 0))
    yield "reached_target", fates.se <= target, None
    yield "wrongly_stopped", too_soon, reachable
    yield "false_alarms", too_soon, stopped_short
    # Measured from where the path ends, since items that a person never answered are no saving of the rule's.
    yield "saved_on_unreachable", (np.minimum(yardstick.length, longest) - fates.length) / longest, ~reachable
    yield "unreachable", ~reachable, None


def _decisions(fates: Fates, retest: Monitor | None) -> Iterator[Measure]:
    stopping, decided = fates.monitor.stopping, fates.monitor.complete
    if not stopping.cuts:
        return
    level, deserved = fates.monitor.levels(fates.theta), stopping.level_of(fates.group.reference)
    yield "passed", level > 0, None
    yield "score_disagrees", stopping.disagrees(fates.theta, level), None
    if fates.simulated:
        yield "accuracy", level == deserved, decided
        yield "false_pass", level > deserved, None
        yield "false_fail", decided & (level < deserved), None
    else:
        yield "agreement_full_bank", level == deserved, decided
    if retest is not None:
        yield "consistency", level == retest.levels(retest.scores()[0]), decided & retest.complete


def usage(fates: Fates) -> Sums:
    """How often each item was given, and how many tests met each row of the blueprint."""
    plan, block = fates.plan, fates.monitor.block
    counts = np.zeros(len(plan.bank.items.item_of_code), np.int64)
    _count_codes(block.codes[: fates.length.max()], fates.length, counts)
    sums: Sums = {"exposure": np.add.reduceat(counts, plan.bank.items.first_code)}
    if plan.blueprint:
        sums["compliance"] = plan.blueprint.tests_meeting_each_label(
            fates.monitor.answer_codes(), plan.bank.items.item_of_code
        )
    if plan.pretest:
        sums["pretest"] = np.bincount(plan.pretest.assigned(block.keys).ravel(), minlength=len(plan.pretest.items))
    return sums


@kernel
def _count_codes(codes: Codes, lengths: Ints, counts: Ints) -> None:
    for row in range(len(lengths)):
        for position in range(lengths[row]):
            counts[codes[position, row]] += 1


def test_rows(fates: Fates) -> pl.DataFrame:
    """A row per examinee."""
    plan, stopping, group = fates.plan, fates.monitor.stopping, fates.group
    codes = np.maximum(fates.monitor.answer_codes().T, 0)
    given = plan.bank.items.item_of_code[codes]

    def lists(values: pl.Series) -> pl.Series:
        return values.reshape((len(codes), -1)).arr.to_list()

    rows = pl.DataFrame({
        "examinee": group.examinees,
        "rule": pl.repeat(str(stopping.rule), len(codes), eager=True),
        "true_theta": group.reference if fates.simulated else pl.repeat(None, len(codes), dtype=pl.Float64, eager=True),
        "theta": fates.theta,
        "se": fates.se,
        "length": fates.length,
        "reason": pl.Series(stopping.reasons).gather(fates.monitor.reason),
        "items": lists(plan.bank.parameters["id"].gather(given.ravel())),
        "responses": lists(pl.Series((codes - plan.bank.items.first_code[given]).ravel().astype(np.int8))),
    }).with_columns(pl.col("items", "responses").list.head(pl.col("length")))  # fmt: skip
    rows = rows.with_columns(pl.when(pl.col("length") > 0).then(pl.col("theta", "se")), complete=fates.monitor.complete)
    if not fates.simulated:
        rows = rows.with_columns(full_bank_theta=group.reference)
    if stopping.cuts:
        levels = fates.monitor.levels(fates.theta)
        rows = rows.with_columns(
            decision=pl.Series(levels).replace(NO_DECISION, None),
            score_disagrees=stopping.disagrees(fates.theta, levels),
        )
    if plan.pretest:
        rows = rows.with_columns(
            pretest_items=lists(pl.Series(plan.pretest.items).gather(plan.pretest.assigned(group.keys).ravel()))
        )
    return rows
