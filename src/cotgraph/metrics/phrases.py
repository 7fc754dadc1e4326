"""A user's own phrases as metrics: how often each trace says them."""

import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from cotgraph.arrays import Floats
from cotgraph.errors import CotgraphError
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric
from cotgraph.text.words import INVISIBLE, normalise

# A letter or digit of a script that parts its words with spaces.
_IN_A_WORD = "[^\\W_\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff]"
_LOOSE = {" ": r"\s+", "'": "['’]", "’": "['’]"}


def phrase_metrics(phrases: Iterable[str]) -> dict[str, Metric]:
    """By name, a metric for each phrase: "let me check" gives `says_let_me_check`."""
    metrics = {}
    for phrase in dict.fromkeys(" ".join(phrase.split()) for phrase in phrases):
        if not phrase:
            raise CotgraphError("A phrase cannot be blank.")
        name = "says_" + ("_".join(re.findall(r"\w+", phrase.lower())) or "phrase")
        while name in metrics:  # "wait" and "wait!" are two phrases.
            name += "_"
        meaning = f"How often it says “{phrase}”."
        metrics[name] = Metric(
            name, f"Says “{phrase}”", meaning, "times", _Count(phrase), dtype=int
        )
    return metrics


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Matches the phrase in a normalised text: as whole words, in any spacing."""
    letters = normalise(" ".join(phrase.split())).replace(INVISIBLE, "") or INVISIBLE
    body = f"{INVISIBLE}*".join(_LOOSE.get(letter) or re.escape(letter) for letter in letters)
    before = f"(?<!{_IN_A_WORD})" if re.match(_IN_A_WORD, letters) else ""
    after = f"(?!{_IN_A_WORD})" if re.match(_IN_A_WORD, letters[-1]) else ""
    return re.compile(before + body + after)


class _Count:
    def __init__(self, phrase: str) -> None:
        self.pattern = phrase_pattern(phrase)

    def __call__(self, chosen: ChosenSteps) -> Floats:
        # A comparison measures many cuts of the same steps.
        counts = _BY_STEP.setdefault(chosen.source, {})
        if self.pattern not in counts:
            counts[self.pattern] = self._by_step(chosen.source)
        return chosen.total(counts[self.pattern])

    def _by_step(self, source: SplitTraces) -> Floats:
        """A phrase counts for the step in which it begins."""
        counts = [np.empty(0)]
        for text, spans in zip(source.traces["text"], source.spans(), strict=True):
            starts = [found.start() for found in self.pattern.finditer(normalise(text))]
            counts.append(np.diff(np.searchsorted(starts, spans), axis=1).ravel())
        return np.concatenate(counts)


_BY_STEP: WeakKeyDictionary[SplitTraces, dict[re.Pattern[str], Floats]] = WeakKeyDictionary()
