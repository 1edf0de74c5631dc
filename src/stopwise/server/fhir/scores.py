"""A result as FHIR has it: a read-only question and its answer for each score."""

from collections.abc import Iterator
from urllib.parse import quote

from stopwise.design.design import Design
from stopwise.result import Result, TraitResult
from stopwise.server.fhir.resources import CORE, Resource
from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.steps import finite

SCORES = {
    "stopwise-theta": "Theta",
    "stopwise-se": "Standard error of theta",
    "stopwise-score": "Score",
    "stopwise-score-se": "Standard error of the score",
    "stopwise-decision": "Cut scores reached",
    "stopwise-side": "Decision",
    "stopwise-score-disagrees": "The score lies on the other side of a cut from the decision",
}
_TYPES = {float: "decimal", int: "integer", bool: "boolean", str: "string"}
_HIDDEN = {"url": f"{CORE}/questionnaire-hidden", "valueBoolean": True}


def score_items(design: Design, result: Result | None) -> tuple[list[Resource], list[Resource]]:
    """The items for the Questionnaire, and those for the response."""
    questions: list[Resource] = []
    answers: list[Resource] = []
    for linkId, text, value, shown_to_examinee in _scores(design, result):
        hidden = {} if shown_to_examinee else {"extension": [_HIDDEN]}
        kind = _TYPES[type(value)]
        questions.append({**hidden, "linkId": linkId, "text": text, "type": kind, "readOnly": True})
        answers.append({"linkId": linkId, "answer": [{f"value{kind.title()}": value}]})
    return questions, answers


def _scores(design: Design, result: Result | None) -> Iterator[tuple[str, str, float | str, bool]]:
    """The linkId, text and value of each score that the client gets, and whether it may show that to the examinee."""
    if result is None:
        return
    if not result.traits:
        yield from _scores_of_trait(design, result)
    for name, trait in result.traits.items():
        for linkId, text, value, shown in _scores_of_trait(design, trait):
            yield f"{linkId}.{quote(name, safe='')}", f"{name}: {text}", value, shown


def _scores_of_trait(design: Design, result: Result | TraitResult) -> Iterator[tuple[str, str, float | str, bool]]:
    show = design.delivery.show_score
    numbers = (result.theta, result.se, result.score, result.score_se)
    values = [(finite(number), show and not result.score_disagrees) for number in numbers]
    values += [(result.decision, show), (result.side, show), (result.score_disagrees or None, False)]
    for linkId, (value, shown) in zip(SCORES, values, strict=True):
        # A clinic's system needs a questionnaire's hidden score, but an exam's client may be the candidate's own.
        if value is not None and (shown or kind_of(design) != "exam"):
            text = f"Score ({design.reporting_scale})" if linkId == "stopwise-score" else SCORES[linkId]
            yield linkId, text, round(value, 6) if isinstance(value, float) else value, shown
