"""A comparison in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cotgraph.comparison.findings import Finding, findings_of, headline_metrics
from cotgraph.comparison.verdicts import ONLY_LENGTH, UNCLEAR, by_part
from cotgraph.metrics.table import METRICS

PART_TITLES = {"thinking": "thinking", "reply": "reply", "all": "whole trace"}


@dataclass(frozen=True)
class Wording:
    noun: str
    times: str = ""
    """A ratio in words, for the metrics that have a natural way to say it."""
    more: str = "higher"
    less: str = "lower"
    does: str = ""
    """A difference in words, with a place for `more` or `less`."""


def _of_share(noun: str, does: str, more: str = "more", less: str = "less") -> Wording:
    return Wording(noun, more=more, less=less, does=does)


_WORDINGS = {
    "words": Wording("words", "uses {} times as many words"),
    "steps": Wording("steps", "takes {} times as many steps"),
    "cycle_count": Wording(
        "revisits", "revisits a node {} times as often", "more often", "less often"
    ),
    "hop_diameter": Wording(
        "graph width in hops", "has graphs {} times as wide in hops", "wider", "narrower"
    ),
    "hop_small_world": Wording(
        "the small-world index in hops", "has {} times the small-world index in hops"
    ),
    "has_loop": _of_share("looping", "loops {}", "more often", "less often"),
    "after_answer_share": _of_share("thinking after the answer", "thinks {} after its answer"),
    "restate_share": _of_share("restating", "restates the question {}"),
    "plan_share": _of_share("planning", "plans {}"),
    "recall_share": _of_share("recalling", "recalls facts {}"),
    "work_share": _of_share("working things out", "spends {} on working things out"),
    "check_share": _of_share("checking", "checks its work {}"),
    "doubt_share": _of_share("doubting", "doubts itself {}"),
    "conclude_share": _of_share("concluding", "spends {} on concluding"),
}


def _wording(metric: str) -> Wording:
    return _WORDINGS.get(metric) or Wording(
        METRICS[metric].label.lower() if metric in METRICS else metric
    )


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


def sentences(rows: pd.DataFrame) -> dict[str, str]:
    """By headline metric, for one contrast, part, depth and k. The subject is the group."""
    findings = findings_of(rows)
    return {
        metric: f"{_raw_clause(finding)}{_equal_clause(finding)}."
        for metric in headline_metrics(findings)
        if (finding := findings[metric]).raw.n
    }


def _raw_clause(finding: Finding) -> str:
    row, wording = finding.raw, _wording(finding.raw.metric)
    group, baseline = (
        figure(mean, finding.is_share) for mean in (row.group_mean, row.baseline_mean)
    )
    where = f", on the {_questions(row.n)} where it is defined" if row.missing else ""
    means = f"({group} against {baseline}{where})"
    if row.verdict == UNCLEAR:
        return f"Shows no clear difference in {wording.noun} {means}"
    if wording.does:
        clause = wording.does.format(wording.more if row.difference > 0 else wording.less)
        return f"{clause.capitalize()} {means}"
    if not (wording.times and row.baseline_mean and row.group_mean):
        return f"Is {row.verdict} in {wording.noun} {means}"
    ratio = row.group_mean / row.baseline_mean
    clause = wording.times.format(f"{ratio:,.{int(ratio < 10)}f}" if ratio > 1.5 else figure(ratio))
    return f"{clause.capitalize()} {means}"


def _equal_clause(finding: Finding) -> str:
    if not (row := finding.equal):
        return ""
    if not finding.cut_differences:
        return "; equal stretches are too short to tell"
    wording = _wording(row.metric)
    direction = wording.more if row.difference > 0 else wording.less
    cuts = f"({cut_range(finding)}, by the cut)"
    if row.verdict == ONLY_LENGTH:
        return f", which is no more than length: over an equal stretch the gap can close {cuts}"
    if row.verdict == "remains":
        return f", and still {direction} over an equal stretch {cuts}"
    if row.verdict != UNCLEAR:
        return f", but {direction} over an equal stretch {cuts}"
    if finding.raw.verdict == UNCLEAR:
        return f", nor over an equal stretch {cuts}"
    return f"; over an equal stretch the difference is unclear {cuts}"


def cut_range(finding: Finding) -> str:
    """From the least of the cuts' differences to the greatest."""
    ends = (finding.cut_differences[end] for end in (0, -1))
    return " to ".join(dict.fromkeys(figure(end, finding.is_share, "+") for end in ends))


def disagreement(rows: pd.DataFrame) -> str | None:
    """Where the leading part and the whole trace disagree, for one contrast, depth and k."""
    parts = {part: findings_of(own) for part, own in by_part(rows).items()}
    if len(parts) < 2:
        return None
    (part, leading), (_, whole) = parts.items()
    metrics: dict[str, list[str]] = {}
    for metric in headline_metrics(leading):
        if leading[metric].raw.n and (how := _how_apart(leading[metric], whole[metric], part)):
            metrics.setdefault(how, []).append(_wording(metric).noun)
    clauses = [f"{how}: {listing(nouns)}." for how, nouns in metrics.items()]
    return f"The {part} and the whole trace disagree. {' '.join(clauses)}" if clauses else None


def _how_apart(own: Finding, whole: Finding, part: str) -> str | None:
    here, there = own.raw.verdict, whole.raw.verdict
    if here == there:
        directions = {own.equal_direction, whole.equal_direction}
        settled_apart = len(directions) == 2 and None not in directions
        return "Alike raw, but not over an equal stretch" if settled_apart else None
    if here == UNCLEAR:
        return f"Clearly {there} only in the whole trace"
    if there == UNCLEAR:
        return f"Clearly {here} only in the {part}"
    return f"{here.capitalize()} in the {part} but {there} in the whole trace"


def fragility(rows: pd.DataFrame) -> str | None:
    """The headline verdicts that depend on the codebook, for one contrast, depth and k."""
    parts, clauses = by_part(rows), []
    for part, own in parts.items():
        findings = findings_of(own)
        where = f" in the {PART_TITLES[part]}" if len(parts) > 1 else ""
        clauses += [
            f"{_wording(metric).noun}{where}, {_verdict_in_words(row)} "
            f"({row.codebooks_agreeing} of {row.refits} agree)"
            for metric in headline_metrics(findings)
            for row in findings[metric].fragile_rows
        ]
    return f"These verdicts depend on the codebook: {'; '.join(clauses)}." if clauses else None


def changed_verdicts(tables: Sequence[pd.DataFrame]) -> Iterator[str]:
    """The first table's headline verdicts that another does not give."""
    first, *others = map(findings_of, tables)
    for metric in headline_metrics(first):
        raw, equal, noun = first[metric].raw, first[metric].equal, _wording(metric).noun
        if any(own[metric].raw.verdict != raw.verdict for own in others):
            yield noun
        elif equal and any(own[metric].equal.verdict != equal.verdict for own in others):
            yield f"{noun} over an equal stretch"


def _verdict_in_words(row: Any) -> str:
    return f'"{row.verdict}"' + ("" if row.control == "none" else " over an equal stretch")


def pooling_note(table: pd.DataFrame) -> str | None:
    if "pools_groups" not in table or not table["pools_groups"].any():
        return None
    return (
        f"--by {table['by'].iloc[0]} pools the groups, so it may mostly compare one group with "
        "another. Add --within group to part them."
    )


def title(rows: pd.DataFrame) -> str:
    return f"{contrast_name(rows)}, on {basis(rows)}"


def contrast_name(rows: pd.DataFrame) -> str:
    row = rows.iloc[0]
    within = f" within {row['within']}" if "within" in row else ""
    by = f"{row['by']} = " if "by" in row else ""
    return f"{by}{row['group']} against {row['baseline']}{within}"


def basis(rows: pd.DataFrame) -> str:
    """Which questions one contrast rests on."""
    row = rows.iloc[0]
    count = row["n"] + row["missing"]
    if not row["paired"]:
        return f"{_questions(count)}, with too few shared to pair them"
    dropped = f"; {row['unshared']:,} that only one side has were dropped" * bool(row["unshared"])
    return f"{_questions(count, 'shared ')}{dropped}"


def _questions(count: int, which: str = "") -> str:
    return f"{count:,} {which}question{'' if count == 1 else 's'}"
