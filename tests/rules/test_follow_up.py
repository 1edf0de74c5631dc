"""A second visit: where it starts, what it reports, and how often it is wrong."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_items, real

AT_EACH_LEVEL = 4_000


@pytest.fixture(scope="module")
def depression():
    return sw.Design(sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1), min_items=4, max_items=12)


def taken(session, answers):
    while (item := session.next_item) is not None:
        session.answer(item.id, answers[item.id] if isinstance(answers, dict) else answers)
    return session.result


def assert_few_false_findings(design, alpha=0.05):
    rules = [f"reliable_change({alpha})", f"reliable_change({alpha}) | se(0.3)"]
    if alpha == 0.05:
        rules += ["se(0.3)", f"items({design.max_items})"]
    study = sw.compare(design, rules, change=0, population="grid(-2, 3, 11)", examinees=11 * AT_EACH_LEVEL)
    called = study.by_theta["changed_up"] + study.by_theta["changed_down"]
    assert len(called) == 11 * len(rules)
    assert called.max() <= alpha + 3 * np.sqrt(alpha * (1 - alpha) / AT_EACH_LEVEL)
    assert called.max() > alpha / 3
    assert np.allclose(called, study.by_theta["false_findings"])


@pytest.mark.parametrize(("first_visit", "estimator"), [(None, "eap"), ("se(0.3)", "eap"), ("se(0.3)", "ml")])
def test_unchanged_patients_are_seldom_called_changed_at_any_level(depression, first_visit, estimator):
    assert_few_false_findings(depression.replace(stop=first_visit, estimator=estimator))


def test_the_priors_pull_on_a_short_test_is_not_taken_for_a_change():
    design = sw.Design(sw.read_bank(made_up_items("logistic", 150, seed=2)), stop="items(20)")
    tests = sw.compare(design, "items(5)", change=0, population=[3.0] * 4_000, keep_tests=True).tests
    seeming_falls = (tests["change"] < -2.005 * tests["change_se"]).sum()
    assert (tests["changed"] == -1).sum() < 0.8 * seeming_falls


@pytest.mark.parametrize(
    ("model", "size", "settings", "alpha"),
    [
        ("graded", 30, {"max_items": 12}, 0.05),
        ("gpcm", 60, {"max_items": 15, "stop": "se(0.35)"}, 0.01),
        ("logistic", 300, {}, 0.05),
        ("mixed", 80, {"max_items": 20, "estimator": "map"}, 0.1),
        ("graded", 50, {"max_items": 12, "estimator": "wle"}, 0.05),
    ],
)
def test_and_so_on_fresh_banks(model, size, settings, alpha):
    assert_few_false_findings(sw.Design(sw.read_bank(made_up_items(model, size, seed=size)), **settings), alpha)


@pytest.mark.parametrize("first_visit", [None, "se(0.3)"])
def test_a_real_change_is_found_early_and_about_as_often(depression, first_visit):
    summary = sw.compare(depression.replace(stop=first_visit), ["reliable_change()", "items(12)"], change=1).summary
    early, always = summary.iter_rows(named=True)
    assert early["mean_length"] <= 7.5
    assert early["power"] == early["changed_up"] >= always["power"] - 0.05


def test_watching_for_change_costs_a_test_that_ends_early_little_power(depression):
    rules = ["reliable_change() | se(0.3)", "se(0.3)"]
    watching, plain = sw.compare(depression, rules, change=1, examinees=4_000).summary["power"]
    assert watching >= plain - 0.025


@pytest.mark.parametrize(
    "settings",
    [{}, {"estimator": "map"}, {"estimator": "wle"}, {"estimator": "ml"}, {"estimator": "ml", "ml_fallback": "step"}],
)
@pytest.mark.parametrize("pattern", ["mixed", "lowest"])
def test_the_same_answers_give_the_same_score_whatever_came_before(settings, pattern):
    bank = sw.read_bank(made_up_items("graded", 6))
    design = sw.Design(bank, stop="items(6)", **settings)
    answers = {id: place % 3 if pattern == "mixed" else 0 for place, id in enumerate(bank.ids)}
    first, *later = (taken(design.start(1, previous=each), answers) for each in (None, (-2.5, 0.1), (2.5, 0.9)))
    assert later[0].items != later[1].items
    for result in later:
        assert (result.theta, result.se) == pytest.approx((first.theta, first.se), abs=1e-9)


@pytest.mark.parametrize("estimator", ["eap", "map"])
def test_and_so_with_several_traits(estimator):
    full = sw.demo_bank("traits")
    design = sw.Design(full, stop=f"items({len(full)})", items_per_trait=(1, len(full)), estimator=estimator)
    answers = {id: place % 3 for place, id in enumerate(full.ids)}
    earlier = [None, dict.fromkeys(full.traits, (-2.5, 0.1)), {full.traits[0]: (2.5, 0.9)}]
    first, *later = (taken(design.start(1, previous=each), answers) for each in earlier)
    assert later[0].items != later[1].items
    for result in later:
        for name, own in result.traits.items():
            assert (own.theta, own.se) == pytest.approx((first.traits[name].theta, first.traits[name].se), abs=1e-6)


def test_a_follow_up_starts_at_the_earlier_result_and_reports_the_change():
    design = sw.Design(sw.demo_bank(), stop="se(0.3)", scale=(50, 10))
    before = taken(design.start(1), 3)
    assert (before.change, before.change_se, before.changed) == (None, None, None)
    session = design.start(1, previous=before)
    assert session.next_item.id == design.bank.ids[design.bank.information(before.theta).argmax()]
    after = taken(session, 1)
    assert after.change == pytest.approx(after.theta - before.theta)
    assert after.change_se == pytest.approx(np.hypot(after.se, before.se))
    assert (after.score_change, after.score_change_se) == pytest.approx((10 * after.change, 10 * after.change_se))
    assert after.changed == -1
    assert taken(design.start(1, previous=before), 3).changed == 0


def test_an_incomplete_test_neither_finds_a_change_nor_is_followed_up():
    design = sw.Design(sw.demo_bank(), stop="items(8)")
    session = design.start(1, previous=(-3, 0.2))
    for _ in range(5):
        session.answer(session.next_item, 4)
    session.time_out()
    assert session.result.change > 3
    assert session.result.changed is None
    with pytest.raises(sw.DesignError, match="incomplete"):
        design.start(previous=session.result)


@pytest.mark.parametrize(
    ("previous", "message"),
    [
        ((62, 3), "not a reported score"),
        ((1.2, 3), "SE of theta"),
        ((0, 0), "SE"),
        (0.5, "two numbers"),
        ({"mood": (0, 1)}, "names 'mood'"),
    ],
)
def test_an_impossible_earlier_result_is_refused(previous, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(sw.demo_bank()).start(previous=previous)


BLUEPRINT = pl.DataFrame(
    {"CONSTRAINT_ID": ["total", "A"], "TYPE": "Number", "WHAT": "Item", "CONDITION": [None, 'area == "A"']}
).with_columns(LB=pl.Series([4, 2]), UB=pl.Series([8, 3]))


@pytest.mark.parametrize(
    "settings", [{}, {"final_estimator": "wle"}, {"estimator": "ml"}, {"blueprint": BLUEPRINT}, {"traits": True}]
)
def test_live_follow_ups_equal_their_simulated_twins(settings):
    bank = sw.demo_bank("traits") if settings.pop("traits", None) else sw.read_bank(made_up_items("graded", 24))
    design = sw.Design(bank, stop="reliable_change() | se(0.35)", **settings)
    study = sw.compare(design, change="normal(0, 1.2)", examinees=40, keep_tests=True, seed=5)
    assert set(study.tests["changed"]) == {-1, 0, 1}
    for (examinee,), rows in study.tests.group_by("examinee"):
        rows = rows.to_dicts()
        previous = {row.get("trait", "theta"): (row["previous_theta"], row["previous_se"]) for row in rows}
        answers = {item: answer for row in rows for item, answer in zip(row["items"], row["responses"], strict=True)}
        result = taken(design.start(5, examinee, previous=previous), answers)
        for row in rows:
            own = result.traits.get(row.get("trait"), result)
            assert (own.length, own.changed) == (row["length"], row["changed"])
            assert (own.change, own.change_se) == pytest.approx((row["change"], row["change_se"]))
            assert own.changed or "reliable" not in own.reason


def test_the_figures_of_a_study_match_a_count_of_its_tests():
    design = sw.Design(sw.demo_bank(), stop="se(0.4)")
    study = sw.compare(design, "se(0.3)", change="normal(0.3, 0.8)", examinees=3_000, keep_tests=True)
    tests, row = study.tests, study.summary.row(0, named=True)
    assert (tests["true_change"].mean(), tests["true_change"].std()) == pytest.approx((0.3, 0.8), abs=0.05)
    index = tests["change"] / tests["change_se"]
    assert (tests["changed"].filter(index.abs() < 2) == 0).all()
    assert (tests["changed"] == index.sign()).filter(index.abs() > 2.5).all()
    assert row["changed_up"] == pytest.approx((tests["changed"] == 1).mean())
    assert row["power"] == pytest.approx((tests["changed"] == tests["true_change"].sign()).mean())
    assert row["false_findings"] == pytest.approx((tests["changed"] == -tests["true_change"].sign()).mean())
    assert row["change_bias"] == pytest.approx((tests["change"] - tests["true_change"]).mean())
    again = sw.compare(design, "se(0.3)", change="normal(0.3, 0.8)", examinees=3_000, threads=1)
    assert again.summary.equals(study.summary)


def test_one_trait_of_several_changes():
    design = sw.Design(sw.demo_bank("traits"), stop="reliable_change()")
    by_trait = sw.compare(design, change={"mood": 1.5}, examinees=2_000).by_trait
    found = dict(by_trait["trait", "changed_up"].rows())
    assert found.pop("mood") > 0.7
    assert by_trait.filter(pl.col("trait") != "mood")["false_findings"].max() < 0.065


@pytest.mark.parametrize("rule", ["se(0.3)", "reliable_change() | se(0.3)"])
def test_a_trait_is_not_called_changed_because_correlated_ones_have(rule):
    bank = sw.demo_bank("traits")
    by_trait = sw.compare(
        sw.Design(bank, stop=rule), change=dict.fromkeys(bank.traits[:2], 2), examinees=2_000
    ).by_trait
    assert by_trait["false_findings"][2] < 0.05
    assert by_trait["power"][0] > 0.6


def test_a_study_of_change_needs_a_change_on_the_theta_scale():
    with pytest.raises(sw.DesignError, match=r"two visits\. Pass change=0\.5"):
        sw.compare(sw.demo_bank(), "reliable_change()")
    with pytest.raises(sw.DesignError, match="theta scale"):
        sw.compare(sw.demo_bank(), change=3)
    with pytest.raises(sw.DesignError, match=r"a number such as 0\.5"):
        sw.compare(sw.demo_bank(), change="0,5")
