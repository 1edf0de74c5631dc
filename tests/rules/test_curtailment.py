import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.rules import curtail, curtail_clt, se
from tests import oracle
from tests.helpers import MODELS, made_up_bank, real, simulated_responses, take, workload


def summary_of(design, target, **options):
    return sw.compare(design, se(target) | curtail(target), **options).summary.row(0, named=True)


@pytest.mark.parametrize("estimator", ["eap", "ml"])
@pytest.mark.parametrize(("bank", "target", "longest"), [("high", 0.26, 20), ("low", 0.33, 20), ("low", 0.27, 40)])
def test_curtail_saves_a_third_and_rarely_stops_wrongly(bank, target, longest, estimator):
    row = summary_of(
        sw.Design(workload(f"{bank}_information"), estimator=estimator, min_items=5, max_items=longest),
        target,
        examinees=2500,
    )
    assert row["wrongly_stopped"] <= 0.03
    assert row["saved_on_unreachable"] >= 0.33


@pytest.mark.parametrize("exposure", [None, "randomesque(4)", "sympson_hetter(0.5)"])
@pytest.mark.parametrize("model", MODELS[:4])
def test_false_alarms_stay_within_the_risk(model, exposure):
    design = sw.Design(made_up_bank(model, 50, seed=11), min_items=3, max_items=8, exposure=exposure)
    target = round(sw.compare(design, "items(8)", examinees=500).summary["mean_se"][0], 3)
    row = summary_of(design, target, examinees=2000)
    assert row["saved_on_unreachable"] > 0.1
    assert row["false_alarms"] <= 0.05 + 2 * row["false_alarms_error"]


def test_on_real_depression_answers():
    bank = sw.read_bank(real("promis_depression/anchor_DeCESD.csv"), D=1)
    row = summary_of(sw.Design(bank, max_items=12), 0.3, responses=real("promis_depression/dat_DeCESD_v2.csv"))
    assert row["wrongly_stopped"] <= 0.03
    assert row["saved_on_unreachable"] >= 0.25


def test_the_forecast_cannot_see_future_answers():
    """Replace every answer that a curtailed person never gave: they must stop at the same item all the same."""
    bank = workload("low_information")
    design = sw.Design(bank, stop="se(0.33) | curtail(0.33)", min_items=5, max_items=20)
    simulated = sw.compare(design, examinees=300, seed=5, keep_tests=True).tests
    answers = 1 - simulated_responses(bank, 300)
    for row, (items, responses) in enumerate(simulated["items", "responses"].rows()):
        answers[row, bank.indexes(items)] = responses
    replayed = sw.compare(design, responses=answers, seed=5, check_fit=False, keep_tests=True).tests
    assert (simulated["reason"] == "curtail(0.33)").sum() > 50
    assert replayed["length", "reason"].equals(simulated["length", "reason"])


def test_the_forecast_shares_no_random_numbers_with_the_answers():
    """Among people with the same answers so far, the forecast must say nothing about who goes on to succeed."""
    design, chances = sw.Design(workload("low_information"), min_items=1, max_items=12), []

    def watch(trace):
        if trace.length == 1:
            chances.append(np.column_stack([trace.responses[:, 0], trace.chance_of_reaching(0.42, draws=4)]))
        return trace.se <= 0.42

    tests = sw.compare(design, watch, examinees=12_000, threads=1, keep_tests=True).tests
    (first_answer, chance), reached = np.vstack(chances).T, tests["se"].to_numpy() <= 0.42
    for answer in (0, 1):
        assert abs(np.corrcoef(chance[first_answer == answer], reached[first_answer == answer])[0, 1]) < 0.045


def test_the_forecast_chance_is_calibrated():
    design = sw.Design(workload("high_information"), min_items=5, max_items=14)
    table = sw.evaluate_forecasts(design, 0.3, methods="curtail", examinees=3000).calibration
    assert table.height >= 10
    observed, forecast, count = table["observed", "forecast", "forecasts"].to_numpy().T
    # A person's forecasts at different positions share one outcome, which about doubles the binomial variance.
    assert (np.abs(observed - forecast) <= 0.01 + 3 * np.sqrt(2 * forecast * (1 - forecast) / count)).all()


def test_stopping_the_count_early_never_changes_the_verdict():
    def by_full_count(trace):
        return (trace.chance_of_reaching(0.3) < 0.05) & (trace.length < trace.max_items)

    design = sw.Design(workload("high_information"), min_items=5, max_items=14)
    quick, full = sw.compare(design, [curtail(0.3), by_full_count], examinees=300, keep_tests=True).tests.partition_by(
        "rule"
    )
    assert quick["length"].equals(full["length"])


@pytest.mark.parametrize("estimator", ["ml", "eap"])
@pytest.mark.parametrize("projection", ["mi", "mpwi-u", "mpwi-n"])
@pytest.mark.parametrize("model", MODELS)
def test_the_papers_forecast_follows_its_formulas(model, projection, estimator):
    bank, nodes = made_up_bank(model, 25), np.linspace(-4, 4, 801)
    session = sw.Design(bank, estimator=estimator, theta_range=(-4, 4), max_items=12).start()
    for answer in (1, 0, 1, 1, 0):
        session.answer(session.next_item.id, answer)
    pattern = oracle.Pattern(bank, session.trace.items[0], session.trace.responses[0], (-4, 4))
    where, weights = np.array([session.theta]), np.ones(1)
    if projection != "mi":
        where, weights = (
            nodes,
            pattern.weights(nodes, flat=projection == "mpwi-u") * np.r_[0.5, np.ones(799), 0.5] * 0.01,
        )
    moments = []
    for item in set(range(25)) - set(session.trace.items[0]):
        p, _, second = oracle.derivatives(bank.parameters.row(item, named=True), where)
        moments.append([(p * (-second) ** power).sum(axis=0) @ weights for power in (1, 2)])
    m, s = np.array(sorted(moments)[-7:]).T
    mean = pattern.information(session.theta, observed=True) + m.sum() + (estimator == "eap")
    assert np.ravel(session.trace.final_information(projection)) == pytest.approx(
        [mean, (s - m**2).sum()], rel=2e-3, abs=1e-5
    )
    assert session.forecast_se(projection) == pytest.approx(mean**-0.5, rel=1e-3)


def test_the_papers_rule_stops_those_who_will_miss_and_errs_far_more_than_alpha():
    design = sw.Design(
        workload("high_information"),
        estimator="ml",
        standard_error="observed",
        theta_range=(-4, 4),
        min_items=5,
        max_items=20,
    )
    study = sw.compare(design, se(0.26) | curtail_clt(0.26), examinees=4000)
    assert 0.2 < study.summary["wrongly_stopped"][0] < 0.35
    assert study.summary["saved_on_unreachable"][0] > 0.55


def test_a_live_session_reports_its_chance():
    session = sw.Design(sw.demo_bank(), stop="se(0.3)", max_items=12).start(seed=1)
    assert 0.5 < session.chance_of_reaching() < 0.95
    for _ in range(6):
        session.answer(session.next_item.id, 0)
    assert session.chance_of_reaching() < 0.2
    take(session, lambda item: 0)
    assert (session.chance_of_reaching(), session.chance_of_reaching(5)) == (0, 1)


def test_forecast_evaluation_agrees_with_live_sessions():
    design = sw.Design(workload("low_information"), estimator="ml", min_items=5, max_items=10)
    options = {"examinees": 60, "population": [-1.0], "seed": 2}
    judged, forecasts, finals = sw.evaluate_forecasts(design, 0.45, methods=["mi"], **options), [], []
    for test in sw.compare(design, "items(10)", keep_tests=True, **options).tests.to_dicts():
        session = design.start()
        for item, answer in list(zip(test["items"], test["responses"], strict=True))[:7]:
            session.answer(item, answer)
        forecasts.append((session.forecast_se("mi"), curtail_clt(0.45, projection="mi").stops(session.trace)[0]))
        finals.append(test["se"])
    (forecast, flagged), misses = np.array(forecasts).T, np.array(finals) > 0.45
    row, judged_ones = judged.by_position.filter(position=7).row(0, named=True), np.isfinite(forecast)
    assert row["mae"] == pytest.approx(np.minimum(np.abs(forecast - finals), 1e4)[judged_ones].mean())
    expected = (
        misses[flagged > 0].mean(),
        flagged[misses].mean(),
        flagged[~misses].mean(),
        1 - misses[flagged == 0].mean(),
    )
    assert (row["ppv"], row["tpr"], row["fpr"], row["npv"]) == pytest.approx(expected)
    assert judged.se_distribution.filter(pl.col("length") == 10, pl.col("se") > 0.45)["examinees"].sum() == misses.sum()
