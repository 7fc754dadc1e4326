"""Which tokens a causal observer reads, in which windows, and which step each belongs to."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.models.templates import Tokenizer, prompt_before, render_prompt
from cotgraph.observer.interface import ObservedTrace

# Puts a question into a tokenizer's chat template.
Render = Callable[[Tokenizer, str], str]

# The tokenizer's output takes about 100 bytes a token, so only this many are held at once.
_TRACES_PER_CALL = 128


@dataclass(frozen=True)
class Tokenized:
    prompt: Integers
    text: Integers
    steps: Integers
    """Each step's range of tokens in `text`: (steps, 2)."""


@dataclass(frozen=True)
class Window:
    """One sequence for the model, and the steps that take tokens from it."""

    ids: Integers
    prompt_length: int
    rows: Integers
    """The steps' rows in the result."""
    ranges: Integers
    """Their ranges of tokens in `ids`: (len(rows), 2)."""


def tokenize(
    tokenizer: Tokenizer, traces: Sequence[ObservedTrace], render: Render = render_prompt
) -> Iterator[Tokenized]:
    if not getattr(tokenizer, "is_fast", False):
        raise CotgraphError(
            "This model's tokenizer gives no character offsets, so tokens cannot be matched to "
            "steps. Use a model that has a tokenizer.json."
        )
    bos = tokenizer.bos_token_id
    adds_bos = tokenizer("a").input_ids[0] == bos
    newline = tokenizer.encode("\n", add_special_tokens=False) or [tokenizer.eos_token_id]
    for first in range(0, len(traces), _TRACES_PER_CALL):
        chunk = traces[first : first + _TRACES_PER_CALL]
        prompts = [
            prompt_before(trace.prompt or render(tokenizer, trace.question), trace.text)
            for trace in chunk
        ]
        # Together, since some tokenizers put a space before whatever they are given.
        encodings = tokenizer(
            [prompt + trace.text for prompt, trace in zip(prompts, chunk, strict=True)],
            add_special_tokens=False,
            return_attention_mask=False,
            verbose=False,
        ).encodings
        for trace, prompt, encoding in zip(chunk, prompts, encodings, strict=True):
            ids = encoding.ids
            offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int64).reshape(-1, 2)
            offsets -= len(prompt)
            boundary = int(np.searchsorted(offsets[:, 1], 0, side="right"))
            lead = ids[:boundary]
            templated = trace.prompt is None and tokenizer.chat_template
            if lead[:1] == [bos] or (adds_bos and not templated):
                lead = [bos, *_without_leading(lead, bos)]
            # A window's first token has a huge norm, so it must never be a step's.
            yield Tokenized(
                prompt=np.array(lead or newline),
                text=np.array(ids[boundary:] or newline),
                steps=assign_tokens(offsets[boundary:], trace.spans),
            )


def _without_leading(ids: list[int], unwanted: int) -> list[int]:
    return ids[next((at for at, token in enumerate(ids) if token != unwanted), len(ids)) :]


def assign_tokens(offsets: Integers, spans: NDArray[np.int32]) -> Integers:
    """Each step's range of tokens, from the character ranges of both.

    A token belongs to the first step that it overlaps. A step left with none shares those that
    overlap it or, if the tokenizer dropped all its characters, the token before it.
    """
    first = np.searchsorted(offsets[:, 1], spans[:, 0], side="right")
    stop = np.searchsorted(offsets[:, 0], spans[:, 1], side="left")
    first_unclaimed = np.maximum(first, np.concatenate([[0], stop[:-1]]))
    first = np.where(first_unclaimed < stop, first_unclaimed, first)
    stop = np.maximum(stop, 1)
    return np.stack([np.minimum(first, stop - 1), stop], axis=1)


def windows(tokenized: Tokenized, size: int, first_row: int) -> Iterator[Window]:
    """Cover the text with windows that open with the prompt and overlap by an eighth.

    A token in an overlap is taken from the earlier window, where it has more context.
    """
    prompt, text, steps = tokenized.prompt, tokenized.text, tokenized.steps
    if len(prompt) + len(text) > size and len(prompt) > size // 2:
        # The first token is the model's attention sink, and the last ones lead into the answer.
        prompt = np.concatenate([prompt[:1], prompt[1 - size // 2 :]])
    start = covered = 0
    while covered < steps[-1, 1]:
        stop = min(start + size - len(prompt), int(steps[-1, 1]))
        rows = np.arange(
            np.searchsorted(steps[:, 1], covered, side="right"), np.searchsorted(steps[:, 0], stop)
        )
        if len(rows):
            ranges = steps[rows].clip(covered, stop) - start + len(prompt)
            ids = np.concatenate([prompt, text[start:stop]])
            yield Window(ids, len(prompt), rows + first_row, ranges)
        start, covered = stop - size // 8, stop
