"""Firefox and WebKit, as the system has them, each taken through every view."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import takewhile

import pytest

from tests.reporting.browser import GO
from tests.reporting.examples import FORMATTED, WIDE_FORMULAS

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 240
TOUR = f"""async () => {{
    const [go, faults, views] = [{GO}, [], {{}}];
    addEventListener("error", ({{ message }}) => faults.push(message));
    const all = (selector) => [...document.querySelectorAll(selector)];
    while (!all("#sections a").length) await new Promise(requestAnimationFrame);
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
    all(".flag.answer")[0]?.dispatchEvent(new MouseEvent("click", {{ bubbles: true }}));
    const marked = all("[aria-current] .landmark").map((one) => one.textContent);
    return {{ faults, views, cut, marked, formulas: all("math").length }};
}}"""  # noqa: E501


def check(seen):
    assert seen["faults"] == []
    assert {"answer", "paper", "question", "traces", "map", "neighbours"} <= set(seen["views"])
    assert all(seen["views"].values())
    assert (seen["cut"], seen["marked"]) == (0, ["So the answer is 99."])
    assert seen["formulas"] > 3


@contextmanager
def serving(command, port, **environment):
    """Runs a program, with whatever it starts, from when it listens on that port."""
    with subprocess.Popen(command, env=os.environ | environment, start_new_session=True) as program:
        try:
            while program.poll() is None and not is_listening(port):
                time.sleep(0.2)
            yield
        finally:
            os.killpg(program.pid, signal.SIGTERM)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.mark.skipif(not FIREFOX, reason="no Firefox on PATH")
def test_firefox(run, port, tmp_path):
    """By Marionette, which is WebDriver's commands as JSON, each after its length and a colon."""
    settings = {"marionette.port": port, "network.dns.disabled": True}
    settings |= dict.fromkeys(["app.normandy.enabled", "app.shield.optoutstudies.enabled"], False)
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in settings.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with (
        serving(command, port, HOME=str(tmp_path)),
        socket.create_connection(("127.0.0.1", port), PATIENCE) as connection,
        connection.makefile("rb") as replies,
    ):

        def receive():
            digits = takewhile(bytes.isdigit, iter(lambda: replies.read(1), b""))
            return json.loads(replies.read(int(b"".join(digits))))

        def ask(name, **arguments):
            message = json.dumps([0, 1, f"WebDriver:{name}", arguments])
            connection.sendall(f"{len(message)}:{message}".encode())
            *_, error, reply = receive()
            assert error is None
            return reply

        receive()
        ask("NewSession", timeouts={"script": 1000 * PATIENCE})
        ask("Navigate", url=run.report.as_uri())
        check(ask("ExecuteScript", script=f"return ({TOUR})()", args=[])["value"])


@pytest.mark.skipif(
    not (shutil.which("WebKitWebDriver") and shutil.which("xvfb-run")),
    reason="no WebKitWebDriver and xvfb-run on PATH",
)
def test_webkit(run, port):
    def post(path, **body):
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("POST", path, json.dumps(body))
            reply = connection.getresponse()
            value = json.load(reply)["value"]
        assert reply.status == 200, value
        return value

    command = ["xvfb-run", "-a", "WebKitWebDriver", f"--port={port}"]
    with serving(command, port, WEBKIT_DISABLE_COMPOSITING_MODE="1", NO_AT_BRIDGE="1"):
        wishes = {"alwaysMatch": {"timeouts": {"script": 1000 * PATIENCE}}}
        session = f"/session/{post('/session', capabilities=wishes)['sessionId']}"
        post(f"{session}/url", url=run.report.as_uri())
        check(post(f"{session}/execute/sync", script=f"return ({TOUR})()", args=[]))
