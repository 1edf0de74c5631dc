"""What a long job shows, and how it ends."""

import re
import threading
from dataclasses import dataclass

import pytest

import stopwise as sw
from stopwise import progress
from stopwise.progress import working
from stopwise.rules import Rule


@dataclass(frozen=True)
class Calling(Rule):
    function: object

    def stops(self, trace):
        return self.function(trace)


@pytest.fixture
def lines(monkeypatch):
    """Waits until a further line has been written. Lines come at once."""
    written, arrived = [], threading.Semaphore(0)

    def note(line, **_):
        written.append(line)
        arrived.release()

    def wait_for(pattern):
        while not any(re.fullmatch(pattern, line) for line in written):
            assert arrived.acquire(timeout=30), written

    for name in ("_LOOK_EVERY", "_FIRST_LINE_AFTER", "_LINE_EVERY"):
        monkeypatch.setattr(progress, name, 0.001)
    monkeypatch.setattr(progress, "print", note, raising=False)
    return wait_for


def test_steps_nest_and_count(lines):
    with working("calibrating"):
        with working("fitting traits", 3) as advance:
            advance(1)
            advance(1)
            lines(r"\d+:\d\d Calibrating: fitting traits \(2 of 3\)")
        lines(r"\d+:\d\d Calibrating")


def test_a_study_in_python_shows_its_progress(lines):
    def waits(trace):
        lines(r"\d+:\d\d Comparing rules: testing")
        return trace.se < 0.5

    sw.compare(rules=Calling(waits), examinees=10)


def test_a_quick_job_shows_nothing_and_leaves_no_thread(capsys):
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), working("scoring"):
        raise KeyboardInterrupt
    assert not capsys.readouterr().err
    assert set(threading.enumerate()) <= before


def test_the_threads_of_an_interrupted_study_stop_at_their_next_step():
    interrupted, threads, steps = threading.Event(), set(), []

    def never(trace):
        if len(trace) == 251:  # The second block is in the middle of its tests.
            threads.add(threading.current_thread())
            steps.append(trace.length)
            assert interrupted.wait(30)
        return trace.se < 0

    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sw.compare(rules=Calling(never), examinees=501, threads=2, progress=interrupt)
    interrupted.set()
    for thread in threads:
        thread.join()
    assert len(steps) <= 1
