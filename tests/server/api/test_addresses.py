"""Behind a proxy: whose requests are counted together, and where redirects and links lead."""

import mimetypes
from urllib.parse import urljoin

import pytest
from fastapi import Request
from fastapi.testclient import TestClient

import stopwise as sw
from stopwise.server.api.addresses import base_url, client_address
from stopwise.server.config import Config
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import KEY, OPERATOR

PUBLIC = "https://tests.example.org/cat"
PROXY, ANN, BEN = "10.0.0.5", "192.0.2.1", "192.0.2.2"
# No request leaves this process: the addresses are only written into requests.
STRANGER = "11.0.0.1"


def config(**settings):
    return Config(database="", api_key=KEY, **settings)


def request(peer, *headers):
    encoded = [(name.encode(), value.encode()) for name, value in [("host", "here"), *headers]]
    return Request({"type": "http", "scheme": "http", "path": "/", "client": (peer, 1), "headers": encoded})


@pytest.mark.parametrize(
    ("settings", "peer", "forwarded", "counted"),
    [
        ({}, "127.0.0.1", [ANN], ANN),
        ({}, "127.0.0.1", [f"{BEN}, 127.0.0.1"], "127.0.0.1"),
        ({}, PROXY, [ANN], PROXY),
        ({"public_url": "http://10.0.0.1:8000/"}, PROXY, [ANN], PROXY),
        ({"public_url": "https://tests.example.org"}, PROXY, [ANN], ANN),
        ({"public_url": "http://intranet/cat"}, PROXY, [ANN], ANN),
        ({"public_url": PUBLIC}, f"::ffff:{PROXY}", [ANN], ANN),
        ({"public_url": PUBLIC}, STRANGER, [ANN], STRANGER),
        ({"public_url": PUBLIC}, PROXY, [f"{BEN}, {ANN}"], ANN),
        ({"public_url": PUBLIC}, PROXY, [BEN, ANN], ANN),
        ({"public_url": PUBLIC}, PROXY, [f"{BEN}, 10.0.0.99"], "10.0.0.99"),
        ({"public_url": PUBLIC}, PROXY, [f"{ANN}:4711"], ANN),
        ({"public_url": PUBLIC}, PROXY, ["[2001:db8::7]:4711"], "2001:db8::/64"),
        ({"public_url": PUBLIC}, PROXY, ["2001:db8::8"], "2001:db8::/64"),
        ({"public_url": PUBLIC}, PROXY, [f"{ANN}, [unknown"], PROXY),
        ({"public_url": PUBLIC}, PROXY, [], PROXY),
        ({"trusted_proxies": [STRANGER]}, STRANGER, [ANN], ANN),
        ({"trusted_proxies": ["10.0.0.0/24"]}, PROXY, [f"{BEN}, {ANN}, 10.0.0.6"], ANN),
        ({"trusted_proxies": [PROXY], "public_url": PUBLIC}, "10.0.0.99", [ANN], "10.0.0.99"),
    ],
)
def test_only_a_proxy_is_believed_about_who_is_asking(settings, peer, forwarded, counted):
    asking = request(peer, *(("x-forwarded-for", value) for value in forwarded))
    assert client_address(config(**settings), asking) == counted


def test_only_a_proxy_is_believed_about_https():
    urls = [base_url(config(), request(peer, ("x-forwarded-proto", "https"))) for peer in ("127.0.0.1", STRANGER)]
    assert urls == ["https://here", "http://here"]


def test_a_proxy_must_be_given_as_an_address():
    with pytest.raises(sw.DesignError, match=r"such as 10\.0\.0\.5 .*: 'proxy\.example\.org'"):
        config(trusted_proxies=["proxy.example.org"])


def test_a_stranger_behind_the_proxy_holds_back_nobody_else(serve):
    client = serve(exam(fhir=True), public_url=PUBLIC, rate_limit=0.1, open_fhir=True, fhir_key="the-fhir-key")
    proxy, sitting = TestClient(client.app, client=(PROXY, 1)), Sitting(client)
    proxy.portal = client.portal  # One worker has one event loop.

    def status(path, forwarded, headers=None):
        return proxy.get(path, headers={"X-Forwarded-For": forwarded} | (headers or {})).status_code

    search = "/fhir/Questionnaire"
    assert [status(search, f"198.51.100.{number}, {ANN}") for number in range(3)] == [200, 429, 429]
    assert status(search, BEN) == 200
    assert [status(sitting.url, sitting.state["id"]) for _ in range(2)] == [401, 429]
    assert status(sitting.url, ANN, sitting.token) == 200
    assert status("/v1/tests", ANN, OPERATOR) == 200
    assert status(search, ANN, {"Authorization": "Bearer the-fhir-key"}) == 200


@pytest.mark.parametrize("public_url", [PUBLIC, None])
def test_redirects_stay_under_the_address_that_the_client_used(serve, public_url):
    client = serve(exam(), public_url=public_url)
    for path, target in {
        "/": "/operator",
        "/operator/": "/operator",
        "/take/abc/?a=%20b": "/take/abc?a=%20b",
        "/fhir/Questionnaire/$next-question/": "/fhir/Questionnaire/$next-question",
        "/%2Fother.example/": "/other.example",
    }.items():
        location = client.get(path, follow_redirects=False).headers["location"]
        assert urljoin(PUBLIC + path, location) == PUBLIC + target
    assert client.get("/static", follow_redirects=False).status_code == 404


def test_files_keep_their_types_whatever_the_system_calls_them(serve, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        # This is the table into which Python reads the registry of Windows.
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("take.js")[0] == "text/plain"
    client = serve(exam())
    for path, media_type in {
        "/operator": "text/html",
        "/static/take.js": "text/javascript",
        "/static/style.css": "text/css",
        "/static/swagger/swagger-ui-bundle.js": "text/javascript",
        "/static/swagger/swagger-ui.css": "text/css",
    }.items():
        assert client.get(path).headers["content-type"] == f"{media_type}; charset=utf-8"
