"""Kill the server, crash its database and make its writes fail under load; then check that nothing was lost.

Run the long version with: python -m tests.server.faults --kills 100
"""

import argparse
import asyncio
import random
import resource
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import aiohttp
import httpx
import sqlalchemy as sa

from stopwise.files.reading import DEMO_DESIGN
from stopwise.server.sessions.auditing import audit
from stopwise.server.sessions.steps import hashed
from stopwise.server.storage import schema, versions
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.design.test_safety import HIGH, SAFETY, clinic
from tests.server.conftest import profile
from tests.server.postgres import running_postgres
from tests.server.processes import OPERATOR, Server
from tests.server.receivers import Receiver
from tests.server.uploads import BANK, design_text, upload

ACTIONS = ("new link", "extra time", "cancel", "erase")
TIME_LIMIT = 100_000
ALERTS = {alert["message"]: alert["name"] for alert in (SAFETY, HIGH)}


@dataclass
class Ledger:
    """What the clients were told."""

    answers: dict = field(default_factory=dict)
    alerts: set = field(default_factory=set)
    ended: set = field(default_factory=set)
    fields: dict = field(default_factory=lambda: defaultdict(dict))
    actions: list = field(default_factory=list)
    published: dict = field(default_factory=dict)
    failures: Counter = field(default_factory=Counter)
    over: bool = False


async def insist(http, ledger, method, url, headers, body=None):
    """Repeat a request until it is answered. Also says whether it had to be repeated."""
    for attempt in range(2_000):
        try:
            async with http.request(method, url, headers=headers, json=body) as reply:
                if reply.status < 500:
                    erased_already = attempt and reply.status == 404 and url.endswith("/erase")
                    assert reply.ok or erased_already, await reply.text()
                    return await reply.json(), attempt > 0
                ledger.failures["unavailable"] += 1
        except (aiohttp.ClientError, TimeoutError):
            ledger.failures["disconnected"] += 1
        await asyncio.sleep(0.25)
    raise TimeoutError("the server never came back")


def timed(version):
    """The test called exam, of which a new version is published again and again."""
    return design_text(stop="items(8)", delivery=f'time_limit = {TIME_LIMIT}\ntitle = "Version {version}"')


async def act(send, ledger, action, id, reference):
    """Gives the session's new token, if it has one."""
    url, fields, token = f"sessions/{id}", ledger.fields[id], None
    if action == "new link":
        token = (await send("POST", f"{url}/token", OPERATOR))[0]["token"]
        fields["token_hash"] = hashed(token)
    elif action == "extra time":
        extra = fields.get("extra_time", 0) + 60
        await send("PATCH", url, OPERATOR, {"extra_time": extra})
        fields.update(extra_time=extra, time_limit=TIME_LIMIT + extra)
    elif action == "cancel":
        await send("POST", f"{url}/cancel", OPERATOR, {"reason": "A stranger"})
    else:
        await send("POST", "people/erase", OPERATOR, {"reference": reference})
    ledger.actions.append((action, id))
    return token


async def examinee(send, ledger, name, luck):
    while not ledger.over:
        reference = luck.randbytes(8).hex()
        state, _ = await send("POST", f"tests/{name}/sessions", OPERATOR, {"reference": reference})
        id, url, token = state["id"], f"sessions/{state['id']}", {"Authorization": f"Bearer {state['token']}"}
        if name == "exam":  # Until it is opened, the link may move to a new version.
            state, _ = await send("GET", url, token)
        answers = ledger.answers[id] = []
        while state["item"]:
            if state["undos_left"] and state["question"] > 1 and luck.random() < 0.2:
                question = state["question"]
                state, repeated = await send("DELETE", f"{url}/answers/{state['position'] - 1}", token)
                assert state["question"] == question - 1
                answers.append((state["item"]["id"], None))
            else:
                body = {"item": state["item"]["id"], "response": luck.randrange(state["item"]["choices"])}
                state, repeated = await send("PUT", f"{url}/answers/{state['position']}", token, body)
                answers.append((body["item"], body["response"]))
            assert state["position"] == len(answers) + 1
            ledger.alerts.update((id, ALERTS[alert["message"]]) for alert in state["alerts"])
            if not state["item"]:
                ledger.ended.add(id)
            if repeated or luck.random() < 0.3:
                resumed, _ = await send("GET", url, token)
                assert resumed | {"seconds_left": 0} == state | {"seconds_left": 0}, "the test did not resume there"
            (action,) = luck.choices([*ACTIONS, None], [8, 20, 2, 2, 68])
            if action is None or (action == "extra time" and not state["seconds_left"]):
                continue
            if new := await act(send, ledger, action, id, reference):
                token = {"Authorization": f"Bearer {new}"}
            if action in ("cancel", "erase"):
                break


async def publisher(send, ledger):
    for version in count(1):
        published, _ = await send("PUT", "tests/exam", OPERATOR, upload(timed(version)))
        ledger.published[published["version"]] = published["design_id"]
        if ledger.over:
            return
        await asyncio.sleep(0.5)


async def injure(server, postgres, ledger, kills):
    luck = random.Random(0)
    for round_ in range(kills):
        await asyncio.sleep(luck.uniform(0.4, 1.0))
        if round_ % 5 == 0:
            before = ledger.failures["unavailable"]
            if postgres:
                await asyncio.to_thread(postgres.crash)
            else:
                resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
            await asyncio.sleep(1)
            assert ledger.failures["unavailable"] > before, "the fault had no effect"
            if postgres:
                await asyncio.to_thread(postgres.start)
            else:
                resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            await asyncio.sleep(1)
        server.kill()
        await asyncio.to_thread(server.start)
    ledger.over = True


def assert_nothing_lost(store, ledger):
    records = {record.id: record for page in store.records() for record in page}
    cancelled, erased = ({id for action, id in ledger.actions if action == kind} for kind in ("cancel", "erase"))
    answers = {id: [(event.item, event.response) for event in each.events] for id, each in records.items()}
    assert {id: given for id, given in answers.items() if given} == {
        id: given for id, given in ledger.answers.items() if id not in erased
    }
    assert not erased & records.keys()
    assert {id for id, record in records.items() if record.cancelled_at} == cancelled
    for id in ledger.fields.keys() - erased:
        assert {name: getattr(records[id], name) for name in ledger.fields[id]} == ledger.fields[id]
    with store.engine.connect() as connection:
        assert Counter(id for _, id in ledger.actions) <= Counter(
            connection.scalars(sa.select(schema.log.c.session_id))
        )
    history = [version.design_id for version in reversed(versions.history(store.engine, "exam"))]
    assert {number: history[number - 1] for number in ledger.published} == ledger.published
    assert history.count(history[0]) == 1, "a restart restored the retired version"
    found = audit(store)
    assert found.faults == found.unchecked == []


def assert_all_told(server, receiver, ledger):
    """Every alert that an examinee was shown is listed, and it and every ended test arrive, each under one id."""
    erased = {id for action, id in ledger.actions if action == "erase"}
    alerts = {(id, name) for id, name in ledger.alerts if id not in erased}
    with httpx.Client(base_url=server.url, headers=OPERATOR, trust_env=False) as http:
        patience = time.monotonic() + 400  # The longest wait between two tries, and a killed worker's claim.
        while http.get("/v1/alerts").json()["deliveries"][0]["waiting"]:
            assert time.monotonic() < patience
            time.sleep(0.5)
        listed = http.get("/v1/alerts?limit=10000").json()["alerts"]
    assert sorted((alert["session_id"], alert["name"]) for alert in listed) == sorted(alerts)
    ids = defaultdict(set)
    for id, event in receiver.events():
        ids[event["type"], event["data"]["id"]].add(id)
    assert {("alert.raised", alert["id"]) for alert in listed} <= ids.keys()
    assert {("test.ended", id) for id in ledger.ended - erased} <= ids.keys()
    assert {len(each) for each in ids.values()} == {1}


def run(database, kills, clients=50, postgres=None):
    """Returns how many answers and actions of each kind were acknowledged, all of which were found to hold.

    The clients are shared among a test of one trait, a test of three, a timed exam and a test with alerts.
    """
    ledger = Ledger()

    async def under_load(server):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30)) as http, asyncio.TaskGroup() as tasks:

            async def send(method, path, *rest):
                return await insist(http, ledger, method, f"{server.url}/v1/{path}", *rest)

            tasks.create_task(injure(server, postgres, ledger, kills))
            tasks.create_task(publisher(send, ledger))
            for client in range(clients):
                name = ("demo", "traits", "exam", "clinic")[client % 4]
                tasks.create_task(examinee(send, ledger, name, random.Random(client)))

    with tempfile.TemporaryDirectory() as scratch, Receiver() as receiver:
        folder = Path(scratch)
        profile().replace(name="traits").save(folder / "traits.toml")
        (folder / "bank.csv").write_text(BANK)
        (folder / "exam.toml").write_text(timed(0))
        clinic(stop="items(4)").save(folder / "clinic.toml")
        designs = [DEMO_DESIGN, *(folder / f"{name}.toml" for name in ("traits", "exam", "clinic"))]
        with Server(*designs, "--database", database, "--webhook", receiver.url) as server:
            asyncio.run(under_load(server))
            assert_all_told(server, receiver, ledger)
    store = Store(open_database(database))
    assert_nothing_lost(store, ledger)
    store.engine.dispose()
    counts = {
        **Counter("undo" if response is None else "answer" for each in ledger.answers.values() for _, response in each),
        "publish": len(ledger.published),
        "alert": len(ledger.alerts),
    }
    return counts | Counter(action for action, _ in ledger.actions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each of the two databases")
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as folder:
        print(f"SQLite: {kills} kills, and none lost of", run(str(Path(folder) / "tests.db"), kills), flush=True)
    with running_postgres() as postgres:
        print(f"PostgreSQL: {kills} kills, and none lost of", run(postgres.new_database(), kills, postgres=postgres))
