"""One comparison, which the terminal, `--json`, Python and the report all read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from cotgraph.arrays import Floats
from cotgraph.comparison import differences, sentences, trends
from cotgraph.comparison.contrasts import (
    OUTCOMES,
    Contrast,
    StatedPairs,
    find_column,
    find_contrasts,
    why_not_comparable,
)
from cotgraph.comparison.differences import ACCURACY, Family, family_table, measure_family
from cotgraph.comparison.estimates import Measured
from cotgraph.comparison.groups import group_facts, means_over_questions
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.phrases.finding import TREND_COLUMNS, differing_phrases, trending_phrases
from cotgraph.comparison.series import Series, find_series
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


@dataclass(eq=False)
class Comparison:
    """How the groups of some files or runs differ. Each piece is computed once, when first read.

    `pairs` of a group and its baseline stand in for one baseline for all. Wherever a method takes
    a `part` or a `setting`, the default is the leading part, and the main depth and k.
    """

    trace_set: TraceSet
    options: CompareOptions = field(default_factory=CompareOptions)
    pairs: StatedPairs = ()
    _rows: dict[PartChoice, dict[Contrast, pd.DataFrame]] = field(default_factory=dict, init=False)

    @property
    def part(self) -> PartChoice:
        """The one that leads: as asked, or else the thinking, where any trace marks it."""
        return self.options.given().get("part") or (
            "thinking" if self.trace_set.has_thinking else "all"
        )

    @property
    def parts(self) -> list[PartChoice]:
        """The leading part, and then whole traces."""
        return ["all"] if self.part == "all" else [self.part, "all"]

    @property
    def setting(self) -> DepthAndK | None:
        """The main depth and k. Files have none."""
        return self.trace_set.main_setting if self.trace_set.runs else None

    @property
    def seed(self) -> int:
        return self.trace_set.seed if self.options.seed is None else self.options.seed

    @property
    def refits(self) -> int:
        """The number of codebooks that graph metrics are averaged over."""
        return (self.trace_set.runs and self.options.refits) or self.trace_set.refits

    @property
    def correct(self) -> Floats:
        return self.trace_set.correct

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """By name: accuracy if it is known and is not what splits the sides, then all others."""
        graded = self.options.by not in OUTCOMES and not np.isnan(self.correct).all()
        found = [*self.trace_set.metrics.values(), *user_metrics(self.trace_set, self.options)]
        return {metric.name: metric for metric in [ACCURACY] * graded + found}

    @cached_property
    def why_not(self) -> str | None:
        """Why there are no contrasts: there is one group, or too many."""
        options = self.options
        asked_for = self.pairs or options.by != "group" or options.within or options.baseline
        return None if asked_for else why_not_comparable(self.trace_set)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        return [] if self.why_not else find_contrasts(self._traces, self.options, self.pairs)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each group, as `group_facts` gives it."""
        accuracy = means_over_questions(self.trace_set.attempts, ["accuracy"])
        return group_facts(self.trace_set).join(accuracy, on="group")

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
        tables = list(self._tables(part).values())
        if not tables:
            return pd.DataFrame(columns=differences.COLUMNS)
        return pd.concat(tables, ignore_index=True)

    def findings(
        self, contrast: Contrast, part: PartChoice | None = None, setting: DepthAndK | None = None
    ) -> dict[str, Finding]:
        """By metric."""
        rows, setting = self._tables(part or self.part)[contrast], setting or self.setting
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
        words = self.trace_set.values(part=self.part)["words"]
        cut_off = sentences.cut_off_caution(contrast, self._traces["truncated"], words)
        return list(filter(None, [contrast.confounded or cut_off]))

    def remarks(self, contrast: Contrast, setting: DepthAndK | None = None) -> list[str]:
        """What to say after them: where whole traces, or single codebooks, tell otherwise."""
        leading, whole = (self.findings(contrast, part, setting) for part in (self.part, "all"))
        found = [sentences.disagreement(leading, whole), sentences.fragility(leading)]
        return list(filter(None, found))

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
        find_column(self._traces, self.options.by, "--by")
        return find_series(self._traces, self.options.by)

    @cached_property
    def trends(self) -> pd.DataFrame:
        """A row for each series and metric."""
        tables = [
            trends.trend_table(*self._along(series, family.name), family, self.seed)
            for series in self.series
            for family in self._families.values()
        ]
        if not tables:
            return pd.DataFrame(columns=trends.COLUMNS)
        return pd.concat(tables, ignore_index=True)

    def curve(self, series: Series, metric: str) -> pd.DataFrame:
        """A row for each point: its `place`, `label`, `traces`, and a `mean`, `low`, `high`."""
        series, values = self._along(series, metric)
        values = values.assign(place=series.places).dropna(subset="place")
        means = means_over_questions(values, [metric], "place")
        return (
            means.set_axis(["mean", "low", "high"], axis=1)
            .assign(label=series.labels, traces=values.groupby("place")[metric].count())
            .reset_index()
        )

    @cached_property
    def phrase_trends(self) -> pd.DataFrame:
        """A row for each series and each phrase that clearly rises or falls in it, best first."""
        tables = [
            trending_phrases(self.trace_set, one.places, self.part, self.seed).assign(
                series=one.name
            )
            for one in self.series
        ]
        if not tables:
            return pd.DataFrame(columns=[*TREND_COLUMNS, "series"])
        return pd.concat(tables, ignore_index=True)

    def save(self, run: RunFolder) -> None:
        """Store the tables in a run whose lock is held."""
        for part in self.parts if self.contrasts else ():
            name = COMPARISON if part == "all" else THINKING_COMPARISON
            write_file(run.destination(name), self.table_of(part).to_parquet(index=False))

    @cached_property
    def _traces(self) -> pd.DataFrame:
        return self.trace_set.with_column(self.options.by, self.options.within)

    @cached_property
    def _families(self) -> dict[str, Family]:
        return differences.families_of(self.metrics.values())

    @cached_property
    def _values(self) -> pd.DataFrame:
        """Each trace's question and metrics, the user's own among them."""
        values = self.values().assign(question_id=self._traces["question_id"].array)
        more = {name: one for name, one in self.metrics.items() if name not in values}
        measured = values_of(self.trace_set.choose(part=self.part), more.values())
        return values.assign(**dict(zip(more, measured.T, strict=True)))

    def _along(self, series: Series, name: str) -> tuple[Series, pd.DataFrame]:
        """A series and its values. Those of accuracy take in the empty attempts."""
        if name != "accuracy":
            return series, self._values
        attempts = self.trace_set.attempts
        by_name = {one.name: one for one in find_series(attempts, self.options.by)}
        return (
            (by_name[series.name], attempts)
            if series.name in by_name
            else (series, attempts[: len(series.places)])
        )

    @cached_property
    def _accuracy(self) -> dict[Contrast, pd.DataFrame]:
        """Each contrast's row, over all attempts."""
        attempts, family = self.trace_set.attempts, self._families["accuracy"]
        correct, rows = attempts[["accuracy"]].to_numpy(), {}
        found = (
            find_contrasts(attempts, self.options, self.pairs) if len(self.trace_set.empty) else []
        )
        with_empty = {one.name: one for one in found}
        for contrast in self.contrasts:
            whole = with_empty.get(contrast.name, contrast)
            measured = {"none": Measured.of(correct[whole.sides.traces], whole.sides)}
            rows[contrast] = family_table(whole, family, [{None: measured}], self.seed)
        return rows

    def _tables(self, part: PartChoice) -> dict[Contrast, pd.DataFrame]:
        if part not in self._rows:
            pieces = [self._family_tables(family, part) for family in self._families.values()]
            self._rows[part] = {
                contrast: self._joined(contrast, [piece[contrast] for piece in pieces], part)
                for contrast in self.contrasts
            }
        return self._rows[part]

    def _family_tables(self, family: Family, part: PartChoice) -> dict[Contrast, pd.DataFrame]:
        if not self.contrasts:
            return {}
        if family.name == "accuracy":
            return self._accuracy
        tables = {}
        measured = measure_family(self.trace_set, family, self.contrasts, part, self.refits)
        for contrast, by_refit in zip(self.contrasts, measured, strict=True):
            table = tables[contrast] = family_table(contrast, family, by_refit, self.seed)
            if self.options.refits and len(by_refit) > 1:
                alone = (family_table(contrast, family, [one], self.seed) for one in by_refit)
                table["codebooks_agreeing"] = sum(
                    one["verdict"] == table["verdict"] for one in alone
                )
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
        if "codebooks_agreeing" in table:
            table["codebooks_agreeing"] = (
                table["codebooks_agreeing"].fillna(self.refits).astype(int)
            )
        if contrast.by != "group":
            table = table.assign(by=contrast.by, pools_groups=contrast.pools_groups)
            table["confounded"] = bool(contrast.confounded)
        if contrast.within:
            table["within_column"] = contrast.within
        orders = {"control": list(CONTROLS), "metric": list(self.metrics)}
        return table.sort_values(
            ["control", "depth", "k", "metric"],
            key=lambda column: (
                column.map(order.index) if (order := orders.get(str(column.name))) else column
            ),
            ignore_index=True,
        )
