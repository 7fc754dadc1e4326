"""Sampling from a model on an OpenAI-compatible server."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

from cotgraph.errors import CotgraphError
from cotgraph.generation.forcing import LOOPED, REPLY_TOKENS, ForcedReply, closing_of, continued
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import NEXT_QUESTION, Attempt, prompt_for
from cotgraph.generation.server import Server
from cotgraph.hashing import digest
from cotgraph.text.parts import join_reasoning, part_spans
from cotgraph.text.watcher import LoopWatcher
from cotgraph.traces.replies import Reply, is_truncated

logger = logging.getLogger(__name__)

REQUEST = "You have begun to repeat yourself. Stop reasoning, and give your final answer now."


def sample_from_server(
    attempts: Sequence[Attempt], options: GenerateOptions
) -> Iterator[tuple[Attempt, Reply, str | None, list[str]]]:
    """Each attempt with its reply, its exact prompt, and the fields that the server rejected.

    The prompt is not known where the server applies a chat template.
    """
    chat = options.prompt_style != "plain"
    if options.thinking and not chat:
        raise CotgraphError("--thinking sets a chat template, so it cannot go with plain text.")
    fields = options.model_dump(
        include={"max_tokens", "temperature", "top_p", "repetition_penalty"}
    )
    fields["stop"] = None if chat else list(NEXT_QUESTION)
    # What the user chose is never dropped. top_p goes first, for servers that take only one.
    chosen = options.model_fields_set | options.extra_fields.keys()
    defaults = [name for name in ("top_p", "temperature") if name not in chosen]
    server = Server(options, options.model, fields, chat=chat, dispensable=["seed", *defaults])
    # Each question has its turn before any has a second, so a failing one holds up none.
    in_turn, thinking = sorted(attempts, key=lambda attempt: attempt.sample), set()
    for attempt, reply in server.ask_all(in_turn, partial(_ask, server, options)):
        if not (reply.failure or is_truncated(reply.finish_reason)):
            thinking.add(bool(_part_of(reply, "thinking")))
        prompt = None if chat else prompt_for(attempt.question, chat=False)
        yield attempt, reply, prompt, server.left_out
    if options.thinking and thinking == {not options.thinks}:
        logger.warning(
            f"The replies look as if the server ignored --thinking {options.thinking}. "
            "Its own switch can be sent with --extra-body."
        )


def _ask(server: Server, options: GenerateOptions, attempt: Attempt) -> Reply:
    prompt = prompt_for(attempt.question, chat=server.chat)
    # A seed for each, or a server would give all of a question's samples the same trace.
    seed = int(digest(options.seed, prompt, attempt.sample), 16) % 2**31
    ask = partial(server.ask, seed=None if options.seed is None else seed)
    reply = ask(prompt, alarm=LoopWatcher().feed if options.watches_loops else None)
    if not (options.reply_after_loop and reply.finish_reason == LOOPED):
        return reply
    # Chat servers have no common way to continue a turn, so there it takes another one. Its
    # markers go, since chat templates delete whatever is marked as an earlier thinking.
    said = [*_part_of(reply, "thinking"), *_part_of(reply, "reply")]
    begun = reply.answer + closing_of(reply.answer, prompt)
    turns = (prompt, "\n\n".join(said), REQUEST) if server.chat else (prompt + begun,)
    rest = ask(*turns, alarm=LoopWatcher().feed, max_tokens=min(options.max_tokens, REPLY_TOKENS))
    if rest.failure:
        logger.warning(f"A looping trace got no reply, and stays cut off: {rest.failure}")
        return reply
    if not server.chat:
        return continued(begun, rest)
    thinking = "\n\n".join(said + _part_of(rest, "thinking"))
    return ForcedReply("\n\n".join(_part_of(rest, "reply")), thinking, rest.finish_reason)


def _part_of(reply: Reply, wanted: str) -> list[str]:
    """The stretches of its thinking or of its reply, with no markers."""
    truncated = is_truncated(reply.finish_reason)
    text = join_reasoning(reply.reasoning, reply.answer, truncated=truncated)
    return [text[start:end] for start, end, part in part_spans(text) if part == wanted]
