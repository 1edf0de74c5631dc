"""An overall score of several traits. All parameters but NAEP's are made up."""

import itertools

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.design.settings import _weights
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.irt.traits import Traits
from tests.helpers import made_up_bank, simulated_responses, take
from tests.trait_banks import NAMES, battery, naep

WEIGHTS = {"x": 0.2, "y": 0.3, "z": 0.5}
W = np.array(list(WEIGHTS.values()))


def design(**settings):
    return sw.Design(battery(), **{"overall": WEIGHTS, "stop": "se(0.3)"} | settings)


def bifactor():
    directions = np.column_stack([np.full(36, 0.6), 0.4 * np.eye(2)[np.arange(36) % 2]])
    return sw.Bank(battery().parameters, structure=Traits(("g", "a", "b"), directions, np.eye(3)))


def answers(item):
    return int(item.id[1:]) % item.categories


def test_it_is_the_mean_and_sd_of_the_weighted_sum_under_the_posterior_on_a_full_grid():
    bank, result = battery(), take(design(stop="items(8)").start(1), answers)
    grid = np.array(list(itertools.product(np.linspace(-4, 4, 33), repeat=3)))
    chances = bank.of_items(bank.indexes(result.items)).probabilities(grid)[:, np.arange(8), result.responses]
    posterior = chances.prod(axis=1) * np.exp(-0.5 * ((grid @ np.linalg.inv(bank.covariance)) * grid).sum(axis=1))
    covariance = np.cov(grid.T, aweights=posterior, ddof=0)
    assert result.theta == pytest.approx(W @ np.average(grid, axis=0, weights=posterior), abs=0.003)
    assert result.se == pytest.approx(np.sqrt(W @ covariance @ W), abs=0.003)
    # The errors go together, so the traits' standard errors alone would claim too much.
    assert result.se > 0.02 + np.sqrt(W**2 @ np.diag(covariance))


@pytest.mark.parametrize("scoring", [{}, {"estimator": "map"}, {"estimator": "map", "final_estimator": "eap"}])
def test_a_result_and_the_scores_of_its_answers_hold_the_weighted_sum_on_the_reporting_scale(scoring):
    chosen = design(scale=(50, 10), cuts="45pt", sides=["low", "high"], **scoring)
    session = chosen.start(1)
    result = take(session, answers)
    assert result.theta == pytest.approx(W @ [result.traits[name].theta for name in NAMES])
    assert (result.score, result.score_se) == pytest.approx((50 + 10 * result.theta, 10 * result.se))
    assert (result.decision, result.side) == ((1, "high") if result.score >= 45 else (0, "low"))
    assert [trait.decision for trait in result.traits.values()] == [None] * 3
    assert session.estimates["overall"] == (session.theta, session.se) and session.se <= 0.3

    recorded = pl.DataFrame({"id": "a", "item": result.items, "response": result.responses})
    scores = sw.score(chosen, recorded, first_category=0)
    assert scores["trait"].to_list() == [*NAMES, "overall"]
    row, names = scores.row(-1, named=True), ("theta", "se", "score_lower", "decision")
    assert [row[name] for name in names] == pytest.approx([getattr(result, name) for name in names], abs=0.005)
    assert (row["answered"], row["side"]) == (result.length, result.side)


def test_weights_are_scaled_to_add_up_to_1():
    def weights(overall, **settings):
        return design(overall=overall, **settings)._own_arm.plan.estimator.overall

    assert weights({"z": 50, "y": 30, "x": 20}) == pytest.approx(W)
    assert weights("equal") == pytest.approx([1 / 3] * 3)
    assert weights({"x": 1, "z": 1}) == weights("equal", measure=["x", "z"]) == (0.5, 0, 0.5)


def test_the_option_takes_names_with_commas_and_leaves_other_text_to_be_refused():
    assert _weights("data, chance=0.3, algebra = 7") == {"data, chance": 0.3, "algebra": 7}
    assert [_weights(text) for text in ("equal", "x=1,y", "x=1,x=2")] == ["equal", "x=1,y", "x=1,x=2"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"overall": "sum"}, "takes equal"),
        ({"overall": [0.2, 0.3, 0.5]}, "by name"),
        ({"overall": {"x": 1, "w": 1}}, "names 'w'"),
        ({"overall": {"x": 1, "y": -1}}, "weight of y must be at least 0"),
        ({"overall": {"x": 1, "y": float("nan")}}, "finite"),
        ({"overall": {"x": 1, "y": 0}}, "at least two"),
        ({"measure": ["x", "y"]}, "names 'z'"),
        ({"stop": "separately(se(0.3))"}, "leaves out the correlations"),
        ({"stop": "se(0.3) | sprt(0, 0.2)"}, "inside each"),
        ({"stop": "once(min_info(0.1))"}, "inside each"),
        ({"stop": "interval(0)", "cuts": 1}, "decides by its own"),
        ({"traits_together": True}, "needs a rule that closes traits"),
    ],
)
def test_what_cannot_be_is_refused(settings, words):
    with pytest.raises(sw.DesignError, match=words):
        design(**settings)


def test_it_needs_several_traits_and_its_name_for_itself():
    with pytest.raises(sw.DesignError, match="is for several traits"):
        sw.Design(made_up_bank("graded", 12), overall="equal")
    named = sw.read_bank({"overall": battery().parameters[:9], "b": battery().parameters[9:]}, correlations=np.eye(2))
    with pytest.raises(sw.DesignError, match="already called overall"):
        sw.Design(named, overall="equal")


def test_a_users_rule_reads_the_overall_but_no_likelihood():
    result = take(design(stop=lambda trace: trace.se_history[:, -1] <= 0.3).start(1), answers)
    assert result.items == take(design().start(1), answers).items
    with pytest.raises(sw.RuleError, match="inside each"):
        take(design(stop=lambda trace: trace.log_likelihood(0) > 0).start(1), answers)


def test_a_rule_for_each_trait_gives_the_same_tests_and_keeps_its_own_cuts():
    plain = sw.Design(battery(), stop="each(interval(0.5))")
    without, result = (take(each.start(1), answers) for each in (plain, design(cuts=-1).replace(stop=plain.stop)))
    assert (result.items, result.traits) == (without.items, without.traits)
    assert (without.theta, result.decision) == (None, int(result.theta >= -1))


def test_selection_aims_at_the_overall_and_at_any_trait_with_a_rule():
    heavy = design(overall={"x": 8, "y": 1, "z": 1}, items_per_trait=(0, 12))
    rules = ["items(9)", "each(se(0.01)) | items(9)", 'se(0.35) & each(se(0.35), "z")']
    study = sw.compare(heavy, rules, examinees=200, threads=1)
    aimed, at_traits, both = (
        {row["trait"]: row for row in rows.to_dicts()} for rows in study.by_trait.partition_by("rule")
    )
    assert aimed["x"]["mean_length"] > 5 > at_traits["x"]["mean_length"]
    assert aimed["overall"]["mean_se"] < 0.93 * at_traits["overall"]["mean_se"]
    assert both["z"]["mean_length"] > 2 * both["y"]["mean_length"]


def test_a_study_judges_the_overall_and_keeps_the_traits():
    study = sw.compare(design(cuts=0), ["se(0.3)", "items(5)"], examinees=300, keep_tests=True, threads=1)
    tests = study.tests.filter(rule="se(0.3)")
    true, overall = tests["true_theta"].to_numpy().reshape(-1, 4), tests.filter(trait="overall")
    assert true[:, 3] == pytest.approx(true[:, :3] @ W)
    error, row = overall["theta"].to_numpy() - true[:, 3], study.summary.row(0, named=True)
    expected = {
        "mean_length": overall["total_length"].mean(),
        "bias": error.mean(),
        "rmse": np.sqrt(np.mean(error**2)),
        "coverage": np.mean(np.abs(error) <= 1.96 * overall["se"].to_numpy()),
        "accuracy": np.mean(overall["decision"].to_numpy() == (true[:, 3] >= 0)),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert study.by_trait["trait"].to_list() == [*NAMES, "overall"] * 2
    assert row["wrongly_stopped"] == 0 < study.summary["wrongly_stopped"][1]


def test_real_answers_are_held_against_the_overall_of_all_of_them():
    chosen, thetas = design(cuts=0), np.random.default_rng(1).multivariate_normal(np.zeros(3), battery().covariance, 40)
    recorded = simulated_responses(battery(), 40, thetas=thetas)
    reading = {"responses": recorded, "first_category": 0}
    study = sw.compare(chosen, criterion=thetas @ W > 0, short_forms=[6], keep_tests=True, threads=1, **reading)
    whole = study.tests.filter(trait="overall", rule="se(0.3)")["full_bank_theta"].to_list()
    assert whole == pytest.approx(sw.score(chosen, **reading).filter(trait="overall")["theta"].to_list())
    assert study.screening["trait"].to_list() == ["overall"] * 2


def test_a_follow_up_measures_its_change_from_a_result_or_from_one_pair():
    chosen = design(stop="reliable_change() | se(0.3)")
    first = take(chosen.start(1), answers)
    for previous in (first, (first.theta, first.se)):
        second = take(chosen.start(2, previous=previous), lambda item: 0)
        assert (second.change, second.change_se) == pytest.approx(
            (second.theta - first.theta, np.hypot(first.se, second.se))
        )
        assert (second.traits["x"].change is None) == (previous is not first)
    assert take(chosen.start(2, previous={"x": (0, 0.3)}), answers).change is None


def test_files_and_snapshots_keep_it(tmp_path):
    design().save(tmp_path / "design.toml")
    for kept in (sw.Design.load(tmp_path / "design.toml"), sw.Design.assemble(*from_snapshot(snapshot(design())))):
        assert take(kept.start(1), answers) == take(design().start(1), answers)


@pytest.mark.slow
def test_other_weights_need_a_cap_to_be_fitted_again(tmp_path):
    design(exposure="eligibility(0.6)", stop="items(6)").save(tmp_path / "design.toml")
    path = tmp_path / "design.toml"
    path.write_text(path.read_text().replace("x = 0.2", "x = 0.9"))
    with pytest.raises(sw.DesignError, match="refit"):
        sw.Design.load(path).start()


@pytest.mark.slow
@pytest.mark.parametrize(
    "chosen",
    [
        lambda: sw.Design(naep(), overall="equal", stop="se(0.3)"),
        lambda: sw.Design(bifactor(), measure=["g", "a", "b"], overall={"g": 2, "a": 1, "b": 1}, stop="items(9)"),
    ],
    ids=["naep", "bifactor"],
)
def test_its_intervals_cover(chosen):
    row = sw.compare(chosen(), examinees=4_000).summary.row(0, named=True)
    assert abs(row["coverage"] - 0.95) < 3.5 * row["coverage_error"]
    assert abs(row["bias"]) < 3.5 * row["bias_error"]


@pytest.mark.slow
@pytest.mark.parametrize("asked", [{"short_forms": [6]}, {"change": 0.5}], ids=["line-up", "follow-up"])
@pytest.mark.parametrize("cuts", [None, 0])
def test_the_default_comparisons_and_their_reports_run(asked, cuts):
    study = sw.compare(design(stop=None, cuts=cuts), examinees=100, **asked)
    assert "se(0.3)" in study.rules and "overall" in study.document().html()


@pytest.mark.slow
@pytest.mark.parametrize(("demand", "cuts"), [({"reliability": 0.87}, None), ({"accuracy": 0.89}, 0)])
def test_tune_meets_a_demand_on_the_overall(demand, cuts):
    tuning = sw.tune(design(stop=None, cuts=cuts), examinees=2_000, **demand)
    ((name, least),) = demand.items()
    assert set(tuning.checks["trait"]) == {"overall"} and "each" not in str(tuning.design.stop)
    assert "for overall" in tuning.finding and "each trait" not in tuning.finding
    assert least < sw.compare(tuning.design, examinees=20_000, seed=9).summary[name][0] < least + 0.03


def test_tune_refuses_what_it_cannot_hold_the_overall_to():
    with pytest.raises(sw.DesignError, match="across"):
        sw.tune(design(), rmse=0.3, across=(-1, 1))
    with pytest.raises(sw.DesignError, match="other cuts"):
        sw.tune(design(stop="each(interval(0))"), rmse=0.3)
