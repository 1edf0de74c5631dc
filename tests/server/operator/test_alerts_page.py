"""The banner of alerts and the deliveries, in a real browser."""

import json

import httpx
from playwright.sync_api import expect

from stopwise.files.reading import DEMO_DESIGN
from tests.pages import assert_accessible
from tests.server.conftest import HOSTILE
from tests.server.operator.test_page import PHONE
from tests.server.processes import KEY, Server
from tests.server.receivers import HIDDEN, Receiver
from tests.server.test_safety import Patient, design
from tests.server.test_sending import eventually


def test_from_a_notification_to_its_acknowledgement(page, tmp_path):
    design().save(tmp_path / "a.toml")
    banner, log = page.get_by_role("region", name="Alerts"), tmp_path / "log"

    def confirm(action, within=page):
        within.get_by_role("button", name=action).first.click()
        page.get_by_role("dialog").get_by_role("button", name=action).click()

    with Receiver() as chat, Receiver(listening=False) as down:
        options = "--database", tmp_path / "tests.db", "--notify", chat.for_apprise, "--webhook", down.url
        with (
            Server(DEMO_DESIGN, tmp_path / "a.toml", *options, "--workers", 2, log=log) as server,
            httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
        ):
            for reference in ("Ann", HOSTILE):
                Patient(client, reference).says(4)
                eventually(lambda count=1 + (reference != "Ann"): len(chat.posts) == count)
            to_ann, to_the_other = (json.loads(post.body)["message"].split()[-1] for post in chat.posts)
            page.goto(to_ann)
            page.get_by_label("Operator's key").fill(KEY)
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", name="Path of Ann")).to_be_focused()
            expect(banner.locator("td:first-child")).to_have_text([HOSTILE, "Ann"])
            assert_accessible(page)
            page.goto(to_the_other)  # In the same tab, where the page is not loaded again.
            expect(page.get_by_role("heading", name=f"Path of {HOSTILE}")).to_be_visible()
            page.get_by_role("button", name="Close").click()
            page.get_by_label("Test", exact=True).select_option("demo")
            page.locator("#comparison").scroll_into_view_if_needed()
            expect(banner.get_by_text("Not yet acknowledged: 2 (safety: 2)")).to_be_in_viewport()

            page.set_viewport_size(PHONE)
            banner.get_by_role("button", name="Messages are not being delivered").click()
            expect(page.locator("#deliveries")).to_contain_text("ConnectionError")
            assert_accessible(page)
            confirm("Send a test")
            eventually(lambda: len(chat.posts) == 3)
            confirm("Discard")
            confirm("Acknowledge", banner)
            expect(banner.locator("td:first-child")).to_have_text(["Ann"])
            confirm("Acknowledge", banner)
            expect(banner).to_be_hidden(timeout=15_000)
            Patient(client, "Bo").says(3)
            expect(banner).to_contain_text("Bo", timeout=15_000)
            assert HIDDEN not in page.content()
            page.get_by_role("button", name="Sign out").click()
            expect(banner).to_be_hidden()
    assert "Sending to webhook 1 failed" in log.read_text() and HIDDEN not in log.read_text()
