from datetime import date
from importlib.util import find_spec
from pathlib import Path

import pytest

from cotgraph.models.templates import has_thinking_switch, render_prompt
from tests.tiny import make_tokenizer

# TRL ships the templates of published models.
PUBLISHED = Path(find_spec("trl").origin).parent / "chat_templates"


def tokenizer_with(template):
    return make_tokenizer(chat_template=(PUBLISHED / f"{template}.jinja").read_text("utf-8"))


@pytest.mark.parametrize(
    ("template", "sign_of_no_thinking"),
    [
        ("qwen3_5_nothink", "</think>"),
        ("deepseekv3_v5", "</think>"),
        ("gemma4_v6", "<channel|>"),
        ("mistral_medium_3_5", '"none"'),
    ],
)
def test_a_template_that_closes_the_thinking_can_be_told_not_to(template, sign_of_no_thinking):
    tokenizer = tokenizer_with(template)
    assert has_thinking_switch(tokenizer)
    assert sign_of_no_thinking in render_prompt(tokenizer, "Why?")
    assert sign_of_no_thinking in render_prompt(tokenizer, "Why?", thinking=False)
    assert sign_of_no_thinking not in render_prompt(tokenizer, "Why?", thinking=True)


def test_a_template_that_thinks_can_be_told_not_to():
    tokenizer = tokenizer_with("qwen3")
    assert "</think>" not in render_prompt(tokenizer, "Why?")
    assert "</think>" in render_prompt(tokenizer, "Why?", thinking=False)


def test_other_templates_have_no_switch():
    assert not has_thinking_switch(tokenizer_with("smollm2"))
    assert not has_thinking_switch(make_tokenizer())


@pytest.mark.parametrize(
    ("template", "fixed", "chosen"),
    [("llama3_2", "01 Jan 2025", "04 Mar 2031"), ("gptoss", "2025-01-01", "2031-03-04")],
)
def test_a_template_is_told_a_fixed_date(template, fixed, chosen):
    tokenizer = tokenizer_with(template)
    assert fixed in render_prompt(tokenizer, "Why?")
    assert chosen in render_prompt(tokenizer, "Why?", today=date(2031, 3, 4))
