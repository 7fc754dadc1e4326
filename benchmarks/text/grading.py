"""The grader against stored labels, beside Math-Verify given the whole trace."""

from pathlib import Path

import cyclopts
from math_verify import parse, verify

import cotgraph

FILES = (
    "layouts/qwen-math-eval.jsonl",
    *(f"traces/{name}/*" for name in ("gsm8k", "gsm8k-four-attempts", "math500", "aime2025")),
    *(f"traces/{name}*.gz" for name in ("sky-t1", "mmlu-pro", "ppo")),
)


def main(data: Path, alone: bool = False) -> None:
    """With --alone, also count what Math-Verify finds by itself."""
    for file in (file for pattern in FILES for file in sorted(data.glob(pattern))):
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
