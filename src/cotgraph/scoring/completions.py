"""A trainer's completions as traces: all that the model wrote, and whether it finished."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.models.templates import Tokenizer, render_turns
from cotgraph.text.markers import TAG, without_tool_tags
from cotgraph.text.parts import (
    ends_in_opener,
    ends_mid_sentence,
    has_markers,
    split_thinking,
    thinking_roles,
)
from cotgraph.traces.turns import Turn, as_turns, last_question, render

# "42" and "Paris" end no sentence, and no token limit is as short as they are.
_BARE_ANSWER = re.compile(r"\s*[^<\[◁\s].{0,200}", re.DOTALL)
_SHORT_REPLY = re.compile(r"\s*(?:-?\d[\d.,/]*%?|[A-J])\s*")
# A model whose prompt opens no thinking hardly ever closes any, so a few that do are proof.
_UNMARKED_FOR_EACH_CLOSED = 100


class Completion(NamedTuple):
    question: str
    text: str
    all_thinking: bool
    """It has no marker, and never left the thinking that its prompt opened."""
    truncated: bool
    finished: bool
    """It was not cut off, closed its thinking, and gave a reply."""


def read_completion(
    question: str, text: str, *, opened: bool, truncated: bool | None = None
) -> Completion:
    """`opened` says that the prompt opened the thinking. `truncated` is None if it is not known."""
    text = text[: limits.TRACE_CHARACTERS]
    # A tool's tags would hide what is in them from the metrics, and the model wrote that too.
    written = without_tool_tags(text)
    thinking, reply = split_thinking(written)
    all_thinking = opened and thinking is None
    reply = "" if all_thinking or reply is None else TAG.sub("", reply)
    if truncated is None:
        is_answer = (_BARE_ANSWER if thinking is None else _SHORT_REPLY).fullmatch(reply)
        truncated = ends_mid_sentence(text) and not is_answer
    finished = not truncated and any(map(str.isalnum, reply))
    return Completion(question, written, all_thinking, truncated, finished)


def score_completions(
    score: Callable[..., pd.DataFrame],
    completions: Sequence[Completion],
    metrics: Iterable[str] | None = None,
) -> pd.DataFrame:
    """The table of a `Scorer.score`, with columns for the `truncated` and for the `unfinished`."""
    questions, texts, all_thinking, truncated, finished = zip(*completions, strict=True)
    table = score(texts, questions, metrics=metrics, all_thinking=all_thinking)
    return table.assign(truncated=truncated, unfinished=[not ended for ended in finished])


def text_of(completion: Any) -> str:
    """A completion's text. That of a conversation is all of the model's turns, as one trace."""
    if completion is None or isinstance(completion, str):
        return completion or ""
    turns = _turns(completion)
    if completion and not turns:
        raise CotgraphError("A completion must be a text, or a list of turns with their roles.")
    return render(turn for turn in turns if turn.speaker == "assistant")


def question_of(prompt: Any) -> str:
    """A prompt's text, or the last thing that the user asked in it."""
    if prompt is None or isinstance(prompt, str):
        return prompt or ""
    return last_question(_turns(prompt)).question or ""


def opens_thinking(prompt: Any, tokenizer: Tokenizer | None = None, **variables: Any) -> bool:
    """Whether a prompt ends in open thinking. A conversation's chat template needs `tokenizer`."""
    if prompt is None or isinstance(prompt, str):
        return ends_in_opener(prompt or "")
    turns = _turns(prompt)
    if turns and turns[-1].speaker == "assistant":  # The model continues a turn that was begun.
        return thinking_roles(turns[-1].text)[-1:] == ["opens"]
    if tokenizer is None or not tokenizer.chat_template:
        return False
    # Some templates take their switch for thinking from the system prompt or the question.
    asked = [{"role": "system", "content": turn.text} for turn in turns if turn.speaker == "system"]
    asked.append({"role": "user", "content": question_of(prompt)})
    return ends_in_opener(render_turns(tokenizer, asked, **variables))


def with_special_markers(text: str, ids: Sequence[int], tokenizer: Tokenizer) -> str:
    """The text, with the markers that decoding stripped because they are special tokens."""
    if has_markers(text):
        return text
    whole: str = tokenizer.decode(ids[:-1] if ends_on_special_token(ids, tokenizer) else ids)
    return whole if has_markers(whole) else text


def ends_on_special_token(ids: Sequence[int], tokenizer: Tokenizer) -> bool:
    """Whether the last token is a special one. Models end on others than their tokenizer's EOS."""
    return bool(tokenizer.decode(ids[-1:]) != tokenizer.decode(ids[-1:], skip_special_tokens=True))


@dataclass
class UnseenTemplate:
    """Tells from its completions whether a chat template that cannot be seen opens the thinking."""

    closed: int = 0
    unmarked: int = 0

    def opens_thinking(self, texts: Iterable[str]) -> bool:
        """The verdict from these completions and all earlier ones."""
        for text in texts:
            roles = thinking_roles(text)
            self.closed += roles[:1] == ["closes"]
            self.unmarked += not roles and not ends_mid_sentence(text)
        return self.closed * _UNMARKED_FOR_EACH_CLOSED > self.unmarked


def _turns(conversation: Any) -> list[Turn]:
    items = [conversation] if isinstance(conversation, dict) else conversation
    # verifiers' turns are pydantic models.
    return (
        as_turns([each.model_dump() if hasattr(each, "model_dump") else each for each in items])
        or []
    )
