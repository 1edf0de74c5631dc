import os
import shutil

import pytest

from tests.helpers import unavailable

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "postgres"} & set(item.fixturenames) or "postgres" in item.name:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("STOPWISE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        unavailable("needs Chromium on PATH, or its path in STOPWISE_CHROMIUM")
    from playwright.sync_api import sync_playwright  # Only the tests of pages need it.

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert errors == []
