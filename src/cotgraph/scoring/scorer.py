"""Metrics for texts in memory, as a filter or a training loop needs them."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.metrics.measuring import measure_traces
from cotgraph.metrics.phrases import phrase_metrics
from cotgraph.metrics.split import SplitTraces
from cotgraph.metrics.table import Metric, find_metric, metrics_for
from cotgraph.models.templates import Tokenizer
from cotgraph.options import takes
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.stored import open_with_shared_codebook, own_classifier
from cotgraph.saving import FilePath
from cotgraph.scoring.completions import Completion, score_completions
from cotgraph.scoring.options import ScorerOptions
from cotgraph.scoring.rewards import REWARDS, Reward
from cotgraph.text.kinds import shipped_classifier
from cotgraph.text.steps import split_steps
from cotgraph.traces.records import as_text

if TYPE_CHECKING:
    from cotgraph.runs.frozen import FrozenCodebook

MAIN_METRICS = ("words", "has_loop", "repeated_share", "after_answer_share")
# verl and TRL's AsyncGRPO call rewards from several threads.
_ONE_BATCH_AT_A_TIME = threading.Lock()


class Scorer:
    """Measures texts with no run folder: the text metrics and, given a `run`, the graph metrics.

    The run's observer, codebook, kinds and way of splitting are used, so the values are those that
    it would give. The observer is loaded once in each process, when it is first needed. Each of
    `phrases` adds a metric that counts it: "let me check" gives `says_let_me_check`.
    """

    @takes(ScorerOptions)
    def __init__(
        self, run: FilePath | None = None, *, phrases: Iterable[str] = (), **keywords: Any
    ) -> None:
        self._options = options = ScorerOptions.check(keywords)
        self._phrases = phrase_metrics(_listed(phrases, "phrases"))
        self._logged = {*MAIN_METRICS, *self._phrases}
        self._last: tuple[object, pd.DataFrame] | None = None
        folder = None if run is None else open_with_shared_codebook(run)
        self._classifier = own_classifier(options.kinds, folder) or shipped_classifier()
        self._setup = folder.setup if folder else None
        if folder:
            codebook = chosen_codebook(folder, options.depth, options.k)
            self._layer, self._centroids = codebook.layer, folder.arrays(codebook)["centroids"][0]
        elif options.depth is not None or options.k is not None:
            raise CotgraphError("depth and k choose one of a run's codebooks. Name the run too.")

    def score(
        self,
        texts: Iterable[str],
        questions: Iterable[str] | None = None,
        *,
        metrics: Iterable[str] | None = None,
        all_thinking: Sequence[bool] | None = None,
    ) -> pd.DataFrame:
        """A row for each text, in order, and a column for each metric or for those in `metrics`.

        A Series keeps its index. An empty text has counts of 0, and NaN for whatever is then
        undefined. `all_thinking` marks the texts that have no marker because they were cut off in
        thinking that the prompt opened.
        """
        names = self.metrics if metrics is None else _listed(metrics, "metrics")
        chosen = list(map(self._metric, names))
        traces = self._split(texts, questions, all_thinking)
        if all(metric.needs == "text" for metric in chosen):
            table = measure_traces(traces, chosen, part=self._options.part)
        else:
            table = self._codebook.measure(traces, chosen, self._options.part)
        return table.set_axis(texts.index) if isinstance(texts, pd.Series) else table

    def reward(
        self,
        metric: str,
        weight: float = 1.0,
        *,
        trainer: str = "trl",
        missing: float | None = None,
        worst: float | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> Reward:
        """A reward function that gives `weight` times a metric, or a count of one of the phrases.

        It has the form that `trainer` calls: trl, verl, verifiers or openrlhf. It is logged as
        `<metric>_reward`, and can be pickled.

        A completion that is cut off, empty or still thinking counts as the `worst` value, and none
        counts as worse. By default that is 0 under a positive weight. Under a negative one it is 1
        for a share, and for a count one more than the highest of the batch, or a high ceiling where
        completions come alone. A metric that is undefined counts as `missing`, or as the worst too.

        `tokenizer` shows cut-offs and special tokens where TRL passes no `log_metric`.
        """
        if trainer not in REWARDS:
            raise CotgraphError(f"trainer cannot be {trainer!r}. There are: {', '.join(REWARDS)}.")
        chosen = self._metric(metric)
        self._logged.add(chosen.name)
        prefix = "" if self._options.part == "all" else f"{self._options.part}_"
        form = REWARDS[trainer]
        return form(self._measure_batch, chosen, prefix, weight, missing, worst, tokenizer)

    def _measure_batch(self, completions: Sequence[Completion]) -> pd.DataFrame:
        """What all of this scorer's rewards need and log, measured once for each batch."""
        with _ONE_BATCH_AT_A_TIME:
            batch = (list(completions), sorted(self._logged))
            if self._last is None or self._last[0] != batch:
                self._last = (batch, score_completions(self.score, *batch))
            return self._last[1]

    @property
    def metrics(self) -> dict[str, Metric]:
        """What it measures, by name."""
        return metrics_for(self._classifier.kinds, graphs=bool(self._setup)) | self._phrases

    def _metric(self, name: str) -> Metric:
        """The metric of that name, or the one that counts that phrase."""
        if name not in self.metrics and name.strip():
            (label,) = (metric.label.lower() for metric in phrase_metrics([name]).values())
            for metric in self._phrases.values():
                if metric.label.lower() == label:
                    return metric
        return find_metric(name, self.metrics)

    def _split(
        self,
        texts: Iterable[str],
        questions: Iterable[str] | None,
        all_thinking: Sequence[bool] | None,
    ) -> SplitTraces:
        texts = _listed(texts, "texts")
        questions = [""] * len(texts) if questions is None else _listed(questions, "questions")
        if len(questions) != len(texts):
            raise CotgraphError(
                f"There are {len(texts):,} texts, but {len(questions):,} questions."
            )
        if max(map(len, texts), default=0) > limits.TRACE_CHARACTERS:
            raise CotgraphError(
                f"A text is past the limit of {limits.TRACE_CHARACTERS:,} characters."
            )
        split = self._setup.split if self._setup else "lines"
        spans = (split_steps(text, split) for text in texts)
        traces = pd.DataFrame({"question": questions, "text": texts}, dtype=object)
        opened = None if all_thinking is None else np.array(all_thinking, bool)
        return SplitTraces.of(traces, spans, self._classifier, opened)

    @cached_property
    def _codebook(self) -> "FrozenCodebook":
        from cotgraph.runs.frozen import FrozenCodebook  # Text metrics need no torch.

        assert self._setup, "Only a run gives metrics that need its codebook."
        return FrozenCodebook(self._setup, self._layer, self._centroids, self._options)

    def __getstate__(self) -> dict[str, Any]:
        """Without the last batch, or the observer, which each process loads for itself."""
        state = vars(self) | {"_last": None}
        return {name: value for name, value in state.items() if name != "_codebook"}


def _listed(values: Iterable[Any], name: str) -> list[str]:
    """One text stands for a list of one, and a missing value for an empty text."""
    if isinstance(values, pd.DataFrame | dict) or not isinstance(values, Iterable):
        raise CotgraphError(f"{name} must be a list of texts, such as one column of a table.")
    listed = [values] if isinstance(values, str) else list(values)
    for value in listed:
        if not isinstance(value, str) and not (pd.api.types.is_scalar(value) and pd.isna(value)):
            raise CotgraphError(f"{name} must be a list of texts, not of {type(value).__name__}.")
    return [as_text(value) or "" if isinstance(value, str) else "" for value in listed]
