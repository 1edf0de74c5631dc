"""A person's page, references that are alike, and erasing, in a real browser."""

import json
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from stopwise.server.sessions import steps
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.pages import assert_accessible
from tests.server.conftest import HOSTILE, exam, profile
from tests.server.operator.test_page import PHONE, sign_in
from tests.server.operator.test_people import about, mood, new
from tests.server.processes import OPERATOR, Server
from tests.server.stored import Stored

BLANK = "\N{EN DASH}"


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    designs = [exam(time_limit=60), mood().replace(scale=(50, 10)), profile().replace(name="profile")]
    timed, clinic, traits = designs
    store = Store(open_database(str(folder / "tests.db")))
    for at, visit, response in ((10, "baseline", 1), (20, "week 4", 0), (30, "baseline", 1)):
        Stored(store, clinic, reference="B7", visit=visit).begin(at).finish(at + 5, response)
    Stored(store, clinic, reference="B7", visit="week 8")
    Stored(store, timed, reference="B7").begin(40).answer(41, response=2).time_out(101)
    Stored(store, traits, reference="B7").finish(110)
    store.create([steps.begin(store.keep_design(clinic), clinic, reference="b 7")[0]], somebody_else=True)
    store.engine.dispose()
    for design in designs:
        design.save(folder / f"{design.name}.toml")
    with Server(*(folder / f"{each.name}.toml" for each in designs), "--database", folder / "tests.db") as running:
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as opened:
        yield opened


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_by_link(page, made):
    page.get_by_label("Reference or link").fill(made["url"])
    press(page, "All their tests")
    expect(page.get_by_role("button", name="Download their data")).to_be_visible()


def test_a_person_has_their_tests_a_chart_and_their_answers_in_words(server, page):
    page.set_viewport_size(PHONE)
    sign_in(server, page)
    expect(page.locator("#latest")).to_contain_text("The time limit")
    press(page, "Similar references")
    expect(page.locator("#alike .exact")).to_have_text(["“B7”", "“b 7”"])
    assert_accessible(page)
    press(page, "“B7”")
    expect(page.locator("#person h3")).to_have_text(["exam", "mood", "profile"])
    expect(page.locator("#person .warning")).to_contain_text("“b 7”")
    visits = ["baseline (taken again since)", "baseline", "week 4", "week 8"]
    expect(page.locator("#person .visit")).to_have_text([BLANK, *visits, BLANK])
    # The timed-out exam has no chart, and the baseline that was taken again takes the first one's place.
    expect(page.locator("#person svg")).to_have_count(4)
    expect(page.locator("#person svg").first.locator("text:not(.level)")).to_have_text(["2", "3"])
    for summary in page.locator("summary").all():
        summary.click()
    answers = page.locator("details")
    expect(answers.nth(0).locator("td")).to_have_text([HOSTILE, HOSTILE, BLANK, "Time was up"])
    expect(answers.nth(3).locator("td")).to_contain_text(["Sad on day", "No"] * 2)
    assert_accessible(page)
    press(page, "Download their data")
    with page.expect_download() as download:
        press(page.get_by_role("dialog"), "Download their data")
    own = json.loads(Path(download.value.path()).read_text("utf-8"))
    assert (own["reference"], len(own["tests"])) == ("B7", 6)
    press(page, "No. 3")
    expect(page.locator("#path")).to_contain_text("The rule items(2) after 2")
    for view in ("#person", "#alike", "#totals"):
        page.go_back()
        expect(page.locator(view)).to_be_visible()
    assert page.url == f"{server.url}/operator"


def test_a_pasted_link_leads_to_the_person_and_erasing_asks_first(server, client, page):
    made, sent = new(client, HOSTILE).json(), []
    page.on("request", lambda request: sent.append(f"{request.url} {request.post_data}"))
    sign_in(server, page, "mood")
    open_by_link(page, made)
    for reason, button, outcome in (
        ("Asked", "Go back", "Not begun"),
        (HOSTILE, "Erase this person", "leave the reference out"),
        ("Asked", "Erase this person", "Erased."),
    ):
        assert about(client, "find", HOSTILE).is_success
        press(page, "Erase this person")
        expect(page.get_by_role("dialog")).to_contain_text([f"{HOSTILE} will lose their sessions"])
        page.get_by_label("Reason for the log").fill(reason)
        assert_accessible(page)
        press(page.get_by_role("dialog"), button)
        expect(page.locator("#person")).to_contain_text(outcome)
    expect(page.locator("#person .figures")).to_have_text("Nobody has this reference.")
    expect(page.get_by_role("button", name="Erase this person")).to_be_hidden()
    assert about(client, "find", HOSTILE).status_code == 404
    assert made["token"] not in " ".join(sent)


def test_only_an_admin_may_erase(server, client, page):
    key = client.post("/v1/keys", headers=OPERATOR, json={"name": "Ann", "role": "operator"}).json()["key"]
    sign_in(server, page, key=key)
    open_by_link(page, new(client, "Cy").json())
    expect(page.get_by_role("button", name="Erase this person")).to_be_hidden()
    refused = client.post("/v1/people/erase", headers={"Authorization": f"Bearer {key}"}, json={"reference": "Cy"})
    assert refused.status_code == 403


def test_links_for_a_reference_like_a_known_one_ask_whether_it_is_somebody_else(server, client, page):
    new(client, "Di")
    sign_in(server, page)
    page.get_by_label("For a list of people").check()
    page.locator("#file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"reference\nDi\nd i\n"})
    for choice, status in (("Go back", 404), ("Each is somebody else", 200)):
        press(page, "Make links")
        press(page, "Make the links")  # Di has a live link, which is the first question.
        expect(page.get_by_role("dialog")).to_contain_text("'d i' differs from the known reference 'Di'")
        expect(page.get_by_role("dialog")).not_to_contain_text("somebody_else")
        assert_accessible(page)
        press(page, choice)
        expect(page.get_by_role("button", name="Make links")).to_be_visible()
        assert about(client, "find", "d i").status_code == status
