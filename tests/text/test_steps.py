import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotgraph.text.steps import split_steps

SPLITS = ["lines", "raw-lines", "paragraphs", "sentences"]
PIECES = [
    "\n",
    "\r\n",
    "\n\n",
    " ",
    "\t",
    ". ",
    "Word",
    "7",
    "\\[",
    "<think>",
    "</think>",
    "。",
    "🙂",
    "\u2028",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)


def without_layout(text):
    return "".join(re.sub("</?think>", "", text).split())


def steps(text, split):
    return [text[start:end] for start, end in split_steps(text, split)]


@pytest.mark.parametrize(
    ("split", "text", "expected"),
    [
        (
            "lines",
            "<think>\n  One. \n\\[\nx = 1\n\\]\n</think>\n\nDone",
            ["One. \n\\[", "x = 1\n\\]", "Done"],
        ),
        ("lines", "a\r\nb\rc", ["a", "b", "c"]),
        ("lines", "---\n***", ["---\n***"]),
        ("lines", " \n\t\n", []),
        ("lines", "答案\n是四", ["答案", "是四"]),
        ("raw-lines", "<think>\n One\n\n\\[\nx", ["<think>", "One", "\\[", "x"]),
        ("paragraphs", "a\r\nb\r\n \r\nc\n\n---\n\n\nd", ["a\r\nb", "c\n\n---", "d"]),
        (
            "sentences",
            "It is 3.5 m. So 5! = 120, e.g. Five. Right?\nYes",
            ["It is 3.5 m.", "So 5! = 120, e.g. Five.", "Right?", "Yes"],
        ),
        (
            "sentences",
            "1. Add them. Then stop.\n2. Done",
            ["1. Add them.", "Then stop.", "2. Done"],
        ),
        ("sentences", "先算。再算！好", ["先算。", "再算！", "好"]),
    ],
)
def test_examples(split, text, expected):
    assert steps(text, split) == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, st.sampled_from(SPLITS))
def test_steps_are_trimmed_in_order_and_lose_nothing(text, split):
    bounds = split_steps(text, split).ravel().tolist()
    assert bounds == sorted(bounds)
    assert all(step and step == step.strip() for step in steps(text, split))
    assert without_layout("".join(steps(text, split))) == without_layout(text)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TEXTS)
def test_raw_lines_are_the_non_blank_lines(text):
    text = re.sub("</?think>", r"\n\g<0>\n", text)
    lines = (line.strip() for line in text.replace("\r", "\n").split("\n"))
    assert steps(text, "raw-lines") == [line for line in lines if line]
