"""From runs of words that clearly differ to the lines that a reader would quote."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.phrases.significance import Sample
from cotgraph.comparison.phrases.words import (
    IS_UNSPACED,
    LONGEST_RUN,
    NUMBER,
    OPENING,
    Phrase,
    Words,
    has_content,
    words_of,
)

LONGEST_PHRASE = 24
# A run grows for as long as it keeps this share of the traces that say it.
SHARE_TO_GROW = 0.75
EXAMPLES_READ = 40
LONGEST_EXAMPLE = 300
# Nobody would end a quotation on these.
_DANGLING = frozenset([NUMBER, *"a an and as at by for from in of on or that the to with".split()])


@dataclass(frozen=True)
class Quote:
    """A phrase, and who says it. `says_more` marks the traces of the side that says it more."""

    phrase: Phrase
    words: Words
    sample: Sample
    says_more: NDArray[np.bool_]
    prompts: pd.DataFrame

    @cached_property
    def _positions(self) -> Integers:
        return self.words.find(self.phrase)

    @cached_property
    def counts(self) -> Integers:
        """For each trace, its sentences that have the phrase."""
        sentences = np.unique(self.words.sentences[self._positions])
        return np.bincount(self.words.traces[sentences], minlength=len(self.sample.rows))

    @cached_property
    def _examples(self) -> Integers:
        """Its position in some traces of the side that says it more."""
        traces = self._traces_at(self._positions)
        return _a_few(self._positions[self.says_more[traces] & (np.diff(traces, prepend=-1) > 0)])

    def _traces_at(self, positions: Integers) -> Integers:
        return self.words.traces[self.words.sentences[positions]]

    def columns(self) -> dict[str, Any]:
        """The phrase as it is mostly written, and a sentence of middling length that has it so."""
        words, written = self.words, defaultdict(list)
        for position in self._examples:
            text = words.text(words.sentences[position])
            start, end = words.span(position, len(self.phrase))
            example = text[max(0, end - LONGEST_EXAMPLE) :][:LONGEST_EXAMPLE]
            written[text[start:end]].append((len(example), example, self._traces_at(position)))
        phrase = max(written, key=lambda one: len(written[one]))
        _, example, trace = sorted(written[phrase])[len(written[phrase]) // 2]
        return {
            "phrase": phrase,
            "example": example,
            "row": self.sample.rows[trace],
            "opens_sentence": self.phrase[0] == OPENING,
            "echoes_prompt": _share_with(_said(self.phrase), self._prompts_of_sayers) > 0.5,
        }

    def is_topic(self) -> bool:
        """Whether it has a word that some of one side's questions bring with them.

        A word in most of that side's prompts is no topic, but an instruction or a hint.
        """
        more, less = (
            self._prompts(np.flatnonzero(side)) for side in (self.says_more, ~self.says_more)
        )
        return any(
            _share_with([word], self._prompts_of_sayers) > 0.5
            and _share_with([word], more) < 0.7
            and _share_with([word], less) < 0.25
            for word in filter(has_content, self.phrase)
        )

    @cached_property
    def _prompts_of_sayers(self) -> list[str]:
        return self._prompts(self._traces_at(self._examples))

    def _prompts(self, traces: Integers) -> list[str]:
        turns = self.prompts.iloc[self.sample.rows[_a_few(traces)]].fillna("").to_numpy()
        return [f" {' '.join(words_of(' '.join(prompt)))} " for prompt in turns]


class Shown:
    """The phrases that are shown for one side, so that no near-twin follows them."""

    def __init__(self, words: Words) -> None:
        self.phrases: list[Phrase] = []
        self._has_one = np.zeros(len(words.traces), bool)
        self._beside_a_long_one = np.zeros(len(words.traces) + 1, bool)

    def add(self, phrase: Phrase, sentences: Integers) -> None:
        self.phrases.append(phrase)
        self._has_one[sentences] = True
        if len(phrase) > LONGEST_RUN:  # Such as a system prompt, whose every sentence would show.
            for distance in (*range(-3, 0), *range(1, 4)):
                self._beside_a_long_one[(sentences + distance).clip(-1, len(self._has_one))] = True

    def has_twin(self, phrase: Phrase, sentences: Integers) -> bool:
        """Whether its sentences are mostly shown already, or all that it says is."""
        stems = _stems(phrase)
        return bool(
            self._has_one[sentences].mean() > 0.5
            or self._beside_a_long_one[sentences].mean() > 0.95
            or any(stems <= other or other <= stems for other in map(_stems, self.phrases))
        )


def _stems(phrase: Phrase) -> set[str]:
    return {word.partition("'")[0][:6] for word in phrase if has_content(word)}


def _said(phrase: Phrase) -> Phrase:
    return phrase[phrase[0] == OPENING :]


def _a_few(values: Integers) -> Integers:
    return np.random.default_rng(0).permutation(values)[:EXAMPLES_READ]


def _share_with(phrase: Any, prompts: list[str]) -> float:
    return float(np.mean([f" {' '.join(phrase)} " in prompt for prompt in prompts]))


def grown(run: Phrase, words: Words, says_more: NDArray[np.bool_]) -> Phrase:
    """The run with the words that mostly stand beside it."""
    traces_at, numbers = words.traces[words.sentences], np.append(words.numbers, 0)
    starts = words.find(run)
    starts, length = starts[says_more[traces_at[starts]]], len(run)
    needed = SHARE_TO_GROW * len(np.unique(traces_at[starts]))
    while length < LONGEST_PHRASE:
        sides = [(numbers[starts + length], 0)]
        if numbers[starts[0]]:
            sides.append((numbers[starts - 1], -1))
        options = []
        for beside, shift in sides:
            if beside.any():
                staying = starts[beside == np.bincount(beside[beside > 0]).argmax()]
                options.append((len(np.unique(traces_at[staying])), shift, staying + shift))
        sayers, _, longer = max(options, key=lambda option: option[:2], default=(0, 0, starts))
        if sayers < needed:
            break
        starts, length = longer, length + 1
    return _trimmed(words.at(starts[0], length))


def _trimmed(phrase: Phrase) -> Phrase:
    while phrase[-1] in _DANGLING:
        phrase = phrase[:-1]
    # Where a phrase stands matters only for a short one, such as "First".
    while phrase[0] == NUMBER or (
        phrase[0] == OPENING and (len(phrase) > 3 or phrase[1] == NUMBER)
    ):
        phrase = phrase[1:]
    return phrase


def is_quotable(phrase: Phrase) -> bool:
    """One character of a script without spaces is seldom a word."""
    first, *others = _said(phrase)
    return bool(others) or not IS_UNSPACED(first)


def gaps(share: Floats, other: Floats) -> Floats:
    """Cohen's h, by which 30% against none counts for more than 80% against 50%."""
    return np.asarray(
        2 * np.abs(np.arcsin(np.sqrt(share.clip(0, 1))) - np.arcsin(np.sqrt(other.clip(0, 1))))
    )
