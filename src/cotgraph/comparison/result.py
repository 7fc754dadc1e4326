"""One comparison, which the terminal, `--json`, Python and the report all read."""

from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from cotgraph.comparison import differences, sentences
from cotgraph.comparison.contrasts import (
    OUTCOMES,
    Contrast,
    StatedPairs,
    find_column,
    find_contrasts,
    why_not_comparable,
)
from cotgraph.comparison.differences import ACCURACY, Family, families_of, family_table
from cotgraph.comparison.groups import group_facts, means_over_questions
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.phrases.finding import TREND_COLUMNS, differing_phrases, trending_phrases
from cotgraph.comparison.series import COLUMNS, Series, find_series, trend_table
from cotgraph.comparison.user_metrics import user_metrics
from cotgraph.comparison.verdicts import CONTROLS, Finding, findings_of, headlines_of
from cotgraph.metrics.measuring import values_of
from cotgraph.metrics.table import Metric
from cotgraph.options import PartChoice
from cotgraph.runs.codebooks import DepthAndK
from cotgraph.runs.folder import COMPARISON, THINKING_COMPARISON
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import TraceSet
from cotgraph.saving import write_file


class Comparison:
    """How the groups of some files or runs differ. Each piece is computed once, when first read.

    `pairs` of a group and its baseline stand in for one baseline for all. Wherever a method takes
    a `part` or a `setting`, the default is the leading part, and the main depth and k. The
    thinking leads where any trace marks it.
    """

    def __init__(
        self, trace_set: TraceSet, options: CompareOptions | None = None, pairs: StatedPairs = ()
    ) -> None:
        options = options or CompareOptions()
        self.trace_set, self.options, self.pairs = trace_set, options, pairs
        self.part: PartChoice = options.part or ("thinking" if trace_set.has_thinking else "all")
        self.parts: list[PartChoice] = ["all"] if self.part == "all" else [self.part, "all"]
        self.setting = trace_set.main_setting if trace_set.runs else None
        self.seed = trace_set.seed if options.seed is None else options.seed
        asked_for = pairs or options.by != "group" or options.within or options.baseline
        self.why_not = None if asked_for else why_not_comparable(len(trace_set.groups) - 1)
        """Why there are no contrasts: there is one group, or too many."""
        self._by_outcome = options.by in OUTCOMES or options.within in OUTCOMES
        self._traces = trace_set.with_column(options.by, options.within)
        self._tables: dict[tuple[PartChoice, bool], dict[Contrast, pd.DataFrame]] = {}

    @property
    def refits(self) -> int:
        """The number of codebooks that graph metrics are averaged over."""
        return (self.trace_set.runs and self.options.refits) or self.trace_set.refits

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """By name: accuracy if it is known and is not what splits the sides, then all others."""
        graded = not self._by_outcome and not np.isnan(self.trace_set.correct).all()
        found = [*self.trace_set.metrics.values(), *self._user_metrics]
        return {metric.name: metric for metric in [ACCURACY] * graded + found}

    @cached_property
    def contrasts(self) -> list[Contrast]:
        return [] if self.why_not else find_contrasts(self._traces, self.options, self.pairs)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each group, as `group_facts` gives it."""
        return group_facts(self.trace_set)

    @property
    def notes(self) -> list[str]:
        """What a reader must know of how these traces were joined and split."""
        unmarked = self.part != "all" and not self.trace_set.has_thinking
        note = f"No trace has thinking markers, so whole traces serve as {self.part}."
        return self.trace_set.notes + [note] * unmarked

    def values(
        self, setting: DepthAndK | None = None, part: PartChoice | None = None
    ) -> pd.DataFrame:
        """A row for each trace and a column for each of cotgraph's metrics."""
        return self.trace_set.values(setting or self.setting, part or self.part, self.refits)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Of the leading part: a row for each contrast, control, depth, k and metric."""
        return self.table_of(self.part)

    def table_of(self, part: PartChoice) -> pd.DataFrame:
        return _stacked(self._tables_of(part).values(), differences.COLUMNS)

    def findings(
        self,
        contrast: Contrast,
        part: PartChoice | None = None,
        setting: DepthAndK | None = None,
        *,
        raw_will_do: bool = False,
    ) -> dict[str, Finding]:
        """By metric."""
        rows = self._tables_of(part or self.part, raw_will_do=raw_will_do)[contrast]
        setting = setting or self.setting
        return findings_of(setting.rows_of(rows) if setting else rows, self.metrics)

    def sentences(
        self, contrast: Contrast, part: PartChoice | None = None, setting: DepthAndK | None = None
    ) -> dict[str, str]:
        """By headline metric, accuracy first. A confounded contrast has none."""
        findings = self.findings(contrast, part, setting)
        names = [] if contrast.confounded else headlines_of(findings)
        return {name: sentences.sentence(findings[name]) for name in names if findings[name].raw.n}

    def cautions(self, contrast: Contrast) -> list[str]:
        """What to say before any finding: that there can be none, or that a side is cut off."""
        caution = contrast.confounded or sentences.cut_off_caution(contrast)
        return [caution] if caution else []

    def remarks(
        self, contrast: Contrast, setting: DepthAndK | None = None, among: Container[str] = ()
    ) -> list[str]:
        """What to say after the findings, or after those `among` these metrics.

        That is what finished traces, one limit, the medians, whole traces, other depths or single
        codebooks tell.
        """
        if contrast.confounded:
            return []
        findings = self.findings(contrast, self.part, setting)
        leading = [findings[name] for name in headlines_of(findings) if not among or name in among]
        whole = self.findings(contrast, "all", setting, raw_will_do=True)
        words = self.trace_set.values(part=self.part)["words"].to_numpy()
        remarks = []
        if self.part == "thinking" and (not among or "words" in among):
            remarks += [sentences.unmarked_side(contrast, self.trace_set.thinks)]
        if self.cautions(contrast) and (not among or "words" in among):
            if "accuracy" in findings:
                remarks += [sentences.accuracy_when_finished(contrast, self.trace_set.attempts)]
            cut_off = self._traces["truncated"].to_numpy(bool)
            remarks += [sentences.capped_lengths(contrast, words, cut_off)]
        remarks += [
            sentences.long_tail(contrast, words, leading),
            sentences.disagreement(leading, whole),
            sentences.unsteadiness(leading, self._tables_of(self.part)[contrast]),
        ]
        return list(filter(None, remarks))

    @cached_property
    def phrases(self) -> pd.DataFrame:
        """A row for each clear phrase of each contrast, best first."""
        fair = [contrast for contrast in self.contrasts if not contrast.confounded]
        return differing_phrases(self.trace_set, fair, self.part, self.seed)

    def phrases_of(self, contrast: Contrast) -> pd.DataFrame:
        labels = self.phrases.reindex(columns=list(contrast.labels))
        return self.phrases[(labels == list(contrast.labels.values())).all(axis=1)]

    @cached_property
    def series(self) -> list[Series]:
        """The ordered groups, if there are any."""
        find_column(self._traces, self.options.by, "--by")
        return [] if self._by_outcome else find_series(self.trace_set.attempts, self.options.by)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """A row for each series and metric."""
        tables = (
            trend_table(series, self._values_with(family.name), family, self.seed)
            for series in self.series
            for family in families_of(self.metrics.values())
        )
        return _stacked(tables, COLUMNS)

    def curve(self, series: Series, metric: str, setting: DepthAndK | None = None) -> pd.DataFrame:
        """A row for each point: `place`, `label`, `traces`, and a `mean` from `low` to `high`."""
        values = self._values_with(metric, setting)[["question_id", metric]]
        values["place"] = series.places[: len(values)]
        means = means_over_questions(values, [metric], "place").reindex(series.points)
        return (
            means.set_axis(["mean", "low", "high"], axis=1)
            .assign(label=series.labels, traces=values.groupby("place")[metric].count())
            .reset_index()
        )

    @cached_property
    def phrase_trends(self) -> pd.DataFrame:
        """A row for each series and each phrase that clearly rises or falls in it, best first."""
        found = (trending_phrases(self.trace_set, one, self.part, self.seed) for one in self.series)
        return _stacked(found, TREND_COLUMNS)

    def save(self, run: RunFolder) -> None:
        """Store the tables in a run whose lock is held."""
        for part in self.parts if self.contrasts else ():
            name = COMPARISON if part == "all" else THINKING_COMPARISON
            write_file(run.destination(name), self.table_of(part).to_parquet(index=False))

    def _tables_of(
        self, part: PartChoice, *, raw_will_do: bool = False
    ) -> dict[Contrast, pd.DataFrame]:
        """Raw rows alone take a fraction of the time, and have the same figures."""
        raw_only = raw_will_do and (part, False) not in self._tables
        if (part, raw_only) not in self._tables:
            families = families_of(self.metrics.values(), raw_only=raw_only)
            by_family = [self._of_family(family, part) for family in families if self.contrasts]
            self._tables[part, raw_only] = {
                contrast: self._joined(contrast, tables, part)
                for contrast, *tables in zip(self.contrasts, *by_family, strict=True)
            }
        return self._tables[part, raw_only]

    def _of_family(self, family: Family, part: PartChoice) -> list[pd.DataFrame]:
        """For each contrast."""
        contrasts, tables = self.contrasts, []
        if family.name == "accuracy" and len(self.trace_set.empty):  # It counts those too.
            found = find_contrasts(self.trace_set.attempts, self.options, self.pairs)
            by_name = {contrast.name: contrast for contrast in found}
            contrasts = [by_name.get(contrast.name, contrast) for contrast in contrasts]
        measured = differences.measure_family(self.trace_set, contrasts, family, part, self.refits)
        for contrast, by_refit in zip(contrasts, measured, strict=True):
            table = family_table(contrast, family, by_refit, self.seed)
            if self.options.refits and self.refits > 1:
                alone = (family_table(contrast, family, [one], self.seed) for one in by_refit)
                agreeing = np.mean([one["verdict"] == table["verdict"] for one in alone], axis=0)
                table["codebooks_agreeing"] = (self.refits * agreeing).round().astype(int)
            tables.append(table)
        return tables

    def _joined(
        self, contrast: Contrast, tables: list[pd.DataFrame], part: PartChoice
    ) -> pd.DataFrame:
        """One contrast's families as one table. The text's rows stand under every depth and k."""
        table = pd.concat(tables, ignore_index=True).assign(part=part)
        if settings := self.trace_set.settings:
            of_text = table["depth"].isna()
            copies = [table[of_text].assign(**setting._asdict()) for setting in settings]
            table = pd.concat([*copies, table[~of_text]]).astype({"k": int})
        if self.refits > 1:
            table["refits"] = self.refits
        if contrast.by != "group":
            table = table.assign(by=contrast.by, pools_groups=contrast.pools_groups)
            table["confounded"] = bool(contrast.confounded)
        if contrast.within:
            table["within_column"] = contrast.within
        metric = table["metric"].map(list(self.metrics).index)
        control = table["control"].map(list(CONTROLS).index)
        return table.iloc[np.lexsort([metric, table["k"], table["depth"], control])]

    @cached_property
    def _user_values(self) -> pd.DataFrame:
        """A row for each trace: its `question_id`, and the user's own metrics."""
        metrics = self._user_metrics
        values = values_of(self.trace_set.choose(part=self.part), metrics)
        table = pd.DataFrame(values, columns=[metric.name for metric in metrics])
        return table.assign(question_id=self._traces["question_id"].array)

    @cached_property
    def _user_metrics(self) -> list[Metric]:
        return list(user_metrics(self.trace_set, self.options))

    def _values_with(self, metric: str, setting: DepthAndK | None = None) -> pd.DataFrame:
        """A table with that metric's values. Accuracy's takes in the empty attempts."""
        if metric == "accuracy":
            return self.trace_set.attempts
        return self.values(setting).join(self._user_values)


def _stacked(tables: Iterable[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """The tables end to end or, if there is none, an empty one with these columns."""
    return pd.concat(list(tables) or [pd.DataFrame(columns=columns)], ignore_index=True)
