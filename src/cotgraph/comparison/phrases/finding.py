"""The phrases that tell groups apart, and those that rise or fall along a series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.phrases.quoting import Quote, Shown, gaps, grown, is_quotable
from cotgraph.comparison.phrases.significance import Sample, Scores, exposures_of
from cotgraph.comparison.phrases.words import (
    OPENING,
    Words,
    sentences_in,
    summing,
    words_of,
)
from cotgraph.metrics.split import SplitTraces
from cotgraph.options import PartChoice

# Under the usual 5%, since the permutations are only nearly exact where attempts are unequal.
LEVEL = 0.03
FEWEST_QUESTIONS = 5
# With enough traces, a tenth more of "the" is clear. It must be said this many times as often.
LEAST_RATIO = 1.5
MOST_PHRASES = 50
# Of a word and a longer run that differ nearly as much, the run tells a reader more.
LONE_WORD = 0.75
# Past either, whole questions are drawn at random.
MOST_WORDS = 2_000_000
MOST_TRACES = 20_000
# A series is paired if this share of its traces answer a question that has several places.
SHARE_TO_PAIR = 0.25
# A phrase has appeared once its share has gone this much of the way to its peak.
APPEARED = 0.25

_QUOTED = ["p_value", "example", "trace_id", "opens_sentence", "echoes_prompt"]
COLUMNS = [
    "group",
    "baseline",
    "phrase",
    "share",
    "baseline_share",
    *_QUOTED,
    "rate",
    "baseline_rate",
]
TREND_COLUMNS = ["phrase", "first", "last", "verdict", "appears_at", *_QUOTED, "places", "shares"]


def differing_phrases(
    source: SplitTraces, contrasts: Sequence[Contrast], part: PartChoice, seed: int
) -> pd.DataFrame:
    """A row for each clear phrase of each contrast, best first, with the contrast's labels."""
    rows = []
    for contrast in contrasts:
        sides = contrast.sides
        sample = Sample.of(
            sides.traces, sides.questions, sides.in_group.astype(float), sides.paired
        )
        for quote, facts in clear_phrases(source, sample, part, seed, len(contrasts)):
            baseline_share, share = _shares(quote)
            places = quote.sample.places.astype(int)
            rates = (
                1000 * np.bincount(places, quote.counts) / np.bincount(places, quote.words.lengths)
            )
            figures = {
                "share": share,
                "baseline_share": baseline_share,
                "rate": rates[1],
                "baseline_rate": rates[0],
            }
            rows.append(contrast.labels | facts | figures)
    labels = [name for contrast in contrasts[:1] for name in contrast.labels]
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*COLUMNS, *labels])))


def trending_phrases(
    source: SplitTraces, places: Floats, part: PartChoice, seed: int
) -> pd.DataFrame:
    """A row for each phrase that clearly rises or falls, best first, with its curve.

    `places` has each trace's place in the series, or NaN.
    """
    rows = np.flatnonzero(~np.isnan(places))
    steps, ranks = np.unique(places[rows], return_inverse=True)
    questions = pd.factorize(source.traces["question_id"].iloc[rows])[0]
    repeats = pd.Series(ranks).groupby(questions).transform("nunique").to_numpy() > 1
    paired = bool(repeats.mean() >= SHARE_TO_PAIR)
    sample = Sample.of(
        rows, questions if paired else questions * len(steps) + ranks, ranks.astype(float), paired
    )
    found = []
    for quote, facts in clear_phrases(source, sample, part, seed):
        shares, at = _shares(quote), steps[np.unique(quote.sample.places).astype(int)]
        rises = bool(quote.says_more[quote.sample.places.argmax()])
        appeared = shares > shares[0] + APPEARED * (shares.max() - shares[0])
        found.append(
            facts
            | {"first": shares[0], "last": shares[-1], "verdict": "rises" if rises else "falls"}
            | {"appears_at": at[appeared.argmax()] if rises and appeared.any() else np.nan}
            | {"places": at.tolist(), "shares": shares.tolist()}
        )
    return pd.DataFrame(found, columns=TREND_COLUMNS)


def occurrences(
    source: SplitTraces, phrases: pd.DataFrame, part: PartChoice, rows: Integers
) -> pd.DataFrame:
    """Where these traces say the phrases of one of the tables above. A sentence counts once.

    The columns are `phrase` (its label in that table's index), `trace`, `start` and `end`.
    """
    words, found = Words(source, rows if len(phrases) else rows[:0], part), []
    for label, text, opens in phrases[["phrase", "opens_sentence"]].itertuples():
        phrase = (OPENING,) * opens + words_of(text)
        for position in words.find(phrase):
            sentence = words.sentences[position]
            span = words.spans[sentence, 0] + words.span(position, len(phrase))
            found.append((label, rows[words.traces[sentence]], *span))
    return pd.DataFrame(found, columns=["phrase", "trace", "start", "end"])


def clear_phrases(
    source: SplitTraces, sample: Sample, part: PartChoice, seed: int, families: int = 1
) -> list[tuple[Quote, dict[str, Any]]]:
    """Best first, each with its columns. The error rate is shared among that many `families`."""
    rng = np.random.default_rng(seed)
    if not len((sample := _testable(source, sample, part, rng)).rows):
        return []
    words = Words(source, sample.rows, part)
    # The sample may hold one question many times, as once for each checkpoint.
    questions = pd.factorize(source.traces["question_id"].iloc[sample.rows])[0]
    runs = words.runs(questions, _fewest(questions))
    counts = summing(words.traces, len(sample.rows)) @ runs.sentences
    exposures = exposures_of(counts[:, runs.lengths == 1], words.lengths, sample)
    scores = Scores(counts, exposures, sample)
    p_values = families * scores.p_values(rng)
    clear = np.flatnonzero(p_values <= LEVEL)

    rises = scores.rises[clear]
    merits = _merits(counts[:, clear], exposures, sample, questions, rises)
    found = []
    shown, prompts = {True: Shown(words), False: Shown(words)}, _prompts(source.traces)
    for at in np.lexsort([-runs.lengths[clear], -merits])[: np.count_nonzero(merits)]:
        run, side = clear[at], bool(rises[at])
        says_more, phrase = sample.later == side, words.at(runs.positions[run], runs.lengths[run])
        sentences = runs.sentences.indices[slice(*runs.sentences.indptr[run : run + 2])]
        sentences = sentences[says_more[words.traces[sentences]]]
        if shown[side].has_twin(phrase, sentences):
            continue
        quote = Quote(grown(phrase, words, says_more), words, sample, says_more, prompts)
        alone = csc_array(quote.counts[:, None])
        (merit,) = _merits(alone, exposures, sample, questions, side)
        if merit and is_quotable(quote.phrase) and (sample.paired or not quote.is_topic()):
            shown[side].add(quote.phrase, sentences)
            facts = quote.columns()
            trace_id = source.traces["trace_id"].iloc[facts.pop("row")]
            rank = -merit * (LONE_WORD if len(quote.phrase) == 1 else 1)
            found.append((rank, quote, facts | {"p_value": p_values[run], "trace_id": trace_id}))
        if len(found) == MOST_PHRASES:
            break
    return [(quote, facts) for _, quote, facts in sorted(found, key=lambda one: one[0])]


def _fewest(questions: Integers) -> int:
    """On how many of these questions a habit must show."""
    return min(FEWEST_QUESTIONS, int(questions.max()) // 2 + 1)


def _prompts(traces: pd.DataFrame) -> pd.DataFrame:
    return traces[traces.columns.intersection(["question", "earlier_turns"])]


def _testable(
    source: SplitTraces, sample: Sample, part: PartChoice, rng: np.random.Generator
) -> Sample:
    """The traces that have the part, of questions that can be compared, within the limits."""
    sentences = sentences_in(source, part)
    characters = np.bincount(
        sentences["trace"], sentences["end"] - sentences["start"], len(source.traces)
    )
    sample = sample.only(characters[sample.rows] > 0)
    by_question = pd.Series(sample.places).groupby(sample.questions)
    if sample.paired:
        sample = sample.only((by_question.transform("nunique") > 1).to_numpy())
    else:
        # Questions can change places only if they have as many attempts.
        attempts = by_question.size().groupby(by_question.first()).median().min()
        sample = sample.only((by_question.cumcount() < attempts).to_numpy())
    order = rng.permutation(sample.questions.max(initial=-1) + 1)
    loads = np.maximum(characters[sample.rows] / 5 / MOST_WORDS, 1 / MOST_TRACES)
    load = np.bincount(sample.questions, loads)[order]
    sample = sample.only(np.isin(sample.questions, order[load.cumsum() - load < 1]))
    return sample.only(np.full(len(sample.rows), len(np.unique(sample.places)) > 1))


def _merits(
    counts: Any, exposures: Floats, sample: Sample, questions: Integers, rises: Any
) -> Floats:
    """How far apart each clear run's shares are. 0 for one that is no habit, or differs little."""
    sides = np.stack([sample.later, ~sample.later]) * _weights(sample)
    says = counts.sign()

    def more_and_less(figures: Floats) -> Floats:
        return np.where(rises, figures, figures[::-1])

    shares = more_and_less(sides @ says / sides.sum(axis=1, keepdims=True))
    leads = summing(questions, questions.max() + 1) @ (counts * (sides[0] - sides[1])[:, None])
    is_habit = ((leads * np.where(rises, 1, -1)) > 1e-6).sum(axis=0) >= _fewest(questions)
    for exposure in exposures:
        more, less = more_and_less(sides @ counts / (sides @ exposure)[:, None])
        is_habit &= more >= LEAST_RATIO * less
    return np.where(is_habit, 1e-6 + gaps(*shares), 0)


def _weights(sample: Sample) -> Floats:
    """What each trace counts for, so that every question counts the same at each place."""
    attempts = pd.Series(sample.places).groupby([sample.questions, sample.places]).transform("size")
    return np.asarray(1 / attempts, float)


def _shares(quote: Quote) -> Floats:
    """At each place, the share of traces that say it."""
    places, weights = np.unique(quote.sample.places, return_inverse=True)[1], _weights(quote.sample)
    return np.asarray(
        np.bincount(places, weights * (quote.counts > 0)) / np.bincount(places, weights)
    )
