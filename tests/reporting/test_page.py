"""The page as a whole: who can use it, and what it does with odd input."""

import re

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import cotgraph
from tests.reporting.browser import card, each_view, expect_selected, follow, open_view, settle
from tests.reporting.examples import LONG, LOOP, a_dozen_groups, three_sizes
from tests.tiny import make_traces

HOSTILE = '</script><img src=x onerror="alert(1)"><a href="x">link</a><b>%{x}</b><!--'
# axe does not judge text in SVG. This gives each such text's colour and the one behind it.
SVG_COLOURS = """() => [...document.querySelectorAll("#view svg text")].map((text) => {
    const shape = text.parentNode.querySelector(":scope > circle, :scope > rect:not(.bg)");
    const behind = shape ? getComputedStyle(shape).fill : getComputedStyle(text.closest(".card")).backgroundColor;
    return [getComputedStyle(text).fill, behind];
})"""  # noqa: E501

WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]
AXE = """async (runOnly) => {
    const { violations } = await axe.run({ runOnly, resultTypes: ["violations"] });
    return violations.map(({ id, nodes }) => [id, nodes[0].html]);
}"""


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    out = tmp_path_factory.mktemp("reports") / "sizes.html"
    return cotgraph.report(pd.DataFrame(three_sizes()), out=out)


def contrast(*colours):
    channels = np.array([re.findall(r"[\d.]+", colour)[:3] for colour in colours], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    darker, lighter = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return lighter / darker


def check_access(page, view):
    """In both themes. Only colours differ between them."""
    for theme, rules in (("dark", WCAG_AA), ("light", ["color-contrast"])):
        # Charts take their colours when they are drawn.
        page.get_by_label("Theme").select_option(theme)
        settle(page)
        violations = page.evaluate(AXE, rules)
        assert violations == [], (view, theme)
        assert all(contrast(*pair) >= 4.5 for pair in page.evaluate(SVG_COLOURS)), (view, theme)


def test_every_view_meets_wcag_aa(visit, run, training):
    address = f"trace={LOOP}&step=60&search=ferry&node_search=wait&question_search=plus+2"
    for report, views in ((run.report, None), (training, ("phrases", "trends", "question"))):
        page = visit(report, address if report == run.report else "")
        page.evaluate(Axe().axe_script)
        for view in each_view(page):
            if view in views if views else view != "question":
                check_access(page, view)


def test_the_keyboard_reaches_the_first_step_in_a_few_keys(visit, run):
    page = visit(run.report, f"view=traces&trace={LONG}")
    page.reload()
    for key in ("Tab", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect_selected(page, 0)
    expect(page.locator(".results [tabindex='0']")).to_have_count(1)


def test_hostile_text_stays_text_in_every_view(visit, tmp_path, tiny_model):
    texts = {"plain": "Add them up.\nIt is 4.", HOSTILE: f"{HOSTILE}\nThe answer is {HOSTILE}"}
    rows = [
        row | {"question": HOSTILE + row["question"], "gold": HOSTILE, "text": text}
        for group, text in texts.items()
        for row in make_traces(12, seed=len(group), group=group)
    ]
    options = {"model": tiny_model, "depth": 0, "k": 2, "codebook": "per-group"}
    page = visit(cotgraph.analyze(pd.DataFrame(rows), out=tmp_path, **options).report)
    for view in each_view(page):
        if view == "figures":
            expect(page.locator(".legend button").nth(1)).to_have_text(HOSTILE)
            page.locator(".chart").first.locator(".trace").last.locator(".point").last.hover(
                force=True
            )
            expect(page.locator("#tooltip b")).to_have_text(HOSTILE)
        assert page.locator("img, [href='x'], .main-svg a").count() == 0, view
    page.evaluate("location.hash = 'view=traces&group=1'")
    expect(page.locator(".step .text").first).to_have_text(HOSTILE)


def test_one_trace_of_one_step_has_no_empty_view_or_wrong_plural(visit, tmp_path, tiny_model):
    run = cotgraph.analyze(pd.DataFrame({"text": ["4"]}), out=tmp_path, model=tiny_model)
    page = visit(run.report)
    expect(page.get_by_text("nothing to compare")).to_be_visible()
    for view in each_view(page):
        expect(page.locator("#view .card").first).to_be_visible()
        text = page.inner_text("body")
        assert not re.search(r"(?<![\d.,])1 (trace|step|node|word)s|NaN", text), view


def test_long_names_are_told_apart_on_a_phone_and_the_cut_comes_first(visit, sizes):
    page = visit(sizes, phone=True)
    expect(page.locator("h1")).to_have_text("Family-1.5B, Family-7B, Family-32B")
    expect(page.locator("#view > :first-child")).to_contain_text("cut off: 3 of 6 in Family-32B.")
    expect(page.get_by_text("Many traces were cut off")).to_have_count(1)
    for view in ("trends", "figures", "questions"):
        open_view(page, view)
        expect(page.locator("#view > :first-child")).to_contain_text("Many traces were cut off")
    names = page.locator("thead .name")
    expect(names.first).to_have_text("Family-1.5B")
    assert names.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_no_question_or_answer_shows_raw_tex(visit, sizes):
    page = visit(sizes, "view=questions")
    assert "\\" not in page.inner_text("main")
    follow(page.locator(".changes a").first)
    assert "\\" not in page.inner_text("main")
    expect(page.locator(".given mfrac").first).to_be_visible()
    expect(page.locator(".routes .step-node msqrt")).to_be_visible()


def test_a_dozen_groups_with_long_names_are_all_legible(visit, tmp_path):
    traces = pd.DataFrame(a_dozen_groups())
    page = visit(cotgraph.report(traces, out=tmp_path / "dozen.html"))
    for table in page.locator("#view .scroll").all():
        assert table.evaluate("table => table.scrollWidth <= table.clientWidth")
    expect(card(page, "The groups").locator("tbody th")).to_have_text([*traces["group"].unique()])
    expect(page.locator(".by-group .name").last).to_have_text("Distill-paper")
    open_view(page, "figures")
    expect(card(page, "Words: distribution").locator(".legend button")).to_have_count(12)
