"""Instructions, languages, passages and Markdown reach a FHIR client."""

import json
from xml.etree import ElementTree

import polars as pl
import pytest

import stopwise as sw
from stopwise.server.fhir.resources import language_for
from tests.helpers import made_up_items, take
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, assert_r4, assert_valid, newest, opening

DRAWING = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><circle r="4"/></svg>'
FRENCH = {"fr": {"title": "Lecture", "instructions": "Lisez bien.", "labels": {"passage": "Texte"}}}


def reading(folder, text="Why?", options="no|yes", passage="A story.", **delivery):
    """A made-up exam, given in order: Q1 and Q2 on one passage, Q3 on none, and Q4 on the first again."""
    items = made_up_items("logistic", 4).with_columns(
        passage=pl.Series(["P1", "P1", None, "P1"]),
        text=pl.lit(text),
        options=pl.lit(options),
        key=pl.lit("B"),
        text_fr=pl.lit("Pourquoi ?"),
        options_fr=pl.lit("|".join(["non", "oui", "parfois", "jamais"][: options.count("|") + 1])),
    )
    items.write_csv(folder / "bank.csv")
    pl.DataFrame({"id": "P1", "text": passage, "text_fr": "Un conte."}).write_csv(folder / "passages.csv")
    (folder / "circle.svg").write_text(DRAWING)
    delivery = {"title": "Reading", "instructions": "Read well.\nThen answer.", "languages": FRENCH} | delivery
    return sw.Design(
        sw.read_bank(folder / "bank.csv", passages=folder / "passages.csv"),
        name="exam",
        stop="items(4)",
        first_items=["Q1", "Q2", "Q3", "Q4"],
        delivery=sw.Delivery(fhir=True, show_score=True, **delivery),
    )


def post(client, resource, **headers):
    reply = client.post(NEXT, headers=HEADERS | headers, json=resource)
    assert reply.status_code == 200, reply.text
    return reply.json()


def whole_test(client, **first):
    replies = [post(client, opening(id="exam") | first)]
    while replies[-1]["status"] == "in-progress":
        replies.append(post(client, answered(replies[-1], 1)))
    return replies


def outline(items):
    return [{item["linkId"]: outline(item["item"])} if "item" in item else item["linkId"] for item in items]


def renderings(element):
    return {
        each["url"].rpartition("-")[2]: each.get("valueString") or each["valueMarkdown"]
        for each in element["extension"]
    }


def test_instructions_come_first_and_passages_hold_their_questions(serve, tmp_path):
    design = reading(tmp_path)
    client = serve(design)
    first, *_, last = replies = whole_test(client)
    instructions, group = first["contained"][0]["item"]
    assert (instructions["type"], instructions["text"]) == ("display", "Read well.\nThen answer.")
    assert [item["text"] for item in group["item"]] == ["A story.", "Why?"]
    assert outline(last["contained"][0]["item"][1:4]) == [
        {"stopwise-passage.1": ["stopwise-passage-text.1", "Q1", "Q2"]},
        "Q3",
        {"stopwise-passage.2": ["stopwise-passage-text.2", "Q4"]},
    ]
    assert outline(last["item"][:3]) == [{"stopwise-passage.1": ["Q1", "Q2"]}, "Q3", {"stopwise-passage.2": ["Q4"]}]
    assert last["item"][3]["answer"] == [{"valueDecimal": round(take(design.start(), lambda item: 1).theta, 6)}]
    assert post(client, last)["item"] == last["item"] and "rendering" not in json.dumps(replies)
    assert_valid(replies, client)


def test_a_skipped_passage_leaves_no_empty_group_of_answers(serve, tmp_path):
    client = serve(reading(tmp_path, skip="missing"))
    second = post(client, post(client, opening(id="exam")))
    assert newest(second)["linkId"] == "Q2" and "item" not in second


def test_the_language_is_kept_and_changes_no_score(serve, tmp_path):
    client = serve(reading(tmp_path))
    english, french = whole_test(client), whole_test(client, language="fr-CA")
    assert {(each["language"], each["contained"][0]["language"]) for each in french} == {("fr", "fr")}
    instructions, group = french[0]["contained"][0]["item"]
    assert [item["text"] for item in (instructions, group, *group["item"])] == [
        "Lisez bien.",
        "Texte",
        "Un conte.",
        "Pourquoi ?",
    ]
    assert english[0]["language"] == "en" and french[-1]["item"][3:] == english[-1]["item"][3:]

    rebuilt = french[0] | {"language": "en", "item": answered(english[0], 1)["item"]}
    reply = post(client, rebuilt, **{"Accept-Language": "en"})
    assert (reply["language"], reply["item"][0]["item"][0]["answer"][0]["valueCoding"]["display"]) == ("fr", "oui")


def test_a_client_finds_and_chooses_a_language(serve, tmp_path):
    client = serve(reading(tmp_path))
    found = client.get("/fhir/Questionnaire/exam", headers=HEADERS | {"Accept-Language": "de, fr;q=0.5"}).json()
    assert (found["language"], found["title"]) == ("fr", "Lecture")
    assert found["_title"]["extension"][0]["extension"] == [
        {"url": "lang", "valueCode": "en"},
        {"url": "content", "valueString": "Reading"},
    ]
    assert_valid([found], client)
    assert post(client, opening(**found))["language"] == "fr"
    assert post(client, opening(**found) | {"language": "en"})["language"] == "en"
    assert post(client, opening(id="exam"), **{"Accept-Language": "fr"})["language"] == "fr"
    refused = client.post(NEXT, headers=HEADERS, json=opening(id="exam") | {"language": "de"})
    assert refused.status_code == 422 and "only in en, fr" in refused.text


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", "en"),
        ("de", "en"),
        ("FR-be", "fr-BE"),
        ("fr-CA", "fr"),
        ("pt", "pt-BR"),
        ("en;q=0.2, fr;q=0.9", "fr"),
        ("fr;q=0", "en"),
        ("*, fr;q=0.1", "fr"),
        (";;,fr;q=nan,pt", "pt-BR"),
    ],
)
def test_accept_language_gets_the_nearest_offered_language(header, expected):
    assert language_for(("en", "fr-BE", "fr", "pt-BR"), header) == expected


@pytest.fixture
def illustrated(serve, tmp_path):
    text, options = "Is $x^2$ the area?\n![a circle](circle.svg)", "**no**|2*3*4|<b>yes</b>|![a disc](circle.svg)"
    return serve(reading(tmp_path, text, options, "Look&nbsp;here: ![a ring](circle.svg)", markup="markdown"))


def test_markdown_formulas_and_pictures_are_sent_as_xhtml(illustrated):
    first, *_ = replies = whole_test(illustrated)
    question = newest(first)
    page = ElementTree.fromstring(renderings(question["_text"])["xhtml"])
    assert page.find(".//{http://www.w3.org/1998/Math/MathML}msup") is not None
    assert page.find(".//{http://www.w3.org/1999/xhtml}img").get("src").startswith("data:image/svg+xml;base64,")
    options = [renderings(option["valueCoding"]["_display"]) for option in question["answerOption"]]
    assert ["".join(ElementTree.fromstring(each["xhtml"]).itertext()) for each in options] == [
        "no",
        "2*3*4",
        "<b>yes</b>",
        "",
    ]
    assert [each.get("markdown") for each in options] == ["**no**", None, None, None]
    assert "styleSensitive" in json.dumps(first["contained"][0]["extension"]) and "circle.svg" not in json.dumps(first)
    passage = first["contained"][0]["item"][1]["item"][0]
    assert "Look\xa0here" in "".join(ElementTree.fromstring(renderings(passage["_text"])["xhtml"]).itertext())
    assert_valid(replies, illustrated)


def test_only_the_newest_question_and_its_passage_carry_pictures(illustrated):
    assert [json.dumps(reply).count("data:image") for reply in whole_test(illustrated)] == [3, 3, 2, 3, 0]


def test_wording_passes_the_r4_schema(serve, tmp_path):
    client = serve(reading(tmp_path, "**Is** $x$ ![a circle](circle.svg)", markup="markdown"))
    assert_r4([client.get("/fhir/Questionnaire", headers=HEADERS).json(), *whole_test(client)])


def test_a_question_asks_for_radio_buttons_in_which_formulas_keep_their_shape(serve, tmp_path):
    reply = post(serve(reading(tmp_path, options="$x^2$|$x_2$", markup="markdown")), opening(id="exam"))
    assert_r4([reply])
    control, orientation = newest(reply)["extension"]
    assert orientation["valueCode"] == "vertical"
    assert control["url"] == "http://hl7.org/fhir/StructureDefinition/questionnaire-itemControl"
    assert control["valueCodeableConcept"]["coding"] == [
        {"system": "http://hl7.org/fhir/questionnaire-item-control", "code": "radio-button"}
    ]
