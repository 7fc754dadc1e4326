"""Sampling from a transformers model in batches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from transformers import GenerationConfig, StoppingCriteria

from cotgraph.errors import CotgraphError
from cotgraph.generation import forcing
from cotgraph.generation.forcing import LOOPED
from cotgraph.generation.options import SamplingOptions
from cotgraph.generation.questions import NEXT_QUESTION, before_next_question
from cotgraph.generation.stopping import StopLoops
from cotgraph.hashing import digest
from cotgraph.models.loading import Model, context_of, end_tokens
from cotgraph.models.templates import Tokenizer, encode_prompt, render_prompt
from cotgraph.progress import Advance
from cotgraph.traces.replies import Reply

Key = TypeVar("Key")

# More tokens than any of the stop strings can span.
_TAIL = 16


@dataclass
class _Finishes(StoppingCriteria):
    """Ends each row at its own stop, and reports it then, not when its whole batch is done."""

    tokenizer: Tokenizer
    ends: list[int]
    chat: bool
    prompt_width: int
    max_tokens: int
    report: Callable[[int, Reply], None]
    advance: Advance
    """Told of each row's share of `max_tokens`, since a whole batch may end at once."""
    loops: StopLoops | None = None
    done: set[int] = field(default_factory=set)

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        written = input_ids[:, self.prompt_width :]
        looping = self.loops(input_ids, scores).tolist() if self.loops else [False] * len(written)
        for row, tail in enumerate(written[:, -_TAIL:].tolist()):
            if row in self.done:
                continue
            has_ended = tail[-1] in self.ends or self._moved_on(tail)
            stopped = has_ended or looping[row]
            self.advance((1 + stopped * (self.max_tokens - written.shape[1])) / self.max_tokens)
            if stopped or written.shape[1] >= self.max_tokens:
                self.done.add(row)
                reason = "stop" if has_ended else LOOPED if stopped else "length"
                self.report(row, Reply(self._text(written[row].tolist()), finish_reason=reason))
        done = [row in self.done for row in range(len(written))]
        return torch.tensor(done, device=input_ids.device)

    def _moved_on(self, tail: list[int]) -> bool:
        return not self.chat and any(stop in self.tokenizer.decode(tail) for stop in NEXT_QUESTION)

    def _text(self, tokens: list[int]) -> str:
        # Other special tokens stay: some models mark their reasoning with them.
        text: str = self.tokenizer.decode([token for token in tokens if token not in self.ends])
        return text if self.chat else before_next_question(text)


def sample_locally(
    model: Model,
    tokenizer: Tokenizer,
    prompts: Mapping[Key, str],
    chat: bool,
    options: SamplingOptions,
    on_reply: Callable[[Key, Reply, str], None],
    advance: Advance,
) -> None:
    """`on_reply` gets each key, its reply and the exact prompt. torch's random state is kept."""
    sampler = _Sampler(model, tokenizer, chat, options)
    rendered = {
        key: render_prompt(tokenizer, text, thinking=options.thinks) if chat else text
        for key, text in prompts.items()
    }
    ids = {key: sampler.encode(text) for key, text in rendered.items()}
    keys = sorted(prompts, key=lambda key: -len(ids[key]))
    if keys and not sampler.has_room(ids[keys[0]]):
        raise CotgraphError(
            f"A prompt of {len(ids[keys[0]]):,} tokens fills the model's context. Shorten that "
            "question."
        )
    begun: dict[Key, str] = {}
    to_continue: dict[Key, list[int]] = {}

    def report(key: Key, reply: Reply) -> None:
        if options.reply_after_loop and reply.finish_reason == LOOPED:
            begun[key] = reply.answer + forcing.closing_of(reply.answer, rendered[key])
            if sampler.has_room(so_far := sampler.encode(rendered[key] + begun[key])):
                to_continue[key] = so_far
                return
        on_reply(key, reply, rendered[key])

    def report_forced(key: Key, rest: Reply) -> None:
        on_reply(key, forcing.continued(begun.pop(key), rest), rendered[key])

    for first in range(0, len(keys), options.concurrency):
        batch = {key: ids[key] for key in keys[first : first + options.concurrency]}
        sampler.write(batch, options.max_tokens, report, advance)
        if to_continue:
            tokens = min(options.max_tokens, forcing.REPLY_TOKENS)
            sampler.write(to_continue, tokens, report_forced, lambda *_: None)
            to_continue.clear()


@dataclass(frozen=True)
class _Sampler:
    model: Model
    tokenizer: Tokenizer
    chat: bool
    options: SamplingOptions

    def encode(self, prompt: str) -> list[int]:
        return encode_prompt(self.tokenizer, prompt, templated=self.chat)

    def has_room(self, prompt: list[int]) -> bool:
        return len(prompt) < context_of(self.model.config)

    def write(
        self,
        batch: Mapping[Key, list[int]],
        max_tokens: int,
        report: Callable[[Key, Reply], None],
        advance: Advance,
    ) -> None:
        """Continue each prompt of a batch, and report each as it ends."""
        keys, width = list(batch), max(map(len, batch.values()))
        finishes = _Finishes(
            self.tokenizer,
            end_tokens(self.model, self.tokenizer),
            self.chat,
            width,
            min(max_tokens, context_of(self.model.config) - width),
            lambda row, reply: report(keys[row], reply),
            advance,
            StopLoops(self.tokenizer) if self.options.watches_loops else None,
        )
        # The repetition penalty counts padding too, so each row is padded with a token that it has.
        ids = [prompt[:1] * (width - len(prompt)) + prompt for prompt in batch.values()]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch.values()]
        with torch.random.fork_rng(), torch.no_grad(), _without_checkpoint_defaults(self.model):
            torch.manual_seed(int(digest(self.options.seed, *keys), 16))
            try:
                self.model.generate(
                    input_ids=torch.tensor(ids, device=self.model.device),
                    attention_mask=torch.tensor(mask, device=self.model.device),
                    generation_config=_generation_config(finishes, self.options),
                    stopping_criteria=[finishes],
                )
            except torch.OutOfMemoryError:
                raise CotgraphError(
                    "Out of memory while generating. Lower --concurrency; finished traces are kept."
                ) from None


def _generation_config(finishes: _Finishes, options: SamplingOptions) -> GenerationConfig:
    temperature = 1.0 if options.temperature is None else options.temperature
    sampling = {"temperature": temperature, "top_p": options.top_p, "top_k": 0}
    return GenerationConfig(
        max_new_tokens=finishes.max_tokens,
        pad_token_id=min(finishes.ends, default=0),
        eos_token_id=finishes.ends or None,
        use_cache=True,
        repetition_penalty=options.repetition_penalty,
        do_sample=temperature > 0,
        **sampling if temperature else {},
    )


@contextmanager
def _without_checkpoint_defaults(model: Model) -> Iterator[None]:
    """transformers takes whatever is left unset, such as penalties or beams, from a checkpoint."""
    holders = [module for module in model.modules() if "generation_config" in vars(module)]
    configs = [holder.generation_config for holder in holders]
    for holder in holders:
        holder.generation_config = GenerationConfig()
    try:
        yield
    finally:
        for holder, config in zip(holders, configs, strict=True):
            holder.generation_config = config
