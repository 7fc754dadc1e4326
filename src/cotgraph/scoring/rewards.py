"""A metric as a reward function, in the form that TRL's trainers call."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import Metric
from cotgraph.traces.fields.turns import as_turns, last_question, render

Score = Callable[..., pd.DataFrame]


class Reward:
    """`weight` times a metric, for each completion. `Scorer.reward` makes one."""

    def __init__(
        self, score: Score, metric: Metric, name: str, weight: float, missing: float | None
    ) -> None:
        for keyword, value in (("weight", weight), ("missing", missing or 0)):
            if not isinstance(value, int | float) or not math.isfinite(value):
                raise CotgraphError(f"{keyword} must be a finite number, not {value!r}.")
        if missing is None:  # Or the best policy would be to leave the metric undefined.
            missing = float(metric.unit == "share" and weight < 0)
        self.__name__ = name  # Trainers log under it.
        self._score, self._metric, self._weight, self._missing = score, metric.name, weight, missing

    def __call__(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] | None = None,
        **_: Any,
    ) -> list[float]:
        if completions is None:  # Called by hand, with one list.
            prompts, completions = None, prompts or []
        texts = [_text(completion)[: limits.TRACE_CHARACTERS] for completion in completions]
        questions = None if prompts is None else list(map(_question, prompts))
        values = self._score(texts, questions, metrics=[self._metric])[self._metric].astype(float)
        return (self._weight * values.fillna(self._missing) + 0.0).tolist()  # Never -0.0.


def _text(completion: Any) -> str:
    """A conversation is one trace, with the thinking that the trainer parsed out of each turn."""
    if completion is None or isinstance(completion, str):
        return completion or ""
    turns = as_turns([completion] if isinstance(completion, dict) else list(completion))
    if completion and turns is None:
        raise CotgraphError("A completion must be a text, or a list of turns with their roles.")
    return render(turns or [])


def _question(prompt: Any) -> str:
    if prompt is None or isinstance(prompt, str):
        return prompt or ""
    return last_question(as_turns(list(prompt)) or []).question or ""
