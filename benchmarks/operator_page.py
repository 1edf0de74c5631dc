"""The operator's search and totals through HTTP with a million made-up tests stored, and the migration of those."""

import statistics
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import httpx
import psycopg
import sqlalchemy as sa

import stopwise as sw
from benchmarks.timing import heading, row
from stopwise.server.sessions import steps
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.helpers import workload
from tests.server.postgres import programs, running_postgres
from tests.server.processes import OPERATOR, Server

TESTS, AT_ONCE, REPEATS, FIRST_MOMENT = 1_000_000, 100_000, 9, 1.7e9

# Of each 20 sessions, one is unused, one abandoned and the rest finished. Only the oldest few are incomplete, or have
# the highest decision. The references are in another order than the sessions, and all begin alike.
FILL = """
WITH RECURSIVE numbers(n) AS (SELECT CAST(:first AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < :last)
INSERT INTO stopwise_sessions (id, design_id, name, engine_version, token_hash, reference, seed, examinee, exclude,
    created_at, started_at, position, pending, finished_at, result)
SELECT 'aaaaaaaaaaaaaaaa' || (10000000 + n * 7919 % 1000003), :design, 'plain', 1, :hash,
    'Élève-' || (n * 104729 % 1000003), n, 0, '[]', :moment + n * 10,
    CASE WHEN n % 20 > 0 THEN :moment + n * 10 + 60 END,
    CASE WHEN n % 20 > 1 THEN 31 ELSE 1 END,
    CASE WHEN n % 20 < 2 THEN '1' END,
    CASE WHEN n % 20 > 1 THEN :moment + n * 10 + 900 END,
    CASE WHEN n % 20 < 2 THEN NULL WHEN n < 6 THEN :incomplete WHEN n < 12 THEN :top
        WHEN n % 2 = 0 THEN :below ELSE :above END
FROM numbers
"""
DEEP = {"active_at": FIRST_MOMENT + 10_000, "number": 1_000}
SEARCHES = {
    "first page": {},
    "page 20,000": {"after": DEEP},
    "rare status": {"status": "incomplete"},
    "rare decision": {"decision": 2},
    "abandoned tests, deep page": {"status": "in_progress", "after": DEEP},
    "one person": {"reference": "élève-104729"},
    "nobody": {"reference": "élève-x"},
    "a prefix that all share": {"reference": "É"},
    "... with a rare decision": {"reference": "É", "decision": 2},
    "... deep page": {"reference": "É", "after": {"active_at": FIRST_MOMENT, "number": 9}},
}


def fill(database, design):
    """At the revision before the one that indexes them."""
    engine, session = open_database(database, revision="0002"), design.start(seed=1)
    while item := session.next_item:
        session.answer(item.id, len(session.events) % 2)
    result = steps.as_stored(session.result)
    results = {name: result | {"decision": level} for level, name in enumerate(("below", "above", "top"))}
    results["incomplete"] = result | {"decision": None, "complete": False}
    values = {"design": Store(engine).keep_design(design), "hash": "0" * 64, "moment": FIRST_MOMENT, **results}
    statement = sa.text(FILL).bindparams(*(sa.bindparam(name, type_=sa.JSON) for name in results))
    for first in range(1, TESTS, AT_ONCE):
        with engine.begin() as connection:
            connection.execute(statement, values | {"first": first, "last": first + AT_ONCE - 1})
    engine.dispose()


def time_requests(label, send):
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        send().raise_for_status()
        seconds.append(time.perf_counter() - began)
    row(label, 1000 * statistics.median(seconds), 1000 * max(seconds))


def time_actions(label, client, url):
    times = ({"closes_at": f"{year}-01-01T09:00Z"} for year in count(2090))
    time_requests(f"{label}: set a window", lambda: client.patch(url, json=next(times)))
    time_requests(f"{label}: replace a link", lambda: client.post(f"{url}/token"))
    again = {"params": {"live_links": "replace"}, "content": "reference\n" + "\n".join(f"new-{n}" for n in range(20))}
    time_requests(f"{label}: make 20 links again", lambda: client.post("links", **again))
    ended = iter(client.post("search", json={"status": "finished"}).json()["results"])
    sessions = url.rpartition("/")[0]
    time_requests(
        f"{label}: cancel", lambda: client.post(f"{sessions}/{next(ended)['id']}/cancel", json={"reason": "x"})
    )


def measure(label, database, design_file):
    fill(database, sw.Design.load(design_file))
    began = time.perf_counter()
    engine = open_database(database)
    row(f"{label}: migration, once", 1000 * (time.perf_counter() - began), "")
    if engine.dialect.name == "postgresql":
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # As autovacuum would within minutes.
    engine.dispose()
    with (
        Server(design_file, "--database", database) as server,
        httpx.Client(base_url=f"{server.url}/v1/tests/plain/", headers=OPERATOR, trust_env=False) as client,
    ):
        time_requests(f"{label}: totals", lambda: client.get("totals"))
        assert client.get("totals").json()["sessions"] == TESTS
        for name, search in SEARCHES.items():
            time_requests(f"{label}: {name}", lambda search=search: client.post("search", json=search))
        visit = {"reference": f"Élève-{22 * 104729 % 1000003}", "visit": "2"}
        time_requests(f"{label}: a follow-up's first item", lambda: client.post("sessions", json=visit))
        path = f"{server.url}/v1/sessions/{client.post('sessions', json=visit).json()['id']}/path"
        time_requests(f"{label}: a person's visits", lambda: client.get(path))
        assert client.get(path).json()["visits"][0]["status"] == "finished"
        time_actions(label, client, path.removesuffix("/path"))


if __name__ == "__main__":
    kinds = sys.argv[1:] or ["sqlite", "postgresql"]
    heading("", "Median, ms", "Slowest, ms")
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        design_file = Path(scratch) / "plain.toml"
        delivery = sw.Delivery(kind="questionnaire")
        sw.Design(workload("3pl"), name="plain", stop="items(30)", cuts=[0, 3], delivery=delivery).save(design_file)
        if "sqlite" in kinds:
            measure("SQLite", str(Path(scratch) / "tests.db"), design_file)
        if "postgresql" in kinds and programs():
            with running_postgres() as postgres:
                measure("PostgreSQL", postgres.new_database(), design_file)
