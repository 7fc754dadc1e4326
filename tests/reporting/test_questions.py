"""On which questions: regressions, prompts with no signal, one question's graph, and forks."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from cotgraph.reporting import questions
from tests.reporting.browser import address_of, boxes_of, card, data_of, follow, selected_step
from tests.reporting.examples import EASY, HARD, WORDS, WORSE, checkpoints

RIGHT, WRONG = r"0 0\.6196\d* 0\.4509", r"0\.8196\d* 0\.2235\d* 0\.3607"


@pytest.fixture
def unlearnt(attempts):
    return attempts[attempts["question"].str.contains(WORDS[WORSE])]


@pytest.fixture
def question(visit, training, unlearnt):
    return visit(training, f"view=question&question={unlearnt['question_id'].iloc[0]}")


def test_regressions_and_prompts_with_no_signal_are_listed(visit, training, unlearnt):
    page = visit(training, "view=questions")
    worse = card(page, "1 question got worse").locator("tbody tr")
    expect(worse).to_contain_text([f"{unlearnt['question'].iloc[0]}4 of 40 of 4"])
    signal = card(page, "Prompts with no signal").locator("tr", has_text="step-10")
    for button, number in zip(signal.get_by_role("button").all(), (EASY, HARD), strict=True):
        expect(button).to_have_text("10%")
        button.click()
        expect(card(page, "All questions").locator("tbody a")).to_have_count(1)
        expect(card(page, "All questions").locator("tbody a")).to_contain_text(WORDS[number])
    follow(worse.get_by_role("link"))
    assert address_of(page)["question"] == unlearnt["question_id"].iloc[0]


def test_routes_are_coloured_by_their_end_and_a_node_opens_its_attempts(question, unlearnt):
    right = question.locator(".routes button", has_text=f"Ends with: {unlearnt['gold'].iloc[0]}")
    wrong = question.locator(".routes .answer-node").last
    for node, colour in ((right, RIGHT), (wrong, WRONG)):
        expect(node.locator("i")).to_have_css("background-color", re.compile(colour))
    expect(question.locator(".attempts > li")).to_have_count(len(unlearnt))
    right.click()
    expect(question.locator(".attempts .tag")).to_have_text(["right"] * unlearnt["correct"].sum())

    node = question.locator(".routes .step-node", has_text="Taking 1 away").first
    node.click()
    passing = int(node.locator("> :last-child").inner_text())
    expect(question.locator(".attempts > li")).to_have_count(passing)
    said = question.locator(".attempts .quote").first.inner_text()
    follow(question.get_by_role("link", name="Read it").first)
    assert said.startswith(question.locator(".step[aria-current] .text").inner_text())


def test_a_wrong_attempt_stands_beside_a_right_one_aligned_at_the_fork(question, unlearnt):
    follow(question.get_by_role("link", name="beside the nearest right one").first)
    wrong, right = (unlearnt.loc[address_of(question)[name]] for name in ("trace", "beside"))
    assert (wrong["correct"], right["correct"]) == (False, True)
    forks = cotgraph.find_forks(pd.DataFrame(checkpoints())).set_index("trace_id")
    expect(question.locator(".landmark.fork")).to_have_text(forks.at[wrong.name, "line"])
    # The wrong one has many more steps before its fork.
    assert selected_step(question) > len(right["text"].split("\n"))
    one, other = boxes_of(question.locator(".signpost.fork + .step"))
    assert one["top"] == pytest.approx(other["top"], abs=2)
    expect(question.locator(".signpost.fork + .step").last).to_be_in_viewport()


def test_in_a_long_step_the_fork_is_the_sentence_that_names_the_answer(tmp_path):
    texts = [f"🙂 All swim. So the answer is {one}.\nI am sure.\nAnswer: {one}" for one in "AB"]
    rows = {"question": "A fish?\nA. Whale\nB. Shark", "text": texts, "correct": [False, True]}
    wrong, _ = data_of(cotgraph.report(pd.DataFrame(rows), out=tmp_path / "report.html"))["traces"]
    # The browser counts the emoji as two.
    start = texts[0].index("So the") + 1
    ends = [wrong["fork"][name] for name in ("start", "end", "rightStart", "rightEnd")]
    assert ends == [start, start + len("So the answer is A.")] * 2


def test_past_the_cap_the_changed_questions_get_the_graphs(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "MOST_GRAPHS", 1)
    traces = pd.DataFrame(checkpoints()).query("group != 'step-10'")
    page = visit(cotgraph.report(traces, out=tmp_path / "report.html"), "view=questions")
    follow(card(page, "got worse").get_by_role("link"))
    expect(page.locator(".routes")).to_be_visible()
    page.go_back()
    follow(card(page, "got better").get_by_role("link").first)
    expect(page.locator("main")).to_contain_text("draws the graphs of 1 of its 10 questions")
    expect(page.locator(".attempts > li")).to_have_count(8)
