"""How well each sort of evidence predicts correctness."""

import math
from typing import Any

import pandas as pd

from cotgraph.terminal import ROWS, print_frame, print_table, say, with_previews

PLAIN_CHOICES = ("random_choice", "shortest", "majority_vote", "best_possible")


def print_prediction(table: pd.DataFrame) -> None:
    rows = {row["features"]: row for row in table.to_dict("records")}
    everything, chooses = rows["all"], "best_of_n" in table
    has_groups = not table["auroc"].equals(table["within_auroc"])
    columns = {"AUROC": [_interval(row, "auroc", "ci") for row in rows.values()]}
    if has_groups:
        columns["within groups"] = [
            _interval(r, "within_auroc", "within_ci") for r in rows.values()
        ]
    if chooses:
        columns["best of n"] = [_interval(row, "best_of_n", form=".1%") for row in rows.values()]
    say(f"Telling right from wrong in {everything['n']:,} traces, with 95% intervals", "bold")
    print_table(["features", *columns], zip(rows, *columns.values(), strict=True))
    say("")
    for name, subject in (("text+graph", "the graphs add"), ("all", "all of it adds")):
        if row := rows.get(name):
            within = f"; within groups, {_interval(row, 'within_gain', form='+.3f')}" * has_groups
            say(f"What {subject} to text: {_interval(row, 'gain', form='+.3f')}{within}")
    if chooses:
        rules = (f"{name.replace('_', ' ')} {everything[name]:.1%}" for name in PLAIN_CHOICES)
        say(f"Best of n, by plain rules: {', '.join(rules)}")
        gain = _interval(everything, "over_vote", form="+.1%")
        say(f"What all of it adds to the majority vote: {gain}")


def _interval(row: dict[Any, Any], name: str, bounds: str = "", form: str = ".3f") -> str:
    middle, low, high = row[name], row[f"{bounds or name}_low"], row[f"{bounds or name}_high"]
    return "–" if math.isnan(middle) else f"{middle:{form}} [{low:{form}}, {high:{form}}]"


def print_best(scores: pd.DataFrame) -> None:
    best = scores[scores["best"]]
    say(f"The best-scored answers, {len(best):,} in all. --json has every trace.", "bold")
    shown = best.head(2 * ROWS)[["question", "group", "final_answer", "trace_id", "score"]]
    print_frame(with_previews(shown, "question", "final_answer"))
