"""A comparison in the terminal: accuracy, then phrases, then metrics."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.comparison import sentences
from cotgraph.comparison.contrasts import Contrast, counted
from cotgraph.comparison.phrases.terminal import print_phrase_trends, print_phrases
from cotgraph.comparison.result import Comparison
from cotgraph.comparison.sentences import PART_TITLES, figure
from cotgraph.comparison.series import Series
from cotgraph.comparison.verdicts import UNCLEAR, Finding, headline_metrics, headlines_of
from cotgraph.metrics.table import Metric
from cotgraph.terminal import WIDEST_UNFOLDED, curve, print_table, say

# With more contrasts than this, each gets one line.
MOST_IN_FULL = 2
FEWEST_FOR_A_TREND = 3
# A series as long as this tells more than each of its points against the first.
FEWEST_TO_STAND_ALONE = 4
MOST_IN_A_GRID = 5
PHRASES_IN_A_GRID = 3
_COUNTS = {"cut_off": "cut off", "looping": "loop", "no_reply": "no reply", "empty": "empty"}


def print_comparison(comparison: Comparison) -> None:
    """The whole answer. That of files is the text's answer, which needs no model."""
    _Answer(comparison, comparison.metrics, of_text=True).print()


def print_graphs(comparison: Comparison) -> None:
    """What a run's graphs add to the answer of its text."""
    metrics = {name: one for name, one in comparison.metrics.items() if one.needs == "codebook"}
    _Answer(comparison, metrics, of_text=False).print()


def print_answer(trace_set: Any) -> None:
    print_comparison(Comparison(trace_set))


def print_json(comparison: Comparison) -> None:
    """The table's rows. The first also holds what has no rows there, such as the phrases."""
    rows = _records(comparison.table)
    for name in ("groups", "phrases", "trends", "phrase_trends"):
        rows[0][name] = _records(getattr(comparison, name))
    print(json.dumps(rows, indent=2))


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records"))


class _Answer:
    """Prints some of a comparison's metrics and, `of_text`, its groups and phrases too."""

    def __init__(
        self, comparison: Comparison, metrics: Mapping[str, Metric], *, of_text: bool
    ) -> None:
        self.comparison, self.metrics, self.of_text = comparison, metrics, of_text
        self.part = PART_TITLES[comparison.part]
        groups = comparison.trace_set.groups
        self.short_names = dict(zip(groups, _short_names(groups), strict=True))

    def print(self) -> None:
        comparison = self.comparison
        series = [one for one in comparison.series if len(one.points) >= FEWEST_FOR_A_TREND]
        told = [~np.isnan(one.places) for one in series if len(one.points) >= FEWEST_TO_STAND_ALONE]
        stands_alone = told and np.any(told, axis=0).all() and not comparison.options.baseline
        contrasts = [] if stands_alone else comparison.contrasts
        if self.of_text:
            self._print_groups()
        for one in series:
            self._print_series(one)
        fair = [contrast for contrast in contrasts if not contrast.confounded]
        for caution in dict.fromkeys(contrast.confounded for contrast in contrasts):
            if caution and self.of_text:
                names = [one.name for one in contrasts if one.confounded == caution]
                self._say(f"\n{'; '.join(names)}", "bold")
                self._say(caution, "yellow")
        if len(fair) > MOST_IN_FULL:
            self._print_grid(fair)
        else:
            for contrast in fair:
                self._print_contrast(contrast)
        if not series and not contrasts:
            self._print_means()
        elif series or fair:
            self._print_key(has_contrasts=bool(fair))

    def _print_groups(self) -> None:
        facts = self.comparison.groups.set_index("group")
        cut = facts[facts["cut_off"] >= sentences.OFTEN_CUT_OFF * facts["traces"]]
        if len(cut):
            counts = [
                f"{row.cut_off:,} of {row.traces:,} in {row.Index}" for row in cut.itertuples()
            ]
            if len(cut) > FEWEST_FOR_A_TREND:
                counts = [f"{facts['cut_off'].sum():,} of {facts['traces'].sum():,}"]
            self._say(
                f"Many traces were cut off: {sentences.listing(counts)}. So lengths and accuracy "
                "partly measure where they were cut.",
                "yellow",
            )
        columns = {"group": facts.index.map(self.short_names)}
        if facts["accuracy"].notna().any():
            columns["accuracy (95%)"] = facts.apply(_accuracy, axis=1)
        counts = facts[["traces", *_COUNTS]].rename(columns=_COUNTS)
        columns |= {name: counts[name].map("{:,}".format) for name in counts if counts[name].any()}
        print_table(list(columns), zip(*columns.values(), strict=True))

    def _print_contrast(self, contrast: Contrast) -> None:
        comparison = self.comparison
        findings = self._findings(contrast)
        self._say(f"\n{contrast.name}: {contrast.basis}", "bold")
        if self.of_text:
            for caution in comparison.cautions(contrast):
                self._say(caution, "yellow")
            if (accuracy := findings.pop("accuracy", None)) and accuracy.raw.n:
                say(sentences.sentence(accuracy))
            say("")
            print_phrases(comparison.phrases_of(contrast).replace(self._side_names(contrast)))
            say("")
        shown = headlines_of(findings)
        rows = (
            [name, sentences.means(one), sentences.difference(one), sentences.meaning(one)]
            for name, one in ((name, findings[name]) for name in shown)
        )
        print_table(
            [f"In the {self.part}", "means", "difference (95%)", ""], rows, last_is_prose=True
        )
        others = [
            one for name, one in findings.items() if name not in shown and one.metric.can_lead
        ]
        _print_others((one.metric.name, one.raw.verdict) for one in others)
        whole = comparison.findings(contrast, "all")
        for remark in (sentences.disagreement(findings, whole), sentences.fragility(findings)):
            if remark:
                say(remark)

    def _print_grid(self, contrasts: Sequence[Contrast]) -> None:
        """A line for each contrast, in a table of the headline metrics, and then in phrases."""
        found = list(map(self._findings, contrasts))
        clear = {
            name: one.raw.difference for row in found for name, one in row.items() if one.is_clear
        }
        shown = headline_metrics(self.metrics, clear)
        baselines = {(one.side_names[1], one.within) for one in contrasts}
        has_one_baseline = len(baselines) == 1 and not contrasts[0].within
        names = [
            self._short(one.side_names[0] if has_one_baseline else one.name) for one in contrasts
        ]
        against = contrasts[0].side_names[1] if has_one_baseline else "its baseline"
        bases = dict.fromkeys(one.basis for one in contrasts)
        basis = f": {next(iter(bases))}" if len(bases) == 1 else ""
        self._say(f"\nEach against {against}, in the {self.part}{basis}", "bold")
        for first in range(0, len(shown), MOST_IN_A_GRID - 1):
            columns = shown[first : first + MOST_IN_A_GRID - 1]
            rows = (
                [name, *(_cell(row[one]) for one in columns)]
                for name, row in zip(names, found, strict=True)
            )
            print_table(["", *columns], rows)
            say("")
        for name, contrast in zip(names, contrasts, strict=True) if self.of_text else ():
            phrases = self.comparison.phrases_of(contrast).head(PHRASES_IN_A_GRID)
            said = [
                f"“{one.phrase}” {one.share:.0%} against {one.baseline_share:.0%}"
                for one in phrases.itertuples()
            ]
            if facts := [contrast.basis] * (not basis) + said:
                say(f"{name}: {'; '.join(facts)}")

    def _print_series(self, series: Series) -> None:
        comparison = self.comparison
        trends = comparison.trends.query("series == @series.name").set_index("metric")
        ends = " to ".join(self._short(series.labels[end]) for end in (0, -1))
        basis = "paired on" if trends["paired"].iloc[-1] else "unpaired, on"
        traces = counted((~np.isnan(series.places)).sum(), "trace")
        say(
            f"\nOver {len(series.points):,} {series.axis.removesuffix('s')}s, {ends}: {basis} "
            f"{counted(trends['n'].iloc[-1], 'question')}, {traces}",
            "bold",
        )
        trends = trends[trends.index.isin(self.metrics)]
        clear = trends[trends["verdict"] != UNCLEAR]
        shown = headline_metrics(self.metrics, dict(clear["last"] - clear["first"]))
        rows = [
            [
                str(row.Index),
                *(
                    figure(end, self.metrics[row.Index].unit == "share")
                    for end in (row.first, row.last)
                ),
                curve(row.curve),
                row.verdict,
            ]
            for row in trends.loc[shown].itertuples()
        ]
        print_table([f"In the {self.part}", "first", "last", "", ""], rows, last_is_prose=True)
        others = (name for name in clear.index if name not in shown and self.metrics[name].can_lead)
        _print_others((name, clear["verdict"][name]) for name in others)
        if self.of_text:
            say("")
            print_phrase_trends(comparison.phrase_trends.query("series == @series.name"))

    def _print_means(self) -> None:
        """Where there is nothing to compare."""
        shown = [name for name in headline_metrics(self.metrics, {}) if name != "accuracy"]
        groups = self.comparison.trace_set.traces["group"].to_numpy()
        means = self.comparison.values()[shown].groupby(groups, sort=False).mean()
        rows = ([self._short(group), *map(figure, row)] for group, *row in means.itertuples())
        say("")
        print_table([f"Means, in the {self.part}", *shown], rows)
        if self.of_text:
            say(self.comparison.why_not or "", "dim")

    def _print_key(self, *, has_contrasts: bool) -> None:
        comparison = self.comparison
        key = ["> and < are clear differences, and ~ is not."] * has_contrasts
        if comparison.setting:
            codebooks = counted(comparison.refits, "codebook")
            key += [f"Graphs are at {comparison.setting}, over {codebooks}."]
        say(" ".join([*key, "compare --json has every metric and p-value."]), "dim")

    def _findings(self, contrast: Contrast) -> dict[str, Finding]:
        findings = self.comparison.findings(contrast)
        return {name: one for name, one in findings.items() if name in self.metrics}

    def _side_names(self, contrast: Contrast) -> dict[str, dict[str, str]]:
        names = zip(("group", "baseline"), contrast.side_names, strict=True)
        return {key: {contrast.labels[key]: self._short(name)} for key, name in names}

    def _short(self, text: str) -> str:
        """The text with each group's name shortened."""
        names = sorted(self.short_names, key=len, reverse=True)
        return re.sub("|".join(map(re.escape, names)), lambda name: self.short_names[name[0]], text)

    def _say(self, text: str, style: str) -> None:
        say(self._short(text), style)


def _accuracy(facts: pd.Series) -> str:
    mean, low, high = facts[["accuracy", "accuracy_low", "accuracy_high"]]
    return "" if pd.isna(mean) else f"{mean:.1%} ({100 * low:.0f} to {100 * high:.0f})"


def _cell(finding: Finding) -> str:
    """The means and, if the cuts settle it, what is left at equal length."""
    settled = finding.equal and finding.equal.verdict != UNCLEAR
    return sentences.means(finding) + (f" {finding.equal.verdict.split()[-1]}" if settled else "")


def _print_others(verdicts: Iterable[tuple[str, str]]) -> None:
    """The metrics that have no row of their own, by verdict."""
    names: dict[str, list[str]] = {}
    for name, verdict in verdicts:
        names.setdefault(verdict, []).append(name)
    names.pop(UNCLEAR, None)
    if names:
        say(" ".join(f"Also {verdict}: {', '.join(found)}." for verdict, found in names.items()))


def _short_names(names: Sequence[str]) -> list[str]:
    """Long names, such as those of files, without the words that all begin and end with."""
    if len(names) < 2 or max(map(len, names)) <= WIDEST_UNFOLDED:
        return list(names)
    words = [re.split(r"(?<=[-_/ ])|(?=[-_/ ])", name) for name in names]
    first = _shared_start(words)
    last = _shared_start([name[first:][::-1] for name in words])
    middles = ["".join(name[first : len(name) - last]) for name in words]
    shortened = [f"{'…' * bool(first)}{middle}{'…' * bool(last)}" for middle in middles]
    return shortened if all(middles) else list(names)


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda nth: len(set(nth)) == 1, zip(*lists, strict=False))))
