"""A result as FHIR has it: a read-only question and its answer for each score."""

from urllib.parse import quote

from stopwise.design.design import Design
from stopwise.result import Result
from stopwise.server.fhir.resources import CORE
from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.steps import as_stored, each_score
from stopwise.server.sessions.views import alerts_shown, is_incomplete_exam
from stopwise.server.storage.records import Json

SCORES = {
    "stopwise-theta": "Theta",
    "stopwise-se": "Standard error of theta",
    "stopwise-score": "Score",
    "stopwise-score-se": "Standard error of the score",
    "stopwise-decision": "Cut scores reached",
    "stopwise-side": "Decision",
    "stopwise-score-disagrees": "The score lies on the other side of a cut from the decision",
}
ALERTS = "stopwise-alerts"
_TYPES = {float: "decimal", int: "integer", bool: "boolean", str: "string"}
_HIDDEN = {"url": f"{CORE}/questionnaire-hidden", "valueBoolean": True}


def score_items(design: Design, result: Result) -> tuple[list[Json], list[Json]]:
    """The items for the Questionnaire, and those for the response."""
    questions, answers = [], []
    stored, texts = as_stored(result), SCORES | {"stopwise-score": f"Score ({design.reporting_scale})"}
    for trait, scores in each_score(design, stored).items():
        disagrees = scores["score_disagrees"] = scores["score_disagrees"] or None
        for linkId, text in texts.items():
            field = linkId.removeprefix("stopwise-").replace("-", "_")
            value, shown = (
                scores[field],
                design.delivery.show_score
                and (field in ("decision", "side") or not (disagrees or is_incomplete_exam(design, stored))),
            )
            # A clinic's system needs a questionnaire's hidden score, but an exam's client may be the candidate's own.
            if value is None or (not shown and kind_of(design) == "exam"):
                continue
            if trait is not None:
                linkId, text = f"{linkId}.{quote(trait, safe='')}", f"{trait}: {text}"
            kind, hidden = _TYPES[type(value)], {} if shown else {"extension": [_HIDDEN]}
            questions.append({**hidden, "linkId": linkId, "text": text, "type": kind, "readOnly": True})
            answer = {f"value{kind.title()}": round(value, 6) if kind == "decimal" else value}
            answers.append({"linkId": linkId, "answer": [answer]})
    return questions, answers


def add_alerts(design: Design, language: str, names: list[str], questions: list[Json], answers: list[Json]) -> None:
    """Their messages come before the last question. A clinic's system also gets their names, as it does a score."""
    questions[-1:-1] = [
        {"linkId": f"{ALERTS}.{number}", "type": "display", "text": alert["message"]}
        for number, alert in enumerate(alerts_shown(design.presentation(language), names), start=1)
    ]
    if names and kind_of(design) != "exam":
        hidden = {"extension": [_HIDDEN], "readOnly": True, "repeats": True}
        questions.insert(0, {**hidden, "linkId": ALERTS, "text": "Alerts", "type": "string"})
        answers.insert(0, {"linkId": ALERTS, "answer": [{"valueString": name} for name in names]})
