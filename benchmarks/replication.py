"""The paper's claims on pairs of a base and a reasoning model, as the docs' table."""

from pathlib import Path

import cyclopts

import cotgraph
from cotgraph.comparison.findings import Finding, findings_of
from cotgraph.comparison.wording import PART_TITLES, figure

CLAIMS = ["words", "steps", "cycle_count", "hop_diameter", "hop_small_world"]
RAW_MARKS = {"higher": ">", "lower": "<", "unclear": "~"}
EQUAL_MARKS = {1: "▲", -1: "▼", 0: "=", None: "?"}


def main(*runs: Path, refits: int = 10, metric: list[str] = CLAIMS) -> None:
    """Each run has the base model as its first group. A cell holds a group against it."""
    print("| Run | Part | " + " | ".join(metric) + " |\n" + "|---" * (len(metric) + 2) + "|")
    for run in runs:
        for part in ("thinking", "all"):
            table = cotgraph.compare(run, part=part, refits=refits)
            for (group, depth, k), rows in table.groupby(["group", "depth", "k"], sort=False):
                findings = findings_of(rows)
                cells = " | ".join(_cell(findings[name]) for name in metric)
                print(f"| {group}, depth {depth:g}, k {k} | {PART_TITLES[part]} | {cells} |")


def _cell(finding: Finding) -> str:
    raw = finding.raw
    means = (figure(mean, finding.is_share) for mean in (raw.group_mean, raw.baseline_mean))
    equal = f" {EQUAL_MARKS[finding.equal_direction]}" if finding.equal else ""
    return f" {RAW_MARKS[raw.verdict]} ".join(means) + equal + "†" * bool(finding.fragile_rows)


if __name__ == "__main__":
    cyclopts.run(main)
