"""What each kind of reader is shown of a stored session."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import BaseModel

from stopwise.design.design import Design
from stopwise.design.wording.presentation import Presentation
from stopwise.server.sessions import fields
from stopwise.server.sessions.explaining import Explainer
from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.urls import return_address
from stopwise.server.storage.indexed_columns import status
from stopwise.server.storage.records import Json, Record, SessionRow
from stopwise.session import in_force, undos_left

_MOMENTS = ("created_at", "started_at", "finished_at", "opens_at", "closes_at", "cancelled_at")
_NUMBERS = ("theta", "se", "score", "score_se", "score_lower", "score_upper")
# The scored items would give the pretest items away. A change would give away the earlier score, which the holder of
# this link may never have been meant to see.
_FOR_THE_OPERATOR = {"items", "score_disagrees", "alerts", "always"}.union(
    fields.ChangeFields.model_fields, fields.BaselineFields.model_fields, fields.VisitFields.model_fields
)


def state(design: Design, row: Record, operator: bool) -> Json:
    """All that an examinee may see. It holds no key, no parameter, and no running score."""
    item = None if row.shut or row.cancelled_at else row.pending
    result = result_shown(design, row, operator) if row.result else None
    answers = row.answers_in_force()
    earlier = [event.response for event in row.events if event.item == item and event.kind != "undo"]
    return {
        "id": row.id,
        "status": status(row),
        "position": row.position - ((row.result or {}).get("forfeited") or 0),
        "item": item and design.presentation(row.language).item(item),
        "result": result,
        "explanation_html": Explainer(design, row.language).render("end.html", row=row, result=result)
        if row.result and not operator
        else None,
        "finished_at": moment(row.finished_at),
        "question": len(answers) + 1,
        "answered": sum(answer.category is not None for answer in answers),
        "undos_left": undos_left(row.events) if item and design._goes_back else 0,
        "earlier_response": earlier[-1] if earlier else None,
        "alerts": alerts_shown(design.presentation(row.language), row.alerts or (), operator),
        "time_limit": row.time_limit,
        "seconds_left": row.deadline and max(row.deadline - time.time(), 0),
        "timed_out": row.timed_out,
        "return_url": return_address(row) if row.result else None,
    }


def alerts_shown(wording: Presentation, names: Iterable[str], operator: bool = False) -> list[Json]:
    """An examinee gets each message once, and nothing that tells which alert it came from."""
    if operator:
        return [{"name": name, **wording.alert(name)} for name in names]
    return list({alert["message"]: alert for alert in map(wording.alert, names) if alert["message"]}.values())


def result_shown(design: Design, row: SessionRow, operator: bool) -> Json | None:
    """An ended test's result, without what that reader may not see."""
    if operator:
        return _as(fields.Score, _values(row), fields.TraitScore)
    return examinees_result(design, row) if design.delivery.show_score else None


def examinees_result(design: Design, row: SessionRow) -> Json:
    """As it is put to the examinee, under `show_score` or in a report that the operator hands over."""
    result = _as(fields.Score, _values(row), fields.TraitScore)

    def for_the_examinee(score: Json, disagrees: bool) -> Json:
        shown = {name: value for name, value in score.items() if name not in _FOR_THE_OPERATOR}
        if row.previous and result["complete"]:
            shown["reason"] = "finished"  # Any other would tell of a change, if only by not being the rule for one.
        if result.get("forfeited"):  # Answers that nobody gave say nothing of where the true score lies.
            shown |= {"score_lower": None, "score_upper": None}
        return shown | dict.fromkeys(_NUMBERS) if disagrees or is_incomplete_exam(design, result) else shown

    for name, trait in result.get("traits", {}).items():
        result["traits"][name] = for_the_examinee(trait, trait["score_disagrees"])
    decision = result["decision"]  # The first release did not store whether the score disagrees.
    return for_the_examinee(
        result, decision is not None and decision != design._own_arm.stopping.level_of(result["theta"])
    )


def is_incomplete_exam(design: Design, result: Json) -> bool:
    """Its score is kept from the candidate, who could have skipped all but the easy items."""
    return result["complete"] is False and kind_of(design) != "questionnaire"


def result_row(row: SessionRow) -> Json:
    """The row must have been through `visits.reported`, or its change is the one that it ran with."""
    times: Json = {name: moment(getattr(row, name)) for name in _MOMENTS}
    times |= {"time_limit": row.time_limit, "extra_time": row.extra_time}
    return _as(fields.ResultRow, _values(row) | times, fields.TraitScore)


def answer_rows(record: Record) -> list[Json]:
    """A row per event, with the estimate after it and the seconds since the one before."""
    rows, before = [], record.started_at or 0
    about = identity(record) | {"status": status(record), "visit": record.visit}
    counting = {event.position for event in in_force(record.events)}
    for event in record.events:
        kind = event.kind if event.position in counting or event.kind == "undo" else "taken_back"
        told = {"kind": kind, "at": moment(event.at), "seconds": round(event.at - before, 3)}
        rows.append(_as(fields.Step, about | vars(event) | told, fields.Estimate))
        before = event.at
    return rows


def identity(row: SessionRow) -> Json:
    return {"id": row.id, "test": row.name, "reference": row.reference}


def _values(row: SessionRow) -> Json:
    values = {name: getattr(row, name) for name in ("seed", "examinee", "design_id", "language", "visit", "attempt")}
    values.update(alerts=row.alerts or [], always=row.always or {})
    if earlier := row.previous:
        values.update(previous_id=earlier["id"], previous_visit=earlier["visit"], not_compared=earlier["not_compared"])
    return values | identity(row) | {"status": status(row)} | (row.result or {})


def _as(model: type[BaseModel], values: Json, of_trait: type[BaseModel]) -> Json:
    """The model's fields, with null for what was not stored. A bank of one trait gives no `traits`."""
    shown = {name: values.get(name) for name in model.model_fields}
    if traits := shown.pop("traits", None):
        shown["traits"] = {name: _as(of_trait, trait, of_trait) for name, trait in traits.items()}
    return shown


def flattened(row: Json) -> Json:
    """With a field such as `theta.anxiety` for each trait's. No field has a dot, so no trait's name can clash."""
    whole = dict(row)
    traits, always = (whole.pop(name, None) or {} for name in ("traits", "always"))
    whole |= {f"always.{id}": answer or "unanswered" for id, answer in always.items()}
    return whole | {f"{field}.{name}": value for name, trait in traits.items() for field, value in trait.items()}


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
