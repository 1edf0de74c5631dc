"""Anchors that were themselves estimated, or are misread. The parameters are made up."""

import polars as pl
import pytest

import stopwise as sw
from tests.calibration.test_calibrate import answers, scores


def test_the_errors_of_anchors_from_a_small_sample_are_not_taken_for_drift():
    anchors = sw.calibrate(scores(people=250), model="2pl").bank
    fit = sw.calibrate(scores(people=5_000, seed=1), model="2pl", anchors=anchors)
    assert "drift" not in fit.findings["check"]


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
