"""Tuning, factorial studies and the cluster, with several traits."""

import json
import re

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import stopwise as sw
from stopwise.errors import DesignError
from stopwise.simulation.cohorts import Simulated
from stopwise.simulation.demands import Demand
from stopwise.simulation.population import as_population, summarised
from stopwise.simulation.run import Pass
from stopwise.study.tuning.families import Families
from tests.cli.test_commands import run
from tests.helpers import made_up_items
from tests.trait_banks import NAMES, battery, equal_correlations


def drawn(population, leading=0):
    return Simulated(battery(), as_population(population), 40_000, 1, leading_trait=leading).group(0, 40_000).reference


@pytest.mark.parametrize("length", [7, 20, 31])
def test_a_joint_test_of_fixed_length_is_tried_at_the_length_that_just_does(length):
    study = sw.compare(battery(), f"items({length})", examinees=2_000).by_trait
    tuning = sw.tune(battery(), rmse=round(1.02 * study["rmse"].max(), 3), examinees=300)
    fixed = tuning.candidates.filter(pl.col("min_items") == pl.col("max_items"), outcome="met in search")
    assert 0.6 * length <= fixed["max_items"].min() <= length + 1


def test_the_winner_is_shorter_than_separate_tests_and_its_design_gives_its_figures_again():
    separate = sw.compare(battery(), "separately(se(0.4))", examinees=2_000)
    worst = separate.by_trait["rmse"].max()
    tuning = sw.tune(battery(), rmse=worst, examinees=600)
    summary, by_trait = tuning.confirmation.summary, tuning.confirmation.by_trait
    assert summary["mean_length"][0] < separate.summary["mean_length"][0]
    assert tuning.checks["trait", "found"].rows() == by_trait["trait", "rmse"].rows()
    assert by_trait["rmse"].max() < worst
    fresh = tuning.confirmation.cohort
    assert_frame_equal(
        sw.compare(tuning.design, examinees=fresh.size, seed=fresh.seed).by_trait["mean_length", "rmse"],
        by_trait["mean_length", "rmse"],
    )
    assert tuning.candidates["rule"].str.contains(r"^(each|items)\(").all()


def test_a_trait_with_weak_items_may_have_more_than_the_usual_limit():
    tried = Families((Demand("rmse", 0.4, True),), 0.4, (), 0.1, 0.3).first_tried(few=True, most=12).items()
    assert any(str(family.rule(threshold)).endswith("| items(18)") for family, threshold in tried)


def test_a_trait_with_weak_items_meets_the_demand_and_the_others_are_not_held_to_its_threshold():
    items = made_up_items("graded", 48, slopes=(1.8, 2.6)).filter(pl.col("area") != "C")
    items = items.with_columns(a=pl.when(pl.col("area") == "B").then(0.6).otherwise(1) * pl.col("a"))
    bank = sw.read_bank(items, traits="area", correlations=pl.DataFrame(equal_correlations(2, 0.3), ["A", "B"]))
    tuning = sw.tune(bank, rmse=0.42, examinees=2_000)
    rmse = sw.compare(tuning.design, examinees=40_000, seed=99).by_trait["rmse"]
    assert rmse.max() < 0.42 and rmse.min() > 0.39
    assert tuning.shortlist.filter(outcome="chosen")["rmse"][0] == tuning.checks["found"].max()
    unmet = sw.tune(bank, rmse=0.35, examinees=200)
    assert unmet.confirmation.summary["rmse"][0] < 0.35, "The mean would do."
    assert unmet.design is None and unmet.checks["trait", "met"].rows() == [("A", True), ("B", False)]


def test_stated_limits_and_order_are_kept_and_no_baseline_is_run_for_an_rmse(monkeypatch):
    baselines, baseline = [], Pass._baseline
    monkeypatch.setattr(Pass, "_baseline", lambda job, *rest: baselines.append(job) or baseline(job, *rest))
    design = sw.Design(battery(), items_per_trait=(2, 6), traits_together=True, measure=["x", "z"])
    tuning = sw.tune(design, rmse=0.5, target=0.5, examinees=300)
    assert tuning.design._own_arm.plan.measured.description == "2 to 6 each of x, z, one trait after another"
    assert not tuning.candidates["rule"].str.contains(r"\| items\(").any()
    assert {job.thorough for job in baselines} == {True}


@pytest.mark.parametrize(("together", "rule"), [(False, "items(9)"), (True, 'each(items(3), traits=["x"]) & ')])
def test_an_impossible_demand_shows_the_longest_test(together, rule):
    tuning = sw.tune(sw.Design(battery(), traits_together=together), rmse=0.1, max_items=9, examinees=100)
    assert tuning.design is None
    assert f"The nearest is {rule}" in tuning.finding


@pytest.mark.parametrize(
    "demands", [{"accuracy": 0.85}, {"reached_target": 0.7, "wrongly_stopped": 0.1, "target": 0.5}]
)
def test_demands_on_decisions_and_targets_are_met(demands):
    tuning = sw.tune(sw.Design(battery(), cuts=0, items_per_trait=(1, 8)), examinees=150, **demands)
    assert tuning.checks["met"].all()
    assert tuning.confirmation.summary["mean_length"][0] < 24


def test_a_range_is_judged_with_each_trait_in_turn_at_its_points():
    design = sw.Design(battery(), measure=["y", "z"], items_per_trait=(1, 8))
    tuning = sw.tune(design, rmse=0.6, across=(-2, 2), examinees=400)
    fresh = tuning.confirmation.cohort
    for trait, check in zip((1, 2), tuning.checks.to_dicts(), strict=True):
        points = Simulated(battery(), as_population("grid(-2, 2, 9)"), fresh.size, fresh.seed, leading_trait=trait)
        people = points.group(0, fresh.size).reference
        tests = sw.compare(tuning.design, population=people, seed=fresh.seed, keep_tests=True).tests
        there = tests.filter((pl.col("true_theta") - check["theta"]).abs() < 1e-9, trait=NAMES[trait])
        assert check["trait"] == NAMES[trait] and check["found"] < 0.6
        assert check["found"] == pytest.approx(((there["theta"] - check["theta"]) ** 2).mean() ** 0.5, abs=1e-4)


def test_cuts_that_differ_by_trait_are_not_merged():
    design = sw.Design(battery(), stop='each(interval(0), traits="x") & each(interval(1), traits=["y", "z"])')
    with pytest.raises(DesignError, match="other cuts"):
        sw.tune(design, accuracy=0.8)


def test_a_summary_keeps_each_traits_mean_spread_and_skew_and_the_correlations():
    people = np.random.default_rng(0).multivariate_normal([0, 1, -1], equal_correlations(3, 0.6), 4_000) * [1, 0.5, 1.4]
    people[:, 0] = np.exp(people[:, 0] / 3)
    again = drawn(str(summarised(people)))
    assert again.mean(axis=0) == pytest.approx(people.mean(axis=0), abs=0.03)
    assert again.std(axis=0) == pytest.approx(people.std(axis=0), abs=0.03)
    assert np.median(again[:, 0]) == pytest.approx(np.median(people[:, 0]), abs=0.02)
    assert np.corrcoef(again.T) == pytest.approx(np.corrcoef(people.T), abs=0.03)


@pytest.mark.parametrize("people", [20, 600])
def test_a_summary_of_the_most_traits_can_be_read_back(people):
    summary = summarised(np.random.default_rng(0).normal(-1, 1, (people, 30)))
    assert as_population(str(summary)) == summary


@pytest.mark.parametrize(
    "text",
    [
        "profiles([0, 1], [1, 1], [0.5])",
        "profiles([[0], [0]], [[1], [1]], [])",
        "profiles([[0], [0]], [[1], [1]], [0.5])",
    ],
)
def test_faulty_profiles_are_refused(text):
    with pytest.raises(DesignError, match="trait"):
        drawn(text)


def test_other_traits_follow_a_mixture_by_their_covariance_whichever_leads():
    people = drawn("mixture([-2, 2], [0.5, 0.5])", leading=1)
    assert np.polyfit(people[:, 1], people[:, 0], 1)[0] == pytest.approx(0.7, abs=0.01)
    assert (people[people[:, 1] > 0] @ [1, -0.7, 0]).std() == pytest.approx(0.51**0.5, abs=0.015)


def test_given_people_are_saved_only_as_a_summary():
    people = np.random.default_rng(0).normal([0, 1, -1], 1, (60, 3))
    tuning = sw.tune(sw.Design(battery(), items_per_trait=(1, 4)), rmse=0.9, population=people, examinees=100)
    assert tuning.design.settings.population == str(summarised(people))


def test_a_factorial_study_varies_the_traits_settings():
    vary = {"items_per_trait": [(1, 2), (3, 4)], "measure": [["x"], ["x", "y"]]}
    table = sw.factorial(battery(), ["se(0.1)"], vary=vary, examinees=50)
    assert table["mean_length"].to_list() == [2, 4, 4, 8]


def test_a_study_file_is_run_again_when_the_correlations_change(tmp_path):
    made_up_items("graded").write_csv(tmp_path / "bank.csv")
    (tmp_path / "study.toml").write_text(
        'format = 1\nrules = ["se(0.4)"]\nexaminees = 50\n[vary]\nitems_per_trait = [[1, 3], [1, 4]]\n'
        '[banks.one]\nfile = "bank.csv"\ntraits = "area"\ncorrelations = "correlations.csv"'
    )
    notes = []
    for correlation in (0.7, 0.7, 0.2):
        pl.DataFrame(equal_correlations(3, correlation), ["A", "B", "C"]).write_csv(tmp_path / "correlations.csv")
        sw.run_study_file(tmp_path / "study.toml", notify=notes.append)
    assert [note[:6] for note in notes] == ["0 of 2", "2 of 2", "0 of 2"]


def test_the_command_saves_a_design_that_gives_its_figures_again(tmp_path):
    made_up_items("graded").write_csv(tmp_path / "bank.csv")
    settings = ["--traits", "area", "--measure", "A,C", "--items-per-trait", 2, 6, "--traits-together"]
    common = ["--examinees", 200, "--json"]
    tuned = run("tune", tmp_path / "bank.csv", *settings, "--rmse", 0.6, "--save", tmp_path / "d.toml", *common)
    printed = json.loads(tuned.stdout)
    fresh = [
        "--examinees",
        printed["summary"][0]["examinees"],
        "--seed",
        re.search(r"[Ss]eed (\d+)", str(printed["heading"]))[1],
    ]
    again = run("compare", tmp_path / "d.toml", *fresh, "--json")
    first, second = (
        pl.DataFrame(json.loads(each.stdout)["by_trait"])["trait", "mean_length", "rmse"] for each in (tuned, again)
    )
    assert first["trait"].to_list() == ["A", "C"]
    assert_frame_equal(first, second)


def test_saving_the_default_line_up_saves_the_joint_test(tmp_path):
    run("compare", "demo:traits", "--items-per-trait", 1, 3, "--examinees", 20, "--save", tmp_path / "d.toml")
    assert str(sw.Design.load(tmp_path / "d.toml").stop) == "each(se(0.3))"


def test_a_cluster_gives_the_same_tables():
    def tables(**where):
        population = "profiles([[0], [1], [-1, 0]], [[1], [1], [1, 0.5]], [0.5, 0.4, 0.3])"
        rules = ["separately(se(0.4))", "pser(0.4)", "ellipse(0.4)", "items(6)"]
        return sw.compare(battery(), rules, examinees=600, population=population, keep_tests=True, **where).tables()

    here = tables()
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        there = tables(scheduler=client)
    for name, table in here.items():
        assert_frame_equal(table, there[name], check_exact=True)
