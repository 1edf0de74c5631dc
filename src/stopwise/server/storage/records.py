"""A stored session is its design, seed, settings and events. Times are seconds since 1970.

A field that a later revision added has a default, since a database that is only read is not migrated.
"""

import time
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

from stopwise.previous import Estimates
from stopwise.session import Event, in_force

Json = dict[str, Any]
Shut = Literal["early", "closed", "no_attempts", "too_soon"]

TRIAL = "try"
"""The reference of a session that is made for trying a design out."""


class StoredDesign(NamedTuple):
    id: str
    name: str
    snapshot: str


class LogEntry(NamedTuple):
    """Who did what to which test or session, and why. The `actor` is a key's name."""

    number: int
    at: float
    actor: str
    action: str
    name: str | None
    session_id: str | None
    detail: str | None
    reason: str | None


class Version(NamedTuple):
    """A design's turn as its test's current one. The `file` is the path that `serve` read it from, if it did."""

    number: int
    name: str
    design_id: str
    at: float
    actor: str
    keep_links: bool
    reason: str | None
    file: str | None


class Key(NamedTuple):
    name: str
    role: str
    hash: str
    at: float


class Alert(NamedTuple):
    """One from `fhir` has no stored session, so its `session_id` only stands for the exchange."""

    id: str
    name: str
    test: str
    session_id: str
    reference: str | None
    fhir: bool
    at: float
    acknowledged_at: float | None
    acknowledged_by: str | None


class Message(NamedTuple):
    """It waits for one receiver. Its `data` is the alert; a test's result is read as it is sent."""

    id: str
    receiver: str
    type: str
    session_id: str | None
    data: Json | None
    at: float
    due_at: float
    tries: int = 0
    failure: str | None = None


class StoredPerson(NamedTuple):
    """Those who share a `likeness` are numbered from 0 by `variant`."""

    likeness: bytes
    variant: int
    reference: str


class EarlierResult(TypedDict):
    """The session that a visit started from, and either its `estimates` or why it is `not_compared`."""

    id: str
    visit: str | None
    estimates: Estimates | None
    not_compared: str | None


@dataclass(frozen=True, kw_only=True)
class StoredEvent(Event):
    """With the option that was chosen, and the estimates after it."""

    session_id: str
    position: int
    response: int | None
    theta: float | None
    se: float | None
    at: float
    traits: Json | None = None


@dataclass(frozen=True, kw_only=True)
class SessionRow:
    """A session without its events.

    Attributes:
        number: Its place in the order of creation, which the database gives.
        language: None is the design's own.
        time_limit: The seconds allowed, with the `extra_time`.
        extra_time: None only in an earlier revision's database that is read as it is.
        earlier_attempts: Likewise. Otherwise, how many the person had made before this test began.
        seen: The items of those tests and of cancelled ones, if this one avoids them.
        alerts: The names of those raised so far, if any.
        always: The answer so far to each always item, if the design has any.
        changes: How often an operator has changed it.
        position: That of the next event, from 1.
        pending: The item to show, or None once the test has ended.
        result: The fields that a `Result` had in the release that stored it.
    """

    id: str
    number: int = 0
    design_id: str
    name: str
    engine_version: int
    token_hash: str
    reference: str | None
    visit: str | None = None
    seed: int
    examinee: int
    exclude: list[str]
    language: str | None = None
    return_url: str | None
    time_limit: float | None
    created_at: float
    started_at: float | None = None
    deadline: float | None = None
    position: int = 1
    pending: str | None
    finished_at: float | None = None
    result: Json | None = None
    previous: EarlierResult | None = None
    changes: int = 0
    cancelled_at: float | None = None
    opens_at: float | None = None
    closes_at: float | None = None
    extra_time: float | None = None
    earlier_attempts: int | None = None
    seen: list[str] | None = None
    alerts: list[str] | None = None
    always: Json | None = None

    @property
    def person(self) -> str | None:
        """The reference, if it names somebody."""
        return self.reference if self.reference and self.reference != TRIAL else None

    @property
    def attempt(self) -> int | None:
        """Every test that was begun and not cancelled is one."""
        if self.started_at is None or self.cancelled_at or self.earlier_attempts is None:
            return None
        return self.earlier_attempts + 1

    @property
    def timed_out(self) -> bool:
        return self.result is not None and self.result.get("reason") == "time_limit"

    @property
    def shut(self) -> Shut | None:
        """Why its window keeps the examinee out just now. It holds up neither a running clock nor an ended test."""
        if self.deadline or self.result:
            return None
        if self.opens_at and time.time() < self.opens_at:
            return "early"
        return "closed" if self.closes_at and self.closes_at <= time.time() else None

    @property
    def may_begin_again(self) -> bool:
        """An untimed visit without an answer. Its link may have been opened weeks before the visit was due."""
        return self.visit is not None and self.time_limit is None and self.position == 1

    @property
    def earlier_estimates(self) -> Estimates | None:
        return self.previous["estimates"] if self.previous else None


@dataclass(frozen=True, kw_only=True)
class Record(SessionRow):
    """A session with all that has happened in it.

    Attributes:
        barred: Why the person's earlier attempts keep it from beginning now. It is never stored.
    """

    events: tuple[StoredEvent, ...] = ()
    barred: Shut | None = None

    @property
    def shut(self) -> Shut | None:
        return self.barred or super().shut

    def answers_in_force(self, forfeits: bool = False) -> list[StoredEvent]:
        """The answers and skips that count, in order. Nobody gave the `forfeits`, which count only for the score.

        Whatever scores or counts a session reads these. `events` also holds what was taken back.
        """
        kinds = ("answer", "skip", "forfeit") if forfeits else ("answer", "skip")
        return [event for event in in_force(self.events) if event.kind in kinds]


class Write(NamedTuple):
    """A session's new state, with any events from position `was` on.

    It applies only if the stored session is still at that position, and unchanged. One that `was` at 0 is new.
    """

    record: Record
    was: int = 0
    somebody_else: bool = False
