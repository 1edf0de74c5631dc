"""200 examinees who answer as fast as they can, on loopback. The load generator shares the machine's cores."""

import asyncio
import json
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import sqlalchemy as sa
import uvloop

import stopwise as sw
from benchmarks.timing import heading, row
from stopwise.server.storage import schema
from stopwise.server.storage.database import open_database
from tests.engine.test_blueprints import W4
from tests.helpers import workload
from tests.server.postgres import programs, running_postgres
from tests.server.processes import KEY, Server

CLIENTS, SECONDS = 200, 10


class BareServer(Server):
    def command(self):
        uvicorn = [
            sys.executable,
            "-m",
            "uvicorn",
            "benchmarks.bare_endpoint:app",
            "--no-access-log",
            "--port",
            str(self.port),
        ]
        return ["env", f"STOPWISE_DATABASE={self.arguments[0]}", *uvicorn]


async def client(port, name, latencies, until, pause, reference=None):
    """Speaks HTTP by hand, to leave as much of the processor as possible to the server.

    With a `reference`, it takes one test as that person.
    """
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def send(method, path, credential, body):
        text = json.dumps(body)
        headers = f"Host: localhost\r\nAuthorization: Bearer {credential}\r\n"
        headers += f"Content-Type: application/json\r\nContent-Length: {len(text)}"
        began = time.perf_counter()
        writer.write(f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n{text}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        assert head[9:11] == b"20", reply
        if method == "PUT":
            latencies.append(time.perf_counter() - began)
        await asyncio.sleep(random.uniform(0, 2 * pause))
        return json.loads(reply)

    state = {"item": None}
    while time.perf_counter() < until:
        if name is None:
            await send("PUT", "/answers", KEY, {"item": "1", "response": 1})
        elif state["item"] is None:
            state = await send("POST", f"/v1/tests/{name}/sessions", KEY, {"reference": reference})
            token = state["token"]
        else:
            body = {"item": state["item"]["id"], "response": random.randrange(2)}
            state = await send("PUT", f"/v1/sessions/{state['id']}/answers/{state['position']}", token, body)
            if reference and state["item"] is None:
                break
    writer.close()


def load(label, server, crowds, pause=0.0):
    """Runs so many clients on each test, and reports the first test's answers. Gives their number."""

    async def run():
        until = time.perf_counter() + SECONDS
        await asyncio.gather(
            *(
                client(server.port, name, latencies[name], until, pause)
                for name, count in crowds.items()
                for _ in range(count)
            )
        )

    latencies, began = {name: [] for name in crowds}, time.perf_counter()
    uvloop.run(run())
    measured = next(iter(latencies.values()))
    row(label, len(measured) / (time.perf_counter() - began), *(1000 * np.quantile(measured, [0.5, 0.99])).tolist())
    return len(measured)


def add_a_million_answers(database):
    engine = open_database(database)
    with engine.begin() as connection:
        session, event = (
            dict(connection.execute(sa.select(table).limit(1)).mappings().one())
            for table in (schema.sessions, schema.events)
        )
        del session["number"]
        for _ in range(50):
            ids = [random.randbytes(12).hex() for _ in range(1000)]
            connection.execute(schema.sessions.insert(), [session | {"id": id} for id in ids])
            connection.execute(
                schema.events.insert(), [event | {"session_id": id, "position": k} for id in ids for k in range(1, 21)]
            )
    engine.dispose()


def measure(label, database, designs, thorough):
    with BareServer(database) as server:
        load(f"{label}: bare endpoint", server, {None: CLIENTS})
    with Server(*designs, "--database", database) as server:
        load(f"{label}: Stopwise", server, {"plain": CLIENTS})
        if thorough:
            load("... each pausing 0.16 s", server, {"plain": CLIENTS}, pause=0.16)
            load("... 20 clients, pausing", server, {"plain": 20}, pause=0.05)
            load(
                "... while 20 more take `curtail` and 20 a blueprint",
                server,
                {"plain": 20, "curtail": 20, "blueprint": 20},
                pause=0.05,
            )
            add_a_million_answers(database)
            load("... 200 clients, with a million answers stored", server, {"plain": CLIENTS})


if __name__ == "__main__":
    heading("", "Answers a second", "Median, ms", "99th percentile, ms")
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        settings = {
            "plain": {"stop": "items(30)"},
            "curtail": {"stop": "se(0.22) | curtail(0.22)"},
            "blueprint": {"blueprint": W4},
        }
        for name, each in settings.items():
            # The load generator sends categories with its tokens.
            design = sw.Design(workload("3pl"), name=name, delivery=sw.Delivery(kind="questionnaire"), **each)
            design.save(Path(scratch) / f"{name}.toml")
        designs = list(Path(scratch).glob("*.toml"))
        measure("SQLite", str(Path(scratch) / "tests.db"), designs, thorough=True)
        if programs():
            with running_postgres() as postgres:
                measure("PostgreSQL", postgres.new_database(), designs, thorough=False)
