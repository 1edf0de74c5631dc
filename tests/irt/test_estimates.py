"""Estimates against the oracle, and the numerical faults that other CAT software is known for."""

import numpy as np
import pytest

import stopwise as sw
from tests import oracle
from tests.helpers import MODELS, as_row, logistic_bank, made_up_bank, simulated_responses, take, workload

ESTIMATORS = ("eap", "map", "ml", "wle")


def assert_matches_oracle(bank, rows, estimator, observed=False, theta_range=(-6, 6), prior=(0, 1)):
    standard_error = "observed" if observed else "expected"
    scores = sw.score(
        bank,
        rows,
        estimator=estimator,
        standard_error=standard_error,
        theta_range=theta_range,
        prior=prior,
        check_fit=False,
    )
    for row, theta, se in zip(rows, scores["theta"], scores["se"], strict=True):
        items = np.flatnonzero(~np.isnan(row))
        expected, expected_se = oracle.Pattern(bank, items, row[items], theta_range, prior).estimate(
            estimator, observed
        )
        assert theta == pytest.approx(expected, abs=1e-4)
        # Beyond this, the oracle's numerical derivatives are only rounding error.
        assert se == pytest.approx(expected_se, rel=1e-3) or min(se, expected_se) > 30


def partial_patterns(bank, count, seed, random_answers=False):
    random = np.random.default_rng(seed)
    rows = simulated_responses(bank, count, seed, random.uniform(-3, 3, count))
    if random_answers:
        rows = np.floor(random.random(rows.shape) * bank.categories)
    for row in rows:
        row[random.permutation(len(bank))[random.integers(1, 16) :]] = np.nan
    return rows


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_with_negative_slopes(model, estimator):
    bank = made_up_bank(model, negative=0.25)
    assert_matches_oracle(bank, partial_patterns(bank, 10, 1), estimator)
    assert_matches_oracle(bank, partial_patterns(bank, 6, 2, random_answers=True), estimator, observed=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_narrow_range_and_another_prior(estimator):
    bank = made_up_bank("mixed")
    assert_matches_oracle(bank, partial_patterns(bank, 15, 3), estimator, theta_range=(-1.5, 2), prior=(0.5, 2))


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("slope", [35, 150])
def test_steep_items(estimator, slope):
    random = np.random.default_rng(4)
    bank = logistic_bank(np.where(np.arange(30) % 3, slope, 1.0), random.uniform(-10, 10, 30) / slope, [0, 0.2] * 15)
    assert_matches_oracle(bank, simulated_responses(bank, 6, 5, random.uniform(-8, 8, 6) / slope), estimator)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_two_thousand_answers_do_not_underflow(estimator):
    random = np.random.default_rng(6)
    bank = logistic_bank(random.uniform(1, 4, 2000), np.sort(random.normal(0, 1, 2000)), 0.2)
    assert_matches_oracle(bank, simulated_responses(bank, 1, 7), estimator)


@pytest.mark.parametrize("estimator", ["eap", "ml"])
def test_a_posterior_narrower_than_the_finest_grid(estimator):
    bank = logistic_bank(35, np.linspace(0.2, 0.4, 600))
    assert_matches_oracle(bank, simulated_responses(bank, 1, 8, np.array([0.31])), estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("model", ["logistic", "graded"])
def test_constant_patterns(model, estimator):
    bank = made_up_bank(model)
    rows = [as_row(bank, np.arange(n), top * (bank.categories[:n] - 1)) for n in (1, 5, 40) for top in (0, 1)]
    assert_matches_oracle(bank, np.array(rows), estimator)


def test_ml_finds_the_highest_of_several_peaks():
    bank = logistic_bank([1.5] * 4 + [3.5] * 6, [-2.2, -2, -1.8, -1.6, 0.6, 0.8, 1, 1.2, 1.4, 1.6], 0.25)
    rows = np.array([[int(bit) for bit in f"{pattern:010b}"] for pattern in range(0, 1024, 7)], dtype=float)
    curves = [oracle.Pattern(bank, range(10), row).log_likelihood(np.linspace(-4, 4, 401)) for row in rows]
    several = [((curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])).sum() > 1 for curve in curves]
    assert sum(several) >= 10
    assert_matches_oracle(bank, rows[several], "ml")


@pytest.mark.parametrize("fallback", ["map", "step"])
@pytest.mark.parametrize("category", [0, 1])
def test_ml_stays_in_range_and_no_false_precision_ends_a_constant_test(fallback, category):
    design = sw.Design(workload("3pl"), estimator="ml", ml_fallback=fallback, min_items=1, max_items=25, stop="se(0.3)")
    result = take(design.start(), lambda item: category)
    assert result.reason == "max_items"
    assert 2 < abs(result.theta) <= 6
    assert result.se > 0.3


def test_ml_steps_by_a_half_with_no_standard_error_until_the_answers_are_mixed():
    stop = "se(5) | theta_change(1) | se_change(9) | min_info(99)"
    session = sw.Design(
        workload("3pl"), estimator="ml", ml_fallback="step", min_items=1, stop=stop, start_theta=-1
    ).start()
    for expected in (-0.5, 0, 0.5):
        session.answer(session.next_item.id, 1)
        assert (session.theta, session.se, session.result) == (expected, np.inf, None)
    session.answer(session.next_item.id, 0)
    assert session.result.reason == "se(5)"


def test_answers_that_point_the_same_way_on_slopes_of_both_signs_are_not_mixed():
    session = sw.Design(logistic_bank([1, -1, 1], [0, 0, 2]), estimator="ml", first_items=[1, 2]).start()
    session.answer("1", 1)
    session.answer("2", 0)
    assert session.theta == pytest.approx(
        oracle.Pattern(logistic_bank([1, 1], 0), [0, 1], [1, 1]).estimate("map")[0], abs=1e-4
    )


def test_eap_intervals_cover_95_percent_on_a_precise_test():
    row = sw.compare(sw.Design(workload("grm"), stop="items(60)"), examinees=20_000).summary.row(0, named=True)
    assert row["coverage"] == pytest.approx(0.95, abs=0.006)
    assert row["mean_se"] == pytest.approx(row["rmse"], rel=0.03)


@pytest.mark.parametrize("estimator", ["eap", "map", "ml"])
def test_a_wrong_answer_never_raises_the_estimate_on_a_far_too_hard_bank(estimator):
    session = sw.Design(logistic_bank(2, np.linspace(5, 12, 30), 0.2), estimator=estimator).start()
    take(session, lambda item: 0)
    assert (np.diff(session.trace.theta_history[0], prepend=0) <= 1e-9).all()


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("fallback", ["map", "step"])
def test_a_perfect_pattern_never_scores_below_a_nearly_perfect_one(estimator, fallback):
    design = sw.Design(logistic_bank(1.2, np.linspace(0, 3, 6)), estimator=estimator, ml_fallback=fallback)
    perfect = take(design.start(), lambda item: 1).theta
    hopeless = take(design.start(), lambda item: 0).theta
    for odd in design.bank.ids:
        assert take(design.start(), lambda item, odd=odd: int(item.id != odd)).theta <= perfect + 1e-9
        assert take(design.start(), lambda item, odd=odd: int(item.id == odd)).theta >= hopeless - 1e-9


@pytest.mark.parametrize("estimator", ["eap", "ml"])
def test_person_fit_is_standard_normal_under_the_model_and_flags_random_answers(estimator):
    bank = made_up_bank("mixed", 80)
    fit = sw.score(bank, simulated_responses(bank, 4000), estimator=estimator)["lz_star"]
    assert (fit.mean(), fit.std()) == pytest.approx((0, 1), abs=0.06)
    assert (fit < -1.645).mean() == pytest.approx(0.05, abs=0.015)
    assert (
        sw.score(bank, np.floor(np.random.default_rng(1).random((200, 80)) * bank.categories))["lz_star"].median() < -3
    )


def test_person_fit_follows_snijders_formula():
    bank = made_up_bank("logistic")
    answers = simulated_responses(bank, 5)
    for row, theta, fit in zip(answers, *sw.score(bank, answers, estimator="ml")["theta", "lz_star"], strict=True):
        p, slope = (
            bank.probabilities(theta)[:, 1],
            (bank.probabilities(theta + 1e-5) - bank.probabilities(theta - 1e-5))[:, 1] / 2e-5,
        )
        weight, r = np.log(p / (1 - p)), slope / (p * (1 - p))
        adjusted = weight - (slope @ weight) / (slope @ r) * r
        assert fit == pytest.approx((row - p) @ weight / np.sqrt(adjusted**2 @ (p * (1 - p))), abs=2e-3)
