"""Instructions, passages and questions as the items of a FHIR Questionnaire."""

from collections.abc import Mapping
from itertools import groupby

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from stopwise.design.design import Design
from stopwise.server.fhir.resources import CORE, resource_id
from stopwise.server.storage.records import Json

INSTRUCTIONS, PASSAGE, PASSAGE_TEXT = "stopwise-instructions", "stopwise-passage", "stopwise-passage-text"
_CLIENTS_MARKDOWN = MarkdownIt("commonmark").enable("table")
_AS_INSTRUCTIONS = {
    "url": f"{CORE}/questionnaire-displayCategory",
    "valueCodeableConcept": {
        "coding": [{"system": "http://hl7.org/fhir/questionnaire-display-category", "code": "instructions"}]
    },
}
# A drop-down shows the chosen option as plain text, in which the formulas x^2 and x_2 both read x2.
_AS_RADIO_BUTTONS = {
    "url": f"{CORE}/questionnaire-itemControl",
    "valueCodeableConcept": {
        "coding": [{"system": "http://hl7.org/fhir/questionnaire-item-control", "code": "radio-button"}]
    },
}
_ONE_ON_EACH_LINE = {"url": f"{CORE}/questionnaire-choiceOrientation", "valueCode": "vertical"}


class Form:
    """A design's wording in one language."""

    def __init__(self, design: Design, language: str, base: str) -> None:
        self.option_system = f"{base}/CodeSystem/{resource_id(design.name)}-options"
        self._wording, self._required = design.presentation(language), design.delivery.skip == "no"

    def items(self, chosen: Mapping[str, int | None], current: str | None) -> tuple[list[Json], list[Json]]:
        """The items for the Questionnaire and those for the response, which nest alike.

        Only the current question and its passage have their pictures. The client sends everything back each time, so
        its requests would otherwise outgrow the limit in the middle of a test.
        """
        questions: list[Json] = []
        answers: list[Json] = []
        if text := self._wording.instructions:
            script = {"language": self._wording.language, "direction": self._wording.direction}
            words = _words("text", text, self._wording.instructions_html, script, pictures=True)
            questions.append({"extension": [_AS_INSTRUCTIONS], "linkId": INSTRUCTIONS, "type": "display", **words})
        shown = [self._wording.item(id) for id in [*chosen, current] if id is not None]
        groups = 0
        for passage, members in groupby(shown, lambda item: item["passage"]):
            run = {item["id"]: self._question(item, pictures=item["id"] == current) for item in members}
            asked = list(run.values())
            given = [_answer(run[id], option) for id in run if (option := chosen.get(id)) is not None]
            if passage:
                groups += 1
                asked = [self._group(groups, passage, asked, pictures=current in run)]
                given = [{"linkId": asked[0]["linkId"], "item": given}] if given else []
            questions += asked
            answers += given
        return questions, answers

    def _group(self, number: int, passage: Json, questions: list[Json], pictures: bool) -> Json:
        words = _words("text", passage["text"], passage["html"], passage, pictures)
        return {
            "linkId": f"{PASSAGE}.{number}",
            "text": self._wording.labels["passage"] or str(number),
            "type": "group",
            "required": self._required,
            "item": [{"linkId": f"{PASSAGE_TEXT}.{number}", "type": "display", **words}, *questions],
        }

    def _question(self, item: Json, pictures: bool) -> Json:
        html = item["html"] or {}
        labels = item["options"] or [str(index) for index in range(item["choices"])]
        rendered = html.get("options") or [None] * len(labels)
        codings = [
            {
                "system": self.option_system,
                "code": str(index),
                **_words("display", label, rendered[index], item, pictures),
            }
            for index, label in enumerate(labels)
        ]
        return {
            "extension": [_AS_RADIO_BUTTONS, _ONE_ON_EACH_LINE],
            "linkId": item["id"],
            **_words("text", item["text"] or item["id"], html.get("text"), item, pictures),
            "type": "choice",
            "required": self._required,
            "answerOption": [{"valueCoding": coding} for coding in codings],
        }


def _answer(question: Json, option: int) -> Json:
    coding = question["answerOption"][option]["valueCoding"]
    plain = {name: coding[name] for name in ("system", "code", "display")}
    return {"linkId": question["linkId"], "answer": [{"valueCoding": plain}]}


def _words(element: str, text: str, html: str | None, script: Json, pictures: bool) -> Json:
    """A string element, and for Markdown the extensions that say how it looks in `script`'s language and direction."""
    if not html:
        return {element: text}
    page = BeautifulSoup(html, "html.parser")  # It writes HTML back as well-formed XML.
    for formula in page.select("math"):
        formula["xmlns"] = "http://www.w3.org/1998/Math/MathML"
    if not pictures:
        for picture in page.select("img"):
            picture.replace_with(f"[{picture.get('alt', '')}]")
    attributes = f'xmlns="http://www.w3.org/1999/xhtml" lang="{script["language"]}" dir="{script["direction"]}"'
    xhtml = f"<div {attributes}>{page}</div>"
    extensions = [{"url": f"{CORE}/rendering-xhtml", "valueString": xhtml}]
    # A client would lose pictures and formulas, obey a raw tag, and take the stars in 2*3*4 for emphasis.
    if _CLIENTS_MARKDOWN.render(text).strip() in (html, f"<p>{html}</p>"):
        extensions.append({"url": f"{CORE}/rendering-markdown", "valueMarkdown": text})
    return {element: text, f"_{element}": {"extension": extensions}}
