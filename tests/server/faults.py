"""Kill the server, crash its database and make its writes fail under load; then check that no answer was lost.

Run the long version with: python -m tests.server.faults --kills 100
"""

import argparse
import asyncio
import random
import resource
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from stopwise.files.reading import DEMO_DESIGN
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.conftest import profile
from tests.server.postgres import running_postgres
from tests.server.processes import OPERATOR, Server


@dataclass
class Ledger:
    """What the clients were told."""

    answers: dict = field(default_factory=dict)
    failures: Counter = field(default_factory=Counter)
    over: bool = False


async def insist(http, ledger, method, url, headers, body=None):
    """Repeat a request until it is answered. Also says whether it had to be repeated."""
    for attempt in range(2_000):
        try:
            async with http.request(method, url, headers=headers, json=body) as reply:
                if reply.status < 500:
                    assert reply.ok, await reply.text()
                    return await reply.json(), attempt > 0
                ledger.failures["unavailable"] += 1
        except (aiohttp.ClientError, TimeoutError):
            ledger.failures["disconnected"] += 1
        await asyncio.sleep(0.25)
    raise TimeoutError("the server never came back")


async def examinee(http, ledger, base, name, luck):
    while not ledger.over:
        state, _ = await insist(http, ledger, "POST", f"{base}/v1/tests/{name}/sessions", OPERATOR)
        url, token = f"{base}/v1/sessions/{state['id']}", {"Authorization": f"Bearer {state['token']}"}
        answers = ledger.answers[state["id"]] = []
        while state["item"]:
            body = {"item": state["item"]["id"], "response": luck.randrange(state["item"]["choices"])}
            state, repeated = await insist(http, ledger, "PUT", f"{url}/answers/{state['position']}", token, body)
            answers.append((body["item"], body["response"]))
            assert state["position"] == len(answers) + 1
            if repeated or luck.random() < 0.3:
                resumed, _ = await insist(http, ledger, "GET", url, token)
                assert resumed == state, "the test did not resume at the same item"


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


def run(database, kills, clients=50, postgres=None):
    """Returns how many answers were acknowledged, all of which were found stored exactly once.

    Half of the clients take a test of one trait, and half a test of three.
    """
    ledger = Ledger()

    async def under_load(server):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30)) as http, asyncio.TaskGroup() as tasks:
            tasks.create_task(injure(server, postgres, ledger, kills))
            for client in range(clients):
                tasks.create_task(
                    examinee(http, ledger, server.url, ("demo", "exam")[client % 2], random.Random(client))
                )

    with tempfile.TemporaryDirectory() as folder:
        several_traits = Path(folder) / "traits.toml"
        profile().save(several_traits)
        with Server(DEMO_DESIGN, several_traits, "--database", database) as server:
            asyncio.run(under_load(server))
    store = Store(open_database(database))
    stored = {
        record.id: [(event.item, event.response) for event in record.events]
        for page in store.records()
        for record in page
    }
    assert {id: answers for id, answers in stored.items() if answers} == ledger.answers
    found = audit(store)
    assert found.faults == found.unchecked == []
    store.engine.dispose()
    return sum(map(len, ledger.answers.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="for each of the two databases")
    kills = parser.parse_args().kills
    with tempfile.TemporaryDirectory() as folder:
        print(
            f"SQLite: {kills} kills, {run(str(Path(folder) / 'tests.db'), kills):,} answers, none lost or doubled",
            flush=True,
        )
    with running_postgres() as postgres:
        answers = run(postgres.new_database(), kills, postgres=postgres)
        print(f"PostgreSQL: {kills} kills, {answers:,} answers, none lost or doubled")
