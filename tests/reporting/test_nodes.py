"""The views of nodes and of kinds, and the tables behind them."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from cotgraph.reporting.content.kinds import KindUsage
from cotgraph.runs.trace_set import open_trace_set
from tests.reporting.browser import address_of, card, selected_step


@pytest.mark.parametrize("group", ["base", "thinker"])
def test_an_example_is_from_the_group_that_uses_it_more(visit, run, group):
    groups = run.traces.set_index("trace_id")["group"]
    page = visit(run.report, "view=nodes")
    for noun in ("Nodes", "Transitions"):
        example = card(page, f"{noun} that {group} uses more").get_by_role("link").first
        nodes = [
            int(re.search(r"\d+", text)[0]) for text in example.locator(".quiet").all_inner_texts()
        ]
        example.click()
        step, trace = selected_step(page), address_of(page)["trace"]
        assert groups[trace] == group
        assert run.path(trace, k=40)["node"][step + 1 - len(nodes) : step + 1].tolist() == nodes
        page.go_back()


def test_a_node_with_no_distinctive_words_is_named_by_its_most_central_step(
    visit, tmp_path, tiny_model
):
    # "so" is in every step, and "aside" in too few of the sums to describe them.
    sums = ["so 11 + 11 + 11 + 11 + 11 + 11 = 66"] * 9 + ["so 11 + 11 + 11 + 11 + 11 + 11 aside"]
    text = "\n".join([*sums, *["so wait, let me check that"] * 10])
    run = cotgraph.analyze(
        pd.DataFrame({"text": [text]}), out=tmp_path, model=tiny_model, depth=0, k=2
    )
    names = card(visit(run.report, "view=nodes"), "All nodes").locator("h3")
    expect(names.filter(has_text=f"“{sums[0]}”")).to_have_count(1)
    expect(names.filter(has_text=re.compile(r"((wait|let|me|check)(, )?){3}"))).to_have_count(1)


def test_node_usage_counts_what_the_paths_hold(run):
    usage = run.node_usage(k=8).set_index(["group", "node"])
    paths = pd.concat(
        run.path(trace.trace_id, k=8).assign(group=trace.group, trace=trace.trace_id)
        for trace in run.traces.itertuples()
    )
    used = usage[usage["steps"] > 0]
    assert used["steps"].to_dict() == paths.groupby(["group", "node"]).size().to_dict()
    revisits = paths.groupby(["group", "node", "trace"])["visit"].max() - 1
    assert used["revisits"].to_dict() == revisits.groupby(["group", "node"]).sum().to_dict()
    assert usage.groupby("group")["step_share"].sum().tolist() == pytest.approx([1, 1])
    thinking = run.steps["part"].eq("thinking") | run.steps["either_part"]
    assert run.node_usage(part="thinking")["steps"].sum() == thinking.sum()


def test_the_kinds_view_shows_what_follows_what(visit, run):
    sentences = run.sentences.merge(run.traces.query("group == 'thinker'")[["trace_id"]])
    sentences = sentences.query("part == 'thinking'")
    kinds = sentences["kind"].mask(sentences["repeated"])
    after_doubt = kinds.groupby(sentences["trace_id"]).shift(-1)[kinds == "doubt"].value_counts()
    page = visit(run.report, "view=kinds")
    row = card(page, "What follows what in thinker").locator("tbody tr", has_text="doubt")
    expect(row.locator("td").last).to_have_text(str(after_doubt.sum()))
    cell = row.locator("td").nth(kinds.cat.categories.get_loc(after_doubt.idxmax()))
    expect(cell).to_have_text(f"{after_doubt.max() / after_doubt.sum():.0%}")
    expect(card(page, "Where the revisits of thinker land").locator("tbody tr")).to_have_count(7)


def test_revisits_that_are_all_doubts_are_found_and_all_words_are_counted(tmp_path, tiny_model):
    doubt, one, other = "Wait, maybe that is wrong.", "So 3 + 4 = 7.", "The answer is 7."
    text = "\n".join(["First I read the question again.", doubt, one, doubt, other, doubt])
    traces = pd.DataFrame({"question": list("abcdefghij"), "text": text})
    run = cotgraph.analyze(traces, out=tmp_path, model=tiny_model, depth=0, k=4)
    trace_set = open_trace_set([run])
    usage = KindUsage(trace_set)
    landing = usage.landings(trace_set.main_setting).iloc[trace_set.kinds.index("doubt")]
    expected = {"revisits": 1, "first_visits": 1 / 3, "low": 2 / 3, "high": 2 / 3, "questions": 10}
    assert landing[list(expected)].to_dict() == pytest.approx(expected)
    assert usage.words().sum() == pytest.approx(run.metrics["words"].sum())
    assert usage.words()[0, trace_set.kinds.index("doubt")] == pytest.approx(10 * 3 * 5)
