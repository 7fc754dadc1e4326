"""Reading one trace, or two."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.reporting.browser import (
    address_of,
    boxes_of,
    card,
    expect_selected,
    follow,
    listed,
    open_view,
    overlap,
    selected_step,
    settle,
)
from tests.reporting.examples import (
    FORMATTED,
    LONG,
    LONG_BASE,
    LOOP,
    REPEATED,
    WIDE_FORMULAS,
    WORDY,
)


def test_mathematics_emphasis_and_code_are_typeset_and_the_raw_text_is_a_switch_away(visit, run):
    page = visit(run.report, f"view=traces&trace={FORMATTED}")
    steps = page.locator(".steps")
    expect(steps.locator("math mfrac")).to_have_text("12")
    expect(steps.locator(".displayed msqrt")).to_have_count(1)
    expect(steps.locator("strong")).to_have_text("exactly")
    expect(steps.locator(".heading")).to_have_text("A plan 🙂")
    expect(steps.locator("sub")).to_have_text("10")
    texts = steps.locator(".text").all_inner_texts()
    # Whole lines, so the emoji has not shifted the offsets.
    assert {"It costs $5 and then $10 more.", r"This is broken: $\frac{1}{$."} <= set(texts)
    assert "That is $15, or 50%." in texts
    assert any(text.startswith("    return n ** 2 ** 1") for text in texts)
    expect(steps.locator("[href], img, mglyph")).to_have_count(0)
    expect(steps.locator(".signpost.answer + .step")).to_contain_text("So the answer is 42.")
    expect(steps.locator(".signpost.part")).to_have_text(["Thinking", "Reply"])

    page.get_by_label("Raw text").check()
    expect(steps).to_contain_text(r"\( \frac{1}{2} \), which is **exactly** half of x_{10}")
    expect(steps.locator("math")).to_have_count(0)


def test_side_by_side_a_wide_formula_keeps_its_result_in_sight(visit, run):
    page = visit(run.report, f"view=traces&trace={WIDE_FORMULAS}&beside={FORMATTED}")
    settle(page)
    for step in page.locator(".step .text", has_text="1234").all():
        result = step.evaluate(
            """text => {
                const nodes = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), range = new Range();
                while (nodes.nextNode()) if (nodes.currentNode.data.includes("4")) range.selectNode(nodes.currentNode);
                return range.getBoundingClientRect().right;
            }"""  # noqa: E501
        )
        assert 0 < result <= boxes_of(step)[0]["right"] + 1
    expect(page.locator(".step .text", has_text="1234")).to_have_count(3)
    expect(page.locator(".step .text").first.locator("math")).to_be_visible()


@pytest.mark.parametrize(
    ("trace", "answer", "target"), [(LONG, "7", "text"), (WIDE_FORMULAS, "99", ".reach")]
)
def test_the_diamond_leads_to_the_sentence_and_names_the_answer(visit, run, trace, answer, target):
    page = visit(run.report, f"view=traces&trace={trace}")
    page.locator(f".flag.answer {target}").click()
    sentence = page.locator(".step[aria-current] .landmark.answer")
    expect(sentence).to_have_text(re.compile(rf"^(So t|T)he answer is {answer}\.$"))
    expect(sentence).to_be_in_viewport(ratio=1)
    expect(page.locator(".signpost.answer")).to_contain_text(f"taken to be {answer}")


def test_a_row_of_several_steps_shows_the_node_that_the_graph_does(visit, run):
    path = run.path(WIDE_FORMULAS, k=70)
    first, last = (path.index[path["text"].str.contains(words)][0] for words in ("Wait", "11 +"))
    assert path["node"][first] != path["node"][last]
    page = visit(run.report, f"view=traces&trace={WIDE_FORMULAS}&step={last}")
    expect(page.locator(".step[aria-current] .number")).to_contain_text("–")
    expect(page.locator(".node.lit")).to_have_attribute("data-nodes", str(path["node"][last]))
    lit = page.locator(".step[aria-current] .about .lit").first
    expect(lit).to_have_attribute("data-node", str(path["node"][last]))


def test_a_double_click_on_a_word_moves_nothing(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}&step=350")
    steps = page.locator(".steps")
    steps.scroll_into_view_if_needed()
    (box,), place = boxes_of(steps), "list => [scrollY, list.scrollTop]"
    before = steps.evaluate(place)
    page.mouse.dblclick(box["left"] + 80, min(box["bottom"], 900) - 20)
    assert selected_step(page) > 355
    assert steps.evaluate(place) == before


def test_the_timeline_shows_the_whole_trace_zooms_and_leads_to_a_line(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}&beside={LONG_BASE}")
    upper, lower = (page.locator(".timeline").nth(at) for at in (0, 1))
    expect(upper.locator(".stretch.thinking, .stretch.reply, .flag")).to_have_count(3)
    kinds = run.sentences.query(f"trace_id == '{LONG}'")["kind"].nunique(dropna=False)
    expect(upper.locator(".kind")).to_have_count(kinds)
    assert upper.locator(".arcs").first.get_attribute("d").count("A") > 100
    box, below = upper.bounding_box(), lower.bounding_box()
    assert below["x"] == box["x"]
    assert below["y"] >= box["y"] + box["height"]

    upper.click(position={"x": box["width"] / 2, "y": 55})
    assert selected_step(page) == pytest.approx(250, abs=5)
    expect_selected(page, selected_step(page))
    page.get_by_label("Zoom in").click()
    assert upper.bounding_box()["width"] == pytest.approx(2 * box["width"], abs=2)
    expect(upper.locator(".cursor")).to_be_in_viewport()


def test_a_large_graph_opens_on_the_neighbourhood_of_the_step(visit, run):
    graph = run.graph(LONG, k=70)
    page = visit(run.report, f"view=traces&trace={LONG}&step=350")
    expect(page.locator(".node.lit")).to_have_attribute("data-nodes", str(graph.graph["path"][350]))
    assert page.locator(".graph .node").count() <= 12 < len(graph)
    page.get_by_label("Whole graph").check()
    expect(page.locator(".graph .edge")).to_have_count(graph.size())
    labels = boxes_of(page.locator(".graph text"))
    assert len(labels) > 40
    assert not any(overlap(*pair) for pair in combinations(labels, 2))
    page.locator(".graph .node").last.click()
    node = page.locator(".graph .node").last.get_attribute("data-nodes")
    expect_selected(page, graph.nodes[int(node)]["steps"][0])


def test_keys_and_buttons_go_to_returns_doubts_and_hits(visit, run):
    path = run.path(LONG, k=70)
    visits = path[path["node"] == path["node"][100]].drop_duplicates("visit").index
    doubts = run.sentences.query(f"trace_id == '{LONG}' and kind == 'doubt'")["step"]
    page = visit(run.report, f"view=traces&trace={LONG}&step=100&search=%22line+42%22")
    page.locator(".steps").press("r")
    expect_selected(page, step := visits[visits > 100][0])
    page.keyboard.press("Shift+D")
    expect_selected(page, doubts[doubts < step].max())
    page.get_by_label("Previous hit").click()
    expect_selected(page, 42)
    page.keyboard.press("n")
    expect_selected(page, 420)
    page.keyboard.press("ArrowDown")
    expect_selected(page, 421)
    assert address_of(page)["step"] == "421"


@pytest.mark.parametrize(
    ("address", "pane"),
    [(f"trace={LONG}&step=350", 0), (f"trace={LONG}&beside={LONG_BASE}&beside_step=350", 1)],
)
def test_a_link_to_a_step_marks_it_in_view(visit, run, address, pane):
    expect_selected(visit(run.report, f"view=traces&{address}"), 350, pane)


def test_a_step_of_the_second_pane_reopens_there(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}&beside={LONG_BASE}")
    page.locator(".pane").nth(1).locator("[data-step='5']").click()
    expect_selected(visit(run.report, page.evaluate("location.hash.slice(1)")), 5, pane=1)


def test_an_entry_in_loops_opens_at_the_repetition_folded_to_one_copy(visit, run):
    page = visit(run.report, "view=loops")
    entries = card(page, "Loops").first.locator("li")
    expect(entries).to_have_count(1)
    expect(entries.locator(".quote")).to_contain_text(" ".join(REPEATED))
    follow(entries.get_by_role("link"))
    expect_selected(page, 60)
    assert listed(page) == [LOOP]
    expect(page.locator(".timeline .loop")).to_contain_text("100 copies")
    expect(page.locator(".fold b")).to_have_text("× 100")
    expect(page.locator(".step", has_text=REPEATED[0])).to_have_count(1)
    page.get_by_role("button", name="Unfold").click()
    expect(page.locator(".step[data-step='62']")).to_contain_text(REPEATED[0])


def test_down_goes_on_through_a_folded_loop_whose_visits_are_all_counted(visit, run):
    path = run.path(LOOP, k=70)
    visits = path["visit"][path["node"] == path["node"][60]].max()
    page = visit(run.report, f"view=traces&trace={LOOP}&step=60")
    expect(page.locator("figcaption")).to_contain_text(f"makes {visits} visits")
    expect(page.locator("[data-key=r] .count")).to_contain_text(f" of {visits}, 99 folded")
    page.locator(".steps").press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".fold[aria-current]")).to_be_in_viewport()
    page.keyboard.press("ArrowDown")
    expect_selected(page, 62)


def test_a_long_question_is_whole_folded_and_searched(visit, run):
    page = visit(run.report, f"view=traces&trace={WORDY}")
    whole = page.locator(".question .text")
    expect(whole).to_be_hidden()
    page.get_by_text("The whole question").click()
    expect(whole).to_contain_text("The last is zanzibar.")
    page.get_by_role("searchbox").fill("Zanzibar")
    expect(page.locator(".results a")).to_have_count(1)
    expect(whole.locator("mark")).to_be_visible()


def test_a_search_finds_and_marks_words_that_are_apart(visit, run):
    page = visit(run.report, "view=traces")
    page.get_by_role("searchbox").fill("BEHIND ferry")
    expect(page.locator(".results a")).to_have_attribute("data-id", LOOP)
    expect(page.locator(".steps mark")).to_have_text(["ferry", "behind"])
    expect_selected(page, 60)


def test_a_search_matches_only_what_it_can_mark(visit, run):
    page, traces = visit(run.report, "view=traces"), run.traces.set_index("trace_id")
    for words in ("thinker", LOOP[-5:], "32"):
        page.get_by_role("searchbox").fill(words)
        holding = (traces["question"] + "\n" + traces["text"]).str.contains(words)
        assert set(listed(page)) == set(traces.index[holding])


def test_a_search_goes_on_into_the_trace_beside(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}&beside={LONG_BASE}&search=zebra")
    expect_selected(page, 400, pane=1)
    page.get_by_role("searchbox").fill('"line 399."')
    expect_selected(page, 399, pane=0)
    page.get_by_label("Next hit").click()
    expect(page.locator("[data-key=n] .count")).to_have_text("2 of 2")
    expect_selected(page, 399, pane=1)


def test_filters_and_sorting(visit, run):
    steps = run.metrics.query("k == 70").set_index("trace_id")["steps"]
    page = visit(run.report, "view=traces&part=all")
    page.get_by_label("Sort by").select_option("steps")
    expect(page.locator(".results b").first).to_have_text(str(steps.max()))
    page.get_by_label("Min", exact=True).fill("15")
    expect(page.locator(".results a")).to_have_count(int((steps >= 15).sum()))
    page.get_by_label("Group", exact=True).select_option(label="base")
    expect(page.locator(".results a")).to_have_attribute("data-id", LONG_BASE)


def test_a_link_to_a_trace_that_the_page_lacks_keeps_its_address(visit, run):
    page = visit(run.report, "view=traces&trace=gone&step=3")
    for view in ("traces", "map"):
        open_view(page, view)
        expect(page.locator(".note")).to_have_text(
            "The trace in this link, gone, is not in this page."
        )
        assert address_of(page) == {"view": view, "trace": "gone", "step": "3"}


def test_the_place_outlasts_another_codebook_a_filter_and_back(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}&step=350")
    expect_selected(page, 350)
    page.locator(".results").evaluate("list => list.scrollTop = 50")
    page.locator(".steps").evaluate("list => list.scrollTop += 60")

    def place():
        expect_selected(page, 350)
        return round(page.locator("[data-step='350']").bounding_box()["y"])

    before = place()
    page.get_by_label("Codebook").select_option(label="depth 0, k = 8")
    expect(page.locator("#about")).to_contain_text("8 nodes")
    assert place() == pytest.approx(before, abs=2)
    open_view(page, "loops")
    page.go_back()
    assert place() == pytest.approx(before, abs=2)
    assert page.locator(".results").evaluate("list => list.scrollTop") == 50
    page.get_by_label("Group", exact=True).select_option(label="base")
    assert place() == pytest.approx(before, abs=2)
