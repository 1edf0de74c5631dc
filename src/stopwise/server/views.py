"""What each kind of reader is shown of a stored session."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from statistics import fmean
from typing import Any

from stopwise.design.design import Design
from stopwise.server.sittings import return_address
from stopwise.server.store import Record, Row
from stopwise.study.compare import Study

_NUMBERS = ("theta", "se", "score", "score_se", "score_lower", "score_upper")
_RESULT = ("theta", "se", "score", "score_se", "length", "items", "reason", "decision")
_ABOUT_THE_RESULT = ("complete", "score_disagrees", "score_lower", "score_upper", "scale")
_EVENT = ("position", "kind", "item", "response", "category", "theta", "se")
_MOST_ITEMS_SHOWN, _MOST_TESTS_SHOWN = 15, 15


def state(design: Design, row: Row, operator: bool) -> dict[str, Any]:
    """All that an examinee may see. It holds no key, no parameter, and no running score."""
    item, result = row["pending"] and design.bank.item(row["pending"]), row["result"]
    return {
        "id": row["id"],
        "status": status(row),
        "position": row["position"],
        "item": item and {"id": item.id, "text": item.text, "options": item.options, "choices": item.choices},
        "result": result and (_in_full(result) if operator else _for_the_examinee(design, result)),
        "seconds_left": row["deadline"] and max(row["deadline"] - time.time(), 0),
        "timed_out": bool(result) and result["reason"] == "time_limit",
        "return_url": return_address(row) if result else None,
    }


def _in_full(result: dict[str, Any]) -> dict[str, Any]:
    """Null for whatever was not stored with the result."""
    return {name: result.get(name) for name in (*_RESULT, *_ABOUT_THE_RESULT)}


def _for_the_examinee(design: Design, result: dict[str, Any]) -> dict[str, Any] | None:
    if not design.delivery.show_score:
        return None
    # The list of scored items would give the pretest items away.
    shown = {name: value for name, value in _in_full(result).items() if name not in ("items", "score_disagrees")}
    decision = result["decision"]
    if decision is not None and decision != design.own_arm.stopping.level_of(result["theta"]):
        shown |= dict.fromkeys(_NUMBERS)
    return shown


def status(row: Row) -> str:
    if row["result"]:
        return "finished" if row["result"].get("complete", True) else "incomplete"
    return "waiting" if row["started_at"] is None else "in_progress"


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def result_row(row: Row) -> dict[str, Any]:
    result = _in_full(row["result"] or {})
    outcome = {"status": status(row)} | _only(result, _RESULT)
    times = {name: moment(row[name]) for name in ("created_at", "started_at", "finished_at")}
    origin = _only(row, ("seed", "examinee", "design_id"))
    return _identity(row) | outcome | times | origin | _only(result, _ABOUT_THE_RESULT)


def _identity(row: Row) -> dict[str, Any]:
    return {"id": row["id"], "test": row["name"], "reference": row["reference"]}


def _only(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names}


def answer_rows(record: Record) -> list[dict[str, Any]]:
    """A row per event, with the estimate after it and the seconds since the one before."""
    rows, before = [], record.row["started_at"]
    for event in record.events:
        timing = {"at": moment(event["at"]), "seconds": round(event["at"] - before, 3)}
        rows.append(_identity(record.row) | _only(event, _EVENT) | timing | {"status": status(record.row)})
        before = event["at"]
    return rows


def overview(rows: list[Row], design_id: str, predicted: Study) -> dict[str, Any]:
    """The latest tests under the current design, beside what a simulation of it predicts."""
    ended = [row for row in rows if row["result"] and row["design_id"] == design_id]
    results, incomplete = [row["result"] for row in ended], sum(status(row) == "incomplete" for row in ended)

    def beside(live: Counter[Any], expected: list[tuple[Any, float]]) -> list[dict[str, Any]]:
        shares = dict(expected)
        return [
            {"name": name, "live": live[name] / max(len(results), 1), "predicted": shares.get(name, 0)}
            for name in {**shares, **live}
        ]

    given = Counter(item for result in results for item in result["items"])
    exposure = beside(given, predicted.exposure["item", "exposure"].rows())
    lengths = beside(Counter(result["length"] for result in results), predicted.lengths["length", "share"].rows())
    return {
        "rule": predicted.rules[0],
        "description": predicted.design.description,
        "scale": str(predicted.design.reporting_scale),
        "finished": len(results) - incomplete,
        "incomplete": incomplete,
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
