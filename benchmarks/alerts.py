"""How soon an alert reaches a receiver on loopback, and what sending costs in answers a second."""

import random
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import psutil

import stopwise as sw
from benchmarks.server import CLIENTS, load
from benchmarks.timing import heading, row
from tests.helpers import workload
from tests.server.postgres import programs, running_postgres
from tests.server.processes import OPERATOR, Server
from tests.server.receivers import Receiver
from tests.server.test_safety import Patient, design

ROUNDS = 3


def delays(server, receiver, go_on):
    """From just before each answer is sent until its alert has arrived, in milliseconds."""
    found = []
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        while go_on(found):
            patient = Patient(client, None)
            patient.says()
            time.sleep(random.uniform(0, 0.5))
            began = time.perf_counter()
            patient.says(4)
            while not (posts := [post for post in receiver.posts if patient.id.encode() in post.body]):
                time.sleep(0.1)
            found.append(1000 * (posts[0].at - began))
    return found


def waiting(server):
    return httpx.get(f"{server.url}/v1/alerts", headers=OPERATOR, trust_env=False).json()["deliveries"][0]["waiting"]


def measure(label, designs, new_database):
    with Receiver() as hook, Receiver() as chat, Receiver() as stuck:
        stuck.awake.clear()
        ways = {
            "no receiver": (),
            "a webhook": ("--webhook", hook.url),
            "a webhook that hangs": ("--webhook", stuck.url),
        }
        costs = {way: [] for way in ways}
        heading(label, "Answers a second", "Median, ms", "99th percentile, ms")
        for _ in range(ROUNDS):
            for way, options in ways.items():
                with Server(*designs, "--database", new_database(), *options) as server:
                    process = psutil.Process(server.process.pid)
                    before = sum(process.cpu_times()[:2])
                    answers = load(way, server, {"plain": CLIENTS})
                    while way == "a webhook" and waiting(server):  # What it has put off counts too.
                        time.sleep(0.5)
                    costs[way].append(1000 * (sum(process.cpu_times()[:2]) - before) / answers)
        with Server(*designs, "--database", new_database(), *ways["a webhook"], "--notify", chat.for_apprise) as server:
            hook.posts.clear()
            each = {"Webhook": hook, "Notification": chat}
            found = {name: delays(server, receiver, lambda so_far: len(so_far) < 20) for name, receiver in each.items()}
            for _ in range(ROUNDS):
                crowd = threading.Thread(target=load, args=("both, and alerts", server, {"plain": CLIENTS}))
                crowd.start()
                timed = delays(server, hook, lambda _, crowd=crowd: crowd.is_alive())
                found.setdefault("Webhook, under full load", []).extend(timed)
        heading(label, "Processor time for an answer, ms: least", "Median", "Most")
        for way, each_round in costs.items():
            row(way, *np.quantile(each_round, [0, 0.5, 1]).tolist())
        heading(label, "Alerts", "Median, ms", "Longest, ms")
        for name, times in found.items():
            row(name, len(times), float(np.median(times)), max(times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        folder = Path(scratch)
        plain = sw.Design(workload("3pl"), stop="items(10)", delivery=sw.Delivery(kind="questionnaire"))
        plain.save(folder / "plain.toml")
        design().save(folder / "exam.toml")
        designs = list(folder.glob("*.toml"))
        measure("SQLite", designs, lambda: folder / f"{time.time_ns()}.db")
        if programs():
            with running_postgres() as postgres:
                measure("PostgreSQL", designs, postgres.new_database)
