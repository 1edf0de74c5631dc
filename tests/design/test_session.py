import numpy as np
import polars as pl
import pytest

import stopwise as sw
from tests.helpers import made_up_bank, take

BANK = made_up_bank("graded")


@pytest.mark.parametrize("category", [-1, 9, 0.5, "1", None, float("nan")])
def test_a_bad_answer_is_refused_and_changes_nothing(category):
    session = sw.Design(BANK).start()
    with pytest.raises(sw.SessionError):
        session.answer(session.next_item.id, category)
    assert session.events == []


def test_only_the_pending_item_can_be_answered():
    session = sw.Design(BANK, stop="items(1)").start()
    with pytest.raises(sw.SessionError, match="pending item"):
        session.answer("nonsense", 0)
    item = session.next_item.id
    session.answer(item, np.int8(1))
    with pytest.raises(sw.SessionError, match="over"):
        session.answer(item, 1)


def test_without_a_seed_each_session_draws_its_own():
    design = sw.Design(BANK, selector="random")
    first, second = design.start(), design.start()
    assert first.seed != second.seed
    assert take(design.start(seed=first.seed), lambda item: 1) == take(first, lambda item: 1)


@pytest.mark.parametrize(("policy", "length"), [("missing", 0), ("wrong", 1)])
def test_a_skip_counts_as_the_design_says_and_is_not_offered_again(policy, length):
    session = sw.Design(BANK, delivery=sw.Delivery(skip=policy)).start()
    skipped = session.next_item.id
    session.skip(skipped)
    assert (session.length, session.theta < 0) == (length, bool(length))
    assert take(session, lambda item: 1).items.count(skipped) == length


def test_skipping_cannot_show_the_whole_bank():
    session = sw.Design(BANK, max_items=5, delivery=sw.Delivery(skip="missing")).start()
    while session.next_item:
        session.skip(session.next_item)
    assert (len(session.events), session.result.reason, session.result.se) == (5, "too_many_skips", None)


@pytest.mark.parametrize(
    "settings",
    [
        {"exposure": "randomesque(3)", "pretest": ["Q1"]},
        {"blueprint": pl.DataFrame({"TYPE": ["Number"], "CONDITION": ["area"], "LB": [2]})},
    ],
)
def test_a_resumed_test_goes_on_exactly_as_it_would_have(settings):
    design = sw.Design(
        BANK, stop="once(theta_change(0.15)) & se(0.4)", delivery=sw.Delivery(skip="missing"), **settings
    )
    whole = design.start(seed=4)
    whole.skip(whole.next_item)
    result = take(whole, lambda item: int(item.id[1:]) % 3)
    for count, event in enumerate(whole.events):
        for pending in (None, event.item):
            resumed = design.start(seed=4).resume(whole.events[:count], pending)
            assert resumed.next_item.id == event.item
            if count:
                assert take(resumed, lambda item: int(item.id[1:]) % 3) == result


def test_on_resume_the_stored_item_wins():
    session = sw.Design(BANK).start().resume([sw.Event("answer", "Q3", 1)], pending="Q4")
    assert take(session, lambda item: 0).items[:2] == ["Q3", "Q4"]


def test_an_answer_that_a_rule_fails_on_is_not_half_taken():
    session = sw.Design(BANK, stop=lambda trace: 1 / int(trace.responses[0, -1]) > 5, min_items=2).start(seed=1)
    session.answer(session.next_item, 1)
    before = (session.next_item, session.theta, list(session.events))
    with pytest.raises(sw.RuleError):
        session.answer(session.next_item, 0)
    assert (session.next_item, session.theta, session.events) == before
