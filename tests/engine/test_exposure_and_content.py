from collections import Counter

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.simulation.exposure import fitting
from tests.helpers import made_up_bank, made_up_items, replay, take, workload
from tests.report.reading import digests


@pytest.mark.parametrize("method", ["sympson_hetter", "eligibility"])
def test_a_cap_holds_in_a_study(method):
    study = sw.compare(
        sw.Design(workload("3pl"), exposure=f"{method}(0.25)"), ["items(30)", "se(0.3)"], examinees=20_000
    )
    assert 0.23 < study.overlap["max_exposure"].min() <= study.overlap["max_exposure"].max() <= 0.27


def test_a_cap_holds_across_independent_sessions_of_a_saved_design(tmp_path, monkeypatch):
    bank, random, counts = workload("3pl"), np.random.default_rng(0), Counter()
    sw.Design(bank, exposure="sympson_hetter(0.25)", stop="items(5)").save(tmp_path / "design.toml")
    monkeypatch.setattr(fitting, "fit_admission", lambda *_: pytest.fail("the saved parameters were not used"))
    design = sw.Design.load(tmp_path / "design.toml")
    for examinee in range(6_000):
        right = random.random(500) < bank.probabilities(random.normal())[:, 1]
        counts.update(take(design.start(seed=examinee), lambda item, right=right: right[int(item.id) - 1]).items)
    assert max(counts.values()) / 6_000 <= 0.27


@pytest.mark.parametrize(
    "change",
    [{"stop": "items(6)"}, {"estimator": "map"}, {"population": "normal(1,1)"}, {"bank": made_up_bank(seed=1)}],
)
def test_any_change_forces_a_refit(change):
    design = sw.Design(made_up_bank(), exposure="eligibility(0.3)", stop="items(5)")
    old, new = design._own_fit, design.replace(**change)._own_fit
    assert new.fingerprint != old.fingerprint
    assert new.admission != old.admission


@pytest.mark.parametrize("stop", ["items(20)", "se(0.1)"])
def test_a_cap_that_the_bank_cannot_meet_is_refused(stop):
    with pytest.raises(sw.DesignError, match="cannot meet"):
        sw.compare(sw.Design(made_up_bank(), exposure="sympson_hetter(0.25)", stop=stop))


def test_forced_items_are_exempt_and_listed():
    study = sw.compare(sw.Design(made_up_bank(), exposure="eligibility(0.3)", stop="items(5)", first_items=["Q7"]))
    assert study.exposure.filter("forced")["item", "exposure"].rows() == [("Q7", 1.0)]
    assert study.overlap["max_exposure"][0] < 0.32
    assert "Q7" in digests(study)[1].text()


def test_randomesque_gives_each_of_the_best_equally():
    bank = made_up_bank()
    exposure = sw.compare(sw.Design(bank, exposure="randomesque(4)", stop="items(1)")).exposure["exposure"].to_numpy()
    assert exposure[np.argsort(-bank.information(0))[:4]] == pytest.approx(0.25, abs=0.015)


def test_progressive_uses_more_of_the_bank_at_little_cost():
    free, controlled = (
        sw.compare(sw.Design(workload("grm"), exposure=each, max_items=15), "items(15)", examinees=2000)
        for each in (None, "progressive")
    )
    assert controlled.overlap["items_used"][0] == 100 > free.overlap["items_used"][0]
    assert controlled.overlap["overlap"][0] < free.overlap["overlap"][0] - 0.15
    assert controlled.summary["rmse"][0] < 1.2 * free.summary["rmse"][0]


def test_content_shares_hold_at_every_length_and_enemies_never_meet():
    bank, shares = made_up_bank(size=90), {"A": 0.5, "B": 0.3, "C": 0.2}
    best = [bank.ids[item] for item in np.argsort(-bank.information(0))[:6]]
    design = sw.Design(
        bank, stop="se(0.3)", content={"AREA": shares}, enemies=[best[:3], best[2:]], exposure="randomesque(2)"
    )
    area, tests = dict(bank.attributes["id", "area"].rows()), sw.compare(design, examinees=500, keep_tests=True).tests
    for test in tests.to_dicts():
        counts = Counter(area[id] for id in test["items"])
        assert all(abs(counts[name] - share * test["length"]) < 1 for name, share in shares.items())
        assert all(len(set(group) & set(test["items"])) <= 1 for group in design.enemies)
    assert replay(design, tests.row(7, named=True), seed=1).items == tests["items"][7].to_list()


def test_enemies_can_come_from_an_attribute():
    bank = sw.read_bank(made_up_items("graded", 12).with_columns(rival=pl.Series(["x", "x|y", "y", *[None] * 9])))
    for items in sw.compare(sw.Design(bank, enemies="rival"), "items(12)", examinees=50, keep_tests=True).tests[
        "items"
    ]:
        assert set(items) & {"Q1", "Q2", "Q3"} in ({"Q2"}, {"Q1", "Q3"})


@pytest.mark.parametrize(
    ("shares", "message"), [({"A": 1, "B": 1}, "each value of area"), ({"A": 8, "B": 1, "C": 1}, "needs 24 from A")]
)
def test_shares_that_cannot_be_met_are_refused(shares, message):
    with pytest.raises(sw.DesignError, match=message):
        sw.Design(made_up_bank(), content={"area": shares})


def test_a_retest_gets_none_of_the_first_attempts_items():
    design = sw.Design(made_up_bank(), stop="items(10)")
    first = take(design.start(), lambda item: 1)
    assert not set(first.items) & set(take(design.start(exclude=first.items), lambda item: 1).items)


def test_pretest_items_are_shown_but_change_nothing():
    bank = sw.read_bank(pl.concat([made_up_items("logistic"), pl.DataFrame({"id": ["N1", "N2"]})], how="diagonal"))
    design = sw.Design(bank, stop="se(0.5)", pretest=["N1", "N2", "Q1"], pretest_count=2)
    study = sw.compare(design, examinees=900, keep_tests=True)
    assert study.pretest["share"].to_numpy() == pytest.approx(2 / 3, abs=0.06)
    for test in study.tests.head(20).to_dicts():
        session, answers = (
            design.start(seed=1, examinee=test["examinee"]),
            dict(zip(test["items"], test["responses"], strict=True)),
        )
        result = take(session, lambda item, answers=answers: answers.get(item.id, 1))
        assert (result.items, result.theta) == (test["items"], test["theta"])
        assert {event.item for event in session.events} - set(result.items) == set(test["pretest_items"])
