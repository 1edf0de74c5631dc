"""Stored tests as tables.

Table `results` of `export`: A row per test, with the fields of its result. With several traits, each has columns such
        as `score.anxiety`.
    id, test, reference: The session, its design's name, and your own id for the person.
    status: `waiting`, `in_progress`, `finished`, `incomplete` or `cancelled`.
    created_at, started_at, finished_at: When the link was made, and when the test began and ended, in UTC.
    seed, examinee, design_id: With the answers, these let the test be replayed.
    language: The tag of the language that it was given in.
    attempt: Its number among the person's tests that were begun and not cancelled.
    visit: The visit's label.
    previous_id, previous_visit: The earlier session that a change is measured from. They are blank at a first visit.
    not_compared: Why there is no change although there is an earlier result.
    baseline_id, baseline_visit, not_compared_with_baseline: The same for the person's first visit.
    change_from_baseline, change_se_from_baseline, changed_from_baseline: As in a result, but from the baseline.
    score_change_from_baseline, score_change_se_from_baseline: The same on the reporting scale.
    superseded: Whether a later complete test of the same visit counts in this one's place.
    time_limit, extra_time: The seconds allowed, and how many of them were extra.
    opens_at, closes_at, cancelled_at: When the link opens and closes, and when the test was cancelled, in UTC.

Table `long` of `export`: With `--layout long`, a row for each person, visit and trait, from the visit's latest complete
        test that is not cancelled. A test without a visit has rows of its own. The other columns are as in `results`.
    trait: Its name, or `overall`. It is blank for a bank of one trait.

Table `answers` of `export`: A row per answer, skip or time-out.
    id, test, reference, status, visit: As in `results`.
    position, kind: Its place in the test, and whether it is an `answer`, a `skip`, a `timeout` or a `forfeit`.
        That is a wrong answer which `rest_wrong` filled in. Leave forfeits out of any analysis of the items.
        An answer or skip that no longer counts is `taken_back`, and a later `undo` says when. Leave both out too.
    item, pretest: The item's id, and whether it was given unscored.
    response, category: The option that was chosen, from 0, and the category that it was scored as.
    theta, se: The estimate after it. With several traits, each has columns such as `theta.anxiety`.
    at, seconds: When it arrived, and the seconds since the one before.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

import polars as pl

from stopwise.errors import DesignError, FileError
from stopwise.server.exports.spooling import SpooledTable
from stopwise.server.sessions import fields, views, visits
from stopwise.server.storage.database import one_view
from stopwise.server.storage.records import TRIAL, Json, Record, SessionRow
from stopwise.server.storage.store import Store, pages, with_events

_LONG = ["id", "test", "reference", "visit", "trait", "finished_at", "scale", *fields.TraitScore.model_fields]
_LONG += [name for name in fields.VisitFields.model_fields if name not in ("visit", "superseded")]
_LONG += fields.SafetyFields.model_fields


class NoSessionsError(DesignError):
    def __init__(self, name: str | None) -> None:
        super().__init__(f"The database has no {'sessions' if name is None else f'session of a test named {name}'}.")


def results_table(rows: Iterable[SessionRow]) -> pl.DataFrame:
    return _table(map(views.result_row, rows))


def reported_pages(store: Store, name: str | None, with_answers: bool = False) -> Iterator[Sequence[Any]]:
    """The sessions with their changes, all as of one moment. They are records if `with_answers`."""
    with one_view(store.engine) as connection:
        for page in pages(connection, name):
            yield visits.reported(store, with_events(connection, page) if with_answers else page, connection)


def _long_rows(row: SessionRow) -> list[Json]:
    whole = views.result_row(row)
    if whole["status"] != "finished" or whole["superseded"] or row.reference in (None, "", TRIAL):
        return []
    scores = whole.get("traits") or {None: whole}
    if len(scores) > 1 and whole["theta"] is not None:
        scores = scores | {"overall": whole}
    return [
        {name: values[name] for name in _LONG}
        for values in (whole | score | {"trait": trait} for trait, score in scores.items())
    ]


def _table(rows: Iterable[Json]) -> pl.DataFrame:
    return pl.DataFrame(list(map(views.flattened, rows)), infer_schema_length=None)


def spooled(
    store: Store, name: str | None, wanted: Collection[str] = ("results", "answers")
) -> dict[str, SpooledTable]:
    """Some of the tables `results`, `answers` and `long`."""
    pretest_items, found = cache(store.pretest_items), False

    def answer_rows(record: Record) -> list[Json]:
        pretest = pretest_items(record.design_id)
        return [row | {"pretest": row["item"] in pretest} for row in views.answer_rows(record)]

    rows_of: Json = {"results": lambda row: [views.result_row(row)], "answers": answer_rows, "long": _long_rows}
    tables = {kind: SpooledTable() for kind in wanted}
    try:
        for page in reported_pages(store, name, "answers" in wanted):
            found = True
            for kind, table in tables.items():
                table.add(_table(chain.from_iterable(map(rows_of[kind], page))))
    except OSError as error:
        raise FileError(f"Cannot write in the temporary folder: {error.strerror}.") from None
    if name is not None and not found:
        raise NoSessionsError(name)
    return tables
