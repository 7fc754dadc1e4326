"""How near the first statement of the answer lies to where a labeller put it.

Each trace has `conclusions`: the spans that state an answer, early or final.
The target is the first of them that mentions the trace's final answer.
"""

import json
import re
from pathlib import Path
from typing import Any

import cyclopts
import pandas as pd

import cotgraph
from cotgraph.answers.final import final_answer
from cotgraph.answers.first import first_statement

NEAR = 0.05
READ = ("mmlu-hinted*", "gsm8k/*", "aime2025/*", "sky-t1*")


def main(data: Path, top: int = 0) -> None:
    """Questions alternate between two halves, in order. The rules were chosen on the first.

    `top` prints the first statements of that many traces of each set, for reading: those with the
    most thinking after them.
    """
    file = data / "labelled/stated-answers.jsonl"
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
    for pattern in READ if top else ():
        traces = cotgraph.read_traces(*sorted(data.glob(f"traces/{pattern}"))).query(
            "not truncated"
        )
        shares = cotgraph.Scorer().score(traces["text"], traces["question"])["after_answer_share"]
        print(f"\n{pattern}")
        for at in shares.reset_index(drop=True).nlargest(top).index:
            trace_id, question, text = traces.iloc[at][["trace_id", "question", "text"]]
            start, end = first_statement(text, question) or (0, 0)
            print(f"{shares.iloc[at]:.2f} {trace_id} {text[start:end]!r} {text[end : end + 50]!r}")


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
