"""Text to steps, as character ranges. The text itself is never changed."""

import re
from itertools import pairwise

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from cotgraph.arrays import Spans
from cotgraph.options import Split
from cotgraph.text.markers import find_markers, masked, tool_results
from cotgraph.text.parts import part_spans
from cotgraph.text.pieces import pieces_of
from cotgraph.text.sentences import Span, sentence_ends
from cotgraph.text.words import Codes, codes_of

_NEWLINE = r"(?:\r\n|\r(?!\n)|\n)"
_BLANK_LINE = re.compile(rf"{_NEWLINE}[^\S\r\n]*+{_NEWLINE}")


def split_steps(text: str, split: Split = "lines") -> Spans:
    """Each step's start and end in the text: (steps, 2).

    A step lies within one part, so the same thinking has the same steps with or without markers.
    Only `raw-lines`, which is the paper's way, makes steps of the markers too.
    """
    codes, regions = codes_of(text), _regions(text, with_markers=split == "raw-lines")
    pieces = pieces_of(codes, codes_of(masked(text)), regions, _cuts(text, codes, split))
    return pieces[: len(pieces) if split == "raw-lines" else _join_fillers(pieces), 1:3].copy()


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


def _cuts(text: str, codes: Codes, split: Split) -> ArrayLike:
    """The offsets at which steps end."""
    if split == "paragraphs":
        return [gap.end() for gap in _BLANK_LINE.finditer(text)]
    if split == "sentences":
        return list(sentence_ends(masked(text)))
    return np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))


def _regions(text: str, *, with_markers: bool) -> list[Span]:
    """The stretches to cut into steps. A text with no part still needs a step to be measured."""
    parts = [(start, end) for start, end, _ in part_spans(text)]
    if parts and not with_markers:
        return parts
    tools = (one for one in find_markers(text) if one.role == "tool")
    left_out = {(start, end) for start, end, _ in (tools if parts else tool_results(text))}
    edges = sorted({0, len(text)}.union(*parts, *left_out))
    return [span for span in pairwise(edges) if span not in left_out]


@njit(cache=True, nogil=True)
def _join_fillers(pieces: Spans) -> int:
    """Makes steps of the first rows of `pieces`, and returns how many.

    A bracket or a rule says nothing alone, so it joins the step before it, or else the next.
    """
    steps, last_region, has_words = 0, -1, 0
    for at in range(len(pieces)):
        region, is_worded = pieces[at, 0], pieces[at, 3]
        if region != last_region or (is_worded and has_words):
            pieces[steps, 1] = pieces[at, 1]
            steps, last_region, has_words = steps + 1, region, 0
        pieces[steps - 1, 2] = pieces[at, 2]
        has_words |= is_worded
    return steps
