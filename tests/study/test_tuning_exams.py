"""Demands on decisions and on exposure, and the limits on pass/fail rules."""

import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.report.core.display import DisplayTable
from stopwise.report.pages.tuning import with_rules_broken
from stopwise.rules.decisions import CurtailDecision, Interval, Sprt
from stopwise.rules.text import as_rule
from stopwise.simulation.demands import Demand
from stopwise.simulation.exposure import fitting
from stopwise.study.tuning import confirming, measuring
from stopwise.study.tuning.families import Families
from tests.cli.test_commands import run
from tests.helpers import workload
from tests.report.reading import digests, section

BANK = workload("3pl")
EXAM = sw.Design(BANK, cuts=0, min_items=6, max_items=12)
tune = partial(sw.tune, examinees=1_000, threads=1)


def afresh(design, examinees=10_000):
    return sw.compare(design, examinees=examinees, seed=99, threads=1)


def test_unequal_demands_on_the_two_errors_get_unequal_alpha_and_beta():
    tuning = tune(EXAM, false_pass=0.025, false_fail=0.12, consistency=0.82, examinees=2_000)
    row, test = afresh(tuning.design).summary.row(0, named=True), tuning.design._own_arm.stopping.decider
    assert test.alpha < test.beta <= 0.1
    assert row["false_pass"] < 0.028 and row["false_fail"] < 0.126 and row["consistency"] > 0.812
    assert tuning.checks["found"].to_list() == list(
        tuning.confirmation.summary["false_pass", "false_fail", "consistency"].row(0)
    )


@pytest.mark.parametrize("limits", [{}, {"max_error_rate": 0.0123, "max_delta": 0.15}])
def test_no_rule_is_tried_beyond_the_limits(limits):
    tuning = tune(EXAM.replace(min_items=1, max_items=3), accuracy=0.7, false_fail=0.1, examinees=100, **limits)
    parts = [part for rule in tuning.candidates["rule"] for part in as_rule(rule).walk()]
    tests, rate = [part for part in parts if isinstance(part, Sprt)], limits.get("max_error_rate", 0.1)
    assert max(max(test.alpha, test.beta) for test in tests) <= rate
    assert max(test.delta for test in tests) <= limits.get("max_delta", 0.3)
    assert all(part.level >= 1 - 2 * rate - 1e-9 for part in parts if isinstance(part, Interval))
    assert all(part.certainty >= 0.95 for part in parts if isinstance(part, CurtailDecision))


def test_a_higher_error_rate_is_tried_when_it_is_allowed():
    tried = Families((Demand("accuracy", 0.9, False),), 0.3, (0.0,), 0.3, 0.3).first_tried(False, 12).items()
    assert "sprt(0, 0.3, alpha=0.3, beta=0.3)" in [str(family.rule(threshold)) for family, threshold in tried]


def test_failing_everybody_is_no_way_to_avoid_false_passes():
    design = sw.Design(BANK, cuts=2, min_items=1, max_items=8)
    assert afresh(design.replace(stop="items(1)")).summary["passed"][0] == 0
    tuning = tune(design, false_pass=0.03, examinees=2_000)
    assert tuning.design and afresh(tuning.design, 100_000).summary["sensitivity"][0] > 0.5
    assert tuning.checks["demand"].to_list() == ["false passes at most 0.03"]
    assert (
        "No demand bounds the false fails" in tuning.finding
        and "false fail" in section(tuning, "search").digests[0].headings
    )


def test_a_cap_is_added_and_the_saved_design_is_the_one_that_was_confirmed(tmp_path):
    tuning = tune(EXAM.replace(max_items=8), rmse=0.6, max_exposure=0.25)
    cap = tuning.design._own_arm.plan.exposure.cap
    assert 0.22 < cap <= 0.242 and f"needs a cap, so eligibility({cap}) was added" in tuning.finding
    tuning.design.save(tmp_path / "design.toml")
    saved = sw.Design.load(tmp_path / "design.toml")
    assert (
        saved._own_arm.plan.exposure
        == tuning.confirmation.arms[0].plan.exposure
        == saved.refit()._own_arm.plan.exposure
    )
    assert afresh(saved, 40_000).overlap["max_exposure"][0] < 0.25


@pytest.mark.parametrize(
    ("own", "bound", "written", "said"),
    [
        ("sympson_hetter(0.5)", 0.25, "sympson_hetter(0.242)", "tightened from sympson_hetter(0.5)"),
        ("sympson_hetter(0.23)", 0.25, "sympson_hetter(0.23)", "Nothing was demanded of its scores"),
        ("randomesque(30)", 0.25, "randomesque(30)", "Nothing was demanded of its scores"),
        ("randomesque(2)", 0.25, "eligibility(0.242)", "in place of randomesque(2)"),
    ],
)
def test_exposure_control_changes_only_where_it_must(own, bound, written, said):
    tuning = tune(sw.Design(BANK, exposure=own, min_items=2, max_items=3), max_exposure=bound, examinees=300)
    assert tuning.design.exposure == written and said in tuning.finding


def test_a_cap_is_added_when_only_tests_that_are_too_short_could_do_without():
    design = sw.Design(BANK, exposure="randomesque(10)", min_items=1, max_items=6)
    assert afresh(design.replace(stop="items(1)")).overlap["max_exposure"][0] < 0.15
    tuning = tune(design, rmse=0.65, max_exposure=0.15, examinees=300)
    assert tuning.design.exposure.startswith("eligibility(0.1") and tuning.checks["met"].all()


def test_a_cap_that_proves_too_loose_is_tightened_further(monkeypatch):
    caps, capped_below = ["eligibility(0.4)"], confirming.capped_below

    def at_first_too_loose(design, *rest):
        return design.replace(exposure=caps.pop()) if caps else capped_below(design, *rest)

    monkeypatch.setattr(confirming, "capped_below", at_first_too_loose)
    tuning = tune(sw.Design(BANK, min_items=2, max_items=3), max_exposure=0.25)
    assert tuning.design._own_arm.plan.exposure.cap < 0.25 and tuning.checks["met"].all()


def test_a_fit_that_is_a_little_too_loose_is_caught_however_few_examinees_are_asked_for(monkeypatch):
    fit = fitting.fit_admission

    def loosely(*arguments):
        return tuple((item, min(1.1 * chance, 1)) for item, chance in fit(*arguments))

    monkeypatch.setattr(fitting, "fit_admission", loosely)
    tuning = tune(sw.Design(BANK, min_items=3, max_items=3), max_exposure=0.25, examinees=100)
    assert tuning.design._own_arm.plan.exposure.cap < 0.24
    assert afresh(tuning.design, 200_000).overlap["max_exposure"][0] < 0.25


def test_a_demand_on_exposure_is_not_met_if_no_cap_that_the_bank_bears_shows_it(monkeypatch):
    def loosely(plan, *arguments):
        if plan.exposure.cap < 0.24:
            raise sw.DesignError("Too few items.")
        return fit(replace(plan, exposure=replace(plan.exposure, cap=0.256)), *arguments)

    fit = fitting.fit_admission
    monkeypatch.setattr(fitting, "fit_admission", loosely)
    tuning = tune(sw.Design(BANK, min_items=2, max_items=2), rmse=0.9, max_exposure=0.25)
    assert tuning.design is None and tuning.checks["met"].to_list() == [True, False]


def test_a_long_rule_takes_a_line_for_each_part_in_a_terminal():
    parts = ["sprt(0.5, 0.3, alpha=0.01)", "curtail_decision(0.5, 0.3, alpha=0.01)"]
    table = DisplayTable(["rule", "length"], [[" | ".join(parts), "9"], ["se(1) | items(3)", "3"]], [False, True])
    assert with_rules_broken(table).rows == [[parts[0], "9"], [f"  | {parts[1]}", ""], ["se(1) | items(3)", "3"]]


@pytest.mark.parametrize(
    ("control", "message"),
    [
        ("eligibility(25)", r"For 25%, write 0\.25"),
        ("eligibility(0.25, bands=[400, 600])", "400 looks like the reporting scale.* that is -1"),
    ],
)
def test_a_cap_in_the_wrong_units_is_refused_with_the_right_value(control, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(BANK, exposure=control, scale=(500, 100))


def test_a_cap_may_be_too_tight_for_the_longest_test_but_not_for_all():
    design = sw.Design(sw.demo_bank(), exposure="eligibility(0.3)", min_items=4, max_items=len(sw.demo_bank()))
    assert tune(design, rmse=0.5, examinees=100).design.max_items < design.max_items
    with pytest.raises(sw.DesignError, match=r"(?s)No test that is short enough.*items short"):
        tune(design, rmse=0.1, examinees=100)


def test_a_cap_that_no_test_can_meet_is_refused_with_its_reason():
    with pytest.raises(sw.DesignError, match=r"^This bank cannot meet eligibility\(0.00811\)"):
        tune(sw.demo_bank(), rmse=0.5, max_exposure=0.01, examinees=100)


def test_with_bands_the_demand_holds_in_each():
    design = sw.Design(BANK, exposure="eligibility(0.6, bands=[-1, 1])", min_items=3, max_items=4)
    tuning = tune(design, max_exposure=0.3)
    assert re.fullmatch(r"eligibility\(0\.2[78]\d?, bands=\[-1, 1\]\)", tuning.design.exposure)
    assert [table.headings[0] for table in digests(tuning)[-2:]] == ["highest exposure", "true theta"]
    assert tuning.checks["found"][0] < 0.3
    assert afresh(tuning.design, 200_000).exposure_by_theta["max_exposure"].max() < 0.305


def test_a_blueprint_is_tuned_within_its_lengths_on_a_few_fits(monkeypatch):
    fitted = []
    monkeypatch.setattr(fitting, "fit_admission", lambda plan, stopping, *_: fitted.append(stopping.rule) or ())
    blueprint = pl.DataFrame({"CONSTRAINT_ID": ["levels"], "TYPE": "Number", "WHAT": "Item", "CONDITION": "LEVEL"})
    design = sw.Design(BANK, blueprint=blueprint.with_columns(LB=2, UB=3), exposure="eligibility(0.5)", max_items=7)
    tuning = tune(design, rmse=0.7, examinees=30)
    assert (tuning.confirmation.compliance["met"] == 1).all()
    assert tuning.confirmation.summary["mean_length"][0] == tuning.candidates["max_items"].min() == 6
    assert fitted.count(tuning.design.stop) == 1 and len(fitted) <= 4


def test_standard_errors_stand_in_for_true_errors_only_where_they_are_right():
    study = afresh(sw.Design(BANK, stop="se(0.5)", prior=(1, 0.7), population="normal(1, 0.7)"), 40_000)
    row, people = study.summary.row(0, named=True), study.design.population
    assert measuring.knows_its_error(study.arms[0], people)
    measurer, sums = measuring.Measurer((Demand("rmse", 1, True),), (0,), np.array([0.49])), {"overall": study.sums[0]}
    found = measuring.from_standard_errors(measurer.read(study.arms[0], sums, False), measurer.variances).worst
    for name in ("rmse", "reliability"):
        assert found[name] == pytest.approx(row[name], abs=3 * row[f"{name}_error"])
    for other in ({"prior": (0, 1)}, {"estimator": "map"}, {"final_estimator": "wle"}, {"theta_range": (-3, 3)}):
        assert not measuring.knows_its_error(study.design.replace(**other)._own_arm, people)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"consistency": 0.9}, "consistency needs a cut score"),
        ({"false_pass": 5}, r"false_pass must be a share, not 5\. For 5%, write 0\.05"),
        ({"max_exposure": 25}, "max_exposure"),
        ({"rmse": 0.3, "max_error_rate": 0.5}, "max_error_rate"),
        ({"rmse": 0.3, "max_delta": 0}, "max_delta"),
    ],
)
def test_faulty_demands_are_named(arguments, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.tune(BANK, **arguments)


def test_the_command_takes_the_demands_and_the_limits(tmp_path):
    demands = "--false-pass 0.2 --false-fail 0.3 --consistency 0.6 --max-exposure 0.9 --max-error-rate 0.2"
    options = f"{demands} --max-delta 0.5 --cut 0 --min-items 2 --max-items 3 --examinees 100 --json"
    printed = json.loads(run("tune", *options.split(), "--save", tmp_path / "d.toml").stdout)
    assert [re.split(" at ", row["demand"])[1] for row in printed["checks"]] == [
        *("most 0.2", "most 0.3", "least 0.6", "most 0.9")
    ]
    assert sw.Design.load(tmp_path / "d.toml").exposure.startswith("eligibility")


def test_a_reader_gets_the_reporting_scale_and_the_names_of_the_sides():
    design = sw.Design(BANK, cuts=0, sides=["novice", "master"], scale=(50, 10), min_items=3, max_items=4)
    tuning = tune(design, rmse=0.9, across=(-1, 1), false_pass=0.3, target=0.6, examinees=100)
    worst = 10 * tuning.checks["found"][0]
    assert f"at worst {worst:.2f} T-score points at T-score" in tuning.finding and "wrongly master" in tuning.finding
    assert digests(tuning)[0].rows[0][0] == (
        "RMSE at most 0.9 in theta (9 T-score points) from theta -1 to 1 (T-score 40 to 60)"
    )
    table = section(tuning, "search").digests[0]
    chosen = dict(zip(table.headings, next(row for row in table.rows if row[-1] == "chosen"), strict=True))
    assert float(chosen["worst RMSE (T)"]) == pytest.approx(worst, abs=0.01) and "wrongly novice" in chosen
    assert tuning.confirmation.methods.entries()["Target SE"].startswith("0.6")
