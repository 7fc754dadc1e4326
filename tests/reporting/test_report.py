"""Writing a report: where it goes, what it holds, and that it shows what its options say."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from cotgraph import CotgraphError
from cotgraph.reporting import traces
from tests.reporting.browser import card, data_of, each_view, follow, listed, open_view
from tests.tiny import make_traces, write_jsonl

RELEASED_RUN = Path(__file__).parents[1] / "released/format-1/run"


def test_files_need_no_torch_and_give_no_empty_view_or_dead_control(visit, tmp_path):
    files = [write_jsonl(tmp_path / f"{name}.jsonl", make_traces(6)) for name in "ab"]
    code = "import sys, cotgraph.cli as cli; sys.exit(cli.main() or 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "report", *files, "--out", tmp_path / "files.html"]
    subprocess.run(command, check=True, capture_output=True)
    page, views = visit(tmp_path / "files.html"), []
    for view in each_view(page):
        views.append(view)
        expect(page.locator("#view .card").first).to_be_visible()
        options = page.locator("select").evaluate_all("all => all.map(one => one.length)")
        assert min(options) > 1, view
        controls = page.locator("label, option, a, .jump").all_text_contents()
        assert not re.search("Codebook|Part|Loop start|on the map|Return to", str(controls)), view
    assert not {"phrases", "trends", "nodes", "paper", "map", "neighbours"} & set(views)
    assert {"answer", "metrics", "figures", "questions", "traces"} <= set(views)


def test_a_report_shows_what_its_options_say_and_not_what_was_last_asked(tmp_path):
    folder = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    stored = (folder / "comparison.parquet").read_bytes()
    asked = data_of(cotgraph.report(folder, by="correct", part="reply", refits=2))
    assert asked["parts"][0] == "reply"
    assert asked["contrasts"][0]["name"] == "right against wrong"
    assert any("averaged over 2 codebooks" in caveat for caveat in asked["caveats"])
    usual = data_of(cotgraph.report(folder))
    assert usual["parts"][0] != "reply"
    assert usual["sidesAreGroups"]
    assert (folder / "comparison.parquet").read_bytes() == stored


def test_a_read_only_run_is_reported_in_the_working_folder(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED_RUN, tmp_path / "old")
    assert len(cotgraph.open_run(folder).metrics)  # Reading it brings it up to date.
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
    # Permissions would not stop a test that runs as root.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, *more: path != folder and access(path, *more))
    monkeypatch.chdir(tmp_path)
    assert cotgraph.report(folder, refits=1).resolve() == tmp_path / "report.html"
    assert {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]} == before
    assert data_of(tmp_path / "report.html")["atlases"]


@pytest.mark.parametrize(
    ("name", "message"), [("mine.html", "not a cotgraph report"), ("x.SVG", "is an HTML file")]
)
def test_a_file_that_is_no_report_is_refused(tmp_path, name, message):
    (tmp_path / "mine.html").write_text("<p>Mine</p>")
    with pytest.raises(CotgraphError, match=message):
        cotgraph.report(pd.DataFrame(make_traces(3)), out=tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["<p>Mine</p>"]


def test_over_4000_traces_are_sampled_and_the_statistics_cover_them_all(visit, tmp_path):
    rows = [
        {"group": group, "question": f"Question {number}", "text": "Add them.", "correct": True}
        for number in range(2100)
        for group in ("before", "after")
    ]
    for row in rows[-19::2]:
        row["correct"] = False
    rows[2500]["text"] = "Add them, and then add them once more."
    report = cotgraph.report(pd.DataFrame(rows), out=tmp_path / "many.html")
    page = visit(report)
    expect(page.locator(".lead")).to_contain_text(f"{2090 / 2100:.1%} against 100%")
    expect(page.locator(".groups tbody td:nth-child(2)")).to_have_text(["2,100", "2,100"])
    open_view(page, "traces")
    expect(page.locator(".note")).to_contain_text("4,000 of the 4,200 traces: at least the 10")
    expect(page.locator(".steps")).to_contain_text("once more")
    (changes,) = data_of(report)["questions"]["changes"]
    assert changes["worse"]["count"] == len(changes["worse"]["found"]) == 10


def test_two_runs_sample_holds_every_codebooks_extremes(visit, run, tmp_path, monkeypatch):
    """Their ids collide, and each must still open its own trace."""
    monkeypatch.setattr(traces, "MOST_TRACES", 40)
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    report = cotgraph.report(run, copy, part="all", refits=1, out=tmp_path / "both.html")
    page = visit(report, "view=traces&sort=small_world")
    expect(page.locator(".note")).to_contain_text("40 of the 60 traces")
    for setting, k in enumerate([8, 70]):
        page.get_by_label("Codebook").select_option(str(setting))
        expect(page.locator("#about")).to_contain_text(f"{k} nodes")
        metrics = run.metrics[run.metrics["k"] == k].set_index("trace_id")
        assert listed(page)[0].removesuffix("~2") == metrics["small_world"].idxmax()
    for at, group in enumerate(["two-models/thinker", "copy/thinker"]):
        follow(card(visit(report, "view=loops"), "Loops").locator("li a").nth(at))
        expect(page.locator(".strips h2")).to_have_text(group)
