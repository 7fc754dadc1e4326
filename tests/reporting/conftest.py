import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import cotgraph
from tests.reporting.browser import CHROMIUM, GO, launch
from tests.reporting.examples import checkpoints, two_models

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def pages():
    """Opens a report once for all tests, since loading plotly costs more than most of them."""
    if not CHROMIUM:
        pytest.skip("no Chromium on PATH")
    playwright = sync_playwright().start()
    browser, opened, faults = launch(playwright), {}, []

    def page_of(path, phone):
        if (path, phone) not in opened:
            size = {"width": 390, "height": 800} if phone else {"width": 1280, "height": 900}
            page = opened[path, phone] = browser.new_page(
                offline=True, viewport=size, has_touch=phone, is_mobile=phone
            )
            local = (path.as_uri(), "data:", "blob:")
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("request", lambda one: one.url.startswith(local) or faults.append(one.url))
            page.goto(path.as_uri())
        return opened[path, phone]

    yield page_of, faults
    browser.close()
    playwright.stop()


@pytest.fixture
def visit(pages):
    """Opens a report at an address. Any console error or request fails the test."""
    page_of, faults = pages

    def open_report(path, address="", *, phone=False):
        page = page_of(path, phone)
        # A view forgets its scrolling, zoom and switches when it is entered from another.
        page.evaluate("document.getElementById('view').dataset.view = ''")
        page.evaluate("document.activeElement.blur(); history.replaceState(null, '', '#left')")
        page.evaluate(GO, f"#{address or 'view=answer'}")
        return page

    faults.clear()
    yield open_report
    assert faults == []


@pytest.fixture(scope="package")
def run(tmp_path_factory, tiny_model):
    """Two models' traces under two codebooks, embedded. Do not change it."""
    out = tmp_path_factory.mktemp("runs") / "two-models"
    cotgraph.analyze(two_models(), out=out, model=tiny_model, depth=0, k=[8, 70])
    cotgraph.embed(out, epochs=0)
    return cotgraph.open_run(out)


@pytest.fixture(scope="package")
def attempts():
    return cotgraph.read_traces(pd.DataFrame(checkpoints())).set_index("trace_id")


@pytest.fixture(scope="package")
def training(tmp_path_factory):
    """The report of three checkpoints, from their text alone."""
    out = tmp_path_factory.mktemp("reports") / "training.html"
    return cotgraph.report(pd.DataFrame(checkpoints()), out=out)
