"""How a stored session begins and moves on. Nothing here waits or writes."""

import hashlib
import math
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fastapi import HTTPException

from stopwise._version import ENGINE_VERSION
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.result import Result, TraitResult
from stopwise.rules.monitor import Stopping
from stopwise.server.sessions import windows
from stopwise.server.storage.records import TRIAL, Json, Record, SessionRow, StoredEvent
from stopwise.session import Session, always_answers, in_force, undos_left

_LONGEST_VISIT = 100
_NOT_IN_A_STORED_RESULT = ("answers", "alerts", "always")  # The session holds them, from before it ends.


class Reply(NamedTuple):
    """What a client sent for an item: the option chosen, a score, or neither for a skip. Or else an `undo`."""

    item: str
    response: int | None = None
    score: int | None = None
    undo: bool = False
    may_end: bool = True

    def repeats(self, event: StoredEvent) -> bool:
        if self.score is not None:
            return (event.kind, event.item, event.category) == ("answer", self.item, self.score)
        kind = "skip" if self.response is None else "answer"
        return (event.kind, event.item, event.response) == (kind, self.item, self.response)


def hashed(token: str) -> str:
    """Tokens are random and long, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def new_token() -> str:
    return secrets.token_urlsafe(24)


def finite(number: Any) -> Any:
    """JSON has no infinity, which is the standard error of a test without answers."""
    return None if isinstance(number, float) and not math.isfinite(number) else number


def offered_language(design: Design, language: str | None) -> str | None:
    """The tag as the design spells it. None stands for the design's own."""
    return None if language is None else design.presentation(language).language


def begin(
    design_id: str,
    design: Design,
    seed: int | None = None,
    examinee: int = 0,
    exclude: Sequence[str] = (),
    **settings: Any,
) -> tuple[Record, Session, str]:
    """A new session, its live state, and its token. The `settings` are those of `waiting`."""
    live = design.start(seed, examinee, exclude)
    assert live.next_item is not None
    record, token = waiting(design_id, design, live.seed, examinee, live.next_item.id, live.exclude, **settings)
    return record, live, token


def waiting(
    design_id: str,
    design: Design,
    seed: int,
    examinee: int,
    first_item: str,
    exclude: Sequence[str] = (),
    reference: str | None = None,
    extra_time: float = 0,
    return_url: str | None = None,
    language: str | None = None,
    visit: str | None = None,
    opens_at: str | None = None,
    closes_at: str | None = None,
    time_zone: str | None = None,
) -> tuple[Record, str]:
    """A new session whose first item is known, and its token, which is stored only as a hash."""
    if visit is not None and (not (reference or "").strip() or reference == TRIAL):
        raise DesignError(f"A visit needs a reference other than {TRIAL}, by which its earlier result is found.")
    if design.delivery.limits_retakes and not reference:
        raise DesignError(f"{design.name} sets attempts or wait_days, so each link needs a reference.")
    token = new_token()
    record = Record(
        id=secrets.token_hex(12),
        design_id=design_id,
        name=design.name,
        engine_version=ENGINE_VERSION,
        token_hash=hashed(token),
        reference=reference,
        visit=None if visit is None else visit_label(visit),
        seed=seed,
        examinee=examinee,
        exclude=list(exclude),
        language=offered_language(design, language),
        return_url=return_url or design.delivery.return_url,
        time_limit=windows.time_allowed(design, extra_time),
        extra_time=extra_time,
        opens_at=windows.read_time("opens_at", opens_at, time_zone),
        closes_at=windows.read_time("closes_at", closes_at, time_zone),
        created_at=time.time(),
        pending=first_item,
        earlier_attempts=0,
        always=dict.fromkeys(design.always) or None,
    )
    windows.check_order(record)
    if record.shut == "closed":
        raise DesignError("closes_at is in the past.")
    return record, token


def visit_label(text: str) -> str:
    label = " ".join(text.split())
    if not 0 < len(label) <= _LONGEST_VISIT or not label.isprintable():
        raise DesignError(f"A visit's label must be 1 to {_LONGEST_VISIT} printable characters, such as week 4.")
    return label


def warm_up(design: Design) -> None:
    """Take a test, so that no examinee waits for tables to be built or kernels to be loaded."""
    session = design.start(seed=0)
    while (item := session.next_item) is not None:
        session.answer(item.id, len(session.events) % 2)


def restart(design: Design, row: SessionRow) -> Session:
    return design.start(row.seed, row.examinee, row.exclude, row.earlier_estimates, row.seen or ())


def pending_in(live: Session) -> str | None:
    return live.next_item.id if live.next_item else None


def with_clock_running(record: Record, now: float) -> Record:
    if record.started_at is not None:
        return record
    return replace(record, started_at=now, deadline=record.time_limit and now + record.time_limit)


def check_reply(design: Design, row: SessionRow, position: int, reply: Reply) -> None:
    if row.pending is None:
        raise HTTPException(409, "The test is over.")
    if (position, reply.item) != (row.position, row.pending):
        if row.started_at is None:  # Nothing about the first item is told before the clock runs.
            raise HTTPException(409, "The test has not begun. GET the session for its first item, and answer that.")
        raise HTTPException(409, f"The pending item is {row.pending}, at position {row.position}.")
    if not (reply.may_end or design._goes_back):  # Trying each option would show which is right.
        raise HTTPException(422, "may_end is only for a test that allows going back.")
    item = design.bank.item(reply.item)
    for name, value, count in (("response", reply.response, item.choices), ("score", reply.score, item.categories)):
        if value is not None and not 0 <= value < count:
            raise HTTPException(422, f"{name} must be from 0 to {count - 1}.")
    if reply.response is None and reply.score is None and design.delivery.skip == "no":
        raise HTTPException(422, "This test allows no skips.")


def undo_of(design: Design, record: Record, position: int) -> Reply | None:
    """What takes back the answer that was the latest at that position, or None if that has been done."""
    if not design._goes_back:
        raise HTTPException(403, "This test does not allow going back.")
    then = in_force(record.events[:position]) if 1 <= position < record.position else []
    now = in_force(record.events)
    if then and then[-1] not in now:
        return None
    if record.pending is None:
        raise HTTPException(409, "The test is over.")
    if not then or then != now:
        raise HTTPException(409, "Only the latest answer can be taken back.")
    if not undos_left(record.events):
        raise HTTPException(409, "No more answers can be taken back.")
    return Reply(str(then[-1].item), undo=True)


def advance(
    design: Design, record: Record, live: Session | None, reply: Reply | None, now: float
) -> tuple[Record, Session]:
    """The session after a reply or, if there is none, after its time has run out."""
    live = live or restart(design, record).resume(record.events, record.pending)
    before = len(live.events)
    if reply is None:
        live.time_out()
    elif reply.undo:
        live.undo()
    elif reply.response is not None:
        live.answer(reply.item, design.bank.item(reply.item).category(reply.response))
    elif reply.score is not None:
        live.answer(reply.item, reply.score)
    else:
        live.skip(reply.item)
    happened = live.events[before:]  # Forfeits may follow a time-out, and each is a scored answer.
    new = [
        StoredEvent(
            **vars(event),
            **_running_estimates(design, live, live.length - len(happened) + 1 + number),
            session_id=record.id,
            position=record.position + number,
            response=reply.response if reply else None,
            at=now,
        )
        for number, event in enumerate(happened)
    ]
    # An answer that raises an alert is never held back, since the person may leave without confirming it.
    if (
        live.result
        and reply
        and not reply.may_end
        and design._alerts.raised(live.events, None) == (record.alerts or [])
    ):
        raise HTTPException(412, "This answer would end the test, so it is not stored. Send it again to confirm it.")
    record = with_clock_running(record, now)
    record = replace(record, position=new[-1].position + 1, pending=pending_in(live), events=(*record.events, *new))
    if design.always or design.delivery.alerts:
        alerts = design._alerts.raised(record.events, live.result)
        always = always_answers(design._own_arm.plan, record.answers_in_force())
        record = replace(record, alerts=alerts or None, always=always or None)
    if live.result:
        record = replace(record, finished_at=now, deadline=None, result=as_stored(live.result))
    return record, live


def as_stored(result: Result | TraitResult) -> Json:
    """It has `traits` only if the bank has several."""
    fields = {name: finite(value) for name, value in vars(result).items() if name not in _NOT_IN_A_STORED_RESULT}
    if traits := fields.pop("traits", None):
        fields["traits"] = {name: as_stored(trait) for name, trait in traits.items()}
    return fields


def each_score(design: Design, result: Json) -> dict[str | None, Json]:
    """The traits' parts of a stored result by name, after any score that the whole test has of its own, under None."""
    traits = result.get("traits", {})
    return {None: result, **traits} if design.overall or not traits else traits


def measured_traits(design: Design) -> dict[str, Stopping]:
    """The rule and cuts of each by its name, or nothing if the bank has one trait."""
    arm = design._own_arm
    return dict(zip(arm.plan.measured.names, arm.stopping.traits, strict=True)) if arm.plan.measured else {}


def _running_estimates(design: Design, live: Session, length: int) -> Json:
    """As in a result, the whole test has an estimate only if one trait is measured, or there is an overall score."""
    estimates = [{"theta": theta, "se": finite(se)} for theta, se in live.estimates_after(length).values()]
    judged = estimates[design._own_arm.plan.judged]
    whole = judged[0] if len(judged) == 1 else {"theta": None, "se": None}
    return whole | {"traits": dict(zip(measured_traits(design), estimates, strict=False)) or None}
