"""Traces split into steps, each with its part: what every metric starts from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import loky
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats, Integers, Spans
from cotgraph.metrics.annotations import Annotations, annotate
from cotgraph.options import PartChoice
from cotgraph.progress import progress_bar
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.parts import has_markers
from cotgraph.text.steps import in_thinking
from cotgraph.workers import in_workers

PARTS = pd.CategoricalDtype(["thinking", "reply"])
CHARACTERS_AT_ONCE = 2_000_000
# A worker process takes about as long to start as two batches take to read.
BATCHES_FOR_A_WORKER = 8
MOST_WORKERS = 8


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
        spans: Iterable[Spans],
        classifier: KindClassifier,
        all_thinking: NDArray[np.bool_] | None = None,
    ) -> Self:
        """`all_thinking` marks the traces that were cut off in thinking that the prompt opened."""
        opened = np.zeros(len(traces), bool) if all_thinking is None else all_thinking
        found, thinks, unmarked = [], [np.empty(0, bool)], []
        # In one pass, so that `spans` that are made on the way share their search for markers.
        for text, steps, is_open in zip(traces["text"], spans, opened, strict=True):
            found.append(steps)
            thinks.append(np.ones(len(steps), bool) if is_open else in_thinking(text, steps))
            unmarked.append(not (is_open or has_markers(text)))
        starts, ends = np.concatenate([np.empty((0, 2), np.int32), *found]).T
        offsets = np.cumsum([0, *map(len, found)])
        part = pd.Categorical.from_codes((~np.concatenate(thinks)).astype(np.int8), dtype=PARTS)
        either = np.array(unmarked, bool).repeat(np.diff(offsets))
        table = pd.DataFrame({"part": part, "either_part": either, "start": starts, "end": ends})
        annotations = cache(partial(_annotate_all, traces, found, classifier, opened))
        return cls(traces, table, offsets, tuple(classifier.kinds), annotations)

    def with_columns(self, **columns: NDArray[Any]) -> Self:
        """The same, with more known of each step."""
        return replace(self, steps=self.steps.assign(**columns))

    @cached_property
    def annotations(self) -> Annotations:
        return self.find_annotations()

    @cached_property
    def kind_counts(self) -> Floats:
        """(steps, kinds): each step's sentences of each kind."""
        kinds = self.annotations.sentences["kind"].to_numpy()
        shape = len(self.steps), len(self.annotations.kinds)
        cells = (self.sentence_steps() * shape[1] + kinds)[kinds >= 0]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)

    def sentence_steps(self) -> Integers:
        """For each of the annotations' sentences, its row of `steps`."""
        found = self.annotations.sentences
        return np.asarray(self.offsets[found["trace"]] + found["step"].to_numpy())

    def in_part(self, part: PartChoice) -> NDArray[np.bool_]:
        """For each step. The one text of a trace with no markers serves as either part."""
        if part == "all":
            return np.ones(len(self.steps), bool)
        return ((self.steps["part"] == part) | self.steps["either_part"]).to_numpy()

    def step_texts(self, rows: Integers) -> list[str]:
        """The text of each of these rows of `steps`."""
        texts = self.traces["text"]
        traces = np.searchsorted(self.offsets, rows, side="right") - 1
        starts, ends = (self.steps[name].to_numpy()[rows] for name in ("start", "end"))
        # A trace is decoded once, however many of its steps are asked for.
        found = [""] * len(rows)
        trace, text = -1, ""
        for at in np.argsort(traces, kind="stable").tolist():
            if traces[at] != trace:
                trace, text = traces[at], texts.array[traces[at]]
            found[at] = text[starts[at] : ends[at]]
        return found

    def spans(self) -> list[Spans]:
        return spans_of(self.steps, self.offsets)


def spans_of(steps: pd.DataFrame, offsets: Integers) -> list[Spans]:
    """For each trace, the start and end of each of its steps."""
    return np.split(steps[["start", "end"]].to_numpy(np.int32), offsets[1:-1])[: len(offsets) - 1]


def _annotate_all(
    traces: pd.DataFrame,
    spans: Sequence[Spans],
    classifier: KindClassifier,
    all_thinking: NDArray[np.bool_],
) -> Annotations:
    """`annotate`, a few megabytes at a time, so that memory stays flat and progress shows."""
    so_far = np.array(traces["text"].str.len(), np.int64).cumsum()
    stops = 1 + np.flatnonzero(np.diff(so_far // CHARACTERS_AT_ONCE))
    batches = list(map(slice, [0, *stops], [*stops, len(traces)]))

    def job(batch: slice) -> tuple[int, Callable[[], Annotations]]:
        questions, texts = (traces[name].iloc[batch].tolist() for name in ("question", "text"))
        given = questions, texts, spans[batch], classifier, all_thinking[batch]
        return len(texts), partial(annotate, *given)

    workers = min(len(batches) // BATCHES_FOR_A_WORKER, MOST_WORKERS)
    workers = workers and min(workers, loky.cpu_count())
    sizes, pieces = [], []
    with progress_bar("Reading sentences", len(traces), "traces", show=len(batches) > 1) as advance:
        for size, piece in in_workers(map(job, batches), workers):
            sizes.append(size)
            pieces.append(piece)
            advance(size)
    return Annotations.joined(pieces, sizes)
