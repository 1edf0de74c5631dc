"""Taking answers back in Python, and the designs that allow it."""

import pickle
from dataclasses import asdict, replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.session import in_force
from tests.design.test_retakes import CONSTRAINTS, ITEMS, PASSAGE
from tests.design.test_safety import clinic, clinic_items, take
from tests.helpers import made_up_bank, made_up_items

GO_BACK = sw.Delivery(go_back=True)


def after_an_answer(design):
    session = design.start(seed=1)
    session.answer(session.next_item, 1)
    return session


def test_the_item_is_asked_again_and_its_alert_stays():
    session, straight = clinic().start(seed=1), clinic().start(seed=1)
    session.answer("SAFE", 4)
    session.answer("Q7", 4)
    for item in ("Q7", "SAFE"):
        session.undo()
        assert (session.next_item.id, session.length, session.alerts) == (item, 0, ["safety"])
    kept = [asdict(event) for event in session.events]
    assert [(each["kind"], each["item"]) for each in kept[2:]] == [("undo", "Q7"), ("undo", "SAFE")]
    resumed = clinic().start(seed=1).resume([sw.Event(**each) for each in kept])
    for each in (session, straight, resumed, unpickled := pickle.loads(pickle.dumps(session))):
        take(each)
    assert session.result == resumed.result == unpickled.result == replace(straight.result, alerts=["safety"])
    assert (straight.alerts, session.result.always["SAFE"]) == ([], "Never")
    assert clinic().start().rescore(session.events).theta == session.result.theta


def test_ten_can_be_taken_back_even_across_a_resume_and_none_at_either_end():
    design = sw.Design(made_up_bank("graded"), stop="items(2)")
    session = design.start(seed=1)
    with pytest.raises(sw.SessionError, match="no answer"):
        session.undo()
    for _ in range(10):
        session.answer(session.next_item, 1)
        session.undo()
    session = design.start(seed=1).resume(session.events)
    for refusal in ("No more than 10", "over"):
        session.answer(session.next_item, 1)
        with pytest.raises(sw.SessionError, match=refusal):
            session.undo()
    assert (len(session.events), session.result.length) == (22, 2)


def test_skips_that_were_taken_back_do_not_end_a_test_and_a_time_out_scores_the_rest():
    session = sw.Design(made_up_bank("graded"), max_items=5, delivery=sw.Delivery(skip="missing")).start()
    for _ in range(6):
        session.skip(session.next_item)
        session.undo()
    for category in (0, 1):
        session.answer(session.next_item, category)
    session.undo()
    session.time_out()
    assert (session.result.reason, session.result.responses) == ("time_limit", [0])


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_passages_and_other_constraints_forget_what_was_taken_back(name):
    items = ITEMS.with_columns(passage=pl.Series(PASSAGE.values())) if name == "passages" else ITEMS
    settings = CONSTRAINTS[name][0] | {"stop": "items(6)", "min_items": 6, "max_items": 6}
    design = sw.Design(sw.read_bank(items), delivery=GO_BACK, **settings)
    for seed in range(8):
        session, straight, random = design.start(seed), design.start(seed), np.random.default_rng(seed)
        for _ in range(10):
            while session.length < 5 and (session.length == 0 or random.random() < 0.55):
                session.answer(session.next_item, random.integers(2))
            session.undo()
        take(session, 1)
        for event in in_force(session.events):
            straight.answer(event.item, event.category)
        assert session.result == straight.result


@pytest.mark.parametrize(
    ("model", "delivery"), [("graded", {"go_back": False}), ("graded", {"kind": "exam"}), ("logistic", {})]
)
def test_only_a_questionnaire_allows_it_unasked(model, delivery):
    with pytest.raises(sw.SessionError, match="go_back"):
        after_an_answer(sw.Design(made_up_bank(model), delivery=sw.Delivery(**delivery))).undo()


def test_one_key_refuses_it_even_on_an_unscored_item():
    bank = sw.read_bank(clinic_items().with_columns(key=pl.when(id="SAFE").then(pl.lit("Often"))))
    with pytest.raises(sw.DesignError, match="go_back is refused"):
        sw.Design(bank, pretest=["SAFE"], delivery=GO_BACK)
    with pytest.raises(sw.SessionError, match="go_back"):
        after_an_answer(sw.Design(bank, pretest=["SAFE"], delivery=sw.Delivery(kind="questionnaire"))).undo()
    with pytest.raises(sw.DesignError, match="go_back is refused"):
        sw.Design(made_up_bank("graded"), delivery=sw.Delivery(kind="exam", go_back=True))


@pytest.mark.parametrize("delivery", ["", "[delivery]\nskip = 'missing'\n"])
def test_an_earlier_design_stays_as_it_was_in_a_file_or_a_database(tmp_path, delivery):
    made_up_items("graded", 20).write_csv(tmp_path / "bank.csv")
    old = tmp_path / "old.toml"
    old.write_text(f"format = 1\n[bank]\nfile = 'bank.csv'\n{delivery}")
    loaded = sw.Design.load(old)
    for path in (old, tmp_path / "copy.toml"):
        loaded.save(path)
        assert "format = 2" in path.read_text() and sw.Design.load(path).delivery.go_back is False
    stored = snapshot(sw.Design(loaded.bank))
    after_an_answer(sw.Design.assemble(*from_snapshot(stored))).undo()
    with pytest.raises(sw.SessionError, match="go_back"):
        after_an_answer(sw.Design.assemble(*from_snapshot(stored.replace('"format":2', '"format":1')))).undo()
