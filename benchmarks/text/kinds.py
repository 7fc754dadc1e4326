"""The shipped kinds against other people's labels, beside a few regular expressions.

A file has a trace on each line, with its `question`, its `text`, and `sentences` that each have
a `start`, an `end` and a `kind`.
"""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, Literal

import cyclopts
import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

import cotgraph
from cotgraph.text.kinds import KINDS
from cotgraph.text.kinds.rebuild import shipped_examples

Half = Literal["choosing", "held-out"]
Trace = dict[str, Any]

SETS = ("reasoningflow", "schoenfeld", "thought-anchors")
RESAMPLES = 1000
# The baseline: the first that matches, and otherwise `work`.
PATTERNS = {
    "check": r"check|verif|confirm|make sure|correct|matches",
    "doubt": r"\b(wait|hmm|maybe|perhaps|alternatively|not sure)\b",
    "conclude": r"boxed|answer",
    "plan": r"\b(let me|let's|i need|i should|i'll|first|next)\b",
    "recall": r"\b(recall|remember|know that|formula|theorem)\b",
    "restate": r"\b(problem|question|given)\b",
}


def main(data: Path, half: Half = "held-out") -> None:
    """Designs are chosen on the half `choosing`. The other is for the published figures."""
    for file in (data / f"labelled/{name}.jsonl" for name in SETS):
        traces = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
        table = pd.concat(map(classified, half_of(traces, half)), ignore_index=True)
        # A source that lacks a kind counts it as work.
        lacking = dict.fromkeys(set(KINDS) - set(table["label"]), "work")
        table[["kind", "baseline"]] = table[["kind", "baseline"]].replace(lacking)
        low, high = kappa_interval(table)
        print(
            f"\n{file.stem}, {half}: {len(table):,} sentences on {table['question'].nunique()} "
            f"questions\nkappa {kappa(table):.3f} [{low:.2f}, {high:.2f}]; "
            f"regular expressions {kappa(table, 'baseline'):.3f}"
        )
        print(confusion(table).to_string(float_format="{:.2f}".format))
        print("Also among the examples:", sorted(shared_with_examples(table), key=len))


def half_of(traces: list[Trace], half: Half) -> list[Trace]:
    """In the order of their SHA-256, the questions fall to each half in turn."""
    questions = {trace["question"] for trace in traces}
    ordered = sorted(questions, key=lambda question: hashlib.sha256(question.encode()).digest())
    chosen = ordered[0 if half == "choosing" else 1 :: 2]
    return [trace for trace in traces if trace["question"] in chosen]


def classified(trace: Trace) -> pd.DataFrame:
    sentences = [trace["text"][one["start"] : one["end"]].strip() for one in trace["sentences"]]
    return pd.DataFrame(
        {
            "question": trace["question"],
            "sentence": sentences,
            "label": [one["kind"] for one in trace["sentences"]],
            "kind": [kind or "missing" for kind in cotgraph.kinds_of(sentences, trace["question"])],
            "baseline": list(map(by_patterns, sentences)),
        }
    )


def by_patterns(sentence: str) -> str:
    matching = (kind for kind, pattern in PATTERNS.items() if re.search(pattern, sentence.lower()))
    return next(matching, "work")


def kappa(table: pd.DataFrame, column: str = "kind") -> float:
    return float(cohen_kappa_score(table["label"], table[column]))


def kappa_interval(table: pd.DataFrame) -> list[float]:
    """95%, from bootstraps of the questions."""
    questions = pd.factorize(table["question"])[0]
    codes = pd.factorize(pd.concat([table["label"], table["kind"]]))[0].reshape(2, -1)
    count = questions.max() + 1
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    kappas = [cohen_kappa_score(*codes, sample_weight=times[questions]) for times in drawn]
    return list(np.quantile(kappas, [0.025, 0.975]))


def confusion(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each label and a column for each kind given, with that label's two scores."""
    kinds = [kind for kind in KINDS if kind in set(table["label"])]
    cells = pd.crosstab(table["label"], table["kind"]).reindex(kinds, columns=kinds, fill_value=0)
    agreed = np.diag(cells)
    return cells.assign(found=agreed / cells.sum(axis=1), right=agreed / cells.sum(axis=0))


def shared_with_examples(table: pd.DataFrame) -> set[str]:
    """Only stock phrases should turn up."""
    ours = {sentence for example in shipped_examples() for sentence in example.sentences}
    return ours & set(table["sentence"])


if __name__ == "__main__":
    cyclopts.run(main)
