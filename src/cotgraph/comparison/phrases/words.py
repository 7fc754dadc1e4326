"""Some traces' sentences as numbered words, and the runs of words that recur in them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from cotgraph.arrays import Integers
from cotgraph.metrics.split import SplitTraces
from cotgraph.options import PartChoice

Phrase = tuple[str, ...]

OPENING = "^"  # Stands before each sentence, as if it were a word.
NUMBER = "#"
LONGEST_RUN = 4

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_VOWEL_SIGNS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_LETTERS = rf"[^\W\d_{_UNSPACED}]++"
WORD = re.compile(
    rf"\\?{_LETTERS}(?:['’]{_LETTERS}|[{_VOWEL_SIGNS}]++(?:{_LETTERS})?)*+"
    rf"|\d++(?:[.,]\d++)*+|[{_UNSPACED}{_EMOJI}—]"
)
IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_FUNCTION_WORDS = frozenset(
    """
    about after all also am an and any are aren't as at be because been before being between both
    but by can could did do does doesn't don't down each either for from get gets got had has have
    having he her here here's him his how i'd i'll i'm i've if in into is isn't it it's its let
    let's me more my no nor not now of off on one onto or other our out over own per same shall
    she should since so some such than that that's the their them then there there's these they
    they're this those through to too two under up us very was we we'll we're we've were what when
    where whether which while who whose will with would you your
    come comes give gives go goes going just like make makes mean means take takes use used using
    """.split()
)


def spelling(word: str) -> str:
    """The form under which a word is counted."""
    if word[0].isdigit():
        return NUMBER
    return unicodedata.normalize("NFC", word.lower().replace("’", "'"))


def words_of(text: str) -> Phrase:
    return tuple(map(spelling, WORD.findall(text)))


def has_content(word: str) -> bool:
    """Whether a word says something by itself. A variable's letter does not."""
    is_letter = len(word) == 1 and word.isalpha() and not IS_UNSPACED(word)
    return not (is_letter or word in _FUNCTION_WORDS or word in (OPENING, NUMBER))


def sentences_in(source: SplitTraces, part: PartChoice) -> pd.DataFrame:
    """The `trace`, `start` and `end` of each sentence of that part."""
    is_inside = source.in_part(part)[source.sentence_steps()]
    return source.annotations.sentences.loc[is_inside, ["trace", "start", "end"]]


class Words:
    """The words of some traces, end to end.

    A sentence counts once in its trace, whatever its numbers, so that a loop counts once.
    """

    def __init__(self, source: SplitTraces, rows: Integers, part: PartChoice) -> None:
        self.table, self.rows = source.traces, rows
        self._texts = source.traces["text"].array
        self._numbers: dict[str, int] = defaultdict(count(1).__next__, {OPENING: 0})
        found = list(self._distinct_sentences(sentences_in(source, part)))
        self.spellings = list(self._numbers)
        places = np.array([place for place, _ in found], np.int64).reshape(-1, 3)
        self.traces: Integers = places[:, 0]
        """For each sentence, its trace's place in `rows`."""
        self.spans = places[:, 1:]
        self.numbers = np.fromiter(chain.from_iterable(words for _, words in found), np.int32)
        self.sentences: Integers = np.cumsum(self.numbers == 0) - 1
        """For each word."""
        self.lengths = np.bincount(self.traces[self.sentences], minlength=len(rows))

    def traces_at(self, positions: Integers) -> Integers:
        return self.traces[self.sentences[positions]]

    def _distinct_sentences(
        self, sentences: pd.DataFrame
    ) -> Iterator[tuple[tuple[int, int, int], tuple[int, ...]]]:
        spans = sentences[["start", "end"]].to_numpy()
        number_of = cache(lambda word: self._numbers[spelling(word)])
        ends = sentences["trace"].to_numpy().searchsorted([self.rows, self.rows + 1])
        for trace, (row, first, last) in enumerate(zip(self.rows, *ends, strict=True)):
            text, said = self._texts[row], set()
            for start, end in spans[first:last].tolist():
                words = (0, *map(number_of, WORD.findall(text, start, end)))
                if words not in said:
                    said.add(words)
                    yield (trace, start, end), words

    def text(self, sentence: int) -> str:
        start, end = self.spans[sentence]
        return str(self._texts[self.rows[self.traces[sentence]]][start:end])

    def span(self, position: int, length: int) -> tuple[int, int]:
        """Where a phrase stands in the text of its sentence."""
        sentence = self.sentences[position]
        first = position - self.sentences.searchsorted(sentence) - 1  # -1 is the opening.
        found = list(WORD.finditer(self.text(sentence)))
        return found[max(first, 0)].start(), found[first + length - 1].end()

    def at(self, position: int, length: int) -> Phrase:
        return tuple(self.spellings[number] for number in self.numbers[position:][:length])

    def find(self, phrase: Sequence[str]) -> Integers:
        """The positions at which a phrase begins."""
        first, *others = (self._numbers.get(word, -1) for word in phrase)
        positions = np.flatnonzero(self.numbers[: len(self.numbers) - len(others)] == first)
        for offset, number in enumerate(others, 1):
            positions = positions[self.numbers[positions + offset] == number]
        return positions

    def runs(self, questions: Integers, fewest: int) -> tuple[Any, Integers, Integers]:
        """The runs of a few words that have content, and are said on `fewest` questions or more.

        They come as a sparse (sentences, runs) of ones, a position of each, and their lengths.
        """
        numbers, size = np.append(self.numbers, 0), len(self.spellings)
        is_content = np.array([has_content(word) for word in self.spellings])[numbers]
        question_at = questions[self.traces][self.sentences]
        starts = np.arange(len(self.numbers))
        runs, has_any = np.zeros(len(starts), np.int64), np.zeros(len(starts), bool)
        found, total = [], 0
        # Only a run that recurs is made longer, which leaves few to count.
        for length in range(1, LONGEST_RUN + 1):
            last = starts + length - 1
            runs = pd.factorize(runs * size + numbers[last])[0]
            recurs = (_distinct(question_at[starts], runs) >= fewest)[runs]
            has_any |= is_content[last]
            counted = recurs & has_any
            columns, distinct = pd.factorize(runs[counted])
            examples = np.empty(len(distinct), np.int64)
            examples[columns] = starts[counted]
            lengths = np.full(len(distinct), length)
            found.append((self.sentences[starts[counted]], columns + total, examples, lengths))
            total += len(distinct)
            goes_on = recurs & (numbers[last + 1] != 0)
            starts, runs, has_any = starts[goes_on], runs[goes_on], has_any[goes_on]
        rows, columns, examples, lengths = map(np.concatenate, zip(*found, strict=True))
        ones = np.ones(len(rows), np.float32)
        matrix = csc_array((ones, (rows, columns)), (len(self.traces), total))
        matrix.data[:] = 1
        return matrix, examples, lengths


def _distinct(values: Integers, keys: Integers) -> Integers:
    """For each key from 0, how many different values go with it."""
    size = values.max(initial=0) + 1
    return np.bincount(pd.unique(keys * size + values) // size)


def summing(keys: Integers, size: int) -> Any:
    """A sparse matrix that, from the left, adds up the rows of each key."""
    ones = np.ones(len(keys), np.float32)
    return csr_array((ones, (keys, np.arange(len(keys)))), (size, len(keys)))
