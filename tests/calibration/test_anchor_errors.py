"""Anchors that were themselves estimated. The parameters are made up."""

import stopwise as sw
from tests.calibration.test_calibrate import scores


def test_the_errors_of_anchors_from_a_small_sample_are_not_taken_for_drift():
    anchors = sw.calibrate(scores(people=250), model="2pl").bank
    fit = sw.calibrate(scores(people=5_000, seed=1), model="2pl", anchors=anchors)
    assert "drift" not in fit.findings["check"]
