"""What must hold to the last digits, for every pair of features."""

import json
import math
import re
import zlib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.server.sessions.auditing import audit
from stopwise.session import in_force
from stopwise.simulation import validity
from stopwise.simulation.exposure import fitting
from tests.helpers import replay
from tests.promises.features import ITEMS_PER_TRAIT, TRAITS, cases
from tests.promises.interfaces import SEED, Person, as_options, outcome, stopwise, suggested_commands, suggested_options
from tests.server.conftest import serve  # noqa: F401
from tests.simulation.test_validity import ONE_THREAD, answers_of, withheld_items, withholding

FORECASTS = re.compile(r"curtail(_ellipse)?\(")
WORKING = [case for case in cases() if not case.refusal]


@pytest.fixture(autouse=True)
def rough_caps(monkeypatch):
    """These promises hold for any fit of a cap, and a good one takes seconds."""
    monkeypatch.setitem(fitting._EFFORTS, (False, False), (100, 200))


def each(chosen):
    return pytest.mark.parametrize("case", list(chosen), ids=str)


def same(values):
    return pytest.approx(values, abs=1e-6)


def differences(one, other):
    one, other = outcome(one), outcome(other)
    return {name: (value, other[name]) for name, value in one.items() if value != same(other[name])}


def person_for(case):
    return Person(case, zlib.crc32(str(case).encode()))


def again(case, person, session, previous=None):
    """The result of the same answers to the same items, under the later design."""
    events = person.events(case.design, [event.item for event in session.events])
    return case.design.start(SEED, previous=previous).rescore(events)


def has_a_score(case, person, session):
    """While ML is stepping there is no standard error."""
    return case.estimator != "ml by steps" or math.isfinite(again(case, person, session).se)


def both_visits(case, person):
    """The earlier result, if there is one to compare with, and the session that follows it."""
    earlier = None if case.visit == "first" else person.takes(case.earlier_design)
    earlier = earlier.result if earlier and earlier.result.complete and has_a_score(case, person, earlier) else None
    return earlier, person.takes(case.design, earlier)


@each(case for case in cases() if case.refusal)
def test_what_cannot_be_combined_is_refused_with_the_cause(case):
    with pytest.raises(sw.StopwiseError, match=case.refusal):
        case.design.start()


@each(case for case in WORKING if case.visit != "first")
def test_the_same_answers_at_two_visits_show_no_change(case):
    person = person_for(case)
    earlier = person.takes(case.earlier_design)
    if not (earlier.result.complete and has_a_score(case, person, earlier)):
        with pytest.raises(sw.DesignError, match=r"incomplete|no score"):
            case.design.start(previous=earlier.result)
        return
    result = again(case, person, earlier, previous=earlier.result)
    for part in [*result.traits.values(), *([result] if result.theta is not None else [])]:
        assert (part.change, part.changed) == (same(0), 0)


@each(case for case in WORKING if case.always != "no")
def test_always_items_come_first_and_alerts_follow_from_the_answers_and_the_score(case):
    person, always = person_for(case), case.always.split()
    earlier, first = both_visits(case, person)
    for session in (first, person.takes(case.design, earlier, seen=[event.item for event in first.events])):
        result = session.result
        assert {event.item for event in session.events[: len(always)]} == set(always)
        assert result.always == {id: person.answers[id] for id in always}
        score = result.traits["x"].score if "trait" in case.alerts[-1] else result.score
        assert result.alerts == [id for id in always if person.answers[id] == "answer 1"] + ["high"] * (score > 50)


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, marks=[pytest.mark.slow] * (case.interface != "design file")) for case in WORKING],
    ids=str,
)
def test_answers_that_were_taken_back_leave_nothing_but_their_alerts(case):
    person = person_for(case)
    earlier, straight = both_visits(case, person)
    seen = [event.item for event in straight.events] if case.interface == "design file" else ()
    straight = person.takes(case.design, earlier, seen) if seen else straight
    wavering = person.wavers(case.design, earlier, seen)
    resumed = case.design.start(SEED, previous=earlier, seen=seen).resume(wavering.events)
    assert in_force(wavering.events) == straight.events
    assert resumed.result == wavering.result == replace(straight.result, alerts=wavering.alerts)
    assert wavering.result.answers == straight.result.answers
    assert set(wavering.alerts) >= set(straight.alerts)


@each(case for case in WORKING if case.traits == "separately")
def test_separately_equals_the_traits_own_tests(case):
    person = person_for(case)
    # Two traits have fallen or risen a lot, which must not show in the other.
    earlier = {"x": (2.5, 0.3), "y": (0.2, 0.35), "z": (2.5, 0.3)}
    session = person.takes(case.design, earlier)
    lots = case.selector == "random" or FORECASTS.search(case.own_rule)
    for name in TRAITS:
        items = case.items.filter(pl.col(f"trait:{name}") == 1, pl.col("model") != "covariance")
        items = items.filter(~pl.col("id").is_in([*case.design.pretest, *case.design.leave_out]))
        fewest, most = ITEMS_PER_TRAIT
        scoring = replace(case, traits="one", constraints="none").settings | {"min_items": fewest, "max_items": most}
        scoring["always"] = [id for id in case.design.always if id in items["id"]]
        delivery = replace(case.design.delivery, alerts=[], traits={})
        alone = sw.Design(sw.read_bank(items.drop("^trait:.*$")), delivery=delivery, **scoring)
        events = [event for event in session.events if event.item in alone.bank.ids]
        own, part = alone.start(SEED, previous=earlier[name]).rescore(events), session.result.traits[name]
        assert (part.theta, part.se, part.change) == pytest.approx((own.theta, own.se, own.change), abs=1e-3)
        if session.result.complete:
            assert (part.changed, part.decision) == (own.changed, own.decision)
        if case.constraints == "none" and case.skips != "missing" and not lots:
            # At a first visit, since an earlier result aims only the whole test's first item, and not each trait's.
            together = person.takes(case.design).events
            assert person.takes(alone).events == [event for event in together if event.item in alone.bank.ids]


@each(case for case in WORKING if case.reversed != "no")
def test_a_reversed_item_with_flipped_answers_changes_nothing(case):
    # A skip that is wrong counts as category 0, which negative slopes put at the other end.
    case = replace(case, skips="missing") if (case.skips, case.reversed) == ("wrong", "slopes") else case
    person, plain = person_for(case), replace(case, reversed="no")
    if case.reversed == "slopes" and (FORECASTS.search(case.own_rule) or case.constraints == "cap"):
        # The same lots draw other answers in a forecast or a cap's fit, so only the scores must agree.
        session = person.takes(plain.design)
        assert not differences(again(case, person, session), again(plain, person, session))
    else:
        assert not differences(both_visits(case, person)[1].result, both_visits(plain, person)[1].result)


@each(case for case in cases("model", "traits", "reversed") if case.traits != "cross-loading")
def test_a_short_form_scored_on_paper_ranks_people_as_their_answers_do(case):
    def on_paper(case):
        return sw.compare(case.design, short_forms=[9], examinees=1)

    study, plain = on_paper(case), on_paper(replace(case, reversed="no"))
    assert study.sum_scores["score"].to_list() == same(plain.sum_scores["score"].to_list())
    best = {}
    for id, points in study.short_forms["item", "points"].rows():
        points = [int(each) for each in points.split()]
        item = case.design.bank.item(id)
        best[id] = item.category(points.index(max(points)))
    tops = study.sum_scores.filter(pl.col("sum_score").shift(-1, fill_value=0) == 0)
    separate = case.design.replace(stop="separately(items(2))", overall=None) if case.traits != "one" else case.design
    scores = sw.score(separate, [[best.get(id, float("nan")) for id in case.design.bank.ids]], first_category=0)
    assert tops["score"].to_list() == pytest.approx(scores["score"].to_list(), abs=0.01)


@each(case for case in WORKING if case.interface == "python")
def test_live_tests_and_scores_equal_a_studys(case):
    follow_up = case.visit != "first"
    study = sw.compare(case.design, examinees=3, seed=SEED, keep_tests=True, change=0.8 if follow_up else None)
    for rows in study.tests.partition_by("examinee"):
        tests = rows.to_dicts()
        own = rows.head(len(TRAITS))  # An overall score's row has every item again.
        whole = {name: own[name].explode().to_list() for name in ("items", "responses")}
        previous = {test.get("trait", "theta"): (test.get("previous_theta"), test.get("previous_se")) for test in tests}
        result = replay(case.design, tests[0] | whole, SEED, previous if follow_up else None)
        answers = dict(zip(result.items, result.responses, strict=True))
        scores = sw.score(
            case.design, [[answers.get(id, float("nan")) for id in case.design.bank.ids]], first_category=0
        )
        for test, score in zip(tests, scores.to_dicts(), strict=True):
            part = result.traits.get(test.get("trait"), result)
            names = [name for name in ("theta", "se", "length", "reason", "decision", "changed") if name in test]
            assert [getattr(part, name) for name in names] == same([test[name] for name in names])
            names = ["theta", "se", "score_lower"]
            assert [score[name] for name in names] == pytest.approx([getattr(part, name) for name in names], 1e-3, 5e-3)


@each(case for case in WORKING if case.interface == "design file")
def test_a_saved_design_gives_the_same_tests(case, tmp_path):
    case.design.save(tmp_path / "design.toml")
    person = person_for(case)
    earlier, session = both_visits(case, person)
    assert not differences(person.takes(sw.Design.load(tmp_path / "design.toml"), earlier).result, session.result)


@each(case for case in WORKING if case.interface == "server")
def test_the_server_gives_the_same_tests(case, serve):  # noqa: F811
    person = person_for(case)
    if case.visit != "first":
        person.visits(serve(case.earlier_design, rate_limit=1e6), "1")
    client = serve(case.design, rate_limit=1e6)
    result, seen = person.visits(client, "2", wavering=case.always == "no")  # Alerts would stay.
    found = audit(client.store)
    assert found.faults == found.unchecked == []
    assert not differences(result, both_visits(case, person)[1].result)
    assert "reliable" not in json.dumps(seen)
    parts = seen.get("traits", {}) | ({"overall": seen} if case.traits in ("one", "overall") else {})
    assert person.end_page.count('class="scale"') == sum(part["score"] is not None for part in parts.values())
    assert person.report.count('class="scale"') == person.end_page.count('class="scale"')
    assert ('class="visits"' in person.report) == (result["previous_id"] is not None and result["not_compared"] is None)
    assert "Question" not in person.report
    for name, part in parts.items():
        assert part["side"] == (None if part["decision"] is None else f"{['low', 'high'][part['decision']]} {name}")
        assert part["side"] is None or f">{part['side']}</span></bdi>" in person.end_page


@each(case for case in WORKING if case.interface == "command line")
def test_the_command_line_gives_the_same_tests_and_what_it_suggests_runs(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case.items.write_csv("bank.csv")
    study = {"examinees": 3, "seed": SEED} | (
        {} if case.visit == "first" and "reliable" not in case.rule else {"change": 0}
    )
    stopwise("compare", "bank.csv", *as_options(case.settings | {"examinees": 1, "change": 0}), "--save", "first.toml")
    command = ["compare", "first.toml", *as_options(study)]
    tests = pl.DataFrame(json.loads(stopwise(*command, "--keep-tests", "--json"))["tests"])
    expected = sw.compare(case.design, keep_tests=True, **study).tests
    assert tests["items"].equals(expected["items"]) and tests["reason"].equals(expected["reason"])
    assert tests["theta"].to_list() == same(expected["theta"].to_list())
    printed = stopwise(*command)
    for options in suggested_options(printed.partition("stopwise ")[0]):
        assert stopwise("compare", "first.toml", "--examinees", 3, *options)
    for words in suggested_commands(printed):
        assert stopwise(*words, *["--port", 0] * (words[0] == "serve"))


@each(case for case in WORKING if case.interface == "python")
def test_withheld_items_are_treated_as_unanswered_ones(case, monkeypatch):
    monkeypatch.setattr(validity, "derived_keys", lambda keys, *_: keys)  # So that both meet the same luck.
    design, bank = case.design, case.design.bank
    answers = answers_of(bank, 20, missing=0.1)
    held = withholding(design, answers, 2, most_tests=20)
    group, (withheld, _) = held.group(held.people), withheld_items(held)
    blanked = np.where(withheld, np.nan, answers)
    tests = sw.compare(design, responses=blanked, check_fit=False, withhold=0, keep_tests=True).tests
    scores = zip(tests["theta"].to_numpy().reshape(20, -1).T, group.reference.T, strict=False)
    found = held.validity([design._own_arm], ONE_THREAD).estimates[0, 0, : len(bank.traits)]
    assert found.tolist() == same([np.corrcoef(theta, total)[0, 1] for theta, total in scores])
    assert found.min() > 0
