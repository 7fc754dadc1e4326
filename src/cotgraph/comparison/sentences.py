"""Findings in plain words, as the terminal, the report and a notebook tell them."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cotgraph.comparison.contrasts import Contrast, counted
from cotgraph.comparison.verdicts import (
    CONTROLS,
    ONLY_LENGTH,
    THIRDS,
    UNCLEAR,
    Finding,
    headlines_of,
)
from cotgraph.metrics.table import Metric

PART_TITLES = {"thinking": "thinking", "reply": "reply", "all": "whole trace"}
RELATIONS = {"higher": ">", "lower": "<", UNCLEAR: "~"}
# From this share of a side's traces, being cut off shapes its lengths and its accuracy.
OFTEN_CUT_OFF = 0.1


def figure(value: float, is_share: bool = False, sign: str = "") -> str:
    """A value in three digits or so. `sign` is as in a format, such as "+"."""
    if pd.isna(value):
        return "undefined"
    shown = 100 * value if is_share else value
    size = abs(shown)
    decimals = 0 if size >= 100 else 1 if size >= 10 or is_share else 2
    text = f"{shown:{sign}.1g}" if 0 < size < 10**-decimals else f"{shown:{sign},.{decimals}f}"
    return text + "%" * is_share


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def noun(metric: Metric) -> str:
    """Its label, as it stands inside a sentence."""
    label = metric.label
    return label if label == metric.name else label[0].lower() + label[1:]


def means(finding: Finding, between: str = "") -> str:
    """The group's mean and the baseline's, by default with `>`, `<` or `~` between them."""
    if not (raw := finding.raw).n:
        return "undefined"
    both = (figure(mean, finding.is_share) for mean in (raw.group_mean, raw.baseline_mean))
    return f" {between or RELATIONS[raw.verdict]} ".join(both)


def difference(finding: Finding) -> str:
    """With its 95% interval. A share's is in points."""
    raw = finding.raw
    gap, low, high = (
        figure(value, finding.is_share, "+").removesuffix("%")
        for value in (raw.difference, raw.ci_low, raw.ci_high)
    )
    return f"{gap} ({low} to {high})" if pd.notna(raw.ci_low) else gap if raw.n else ""


def sentence(finding: Finding) -> str:
    """One metric's finding, with its figures. The subject is the group."""
    raw, figures = finding.raw, means(finding, "against")
    if finding.metric.name == "accuracy":
        figures += f", or {difference(finding).replace(' (', ' points (95% interval ')}"
    if raw.missing:
        figures += f", on the {counted(raw.n, 'question')} where it is defined"
    return f"{_claim(finding)}: {figures}{qualifier(finding)}."


def meaning(finding: Finding) -> str:
    """The same without the raw figures, or nothing if the groups don't differ."""
    return f"{_claim(finding)}{qualifier(finding)}" if finding.is_clear else ""


def _claim(finding: Finding) -> str:
    name, verdict = noun(finding.metric), finding.raw.verdict
    if verdict == UNCLEAR:
        return f"No clear difference in {name}"
    if finding.metric.unit == "times":
        return f"{finding.metric.label} {'more' if verdict == 'higher' else 'less'} often"
    if " " not in name and name.endswith("s"):
        return f"{'More' if verdict == 'higher' else 'Fewer'} {name}"
    return f"{verdict.capitalize()} {name}"


def qualifier(finding: Finding) -> str:
    """Where in the trace a share differs, or what is left of a count at equal length."""
    if not (row := finding.equal):
        if len(thirds := finding.thirds) == len(THIRDS):
            return ", throughout"
        return f", mostly {listing([CONTROLS[third] for third in thirds])}" if thirds else ""
    if not finding.is_clear or not finding.cut_differences:
        return ""
    if row.verdict == ONLY_LENGTH:
        return ", but no more than length"
    ends = (figure(finding.cut_differences[end], finding.is_share, "+") for end in (0, -1))
    cuts = " to ".join(dict.fromkeys(ends))
    if row.verdict == UNCLEAR:
        return f"; at equal length {cuts}, by the cut"
    turn = "and still" if row.verdict == "remains" else "but"
    return f", {turn} {'higher' if row.difference > 0 else 'lower'} at equal length ({cuts})"


def cut_off_caution(contrast: Contrast, cut_off: "pd.Series[bool]", words: pd.Series) -> str | None:
    """If a side is often cut off: how often, and the lengths on the questions where none was."""
    sides = contrast.sides
    table = pd.DataFrame({"cut": cut_off.to_numpy(bool), "words": words}).iloc[sides.traces]
    by_side = table["cut"].groupby(~sides.in_group)
    if by_side.mean().max() < OFTEN_CUT_OFF:
        return None
    group, baseline = contrast.side_names
    (ours, theirs), (of_ours, of_theirs) = by_side.sum(), by_side.size()
    caution = (
        f"Cut off: {ours:,} of {of_ours:,} traces of {group}, and {theirs:,} of {of_theirs:,} of "
        f"{baseline}. So lengths and accuracy partly measure where they were cut."
    )
    lengths = table["words"].mask(table["cut"]).groupby([sides.questions, ~sides.in_group]).mean()
    finished = lengths.unstack().dropna(how="any" if sides.paired else "all")
    if finished.mean().notna().all():
        where = f"On the {counted(len(finished), 'question')} that both finished"
        where = where if sides.paired else "In the traces that finished"
        caution += f" {where}, words are {' against '.join(map(figure, finished.mean()))}."
    return caution


def disagreement(leading: Mapping[str, Finding], whole: Mapping[str, Finding]) -> str | None:
    """The headlines on which whole traces give another verdict than the leading part."""
    apart = [
        f"{noun(whole[name].metric)} {means(whole[name])}"
        for name in headlines_of(leading)
        if whole[name].raw.verdict != leading[name].raw.verdict
    ]
    return f"Whole traces differ otherwise (--part all): {', '.join(apart)}." if apart else None


def fragility(findings: Mapping[str, Finding]) -> str | None:
    """The headlines whose verdicts single codebooks often don't give."""
    names = [
        noun(one.metric) for name in headlines_of(findings) if (one := findings[name]).is_fragile
    ]
    return f"Single codebooks often give another verdict on {listing(names)}." if names else None
