"""Versions, keys and the log in a real browser."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.pages import assert_accessible
from tests.server.candidates import Candidate
from tests.server.conftest import HOSTILE, exam
from tests.server.operator.test_page import PHONE, sign_in
from tests.server.processes import OPERATOR, Server
from tests.server.uploads import BANK, design_text, upload

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    exam(time_limit=600).save(folder / "exam.toml")
    with Server(folder / "exam.toml", "--database", folder / "tests.db") as running:
        yield running


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def test_publishing_and_going_back(server, page, tmp_path):
    (tmp_path / "banks").mkdir()
    (tmp_path / "banks" / "bank.csv").write_text(BANK)
    (tmp_path / "exam.toml").write_text(design_text('file = "banks/bank.csv"'))
    Candidate(server, page)
    sign_in(server, page)
    press(page, "Versions")
    dialog = page.get_by_role("dialog")
    press(page, "Publish a new version")
    dialog.get_by_label("A design file").set_input_files(tmp_path / "exam.toml")
    press(dialog, "Publish a new version")
    expect(page.locator("#versions .problem")).to_contain_text("exam.toml names banks/bank.csv")
    press(page, "Publish a new version")
    dialog.get_by_label("whole folder").set_input_files(tmp_path)
    dialog.get_by_label("Reason").fill(HOSTILE)
    press(dialog, "Publish a new version")
    expect(page.locator("#versions tbody tr").first).to_contain_text(HOSTILE)
    press(page, "Return to version 1")
    press(dialog, "Return to version 1")
    expect(page.locator("#versions td:first-child")).to_have_text(["3 (current)", "2", "1"])
    page.set_viewport_size(PHONE)
    assert_accessible(page)
    press(page, "Close")
    page.get_by_label("Why, for the log").fill("Board & staff")
    with page.expect_download():
        press(page, "Results")
    press(page, "Versions")
    press(page, "Log")
    expect(page.locator("#log td:nth-child(3)")).to_have_text(["exported", *["published"] * 3])
    expect(page.locator("#log td:nth-child(7)").first).to_have_text("Board & staff")
    assert_accessible(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Versions of exam")).to_be_visible()


def test_a_key_is_shown_once_and_its_holder_sees_only_what_it_may_do(server, page):
    sign_in(server, page)
    press(page, "Keys")
    press(page, "Make a key")
    page.get_by_label("Name for the log").fill("<b>Desk</b>")
    press(page.get_by_role("dialog"), "Make a key")
    key = page.locator("#keys code").inner_text()
    assert_accessible(page)
    press(page, "Sign out")
    sign_in(server, page, key=key)
    press(page, "Versions")
    expect(page.locator("#versions td").first).to_be_visible()
    expect(page.locator(".admin:visible")).to_have_count(0)

    sign_in(server, page)
    press(page, "Keys")
    press(page, "Withdraw")
    expect(page.get_by_role("dialog")).to_contain_text("<b>Desk</b> will stop working")
    press(page.get_by_role("dialog"), "Withdraw")
    expect(page.locator("#keys tbody tr")).to_have_count(0)
    sign_in(server, page, key=key)
    expect(page.locator("#notice")).to_contain_text("That is not")


def test_a_candidate_at_the_start_screen_sees_the_new_time_limit_before_the_clock_runs(server, page):
    candidate = Candidate(server, page)
    expect(page.locator("main")).to_contain_text("You have 10 minutes")
    body = upload(design_text(delivery="time_limit = 300"))
    httpx.put(f"{server.url}/v1/tests/exam", headers=OPERATOR, json=body, trust_env=False).raise_for_status()
    press(page, "Begin")
    expect(page.locator("main")).to_contain_text("You have 5 minutes")
    assert candidate.stored()["status"] == "waiting"
    candidate.begin()
