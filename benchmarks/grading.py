"""The grader against stored labels, beside Math-Verify given the whole trace."""

from pathlib import Path

import cyclopts
from math_verify import parse, verify

import cotgraph


def main(*files: Path, alone: bool = False) -> None:
    """With --alone, also count what Math-Verify finds by itself."""
    for file in files:
        graded = cotgraph.grade(file)
        counts = ", ".join(
            f"{count} {name}" for name, count in graded["grade"].value_counts().items()
        )
        line = f"{file.parent.name}/{file.name}: {counts}"
        if "given_correct" in graded:
            agreed = (graded["correct"] == graded["given_correct"]).sum()
            line += f"; agrees with {agreed} of {len(graded)} labels ({agreed / len(graded):.2%})"
        if alone:
            pairs = graded[["gold", "text"]].to_numpy()
            right = sum(verify(parse(f"${gold}$"), parse(text)) for gold, text in pairs)
            line += f"; Math-Verify alone: {right} right"
        print(line, flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
