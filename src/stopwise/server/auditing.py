"""Replaying stored tests to confirm them, and rescoring them without a faulty item."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from stopwise._version import ENGINE_VERSION
from stopwise.api.design import Design
from stopwise.errors import DesignError, StopwiseError
from stopwise.server.sittings import Reply, advance, events_of, finite, restart
from stopwise.server.store import Record, Row, Store
from stopwise.session import Event

_TOLERANCE = 1e-6  # Another processor may round differently.


@dataclass
class Audit:
    tests: int = 0
    answers: int = 0
    faults: list[dict[str, Any]] = field(default_factory=list)
    rescored: list[dict[str, Any]] = field(default_factory=list)


def audit(store: Store, name: str | None = None, withdrawn: Collection[str] = ()) -> Audit:
    """Replay every stored test. The database is left as it is."""
    found, known = Audit(), set[str]()
    for record in (record for page in store.records(name) for record in page):
        design, row = store.design(record.row["design_id"]), record.row
        found.tests, found.answers = found.tests + 1, found.answers + len(record.events)
        known |= {id for id in withdrawn if id not in known and id in design.bank.ids}
        label = {"id": row["id"], "test": row["name"], "reference": row["reference"]}
        if fault := first_fault(design, record):
            other_engine = f" It was given by engine version {row['engine_version']}." * (
                row["engine_version"] != ENGINE_VERSION
            )
            found.faults.append(label | {"fault": fault + other_engine})
        elif row["result"] and set(withdrawn) & set(row["result"]["items"]):
            found.rescored.append(label | _rescored(design, record, withdrawn))
    if unknown := set(withdrawn) - known:
        raise DesignError(f"No stored test's bank has the item {min(unknown)}.")
    return found


def first_fault(design: Design, record: Record) -> str | None:
    """The first way in which the stored test differs from what its design, seed and answers give."""
    live = restart(design, record.row)
    replayed: Row = record.row | {"position": 1, "pending": live.next_item and live.next_item.id, "result": None}
    for stored in record.events:
        place, timed_out = f"At position {replayed['position']}", stored["kind"] == "timeout"
        if replayed["pending"] is None or (not timed_out and stored["item"] != replayed["pending"]):
            return (
                f"{place}, {stored['item']} was given, but the design gives {replayed['pending'] or 'no further item'}."
            )
        reply = (
            None
            if timed_out
            else Reply(stored["item"], stored["response"], stored["category"] if stored["kind"] == "answer" else None)
        )
        try:
            change, live = advance(design, Record(replayed), live, reply, stored["at"])
        except StopwiseError as error:
            return f"{place}: {error}"
        if differing := _difference(stored, change.event or {}):
            return f"{place}, {differing}"
        replayed = change.row
    progress = {name: replayed[name] for name in ("position", "pending")}
    differing = _difference(record.row, progress) or _difference(
        record.row["result"] or {}, replayed["result"] or {"reason": None}
    )
    return differing and f"At the end, {differing}"


def _difference(stored: dict[str, Any], replayed: dict[str, Any]) -> str | None:
    for name, value in replayed.items():
        kept = stored.get(name)
        close = (
            isinstance(value, float)
            and isinstance(kept, float)
            and math.isclose(value, kept, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        )
        if value != kept and not close:
            return f"the stored {name} is {kept}, but the replay gives {value}."
    return None


def _rescored(design: Design, record: Record, withdrawn: Collection[str]) -> dict[str, Any]:
    kept = [event for event in events_of(record) if event.item is not None and event.item not in withdrawn]
    result = restart(design, record.row).resume([*kept, Event("timeout")]).result
    names = ("theta", "se", "score", "decision")
    new = {f"new_{name}": finite(getattr(result, name)) if result and result.length else None for name in names}
    return {name: record.row["result"][name] for name in names} | new
