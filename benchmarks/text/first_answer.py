"""How near the first statement of the answer lies to where a labeller put it.

The file has `question`, `text` and `conclusions`: the spans that state an answer, early or final.
The target is the first of them that mentions the trace's final answer.
"""

import json
import re
from pathlib import Path
from typing import Any

import cyclopts
import pandas as pd

from cotgraph.answers.final import final_answer
from cotgraph.answers.first import first_statement

NEAR = 0.05


def main(file: Path) -> None:
    """Questions alternate between two halves, in order. The rules were chosen on the first."""
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    table = pd.DataFrame(map(_places, rows))
    questions = pd.factorize(pd.Series([row["question"] for row in rows]))[0]
    table["half"] = [("chosen on", "held out")[number % 2] for number in questions]
    table = table.dropna(subset="labelled")
    print(f"{len(table)} of {len(rows)} traces have conclusions and a final answer.")
    ways = ["first statement", "first bare mention"]
    near = table[ways].sub(table["labelled"], axis=0).abs() <= NEAR
    counts = near.assign(traces=1).groupby(table["half"]).sum()
    counts.loc["all"] = counts.sum()
    print(f"Within {NEAR:.0%} of the trace's length:\n{counts}")


def _places(row: dict[str, Any]) -> dict[str, float]:
    """Each as a share of the trace's length."""
    text, question = row["text"], row["question"]
    answer = final_answer(text, question)
    if not answer or not row["conclusions"]:
        return {}
    mention = re.compile(rf"(?<![\d.]){re.escape(answer)}(?!\.?\d)")
    stating = (
        start for start, end in sorted(row["conclusions"]) if mention.search(text, start, end)
    )
    # An answer that no span spells the same way is stated by the last.
    labelled = next(stating, max(row["conclusions"])[0])
    found, bare = first_statement(text, question), mention.search(text)
    places = {
        "labelled": labelled,
        "first statement": found and found[0],
        "first bare mention": bare and bare.start(),
    }
    return {name: place / len(text) for name, place in places.items() if place is not None}


if __name__ == "__main__":
    cyclopts.run(main)
