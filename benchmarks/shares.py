"""What each group's thinking is made of, beside a baseline's, as the docs' table."""

from pathlib import Path

import cyclopts

from cotgraph.comparison.differences import compare_trace_set
from cotgraph.comparison.findings import Finding, findings_of
from cotgraph.comparison.groups import group_facts
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.verdicts import by_contrast
from cotgraph.comparison.wording import figure
from cotgraph.runs.trace_set import open_trace_set

KINDS = ["restate", "plan", "work", "check", "doubt"]
METRICS = ["words", *(f"{kind}_share" for kind in KINDS), "after_answer_share", "has_loop"]
MARKS = {"higher": " ▲", "lower": " ▼", "unclear": ""}


def main(*runs: Path, baseline: str | None = None) -> None:
    """A mark is a clear difference from the baseline, in bold if it remains at equal length."""
    trace_set = open_trace_set(runs)
    table = compare_trace_set(trace_set, CompareOptions(part="thinking", baseline=baseline))
    contrasts = list(map(findings_of, by_contrast(trace_set.main_setting.rows_of(table))))
    in_loops = group_facts(trace_set).set_index("group")["share_in_loops"]

    def print_row(group: str, cells: list[str]) -> None:
        print(f"| {group} | {' | '.join(cells)} | {in_loops[group]:.1%} |")

    print(
        f"| Group | {' | '.join(METRICS)} | words in loops |\n" + "|---" * (len(METRICS) + 2) + "|"
    )
    first = [contrasts[0][name] for name in METRICS]
    print_row(first[0].raw.baseline, [figure(one.raw.baseline_mean, one.is_share) for one in first])
    for findings in contrasts:
        print_row(findings["words"].raw.group, [_cell(findings[name]) for name in METRICS])


def _cell(finding: Finding) -> str:
    text = figure(finding.raw.group_mean, finding.is_share) + MARKS[finding.raw.verdict]
    return f"**{text}**" if finding.equal and finding.equal.verdict == "remains" else text


if __name__ == "__main__":
    cyclopts.run(main)
