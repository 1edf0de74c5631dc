"""Every model, estimator, selector and rule works with every other, and the same in a study as in a live test."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import stopwise as sw
from stopwise.design.settings import ESTIMATORS
from stopwise.engine import plan
from stopwise.engine.selectors.registry import SELECTORS
from stopwise.irt.models import MODELS
from stopwise.rules.text import RULES
from tests.helpers import made_up_bank, replay, simulated_responses, workload

EXAMPLES = [
    *("items(6)", "se(0.5)", "min_info(0.4)", "theta_change(0.1, times=2)", "se_change(0.03)", "pser(0.5)"),
    *("all_lowest(2)", "all_highest(2)", "curtail(0.4, risk=0.2)", "curtail_clt(0.4, start=3)"),
    *('curtail_clt(0.4, projection="mi")', "once(se_change(0.05)) & items(5)", "interval(0.2)", "sprt(0.2, 0.5)"),
    *("glr(0.2, 0.3)", "curtail_decision(0.2, 0.3)", "promis_standard()", "promis_recommended()"),
    *("promis_screener()", "promis_pediatric()", "each(se(0.45))", "separately(se(0.55))", "ellipse(0.5)"),
    "curtail_ellipse(0.4, risk=0.2)",
]


def test_the_examples_cover_every_built_in_rule():
    built_in = {name for name in RULES if name in sw.rules.__all__}
    # reliable_change takes two visits, and has a contract of its own in tests/rules/test_follow_up.py.
    assert built_in == {text.partition("(")[0] for text in EXAMPLES} | {"reliable_change"}


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("model", [*(pytest.param(model, marks=pytest.mark.slow) for model in MODELS), "mixed"])
def test_every_combination_gives_sound_tests_and_the_same_ones_live(model, estimator, selector):
    design = sw.Design(
        made_up_bank(model, 20, negative=0.15),
        estimator=estimator,
        selector=selector,
        min_items=1,
        max_items=12,
        cuts=0.2,
    )
    tests = sw.compare(design, EXAMPLES, examinees=6, seed=3, keep_tests=True).tests
    assert tests["rule"].unique(maintain_order=True).to_list() == EXAMPLES
    assert tests["theta"].is_between(-6, 6).all()
    assert (tests["se"] > 0).all()
    assert tests["length"].is_between(1, 12).all()
    assert (tests["items"].list.n_unique() == tests["length"]).all()
    for index, rule in enumerate(EXAMPLES):
        test = tests.filter(rule=rule).row(index % 6, named=True)
        result = replay(design.replace(stop=rule), test, seed=3)
        live = (result.items, result.theta, result.se, result.reason, result.decision)
        assert live == (test["items"], test["theta"], test["se"], test["reason"], test["decision"])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"estimator": "ml", "final_estimator": "wle"},
        {"selector": "mepv", "exposure": "randomesque(3)"},
        {"selector": "klp", "exposure": "progressive"},
        {"selector": "random", "min_items": 1},
        {"selector": "random", "min_items": 1, "exposure": "progressive"},
        {
            "exposure": "sympson_hetter(0.5)",
            "content": {"area": {"A": 2, "B": 1, "C": 1}},
            "enemies": [["Q1", "Q2", "Q3"]],
        },
    ],
)
def test_results_do_not_depend_on_threads_or_block_size(settings, monkeypatch):
    def run(threads):
        rules = ["se(0.4) | curtail_clt(0.4)", "pser(0.4)"] + ["se(0.4) | curtail(0.4)"] * (
            "selector" not in settings and "content" not in settings
        )
        design = sw.Design(made_up_bank("mixed"), max_items=9, **settings)
        return sw.compare(design, rules, examinees=600, keep_tests=True, threads=threads).tables()

    expected = run(1)
    monkeypatch.setattr(plan, "LARGEST_BLOCK", 257)
    for name, table in run(3).items():
        assert_frame_equal(table, expected[name], check_exact=True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"exposure": "progressive"},
        {"exposure": "randomesque(3)"},
        {"exposure": "sympson_hetter(0.6)"},
        {"blueprint": pl.DataFrame({"TYPE": ["Number"], "WHAT": "Item", "CONDITION": "area", "LB": 0, "UB": 3})},
    ],
    ids=["plain", "progressive", "randomesque", "lottery", "blueprint"],
)
@pytest.mark.parametrize("selector", ["info", "random"])
def test_examinees_with_the_same_answers_keep_their_own_luck(selector, settings):
    """With six right-or-wrong items, many share a history. A live test has nobody to share with."""
    design = sw.Design(made_up_bank("logistic", 6), selector=selector, min_items=1, max_items=3, **settings)
    rules = ["pser(0.5, hypo=0.05)", "min_info(0.3)", "curtail(0.75, risk=0.3)", "curtail_clt(0.75, start=1)"]
    # Exposure parameters are fitted for each rule, which is slow.
    for rule in rules[:1] if "sympson" in settings.get("exposure", "") else rules:
        one = design.replace(stop=rule)
        for test in sw.compare(one, examinees=40, seed=3, keep_tests=True).tests.to_dicts():
            result = replay(one, test, seed=3)
            assert (result.items, result.reason) == (test["items"], test["reason"])


def test_adding_a_rule_changes_no_other_row():
    design, rule = sw.Design(workload("high_information")), "se(0.3) | curtail(0.3)"
    alone = sw.compare(design, [rule], examinees=400).summary
    among = sw.compare(design, ["items(45)", "curtail(0.3)", rule, "items(3)"], examinees=400, target=0.3).summary
    assert_frame_equal(among.filter(rule=rule), alone, check_exact=True)


def test_one_examinees_answers_never_reach_another():
    bank = made_up_bank("graded")
    answers = simulated_responses(bank, 300)
    answers[np.random.default_rng(1).random(answers.shape) < 0.01] = np.nan
    design = sw.Design(bank, stop="se(0.35)")
    together = sw.compare(design, responses=answers, keep_tests=True).tests.drop("examinee")
    alone = pl.concat(sw.compare(design, responses=row[None], keep_tests=True).tests for row in answers[:40])
    assert_frame_equal(alone.drop("examinee"), together.head(40), check_exact=True)
