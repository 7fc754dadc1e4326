"""What the text track finds in many traces, as tables: sentences, loops and first answers."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.answers.first import FirstAnswer, first_answer
from cotgraph.arrays import Floats, Integers
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.loops import Repetition, find_repetition
from cotgraph.text.parts import end_of_thinking
from cotgraph.text.sentences import split_sentences

Spans = NDArray[np.int32]

COLUMNS = {
    "tallies": (
        *("words", "characters", "repeated_characters", "loop_start"),
        *("thinking_words", "words_after_answer", "words_after_check", "answer_start"),
    ),
    "sentences": ("trace", "step", "start", "end", "kind", "repeated"),
    "loops": ("trace", "start", "end", "first_copy_end", "copies"),
    "answers": ("trace", "start", "end", "answer"),
}


@dataclass(frozen=True)
class Annotations:
    """`trace` counts the traces from 0, and offsets are in characters of that trace's text."""

    kinds: tuple[str, ...]
    tallies: pd.DataFrame
    """A row for each step. Its `characters` are those in which repetition is sought, up to the
    next step. Its `thinking_words`, and those of them after the answer and after its check, are
    NaN if the trace has no answer; so are `loop_start` and `answer_start` if it holds neither."""
    sentences: pd.DataFrame
    """`trace`, `step`, `start`, `end`, `kind` (an index into `kinds`, or -1) and `repeated`."""
    loops: pd.DataFrame
    """`trace`, `start`, `end`, `first_copy_end` and `copies`."""
    answers: pd.DataFrame
    """`trace`, its final `answer`, and the `start` and `end` of the first statement of that."""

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
    """The annotations of traces whose steps are known.

    Those that are `all_thinking` were cut off before any marker, and so have no answer.
    """
    found = list(map(_read, questions, texts, steps, all_thinking))
    loops = [(at, *astuple(loop)) for at, one in enumerate(found) for loop in one.repetition.loops]
    answered = [(at, one.answer) for at, one in enumerate(found) if one.answer]
    answers = _table("answers", [(at, one.start, one.end) for at, one in answered])

    counter = _Counter(texts, [one.repetition for one in found])
    sentences = [one.sentences for one in found]
    traces, places = _traces_of(sentences), _stacked(sentences, np.int32, 3)
    characters, repeated = counter.characters(traces, places[:, 1:])
    wordings, thoughts = [one.wordings for one in found], [one.thoughts for one in found]
    kinds = _stacked(classifier.classify(wordings, questions, thoughts), np.int8)
    return Annotations(
        tuple(classifier.kinds),
        tallies=_tallies(counter, steps, loops, answered),
        sentences=_columns("sentences", [traces, *places.T, kinds, 2 * repeated > characters]),
        loops=_table("loops", loops),
        answers=answers.assign(answer=pd.array([one.answer for _, one in answered], "str")),
    )


class _Trace(NamedTuple):
    repetition: Repetition
    sentences: Spans
    wordings: list[str]
    thoughts: int
    """How many of the sentences come before the end of the thinking."""
    answer: FirstAnswer | None


def _read(question: str, text: str, steps: Spans, is_all_thinking: bool) -> _Trace:
    repetition, sentences = find_repetition(text), split_sentences(text, steps)
    spans = [(start, end) for _, start, end in sentences.tolist()]
    answer = None if is_all_thinking else first_answer(text, question, spans, repetition)
    wordings = [text[start:end] for start, end in spans]
    return _Trace(repetition, sentences, wordings, bisect(spans, (end_of_thinking(text),)), answer)


class _Counter:
    """Counts within spans of many texts, which lie end to end so that one search serves all.

    Counting in each short trace apart makes the whole text track slower by about a sixth.
    """

    def __init__(self, texts: Sequence[str], found: Sequence[Repetition]) -> None:
        self.origins = np.cumsum([0, *map(len, texts)])
        self._words = self._laid_out([one.word_starts for one in found])
        self._symbols = self._laid_out([one.symbol_starts for one in found])
        lengths = _stacked([one.symbol_lengths for one in found], np.int64)
        repeated = lengths * _stacked([one.repeated for one in found], bool)
        self._so_far = np.pad([lengths, repeated], [(0, 0), (1, 0)]).cumsum(axis=1)

    def words(self, traces: NDArray[np.int32], spans: NDArray[Any]) -> Integers:
        firsts, lasts = self._words.searchsorted(spans.T + self.origins[traces])
        return np.asarray(lasts - firsts)

    def characters(self, traces: NDArray[np.int32], spans: NDArray[Any]) -> Integers:
        """(2, spans): the characters of the symbols, and of those that are repeated."""
        firsts, lasts = self._symbols.searchsorted(spans.T + self.origins[traces])
        return np.asarray(self._so_far[:, lasts] - self._so_far[:, firsts])

    def _laid_out(self, offsets: Sequence[Integers]) -> Integers:
        return np.asarray(_stacked(offsets, np.int64) + self.origins[_traces_of(offsets)])


def _tallies(
    counter: _Counter,
    steps: Sequence[Spans],
    loops: Sequence[Sequence[int]],
    answers: Sequence[tuple[int, FirstAnswer]],
) -> pd.DataFrame:
    traces, spans = _traces_of(steps), _stacked(steps, np.int32, 2)
    # A step reaches to the next, so that a loop of blank lines or in a tool call counts for one.
    is_first = np.diff(traces, prepend=-1) > 0
    starts = np.where(is_first, 0, spans[:, 0])
    ends = np.where(np.roll(is_first, -1), np.diff(counter.origins)[traces], np.roll(starts, -1))
    reaches = np.column_stack([starts, ends])
    loop_start = np.full(len(spans), np.nan)
    for trace, start, end, *_ in reversed(loops):
        rows = np.arange(*traces.searchsorted([trace, trace + 1]))
        rows = rows[(starts[rows] < end) & (ends[rows] > start)]
        loop_start[rows] = np.maximum(starts[rows], start)

    by_trace = np.full((len(steps), 4), -1)
    for trace, answer in answers:
        by_trace[trace] = answer[1:]
    answer_start, answer_end, check_end, thinking_end = by_trace[traces].T[..., None]

    def thinking_words(since: Integers | int) -> Floats:
        words = counter.words(traces, np.minimum(np.maximum(spans, since), thinking_end))
        return np.where(answer_end[:, 0] >= 0, words, np.nan)

    holds_answer = (spans[:, :1] < answer_end) & (spans[:, 1:] > answer_start)
    columns = [
        *(counter.words(traces, spans), *counter.characters(traces, reaches), loop_start),
        *map(thinking_words, (0, answer_end, check_end)),
        np.where(holds_answer, answer_start, np.nan)[:, 0],
    ]
    return _columns("tallies", np.array(columns, np.float32))


def _traces_of(arrays: Sequence[NDArray[Any]]) -> NDArray[np.int32]:
    """For each row of the stacked arrays, the trace that it is from."""
    return np.repeat(np.arange(len(arrays), dtype=np.int32), np.fromiter(map(len, arrays), int))


def _stacked(arrays: Sequence[NDArray[Any]], dtype: type, *width: int) -> NDArray[Any]:
    return np.concatenate([np.empty((0, *width), dtype), *arrays], dtype=dtype)


def _table(name: str, rows: Sequence[Sequence[int]]) -> pd.DataFrame:
    """Its columns of whole numbers."""
    columns = [column for column in COLUMNS[name] if column != "answer"]
    return pd.DataFrame(np.array(rows, np.int32).reshape(-1, len(columns)), columns=columns)


def _columns(name: str, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(COLUMNS[name], columns, strict=True)))
