import io

import polars as pl
import pytest

from stopwise.server.redcap.instrument import instrument_of
from stopwise.server.redcap.records import records_of, with_event_names
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.conftest import exam, profile
from tests.server.processes import OPERATOR
from tests.server.stored import Stored


def test_visits_are_events_and_repeat_only_within_one(serve, database):
    design = exam().replace(sides=["well", "ill"])
    client = serve(design, database)
    Stored(client.store, design, reference="1", visit="Follow-up 1").begin(1).finish(2)
    later = Stored(client.store, design, reference="1", visit="week_4_arm_2").begin(3).finish(4, response=0)

    def download(query=""):
        reply = client.get(f"/v1/tests/exam/export/redcap{query}", headers=OPERATOR)
        return pl.read_csv(io.BytesIO(reply.content)), reply.headers["stopwise-notes"]

    table, notes = download()
    assert table.columns[:3] == ["record_id", "redcap_event_name", "sw_exam_session"]
    assert table["redcap_event_name", "sw_exam_side"].rows() == [("followup_1_arm_1", "ill"), ("week_4_arm_2", "well")]
    assert table["sw_exam_change"].to_list() == [None, pytest.approx(later.record.result["change"], abs=1e-4)]
    assert "'Follow-up 1' is the event followup_1_arm_1" in notes
    assert download("?events=false")[0][:, 1:3].rows() == [("sw_exam", 1), ("sw_exam", 2)]

    for at, visit in enumerate(["week_4_arm_2", None, "1.5", "15", "\u5468 4"], start=5):
        Stored(client.store, design, reference="1", visit=visit).begin(at).finish(at)
    table, notes = download()
    assert table["redcap_repeat_instance"].to_list() == [1, 1, 2]
    assert "without an event: 1." in notes and "of their own: 3 (" in notes


def test_only_a_test_with_visits_has_their_fields_and_no_trait_takes_the_name_of_another(tmp_path):
    store = Store(open_database(str(tmp_path / "tests.db")))
    Stored(store, profile(), reference="1")
    assert not any("change" in field.variable for field in instrument_of(store, "exam").fields)
    Stored(store, profile(), reference="1", visit="1")
    instrument = instrument_of(store, "exam")
    variables = [field.variable for field in instrument.fields]
    assert "sw_exam_lowmood_changed" in variables and len(set(variables)) == len(variables)
    assert records_of(store, instrument)[0].height == 0
    store.engine.dispose()


@pytest.mark.parametrize(
    ("label", "event"),
    [
        ("Baseline Visit (Screen Fail)", "baseline_visit_scr_arm_1"),
        ("Week 12 Phone Call", "week_12_phone_call_arm_1"),
        ("Week 16 (Visit 3/Early Term)", "week_16_visit_3ear_arm_1"),
        ("Discharge/Outcome", "dischargeoutcome_arm_1"),
        ("testing long name test1", "testing_long_name_arm_1"),
        ("Visit 2 - Baseline", "visit_2__baseline_arm_1"),
        ("unscheduled_visit_arm_1b", "unscheduled_visit_arm_1b"),
    ],
)
def test_a_label_gives_the_event_name_that_redcap_gives_it(label, event):
    tests = pl.DataFrame({"visit": [label]})
    assert with_event_names(tests, tests["visit"])[0]["event"].to_list() == [event]


def test_a_label_is_left_out_if_one_that_is_yet_to_come_is_cut_to_the_same_name(tmp_path):
    store, design = Store(open_database(str(tmp_path / "tests.db"))), exam()
    for at, visit in enumerate(["Follow-up visit month 12", "Week 4", "week_4_arm_1"], start=1):
        Stored(store, design, reference="1", visit=visit).begin(at).finish(at)
    Stored(store, design, reference="1", visit="Follow-up visit month 6")
    table, notes = records_of(store, instrument_of(store, "exam"))
    assert table["redcap_event_name", "sw_exam_visit"].rows() == [("week_4_arm_1", "week_4_arm_1")]
    assert "of their own: 2 ('Follow-up visit month 12', 'Week 4')" in " ".join(notes)
    store.engine.dispose()
