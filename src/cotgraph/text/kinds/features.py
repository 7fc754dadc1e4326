"""What the classifier sees of a sentence.

Its features are its terms, their pairs, and how it opens and ends. Its measures are its cues, those
of the sentences before it, its place in the trace, and how much of it the question has.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cotgraph.arrays import Floats, Integers
from cotgraph.text.kinds.tokens import END, Tokens

OTHER, NOTHING = "<other>", "<end>"
FAMILIES = ("has", "opens", "begins", "ends")
LONGEST_STEM = 7
TYPICAL_LENGTH = 8
# A cue among this many tokens after the preamble sets the tone of its sentence.
EARLY = 4
# For each sentence further from the start, the end or a cue, this much of its pull remains.
FADING = 0.7

_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")


@lru_cache(2**16)
def term_of(token: str) -> str:
    """A word's stem. All numbers are one term, and so are all variables."""
    if token == END:
        return NOTHING
    if token[0].isdigit():
        return "<number>"
    if len(token) == 1 and token in "bcdefghjklmnopqrstuvwxyz":
        return "<letter>"
    return _ENDING.sub("", token)[:LONGEST_STEM]


class Uses(NamedTuple):
    """Text i has `features[offsets[i] : offsets[i + 1]]`, each to its degree in `values`."""

    features: Integers
    values: Floats
    offsets: Integers

    def matrix(self, known: pd.Index) -> csr_array:
        """(texts, known features)."""
        columns = known.get_indexer(pd.Index(self.features, copy=False))
        cells = self.values * (columns >= 0), columns.clip(0), self.offsets
        return csr_array(cells, (len(self.offsets) - 1, len(known)))


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The terms that a classifier knows. A feature is a family and two terms, as one number."""

    terms: Sequence[str]
    """OTHER is the first and NOTHING the second."""
    cues: Mapping[str, Sequence[str]]
    """For each cue, the words that give it."""

    def features(self, tokens: Tokens) -> Iterator[Uses]:
        """The features of these texts, in a few lots."""
        terms = tokens.each(lambda token: self._places.get(term_of(token), 0))
        nothing, ends = self._places[NOTHING], tokens.text_ends
        following = np.append(terms[1:], nothing)
        following[ends] = nothing
        # Scaled by length, so that a long sentence's plain words don't drown its opening.
        shares = np.repeat(TYPICAL_LENGTH / tokens.text_lengths, tokens.text_lengths)
        by_token = np.append(tokens.text_starts, len(terms))
        yield Uses(self._key("has", terms, nothing), shares, by_token)
        yield Uses(self._key("has", terms, following), shares * (following != nothing), by_token)
        once = np.ones(len(ends)), np.arange(len(ends) + 1)
        for family, at in (("opens", tokens.text_starts), ("begins", tokens.beginnings)):
            yield Uses(self._key(family, terms[at], nothing), *once)
            yield Uses(self._key(family, terms[at], following[at]), *once)
        yield Uses(self._key("ends", terms[ends - 1], nothing), *once)

    def cue_of_token(self, tokens: Tokens) -> Integers:
        """Each token's place among the cues, or -1."""
        places = self._cue_places
        return tokens.each(lambda token: places.get(token, places.get(term_of(token), -1)))

    def name_of(self, feature: int) -> str:
        """Such as `opens let me`."""
        family, first, second = map(int, np.unravel_index(feature, self._shape))
        name = f"{FAMILIES[family]} {self.terms[first]} {self.terms[second]}"
        return name.removesuffix(f" {NOTHING}")

    def feature_named(self, name: str) -> int:
        family, first, second = [*name.split(" "), NOTHING][:3]
        return int(self._key(family, self._places[first], self._places[second]))

    def _key(self, family: str, first: Integers | int, second: Integers | int) -> Integers:
        count = len(self.terms)
        return np.asarray((FAMILIES.index(family) * count + first) * count + second)

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(FAMILIES), len(self.terms), len(self.terms)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _cue_places(self) -> dict[str, int]:
        words = {word: place for place, cue in enumerate(self.cues.values()) for word in cue}
        return {term_of(word): place for word, place in reversed(words.items())} | words


def measure_names(cues: Iterable[str]) -> list[str]:
    """A name for each column of `measures`."""
    given = [f"{where} {cue}" for where in ("anywhere", "early") for cue in cues]
    earlier = [f"earlier {cue}" for cue in cues]
    return [*given, *earlier, "near the start", "near the end", "in the question"]


def measures(
    tokens: Tokens,
    lexicon: Lexicon,
    in_order: NDArray[np.bool_] | None = None,
    thoughts: Sequence[int] | None = None,
) -> Floats:
    """(texts, measures). Where a trace is not `in_order`, each sentence is measured alone."""
    count = len(lexicon.cues)
    found = np.zeros((len(tokens.position), 3 * count + 3))
    cues = lexicon.cue_of_token(tokens)
    _find_cues(cues, tokens.text_ends, tokens.beginnings, tokens.position, count, found)
    still_to_come = tokens.trace_lengths[tokens.trace_of_text] - 1 - tokens.position
    if thoughts is not None:  # For a sentence of the thinking, the end is that of the thinking.
        to_come = np.array(thoughts)[tokens.trace_of_text] - tokens.position
        still_to_come = np.where(to_come >= 0, to_come, still_to_come)
    found[:, -3] = 2 * FADING ** (tokens.position - 1)
    found[:, -2] = 2 * FADING**still_to_come
    found[:, -1] = 2 * _share_in_question(tokens)
    if in_order is not None:
        found[~in_order[tokens.trace_of_text], 2 * count :] = 0
    return found


@njit(cache=True, nogil=True)
def _find_cues(
    cues: Integers,
    ends: Integers,
    beginnings: Integers,
    position: Integers,
    count: int,
    out: Floats,
) -> None:
    """Fills three columns a cue: whether a text gives it, does so early, and how lately one did."""
    for text in range(len(ends)):
        for at in range(ends[text - 1] + 1 if text else 0, ends[text]):
            if cues[at] >= 0:
                out[text, cues[at]] = 1
                if at < beginnings[text] + EARLY:
                    out[text, count + cues[at]] = 1
        for cue in range(count if position[text] > 1 else 0):
            pull = max(out[text - 1, cue], out[text - 1, 2 * count + cue])
            out[text, 2 * count + cue] = FADING * pull


def _share_in_question(tokens: Tokens) -> Floats:
    """For each text, the share of its pairs of tokens that its trace's question has too."""
    count = len(tokens.vocabulary)
    traces = np.repeat(tokens.trace_of_text, tokens.text_lengths)
    pairs = (traces * count + tokens.ids) * count + np.append(tokens.ids[1:], 0)
    in_question = np.repeat(tokens.position == 0, tokens.text_lengths)
    in_question[tokens.text_ends] = False
    asked = pd.Index(pairs).isin(pairs[in_question])
    return tokens.sum_by_text(asked) / (tokens.text_lengths + 1)
