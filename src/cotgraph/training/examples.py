"""Traces as training examples, with the loss on what the model wrote."""

import json
import logging
import operator
import re
from collections.abc import Mapping
from datetime import date
from itertools import takewhile
from typing import Any

import pandas as pd
from pydantic import BaseModel

from cotgraph.errors import CotgraphError
from cotgraph.models.templates import (
    FIXED_DATE,
    Tokenizer,
    encode_prompt,
    prompt_before,
    render_turns,
)

logger = logging.getLogger(__name__)

Example = dict[str, list[int]]

NO_LOSS = -100
_MARK = "\ue000"  # A private-use character, which no template writes or changes.
_TOOL_RESULT = re.compile(r"<tool_response>.*?</tool_response>", re.DOTALL)


class Encoding(BaseModel):
    """How traces become tokens. A training keeps its own, so that it can resume."""

    today: date = FIXED_DATE
    """What a chat template is told."""
    whole_conversations: bool = True
    """Whether earlier turns are in the prompt, and tools' results are spared the loss."""


def end_of_turn(tokenizer: Tokenizer) -> str:
    """What the template writes after an answer."""
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _MARK}]
        if ending := render_turns(tokenizer, turns).rpartition(_MARK)[2].rstrip():
            return ending
    return tokenizer.eos_token or ""


def encode_examples(
    traces: pd.DataFrame, tokenizer: Tokenizer, max_tokens: int, drop_long: bool, how: Encoding
) -> list[Example]:
    """An example for each trace that fits. None is ever cut."""
    if unasked := (traces["question"].str.strip() == "").sum():
        raise CotgraphError(
            f"{unasked:,} traces have no question to train on. Name it with --question-field."
        )
    ending = end_of_turn(tokenizer)
    examples = [_encode(trace, tokenizer, ending, how) for trace in traces.to_dict("records")]
    fitting = [example for example in examples if len(example["input_ids"]) <= max_tokens]
    if too_long := len(examples) - len(fitting):
        longest = max(len(example["input_ids"]) for example in examples)
        fact = (
            f"{too_long:,} of {len(examples):,} examples are over {max_tokens:,} tokens "
            f"(the longest has {longest:,})"
        )
        if not drop_long or not fitting:
            raise CotgraphError(
                f"{fact}, and none is ever cut. Raise --max-tokens, or add --drop-long."
            )
        logger.warning(f"{fact}, and are left out.")
    return fitting


def _encode(trace: Mapping[Any, Any], tokenizer: Tokenizer, ending: str, how: Encoding) -> Example:
    """The response skips the chat template, since DeepSeek-R1's would delete its reasoning."""
    templated = bool(tokenizer.chat_template)
    prompt = prompt_before(_prompt(trace, tokenizer, how), trace["text"])
    # A trace that was cut off must not teach the model to stop in mid-thought.
    whole = prompt + trace["text"] + ("" if trace["truncated"] else ending)
    lead, ids = (encode_prompt(tokenizer, text, templated=templated) for text in (prompt, whole))
    # The prompt's last token may merge with the response's first.
    shared = len(list(takewhile(bool, map(operator.eq, lead, ids))))
    labels = [NO_LOSS] * shared + ids[shared:]
    if how.whole_conversations and (results := list(_TOOL_RESULT.finditer(whole, len(prompt)))):
        encoded = tokenizer(whole, add_special_tokens=not templated, return_offsets_mapping=True)
        for place, (start, end) in enumerate(encoded["offset_mapping"]):
            if any(result.start() < end and start < result.end() for result in results):
                labels[place] = NO_LOSS
    return {"input_ids": ids, "labels": labels}


def _prompt(trace: Mapping[Any, Any], tokenizer: Tokenizer, how: Encoding) -> str:
    earlier = trace.get("earlier_turns") if how.whole_conversations else None
    turns = json.loads(earlier) if isinstance(earlier, str) else []
    turns.append({"role": "user", "content": trace["question"]})
    if not tokenizer.chat_template:
        return "".join(turn["content"] + "\n" for turn in turns)
    return render_turns(tokenizer, turns, today=how.today)
