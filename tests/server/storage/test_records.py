from stopwise.server.sessions.steps import Reply
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.conftest import exam
from tests.server.stored import START, Stored, advanced


def test_answers_and_skips_are_in_force_and_a_time_out_is_not(tmp_path):
    store, design = Store(open_database(str(tmp_path / "tests.db"))), exam(skip="missing")
    stored = Stored(store, design).answer(1, response=2)
    skipped, _ = advanced(store, design, stored.record, Reply(stored.record.pending), START + 2)
    assert skipped == stored.record and not skipped.timed_out
    record = stored.time_out(3).record
    assert [event.kind for event in record.events] == ["answer", "skip", "timeout"] and record.timed_out
    in_force = [(answer.position, answer.response, answer.category) for answer in record.answers_in_force()]
    assert in_force == [(1, 2, 0), (2, None, None)]
    store.engine.dispose()
