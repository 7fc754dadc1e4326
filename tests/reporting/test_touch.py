"""On a phone, under a finger."""

from playwright.sync_api import expect

from tests.reporting.browser import boxes_of, each_view, expect_selected, selected_step, settle
from tests.reporting.examples import FORMATTED, LONG, WIDE_FORMULAS
from tests.reporting.test_maps import NODES


def swipe(page, across, down):
    """Gives the map's nodes as they were halfway."""
    (box,), session = boxes_of(page.locator(".chart")), page.context.new_cdp_session(page)
    for move, phase in enumerate(["touchStart", *["touchMove"] * 8]):
        point = {"x": 200 + across * move / 8, "y": box["y"] + 200 + down * move / 8}
        session.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": [point]})
        if move == 4:
            settle(page)
            halfway = page.locator(".chart").evaluate(NODES)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settle(page)
    return halfway


def test_every_view_fits(visit, run, training):
    for report in (run.report, training):
        page = visit(report, phone=True)
        for view in each_view(page):
            expect(page.locator("#sections [aria-current]")).to_be_in_viewport(ratio=0.99)
            assert page.evaluate("document.documentElement.scrollWidth") == 390, view


def test_a_trace_that_is_chosen_or_linked_to_comes_into_view(visit, run):
    page = visit(run.report, "view=traces", phone=True)
    page.get_by_text("Find a trace").tap()
    page.locator(f".results [data-id='{FORMATTED}']").tap()
    expect(page.locator(".timeline")).to_be_in_viewport()
    expect_selected(visit(run.report, f"view=traces&trace={LONG}&step=350", phone=True), 350)

    page = visit(run.report, "view=map", phone=True)
    entry = page.get_by_role("link", name="Who crosses first?")
    entry.evaluate("entry => entry.scrollIntoView()")
    expect(page.locator(".asked")).not_to_be_in_viewport()
    entry.tap()
    expect(page.locator(".asked")).to_have_text("Who crosses first?")
    expect(page.locator(".chart")).to_be_in_viewport(ratio=0.99)


def test_the_3d_map_turns_sideways_and_lets_the_page_scroll(visit, run):
    page = visit(run.report, "view=map&dimensions=3", phone=True)
    before = page.locator(".chart").evaluate(NODES)
    halfway = swipe(page, 120, 0)
    # A browser that takes the swipe for itself still passes on its first move.
    assert before != halfway != page.locator(".chart").evaluate(NODES)
    assert page.evaluate("scrollY") == 0
    swipe(page, 0, -150)
    page.wait_for_function("scrollY > 100")


def test_a_tooltip_is_whole_wherever_its_node_is(visit, run):
    page = visit(run.report, "view=map", phone=True)
    page.locator(".chart").scroll_into_view_if_needed()
    nodes = sorted(page.locator(".chart").evaluate(NODES))
    for centre, _, _ in (nodes[0], nodes[len(nodes) // 2], nodes[-1]):
        page.evaluate("document.getElementById('tooltip').replaceChildren()")
        page.touchscreen.tap(*centre)
        expect(page.locator("#tooltip b")).to_be_visible()
        expect(page.locator("#tooltip")).to_be_in_viewport(ratio=0.99)
        # Or the next tap would be the second of a double tap.
        page.wait_for_timeout(350)


def test_the_next_step_opens_at_its_beginning(visit, run):
    long_step = len(run.path(WIDE_FORMULAS, k=70)) - 2
    page = visit(run.report, f"view=map&trace={WIDE_FORMULAS}&step={long_step}", phone=True)
    detail = page.locator(".detail")
    assert detail.evaluate("detail => { detail.scrollTop = 200; return detail.scrollTop }") == 200
    page.get_by_label("Step", exact=True).evaluate("one => one.dispatchEvent(new Event('input'))")
    assert detail.evaluate("detail => detail.scrollTop") == 0

    page = visit(run.report, f"view=traces&trace={WIDE_FORMULAS}&step={long_step - 1}", phone=True)
    page.locator(".steps").press("ArrowDown")
    expect(page.locator(".step[aria-current] .number")).to_have_text(str(long_step))
    (step,), (steps,) = (boxes_of(page.locator(one)) for one in ("[aria-current=step]", ".steps"))
    assert step["height"] > steps["height"]
    assert max(steps["top"], 0) <= step["top"] < 700

    # And so it does when the window has to move to it.
    page.keyboard.press("ArrowUp")
    page.evaluate("scrollTo(0, 0)")
    assert boxes_of(page.locator(".steps"))[0]["top"] > 600
    page.keyboard.press("ArrowDown")
    assert selected_step(page) == long_step
    assert 0 <= boxes_of(page.locator("[aria-current=step]"))[0]["top"] < 700
