"""Sessions stored without a server, at chosen moments.

`python -m tests.server.stored` writes the newest revision's sample. That of a released revision must never change.
"""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import polars as pl

import stopwise as sw
from stopwise.server.exports.tables import spooled
from stopwise.server.sessions import retakes, steps, visits
from stopwise.server.storage.database import open_database
from stopwise.server.storage.records import Record, Write
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, made_up_items

START = 1_800_000_000.0


def advanced(store, design, record, reply, now, live=None):
    later, live = steps.advance(design, record, live, reply, now)
    assert store.apply([Write(later, record.position)]) == [True]
    return later, live


def exported(store, name=None):
    """The export's tables, whole."""
    return {kind: pl.concat(list(table.pages()) or [pl.DataFrame()]) for kind, table in spooled(store, name).items()}


class Stored:
    """Moments are seconds after START."""

    def __init__(self, store, design, at=0, **settings):
        self.store, self.design = store, design
        record, _, _ = steps.begin(store.keep_design(design), design, **settings)
        self.id = record.id
        store.create([replace(record, created_at=START + at)], somebody_else=True)

    @property
    def record(self) -> Record:
        return self.store.record(self.id)

    @property
    def _as_attempt(self) -> Record:
        row = self.record
        return retakes.if_begun_now(self.store, row) if row.person and row.started_at is None else row

    def begin(self, at):
        row = self._as_attempt
        if visits.is_yet_to_begin(row):
            row = visits.if_begun_now(self.store, row)
        assert self.store.apply([Write(steps.with_clock_running(row, START + at), row.position)]) == [True]
        return self

    def answer(self, at, response=1):
        return self._advance(steps.Reply(self._as_attempt.pending, response), at)

    def finish(self, at, response=1):
        while self.record.pending:
            self.answer(at, response)
        return self

    def time_out(self, at):
        return self._advance(None, at)

    def _advance(self, reply, at):
        advanced(self.store, self.design, self._as_attempt, reply, START + at)
        return self


def write_sample(database):
    items = made_up_items("logistic", 6).with_columns(
        text=pl.lit("Which is **even**?"),
        options=pl.lit("one|two"),
        key=pl.lit("B"),
        text_fr=pl.lit("Lequel est **pair** ?"),
        options_fr=pl.lit("un|deux"),
    )
    delivery = sw.Delivery(markup="markdown", languages={"fr": {"title": "Inventé"}})
    design = sw.Design(sw.read_bank(items), name="made-up", stop="items(3)", cuts=0, delivery=delivery)
    store = Store(open_database(database))
    Stored(store, design, seed=1, reference="Zoë", language="fr").finish(10)
    Stored(store, design, seed=2, reference="zola").answer(20).answer(30, response=0)
    Stored(store, design, seed=3, at=5)
    Stored(store, design, seed=4, at=6, reference="Zoë", visit="week 4").begin(40).finish(50, response=0)
    store.engine.dispose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_sample(f"{folder}/sample.db")
        with closing(sqlite3.connect(Path(folder) / "sample.db")) as connection:
            (revision,) = connection.execute("SELECT version_num FROM stopwise_version").fetchone()
            target = ROOT / "tests" / "data" / f"revision_{revision}" / "database.sql"
            target.parent.mkdir(exist_ok=True)
            target.write_text("\n".join(connection.iterdump()) + "\n", "utf-8")
