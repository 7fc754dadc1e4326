"""The traces whose text is in the page: which of them fit, and each as the script reads it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product, takewhile, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers
from cotgraph.comparison.phrases.finding import occurrences
from cotgraph.comparison.result import Comparison
from cotgraph.reporting.encoding import Content, numbers, script_offsets, to_json
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.wording import shorten

MOST_TRACES = 4000
EXTREMES_EACH = 10
# Stop looking for a trace that still fits after this many that do not.
MOST_MISFITS = 200
LONGEST_ANSWER = 200
MOST_MARKS = 150_000


def settings_of(comparison: Comparison) -> list[DepthAndK | None]:
    """Each depth and k or, for files, just None."""
    return [*comparison.trace_set.settings] or [None]


class TraceContents:
    """Called with a row of the trace set, it gives that trace's text and what was found in it."""

    def __init__(self, comparison: Comparison, sides: Integers) -> None:
        trace_set = self.trace_set = comparison.trace_set
        self.ids, self.sides = _distinct(trace_set.traces["trace_id"]), sides
        names = ["group", "question_id", "question", "gold", "truncated", "text"]
        self.columns = {name: trace_set.traces[name].array for name in names}
        self.columns["correct"] = pd.array(trace_set.correct, float)
        self.graphs = [trace_set.graphs(setting) for setting in trace_set.settings]
        self.values = {
            part: [
                comparison.values(setting, part).to_numpy() for setting in settings_of(comparison)
            ]
            for part in comparison.parts
        }
        steps, found = trace_set.steps, trace_set.annotations
        self.starts = steps["start"].to_numpy()
        self.parts = steps["part"].cat.codes.to_numpy()
        self.part_names = list(steps["part"].cat.categories)
        self.unmarked = steps["either_part"].to_numpy()
        self.sentences = _by_trace(found.sentences, "start", "kind")
        self.loops = _by_trace(found.loops, "start", "end", "first_copy_end", "copies")
        self.answers = _by_trace(found.answers, "start", "end", "answer")

    def __call__(self, row: int) -> Content:
        cells = {name: column[row] for name, column in self.columns.items()}
        return {
            "id": self.ids[row],
            "group": self.trace_set.groups.index(cells["group"]),
            "side": int(self.sides[row]),
            "questionId": cells["question_id"],
            "question": cells["question"],
            "gold": None if pd.isna(cells["gold"]) else shorten(cells["gold"], LONGEST_ANSWER),
            "correct": None if np.isnan(cells["correct"]) else bool(cells["correct"]),
            "truncated": bool(cells["truncated"]),
            "atlases": [int(graphs.centroid_sets[row]) for graphs in self.graphs],
            "paths": [graphs.paths[row].tolist() for graphs in self.graphs],
            "values": {part: _values(tables, row) for part, tables in self.values.items()},
            "phrases": {},
            **self._text(row, cells["text"]),
        }

    def _text(self, row: int, text: str) -> Content:
        place = script_offsets(text)
        steps = slice(*self.trace_set.offsets[row : row + 2])
        sentences, kinds = self.sentences(row)
        parts = self.parts[steps]
        openings = np.flatnonzero(np.diff(parts, prepend=-1) * ~self.unmarked[steps]).tolist()
        answers = (
            dict(zip(("start", "end"), place(span), strict=True))
            | {"text": shorten(answer, LONGEST_ANSWER)}
            for *span, answer in zip(*self.answers(row), strict=True)
        )
        return {
            "text": text,
            "steps": place(self.starts[steps]),
            "parts": [{"name": self.part_names[parts[at]], "step": at} for at in openings],
            "sentences": place(sentences),
            "kinds": kinds.tolist(),
            "loops": [
                dict(zip(("start", "end", "firstCopyEnd"), place(offsets), strict=True))
                | {"copies": int(copies)}
                for *offsets, copies in zip(*self.loops(row), strict=True)
            ],
            "firstAnswer": next(answers, None),
        }


def sample_traces(
    comparison: Comparison,
    contents: TraceContents,
    budget: int,
    examples: Sequence[int],
    questions: Sequence[str],
) -> tuple[dict[int, Content], int]:
    """By row, the traces that fit in `budget` bytes; and how many of the highest and the lowest by
    every metric are among them.

    First come the most extreme by each metric and the `examples`, then the other extremes, and
    then whole questions, beginning with those that are named.
    """
    rounds = list(zip_longest(*_rankings(comparison)))
    extremes = [row for row in chain(*rounds[:1], examples, *rounds[1:]) if row is not None]
    ids = comparison.trace_set.traces["question_id"]
    whole = _by_question(ids, [*questions, *ids.iloc[extremes[: len(rounds[0])]]], comparison.seed)
    traces, misfits = {}, 0
    for row in dict.fromkeys([*extremes, *whole]):
        trace = contents(row)
        # One huge trace must not crowd out all the rest.
        if (size := len(to_json(trace).encode())) <= budget // 4:
            traces[row] = trace
            budget -= size
        else:
            misfits += 1
        if len(traces) == MOST_TRACES or misfits == MOST_MISFITS:
            break
    held = takewhile(lambda rows: all(row is None or row in traces for row in rows), rounds)
    return dict(sorted(traces.items())), len(list(held))


def named(phrases: pd.DataFrame) -> pd.DataFrame:
    """The table with each phrase's `name`, which has "…" after one that opens a sentence."""
    pairs = zip(phrases["phrase"], phrases["opens_sentence"], strict=True)
    return phrases.assign(name=[phrase + "…" * opens for phrase, opens in pairs])


def mark_phrases(comparison: Comparison, phrases: pd.DataFrame, traces: dict[int, Content]) -> None:
    """Fill each of the page's traces' `phrases`: by name, the spans at which it says one."""
    by_name = named(phrases).drop_duplicates("name").set_index("name")
    found = occurrences(comparison.trace_set, by_name, comparison.part, np.array(list(traces), int))
    # Where there are too many, each trace keeps its first few, which list it under the phrase.
    ranks = found.groupby(["trace", "phrase"]).cumcount().to_numpy()
    found = found[ranks <= np.bincount(ranks).cumsum().searchsorted(MOST_MARKS)]
    names, spans = found["phrase"].to_numpy(), found[["start", "end"]].to_numpy(int)
    marks: Any = found.groupby("trace").indices
    for row, some in marks.items():
        placed = script_offsets(traces[row]["text"])(spans[some])
        for name, span in zip(names[some], placed, strict=True):
            traces[row]["phrases"].setdefault(name, []).append(span)


def _rankings(comparison: Comparison) -> Iterator[list[int]]:
    """The rows at each end of each order in which the page can list traces."""
    trace_set = comparison.trace_set
    for setting, part in product(settings_of(comparison), comparison.parts):
        for name, values in comparison.values(setting, part).items():
            if trace_set.metrics[str(name)].needs == "codebook" or setting == comparison.setting:
                rows = np.argsort(values.to_numpy(), kind="stable")[: values.count()]
                yield from (rows[::-1][:EXTREMES_EACH].tolist(), rows[:EXTREMES_EACH].tolist())


def _by_question(ids: "pd.Series[str]", first: Sequence[str], seed: int) -> list[int]:
    """Every row, a question at a time: the `first` ones in their order, and the rest at random."""
    questions, distinct = pd.factorize(ids)
    turns = np.random.default_rng(seed).permutation(len(distinct))
    leading = pd.unique(distinct.get_indexer(pd.Index(first)))
    turns[leading] = np.arange(-len(leading), 0)
    return list(np.argsort(turns[questions], kind="stable").tolist())


def _values(by_setting: Sequence[np.ndarray], row: int) -> list[Any]:
    """For each metric, its value or, if the codebooks disagree, its value under each."""
    by_metric = zip(*(numbers(table[row]) for table in by_setting), strict=True)
    return [values if len(set(values)) > 1 else values[0] for values in by_metric]


def _distinct(ids: "pd.Series[str]") -> list[str]:
    """Two runs may use the same id. From its second use, it is numbered: `7`, `7~2`."""
    uses = ids.groupby(ids).cumcount() + 1
    return ids.where(uses == 1, ids + "~" + uses.astype("str")).tolist()


def _by_trace(table: pd.DataFrame, *columns: str) -> Callable[[int], list[np.ndarray]]:
    traces, arrays = table["trace"].to_numpy(np.int64), [table[name].to_numpy() for name in columns]
    return lambda row: [column[slice(*traces.searchsorted([row, row + 1]))] for column in arrays]
