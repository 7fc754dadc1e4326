"""What the text track finds in many traces, as tables: sentences, loops and first answers."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.answers.first import first_statement
from cotgraph.arrays import Integers
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.loops import Repetition, find_repetition
from cotgraph.text.sentences import split_sentences

Spans = NDArray[np.int32]

COLUMNS = {
    "tallies": ("words", "repeated_words", "words_after_answer", "answer_start", "loop_start"),
    "sentences": ("trace", "step", "start", "end", "kind", "repeated"),
    "loops": ("trace", "start", "end", "first_copy_end", "copies"),
    "answers": ("trace", "start", "end"),
}


@dataclass(frozen=True)
class Annotations:
    """`trace` counts the traces from 0, and offsets are in characters of that trace's text."""

    kinds: tuple[str, ...]
    tallies: pd.DataFrame
    """A row for each step: its `words`, `repeated_words`, `words_after_answer` (NaN if the trace
    has no answer), and `answer_start` and `loop_start`, which are NaN if it holds no such thing."""
    sentences: pd.DataFrame
    """`trace`, `step`, `start`, `end`, `kind` (an index into `kinds`, or -1) and `repeated`."""
    loops: pd.DataFrame
    """`trace`, `start`, `end`, `first_copy_end` and `copies`."""
    answers: pd.DataFrame
    """`trace`, and the `start` and `end` of the first statement of its final answer."""

    @classmethod
    def joined(cls, pieces: Sequence[Self], traces: Sequence[int]) -> Self:
        """End to end. `traces` says how many each piece has."""
        firsts = np.cumsum([0, *traces[:-1]], dtype=np.int32)

        def shifted(name: str) -> Iterator[pd.DataFrame]:
            for piece, first in zip(pieces, firsts, strict=True):
                table = getattr(piece, name)
                yield table.assign(trace=table["trace"] + first) if "trace" in table else table

        tables = {name: pd.concat(shifted(name), ignore_index=True) for name in COLUMNS}
        if len({piece.kinds for piece in pieces}) > 1:
            tables["sentences"]["kind"] = np.int8(-1)
            return cls((), **tables)
        return cls(pieces[0].kinds, **tables)

    def kind_counts(self, offsets: Integers) -> Integers:
        """(steps, kinds): each step's sentences of each kind."""
        known = self.sentences[self.sentences["kind"] >= 0]
        steps = offsets[known["trace"]] + known["step"].to_numpy()
        shape = (int(offsets[-1]), len(self.kinds))
        cells = steps * len(self.kinds) + known["kind"].to_numpy()
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def annotate(
    questions: Sequence[str],
    texts: Sequence[str],
    steps: Sequence[Spans],
    classifier: KindClassifier,
    all_thinking: NDArray[np.bool_],
) -> Annotations:
    """Run the text track over traces whose steps are known.

    Those that are `all_thinking` were cut off before any marker, and so have no answer.
    """
    repetitions = list(map(find_repetition, texts))
    loops = _table(
        "loops",
        [(trace, *astuple(loop)) for trace, own in enumerate(repetitions) for loop in own.loops],
    )
    stated = (
        (trace, first_statement(texts[trace], questions[trace]))
        for trace in np.flatnonzero(~all_thinking).tolist()
    )
    # What only a loop's later copy gives is not an answer, but the place where the text broke off.
    answers = _table(
        "answers",
        [(at, *span) for at, span in stated if span and not repetitions[at].is_copy(*span)],
    )
    sentences = list(map(split_sentences, texts, steps))
    wordings = [
        [text[start:end] for _, start, end in own.tolist()]
        for text, own in zip(texts, sentences, strict=True)
    ]
    words = _Words(texts, repetitions)
    owners, places = _owners(sentences), _stacked(sentences, np.int32, 3)
    counts, said_before = words.count(places[:, 1:] + words.origins[owners, None])
    kinds = _stacked(classifier.classify(wordings, questions), np.int8)
    return Annotations(
        tuple(classifier.kinds),
        tallies=_tallies(words, steps, loops, answers),
        sentences=_columns("sentences", [owners, *places.T, kinds, 2 * said_before > counts]),
        loops=loops,
        answers=answers,
    )


class _Words:
    """The words of some texts, laid end to end so that one search serves them all."""

    def __init__(self, texts: Sequence[str], repetitions: Sequence[Repetition]) -> None:
        self.origins = np.cumsum([0, *map(len, texts)])
        starts = [own.word_starts for own in repetitions]
        self._starts = _stacked(starts, np.int64) + self.origins[_owners(starts)]
        self._repeated = np.append(
            0, _stacked([own.repeated for own in repetitions], bool)
        ).cumsum()

    def count(self, spans: Integers) -> tuple[Integers, Integers]:
        """For each span, its words and how many of them are repeated."""
        firsts, lasts = self._starts.searchsorted(spans.T)
        return lasts - firsts, self._repeated[lasts] - self._repeated[firsts]


def _tallies(
    words: _Words, steps: Sequence[Spans], loops: pd.DataFrame, answers: pd.DataFrame
) -> pd.DataFrame:
    owners = _owners(steps)
    spans, origins = _stacked(steps, np.int32, 2), words.origins[owners, None]
    by_trace = np.full((len(steps), 2), -1)
    by_trace[answers["trace"]] = answers[["start", "end"]]
    answer_start, answer_end = by_trace[owners].T
    after, _ = words.count(np.maximum(spans, answer_end[:, None]) + origins)
    holds_answer = (spans[:, 0] < answer_end) & (spans[:, 1] > answer_start)

    loop_start = np.full(len(spans), np.nan)
    starts, ends = (spans + origins).T.copy()
    for trace, start, end, *_ in loops.to_numpy()[::-1]:
        first = ends.searchsorted(words.origins[trace] + start, side="right")
        inside = slice(first, starts.searchsorted(words.origins[trace] + end))
        loop_start[inside] = np.maximum(spans[inside, 0], start)
    columns = [
        *words.count(spans + origins),
        np.where(answer_end >= 0, after, np.nan),
        np.where(holds_answer, answer_start, np.nan),
        loop_start,
    ]
    return _columns("tallies", np.array(columns, np.float32))


def _owners(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int32]:
    """For each row of the stacked arrays, which of them it is from."""
    return np.repeat(np.arange(len(arrays), dtype=np.int32), np.fromiter(map(len, arrays), int))


def _stacked(arrays: Sequence[NDArray[Any]], dtype: type, *width: int) -> NDArray[Any]:
    return np.concatenate([np.empty((0, *width), dtype), *arrays], dtype=dtype)


def _table(name: str, rows: Sequence[Sequence[int]]) -> pd.DataFrame:
    return _columns(name, np.array(rows, np.int32).reshape(-1, len(COLUMNS[name])).T)


def _columns(name: str, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(COLUMNS[name], columns, strict=True)))
