"""One trace as the page reads it: its text, and the offsets of what was found in it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cotgraph.nodes.describing import shorten
from cotgraph.reporting.encoding import Content, numbers
from cotgraph.reporting.scope import Scope

LONGEST_GOLD = 200


class TraceContents:
    """Called with a row of the trace set."""

    def __init__(self, scope: Scope) -> None:
        trace_set = self.trace_set = scope.trace_set
        self.ids = _distinct(trace_set.traces["trace_id"])
        self.graphs = [trace_set.graphs(setting) for setting in trace_set.settings]
        self.values = {
            part: np.stack([scope.values(setting, part) for setting in trace_set.settings], axis=-1)
            for part in scope.parts
        }
        steps, found = trace_set.steps, trace_set.annotations
        self.starts = steps["start"].to_numpy()
        self.parts = steps["part"].cat.codes.to_numpy()
        self.unmarked = steps["either_part"].to_numpy()
        self.sentences = _by_trace(found.sentences, "start", "kind")
        self.loops = _by_trace(found.loops, "start", "end", "first_copy_end", "copies")
        self.answers = _by_trace(found.answers, "start")

    def __call__(self, row: int) -> Content:
        def cell(column: str) -> Any:
            value = self.trace_set.traces[column].array[row]
            return None if pd.isna(value) else value

        return {
            "id": self.ids[row],
            "group": self.trace_set.groups.index(cell("group")),
            "questionId": cell("question_id"),
            "question": cell("question"),
            "gold": cell("gold") and shorten(cell("gold"), LONGEST_GOLD),
            "correct": None if cell("correct") is None else bool(cell("correct")),
            "truncated": bool(cell("truncated")),
            "atlases": [int(graphs.centroid_sets[row]) for graphs in self.graphs],
            "paths": [graphs.paths[row].tolist() for graphs in self.graphs],
            "values": {part: self._values(own[row]) for part, own in self.values.items()},
            **self._text(row, cell("text")),
        }

    def _values(self, by_metric: np.ndarray) -> list[Any]:
        """For each metric, its value or, if the codebooks disagree, its value under each."""
        rows = map(numbers, by_metric)
        return [values if len(set(values)) > 1 else values[0] for values in rows]

    def _text(self, row: int, text: str) -> Content:
        place = _script_offsets(text)
        steps = slice(*self.trace_set.offsets[row : row + 2])
        sentences, kinds = self.sentences(row)
        names = self.trace_set.steps["part"].cat.categories
        openings = np.flatnonzero(np.diff(self.parts[steps], prepend=-1) * ~self.unmarked[steps])
        return {
            "text": text,
            "steps": place(self.starts[steps]),
            "parts": [{"name": names[self.parts[steps][at]], "step": int(at)} for at in openings],
            "sentences": place(sentences),
            "kinds": kinds.tolist(),
            "loops": [
                dict(zip(("start", "end", "firstCopyEnd"), place(offsets), strict=True))
                | {"copies": int(copies)}
                for *offsets, copies in zip(*self.loops(row), strict=True)
            ],
            "answerAt": next(iter(place(*self.answers(row))), None),
        }


def _distinct(ids: "pd.Series[str]") -> list[str]:
    """Two runs may use the same id. From its second use, it is numbered: `7`, `7~2`."""
    uses = ids.groupby(ids).cumcount() + 1
    return ids.where(uses == 1, ids + "~" + uses.astype("str")).tolist()


def _by_trace(table: pd.DataFrame, *columns: str) -> Callable[[int], list[np.ndarray]]:
    traces, arrays = table["trace"].to_numpy(np.int64), [table[name].to_numpy() for name in columns]
    return lambda row: [own[slice(*traces.searchsorted([row, row + 1]))] for own in arrays]


def _script_offsets(text: str) -> Callable[[ArrayLike], list[int]]:
    """Turns Python's offsets into JavaScript's, which count an emoji as two."""
    wide = np.flatnonzero(np.frombuffer(text.encode("utf-32-le"), np.uint32) > 0xFFFF)
    return lambda offsets: list(np.add(offsets, wide.searchsorted(offsets)).tolist())
