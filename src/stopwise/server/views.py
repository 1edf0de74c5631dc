"""What each kind of reader is shown of a stored session."""

import time
from collections import Counter
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from stopwise.api.comparing import Study
from stopwise.api.design import Design
from stopwise.server.sittings import return_address
from stopwise.server.store import Record, Row

_SCORE = ("theta", "se", "score", "score_se", "length", "items", "reason", "decision")
_MOST_ITEMS_SHOWN, _MOST_TESTS_SHOWN = 15, 15


def state(design: Design, row: Row, operator: bool) -> dict[str, Any]:
    """All that an examinee may see. It holds no key, no parameter, and no running score."""
    item, result = row["pending"] and design.bank.item(row["pending"]), row["result"]
    return {
        "id": row["id"],
        "position": row["position"],
        "item": item and {"id": item.id, "text": item.text, "options": item.options, "choices": item.choices},
        "result": {name: result[name] for name in _SCORE}
        if result and (operator or design.delivery.show_score)
        else None,
        "seconds_left": row["deadline"] and max(row["deadline"] - time.time(), 0),
        "timed_out": bool(result) and result["reason"] == "time_limit",
        "return_url": return_address(row) if result else None,
    }


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def result_row(row: Row) -> dict[str, Any]:
    status = "finished" if row["result"] else "waiting" if row["started_at"] is None else "in_progress"
    return {
        **{"id": row["id"], "test": row["name"], "reference": row["reference"], "status": status},
        **{name: (row["result"] or {}).get(name) for name in _SCORE},
        **{name: moment(row[name]) for name in ("created_at", "started_at", "finished_at")},
        **{name: row[name] for name in ("seed", "examinee", "design_id")},
    }


def answer_rows(record: Record) -> list[dict[str, Any]]:
    """A row per event, with the estimate after it and the seconds since the one before."""
    times = [record.row["started_at"], *(event["at"] for event in record.events)]
    return [
        {
            **{"id": record.row["id"], "test": record.row["name"], "reference": record.row["reference"]},
            **{name: event[name] for name in ("position", "kind", "item", "response", "category", "theta", "se")},
            **{"at": moment(event["at"]), "seconds": round(event["at"] - before, 3)},
        }
        for event, before in zip(record.events, times, strict=False)
    ]


def overview(rows: list[Row], design_id: str, predicted: Study) -> dict[str, Any]:
    """The latest tests under the current design, beside what a simulation of it predicts."""
    results = [row["result"] for row in rows if row["result"] and row["design_id"] == design_id]

    def beside(live: Counter[Any], expected: list[tuple[Any, float]]) -> list[dict[str, Any]]:
        shares = dict(expected)
        return [
            {"name": name, "live": live[name] / max(len(results), 1), "predicted": shares.get(name, 0)}
            for name in {**shares, **live}
        ]

    exposure = beside(
        Counter(item for result in results for item in result["items"]), predicted.exposure["item", "exposure"].rows()
    )
    lengths = beside(Counter(result["length"] for result in results), predicted.lengths["length", "share"].rows())
    return {
        "rule": predicted.rules[0],
        "description": predicted.design.description,
        "finished": len(results),
        "in_progress": sum(row["started_at"] is not None and not row["result"] for row in rows),
        "mean_length": {
            "live": fmean(result["length"] for result in results) if results else None,
            "predicted": predicted.summary["mean_length"][0],
        },
        "lengths": sorted(lengths, key=lambda entry: entry["name"]),
        "reasons": beside(Counter(result["reason"] for result in results), predicted.reasons["reason", "share"].rows()),
        "exposure": sorted(exposure, key=lambda entry: -max(entry["live"], entry["predicted"]))[:_MOST_ITEMS_SHOWN],
        "latest": [result_row(row) for row in rows if row["started_at"] is not None][:_MOST_TESTS_SHOWN],
    }
