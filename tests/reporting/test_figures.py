"""Figures, in the page and in a notebook."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from cotgraph import CotgraphError
from tests.reporting.browser import boxes_of, card, data_of, listed, open_view, settle
from tests.reporting.examples import checkpoints

RANGE = "chart => chart.layout.xaxis.range"


def saved(page, title):
    with page.expect_download() as download:
        page.get_by_label(f"Save SVG of {title}", exact=True).click()
    return download.value.suggested_filename, ElementTree.parse(download.value.path()).getroot()


def test_a_saved_figure_is_what_was_seen_and_stands_alone_on_white(visit, run):
    page = visit(run.report, "view=figures&theme=dark&metric=edges")
    figure = card(page, "Edges against length")
    name, whole = saved(page, "Edges against length")
    text = " ".join(whole.itertext())
    wanted = ["Edges against length", "How many different moves", "Thinking, depth 0, k = 70"]
    assert all(words in text for words in [*wanted, "95%", "two-models", "base", "thinker"])
    assert "fill: rgb(255, 255, 255)" in whole[0].get("style")
    assert "rgb(231, 233, 237)" not in ElementTree.tostring(whole, "unicode")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")

    figure.get_by_role("button", name="base").click()
    figure.locator(".chart").evaluate(
        "chart => Plotly.relayout(chart, {'yaxis.range': [770, 780]})"
    )
    words = set(saved(page, "Edges against length")[1].itertext())
    assert {"thinker", "776"} <= words
    assert "base" not in words

    page.get_by_label("Part", exact=True).select_option("all")
    settle(page)
    assert saved(page, "Edges against length")[0] != name


@pytest.mark.parametrize("phone", [False, True])
def test_choosing_a_metric_leaves_its_charts_where_they_were(visit, run, phone):
    page = visit(run.report, "view=figures", phone=phone)
    page.evaluate("scrollTo(0, 100)")
    (before,) = boxes_of(card(page, "Words: distribution"))
    page.get_by_label("Metric").select_option("cycle_count")
    expect(card(page, "Revisits: distribution")).to_be_in_viewport(ratio=1)
    # On a phone, a longer meaning above it may take another line or two.
    (after,) = boxes_of(card(page, "Revisits: distribution"))
    assert after["top"] == pytest.approx(before["top"], abs=45 * phone)


def test_back_keeps_zoom_switches_and_show_more(visit, run):
    page = visit(run.report, "view=figures")
    chart, switch = page.locator(".chart").first, page.locator(".legend button").first
    chart.evaluate("chart => Plotly.relayout(chart, {'xaxis.range': [3, 40]})")
    switch.click()
    open_view(page, "nodes")
    page.get_by_role("button", name="Show more").click()
    open_view(page, "traces")
    page.get_by_label("Whole graph").check()
    open_view(page, "loops")
    page.go_back()
    expect(page.get_by_label("Whole graph")).to_be_checked()
    page.go_back()
    expect(card(page, "All nodes").locator("li")).to_have_count(70)
    page.go_back()
    settle(page)
    expect(switch).to_have_attribute("aria-pressed", "false")
    assert chart.evaluate(RANGE) == [3, 40]
    assert chart.evaluate("chart => chart.data.map(({visible}) => visible)") == [False, True]


def test_back_keeps_show_more_in_the_list_of_traces(visit, training):
    page = visit(training, "view=traces")
    first = listed(page)
    page.get_by_role("button", name="Show more").click()
    more = listed(page)
    assert len(more) > len(first)
    open_view(page, "metrics")
    page.go_back()
    settle(page)
    assert listed(page) == more


def test_across_depths_figures_use_hops_and_each_k_has_its_own_stroke(visit, tiny_run):
    page = visit(tiny_run.report, "view=paper")
    titles = page.locator("figure h3").all_inner_texts()
    assert {"Diameter", "Small-world index"}.isdisjoint(titles)
    strokes = card(page, "Diameter in hops").locator(".legend .stroke")
    expect(strokes).to_have_count(4)
    assert strokes.nth(0).screenshot() != strokes.nth(2).screenshot()
    assert len({stroke.inner_html() for stroke in strokes.all()}) == 4
    assert tiny_run.figure("diameter", "group").layout.title.text == "Diameter in hops"


def test_against_length_counts_every_trace(run):
    figure = run.figure("steps", "accuracy", part="all")
    graded = run.traces.dropna(subset="correct").groupby("group")["correct"]
    for line, (_, correct) in zip(figure.data, graded, strict=True):
        counts = [int(label.removeprefix("n = ")) for label in line.hovertext]
        assert sum(counts) == len(correct)
        assert np.dot(counts, line.y) == pytest.approx(correct.sum(), 1e-4)
    lines = run.figure("words", "length", part="all").data
    counts = [[int(label.removeprefix("n = ")) for label in line.hovertext] for line in lines]
    words = sum(np.dot(sizes, line.y) for sizes, line in zip(counts, lines, strict=True))
    assert words == pytest.approx(run.metrics.query("k == 8")["words"].sum(), 1e-4)


def test_a_notebook_gets_the_figures_and_the_answer_of_the_page(run):
    data = data_of(run.report)
    only = {"setting": 0, "metric": "cycle_count", "part": "thinking"}
    charts = [chart for chart in data["charts"] if chart["only"] == only]
    for against, chart in zip([None, "length", "accuracy"], charts, strict=True):
        figure = run.figure("cycle_count", against, k=8)
        assert figure.layout.title.text == chart["title"]
        assert [list(one.y) for one in figure.data] == [one["y"] for one in chart["series"]]
    sentences = data["contrasts"][0]["findings"]["thinking"][1]["sentences"]
    assert sentences["words"] in run._repr_html_()


def test_a_numeric_column_goes_by_its_name(tmp_path):
    traces = pd.DataFrame(checkpoints()).query("group == 'step-0'")
    traces["level"] = np.arange(len(traces)) // 4 % 3
    data = data_of(cotgraph.report(traces, by="level", out=tmp_path / "report.html"))
    assert data["trends"][0]["title"].startswith("By level")
    assert data["charts"][0]["layout"]["xaxis"]["title"]["text"] == "level"
    assert data["charts"][0]["series"][0]["customdata"][1]["point"] == "level = 1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "loops"}, "There is no metric loops"),
        ({"against": "size"}, "It can be group, length"),
        ({"against": "training"}, "not named after training steps"),
        ({"part": "answer"}, "part cannot be"),
        ({"k": 9}, "no such codebook"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(run, arguments, message):
    with pytest.raises(CotgraphError, match=message):
        run.figure(**{"metric": "steps"} | arguments)
