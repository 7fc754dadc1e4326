"""Sampling from a transformers model in batches."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from transformers import GenerationConfig, StoppingCriteria

from cotgraph.errors import CotgraphError
from cotgraph.generation.forcing import LOOPED, REPLY_TOKENS, closing_of, continued
from cotgraph.generation.options import GenerateOptions, SamplingOptions
from cotgraph.generation.questions import NEXT_QUESTION, Attempt, prompt_for
from cotgraph.generation.stopping import StopLoops
from cotgraph.hashing import digest
from cotgraph.models.loading import Model, context_of, end_tokens, load_model
from cotgraph.models.templates import Tokenizer, encode_prompt, has_thinking_switch, render_prompt
from cotgraph.options import LoadOptions
from cotgraph.progress import Advance
from cotgraph.traces.replies import Reply

logger = logging.getLogger(__name__)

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
        for stop in () if self.chat else NEXT_QUESTION:
            text = text.partition(stop)[0]
        return text


def load_for_sampling(options: GenerateOptions) -> tuple[Model, Tokenizer, bool]:
    """The model, its tokenizer, and whether to prompt it with its chat template."""
    if options.extra_body:
        raise CotgraphError("--extra-body is for a server. Name one with --base-url.")
    model, tokenizer = load_model(options.model, **options.share_of(LoadOptions))
    if options.prompt_style == "chat" and not tokenizer.chat_template:
        raise CotgraphError(f"{options.model} has no chat template. Use --prompt-style plain.")
    chat = options.prompt_style != "plain" and bool(tokenizer.chat_template)
    if options.thinking and not (chat and has_thinking_switch(tokenizer)):
        raise CotgraphError(
            f"The prompt of {options.model} has no switch for thinking. Leave --thinking out."
        )
    logger.info(f"Prompting {options.model} with {'its chat template' if chat else 'plain text'}.")
    return model, tokenizer, chat


def sample_locally(
    model: Model,
    tokenizer: Tokenizer,
    chat: bool,
    attempts: Sequence[Attempt],
    options: SamplingOptions,
    keep: Callable[[Attempt, Reply, str], None],
    advance: Advance,
) -> None:
    """`keep` gets each attempt as it ends, with its reply and its exact prompt."""
    context, encode = context_of(model.config), partial(encode_prompt, tokenizer, templated=chat)
    prompts = {attempt: prompt_for(attempt.question, chat=chat) for attempt in attempts}
    for attempt, text in prompts.items() if chat else ():
        prompts[attempt] = render_prompt(tokenizer, text, thinking=options.thinks)
    ids = {attempt: encode(prompt) for attempt, prompt in prompts.items()}
    if (longest := max(map(len, ids.values()))) >= context:
        raise CotgraphError(
            f"A prompt of {longest:,} tokens fills the model's context. Shorten that question."
        )
    begun: dict[Attempt, str] = {}  # The looping texts that wait for their replies.

    def finish(attempt: Attempt, reply: Reply) -> None:
        if attempt in begun:
            reply = continued(begun.pop(attempt), reply)
        elif options.reply_after_loop and reply.finish_reason == LOOPED:
            closed = reply.answer + closing_of(reply.answer, prompts[attempt])
            if len(so_far := encode(prompts[attempt] + closed)) < context:
                begun[attempt], ids[attempt] = closed, so_far
                return
        keep(attempt, reply, prompts[attempt])

    def write(batch: list[Attempt], max_tokens: int, advance: Advance) -> None:
        width = max(len(ids[attempt]) for attempt in batch)
        finishes = _Finishes(
            tokenizer,
            end_tokens(model, tokenizer),
            chat,
            width,
            min(max_tokens, context - width),
            lambda row, reply: finish(batch[row], reply),
            advance,
            StopLoops(tokenizer) if options.watches_loops else None,
        )
        _generate(model, {attempt: ids[attempt] for attempt in batch}, finishes, options)

    in_turn = sorted(attempts, key=lambda attempt: -len(ids[attempt]))
    for first in range(0, len(in_turn), options.concurrency):
        write(in_turn[first : first + options.concurrency], options.max_tokens, advance)
        if begun:
            write(list(begun), min(options.max_tokens, REPLY_TOKENS), lambda *_: None)


def _generate(
    model: Model, batch: Mapping[Attempt, list[int]], finishes: _Finishes, options: SamplingOptions
) -> None:
    temperature = 1.0 if options.temperature is None else options.temperature
    config = GenerationConfig(
        max_new_tokens=finishes.max_tokens,
        pad_token_id=min(finishes.ends, default=0),
        eos_token_id=finishes.ends or None,
        use_cache=True,
        repetition_penalty=options.repetition_penalty,
        do_sample=temperature > 0,
        **{"temperature": temperature, "top_p": options.top_p, "top_k": 0} if temperature else {},
    )
    # The repetition penalty counts padding too, so each row is padded with a token that it has.
    width = finishes.prompt_width
    ids = [prompt[:1] * (width - len(prompt)) + prompt for prompt in batch.values()]
    mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch.values()]
    with torch.random.fork_rng(), torch.no_grad(), _set_for_sampling(model):
        torch.manual_seed(int(digest(options.seed, *batch), 16))
        try:
            model.generate(
                input_ids=torch.tensor(ids, device=model.device),
                attention_mask=torch.tensor(mask, device=model.device),
                generation_config=config,
                stopping_criteria=[finishes],
            )
        except torch.OutOfMemoryError:
            raise CotgraphError(
                "Out of memory while generating. Lower --concurrency; finished traces are kept."
            ) from None


@contextmanager
def _set_for_sampling(model: Model) -> Iterator[None]:
    """The model is left as it was, since it may be in training."""
    with ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
            # transformers takes whatever is left unset, such as penalties or beams, from these.
            if "generation_config" in vars(module):
                undo.callback(setattr, module, "generation_config", module.generation_config)
                module.generation_config = GenerationConfig()
        model.eval()
        yield
