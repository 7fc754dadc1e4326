"""How long a report takes to write and to open in Chromium, and how large it is."""

import statistics
import tempfile
import time
from pathlib import Path

import cyclopts
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

import cotgraph
from tests.reporting.browser import launch

app = cyclopts.App(help=__doc__)

PAIR = ["traces/gsm8k/qwen2.5-32b.jsonl", "traces/gsm8k/r1-distill-qwen-32b.jsonl"]
LONG_TRACE = 5000
# The second frame begins once the first has been painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@app.default
def main(data: Path, *, run: Path | None = None, repeats: int = 5) -> None:
    """Time the report of 1,000 GSM8K traces, and of one long trace made from their lines.

    Args:
        data: The folder of data for measuring.
        run: A run whose report is timed too, with its graphs.
        repeats: How often each is opened, in a fresh page. The median is given.
    """
    files = [data / name for name in PAIR]
    lines = cotgraph.read_traces(*files)["text"].str.split("\n").explode()
    long = pd.DataFrame({"text": ["\n".join(lines[lines.str.count(" ") > 2][:LONG_TRACE])]})
    cases = {
        "1,000 traces, from files": (files, "answer"),
        f"a trace of {LONG_TRACE:,} steps": ([long], "traces"),
        **({str(run): ([run], "answer")} if run else {}),
    }
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch(playwright)
        for name, (sources, view) in cases.items():
            started = time.perf_counter()
            report = cotgraph.report(*sources, out=Path(folder, "report.html"))
            writing, size = time.perf_counter() - started, report.stat().st_size / 1e6
            opening = statistics.median(_opening(browser, report, view) for _ in range(repeats))
            print(f"{name}: {size:.1f} MB, written in {writing:.1f} s, open in {opening:.2f} s")


def _opening(browser: Browser, report: Path, view: str) -> float:
    """The seconds until that view is painted."""
    with browser.new_page() as page:
        started = time.perf_counter()
        page.goto(f"{report.as_uri()}#view={view}")
        page.wait_for_selector("#view .card")
        page.evaluate(PAINTED)
        return time.perf_counter() - started


if __name__ == "__main__":
    app()
