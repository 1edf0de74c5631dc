"""The columns by which a session is found, counted and ordered. All of them follow from its row and events."""

import unicodedata
from collections.abc import Mapping
from typing import Any, Literal

Status = Literal["waiting", "in_progress", "finished", "incomplete"]

NO_DECISION = -1
"""In place of null, by which PostgreSQL would not read an index in order."""

COLUMNS = ("status", "decision", "active_at", "listed_at", "search_key")

_LONGEST_KEY = 400  # Bytes. PostgreSQL refuses a long entry in an index.
_LISTING_SECONDS = 600


def status(row: Mapping[str, Any]) -> Status:
    if row["result"]:
        return "finished" if row["result"].get("complete", True) else "incomplete"
    return "waiting" if row["started_at"] is None else "in_progress"


def standing(row: Mapping[str, Any], answered_at: float | None) -> dict[str, Any]:
    """`active_at` is when the session was last answered, or else begun, or else made.

    Its indexed twin, `listed_at`, is rounded down while the test is in progress, so that few answers touch an index.
    """
    state, active_at = status(row), answered_at or row["started_at"] or row["created_at"]
    return {
        "status": state,
        "decision": _highest_decision(row["result"]) if state == "finished" else NO_DECISION,
        "active_at": active_at,
        "listed_at": active_at - active_at % _LISTING_SECONDS if state == "in_progress" else active_at,
    }


def _highest_decision(result: Mapping[str, Any]) -> int:
    decisions = (each.get("decision") for each in (result, *result.get("traits", {}).values()))
    return max((decision for decision in decisions if decision is not None), default=NO_DECISION)


def search_key(text: str) -> bytes:
    """The text without letter case or accents. As bytes, it sorts alike in every database, whatever the locale."""
    letters = unicodedata.normalize("NFKD", text.strip())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.upper().casefold().encode()[:_LONGEST_KEY]  # Capitals first, or a dotless i would not match I.
