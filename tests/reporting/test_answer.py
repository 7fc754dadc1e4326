"""What changed: the first view, phrases, trends, and the evidence that they lead to."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from tests.reporting.browser import address_of, card, follow, listed, open_view, settle
from tests.reporting.examples import HABIT, LONG, checkpoints


@pytest.fixture(scope="module")
def table(run):
    return cotgraph.compare(run).query("k == 70 and control == 'none'").set_index("metric")


def test_it_opens_on_the_thinking_with_the_whole_trace_beside_it(visit, run, table):
    page, steps = visit(run.report), table.loc["steps"]
    expect(page.locator(".lead")).to_contain_text(f"{table.group_mean['accuracy']:.1%} against")
    finding = page.locator(".findings li", has_text="steps")
    expect(finding.locator("p")).to_contain_text(f"{steps.group_mean:.1f} against")
    expect(page.locator(".finding-heads")).to_have_text(re.compile("thinking.*Whole trace"))
    expect(finding.locator(".brief b")).to_have_text(re.compile(r"[+−]\d"))
    follow(finding.get_by_role("link", name="Steps: traces"))
    assert listed(page)[0] == LONG
    open_view(page, "metrics")
    expect(page.locator(".comparison tbody tr")).to_have_count(len(table.query("n > 0")))
    revisits = page.locator(".comparison tr", has=page.get_by_text("Revisits", exact=True))
    expect(revisits.locator(".interval g")).to_have_count(5)
    assert not re.search(r"\b(nan|NaN|null|undefined%|Infinity|Cycle)\b", page.inner_text("main"))


def test_a_quantity_has_one_value_in_cards_table_and_figures(visit, run, table):
    page, doubt, world = visit(run.report), table.loc["doubt_share"], table.loc["hop_small_world"]
    bar = page.locator(".by-group li", has_text="thinker").get_by_label("doubt")
    expect(bar).to_have_attribute("title", f"doubt: {doubt.group_mean:.1%}")
    assert "after the answer" not in card(page, "The groups").inner_text().lower()

    # It is undefined for some traces, so each group's own mean would be another number.
    assert 0 < world.traces < len(run.traces)
    open_view(page, "metrics")
    row = page.locator("tr", has_text="Small-world index in hops")
    expect(row).to_contain_text(f"{world.traces} traces")
    open_view(page, "paper")
    expect(page.locator("#tabs [aria-current]")).to_have_text("The paper's figures")
    figure = card(page, "Small-world index in hops")
    bars = figure.locator(".chart").evaluate("chart => chart.data.map(({y}) => y.at(-1))")
    assert bars == [world.baseline_mean, world.group_mean]
    expect(figure.locator("figcaption")).to_contain_text(f"{world.traces} traces")


def test_a_number_is_rounded_once_and_as_python_rounds_it(visit, tmp_path):
    # As a float, 12.55 lies just above the tie, so any earlier rounding would give 12.6.
    scores = {"a": 12.549999, "b": 0.125}
    rows = [
        {"group": group, "question": str(number), "text": "One line.", "score": score}
        for group, score in scores.items()
        for number in range(6)
    ]
    report = cotgraph.report(pd.DataFrame(rows), metric="score", out=tmp_path / "report.html")
    row = visit(report, "view=metrics").locator("tr", has_text="score")
    expect(row).to_contain_text("0.12 against 12.5")


def test_a_kind_leads_to_its_sentences_and_a_count_to_its_traces(visit, run):
    page = visit(run.report)
    follow(page.locator(".by-group li", has_text="thinker").get_by_label("doubt"))
    assert address_of(page).items() >= {"sort": "doubt_share", "group": "1"}.items()
    bands = page.locator(".step[aria-current] .bands")
    expect(bands).to_have_attribute("title", re.compile("doubt"))
    page.go_back()
    follow(page.locator(".groups tr", has_text="thinker").locator("a[href*=looping]"))
    expect(page.locator(".timeline .loop")).to_contain_text("100 copies")


def test_a_term_is_explained_where_it_first_appears(visit, run):
    page = visit(run.report)
    terms = [term.lower().rstrip("s") for term in page.locator(".term").all_inner_texts()]
    assert len(terms) == len(set(terms))
    assert {"trace", "step", "node", "thinking", "revisit", "loop", "kind", "phrase"} <= set(terms)
    page.locator(".term", has_text="revisit").click()
    expect(page.locator("#definition")).to_contain_text("it is not a loop")
    page.keyboard.press("Escape")


def test_a_phrase_opens_its_sentences_marked_within_their_traces(visit, training, attempts):
    page = visit(training)
    link = page.locator(".phrases a", has_text=re.compile("grader|notice")).first
    words = link.inner_text().strip("“…”")
    follow(link)
    saying = attempts[attempts["text"].str.contains(HABIT) & (attempts["group"] == "step-20")]
    assert sorted(listed(page)) == sorted(saying.index)
    expect(page.locator(".results .quote").first).to_have_text(HABIT)
    # Emoji come before it, which Python and the browser count differently.
    expect(page.locator(".step[aria-current] mark")).to_have_text(words)
    follow(page.get_by_label("Remove the filter"))
    expect(page.locator(".steps mark")).to_have_count(0)


def test_a_trend_opens_its_curve_and_a_point_that_steps_traces(visit, training, attempts):
    page, accuracy = visit(training), attempts.groupby("group")["correct"].mean()
    row = page.locator(".curves tr", has_text="Accuracy")
    expect(row).to_contain_text(f"{accuracy.iloc[0]:.1%}{accuracy.iloc[-1]:.1%}")
    follow(row.get_by_role("link"))
    chart = page.locator(".chart")
    assert chart.evaluate("chart => chart.data[0].y") == pytest.approx(accuracy.tolist())
    chart.locator(".point").nth(1).click(force=True)
    expect(page.locator(".chip")).to_contain_text("step-10")
    assert set(listed(page)) == set(attempts.query("group == 'step-10'").index)

    page.go_back()
    follow(page.locator(".curves a", has_text=re.compile("grader|notice")).first)
    assert chart.evaluate("chart => chart.data[0].y") == pytest.approx([0, 0.5, 1])
    follow(page.locator(".points").get_by_role("link", name="step-10"))
    assert len(listed(page)) == 20


def test_evidence_is_of_its_own_contrast(visit, attempts, tmp_path):
    traces, out = pd.DataFrame(checkpoints()), tmp_path / "report.html"
    page = visit(cotgraph.report(traces, by="correct", within="level", out=out))
    page.get_by_label("Contrast").select_option(label="right against wrong within level = 2")
    follow(page.get_by_label("Words: traces"))
    # Only where a group has both right and wrong attempts at a question are they compared.
    is_mixed = attempts.groupby(["group", "question"])["correct"].transform("nunique") > 1
    assert set(listed(page)) == set(attempts[is_mixed].query("correct and level == 2").index)
    page.go_back()
    settle(page)
    follow(page.get_by_label("Words: figures"))
    names = card(page, "Words: distribution").locator(".legend button")
    expect(names).to_have_text(["wrong, level = 2", "right, level = 2"])
