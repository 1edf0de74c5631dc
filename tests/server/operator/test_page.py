"""The operator page in a real browser, against a real server."""

import zipfile
from pathlib import Path

import httpx
import polars as pl
import pytest
from playwright.sync_api import expect

import stopwise as sw
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.pages import assert_accessible
from tests.server.conftest import HOSTILE, TRAITS, exam, profile
from tests.server.processes import KEY, OPERATOR, Server
from tests.server.stored import Stored

PHONE = {"width": 375, "height": 700}
SLOW = 60_000  # Milliseconds, for the simulation.


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operator")
    designs = {
        "exam": exam(),
        "profile": sw.Design(profile().bank, name="profile", stop="se(0.5)", cuts=0),
        "total": profile().replace(name="total", overall="equal"),
        "clinic": profile().replace(name="clinic", sides=["well", "<b>ill</b>"], same_direction=True, scale=(50, 10)),
        "fresh": sw.Design(exam().bank, name="fresh", delivery=sw.Delivery(languages={"fr": {}})),
    }
    for name, design in designs.items():
        design.save(folder / f"{name}.toml")
    store = Store(open_database(str(folder / "tests.db")))
    for number in range(20):
        Stored(store, designs["exam"], at=number, reference=f"unused {number}")
    Stored(store, designs["exam"], reference="Łucja 100%").answer(30).finish(60)
    Stored(store, designs["exam"], reference="Omar").finish(70, response=0)
    Stored(store, designs["exam"], reference=HOSTILE).answer(80)
    Stored(store, designs["profile"], reference="Pia").finish(90)
    Stored(store, designs["total"], reference="Tom").finish(90)
    Stored(store, designs["clinic"], reference="Vi", visit="week 8")
    Stored(store, designs["clinic"], reference="Vi", visit="<b>baseline</b>").begin(90).finish(100, response=2)
    Stored(store, designs["clinic"], reference="Vi", visit="week 4").begin(110).finish(120, response=0)
    store.engine.dispose()
    with Server(*(folder / f"{name}.toml" for name in designs), "--database", folder / "tests.db") as running:
        yield running


def sign_in(server, page, test="exam", key=KEY):
    page.goto(f"{server.url}/operator")
    page.get_by_label("Operator's key").fill(key)
    page.keyboard.press("Enter")
    if key == KEY:
        page.get_by_label("Test", exact=True).select_option(test)


def listed(page):
    return page.locator("#latest td:first-child")


def assert_no_number_is_broken(page):
    lines = "(nodes) => nodes.map((node) => new Set([...node.getClientRects()].map((box) => box.top)).size)"
    assert max(page.locator(".number").evaluate_all(lines)) == 1


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    return pl.read_csv(Path(download.value.path()).read_bytes(), infer_schema=False)


def test_finding_filtering_and_paging_on_a_phone(server, page):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.set_viewport_size(PHONE)
    sign_in(server, page)
    expect(page.locator("#totals dd")).to_have_text(["23", "20", "1", "2", "0", "0", "1", "1"])
    expect(listed(page)).to_have_text([HOSTILE, "Omar", "Łucja 100%", *(f"unused {n}" for n in range(19, 2, -1))])
    page.get_by_role("button", name="Next page").click()
    expect(listed(page)).to_have_text(["unused 2", "unused 1", "unused 0"])
    page.get_by_role("button", name="Previous page").click()
    expect(listed(page)).to_have_count(20)
    page.get_by_label("Status").select_option("Finished")
    expect(listed(page)).to_have_text(["Omar", "Łucja 100%"])
    page.get_by_label("Decision").select_option("No cut reached")
    expect(listed(page)).to_have_text(["Omar"])
    page.get_by_label("Decision").select_option("Any")
    page.get_by_label("Reference or link").fill("łUCJA 100%")
    expect(listed(page)).to_have_text(["Łucja 100%"])

    search = f"{server.url}/v1/tests/exam/search"
    (result,) = httpx.post(search, headers=OPERATOR, json={"decision": 1}, trust_env=False).json()["results"]
    shown = ["Łucja 100%", "Finished", f"{result['score']:.2f}", "1 cut reached", "3", "The rule items(3)"]
    expect(page.locator("#latest td")).to_contain_text(shown)
    page.get_by_role("button", name="Łucja 100%").click()
    expect(page.locator("#path td:nth-child(2)")).to_have_text(result["items"])
    expect(page.locator("#reasons")).to_contain_text("items(3)", timeout=SLOW)
    assert_no_number_is_broken(page)
    assert_accessible(page)
    assert all(address.startswith(server.url) and "ucja" not in address.lower() for address in addresses)


def test_each_trait_has_its_score_path_and_comparison(server, page):
    page.set_viewport_size(PHONE)
    sign_in(server, page, "profile")
    (result,) = httpx.get(f"{server.url}/v1/tests/profile/results", headers=OPERATOR, trust_env=False).json()["results"]
    for name, trait in result["traits"].items():
        score = f"{trait['score']:.2f}".replace("-", "\N{MINUS SIGN}")
        expect(page.locator("#latest")).to_contain_text(f"{name}: {score}")
    page.get_by_role("button", name="Pia").click()
    expect(page.locator("#path svg")).to_have_count(3)
    expect(page.locator("#traits h3")).to_have_text(list(TRAITS), timeout=SLOW)
    assert_no_number_is_broken(page)
    assert_accessible(page)


def test_an_overall_score_is_listed_and_has_its_path(server, page):
    sign_in(server, page, "total")
    expect(page.locator("#latest")).to_contain_text("overall: ")
    page.get_by_role("button", name="Tom").click()
    expect(page.locator("#path h3:visible")).to_have_text(["overall", *TRAITS])


def test_live_and_predicted_bars_share_a_scale_and_print(server, page):
    sign_in(server, page)
    expect(page.locator("#basis")).to_contain_text("Compared: 2 tests", timeout=SLOW)
    assert page.locator("main img, main script, main b").count() == 0
    exposure = httpx.get(f"{server.url}/v1/tests/exam/overview", headers=OPERATOR, trust_env=False).json()["exposure"]
    shares = [row[kind] for row in exposure for kind in ("live", "predicted")]
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        widths = page.locator("#exposure .bar").evaluate_all("(bars) => bars.map((bar) => bar.offsetWidth)")
        assert max(widths) > 40
        assert widths == pytest.approx([share * max(widths) / max(shares) for share in shares], abs=1)
    expect(page.locator("#make")).to_be_hidden()
    expect(page.locator("#latest")).to_be_visible()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda route: route.abort(), "does not answer"),
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "does not answer"),
        (lambda route: route.fulfill(status=401), "does not accept this key"),
        (lambda _: None, "does not answer"),
    ],
    ids=["dropped", "proxy", "new key", "hanging"],
)
def test_a_failure_is_in_view_and_marks_the_figures_until_it_ends(server, page, fault, words):
    page.clock.install()
    sign_in(server, page)
    expect(listed(page)).to_have_count(20)
    expect(page.locator("#totals dd")).to_have_count(8)
    expect(page.locator("#basis")).to_be_visible(timeout=SLOW)
    expect(page.get_by_text("Out of date").filter(visible=True)).to_have_count(0)
    page.locator("#comparison").scroll_into_view_if_needed()
    page.route("**/v1/**", fault)
    page.clock.run_for(16_000)
    expect(page.locator("#notice")).to_contain_text(words)
    expect(page.locator("#notice")).to_be_in_viewport()
    expect(page.get_by_text("Out of date").filter(visible=True)).to_have_count(4)  # With the alerts.
    if "key" in words:
        assert_accessible(page)
    page.unroute_all(behavior="ignoreErrors")
    page.clock.run_for(6_000)
    expect(page.locator("#notice")).to_be_empty()
    expect(page.locator("#totals").get_by_text("Out of date")).to_be_hidden()


def test_a_wrong_key_says_so_and_signing_out_leaves_nothing(server, page):
    page.clock.install()
    for key in ("wrong", "ключ"):
        sign_in(server, page, key=key)
        expect(page.locator("#notice")).to_have_text("That is not the operator's key.")
    sign_in(server, page)
    page.get_by_role("button", name="Omar").click()
    expect(page.locator("#path svg")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Operator's key")).to_be_focused()
    expect(page.get_by_label("Operator's key")).to_have_value("")
    assert "Omar" not in page.content()
    page.evaluate("window.calls = 0; window.fetch = () => calls++; null")
    page.clock.run_for(60_000)
    assert page.evaluate("[calls, localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, 0, ""]


def test_links_are_made_from_a_count_or_a_file_and_are_not_lost_unawares(server, page):
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    page.set_viewport_size(PHONE)
    sign_in(server, page)  # So that Back leads to another test.
    page.get_by_label("Test", exact=True).select_option("fresh")
    page.get_by_label("How many").fill("2")
    page.get_by_label("Language").select_option("fr")
    page.get_by_role("button", name="Make links").click()
    expect(page.locator("#made .address")).to_have_count(2)
    for leave in (
        page.get_by_role("button", name="Sign out").click,
        lambda: page.get_by_label("Test", exact=True).select_option("exam"),
        page.get_by_role("button", name="Make links").click,
        page.go_back,
    ):
        leave()
        expect(page.get_by_role("dialog")).to_contain_text("Lose the new links?")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert questions == ["beforeunload"]
    expect(page.get_by_label("Test", exact=True)).to_have_value("fresh")
    expect(page.locator("#made .address")).to_have_text(downloaded(page, "Download the links")["url"].to_list())

    people = "reference,name,shoe size\nŁ1,<b>Ana</b>,38\nŁ2,Bo,44\n"
    page.get_by_label("For a list of people").check()
    page.get_by_label("Language").select_option("en")
    page.get_by_label("CSV or Excel").set_input_files({"name": "a b.csv", "mimeType": "", "buffer": people.encode()})
    page.get_by_role("button", name="Make links").click()
    expect(page.locator("#question")).to_contain_text("'shoe size' is not understood")
    expect(page.locator("#question")).to_contain_text("Ignore a column only if")
    page.get_by_role("button", name="Ignore shoe size").click()
    expect(page.locator("#made td")).to_contain_text(["Ł1", "<b>Ana</b>", "Ł2", "Bo"])
    expect(page.locator("#made").get_by_text("Note:").filter(has_text="shoe size")).to_be_visible()
    expect(listed(page)).to_have_count(4)
    assert_accessible(page)
    results = downloaded(page, "Results")
    assert results["reference", "language"].rows() == [(None, "fr"), (None, "fr"), ("Ł1", None), ("Ł2", None)]
    assert len(questions) == 1


def test_the_downloads_for_redcap_fit_each_other_and_say_what_is_left_out(server, page):
    sign_in(server, page)
    records = downloaded(page, "Results for REDCap")
    assert records["record_id"].to_list() == ["Łucja 100%", "Omar"]
    expect(page.locator("#downloads .warning")).to_contain_text("Left out unused links: 20.")
    with page.expect_download() as download:
        page.get_by_role("button", name="REDCap instrument").click()
    assert download.value.suggested_filename == "exam-redcap-instrument.zip"
    with zipfile.ZipFile(download.value.path()) as archive:
        assert pl.read_csv(archive.read("instrument.csv"))[:, 0].to_list() == records.columns[1:-1]


def test_a_persons_visits_are_shown_in_order_with_their_changes_and_named_sides(server, page):
    page.set_viewport_size(PHONE)
    sign_in(server, page, "clinic")
    expect(page.get_by_label("Decision").locator("option")).to_have_text(["Any", "well", "<b>ill</b>"])
    expect(page.locator("#totals")).to_contain_text("Decision: well")
    expect(page.locator("#latest td:nth-child(2)")).to_have_text(["week 4", "<b>baseline</b>", "week 8"])
    page.get_by_role("button", name="Vi", exact=True).first.click()
    expect(page.locator("#visits td:first-child")).to_have_text(["<b>baseline</b>", "week 4", "week 8"])
    *_, latest = httpx.get(f"{server.url}/v1/tests/clinic/results", headers=OPERATOR, trust_env=False).json()["results"]
    for name, trait in latest["traits"].items():
        change = f"\N{MINUS SIGN}{-trait['score_change']:.2f} (SE {trait['score_change_se']:.2f})"
        verdict = "reliable fall" if trait["changed"] else "not reliable"
        for words in (f"{name}: {change}, {verdict}", f"{name}: well"):
            expect(page.locator("#visits [aria-current]")).to_contain_text(words)
    assert_no_number_is_broken(page)

    page.go_back()
    page.get_by_label("For a list of people").check()
    page.get_by_label("CSV or Excel").set_input_files({"name": "a.csv", "mimeType": "", "buffer": b"reference\nVi\n"})
    page.get_by_label("Visit (optional)").fill("week 8")
    page.get_by_role("button", name="Make links").click()
    page.get_by_role("dialog").get_by_role("button", name="Make the links").click()
    expect(page.locator("#made td")).to_contain_text(["Vi", "week 8"])
    expect(page.locator("#made")).to_contain_text("Links replaced: 1")
    assert_accessible(page)


def test_back_and_forward_move_between_tests_pages_filters_and_sessions(server, page):
    sign_in(server, page)
    page.get_by_role("button", name="Next page").click()
    expect(listed(page)).to_have_count(3)
    page.get_by_label("Reference or link").fill("om")
    expect(listed(page)).to_have_text(["Omar"])
    page.get_by_role("button", name="Omar").click()
    expect(page.locator("#path h2")).to_have_text("Path of Omar")
    assert (page.url, page.evaluate("typeof history.state")) == (f"{server.url}/operator", "number")
    page.get_by_label("Test", exact=True).select_option("total")
    expect(listed(page)).to_have_text(["Tom"])
    page.go_back()
    expect(page.locator("#path h2")).to_have_text("Path of Omar")
    page.go_back()
    expect(page.get_by_label("Reference or link")).to_have_value("om")
    expect(page.get_by_role("button", name="Omar")).to_be_focused()
    page.go_back()
    expect(listed(page)).to_have_text(["unused 2", "unused 1", "unused 0"])
    page.go_back()
    expect(listed(page)).to_have_count(20)
    page.go_forward()
    expect(listed(page)).to_have_count(3)
    page.get_by_role("button", name="Sign out").click()
    page.go_forward()
    expect(page.get_by_label("Operator's key")).to_be_visible()
    assert "Omar" not in page.content()
