"""A calibration ends in a few findings, ranked by cost. All parameters here are made up."""

import json

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.calibration.checks.evidence import Flag, table_of_flags
from stopwise.calibration.findings import findings_of
from tests.calibration.test_calibrate import run
from tests.helpers import real

CLUSTERS = [[0, 1, 2, 3], [4, 5, 6], [7, 8], [9, 10], [11, 12]]


def clustered():
    """Thirty like items, of which some share a further factor, and the last two run backwards."""
    random = np.random.default_rng(0)
    latent = 1.5 * random.normal(size=(1_500, 1)) + random.logistic(size=(1_500, 30))
    for cluster in CLUSTERS:
        latent[:, cluster] += 1.5 * random.normal(size=(1_500, 1))
    latent[:, -2:] *= -1
    return pl.DataFrame(np.digitize(latent, [-1, 1]), [f"Q{item}" for item in range(30)], orient="row")


def test_clusters_and_like_faults_are_each_one_finding_in_the_order_of_their_costs():
    fit = sw.calibrate(clustered())
    findings = fit.findings
    assert findings["cost"].is_sorted(descending=True)
    assert findings.filter(check="backwards")["items", "cost"].rows() == [(["Q28", "Q29"], pytest.approx(2 / 30))]
    dependent = findings.filter(check="dependence")["items"].to_list()
    assert dependent[0] == ["Q0", "Q1", "Q2", "Q3"]
    assert sorted(map(len, dependent)) == [2, 3, 4, 4]
    assert fit.checks.flags.filter(check="dependence")["items"].list.len().to_list() == list(map(len, CLUSTERS))


def test_there_are_never_more_than_ten_and_the_cheapest_give_way():
    flags = [Flag("fit", f"Fault {number}", "Act.", [f"Q{number}"], "detail", number / 20) for number in range(15)]
    findings = findings_of(table_of_flags([*flags, Flag("direction", "The whole test", "Act.")]), [], 10)
    assert findings["id"].to_list() == [None, *(f"Q{number}" for number in range(14, 5, -1))]
    assert findings["cost"][:2].to_list() == pytest.approx([1, 0.07])


def test_every_output_has_the_same_findings(tmp_path):
    clustered().write_csv(file := tmp_path / "answers.csv")
    printed = json.loads(run(file, "--json", "--out", tmp_path / "tables", "--report", tmp_path / "fit.html"))
    table, page = pl.read_csv(tmp_path / "tables/findings.csv"), (tmp_path / "fit.html").read_text()
    assert [row["why"] for row in printed["findings"]] == table["why"].to_list()
    assert all(why in page and why in line for why, line in zip(table["why"], printed["heading"][1:], strict=False))


@pytest.mark.slow
def test_a_real_questionnaire_with_49_dependent_pairs_has_six_findings():
    items = pl.read_csv(real("spi/spi_items.csv")).drop_nulls("big5").select("big5", "big5_key", id="item_id")
    reverse = items.filter(big5_key=-1)["id"].to_list()
    fit = sw.calibrate(real("spi/spi_responses.csv"), items=items["id", "big5"], traits="big5", reverse=reverse)
    assert (fit.checks.dependence["flagged"].sum(), fit.findings.height) == (49, 6)


def test_an_item_with_missing_answers_has_the_statistic_behind_its_p():
    answers = clustered().select(pl.when(pl.int_range(pl.len()) % 5 != k % 5).then(f"Q{k}") for k in range(13, 23))
    fit = sw.calibrate(answers, forms="routed")
    columns = ["id", "curve_x2", "curve_x2_df", "p"]
    assert fit.items[columns].drop_nulls().rows() == fit.checks.item_fit[columns].rows()
