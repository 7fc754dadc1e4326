"""What `score` says at the end, summed as the batches pass."""

from collections import Counter, defaultdict

import pandas as pd

from cotgraph.scoring.batches import ScoredBatch


class Totals:
    def __init__(self) -> None:
        self.traces: Counter[str] = Counter()
        """By group."""
        self.passing = 0
        self._sums, self._known = pd.DataFrame(), pd.DataFrame()
        self._conditions: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, scored: ScoredBatch) -> None:
        groups = scored.table["group"]
        self.traces.update(groups.tolist())
        self.passing += int(scored.table["passes"].sum())
        by_group = scored.metrics.astype(float).groupby(groups, sort=False)
        self._sums = by_group.sum().add(self._sums, fill_value=0)[list(scored.metrics)]
        self._known = by_group.count().add(self._known, fill_value=0)[list(scored.metrics)]
        fails_one = scored.failures.sum(axis=1) == 1
        for condition, fails in zip(scored.where.conditions, scored.failures.T, strict=True):
            self._conditions[condition].update(
                removed=int(fails.sum()),
                for_a_missing_value=int(scored.verdicts[condition].isna().sum()),
                by_it_alone=int((fails & fails_one).sum()),
            )

    def means(self) -> pd.DataFrame:
        """A row for each group and a column for each metric."""
        return (self._sums / self._known).loc[list(self.traces)]

    def conditions(self) -> pd.DataFrame:
        """A row for each condition: how many traces it removed, and why."""
        columns = ["removed", "for_a_missing_value", "by_it_alone"]
        return pd.DataFrame.from_dict(self._conditions, "index", int, columns)
