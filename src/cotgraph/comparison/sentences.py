"""Findings in plain words, as the terminal, the report and a notebook tell them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Floats
from cotgraph.comparison.contrasts import Contrast
from cotgraph.comparison.estimates import Measured
from cotgraph.comparison.verdicts import (
    CONTROLS,
    ONLY_LENGTH,
    THIRDS,
    UNCLEAR,
    Finding,
    is_free_of_length,
)
from cotgraph.metrics.table import Metric
from cotgraph.wording import counted, listing

PART_TITLES = {"thinking": "thinking", "reply": "reply", "all": "whole trace"}
RELATIONS = {"higher": ">", "lower": "<", UNCLEAR: "~"}
# From this share of a side's traces, being cut off shapes its lengths and its accuracy.
OFTEN_CUT_OFF = 0.1
MOST_NAMED = 3
# Under one limit in tokens, traces that were cut off still differ in words by about this much.
LONGER_LIMIT = 1.5


def figure(value: float, is_share: bool = False, sign: str = "") -> str:
    """A value in three digits or so. `sign` is as in a format, such as "+"."""
    if pd.isna(value):
        return "undefined"
    shown = 100 * value if is_share else value
    size = abs(shown)
    decimals = 0 if size >= 100 else 1 if size >= 10 or is_share else 2
    text = f"{shown:{sign}.1g}" if 0 < size < 10**-decimals else f"{shown:{sign},.{decimals}f}"
    return text + "%" * is_share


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
    if is_accuracy := finding.metric.name == "accuracy":
        figures += f", or {difference(finding).replace(' (', ' points (95% interval ')}"
    if raw.missing:
        figures += f", on the {counted(raw.n, 'question')} where it is defined"
    is_often_cut = max(raw.group_cut_off, raw.baseline_cut_off) >= OFTEN_CUT_OFF
    caution = "; but many attempts were cut off" * bool(is_accuracy and is_often_cut)
    return f"{_claim(finding)}: {figures}{_qualifier(finding)}{caution}."


def meaning(finding: Finding) -> str:
    """The same without the raw figures. If the groups don't differ, mostly nothing."""
    if not finding.is_clear:
        return _qualifier(finding).removeprefix("; ").capitalize()
    return f"{_claim(finding)}{_qualifier(finding)}"


def _claim(finding: Finding) -> str:
    name, verdict = noun(finding.metric), finding.raw.verdict
    if verdict == UNCLEAR:
        return f"No clear difference in {name}"
    if finding.metric.unit == "times":
        return f"{finding.metric.label} {'more' if verdict == 'higher' else 'less'} often"
    if " " not in name and name.endswith("s"):
        return f"{'More' if verdict == 'higher' else 'Fewer'} {name}"
    if name.split()[0].endswith("ing") and is_free_of_length(finding.metric):
        return f"{'More' if verdict == 'higher' else 'Less'} {name}"
    return f"{verdict.capitalize()} {name}"


def _qualifier(finding: Finding) -> str:
    """Where a share differs, what is left of a count at equal length, or why to doubt either."""
    raw = finding.raw
    if not finding.is_clear:
        beside_zero = raw.ci_low * raw.ci_high > 0 and not np.isnan(raw.p_value)
        return "; could be chance, among so many metrics" * bool(beside_zero)
    if finding.metric.name in ("words", "steps"):
        cut_off = [raw.group_cut_off, raw.baseline_cut_off]
        shorter, longer = cut_off if raw.difference < 0 else cut_off[::-1]
        was_cut = shorter > max(longer, OFTEN_CUT_OFF)
        return ", but the shorter side was more often cut off" if was_cut else ""
    if not (row := finding.equal):
        if len(thirds := finding.thirds) == len(THIRDS):
            return ", throughout"
        return f", mostly {listing([CONTROLS[third] for third in thirds])}" if thirds else ""
    if not finding.cut_differences:
        return ""
    if row.verdict == ONLY_LENGTH:
        return ", but no more than length"
    ends = (figure(finding.cut_differences[end], finding.is_share, "+") for end in (0, -1))
    cuts = " to ".join(dict.fromkeys(ends))
    if row.verdict == UNCLEAR:
        return f"; at equal length {cuts}, by the cut"
    turn = "and still" if row.verdict == "remains" else "but"
    return f", {turn} {'higher' if row.difference > 0 else 'lower'} at equal length ({cuts})"


def cut_off_caution(contrast: Contrast) -> str | None:
    """How often each side was cut off, if either often was."""
    counts = list(zip(contrast.side_names, contrast.cut_off, contrast.sides.sizes, strict=True))
    is_often = any(cut >= OFTEN_CUT_OFF * traces for _, cut, traces in counts)
    return _often_cut_off(counts) if is_often else None


def groups_cut_off(groups: pd.DataFrame) -> str | None:
    """The caution that comes before every finding and trend, if a group was often cut off."""
    counts = groups[["group", "cut_off", "traces"]]
    often = counts[counts["cut_off"] >= OFTEN_CUT_OFF * counts["traces"]].to_numpy().tolist()
    if len(often) > MOST_NAMED:
        often = [["the groups together", counts["cut_off"].sum(), counts["traces"].sum()]]
    return _often_cut_off(sorted(often, key=lambda one: -one[1] / one[2])) if often else None


def _often_cut_off(counts: Iterable[tuple[str, int, int]]) -> str:
    """From the names of some groups, each with how many of how many traces were cut off."""
    shares = listing([f"{cut:,} of {traces:,} in {name}" for name, cut, traces in counts])
    return f"Many traces were cut off: {shares}. So lengths and accuracy partly measure the limit."


def accuracy_when_finished(contrast: Contrast, attempts: pd.DataFrame) -> str | None:
    """How many of each side's failures are cut-offs, and the accuracy with those left out."""
    sides = contrast.sides
    attempts = attempts.iloc[sides.traces].assign(side=sides.in_group).dropna(subset="accuracy")
    wrong = attempts[attempts["accuracy"] == 0].groupby("side")["truncated"].agg(["sum", "size"])
    finished = attempts[~attempts["truncated"]]
    both = finished.groupby(["question_id", "side"])["accuracy"].mean().unstack().dropna()
    if both.shape[1] < 2 or both.empty or not wrong["sum"].any():
        return None
    shares = listing(
        [
            f"{cut:,} of {count:,} in {contrast.side_names[not side]}"
            for side, cut, count in wrong[::-1].itertuples()
        ]
    )
    return (
        f"Of the wrong traces, {shares} were cut off. On the {counted(len(both), 'question')} "
        f"that both finished, which may be easier ones, accuracy is {both[True].mean():.1%} "
        f"against {both[False].mean():.1%}."
    )


def capped_lengths(contrast: Contrast, words: Floats, cut_off: NDArray[np.bool_]) -> str | None:
    """The sides' words under one limit, if they were cut off at different ones.

    Leaving out what was cut off would keep only the short traces of the side with the lower limit.
    """
    sides = contrast.sides
    words, cut_off = words[sides.traces], cut_off[sides.traces]
    cut = pd.Series(words[cut_off]).groupby(sides.in_group[cut_off]).median()
    cut = cut[pd.Series(cut_off).groupby(sides.in_group).mean() >= OFTEN_CUT_OFF]
    limit = cut.min()
    if np.isnan(limit) or not (words > LONGER_LIMIT * limit)[sides.in_group != cut.idxmin()].any():
        return None
    capped = Measured.of(np.minimum(words, limit)[:, None], sides)
    figures = " against ".join(map(figure, np.nanmean([capped.group, capped.baseline], (1, 2))))
    where = contrast.side_names[not cut.idxmin()]
    return f"Counted only up to {limit:,.0f} words, where {where} was cut, words are {figures}."


def unmarked_side(contrast: Contrast, thinks: NDArray[np.bool_]) -> str | None:
    """That one side's thinking stands against the other's whole traces, if it does."""
    sides = contrast.sides
    marks = [thinks[sides.traces[sides.in_group == side]].any() for side in (True, False)]
    name = contrast.side_names[marks.index(min(marks))]
    return f"No thinking is marked in {name}, so it counts whole." if sum(marks) == 1 else None


def long_tail(contrast: Contrast, words: Floats, leading: Iterable[Finding]) -> str | None:
    """The median words, where they keep under a third of a clear difference in the means."""
    sides = contrast.sides
    for raw in (one.raw for one in leading if one.metric.name == "words" and one.is_clear):
        medians = [np.nanmedian(words[sides.traces[sides.in_group == side]]) for side in (1, 0)]
        if (medians[0] - medians[1]) / raw.difference < 1 / 3:
            both = " against ".join(map(figure, medians))
            return f"The difference in words comes from the longest traces: the medians are {both}."
    return None


def disagreement(leading: Iterable[Finding], whole: Mapping[str, Finding]) -> str | None:
    """The findings on which whole traces give another verdict than the leading part."""
    pairs = ((one, whole[one.metric.name]) for one in leading)
    apart = [
        f"{noun(other.metric)} {means(other)}"
        for one, other in pairs
        if other.raw.verdict != one.raw.verdict
    ]
    return f"Whole traces tell otherwise (--part all): {', '.join(apart)}." if apart else None


def unsteadiness(leading: Sequence[Finding], rows: pd.DataFrame) -> str | None:
    """The findings whose verdicts change with depth or k in these rows, or with the codebook."""
    main = rows[rows["control"].isin(["none", "same_length"])]
    varies = main.groupby(["metric", "control"])["verdict"].nunique().groupby("metric").max() > 1
    causes = {
        "depth or k": [noun(one.metric) for one in leading if varies[one.metric.name]],
        "single codebook": [noun(one.metric) for one in leading if one.is_fragile],
    }
    found = (
        f"Another {cause} can give another verdict on {listing(names)}."
        for cause, names in causes.items()
        if names
    )
    return " ".join(found) or None
