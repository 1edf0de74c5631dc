"""The measure of validity, against live tests taken one at a time."""

import numpy as np
import pytest

import stopwise as sw
from stopwise.engine import itemsets
from stopwise.simulation.validity import Withholding, value_and_error
from stopwise.simulation.workers import Workers
from stopwise.study.recorded import recorded_cohort
from tests.helpers import made_up_bank, simulated_responses, take
from tests.trait_banks import battery

ONE_THREAD = Workers(1)


def answers_of(bank, people, missing=0.0, mean=0.0, sd=1.0):
    random = np.random.default_rng(0)
    thetas = mean + sd * random.multivariate_normal(np.zeros(len(bank.traits)), bank.covariance, people).squeeze()
    answers = simulated_responses(bank, people, seed=1, thetas=thetas).astype(float)
    return np.where(random.random(answers.shape) < missing, np.nan, answers)


def withholding(design, answers, count=3, **options):
    cohort, *_ = recorded_cohort(design, answers, 1, False, {"check_fit": False})
    return Withholding(cohort, design.planner.arm(design.stop).plan, count, **options)


def withheld_items(held):
    """A row of booleans for each turn, and whose turn it is."""
    group = held.group(held.people)
    excluded = itemsets.unpacked(group.excluded, len(held.plan.bank))
    return excluded & (held.cohort.categories[group.examinees] >= 0), group.examinees


def slow_validity(design, answers, withheld, people):
    """For each trait, without each person in turn, after the value for everybody."""
    bank, rows = design.bank, []
    centred = (answers - np.nanmean(answers[np.unique(people)], axis=0)) * np.sign(bank.parameters["a"].to_numpy())
    for person, items in zip(people, withheld, strict=True):
        session = design.start(exclude=np.array(bank.ids)[items | np.isnan(answers[person])].tolist())
        result = take(session, lambda item, own=answers[person]: int(own[bank.ids.index(item.id)]))
        scores = [each.theta for each in result.traits.values()] or [result.theta]
        for trait, own in enumerate((bank.items.directions != 0).T & items):
            rows += [(trait, person, scores[trait], centred[person, own].sum())] * int(own.any())
    trait, person, score, total = np.array(rows).T
    samples = [person != left_out for left_out in [-1, *np.unique(people)]]
    kept = [[sample & (trait == each) for each in np.unique(trait)] for sample in samples]
    return np.array([[np.corrcoef(score[each], total[each])[0, 1] for each in sample] for sample in kept])


@pytest.mark.parametrize("bank", [made_up_bank("graded", 9, negative=0.4), battery(size=15)], ids=["one", "three"])
def test_validity_and_its_errors_are_those_of_live_tests_without_the_withheld_items(bank):
    answers, designs = (
        answers_of(bank, 30, missing=0.25),
        [sw.Design(bank, stop=rule) for rule in ("se(0.6)", "items(3)")],
    )
    held = withholding(designs[0], answers, 2, most_tests=60)
    found = held.validity([design._own_arm for design in designs], ONE_THREAD).estimates
    slow = [slow_validity(design, answers, *withheld_items(held)) for design in designs]
    np.testing.assert_allclose(found[:, :, :-1], np.stack(slow, axis=1), atol=1e-6)
    (first, *others), people = (slow[0] - slow[1]).mean(axis=1), len(held.people)
    error = np.sqrt((people - 1) / people * np.sum((others - np.mean(others)) ** 2))
    np.testing.assert_allclose(value_and_error(found[:, 0, -1] - found[:, 1, -1]), [first, error], atol=1e-6)


def test_so_many_answered_items_of_each_trait_are_withheld_and_none_that_every_test_holds():
    bank = battery(size=15)
    answers = answers_of(bank, 60, missing=0.3)
    held = withholding(sw.Design(bank, first_items=[bank.ids[0]], pretest=[bank.ids[1]]), answers, 2)
    withheld, people = withheld_items(held)
    assert not withheld[:, :2].any()
    enough = ~np.isnan(answers[people, 2:]) @ bank.items.directions[2:] > 2
    assert 0 < enough.mean() < 1
    np.testing.assert_array_equal(withheld @ bank.items.directions, 2 * enough)
    assert set(np.bincount(people)) <= {0, 20}


@pytest.mark.parametrize(
    ("bank", "settings", "people"),
    [
        (made_up_bank("mixed", 14, negative=0.3), {}, {}),
        (made_up_bank("logistic", 30), {"estimator": "ml"}, {"missing": 0.5}),
        (made_up_bank("graded", 10), {}, {"mean": 0.8, "sd": 0.5}),
        (battery(size=24), {}, {"missing": 0.1}),
    ],
    ids=["mixed", "sparse", "unusual people", "three traits"],
)
def test_validity_is_as_expected_where_the_answers_follow_the_model(bank, settings, people):
    design = sw.Design(bank, stop="items(5)", **settings)
    held = withholding(design, answers_of(bank, 3_000, **people), most_tests=6_000)
    found, expected = (held.validity([design._own_arm], ONE_THREAD, each).estimates for each in (False, True))
    gap, error = value_and_error(found - expected)
    assert (np.abs(gap) < 3 * error).all()
    assert error.max() < 0.02


def test_threads_change_nothing():
    design = sw.Design(made_up_bank("graded", 10), stop="se(0.5)", exposure="randomesque(3)")
    held = withholding(design, answers_of(design.bank, 77))
    one, three = (held.validity([design._own_arm], Workers(threads), True).estimates for threads in (1, 3))
    np.testing.assert_array_equal(one, three)
