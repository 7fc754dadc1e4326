"""The phrases that tell groups apart, and those that rise or fall along a series."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from cotgraph.arrays import Floats, Integers
from cotgraph.comparison.contrasts import Contrast, Sides
from cotgraph.comparison.phrases.quoting import Quote, Shown
from cotgraph.comparison.phrases.significance import Scores, exposures_of
from cotgraph.comparison.phrases.words import OPENING, Words, sentences_in, summing, words_of
from cotgraph.comparison.series import Series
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
# A phrase has appeared once its share has gone this much of the way to its peak.
APPEARED = 0.25

_QUOTED = ["p_value", "example", "trace_id", "opens_sentence", "echoes_prompt"]
_SAID = ["phrase", "share", "baseline_share", *_QUOTED, "rate", "baseline_rate"]
_TREND = ["phrase", "first", "last", "verdict", "appears_at"]
TREND_COLUMNS = [*_TREND, *_QUOTED, "places", "shares", "series"]


def differing_phrases(
    source: SplitTraces, contrasts: Sequence[Contrast], part: PartChoice, seed: int
) -> pd.DataFrame:
    """A row for each clear phrase of each contrast, best first, with the contrast's labels."""
    rows = []
    for contrast in contrasts:
        for row in clear_phrases(source, contrast.sides, part, seed, len(contrasts)):
            row["baseline_share"], row["share"] = row["shares"]
            row["baseline_rate"], row["rate"] = row["rates"]
            rows.append(row | contrast.labels)
    within = ["within"] if contrasts and contrasts[0].within else []
    return pd.DataFrame(rows, columns=["group", "baseline", *_SAID, *within])


def trending_phrases(
    source: SplitTraces, series: Series, part: PartChoice, seed: int
) -> pd.DataFrame:
    """A row for each phrase that clearly rises or falls, best first, with its curve."""
    rows = clear_phrases(source, series.sides(source.traces["question_id"]), part, seed)
    for row in rows:
        shares, places = row["shares"], series.points[row["places"]]
        appeared = shares > shares[0] + APPEARED * (shares.max() - shares[0])
        row |= {
            "first": shares[0],
            "last": shares[-1],
            "verdict": "rises" if row["rises"] else "falls",
            "appears_at": places[appeared.argmax()] if row["rises"] and appeared.any() else np.nan,
            "places": places.tolist(),
            "shares": shares.tolist(),
        }
    return pd.DataFrame(rows, columns=TREND_COLUMNS).assign(series=series.name)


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
    source: SplitTraces, sides: Sides, part: PartChoice, seed: int, families: int = 1
) -> list[dict[str, Any]]:
    """Best first, each with its `shares` and `rates` at the `places`, and whether it `rises`.

    The error rate is shared among that many `families`.
    """
    rng = np.random.default_rng(seed)
    if len(np.unique((sides := _testable(source, sides, part, rng)).places)) < 2:
        return []
    words = Words(source, sides.traces, part)
    # The sides may hold one question many times, as once for each checkpoint.
    questions = pd.factorize(source.traces["question_id"].iloc[sides.traces])[0]
    said, positions, lengths = words.runs(questions, _fewest(questions))
    counts = summing(words.traces, len(sides.traces)) @ said
    exposures = exposures_of(counts[:, lengths == 1], words.lengths, sides)
    scores = Scores(counts, exposures, sides)
    p_values = families * scores.p_values(rng)
    clear = np.flatnonzero(p_values <= LEVEL)

    merits = _merits(counts[:, clear], exposures, sides, questions, scores.rises[clear])
    found, shown = [], {True: Shown(words), False: Shown(words)}
    for run in clear[np.lexsort([-lengths[clear], -merits])[: np.count_nonzero(merits)]]:
        rises, phrase = bool(scores.rises[run]), words.at(positions[run], lengths[run])
        says_more = sides.in_group == rises
        sentences = said.indices[slice(*said.indptr[run : run + 2])]
        sentences = sentences[says_more[words.traces[sentences]]]
        if shown[rises].has_twin(phrase, sentences):
            continue
        quote = Quote(phrase, words, says_more)
        (merit,) = _merits(csc_array(quote.counts[:, None]), exposures, sides, questions, rises)
        if merit and quote.is_quotable() and (sides.paired or not quote.is_topic()):
            shown[rises].add(quote.phrase, sentences)
            merit *= LONE_WORD if len(quote.phrase) == 1 else 1
            facts = {"p_value": p_values[run], "rises": rises, "merit": merit}
            found.append(quote.columns() | _by_place(quote, sides) | facts)
        if len(found) == MOST_PHRASES:
            break
    return sorted(found, key=lambda row: -row["merit"])


def _fewest(questions: Integers) -> int:
    """On how many of these questions a habit must show."""
    return min(FEWEST_QUESTIONS, int(questions.max()) // 2 + 1)


def _testable(
    source: SplitTraces, sides: Sides, part: PartChoice, rng: np.random.Generator
) -> Sides:
    """The traces that have the part, of questions that can be compared, within the limits."""
    sentences = sentences_in(source, part)
    sizes = sentences["end"] - sentences["start"]
    characters = np.bincount(sentences["trace"], sizes, len(source.traces))
    sides = sides.only(characters[sides.traces] > 0)
    by_question = pd.Series(sides.places).groupby(sides.questions)
    if sides.paired:
        sides = sides.only((by_question.transform("nunique") > 1).to_numpy())
    else:
        # Questions can change places only if they have as many attempts.
        attempts = by_question.size().groupby(by_question.first()).median().min()
        sides = sides.only((by_question.cumcount() < attempts).to_numpy())
    order = rng.permutation(sides.questions.max(initial=-1) + 1)
    loads = np.maximum(characters[sides.traces] / 5 / MOST_WORDS, 1 / MOST_TRACES)
    load = np.bincount(sides.questions, loads)[order]
    return sides.only(np.isin(sides.questions, order[load.cumsum() - load < 1]))


def _merits(
    counts: Any, exposures: Floats, sides: Sides, questions: Integers, rises: Any
) -> Floats:
    """How far apart each clear run's shares are. 0 for one that is no habit, or differs little."""
    by_side = np.stack([sides.in_group, ~sides.in_group]) * _weights(sides)
    says = counts.sign()

    def more_and_less(figures: Floats) -> Floats:
        return np.where(rises, figures, figures[::-1])

    shares = more_and_less(by_side @ says / by_side.sum(axis=1, keepdims=True))
    leads = summing(questions, questions.max() + 1) @ (counts * (by_side[0] - by_side[1])[:, None])
    is_habit = ((leads * np.where(rises, 1, -1)) > 1e-6).sum(axis=0) >= _fewest(questions)
    for exposure in exposures:
        more, less = more_and_less(by_side @ counts / (by_side @ exposure)[:, None])
        is_habit &= more >= LEAST_RATIO * less
    # Cohen's h, by which 30% against none counts for more than 80% against 50%.
    more, less = 2 * np.arcsin(np.sqrt(shares.clip(0, 1)))
    return np.where(is_habit, 1e-6 + np.abs(more - less), 0)


def _weights(sides: Sides) -> Floats:
    """What each trace counts for, so that every question counts the same at each place."""
    attempts = pd.Series(sides.places).groupby([sides.questions, sides.places]).transform("size")
    return np.asarray(1 / attempts, float)


def _by_place(quote: Quote, sides: Sides) -> dict[str, Any]:
    """At each place, the share of traces that say it, and its rate in 1,000 words."""
    (places, at), weights = np.unique(sides.places, return_inverse=True), _weights(sides)
    shares = np.bincount(at, weights * (quote.counts > 0)) / np.bincount(at, weights)
    rates = 1000 * np.bincount(at, quote.counts) / np.bincount(at, quote.words.lengths)
    return {"places": places, "shares": shares, "rates": rates}
