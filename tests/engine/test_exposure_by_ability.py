"""A cap within bands of theta, the table that shows it, and the refusal of a bank that is too thin."""

from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.report.sections import exposure as report
from stopwise.simulation.exposure import fitting
from tests.helpers import logistic_bank, made_up_bank, made_up_items, replay, simulated_responses, workload
from tests.report.reading import digests

BANDS = "bands=[-1.5, -0.5, 0.5, 1.5]"


@cache
def study_of(exposure, **settings):
    return sw.compare(sw.Design(workload("3pl"), stop="items(20)", exposure=exposure, **settings), examinees=30_000)


def battery():
    return sw.read_bank(made_up_items("graded", 60), traits="area")


def blueprint(*rows):
    return pl.DataFrame(rows, ["CONSTRAINT_ID", "TYPE", "WHAT", "CONDITION", "LB", "UB"], orient="row")


def test_a_cap_holds_in_every_band_at_a_modest_cost():
    overall, banded = study_of("eligibility(0.25)"), study_of(f"eligibility(0.25, {BANDS})")
    assert overall.exposure_by_theta["max_exposure"].max() > 0.95
    assert banded.exposure_by_theta["max_exposure"].is_between(0.23, 0.29).to_list() == [True] * 5
    assert banded.summary["rmse"][0] < 1.15 * overall.summary["rmse"][0]


def test_a_live_test_draws_the_lots_of_the_study():
    design = study_of(f"eligibility(0.25, {BANDS})").design
    for test in sw.compare(design, examinees=10, seed=5, keep_tests=True).tests.to_dicts():
        assert replay(design, test, seed=5).items == test["items"]


@pytest.mark.parametrize("population", ["normal(0, 1)", "uniform(-1, 0)", np.linspace(-3, 3, 200_000)])
def test_the_cap_holds_in_a_band_that_few_or_none_of_the_population_are_in(population):
    settings = {"stop": "se(0.4)", "max_items": 12, "content": {"AREA": {1: 2, 2: 1, 3: 1, 4: 1, 5: 1}}}
    design = sw.Design(workload("3pl"), exposure="sympson_hetter(0.3, bands=[2.5])", population=population, **settings)
    study = sw.compare(design, population="uniform(2.5, 3)", examinees=5_000)
    assert study.exposure_by_theta["low", "high"].rows() == [(2.5, None)]
    assert 0.27 < study.exposure_by_theta["max_exposure"][0] < 0.34


@pytest.mark.parametrize("kind", ["simulated", "recorded", "traits"])
def test_the_table_agrees_with_counting_single_tests(kind):
    bank = battery() if kind == "traits" else made_up_bank()
    first = {} if kind == "traits" else {"first_items": ["Q7"]}
    who = {"responses": simulated_responses(bank, 300)} if kind == "recorded" else {"examinees": 300}
    study = sw.compare(sw.Design(bank, stop="se(0.5)", **first), keep_tests=True, threads=2, **who)
    whole = dict(study.tests.explode("items").group_by("examinee").agg("items").rows())
    theta = pl.col("full_bank_theta" if kind == "recorded" else "true_theta")
    assert study.tables()["exposure_by_theta"].height == 5 * len(bank.traits)
    for row in study.exposure_by_theta.to_dicts():
        within = study.tests.filter(theta.is_between(row["low"] or -99, row["high"] or 99, closed="left"))
        within = within.filter(trait=row["trait"]) if kind == "traits" else within
        tests = [set(whole[examinee]) for examinee in within["examinee"]]
        counts = Counter(item for test in tests for item in test)
        assert (row["examinees"], row["items_used"]) == (len(tests), len(counts))
        highest = max(count for item, count in counts.items() if item not in first.get("first_items", ()))
        assert row["max_exposure"] == highest / len(tests) == counts[row["item"]] / len(tests)
        shared = np.mean([len(one & other) for one, other in combinations(tests, 2)])
        assert row["overlap"] == pytest.approx(shared / np.mean([len(test) for test in tests]))


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ("5", "must be a list of the thetas"),
        ("[1, 0]", "must rise, but 0 follows 1"),
        ("['top']", "must be a finite number"),
        ("[40, 50, 60]", "on the theta scale"),
    ],
)
def test_faulty_bands_are_refused(bands, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(made_up_bank(), stop="items(5)", exposure=f"eligibility(0.3, bands={bands})").start()


def test_bands_are_refused_with_several_traits():
    with pytest.raises(sw.DesignError, match="needs a bank of one trait"):
        sw.Design(battery(), stop="se(0.5)", exposure=f"eligibility(0.5, {BANDS})").start()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop": "items(12)"}, "The bank is at least 8 items short: every test takes 12 of its 40, which needs 48"),
        ({"stop": "items(12)", "first_items": ["Q1"]}, "The bank is at least 5 items short"),
        (
            {"max_items": 8, "content": {"area": {"A": 1, "B": 2, "C": 1}}},
            "The content area B is at least 3 items short: every test takes 4 of its 13",
        ),
        (
            {"blueprint": blueprint(("all", "Number", "Item", "", 6, 6), ("c", "Number", "Item", 'area == "C"', 4, 6))},
            "row c is at least 3 items short",
        ),
        (
            {"stop": "items(12)", "blueprint": blueprint(("areas", "Number", "Item", "area", 4, 6))},
            r"row areas \(area A\) is at least 2 items short",
        ),
    ],
)
def test_counting_names_what_is_too_thin_before_any_simulation(settings, message, monkeypatch):
    monkeypatch.delattr(fitting, "run_trial")
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(made_up_bank(), exposure="eligibility(0.25)", **settings).start()


def test_a_band_that_is_too_thin_is_named_and_the_items_asked_for_are_enough():
    def design(hard_items, exposure):
        bank = logistic_bank(2, np.append(np.linspace(-2.5, 0.5, 80), np.linspace(1, 3, hard_items)))
        return sw.Design(bank, stop="se(0.4)", exposure=exposure)

    design(0, "eligibility(0.25)").start()
    with pytest.raises(sw.DesignError, match=r"items short in the band of theta 1\.5 and above") as refusal:
        design(0, f"eligibility(0.25, {BANDS})").start()
    short = int(str(refusal.value).partition("is about ")[2].split()[0])
    study = sw.compare(design(short, f"eligibility(0.25, {BANDS})"), examinees=30_000)
    assert study.exposure_by_theta["max_exposure"].max() < 0.29


def test_the_finding_tells_an_overall_cap_from_one_that_holds_in_each_band():
    overall, banded = study_of("eligibility(0.25)"), study_of(f"eligibility(0.25, {BANDS})")
    assert "overall, but item" in report.finding(overall)
    assert report.finding(overall).endswith(f"use eligibility(0.25, {BANDS}).")
    few = sw.compare(banded.design, examinees=500)
    assert few.exposure_by_theta["max_exposure"].max() > 0.33
    assert "no band is over the cap of 25% by more than chance" in report.finding(few)
    assert "does not hold for them" in report.finding(sw.compare(overall.design, population="normal(2, 0.3)"))


def test_bands_are_shown_on_the_reporting_scale():
    study = sw.compare(sw.Design(made_up_bank(), stop="items(5)", exposure="randomesque(3)", scale=(50, 10)))
    assert "65 and above" in digests(study)[2].text()
    axes = study.figure("exposure_by_theta").axes[0]
    assert (axes.get_ylabel(), axes.get_yticklabels()[0].get_text()) == ("true T-score", "below 35")
    assert axes.lines[0].get_xdata().tolist() == study.exposure_by_theta["max_exposure"].to_list()


def test_an_item_that_rows_need_only_together_is_named_with_them():
    items = (
        made_up_items("logistic")
        .with_columns(old=pl.int_range(40) <= 20, long=pl.int_range(40) >= 20)
        .cast({"old": pl.Int64, "long": pl.Int64})
    )
    rows = [("old", "Number", "Item", "old == 1", 2, 3), ("long", "Number", "Item", "long == 1", 2, 3)]
    design = sw.Design(sw.read_bank(items), stop="items(3)", blueprint=blueprint(*rows), exposure="eligibility(0.25)")
    with pytest.raises(sw.DesignError, match=r"Q21 is still given to 100%.* 3 items of its kind short.* long, old"):
        design.start()


def test_a_cap_holds_in_each_band_under_a_blueprint_that_favours_a_weak_area():
    items = made_up_items("logistic", 90).with_columns(pl.col("a") * pl.when(area="C").then(0.5).otherwise(1))
    rows = [("all", "Number", "Item", "", 5, 5), ("weak", "Number", "Item", 'area == "C"', 3, 3)]
    design = sw.Design(sw.read_bank(items), blueprint=blueprint(*rows), exposure="eligibility(0.25, bands=[-1, 1])")
    study = sw.compare(design, examinees=12_000)
    assert study.exposure_by_theta["max_exposure"].is_between(0.22, 0.29).to_list() == [True] * 3
    assert study.compliance["met"].min() == 1
