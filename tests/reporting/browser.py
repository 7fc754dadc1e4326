import json
import re
import shutil
from urllib.parse import parse_qsl

from playwright.sync_api import expect

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
NO_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Resolves once the page has drawn the view at an address, and every chart of it.
GO = """async (address) => {
    if (location.hash !== address) {
        location.hash = address;
        await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    }
    do await new Promise(requestAnimationFrame);
    while (document.querySelector(".chart:not(:has(.main-svg))"));
}"""


def launch(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *NO_NETWORK])


def data_of(report):
    return json.loads(re.search(r'id="data">(.*?)</script>', report.read_text("utf-8"))[1])


def address_of(page):
    return dict(parse_qsl(page.evaluate("location.hash.slice(1)")))


def follow(link):
    """Click, and wait until the view that it leads to is drawn."""
    link.click()
    settle(link.page)


def settle(page):
    page.evaluate(f"new Promise(setTimeout).then(() => ({GO})(location.hash))")


def open_view(page, name):
    """Change the view and nothing else, as its tab does."""
    change = f"(() => {{ const all = new URLSearchParams(location.hash.slice(1)); all.set('view', '{name}'); return '#' + all }})()"  # noqa: E501
    page.evaluate(f"({GO})({change})")


def each_view(page):
    """Opens every view by its tabs, and then a question, and gives their names."""
    for section in page.locator("#sections a").all_inner_texts():
        follow(page.locator("#sections a", has_text=section))
        yield page.locator("#view").get_attribute("data-view")
        for tab in page.locator("#tabs a").all()[1:]:
            follow(tab)
            yield page.locator("#view").get_attribute("data-view")
        if section == "On which questions?":
            follow(page.locator(".changes a").first)
            yield "question"


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def listed(page):
    """The ids in the list of traces."""
    return page.locator(".results a").evaluate_all("links => links.map(link => link.dataset.id)")


def expect_selected(page, step, pane=0):
    """That step alone is marked, and it is in view."""
    expect(page.locator(".step[aria-current]")).to_have_count(1)
    marked = page.locator(".pane").nth(pane).locator(".step[aria-current]")
    expect(marked).to_have_attribute("data-step", str(step))
    expect(marked).to_be_in_viewport()


def selected_step(page):
    return int(page.locator(".step[aria-current]").get_attribute("data-step"))


def boxes_of(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def overlap(one, other):
    return all(
        one[near] < other[far] and other[near] < one[far]
        for near, far in (("left", "right"), ("top", "bottom"))
    )
