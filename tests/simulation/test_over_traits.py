"""The Monte Carlo errors of figures over several traits, against single tests and against replications."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.trait_banks import battery

DESIGN = sw.Design(battery(correlation=0.9), items_per_trait=(1, 4), cuts=0)


def test_errors_are_those_of_each_persons_mean_over_the_traits():
    study = sw.compare(DESIGN, "se(0.4)", examinees=600, change="normal(0, 1)", keep_tests=True, threads=2)
    error = pl.col("theta") - pl.col("true_theta")
    values = {
        "bias": error,
        "mean_se": pl.col("se"),
        "reached_target": pl.col("se") <= 0.4,
        "passed": pl.col("decision") > 0,
        "changed_up": pl.col("changed") > 0,
    }
    people = study.tests.group_by("examinee").agg(**{name: value.mean() for name, value in values.items()})
    for name in values:
        assert study.summary[f"{name}_error"][0] == pytest.approx(people[name].std() / 600**0.5, rel=1e-3)


def test_errors_match_the_spread_over_replications_or_are_larger():
    rows = pl.concat(
        [sw.compare(DESIGN, "pser(0.4)", examinees=150, seed=seed, threads=1).summary for seed in range(80)]
    )

    def ratio(name):
        return np.sqrt((rows[f"{name}_error"] ** 2).mean()) / rows[name].std()

    # The spread of 80 replications is itself uncertain by 8%.
    exact = ["bias", "rmse", "coverage", "mean_se", "reached_target", "wrongly_stopped", "false_alarms", "accuracy"]
    assert {name: ratio(name) for name in exact} == pytest.approx(dict.fromkeys(exact, 1), abs=0.25)
    assert all(0.8 < ratio(name) < 2 for name in ("reliability", "kappa", "se_at_cut"))
