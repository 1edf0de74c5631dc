"""Many people are scored by distinct rows, and each gets what they would get among few."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import stopwise as sw
from stopwise.irt import bundles
from stopwise.irt.categories import answer_codes, distinct_rows
from stopwise.irt.estimators.base import Estimator
from tests.helpers import made_up_bank, simulated_responses
from tests.trait_banks import battery

PEOPLE = 5_000


def answers_with_gaps(bank, seed=0):
    """Everybody answers every third item. The first person answers only those."""
    random = np.random.default_rng(seed)
    answers = simulated_responses(bank, PEOPLE, seed, 2 * random.normal(size=PEOPLE))
    gaps = random.random(answers.shape) < 0.2
    gaps[0], gaps[:, ::3] = True, False
    return np.where(gaps, np.nan, answers)


def assert_scored_as_among_few(scored, answers, **options):
    many = sw.score(scored, answers, threads=2, check_fit=False, **options)
    few = sw.score(scored, answers[:25], check_fit=False, **options)
    assert_frame_equal(many.head(len(few)), few, check_exact=True)
    assert many.equals(sw.score(scored, answers, threads=1, check_fit=False, **options))


@pytest.mark.parametrize(
    ("model", "estimator"), [("logistic", "eap"), ("graded", "eap"), ("logistic", "ml"), ("logistic", "wle")]
)
def test_the_other_people_in_a_file_change_no_digit_of_a_score(model, estimator):
    bank = made_up_bank(model, 23)
    answers = answers_with_gaps(bank)
    assert_scored_as_among_few(bank, answers, estimator=estimator)


@pytest.mark.parametrize("size", [1, 2, 7, 150])
@pytest.mark.parametrize("model", ["logistic", "graded", "mixed"])
@pytest.mark.parametrize("most_cells", [0, 2_000_000])
def test_bundles_of_items_give_the_scores_of_single_answers(model, size, most_cells, monkeypatch):
    monkeypatch.setattr(bundles, "_MOST_CELLS", most_cells)
    monkeypatch.setattr(bundles, "_bundles", bundles._bundles.__wrapped__)
    bank = made_up_bank(model, size)
    estimator = Estimator(bank, length=size)
    rows = np.random.default_rng(0).integers(-1, bank.categories, (300, size)).astype(np.int8)
    rows[0] = -1
    assert np.allclose(
        bundles.score_rows(estimator, rows), estimator.score(answer_codes(bank, rows)), rtol=0, atol=1e-10
    )


def test_a_posterior_too_narrow_for_the_grid_is_refined_from_the_answers_themselves():
    bank = made_up_bank("logistic", 23)
    coarse = Estimator(bank, points=16)
    rows = sw.read_responses(answers_with_gaps(bank), bank).categories[:25]
    assert np.allclose(bundles.score_rows(coarse, rows), bundles.score_rows(Estimator(bank), rows), rtol=0, atol=1e-3)


def test_a_batterys_person_fit_is_that_among_few():
    bank = battery(size=18)
    assert_scored_as_among_few(bank, np.random.default_rng(0).integers(0, bank.categories, (3_000, len(bank))))


def test_people_with_the_same_answers_share_their_score_and_decision():
    bank = made_up_bank("logistic", 6)
    answers = answers_with_gaps(bank)
    answers[1] = np.nan
    categories = sw.read_responses(answers, bank).categories
    rows, which = distinct_rows(categories, bank.categories)
    assert len(rows) == len(np.unique(categories, axis=0))
    assert np.array_equal(rows[which], categories)
    assert_scored_as_among_few(sw.Design(bank, stop="interval(0)", min_items=2, max_items=5), answers)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_of_any_type_and_order_reads_alike(dtype, order):
    bank, answers = made_up_bank("logistic", 4), np.array([[0, 1, 1, 0], [1, 1, 0, 0]])
    assert np.array_equal(sw.read_responses(answers.astype(dtype, order), bank).categories, answers)


@pytest.mark.parametrize("stray", [0.5, -1, 100, 101, 256, 257, 2**32, 2**32 + 1, np.inf])
def test_no_stray_value_in_an_array_wraps_around_to_an_answer(stray):
    with pytest.raises(sw.ResponseError):
        sw.read_responses(np.array([[0, 1, 1, 0], [1, stray, 0, 0]]), made_up_bank("logistic", 4))


def test_a_complete_array_is_still_reversed_and_shifted_and_never_shared_with_the_caller():
    bank, answers = made_up_bank("logistic", 3), np.array([[0, 1, 1], [1, 1, 0]], np.uint8)
    assert sw.read_responses(answers, bank, reverse=["Q1"]).categories.tolist() == [[1, 1, 1], [0, 1, 0]]
    assert sw.read_responses(answers + 1, bank, first_category=1).categories.tolist() == answers.tolist()
    assert not np.shares_memory(sw.read_responses(answers, bank).categories, answers)
