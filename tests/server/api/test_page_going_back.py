"""Back, Finish and the progress bar, in a real browser."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.pages import assert_accessible
from tests.server.candidates import Candidate
from tests.server.processes import OPERATOR, Server
from tests.server.test_safety import design


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("going_back")
    design(skip="missing").save(folder / "design.toml")
    with Server(folder / "design.toml", "--database", folder / "tests.db") as running:
        yield running


@pytest.fixture
def patient(server, page):
    page.set_viewport_size({"width": 320, "height": 640})
    return Candidate(server, page, reference="ann")


def progress(page):
    return page.get_by_role("progressbar", name="Progress").evaluate("bar => bar.value")


def test_going_back_and_finishing_by_keyboard(patient, page):
    expect(page.locator("#length")).to_have_text("Most people are asked 5 questions.")
    expect(patient.button("Back")).to_be_hidden()
    for question in (1, 2, 3):
        patient.sees_question(question)
        assert progress(page) == pytest.approx((question - 1) / 5)
        patient.press("Tab", "ArrowDown", "Enter")
    patient.sees_question(4)
    patient.press("Tab", "Tab", "Tab", "Tab", "Enter")
    for _ in range(2):
        patient.sees_question(3)
        expect(page.get_by_label("Rarely")).to_be_checked()
        assert progress(page) == pytest.approx(0.4)
        page.reload()
    for question in (3, 4, 5):
        patient.sees_question(question)
        patient.press("Tab", "ArrowDown", "Enter")
    expect(page.locator("#ending")).to_be_focused()
    patient.press("Enter")
    expect(patient.button("Finish")).to_be_in_viewport(ratio=0.9)
    assert_accessible(page)
    assert patient.stored()["status"] == "in_progress"
    patient.press("Tab", "Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    assert patient.stored_responses() == [1, 1, 1, None, 2, 1, 1]


def test_a_last_answer_that_is_changed_is_confirmed_anew(patient, page):
    for _ in range(4):
        patient.answer_elsewhere(0)
    page.reload()
    patient.answer(1)
    expect(patient.button("Finish")).to_be_visible()
    patient.choose(2)
    patient.button("Next").click()
    patient.button("Finish").click()
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert patient.stored_responses() == [0, 0, 0, 0, 2]


def test_a_window_that_is_out_of_date_takes_nothing_back(patient, page):
    patient.answer(0)
    patient.sees_question(2)
    patient.answer_elsewhere(0)
    patient.button("Back").click()
    patient.sees_question(3)
    expect(page.locator("#notice")).to_contain_text("out of date")
    httpx.delete(f"{patient.url}/answers/2", headers=OPERATOR, trust_env=False).raise_for_status()
    patient.answer(3)
    patient.sees_question(2)
    expect(page.locator("#notice")).to_contain_text("out of date")
    assert patient.stored_responses() == [0, 0, None]
