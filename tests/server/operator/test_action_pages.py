"""The operator's actions, and what the examinee sees of them, in a real browser."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.pages import assert_accessible
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import HOSTILE, exam
from tests.server.operator.test_action_routes import cancel, in_seconds, look, patch
from tests.server.operator.test_page import PHONE, downloaded, sign_in
from tests.server.processes import OPERATOR, Server
from tests.server.sessions.test_visits import mood


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("actions")
    exam(time_limit=600).save(folder / "exam.toml")
    exam(languages={"fr": {"labels": {"cancelled": "Annulé."}}}).replace(name="untimed").save(folder / "untimed.toml")
    mood(name="mood").save(folder / "mood.toml")
    with Server(*sorted(folder.glob("*.toml")), "--database", folder / "tests.db") as running:
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as opened:
        yield opened


def act(page, action, **fields):
    page.get_by_role("button", name=action).click()
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        control = dialog.get_by_label(label)
        control.select_option(value) if label == "zone" else control.fill(value)
    assert_accessible(page)
    dialog.get_by_role("button", name=action).press("Enter")
    expect(page.locator("#outcome")).to_be_focused()


def test_each_action_asks_first_and_shows_what_it_did(server, client, page):
    sitting = Sitting(client, reference="Ann")
    page.set_viewport_size(PHONE)
    sign_in(server, page)
    expect(page.locator("#latest")).to_contain_text("Allowed 10 min")
    page.locator(f"#open-{sitting.state['id']}").click()
    page.get_by_role("button", name="Cancel the test").click()
    page.keyboard.press("Escape")
    act(page, "Give extra time", minutes="5")
    expect(page.locator("#path")).to_contain_text("15 min (5 min extra)")
    act(page, "Set opening and closing", Opens="2091-03-24T09:00", Closes="2091-03-23T09:00")
    expect(page.locator("#outcome")).to_contain_text("would close before it opens")
    act(page, "Set opening and closing", Closes="2091-03-24T09:00", zone="Asia/Tokyo")
    assert look(sitting, "/page").json()["closes_at"].startswith("2091-03-24T00:00")
    act(page, "Replace the link")
    assert look(sitting).status_code == 401
    sitting.token = {"Authorization": f"Bearer {page.locator('#outcome .address').inner_text().split('#')[1]}"}
    assert look(sitting).is_success
    assert_accessible(page)
    act(page, "Cancel the test", Reason=HOSTILE)
    expect(page.locator("#path")).to_contain_text(HOSTILE)
    expect(page.get_by_role("button", name="Replace the link")).to_have_count(0)
    assert look(sitting).status_code == 410
    assert_accessible(page)


def test_change_from_the_baseline_is_shown_and_follows_a_cancellation(server, client, page):
    for label, category in (("baseline", 0), ("week 4", 2), ("baseline", 3), ("week 8", 1)):
        sitting = Sitting(client, "mood", reference="Cy", visit=label, seed=1)
        sitting.finish(category)
    sign_in(server, page, "mood")
    expect(page.locator("#latest [data-heading='From baseline']").first).to_contain_text("reliable fall")
    assert downloaded(page, "Long table")["visit"].to_list() == ["week 4", "baseline", "week 8"]
    page.locator("#latest").get_by_role("button", name="Cy").nth(1).click()
    visits = ["baseline (taken again since)", "baseline", "week 4", "week 8"]
    expect(page.locator("#visits td:first-child")).to_have_text(visits)
    act(page, "Cancel the test", Reason="Taken by a stranger")
    expect(page.locator("#visits [data-heading='From baseline']").last).to_contain_text("+")


def test_making_links_again_asks(server, client, page):
    old = Sitting(client, "untimed", reference="Bo")
    sign_in(server, page, "untimed")
    page.get_by_label("For a list of people").check()
    people = {"name": "people.csv", "mimeType": "text/csv", "buffer": b"reference,closes_at\nBo,3/24/2091 9:00\n"}
    page.locator("#file").set_input_files(people)
    page.get_by_role("button", name="Make links").click()
    expect(page.locator("#question")).to_contain_text("no time zone")
    page.get_by_label("Time zone").select_option("UTC")
    for choice, status in (("Go back", 200), ("Make the links", 401)):
        page.get_by_role("button", name="Make links").click()
        expect(page.get_by_role("dialog")).to_contain_text("'Bo'")
        assert_accessible(page)
        page.get_by_role("dialog").get_by_role("button", name=choice).click()
        expect(page.get_by_role("button", name="Make links")).to_be_visible()
        assert look(old, "/page").status_code == status
    assert client.get(f"{old.url}/path", headers=OPERATOR).json()["closes_at"].startswith("2091-03-24T09:00")


def test_the_examinee_waits_for_the_opening_and_is_told_of_the_closing(client, page):
    sitting = Sitting(client, "untimed", opens_at=in_seconds(3600), closes_at=in_seconds(7200))
    page.set_viewport_size(PHONE)
    page.clock.install()
    page.goto(sitting.state["url"])
    expect(page.locator("#message")).to_contain_text("This test opens on")
    assert_accessible(page)
    patch(client, sitting, opens_at=None)
    page.clock.fast_forward(31_000)
    expect(page.locator("#terms")).to_contain_text("This link closes on")
    assert_accessible(page)
    patch(client, sitting, closes_at=in_seconds(-1))
    page.get_by_role("radio").first.check()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#message")).to_contain_text("This test closed on")
    expect(page.get_by_role("radio")).to_have_count(0)
    assert_accessible(page)


def test_the_examinees_clock_follows_extra_time_and_a_cancellation_is_explained(client, page):
    sitting = Sitting(client)
    page.clock.install()
    page.goto(sitting.state["url"])
    page.get_by_role("button", name="Begin").click()
    page.get_by_role("radio").first.check()
    patch(client, sitting, extra_time=1200)
    page.clock.fast_forward(31_000)
    expect(page.locator("#clock")).to_contain_text(re.compile(r"29\smin"))
    expect(page.get_by_role("radio").first).to_be_checked()
    cancel(client, sitting)
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#message")).to_contain_text("has been cancelled")
    expect(page.locator("#clock")).to_be_hidden()
    french = Sitting(client, "untimed", language="fr")
    cancel(client, french)
    page.goto(french.state["url"])
    expect(page.locator("#message")).to_have_text("Annulé.")
    assert_accessible(page)
