"""A test that is cut short gives no decision, however well it was going."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.rules import curtail_decision, sprt
from tests.helpers import as_row, made_up_bank, simulated_responses, take

BANK = made_up_bank("logistic", 60)
SKIPS = sw.Delivery(skip="missing")
EXAM = sw.Design(BANK, stop=sprt(0.3, 0.25), min_items=6, max_items=20, delivery=SKIPS)
BLUEPRINT = pl.DataFrame({"TYPE": "Number", "WHAT": "Item", "CONDITION": ['area == "A"'], "LB": 3, "UB": 5})


def answer(session, categories):
    for category in categories:
        session.answer(session.next_item, category)
    return session


@pytest.mark.parametrize("categories", [[1], [1, 0, 1, 0, 1, 1, 0]], ids=["before the minimum", "after it"])
def test_idling_until_the_time_is_up_is_no_pass(categories):
    session = answer(EXAM.start(seed=1), categories)
    session.time_out()
    result = session.result
    assert (result.complete, result.decision, result.reason) == (False, None, "time_limit")
    assert result.theta == session.theta
    assert EXAM.start(seed=1).resume(session.events).result == result


def test_a_test_without_answers_has_no_score():
    session = EXAM.replace(scale=(50, 10)).start(seed=1)
    while session.next_item:
        session.skip(session.next_item)
    result = session.result
    assert (result.complete, result.reason, result.decision) == (False, "too_many_skips", None)
    assert {result.theta, result.se, result.score, result.score_se, result.score_lower, result.score_upper} == {None}


def test_skipping_the_rest_of_a_small_bank_is_no_pass_but_answering_it_is():
    design = sw.Design(made_up_bank("logistic", 8), cuts=0, min_items=2, delivery=SKIPS)
    skipper = answer(design.start(seed=1), [1, 1, 1])
    while skipper.next_item:
        skipper.skip(skipper.next_item)
    assert (skipper.result.reason, skipper.result.complete, skipper.result.decision) == ("bank_exhausted", False, None)
    whole = take(design.start(seed=1), lambda _: 1)
    assert (whole.reason, whole.complete, whole.decision) == ("items(8)", True, 1)


def test_a_skip_does_not_spoil_a_test_that_its_blueprint_ends():
    full = pl.DataFrame({"TYPE": "Number", "WHAT": "Item", "CONDITION": ["area"], "LB": 1, "UB": 2})
    session = sw.Design(BANK, stop="se(0.01)", min_items=3, cuts=0, blueprint=full, delivery=SKIPS).start(seed=1)
    session.skip(session.next_item)
    result = take(session, lambda _: 1)
    assert (result.reason, result.length, result.complete, result.decision) == ("blueprint_complete", 6, True, 1)


@pytest.mark.parametrize(("left", "complete"), [(5, False), (6, True)])
def test_exclusions_that_leave_less_than_the_minimum_leave_no_decision(left, complete):
    result = take(EXAM.replace(stop=None, cuts=0).start(seed=1, exclude=BANK.ids[left:]), lambda _: 1)
    assert (result.length, result.complete, result.decision) == (left, complete, 1 if complete else None)


def test_recorded_answers_short_of_the_minimum_or_the_blueprint_get_no_decision():
    in_area_a = np.arange(0, 60, 3)
    answers = np.array(
        [as_row(BANK, items, 1) for items in ([0, 1], np.delete(np.arange(60), in_area_a[2:]), np.arange(60))]
    )
    design = EXAM.replace(blueprint=BLUEPRINT)
    study = sw.compare(design, responses=answers, keep_tests=True)
    expected = [(False, None), (False, None), (True, 1)]
    assert (
        study.tests["complete", "decision"].rows()
        == sw.score(design, answers)["complete", "decision"].rows()
        == expected
    )
    assert study.summary["incomplete", "passed", "agreement_full_bank"].row(0) == pytest.approx((2 / 3, 1 / 3, 1))


def test_skips_are_refused_unless_the_design_allows_them():
    session = EXAM.replace(delivery=None).start(seed=1)
    with pytest.raises(sw.SessionError, match="no skips"):
        session.skip(session.next_item)
    assert session.events == []


def test_a_score_across_the_cut_from_its_decision_is_flagged_and_counted():
    design = EXAM.replace(stop=sprt(0.3, 0.25) | curtail_decision(0.3, 0.25), selector="cut")
    study = sw.compare(design, examinees=1_000, keep_tests=True)
    tests = study.tests
    assert tests["score_disagrees"].equals((tests["theta"] >= 0.3) != (tests["decision"] == 1))
    assert study.summary["score_disagrees"][0] == tests["score_disagrees"].mean() > 0
    test = tests.filter("score_disagrees").row(0, named=True)
    result = answer(design.start(seed=1, examinee=test["examinee"]), test["responses"]).result
    assert (result.theta, result.decision, result.score_disagrees) == (test["theta"], test["decision"], True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scale": (500, 100), "stop": "interval([-0.5, 0.5])", "final_estimator": "wle"},
        {"stop": "sprt(0.3, 0.25) | interval(0.3)"},
        {"stop": "se(0.6)", "cuts": 0, "estimator": "ml", "min_items": 3, "pretest": ["Q1", "Q2"]},
    ],
)
def test_scoring_a_live_tests_answers_gives_that_tests_result(settings):
    design, results, rows = EXAM.replace(**settings), [], []
    for seed, answers in enumerate(simulated_responses(BANK, 60, thetas=np.linspace(-4, 4, 60))):
        session = design.start(seed=seed)
        results.append(take(session, lambda item, answers=answers: answers[BANK.ids.index(item.id)]))
        given = BANK.indexes(event.item for event in session.events)
        rows.append(as_row(BANK, given, answers[given]))
    scores = sw.score(design, np.array(rows))
    for name in ("theta", "se", "score", "score_se", "score_lower", "score_upper"):
        assert scores[name].to_list() == pytest.approx([getattr(each, name) for each in results], rel=1e-3, abs=1e-3)
    for name in ("decision", "score_disagrees", "scale"):
        assert scores[name].to_list() == [getattr(each, name) for each in results]


def test_a_bare_bank_has_t_scores_and_a_design_theta():
    answers = simulated_responses(BANK, 1)
    bare, designed = (sw.score(each, answers, level=0.9).row(0, named=True) for each in (BANK, sw.Design(BANK)))
    assert (bare["scale"], bare["score"]) == ("T-score", pytest.approx(50 + 10 * bare["theta"]))
    assert bare["score_lower"] == pytest.approx(bare["score"] - 1.644854 * bare["score_se"])
    assert (designed["scale"], designed["score"]) == ("theta", bare["theta"])


def test_a_rule_with_its_own_ceiling_is_judged_against_it():
    bank = sw.demo_bank()
    own, stated = (sw.compare(sw.Design(bank, stop="promis_standard()", max_items=most)).summary for most in (None, 12))
    assert own["max_items", "wrongly_stopped"].row(0) == (12, 0)
    assert own["unreachable"][0] == stated["unreachable"][0]
    assert "4 to 12 items" in sw.Design(bank, stop="promis_standard()").description
