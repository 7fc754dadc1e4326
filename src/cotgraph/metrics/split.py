"""Traces split into steps, each with its part: what every metric starts from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats, Integers
from cotgraph.metrics.annotations import Annotations, Spans, annotate
from cotgraph.options import PartChoice
from cotgraph.progress import progress_bar
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.parts import has_markers
from cotgraph.text.steps import in_thinking

PARTS = pd.CategoricalDtype(["thinking", "reply"])
CHARACTERS_AT_ONCE = 2_000_000


@dataclass(eq=False)
class SplitTraces:
    traces: pd.DataFrame
    """A row for each trace, with its `question` and `text`."""
    steps: pd.DataFrame
    """A row for each step: `start`, `end`, `part`, `either_part` and, once read, `tokens`."""
    offsets: Integers
    """The row of `steps` at which each trace begins, and then the number of rows."""
    kinds: tuple[str, ...]
    find_annotations: Callable[[], Annotations]
    """Called only if a text metric is asked for."""

    @classmethod
    def of(
        cls,
        traces: pd.DataFrame,
        spans: Sequence[Spans],
        classifier: KindClassifier,
        all_thinking: NDArray[np.bool_] | None = None,
    ) -> Self:
        """`all_thinking` marks the traces that were cut off in thinking that the prompt opened."""
        starts, ends = np.concatenate([np.empty((0, 2), np.int32), *spans]).T
        steps = step_parts(traces["text"], spans, all_thinking).assign(start=starts, end=ends)
        offsets = np.cumsum([0, *map(len, spans)])
        annotations = cache(partial(annotate_all, traces, spans, classifier, all_thinking))
        return cls(traces, steps, offsets, tuple(classifier.kinds), annotations)

    def with_columns(self, **columns: NDArray[Any]) -> Self:
        """The same, with more known of each step."""
        return replace(self, steps=self.steps.assign(**columns))

    @cached_property
    def annotations(self) -> Annotations:
        return self.find_annotations()

    @cached_property
    def kind_counts(self) -> Floats:
        """(steps, kinds)."""
        return self.annotations.kind_counts(self.offsets).astype(float)

    def in_part(self, part: PartChoice) -> NDArray[np.bool_]:
        """For each step. The one text of a trace with no markers serves as either part."""
        if part == "all":
            return np.ones(len(self.steps), bool)
        return ((self.steps["part"] == part) | self.steps["either_part"]).to_numpy()

    def step_texts(self, rows: Integers) -> list[str]:
        texts = self.traces["text"]
        owners = np.searchsorted(self.offsets, rows, side="right") - 1
        starts, ends = (self.steps[name].to_numpy()[rows] for name in ("start", "end"))
        # A trace is decoded once, however many of its steps are asked for.
        found = [""] * len(rows)
        owner, text = -1, ""
        for at in np.argsort(owners, kind="stable").tolist():
            if owners[at] != owner:
                owner, text = owners[at], texts.array[owners[at]]
            found[at] = text[starts[at] : ends[at]]
        return found

    def spans(self) -> list[Spans]:
        return spans_of(self.steps, self.offsets)


def spans_of(steps: pd.DataFrame, offsets: Integers) -> list[Spans]:
    """For each trace, the start and end of each of its steps."""
    return np.split(steps[["start", "end"]].to_numpy(np.int32), offsets[1:-1])[: len(offsets) - 1]


def step_parts(
    texts: "pd.Series[str]", spans: Sequence[Spans], all_thinking: NDArray[np.bool_] | None
) -> pd.DataFrame:
    """A row for each step: its `part`, and whether it serves as `either_part`."""
    counts = np.array(list(map(len, spans)), np.int64)
    opened = np.zeros(len(spans), bool) if all_thinking is None else all_thinking
    unmarked, by_trace = np.zeros(len(spans), bool), [np.empty(0, bool)]
    for at, text in enumerate(texts):
        unmarked[at] = not has_markers(text)
        by_trace.append(in_thinking(text, spans[at]))
    thinking = np.concatenate(by_trace) | np.repeat(opened, counts)
    part = pd.Categorical.from_codes((~thinking).astype(np.int8), dtype=PARTS)
    return pd.DataFrame({"part": part, "either_part": np.repeat(unmarked & ~opened, counts)})


def annotate_all(
    traces: pd.DataFrame,
    spans: Sequence[Spans],
    classifier: KindClassifier,
    all_thinking: NDArray[np.bool_] | None,
) -> Annotations:
    """`annotate`, a few megabytes at a time, so that memory stays flat and progress shows."""
    batches = list(_batches(np.array(traces["text"].str.len(), np.int64)))
    opened = np.zeros(len(spans), bool) if all_thinking is None else all_thinking
    pieces = []
    with progress_bar("Reading sentences", len(traces), "traces", show=len(batches) > 1) as advance:
        for batch in batches:
            questions, texts = (traces[name].iloc[batch].tolist() for name in ("question", "text"))
            pieces.append(annotate(questions, texts, spans[batch], classifier, opened[batch]))
            advance(len(texts))
    return Annotations.joined(pieces, [batch.stop - batch.start for batch in batches])


def _batches(lengths: Integers) -> Iterator[slice]:
    stops = 1 + np.flatnonzero(np.diff(lengths.cumsum() // CHARACTERS_AT_ONCE))
    return map(slice, [0, *stops], [*stops, len(lengths)])
