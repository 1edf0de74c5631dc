import re

import pytest

import stopwise as sw
from tests.helpers import made_up_bank, simulated_responses
from tests.report.reading import digests
from tests.report.studies import BANK, RULE, everything_written, exam, patients, wilson

RIGHT_OR_WRONG = made_up_bank("logistic", 20)


def test_the_screening_finding_names_its_standard_its_cases_and_its_cut():
    row = patients().screening.row(0, named=True)
    cases, finding = row["true_positives"] + row["false_negatives"], patients().findings["screening"]
    assert finding.startswith(
        f'Judged against case, with {cases} cases among 740 people, {RULE} screens for "depressed"'
    )
    assert f"T-score 55 (theta 0.5), with sensitivity {wilson(row['true_positives'], cases)}" in finding


def test_cases_below_and_several_cuts_are_named_by_their_sides():
    design = sw.Design(BANK, cuts=[0, 1], sides=["low", "middle", "high"], screens_for="low", max_items=5)
    study = sw.compare(design, "items(5)", examinees=200)
    first, second = re.findall(r"screens for (.*?), with", study.findings["screening"])
    assert (first, second) == ('"low", at a cut of theta 0', '"low" or "middle", at a cut of theta 1')
    assert "against the true theta" in study.findings["screening"]
    assert {"placed above low", "placed too high", "placed too low"} <= set(digests(study)[0].headings)


def test_an_exam_is_not_called_a_screening():
    assert list(exam(0.3).findings) == ["decisions"]


@pytest.mark.parametrize("people", [{"examinees": 40}, {"responses": simulated_responses(RIGHT_OR_WRONG, 40)}])
def test_an_exam_has_no_cases_unless_its_design_says_so(people):
    design = sw.Design(RIGHT_OR_WRONG, cuts=0, sides=["fail", "pass"], min_items=4)
    study = sw.compare(design, "items(4)", **people)
    assert not re.search(r"\bcases\b|PPV", everything_written(study), re.IGNORECASE)
    assert "sensitivity" in study.findings["screening"] and study.tables()["screening"]["examinees"][0] == 40
    assert "PPV" in repr(sw.compare(design.replace(screens_for="fail"), "items(4)", **people))
