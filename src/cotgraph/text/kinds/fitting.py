"""Labelled sentences to a classifier, by logistic regression."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from cotgraph.text.kinds.classifier import KindClassifier
from cotgraph.text.kinds.features import NOTHING, OTHER, Lexicon, Uses, measures, term_of
from cotgraph.text.kinds.tokens import Tokens

CUES_FILE = Path(__file__).with_name("cues.txt")
INVERSE_PENALTY = 0.4
MOST_FEATURES = 30_000
FOLDS = 5


class Example(NamedTuple):
    """A trace's sentences and the kind of each. With no question, it is one sentence alone."""

    question: str
    sentences: list[str]
    labels: list[str]


def fit_examples(
    examples: Sequence[Example], kinds: Sequence[str], fewest: int = 1
) -> KindClassifier:
    """The fitted classifier. A term needs `fewest` examples, and a feature as many uses."""
    # This takes a second to import, which only fitting should pay.
    from sklearn.linear_model import LogisticRegression

    questions, traces, labels = zip(*examples, strict=True)
    tokens = Tokens.of(traces, questions)
    lexicon = Lexicon(_common_terms(tokens, fewest), _read_cues())
    is_sentence = tokens.position > 0
    found = list(lexicon.features(tokens))
    features = _common_features(found, is_sentence, fewest)
    wording = sum(uses.matrix(features) for uses in found)
    context = measures(tokens, lexicon, in_order=np.array(list(map(bool, questions))))
    inputs = sparse.hstack([wording, sparse.csr_array(context)], "csr")[is_sentence]

    targets = np.array([kinds.index(label) for label in chain(*labels)])
    # Halfway to equal weight for each kind, so that a rare one is still given.
    emphasis = np.sqrt(len(targets) / len(kinds) / np.bincount(targets))[targets]
    model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cg", tol=1e-6)
    model.fit(inputs, targets, emphasis)
    weights = np.vstack([model.coef_.T, model.intercept_])
    if len(kinds) == 2:
        weights = np.hstack([-weights, weights]) / 2
    return KindClassifier(tuple(kinds), lexicon, features, weights.round(2))


def cross_validated_agreement(
    sentences: Sequence[Example], kinds: Sequence[str]
) -> tuple[float, float]:
    """The share of held-out sentences that get their own label, and Cohen's kappa."""
    from sklearn.metrics import cohen_kappa_score
    from sklearn.model_selection import StratifiedKFold

    truth = np.array([kinds.index(one.labels[0]) for one in sentences])
    guesses = np.empty_like(truth)
    folds = StratifiedKFold(min(FOLDS, np.bincount(truth).min()), shuffle=True, random_state=0)
    for train, test in folds.split(truth, truth):
        fitted = fit_examples([sentences[i] for i in train], kinds)
        (guesses[test],) = fitted.classify([[sentences[i].sentences[0] for i in test]], [""])
    return float((guesses == truth).mean()), float(cohen_kappa_score(truth, guesses))


def _common_terms(tokens: Tokens, fewest: int) -> list[str]:
    terms = np.array([term_of(token) for token in tokens.vocabulary], object)[tokens.ids]
    traces = tokens.trace_of_text[tokens.text_of_token]
    having = Counter(term for term, _ in set(zip(terms, traces.tolist(), strict=True)))
    return [OTHER, NOTHING, *sorted(t for t, n in having.items() if n >= fewest and t != NOTHING)]


def _common_features(found: list[Uses], is_sentence: NDArray[np.bool_], fewest: int) -> pd.Index:
    used = [
        uses.features[np.repeat(is_sentence, np.diff(uses.offsets)) & (uses.values > 0)]
        for uses in found
    ]
    features, counts = np.unique(np.concatenate(used), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_FEATURES, np.sum(counts >= fewest))]
    return pd.Index(features[np.sort(commonest)])


def _read_cues() -> dict[str, list[str]]:
    lines = (line.split() for line in CUES_FILE.read_text("utf-8").splitlines())
    return {words[0]: words[1:] for words in lines if words and words[0] != "#"}
