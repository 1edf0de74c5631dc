"""Findings, reports and inspections of banks of several traits."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.irt.traits import Traits, slopes_and_directions
from stopwise.report.core.methods import correlations
from stopwise.report.sections.by_gap import pooled_by_gap
from tests.helpers import made_up_bank
from tests.report.reading import digests, section
from tests.trait_banks import NAMES, battery, equal_correlations, with_guessing

APART, JOINT = "separately(se(0.4))", "each(se(0.4))"


@cache
def study():
    return sw.compare(sw.Design(battery(), items_per_trait=(1, 6)), [APART, JOINT], examinees=300)


def made_up(slopes):
    a, directions = slopes_and_directions(np.array(slopes, float))
    parameters = sw.read_bank(pl.DataFrame({"a": a, "b": np.linspace(-1, 1, len(a))}), D=1).parameters
    return sw.Bank(parameters, structure=Traits(NAMES, directions, equal_correlations(3, 0.3)))


def test_the_finding_sets_the_joint_test_beside_separate_tests():
    apart, joint = study().summary.to_dicts()
    saved = round(apart["mean_length"], 1) - round(joint["mean_length"], 1)
    worst = study().by_trait.filter(rule=JOINT).sort("reached_target").row(0, named=True)
    assert study().finding.startswith(f"{JOINT} takes {joint['mean_length']:.1f} items on average")
    assert (
        f"saves {saved:.1f} of them, with RMSE {joint['rmse']:.3f} against {apart['rmse']:.3f} and "
        f"{joint['reached_target']:.1%} of scores at the target against {apart['reached_target']:.1%}."
    ) in study().finding
    assert f"{worst['trait']} fares worst: {worst['reached_target']:.1%}" in study().finding


def test_a_rule_judged_against_the_ellipse_is_not_recommended():
    rule = "ellipse(0.4) | curtail_ellipse(0.4)"
    found = sw.compare(sw.Design(battery(), items_per_trait=(1, 4)), [JOINT, rule], examinees=30)
    shorter = found.summary.sort("mean_length")["rule"][0]
    assert shorter == rule != found.recommended


def test_a_fixed_length_is_judged_against_the_same_limit_as_the_rules_beside_it():
    found = sw.compare(battery(), [JOINT, "items(9)"], examinees=20)
    assert found.summary["max_items"].n_unique() == 1
    assert "different limits" not in found.finding


def test_decisions_are_counted_in_pairs_and_shown_by_trait():
    found = sw.compare(sw.Design(battery(), cuts=0, items_per_trait=(1, 3)), "interval(0)", examinees=40)
    assert f"classifies {found.summary['accuracy'][0]:.1%} of scores" in found.finding
    by_trait = section(found, "traits").tables[1]
    accuracies = [row[by_trait.headings.index("accuracy")].split()[0] for row in by_trait.rows]
    assert accuracies == [f"{each:.1%}" for each in found.by_trait["accuracy"]]


def test_the_terminal_has_a_row_for_each_rule_and_trait():
    (table,) = digests(study())[1:]
    assert [row[:2] for row in table.rows] == [[rule, trait] for rule in (APART, JOINT) for trait in NAMES]


def test_the_report_shows_that_uneven_profiles_shrink():
    bias = dict(pooled_by_gap(study()).filter(rule=JOINT).select("gap", "bias").rows())
    assert bias[-1] > 0.1
    assert bias[1] < -0.1
    assert study().document().methods["Correlations"] == "0.70 between every two traits"


def test_methods_give_correlations_and_not_covariances():
    traits = Traits(("x", "y"), np.eye(2), np.array([[4, 1], [1, 1.0]]))
    assert (
        correlations(sw.Bank(made_up_bank("graded", size=2).parameters, structure=traits))
        == "x with y 0.50. SDs: x 2.00, y 1.00"
    )


@pytest.mark.parametrize(
    ("bank", "measure"),
    [(battery, None), (battery, "y"), (lambda: with_guessing(7, 0.5, each=2), None)],
    ids=["three", "one", "seven"],
)
def test_every_trait_has_its_panels_in_the_figures_that_one_trait_has(bank, measure):
    found = sw.compare(sw.Design(bank(), measure=measure, items_per_trait=(1, 2)), "se(0.6)", examinees=30)
    assert {"by_trait", "reasons_by_trait"} <= set(found.tables())
    for name in ("information", "by_theta", "paths"):
        titles = [panel.get_title("left").split()[-1] for panel in found.figure(name).axes]
        assert len(titles) <= 20 and (measure or set(titles) == set(bank().traits))


def test_inspection_gives_each_trait_the_information_of_its_own_items():
    found = sw.inspect(battery(), 0.4, examinees=50)
    alone = sw.inspect(sw.Design(sw.Bank(battery().parameters[1::3]), max_items=12), 0.4, examinees=5)
    assert found.information.filter(trait="y").drop("trait").equals(alone.information)
    assert found.items.filter(trait="y").drop("trait").equals(alone.items)
    assert [row[0] for row in digests(found)[0].rows] == list(NAMES)
    assert f"{found.unreachable:.0%} of scores cannot reach SE 0.4" in found.finding


def test_inspection_shows_and_judges_the_real_slopes():
    bank = made_up([[4, 3, 0], [0, 7, 0], [-1, 0, 0.5], [1, 0, 0], [0, 1.5, 1]])
    found = sw.inspect(bank, 0.6, examinees=20)
    assert found.first_item == "a_x 4, a_y 3, intercept 7"
    assert [(trait, problem[:13]) for _, trait, problem in found.suspects.rows()] == [
        ("x", "negative slop"),
        ("y", "slope above 6"),
    ]
    assert digests(found)[0].rows[2][:4] == ["z", "0", "0", "nowhere"]
    assert set(found.figures()) == {"information", "reach", "items"}


def test_forecasts_refuse_several_traits_by_name():
    with pytest.raises(sw.DesignError, match="has several: x, y, z"):
        sw.evaluate_forecasts(battery())
