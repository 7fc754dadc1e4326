"""The paper's claims on pairs of a base and a reasoning model, as the docs' table."""

from pathlib import Path

import cyclopts

import cotgraph

CLAIMS = ["has_cycle", "cycle_count", "diameter", "hop_diameter", "small_world", "hop_small_world"]
MARKS = {
    "higher": "▲",
    "remains": "▲",
    "lower": "▼",
    "reverses": "▼",
    "unclear": "?",
    "no more than length": "=",
}


def main(*runs: Path) -> None:
    """Each run has the base model as its first group. A cell is reasoning / base."""
    print("| Run | Control | " + " | ".join(CLAIMS) + " |\n" + "|---" * (len(CLAIMS) + 2) + "|")
    for run in runs:
        table = cotgraph.compare(run).query("control != 'shuffled'")
        for (depth, k, control), rows in table.groupby(["depth", "k", "control"]):
            cells = (
                f"{MARKS[row.verdict]} {row.group_mean:.3g} / {row.baseline_mean:.3g}"
                for row in rows.set_index("metric").loc[CLAIMS].itertuples()
            )
            print(f"| {run.name}, depth {depth:g}, k {k} | {control} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    cyclopts.run(main)
