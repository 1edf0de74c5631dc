"""Rules, limits and constraints on several traits, in studies and in live tests."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import stopwise as sw
from stopwise.engine import forecast, plan
from tests.helpers import real, take
from tests.test_contract import EXAMPLES
from tests.trait_banks import battery, dass, with_guessing

BANK = battery()
BLUEPRINT = pl.DataFrame({"TYPE": "Number", "WHAT": "Item", "CONDITION": ["area"], "LB": 3, "UB": 6})
JOINT = ["ellipse(0.4)", "ellipse(0.3) | curtail_ellipse(0.3, risk=0.2)", "each(se(0.3)) | items(9)", "items(7)",
         'each(se(0.4), traits=["x"]) & each(items(2), traits=["y"])', "each(once(se(0.45)))"]  # fmt: skip


def run(rule, bank=BANK, examinees=200, **settings):
    return sw.compare(sw.Design(bank, stop=rule, **settings), examinees=examinees, seed=4, keep_tests=True)


def paths(study):
    """Each examinee's items in the order given, with their traits and answers."""
    answers = study.tests.explode("items", "responses", "positions").drop_nulls("items").sort("positions")
    return answers.group_by("examinee").agg("items", "responses", "trait").sort("examinee")


def assert_live_twins(study, count=2):
    for examinee, items, responses, _ in paths(study).head(count).iter_rows():
        answers = dict(zip(items, responses, strict=True))
        session = study.design.start(seed=4, examinee=examinee)
        result = take(session, lambda item, answers=answers: answers.get(item.id, 0))
        expected = study.tests.filter(examinee=examinee)["theta", "se", "length", "reason"].rows()
        assert result.items == items
        assert [(each.theta, each.se, each.length, each.reason) for each in result.traits.values()] == expected
        resumed = study.design.start(seed=4, examinee=examinee).resume(session.events[:-1], session.events[-1].item)
        assert take(resumed, lambda item, answers=answers: answers.get(item.id, 0)) == result


@pytest.mark.parametrize("bank", [battery("mixed"), with_guessing(3, 0.6, 0.3, each=10)], ids=["battery", "crossed"])
@pytest.mark.parametrize(
    "rule",
    [rule for rule in EXAMPLES if "each" not in rule and "ellipse" not in rule and "separately" not in rule] + JOINT,
)
def test_every_rule_gives_sound_tests_and_the_same_ones_live(rule, bank):
    study = run(rule, bank, examinees=5, cuts=0.2)
    assert study.tests["se"].is_between(0.05, 1.5).all() and study.tests["decision"].is_in([0, 1]).all()
    assert_live_twins(study, 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"selector": "determinant", "estimator": "map"},
        {"selector": "random", "exposure": "progressive"},
        {"exposure": "randomesque(3)", "enemies": [["Q1", "Q2"]], "pretest": ["Q3"], "first_items": ["Q4"]},
        {"content": {"area": {"A": 1, "B": 1, "C": 1}}},
        {"blueprint": BLUEPRINT},
        {"traits_together": True},
    ],
)
def test_settings_hold_in_any_block_and_live(settings, monkeypatch):
    study = run("se(0.4) | curtail(0.4, risk=0.3)", examinees=12, **settings)
    assert_live_twins(study)
    monkeypatch.setattr(plan, "_BLOCK_BYTES", 1)
    assert_frame_equal(run("se(0.4) | curtail(0.4, risk=0.3)", examinees=5, **settings).tests, study.tests.head(15))


def test_only_open_traits_are_asked_about_and_the_test_ends_when_all_are_closed():
    session = sw.Design(BANK, stop="se(0.4)").start(seed=1)
    while item := session.next_item:
        trait = BANK.ids.index(item.id) % 3
        assert session.se[trait] > 0.4 or not any(BANK.ids.index(event.item) % 3 == trait for event in session.events)
        session.answer(item, 1)
    result = session.result
    assert (result.theta, result.reason) == (None, "each(se(0.4))")
    assert all(each.se <= 0.4 and each.reason == "se(0.4)" for each in result.traits.values())
    assert sum(each.length for each in result.traits.values()) == result.length


@pytest.mark.parametrize("rule", ["se(0.9)", "se(0.05)", "ellipse(0.6)", "items(8)"])
def test_each_traits_limits_hold_under_any_rule(rule):
    tests = run(rule, items_per_trait={"x": (2, 3), "y": (2, 4), "z": (3, 3)}).tests
    for name, low, high in (("x", 2, 3), ("y", 2, 4), ("z", 3, 3)):
        assert tests.filter(trait=name)["length"].is_between(low, high).all()
    assert rule != "items(8)" or (tests["total_length"] == 8).all()


def test_a_preset_sets_the_limits_of_each_trait():
    lengths = run("promis_recommended()").tests["length"]
    assert (lengths.min(), lengths.max()) == (4, 8)


def test_a_traits_questions_can_be_kept_together():
    for traits in paths(run("se(0.35)", traits_together=True))["trait"]:
        assert (traits != traits.shift()).sum() == 2


def test_constraints_are_met():
    assert (run("se(0.5)", examinees=20, blueprint=BLUEPRINT).compliance["met"] == 1).all()
    shares = run("se(0.4)", content={"area": {"A": 1, "B": 1, "C": 1}}).content["share"]
    assert shares.to_list() == pytest.approx([1 / 3] * 3, abs=0.04)
    capped = run("se(0.5)", battery(size=90), 3_000, exposure="eligibility(0.3)")
    assert capped.exposure["exposure"].max() < 0.33


def test_the_ellipse_is_the_size_of_the_covariance():
    session = sw.Design(BANK, stop="ellipse(0.4)").start(seed=1)
    while session.next_item:
        assert session.length < 3 or session.trace.ellipse[0] > 0.4
        session.answer(session.next_item, 1)
    assert session.trace.ellipse[0] <= 0.4 and session.trace.ellipse[0] < np.prod(session.se) ** (1 / 3)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["each(se(0.33) | curtail(0.33))", "ellipse(0.3) | curtail_ellipse(0.3)"])
def test_false_alarms_are_within_the_risk(rule):
    row = run(rule, examinees=700).summary.row(0, named=True)
    assert row["false_alarms"] <= 0.05 + 2 * row["false_alarms_error"] and row["saved_on_unreachable"] > 0.15


@pytest.mark.slow
def test_waiting_between_forecasts_spares_much_work_and_keeps_the_savings(monkeypatch):
    steps, answer = [], forecast.simulated_answers
    monkeypatch.setattr(forecast, "simulated_answers", lambda *given: steps.append(len(given[-1])) or answer(*given))

    def work_and_savings():
        steps.clear()
        row = run("each(se(0.3) | curtail(0.3))", battery(size=60), 300).summary.row(0, named=True)
        return sum(steps), row["saved_on_unreachable"]

    work, saved = work_and_savings()
    monkeypatch.setattr(forecast, "_LONGEST_WAIT", 0)
    full_work, fully_saved = work_and_savings()
    assert work < 0.75 * full_work and saved > 0.9 * fully_saved > 0.1


@pytest.mark.slow
def test_a_trait_that_was_given_up_on_stays_closed_between_forecasts_and_on_resuming():
    """Only x cannot reach its target, and nothing ties it to the others."""
    rule = 'each(se(0.05) | curtail(0.05), traits="x") & each(items(20), traits=["y", "z"])'
    study = run(rule, battery(correlation=0, size=60), 3, items_per_trait=(0, 20))
    assert study.tests.filter(trait="x")["length"].max() <= 4
    assert_live_twins(study, 1)


def test_the_summary_averages_the_traits_and_counts_pairs():
    study = sw.compare(sw.Design(BANK), ["se(0.35)", "pser(0.35, hypo=0.02)"], examinees=500, keep_tests=True)
    plain, early = study.tests.partition_by("rule", maintain_order=True)
    row, traits = study.summary.row(1, named=True), study.by_trait.tail(3)
    assert row["mean_length"] == pytest.approx(traits["mean_length"].sum())
    assert row["rmse"] == pytest.approx(traits["rmse"].mean())
    assert row["wrongly_stopped"] == pytest.approx((early["se"] > 0.35).filter(plain["se"] <= 0.35).mean())
    gaps = study.by_gap.filter(pl.col("examinees") > 20, rule="each(se(0.35))", trait="x")
    assert gaps["bias"][0] > 0 > gaps["bias"][-1]


def test_only_measured_traits_are_asked_about_and_a_single_one_is_the_tests_score():
    result = take(sw.Design(BANK, stop="se(0.4)", measure="y", scale=(50, 10)).start(seed=1), lambda _: 1)
    assert {BANK.ids.index(id) % 3 for id in result.items} == {1}
    assert list(result.traits) == ["y"] and result.score == result.traits["y"].score == 50 + 10 * result.theta


def test_skipping_a_trait_away_leaves_no_decision_and_that_trait_no_score():
    design = sw.Design(BANK, stop="se(0.5)", cuts=0, items_per_trait=(0, 12), delivery=sw.Delivery(skip="missing"))
    session = design.start(seed=1)
    while item := session.next_item:
        session.skip(item) if BANK.ids.index(item.id) % 3 == 0 else session.answer(item, 1)
    result = session.result
    assert not result.complete and result.traits["x"].theta is None and result.traits["y"].decision is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimator": "ml"}, "eap or map"),
        ({"selector": "kl"}, "info, determinant or random"),
        ({"stop": "each(se(0.3)) | se(0.2)"}, "inside each"),
        ({"stop": "each(se(0.3)) & each(items(3))"}, "two parts"),
        ({"stop": 'each(se(0.3), traits="w")'}, "x, y, z"),
        ({"stop": "ellipse(0.8)"}, "before any answer"),
        ({"items_per_trait": (4, 6), "max_items": 10}, "12 to 18"),
        ({"items_per_trait": (13, 20)}, "only 12"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(BANK, **settings)


def test_a_bifactor_design_must_say_what_it_measures():
    with pytest.raises(sw.DesignError, match="bifactor"):
        sw.Design(sw.read_bank(real("dass/dass_bifactor_mirt.csv")))


def test_real_people_need_a_fifth_fewer_items_than_in_separate_tests():
    rules = ["separately(se(0.3))", "each(se(0.3))"]
    separate, joint = sw.compare(dass(), rules, responses=real("dass/dass_responses.csv")).summary.to_dicts()
    assert (separate["mean_length"], separate["reached_target"]) == pytest.approx((26.8, 0.74), abs=0.06)
    assert joint["mean_length"] <= 22 and joint["reached_target"] >= 0.86


@pytest.mark.parametrize(
    ("settings", "fewest", "most"),
    [
        ({"stop": "interval(0)"}, (4, 4, 4), (12, 12, 12)),
        ({"stop": "each(interval(0), traits='y')"}, (1, 4, 1), (12, 12, 12)),
        ({"stop": "se(0.4)", "cuts": 0, "max_items": 9}, (3, 3, 3), (12, 12, 12)),
        ({"stop": "interval(0)", "items_per_trait": (1, 5)}, (1, 1, 1), (5, 5, 5)),
        ({"stop": "se(0.3)", "max_items": 12, "traits_together": True}, (1, 1, 1), (4, 4, 4)),
    ],
)
def test_no_trait_is_decided_on_or_left_with_hardly_an_answer_of_its_own(settings, fewest, most):
    measured = sw.Design(BANK, **settings)._own_arm.plan.measured
    assert (measured.fewest, measured.most) == (fewest, most)


def test_cuts_by_trait_are_pointed_to_the_rule():
    with pytest.raises(sw.RuleError, match="name them in the rule"):
        sw.Design(BANK, cuts={"x": 0, "y": 1})
