"""Methods holds everything that bears on a result."""

from dataclasses import fields

import polars as pl
import pytest

import stopwise as sw
from stopwise.design.settings import Settings
from stopwise.study.compare import describe, methods_of, simulated_cohort
from tests.helpers import made_up_bank
from tests.trait_banks import battery

BANK = made_up_bank("graded", 30)
MIXED = made_up_bank("mixed", 30)
WITHOUT_EFFECT_ON_A_STUDY = {"same_direction", "name", "delivery"}
OF_TRAITS = {"measure", "items_per_trait", "traits_together", "overall"}


def blueprint(fewest):
    return pl.DataFrame({"ID": ["C1"], "TYPE": ["Number"], "CONDITION": ['area == "A"'], "LB": [fewest]})


# Two values of each setting, since to say that it is set is not to say what it is.
VALUES = {
    "stop": ("se(0.3)", "se(0.4)"),
    "min_items": (4, 5),
    "overall": ("equal", {"x": 1, "y": 2}),
    "max_items": (10, 11),
    "cuts": (0, 0.5),
    "sides": (["low", "high"], ["well", "ill"]),
    "screens_for": ("above", "below"),
    "selector": ("info", "mpwi"),
    "measure": (["x", "y"], ["x", "z"]),
    "items_per_trait": ((1, 3), (1, 4)),
    "traits_together": (False, True),
    "estimator": ("eap", "map"),
    "standard_error": ("expected", "observed"),
    "prior": ("normal(0, 1)", (0, 2)),
    "theta_range": ((-4, 4), (-5, 5)),
    "scale": ((50, 10), (100, 15)),
    "final_estimator": ("ml", "wle"),
    "ml_fallback": ("map", "step"),
    "start_theta": (0, 1),
    "quadrature": (21, 41),
    "population": ("normal(0, 1)", "normal(1, 1)"),
    "exposure": ("randomesque(3)", "randomesque(5)"),
    "blueprint": (blueprint(1), blueprint(2)),
    "content": ({"area": {"A": 1, "B": 1, "C": 2}}, {"area": {"A": 2, "B": 1, "C": 1}}),
    "enemies": ([["Q1", "Q2"]], [["Q1", "Q3"]]),
    "first_items": (["Q1"], ["Q2"]),
    "always": (["Q1"], ["Q2"]),
    "pretest": (["Q1", "Q2"], ["Q1", "Q3"]),
    "leave_out": (["Q1"], ["Q2"]),
    "pretest_count": (1, 2),
    "mixed_bank": ("exam", "questionnaire"),
    "spread": ("no", "area"),
}
NEEDS = {
    "sides": {"cuts": 0},
    "screens_for": {"cuts": 0},
    "standard_error": {"final_estimator": "ml"},
    "ml_fallback": {"estimator": "ml"},
    "content": {"max_items": 10},
    "pretest_count": {"pretest": ["Q1", "Q2"]},
}


@pytest.mark.parametrize("name", [each.name for each in fields(Settings) if each.name not in WITHOUT_EFFECT_ON_A_STUDY])
def test_every_setting_shows_in_methods(name):
    def entries(value):
        design = sw.Design(
            battery() if name in OF_TRAITS else MIXED if name == "mixed_bank" else BANK,
            **NEEDS.get(name, {}),
            **{name: value},
        )
        return methods_of(design, describe(simulated_cohort(design, 10, None, 1)), 1).entries()

    one, other = VALUES[name]
    assert entries(one) != entries(other)


def test_cut_scores_and_content_shares_are_spelt_out():
    design = sw.Design(BANK, cuts=0.5, scale=(50, 10), content={"area": {"A": 2, "B": 1, "C": 1}}, max_items=8)
    methods = sw.compare(design, "se(0.4)", examinees=10).document().methods
    assert methods["Cut scores"] == "T-score 55 (theta 0.5)"
    assert methods["Content shares"] == "area: A 50%, B 25%, C 25%"
    assert methods["Target SE"] == "0.4 in theta (4 T-score points)"
    assert methods["Reporting scale"].startswith("T-score = 50 + 10 * theta")


def test_cuts_that_only_rules_name_are_given_for_each():
    methods = sw.compare(BANK, ["interval(0.5)", "sprt(0.5, 0.2)", "items(5)"], examinees=10).document().methods
    assert methods["Cut scores"] == "theta 0.5 for interval(0.5), sprt(0.5, 0.2); none for items(5)"


def test_the_true_bank_is_identified():
    truth = sw.Bank(BANK.parameters.with_columns(pl.col("a") * 0.9))
    assert truth.fingerprint in sw.compare(BANK, "items(4)", truth=truth, examinees=10).document().methods["Examinees"]


def test_forecasts_state_their_own_settings():
    judged = sw.evaluate_forecasts(sw.Design(BANK, max_items=7), 0.4, methods="mi", alpha=0.1, start=4, examinees=10)
    methods = judged.document().methods
    assert (methods["Target SE"], methods["Forecasts"]) == ("0.4", "mi; alpha 0.1; from item 4")
    assert "Rules" not in methods
