"""What a report tells an accreditor, against plain counts."""

from collections import Counter
from functools import cache

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.files.constraints import read_constraints
from stopwise.report import exam_findings
from stopwise.report.blueprint_words import sentence
from stopwise.simulation.metrics import kappa
from stopwise.simulation.run import administer
from tests.helpers import made_up_bank, simulated_responses

BANK, SIZE = made_up_bank("graded", 20), 600


@cache
def exam(*cuts):
    design = sw.Design(BANK, cuts=cuts, max_items=6, scale=(500, 100))
    return sw.compare(design, "se(0.45)", examinees=SIZE, keep_tests=True)


@pytest.mark.parametrize("cuts", [(0.3,), (-1, 0, 1)])
def test_kappa_matches_a_plain_count(cuts):
    study = exam(*cuts)
    (arm,) = study.arms
    (again,) = administer(arm.plan, [arm.stopping], study.cohort.group(0, SIZE).retest())
    first, second = study.tests["decision"].to_list(), again.outcomes[0].level.tolist()
    agreed = sum(one == other for one, other in zip(first, second, strict=True)) / SIZE
    by_chance = sum(count * second.count(level) for level, count in Counter(first).items()) / SIZE**2
    expected = (agreed, (agreed - by_chance) / (1 - by_chance))
    assert study.summary["consistency", "kappa"].row(0) == pytest.approx(expected)
    assert f"kappa is {expected[1]:.2f} (" in study.findings["decisions"]


def test_the_error_of_kappa_is_its_spread_over_samples():
    shares = np.array([0.5, 0.08, 0.01, 0.03, 0.2, 0.05, 0.0, 0.03, 0.1])
    values, errors = kappa.of_tables(np.random.default_rng(1).multinomial(500, shares, 20_000).reshape(-1, 3, 3))
    assert errors.mean() == pytest.approx(values.std(), rel=0.02)


def test_kappa_is_unknown_when_everyone_passes():
    assert sw.compare(sw.Design(BANK, cuts=-4), "items(4)", examinees=30).summary["kappa"][0] is None


def test_the_se_at_each_cut_is_that_of_the_people_near_it_and_is_told_on_the_scale():
    study = exam(-1, 0, 1)
    expected = [study.tests.filter((pl.col("true_theta") - cut).abs() <= 0.25)["se"] for cut in (-1, 0, 1)]
    assert exam_findings.at_cuts(study)["se_at_cut"].to_list() == pytest.approx([each.mean() for each in expected])
    assert study.summary["se_at_cut"][0] == pytest.approx(pl.concat(expected).mean())
    finding = study.findings["decisions"]
    assert finding.startswith("The reporting scale is score = 500 + 100 * theta.")
    assert f"is {100 * expected[0].mean():.1f} score points" in finding and "cut of score 400 (theta -1)" in finding


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (("Number", "Item", None, 30, 30), "A test has exactly 30 items."),
        (("Count", "Stimulus", "Per Test", None, 1), "A test has at most 1 passage."),
        (("Number", "Item", "Per Stimulus", 4, 6), "A test has from 4 to 6 items from each passage that it uses."),
        (("Number", None, "domain", 3, None), "A test has at least 3 items for each value of domain."),
        (
            ("Number", "Item", 'DOK>=2 & TYPE %in% c("M,C", "a&b")', 2, 2),
            'A test has exactly 2 items where DOK is at least 2 and TYPE is one of ("M,C", "a&b").',
        ),
        (("Sum", "Item", "seconds", None, 1800), "The sum of seconds over a test's items is at most 1,800."),
        (
            ("Mean", "Item", "WORDS[DOK != 1]", 0.5, 2),
            "The sum of WORDS over a test's items where DOK is not 1, divided by the number of all its items, "
            "is from 0.5 to 2.",
        ),
        (
            ("XOR", "Item", "INDEX %in% 1:4", None, None),
            "No test has more than one of the items where INDEX is a whole number from 1 to 4.",
        ),
        (
            ("Not", "Item", "!(p < 0.15 | !is.na(x))", None, None),
            "No test has any of the items where not (p is below 0.15 or x is not blank).",
        ),
        (
            ("All or none", "Passage", "`my set` = 'A'", None, None),
            "A test has all of the passages where my set is 'A', or none of them.",
        ),
        (("Order", "Passage", "LEVEL", None, None), "Passages come in rising order of LEVEL."),
    ],
)
def test_a_row_of_a_blueprint_in_words(row, words):
    table = pl.DataFrame([row], ["TYPE", "WHAT", "CONDITION", "LB", "UB"], orient="row")
    assert sentence(read_constraints(table).row(0, named=True)) == words


def test_the_report_gives_the_share_of_tests_that_met_each_row():
    rows = {"ID": ["cover", "few"], "TYPE": "Number", "CONDITION": ['area == "A"', "area"], "LB": [2, 0], "UB": 6}
    design = sw.Design(BANK, blueprint=pl.DataFrame(rows), max_items=5)
    answers = pl.DataFrame(simulated_responses(BANK, 8), list(BANK.ids))
    in_a = BANK.attributes.filter(area="A")["id"]
    answers = answers.with_columns(pl.when(pl.int_range(8) > 1).then(pl.col(in_a.to_list())))
    sections = sw.compare(design, "items(5)", responses=answers).document().sections
    (section,) = (each for each in sections if each.heading == "Blueprint")
    assert section.tables[0].rows == [
        ["cover", 'A test has from 2 to 6 items where area is "A".', "75.0%"],
        ["few", "A test has from 0 to 6 items for each value of area.", "100.0%"],
    ]
    assert section.text.startswith("Some tests missed 1 of the 2 constraints.")


def test_a_controlled_exposure_is_shown_with_its_error_and_by_ability():
    study = sw.compare(sw.Design(BANK, exposure="randomesque(3)", max_items=4), "items(4)", examinees=200)
    overall, by_band = study.operational_digests()
    assert "±" in overall.text() and "true theta" in by_band.headings
    assert {"exposure", "exposure_by_theta"} <= {section.name for section in study.document().sections}


def test_the_finding_says_when_most_items_given_are_suspect():
    steep = sw.Bank(BANK.parameters.with_columns(a=pl.when(pl.int_range(20) < 8).then(9.0).otherwise("a")))
    assert "inspect suspects" in sw.compare(steep, "items(4)", examinees=30).finding
    assert "suspect" not in exam(0.3).finding


def test_an_exam_is_not_called_a_screening():
    assert list(exam(0.3).findings) == ["decisions"]
