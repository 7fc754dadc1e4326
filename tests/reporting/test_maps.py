"""The map of nodes, and the map of traces with their neighbours."""

import math
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from cotgraph.reporting import traces
from tests.reporting.browser import address_of, boxes_of, card, follow, listed, overlap, settle
from tests.reporting.examples import LONG, LOOP

RANGES = "chart => [chart.layout.xaxis.range, chart.layout.yaxis.range]"
NODES = """chart => {
    const at = chart.data.findIndex(({ customdata }) => customdata);
    return [...chart.querySelectorAll(".trace")[at].querySelectorAll(".point")].map((point, rank) => {
        const { x, y, width } = point.getBoundingClientRect();
        return [[x + width / 2, y + width / 2], width / 2, chart.data[at].customdata[rank]];
    });
}"""  # noqa: E501


def drag(page, start, end):
    """Between two places, given as shares of the plot."""
    (box,) = boxes_of(page.locator(".nsewdrag"))
    for at, (across, down) in enumerate((start, end)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=2)
        (page.mouse.up if at else page.mouse.down)()
    settle(page)


def test_the_map_shows_its_question_and_keeps_its_trace_under_another_codebook(visit, run):
    page = visit(run.report, "view=map")
    link = page.get_by_role("link", name="Read this trace")
    before = parse_qs(link.get_attribute("href"))["trace"]
    page.get_by_label("Codebook").select_option(label="depth 0, k = 8")
    expect(page.locator("#about")).to_contain_text("8 nodes")
    asked = page.locator(".asked").inner_text()
    follow(link)
    assert [address_of(page)["trace"]] == before
    question = run.traces.set_index("trace_id")["question"][address_of(page)["trace"]]
    assert asked[:8] == question[:8]


def test_a_zoom_shows_that_region_and_outlasts_a_step(visit, run):
    page = visit(run.report, "view=map")
    (left, right), (bottom, top) = page.locator(".chart").evaluate(RANGES)
    drag(page, (0.1, 0.1), (0.4, 0.3))
    follow(page.get_by_label("Previous step"))
    xs, ys = page.locator(".chart").evaluate(RANGES)
    assert xs == pytest.approx([left + share * (right - left) for share in (0.1, 0.4)], abs=0.02)
    assert ys == pytest.approx([top - share * (top - bottom) for share in (0.3, 0.1)], abs=0.02)


def test_where_nodes_overlap_the_one_under_the_pointer_is_named(visit, run):
    page = visit(run.report, f"view=map&trace={LONG}&step=0")
    chart = page.locator(".chart")
    chart.evaluate(
        "chart => Plotly.relayout(chart, {'xaxis.range': [-6, 6], 'yaxis.range': [-4, 4]})"
    )
    discs, overlaps = chart.evaluate(NODES), 0
    for centre, _, node in discs:
        near = [name for place, radius, name in discs if math.dist(centre, place) < radius + 4]
        if len(near) > 1 and near[-1] == node and (overlaps := overlaps + 1) <= 3:
            page.mouse.move(*centre)
            expect(page.locator("#tooltip b")).to_contain_text(f"{node}: ")
    assert overlaps >= 3


def test_in_three_dimensions_it_steps_and_turns_and_its_labels_stay_apart(visit, run):
    lines = run.path(LOOP, k=70)["text"]
    page = visit(run.report, "view=map&dimensions=3")
    page.get_by_role("searchbox").fill("ferry")
    follow(page.get_by_role("link", name="Who crosses first?"))
    expect(page.locator(".detail .text")).to_have_text(lines.iloc[-1])
    page.get_by_label("Step", exact=True).fill("1")
    follow(page.get_by_label("Next step"))
    expect(page.locator(".detail .text")).to_have_text(lines[2])
    chart, seen = page.locator(".chart"), set()
    # From so far away, the two ends are a few pixels apart, and either may be the upper.
    chart.evaluate(
        "chart => Plotly.relayout(chart, {'xaxis.range': [-99, 99], 'yaxis.range': [-9, 9]})"
    )
    for _ in range(4):
        drag(page, (0.3, 0.3), (0.6, 0.6))
        seen.add(round(chart.evaluate("chart => chart.data.at(-1).x[0]"), 3))
        assert not overlap(*boxes_of(chart.locator(".textpoint text")))
    assert len(seen) == 4


def test_high_values_lie_on_top_and_the_colour_bar_says_where_it_ends(visit, run):
    page = visit(run.report, "view=neighbours&colour=steps&part=all")
    colours = page.locator(".chart").evaluate("chart => chart.data[0].marker.color")
    assert colours == sorted(run.metrics.query("k == 8")["steps"])
    expect(page.locator(".colorbar")).to_contain_text(f"{colours[-2]} or more")


def test_a_point_shows_its_neighbours_and_a_double_click_only_zooms_out(visit, run):
    ids, vectors = run.traces["trace_id"], run.embeddings()
    distances = pd.DataFrame(np.linalg.norm(vectors[:, None] - vectors, axis=2), ids, ids)
    page = visit(run.report, "view=neighbours")
    unusual = np.sort(distances)[:, 1:6].mean(axis=1).argmax()
    href = card(page, "Most unusual").get_by_role("link").first.get_attribute("href")
    assert parse_qs(href)["trace"] == [ids[unusual]]

    chart = page.locator(".chart")
    drag(page, (0.01, 0.01), (0.9, 0.9))
    point = chart.evaluate(NODES)[3]
    page.mouse.dblclick(*point[0], delay=30)
    page.wait_for_function("document.querySelector('.chart').layout.xaxis.autorange")
    # The first click's choice is put off, and must not come after all.
    page.wait_for_timeout(500)
    assert address_of(page) == {"view": "neighbours"}
    page.mouse.click(*chart.evaluate(NODES)[3][0], delay=100)
    page.wait_for_function("location.hash.includes('trace=')")
    settle(page)
    chosen = address_of(page)["trace"]
    assert len(set(chart.evaluate("chart => chart.data.at(-1).customdata"))) == 6
    follow(page.get_by_role("link", name="Read this trace"))
    # Traces with one graph are equally near, in any order.
    assert len(listed(page)) == 6
    assert distances[chosen][listed(page)].max() <= distances[chosen].nsmallest(6).max() + 1e-4


def test_neighbours_are_of_the_whole_run_whether_or_not_in_the_page(
    visit, run, tmp_path, monkeypatch
):
    monkeypatch.setattr(traces, "MOST_TRACES", 3)
    page = visit(cotgraph.report(run, part="all", refits=1, out=tmp_path / "3.html"), "view=traces")
    expect(page.locator(".note")).to_contain_text("so some are missing")
    neighbours = card(page, "Traces that reason like this one")
    expect(neighbours.locator("li")).to_have_count(5)
    assert neighbours.locator("code").count() >= 3
