"""The choice of a rule, on made-up tables whose right reading can be worked out by hand, and on real banks."""

import json

import polars as pl
import pytest

import stopwise as sw
from stopwise.report.core.terms import OF_ONE_TRAIT, PLAIN
from stopwise.report.pages import recommendation
from stopwise.report.pages.findings import Headline
from stopwise.report.sections.frontier import digest
from tests.helpers import simulated_responses
from tests.promises.interfaces import stopwise, suggested_commands
from tests.trait_banks import naep


def row(rule, mean_length, **figures):
    usual = {"sd_length": 2.0, "rmse": 0.3, "mean_se": 0.3, "min_items": 4, "max_items": 30, "trait": "theta"}
    against_target = {"reached_target": 0.9, "wrongly_stopped": 0.0, "unreachable": 0.1}
    return {"rule": rule, "mean_length": float(mean_length)} | usual | against_target | figures


def choice(*rows, target=0.3, **kinds):
    by_trait = pl.DataFrame(rows, schema_overrides={"wrongly_stopped": pl.Float64})
    summary = by_trait.drop("trait").group_by("rule", maintain_order=True).mean()
    return recommendation.of_tables(summary, by_trait, target, **kinds)


def finding(*rows, target=0.3, twins=None):
    by_rule, chosen = {row["rule"]: row for row in rows}, choice(*rows, target=target)
    return " ".join(Headline(by_rule, chosen, target, twins or {}, OF_ONE_TRAIT, PLAIN).sentences())


RIVALS = (
    row("se(0.3)", 8.9),
    row("careful", 7.6, wrongly_stopped=0.03, rmse=0.315),
    row("blunt", 7, rmse=0.316),
    row("hasty", 5, wrongly_stopped=0.031, rmse=0.316),
    row("items(6)", 6, wrongly_stopped=0.2, rmse=0.31),
    row("items(8)", 8, wrongly_stopped=0.1, rmse=0.29),
)


def test_the_shortest_rule_with_few_wrong_stops_and_nearly_the_same_error_is_recommended():
    assert choice(*RIVALS)[:3] == ("careful", "se(0.3)", "items(6)")
    text = finding(*RIVALS, twins={"careful": "items(8)"})
    assert "recommended rule is careful," in text and "RMSE 0.310, but stops 20.0% wrongly" in text
    assert "items(8), an adaptive test of fixed length, takes 8.0 items on average" in text


def test_it_may_be_the_target_alone_which_also_wins_a_tie():
    assert choice(row("same", 8, rmse=0.2), row("se(0.3)", 8), row("longer", 9))[:3] == ("se(0.3)", "se(0.3)", None)


@pytest.mark.parametrize("fault", [{"wrongly_stopped": 0.05}, {"rmse": 0.33}, {"rmse": None}])
def test_one_trait_can_rule_out_what_the_mean_allows(fault):
    rows = [row(rule, length, trait=trait) for rule, length in [("each(se(0.3))", 9), ("short", 5)] for trait in "xyz"]
    assert choice(*rows).rule == "short"
    assert choice(*rows[:-1], rows[-1] | fault).rule == "each(se(0.3))"


def test_a_barred_rule_is_named_only_on_error_alone():
    rows = row("se(0.3)", 9), row("curtail", 8), row("published", 7)
    assert choice(*rows, barred=["published"])[:3] == ("curtail", "se(0.3)", "published")


def test_real_people_are_judged_by_the_mean_standard_error():
    rows = row("se(0.3)", 9, rmse=None), row("a", 7, rmse=None, mean_se=0.31), row("b", 6, rmse=None, mean_se=0.32)
    assert (choice(*rows).rule, choice(*rows).measure) == ("a", "mean_se")


def test_an_exam_is_judged_by_wrong_decisions_and_a_decision_is_no_wrong_stop():
    rows = (
        row("se(0.3)", 20, accuracy=0.9),
        row("sure", 15, accuracy=0.95, wrongly_stopped=0.6),
        row("near", 9, accuracy=0.895, wrongly_stopped=0.8),
        row("far", 5, accuracy=0.894, wrongly_stopped=0.9),
        row("no cut", 4, accuracy=None),
    )
    assert choice(*rows, deciding=["sure", "near", "far"]).rule == "near"
    assert finding(*rows).endswith("Left out for want of a decision: no cut.")


def test_without_the_target_alone_the_careful_rule_that_errs_least_is_the_reference():
    rows = (
        row("a", 5, rmse=0.4),
        row("b", 9, rmse=0.2),
        row("c", 8, rmse=0.21),
        row("d", 9, wrongly_stopped=0.5, rmse=0.1),
    )
    assert choice(*rows)[:2] == ("c", "b")


def test_nothing_is_recommended_if_every_rule_stops_too_many_wrongly():
    hasty = row("hasty", 6, wrongly_stopped=0.08)
    assert choice(hasty).rule is None and "stops 8.0% wrongly" in finding(hasty)
    assert "None is recommended" in finding(hasty, row("slow", 9, wrongly_stopped=0.04))


def test_limits_that_differ_or_put_the_target_out_of_reach_are_named():
    text = finding(row("promis_standard()", 6, max_items=12), row("se(0.3)", 9), row("pser(0.3)", 7))
    assert "different limits (12 items for promis_standard(); otherwise 30)" in text
    hopeless = row("tiny", 4, max_items=4, unreachable=1.0, reached_target=0.0, wrongly_stopped=None, rmse=0.5)
    assert choice(hopeless, row("roomy", 9)).rule == "roomy"
    assert "100.0% cannot reach the target within 4 items" in finding(hopeless)


def test_a_single_rule_has_no_rivals():
    only = row("items(1)", 1, sd_length=0.0, reached_target=0.9999)
    assert finding(only) == "items(1) takes 1 item and brings over 99.9% to SE 0.3, with RMSE 0.300."
    assert finding(only, target=None) == "items(1) takes 1 item, with RMSE 0.300."


@pytest.mark.parametrize("name", ["score_disagrees", "incomplete"])
def test_side_effects_are_shown_only_above_zero(name):
    def rows(share):
        decided = {"passed": 0.5, "accuracy": 0.9}
        return row("a", 5, **decided, **{name: 0.0}), row("b", 9, **decided, **{name: share})

    assert finding(*rows(0.025)).endswith(": 2.5% with b.")
    assert finding(*rows(0.0001)).endswith(": under 0.1% with b.")
    assert [cells[-1] for cells in digest(pl.DataFrame(rows(0.025)), PLAIN).rows] == ["0.0%", "2.5%"]
    assert "Some" not in finding(*rows(0.0))
    assert digest(pl.DataFrame(rows(0.0)), PLAIN).headings[-1] == "accuracy"


def test_the_published_curtailment_is_never_recommended():
    study = sw.compare(rules=["se(0.25)", "se(0.25) | curtail_clt(0.25, start=25)"], examinees=500)
    assert study.summary["wrongly_stopped"][1] < 0.03 and study.summary["mean_length"].arg_min() == 1
    assert study.recommended == "se(0.25)" and "never recommended" in study.finding


def test_real_people_with_a_cut_get_a_finding_about_decisions():
    bank = sw.demo_bank()
    study = sw.compare(sw.Design(bank, cuts=0.5), ["se(0.3)", "items(4)"], responses=simulated_responses(bank, 200))
    assert f"gives {study.summary['agreement_full_bank'][0]:.1%} the same decision as the full bank" in study.finding
    assert "SE" not in study.finding and "correctly" not in study.finding


def test_rules_with_different_cuts_are_not_like_for_like():
    assert "different cuts" in sw.compare(rules=["interval(0)", "interval(2)"], examinees=50).finding


@pytest.mark.parametrize(
    "options", [[], ["--cut", 0], ["--rule", "se(0.3) | se_change(0.05)", "--rule=se(0.3) | min_info(0.1)"]], ids=str
)
def test_the_next_commands_save_the_recommended_rule_and_serve_it(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "design.toml").write_text("Somebody's file")
    printed = stopwise("compare", "--examinees", 1_000, *options)
    (saving,) = suggested_commands(printed.splitlines()[-1])
    (serving,) = suggested_commands(stopwise(*saving).splitlines()[-1])
    assert "Try it" in stopwise(*serving, "--port", 0)
    recommended = json.loads(stopwise("compare", "--examinees", 1_000, *options, "--json"))["recommended"]
    assert str(sw.Design.load("design-2.toml").stop) == recommended != "se(0.3)"


@pytest.mark.slow
def test_on_naep_curtailment_keeps_its_risk_and_a_fixed_length_is_named():
    study = sw.compare(naep(), examinees=600)
    curtailed = study.summary.filter(rule="each(se(0.3) | curtail(0.3))").row(0, named=True)
    assert curtailed["false_alarms"] < 0.05 and curtailed["saved_on_unreachable"] > 0.1
    assert study.by_trait.filter(rule=study.recommended)["wrongly_stopped"].max() <= 0.03
    assert "items(" in study.finding


def test_no_rule_is_recommended_that_is_less_valid_than_the_test_without_spreading():
    rows = [row("se(0.3)", 8, validity=0.72), row("short", 7, validity=0.689), row("fair", 7.5, validity=0.691)]
    plain = row("plain", 6, validity=0.7, rmse=0.29)
    assert choice(*rows, plain, unspread="plain")[:3] == ("fair", "se(0.3)", None)
    assert choice(*rows).rule == "se(0.3)"
    assert choice(*rows, plain | {"validity": 0.75}, unspread="plain").rule is None
