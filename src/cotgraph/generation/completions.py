"""What an OpenAI-compatible server sends back, whole or as a stream, as a reply."""

from collections.abc import Callable, Iterable
from typing import Any

from cotgraph.traces.replies import BROKEN_OFF, REASONING_FIELDS, Reply, is_truncated, split_content

# The finish reason of a reply that was ended in a loop. It is vLLM's own word for that.
LOOPED = "repetition"

Alarm = Callable[[str], bool]
"""Takes each new piece of a reply, and says whether it has begun to loop."""


class Failure(Reply):
    """The server gave no reply, as against a model that said nothing."""


def whole_reply(response: Any) -> Reply:
    if not (choice := _first_choice(response)):
        error = response.get("error") if isinstance(response, dict) else None
        return Failure("", failure=str(error or "its reply holds no choices"))
    answer, reasoning = split_content(choice.get("message") or choice.get("text"))
    return _checked(answer, reasoning, choice.get("finish_reason"))


def streamed_reply(chunks: Iterable[Any], alarm: Alarm) -> Reply:
    """Read a stream to its end, or to the alarm."""
    answer, reasoning, finish_reason = [], [], None
    for choice in filter(None, map(_first_choice, chunks)):
        said, thought = _pieces(choice.get("delta") or {"content": choice.get("text")})
        answer.append(said)
        reasoning.append(thought)
        finish_reason = choice.get("finish_reason") or finish_reason
        if not finish_reason and alarm(thought + said):
            finish_reason = LOOPED
            break
    if not finish_reason:
        return Failure("", failure="its stream ended before the reply did")
    return _checked("".join(answer), "".join(reasoning), finish_reason)


def _first_choice(response: Any) -> dict[str, Any] | None:
    match response:
        case {"choices": [dict(choice), *_]}:
            return choice
    return None


def _pieces(delta: dict[str, Any]) -> tuple[str, str]:
    """The text and the thinking in a chunk. `split_content` would take "2" for a setting."""
    content = delta.get("content")
    blocks = content if isinstance(content, list) else [content]
    thoughts = [block for block in blocks if isinstance(block, dict) and block.get("thinking")]
    # Servers that fill several of these say the same in each.
    fields = (*map(delta.get, (*REASONING_FIELDS, "reasoning_details")), thoughts)
    said = _text_in([block for block in blocks if block not in thoughts])
    return said, next(filter(None, map(_text_in, fields)), "")


def _text_in(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in([value.get(key) for key in ("thinking", "text", "content", "summary")])
    return value if isinstance(value, str) else ""


def _checked(answer: str, reasoning: str, finish_reason: Any) -> Reply:
    if finish_reason in BROKEN_OFF:
        return Failure("", failure=f"it broke off its reply ({finish_reason})")
    if not (answer.strip() or reasoning.strip()):
        cause = f" and was cut off ({finish_reason})" if is_truncated(finish_reason) else ""
        return Reply("", finish_reason=finish_reason, failure=f"its reply is empty{cause}")
    return Reply(whole_characters(answer), whole_characters(reasoning), finish_reason)


def whole_characters(text: str) -> str:
    """Join the halves of each emoji that JSON spelled apart, and drop a half that is left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
