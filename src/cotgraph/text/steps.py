"""Text to steps, as character ranges. The text itself is never changed."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cotgraph.options import Split
from cotgraph.text.markers import find_markers, masked, tool_results
from cotgraph.text.parts import part_spans
from cotgraph.text.sentences import LETTER_OR_DIGIT, Span, pieces_of, sentence_ends

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
_BLANK_LINE = re.compile(rf"{_NEWLINE}[^\S\r\n]*+{_NEWLINE}")


def split_steps(text: str, split: Split = "lines") -> NDArray[np.int32]:
    """Each step's start and end in the text: (steps, 2).

    A step lies within one part, so the same thinking has the same steps with or without markers.
    Only `raw-lines`, which is the paper's way, makes steps of the markers too.
    """
    steps: list[Span] = []
    cuts = _cuts(text, split)
    for region in _regions(text, with_markers=split == "raw-lines"):
        lines = map(re.Match.span, _LINE.finditer(text, *region))
        pieces = lines if cuts is None else pieces_of(text, region, cuts)
        steps += pieces if split == "raw-lines" else _join_fillers(masked(text), pieces)
    return np.array(steps, np.int32).reshape(-1, 2)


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


def _cuts(text: str, split: Split) -> list[int] | None:
    """The offsets at which steps end, unless they are lines."""
    if split == "paragraphs":
        return [gap.end() for gap in _BLANK_LINE.finditer(text)]
    return list(sentence_ends(masked(text))) if split == "sentences" else None


def _regions(text: str, *, with_markers: bool) -> list[Span]:
    """The stretches to cut into steps. A text with no part still needs a step to be measured."""
    parts = [(start, end) for start, end, _ in part_spans(text)]
    if parts and not with_markers:
        return parts
    tools = (one for one in find_markers(text) if one.role == "tool")
    left_out = {(start, end) for start, end, _ in (tools if parts else tool_results(text))}
    edges = sorted({0, len(text)}.union(*parts, *left_out))
    return [span for span in pairwise(edges) if span not in left_out]


def _join_fillers(text: str, pieces: Iterable[Span]) -> list[Span]:
    """A bracket or a rule says nothing alone, so it joins the step before it, or else the next."""
    steps: list[Span] = []
    has_words = False
    for start, end in pieces:
        is_worded = bool(LETTER_OR_DIGIT.search(text, start, end))
        if steps and not (is_worded and has_words):
            start = steps.pop()[0]
        steps.append((start, end))
        has_words |= is_worded
    return steps
