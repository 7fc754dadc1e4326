"""How well each sort of evidence predicts correctness."""

import math
from typing import Any

import pandas as pd

from cotgraph.terminal import ROWS, print_frame, print_table, say, with_previews

PLAIN_CHOICES = ("random_choice", "shortest", "majority_vote", "best_possible")


def print_prediction(table: pd.DataFrame) -> None:
    rows = table.to_dict("records")
    header = ["features", "all traces", "within groups"]
    lines = [[row["features"], _auroc(row), _auroc(row, "within_")] for row in rows]
    if chooses := "best_of_n" in table:
        header.append("best of n")
        for line, row in zip(lines, rows, strict=True):
            line.append(f"{row['best_of_n']:.1%}")
    by_name = {row["features"]: row for row in rows}
    everything = by_name["all"]
    say(f"AUROC [95%] on {everything['n']:,} traces, with folds split by question", "bold")
    print_table(header, lines)
    say("")
    for what, row in (("the graphs add", by_name["text+graph"]), ("all of it adds", everything)):
        say(f"What {what} to text: {_gain(row)}; within groups, {_gain(row, 'within_')}")
    if chooses:
        rules = (f"{name.replace('_', ' ')} {everything[name]:.1%}" for name in PLAIN_CHOICES)
        say(f"Best of n, by plain rules: {', '.join(rules)}")


def _auroc(row: dict[Any, Any], prefix: str = "") -> str:
    return _interval(*(row[prefix + name] for name in ("auroc", "ci_low", "ci_high")), sign="")


def _gain(row: dict[Any, Any], prefix: str = "") -> str:
    return _interval(*(row[prefix + name] for name in ("gain", "gain_low", "gain_high")), sign="+")


def _interval(*values: float, sign: str) -> str:
    middle, low, high = values
    return "–" if math.isnan(middle) else f"{middle:{sign}.3f} [{low:.3f}, {high:.3f}]"


def print_best(scores: pd.DataFrame) -> None:
    best = scores[scores["best"]]
    say(f"The best-scored answers, {len(best):,} in all. --json has every trace.", "bold")
    shown = best.head(2 * ROWS)[["question", "group", "final_answer", "trace_id", "score"]]
    print_frame(with_previews(shown, "question", "final_answer"))
