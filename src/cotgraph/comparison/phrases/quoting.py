"""From runs of words that clearly differ to the lines that a reader would quote."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cotgraph.arrays import Integers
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


class Quote:
    """A run, grown to a phrase. `says_more` marks the traces of the side that says it more."""

    def __init__(self, run: Phrase, words: Words, says_more: NDArray[np.bool_]) -> None:
        self.phrase, self.words, self.says_more = _grown(run, words, says_more), words, says_more
        positions = words.find(self.phrase)
        sentences, traces = np.unique(words.sentences[positions]), words.traces_at(positions)
        self.counts = np.bincount(words.traces[sentences], minlength=len(words.rows))
        """For each trace, its sentences that have the phrase."""
        self._examples = _a_few(positions[says_more[traces] & (np.diff(traces, prepend=-1) > 0)])

    def columns(self) -> dict[str, Any]:
        """The phrase as it is mostly written, and a sentence of middling length that has it so."""
        words, written = self.words, defaultdict(list)
        for position in self._examples:
            text = words.text(words.sentences[position])
            start, end = words.span(position, len(self.phrase))
            example = text[max(0, end - LONGEST_EXAMPLE) :][:LONGEST_EXAMPLE]
            written[text[start:end]].append((len(example), example, words.traces_at(position)))
        phrase = max(written, key=lambda one: len(written[one]))
        _, example, trace = sorted(written[phrase])[len(written[phrase]) // 2]
        return {
            "phrase": phrase,
            "example": example,
            "trace_id": words.table["trace_id"].iloc[words.rows[trace]],
            "opens_sentence": self.phrase[0] == OPENING,
            "echoes_prompt": _share_with(_said(self.phrase), self._prompts_of_sayers) > 0.5,
        }

    def is_quotable(self) -> bool:
        """One character of a script without spaces is seldom a word."""
        first, *others = _said(self.phrase)
        return bool(others) or not IS_UNSPACED(first)

    def is_topic(self) -> bool:
        """Whether it has a word that some of one side's questions bring with them.

        A word in most of that side's prompts is no topic, but an instruction or a hint.
        """
        more, less = (self._prompts(np.flatnonzero(self.says_more == side)) for side in (1, 0))
        return any(
            _share_with([word], self._prompts_of_sayers) > 0.5
            and _share_with([word], more) < 0.7
            and _share_with([word], less) < 0.25
            for word in filter(has_content, self.phrase)
        )

    @cached_property
    def _prompts_of_sayers(self) -> list[str]:
        return self._prompts(self.words.traces_at(self._examples))

    def _prompts(self, traces: Integers) -> list[str]:
        prompts = self.words.table.filter(["question", "earlier_turns"])
        turns = prompts.iloc[self.words.rows[_a_few(traces)]].fillna("").to_numpy()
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


def _grown(run: Phrase, words: Words, says_more: NDArray[np.bool_]) -> Phrase:
    """The run with the words that mostly stand beside it."""
    starts, numbers = words.find(run), np.append(words.numbers, 0)
    starts, length = starts[says_more[words.traces_at(starts)]], len(run)
    needed = SHARE_TO_GROW * len(np.unique(words.traces_at(starts)))
    while length < LONGEST_PHRASE:
        sides = [(numbers[starts + length], 0)]
        if numbers[starts[0]]:
            sides.append((numbers[starts - 1], -1))
        options = []
        for beside, shift in sides:
            if beside.any():
                staying = starts[beside == np.bincount(beside[beside > 0]).argmax()]
                options.append((len(np.unique(words.traces_at(staying))), shift, staying + shift))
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
