"""A comparison in the terminal: accuracy, then phrases, then metrics."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison import sentences
from cotgraph.comparison.contrasts import Contrast, side_name
from cotgraph.comparison.phrases.terminal import print_phrase_trends, print_phrases
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.sentences import PART_TITLES, figure
from cotgraph.comparison.series import Series
from cotgraph.comparison.verdicts import UNCLEAR, Finding, headline_metrics, headlines_of
from cotgraph.metrics.table import Metric
from cotgraph.terminal import JSON_DECIMALS, WIDEST_UNFOLDED, curve, print_table, say
from cotgraph.wording import counted, listing

# With more contrasts than this, each gets one line.
MOST_IN_FULL = 2
# A series as long as this tells more than each of its points against the first.
FEWEST_TO_STAND_ALONE = 4
METRICS_ACROSS = 4
PHRASES_IN_A_LINE = 3
# A longer series is shown by its curves alone.
MOST_GROUPS = 40


def print_comparison(comparison: Comparison) -> None:
    """The whole answer."""
    _Answer(comparison, of_text=True).print()


def print_stage(comparison: Comparison) -> None:
    """For `analyze`: the text's answer, which needs no model, or what a run's graphs add to it."""
    _Answer(comparison, of_text=not comparison.trace_set.runs).print()


def print_json(comparison: Comparison) -> None:
    """The table's rows. The first also holds what has no rows there, such as the phrases."""
    rows = _records(comparison.table)
    for name in ("groups", "phrases", "trends", "phrase_trends"):
        rows[0][name] = _records(getattr(comparison, name))
    print(json.dumps(rows, indent=2))


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records", double_precision=JSON_DECIMALS))


class _Answer:
    """Prints a comparison. Unless `of_text`, it prints only the metrics of the graphs."""

    def __init__(self, comparison: Comparison, *, of_text: bool) -> None:
        self.comparison, self.of_text = comparison, of_text
        metrics = comparison.metrics.items()
        self.metrics = {name: one for name, one in metrics if of_text or one.needs == "codebook"}
        self.heading = f"In the {PART_TITLES[comparison.part]}"
        groups = comparison.trace_set.groups
        names = zip(groups, _short_names(groups), strict=True)
        self.short_names = {name: short for name, short in names if short != name}

    def print(self) -> None:
        comparison = self.comparison
        series = [one for one in comparison.series if one.can_trend]
        long = [one for one in series if len(one.points) >= FEWEST_TO_STAND_ALONE]
        covers_all = len(long) == 1 and self._traces_in(long[0]) == len(comparison.trace_set.traces)
        contrasts = [] if covers_all and not comparison.options.baseline else comparison.contrasts
        fair = [contrast for contrast in contrasts if not contrast.confounded]
        if self.of_text:
            self._print_groups()
            if unfair := [contrast for contrast in contrasts if contrast.confounded]:
                names = listing([contrast.name for contrast in unfair])
                self._say(f"\nNo finding for {names}", "bold")
                say(str(unfair[0].confounded), "yellow")
        if len(fair) > MOST_IN_FULL:
            self._print_grid(fair)
        else:
            for contrast in fair:
                self._print_contrast(contrast)
        for one in series:
            self._print_series(one)
        if series or fair:
            self._print_key(len(fair))
        elif comparison.why_not:
            self._print_means()

    def _print_groups(self) -> None:
        facts = self.comparison.groups.set_index("group")
        if caution := sentences.groups_cut_off(self.comparison.groups):
            self._say(caution, "yellow")
        if len(facts) > MOST_GROUPS and (self.comparison.why_not or self.comparison.series):
            say(f"{len(facts):,} groups, with {facts['traces'].sum():,} traces.")
            return
        columns: dict[str, Any] = {"group": map(self._short, facts.index)}
        if facts["accuracy"].notna().any():
            columns["accuracy (95%)"] = facts.apply(_accuracy, axis=1)
        # Mostly they are the traces that were cut off, and need no column of their own.
        facts["no_reply"] *= (facts["no_reply"] != facts["cut_off"]).any()
        for name in ("traces", "cut_off", "looping", "no_reply", "empty"):
            if facts[name].any():
                columns[name.replace("_", " ")] = facts[name].map("{:,}".format)
        print_table(list(columns), zip(*columns.values(), strict=True))

    def _print_contrast(self, contrast: Contrast) -> None:
        comparison, findings = self.comparison, self._findings(contrast)
        self._say(f"\n{contrast.name}: {contrast.basis}", "bold")
        if self.of_text:
            # Where the sides are groups, the first line has said it.
            for caution in comparison.cautions(contrast) if contrast.by != "group" else ():
                say(caution, "yellow")
            if (accuracy := findings.pop("accuracy", None)) and accuracy.raw.n:
                say(sentences.sentence(accuracy))
            group, baseline = map(self._short, contrast.side_names)
            say("")
            phrases = comparison.phrases_of(contrast).assign(group=group, baseline=baseline)
            print_phrases(phrases, comparison.part)
            say("")
        shown = headlines_of(findings)
        cells = (sentences.means, sentences.difference, sentences.meaning)
        rows = ([name, *(cell(findings[name]) for cell in cells)] for name in shown)
        print_table([self.heading, "means", "difference (95%)", ""], rows, last_is_prose=True)
        self._print_others({name: one.raw.verdict for name, one in findings.items()}, shown)
        for remark in comparison.remarks(contrast, among=findings):
            self._say(remark)

    def _print_grid(self, contrasts: Sequence[Contrast]) -> None:
        """A line for each contrast: in a table of the headline metrics, and then in phrases."""
        baseline = contrasts[0].side_names[1]
        is_shared = all(one.side_names[1] == baseline and not one.within for one in contrasts)
        names = [self._short(one.side_names[0] if is_shared else one.name) for one in contrasts]
        bases = {contrast.basis for contrast in contrasts}
        basis = f": {min(bases)}" if len(bases) == 1 else ""
        self._say(f"\nEach against {baseline if is_shared else 'its baseline'}{basis}", "bold")
        found = list(map(self._findings, contrasts))
        clear = {
            name: one.raw.difference for row in found for name, one in row.items() if one.is_clear
        }
        shown = headline_metrics(self.metrics, clear)
        for first in range(0, len(shown), METRICS_ACROSS):
            columns = shown[first : first + METRICS_ACROSS]
            cells = ([_cell(row[name]) for name in columns] for row in found)
            print_table([self.heading, *columns], ([name, *next(cells)] for name in names))
            say("")
        for name, contrast in zip(names, contrasts, strict=True) if self.of_text else ():
            said = [
                f"“{row.phrase}” in {row.share:.0%} against {row.baseline_share:.0%}"
                for row in self.comparison.phrases_of(contrast).head(PHRASES_IN_A_LINE).itertuples()
            ]
            if facts := [contrast.basis] * (not basis) + said:
                say(f"{name}: {'; '.join(facts)}")

    def _print_series(self, series: Series) -> None:
        trends, phrases = self.comparison.trends, self.comparison.phrase_trends
        trends = trends[(trends["series"] == series.name) & trends["metric"].isin(self.metrics)]
        rows: dict[str, Any] = {str(row.metric): row for row in trends.itertuples()}
        last = next(reversed(rows.values()))
        start, *_, end = (side_name(self.comparison.options.by, one) for one in series.labels)
        self._say(
            f"\nFrom {start} to {end}: {len(series.points):,} stages, "
            f"{'paired' if last.paired else 'unpaired,'} on {counted(last.n, 'question')}, "
            f"{self._traces_in(series):,} traces",
            "bold",
        )
        clear = {name: row.last - row.first for name, row in rows.items() if row.verdict != UNCLEAR}
        shown = headline_metrics(self.metrics, clear)
        lines = (_trend(rows[name], self.metrics[name]) for name in shown)
        print_table([self.heading, "first", "last", "", ""], lines, last_is_prose=True)
        self._print_others({name: row.verdict for name, row in rows.items()}, shown)
        if self.of_text:
            say("")
            print_phrase_trends(phrases[phrases["series"] == series.name], self.comparison.part)

    def _print_others(self, verdicts: Mapping[str, str], shown: Sequence[str]) -> None:
        """The sound metrics that differ and have no row of their own, by verdict."""
        names = defaultdict(list)
        for name, verdict in verdicts.items():
            if verdict != UNCLEAR and name not in shown and self.metrics[name].can_lead:
                names[verdict].append(name)
        if names:
            say(" ".join(f"Also {verdict}: {', '.join(some)}." for verdict, some in names.items()))

    def _print_means(self) -> None:
        """Of all traces, where there is nothing to compare."""
        shown = [name for name in headline_metrics(self.metrics, {}) if name != "accuracy"]
        means = self.comparison.values()[shown].mean()
        say("")
        print_table([self.heading, "mean"], zip(shown, map(figure, means), strict=True))
        if self.of_text:
            say(str(self.comparison.why_not), "dim")

    def _print_key(self, contrasts: int) -> None:
        comparison = self.comparison
        key = ["> and < are clear differences, and ~ is not."] * bool(contrasts)
        if contrasts > MOST_IN_FULL and comparison.setting:
            key += ['A word is the verdict at equal length; "length" is no more than length.']
        attempts = comparison.trace_set.attempts.groupby(["group", "question_id"]).size()
        if self.of_text and (attempts.groupby("group").nunique() > 1).any():
            key += ["Each question counts the same, however many attempts it has."]
        if comparison.setting:
            codebooks = counted(comparison.refits, "codebook")
            key += [f"Graphs are at {comparison.setting}, over {codebooks}."]
        say(" ".join([*key, "compare --json has every metric and p-value."]), "dim")

    def _traces_in(self, series: Series) -> int:
        return int(np.isfinite(series.places[: len(self.comparison.trace_set.traces)]).sum())

    def _findings(self, contrast: Contrast) -> dict[str, Finding]:
        findings = self.comparison.findings(contrast)
        return {name: one for name, one in findings.items() if name in self.metrics}

    def _short(self, text: str) -> str:
        """The text with each group's name shortened."""
        for name in sorted(self.short_names, key=len, reverse=True):
            text = text.replace(name, self.short_names[name])
        return text

    def _say(self, text: str, style: str = "") -> None:
        say(self._short(text), style)


def _accuracy(facts: pd.Series) -> str:
    mean, low, high = facts[["accuracy", "accuracy_low", "accuracy_high"]]
    return "" if pd.isna(mean) else f"{mean:.1%} ({100 * low:.0f} to {100 * high:.0f})"


def _cell(finding: Finding) -> str:
    """The means and, if the cuts settle it, what is left at equal length."""
    settled = finding.equal and finding.equal.verdict != UNCLEAR
    return sentences.means(finding) + (f" {finding.equal.verdict.split()[-1]}" if settled else "")


def _trend(row: Any, metric: Metric) -> list[str]:
    ends = (figure(end, metric.unit == "share") for end in (row.first, row.last))
    return [metric.name, *ends, curve(row.curve), row.verdict]


def _short_names(names: Sequence[str]) -> list[str]:
    """Long names, such as those of files, without the words that all begin and end with."""
    if len(names) < 2 or max(map(len, names)) <= WIDEST_UNFOLDED:
        return list(names)
    words = [re.split(r"(?<=[-_/ ])|(?=[-_/ ])", name) for name in names]
    first = _shared_start(words)
    last = _shared_start([name[first:][::-1] for name in words])
    middles = ["".join(name[first : len(name) - last]) for name in words]
    return middles if all(middles) else list(names)


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda nth: len(set(nth)) == 1, zip(*lists, strict=False))))
