"""Answers in this checkout and in another, taking turns, each with a million made-up tests stored.

Run it with: python -m benchmarks.side_by_side OTHER_CHECKOUT [sqlite] [postgresql]
"""

import asyncio
import math
import shutil
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import psycopg
import uvloop

import stopwise as sw
from benchmarks.operator_page import fill, migrate, write_design
from benchmarks.server import client
from benchmarks.timing import heading, row
from stopwise.server.storage.database import open_database
from tests.server.postgres import programs, running_postgres
from tests.server.processes import Server

TURNS, PEOPLE = 12, 50


class OtherServer(Server):
    def command(self):
        return ["env", f"PYTHONPATH={Path(sys.argv[1]).resolve() / 'src'}", *super().command()]


def cpu_seconds(processes):
    """With their children, living or not."""
    family = [each for process in processes for each in (process, *process.children(recursive=True))]
    return sum(sum(each.cpu_times()[:4]) for each in family)


def turn(server, database_processes):
    """Answers a second, and the CPU microseconds that each took of the server and the database.

    Each person takes one whole test, so that sessions and answers are in the same proportion on any machine.
    """
    answers, processes = [], [psutil.Process(server.process.pid), *database_processes]

    async def run():
        people = [uuid.uuid4().hex for _ in range(PEOPLE)]
        await asyncio.gather(*(client(server.port, "plain", answers, math.inf, 0, person) for person in people))

    began, used = time.perf_counter(), cpu_seconds(processes)
    uvloop.run(run())
    return len(answers) / (time.perf_counter() - began), 1e6 * (cpu_seconds(processes) - used) / len(answers)


def compare(label, design_file, ours, theirs, database_processes=()):
    with Server(design_file, "--database", ours) as this, OtherServer(design_file, "--database", theirs) as other:
        turns = {this: [], other: []}
        for number in range(TURNS + 1):
            for server in (this, other) if number % 2 else (other, this):
                turns[server].append(turn(server, database_processes))
    for place, name in enumerate(("answers a second", "CPU µs an answer")):
        # The first turn warms up.
        here, there = ([each[place] for each in turns[server][1:]] for server in (this, other))
        ratios = [a / b for a, b in zip(here, there, strict=True)]
        row(f"{label}: {name}", *map(statistics.median, (here, there, ratios)), min(ratios), max(ratios))


def filled(database, design_file):
    fill(database, sw.Design.load(design_file))
    open_database(database, revision="0003").dispose()
    return database


if __name__ == "__main__":
    kinds = sys.argv[2:] or ["sqlite", "postgresql"]
    heading("", "This", "The other", "Median ratio", "Lowest", "Highest")
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        design_file = write_design(Path(scratch))
        if "sqlite" in kinds:
            theirs = filled(f"{scratch}/theirs.db", design_file)
            migrate(ours := shutil.copy(theirs, f"{scratch}/ours.db"))
            compare("SQLite", design_file, ours, theirs)
        if "postgresql" in kinds and programs():
            with running_postgres() as postgres:
                theirs = filled(postgres.new_database(), design_file)
                address, _, name = theirs.rpartition("/")
                with psycopg.connect(theirs, autocommit=True) as connection:
                    connection.execute("VACUUM ANALYZE")
                    connection.execute(f"CREATE DATABASE ours TEMPLATE {name}")
                migrate(ours := f"{address}/ours")
                pid = int(Path(postgres.folder, "data", "postmaster.pid").read_text().split()[0])
                compare("PostgreSQL", design_file, ours, theirs, [psutil.Process(pid)])
