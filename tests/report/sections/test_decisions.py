import re
from collections import Counter

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.report.sections.decisions import at_cuts
from stopwise.simulation.metrics import kappa
from stopwise.simulation.run import administer
from tests.report.reading import digests, words
from tests.report.studies import BANK, SIZE, everything_written, exam


def test_named_sides_replace_passing_and_failing_everywhere():
    study = sw.compare(sw.Design(BANK, cuts=0.5, sides=["well", "ill"], max_items=5), "items(5)", examinees=200)
    shown = " ".join([everything_written(study), *words(study.figure("decisions"))])
    assert not re.search(r"(?i)\b(pass(ed|es)?|fail(ed|s)?)\b", shown)
    assert dict(zip(digests(study)[0].headings, digests(study)[0].rows[0], strict=True))["wrongly ill"] == (
        f"{study.summary['false_pass'][0]:.1%}"
    )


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
    assert at_cuts(study)["se_at_cut"].to_list() == pytest.approx([each.mean() for each in expected])
    assert study.summary["se_at_cut"][0] == pytest.approx(pl.concat(expected).mean())
    finding = study.findings["decisions"]
    assert finding.startswith("The reporting scale is score = 500 + 100 * theta.")
    assert f"is {100 * expected[0].mean():.1f} score points" in finding and "cut of score 400 (theta -1)" in finding
