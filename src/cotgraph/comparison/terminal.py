"""A comparison for the terminal: the answer that ends an analysis, and the fuller `compare`."""

import re
import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import pandas as pd

from cotgraph.comparison import wording
from cotgraph.comparison.contrasts import why_not_comparable
from cotgraph.comparison.findings import ALWAYS, Finding, findings_of, headline_metrics
from cotgraph.comparison.groups import group_facts
from cotgraph.comparison.headlines import MOST_CONTRASTS, Headlines
from cotgraph.comparison.kept import kept_comparison
from cotgraph.comparison.verdicts import ONLY_LENGTH, UNCLEAR, by_contrast, by_part
from cotgraph.comparison.wording import PART_TITLES, figure
from cotgraph.metrics.table import METRICS
from cotgraph.runs.trace_set import TraceSet
from cotgraph.terminal import WIDEST_UNFOLDED, print_table, say

MOST_GROUPS = 12
MOST_IN_FULL = 2
MOST_IN_BRIEF = 12
_RELATIONS = {"higher": ">", "lower": "<", UNCLEAR: "~"}
_EQUAL = "equal stretch"
_KEY = (
    "Means of the group and its baseline, at {}: > and < are clear, ~ is not.\n"
    'A word says what is left over an equal stretch; "length" is no more than length.'
)


def print_answer(trace_set: TraceSet) -> None:
    """One screen: the groups, and the headline metrics of the last few contrasts."""
    (run,) = trace_set.runs
    comparison = kept_comparison(run)
    headlines = Headlines.of(trace_set, comparison)
    _print_groups(trace_set)
    if comparison is None:
        say("")
        means = headlines.means.head(MOST_GROUPS).to_dict("records")
        cells = ([row["group"], *(figure(row[name]) for name in ALWAYS)] for row in means)
        print_table(["means", *ALWAYS], cells)
        say(why_not_comparable(trace_set) or "", "dim")
        return
    if len(headlines.contrasts) == 1:
        say(f"\n{wording.title(headlines.contrasts[0])}", "bold")
        _print_side_by_side(headlines.contrasts[0])
        _print_cautions(headlines.contrasts[0])
    else:
        _print_grid(headlines.contrasts)
    say(_KEY.format(trace_set.main_setting), "dim")
    more = "Every metric" + ", and the earlier groups" * (
        len(trace_set.groups) > MOST_CONTRASTS + 1
    )
    say(f"{more}: cotgraph compare {shlex.quote(str(run.folder))}")


def print_comparison(trace_set: TraceSet, comparison: pd.DataFrame) -> None:
    """A few contrasts in full, or many in brief."""
    _print_groups(trace_set)
    contrasts = by_contrast(comparison)
    if len(contrasts) <= MOST_IN_FULL:
        for rows in contrasts:
            _print_in_full(trace_set, rows)
    else:
        shown = list(map(trace_set.main_setting.rows_of, contrasts[-MOST_IN_BRIEF:]))
        for first in range(0, len(shown), MOST_CONTRASTS):
            _print_grid(shown[first : first + MOST_CONTRASTS])
        if len(shown) < len(contrasts):
            say(f"Those are the last {len(shown)} of {len(contrasts)} contrasts.")
    say("")
    say(_KEY.format(trace_set.main_setting), "dim")
    say("--json has every row, with its interval and family-wise p-value.", "dim")


def _print_groups(trace_set: TraceSet) -> None:
    facts = group_facts(trace_set).assign(group=_short_names(trace_set.groups))
    header = ["group", "traces", "loop", "no reply", "words in\nloops", "words after\nthe answer"]
    rows = [
        [
            row["group"],
            *(f"{row[name]:,}" for name in ("traces", "looping", "no_reply")),
            *(f"{row[name]:.1%}" for name in ("share_in_loops", "share_after_answer")),
        ]
        for row in facts.to_dict("records")
    ]
    if len(rows) > MOST_GROUPS:
        rows[1 : 2 - MOST_GROUPS] = [[f"({len(rows) - MOST_GROUPS + 1:,} more)"] + [""] * 5]
    say("")
    print_table(header, rows)


def _parts(rows: pd.DataFrame) -> dict[str, dict[str, Finding]]:
    return {PART_TITLES[part]: findings_of(own) for part, own in by_part(rows).items()}


def _print_side_by_side(rows: pd.DataFrame) -> None:
    parts = _parts(rows)
    lines = [
        [metric, *(cell for own in parts.values() for cell in _in_brief(own[metric]))]
        for metric in headline_metrics(next(iter(parts.values())))
    ]
    print_table(["", *(heading for part in parts for heading in (part, _EQUAL))], lines)


def _in_brief(finding: Finding) -> tuple[str, str]:
    return _means(finding), _verdict(finding.equal)


def _print_in_full(trace_set: TraceSet, contrast: pd.DataFrame) -> None:
    """Every metric that differs in the leading part, and then the whole trace beside it."""
    rows = trace_set.main_setting.rows_of(contrast)
    (part, findings), *others = _parts(rows).items()
    shown = [name for name, one in findings.items() if one.is_clear or name not in METRICS]
    say(f"\n{wording.title(rows)}", "bold")
    if shown:
        header = [part, "means", "difference [95%]", "over the four cuts", _EQUAL]
        print_table(header, ([name, *_in_full(findings[name])] for name in shown))
    lists = {
        "No clear difference": [n for n, one in findings.items() if one.raw.n and n not in shown],
        "Undefined": [name for name, one in findings.items() if not one.raw.n],
        "On the questions where it is defined": [
            f"{name} ({raw.n:,})" for name in shown if (raw := findings[name].raw).missing and raw.n
        ],
        "Beyond a shuffled order": [
            f"{name} is {row.verdict}"
            for name in shown
            if (row := findings[name].rows.get("shuffled")) and row.verdict != UNCLEAR
        ],
        "Not the same at every depth and k": _varying(next(iter(by_part(contrast).values()))),
    }
    for heading, names in lists.items():
        if names:
            say(f"{heading}: {', '.join(names)}.")
    if others:
        say("")
        _print_side_by_side(rows)
    _print_cautions(rows)


def _in_full(finding: Finding) -> list[str]:
    raw = finding.raw
    ends = ", ".join(figure(end, finding.is_share) for end in (raw.ci_low, raw.ci_high))
    interval = f" [{ends}]".replace("%", "") if pd.notna(raw.ci_low) else ""
    difference = figure(raw.difference, finding.is_share, "+") + interval if raw.n else ""
    cuts = wording.cut_range(finding) if finding.cut_differences else ""
    return [_means(finding), difference, cuts, _verdict(finding.equal)]


def _varying(rows: pd.DataFrame) -> list[str]:
    """The metrics whose raw or joint verdict depends on the depth or on k."""
    main = rows[rows["control"].isin(["none", "same_length"])]
    verdicts = main.groupby(["metric", "control"], sort=False)["verdict"].nunique()
    return list(verdicts[verdicts > 1].index.unique("metric"))


def _print_grid(contrasts: Sequence[pd.DataFrame]) -> None:
    """A column for each contrast."""
    columns = list(map(_parts, contrasts))
    lines = []
    for place, part in enumerate(columns[0]):
        # Of the whole trace beside a part, only the metrics that are always shown.
        named = {name for own in columns for name in headline_metrics(own[part])}
        metrics = [*ALWAYS, *(name for name in columns[0][part] if name in named and not place)]
        lines += [[f"{part}:", *[""] * len(columns)]] * (len(columns[0]) > 1)
        lines += [
            [name, *(_in_one_cell(own[part][name]) for own in columns)]
            for name in dict.fromkeys(metrics)
        ]
    heading, names = _headings(contrasts)
    say(f"\n{heading}", "bold")
    print_table(["", *names], lines)
    if apart := [
        name for name, rows in zip(names, contrasts, strict=True) if wording.disagreement(rows)
    ]:
        part = next(iter(columns[0]))
        say(f"The {part} and the whole trace disagree for {wording.listing(apart)}.", "yellow")
    for name, rows in zip(names, contrasts, strict=True):
        if fragile := wording.fragility(rows):
            say(f"{name}: {fragile}", "yellow")


def _headings(contrasts: Sequence[pd.DataFrame]) -> tuple[str, list[str]]:
    """What the contrasts have in common, and what tells each apart."""
    firsts = pd.concat(rows.head(1) for rows in contrasts)
    if "within" in firsts or firsts["baseline"].nunique() > 1:
        return "Each group against its baseline", _short_names(
            list(map(wording.contrast_name, contrasts))
        )
    by = f"{firsts['by'].iloc[0]} = " if "by" in firsts else ""
    return f"Against {by}{firsts['baseline'].iloc[0]}", _short_names(list(firsts["group"]))


def _print_cautions(rows: pd.DataFrame) -> None:
    for caution in filter(None, [wording.disagreement(rows), wording.fragility(rows)]):
        say(caution, "yellow")


def _means(finding: Finding) -> str:
    if not (raw := finding.raw).n:
        return "undefined"
    means = (figure(mean, finding.is_share) for mean in (raw.group_mean, raw.baseline_mean))
    return f" {_RELATIONS[raw.verdict]} ".join(means)


def _in_one_cell(finding: Finding) -> str:
    settled = finding.equal_direction is not None
    return " ".join(_in_brief(finding)) if settled else _means(finding)


def _verdict(row: Any) -> str:
    return "" if not row else "length" if row.verdict == ONLY_LENGTH else str(row.verdict)


def _short_names(names: Sequence[str]) -> list[str]:
    """Long names, such as those of files, without the words that all begin and end with."""
    if len(names) < 2 or max(map(len, names)) <= WIDEST_UNFOLDED:
        return list(names)
    words = [re.split(r"(?<=[-_/ ])|(?=[-_/ ])", name) for name in names]
    first = _shared_start(words)
    last = _shared_start([own[first:][::-1] for own in words])
    kept = ["".join(own[first : len(own) - last]) for own in words]
    return (
        [f"{'…' * bool(first)}{own}{'…' * bool(last)}" for own in kept]
        if all(kept)
        else list(names)
    )


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda nth: len(set(nth)) == 1, zip(*lists, strict=False))))
