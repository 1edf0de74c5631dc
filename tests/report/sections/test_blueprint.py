import polars as pl
import pytest

import stopwise as sw
from stopwise.files.constraints import read_constraints
from stopwise.report.sections.blueprint import sentence
from tests.helpers import simulated_responses
from tests.report.reading import section
from tests.report.studies import BANK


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
    blueprint = section(sw.compare(design, "items(5)", responses=answers), "blueprint")
    assert blueprint.tables[0].rows == [
        ["cover", 'A test has from 2 to 6 items where area is "A".', "75.0%"],
        ["few", "A test has from 0 to 6 items for each value of area.", "100.0%"],
    ]
    assert blueprint.text.startswith("Some tests missed 1 of the 2 constraints.")
