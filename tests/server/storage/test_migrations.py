"""Databases of the released revisions migrate whole, or stay as they were and say why."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import stopwise as sw
from stopwise.server.app import create_app
from stopwise.server.config import Config
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage import schema
from stopwise.server.storage.database import open_database, read_only, revision_of
from stopwise.server.storage.store import Store
from tests.server.processes import KEY, OPERATOR
from tests.server.test_traits import sample
from tests.server.uploads import design_text, upload

pytestmark = pytest.mark.parametrize("name", ["format_1", "revision_0002", "revision_0003"])


def copy_sample(name, database, folder):
    """Returns the tables, with only the columns of that revision."""
    older, tables = open_database(database, revision="000" + name[-1]), sa.MetaData()
    with read_only(sample(f"{name}/database.sql", folder)) as stored, stored.connect() as source:
        tables.reflect(source, only=lambda name, _: name in schema.metadata.tables)
        with older.begin() as connection:
            for table in tables.sorted_tables:
                rows = [dict(row) for row in source.execute(table.select()).mappings()]
                connection.execute(schema.metadata.tables[table.name].insert(), rows)
            if older.name == "postgresql":
                connection.exec_driver_sql("SELECT setval(pg_get_serial_sequence('stopwise_sessions', 'number'), 99)")
    older.dispose()
    return tables.sorted_tables


def cells(database, tables):
    with read_only(database) as engine, engine.connect() as connection:
        return [connection.execute(table.select().order_by(*table.primary_key)).all() for table in tables]


def test_every_cell_is_kept_and_the_test_is_served_and_released_without_its_file(name, database, tmp_path):
    tables = copy_sample(name, database, tmp_path)
    before = cells(database, tables)
    with TestClient(create_app(Config(database=database, api_key=KEY)), headers=OPERATOR) as client:
        assert cells(database, tables) == before and all(before)
        with read_only(database) as engine:
            stored = [record for page in Store(engine).records() for record in page]
        test, under_way = stored[-1].name, [record for record in stored if record.pending and record.events]
        assert client.post(f"/v1/tests/{test}/sessions", json={}).status_code == 201

        text = design_text().replace('"exam"', f'"{test}"')
        assert client.put(f"/v1/tests/{test}", json=upload(text)).json()["version"] == 2
        assert under_way
        for record in under_way:
            url = f"/v1/sessions/{record.id}"
            while item := (state := client.get(url).json())["item"]:
                assert not item["id"].startswith("N")
                answer = {"item": item["id"], "response": 1}
                assert client.put(f"{url}/answers/{state['position']}", json=answer).is_success
        restored = client.post(f"/v1/tests/{test}/versions", json={"version": 1}).json()
        assert restored["design_id"] == stored[-1].design_id
    with read_only(database) as engine:
        assert audit(Store(engine)).faults == []


def test_a_failure_half_way_is_named_and_changes_nothing(name, database, tmp_path):
    tables = copy_sample(name, database, tmp_path)
    before, older = cells(database, tables), open_database(database, revision="000" + name[-1])
    with older.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE stopwise_log (mine INTEGER)")
    with pytest.raises(sw.FileError, match=r"stopwise_log.? already exists"):
        open_database(database)
    with older.connect() as connection:
        assert revision_of(connection) == "000" + name[-1] and not sa.inspect(connection).has_table("stopwise_keys")
    older.dispose()
    assert cells(database, tables) == before


def test_a_full_disk_is_named_wherever_it_stops_the_migration(name, tmp_path):
    path, room = sample(f"{name}/database.sql", tmp_path), 0

    def dump():
        with closing(sqlite3.connect(path)) as connection:
            return list(connection.iterdump())

    def fill_up(connection, _):
        connection.execute(f"PRAGMA max_page_count = {room + connection.execute('PRAGMA page_count').fetchone()[0]}")

    before = dump()
    sa.event.listen(sa.Engine, "connect", fill_up)
    try:
        while True:
            try:
                open_database(path).dispose()
                break
            except sw.FileError as error:
                assert "disk is full" in str(error) and dump() == before
            room += 1
    finally:
        sa.event.remove(sa.Engine, "connect", fill_up)
    assert room > 4
