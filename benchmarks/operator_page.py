"""The operator's searches and actions through HTTP with a million made-up tests stored, and the migration of those."""

import shutil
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
from benchmarks.timing import heading, row, seconds
from stopwise.server.sessions import steps
from stopwise.server.storage.database import open_database
from stopwise.server.storage.erasing import remove_traces
from stopwise.server.storage.store import Store
from tests.helpers import WORKLOADS
from tests.server.postgres import programs, running_postgres
from tests.server.processes import OPERATOR, Server
from tests.server.uploads import upload

TESTS, AT_ONCE, REPEATS, FIRST_MOMENT = 1_000_000, 100_000, 9, 1.7e9

DESIGN = """format = 1
name = "plain"
[bank]
file = "bank.csv"
D = 1
[test]
stop = "items(30)"
cuts = [0, 3]
[delivery]
kind = "questionnaire"
time_limit = 100000
"""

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


def write_design(folder):
    """In format 1, which earlier releases read too."""
    shutil.copy(WORKLOADS / "bank_3pl.csv", folder / "bank.csv")
    (folder / "plain.toml").write_text(DESIGN)
    return folder / "plain.toml"


def migrate(database):
    """Returns the seconds that it took."""
    took, engine = seconds(lambda: open_database(database), time.perf_counter)
    if engine.dialect.name == "postgresql":
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")  # As autovacuum would within minutes.
    remove_traces(engine, serving=False)  # As the server's first start would.
    engine.dispose()
    return took


def time_requests(label, send, status=None):
    times = []
    for _ in range(REPEATS):
        took, reply = seconds(send, time.perf_counter)
        assert reply.status_code == status if status else reply.is_success, reply.text
        times.append(took)
    row(label, 1000 * statistics.median(times), 1000 * max(times))


def time_actions(label, client, design_file):
    """Each repeat changes something."""
    numbers, bank = count(1), (design_file.parent / "bank.csv").read_text()

    def having(status):
        return iter(client.post("search", json={"status": status, "limit": 100}).json()["results"])

    def known():
        return {"reference": next(ended)["reference"]}

    def post(path, body=None):
        return client.post(client.base_url.join(f"/v1/{path}"), json=body)

    def publish():
        text = f'{DESIGN}title = "Version {next(numbers)}"\n'
        return client.put(str(client.base_url).rstrip("/"), json=upload(text, {"bank.csv": bank}))

    def patch(**times):
        return client.patch(client.base_url.join(f"/v1/sessions/{next(unused)['id']}"), json=times)

    ended, unused = having("finished"), having("waiting")
    again = {"params": {"live_links": "replace"}, "content": "reference\n" + "\n".join(f"new-{n}" for n in range(20))}
    actions = {
        "a new person's session": lambda: client.post("sessions", json={"reference": f"first-{next(numbers)}"}),
        "make 20 links again": lambda: client.post("links", **again),
        "cancel": lambda: post(f"sessions/{next(ended)['id']}/cancel", {"reason": "A stranger"}),
        "replace a link": lambda: post(f"sessions/{next(unused)['id']}/token"),
        "give extra time": lambda: patch(extra_time=600),
        "set a window": lambda: patch(closes_at="2090-01-01T09:00Z"),
        "a person's page": lambda: post("people/find", known()),
        "list look-alikes": lambda: client.get(client.base_url.join("/v1/people/alike")),
        "erase": lambda: post("people/erase", known()),
        "publish": publish,
    }
    for name, send in actions.items():
        time_requests(f"{label}: {name}", send)
    time_requests(f"{label}: refuse a look-alike", lambda: client.post("sessions", json={"reference": "FIRST-1"}), 409)


def measure(label, database, design_file):
    fill(database, sw.Design.load(design_file))
    row(f"{label}: migration, once", 1000 * migrate(database), "")
    time_page(label, database, design_file)


def time_page(label, database, design_file):
    with (
        Server(design_file, "--database", database) as server,
        httpx.Client(base_url=f"{server.url}/v1/tests/plain/", headers=OPERATOR, trust_env=False, timeout=60) as client,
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
        time_actions(label, client, design_file)


if __name__ == "__main__":
    kinds = sys.argv[1:] or ["sqlite", "postgresql"]
    heading("", "Median, ms", "Slowest, ms")
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        design_file = write_design(Path(scratch))
        if "sqlite" in kinds:
            measure("SQLite", str(Path(scratch) / "tests.db"), design_file)
        if "postgresql" in kinds and programs():
            with running_postgres() as postgres:
                measure("PostgreSQL", postgres.new_database(), design_file)
