"""Results as files: plain and for REDCap, by the command and over HTTP."""

import io
import json
import re
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest

import stopwise as sw
from stopwise.cli import databases
from stopwise.cli.options import TableOptions
from stopwise.files.output.writing import write_table
from stopwise.server.redcap.instrument import instrument_of
from stopwise.server.storage import store
from tests.helpers import made_up_items
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import TRAITS, exam, profile
from tests.server.processes import OPERATOR
from tests.server.stored import exported


def download(client, table, name="exam", **parameters):
    return client.get(f"/v1/tests/{name}/export/{table}", headers=OPERATOR, params=parameters)


def read(content):
    return pl.read_csv(io.BytesIO(content), infer_schema=False)


def dictionary(client, name="exam"):
    return read(zipfile.ZipFile(io.BytesIO(download(client, "redcap-instrument", name).content)).read("instrument.csv"))


def test_downloads_are_the_commands_files_even_if_columns_appear_late(serve, database, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(store, "_PAGE", 2)
    client = serve(exam(), database)
    for reference in ("Ł1", "=2", "3"):
        Sitting(client, reference=reference, somebody_else=True).finish()
    client = serve(profile(), database)
    Sitting(client, reference="4").finish()
    Sitting(client)
    for layout in ("plain", "redcap"):
        databases.export(database=database, layout=layout, output=TableOptions(out=tmp_path / "out"))
    for file in ("results.csv", "answers.csv", "redcap.csv", "redcap-instrument.zip"):
        reply = download(client, file.partition(".")[0])
        assert reply.content == (tmp_path / "out" / file).read_bytes()
        assert reply.headers["content-disposition"] == f'attachment; filename="exam-{file}"'
    results = read(download(client, "results").content)
    assert results["reference"].to_list() == ["Ł1", "'=2", "3", "4", None]
    assert results["theta.low mood"].is_not_null().to_list() == [False, False, False, True, False]
    capfd.readouterr()
    databases.export(database=database, output=TableOptions(json=True))
    printed = json.loads(capfd.readouterr().out)
    for kind, table in exported(client.store).items():
        assert printed[kind] == table.to_dicts()
        write_table(tmp_path / "whole.csv", table)
        assert (tmp_path / "whole.csv").read_bytes() == download(client, kind).content


def test_a_test_without_sessions_has_nothing_to_download(serve):
    client = serve(exam())
    for table in ("results", "answers", "redcap", "redcap-instrument"):
        reply = download(client, table)
        assert (reply.status_code, reply.json()["detail"]) == (404, "The database has no session of a test named exam.")


def test_redcap_gets_a_row_for_each_ended_test_of_a_record_and_is_told_of_the_rest(serve):
    client = serve(exam())
    Sitting(client, reference="007")
    result = Sitting(client, reference="007").finish()
    Sitting(client, reference="begun").answer(1)
    for reference in (None, "try", "O'Neil", "=1", "ab", "AB"):
        Sitting(client, reference=reference, somebody_else=True).finish()
    reply = download(client, "redcap", record_field="study_id")
    (row,) = read(reply.content).to_dicts()
    assert next(iter(row.items())) == ("study_id", "007")
    assert float(row["sw_exam_score"]) == round(result["score"], 4)
    coded = ("status", "length", "decision", "score_disagrees", "complete")
    assert [row[f"sw_exam_{field}"] for field in coded] == ["finished", "3", "1", "0", "2"]
    ended = datetime.strptime(row["sw_exam_finished"], "%Y-%m-%d %H:%M:%S").replace(tzinfo=UTC)
    assert ended.timestamp() == int(client.store.record(row["sw_exam_session"]).finished_at)
    assert list(row)[1:-1] == dictionary(client)["Variable / Field Name"].to_list()
    assert json.loads(reply.headers["stopwise-notes"]) == [
        "Left out trial sessions: 1.",
        "Left out unused links: 1.",
        "Left out tests in progress: 1.",
        "Left out tests without a reference: 1.",
        """Left out references that cannot name a record: 2 ("O'Neil", '=1').""",
        "Left out references that differ only in letter case: 2 ('ab', 'AB').",
    ]
    for field in ("Record ID", "sw_exam_score"):
        assert download(client, "redcap", record_field=field).status_code == 422


def test_a_test_keeps_its_repeat_instance_when_an_earlier_link_is_used_later(serve):
    def instances(**parameters):
        table = read(download(client, "redcap", **parameters).content)
        assert table.columns[:3] == ["record_id", "redcap_repeat_instrument", "redcap_repeat_instance"]
        return table["redcap_repeat_instrument", "redcap_repeat_instance", "sw_exam_session"].rows()

    client = serve(exam(repeat_items=True))
    earlier, later = Sitting(client, reference="1"), Sitting(client, reference="1")
    later.finish()
    assert instances(repeating=True) == [("sw_exam", "1", later.state["id"])]
    earlier.finish()
    assert instances() == [("sw_exam", "1", later.state["id"]), ("sw_exam", "2", earlier.state["id"])]
    assert "repeating instrument" in download(client, "redcap").headers["stopwise-notes"]


def test_an_incomplete_test_is_an_incomplete_form(serve):
    client = serve(exam(skip="missing"))
    sitting = Sitting(client, reference="1")
    while sitting.state["item"]:
        sitting.state = sitting.put(skip=True).json()
    table = read(download(client, "redcap").content)
    assert table["sw_exam_status", "sw_exam_score", "sw_exam_complete"].rows() == [("incomplete", None, "0")]


def test_variable_names_are_legal_distinct_and_known_before_any_result(serve):
    traits = ("low mood", "Low-Mood!", "score", TRAITS[2], "不安", "抑郁")
    items = made_up_items("graded", 18).with_columns(trait=pl.Series(traits * 3))
    correlations = pl.DataFrame({one: [1.0 if one == other else 0.3 for other in traits] for one in traits})
    design = sw.Design(sw.read_bank(items, traits="trait", correlations=correlations), name="1st.Wave", max_items=12)
    client = serve(design)
    sitting = Sitting(client, "1st.Wave", reference="1")
    before = dictionary(client, "1st.Wave")
    assert read(download(client, "redcap", "1st.Wave").content).height == 0
    result = sitting.finish()
    Sitting(serve(exam().replace(name="1st-wave")), "1st-wave")
    assert dictionary(client, "1st.Wave").equals(before)
    names = [*before["Variable / Field Name"], *dictionary(client, "1st-wave")["Variable / Field Name"]]
    assert len(set(names)) == len(names) and all(re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)+", name) for name in names)
    assert not before["Field Label"].str.contains("<").any()
    (row,) = read(download(client, "redcap", "1st.Wave").content).to_dicts()
    words = ("lowmood", "lowmood2", "score2", "bangste2b", "trait", "trait2")
    assert [float(row[f"sw_1stwave_{word}_theta"]) for word in words] == [
        round(result["traits"][trait]["theta"], 4) for trait in traits
    ]
    with pytest.raises(sw.DesignError, match=r"one test at a time.*1st\.Wave, 1st-wave"):
        instrument_of(client.store, None)


def test_redcaps_options_need_its_layout():
    with pytest.raises(sw.DesignError, match="need --layout redcap"):
        databases.export(record_field="study_id", output=TableOptions())
