"""The end page's words and picture, and what a token can learn. All parameters are made up."""

import re

import pytest
from bs4 import BeautifulSoup

import stopwise as sw
from stopwise.server.sessions.explaining import Explainer
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import HOSTILE, exam, profile
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, opening
from tests.server.processes import OPERATOR
from tests.server.sessions.test_views import disagreeing, skip_the_rest

WALKING = {"title": "Walking", "about": HOSTILE, "higher_is": "better", "sides": ["severe", "mild", "normal"]}


def clinic(delivery=(), **settings):
    delivery = sw.Delivery(**{"show_score": True, "traits": {"walking": WALKING}} | dict(delivery))
    given = {"name": "exam", "scale": (50, 10), "cuts": ["30pt", "40pt"], "stop": "se(0.4)"} | settings
    return sw.Design(sw.demo_bank(), delivery=delivery, **given)


def explained(design, score, decision=2, language=None):
    result = {"score": score, "score_se": 3, "score_lower": score - 6, "score_upper": score + 6, "decision": decision}
    return BeautifulSoup(Explainer(design, language).scores(result), "html.parser")


def words(html):
    return " ".join((BeautifulSoup(html, "html.parser") if isinstance(html, str) else html).get_text().split())


def test_the_picture_places_the_score_its_interval_the_bands_and_the_average():
    page = explained(clinic(), 65)
    picture = page.select_one("svg.scale")
    assert [text.string for text in picture("text")] == ["20", "30", "40", "50", "60", "70", "80", "65.0"]
    assert [band["x"] for band in picture("rect")] == ["0%", "16.67%", "33.33%"]
    assert [band["fill-opacity"] for band in picture("rect")] == ["0.7", "0.42", "0.14"]
    interval, average = picture.find("line", {"stroke-width": "4"}), picture.find("line", {"stroke-dasharray": "3"})
    assert (interval["x1"], picture.circle["cx"], interval["x2"], average["x1"]) == ("65.0%", "75.0%", "85.0%", "50.0%")
    assert words(page.select_one(".reached")) == "normal (≥ 40)"
    assert words(page).startswith(f"Walking {HOSTILE} Your result: normal Your score: 65.0 (standard error 3.0)")
    assert words(page).endswith("between 59.0 and 71.0. That is above the average. A higher score is better.")
    assert not page.select("img, script, style, [style]")


@pytest.mark.parametrize(
    ("population", "score", "expected"),
    [
        ("normal(0, 1)", 43, "Average: 50 .* is below the average"),
        ("normal(0, 1)", 45, "Average: 50 .* includes the average"),
        ("normal(1, 1)", 45, "Average: 60 .* is below the average"),
        ("mixture([-2, 0], [1, 1])", 47, "Average: 40 .* is above the average"),
        ("grid(-2, 3, 6)", 45, "^(?!.*verage)"),
    ],
)
def test_the_average_is_the_populations_and_is_judged_by_the_interval(population, score, expected):
    assert re.search(expected, words(explained(clinic(population=population), score)))


def test_each_trait_and_the_overall_score_have_their_own_average(serve):
    population = "profiles([[0], [1], [2]], [[1], [1], [1]], [0, 0, 0])"
    sitting = Sitting(serve(profile(show_score=True).replace(overall="equal", population=population)))
    sitting.finish()
    assert re.findall(r"Average: (\d)", words(sitting.state["explanation_html"])) == ["1", "0", "1", "2"]


def test_a_score_short_of_a_cut_is_not_rounded_up_to_it_and_an_extreme_one_stays_in_the_picture():
    assert "Your result: mild Your score: 39.97 " in words(explained(clinic(), 39.97, 1))
    assert explained(clinic(), 94).find("line", {"stroke-width": "4"})["x2"] == "100.0%"


def test_a_design_can_keep_the_number_or_the_average_off_the_page():
    assert not re.search(r"\d", words(explained(clinic({"labels": {"score": ""}, "traits": {}}, cuts=0), 65, 1)))
    assert "verage" not in words(explained(clinic({"labels": {"average": ""}}), 65))


def test_a_translation_has_its_own_sides_and_numbers():
    german = {"de": {"traits": {"walking": {"sides": ["schwer", "leicht", "gut"]}}}}
    page = explained(clinic({"languages": german}), 65.5, language="de")
    assert words(page.select_one(".verdict")).endswith("gut") and "65,5" in words(page)
    assert page.h3.span["lang"] == "en"


def test_it_says_that_a_rule_ended_the_test_only_if_one_did_and_that_gives_nothing_away(serve):
    def says_so(client, **body):
        sitting = Sitting(client, **body)
        sitting.finish(2)
        return "would have added little" in sitting.state["explanation_html"]

    client = serve(clinic())
    assert [says_so(client, reference="ann", visit=visit) for visit in "12"] == [True, False]
    assert not says_so(serve(clinic({"show_score": False})))
    assert not says_so(serve(clinic(stop="items(5)", max_items=12)))


@pytest.mark.parametrize("kind", ["exam", "questionnaire"])
def test_an_incomplete_test_says_why_and_an_exam_then_shows_no_score(serve, kind):
    sitting = Sitting(serve(profile("logistic", skip="missing", show_score=True, kind=kind).replace(max_items=6)))
    sitting.answer(1)
    skip_the_rest(sitting)
    told, result = words(sitting.state["explanation_html"]), sitting.state["result"]
    assert told.startswith("The test ended before it was complete. Too many questions were skipped.")
    numbers = [value for trait in result["traits"].values() for value in trait.values() if isinstance(value, float)]
    assert bool(numbers) == ("Your score" in told) == (kind == "questionnaire")
    assert any(
        each["score"] for each in sitting.client.get(sitting.url, headers=OPERATOR).json()["result"]["traits"].values()
    )


def test_fhir_gives_no_score_for_an_incomplete_exam(serve):
    client = serve(exam(fhir=True, show_score=True, skip="missing").replace(max_items=3))
    resource = answered(client.post(NEXT, headers=HEADERS, json=opening(id="exam")).json(), 1)
    while resource["status"] == "in-progress":
        resource = client.post(NEXT, headers=HEADERS, json=resource).json()
    assert resource["status"] == "stopped" and "stopwise-score" not in str(resource["item"])


def test_a_score_that_disagrees_with_the_decision_is_not_drawn(serve):
    sitting = Sitting(serve(disagreeing(show_score=True)))
    sitting.finish()
    assert words(sitting.state["explanation_html"]).endswith("Your result: the cut score was reached.")


def all_that_a_token_hears(client, response):
    """From every route, before and after each answer, without what differs between any two sessions."""
    sitting, heard = Sitting(client, seed=1), []
    routes = [(method, path) for path, methods in client.app.openapi()["paths"].items() for method in methods]
    values = {"id": sitting.state["id"], "name": "exam"}

    def ask_everywhere():
        for method, path in [*routes, ("get", "/take/{id}")]:
            url = re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "1"), path)
            reply = client.request(method, url, headers=sitting.token, json={})
            heard.append(f"{method} {path} {reply.status_code} {reply.text}")

    ask_everywhere()
    while sitting.state["item"]:
        reply = sitting.put(response=response)
        heard.extend([reply.text, sitting.put(response=response).text, sitting.put(response=2).text])
        sitting.state = reply.json()
    ask_everywhere()
    decision = client.get(sitting.url, headers=OPERATOR).json()["result"]["decision"]
    return decision, re.sub(rf"{values['id']}|\d{{4}}-\d\d-\d\dT[\d:.]+", "", "\n".join(heard))


@pytest.mark.parametrize("show_score", [False, True])
def test_without_show_score_a_pass_and_a_fail_differ_to_a_token_only_by_an_alerts_message(serve, show_score):
    alerts = [{"name": "low", "score_below": 0, "message": "Call us."}, {"name": "high", "score_above": 0}]
    design = exam(show_score=show_score, alerts=alerts, traits={"x": {"sides": ["fail", "pass"]}}, fhir=True)
    client = serve(design.replace(first_items=design.bank.ids[:3]), rate_limit=1000)
    (passed, by_one), (failed, by_the_other) = all_that_a_token_hears(client, 1), all_that_a_token_hears(client, 0)
    message = '{"message":"Call us.","language":"en","direction":"ltr"}'
    assert (passed, failed) == (1, 0) and message in by_the_other
    assert (by_one.split("\n") == by_the_other.replace(message, "").split("\n")) != show_score
