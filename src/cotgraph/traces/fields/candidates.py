"""Which fields could be the trace, in a file of no known layout."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from cotgraph.text.parts import has_markers
from cotgraph.traces.fields.attempts import is_one_text
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.fields.turns import Turn, as_turns, render, speaker_of
from cotgraph.traces.layouts import COMMON, LIKE_A_REPLY, TEXT, present
from cotgraph.traces.records import BadRowError, FieldPaths, Fields, as_text, canonical, find
from cotgraph.traces.replies import blocks, names_anothers, names_reasoning

_LIKE_A_TRACE = re.compile(
    r"(.*(response|output|completion|generation|reply|prediction)s?|trace|content)(text)?"
    r"|(generated|predicted|model|llm)(text|answer|solution)s?"
)
_LIKE_A_QUESTION = re.compile("question|problem|prompt|instruction|input|query|template")


def usual_fields(rows: list[Fields], keys: list[str]) -> FieldPaths:
    """The fields of `TEXT` that hold text, or else messages."""
    usual = _among(TEXT, keys)
    return _holding(_is_text, rows, usual) or _holding(_is_message, rows, usual)


def other_fields(rows: list[Fields], keys: list[str]) -> FieldPaths:
    """Conversations, or else texts that show thinking, or else prose that is named like a trace."""
    # A file of turns, one a row, has the user's words under `content` too.
    own = [] if any(speaker_of(row) == "user" for row in rows) else _the_models(keys)
    thinking = (key for key in own if _most(_shows_thinking(row.get(key)) for row in rows))
    return (
        _holding(own_turns, rows, own)
        or tuple(key for key in thinking if not names_reasoning(key))
        or _holding(_is_prose, rows, (k for k in own if _LIKE_A_TRACE.fullmatch(canonical(k))))
        # A file may well open with empty traces.
        or tuple(path for path in _among(TEXT, keys) if not present(rows, (path,)))[:1]
    )


def reply_field(rows: list[Fields], keys: list[str], *, gold_is_chosen: bool) -> FieldPaths:
    """The reply that goes with a field of reasoning, if any. Alone, it could be the gold."""
    replies = [k for k in _the_models(keys) if LIKE_A_REPLY.search(k) and not names_reasoning(k)]
    golds = present(rows, tuple(path for path in COMMON["gold"] if path != "answer"))
    replies = [key for key in replies if not _among([key], golds)]
    prose = sorted(_holding(_is_prose, rows, replies), key=lambda key: "solution" in key.lower())
    # A short `answer` is the gold, unless another field is.
    short = ["model_answer", "final_answer", *(["answer"] if golds or gold_is_chosen else [])]
    return tuple(prose or _among(short, replies))[:1]


def whole_field(rows: list[Fields], paths: FieldPaths) -> str | None:
    """Of several fields, the one that all the others were cut from."""
    texts = [{path: (as_text(find(row, path)) or "").strip() for path in paths} for row in rows]
    wholes = (p for p in paths if all(part in own[p] for own in texts for part in own.values()))
    return next(wholes, None)


def fuller_field(rows: list[Fields], keys: list[str], mapping: FieldMapping) -> str | None:
    """A field that holds the mapping's replies together with the thinking or turns before them."""
    replies = [(row, [trace["text"] for trace in mapping.sample([row])]) for row in rows]
    if any(has_markers(text) for _, texts in replies for text in texts):
        return None

    def holds(value: Any, texts: list[str]) -> bool:
        turns = own_turns(value)
        whole = render(turns) if turns else value
        is_more = len(turns) > 1 or _shows_thinking(whole)
        return is_more and len(texts) == 1 and texts[0].strip() in whole

    others = (key for key in _the_models(keys) if not _among([key], mapping.roles["text"]))
    return next((k for k in others if _most(holds(row.get(k), t) for row, t in replies)), None)


def own_turns(value: Any) -> list[Turn]:
    """The assistant's turns that hold anything, if this is a conversation."""
    with suppress(BadRowError):
        turns = (turn for turn in as_turns(value) or () if turn.speaker == "assistant")
        return [turn for turn in turns if any(block.text for block in turn.blocks)]
    return []


def _the_models(keys: list[str]) -> list[str]:
    """Those that are named neither like a prompt, nor like the reference's or a judge's."""
    return [k for k in keys if not (names_anothers(k) or _LIKE_A_QUESTION.search(k.lower()))]


def _among(names: Iterable[str], others: Iterable[str]) -> list[str]:
    spellings = set(map(canonical, others))
    return [name for name in names if canonical(name) in spellings]


def _most(flags: Iterable[bool]) -> bool:
    return sum(1 if flag else -1 for flag in flags) > 0


def _holding(test: Callable[[Any], object], rows: list[Fields], paths: Iterable[str]) -> FieldPaths:
    def passes(value: Any) -> bool:
        with suppress(BadRowError):
            return bool(test(value))
        return False

    return tuple(path for path in paths if any(passes(find(row, path)) for row in rows))


def _is_text(value: Any) -> bool:
    return any(isinstance(item, str) for item in (value if isinstance(value, list) else [value]))


def _is_message(value: Any) -> bool:
    """Whether it is typed blocks or a conversation, or a list of those."""
    return isinstance(value, list) and (is_one_text(value) or any(map(_is_message, value)))


def _is_prose(value: Any) -> bool:
    """Whether it is text, and more than a number or a label."""
    texts = [own.text for own in blocks(value)] if _is_text(value) or _is_message(value) else []
    return any(len(text.split()) > 2 or len(text) > 20 for text in texts)


def _shows_thinking(value: Any) -> bool:
    return isinstance(value, str) and has_markers(value)
