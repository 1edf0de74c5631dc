"""Anchors that were themselves estimated, or are misread. The parameters are made up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from benchmarks.calibration_checks import answer, fitted, items
from stopwise.calibration.checks.drift import drifted
from tests.calibration.simulated import answers_to, true_bank
from tests.calibration.test_calibrate import answers, scores


def test_the_errors_of_anchors_from_a_small_sample_are_not_taken_for_drift():
    anchors = sw.calibrate(scores(people=250), model="2pl").bank
    fit = sw.calibrate(scores(people=5_000, seed=1), model="2pl", anchors=anchors)
    assert "drift" not in fit.findings["check"]


def test_categories_of_anchors_that_nobody_used_do_not_move_the_people():
    random = np.random.default_rng(0)
    truth, thetas = (
        sw.Bank(true_bank(random, "graded", 205).parameters.with_columns(pl.col("b3") + 3)),
        random.normal(size=500),
    )
    cells = answers_to(random, truth, thetas).astype(float)
    cells[:, 5:][random.random((500, 200)) > 0.05] = np.nan
    fit = sw.calibrate(cells, items=truth.ids, anchors=truth.of_items(np.arange(5, 205)))
    assert fit.population.row(0)[2:] == pytest.approx((thetas.mean(), thetas.std()), abs=0.1)
    assert fit.checks.item_fit["answers"].sum() == np.isfinite(cells).sum()


def test_anchors_with_the_wrong_d_stop_the_calibration(tmp_path):
    right = sw.calibrate(answers()).bank.parameters.head(6)
    right.with_columns(D=1.7).write_csv(tmp_path / "anchors.csv")
    with pytest.raises(sw.ResponseError, match="far better with D = 1:") as refusal:
        sw.calibrate(answers(seed=1), anchors=tmp_path / "anchors.csv")
    assert not refusal.value.suggestions


def test_answers_that_run_against_the_anchors_stop_the_calibration():
    anchors = sw.read_bank(sw.calibrate(answers()).bank.parameters.head(6))
    with pytest.raises(sw.ResponseError, match="categories reversed"):
        sw.calibrate(answers(seed=1).select((5 - pl.all()).name.keep()), anchors=anchors)


@pytest.mark.parametrize("size", [5, 30])
@pytest.mark.slow
def test_anchors_without_standard_errors_are_seldom_freed_but_a_real_drift_is(size):
    false, found = [], []
    for seed in range(10):
        random = np.random.default_rng(seed)
        bank, last = items(random, "2pl", size + 5), np.arange(5, size + 5)
        estimated = fitted(answer(random, bank, random.normal(size=250)), "2pl", bank).bank
        thetas = random.normal(0.5, 1, 3_000)
        later = answer(random, bank, thetas)
        false.append(len(drifted(fitted(later, "2pl", bank, estimated.of_items(last)))) / size)
        later[:, -1] = answer(random, bank, thetas - 0.7)[:, -1]
        found.append(drifted(fitted(later, "2pl", bank, bank.of_items(last))) == bank.ids[-1:])
    assert np.mean(false) <= 0.02
    assert np.mean(found) >= 0.8


def test_anchors_on_a_reporting_scale_are_refused():
    anchors = sw.demo_bank().parameters.head(8).with_columns(pl.col("a") / 100, pl.col(r"^b\d$") * 100 + 500)
    answers = pl.DataFrame({id: [0, 1, 2, 3, 4] * 20 for id in sw.demo_bank().ids[:12]})
    with pytest.raises(sw.DesignError, match="looks like a reporting scale"):
        sw.calibrate(answers, anchors=anchors)
