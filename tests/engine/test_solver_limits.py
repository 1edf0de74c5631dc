"""The search for a shadow test is bounded, and giving up is never taken for proof. The bank is made up."""

import signal
import threading
import time

import highspy
import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.engine.constraints.blueprint import highs, solver
from tests.helpers import ROOT, replay, take

BANK, SUMS = (ROOT / "tests" / "data" / f"sums_{name}.csv" for name in ("bank", "blueprint"))


def design(rows, **settings):
    """Under the first rows of: 20 items, 1,500 seconds, 2,200 words, and p-values that add up to 11."""
    return sw.Design(sw.read_bank(BANK), blueprint=pl.read_csv(SUMS).head(rows), **settings)


def seconds_and_words(items):
    return pl.read_csv(BANK).filter(pl.col("id").is_in(items))["seconds", "words"].sum().row(0)


def give_up_at_once(monkeypatch, pivots=0):
    monkeypatch.setattr(solver, "_MOST_PIVOTS", pivots)
    monkeypatch.setattr(highs, "_MOST_NODES", 0)


def test_a_blueprint_too_hard_to_search_is_refused_but_not_called_impossible(monkeypatch):
    monkeypatch.setattr(highs, "_MOST_NODES", 20)
    with pytest.raises(sw.DesignError, match=r"reached its limit.*One may exist.*further apart in t, w, p\."):
        design(4)


def test_three_exact_sums_give_a_test_or_a_refusal():
    try:
        outcome = take(design(4).start(), lambda item: 1).reason
    except sw.DesignError as refusal:
        outcome = str(refusal)
    assert outcome == "items(20)" or "reached its limit" in outcome


def test_a_conflict_is_named_though_the_other_rows_are_too_hard_to_search(monkeypatch):
    monkeypatch.setattr(highs, "_MOST_NODES", 20)
    rows = pl.read_csv(f"{SUMS.read_text().strip()}\nlong,Sum,Item,seconds,1600,1700".encode())
    with pytest.raises(sw.DesignError, match="No test from this bank can meet t and long together"):
        sw.Design(sw.read_bank(BANK), blueprint=rows)


@pytest.mark.parametrize("pivots", [0, 20])
def test_a_search_that_gives_up_still_gives_whole_tests_and_the_same_ones_live(pivots, monkeypatch):
    exam = design(3, exposure="randomesque(3)")
    give_up_at_once(monkeypatch, pivots)
    for test in sw.compare(exam, examinees=3, keep_tests=True).tests.to_dicts():
        assert (test["reason"], seconds_and_words(test["items"])) == ("items(20)", (1500, 2200))
        assert replay(exam, test, seed=1).items == test["items"]


def test_with_no_test_to_fall_back_on_giving_up_is_an_error_and_not_the_end_of_the_test(monkeypatch):
    exam = design(3, delivery=sw.Delivery(skip="missing"))
    give_up_at_once(monkeypatch)
    session = exam.start()
    first = session.next_item.id
    with pytest.raises(sw.DesignError, match="left to this examinee reached its limit"):
        session.skip(first)
    assert session.result is None
    with pytest.raises(sw.DesignError, match="left to this examinee reached its limit"):
        exam.start(exclude=[first])


@pytest.fixture
def ctrl_c_interrupts():
    """A shell starts its background jobs with Ctrl-C ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_stops_the_integer_solver(monkeypatch, ctrl_c_interrupts):
    run, ended, statuses = highspy.Highs.run, threading.Event(), []

    def run_and_interrupt(model):
        pressed = threading.Event()

        def press(event):
            if not pressed.is_set():
                pressed.set()
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        model.cbMipInterrupt.subscribe(press)
        run(model)
        statuses.append(model.getModelStatus())
        ended.set()

    if not hasattr(signal, "pthread_kill"):
        pytest.skip("needs POSIX signals")
    monkeypatch.setattr(highspy.Highs, "run", run_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        design(4)
    assert ended.wait(60)
    assert statuses == [highspy.HighsModelStatus.kInterrupt]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_ends_a_study_and_its_threads_within_one_step(monkeypatch, ctrl_c_interrupts):
    best, heard, calls = solver.Assembler.improve, threading.Event(), []

    def interrupting(*arguments):
        if threading.current_thread() is threading.main_thread():
            return best(*arguments)  # It builds the tables that the threads share.
        calls.append(threading.current_thread())
        if len(calls) == 1:
            time.sleep(0.3)  # Let the main thread settle down to wait.
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            heard.wait(20)
        return best(*arguments)

    exam = design(2)
    monkeypatch.setattr(solver.Assembler, "improve", interrupting)
    with pytest.raises(KeyboardInterrupt):
        sw.compare(exam, examinees=10, threads=1)
    heard.set()
    calls[0].join()
    assert len(calls) == 1


def test_highs_can_be_used_with_other_thread_counts_before_and_after():
    def solves_with(threads):
        model = highspy.Highs()
        model.setOptionValue("output_flag", False)
        model.setOptionValue("threads", threads)
        model.addVars(1, np.zeros(1), np.ones(1))
        return model.run() == highspy.HighsStatus.kOk

    expected = take(design(2).start(), lambda item: 1)
    assert solves_with(3)
    assert take(design(2).start(), lambda item: 1) == expected
    assert solves_with(3)
