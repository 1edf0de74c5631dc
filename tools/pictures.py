"""Draws the guides' pictures by following the guides. It needs Chromium. Name a guide to draw only its pictures."""

import os
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from playwright.sync_api import sync_playwright

from tests.conftest import QUIET
from tests.test_docs import DOCS, followed

PICTURES = DOCS / "pictures"
# For each guide: the options that are added to its commands, and the figures that those then write.
OPTIONS = {
    "questionnaire": {"--report rules.html": "--out rules --figures png", "--out evidence": "--figures png"},
    "exam": {"--report exam.html": "--out exam --figures png"},
    "methods-study": {"--report pilot.html": "--out pilot --figures png", "--figures pdf": "--figures png"},
}
FIGURES = {
    "questionnaire": {
        "questionnaire-information": "rules/information",
        "questionnaire-screening": "evidence/screening",
    },
    "exam": {"exam-decisions": "exam/decisions", "exam-exposure": "exam/exposure_by_theta"},
    "methods-study": {
        "study-frontier": "pilot/frontier",
        "study-by-theta": "grid/by_theta",
        "study-factors": "results/factors",
    },
}


def first_link(file):
    return pl.read_csv(file)["url"][0]


def photograph_question(page, name):
    page.set_viewport_size({"width": 390, "height": 600})
    page.locator("#options input").first.wait_for()
    page.screenshot(path=PICTURES / f"{name}.png", full_page=True)


def answer_all(page, option):
    while True:
        page.wait_for_timeout(1200)  # The page ignores taps on a question that has only just appeared.
        if not page.locator("#question").is_visible():
            return
        page.get_by_label(option, exact=True).check()
        page.locator("#next").click()


def questionnaire(page, folder):
    link = first_link(folder / "baseline.csv")
    page.goto(link)
    photograph_question(page, "questionnaire-page")
    answer_all(page, "Often")
    page.goto(first_link(folder / "week4.csv"))
    answer_all(page, "Rarely")
    page.set_viewport_size({"width": 1100, "height": 800})
    page.goto(link.split("/take/")[0] + "/operator")
    page.locator("#key").fill(os.environ["STOPWISE_API_KEY"])
    page.locator("#key").press("Enter")
    page.locator("#latest").get_by_text("week 4").first.wait_for()
    page.locator("#people").screenshot(path=PICTURES / "questionnaire-operator.png")


def exam(page, folder):
    page.goto(first_link(folder / "links.csv"))
    page.get_by_role("button", name="Begin").click()
    photograph_question(page, "exam-page")
    # She knows only adding.
    url = first_link(folder / "links.csv").replace("/take/", "/v1/sessions/").partition("#")[0]
    items = {row["id"]: row for row in pl.read_csv(folder / "bank.csv").to_dicts()}
    headers = {"Authorization": f"Bearer {os.environ['STOPWISE_API_KEY']}"}
    state = page.request.get(url, headers=headers).json()
    while state["item"]:
        item = items[state["item"]["id"]]
        answer = {"item": item["id"], "response": ("ABCD".index(item["key"]) + (item["domain"] != "adding")) % 4}
        state = page.request.put(f"{url}/answers/{state['position']}", headers=headers, data=answer).json()
    page.set_viewport_size({"width": 720, "height": 600})
    page.goto("about:blank")
    page.set_content(page.request.get(f"{url}/report", headers=headers).text())
    page.locator("article").screenshot(path=PICTURES / "exam-report.png")


def draw(guide, folder):
    text = (DOCS / "guides" / f"{guide}.md").read_text()
    for option, added in OPTIONS[guide].items():
        text = text.replace(option, f"{option} {added}")
    (folder / "guide.md").write_text(text)
    with followed(folder / "guide.md", folder):
        for picture, figure in FIGURES[guide].items():
            shutil.copyfile(folder / f"{figure}.png", PICTURES / f"{picture}.png")
        if photograph := {"questionnaire": questionnaire, "exam": exam}.get(guide):
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                photograph(browser.new_page(), folder)


if __name__ == "__main__":
    os.environ["STOPWISE_API_KEY"] = secrets.token_urlsafe()
    for guide in sys.argv[1:] or FIGURES:
        with tempfile.TemporaryDirectory() as folder:
            draw(guide, Path(folder))
