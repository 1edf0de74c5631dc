"""Scoring recorded answers on several traits, and checking them against the bank."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.cli.commands import design_of
from tests.helpers import real
from tests.trait_banks import NAMES, battery, dass, with_guessing


def answers_to(bank, people, seed=0):
    random = np.random.default_rng(seed)
    thetas = random.multivariate_normal(np.zeros(len(bank.traits)), bank.structure.covariance, people)
    below = bank.probabilities(thetas).cumsum(axis=-1) < random.random((people, len(bank), 1))
    return below.sum(axis=-1).astype(float)


def test_a_bank_gives_a_row_for_each_person_and_trait_and_only_a_design_withholds_one_without_answers():
    bank = battery()
    answers = answers_to(bank, 2)
    answers[1, 1::3] = np.nan
    frame = pl.DataFrame(answers, schema=bank.ids, orient="row").with_columns(id=pl.Series(["ann", "bob"]))
    scores = sw.score(bank, frame, first_category=0)
    assert scores.select("id", "trait").rows() == [(id, name) for id in ("ann", "bob") for name in NAMES]
    assert scores["answered"].to_list() == [12, 12, 12, 12, 0, 12]
    assert scores["lz_star"].is_null().arg_true().to_list() == [4] and scores["se"][4] > 1.5 * scores["se"][1]
    for source in (sw.Design(bank), battery(correlation=0)):
        assert sw.score(source, frame, first_category=0)["score"].is_null().arg_true().to_list() == [4]
    assert scores["score"][0] == pytest.approx(50 + 10 * scores["theta"][0])


def test_person_fit_is_that_of_the_traits_own_items_and_absent_where_items_cross():
    bank, own = battery(), np.arange(1, 36, 3)
    answers = answers_to(bank, 5)
    alone = sw.score(bank.of_trait(1, own), answers[:, own])
    assert sw.score(bank, answers).filter(trait="y")["lz_star"].to_numpy() == pytest.approx(alone["lz_star"].to_numpy())
    crossed = with_guessing(3, 0.5, crossing=0.3)
    assert sw.score(crossed, answers_to(crossed, 2))["lz_star"].is_null().all()


@pytest.mark.parametrize(
    "settings",
    [
        {"stop": "se(0.4)", "cuts": [0.0]},
        {"stop": "separately(se(0.4))", "cuts": [0.0], "scale": (100, 15)},
        {"stop": "separately(se(0.4))", "cuts": [0.0], "final_estimator": "map"},
        {"stop": "se(0.4)", "cuts": [-0.5, 0.5], "measure": ["x", "z"], "estimator": "map"},
    ],
)
def test_a_design_gives_the_scores_and_decisions_of_a_live_test(settings):
    bank = battery()
    design = sw.Design(bank, **settings)
    for answers in answers_to(bank, 3):
        session, given = design.start(), np.full(len(bank), np.nan)
        while (item := session.next_item) is not None:
            place = bank.ids.index(item.id)
            given[place] = answers[place]
            session.answer(item, int(answers[place]))
        scores, live = sw.score(design, given), session.result.traits
        assert scores["trait"].to_list() == list(live)
        assert scores.select("answered", "decision").rows() == [(each.length, each.decision) for each in live.values()]
        assert scores["score"].to_list() == pytest.approx([each.score for each in live.values()], abs=1e-3)


@pytest.mark.parametrize("estimator", ["ml", "wle"])
def test_estimators_without_a_prior_are_refused(estimator):
    with pytest.raises(sw.StopwiseError, match="eap or map"):
        sw.score(battery(), answers_to(battery(), 1), estimator=estimator)


def real_bank(name):
    if name == "spi":
        correlations = real("spi/three_traits_mirt_cov.csv")
        return sw.read_bank(real("spi/three_traits_mirt_slope_intercept.csv"), correlations=correlations)
    return dass() if name == "dass" else sw.read_bank(real("dass/dass_bifactor_mirt.csv"))


@pytest.mark.parametrize("name", ["dass", "bifactor", "spi"])
def test_real_answers_fit_their_bank_and_misread_ones_do_not(name):
    bank = real_bank(name)
    source = real("spi/spi_responses.csv" if name == "spi" else "dass/dass_responses.csv")
    keyed_down = pl.read_csv(real("spi/spi_items.csv")).filter(big5_key=-1)["item_id"]
    answers = sw.read_responses(source, bank, reverse=set(keyed_down) & set(bank.ids)).categories.astype(float)
    answers[answers < 0] = np.nan
    ends = np.isin(np.arange(len(bank)), [0, len(bank) - 1])
    with pytest.raises(sw.StopwiseError, match="2 of the items reversed"):
        sw.read_responses(np.where(ends, bank.categories - 1 - answers, answers), bank)
    with pytest.raises(sw.StopwiseError, match="with D = 1:"):
        sw.read_responses(answers, sw.Bank(bank.parameters.with_columns(D=1.7), structure=bank.structure))


def test_shifted_categories_and_a_whole_trait_reversed_are_noticed():
    bank = dass()
    answers = answers_to(bank, 400)
    with pytest.raises(sw.StopwiseError, match="counted from 1"):
        sw.read_responses(answers[answers.max(axis=1) < 3] + 1, bank)
    with pytest.raises(sw.StopwiseError, match="14 of the items reversed"):
        sw.read_responses(np.where(bank.items.directions[:, 0] != 0, 3 - answers, answers), bank)


def test_the_command_line_scores_every_trait_of_a_bifactor_bank():
    design = design_of(str(real("dass/dass_bifactor_mirt.csv")), every_trait=True)
    assert len(design.settings.measure) == 4
