"""The markers that models put around their thinking and their tool calls, and finding them."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from cotgraph.text.words import INVISIBLE, MARKER

Role = Literal["opens", "closes", "tool"]
# Steps, parts, loops and answers each ask in turn about the same few texts.
TEXTS_IN_HAND = 32


class Pair(NamedTuple):
    """Two patterns. One that does not begin with `<` needs a word in `_RARE_SIGNS`."""

    opener: str
    closer: str
    written: str = ""
    """The closer as a model writes it."""
    prose: bool = False
    """The closer is ordinary words, and so is a marker only after its own opener."""


def _element(name: str) -> Pair:
    return Pair(f"<(?i:{name})>", f"</(?i:{name})>", f"</{name}>")


def _exactly(opener: str, closer: str) -> Pair:
    return Pair(re.escape(opener), re.escape(closer), closer)


def _first_words(words: str) -> str:
    return rf"{words}(?<!\S{words})(?<!\S\s{words})(?<!\S\s\s{words})"


_RESPONSE = "Here is my response:"
THINKING = (
    *map(_element, ("think", "thinking", "thought", "reasoning", "scratchpad")),
    *map(_element, ("seed:think", "mm:think", "longcat_think")),
    _exactly("[THINK]", "[/THINK]"),  # Magistral
    _exactly("◁think▷", "◁/think▷"),  # Kimi
    _exactly("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    _exactly("<|channel>thought", "<channel|>"),  # Gemma 4
    _exactly("<|begin_of_thought|>", "<|end_of_thought|>"),  # Sky-T1, OpenThoughts
    # Command, which may begin its reply without having ended its thinking.
    Pair(r"<\|START_THINKING\|>", r"<\|(?:END_THINKING|START_TEXT)\|>", "<|END_THINKING|>"),
    _exactly("<|im_start|>think", "<|im_start|>answer"),  # s1
    # gpt-oss, and the same decoded without its special tokens.
    Pair(
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|channel\|>final[^\n]{0,40}?<\|message\|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    Pair(_first_words("analysis") + r"(?=[^\W_a-z]|[*\\$])", "assistantfinal", "assistantfinal"),
    Pair("assistantanalysis(?! to=)", "assistantfinal", "assistantfinal"),
    # Granite 3.2
    Pair(_first_words("Here is my thought process:"), _RESPONSE, _RESPONSE, prose=True),
)
# What the model says to a tool.
CALLS = (
    *map(_element, ("tool_call", "seed:tool_call", "function_calls")),
    _element("search"),  # Search-R1
    _exactly("<|tool_call>", "<tool_call|>"),  # Gemma 4
    _exactly("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),  # DeepSeek
    _exactly("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),  # Kimi
    # gpt-oss, with and without its special tokens.
    Pair(r"<\|(?:channel\|>\w{1,20}|start\|>assistant) to=", r"<\|(?:call|end)\|>"),
    Pair("assistant(?:commentary|analysis) to=", "(?=assistant(?:analysis(?! to=)|final))"),
)
# What a tool says back, which is all in a trace that the model did not write.
RESULTS = (
    *map(_element, ("tool_response", "tool_result", "function_results")),
    *map(_element, ("information", "interpreter")),  # Search-R1, ReTool
    _exactly("<|tool_response>", "<tool_response|>"),
    _exactly("<｜tool▁outputs▁begin｜>", "<｜tool▁outputs▁end｜>"),
    Pair(r"<\|start\|>(?!assistant )[\w.]{1,80} to=", r"<\|(?:call|end)\|>"),
)
TOOLS = RESULTS + CALLS
# These end a model's turn.
ENDS_OF_TURN = (
    r"<\|(?:end|return|im_end|endoftext|end_of_text|eot_id|END_OF_TURN_TOKEN)\|>",
    *("<｜end▁of▁sentence｜>", "<end_of_turn>", r"<turn\|>"),
)
# These dress a part or end a turn, and move no boundary.
WRAPPERS = (
    r"</?(?:response|answer)>",
    r"<\|(?:begin|end)_of_solution\|>",
    r"<\|(?:START_RESPONSE|END_RESPONSE|END_TEXT)\|>",
    r"<\|(?:open|close)\|>response<\|sep\|>",
    r"<\|start\|>assistant",
    *ENDS_OF_TURN,
)

# A search for patterns that all begin with `<` is several times faster. So the others are sought
# only in a text that has one of these.
_RARE_SIGNS = ("THINK]", "◁", "analysis", "assistant", "Here is my ")


@lru_cache(TEXTS_IN_HAND)
def _has_rare_signs(text: str) -> bool:
    return any(map(text.__contains__, _RARE_SIGNS))


class _Search:
    def __init__(self, patterns: list[str], ending: str = "") -> None:
        usual = [pattern if pattern.startswith("<") else "<(?!)" for pattern in patterns]
        self.all, self._usual = (
            re.compile("|".join(one + ending for one in some)) for some in (patterns, usual)
        )

    def pattern_for(self, text: str) -> re.Pattern[str]:
        return self.all if _has_rare_signs(text) else self._usual


_TAGS = _Search([*(end for pair in THINKING + TOOLS[:-1] for end in pair[:2]), *WRAPPERS])
TAG = _TAGS.all
"""Any marker, wherever it stands."""
tag_pattern = _TAGS.pattern_for
"""A pattern that finds the same as `TAG` in a given text, and sooner."""
_RESULT = re.compile("|".join(pair.opener for pair in RESULTS))

_ENTRIES: list[tuple[str, Role, Pair]] = [
    *((pair.opener, "opens", pair) for pair in THINKING),
    *((pair.closer, "closes", pair) for pair in THINKING),
    *((pair.opener, "tool", pair) for pair in TOOLS),
]
# The empty group tells which entry matched. In front, it would make the search ten times slower.
_ENTRY = _Search([pattern for pattern, _, _ in _ENTRIES], "()")
_TOOL_ENDS = {pair: re.compile(pair.closer) for pair in TOOLS}
_TOOL_OPENER = re.compile("|".join(pair.opener for pair in TOOLS))
_ARGUMENTS = re.compile(r"\s*(?:\{|<function|functions\.)")
_FENCE = re.compile(r"```(?<!`{4})`*([^\n`]*)(?=\n|\Z)")
_NEAR = 200


class Marker(NamedTuple):
    start: int
    end: int
    role: Role
    """A tool's marker covers the whole call or result."""


@lru_cache(TEXTS_IN_HAND)
def find_markers(text: str) -> list[Marker]:
    """The markers in order, less those that the text only mentions."""
    entry = _ENTRY.pattern_for(text)
    if not entry.search(text):
        return []
    markers: list[Marker] = []
    never_closed: set[Pair] = set()
    code = _next_code_block(text, 0)
    opened: Pair | None = None
    opened_in_code, at = None, 0
    while match := entry.search(text, at):
        _, role, pair = _ENTRIES[match.lastindex - 1]  # type: ignore[operator]
        start, at = match.span()
        before = text[max(0, start - _NEAR) : start].rpartition("\n")[2]
        after = text[at : at + _NEAR].partition("\n")[0]
        if _is_quoted(before, after) or (role == "closes" and pair.prose and pair != opened):
            continue
        while code[1] <= start:
            code = _next_code_block(text, code[1])
        if code[0] < start:
            # Thinking may leave a fence open, so a closer that stands alone is still one.
            stands_alone = role == "closes" and not (before + after).strip()
            opened_in_code = code if role == "opens" else opened_in_code
            if not stands_alone or opened_in_code == code:
                continue
        if role == "tool":
            if pair not in never_closed and (closer := _TOOL_ENDS[pair].search(text, at)):
                at = closer.end()
            elif _ARGUMENTS.match(text, at):  # It was cut off in the call.
                at = len(text)
            else:
                never_closed.add(pair)
                continue
        else:
            opened = pair if role == "opens" else None
        markers.append(Marker(start, at, role))
        if code[0] < at:  # A fence that was left open does not reach past a marker.
            code = _next_code_block(text, at)
    return _without_idle_openers(text, markers)


def tool_results(text: str) -> list[Marker]:
    """The markers that cover what a tool returned."""
    return [one for one in find_markers(text) if _RESULT.match(text, one.start)]


@lru_cache(TEXTS_IN_HAND)
def masked(text: str) -> str:
    """The text at the same offsets, with each tag as a `MARKER` and the tools' results unseen."""
    pieces, at = [], 0
    for start, end, _ in tool_results(text):
        pieces += [text[at:start], INVISIBLE * (end - start)]
        at = end
    text = "".join([*pieces, text[at:]])
    return tag_pattern(text).sub(lambda tag: MARKER.ljust(len(tag[0])), text)


def without_tool_tags(text: str) -> str:
    """The text with spaces for the tags that open a tool's call or result.

    Where the model is known to have written it all, what it put in such tags is then measured
    like the rest.
    """
    return _TOOL_OPENER.sub(lambda tag: " " * len(tag[0]), text)


def closer_of_open_thinking(text: str) -> str | None:
    """The marker that would close the thinking in which a text ends; None if it ends in none."""
    last = next((one for one in reversed(find_markers(text)) if one.role != "tool"), None)
    if last is None or last.role == "closes":
        return None
    return next(
        pair.written for pair in THINKING if re.compile(pair.opener).match(text, last.start)
    )


def _is_quoted(before: str, after: str) -> bool:
    """Whether a marker with this around it on its line is in inline code or a string."""
    if "`" in after and before.replace("```", "").count("`") % 2:
        return True
    for quote in "\"'":
        touches = before.endswith(quote) + after.startswith(quote)
        if touches == 2 or (touches and quote in after and before.count(quote) % 2):
            return True
    return False


def _next_code_block(text: str, at: int) -> tuple[int, int]:
    """The start and end of the next fenced block that is closed, or else the end of the text."""
    start = None
    for fence in _FENCE.finditer(text, at):
        if start is not None and not fence[1].strip():  # Only an opening fence names a language.
            return start, fence.end()
        start = fence.start()
    return len(text), len(text)


def _without_idle_openers(text: str, markers: list[Marker]) -> list[Marker]:
    """An opener in mid-sentence that nothing closes is talk about the marker."""
    last_closed = max((marker.end for marker in markers if marker.role == "closes"), default=0)

    def is_idle(marker: Marker) -> bool:
        before = text[max(0, marker.start - _NEAR) : marker.start].rpartition("\n")[2]
        return marker.start >= last_closed and before.endswith(" ") and before[-2:-1].isalpha()

    return [marker for marker in markers if marker.role != "opens" or not is_idle(marker)]
