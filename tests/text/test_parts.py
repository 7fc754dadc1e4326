import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cotgraph import read_traces
from cotgraph.text.markers import closer_of_open_thinking
from cotgraph.text.parts import (
    has_markers,
    part_spans,
    split_thinking,
    thinking_roles,
)
from cotgraph.text.steps import in_thinking, split_steps
from cotgraph.traces.cutoffs import never_left_thinking

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("parts.jsonl").read_text("utf-8").splitlines()
]
FAMILIES = [
    ("<think>", "</think>", ""),
    ("<think>", "</think><response>", "</response>"),
    ("[THINK]", "[/THINK]", ""),
    ("<seed:think>", "</seed:think>", ""),
    ("<|channel>thought\n", "<channel|>", ""),
    ("<thought>\n", "\n</thought>\n", ""),
    ("<mm:think>", "</mm:think>", ""),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_TEXT|>", "<|END_TEXT|>"),
    ("<|START_THINKING|>", "<|START_TEXT|>", "<|END_TEXT|>"),
    ("◁think▷", "◁/think▷", ""),
    (
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|>",
    ),
    ("Here is my thought process:\n", "\nHere is my response:\n", ""),
    ("analysis", "assistantfinal", ""),
    ("<|im_start|>think\n", "\n<|im_start|>answer\n", "<|im_end|>"),
    ("<|begin_of_thought|>\n", "\n<|end_of_thought|>\n<|begin_of_solution|>\n", ""),
    (
        "<|start|>assistant<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final <|constrain|>JSON<|message|>",
        "<|return|>",
    ),
]


def parts(text):
    return [(text[start:end], part) for start, end, part in part_spans(text)]


def steps(text):
    spans = split_steps(text)
    return list(zip((text[a:b] for a, b in spans), in_thinking(text, spans), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_each_step_lies_in_its_own_part(case):
    found = steps(case["text"])
    for thinks, wanted in [(True, case["want_thinking"]), (False, case["want_reply"])]:
        own = [step for step, inside in found if inside == thinks]
        assert len(own) == len(wanted)
        assert all(words in step for words, step in zip(wanted, own, strict=True))
    assert read_traces(pd.DataFrame([case]))["truncated"][0] == case["want_truncated"]


@pytest.mark.parametrize(("opener", "closer", "ending"), FAMILIES)
def test_every_family(opener, closer, ending):
    text = f"{opener}One.\nTwo.{closer}Three.{ending}"
    assert parts(text) == [("One.\nTwo.", "thinking"), ("Three.", "reply")]
    assert [inside for _, inside in steps(text)] == [True, True, False]
    assert thinking_roles(text)[:2] == ["opens", "closes"]
    assert split_thinking(f"{opener}One.")[1] is None


@pytest.mark.parametrize(
    "text",
    [
        "Cut at `</think>` first.",
        "It's `text.partition(</think>)[2]`.",
        "That's reply = text.split('</think>')[-1]",
        're.sub(r"<think>.*?</think>", "", text)',
        "So:\n```\n<think>\nfoo\n</think>\n```\nLike that.",
        "```python\n# up to </think> only\n```",
        "Models open with a <think> tag.",
        "Fine. Here is my response: 4",
        "analysis of the data gives 4",
        "The psychoanalysisWas long.",
    ],
)
def test_a_mention_is_no_marker(text):
    assert not has_markers(text)
    assert parts(text) == [(text, "reply")]


@pytest.mark.parametrize(
    "text",
    [
        "<think>\n```\nx = 1\n</think>\nSo:\n```\nx\n```",
        "<think>\n```\nx = 1.</think>So:\n```python\nx\n```",
        "It's 72.</think>That's all.",
        '<think>He said "72"</think>So "72".',
    ],
)
def test_stray_fences_and_quotes_hide_no_closer(text):
    assert [part for _, part in parts(text)] == ["thinking", "reply"]


@pytest.mark.parametrize(
    "tools",
    [
        '\n<tool_call>\n{"a": 1}\n</tool_call>\n<tool_response>\n</think> 7\n</tool_response>\n',
        "<|end|><|start|>assistant<|channel|>commentary to=functions.f<|message|>{}<|call|>"
        "<|start|>functions.f to=assistant<|channel|>commentary<|message|>7<|end|>",
    ],
)
def test_tools_are_in_no_part_and_no_step(tools):
    text = f"<think>One.{tools}Two.</think>Three.{tools}"
    assert parts(text) == [("One.", "thinking"), ("Two.", "thinking"), ("Three.", "reply")]
    assert [inside for _, inside in steps(text)] == [True, True, False]
    assert not any("7" in step or "{" in step for step, _ in steps(text))
    assert "7" not in "".join(split_thinking(text))


def test_a_stored_step_that_spans_a_marker_takes_the_part_that_holds_most_of_it():
    for text, thinks in [
        ("<think>A long one.</think>No.", True),
        ("No.</think>A long one.", False),
    ]:
        assert in_thinking(text, np.array([[0, len(text)]])).tolist() == [thinks]


@pytest.mark.parametrize(("opener", "closer"), [family[:2] for family in FAMILIES])
def test_open_thinking_is_closed_as_its_family_does(opener, closer):
    written = closer_of_open_thinking(f"{opener}One.")
    assert parts(f"{opener}One.\n{written}\nTwo.") == [("One.", "thinking"), ("Two.", "reply")]
    assert closer_of_open_thinking(f"{opener}One.{closer}") is None


def test_unmarked_thinking_is_told_by_its_group():
    traces = pd.DataFrame(
        [
            ("thinks", "One.</think>Two.", False),
            ("thinks", "One and", True),
            ("thinks", "Two and", True),
            ("thinks", "One.</think>Two and", True),
            ("base", "One.", False),
            ("base", "One and", True),
        ],
        columns=["group", "text", "truncated"],
    )
    assert never_left_thinking(traces).nonzero()[0].tolist() == [1, 2]
