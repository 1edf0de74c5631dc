"""Finishing an exam with wrong answers when its time is up."""

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.engine.block import Block, Examinees
from stopwise.engine.randomness import examinee_keys
from stopwise.rules.monitor import Monitor
from tests.design.test_retakes import AREAS, blueprint
from tests.helpers import made_up_items, simulated_responses
from tests.trait_banks import equal_correlations

REST_WRONG = sw.Delivery(time_limit=60, on_time_out="rest_wrong")
ITEMS = made_up_items("logistic", 120, negative=0.15)
BANK = sw.read_bank(ITEMS)
WORST = (ITEMS["a"] < 0).cast(int).to_numpy()
ABILITIES = (-1, -0.3, 0, 0.3, 1, 2)


def idle_after(design, answers, count, examinee=0):
    session = design.start(0, examinee)
    while (item := session.next_item) and session.length < count:
        session.answer(item, answers[BANK.ids.index(item.id)])
    if session.next_item:
        session.time_out()
    return session


def test_the_rest_counts_against_the_candidate_and_the_test_decides():
    design = sw.Design(BANK, stop="items(20)", cuts=0, pretest=["Q1", "Q2"], delivery=REST_WRONG)
    session = idle_after(design, 1 - WORST, 3)
    result, after = session.result, [event.kind for event in session.events][-18:]
    assert (result.reason, result.complete, result.decision, result.forfeited) == ("time_limit", True, 0, 17)
    assert after == ["timeout", *["forfeit"] * 17]
    assert result.responses[3:] == WORST[BANK.indexes(result.items[3:])].tolist() and 1 in result.responses[3:]
    assert design.start(0).resume(session.events).result == result
    with pytest.raises(sw.DesignError, match="incomplete"):
        design.start(previous=result)
    undecided = idle_after(design.replace(delivery=sw.Delivery(time_limit=60)), 1 - WORST, 3).result
    assert (undecided.complete, undecided.decision, undecided.forfeited, undecided.length) == (False, None, None, 3)


def test_forfeits_are_no_reliable_fall():
    session = sw.Design(BANK, stop="items(20)", delivery=REST_WRONG).start(0, previous=(2, 0.2))
    session.time_out()
    assert session.result.changed is None


def test_what_makes_no_sense_is_refused():
    with pytest.raises(sw.DesignError, match="needs a time_limit"):
        sw.Delivery(on_time_out="rest_wrong")
    with pytest.raises(sw.DesignError, match="FHIR"):
        sw.Delivery(fhir=True, attempts=2)
    with pytest.raises(sw.DesignError, match="for exams"):
        sw.Design(sw.read_bank(made_up_items("graded")), delivery=REST_WRONG)
    items = made_up_items("logistic", 12).with_columns(trait=pl.Series(["x", "y"] * 6))
    opposed = sw.read_bank(items, traits="trait", correlations=pl.DataFrame(equal_correlations(2, -0.5), ["x", "y"]))
    with pytest.raises(sw.DesignError, match="another trait"):
        sw.Design(opposed, delivery=REST_WRONG)


def passes(design, answers, idle_from):
    """Whether each candidate passes, and their running estimates."""
    block = Block.start(design._own_arm.plan, Examinees(examinee_keys(0, np.arange(len(answers)))))
    block.theta[1:] = np.nan
    monitor = Monitor(design._own_arm.stopping, block)
    block.play(lambda rows, items: answers[rows, items] if block.length < idle_from else WORST[items], [monitor])
    return monitor.outcomes[0].level == 1, block.theta


@pytest.mark.slow
@pytest.mark.parametrize("constrained", [False, True], ids=["free", "blueprint"])
@pytest.mark.parametrize("rule", ["interval(0)", "sprt(0, 0.3)", "items(20)", "se(0.3)"])
def test_idling_does_not_help(rule, constrained):
    each = 100 if constrained else 1_000
    table = blueprint(*((what, where, 3, 8) for what, where, *_ in AREAS)) if constrained else None
    design = sw.Design(BANK, stop=rule, cuts=0, max_items=20, blueprint=table, delivery=REST_WRONG)
    answers = simulated_responses(BANK, each * len(ABILITIES), 0, np.repeat(ABILITIES, each)).astype(int)
    answering_on, theta = passes(design, answers, 20)
    idling = np.array([passes(design, answers, point)[0] for point in range(20)])
    for examinee in range(0, len(answers), each // 2):
        for point in (2, 12, 17):
            assert idle_after(design, answers[examinee], point, examinee).result.decision == idling[point, examinee]

    strategies = list(idling)
    # Going idle as soon as the estimate is that far ahead, but not before that many answers.
    for lead in (0, 0.25, 0.5, 1):
        for earliest in range(1, 20):
            ahead = theta[earliest:20] > lead
            point = earliest + ahead.argmax(axis=0)
            strategies.append(np.where(ahead.any(axis=0), idling[point, np.arange(len(answers))], answering_on))
    gains = (np.array(strategies, float) - answering_on).reshape(len(strategies), -1, each).mean(axis=2)
    # No strategy could do better than one that knew the answers still to come.
    helped = idling.any(axis=0) & ~answering_on
    # What idling would gain if a time-out were decided on the answers so far, after the shortest test's ten.
    ahead_with_more_to_come = (theta[10:20] > 0) & ~np.isnan(theta[11:21])
    naive = (ahead_with_more_to_come.any(axis=0) & ~answering_on).reshape(-1, each).mean(axis=1)
    print(f"largest gain {gains.max():.1%}, against {naive.max():.1%}; {helped.sum()} helped with hindsight")
    assert naive.max() > 0.05
    assert idling.any() and not answering_on.all()
    assert gains.max() <= 0
    assert not helped.any()
