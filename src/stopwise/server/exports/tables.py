"""Stored tests as tables.

Table `results` of `export`: A row per test, with the fields of its result. With several traits, each has columns such
        as `score.anxiety`.
    id, test, reference: The session, its design's name, and your own id for the person.
    status: `waiting`, `in_progress`, `finished`, `incomplete` or `cancelled`.
    created_at, started_at, finished_at: When the link was made, and when the test began and ended, in UTC.
    seed, examinee, design_id: With the answers, these let the test be replayed.
    language: The tag of the language that it was given in.
    visit: The visit's label.
    previous_id, previous_visit: The earlier session that a change is measured from. They are blank at a first visit.
    not_compared: Why there is no change although there is an earlier result.

Table `answers` of `export`: A row per answer, skip or time-out.
    id, test, reference, status, visit: As in `results`.
    position, kind: Its place in the test, and whether it is an `answer`, a `skip` or a `timeout`.
    item, pretest: The item's id, and whether it was given unscored.
    response, category: The option that was chosen, from 0, and the category that it was scored as.
    theta, se: The estimate after it. With several traits, each has columns such as `theta.anxiety`.
    at, seconds: When it arrived, and the seconds since the one before.
"""

from collections.abc import Iterable
from functools import cache

import polars as pl

from stopwise.errors import DesignError, FileError
from stopwise.server.exports.spooling import SpooledTable
from stopwise.server.sessions import views
from stopwise.server.storage.records import Json, SessionRow
from stopwise.server.storage.store import Store


class NoSessionsError(DesignError):
    def __init__(self, name: str | None) -> None:
        super().__init__(f"The database has no {'sessions' if name is None else f'session of a test named {name}'}.")


def results_table(rows: Iterable[SessionRow]) -> pl.DataFrame:
    return _table(map(views.result_row, rows))


def _table(rows: Iterable[Json]) -> pl.DataFrame:
    return pl.DataFrame(list(map(views.flattened, rows)), infer_schema_length=None)


def spooled(store: Store, name: str | None = None, with_answers: bool = True) -> dict[str, SpooledTable]:
    """`results`, with a row per session, and `answers`, with a row per answer, skip or time-out."""
    pretest_items = cache(store.pretest_items)
    results, answers = SpooledTable(), SpooledTable()
    try:
        if with_answers:
            for page in store.records(name):
                results.add(results_table(page))
                rows = (
                    row | {"pretest": row["item"] in pretest_items(record.design_id)}
                    for record in page
                    for row in views.answer_rows(record)
                )
                answers.add(_table(rows))
        else:
            for sessions in store.rows(name):
                results.add(results_table(sessions))
    except OSError as error:
        raise FileError(f"Cannot write in the temporary folder: {error.strerror}.") from None
    if name is not None and not results.height:
        raise NoSessionsError(name)
    return {"results": results, "answers": answers}
