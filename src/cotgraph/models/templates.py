"""Putting a question into a model's chat template, once for the observer, sampling and training."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

# transformers' auto classes return one of hundreds of types, so this stays open.
Tokenizer = Any

# What a template is told that today is. Stored vectors and fine-tuning records depend on it.
FIXED_DATE = date(2025, 1, 1)

_OPEN_THINKING_AT_END = re.compile(r"<think>\s*\Z")
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")
# Mistral's hybrid models have no switch, but an effort that is either "none" or "high".
_NO_EFFORT_BY_DEFAULT = re.compile(r"set reasoning_effort = .none.")


def thinking_switch(thinking: bool | None) -> dict[str, Any]:
    """The template variables that turn thinking on or off. None leaves a template its default.

    DeepSeek-V3's and Granite's templates read `thinking`, and most others `enable_thinking`.
    """
    return {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}


def render_turns(
    tokenizer: Tokenizer,
    turns: Sequence[Mapping[str, Any]],
    *,
    thinking: bool | None = None,
    today: date = FIXED_DATE,
    **given: Any,
) -> str:
    """A conversation in the chat template. Unless it ends with an answer, one is begun."""
    # transformers lets no function into a template, so the date is written in its call's place.
    template = _ASKS_THE_DATE.sub(
        lambda call: repr(today.strftime(call["format"])), tokenizer.get_chat_template()
    )
    variables: dict[str, Any] = {"add_generation_prompt": turns[-1]["role"] != "assistant"}
    variables |= thinking_switch(thinking)
    if thinking and _NO_EFFORT_BY_DEFAULT.search(template):
        variables["reasoning_effort"] = "high"
    rendered: str = tokenizer.apply_chat_template(
        list(turns),
        chat_template=template,
        tokenize=False,
        **variables | given,
    )
    return rendered


def render_prompt(
    tokenizer: Tokenizer, question: str, *, thinking: bool | None = None, today: date = FIXED_DATE
) -> str:
    """The question as the model expects it, up to the point where the answer begins."""
    if not tokenizer.chat_template:
        return question + "\n"
    turns = [{"role": "user", "content": question}]
    return render_turns(tokenizer, turns, thinking=thinking, today=today)


def has_thinking_switch(tokenizer: Tokenizer) -> bool:
    on, off = (render_prompt(tokenizer, "?", thinking=thinking) for thinking in (True, False))
    return on != off


def prompt_before(prompt: str, text: str) -> str:
    """Some templates open the thinking themselves, and a trace must not open it again."""
    return _OPEN_THINKING_AT_END.sub("", prompt) if text.lstrip().startswith("<think>") else prompt


def encode_prompt(tokenizer: Tokenizer, prompt: str, *, templated: bool) -> list[int]:
    """A template writes its own BOS, so the tokenizer must not add a second."""
    return list(tokenizer.encode(prompt, add_special_tokens=not templated))
