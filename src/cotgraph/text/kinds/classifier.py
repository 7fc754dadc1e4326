"""A fitted classifier of sentences and its file, and the English one that ships."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph import formats
from cotgraph.arrays import Floats
from cotgraph.errors import CotgraphError
from cotgraph.text.kinds.features import Lexicon, measure_names, measures
from cotgraph.text.kinds.language import is_english
from cotgraph.text.kinds.tokens import Tokens

logger = logging.getLogger(__name__)

KIND_MEANINGS = {
    "restate": "repeats the question, or something already established",
    "plan": "says what it will do next",
    "recall": "brings in a fact, a formula or a definition",
    "work": "derives, computes, assumes or tries an example",
    "check": "sets out to verify a result, or confirms it",
    "doubt": "hesitates, finds a fault, or turns to another approach",
    "conclude": "states an answer to the question, early or final",
}
KINDS = tuple(KIND_MEANINGS)
SHIPPED_FILE = Path(__file__).with_name("english.json")


@dataclass(frozen=True, eq=False)
class KindClassifier:
    """A sentence takes the kind for which its features and measures weigh most."""

    kinds: tuple[str, ...]
    lexicon: Lexicon
    features: pd.Index
    weights: Floats
    """A column for each kind. A row for each feature, then for each measure, then the bias."""
    english_words: frozenset[str] = frozenset()
    """If there are any, the kinds apply to English only."""

    def classify(
        self,
        traces: Sequence[Sequence[str]],
        questions: Sequence[str],
        thoughts: Sequence[int] | None = None,
    ) -> list[NDArray[np.int8]]:
        """For each trace's sentences, an index into `kinds`, or -1 where they don't apply.

        `thoughts` says how many sentences each thinking has, so that no reply changes their kinds.
        """
        if not traces:
            return []
        tokens = Tokens.of(traces, questions)
        of_features, of_measures, bias = np.split(self.weights, [len(self.features), -1])
        scores = measures(tokens, self.lexicon, thoughts=thoughts) @ of_measures + bias
        for uses in self.lexicon.features(tokens):
            scores += uses.matrix(self.features) @ of_features
        kinds = scores.argmax(axis=1).astype(np.int8)
        if self.english_words:
            kinds[~is_english(tokens, self.english_words)] = -1
        return [trace[1:] for trace in np.split(kinds, tokens.trace_lengths.cumsum()[:-1])]

    def save(self, path: Path) -> None:
        """As JSON that can be read: a line for each feature, with its weight for each kind."""
        names = [*map(self.lexicon.name_of, self.features), *measure_names(self.lexicon.cues)]
        rows = (" ".join(f"{weight:g}" for weight in row) for row in self.weights + 0.0)
        record = {
            "kinds": self.kinds,
            "terms": " ".join(self.lexicon.terms),
            "cues": {cue: " ".join(words) for cue, words in self.lexicon.cues.items()},
            "english_words": " ".join(sorted(self.english_words)),
            "weights": dict(zip([*names, "bias"], rows, strict=True)),
        }
        formats.KINDS.write(path, record)

    @classmethod
    def load(cls, path: Path) -> Self:
        remedy = "Fit the kinds again with --kinds."
        try:
            return cls._from_record(formats.KINDS.read(path, remedy))
        except (KeyError, ValueError) as error:
            raise CotgraphError(f"{path} is damaged. {remedy}") from error

    @classmethod
    def _from_record(cls, record: formats.Record) -> Self:
        cues = {cue: words.split() for cue, words in record["cues"].items()}
        lexicon = Lexicon(record["terms"].split(" "), cues)
        names = list(record["weights"])[: -1 - len(measure_names(cues))]
        return cls(
            tuple(record["kinds"]),
            lexicon,
            pd.Index(list(map(lexicon.feature_named, names))),
            np.loadtxt(record["weights"].values(), ndmin=2),
            frozenset(record["english_words"].split()),
        )


@cache
def shipped_classifier() -> KindClassifier:
    return KindClassifier.load(SHIPPED_FILE)


def kinds_of(sentences: Iterable[str], question: str | None = "") -> list[str | None]:
    """The kind of each of one trace's sentences, which are given in order.

    The kinds are restate, plan, recall, work, check, doubt and conclude. They apply to English
    only: any other sentence gets None. The question helps to tell what is restated.
    """
    trace = list(sentences) if isinstance(sentences, Iterable) else [sentences]
    if isinstance(sentences, str) or not all(isinstance(sentence, str) for sentence in trace):
        raise CotgraphError('Give kinds_of a list of sentences, such as ["Wait.", "It is 7."].')
    if not isinstance(question, str | None):
        raise CotgraphError(f"Give the question as text, not as a {type(question).__name__}.")
    (kinds,) = shipped_classifier().classify([trace], [question or ""])
    if outside := int((kinds < 0).sum()):
        logger.warning(
            "The kinds apply to English only, so %d of %d sentences have none.", outside, len(kinds)
        )
    return [KINDS[kind] if kind >= 0 else None for kind in kinds]
