"""What the text track finds in many traces, as tables: sentences, loops and first answers."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

from cotgraph.answers.first import FirstAnswer, first_answer
from cotgraph.arrays import Integers, Spans
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.loops import Loop, find_repetition
from cotgraph.text.parts import end_of_thinking
from cotgraph.text.repeats import Flags
from cotgraph.text.sentences import split_sentences

COLUMNS = ("tallies", "sentences", "loops", "answers")
TALLIES = (
    *("words", "characters", "repeated_characters", "loop_start"),
    *("thinking_words", "words_after_answer", "words_after_check", "answer_start"),
)
_NO_ANSWER = (-1, -1, -1, -1)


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
    wordings, thoughts = [one.wordings for one in found], [one.thoughts for one in found]
    traces = np.arange(len(found)).repeat([len(one) for one in wordings])
    places = _stacked([one.sentences for one in found], np.int32, 3)
    sentences = _table(np.column_stack([traces, places]), "step", "start", "end").assign(
        kind=_stacked(classifier.classify(wordings, questions, thoughts), np.int8),
        repeated=_stacked([one.repeated for one in found], bool),
    )
    tallies = _stacked([one.tallies for one in found], np.float32, len(TALLIES))
    loops = [(at, *loop) for at, one in enumerate(found) for loop in one.loops]
    answered = [(at, one.answer) for at, one in enumerate(found) if one.answer]
    answers = _table([(at, one.start, one.end) for at, one in answered], "start", "end")
    return Annotations(
        tuple(classifier.kinds),
        pd.DataFrame(tallies, columns=TALLIES),
        sentences,
        _table(loops, *Loop._fields),
        answers.assign(answer=pd.array([one.answer for _, one in answered], "str")),
    )


class _Trace(NamedTuple):
    tallies: NDArray[np.float32]
    sentences: Spans
    wordings: list[str]
    repeated: Flags
    thoughts: int
    """How many of the sentences come before the end of the thinking."""
    loops: list[Loop]
    answer: FirstAnswer | None


def _read(question: str, text: str, steps: Spans, is_all_thinking: bool) -> _Trace:
    found, sentences = find_repetition(text), split_sentences(text, steps)
    _, starts, ends = sentences.T
    spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
    answer = None if is_all_thinking else first_answer(text, question, spans, found)

    so_far = np.zeros((3, len(text) + 1), np.int32)
    _count(found.word_starts, found.symbols.starts, found.symbols.lengths, found.repeated, so_far)
    _, characters, repeated = so_far.take(ends, axis=1) - so_far.take(starts, axis=1)
    tallies = np.full((len(steps), len(TALLIES)), np.nan, np.float32)
    loops = np.array(found.loops, np.int32).reshape(-1, len(Loop._fields))
    _tally(
        np.array(steps, np.int32, order="C"),
        so_far,
        loops,
        answer[1:] if answer else _NO_ANSWER,
        tallies,
    )

    wordings = [text[start:end] for start, end in spans]
    thoughts = bisect(spans, (end_of_thinking(text),))
    return _Trace(
        tallies, sentences, wordings, 2 * repeated > characters, thoughts, found.loops, answer
    )


@njit(cache=True, nogil=True)
def _count(
    words: Integers, symbols: Integers, lengths: Integers, repeated: Flags, so_far: Spans
) -> None:
    """Fills `so_far` with the words, characters and repeated characters before each offset."""
    for start in words:
        so_far[0, start + 1] = 1
    for at, start in enumerate(symbols):
        so_far[1, start + 1], so_far[2, start + 1] = lengths[at], lengths[at] * repeated[at]
    for counts in so_far:
        total = 0
        for at in range(len(counts)):
            counts[at] = total = total + counts[at]


@njit(cache=True, nogil=True, boundscheck=True)
def _tally(
    steps: Spans, so_far: Spans, loops: Spans, answer: tuple[int, ...], out: NDArray[np.float32]
) -> None:
    """Fills a row of `TALLIES` for each step."""
    words, characters, repeated = so_far[0], so_far[1], so_far[2]
    answer_start, answer_end, check_end, thinking_end = answer
    for at, (start, end) in enumerate(steps):
        out[at, 0] = words[end] - words[start]
        # A step reaches to the next, so that a loop of blank lines or in a tool call counts.
        first = start if at else 0
        last = steps[at + 1, 0] if at + 1 < len(steps) else len(words) - 1
        out[at, 1] = characters[last] - characters[first]
        out[at, 2] = repeated[last] - repeated[first]
        for loop_start, loop_end, _, _ in loops:
            if first < loop_end and loop_start < last:
                out[at, 3] = max(first, loop_start)
                break
        if answer_end < 0:
            continue
        stop = min(end, thinking_end)
        for column, since in enumerate((0, answer_end, check_end)):
            out[at, 4 + column] = words[stop] - words[min(max(start, since), stop)]
        if start < answer_end and answer_start < end:
            out[at, 7] = answer_start


def _stacked(arrays: Sequence[NDArray[Any]], dtype: type, *width: int) -> NDArray[Any]:
    return np.concatenate([np.empty((0, *width), dtype), *arrays], dtype=dtype)


def _table(rows: Any, *columns: str) -> pd.DataFrame:
    """Whole numbers, of which the first in each row is its trace."""
    names = ["trace", *columns]
    return pd.DataFrame(np.array(rows, np.int32).reshape(-1, len(names)), columns=names)
