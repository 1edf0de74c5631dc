import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.rules import items, se
from tests.helpers import simulated_responses, workload

FEW = 25_000


def on_a_new_seed(tuning, **options):
    assert tuning.design is not None
    return sw.compare(tuning.design, examinees=FEW, seed=99, **options)


@pytest.mark.parametrize(("bank", "rmse"), [("grm", 0.27), ("low_information", 0.36)])
def test_the_design_meets_the_demand_and_no_plain_design_is_shorter(bank, rmse):
    tuning = sw.tune(workload(bank), rmse=rmse, examinees=FEW)
    row = on_a_new_seed(tuning).summary.row(0, named=True)
    assert row["rmse"] <= rmse + 3 * row["rmse_error"]
    rules = [se(round(t, 3)) for t in np.arange(0.2, 0.4, 0.005)] + [items(n) for n in range(4, 31)]
    plain = sw.compare(workload(bank), rules, examinees=FEW).summary.filter(pl.col("rmse") <= rmse)
    assert sw.compare(tuning.design, examinees=FEW).summary["mean_length"][0] <= plain["mean_length"].min() + 0.01
    assert tuning.frontier["mean_length"].is_sorted()
    assert tuning.frontier["rmse"].is_sorted(descending=True)


def test_reliability_across_a_range():
    tuning = sw.tune(workload("grm"), reliability=0.9, across=(-2, 2), examinees=FEW)
    by_theta = on_a_new_seed(tuning, population="grid(-2,2,5)").by_theta
    assert (by_theta["rmse"] <= 0.1**0.5 + 3 * by_theta["rmse_error"]).all()
    assert by_theta["rmse"].max() > 0.29


def test_shares_reaching_the_target_and_wrongly_stopped():
    tuning = sw.tune(sw.demo_bank(), target=0.3, reached_target=0.8, wrongly_stopped=0.01, max_items=15, examinees=FEW)
    row = on_a_new_seed(tuning, target=0.3).summary.row(0, named=True)
    assert row["reached_target"] >= 0.8 - 3 * row["reached_target_error"]
    assert row["wrongly_stopped"] <= 0.01 + 3 * row["wrongly_stopped_error"]
    assert row["max_items"] <= 15


def test_accuracy(tmp_path):
    tuning = sw.tune(sw.Design(workload("grm"), cuts=0.5), accuracy=0.93, examinees=FEW)
    tuning.design.save(tmp_path / "design.toml")
    row = sw.compare(sw.Design.load(tmp_path / "design.toml"), examinees=FEW, seed=99).summary.row(0, named=True)
    assert row["accuracy"] >= 0.93 - 3 * row["accuracy_error"]
    assert row["mean_length"] < 6


def test_real_people_are_judged_against_true_values_not_their_full_bank_score():
    bank = sw.demo_bank()
    tuning = sw.tune(bank, rmse=0.3, responses=simulated_responses(bank, 3000), examinees=5000)
    assert sw.compare(tuning.design, population="normal(0,1)").summary["rmse"][0] == pytest.approx(0.3, abs=0.02)


def test_when_nothing_meets_the_demands_it_says_what_the_bank_can_reach():
    tuning = sw.tune(sw.demo_bank(), rmse=0.05, examinees=2000)
    assert tuning.design is None
    assert f"RMSE {tuning.confirmation.summary['rmse'][0]:.3f}" in tuning.finding
    assert tuning.confirmation.summary["mean_length"][0] == 30


@pytest.mark.parametrize(
    "demands",
    [{}, {"accuracy": 0.9}, {"reached_target": 0.9}, {"reliability": 90}, {"across": (-1, 1), "accuracy": 0.9}],
)
def test_incomplete_demands_are_refused(demands):
    with pytest.raises(sw.DesignError):
        sw.tune(sw.demo_bank(), **demands)
