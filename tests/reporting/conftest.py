import pytest
from playwright.sync_api import sync_playwright

from tests.reporting.browser import CHROMIUM, launch


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser):
    """Opens a report. Any console error or request fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1360, "height": 900})
    faults = []

    def open_report(path, address=""):
        page = context.new_page()
        own = (path.as_uri(), "data:", "blob:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.goto(f"{path.as_uri()}#{address}")
        return page

    yield open_report
    context.close()
    assert faults == []
