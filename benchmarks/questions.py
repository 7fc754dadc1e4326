"""Forks against the first wrong steps that people labelled, and the speed of a question's graph."""

import re
import time
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np
import pandas as pd

import cotgraph
from cotgraph.questions.attempts import attempts_of
from cotgraph.questions.graph import graph_of_attempts
from cotgraph.runs.trace_set import open_trace_set

app = cyclopts.App()


@app.command
def forks(data: Path, half: Literal["choosing", "held-out"] = "held-out") -> None:
    """Settings were chosen on the first, third, fifth... question, and the rest are held out."""
    rows = pd.read_json(data / "labelled/first-errors.jsonl.gz", lines=True)
    rows = rows[pd.factorize(rows["question"])[0] % 2 == (half == "held-out")]
    wrong = rows[~rows["correct"]]
    found = cotgraph.find_forks(rows[["question", "text", "correct"]])
    known = rows[rows["correct"]].groupby("question")["text"].agg(" ".join)
    marks = {
        "find_forks": found["start"].to_numpy(float, na_value=np.nan),
        "the first new number": [
            _first_new_number(text, f"{question} {known[question]}")
            for question, text in wrong[["question", "text"]].to_numpy()
        ],
    }
    truth = _paragraphs(wrong["text"], wrong["error_start"])
    for name, starts in marks.items():
        gaps = np.abs(_paragraphs(wrong["text"], starts) - truth)
        exact = (wrong["error_start"] <= starts) & (starts < wrong["error_end"])
        print(
            f"{name}: of {len(wrong)} wrong solutions, {np.isfinite(gaps).sum()} marked, "
            f"{exact.sum()} exact, {(gaps <= 1).sum()} within a step"
        )
    print(f"the best constant step: {np.bincount(truth.astype(int)).max()} exact")


def _first_new_number(text: str, known: str) -> float:
    def numbers(text: str) -> list[tuple[float, int]]:
        found = re.finditer(r"\d+(?:,\d{3})*(?:\.\d+)?", text)
        return [(float(one[0].replace(",", "")), one.start()) for one in found]

    values = dict(numbers(known))
    return next((start for value, start in numbers(text) if value not in values), np.nan)


def _paragraphs(texts: pd.Series, offsets) -> np.ndarray:
    """The labelled steps are paragraphs."""
    pairs = zip(texts, offsets, strict=True)
    return np.array(
        [np.nan if np.isnan(at) else text.count("\n\n", 0, int(at)) for text, at in pairs]
    )


@app.command
def speed(data: Path) -> None:
    """Forty real attempts, each cut to 300 lines, as if they answered one question."""
    texts = cotgraph.read_traces(data / "traces/mmlu-pro-ten-attempts.jsonl.gz")["text"]
    lines = ([line for line in text.splitlines() if line.strip()] for text in texts)
    long = ["\n".join(some[:300]) for some in lines if len(some) >= 300][:40]
    table = pd.DataFrame({"question": "Which?", "text": long, "correct": [True, False] * 20})
    trace_set = open_trace_set([table])
    works = {
        "the graph": lambda: graph_of_attempts(trace_set, attempts_of(trace_set)),
        "with the reading": lambda: cotgraph.question_graph(table),
        "with the figure too": lambda: cotgraph.question_graph(table).figure(),
    }
    for name, work in works.items():
        seconds = []
        for _ in range(3):
            started = time.process_time()
            work()
            seconds.append(time.process_time() - started)
        print(
            f"{name}, of {len(trace_set.steps):,} steps: {np.median(seconds):.2f} processor seconds"
        )


if __name__ == "__main__":
    app()
