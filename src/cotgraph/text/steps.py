"""Text to steps, as character ranges. The text itself is never changed."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from cotgraph.options import Split
from cotgraph.text.markers import find_markers, tag_pattern
from cotgraph.text.parts import part_spans

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
_BLANK_LINE = re.compile(rf"{_NEWLINE}[^\S\r\n]*+{_NEWLINE}")
_SENTENCE_END = re.compile(
    r"""
      [\r\n]+
    | (?<=[。！？])
    | (?: (?<=[.!?]) | (?<=[.!?]["'”’)]) )
      (?<!\be\.g\.) (?<!\bi\.e\.) (?<!\bvs\.) (?<!\b[DM]r\.) (?<!\bMs\.) (?<!\bMrs\.)
      [^\S\r\n]++ (?![a-z=+*/×-](?<!\*))   # Lower case or an operator goes on: "5! = 120".
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"[*#\s]*(?:step\s)?\d{1,3}\.", re.IGNORECASE)
# Stored runs were split with this list, so it must never change.
_TAG_BEFORE_PARTS = re.compile(
    r"</?think(?:ing)?>|<\|(?:begin|end)_of_(?:thought|solution)\|>|<\|start\|>assistant|<\|end\|>"
    r"|<\|channel\|>(?:analysis|final)<\|message\|>"
)

_SEPARATORS = {"paragraphs": _BLANK_LINE, "sentences": _SENTENCE_END}


def split_steps(text: str, split: Split = "lines", *, by_part: bool = True) -> NDArray[np.int32]:
    """Each step's start and end in the text: (steps, 2).

    With `by_part`, no step spans two parts, and a tool's call or result is in no step. Without it,
    the text is split as it was for the runs that were made before steps had parts.
    """
    regions = _regions(text) if by_part else [(0, len(text))]
    tag = tag_pattern(text) if by_part else _TAG_BEFORE_PARTS
    spans: list[tuple[int, int]] = []
    for start, end in regions:
        pieces: Iterator[tuple[int, int]]
        if split in _SEPARATORS:
            pieces = _between(text, start, end, _SEPARATORS[split])
        else:
            pieces = map(re.Match.span, _LINE.finditer(text, start, end))
        spans += pieces if split == "raw-lines" else _join_fillers(text, pieces, split, tag)
    return np.array(spans, np.int32).reshape(-1, 2)


def in_thinking(text: str, spans: NDArray[np.integer]) -> NDArray[np.bool_]:
    """For each step, whether more of it lies in the thinking than in the reply."""
    parts = part_spans(text)
    if all(part == "reply" for _, _, part in parts):
        return np.zeros(len(spans), bool)
    # The thinking's lead in characters, from the start of the text to each edge of a part.
    edges, leads, lead = [], [], 0
    for start, end, part in parts:
        edges += [start, end]
        leads += [lead, lead := lead + (end - start) * (1 if part == "thinking" else -1)]
    before, after = np.interp(spans, edges, leads).T
    if (before != after).all():
        return np.asarray(after > before)
    # A step that is only a marker goes with the part before it, or else with the first.
    nearest = np.maximum(np.searchsorted(edges[::2], spans[:, 0], side="right") - 1, 0)
    beside_thinking = np.array([part == "thinking" for _, _, part in parts])[nearest]
    return np.where(after == before, beside_thinking, after > before)


def _regions(text: str) -> list[tuple[int, int]]:
    """The text less its tool calls and results, cut wherever the part changes."""
    markers = find_markers(text)
    if not markers:
        return [(0, len(text))]
    regions: list[tuple[int, int]] = []
    tools = [marker for marker in markers if marker.role == "tool"]
    starts, ends = [0, *(tool.end for tool in tools)], [*(tool.start for tool in tools), len(text)]
    parts = part_spans(text, markers)
    for at, own in groupby(parts, key=lambda span: bisect(starts, span[0]) - 1):
        cuts = [starts[at]]
        for (_, end, part), (start, _, following) in pairwise(own):
            if part != following:
                # Markers stay on their line. Where both parts share it, they go with the thinking.
                line = text.rfind("\n", end, start)
                cuts.append(line if line >= 0 else start if part == "thinking" else end)
        regions += pairwise([*cuts, ends[at]])
    return regions if parts or tools else [(0, len(text))]


def _between(
    text: str, start: int, stop: int, separator: re.Pattern[str]
) -> Iterator[tuple[int, int]]:
    """What lies between the separators, trimmed, unless it is blank."""
    for end, after in [*(gap.span() for gap in separator.finditer(text, start, stop)), (stop, 0)]:
        piece = text[start:end]
        if trimmed := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(trimmed)
        start = after


def _join_fillers(
    text: str, pieces: Iterator[tuple[int, int]], split: Split, tag: re.Pattern[str]
) -> list[tuple[int, int]]:
    """A bracket, a rule or a thinking tag says nothing alone, so it joins the step before it."""
    spans: list[tuple[int, int]] = []
    awaits_words = False
    for start, end in pieces:
        piece = text[start:end]
        filler = not _LETTER_OR_DIGIT.search(tag.sub("", piece))
        # The "2." of a numbered list is no sentence; it opens the one on its line.
        list_number = (
            split == "sentences" and text[end : end + 1] == " " and _LIST_NUMBER.fullmatch(piece)
        )
        if spans and (filler or awaits_words):
            spans[-1] = (spans[-1][0], end)
            awaits_words = bool(list_number) or (awaits_words and filler)
        else:
            spans.append((start, end))
            awaits_words = bool(list_number) or filler
    return spans
