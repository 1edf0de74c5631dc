"""What is counted of one rule's tests in one block."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stopwise._kernels import Floats, Ints
from stopwise.irt.estimators.base import in_column
from stopwise.rules.monitor import NO_DECISION, Monitor
from stopwise.simulation.cohorts import Group, Subgroups
from stopwise.simulation.exposure.counts import BandCounts
from stopwise.simulation.metrics.columns import INGREDIENTS, METRICS, of_each_trait, per_person
from stopwise.simulation.metrics.moments import cross_counts, moments
from stopwise.simulation.metrics.outcomes import Outcomes
from stopwise.simulation.metrics.screening import confusion
from stopwise.simulation.population import band_of
from stopwise.simulation.workers import Sums

GAPS = np.linspace(-1.5, 1.5, 7)
"""Bands of how far a trait lies above the mean of the person's other measured traits."""


def tally(traits: list[Outcomes], bands: Floats, subgroups: Sequence[Subgroups]) -> Sums:
    """The sums of the whole test, with those of each trait under `traits`.

    They have a row per band of theta. `by_subgroup` holds the same with a row per subgroup, for each way of dividing.
    """
    # At a follow-up, people stay in the bands of their first visit.
    sums = _of_test(traits, [band_of(tests.reference - tests.true_change, bands) for tests in traits], len(bands))
    if len(profile := [tests for tests in traits if not tests.stopping.overall]) > 1:
        sums |= per_person(traits[traits[0].monitor.block.plan.judged])
        total = sum(each.reference for each in profile)
        for tests, own in zip(profile, of_each_trait(sums), strict=False):
            gaps = band_of(tests.reference - (total - tests.reference) / (len(profile) - 1), GAPS)
            own["error_by_gap"] = moments(tests.error, np.ones(len(gaps), np.bool_), gaps, len(GAPS))
    divided = {way: _of_test(traits, [each.of_person] * len(traits), each.size) for way, each in enumerate(subgroups)}
    return sums | {"by_subgroup": divided}


def _of_test(traits: list[Outcomes], rows: list[Ints], size: int) -> Sums:
    """`rows` has, for each trait, the row of the sums that each examinee counts in."""
    monitor, plan = traits[0].monitor, traits[0].monitor.block.plan

    def counts(ended: Monitor | Outcomes, reasons: int, row: Ints) -> Sums:
        unscored = len(plan.unscored_always) if ended is monitor or not plan.measured else 0
        lengths = cross_counts((size, plan.max_items + unscored + 1), row, ended.length + unscored)
        return {"lengths": lengths, "reasons": np.bincount(ended.reason % reasons, minlength=reasons)}

    each_trait = {
        name: _of_trait(tests, row, size) | counts(tests, len(tests.reasons), row)
        for name, tests, row in zip(plan.scores, traits, rows, strict=True)
    }
    return counts(monitor, len(monitor.stopping.reasons), rows[0]) | {"traits": each_trait}


def _of_trait(tests: Outcomes, row: Ints, size: int) -> Sums:
    sums: Sums = {
        metric.name: moments(metric.value(tests), metric.included(tests), row, size)
        for metric in (*METRICS.values(), *INGREDIENTS)
        if metric.value and metric.applies(tests)
    }
    if cuts := len(tests.stopping.cuts):
        sums["confusion"] = confusion(tests, row, size)
        sums["se_at_cuts"] = np.stack([moments(tests.se, near, row, size) for near in tests.near_cuts], axis=1)
        if tests.second_level is not None:
            cells = np.array([row, tests.level, tests.second_level])
            sums["sittings"] = cross_counts((size, cuts + 1, cuts + 1), *cells[:, (cells != NO_DECISION).all(axis=0)])
    return sums


def usage(traits: list[Outcomes]) -> Sums:
    """How often each item was given, by band of each trait, and how many tests met each row of the blueprint."""
    monitor = traits[0].monitor
    plan = monitor.block.plan
    by_band = {place: BandCounts.of(monitor, tests.reference) for place, tests in enumerate(traits)}
    exposure = np.zeros(len(plan.bank), np.int64)
    exposure[by_band[0].items] = by_band[0].counts.sum(axis=0)
    sums: Sums = {"exposure": exposure, "exposure_by_band": by_band}
    if plan.blueprint:
        sums["compliance"] = plan.blueprint.tests_meeting_each_label(
            monitor.answer_codes(), plan.bank.items.item_of_code
        )
    if plan.pretest:
        sums["pretest"] = np.bincount(
            plan.pretest.assigned(monitor.block.keys).ravel(), minlength=len(plan.pretest.items)
        )
    return sums


def test_rows(tests: Outcomes, group: Group) -> pl.DataFrame:
    """A row per examinee. With several traits it holds that trait's items, and their `positions` in the whole test."""
    monitor, plan = tests.monitor, tests.monitor.block.plan
    items, codes = plan.bank.items, monitor.answer_codes().T
    given = items.item_of_code[codes]
    has_score = (plan.estimator.informs[given, tests.trait] & (codes >= 0)).any(axis=1)
    positions = np.argsort(~tests.own_answers.T, axis=1, kind="stable")
    codes = np.take_along_axis(codes, positions, axis=1)
    given = items.item_of_code[codes]

    def lists(values: pl.Series) -> pl.Expr:
        return pl.lit(values.reshape((len(codes), -1)).arr.to_list())

    def own_part(values: pl.Series) -> pl.Expr:
        return lists(values).list.head(pl.col("length"))

    rows = pl.DataFrame({"examinee": group.examinees}).with_columns(
        rule=pl.lit(str(monitor.stopping.rule)),
        trait=pl.lit(plan.estimator.names[tests.trait]),
        true_theta=tests.reference if tests.simulated else pl.lit(None, pl.Float64),
        theta=pl.when(pl.Series(has_score)).then(tests.theta),
        se=pl.when(pl.Series(has_score)).then(tests.se),
        length=tests.length,
        reason=pl.Series(tests.reasons).gather(tests.reason),
    )
    rows = rows.with_columns(
        items=own_part(plan.bank.parameters["id"].gather(given.ravel())),
        responses=own_part(pl.Series((codes - items.first_code[given]).ravel().astype(np.int8))),
        complete=tests.complete,
    )
    if plan.measured:
        rows = rows.with_columns(positions=own_part(pl.Series(positions.ravel() + 1)))
    if plan.measured or plan.unscored_always:
        rows = rows.with_columns(total_length=monitor.length + len(plan.unscored_always))
    if not tests.simulated:
        rows = rows.with_columns(full_bank_theta=tests.reference)
    if tests.stopping.cuts:
        disagrees = tests.stopping.disagrees(tests.theta, tests.level)
        rows = rows.with_columns(decision=pl.Series(tests.level).replace(NO_DECISION, None), score_disagrees=disagrees)
    if tests.change and group.previous:
        theta, se = (in_column(each, tests.trait) for each in group.previous)
        numbers = {"true_change": tests.true_change, "previous_theta": theta, "previous_se": se}
        numbers |= {"change": tests.change.theta, "change_se": tests.change.se}
        changed = pl.Series(tests.change.reliable).scatter(np.flatnonzero(~tests.followed_up), None)
        rows = rows.with_columns(pl.DataFrame(numbers, nan_to_null=True), changed=changed)
    if plan.pretest:
        assigned = pl.Series(plan.pretest.items).gather(plan.pretest.assigned(group.keys).ravel())
        rows = rows.with_columns(pretest_items=lists(assigned))
    return plan.bank.as_shown(rows)
