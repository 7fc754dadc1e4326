"""Traces as flat arrays of tokens, so that what follows needs no loop over sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats, Integers
from cotgraph.text.words import codes_of, split_words

END = "\0"
# A sentence *opens* with its first token, and *begins* after any of these, or a list's number.
_PREAMBLE = frozenset(
    """
    so but and okay ok alright now then wait hmm well also actually oh however first next
    therefore thus hence , - * # . : ( ) \\
    """.split()
)


@dataclass(frozen=True)
class Tokens:
    """Each trace's question and then its sentences, end to end. Each of these texts ends in END."""

    vocabulary: list[str]
    ids: Integers
    """Each token's place in the vocabulary."""
    is_capitalised: NDArray[np.bool_]
    text_lengths: Integers
    """How many tokens each text has."""
    trace_lengths: Integers
    """How many texts each trace has, its question among them."""

    @classmethod
    def of(cls, traces: Sequence[Sequence[str]], questions: Sequence[str]) -> "Tokens":
        texts = [
            text for pair in zip(questions, traces, strict=True) for text in (pair[0], *pair[1])
        ]
        joined = END.join([*texts, ""])
        if joined.count(END) > len(texts):
            joined = "".join(text.replace(END, " ") + END for text in texts)
        # So that "let's" is one token, and "we'll" is not "well".
        written = joined.replace("’", "'").replace("'ll", " will").replace("'", "")
        joined = written.replace("İ", "I").lower()  # The one letter whose lower case is longer.
        codes = codes_of(joined)
        _, symbols = split_words(codes, signs=True)
        ids, distinct = pd.factorize(symbols.wordings)
        seen_at = np.empty(len(distinct), np.int64)
        seen_at[ids] = np.arange(len(ids))
        starts, ends = np.append(symbols.starts, len(joined))[[seen_at, seen_at + 1]].tolist()
        vocabulary = [(joined[a:b].split() or ["_"])[0] for a, b in zip(starts, ends, strict=True)]
        text_lengths = np.diff(np.flatnonzero(ids == ids[-1]), prepend=-1)
        trace_lengths = np.array([len(trace) + 1 for trace in traces])
        is_capitalised = codes_of(written)[symbols.starts] != codes[symbols.starts]
        return cls(vocabulary, ids, is_capitalised, text_lengths, trace_lengths)

    @cached_property
    def text_starts(self) -> Integers:
        return np.cumsum(self.text_lengths) - self.text_lengths

    @cached_property
    def text_ends(self) -> Integers:
        """Where each text's END is."""
        return np.cumsum(self.text_lengths) - 1

    @cached_property
    def text_of_token(self) -> Integers:
        return np.repeat(np.arange(len(self.text_lengths)), self.text_lengths)

    @cached_property
    def trace_of_text(self) -> Integers:
        return np.repeat(np.arange(len(self.trace_lengths)), self.trace_lengths)

    @cached_property
    def position(self) -> Integers:
        """Each text's place in its trace. The question's is 0."""
        questions: Integers = self.trace_lengths.cumsum() - self.trace_lengths
        return np.arange(len(self.text_lengths)) - questions[self.trace_of_text]

    @cached_property
    def beginnings(self) -> Integers:
        """For each text, its first token that is no preamble, which may be its END."""
        proper = np.flatnonzero(
            self.each(lambda token: not (token in _PREAMBLE or token.isdigit()))
        )
        return proper[proper.searchsorted(self.text_starts)]

    def each(self, describe: Callable[[str], float]) -> NDArray[Any]:
        """`describe` of every token, called once for each that differs."""
        return np.array([describe(token) for token in self.vocabulary]).take(self.ids)

    def sum_by_text(self, values: NDArray[Any]) -> Floats:
        return np.add.reduceat(values, self.text_starts, dtype=np.float64)
