"""What a candidate and an operator see of retakes and time-outs, in a real browser."""

import time

import httpx
import polars as pl
from playwright.sync_api import expect

import stopwise as sw
from stopwise.server.storage.database import open_database
from stopwise.server.storage.schema import sessions
from tests.helpers import made_up_items
from tests.pages import assert_accessible
from tests.server.operator.test_page import PHONE, sign_in
from tests.server.processes import OPERATOR, Server


def test_a_candidate_who_idles_fails_waits_and_runs_out_of_attempts(page, tmp_path):
    items = made_up_items("logistic", 6).with_columns(
        text=pl.lit("Which is even?"), options=pl.lit("one|two"), key=pl.lit("B")
    )
    delivery = sw.Delivery(time_limit=600, on_time_out="rest_wrong", attempts=2, wait_days=30, show_score=True)
    design = sw.Design(sw.read_bank(items), name="exam", stop="items(5)", cuts=0, delivery=delivery)
    design.save(tmp_path / "exam.toml")
    page.set_viewport_size(PHONE)

    def alter(link, **values):
        engine = open_database(str(tmp_path / "tests.db"))
        with engine.begin() as connection:
            connection.execute(sessions.update().filter_by(id=link["id"]).values(values))
        engine.dispose()

    def shows(words):
        expect(page.locator("body")).to_contain_text(words, use_inner_text=True)
        assert_accessible(page)

    def answer(count):
        page.get_by_role("button", name="Begin").click()
        for number in range(1, count + 1):
            expect(page.locator("main")).to_contain_text(f"Question {number}")
            page.get_by_label("two").press("Space")
            page.keyboard.press("Enter")

    with Server(tmp_path / "exam.toml", "--database", tmp_path / "tests.db") as server:
        with httpx.Client(base_url=server.url, headers=OPERATOR, trust_env=False, timeout=60) as client:
            first, second, third = (
                client.post("/v1/tests/exam/sessions", json={"reference": "Ann"}).json() for _ in range(3)
            )
        page.goto(first["url"])
        shows("When the time is up, the rest of the test counts as wrong")
        answer(1)
        expect(page.locator("main")).to_contain_text("Question 2")
        alter(first, deadline=time.time() - 1)
        page.reload()
        shows("not reached")
        page.goto(second["url"])
        shows("too soon after your last attempt")
        alter(first, active_at=time.time() - 31 * 86_400)
        page.reload()
        answer(5)
        shows("was reached")
        page.goto(third["url"])
        shows("used all your attempts")

        sign_in(server, page)
        shows("Attempt 2")
        expect(page.locator("#latest")).to_contain_text("1 item seen before")
        page.locator(f"#open-{first['id']}").click()
        shows("Unanswered, so wrong")
