"""Loops: long stretches of a text that are nearly all repetition.

A stretch that repeats word for word is a loop wherever it stands. One that repeats with other
numbers may be a table or an enumeration, so it is a loop only if it never comes to an end.
Letter case, punctuation and invisible characters count for nothing, since a model that is
rewarded against loops would learn to vary them. Lengths are in tokens, roughly counted.
"""

import re
from typing import NamedTuple

import numpy as np

from cotgraph.arrays import Integers
from cotgraph.text.markers import masked
from cotgraph.text.repeats import (
    LARGEST_GRID,
    NEARLY_ALL,
    Flags,
    Repeats,
    Stretch,
    last_stretch,
    stretches,
)
from cotgraph.text.words import (
    ANY_NUMBER,
    INVISIBLE,
    MARKER,
    Symbols,
    are_words,
    plain_codes,
    split_words,
)

LONG = 500
# A text that ends while it repeats itself word for word was cut off there, so less is proof.
LONG_AT_THE_END = 200
# So is less again, if it is a few words said many times over.
LONG_FOR_A_PHRASE, MANY_TIMES = 100, 16
# Nobody can tell whether a listing will end. After so many tokens we take it that it won't: soon
# if only its numbers change, and much later if its rows differ as real calculations do.
ENDLESS_COUNTING, ENDLESS_WORK = 1600, 13_000
# Rows that calculate anything have more numbers than this share of their symbols.
FEW_NUMBERS = 0.1

_LAST_MARKS = re.compile(r"[.。!！)\]}]{1,3}\Z")
_LAST_ROWS = 300


class Loop(NamedTuple):
    """Offsets in the text. `text[start:first_copy_end]` is said about `copies` times."""

    start: int
    end: int
    first_copy_end: int
    copies: int


class Repetition(NamedTuple):
    word_starts: Integers
    symbols: Symbols
    repeated: Flags
    """For each symbol: whether it lies in a long run that was said at least twice before."""
    loops: list[Loop]

    def is_copy(self, start: int, end: int) -> bool:
        """Whether these characters lie in a loop, after its first copy."""
        return any(loop.first_copy_end <= start and end <= loop.end for loop in self.loops)


def words_and_symbols(text: str) -> tuple[Integers, Symbols]:
    """The offset of each word that the model wrote, and the symbols in which loops are sought."""
    return split_words(plain_codes(masked(text)), signs=False)


def find_repetition(text: str) -> Repetition:
    """The words and symbols of a text, which symbols are repeated, and its loops, in order."""
    word_starts, symbols = words_and_symbols(text)
    patterns = Repeats(symbols.patterns, symbols.tokens)
    repeated, loops = patterns.repeated, []
    if repeated.any():  # What repeats word for word repeats as a pattern too.
        wordings = Repeats(symbols.wordings, symbols.tokens)
        repeated, offsets, floor = wordings.repeated.copy(), np.append(symbols.starts, len(text)), 0
        for stretch in _looping(wordings, patterns, text):
            inside = slice(stretch.first, stretch.stop)
            repeated[inside] |= stretch.repeats.repeated[inside]
            loops.append(_placed(stretch, floor, offsets, word_starts))
            floor = stretch.stop
    return Repetition(word_starts, symbols, repeated, loops)


def is_looping(wordings: Repeats, patterns: Repeats) -> bool:
    """Whether a text that is still being written is now in a loop."""
    if (exact := last_stretch(wordings, LONG)) and _is_stuck(exact, patterns):
        return True
    is_a_grid = exact and not are_words(patterns.symbols[exact.first :]).any()
    varied = last_stretch(patterns, LONG)
    return varied is not None and _is_endless(
        varied, LARGEST_GRID if is_a_grid else ENDLESS_COUNTING
    )


def _looping(wordings: Repeats, patterns: Repeats, text: str) -> list[Stretch]:
    """The stretches that are loops, in order, with those that overlap joined."""
    if patterns.tokens @ patterns.repeated < NEARLY_ALL * LONG_FOR_A_PHRASE:
        return []
    found = [
        *(one for one in stretches(wordings, LONG) if _is_stuck(one, patterns)),
        *(one for one in stretches(wordings, LONG_FOR_A_PHRASE) if _is_a_phrase(one, patterns)),
        # A listing that did end gets more patience than one that is still being written.
        *(one for one in stretches(patterns, LONG) if _is_endless(one, 3 * ENDLESS_COUNTING)),
        *filter(None, [_unended(wordings, patterns, text)]),
    ]
    joined: list[Stretch] = []
    for one in sorted(found, key=lambda stretch: stretch.first):
        if not joined or one.first >= joined[-1].stop:
            joined.append(one)
        elif one.stop > joined[-1].stop:
            joined[-1] = Stretch(max(one, joined[-1], key=len).repeats, joined[-1].first, one.stop)
    return joined


def _is_stuck(stretch: Stretch, patterns: Repeats) -> bool:
    """A third draft, with a line changed, is still work. A third exact copy is not."""
    return not stretch.is_listing(patterns) and stretch.goes_round(1 if stretch.is_exact else 2)


def _is_a_phrase(stretch: Stretch, patterns: Repeats) -> bool:
    """Mostly words, so that a rule, a repeating decimal or a long product is none."""
    return (
        are_words(patterns.symbols[stretch.first : stretch.stop]).mean() >= 0.5
        and len(stretch) >= MANY_TIMES * stretch.period
        and stretch.is_exact
        and not stretch.is_listing(patterns)
    )


def _is_endless(stretch: Stretch, patience: int) -> bool:
    """Whether a stretch of patterns is too long to be a listing that anybody needs."""
    if stretch.tokens < patience or not stretch.goes_round():
        return False
    numbers = stretch.repeats.symbols[stretch.first : stretch.stop] == ANY_NUMBER
    only_counts = numbers.mean() < FEW_NUMBERS or stretch.last(patience).is_exact
    return bool(only_counts) or stretch.tokens >= ENDLESS_WORK


def _unended(wordings: Repeats, patterns: Repeats, text: str) -> Stretch | None:
    """The loop that a text is still in when it stops."""
    ending = masked(text).rstrip(f" \t\r\n{MARKER}{INVISIBLE}")[-_LAST_ROWS:]
    last = ending[-1:]
    # A mark that the rows lack rounds the text off, and nothing need follow a table's last row.
    marks = _LAST_MARKS.search(ending)
    is_rounded_off = last == "|" or (marks is not None and marks[0] not in ending[:-1])

    def breaks_off(stretch: Stretch) -> bool:
        goes_on = stretch.goes_on_to_something_new(may_end_in_half_a_word=last.isalnum())
        return stretch.goes_round() and not goes_on

    exact = last_stretch(wordings, LONG_AT_THE_END)
    if exact and breaks_off(exact) and not exact.is_listing(patterns):
        return exact
    varied = last_stretch(patterns, LONG)
    return varied if varied and not is_rounded_off and breaks_off(varied) else None


def _placed(stretch: Stretch, floor: int, offsets: Integers, word_starts: Integers) -> Loop:
    start, period, stop = stretch.first_copy(floor), stretch.period, stretch.stop
    # Begin on a word, and not on the end of one that the text before the loop shares with it.
    next_words = word_starts[word_starts.searchsorted(offsets[start]) :]
    if len(next_words) and next_words[0] < offsets[min(start + period, stop)]:
        start = int(offsets.searchsorted(next_words[0]))
    begins, ends, copy_ends = offsets[[start, stop, min(start + period, stop)]].tolist()
    return Loop(begins, ends, copy_ends, max(2, round((stop - start) / period)))
