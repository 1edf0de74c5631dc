import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.server.exports.stored_answers import stored_answers
from stopwise.server.sessions import retakes, steps
from stopwise.server.storage.database import open_database, read_only
from stopwise.server.storage.records import Write
from stopwise.server.storage.store import Store
from tests.server.stored import exported


def items(**changes):
    """Made-up items: four scored, and two without parameters."""
    columns = {
        "id": ["A", "B", "C", "D", "P", "Q"],
        "a": [1.0, 1.2, 1.4, 1.6, None, None],
        "b": [-1.0, 0.0, 0.5, 1.0, None, None],
        "text": list("abcdpq"),
        "options": "no|yes|perhaps",
        "key": "B",
    }
    return pl.DataFrame(columns | changes)


def exam(table=None, pretest=("P", "Q"), skip="missing"):
    bank = sw.read_bank(items() if table is None else table, D=1)
    length = len(set(bank.ids) - set(pretest))
    settings = {"pretest": pretest, "pretest_count": len(pretest), "delivery": sw.Delivery(skip=skip)}
    return sw.Design(bank, name="exam", stop=f"items({length})", **settings)


def sat(design_id, design, choose, most=99, **about):
    """One test as it is made, and as it is after its answers."""
    new, live, _ = steps.begin(design_id, design, **{"seed": 1} | about)
    record = new
    while (item := live.next_item) and record.position <= most:
        record, live = steps.advance(design, record, live, steps.Reply(item.id, choose(item.id)), time.time())
    return new, record


def take(store, design, choose=lambda item: 1, **about):
    new, answered = sat(store.keep_design(design), design, choose, **about)
    store.create([new])
    earlier = retakes.if_begun_now(store, new).earlier_attempts if new.person else 0
    assert store.apply([Write(replace(answered, earlier_attempts=earlier), 1)]) == [True]
    return new.id


def rows(stored):
    return [{id: int(k) for id, k in zip(stored.ids, row, strict=True) if k >= 0} for row in stored.categories]


def unanchored(stored):
    return [id for id in stored.ids if id not in stored.anchors.ids]


@pytest.fixture
def store(tmp_path):
    store = Store(open_database(str(tmp_path / "tests.db")))
    yield store
    store.engine.dispose()


def test_scored_and_pretest_answers_are_read_from_a_read_only_database(store, tmp_path):
    take(store, exam(), lambda item: 2 if item in "AP" else 1)
    with read_only(str(tmp_path / "tests.db")) as engine:
        stored = stored_answers(Store(engine), "exam")
    assert rows(stored) == [{"A": 0, "B": 1, "C": 1, "D": 1, "P": 0, "Q": 1}]
    assert stored.options.tolist() == [[2, 1, 1, 1, 2, 1]]
    assert (stored.anchors.ids, unanchored(stored), stored.notes) == (list("ABCD"), ["P", "Q"], [])


def test_a_pretest_item_with_parameters_is_no_anchor(store):
    take(store, exam(pretest=("D", "P")))
    stored = stored_answers(store, "exam")
    assert (stored.anchors.ids, unanchored(stored)) == (list("ABC"), ["D", "P"])


@pytest.mark.parametrize(("skip", "expected"), [("missing", None), ("wrong", 0)])
def test_a_skip_counts_as_it_did_in_the_test(store, skip, expected):
    take(store, exam(skip=skip), lambda item: None if item == "B" else 1)
    assert rows(stored_answers(store, "exam"))[0].get("B") == expected


def test_trials_empty_tests_and_repeats_are_left_out_but_unfinished_tests_count(store):
    design = exam()
    take(store, design, reference="try")
    take(store, design, most=0, reference="ann")
    take(store, design, most=1, reference="ann")
    kept = [take(store, design, reference="ann"), take(store, design, most=2), take(store, design)]
    take(store, design, reference="ann")
    stored = stored_answers(store, "exam")
    assert stored.sessions == kept and [len(row) for row in rows(stored)] == [6, 2, 6]
    assert [note.split()[0] for note in stored.notes] == ["1", "1", "2"]


def test_a_name_without_answers_is_refused(store):
    take(store, exam(), reference="try")
    with pytest.raises(sw.DesignError, match=r"no answers to a test named exam; 1 .* as trials"):
        stored_answers(store, "exam")


def test_answers_to_a_changed_item_are_never_pooled(store):
    take(store, exam())
    take(store, exam(items(key=list("ABBBAB")).filter(pl.col("id") != "D")))
    stored = stored_answers(store, "exam")
    assert rows(stored) == [
        {"A (earlier)": 1, "B": 1, "C": 1, "D": 1, "Q": 1},
        {"A": 0, "B": 1, "C": 1, "P": 0, "Q": 1},
    ]
    assert (stored.retired, unanchored(stored)) == (["A (earlier)", "D"], ["P", "Q"])
    assert stored.anchors.parameters["id", "b"].rows()[-2:] == [("A (earlier)", -1), ("D", 1)]
    assert "A, D" in stored.notes[0] and "to P left out" in stored.notes[1]


@pytest.mark.parametrize(("removed", "people"), [("", 2), ("D", 1)])
def test_a_rescaled_bank_lends_its_parameters_and_is_never_mixed_with_earlier_ones(store, removed, people):
    take(store, exam())
    take(store, exam(items().with_columns(pl.col("b") + 0.5).filter(pl.col("id") != removed)))
    stored = stored_answers(store, "exam")
    assert (len(stored.sessions), stored.retired) == (people, [])
    assert np.allclose(stored.anchors.parameters["b"][:3], [-0.5, 0.5, 1])
    assert ["scored D" in note for note in stored.notes] == [True] * (2 - people)


def test_the_export_marks_pretest_answers_by_each_tests_own_design(store):
    first, second = take(store, exam()), take(store, exam(pretest=("D",)))
    marked = exported(store)["answers"].filter("pretest")
    assert set(marked["id", "item"].rows()) == {(first, "P"), (first, "Q"), (second, "D")}
