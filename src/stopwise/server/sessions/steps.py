"""How a stored session begins and moves on. Nothing here waits or writes."""

import hashlib
import math
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from stopwise._version import ENGINE_VERSION
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.result import Result, TraitResult
from stopwise.rules.monitor import Stopping
from stopwise.server.storage.store import Change, Record, Row
from stopwise.session import Event, Session

TRIAL = "try"
"""The reference of a session that is made for trying a design out."""

_LONGEST_VISIT = 100


class RefusalError(Exception):
    """A request that cannot be met, with its HTTP status."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status, self.detail = status, detail


@dataclass(frozen=True)
class Reply:
    """What a client sent for an item: the option chosen, a score, or neither for a skip."""

    item: str
    response: int | None = None
    score: int | None = None

    def repeats(self, event: Row) -> bool:
        if self.score is not None:
            return (event["kind"], event["item"], event["category"]) == ("answer", self.item, self.score)
        return (event["item"], event["response"]) == (self.item, self.response) and (event["kind"] == "skip") == (
            self.response is None
        )


def hashed(token: str) -> str:
    """Tokens are random and long, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def finite(number: Any) -> Any:
    """JSON has no infinity, which is the standard error of a test without answers."""
    return None if isinstance(number, float) and not math.isfinite(number) else number


def origin_of(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        plain = False
    if not plain or any(character in parts.netloc for character in "@{\\") or not url.isprintable() or " " in url:
        raise DesignError(f"{url!r} must be a plain address that starts with http:// or https://.")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def return_address(row: Row) -> str | None:
    if row["return_url"] is None:
        return None
    return str(
        row["return_url"].replace("{id}", row["id"]).replace("{reference}", quote(row["reference"] or "", safe=""))
    )


def link(base_url: str, id: str, token: str) -> str:
    """The token follows the #, so browsers send it to no server, proxy or log."""
    return f"{base_url.rstrip('/')}/take/{id}#{token}"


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
) -> tuple[Change, Session, str]:
    """A new session's row, its live state, and its token. The `settings` are those of `waiting`."""
    live = design.start(seed, examinee, exclude)
    assert live.next_item is not None
    change, token = waiting(design_id, design, live.seed, examinee, live.next_item.id, live.exclude, **settings)
    return change, live, token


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
) -> tuple[Change, str]:
    """The row of a session whose first item is known, and its token, which is stored only as a hash."""
    token, limit = secrets.token_urlsafe(24), design.delivery.time_limit
    row = {
        "id": secrets.token_hex(12),
        "design_id": design_id,
        "name": design.name,
        "engine_version": ENGINE_VERSION,
        "token_hash": hashed(token),
        "reference": reference,
        "visit": _visit_of(reference, visit),
        "seed": seed,
        "examinee": examinee,
        "exclude": list(exclude),
        "language": offered_language(design, language),
        "return_url": return_url or design.delivery.return_url,
        "time_limit": limit and limit + extra_time,
        "created_at": time.time(),
        "position": 1,
        "pending": first_item,
        **dict.fromkeys(("started_at", "deadline", "finished_at", "result", "previous")),
    }
    return Change(row), token


def _visit_of(reference: str | None, visit: str | None) -> str | None:
    if visit is None:
        return None
    if not (reference or "").strip() or reference == TRIAL:
        raise DesignError(f"A visit needs a reference other than {TRIAL}, by which its earlier result is found.")
    return visit_label(visit)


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


def events_of(record: Record) -> list[Event]:
    return [Event(event["kind"], event["item"], event["category"]) for event in record.events]


def restart(design: Design, row: Row) -> Session:
    previous = row["previous"] and row["previous"]["estimates"]
    return design.start(row["seed"], row["examinee"], row["exclude"], previous)


def with_clock_running(row: Row, now: float) -> Row:
    if row["started_at"] is not None:
        return row
    return row | {"started_at": now, "deadline": row["time_limit"] and now + row["time_limit"]}


def check_reply(design: Design, row: Row, position: int, reply: Reply) -> None:
    if row["pending"] is None:
        raise RefusalError(409, "The test is over.")
    if (position, reply.item) != (row["position"], row["pending"]):
        if row["started_at"] is None:  # Nothing about the first item is told before the clock runs.
            raise RefusalError(409, "The test has not begun. GET the session for its first item, and answer that.")
        raise RefusalError(409, f"The pending item is {row['pending']}, at position {row['position']}.")
    item = design.bank.item(reply.item)
    for name, value, count in (("response", reply.response, item.choices), ("score", reply.score, item.categories)):
        if value is not None and not 0 <= value < count:
            raise RefusalError(422, f"{name} must be from 0 to {count - 1}.")
    if reply.response is None and reply.score is None and design.delivery.skip == "no":
        raise RefusalError(422, "This test allows no skips.")


def advance(
    design: Design, record: Record, live: Session | None, reply: Reply | None, now: float
) -> tuple[Change, Session]:
    """The change that a reply makes, or the time running out if there is none."""
    live = live or restart(design, record.row).resume(events_of(record), record.row["pending"])
    if reply is None:
        live.time_out()
    elif reply.response is not None:
        live.answer(reply.item, design.bank.item(reply.item).category(reply.response))
    elif reply.score is not None:
        live.answer(reply.item, reply.score)
    else:
        live.skip(reply.item)
    was = record.row["position"]
    event = {
        "session_id": record.row["id"],
        "position": was,
        **vars(live.events[-1]),
        "response": reply and reply.response,
    }
    row = with_clock_running(record.row, now) | {"position": was + 1, "pending": live.next_item and live.next_item.id}
    if live.result:
        row |= {"finished_at": now, "deadline": None, "result": as_stored(live.result)}
    return Change(row, was, event | _running_estimates(design, live) | {"at": now}), live


def as_stored(result: Result) -> Row:
    """It has `traits` only if the bank has several."""
    whole = _finite_fields(result)
    traits = {name: _finite_fields(trait) for name, trait in whole.pop("traits").items()}
    return whole | {"traits": traits} if traits else whole


def _finite_fields(result: Result | TraitResult) -> Row:
    return {name: finite(value) for name, value in vars(result).items() if name != "answers"}


def measured_traits(design: Design) -> dict[str, Stopping]:
    """The rule and cuts of each by its name, or nothing if the bank has one trait."""
    arm = design._own_arm
    return dict(zip(arm.plan.measured.names, arm.stopping.traits, strict=True)) if arm.plan.measured else {}


def _running_estimates(design: Design, live: Session) -> Row:
    """As in a result, the whole test has an estimate only if one trait is measured."""
    trace, names = live.trace, measured_traits(design)
    pairs = zip(trace.theta.ravel().tolist(), trace.se.ravel().tolist(), strict=True)
    estimates = [{"theta": theta, "se": finite(se)} for theta, se in pairs]
    whole = estimates[0] if len(estimates) == 1 else {"theta": None, "se": None}
    return whole | {"traits": dict(zip(names, estimates, strict=True)) if names else None}
