"""The user's rows in batches, with their traces' metrics and how those fare under `--where`."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.selection.conditions import Where
from cotgraph.traces.records import Fields, field_paths, find
from cotgraph.traces.rows import Row

MOST_ROWS = 2000
_FACTS = {"group": "str", "question_id": "str", "correct": "boolean", "truncated": "bool"}


@dataclass(frozen=True)
class Batch:
    rows: list[Row]

    @cached_property
    def traces(self) -> list[Fields]:
        return [trace for row in self.rows for trace in row.traces]

    def inputs(self) -> dict[str, Any]:
        """The arguments of `Scorer.score`."""
        columns = {"texts": "text", "questions": "question", "all_thinking": "never_left_thinking"}
        return {name: [trace[key] for trace in self.traces] for name, key in columns.items()}

    def columns(self) -> list[str]:
        """What `--where` may name besides metrics: a trace's columns, and its row's own fields."""
        names = dict.fromkeys(name for trace in self.traces for name in trace)
        names |= dict.fromkeys(path for row in self.rows for path in field_paths(row.fields))
        return list(names)

    def table(self, names: Collection[str]) -> pd.DataFrame:
        """These columns, with a row for each trace."""
        cells = [
            [trace[name] if name in trace else find(row.fields, name) for name in names]
            for row in self.rows
            for trace in row.traces
        ]
        return pd.DataFrame(cells, pd.RangeIndex(len(cells)), list(names), dtype=object)


def in_batches(rows: Iterable[Row], characters: int) -> Iterator[Batch]:
    held, size = [], 0
    for row in rows:
        held.append(row)
        size += sum(len(trace["text"]) for trace in row.traces)
        if size >= characters or len(held) == MOST_ROWS:
            yield Batch(held)
            held, size = [], 0
    if held:
        yield Batch(held)


@dataclass(frozen=True)
class ScoredBatch:
    batch: Batch
    metrics: pd.DataFrame
    """A row for each trace."""
    where: Where

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each trace and a column for each condition."""
        others = self.where.names - set(self.metrics)
        return self.where.verdicts(self.metrics.join(self.batch.table(others)))

    @cached_property
    def failures(self) -> NDArray[np.bool_]:
        """(traces, conditions). A condition that a missing value leaves open is not met."""
        return ~self.verdicts.to_numpy(bool, na_value=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each trace: where it is from, its metrics, and whether it `passes`."""
        rows = [row for row in self.batch.rows for _ in row.traces]
        places = {"source": [row.source.name for row in rows], "row": [row.number for row in rows]}
        facts = pd.DataFrame(self.batch.traces, columns=list(_FACTS)).astype(_FACTS)
        table = pd.concat([pd.DataFrame(places), facts, self.metrics], axis=1)
        return table.assign(passes=np.asarray(~self.failures.any(axis=1)))
