"""Findings against made-up tables whose right reading can be worked out by hand."""

import polars as pl
import pytest

import stopwise as sw
from stopwise.report import display, findings
from tests.helpers import simulated_responses


def row(rule, mean_length, **figures):
    usual = {"sd_length": 2.0, "rmse": 0.3, "rmsd_full_bank": None, "min_items": 4, "max_items": 30}
    against_target = {"reached_target": 0.9, "wrongly_stopped": 0.0, "unreachable": 0.1}
    return {"rule": rule, "mean_length": float(mean_length)} | usual | against_target | figures


def finding(*rows, target=0.3, twins=None):
    return findings.of_summary(pl.DataFrame(rows), target, twins)


def test_the_shortest_careful_rule_is_named_and_the_twin_is_called_adaptive():
    assert finding(
        row("se(0.3)", 8.9),
        row("careful", 7.6, wrongly_stopped=0.03, reached_target=0.88, rmse=0.31),
        row("hasty", 5, wrongly_stopped=0.031),
        row("items(9)", 9, wrongly_stopped=0.2, reached_target=0.74),
        twins={"se(0.3)": "items(9)"},
    ) == (
        "se(0.3) takes 8.9 items on average and brings 90.0% to SE 0.3, with RMSE 0.300. "
        "items(9), an adaptive test of fixed length, brings 74.0%. "
        "The shortest rule that stops at most 3% wrongly is careful: it takes 7.6 items on average and brings 88.0%, "
        "with RMSE 0.310."
    )


def test_a_longer_rule_is_not_called_the_shortest():
    text = finding(row("longer", 9), row("se(0.3)", 8))
    assert text.endswith("No rule that stops at most 3% wrongly is shorter than se(0.3).")


def test_the_published_curtailment_is_named_when_shortest_but_not_recommended():
    text = finding(row("se(0.3)", 9), row("se(0.3) | curtail(0.3)", 8), row("se(0.3) | curtail_clt(0.3)", 7))
    assert "wrongly is se(0.3) | curtail_clt(0.3):" in text
    assert text.endswith("not recommended. The shortest without it is se(0.3) | curtail(0.3), at 8.0 items on average.")


def test_a_baseline_that_stops_too_many_wrongly_is_said_to():
    hasty, said = row("hasty", 6, wrongly_stopped=0.08), "hasty wrongly stops 8.0% of those who would have reached"
    assert said in finding(hasty)
    assert f"{said} the target. The shortest rule that stops at most 3% wrongly is slow:" in finding(
        hasty, row("slow", 9)
    )
    assert finding(hasty, row("slow", 9, wrongly_stopped=0.04)).endswith("No rule here keeps wrong stops within 3%.")


def test_different_limits_are_named():
    text = finding(row("promis_standard()", 6, max_items=12), row("se(0.3)", 9), row("pser(0.3)", 7))
    assert "wrongly is promis_standard():" in text
    assert "different limits (12 items for promis_standard(); otherwise 30)" in text


def test_ties_are_named_and_go_to_the_baseline():
    text = finding(row("same", 8, rmse=0.2), row("se(0.3)", 8), row("nearly", 8.04), row("longer", 8.1))
    assert text.endswith("is shorter than se(0.3). same and nearly are as short, to a tenth of an item.")
    assert "wrongly is nearly:" in finding(row("se(0.3)", 8), row("nearly", 7.99))


def test_a_single_rule_has_no_rivals():
    only = row("items(1)", 1, sd_length=0.0, reached_target=0.9999)
    assert finding(only) == "items(1) takes 1 item and brings over 99.9% to SE 0.3, with RMSE 0.300."
    assert finding(only, target=None) == "items(1) takes 1 item, with RMSE 0.300."


def test_a_rule_under_which_nobody_could_reach_the_target_does_not_qualify():
    hopeless = row("tiny", 4, max_items=4, unreachable=1.0, reached_target=0.0, wrongly_stopped=None)
    assert "wrongly is roomy:" in finding(hopeless, row("roomy", 9))
    assert "100.0% cannot reach the target within 4 items" in finding(hopeless)
    assert "95.0% cannot reach the target within 30 items" in finding(hopeless, row("roomy", 29, unreachable=0.95))


def test_without_a_target_length_is_set_against_error():
    assert finding(row("a", 5, rmse=0.4), row("b", 9, rmse=0.2), row("c", 8, rmse=0.2), target=None) == (
        "The shortest rule is a: 5.0 items on average, with RMSE 0.400. "
        "The most precise is c: 8.0 items on average, with RMSE 0.200."
    )
    assert finding(row("a", 5), row("b", 9), target=None).endswith("No other rule has a lower error.")
    real = [row("a", 5, rmse=None, rmsd_full_bank=0.2), row("b", 9, rmse=None, rmsd_full_bank=0.1)]
    assert "The closest to the full-bank score is b" in finding(*real, target=None)
    assert "RMS" not in finding(row("a", 5, rmse=None), row("b", 9, rmse=None), target=None)


def test_decisions_name_the_most_accurate_and_the_shortest_within_half_a_point():
    assert finding(
        row("long", 20, accuracy=0.95),
        row("sure", 15, accuracy=0.95),
        row("near", 9, accuracy=0.945),
        row("far", 5, accuracy=0.944),
        row("se(0.3)", 4, accuracy=None),
    ) == (
        "sure classifies 95.0% correctly, in 15.0 items on average. No rule does better. "
        "The shortest within half a percentage point of it is near: 94.5% in 9.0 items on average. "
        "Left out for want of a decision: se(0.3)."
    )


def test_real_people_with_a_cut_get_a_finding_about_decisions():
    bank = sw.demo_bank()
    study = sw.compare(sw.Design(bank, cuts=0.5), ["se(0.3)", "items(4)"], responses=simulated_responses(bank, 200))
    assert f"gives {study.summary['agreement_full_bank'].max():.1%} the same decision as the full bank" in study.finding
    assert "SE" not in study.finding and "correctly" not in study.finding


def test_rules_with_different_cuts_are_not_like_for_like():
    assert "different cuts" in sw.compare(rules=["interval(0)", "interval(2)"], examinees=50).finding


@pytest.mark.parametrize("name", ["score_disagrees", "incomplete"])
def test_side_effects_are_shown_only_above_zero(name):
    def table(share):
        decided = {"passed": 0.5, "accuracy": 0.9}
        return pl.DataFrame([row("a", 5, **decided, **{name: 0.0}), row("b", 9, **decided, **{name: share})])

    assert findings.of_summary(table(0.025)).endswith(": 2.5% with b.")
    assert findings.of_summary(table(0.0001)).endswith(": under 0.1% with b.")
    assert [cells[-1] for cells in display.of_summary(table(0.025)).rows] == ["0.0%", "2.5%"]
    assert "Some" not in findings.of_summary(table(0.0))
    assert display.of_summary(table(0.0)).headings[-1] == "accuracy"


@pytest.mark.parametrize(
    ("mean", "sd", "shown"), [(0, 1, ["1.23", "0.30", "0.63", "1.83"]), (50, 10, ["62.3", "3.0", "56.3", "68.3"])]
)
def test_scores_have_two_decimals_on_the_theta_scale_and_one_on_another(mean, sd, shown):
    score = mean + sd * pl.col("theta")
    table = pl.DataFrame({"theta": [1.234, None]}).with_columns(
        score=score, score_se=0.3 * sd, score_lower=score - 0.6 * sd, score_upper=score + 0.6 * sd
    )
    assert display.of(table).rows[0] == ["1.23", *shown]
