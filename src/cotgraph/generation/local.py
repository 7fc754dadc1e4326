"""Sampling from a transformers model in batches."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from transformers import GenerationConfig, StoppingCriteria

from cotgraph.errors import CotgraphError
from cotgraph.generation.prompts import NEXT_QUESTION, before_next_question
from cotgraph.hashing import digest
from cotgraph.models import Model, Tokenizer, context_of, encode_prompt, render_prompt
from cotgraph.options import SamplingOptions
from cotgraph.server import Reply

Key = TypeVar("Key")

# More tokens than any of the stop strings can span.
_TAIL = 16


class _Finishes(StoppingCriteria):
    """Ends each row at its own stop, and reports it then, not when its whole batch is done."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        ends: set[int],
        chat: bool,
        start: int,
        most: int,
        report: Callable[[int, Reply], None],
    ) -> None:
        self.tokenizer, self.ends, self.chat = tokenizer, ends, chat
        self.start, self.most, self.report = start, most, report
        self.done: set[int] = set()

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        written = input_ids[:, self.start :]
        for row, tail in enumerate(written[:, -_TAIL:].tolist()):
            if row not in self.done:
                stopped = tail[-1] in self.ends or self._moved_on(tail)
                if stopped or written.shape[1] >= self.most:
                    self.done.add(row)
                    # Special tokens stay: some models mark their reasoning with them.
                    text = self.tokenizer.decode(
                        [t for t in written[row].tolist() if t not in self.ends]
                    )
                    text = text if self.chat else before_next_question(text)
                    self.report(row, Reply(text, finish_reason="stop" if stopped else "length"))
        return torch.tensor(
            [row in self.done for row in range(len(written))], device=input_ids.device
        )

    def _moved_on(self, tail: list[int]) -> bool:
        return not self.chat and any(stop in self.tokenizer.decode(tail) for stop in NEXT_QUESTION)


def sample_locally(
    model: Model,
    tokenizer: Tokenizer,
    prompts: Mapping[Key, str],
    chat: bool,
    options: SamplingOptions,
    on_reply: Callable[[Key, Reply, str], None],
) -> None:
    """`on_reply` gets each key, its reply and the exact prompt. torch's random state is kept."""
    rendered = {
        key: render_prompt(tokenizer, text) if chat else text for key, text in prompts.items()
    }
    ids = {key: encode_prompt(tokenizer, text, templated=chat) for key, text in rendered.items()}
    own_ends = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(own_ends if isinstance(own_ends, list) else [own_ends])} - {
        None
    }
    filler = min(ends, default=0)
    # Every setting is spelled out, or the checkpoint's own top-k and penalty would apply.
    sampling = (
        {"temperature": options.temperature, "top_p": options.top_p, "top_k": 0}
        if options.temperature
        else {}
    )

    keys = sorted(prompts, key=lambda key: -len(ids[key]))
    for first in range(0, len(keys), options.concurrency):
        batch = keys[first : first + options.concurrency]
        width = len(ids[batch[0]])
        most = min(options.max_tokens, context_of(model.config) - width)
        if most < 1:
            raise CotgraphError(
                f"A prompt of {width:,} tokens fills the model's context. Shorten that question."
            )
        gaps = torch.tensor([width - len(ids[key]) for key in batch])

        def report(row: int, reply: Reply, batch: list[Key] = batch) -> None:
            on_reply(batch[row], reply, rendered[batch[row]])

        with torch.random.fork_rng(), torch.no_grad():
            torch.manual_seed(int(digest(options.seed, *batch), 16))
            try:
                model.generate(
                    input_ids=torch.tensor(
                        [[filler] * (width - len(ids[key])) + ids[key] for key in batch],
                        device=model.device,
                    ),
                    attention_mask=(torch.arange(width) >= gaps[:, None]).long().to(model.device),
                    generation_config=GenerationConfig(
                        do_sample=bool(sampling),
                        repetition_penalty=1.0,
                        max_new_tokens=most,
                        pad_token_id=filler,
                        eos_token_id=sorted(ends) or None,
                        use_cache=True,
                        **sampling,
                    ),
                    stopping_criteria=[_Finishes(tokenizer, ends, chat, width, most, report)],
                )
            except torch.OutOfMemoryError:
                raise CotgraphError(
                    "Out of memory while generating. Lower --concurrency; finished traces are kept."
                ) from None
