"""Score reports in a real browser: opened from the pages, and printed."""

import io

import httpx
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from stopwise.server.exports.score_reports import report_of
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.pages import assert_accessible
from tests.server.operator.test_page import PHONE, sign_in
from tests.server.processes import OPERATOR, Server
from tests.server.reported import ABOUT, DAY, attend, clinic, licence, sit
from tests.server.stored import Stored

ALERT = {"name": "high", "score_above": 10, "message": ABOUT * 3}
CROWDED = {
    "many visits and an alert": lambda store: attend(store, clinic(alerts=[ALERT]), [3, 1, 2, 0] * 4)[-1],
    "right to left": lambda store: attend(store, clinic(3), [3, 2, 1, 1, 0], language="ar")[-1],
    "in German": lambda store: attend(store, clinic(2, language="de"), [3, 2, 1, 1, 0])[-1],
    "8 traits at a first visit": lambda store: attend(store, clinic(8), [1])[-1],
    "30 traits": lambda store: attend(store, clinic(30), [3, 0])[-1],
    "long labels": lambda store: [
        Stored(store, clinic(4), reference="P", visit=f"{day} {ABOUT[:50]}").begin(day * DAY).finish(day * DAY)
        for day in range(5)
    ][-1],
    "long names": lambda store: sit(store, licence([f"{number} {ABOUT}" for number in range(14)])),
    "60 areas": lambda store: sit(store, licence([f"Domain number {number}" for number in range(60)])),
}


def printed(page, size="A4"):
    return len(PdfReader(io.BytesIO(page.pdf(format=size))).pages)


@pytest.mark.parametrize("case", CROWDED)
def test_a_crowded_report_fits_one_page_and_a_phone(page, tmp_path, case):
    store = Store(open_database(str(tmp_path / "tests.db")))
    page.set_viewport_size(PHONE)
    page.set_content(report_of(store, CROWDED[case](store).record, True, "UTC"))
    store.engine.dispose()
    assert printed(page) == printed(page, "Letter") == 1
    assert_accessible(page)


def opened_by(page, button):
    with page.expect_popup() as popup:
        page.get_by_role("button", name=button, exact=True).click()
    # The page's security policy holds in the new tab too, and must let the report's style through.
    expect(popup.value.locator(".below")).to_have_css("font-weight", "700")
    assert_accessible(popup.value)
    return popup.value


def test_reports_open_from_the_end_page_and_the_operators(page, tmp_path):
    design = licence(show_score=True, show_report=True)
    store = Store(open_database(str(tmp_path / "tests.db")))
    sittings = [sit(store, design, reference=name, language=tag) for name, tag in (("Ann", "en"), ("Bo", "ar"))]
    store.engine.dispose()
    design.save(tmp_path / "licence.toml")
    with Server(tmp_path / "licence.toml", "--database", tmp_path / "tests.db") as server:
        link = httpx.post(f"{server.url}/v1/sessions/{sittings[0].id}/token", headers=OPERATOR, trust_env=False)
        page.set_viewport_size(PHONE)
        page.goto(link.json()["url"])
        expect(opened_by(page, "Score report").locator("header")).not_to_contain_text("Ann")
        assert_accessible(page)
        sign_in(server, page, "licence")
        with page.expect_download() as download:
            page.get_by_role("button", name="Score reports").click()
        download.value.save_as(cohort := tmp_path / download.value.suggested_filename)
        page.locator("#latest").get_by_role("button", name="Ann").click()
        report = opened_by(page, "Score report")
        expect(report.locator("header")).to_contain_text("Reference: Ann")
        assert printed(report) == 1
    page.goto(cohort.as_uri())
    assert printed(page) == 2
    assert_accessible(page)
