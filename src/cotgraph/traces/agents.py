"""The events that coding agents log, as the messages of a conversation."""

from collections.abc import Iterator
from itertools import chain, groupby, islice
from typing import Any

from cotgraph.traces.records import Fields, Record, find, first_value

_EVENTS_PROBED = 50
_SESSION = ("session_id", "conversation_id")
# What the Responses API lists beside its messages.
_ITEM_TYPES = ("reasoning", "_call", "_call_output")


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
    # A subagent's turns lie among those of the agent that called it.
    main = [event for event in events if not event[0].fields.get("isSidechain")] or events
    for _, session in groupby(main, lambda event: first_value(event[0].fields, _SESSION)):
        lines, messages = zip(*session, strict=True)
        yield Record(lines[0].place, {"trajectory": list(messages)})


def as_message(item: Any) -> Any:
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
        return {
            "role": role if action == "message" else action,
            "content": arguments.get("content"),
        }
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
        message = {"role": "assistant", "reasoning_content": event.get("reasoning_content")}
        if event.get("tool_name") == "finish":
            return message | {"content": [event.get("thought"), find(event, "action.message")]}
        return message | {"content": event.get("thought"), "tool_calls": event.get("tool_call")}
    if result := first_value(event, ("observation.content", "observation.output", "error")):
        return None if event.get("tool_name") == "finish" else {"role": "tool", "content": result}
    return event.get("llm_message")


def _logged_message(event: Fields) -> Fields | None:
    """The message in a line of a log, if any. Codex tells each again, in an event of its own."""
    for item in (event.get("message"), event.get("payload"), as_message(event)):
        if isinstance(item, dict) and event.get("type") != "event_msg":
            is_turn = isinstance(item.get("role"), str) and ("content" in item or "parts" in item)
            if is_turn or str(item.get("type")).endswith(_ITEM_TYPES):
                return item
    return None
