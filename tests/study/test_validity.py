"""Validity in a comparison: its columns, the default rows, the recommendation and what is said."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.study import validity
from stopwise.study.lineup import line_up
from tests.helpers import as_row, made_up_bank, simulated_responses
from tests.promises.interfaces import stopwise
from tests.simulation.test_validity import ONE_THREAD, answers_of, withheld_items, withholding
from tests.trait_banks import battery

BANK, RULES = made_up_bank("graded", 12, slopes=(1.5, 2.5)), ["se(0.4)", "items(4)"]
PLAIN = "se(0.3) without spreading"
OVERSTATED = "The model overstates the precision"


@cache
def overlapping():
    """A bank, and its answers. Four made-up items are nearly one question, and so have slopes that are too steep."""
    random, alike = np.random.default_rng(0), np.arange(12) < 4
    thresholds = {f"b{k + 1}": k - 1 + random.normal(0, 0.2, 12) for k in range(3)}
    items = pl.DataFrame({"id": [f"Q{place}" for place in range(12)], "a": np.where(alike, 4, 1.8), **thresholds})
    depends = [" ".join(f"Q{other}=0.4" for other in range(place)) if alike[place] else "" for place in range(12)]
    bank = sw.read_bank(items.with_columns(depends=pl.Series(depends)), model="graded", D=1)
    theta, habit = random.normal(size=(2, 400))
    answers = [simulated_responses(bank, 400, 1, each) for each in (0.7 * theta + 0.7 * habit, theta)]
    return bank, np.where(alike, *answers)


@cache
def default_study():
    bank, answers = overlapping()
    return sw.compare(bank, responses=answers, keep_tests=True)


def test_withholding_adds_columns_and_changes_no_others():
    answers = answers_of(BANK, 60, missing=0.2)
    plain, judged = (sw.compare(BANK, RULES, responses=answers, short_forms=5, withhold=each) for each in (None, 3))
    for name, table in plain.tables().items():
        assert judged.tables()[name].select(table.columns).equals(table)
    assert "validity" not in plain.summary.columns
    assert "withhold=3" in plain.findings["agreement"]
    summary = judged.summary
    assert summary["validity_difference"].to_list() == pytest.approx(summary["validity"] - summary["validity"][0])
    assert summary["validity_difference_error"][1] < summary["validity_error"][1] / 2
    assert summary["validity_length"][2] < summary["mean_length"][2]
    assert OVERSTATED not in repr(judged)


def test_several_traits_have_a_validity_each_and_their_mean():
    bank = battery(size=18)
    study = sw.compare(bank, ["items(6)", "items(9)"], responses=answers_of(bank, 40), withhold=2)
    for name in ("validity", "expected_validity"):
        by_trait = study.by_trait[name].to_numpy().reshape(2, 3)
        assert study.summary[name].to_list() == pytest.approx(by_trait.mean(axis=1))


def test_an_overall_score_is_held_against_the_weighted_sum_of_withheld_answers():
    bank = battery(size=18)
    answers = answers_of(bank, 40, missing=0.2)
    design = sw.Design(bank, overall={"x": 0.8, "y": 0.2}, stop="items(6)")
    held = withholding(design, answers, 2, most_tests=40)
    blanked = np.where(withheld_items(held)[0], np.nan, answers)
    scores = sw.compare(design, responses=blanked, keep_tests=True).tests.filter(trait="overall")["theta"]
    sums = pl.DataFrame([scores, pl.Series(held.group(held.people).reference[:, :2] @ [0.8, 0.2])]).drop_nans()
    found = held.validity([design._own_arm], ONE_THREAD).estimates[0, 0]
    assert found[-1] == found[-2] == pytest.approx(np.corrcoef(sums.to_numpy().T)[0, 1])


def test_it_says_when_the_people_were_in_the_calibration():
    answers = pl.DataFrame(answers_of(BANK, 200).astype(int), BANK.ids)
    fit = sw.calibrate(answers, "graded", hold_out=0.25)
    whole, held_out = (
        sw.compare(fit.bank, "items(3)", responses=each, withhold=1).findings["validity"]
        for each in (answers, fit.held_out)
    )
    assert "were also in the calibration" in whole
    assert "calibration" not in held_out


def test_the_default_comparison_names_the_shortest_length_that_is_as_valid_as_the_plain_test():
    study, (bank, answers) = default_study(), overlapping()
    rows = {row["rule"]: row for row in study.summary.to_dicts()}
    alone = sw.compare(sw.Design(bank, spread="no"), "se(0.3)", responses=answers).summary
    assert rows[PLAIN]["mean_length"] == alone["mean_length"][0] == study.tests.filter(rule=PLAIN)["length"].mean()
    assert rows[PLAIN]["validity_difference"] == 0
    assert rows[study.recommended]["validity_difference"] >= -0.01
    lengths = sw.compare(bank, [f"items({n})" for n in range(1, 5)], responses=answers, withhold=3).summary
    shortest = lengths.filter(pl.col("validity") >= rows[PLAIN]["validity"] - 0.01)["rule"][0]
    assert f"that is as valid, use {shortest}:" in study.finding
    assert rows[shortest]["validity_difference"] - 1.645 * rows[shortest]["validity_difference_error"] >= -0.01
    assert f"On error alone, {PLAIN}" not in study.finding


def test_a_few_people_name_no_shorter_test_unless_they_show_it_clearly():
    bank, answers = overlapping()
    for first in range(0, 100, 25):
        study = sw.compare(bank, responses=answers[first : first + 25])
        for row in study.summary.filter(pl.col("rule").str.starts_with("items(")).to_dicts():
            is_clear = row["validity_difference"] - 1.645 * row["validity_difference_error"] >= -0.01
            assert is_clear or f"use {row['rule']}:" not in study.finding


def test_an_overconfident_standard_error_is_named_wherever_reliability_is_quoted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bank, answers = overlapping()
    sw.inspect(bank, examinees=10).save_bank("bank.csv")
    pl.DataFrame(answers.astype(int), bank.ids).write_csv("answers.csv")
    command = "compare bank.csv --responses answers.csv --rule items(3) --spread no --withhold 2 --json"
    result = json.loads(stopwise(*command.split()))
    (row,) = result["summary"]
    assert row["validity_shortfall"] > 0.05
    told = f"validity is {row['validity']:.2f}, where it predicts {row['expected_validity']:.2f}"
    assert told in result["finding"]
    assert all(told in text for text in result["findings"].values() if "reliability" in text)


def test_a_costly_rule_is_judged_on_few_tests_as_it_is_on_all():
    bank, answers = overlapping()
    design = sw.Design(bank)
    held, arms = (
        withholding(design, answers, most_tests=2_400),
        [*map(design.planner.arm, line_up(0.3, (), None, False)[:2])],
    )
    quick, full = (validity.columns_of(held, arms, ONE_THREAD, each) for each in (True, False))
    gap, error = quick["validity"][1] - full["validity"][1], quick["validity_difference_error"][1]
    assert (abs(gap) > 0).all() and (abs(gap) < 3 * error).all() and (error < 0.01).all()


@pytest.mark.parametrize(("items", "people", "count"), [(3, 50, None), (5, 50, 1), (12, 50, 3), (12, 19, None)])
def test_by_default_few_items_of_a_small_bank_are_withheld(items, people, count):
    design = sw.Design(made_up_bank("graded", items))
    cohort = withholding(design, answers_of(design.bank, people)).cohort
    held = validity.withholding(design, cohort, None)
    assert (held and held.count) == count


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"withhold": 12}, "needs 20 people who answered more items"),
        ({"withhold": -1}, "at least 0"),
        ({"withhold": 1.5}, "whole number"),
        ({"withhold": 3, "responses": None}, "withhold needs responses"),
    ],
)
def test_what_cannot_be_withheld_is_refused(options, words):
    with pytest.raises(sw.DesignError, match=words):
        sw.compare(BANK, RULES, **{"responses": answers_of(BANK, 30)} | options)


@pytest.mark.parametrize(("needed", "judged"), [(3, True), (10, False)])
def test_turns_that_cannot_meet_the_blueprint_do_not_count(needed, judged):
    """Three of the four items of area A, or ten of the twelve in all."""
    condition = 'area == "A"' if judged else ""
    blueprint = pl.DataFrame({"TYPE": "Number", "WHAT": "Item", "CONDITION": condition, "LB": needed, "UB": 12})
    study = sw.compare(sw.Design(BANK, blueprint=blueprint, stop="se(0.4)"), responses=answers_of(BANK, 30))
    (row,) = study.summary.to_dicts()
    assert row["incomplete"] == 0
    assert (row["validity"] is not None) == judged
    assert not judged or row["validity_length"] >= 4
    assert study.recommended == "se(0.4)"
    assert "None" not in repr(study)


def test_simulated_people_are_no_argument_against_spreading():
    bank, _ = overlapping()
    reason = "no reason to turn it off"
    assert reason in sw.compare(bank, RULES, examinees=20).finding
    assert reason not in sw.compare(sw.Design(bank, spread="no"), RULES, examinees=20).finding
    assert reason in sw.factorial(bank, RULES, vary={"spread": ["no", "depends"]}, examinees=20, full=True).finding


@pytest.mark.parametrize("selector", ["info", "random"])
def test_answers_from_an_adaptive_test_get_no_validity_unasked(selector):
    bank = made_up_bank("graded")
    tests = sw.compare(sw.Design(bank, selector=selector), "items(12)", examinees=300, keep_tests=True).tests
    answers = np.array(
        [as_row(bank, bank.indexes(items), given) for items, given in tests["items", "responses"].rows()]
    )
    summary = sw.compare(sw.Design(bank, max_items=6), responses=answers).summary
    assert ("validity" in summary.columns) == (selector == "random")
