"""A conversation or an agent's log to its question, the turns before, and a text of the rest."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import Any, Literal, NamedTuple

from cotgraph.text.markers import find_markers
from cotgraph.text.parts import join_reasoning
from cotgraph.traces.records import (
    BadRowError,
    Fields,
    Record,
    as_text,
    canonical,
    find,
    first_value,
    key_for,
)
from cotgraph.traces.replies import Block, blocks, keyword, names_reasoning, reasoning_text

_SPEAKERS = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "ai", "bot", "agent", "player"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "env", "environment"), "tool"),
    **dict.fromkeys(("function_response", "tool_response", "tool_result", "toolresult"), "tool"),
    **dict.fromkeys(("function_call", "tool_call"), "call"),
}
_SPEAKER_KEYS = ("role", "from", "speaker", "source", "type")
# What OpenCompass, LangChain, agents' logs and spreadsheets write instead of `content`.
_CONTENT_KEYS = ("content", "value", "prompt", "message", "data", "output")
# A game's log may have no speakers, but a record for each move with one of these.
_OF_A_MOVE = ("action", "observation", "turn", "round", "move")
_IN_A_MOVE: dict[str, Literal["text", "call", "result"]] = {
    **dict.fromkeys(("response", "modelresponse", "reply", "completion", "output"), "text"),
    **dict.fromkeys(("action", "move", "guess"), "call"),
    **dict.fromkeys(("observation", "feedback", "prompt"), "result"),
}
_WRITTEN_OUT = re.compile(r"""\s*(?:\[\s*)?\{\s*["']""")
# Without this, it is more likely an answer that the model gave as JSON.
_NAMES_SPEAKER = re.compile(r"""["'](?:role|from)["']\s*:""")
_OBSERVATION = re.compile(r"\s*(?:observation:|<(?:observation|returncode|output)>)", re.IGNORECASE)
_RESULT_TAGS = re.compile(r"</?tool_(?:call|response)>", re.IGNORECASE)

_EVENTS_PROBED = 50
_SESSION = ("session_id", "conversation_id")
# What the Responses API lists beside its messages.
_ITEM_TYPES = ("reasoning", "_call", "_call_output")


class Turn(NamedTuple):
    speaker: str
    """system, user, assistant or tool."""
    blocks: list[Block]

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks if block.type == "text")


class Exchange(NamedTuple):
    earlier: list[Turn]
    question: str | None
    answer: list[Turn]
    """From the question to the assistant's last turn."""


def as_turns(value: Any) -> list[Turn] | None:
    """The turns of a conversation, which may be stored as text. None for anything else."""
    value = _parsed(value) if isinstance(value, str) else value
    if not isinstance(value, list):
        return None
    items = [_parsed(item) if isinstance(item, str) else item for item in value]
    items = [one for item in items if (one := _as_message(item)) is not None or item is None]
    if not any(map(speaker_of, items)):
        moves = [_move(item) for item in items if _is_move(item)]
        return moves if len(moves) == len(items) and any(map(_says_something, moves)) else None
    if not all(isinstance(item, dict) for item in items):
        raise BadRowError("its conversation is not a list of turns")
    return [_turn(item) for item in items]


def speaker_of(item: Any) -> str | None:
    if not _may_be_turn(item):
        return None
    names = (keyword(find(item, key)).rpartition(".")[2] for key in _SPEAKER_KEYS)
    return next((_SPEAKERS[name] for name in names if name in _SPEAKERS), None)


def ends_on_question(turns: Sequence[Turn]) -> bool:
    return len(turns) - 1 in _asking(turns)


def last_question(prompt: Sequence[Turn]) -> Exchange:
    """A prompt's exchange, whose answer is yet to come."""
    return _exchange_at(prompt, max(_asking(prompt), default=None))


def find_exchange(turns: Sequence[Turn], question: str, *, is_episode: bool) -> Exchange:
    """The exchange that a conversation is about.

    It starts at the user's turn that holds `question`. Failing that, a chat's starts at the last
    turn that was answered, and an episode's at the first, since its later ones are the game's.
    """
    spoken = [at for at, turn in enumerate(turns) if turn.speaker == "assistant"]
    if not spoken:
        return last_question(turns)
    turns = turns[: spoken[-1] + 1]
    asking = _asking(turns)
    opening = [at for at in asking if at < spoken[0]]
    if question and not opening:
        return _exchange_at(turns, None)
    wanted = question.strip()
    same = [at for at in asking if wanted and wanted == turns[at].text.strip()]
    holding = [at for at in asking if wanted and wanted in turns[at].text]
    starts = same or holding or (opening[-1:] if is_episode else []) or asking[-1:]
    return _exchange_at(turns, next(iter(starts), None))


def render(turns: Iterable[Turn], *, truncated: bool = False) -> str:
    """One text, with the thinking of each turn and the tools' calls and results in their tags."""
    texts: list[str] = []
    held: dict[str, list[str]] = {"thinking": [], "text": []}

    def write_held(truncated: bool = False) -> None:
        thinking, text = ("\n".join(held[name]) for name in ("thinking", "text"))
        texts.append(join_reasoning(thinking, text, truncated=truncated))
        held.update(thinking=[], text=[])

    for turn in turns:
        if held["text"]:
            write_held()
        for block in turn.blocks:
            if turn.speaker == "assistant" and block.type in held:
                held[block.type].append(block.text)
                continue
            write_held()
            tag = "tool_call" if block.type == "call" else "tool_response"
            texts.append(f"<{tag}>\n{_RESULT_TAGS.sub('', block.text).strip()}\n</{tag}>")
    write_held(truncated)
    return "\n".join(filter(None, texts))


def as_messages(turns: Iterable[Turn]) -> list[Fields]:
    """The turns in the chat format that trainers take."""

    def content(turn: Turn) -> str:
        if turn.speaker == "assistant":
            return render([turn])
        return "\n".join(block.text for block in turn.blocks)

    return [{"role": turn.speaker, "content": content(turn)} for turn in turns]


def _parsed(text: str) -> Any:
    """The turns that it spells as JSON, or as Python in a CSV that pandas wrote. Else the text."""
    if _WRITTEN_OUT.match(text) and _NAMES_SPEAKER.search(text):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return text


def _turn(item: Fields) -> Turn:
    speaker = speaker_of(item)
    content = next(filter(None, (find(item, key) for key in _CONTENT_KEYS)), None)
    found = list(blocks(item if content is None else item | {"content": content}))
    if speaker == "call":
        return Turn("assistant", [Block("call", block.text) for block in found])
    if speaker is None:  # The Responses API lists reasoning, calls and results beside the turns.
        is_own = not item.get("role") and all(block.type != "result" for block in found)
        speaker = "assistant" if is_own else "tool"
    return Turn(speaker, found)


def _may_be_turn(item: Any) -> bool:
    """False for a row of its own, which may have a `source` or a `round` too."""
    return isinstance(item, dict) and not (key_for(item, "question") or key_for(item, "problem"))


def _is_move(item: Any) -> bool:
    return _may_be_turn(item) and any(key_for(item, name) for name in _OF_A_MOVE)


def _move(item: Fields) -> Turn:
    """Its fields in the order in which they were written, which is that of the game."""
    found = []
    for key, value in item.items():
        if names_reasoning(key):
            found.append(Block("thinking", reasoning_text(value)))
        elif block_type := _IN_A_MOVE.get(canonical(key)):
            found.append(Block(block_type, as_text(value) or ""))
    return Turn("assistant", [block for block in found if block.text])


def _says_something(turn: Turn) -> bool:
    return any(block.type in ("thinking", "text") for block in turn.blocks)


def _asking(turns: Sequence[Turn]) -> list[int]:
    """The user's turns, less those that only bring a tool's result."""

    def ends_on_tool(turn: Turn) -> bool:
        if any(block.type in ("call", "result") for block in turn.blocks):
            return True
        text = turn.text.rstrip()
        return any(own.role == "tool" and own.end == len(text) for own in find_markers(text)[-1:])

    def brings_result(at: int) -> bool:
        if not any(turn.speaker == "assistant" for turn in turns[:at]):
            return False
        called = turns[at - 1].speaker == "assistant" and ends_on_tool(turns[at - 1])
        return called or ends_on_tool(turns[at]) or bool(_OBSERVATION.match(turns[at].text))

    return [at for at, turn in enumerate(turns) if turn.speaker == "user" and not brings_result(at)]


def _exchange_at(turns: Sequence[Turn], asked: int | None) -> Exchange:
    if asked is not None:
        return Exchange(list(turns[:asked]), turns[asked].text, list(turns[asked + 1 :]))
    first = next((at for at, turn in enumerate(turns) if turn.speaker != "system"), len(turns))
    return Exchange(list(turns[:first]), None, list(turns[first:]))


def with_sessions_joined(records: Iterator[Record]) -> Iterator[Record]:
    """The records or, if they are the events of a conversation, one record for it."""
    opening = list(islice(records, _EVENTS_PROBED))
    roles = {find(_logged_message(record.fields), "role") for record in opening}
    records = chain(opening, records)
    if not {"user", "assistant"} <= roles or any("question" in one.fields for one in opening):
        yield from records
        return
    events = []
    for record in records:
        if record.fault:
            yield record
        elif message := _logged_message(record.fields):
            events.append((record, message))
    # Work that the agent delegated is logged among its own turns, and is another conversation.
    main = [event for event in events if not event[0].fields.get("isSidechain")] or events
    for _, session in groupby(main, lambda event: first_value(event[0].fields, _SESSION)):
        lines, messages = zip(*session, strict=True)
        yield Record(lines[0].place, {"trajectory": list(messages)})


def _as_message(item: Any) -> Any:
    """An event of OpenHands as a message, or None if it says nothing. Other items stay the same."""
    if not isinstance(item, dict) or item.get("source") not in ("agent", "user", "environment"):
        return item
    if str(item.get("kind")).endswith("Event"):
        return _from_sdk(item)
    if isinstance(item.get("observation"), str) and "content" in item:
        is_result = item["observation"] not in ("recall", "agent_state_changed", "think", "null")
        return {"role": "tool", "content": item["content"]} if is_result else None
    if not isinstance(arguments := item.get("args"), dict):
        return item
    role, action = "user" if item["source"] == "user" else "assistant", item.get("action")
    if action in ("system", "message"):
        return {"role": action if action == "system" else role, "content": arguments.get("content")}
    if item["source"] != "agent":
        return None
    message = {"role": role, "thinking": arguments.get("thought")}
    if action in ("finish", "think"):
        return message | {"content": arguments.get("final_thought") or ""}
    call = {name: value for name, value in arguments.items() if name != "thought"}
    return message | {"content": "", "tool_calls": [{"name": action, "arguments": call}]}


def _from_sdk(event: Fields) -> Fields | None:
    if event["kind"] == "SystemPromptEvent":
        return {"role": "system", "content": event.get("system_prompt")}
    if event["kind"] == "ActionEvent":
        said = {"role": "assistant", "reasoning_content": event.get("reasoning_content")}
        if event.get("tool_name") == "finish":
            return said | {"content": [event.get("thought"), find(event, "action.message")]}
        return said | {"content": event.get("thought"), "tool_calls": event.get("tool_call")}
    if result := first_value(event, ("observation.content", "observation.output", "error")):
        return None if event.get("tool_name") == "finish" else {"role": "tool", "content": result}
    return message if isinstance(message := event.get("llm_message"), dict) else None


def _logged_message(event: Fields) -> Fields | None:
    """The message in a line of a log, if any. Codex tells each again, in an event of its own."""
    for item in (event.get("message"), event.get("payload"), _as_message(event)):
        if isinstance(item, dict) and event.get("type") != "event_msg":
            is_turn = isinstance(item.get("role"), str) and ("content" in item or "parts" in item)
            if is_turn or str(item.get("type")).endswith(_ITEM_TYPES):
                return item
    return None
