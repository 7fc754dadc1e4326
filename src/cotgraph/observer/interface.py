"""What an observer is given, and what it gives back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from cotgraph.text.markers import tag_pattern

# Called with 0 and 0 once the traces are tokenized, and then as batches finish: with their tokens,
# and their share of the whole call.
OnBatch = Callable[[int, float], None]

_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(frozen=True, slots=True)
class ObservedTrace:
    """One trace, ready to be read."""

    question: str
    text: str
    spans: NDArray[np.int32]
    """Each step's start and end in `text`: (steps, 2)."""
    prompt: str | None = None
    """The exact prompt, where the observer itself wrote the trace."""

    def steps(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans.tolist()]

    def without_layout(self) -> Self:
        """The same steps, one to a line, with no markers, blank lines or indentation.

        Traces that differ only in those are then the same tokens, and so have the same vectors.
        What lies between steps, such as a tool's result, stays as their context.
        """
        marker = tag_pattern(self.text)

        def wording(piece: str) -> str:
            if piece.isspace():
                return ""
            lines = _LINE_BREAK.split(marker.sub("", piece))
            return "\n".join(filter(None, map(str.strip, lines)))

        lines, spans, length, previous_end = [], [], 0, 0
        for start, end in self.spans.tolist():
            if context := wording(self.text[previous_end:start]):
                lines.append(context)
                length += len(context) + 1
            # With --split raw-lines, a step can be a marker alone.
            lines.append(wording(self.text[start:end]) or self.text[start:end])
            spans.append((length, length + len(lines[-1])))
            length, previous_end = spans[-1][1] + 1, end
        return replace(
            self,
            question=_LINE_BREAK.sub("\n", self.question).strip(),
            text="\n".join(lines),
            spans=np.array(spans, np.int32).reshape(-1, 2),
        )


@dataclass(frozen=True)
class Observation:
    """One row for each step of each trace, in order."""

    vectors: dict[int, NDArray[np.float32]]
    """By layer: (steps, width)."""
    tokens: NDArray[np.int32]
    """How many the whole step has, even if it was cut."""
    cut: NDArray[np.bool_]
    """The step was longer than a sentence observer can read."""
    dominated: NDArray[np.bool_]
    """Tokens of outsized norm make up most of the step's vector."""


class Observer(Protocol):
    def read(
        self,
        traces: Sequence[ObservedTrace],
        layers: Sequence[int],
        on_batch: OnBatch | None = None,
    ) -> Observation: ...
