"""What the text track finds in many traces, as tables: sentences, loops and first answers."""

from bisect import bisect_left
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
from cotgraph.text.loops import Loop, Repetition, find_repetition
from cotgraph.text.markers import TEXTS_IN_HAND
from cotgraph.text.parts import end_of_thinking
from cotgraph.text.repeats import Flags
from cotgraph.text.sentences import split_sentences

Tallies = NDArray[np.float32]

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
    # A few traces take each stage together, which the processor's caches make a tenth faster.
    few = (slice(at, at + TEXTS_IN_HAND) for at in range(0, len(texts), TEXTS_IN_HAND))
    found = [
        one for at in few for one in _read(questions[at], texts[at], steps[at], all_thinking[at])
    ]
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
    tallies: Tallies
    repeated: Flags
    sentences: Spans
    wordings: list[str]
    thoughts: int
    """How many of the sentences come before the end of the thinking."""
    loops: list[Loop]
    answer: FirstAnswer | None


def _read(
    questions: Sequence[str], texts: Sequence[str], steps: Sequence[Spans], all_thinking: Flags
) -> Iterator[_Trace]:
    sentences = list(map(split_sentences, texts, steps))
    repetitions = list(map(find_repetition, texts))
    answers = [
        None
        if all_thinking[at]
        else first_answer(text, questions[at], sentences[at], repetitions[at])
        for at, text in enumerate(texts)
    ]
    for at, text in enumerate(texts):
        counts = _counts(len(text), steps[at], sentences[at], repetitions[at], answers[at])
        _, starts, ends = sentences[at].T.tolist()
        wordings = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        thoughts = bisect_left(starts, end_of_thinking(text))
        yield _Trace(*counts, sentences[at], wordings, thoughts, repetitions[at].loops, answers[at])


def _counts(
    length: int, steps: Spans, sentences: Spans, found: Repetition, answer: FirstAnswer | None
) -> tuple[Tallies, Flags]:
    """A row of `TALLIES` for each step, and whether each sentence is mostly repeated."""
    tallies = np.full((len(steps), len(TALLIES)), np.nan, np.float32)
    steps, repeated = np.array(steps, np.int32, order="C"), np.empty(len(sentences), bool)
    symbols = found.symbols.starts, found.symbols.lengths, found.repeated
    loops = np.array(found.loops, np.int32).reshape(-1, len(Loop._fields))
    _count_repeats(steps, sentences, symbols, loops, length, tallies, repeated)
    _count_words(steps, found.word_starts, answer[1:] if answer else _NO_ANSWER, tallies)
    return tallies, repeated


@njit(cache=True, nogil=True)
def _count_words(steps: Spans, words: Integers, answer: tuple[int, ...], out: Tallies) -> None:
    answer_start, answer_end, check_end, thinking_end = answer
    for at in range(len(steps)):
        start, end = steps[at, 0], steps[at, 1]
        out[at, 0] = np.searchsorted(words, end) - np.searchsorted(words, start)
        if answer_end >= 0:
            stop = np.searchsorted(words, min(end, thinking_end))
            for column, since in enumerate((0, answer_end, check_end)):
                out[at, 4 + column] = max(stop - np.searchsorted(words, max(start, since)), 0)
        if start < answer_end and answer_start < end:
            out[at, 7] = answer_start


@njit(cache=True, nogil=True)
def _count_repeats(
    steps: Spans,
    sentences: Spans,
    symbols: Any,
    loops: Spans,
    length: int,
    out: Tallies,
    flags: Flags,
) -> None:
    for at in range(len(steps)):
        # A step reaches to the next, so that a loop of blank lines or in a tool call counts.
        start = steps[at, 0] if at else 0
        end = steps[at + 1, 0] if at + 1 < len(steps) else length
        out[at, 1], out[at, 2] = _characters(symbols, start, end)
        for loop in range(len(loops)):
            if start < loops[loop, 1] and loops[loop, 0] < end:
                out[at, 3] = max(start, loops[loop, 0])
                break
    for at in range(len(sentences)):
        characters, repeated = _characters(symbols, sentences[at, 1], sentences[at, 2])
        flags[at] = 2 * repeated > characters


@njit(cache=True, nogil=True)
def _characters(symbols: Any, start: int, end: int) -> tuple[int, int]:
    """The characters of the symbols that begin in this range, and of those that are repeated."""
    starts, lengths, is_repeated = symbols
    at, characters, repeated = np.searchsorted(starts, start), 0, 0
    while at < len(starts) and starts[at] < end:
        characters += lengths[at]
        repeated += lengths[at] * is_repeated[at]
        at += 1
    return characters, repeated


def _stacked(arrays: Sequence[NDArray[Any]], dtype: type, *width: int) -> NDArray[Any]:
    return np.concatenate([np.empty((0, *width), dtype), *arrays], dtype=dtype)


def _table(rows: Any, *columns: str) -> pd.DataFrame:
    """Whole numbers, of which the first in each row is its trace."""
    names = ["trace", *columns]
    return pd.DataFrame(np.array(rows, np.int32).reshape(-1, len(names)), columns=names)
