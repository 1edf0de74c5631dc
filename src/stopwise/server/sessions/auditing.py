"""Replaying stored tests to confirm them, and rescoring them without a faulty item.

Table `faults` of `audit`: The tests that differ from their replay. Any makes the exit status 1.
    id, test, reference: The session, its design's name, and your own id for the person. Every table begins with these.
    fault: What differs.

Table `unchecked` of `audit`: The tests that could not be replayed, as when a design's `--plugin` is missing. Any makes
        the exit status 1.
    why: What went wrong.

Table `outdated` of `audit`: The tests that an earlier version stored, which are confirmed but would have another
        result today.
    why: What has changed.
    theta, se, score, score_se, decision: The stored values.
    new_theta, new_se, new_score, new_score_se, new_decision: Today's values.

Table `rescored` of `audit`: The tests that held an item given to `--withdraw`, with the stored and the new values as
        in `outdated`. An incomplete test gets a new score but no decision.

Table `changed_decisions` of `audit`: Those of them that have another decision.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from stopwise._version import ENGINE_VERSION
from stopwise.design.design import Design
from stopwise.errors import DesignError, RuleError, StopwiseError
from stopwise.scale import Scale
from stopwise.server.sessions import first_release
from stopwise.server.sessions.steps import Reply, advance, as_stored, events_of, restart
from stopwise.server.sessions.views import flattened
from stopwise.server.storage.store import Record, Row, Store, UnloadableError, cause_of
from stopwise.session import Session

_TOLERANCE = 1e-6  # Another processor may round differently.
_WIDER_INTERVALS_FROM = 4
_COMPARED = ("theta", "se", "score", "score_se", "decision")


@dataclass
class Audit:
    """What an audit found, with a row for each test concerned.

    Attributes:
        faults: Tests that differ from their replay.
        unchecked: Tests that could not be replayed.
        outdated: Confirmed results of the first release that today's rules would change.
        rescored: Confirmed results that held a withdrawn item. One of several traits has a row for each.
    """

    tests: int = 0
    answers: int = 0
    faults: list[Row] = field(default_factory=list)
    unchecked: list[Row] = field(default_factory=list)
    outdated: list[Row] = field(default_factory=list)
    rescored: list[Row] = field(default_factory=list)

    @property
    def changed_decisions(self) -> list[Row]:
        """The rescored rows whose decision is no longer the stored one."""
        return [row for row in self.rescored if row["new_decision"] != row["decision"]]


class _MismatchError(Exception):
    """The first way in which a stored test differs from what its design, seed and answers give."""


def audit(store: Store, name: str | None = None, withdrawn: Collection[str] = ()) -> Audit:
    """Replay every stored test. The database is left as it is."""
    found, known = Audit(), set[str]()
    for record in (record for page in store.records(name) for record in page):
        found.tests, found.answers = found.tests + 1, found.answers + len(record.events)
        try:
            design = store.design(record.row["design_id"])
        except UnloadableError as error:
            found.unchecked.append(_label(record) | {"why": f"Its design cannot be loaded. {error}"})
            continue
        known |= {id for id in withdrawn if id not in known and id in design.bank.ids}
        try:
            _check(design, record, withdrawn, found)
        except _MismatchError as mismatch:
            engine = record.row["engine_version"]
            note = "" if engine == ENGINE_VERSION else f" It was begun by engine version {engine}."
            found.faults.append(_label(record) | {"fault": f"{mismatch}{note}"})
        except Exception as error:  # A plugin can raise anything.
            found.unchecked.append(_label(record) | {"why": f"Its replay failed. {cause_of(error)}"})
    unknown = set(withdrawn) - known
    if unknown and found.tests and not found.unchecked:
        raise DesignError(f"No stored test's bank has the item {min(unknown)}.")
    return found


def _label(record: Record) -> Row:
    return {"id": record.row["id"], "test": record.row["name"], "reference": record.row["reference"]}


def _check(design: Design, record: Record, withdrawn: Collection[str], found: Audit) -> None:
    today, stored = _replay(design, record), record.row["result"]
    if today is None:
        return
    if why := first_release.wrote(design, stored) and _why_outdated(stored, today):
        found.outdated.append(_label(record) | {"why": why} | _side_by_side(stored, today))
    if set(withdrawn) & set(stored["items"]):
        kept = [event for event in events_of(record) if event.item is not None and event.item not in withdrawn]
        rescored = as_stored(restart(design, record.row).rescore(kept))
        undecided = {} if today["complete"] else {"decision": None}
        for name, trait in rescored.get("traits", {}).items():
            values = _side_by_side(stored["traits"][name], trait | undecided)
            found.rescored.append(_label(record) | {"trait": name} | values)
        if "traits" not in rescored:
            found.rescored.append(_label(record) | _side_by_side(stored, rescored | undecided))


def _restart(design: Design, record: Record) -> Session:
    """Another engine may have settled a tie or assembled a shadow test otherwise, so its choices are tried first."""
    live, row = restart(design, record.row), record.row
    if row["engine_version"] == ENGINE_VERSION:
        return live
    shown = [*(event["item"] for event in record.events), row["pending"]]
    timed_out = any(event["kind"] == "timeout" for event in record.events)
    return live.with_precedent(filter(None, shown), stopped=row["result"] is not None and not timed_out)


def _replay(design: Design, record: Record) -> Row | None:
    """Confirm the stored test, and return its result by today's rules, or None if it has not ended."""
    live = _restart(design, record)
    replayed: Row = record.row | {"position": 1, "pending": live.next_item and live.next_item.id, "result": None}
    for stored in record.events:
        place, timed_out = f"At position {replayed['position']}", stored["kind"] == "timeout"
        if replayed["pending"] is None or (not timed_out and stored["item"] != replayed["pending"]):
            raise _MismatchError(
                f"{place}, {stored['item']} was given, but the design gives {replayed['pending'] or 'no further item'}."
            )
        reply = (
            None
            if timed_out
            else Reply(stored["item"], stored["response"], stored["category"] if stored["kind"] == "answer" else None)
        )
        try:
            change, live = advance(design, Record(replayed), live, reply, stored["at"])
        except RuleError:
            raise  # A rule that fails says nothing about the stored test.
        except StopwiseError as error:
            raise _MismatchError(f"{place}: {error}") from None
        if differing := _difference(stored, change.event or {}):
            raise _MismatchError(f"{place}, {differing}")
        replayed = change.row
    today: Row | None = replayed["result"]
    kept, expected = record.row["result"] or {}, today or {}
    if today is None and record.row["result"] is not None:
        raise _MismatchError("At the end, a result is stored, but the replay has not ended.")
    if today and first_release.wrote(design, kept):
        expected = first_release.result_of(design, live, today)
    elif today and record.row["engine_version"] < _WIDER_INTERVALS_FROM and _difference(kept, today):
        expected = _with_plain_intervals(today, design.reporting_scale)
    progress = {name: replayed[name] for name in ("position", "pending")}
    if differing := _difference(record.row, progress) or _difference(kept, expected):
        raise _MismatchError(f"At the end, {differing}")
    return today


def _with_plain_intervals(result: Row, scale: Scale) -> Row:
    """As earlier engines gave them, from the standard error alone."""
    traits = {name: _with_plain_intervals(each, scale) for name, each in result.get("traits", {}).items()}
    scores = {} if result["se"] is None else scale.scores(result["theta"], result["se"])
    return result | scores | {"traits": traits}


def _difference(stored: Row, replayed: Row) -> str | None:
    traits = [list(row.get("traits") or ()) for row in (stored, replayed)]
    if traits[0] != traits[1]:
        return f"the stored traits are {traits[0]}, but the replay gives {traits[1]}."
    stored = flattened(stored)
    for name, value in flattened(replayed).items():
        kept = stored.get(name)
        close = (
            isinstance(value, float)
            and isinstance(kept, float)
            and math.isclose(value, kept, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        )
        if value != kept and not close:
            return f"the stored {name} is {kept}, but the replay gives {value}."
    return None


def _why_outdated(stored: Row, today: Row) -> str | None:
    causes = []
    if not today["complete"]:
        causes.append(f"incomplete ({today['reason']})")
    if today["length"] and _difference(stored, {"se": today["se"]}):
        causes.append("ML standard error")
    return "; ".join(causes) or None


def _side_by_side(stored: Row, new: Row) -> Row:
    return {name: stored[name] for name in _COMPARED} | {f"new_{name}": new[name] for name in _COMPARED}
