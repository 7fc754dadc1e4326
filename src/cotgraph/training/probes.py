"""The few questions that a model answers while it trains, and its answers to them."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.generation.local import sample_locally
from cotgraph.generation.options import SamplingOptions
from cotgraph.generation.prompts import prompt_for
from cotgraph.generation.questions import Attempt, Question, draw, read_questions
from cotgraph.generation.sampling import trace_row
from cotgraph.models.loading import Model
from cotgraph.models.templates import Tokenizer
from cotgraph.progress import progress_bar
from cotgraph.traces.records import Fields
from cotgraph.traces.replies import Reply
from cotgraph.traces.sources import Input

logger = logging.getLogger(__name__)


def choose_probes(source: Input, count: int, avoid: Iterable[str]) -> list[Question]:
    """Draw questions, from those to `avoid` only if there are no others."""
    questions = read_questions(source)
    trained_on = {tuple(text.split()) for text in avoid}
    unseen = [question for question in questions if tuple(question.text.split()) not in trained_on]
    if not questions:
        raise CotgraphError("There are no questions to probe with. Give --probe-questions.")
    if not unseen:
        logger.warning("Every probe is also trained on. Give --probe-questions that are not.")
    return draw(unseen or questions, count, seed=0)


def answer_probes(
    model: Model, tokenizer: Tokenizer, questions: list[Question], max_tokens: int, *, show: bool
) -> list[Fields]:
    """A row for each question, as `generate` writes them. The model is left as it was."""
    if tokenizer is None:
        raise CotgraphError(
            "ReasoningCallback needs the trainer's tokenizer. Pass it as processing_class."
        )
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A processor wraps one.
    chat = bool(tokenizer.chat_template)
    prompts = {Attempt(question, 0): prompt_for(question, chat=chat) for question in questions}
    rows = {}

    def keep(attempt: Attempt, reply: Reply, prompt: str) -> None:
        rows[attempt] = trace_row(attempt, reply, prompt)

    with _evaluating(model), progress_bar("Probing", len(prompts), show=show) as advance:
        sampling = SamplingOptions(max_tokens=max_tokens)
        sample_locally(model, tokenizer, prompts, chat, sampling, keep, advance)
    return [rows[attempt] for attempt in prompts]


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training
