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
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from stopwise._version import ENGINE_VERSION
from stopwise.design.design import Design
from stopwise.errors import DesignError, RuleError, StopwiseError
from stopwise.progress import working
from stopwise.scale import Scale
from stopwise.server.sessions.steps import Reply, advance, as_stored, each_score, finite, pending_in, restart
from stopwise.server.sessions.views import flattened, identity
from stopwise.server.storage.records import Json, Record, StoredEvent
from stopwise.server.storage.store import Store, UnloadableError, cause_of
from stopwise.session import Session, in_force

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
    faults: list[Json] = field(default_factory=list)
    unchecked: list[Json] = field(default_factory=list)
    outdated: list[Json] = field(default_factory=list)
    rescored: list[Json] = field(default_factory=list)

    @property
    def changed_decisions(self) -> list[Json]:
        """The rescored rows whose decision is no longer the stored one."""
        return [row for row in self.rescored if row["new_decision"] != row["decision"]]


class _MismatchError(Exception):
    """The first way in which a stored test differs from what its design, seed and answers give."""


@working("replaying the tests")
def audit(store: Store, name: str | None = None, withdrawn: Collection[str] = ()) -> Audit:
    """Replay every stored test. The database is left as it is."""
    found, known = Audit(), set[str]()
    for record in chain.from_iterable(store.records(name)):
        found.tests += 1
        found.answers += len(record.events)
        try:
            design = store.design(record.design_id)
        except UnloadableError as error:
            found.unchecked.append(identity(record) | {"why": f"Its design cannot be loaded. {error}"})
            continue
        known |= {id for id in withdrawn if id not in known and id in design.bank.ids}
        try:
            _check(design, record, withdrawn, found)
        except _MismatchError as mismatch:
            engine = record.engine_version
            note = "" if engine == ENGINE_VERSION else f" It was begun by engine version {engine}."
            found.faults.append(identity(record) | {"fault": f"{mismatch}{note}"})
        except Exception as error:  # A plugin can raise anything.
            found.unchecked.append(identity(record) | {"why": f"Its replay failed. {cause_of(error)}"})
    unknown = set(withdrawn) - known
    if unknown and found.tests and not found.unchecked:
        raise DesignError(f"No stored test's bank has the item {min(unknown)}.")
    return found


def _check(design: Design, record: Record, withdrawn: Collection[str], found: Audit) -> None:
    stored, today = record.result, _replay(design, record)
    if len(final := in_force(record.events)) < len(record.events):
        # Alerts apart, it must equal a test that was given only the final answers.
        events = tuple(replace(event, position=place) for place, event in enumerate(final, start=1))
        alerts = design._alerts.raised(events, restart(design, record).resume(events).result) or None
        _replay(design, replace(record, events=events, position=len(events) + 1, alerts=alerts))
    if stored is None or today is None or record.cancelled_at:
        return
    if why := _is_of_first_release(design, stored) and _why_outdated(stored, today):
        found.outdated.append(identity(record) | {"why": why} | _side_by_side(stored, today))
    if set(withdrawn) & set(stored["items"]):
        kept = [answer for answer in record.answers_in_force(forfeits=True) if answer.item not in withdrawn]
        rescored = as_stored(restart(design, record).rescore(kept))
        undecided = {} if today["complete"] else {"decision": None}
        for name, new in each_score(design, rescored).items():
            trait, old = ({}, stored) if name is None else ({"trait": name}, stored["traits"][name])
            found.rescored.append(identity(record) | trait | _side_by_side(old, new | undecided))


def _replay(design: Design, record: Record) -> Json | None:
    """Confirm the stored test, and return its result by today's rules, or None if it has not ended."""
    live = restart(design, record)
    if record.engine_version != ENGINE_VERSION:
        # Another engine may have settled a tie or assembled a shadow test otherwise, so its choices are tried first.
        shown = [*(answer.item for answer in record.answers_in_force(forfeits=True)), record.pending]
        live.with_precedent(filter(None, shown), stopped=record.result is not None and not record.timed_out)
    always = dict.fromkeys(design.always) or None
    replayed = replace(record, position=1, pending=pending_in(live), result=None, events=(), alerts=None, always=always)
    for number, event in enumerate(record.events):
        place, timed_out = f"At position {number + 1}", event.kind == "timeout"
        if number < len(replayed.events):  # A forfeit, which was replayed with its time-out.
            _confirm(place, event, replayed.events[number])
            continue
        if replayed.pending is None or (event.kind not in ("timeout", "undo") and event.item != replayed.pending):
            raise _MismatchError(
                f"{place}, {event.item} was given, but the design gives {replayed.pending or 'no further item'}."
            )
        score = event.category if event.kind == "answer" else None
        reply = Reply(replayed.pending, event.response, score, undo=event.kind == "undo")
        try:
            replayed, live = advance(design, replayed, live, None if timed_out else reply, event.at)
        except RuleError:
            raise  # A rule that fails says nothing about the stored test.
        except StopwiseError as error:
            raise _MismatchError(f"{place}: {error}") from None
        _confirm(place, event, replayed.events[number])
    if len(replayed.events) > len(record.events):
        raise _MismatchError("At the end, some of the forfeits are not stored.")
    today = replayed.result
    kept, expected = record.result or {}, today or {}
    if today is None and record.result is not None:
        raise _MismatchError("At the end, a result is stored, but the replay has not ended.")
    if today and _is_of_first_release(design, kept):
        expected = _as_first_release(design, live, today)
    elif today and record.engine_version < _WIDER_INTERVALS_FROM and _difference(kept, today):
        expected = _with_plain_intervals(today, design.reporting_scale)
    progress = {name: getattr(replayed, name) for name in ("position", "pending", "alerts", "always")}
    if differing := _difference(vars(record), progress) or _difference(kept, expected):
        raise _MismatchError(f"At the end, {differing}")
    return today


def _confirm(place: str, stored: StoredEvent, replayed: StoredEvent) -> None:
    if differing := _difference(vars(stored), vars(replayed)):
        raise _MismatchError(f"{place}, {differing}")


def _is_of_first_release(design: Design, result: Json) -> bool:
    return "complete" not in result and design.bank.structure is None


def _as_first_release(design: Design, live: Session, today: Json) -> Json:
    """What the first release stored for the test that has ended as `live`, with the result `today`.

    It scored a test without answers, decided on an incomplete one, and kept the fallback's standard error when it
    moved the ML estimate of unmixed answers.
    """
    plan, stopping = design._own_arm.plan, design._own_arm.stopping
    theta, se, decision = today["theta"] if live.length else live.theta, live.se, today["decision"]
    if live.length and plan.final_estimator:
        codes = design.bank.items.first_code[live.trace.items.T] + live.trace.responses.T
        se = float(plan.final_estimator.score(codes.astype(np.int32, order="C"))[1][0])
    if live.length and stopping.cuts and not today["complete"]:
        decider = stopping.decider
        levels = stopping.level_of(np.array([theta])) if decider is None else decider.decide(live.trace)
        decision = int(levels[0])
    scores = design.reporting_scale.scores(theta, se)
    numbers = {"theta": theta, "se": finite(se), "score": scores["score"], "score_se": finite(scores["score_se"])}
    unchanged = {name: today[name] for name in ("length", "items", "reason", "responses")}
    return numbers | unchanged | {"decision": decision}


def _with_plain_intervals(result: Json, scale: Scale) -> Json:
    """As earlier engines gave them, from the standard error alone."""
    traits = {name: _with_plain_intervals(each, scale) for name, each in result.get("traits", {}).items()}
    scores = {} if result["se"] is None else scale.scores(result["theta"], result["se"])
    return result | scores | {"traits": traits}


def _difference(stored: Json, replayed: Json) -> str | None:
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


def _why_outdated(stored: Json, today: Json) -> str | None:
    causes = []
    if not today["complete"]:
        causes.append(f"incomplete ({today['reason']})")
    if today["length"] and _difference(stored, {"se": today["se"]}):
        causes.append("ML standard error")
    return "; ".join(causes) or None


def _side_by_side(stored: Json, new: Json) -> Json:
    return {name: stored[name] for name in _COMPARED} | {f"new_{name}": new[name] for name in _COMPARED}
