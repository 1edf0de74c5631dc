"""Tuning to the validity of a named design, on real answers."""

import json
from functools import partial

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.study.tuning import validity
from tests.helpers import made_up_bank
from tests.promises.interfaces import stopwise
from tests.real_scales import bias_of_unusual_profiles, three_traits
from tests.simulation.test_validity import answers_of
from tests.study.test_validity import OVERSTATED, overlapping

tune = partial(sw.tune, threads=1)
TOO_FEW = "too few to tell"


@pytest.mark.slow
def test_a_rule_alone_is_run_without_spreading_so_a_spread_test_is_shorter():
    bank, answers = overlapping()
    design = sw.Design(bank, min_items=1)
    tuning = tune(design, responses=answers, as_valid_as="items(6)")
    assert tuning.confirmation.summary["mean_length"][0] < 6
    assert str(tuning.design.stop) in tuning.finding and "items(6) without spreading" in tuning.finding
    (check,) = tuning.checks.to_dicts()
    assert check["met"] and check["found"] - 1.6 * check["found_error"] > -0.01
    assert check["found"] == pytest.approx(tuning.confirmation.summary["validity_difference"][0])
    assert tuning.figure("search").axes and "Validity" in tuning.document().html()
    spread_too = tune(design, responses=answers, as_valid_as=design.replace(stop="items(6)"))
    assert spread_too.confirmation.summary["mean_length"][0] >= 6 and "without spreading" not in spread_too.finding


def test_the_people_who_confirm_are_the_two_thirds_that_the_search_did_not_use(monkeypatch):
    bank, answers = overlapping()
    parts, people = [], validity._People
    monkeypatch.setattr(validity, "_People", lambda *given: parts.append(given[-1]) or people(*given))
    tuning = tune(bank, responses=answers[:90], as_valid_as="items(6)", allowance=0.1, max_items=6)
    assert "A lower min_items may allow a shorter test" in tuning.finding
    assert sorted(np.concatenate(parts)) == list(range(90))
    assert set(tuning.candidates["examinees"]) == {30}
    assert np.array_equal(tuning.confirmation.cohort.categories, answers[parts[1]])


def test_too_few_people_are_said_to_be():
    bank = made_up_bank("graded", 16)
    design, answers = sw.Design(bank, min_items=1), answers_of(bank, 66)
    assert TOO_FEW in tune(design, responses=answers, as_valid_as="items(5)", allowance=0.005).finding
    with pytest.raises(sw.DesignError, match=TOO_FEW):
        tune(design, responses=answers[:50], as_valid_as="items(5)")


def test_there_is_no_design_if_the_longest_test_allowed_is_less_valid():
    bank = made_up_bank("graded", 16)
    tuning = tune(bank, responses=answers_of(bank, 300), as_valid_as="items(10)", max_items=2)
    assert tuning.design is None and tuning.checks["margin"][0] < -3
    assert "The nearest is items(2)" in tuning.finding and TOO_FEW not in tuning.finding


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"responses": None}, "needs responses"),
        ({"rmse": 0.3}, "no other demand"),
        ({"examinees": 100}, "no other demand"),
        ({"allowance": -0.01}, "allowance"),
        ({"allowance": 1}, "allowance"),
        ({"as_valid_as": sw.Design(made_up_bank("graded", 12))}, "the same items"),
        ({"as_valid_as": "se(0.3) | interval(1)"}, "says nothing of decisions"),
        ({"as_valid_as": "absent.toml"}, "absent.toml"),
        ({"as_valid_as": "sse(0.3)"}, "sse"),
    ],
)
def test_what_cannot_be_judged_is_refused(arguments, message):
    bank, answers = overlapping()
    with pytest.raises(sw.StopwiseError, match=message):
        tune(bank, **{"responses": answers, "as_valid_as": "items(6)"} | arguments)


def test_a_tuned_reliability_does_not_stand_alone_where_the_answers_belie_it():
    bank, answers = overlapping()
    tuning = tune(sw.Design(bank, spread="no"), responses=answers, reliability=0.85, max_items=5, examinees=500)
    assert "reliability at least 0.85" in tuning.finding and OVERSTATED in tuning.finding


@pytest.mark.slow
def test_the_command_takes_a_design_file_and_leaves_it_alone(tmp_path):
    bank, answers = overlapping()
    named, saved = tmp_path / "usual.toml", tmp_path / "tuned.toml"
    sw.Design(bank, stop="items(8)", spread="no").save(named)
    pl.DataFrame(answers.astype(int), list(bank.ids)).write_csv(tmp_path / "answers.csv")
    command = ["tune", named, "--spread", "depends", "--responses", tmp_path / "answers.csv", "--as-valid-as", named]
    printed = json.loads(stopwise(*command, "--allowance", 0.02, "--save", saved, "--json"))
    assert printed["checks"][0]["demand"] == "validity difference at least -0.02"
    assert str(sw.Design.load(saved).stop) == printed["summary"][0]["rule"]
    assert printed["summary"][0]["mean_length"] < 8


@pytest.mark.slow
@pytest.mark.parametrize(("allowance", "share_of_the_items"), [(0.01, 0.45), (0, 0.56)])
def test_a_joint_test_matches_separate_tests_of_real_people_in_about_half_the_items(allowance, share_of_the_items):
    usual, answers = three_traits(seed=0)
    tuning = tune(usual.bank, responses=answers, as_valid_as=usual, allowance=allowance)
    found, length = tuning.confirmation.summary, sw.compare(usual, responses=answers).summary["mean_length"][0]
    assert found["mean_length"][0] <= share_of_the_items * length
    assert found["validity_difference"][0] > -allowance
    assert -0.45 < bias_of_unusual_profiles(tuning.design) < bias_of_unusual_profiles(usual) - 0.1
