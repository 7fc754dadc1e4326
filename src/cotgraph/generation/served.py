"""Sampling from a model on an OpenAI-compatible server."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.generation import forcing
from cotgraph.generation.forcing import LOOPED
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import NEXT_QUESTION, Attempt, prompt_for
from cotgraph.generation.server import Server
from cotgraph.hashing import digest
from cotgraph.text.parts import join_reasoning, part_spans
from cotgraph.text.watcher import LoopWatcher
from cotgraph.traces.replies import Reply, is_truncated

logger = logging.getLogger(__name__)

_SENT = {"max_tokens", "temperature", "top_p", "repetition_penalty"}


class ServedModel:
    def __init__(self, options: GenerateOptions) -> None:
        self._options, self._chat = options, options.prompt_style != "plain"
        if options.thinking and not self._chat:
            raise CotgraphError("--thinking sets a chat template, so it cannot go with plain text.")
        fields = options.model_dump(include=_SENT)
        fields["stop"] = None if self._chat else list(NEXT_QUESTION)
        # What the user chose is never dropped. top_p goes first, for servers that take only one.
        chosen = options.model_fields_set | options.extra_fields.keys()
        defaults = [name for name in ("top_p", "temperature") if name not in chosen]
        self._server = Server(
            options, options.model, fields, chat=self._chat, dispensable=["seed", *defaults]
        )

    def sample(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, Reply]]:
        thinking = set()
        # Each question has its turn before any has a second, so a failing one holds up none.
        in_turn = sorted(attempts, key=lambda attempt: attempt.sample)
        for attempt, reply in self._server.ask_all(in_turn, self._ask):
            if not (reply.failure or is_truncated(reply.finish_reason)):
                thinking.add(_has_thinking(reply))
            yield attempt, reply
        if self._options.thinking and thinking == {not self._options.thinks}:
            logger.warning(
                f"The replies look as if the server ignored --thinking {self._options.thinking}. "
                "Its own switch can be sent with --extra-body."
            )

    def prompt_of(self, attempt: Attempt) -> str | None:
        """The exact prompt, which is not known where the server applies a chat template."""
        return None if self._chat else prompt_for(attempt.question, chat=False)

    def corrections(self) -> dict[str, Any]:
        """The fields that keep a row from claiming a setting which the server rejected."""
        if not (names := self._server.left_out):
            return {}
        return dict.fromkeys(names) | {"rejected_fields": " ".join(names)}

    def _ask(self, attempt: Attempt) -> Reply:
        options, prompt = self._options, prompt_for(attempt.question, chat=self._chat)
        # A seed for each, or a server would give all of a question's samples the same trace.
        attempt_seed = int(digest(options.seed, prompt, attempt.sample), 16) % 2**31
        seed = None if options.seed is None else attempt_seed
        alarm = LoopWatcher().feed if options.watches_loops else None
        reply = self._server.ask(prompt, alarm=alarm, seed=seed)
        if options.reply_after_loop and reply.finish_reason == LOOPED:
            return self._force_reply(prompt, reply, seed)
        return reply

    def _force_reply(self, prompt: str, looping: Reply, seed: int | None) -> Reply:
        """Chat servers have no common way to continue a turn, so there it takes another one."""
        begun = looping.answer + forcing.closing_of(looping.answer, prompt)
        next_turn = (prompt, forcing.without_markers(looping), forcing.REQUEST)
        second = self._server.ask(
            *next_turn if self._chat else (prompt + begun,),
            alarm=LoopWatcher().feed,
            seed=seed,
            max_tokens=min(self._options.max_tokens, forcing.REPLY_TOKENS),
        )
        if second.failure:
            logger.warning(f"A looping trace got no reply, and stays cut off: {second.failure}")
            return looping
        if self._chat:
            return forcing.answered_in_next_turn(looping, second)
        return forcing.continued(begun, second)


def _has_thinking(reply: Reply) -> bool:
    text = join_reasoning(reply.reasoning, reply.answer, truncated=False)
    return any(part == "thinking" for *_, part in part_spans(text))
