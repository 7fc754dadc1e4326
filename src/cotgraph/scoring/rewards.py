"""A metric as a reward function, in the form that each trainer calls."""

import inspect
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, ClassVar

import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import OBSERVER_UNITS, Metric
from cotgraph.models.templates import Tokenizer
from cotgraph.scoring.completions import (
    Completion,
    UnseenTemplate,
    ends_on_special_token,
    opens_thinking,
    question_of,
    read_completion,
    text_of,
    with_special_markers,
)

# A count has no worst value. Where there is no group to take one from, these stand in, by unit.
CEILINGS = {
    "share": 1,
    "times": 100,
    "words": 32_768,
    "tokens": 32_768,
    "characters": 131_072,
    OBSERVER_UNITS: 100_000,
}
OTHER_CEILING = 2_048
_END_OF_TURN = re.compile(r"(?:<[|｜][^<>\s]+[|｜]>|</s>|<eos>|<end_of_turn>|<turn\|>)\s*\Z")


@dataclass(eq=False)
class Reward:
    """`weight` times a metric, and the worst value for an unfinished completion.

    `Scorer.reward` makes one. A subclass has its trainer's convention as `_call`.
    """

    trainer: ClassVar[str]
    measure: Callable[[Sequence[Completion]], pd.DataFrame] = field(repr=False)
    """Gives the metric, among others that are worth logging."""
    metric: Metric = field(repr=False)
    prefix: str
    """Begins each name in the logs, and tells the part that is measured."""
    weight: float
    missing: float | None
    worst: float | None
    tokenizer: Tokenizer | None = field(repr=False)
    template: UnseenTemplate = field(default_factory=UnseenTemplate, repr=False)

    def __post_init__(self) -> None:
        self.__name__ = f"{self.prefix}{self.metric.name}_reward"  # Trainers log under it.
        for keyword in ("weight", "missing", "worst"):
            value = getattr(self, keyword)
            is_number = isinstance(value, int | float) and math.isfinite(value)
            if not is_number and (value is not None or keyword == "weight"):
                raise CotgraphError(f"{keyword} must be a finite number, not {value!r}.")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        caller = _trainer_that_calls(arguments, keywords) or self.trainer
        if caller != self.trainer:
            raise CotgraphError(
                f"This reward is for {self.trainer}, but was called as {caller} calls one. "
                f'Make it with scorer.reward(..., trainer="{caller}").'
            )
        try:
            self.__signature__.bind(*arguments, **keywords)
        except TypeError as error:
            raise CotgraphError(
                f"A reward for {self.trainer} cannot be called so: {error}. For another form, "
                f"make it with trainer= one of {', '.join(REWARDS)}."
            ) from None
        return self._call(*arguments, **keywords)

    @property
    def __signature__(self) -> inspect.Signature:
        """verifiers passes the arguments that this names."""
        return inspect.signature(self._call)

    def _call(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def _earned(self, completions: Sequence[Completion], *, whole_groups: bool) -> list[float]:
        """With `whole_groups`, no completion is ranked against one from another call."""
        values = self.measure(completions)[self.metric.name].astype(float)
        finished = pd.Series([completion.finished for completion in completions], dtype=bool)
        worst = self._worst(values[finished].dropna().tolist() if whole_groups else [])
        bounded = values.clip(upper=worst) if self.weight < 0 else values.clip(lower=worst)
        undefined = worst if self.missing is None else self.missing
        counted = bounded.fillna(undefined).where(finished, worst)
        return (self.weight * counted + 0.0).tolist()  # Never -0.0.

    def _worst(self, rivals: list[float]) -> float:
        if self.worst is not None:
            return self.worst
        if self.weight >= 0:
            return 0
        if rivals and self.metric.unit != "share":
            # A distant ceiling would drown every other reward in the group's advantages.
            return max(rivals) + 1
        return CEILINGS.get(self.metric.unit, OTHER_CEILING)

    def _earned_alone(self, prompt: Any, completion: Any, truncated: bool | None) -> float:
        text = text_of(completion)
        opened = opens_thinking(prompt, self.tokenizer) or self.template.opens_thinking([text])
        read = read_completion(question_of(prompt), text, opened=opened, truncated=truncated)
        return self._earned([read], whole_groups=False)[0]


class TrlReward(Reward):
    trainer = "trl"

    def _call(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] | None = None,
        *,
        completion_ids: Sequence[Sequence[int]] | None = None,
        log_metric: Callable[[str, float], None] | None = None,
        **_: Any,
    ) -> list[float]:
        if completions is None:  # Called by hand, with one list.
            prompts, completions = None, [] if prompts is None else prompts
        if isinstance(completions, str):
            raise CotgraphError("A reward for trl takes a list of completions, not one text.")
        if not len(completions):
            return []
        prompts = [None] * len(completions) if prompts is None else prompts
        if len(prompts) != len(completions):
            raise CotgraphError(
                f"There are {len(completions):,} completions, but {len(prompts):,} prompts."
            )
        # TRL passes no tokenizer, but `log_metric` is a method of the trainer, which has it.
        trainer = getattr(log_metric, "__self__", None)
        read = self._read(prompts, list(map(text_of, completions)), completion_ids, trainer)
        if log_metric:
            for name, mean in self.measure(read).mean().dropna().items():
                log_metric(f"rollouts/{self.prefix}{name}", float(mean))
        # Several processes may each hold a part of one group.
        is_alone = getattr(getattr(trainer, "args", None), "world_size", 1) == 1
        return self._earned(
            read, whole_groups=is_alone or not len(read) % getattr(trainer, "num_generations", 1)
        )

    def _read(
        self,
        prompts: Sequence[Any],
        texts: list[str],
        completion_ids: Sequence[Sequence[int]] | None,
        trainer: Any,
    ) -> list[Completion]:
        tokenizer = self.tokenizer or getattr(trainer, "processing_class", None)
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A processor wraps one.
        variables = getattr(trainer, "chat_template_kwargs", {})
        opened = []
        for prompt, group in groupby(prompts):
            opened += [opens_thinking(prompt, tokenizer, **variables)] * len(list(group))
        truncated: list[bool | None] = [None] * len(texts)
        if tokenizer is None:
            unknown = (text for text, known in zip(texts, opened, strict=True) if not known)
            if UnseenTemplate().opens_thinking(unknown):
                opened = [True] * len(texts)
        elif completion_ids is not None:
            limit = getattr(trainer, "max_completion_length", None) or 0
            for at, ids in enumerate(completion_ids):
                texts[at] = with_special_markers(texts[at], ids, tokenizer)
                # Short of the limit, it may have ended on a stop string. Then its text must tell.
                if (ended := ends_on_special_token(ids, tokenizer)) or len(ids) >= limit:
                    truncated[at] = not ended
        return [
            read_completion(question_of(prompt), text, opened=opens, truncated=cut)
            for prompt, text, opens, cut in zip(prompts, texts, opened, truncated, strict=True)
        ]


class VerlReward(Reward):
    trainer = "verl"

    def _call(
        self,
        data_source: Any,
        solution_str: str,
        ground_truth: Any = None,
        extra_info: Mapping[str, Any] | None = None,
        **_: Any,
    ) -> float:
        # verl passes no prompt, but its recipes keep the question here.
        question = (extra_info or {}).get("question")
        return self._earned_alone(question if isinstance(question, str) else "", solution_str, None)


class VerifiersReward(Reward):
    trainer = "verifiers"

    def _call(
        self,
        prompt: Any = None,
        completion: Any = None,
        state: Mapping[str, Any] | None = None,
        trace: Any = None,
        **_: Any,
    ) -> float:
        """A rubric passes the first three, and a task of `verifiers.v1` its `trace`."""
        if trace is not None:
            asked = [node.message for node in trace.nodes if not node.sampled]
            return self._earned_alone(asked, trace.assistant_messages, trace.is_truncated)
        if completion is None:
            raise CotgraphError("A reward for verifiers needs a completion, or a trace.")
        return self._earned_alone(prompt, completion, (state or {}).get("is_truncated"))


class OpenRlhfReward(Reward):
    trainer = "openrlhf"
    _has_seen_an_end = False

    def _call(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Any = None, **_: Any
    ) -> dict[str, Any]:
        import torch

        texts = list(map(_after_prompt, queries, prompts))
        # Queries keep their special tokens. Once one ends with its token, those without were cut.
        self._has_seen_an_end |= any(map(_END_OF_TURN.search, texts))
        read = []
        for prompt, text in zip(prompts, texts, strict=True):
            bare, has_end = _END_OF_TURN.subn("", text)
            cut = not has_end if self._has_seen_an_end else None
            read.append(read_completion(prompt, bare, opened=opens_thinking(prompt), truncated=cut))
        rewards = torch.tensor(self._earned(read, whole_groups=False))
        # It stacks each log over the samples, so only what is never undefined can go there.
        measured = self.measure(read).select_dtypes(exclude=float).astype(float)
        logs = {name: torch.tensor(measured[name].tolist()) for name in measured}
        return {"rewards": rewards, "scores": rewards, "extra_logs": logs}


REWARDS = {form.trainer: form for form in (TrlReward, VerlReward, VerifiersReward, OpenRlhfReward)}


def _trainer_that_calls(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str | None:
    """The trainer whose convention a call follows, or None if the call does not show it."""
    if "completion_ids" in keywords:  # The other keywords may be a data set's columns.
        return "trl"
    if keywords.keys() & {"completion", "states", "trace"}:
        return "verifiers"
    if "completions" in keywords:
        return "trl"
    if "solution_str" in keywords or (len(arguments) > 2 and isinstance(arguments[1], str)):
        return "verl"
    return "openrlhf" if "queries" in keywords or len(arguments) > 2 else None


def _after_prompt(query: str, prompt: str) -> str:
    """What the model wrote. Decoding may respace the prompt, and a long one loses its start."""
    if (at := query.find(prompt)) >= 0:
        return query[at + len(prompt) :]
    letters = "".join(prompt.split())
    for length in (200, 50, 10):
        if found := re.search(r"\s*".join(map(re.escape, letters[-length:])), query):
            return query[found.end() :]
    raise CotgraphError("A query must hold its prompt, followed by the completion.")
