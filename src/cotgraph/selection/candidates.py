"""A run's traces with their values, and which of them pass some rules."""

import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats, Integers
from cotgraph.errors import CotgraphError
from cotgraph.runs.codebooks import DepthAndK, chosen_codebook
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.selection.conditions import Where
from cotgraph.selection.options import FilterOptions

logger = logging.getLogger(__name__)


class Candidates:
    def __init__(self, run: RunFolder, options: FilterOptions, refits: int = 1) -> None:
        self.run, self.trace_set = run, TraceSet.of_runs([run])
        self.codebook = chosen_codebook(run, options.depth, options.k)
        self.setting = DepthAndK(self.codebook.depth, self.codebook.k)
        self.chosen = self.trace_set.choose(self.setting, options.part)
        self.where = Where.parse(options.where)
        self.where.check([*self.trace_set.metrics, *run.traces])
        self._options, self._refits = options, refits

    @cached_property
    def values(self) -> pd.DataFrame:
        """A row for each trace, and a column for each metric of the chosen part."""
        return self.trace_set.values(self.setting, self._options.part, self._refits).copy()

    @cached_property
    def step_tokens(self) -> Integers:
        """Older runs counted only what a sentence observer read, so they are counted again."""
        tokens = self.run.steps["tokens"].to_numpy(np.int64, copy=True)
        observer = self.run.analysis.observer
        if len(cut := np.flatnonzero(self.run.steps["cut"] & (tokens <= observer.context))):
            from cotgraph.models.loading import load_tokenizer  # Only this needs torch.

            tokenizer = load_tokenizer(
                observer.name, revision=observer.revision, trust_remote_code=False
            )
            tokens[cut] = list(
                map(len, tokenizer(self.run.split.step_texts(cut), verbose=False).input_ids)
            )
        return tokens

    def recount_tokens(self) -> None:
        self.values["tokens"] = self.chosen.total(self.step_tokens)

    def of_whole_traces(self, metric: str) -> Floats:
        return np.asarray(
            self.trace_set.metrics[metric].compute(self.trace_set.choose(self.setting))
        )

    def passing(self, faults: Mapping[str, Any] | None = None) -> "pd.Index[int]":
        """The traces that have the part, meet `--where`, and have none of the `faults`.

        Each of those is a flag for every trace, under words that follow "traces that".
        """
        if "tokens" in self.where.names:
            self.recount_tokens()
        rules = {f"have no {self._options.part}": self.chosen.lengths == 0, **(faults or {})}
        verdicts = self.where.verdicts(self.run.traces.assign(**self.values))
        for condition, verdict in verdicts.items():
            rules[f"fail `{condition}`"] = ~verdict.fillna(True)
            rules[f"have no value for `{condition}`"] = verdict.isna()
        failures = pd.DataFrame(rules, dtype=bool)
        for reason, count in failures.sum().items():
            if count:
                logger.info(f"Left out, as traces that {reason}: {count:,}.")
        passing = failures.index[~failures.any(axis=1)]
        if passing.empty:
            reasons = " or ".join(failures.columns[failures.any()])
            raise CotgraphError(f"No trace qualifies: they all {reasons}. Loosen a condition.")
        return passing
