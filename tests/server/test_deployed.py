"""Every page in two browsers, behind nginx with a path prefix, on PostgreSQL."""

import json
import re
import shlex
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.firefox import running_firefox
from tests.pages import assert_accessible
from tests.server.nginx import PREFIX, running_nginx
from tests.server.postgres import free_port
from tests.server.processes import KEY, OPERATOR, Server
from tests.server.reading import reading_exam

pytestmark = pytest.mark.slow

SLOW = 60_000  # Milliseconds, for the simulation and the first people file.
PICTURE_AND_FRACTION = """document.querySelector("main img").naturalWidth === 40 &&
    document.querySelector("mfrac").getBoundingClientRect().height > 0"""


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("deployed"), free_port()
    url = f"http://127.0.0.1:{port}{PREFIX}"
    reading_exam(folder, time_limit=600, show_score=True).save(folder / "exam.toml")
    reading_exam(folder, fhir=True).replace(name="untimed").save(folder / "untimed.toml")
    options = ["--database", postgres.new_database(), "--public-url", url, "--rate-limit", 3]
    server = Server(folder / "exam.toml", folder / "untimed.toml", *options)
    with (
        running_nginx(folder, port, server.port),
        server,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
    ):
        yield SimpleNamespace(url=url, client=client)


@pytest.fixture
def watched(site, page):
    """A page that must ask for nothing outside the prefix, and have nothing refused or missing."""
    addresses, complaints = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    yield page
    assert [url for url in addresses if not url.startswith((site.url, "data:", "blob:"))] == []
    assert complaints == []


def sign_in(page):
    page.get_by_label("Operator's key").fill(KEY)
    page.keyboard.press("Enter")


def test_an_exam_from_its_link_to_its_results(site, watched):
    operator = watched
    operator.goto(site.url)
    expect(operator).to_have_url(f"{site.url}/operator")
    sign_in(operator)
    operator.get_by_label("For a list of people").check()
    people = {"name": "people.csv", "mimeType": "text/csv", "buffer": "reference\nŁucja\n".encode()}
    operator.get_by_label("CSV or Excel file").set_input_files(people)
    operator.get_by_role("button", name="Make links").click()
    link = operator.get_by_text(f"{site.url}/take/").inner_text(timeout=SLOW)

    candidate = watched
    candidate.on("dialog", lambda dialog: dialog.accept())
    candidate.goto(link)
    candidate.get_by_role("button", name="Begin").click()
    for position in (1, 2, 3):
        expect(candidate.get_by_role("heading", name=f"Question {position}")).to_be_visible()
        expect(candidate.get_by_role("region", name="Passage").get_by_role("cell", name="May")).to_be_visible()
        candidate.wait_for_function(f"() => {PICTURE_AND_FRACTION}")
        candidate.get_by_role("radio", name="six").check()
        candidate.get_by_role("button", name="Next").click()
    expect(candidate.get_by_text("the cut score was reached")).to_be_visible()

    operator.goto(f"{site.url}/operator/")
    sign_in(operator)
    operator.get_by_label("Reference or link").fill("Łucja")
    expect(operator.get_by_role("row").filter(has_text="Łucja")).to_contain_text("Finished")
    with operator.expect_download(timeout=SLOW) as download:
        operator.get_by_role("button", name="Results", exact=True).click()
    assert "Łucja,finished" in download.value.path().read_text()


def test_a_developer_sends_a_request_and_copies_it(site, watched):
    page = watched
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{site.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.get_by_role("textbox").fill(KEY)
    page.locator(".modal-ux").get_by_role("button", name="Authorize").click()
    assert_accessible(page)
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("/v1/tests/{name}/sessions").click()
    page.get_by_role("textbox", name="name").fill("exam")
    page.get_by_role("button", name="Execute").click()
    expect(page.get_by_text(f'"{site.url}/take/')).to_be_visible()
    page.get_by_role("button", name="Copy as curl").click()
    curl = shlex.split(page.evaluate("navigator.clipboard.readText()").replace("\\\n", ""))
    assert curl[:4] == ["curl", "-X", "POST", f"{site.url}/v1/tests/exam/sessions"]
    assert f"Authorization: Bearer {KEY}" in curl
    assert json.loads(curl[-1]) == {"reference": "1001"}
    assert_accessible(page)
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]


def test_every_page_in_firefox(site, tmp_path):
    with running_firefox(tmp_path) as firefox:
        created = site.client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"reference": "Omar"})
        firefox.driver.navigate(created.json()["url"])
        firefox.sees("Read carefully.")
        firefox.assert_accessible()
        firefox.find("button", "Begin").click()
        for position in (1, 2, 3):
            firefox.find("heading", f"Question {position}")
            assert "river floods" in firefox.find("region", "Passage").text
            firefox.until(lambda: firefox.evaluate(PICTURE_AND_FRACTION))
            if position == 1:
                firefox.assert_accessible()
            firefox.find("radio", "six").send_keys(" ")
            firefox.find("button", "Next").send_keys(" ")
        firefox.sees("the cut score was reached")
        firefox.assert_accessible()

        firefox.driver.navigate(site.url)
        firefox.find("textbox", "Operator's key").send_keys(KEY)
        firefox.find("button", "Open").click()
        firefox.find("button", "Omar").click()
        firefox.find("heading", "Omar")
        firefox.driver.go_back()
        firefox.find("button", "Make links").click()
        firefox.sees(f"{site.url}/take/")
        firefox.sees("Compared:")
        firefox.assert_accessible()

        firefox.driver.navigate(f"{site.url}/docs")
        firefox.find("button", "/health").click()
        firefox.find("button", "Execute").click()
        firefox.sees("Response body")
        assert re.search(rf"{site.url}/health.*200", firefox.evaluate("document.body.innerText"), re.DOTALL)
        firefox.assert_accessible()


def test_the_proxy_lets_a_large_file_through_and_keeps_fhir_under_the_prefix(site):
    # Both are refused while nginx is still sending, which it must not take for a broken server.
    large = b" " * 15_000_000
    for _ in range(5):
        assert site.client.post("/v1/tests/exam/links", content=large).status_code == 401
        assert site.client.post("/v1/tests/exam/sessions", headers=OPERATOR, content=large).status_code == 413
    (entry,) = site.client.get("/fhir/Questionnaire", headers=OPERATOR).json()["entry"]
    assert entry["fullUrl"] == f"{site.url}/fhir/Questionnaire/untimed"
    assert site.client.get("/fhir/Patient").json()["resourceType"] == "OperationOutcome"


def test_a_made_up_forwarding_header_does_not_lift_the_rate_limit(site):
    statuses = (
        site.client.get("/v1/tests", headers={"X-Forwarded-For": f"192.0.2.{n}"}).status_code for n in range(250)
    )
    assert 429 in statuses
