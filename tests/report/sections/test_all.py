import numpy as np
import polars as pl

import stopwise as sw
from tests.helpers import simulated_responses
from tests.report.studies import BANK, RULE, everything_written, exam
from tests.trait_banks import battery


def test_several_traits_are_each_told():
    design = sw.Design(battery(), cuts=0, items_per_trait=(1, 2), scale=(100, 15))
    answers = pl.DataFrame(np.random.default_rng(1).integers(0, 2, (60, len(design.bank))), list(design.bank.ids))
    rules = [f"se(0.{number})" for number in range(51, 59)]
    study = sw.compare(
        design, rules, responses=answers, by={"arm": [0, 1] * 30}, first_category=0, check_fit=False, short_forms=6
    )
    for topic in ("agreement", "screening", "by_group:arm"):
        assert all(f" on {trait} " in study.findings[topic] for trait in "xyz")
    assert {"by_theta_2", "by_group", "screening"} <= set(study.document().drawings)


def test_one_person_gets_a_report_and_no_claims():
    study = sw.compare(sw.Design(BANK, cuts=0), RULE, responses=simulated_responses(BANK, 1), by=[7], short_forms=3)
    assert "too few" in study.findings["agreement"]
    assert "clearly" not in everything_written(study)


def test_the_finding_says_when_most_items_given_are_suspect():
    steep = sw.Bank(BANK.parameters.with_columns(a=pl.when(pl.int_range(20) < 8).then(9.0).otherwise("a")))
    assert "inspect suspects" in sw.compare(steep, "items(4)", examinees=30).finding
    assert "suspect" not in exam(0.3).finding
