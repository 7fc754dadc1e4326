"""A trace's parts: the thinking, which lies inside its markers, and the reply: the rest."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from cotgraph.text.markers import (
    ENDS_OF_TURN,
    TEXTS_IN_HAND,
    THINKING,
    WRAPPERS,
    Marker,
    Role,
    find_markers,
)

Part = Literal["thinking", "reply"]

_WRAPPER = "|".join(WRAPPERS)
_LEADING = re.compile(rf"(?:\s+|{_WRAPPER})*+")
_LAST_WRAPPER = re.compile(rf"(?:{_WRAPPER})\Z")
_LONGEST_WRAPPER = 24
_END_OF_TURN = re.compile(rf"(?:{'|'.join(ENDS_OF_TURN)})\Z")
_LAST_OPENER = re.compile(rf"(?:{'|'.join(pair.opener for pair in THINKING)})\Z")
_LONGEST_OPENER = 40
_ENDING = re.compile(
    r"""[.!?。！？…>`][\s"'”’)*_$]*\Z | (?:\\\]|\$\$|\*\*)\Z | \\boxed.*\} | \#{4}\s*\S | ^A:\s*\S
      | (?:answer|答案) (?:\s+is|[:：是为]) \W*+ \w""",
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_ANSWER = 120
# A reply may hold so short a reasoning by chance.
_LONGEST_CHANCE = 40


@lru_cache(TEXTS_IN_HAND)
def part_spans(text: str) -> list[tuple[int, int, Part]]:
    """The start, end and part of each stretch of the text, in order.

    Markers, the white space around them, and tool calls and results lie in no stretch. A text with
    no markers is all reply. Thinking is what follows an opener or leads up to a closer, which also
    settles nested and stray markers, and thinking that the prompt opened.
    """
    markers = find_markers(text)
    spans: list[tuple[int, int, Part]] = []
    # Before any marker, the text is in the thinking if the prompt opened it.
    inside = next((role for _, _, role in markers if role != "tool"), None) == "closes"
    start = 0
    for marker in [*markers, Marker(len(text), len(text), "tool")]:
        first, last = _trimmed(text, start, marker.start)
        if first < last:
            thinks = inside or marker.role == "closes"
            spans.append((first, last, "thinking" if thinks else "reply"))
        inside = inside if marker.role == "tool" else marker.role == "opens"
        start = marker.end
    return spans


def end_of_thinking(text: str) -> int:
    """Where the last stretch of thinking ends; 0 if there is none."""
    return max((end for _, end, part in part_spans(text) if part == "thinking"), default=0)


def thinking_roles(text: str) -> list[Role]:
    """Whether each marker of thinking opens or closes it, in order."""
    return [marker.role for marker in find_markers(text) if marker.role != "tool"]


def has_markers(text: str) -> bool:
    """Whether any marker opens or closes thinking."""
    return bool(thinking_roles(text))


def ends_in_opener(prompt: str) -> bool:
    """Whether a prompt opens the thinking for the model."""
    tail = prompt[-_LONGEST_OPENER:].rstrip()
    return bool(_LAST_OPENER.search(tail)) if tail.endswith((">", "]", "▷", "thought")) else False


def ends_turn(text: str) -> bool:
    """Whether the text ends in a token with which a model says that it has finished."""
    return bool(_END_OF_TURN.search(text.rstrip()[-_LONGEST_WRAPPER:]))


def ends_mid_sentence(text: str) -> bool:
    """Whether the text breaks off, and ends neither a sentence nor a statement of its answer."""
    line = text.rstrip().rpartition("\n")[2][-_LONGEST_ANSWER:]
    return bool(line) and not _ENDING.search(line)


def join_reasoning(reasoning: str, answer: str, *, truncated: bool) -> str:
    """One text from separate fields, in the form that models write inline."""
    given = reasoning.strip()
    reasoning = given.removeprefix("<think>").removesuffix("</think>").strip()
    is_in_both = reasoning in answer and (len(reasoning) > _LONGEST_CHANCE or has_markers(answer))
    if not reasoning or is_in_both:
        return answer
    if "closes" in thinking_roles(reasoning):  # It is marked, and may have the reply too.
        return given if given.endswith(answer.strip()) else f"{given}\n\n{answer}"
    if truncated and not answer.strip():
        return f"<think>\n{reasoning}"
    return f"<think>\n{reasoning}\n</think>\n\n{answer}"


def split_thinking(text: str) -> tuple[str | None, str | None]:
    """What comes before and after the last closer, less tool calls and results.

    The first is None if no marker shows any thinking, and the second if the thinking never ends.
    """
    markers = find_markers(text)

    def said(start: int, end: int) -> str:
        tools = [(a, b) for a, b, role in markers if role == "tool" and start <= a < end]
        gaps = pairwise([(start, start), *tools, (end, end)])
        return "\n".join(text[after:before] for (_, after), (before, _) in gaps)

    last = next((marker for marker in reversed(markers) if marker.role != "tool"), None)
    if last is None:
        return None, said(0, len(text))
    if last.role == "opens":
        return said(0, len(text)), None
    return said(0, last.start), said(last.end, len(text))


def without_wrappers(part: str) -> str:
    """A part less the white space and the tokens that dress it. `<answer>` says more, and stays."""
    start, end = _trimmed(part, 0, len(part))
    return part[start if "<answer>" not in part[:start] else 0 : end]


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The range less the white space and the wrappers at its ends."""
    start = _LEADING.match(text, start, end).end()  # type: ignore[union-attr]
    while end > start:
        if text[end - 1].isspace():
            end -= 1
        elif wrapper := _LAST_WRAPPER.search(text, max(start, end - _LONGEST_WRAPPER), end):
            end = wrapper.start()
        else:
            break
    return start, end
