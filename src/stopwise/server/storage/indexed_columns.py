"""The columns by which a session is found, counted and ordered. All of them follow from its row and events."""

import hashlib
import unicodedata
from dataclasses import dataclass
from typing import Literal

from stopwise.server.storage.records import Json, SessionRow

Status = Literal["waiting", "in_progress", "finished", "incomplete", "cancelled"]

LIVE: tuple[Status, ...] = ("waiting", "in_progress")

NO_DECISION = -1
"""In place of null, by which PostgreSQL would not read an index in order."""

_LONGEST_KEY = 400  # Bytes. PostgreSQL refuses a long entry in an index.
_LISTING_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class IndexedRow(SessionRow):
    status: Status
    decision: int
    active_at: float
    listed_at: float
    search_key: bytes


def status(row: SessionRow) -> Status:
    if row.cancelled_at:
        return "cancelled"
    if row.result:
        return "finished" if row.result.get("complete", True) else "incomplete"
    return "waiting" if row.started_at is None else "in_progress"


def listing(row: SessionRow, answered_at: float | None) -> Json:
    """`active_at` is when the session was last answered, or else begun, or else made.

    Its indexed twin, `listed_at`, is rounded down while the test is in progress, so that few answers touch an index.
    """
    state, active_at = status(row), answered_at or row.started_at or row.created_at
    scores = [row.result] if row.result and state == "finished" else []
    if scores and scores[0]["decision"] is None:
        scores += scores[0].get("traits", {}).values()
    return {
        "status": state,
        "decision": max((each["decision"] for each in scores if each["decision"] is not None), default=NO_DECISION),
        "active_at": active_at,
        "listed_at": active_at - active_at % _LISTING_SECONDS if state == "in_progress" else active_at,
    }


def folded(text: str) -> str:
    """The text without letter case or accents."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return plain.upper().casefold()  # Capitals first, or a dotless i would not match I.


def likeness(reference: str) -> bytes:
    """The same for references that differ only in spaces, letter case or Unicode form. Zoë is not Zoe."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", reference).casefold())
    seen = "".join(letter for letter in "".join(plain.split()) if unicodedata.category(letter) != "Cf")
    return hashlib.sha256(seen.encode()).digest()[:16]


def search_key(text: str) -> bytes:
    """As bytes, it sorts alike in every database, whatever the locale."""
    return folded(text.strip()).encode()[:_LONGEST_KEY]
