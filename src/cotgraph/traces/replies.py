"""A model's reply, in the forms that the providers and their client libraries give it."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking")
# Finish reasons that say that the server broke off, so that asking again may give a whole reply.
BROKEN_OFF = ("abort", "aborted", "error", "insufficient_system_resource")
_CUT_OFF = re.compile(
    "length|limit|max|exceed|truncat|incomplete|time_?d?_?out|abort|cancel|interrupt|in_progress"
    "|queued|error|insufficient|pause|repetition|refusal|filter|guardrail|safety|recitation"
    "|prohibited|blocklist|spii|malformed|unexpected|too_many|^language$|other$"
)
_FINISHED = re.compile(
    r"stop(ped|_?sequence|_?token)?|end(_?turn|_?of_?text)?|eos(_?token)?|complete?d?|finish(ed)?"
    r"|(tool|function)_?(calls?|use)"
)
_LONGEST_REASON = 40

_REASONING_NAME = re.compile(
    r"""(?P<owner>.*?)
    (?: reasoning | thinking | chain_?of_?thought | thought | think | rationale | scratch_?pad
      | monologue | deliberation | (?<![a-z])cot )
    s? (?: _? (?: content | text | trace | process | detail | step | block | chain | path | output
                | part | raw | str | summary | trajectory | trajectorie ) s? )?""",
    re.VERBOSE,
)
_ANOTHERS = re.compile(
    r"(?<![a-z])(?:gt|ref)_|gold|truth|reference|expected|human|judge|grad(?:e|ing)|evaluator"
    r"|verif|critic|monitor|annotat|review|score|shot|redacted|encrypted"
)
_SETTING = re.compile(
    r"true|false|yes|no|on|off|(?:en|dis)abled|none|null|nan|auto|adaptive|default"
    r"|minimal|low|medium|x?high|max|concise|detailed|[\d.]+",
    re.IGNORECASE,
)
_CONTENT_KEYS = ("content", "parts", "text", "value")
_REASONING_KEYS = (*REASONING_FIELDS, "think", "reasoningText", *_CONTENT_KEYS, "summary")
_TOOL_KEYS: dict[str, Literal["call", "result"]] = {
    **dict.fromkeys(("toolUse", "functionCall", "function_call", "executableCode"), "call"),
    **dict.fromkeys(("toolResult", "functionResponse", "function_response"), "result"),
    **dict.fromkeys(("codeExecutionResult", "observation"), "result"),
}


@dataclass(frozen=True)
class Reply:
    answer: str
    reasoning: str = ""
    finish_reason: str | None = None
    failure: str | None = None


class Block(NamedTuple):
    """One thing that a message holds. A call and a result are a tool's."""

    type: Literal["thinking", "text", "call", "result"]
    text: str


def keyword(value: object) -> str:
    """One spelling for a role, a type or a reason, however it was typed."""
    return unicodedata.normalize("NFKC", str(value)).strip().rstrip(".").lower()


def says_cut_off(finish_reason: object) -> bool | None:
    """Whether a finish reason, as text or as an object, says so. None if it says neither."""
    if finish_reason is None:
        return None
    if isinstance(finish_reason, dict):
        finish_reason = finish_reason.get("reason") or finish_reason.get("type")
    word = keyword(finish_reason).rpartition(".")[2]  # As in FinishReason.STOP.
    if _FINISHED.fullmatch(word):
        return False
    return True if len(word) < _LONGEST_REASON and _CUT_OFF.search(word) else None


def is_truncated(finish_reason: object) -> bool:
    return bool(says_cut_off(finish_reason))


@lru_cache(maxsize=4096)
def names_reasoning(name: str) -> bool:
    """Whether a field or a block of this name holds the model's reasoning."""
    named = _REASONING_NAME.fullmatch(re.sub(r"[\s.-]+", "_", name.strip().lower()))
    return bool(named and not (names_anothers(named["owner"]) or "eval" in named["owner"]))


def names_anothers(name: str) -> bool:
    """Whether a name, such as `gt_cot` or `judge_response`, is not of the model's own text."""
    return bool(_ANOTHERS.search(name.lower()))


def reasoning_text(value: Any) -> str:
    """The text of reasoning given as text, a list or an object. A setting has none."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(reasoning_text, value)))
    if isinstance(value, dict):
        keys = ("summary",) if value.get("redacted") else _REASONING_KEYS
        return next(filter(None, (reasoning_text(value.get(key)) for key in keys)), "")
    return value if isinstance(value, str) and not _SETTING.fullmatch(value.strip()) else ""


def blocks(content: Any) -> Iterator[Block]:
    """What a message, its content, or one typed block of that holds, in order."""
    if isinstance(content, list):
        for item in content:
            yield from blocks(item)
    elif isinstance(content, dict):
        yield from _blocks_of_object({key: own for key, own in content.items() if own is not None})
    elif content is not None:
        yield Block("text", str(content))


def split_content(content: Any) -> tuple[str, str]:
    """The text and the thinking in a message, or in its content."""
    found = list(blocks(content))
    text, thinking = (
        "\n".join(block.text for block in found if block.type == wanted)
        for wanted in ("text", "thinking")
    )
    return text, thinking


def _blocks_of_object(fields: dict[str, Any]) -> Iterator[Block]:
    label = keyword(fields.get("type", "")).replace("-", "_")
    if label.endswith(("tool_result", "call_output")):
        yield Block("result", _tool_text(fields.get("content", fields.get("output", fields))))
    elif label.endswith(("tool_use", "_call", "toolcall")):
        yield Block("call", _tool_text(fields))
    elif fields.get("thought") is True or names_reasoning(label.partition(".")[0]):
        yield from [Block("thinking", text)] if (text := reasoning_text(fields)) else []
    else:
        inner = list(blocks(next((fields[key] for key in _CONTENT_KEYS if key in fields), None)))
        if reasoning := _reasoning_beside(fields):
            # Servers that fill both say the same twice, and agents repeat it as their message.
            yield Block("thinking", reasoning)
            inner = [
                block for block in inner if block.type != "thinking" and block.text != reasoning
            ]
        yield from inner
        calls = fields.get("tool_calls") or []
        for call in calls if isinstance(calls, list) else [calls]:
            yield Block("call", _tool_text(call))
        for key in (key for key in _TOOL_KEYS if fields.get(key)):
            yield Block(_TOOL_KEYS[key], _tool_text(fields[key]))


def _reasoning_beside(fields: dict[str, Any]) -> str:
    if isinstance(extra := fields.get("additional_kwargs"), dict):  # LangChain
        fields = extra | fields
    names = [*REASONING_FIELDS, *filter(names_reasoning, map(str, fields))]
    return next(filter(None, (reasoning_text(fields.get(name)) for name in names)), "")


def _tool_text(value: Any) -> str:
    """A call or a result as text, less the ids that differ each time."""
    if isinstance(value, dict):
        value = value["function"] if isinstance(value.get("function"), dict) else value
        skipped = ("type", "status", "id", "call_id", "toolUseId")
        value = {key: own for key, own in value.items() if key not in skipped and own is not None}
    elif isinstance(value, str | list) and (text := split_content(value)[0]):
        return text
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
