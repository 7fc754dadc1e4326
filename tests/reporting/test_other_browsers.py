"""Firefox and WebKit, as the system has them, each taken through every view."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest

from tests.reporting.browser import GO
from tests.reporting.examples import FORMATTED, WIDE_FORMULAS

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
TOUR = f"""async () => {{
    const [go, faults, views] = [{GO}, [], {{}}];
    addEventListener("error", ({{ message }}) => faults.push(message));
    const all = (selector) => [...document.querySelectorAll(selector)];
    const note = async (link) => {{
        await go(link.hash);
        views[document.getElementById("view").dataset.view] = all("#view .card").length;
    }};
    for (const section of all("#sections a")) {{
        await note(section);
        for (const link of [...all("#tabs a").slice(1), ...all(".changes a").slice(0, 1)]) await note(link);
    }}
    await go("#view=traces&trace={WIDE_FORMULAS}&beside={FORMATTED}");
    for (let frame = 0; frame < 4; frame++) await new Promise(requestAnimationFrame);
    const cut = all(".step .text").filter((text) => text.scrollWidth > text.clientWidth + 2).length;
    all(".flag.answer")[0].dispatchEvent(new MouseEvent("click", {{ bubbles: true }}));
    const marked = all("[aria-current] .landmark").map((one) => one.textContent);
    return {{ faults, views, cut, marked, formulas: all("math").length }};
}}"""  # noqa: E501


def check(seen):
    assert seen["faults"] == []
    assert {"answer", "paper", "question", "traces", "map", "neighbours"} <= set(seen["views"])
    assert all(seen["views"].values())
    assert (seen["cut"], seen["marked"]) == (0, ["So the answer is 99."])
    assert seen["formulas"] > 3


@pytest.mark.skipif(not FIREFOX, reason="no Firefox on PATH")
def test_firefox(playwright, run):
    offline = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}
    with playwright.firefox.launch(
        channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=offline
    ) as browser:
        # An ordinary Firefox cannot be told to pretend any of these.
        media = dict.fromkeys(
            ["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null"
        )
        page = browser.new_page(**media)
        page.goto(run.report.as_uri())
        check(page.evaluate(TOUR))


@contextmanager
def webkit_driver():
    """A function that posts one WebDriver command."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def post(path, **body):
        connection = HTTPConnection("127.0.0.1", port, timeout=180)
        try:
            connection.request("POST", path, json.dumps(body))
            reply = connection.getresponse()
            value = json.load(reply)["value"]
        finally:
            connection.close()
        assert reply.status == 200, value
        return value

    command = ["xvfb-run", "-a", "WebKitWebDriver", f"--port={port}"]
    environment = os.environ | {"WEBKIT_DISABLE_COMPOSITING_MODE": "1", "NO_AT_BRIDGE": "1"}
    with subprocess.Popen(command, env=environment, start_new_session=True) as driver:
        try:
            while driver.poll() is None and not is_listening(port):
                time.sleep(0.2)
            yield post
        finally:
            os.killpg(driver.pid, signal.SIGTERM)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(
    not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")),
    reason="no WebKitWebDriver and xvfb-run on PATH",
)
def test_webkit(run):
    with webkit_driver() as post:
        wishes = {"alwaysMatch": {"timeouts": {"script": 150_000}}}
        session = f"/session/{post('/session', capabilities=wishes)['sessionId']}"
        post(f"{session}/url", url=run.report.as_uri())
        check(post(f"{session}/execute/sync", script=f"return ({TOUR})()", args=[]))
