"""Stored tests as tables.

Table `results` of `export`: A row per test, with the fields of its result. With several traits, each has columns such
        as `score.anxiety`.
    id, test, reference: The session, its design's name, and your own id for the person.
    status: `waiting`, `in_progress`, `finished` or `incomplete`.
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

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain

import polars as pl

from stopwise.errors import DesignError, FileError
from stopwise.server.exports.spooling import SpooledTable
from stopwise.server.sessions import views
from stopwise.server.storage.database import one_view, select_stored
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.store import Record, Row, Store

_PAGE = 2_000
_TYPES: dict[str, pl.DataType | type[pl.DataType]] = {
    **dict.fromkeys(("theta", "se", "score", "score_se", "score_lower", "score_upper", "seconds"), pl.Float64),
    **dict.fromkeys(("change", "change_se", "score_change", "score_change_se"), pl.Float64),
    **dict.fromkeys(
        ("length", "decision", "changed", "seed", "examinee", "position", "response", "category"), pl.Int64
    ),
    **dict.fromkeys(("complete", "score_disagrees", "pretest"), pl.Boolean),
    "items": pl.List(pl.String),
}


class NoSessionsError(DesignError):
    def __init__(self, name: str | None) -> None:
        super().__init__(f"The database has no {'sessions' if name is None else f'session of a test named {name}'}.")


def _frame(rows: list[Row]) -> pl.DataFrame:
    flat = [views.flattened(row) for row in rows]
    headings = dict.fromkeys(heading for row in flat for heading in row) or ["id"]
    return pl.DataFrame(flat, schema={name: _TYPES.get(name.partition(".")[0], pl.String) for name in headings})


def result_pages(store: Store, name: str | None) -> Iterator[pl.DataFrame]:
    """A row per session, all as of one moment. No answers are read."""
    unstored = dict.fromkeys(sessions.c.keys())  # An older database lacks the newest columns.
    with one_view(store.engine) as connection:
        query = select_stored(connection, sessions).order_by(sessions.c.number).execution_options(yield_per=_PAGE)
        if name is not None:
            query = query.where(sessions.c.name == name)
        for page in connection.execute(query).mappings().partitions():
            yield _frame([views.result_row(unstored | dict(row)) for row in page])


def _pages_with_answers(store: Store, name: str | None) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    pretest_items = cache(store.pretest_items)

    def answer_rows(record: Record) -> list[Row]:
        pretest = pretest_items(record.row["design_id"])
        return [row | {"pretest": row["item"] in pretest} for row in views.answer_rows(record)]

    for page in store.records(name):
        results = _frame([views.result_row(record.row) for record in page])
        yield results, _frame([row for record in page for row in answer_rows(record)])


@contextmanager
def spooled(store: Store, name: str | None = None, with_answers: bool = True) -> Iterator[dict[str, SpooledTable]]:
    """`results`, with a row per session, and `answers`, with a row per answer, skip or time-out."""
    nothing = _frame([])
    pages = (
        _pages_with_answers(store, name) if with_answers else ((page, nothing) for page in result_pages(store, name))
    )
    with SpooledTable() as results, SpooledTable() as answers:
        try:
            for results_page, answers_page in chain([(nothing, nothing)], pages):
                results.add(results_page)
                answers.add(answers_page)
        except OSError as error:
            raise FileError(f"Cannot write in the temporary folder: {error.strerror}.") from None
        if name is not None and not results.height:
            raise NoSessionsError(name)
        yield {"results": results, "answers": answers}


def exported(store: Store, name: str | None = None) -> dict[str, pl.DataFrame]:
    """The same tables in memory."""
    with spooled(store, name) as tables:
        return {kind: table.whole() for kind, table in tables.items()}
