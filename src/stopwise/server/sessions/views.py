"""What each kind of reader is shown of a stored session."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from stopwise.design.design import Design
from stopwise.server.sessions.steps import return_address
from stopwise.server.storage.indexed_columns import status
from stopwise.server.storage.store import Record, Row

_NUMBERS = ("theta", "se", "score", "score_se", "score_lower", "score_upper")
_RESULT = ("theta", "se", "score", "score_se", "length", "items", "reason", "decision")
_ABOUT_THE_RESULT = ("complete", "score_disagrees", "score_lower", "score_upper", "scale")
_CHANGE = ("change", "change_se", "changed", "score_change", "score_change_se")
# A change would give away the earlier score, which the holder of this link may never have been meant to see.
_FOR_THE_OPERATOR = ("items", "score_disagrees", *_CHANGE)
_EVENT = ("position", "kind", "item", "response", "category", "theta", "se")


def state(design: Design, row: Row, operator: bool) -> dict[str, Any]:
    """All that an examinee may see. It holds no key, no parameter, and no running score."""
    pending, result = row["pending"], row["result"]
    return {
        "id": row["id"],
        "status": status(row),
        "position": row["position"],
        "item": pending and design.presentation(row["language"]).item(pending),
        "result": result and (_in_full(result) | _visit(row) if operator else _for_the_examinee(design, row)),
        "seconds_left": row["deadline"] and max(row["deadline"] - time.time(), 0),
        "timed_out": bool(result) and result["reason"] == "time_limit",
        "return_url": return_address(row) if result else None,
    }


def _in_full(result: dict[str, Any]) -> dict[str, Any]:
    """Null for whatever was not stored with the result."""
    later_fields = ("side", *_CHANGE)
    whole = {name: result.get(name) for name in (*_RESULT, *_ABOUT_THE_RESULT, *later_fields)}
    traits = {
        name: trait | {field: trait.get(field) for field in later_fields}
        for name, trait in (result.get("traits") or {}).items()
    }
    return whole | _traits({"traits": traits})


def _visit(row: Row) -> dict[str, Any]:
    previous = row["previous"] or {}
    return {
        "visit": row["visit"],
        "previous_id": previous.get("id"),
        "previous_visit": previous.get("visit"),
        "not_compared": previous.get("not_compared"),
    }


def _traits(result_or_event: Mapping[str, Any]) -> dict[str, Any]:
    """Nothing for a bank of one trait."""
    traits = result_or_event.get("traits")
    return {"traits": traits} if traits else {}


def flattened(row: Row) -> Row:
    """With a field such as `theta.anxiety` for each trait's. No field has a dot, so no trait's name can clash."""
    whole = {field: value for field, value in row.items() if field != "traits"}
    traits = row.get("traits") or {}
    return whole | {f"{field}.{name}": value for name, trait in traits.items() for field, value in trait.items()}


def _for_the_examinee(design: Design, row: Row) -> dict[str, Any] | None:
    if not design.delivery.show_score:
        return None
    result = row["result"]
    # Any reason would tell of a change, if only by not being the rule that looks for one.
    reason = {"reason": "finished"} if row["previous"] and result["complete"] else {}
    # The list of scored items would give the pretest items away.
    shown = {name: value for name, value in _in_full(result).items() if name not in _FOR_THE_OPERATOR}
    decision = result["decision"]
    if decision is not None and decision != design._own_arm.stopping.level_of(result["theta"]):
        shown |= dict.fromkeys(_NUMBERS)
    if "traits" in shown:
        shown["traits"] = {name: _trait_for_the_examinee(trait) | reason for name, trait in shown["traits"].items()}
    return shown | reason


def _trait_for_the_examinee(trait: dict[str, Any]) -> dict[str, Any]:
    shown = {name: value for name, value in trait.items() if name not in _FOR_THE_OPERATOR}
    return shown | dict.fromkeys(_NUMBERS) if trait["score_disagrees"] else shown


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def result_row(row: Row) -> dict[str, Any]:
    result = _in_full(row["result"] or {})
    outcome = {"status": status(row)} | _only(result, _RESULT)
    times = {name: moment(row[name]) for name in ("created_at", "started_at", "finished_at")}
    origin = _only(row, ("seed", "examinee", "design_id"))
    about = _only(result, _ABOUT_THE_RESULT) | _only(row, ("language",))
    follow_up = _only(result, ("side",)) | _visit(row) | _only(result, _CHANGE)
    return _identity(row) | outcome | times | origin | about | follow_up | _traits(result)


def _identity(row: Row) -> dict[str, Any]:
    return {"id": row["id"], "test": row["name"], "reference": row["reference"]}


def _only(values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: values[name] for name in names}


def answer_rows(record: Record) -> list[dict[str, Any]]:
    """A row per event, with the estimate after it and the seconds since the one before."""
    rows, before = [], record.row["started_at"]
    for event in record.events:
        timing = {"at": moment(event["at"]), "seconds": round(event["at"] - before, 3)}
        row = _identity(record.row) | _only(event, _EVENT) | timing | {"status": status(record.row)}
        rows.append(row | _only(record.row, ("visit",)) | _traits(event))
        before = event["at"]
    return rows
