"""The test page in a real browser, against a real server."""

import re
from itertools import groupby

import httpx
import pytest
from playwright.sync_api import expect

from stopwise.design.wording.languages import shipped_labels
from tests.firefox import running_firefox
from tests.pages import assert_accessible
from tests.server.api.test_session_routes import Sitting
from tests.server.candidates import GERMAN, PARAGRAPHS, SUMS, Candidate, save_designs
from tests.server.conftest import HOSTILE, TRAITS
from tests.server.processes import Server

PHONE, WIDE = {"width": 320, "height": 640}, {"width": 1280, "height": 720}


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with Server(*save_designs(folder), "--database", folder / "tests.db") as running:
        yield running


@pytest.fixture
def candidate(server, page):
    return lambda name="exam", **settings: Candidate(server, page, name, **settings)


def assert_accessible_and_literal(page):
    assert_accessible(page)
    assert page.locator("main img, main script, main b").count() == 0


def test_a_whole_test_by_keyboard_with_a_reload_in_an_older_browser(candidate, page):
    page.set_viewport_size(PHONE)
    page.add_init_script("delete AbortSignal.timeout; delete AbortSignal.any")
    taker = candidate()
    for position in (1, 2, 3):
        taker.sees_question(position)
        if position == 2:
            page.reload()
            taker.sees_question(2)
            expect(page.locator("legend")).to_have_text(HOSTILE)
            expect(page.locator("#terms")).to_have_text(re.compile("is final.*is left out of the result"))
            assert_accessible_and_literal(page)
        taker.press("Tab", "ArrowDown", "Enter")
    expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    expect(page.locator("#message")).to_contain_text(re.compile("been saved.*cut score was reached.*Your score"))
    expect(page.get_by_role("link")).to_have_attribute("href", "https://survey.example/back")
    assert_accessible_and_literal(page)
    assert page.title() == HOSTILE
    assert taker.stored_responses() == [1, 1, 1]


def test_an_answer_survives_a_dropped_connection(candidate, page):
    taker = candidate()
    taker.button("Next").click()
    expect(page.get_by_role("alert")).to_have_text("Choose an answer first.")
    taker.choose(2)
    page.context.set_offline(True)
    taker.button("Next").click()
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    page.context.set_offline(False)
    taker.sees_question(2)
    expect(page.get_by_role("alert")).to_be_empty()
    assert taker.stored_responses() == [2]


def test_a_request_that_hangs_is_sent_again(candidate, page):
    page.clock.install()
    taker = candidate()
    held = taker.hold_answers()
    taker.answer()
    page.clock.fast_forward(16_000)
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    taker.wait_until(lambda: len(held) == 2)
    held[1].continue_()
    taker.sees_question(2)


@pytest.mark.parametrize(("button", "ticked", "stored"), [("Next", 1, 0), ("Skip", 0, None)])
def test_an_answer_on_its_way_cannot_be_changed(candidate, page, button, ticked, stored):
    taker = candidate()
    held = taker.hold_answers()
    taker.choose(0)
    taker.button(button).click()
    if button == "Skip":
        page.get_by_role("alert").get_by_role("button").click()
    page.get_by_text("two").click(force=True)
    taker.press("ArrowDown", "Enter")
    expect(page.get_by_label("two")).not_to_be_checked()
    expect(page.locator(":checked")).to_have_count(ticked)
    [request] = held
    request.continue_()
    taker.sees_question(2)
    assert taker.stored_responses() == [stored]


@pytest.mark.parametrize(
    ("name", "button", "position"), [("exam", "Next", 2), ("exam", "Skip", 2), ("long", "Begin", 1)]
)
def test_a_second_tap_does_not_land_on_the_next_question(candidate, page, name, button, position):
    page.clock.install()
    taker = candidate(name)
    if button == "Next":
        taker.choose()
    taker.button(button).hover()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    taker.button(button).click()
    taker.sees_question(position)
    for target in (page.locator(".option").last, taker.button("Skip")):
        page.clock.run_for(200)
        target.click(force=True)
    expect(page.locator(":checked, :disabled")).to_have_count(0)
    assert taker.stored()["position"] == position
    page.clock.run_for(500)
    taker.choose()


def begin_with_the_clock_held(taker):
    taker.page.clock.install()
    taker.begin().page.locator("#next").hover()
    taker.page.clock.pause_at(taker.page.evaluate("Date.now()") / 1000 + 2)
    return taker


def places(page):
    return [control.bounding_box() for control in page.locator(".option, #next, #skip").all()]


@pytest.mark.parametrize("language", ["en", "ar"])
@pytest.mark.parametrize("screen", [PHONE, {"width": 667, "height": 320}, WIDE], ids=["phone", "sideways", "wide"])
def test_no_notice_moves_what_is_being_tapped(candidate, page, screen, language):
    page.set_viewport_size(screen)
    taker, alert = candidate("short", language=language), page.get_by_role("alert")
    words = shipped_labels(language or "en")
    taker.button(words["begin"]).click()
    page.locator("#next").hover()
    before = places(page)
    for _ in range(3):
        taker.tap(before[3])
    expect(alert).to_have_text(words["choose"])
    expect(alert).to_be_in_viewport(ratio=1)
    assert (places(page), page.locator(":checked").count()) == (before, 0)
    taker.tap(before[2])
    expect(alert).to_be_empty()
    assert places(page) == before
    for _ in range(3):
        taker.tap(before[4])
    expect(alert).to_contain_text(words["confirm_skip"])
    assert places(page) == before
    page.context.set_offline(True)
    expect(alert).to_contain_text(words["offline"])
    assert places(page) == before
    assert taker.stored_responses() == []


def test_a_notice_that_comes_with_a_question_hides_none_of_it_and_leaves_its_room(candidate, page):
    page.set_viewport_size(PHONE)
    taker, alert = candidate("short").begin(), page.get_by_role("alert")
    taker.answer_elsewhere(1)
    taker.answer(0)
    expect(alert).to_contain_text("already answered")
    before, notice = places(page), alert.bounding_box()
    assert notice["y"] + notice["height"] <= page.locator("#heading").bounding_box()["y"]
    # Playwright's own click would scroll the page while it waits.
    expect(page.locator("main")).not_to_have_class("settling")
    taker.tap(before[0])
    expect(alert).to_be_empty()
    assert places(page) == before


def test_the_clock_moves_nothing_as_its_words_grow(candidate, page):
    page.set_viewport_size({"width": 375, "height": 640})
    begin_with_the_clock_held(candidate("short"))
    before = places(page)
    page.clock.fast_forward(40_000)
    expect(page.get_by_role("timer")).to_contain_text("59 min")
    assert places(page) == before


def test_skip_asks_before_it_discards_a_ticked_answer(candidate, page):
    page.set_viewport_size(PHONE)
    taker = candidate()
    taker.choose(2)
    page.locator("#skip").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("Skip this question?")
    assert_accessible(page)
    taker.button("Next").click()
    taker.sees_question(2)
    taker.press("Tab", "Space", "Tab", "Tab", "Enter", "Enter", "Enter")
    expect(page.locator(":checked")).to_have_count(1)
    taker.press("Tab", "Enter")
    taker.sees_question(3)
    assert taker.stored_responses() == [2, None]


@pytest.mark.parametrize("milliseconds", [150, 400, 900])
def test_repeated_taps_neither_skip_an_unread_question_nor_keep_it_locked(candidate, page, milliseconds):
    taker = begin_with_the_clock_held(candidate("short"))
    option, *_, skip = places(page)
    taker.tap(skip)
    taker.sees_question(2)
    for target in [skip] * 8 + [option]:
        page.clock.run_for(milliseconds)
        taker.tap(target)
    expect(page.get_by_label("never")).to_be_checked()
    assert taker.stored_responses() == [None]
    page.locator("#next").click()
    taker.sees_question(3)
    page.clock.run_for(1100)
    taker.tap(skip)
    taker.sees_question(4)


@pytest.mark.parametrize(
    "reply",
    [{"status": 404, "body": "<h1>Gone</h1>"}, {"status": 404, "json": {"detail": "Not Found"}}, {"status": 403}],
    ids=["404", "404 as JSON", "403"],
)
def test_a_proxys_passing_refusal_does_not_end_the_test(candidate, page, reply):
    def refuse_twice():
        page.route("**/v1/**", lambda route: route.fulfill(**reply), times=2)

    refuse_twice()
    taker = candidate()
    taker.choose(2)
    refuse_twice()
    taker.button("Next").click()
    taker.sees_question(2)
    taker.choose(0)
    refuse_twice()
    taker.comes_back()
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    expect(page.get_by_role("alert")).to_be_empty()
    taker.button("Next").click()
    taker.sees_question(3)
    assert taker.stored_responses() == [2, 0]


def test_a_key_that_is_held_down_skips_one_question(candidate, page):
    taker = candidate()
    taker.sees_question(1)
    taker.button("Skip").focus()
    page.keyboard.down("Enter")
    taker.sees_question(2)
    for _ in range(3):
        page.keyboard.down("Enter")
    expect(page.locator(":disabled")).to_have_count(0)
    assert taker.stored_responses() == [None]


def test_an_answer_that_another_window_beat_is_not_called_saved(candidate, page):
    taker = candidate()
    for position in (1, 2, 3):
        taker.sees_question(position)
        taker.answer_elsewhere(1)
        taker.answer(0)
        expect(page.get_by_role("alert")).to_contain_text(f"Question {position} was already answered")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("saved")
    assert taker.stored_responses() == [1, 1, 1]


def test_a_window_that_comes_back_catches_up(candidate, page):
    taker = candidate()
    taker.choose(0)
    taker.answer_elsewhere(1)
    taker.comes_back()
    taker.sees_question(2)
    expect(page.get_by_role("alert")).to_contain_text("Question 1 was already answered")
    page.goto("about:blank")
    taker.answer_elsewhere(1)
    page.go_back()
    taker.sees_question(3)


@pytest.mark.parametrize("sent", [True, False])
def test_an_answer_that_the_time_beat_is_not_called_saved(candidate, page, sent):
    taker = candidate("brief")
    held = taker.hold_answers()
    # The page answers by itself as soon as the question appears, so that a slow machine cannot miss the short limit.
    page.evaluate(
        """sent => new MutationObserver(() => {
            document.querySelector("input").click();
            if (sent) document.querySelector("form").requestSubmit();
        }).observe(document.querySelector("#options"), { childList: true })""",
        sent,
    )
    taker.button("Begin").click()
    taker.wait_until(lambda: taker.stored()["timed_out"])
    for request in held:
        request.continue_()
    expect(page.get_by_role("alert")).to_contain_text("The time ran out before your answer to question 1 arrived")
    expect(page.locator("#message")).to_contain_text(re.compile("ended before it was complete.*no decision"))
    expect(page.locator("main")).not_to_contain_text("saved")
    page.reload()
    expect(page.locator("#message")).to_contain_text("The time is up.")


def test_instructions_and_terms_come_before_the_clock_and_any_item(candidate, page):
    replies = []
    page.on("response", lambda reply: "/v1/" in reply.url and replies.append(reply))
    taker = candidate("long")
    expect(page.locator("#message")).to_contain_text(re.compile("You have 1 hour 30 minutes.*final.*a wrong answer"))
    page.reload()
    expect(taker.button("Begin")).to_be_visible()
    taker.comes_back()
    assert page.locator("#instructions").inner_text() == "Read *all* of it.\n\nThen answer."
    assert_accessible(page)
    assert taker.stored()["status"] == "waiting"
    assert [reply.url for reply in replies] == [f"{taker.url}/page"] * 2
    assert "Paragraph" not in replies[-1].text()


def test_the_clock_and_the_connection_notice_stay_in_view(candidate, page):
    page.set_viewport_size({"width": 320, "height": 300})
    candidate("long").begin()
    page.locator("#terms").scroll_into_view_if_needed()
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"Time left: 1 hr (29|30) min \d+ sec"))
    expect(page.locator("h1")).not_to_be_in_viewport()
    for role in ("alert", "timer"):
        expect(page.get_by_role(role)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("shift", "offline"), [(3600, "Time left: 29 min"), (-3600, "Time left: 1 hr 29 min")])
def test_the_clock_allows_for_sleep_and_then_takes_the_servers_word(candidate, page, shift, offline):
    candidate("long").begin()
    page.context.set_offline(True)
    # To the page, sleep is a wall clock that jumps ahead of performance.now().
    page.evaluate("shift => { const now = Date.now; Date.now = () => now() + 1000 * shift; }", shift)
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    expect(page.get_by_role("timer")).to_contain_text(offline)
    page.context.set_offline(False)
    expect(page.get_by_role("timer")).to_contain_text("Time left: 1 hr 29 min")


def test_a_screen_reader_hears_the_time_only_near_the_end(candidate, page):
    page.clock.install()
    taker = candidate("long").begin()
    page.route(taker.url, lambda _: None)  # The server's reply would set the clock right again.
    page.clock.fast_forward(80 * 60_000)
    expect(page.get_by_role("timer")).to_contain_text(re.compile("left: (9|10) min"))
    expect(page.get_by_role("status")).to_be_empty()
    page.clock.fast_forward(5 * 60_000 + 1000)
    expect(page.get_by_role("status")).to_contain_text("Time left: 4 minutes")


@pytest.mark.parametrize("screen", [PHONE, WIDE], ids=["phone", "wide"])
def test_a_passage_stays_with_its_items_and_keeps_the_readers_place(candidate, page, screen):
    page.set_viewport_size(screen)
    taker = candidate("long").begin()
    passage = page.get_by_role("region", name="Passage")
    expect(passage).to_be_focused()
    assert passage.inner_text().endswith(PARAGRAPHS)
    text, question = passage.bounding_box(), page.locator("form").bounding_box()
    if screen == WIDE:
        assert text["x"] + text["width"] < question["x"] and text["y"] == question["y"]
    else:
        assert text["y"] + text["height"] < question["y"]
    taker.press("End")
    taker.wait_until(lambda: page.evaluate("passage.scrollTop + passage.clientHeight >= passage.scrollHeight - 1"))
    place = passage.evaluate("passage => passage.scrollTop")
    taker.answer()
    taker.sees_question(2)
    expect(page.locator("#heading")).to_be_in_viewport()
    assert passage.evaluate("passage => passage.scrollTop") == place > 0
    taker.answer()
    taker.sees_question(3)
    assert passage.evaluate("passage => passage.scrollTop") == 0
    assert_accessible_and_literal(page)


def test_tables_formulas_and_pictures_fit_a_phone(candidate, page):
    page.set_viewport_size(PHONE)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    candidate("marked").sees_question(1)
    expect(page.locator("#instructions strong")).to_have_text("carefully")
    expect(page.locator(".option math")).to_have_count(2)
    expect(page.get_by_role("radio").first).to_have_accessible_name("x^2")
    for wide in ("#passage table", "legend math[display=block]"):
        expect(page.locator(wide)).to_have_attribute("tabindex", "0")
    assert page.locator("#passage img").evaluate("picture => picture.naturalWidth > 320 && picture.width < 320")
    assert page.evaluate("passage.scrollWidth <= passage.clientWidth")
    assert page.locator("main script").count() == 0 and complaints == []
    assert_accessible(page)


def test_a_passage_that_is_cut_off_says_so_until_its_end_is_reached(candidate, page):
    def cue():
        return page.evaluate("getComputedStyle(passage, '::after').content")

    page.set_viewport_size(PHONE)
    taker = candidate("long").begin()
    assert "Scroll for more" in cue()
    taker.press("End")
    taker.wait_until(lambda: cue() == "none")
    page.evaluate("passage.scrollBy(0, -40)")
    taker.wait_until(lambda: cue() != "none")
    page.set_viewport_size({"width": 1280, "height": 3000})
    taker.wait_until(lambda: cue() == "none")


@pytest.mark.parametrize("language", ["en", "ar"])
def test_wide_formulas_are_seen_whole_or_say_that_they_are_not(candidate, page, language):
    page.set_viewport_size({"width": 375, "height": 900})
    candidate("wide", language=language)
    options = page.locator(".option")
    expect(options).to_have_count(5)
    cut_off = "formulas => formulas.map(formula => formula.scrollWidth > formula.clientWidth + 1)"
    assert options.locator("math").evaluate_all(cut_off) == [False] * 4 + [True]
    more = shipped_labels(language or "en")["more"]
    assert [more in text for text in options.all_inner_texts()] == [False] * 4 + [True]
    assert len({option.screenshot() for option in options.all()}) == 5
    assert_accessible(page)
    page.set_viewport_size(WIDE)
    expect(page.get_by_text(more)).to_have_count(0)


def test_a_wide_formula_stays_within_the_page_in_firefox(candidate, tmp_path):
    with running_firefox(tmp_path) as firefox:
        firefox.driver.set_window_rect(width=500, height=900)
        firefox.driver.navigate(candidate("wide").link)
        firefox.sees("Scroll for more")
        firefox.assert_accessible()


def drawn(node):
    """Each line's characters in the order in which they lie on the screen, as in `SUMS`."""
    characters = node.evaluate(
        """node => {
            const found = [], walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT), range = new Range();
            while (walker.nextNode()) walker.currentNode.data.split("").forEach((character, at) => {
                range.setStart(walker.currentNode, at);
                range.setEnd(walker.currentNode, at + 1);
                found.push([range.getBoundingClientRect().x, character]);
            });
            return found;
        }"""
    )
    lines = (sorted(line) for is_break, line in groupby(characters, lambda each: each[1] == "\n") if not is_break)
    texts = ("".join(character for _, character in line) for line in lines)
    return [re.sub("[\u05d0-\u05ea\u0621-\u064a]+", "#", text).replace(" ", "") for text in texts]


@pytest.mark.parametrize("markup", ["plain", "markdown"])
def test_sums_keep_their_order_in_text_that_runs_from_right_to_left(candidate, page, markup):
    candidate(f"sums-{markup}", language="ar")
    expect(page.locator(".option")).to_have_count(len(SUMS))
    assert [drawn(option)[0] for option in page.locator(".option").all()] == list(SUMS.values())
    for part in ("legend", "#instructions", "#passage"):
        assert drawn(page.locator(part))[: len(SUMS)] == list(SUMS.values())
    if markup == "markdown":
        assert [drawn(cell) for cell in page.locator("td").all()] == [["10-3"], ["#10-3#"]]
    assert_accessible(page)


def test_direction_and_numbers_follow_the_links_language(candidate, page):
    taker = candidate("worded", language="ar-EG")
    expect(page.locator("html")).to_have_attribute("lang", "ar-EG")
    expect(page.locator("#heading")).to_have_text("السؤال \N{ARABIC-INDIC DIGIT ONE}")
    expect(page.locator("legend")).to_have_text("DNA ما هو")
    for part in ("#heading", "legend", ".option span >> nth=0"):
        expect(page.locator(part)).to_have_css("direction", "rtl")
    expect(page.get_by_text("3 - x")).to_have_css("direction", "ltr")
    assert taker.stored("/path")["language"] == "ar-EG"
    assert_accessible(page)
    taker.answer()
    expect(page.locator("legend")).to_have_text("What is DNA?")
    expect(page.locator("legend:lang(en)")).to_have_css("direction", "ltr")
    expect(page.locator("#heading")).to_have_css("direction", "rtl")


def test_labels_that_a_design_leaves_out_are_those_that_ship_or_else_marked_as_borrowed(candidate, page):
    candidate("german", language="cy")
    expect(page.locator("#message [lang=de]").nth(1)).to_have_text(shipped_labels("de")["final"])
    taker = candidate("german")
    expect(page.get_by_text("Sie haben 10:00 Minuten.")).to_be_visible()
    expect(page.locator("#message")).to_contain_text(shipped_labels("de")["final"])
    taker.button(GERMAN["begin"]).click()
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"Noch \d+ Min\. \d+ Sek\."))
    for _ in range(3):
        taker.answer_elsewhere(1)
    page.reload()
    expect(page.locator("#message")).to_contain_text(re.compile(r"Wert: \d,\d\d"))


def test_a_wrong_link_says_so(candidate, page):
    page.goto(candidate().link + "x")
    expect(page.get_by_role("alert")).to_have_text("This link is not valid.")
    expect(page.locator("form")).to_be_hidden()


def test_the_end_page_runs_from_right_to_left_but_its_scale_does_not(candidate, page):
    page.set_viewport_size(PHONE)
    taker = candidate("german", language="ar")
    for _ in range(3):
        taker.answer_elsewhere(1)
    page.reload()
    expect(page.locator(".verdict")).to_have_text(shipped_labels("ar")["above"])
    expect(page.locator(".verdict")).to_have_css("direction", "rtl")
    assert page.locator(".scale circle").bounding_box()["x"] > PHONE["width"] / 2
    assert_accessible(page)


def test_the_end_page_shows_each_trait(candidate, page):
    page.set_viewport_size(PHONE)
    taker = candidate("profile")
    state = taker.stored()
    while state["item"]:
        state = taker.answer_elsewhere(1)
    page.reload()
    scores = [f"Your score: {trait['score']:.2f}" for trait in state["result"]["traits"].values()]
    expect(page.locator(".score h3")).to_have_text(list(TRAITS))
    expect(page.locator(".score")).to_contain_text(scores)
    assert_accessible_and_literal(page)


def test_the_end_page_shows_an_overall_score_and_decision_before_the_traits(candidate, page):
    taker = candidate("total")
    state = taker.stored()
    while state["item"]:
        state = taker.answer_elsewhere(1)
    page.reload()
    lines = ["Your result: the cut score was not reached.", f"Your score: {state['result']['score']:.2f}"]
    expect(page.locator(".score").first.locator("p")).to_contain_text(lines)
    expect(page.locator(".score h3")).to_have_text(["Overall", *TRAITS])


def test_a_decision_is_shown_by_its_name_unless_the_language_has_its_own_words(candidate, page):
    for language, words in (("en", "Your result: <b>ill</b>"), ("fr", "Malade")):
        taker = candidate("named", language=language, reference="ann", visit=language)
        for position in (1, 2, 3):
            taker.sees_question(position)
            taker.press("Tab", "ArrowDown", "Enter")
        expect(page.locator(".verdict")).to_have_text(words)
        expect(page.locator(".when")).to_contain_text(re.compile(rf"{language}.*\b20\d\d"))
        assert_accessible_and_literal(page)
    assert taker.stored()["result"]["previous_visit"] == "en"


def test_a_first_question_that_another_visit_has_outdated_is_replaced_and_the_page_says_so(server, candidate, page):
    late = candidate("named", reference="bo", visit="week 8")
    late.sees_question(1)
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        Sitting(client, "named", reference="bo", visit="baseline").finish()
    assert late.stored()["item"]["id"] != late.session["item"]["id"]
    late.press("Tab", "ArrowDown", "Enter")
    expect(page.locator("#notice")).to_contain_text("Please answer this question instead")
    assert late.stored_responses() == []
    late.press("Tab", "ArrowDown", "Enter")
    late.sees_question(2)
    assert late.stored("/path")["previous_visit"] == "baseline"


def test_a_time_is_written_in_the_language_of_its_label(candidate, page):
    candidate("german", language="ar")
    expect(page.locator("#message p").first).to_have_text("Sie haben 10:00 Minuten.")


def test_a_link_survives_the_punctuation_after_it(candidate, page):
    taker = candidate()
    for mark in (".", "),", ">", "。"):
        page.goto("about:blank")
        page.goto(taker.link + mark)
        taker.sees_question(1)
