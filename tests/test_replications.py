"""A few draws of each paper. The validation page has the figures for 50."""

import polars as pl
import pytest

import stopwise as sw


def test_babcock_and_weiss(tmp_path):
    replication = sw.replicate("babcock-weiss-2012", draws=6, examinees=250)
    cells = replication.cells
    assert cells.height == 164
    assert replication.results["overall"].filter(draw=1).height == 4 * 14
    for statistic, tolerance in (("mean_length", 0.06), ("rmse", 0.04)):
        some = cells.filter(statistic=statistic)
        assert (some["mean"] / some["published"] - 1).abs().median() < tolerance
    assert {f"figure_{number}" for number in range(1, 6)} <= set(replication.figures())


def test_tai_deweese_and_weiss():
    replication = sw.replicate("tai-2025", draws=2, examinees=200)
    assert replication.results["conditions"].filter(draw=1).height == 3195
    cells = replication.cells.filter(pl.col("bank").is_in(["high", "low"]))
    for statistic, tolerance in (("mae", 0.01), ("ppv", 0.03), ("tpr", 0.07), ("length_reduction_pct", 6)):
        some = cells.filter(statistic=statistic)
        assert (some["mean"] - some["published"]).abs().median() < tolerance
    assert cells["table"].n_unique() == 7


def test_an_unknown_study_is_refused():
    with pytest.raises(sw.DesignError, match="tai-2025"):
        sw.replicate("tai")
