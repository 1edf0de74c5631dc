"""Stored tests as tables."""

from functools import cache

import polars as pl

from stopwise.server import views
from stopwise.server.store import Record, Row, Store

_TYPES: dict[str, pl.DataType | type[pl.DataType]] = {
    **dict.fromkeys(("theta", "se", "score", "score_se", "score_lower", "score_upper", "seconds"), pl.Float64),
    **dict.fromkeys(("length", "decision", "seed", "examinee", "position", "response", "category"), pl.Int64),
    **dict.fromkeys(("complete", "score_disagrees", "pretest"), pl.Boolean),
    "items": pl.List(pl.String),
}


def _frame(rows: list[Row]) -> pl.DataFrame:
    flat = [views.flattened(row) for row in rows]
    headings = dict.fromkeys(heading for row in flat for heading in row) or ["id"]
    return pl.DataFrame(flat, schema={name: _TYPES.get(name.partition(".")[0], pl.String) for name in headings})


def exported(store: Store, name: str | None = None) -> dict[str, pl.DataFrame]:
    """`results`, with a row per session, and `answers`, with a row per answer, skip or time-out."""
    pretest_items = cache(store.pretest_items)

    def answer_rows(record: Record) -> list[Row]:
        pretest = pretest_items(record.row["design_id"])
        return [row | {"pretest": row["item"] in pretest} for row in views.answer_rows(record)]

    results, answers = [_frame([])], [_frame([])]
    for page in store.records(name):
        results.append(_frame([views.result_row(record.row) for record in page]))
        answers.append(_frame([row for record in page for row in answer_rows(record)]))
    return {"results": pl.concat(results, how="diagonal"), "answers": pl.concat(answers, how="diagonal")}
