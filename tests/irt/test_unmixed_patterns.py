"""Under ML, a test that ends unmixed reports a theta and an SE from one and the same estimate."""

import numpy as np
import pytest

import stopwise as sw
from tests import oracle
from tests.helpers import ROOT, logistic_bank, made_up_bank, take

ML = [{"estimator": "ml"}, {"estimator": "ml", "ml_fallback": "step"}, {"estimator": "eap", "final_estimator": "ml"}]


def test_a_score_at_the_floor_has_the_se_of_the_floor():
    bank = sw.read_bank(ROOT / "tests" / "data" / "ml_floor_bank.csv")
    session = sw.Design(bank, estimator="ml", stop="se(0.7)", min_items=3).start()
    result = take(session, lambda item: 0)
    assert (session.theta, session.se) == pytest.approx((-1.67, 0.69), abs=0.01)
    assert (result.theta, result.reason) == (-6, "se(0.7)")
    information = oracle.Pattern(bank, bank.indexes(result.items), result.responses).information(-6)
    assert result.se == pytest.approx(information**-0.5, rel=1e-3)


@pytest.mark.parametrize("standard_error", ["expected", "observed"])
@pytest.mark.parametrize("settings", ML)
@pytest.mark.parametrize(("answer", "middle"), [(1, 4), (0, -4)])
def test_a_moved_score_is_the_ml_estimate_of_the_nearest_mixed_pattern(settings, standard_error, answer, middle):
    bank = logistic_bank([0.5, 0.7, 0.9, 0.6], middle + np.linspace(-1, 1, 4), c=0.02)
    design = sw.Design(bank, stop="items(4)", standard_error=standard_error, theta_range=(-9, 9), **settings)
    neighbours = [
        oracle.Pattern(bank, range(4), row, (-9, 9)).estimate("ml", standard_error == "observed")
        for row in np.abs(answer - np.eye(4))
    ]
    expected = pytest.approx(max(neighbours) if answer else min(neighbours), abs=1e-3)
    result = take(design.start(), lambda item: answer)
    assert (result.theta, result.se) == expected
    study = sw.compare(design, examinees=20, population=np.full(20, 2.0 * middle), keep_tests=True)
    unmixed = study.tests.filter(study.tests["responses"].list.sum() == 4 * answer)
    assert unmixed["theta", "se"].row(0) == expected


def test_a_score_that_is_not_moved_keeps_the_fallbacks_se():
    bank = logistic_bank(1.5, [-3, -2.5, -2])
    result = take(sw.Design(bank, estimator="ml", stop="items(3)").start(), lambda item: 1)
    assert (result.theta, result.se) == pytest.approx(oracle.Pattern(bank, range(3), [1] * 3).estimate("map"), abs=1e-3)


@pytest.mark.parametrize("settings", [ML[0], ML[2]])
def test_every_se_in_a_study_is_that_of_its_own_theta(settings):
    bank = made_up_bank("mixed", negative=0.15)
    design = sw.Design(bank, stop="items(3)", **settings)
    for test in sw.compare(design, population=np.linspace(-5, 5, 60), keep_tests=True).tests.to_dicts():
        pattern = oracle.Pattern(bank, bank.indexes(test["items"]), test["responses"])
        as_ml = test["theta"], pattern.information(test["theta"]) ** -0.5
        assert (test["theta"], test["se"]) in [
            pytest.approx(each, rel=2e-3, abs=1e-3) for each in (as_ml, pattern.estimate("map"))
        ]


def test_a_replay_of_the_whole_bank_agrees_with_the_full_bank_score():
    bank = sw.read_bank(ROOT / "tests" / "data" / "ml_floor_bank.csv")
    study = sw.compare(sw.Design(bank, estimator="ml"), f"items({len(bank)})", responses=np.zeros((1, len(bank))))
    assert study.summary["rmsd_full_bank"][0] == pytest.approx(0, abs=1e-3)
