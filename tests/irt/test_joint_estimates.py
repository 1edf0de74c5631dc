"""Estimates of several traits, against mirt, a full grid and the one-trait engine."""

import itertools

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.irt.estimators.joint import JointEstimator
from tests.helpers import REFERENCE, real
from tests.trait_banks import NAMES, battery, dass, reference, with_guessing

REFERENCES = ["m2d_2pl", "m2d_graded", "m3d_2pl", "m3d_graded"]


def events_of(row):
    return [
        sw.Event("answer", id, int(k)) for id, k in zip(row["items"].split(), row["responses"].split(), strict=True)
    ]


def unlimited(bank, **settings):
    return sw.Design(bank, items_per_trait=(0, len(bank)), **settings)


@pytest.mark.parametrize("name", REFERENCES)
def test_scores_match_mirts(name):
    bank, table = reference(name), pl.read_csv(REFERENCE / f"{name}_scores.csv")
    answers = np.full((len(table), len(bank)), np.nan)
    for person, (items, responses) in enumerate(table["items", "responses"].rows()):
        answers[person, bank.indexes(items.split())] = np.array(responses.split(), int)
    for method, within, se_within in (("eap", {"atol": 0.01}, {"rtol": 0.04}), ("map", {"atol": 1e-4}, {"atol": 1e-3})):
        scores = sw.score(bank, answers, estimator=method, standard_error="observed")
        theta, se = (scores[column].to_numpy().reshape(len(table), -1) for column in ("theta", "se"))
        np.testing.assert_allclose(theta, table.select(pl.col(rf"^{method}\d$")).to_numpy(), **within)
        np.testing.assert_allclose(se, table.select(pl.col(rf"^{method}_se\d$")).to_numpy(), **se_within)


@pytest.mark.parametrize(("selector", "criterion"), [("determinant", "DPrule"), ("info", "APrule")])
@pytest.mark.parametrize("name", REFERENCES)
def test_next_items_match_mirtcats(name, selector, criterion):
    design = sw.Design(reference(name), estimator="map", selector=selector)
    cases = pl.read_csv(REFERENCE / f"{name}_next.csv").filter(criterion=criterion)
    if selector == "info":
        cases = cases.filter(pl.col("weights").str.contains("^[1 ]+$"))
    chosen = [int(design.start(seed=0).resume(events_of(row)).next_item.id) for row in cases.to_dicts()]
    assert chosen == cases["next_item"].to_list() and len(chosen) >= 12


@pytest.mark.parametrize("estimator", ["eap", "map"])
@pytest.mark.parametrize(
    "rule",
    ["se(0.45)", "pser(0.45)", "min_info(0.5)", "se_change(0.02)", "sprt(0.2, 0.5)", "curtail_clt(0.4, start=3)"],
)
def test_uncorrelated_traits_give_the_tests_of_one_trait(estimator, rule):
    bank = battery("mixed", correlation=0)
    joint = sw.Design(bank, estimator=estimator, items_per_trait=(1, 12))
    tests = sw.compare(joint, rule, examinees=25, keep_tests=True).tests
    for place, name in enumerate(NAMES):
        alone = sw.Design(bank.of_trait(place, np.arange(place, 36, 3)), stop=rule, estimator=estimator, min_items=1)
        for test in tests.filter(trait=name).to_dicts():
            session, answers = alone.start(seed=0), dict(zip(test["items"], test["responses"], strict=True))
            while item := session.next_item:
                session.answer(item, answers[item.id])
            assert (session.result.items, session.result.decision) == (test["items"], test.get("decision"))
            assert (session.result.theta, session.result.se) == pytest.approx((test["theta"], test["se"]), abs=1e-4)


def test_with_guessing_the_posterior_is_near_that_on_a_full_grid():
    bank = with_guessing(2, 0.9, crossing=0.3)
    tests = sw.compare(sw.Design(bank), "items(12)", examinees=60, keep_tests=True).tests
    grid = np.array(list(itertools.product(np.linspace(-6, 6, 121), repeat=2)))
    slopes = bank.parameters["a"].to_numpy()[:, None] * bank.structure.directions
    intercepts, lower = (
        bank.parameters.select(each).to_series().to_numpy() for each in (-pl.col("a") * pl.col("b"), "c")
    )
    right = lower + (1 - lower) / (1 + np.exp(-grid @ slopes.T - intercepts))
    prior = np.exp(-0.5 * np.sum(grid @ np.linalg.inv(bank.structure.covariance) * grid, axis=1))
    errors = []
    for _, person in tests.group_by("examinee"):
        given, answers = (
            bank.indexes(person["items"].explode().drop_nulls()),
            person["responses"].explode().drop_nulls(),
        )
        weights = prior * np.where(answers.to_numpy(), right[:, given], 1 - right[:, given]).prod(axis=1)
        mean = np.average(grid, weights=weights, axis=0)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights, axis=0))
        errors.append([np.abs(person["theta"].to_numpy() - mean) / sd, np.abs(person["se"].to_numpy() / sd - 1)])
    assert np.mean(errors, axis=(0, 2)).max() < 0.03 and np.max(errors) < 0.25


@pytest.mark.parametrize("method", ["eap", "map"])
@pytest.mark.parametrize("seed", range(8))
def test_no_pattern_gives_a_nan_or_an_indefinite_covariance(seed, method):
    random = np.random.default_rng(seed)
    bank = with_guessing(
        int(random.choice([2, 3, 6, 30])), random.choice([0, 0.6, 0.95, 0.995]), random.choice([0, 0.4]), seed, 6
    )
    # Answers at random, and all alike, suit no theta.
    answers = random.random((len(bank), 30)) < np.linspace(0, 1, 30)
    codes = np.where(random.random(answers.shape) < 0.8, bank.items.first_code[:, None] + answers, -1).astype(np.int32)
    theta, covariances = JointEstimator(bank, method, length=len(bank)).means_and_covariances(codes)
    assert (np.abs(theta) <= 6).all() and (np.linalg.eigvalsh(covariances) > 0).all()


@pytest.mark.parametrize(
    "bank",
    [dass, lambda: with_guessing(3, 0.95), lambda: sw.read_bank(real("dass/dass_bifactor_mirt.csv"))],
    ids=["dass", "guessing", "bifactor"],
)
def test_intervals_cover_every_trait(bank):
    bank = bank()
    coverage = sw.compare(sw.Design(bank, measure=bank.traits), "se(0.3)", examinees=6_000).by_trait["coverage"]
    assert coverage.is_between(0.94, 0.96).all()


def test_a_rough_estimator_leaves_out_the_correction_only_above_its_standard_error():
    bank = with_guessing(3, 0.7)
    full, codes = (
        JointEstimator(bank),
        bank.items.first_code[:30, None] + np.random.default_rng(1).integers(0, 2, (30, 50)),
    )
    exact, uncorrected = full.score(codes)[1], full.rough_above(0).score(codes)[1]
    limit = np.median(uncorrected.min(axis=1))
    expected = np.where(uncorrected.min(axis=1, keepdims=True) < limit, exact, uncorrected)
    assert np.array_equal(full.rough_above(limit).score(codes)[1], expected) and (exact != uncorrected).all()
