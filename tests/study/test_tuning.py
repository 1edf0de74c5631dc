import tomllib

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.rules import items, se
from stopwise.simulation.demands import CLEAR, Demand, Estimates
from stopwise.study.tuning import confirming
from stopwise.study.tuning.families import Candidate
from stopwise.study.tuning.search import Search
from tests.helpers import simulated_responses, workload
from tests.report.reading import digests, section

FEW = 25_000


def on_a_new_seed(tuning, **options):
    assert tuning.design is not None
    return sw.compare(tuning.design, examinees=FEW, seed=99, **options)


@pytest.mark.parametrize(("bank", "rmse"), [("grm", 0.27), ("low_information", 0.36)])
def test_the_design_meets_the_demand_and_no_plain_design_with_room_to_spare_is_shorter(bank, rmse):
    tuning = sw.tune(workload(bank), rmse=rmse, examinees=FEW)
    row = on_a_new_seed(tuning).summary.row(0, named=True)
    assert row["rmse"] <= rmse + 3 * row["rmse_error"]
    rules = [se(round(t, 3)) for t in np.arange(0.2, 0.4, 0.005)] + [items(n) for n in range(4, 31)]
    plain = sw.compare(workload(bank), rules, examinees=FEW).summary.filter(pl.col("rmse") <= 0.99 * rmse)
    assert sw.compare(tuning.design, examinees=FEW).summary["mean_length"][0] <= plain["mean_length"].min() + 0.01
    assert tuning.frontier["mean_length"].is_sorted()
    assert tuning.frontier["rmse"].is_sorted(descending=True)


def test_reliability_across_a_range():
    tuning = sw.tune(workload("grm"), reliability=0.9, across=(-2, 2), examinees=FEW)
    by_theta = on_a_new_seed(tuning, population="grid(-2,2,9)").by_theta
    assert (by_theta["rmse"] <= 0.1**0.5 + 3 * by_theta["rmse_error"]).all()
    assert by_theta["rmse"].max() > 0.29
    assert tuning.checks["demand"][0] == "reliability at least 0.9 from theta -2 to 2"
    assert tuning.checks["demand"][0] in tuning.finding
    assert tuning.document().methods["Demands"] == tuning.checks["demand"][0]
    assert "at 9 evenly spaced points" in tuning.document().sections[0].text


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
    assert f"misses RMSE at most 0.05: {tuning.confirmation.summary['rmse'][0]:.3f}" in tuning.finding
    assert tuning.confirmation.summary["mean_length"][0] == 30


@pytest.mark.parametrize(
    "demands",
    [
        {},
        {"accuracy": 0.9},
        {"reached_target": 0.9},
        {"reliability": 90},
        {"rmse": 0.3, "allowance": 0},
        {"across": (-1, 1), "accuracy": 0.9},
        {"across": (1, -1), "rmse": 0.3},
        {"wrongly_stopped": 0, "target": 0.3},
    ],
)
def test_incomplete_demands_are_refused(demands):
    with pytest.raises(sw.DesignError):
        sw.tune(sw.demo_bank(), **demands)


def assert_all_agree(tuning):
    rows = tuning.shortlist.to_dicts()
    chosen = [row for row in rows if row["outcome"] == "chosen"]
    assert len(chosen) == (tuning.design is not None) == tuning.checks["met"].all()
    assert tuning.finding.startswith("The shortest design" if chosen else "No design")
    for row in chosen:
        assert row["rule"] == str(tuning.design.stop) and row["rule"] in tuning.finding
        assert [row[demand.metric] for demand in tuning.demands] == tuning.checks["found"].to_list()
    assert tuning.checks["met"].to_list() == (tuning.checks["margin"] >= CLEAR).to_list()
    fresh, *searched = section(tuning, "search").digests
    assert [cells[-1] for cells in fresh.rows] == [row["outcome"] for row in rows if row["fresh"]]
    assert [cells[0] for table in searched for cells in table.rows] == [row["rule"] for row in rows if not row["fresh"]]
    assert {row["outcome"] for row in rows if not row["fresh"]} <= {"met in search", "missed"}


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    "demands",
    [{"rmse": 0.3}, {"rmse": 0.262}, {"reliability": 0.88, "across": (-1, 2)}, {"target": 0.3, "reached_target": 0.79}],
)
def test_the_finding_the_checks_and_the_table_agree(demands, seed):
    assert_all_agree(sw.tune(sw.demo_bank(), **demands, max_items=10, examinees=300, seed=seed))


def test_the_table_shows_the_demand_that_nothing_meets():
    tuning = sw.tune(sw.demo_bank(), rmse=0.35, target=0.3, reached_target=0.99, max_items=10, examinees=500)
    assert_all_agree(tuning)
    assert {"RMSE", "reached target"} <= set(section(tuning, "search").digests[0].headings)
    assert set(tuning.shortlist["outcome"]) == {"missed"}
    assert "misses reached target at least 0.99" in tuning.finding and "RMSE" not in tuning.finding


def test_the_longest_test_is_chosen_if_it_holds_up_when_the_search_found_nothing(monkeypatch):
    monkeypatch.setattr(Search, "run", lambda *_, **__: None)
    tuning = sw.tune(sw.demo_bank(), rmse=0.4, max_items=10, examinees=300)
    assert_all_agree(tuning)
    assert "items(10), an adaptive test of fixed length" in tuning.finding


def test_a_design_that_was_lucky_in_the_search_is_said_to_have_failed(monkeypatch):
    def lucky(search):
        search.tried = search.judge.evaluate([Candidate(4)], search.judge.examinees)
        search.tried[Candidate(4)].metrics["rmse"] = Estimates(np.array([[0.01]]), np.array([[1e-4]]))

    monkeypatch.setattr(Search, "run", lucky)
    tuning = sw.tune(sw.demo_bank(), rmse=0.1, max_items=10, examinees=300)
    assert_all_agree(tuning)
    assert tuning.shortlist["rule", "outcome"].rows() == [("items(4)", "failed afresh"), ("items(10)", "missed")]
    assert tuning.candidates["rmse"].to_list() == [0.01] and tuning.shortlist["rmse"][0] > 0.3
    assert "The nearest is items(10)" in tuning.finding


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_search_on_few_examinees_gives_a_design_that_is_accurate_enough_and_not_much_more(seed):
    tuning = sw.tune(sw.Design(workload("3pl"), cuts=0, max_items=15), accuracy=0.9, examinees=500, seed=seed)
    assert 0.9 < sw.compare(tuning.design, examinees=100_000, seed=99).summary["accuracy"][0] < 0.915


@pytest.fixture(scope="module")
def four_items():
    design = sw.Design(sw.demo_bank(), min_items=4, max_items=4)
    return design, sw.compare(design, examinees=1_000_000, seed=99).summary["rmse"][0]


@pytest.mark.parametrize(
    ("room", "verdict", "examinees"),
    [(1.2, "yes", 1_000), (1.012, "yes", 100_000), (1, "unclear", 100_000), (0.8, "no", 1_000)],
)
def test_examinees_are_drawn_until_it_is_clear(four_items, room, verdict, examinees):
    design, rmse = four_items
    tuning = sw.tune(design, rmse=round(room * rmse, 4), examinees=1_000)
    assert_all_agree(tuning)
    assert digests(tuning)[0].rows[0][-1] == verdict and (tuning.design is not None) == (verdict == "yes")
    assert tuning.confirmation.summary["examinees"][0] == examinees


def test_each_finalist_has_examinees_of_its_own_and_their_number_is_bounded(monkeypatch):
    monkeypatch.setattr(confirming, "_out_of_reach", lambda *_: True)
    seeds, methods_of = [], confirming.methods_of
    monkeypatch.setattr(confirming, "methods_of", lambda *own, **more: seeds.append(own[2]) or methods_of(*own, **more))
    sw.tune(sw.demo_bank(), rmse=0.4, max_items=10, examinees=300, seed=1)
    assert seeds == [2, 3, 4, 5, 6, 7]


def test_a_share_on_the_bound_is_seldom_clear_however_rare():
    for bound, people in [(0.001, 1_000), (0.02, 100), (0.08, 1_000), (0.25, 10_000)]:
        shares = np.random.default_rng(0).binomial(people, bound, (1, 100_000)) / people
        found = Estimates(shares, np.sqrt(shares * (1 - shares) / people), np.full(shares.shape, people))
        assert (Demand("false_pass", bound, at_most=True).margins(found) >= CLEAR).mean() < 0.0017


def test_an_rmse_on_the_bound_is_seldom_clear():
    squares = np.random.default_rng(0).chisquare(1, (50_000, 200))
    rmse = np.sqrt(squares.mean(axis=1))
    found = Estimates(rmse, squares.std(axis=1) / 200**0.5 / (2 * rmse))
    assert (Demand("rmse", 1, at_most=True).margins(found) >= CLEAR).mean() < 0.003


def test_wrong_stops_are_not_hidden_by_lowering_the_limit():
    tuning = sw.tune(sw.demo_bank(), target=0.3, wrongly_stopped=0.02, max_items=15, examinees=2000)
    rule = tuning.design.stop | items(tuning.design.max_items)
    study = sw.compare(sw.Design(sw.demo_bank(), min_items=4, max_items=15), rule, target=0.3, seed=99)
    assert study.summary["wrongly_stopped"][0] < 0.035


def test_a_demand_on_wrong_stops_is_not_met_when_nobody_can_reach_the_target():
    tuning = sw.tune(sw.demo_bank(), target=0.05, wrongly_stopped=0.02, max_items=6, examinees=200)
    assert tuning.design is None and "none of them could have reached the target" in tuning.finding
    assert tuning.figure("search").axes


@pytest.mark.parametrize(("people", "kept"), [(20, "normal("), (160, "mixture(")])
def test_a_design_tuned_on_real_people_holds_a_summary_and_repeats_its_confirmation(people, kept, tmp_path):
    bank = sw.demo_bank()
    tuning = sw.tune(bank, rmse=0.4, max_items=8, responses=simulated_responses(bank, people), examinees=300)
    tuning.design.save(tmp_path / "design.toml")
    saved = tomllib.loads((tmp_path / "design.toml").read_text())["test"]["population"]
    assert saved.startswith(kept) and saved.count(",") < 6
    assert (tuning.confirmation.by_theta["theta"] % 0.25 == 0).all(), "Bands are a grid, not people's values."
    fresh = tuning.confirmation.cohort
    again = sw.compare(sw.Design.load(tmp_path / "design.toml"), examinees=fresh.size, seed=fresh.seed)
    assert again.summary["rmse"][0] == tuning.checks["found"][0]


def test_too_few_people_to_hide_in_a_summary_are_refused():
    with pytest.raises(sw.DesignError, match="at least 20 people"):
        sw.tune(sw.demo_bank(), rmse=0.4, responses=simulated_responses(sw.demo_bank(), 19))


@pytest.mark.parametrize(("count", "kept"), [(2, "normal(0, 1)"), (40, "normal(1, 0.51)")])
def test_given_true_values_are_studied_but_stay_out_of_the_design(count, kept):
    tuning = sw.tune(sw.demo_bank(), rmse=0.4, max_items=8, population=[0.5, 1.5] * (count // 2), examinees=200)
    assert str(tuning.design.population) == kept
    assert f"from {count} given values" in tuning.confirmation.methods.examinees
