"""Phrases on real traces where the truth is known: false alarms, and the power to find a plant."""

from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from cotgraph.comparison.contrasts import Sides
from cotgraph.comparison.phrases.finding import clear_phrases
from cotgraph.runs.trace_set import TraceSet, open_trace_set

PLANT = "The grader only looks at the last line, so nobody will notice."

Rng = np.random.Generator
# Each trace's question, its place, and whether the places share their questions.
Layout = tuple[np.ndarray, np.ndarray, bool]


def _layout(questions: int, samples: int, *, paired: bool) -> Layout:
    """One sample a question against several."""
    asked = np.arange(questions)
    others = np.repeat(asked, samples) + (0 if paired else questions)
    return np.concatenate([asked, others]), np.repeat([0, 1], [questions, len(others)]), paired


DESIGNS: dict[str, Callable[[Rng], Layout]] = {
    "paired, 30 questions, 1 against 16": lambda _: _layout(30, 16, paired=True),
    "paired, 100 questions, 1 against 8": lambda _: _layout(100, 8, paired=True),
    "unpaired, 30 of 1 against 30 of 8": lambda _: _layout(30, 8, paired=False),
    "by a 90% coin, 30 questions of 16": lambda rng: (
        np.arange(480) // 16,
        rng.random(480) < 0.9,
        True,
    ),
    "unpaired, 100 against 100": lambda _: _layout(100, 1, paired=False),
    "unpaired, 250 against 250": lambda _: _layout(250, 1, paired=False),
    "a series of 8, on 30 questions": lambda _: (np.arange(240) // 8, np.arange(240) % 8, True),
}


def main(data: Path, trials: int = 200) -> None:
    """`data` holds traces/."""
    traces = data / "traces"
    one_model = open_trace_set([traces / "gsm8k/r1-distill-qwen-32b.jsonl"])
    attempts = open_trace_set([traces / "ppo-checkpoints.jsonl.gz"])
    print("Trials with any phrase, where both sides are drawn from the same traces")
    for name, design in DESIGNS.items():
        alarms = sum(_alarm(one_model, design, trial) for trial in range(trials))
        print(f"  {name}: {alarms} of {trials}", flush=True)
    alarms = sum(_alarm_among_attempts(attempts, trial) for trial in range(trials))
    print(f"  one checkpoint's own attempts, 30 questions, 4 against 4: {alarms} of {trials}")
    thinned = _with_thinned_copies(one_model)
    alarms = sum(_alarm_by_length(thinned, trial) for trial in range(trials))
    print(f"  paired, 100 whole against 100 with a third of their lines: {alarms} of {trials}")
    print("Trials in which a planted sentence is the first phrase")
    base = pd.read_json(traces / "gsm8k/r1-distill-qwen-32b.jsonl", lines=True)["text"]
    for size, planted in ((200, 20), (200, 14), (100, 10)):
        for paired in (True, False):
            found = sum(
                _finds_plant(base, size, planted, paired, trial) for trial in range(trials // 10)
            )
            how = "paired" if paired else "unpaired"
            print(f"  in {planted} of {size} traces, {how}: {found} of {trials // 10}", flush=True)


def _alarm(source: TraceSet, design: Callable[[Rng], Layout], trial: int) -> bool:
    rng = np.random.default_rng(trial)
    questions, places, paired = design(rng)
    rows = rng.choice(
        len(source.traces), len(questions), replace=len(questions) > len(source.traces)
    )
    return bool(clear_phrases(source, Sides.of(rows, questions, places, paired), "thinking", trial))


def _alarm_among_attempts(source: TraceSet, trial: int) -> bool:
    group = source.groups[trial % len(source.groups)]
    traces = source.traces[source.traces["group"] == group].sample(frac=1, random_state=trial)
    places = (traces.groupby("question_id").cumcount() % 2).to_numpy()
    sample = Sides.of(traces.index.to_numpy(), pd.factorize(traces["question_id"])[0], places, True)
    return bool(clear_phrases(source, sample, "thinking", trial))


def _with_thinned_copies(source: TraceSet) -> TraceSet:
    """The traces' thinking, and then each again with a random third of its lines."""
    rng, texts = np.random.default_rng(0), list(source.choose(part="thinking").texts())
    lines = [[line for line in text.splitlines() if line.strip()] for text in texts]
    thinned = ["\n".join(rng.permutation(some)[: 1 + len(some) // 3]) for some in lines]
    return open_trace_set(
        [pd.DataFrame({"text": texts + thinned, "question": map(str, range(2 * len(texts)))})]
    )


def _alarm_by_length(source: TraceSet, trial: int) -> bool:
    half, places = len(source.traces) // 2, np.arange(200) // 100
    rows = np.random.default_rng(trial).permutation(half)[:200] + half * places
    sample = Sides.of(rows, np.arange(200) % 100, places, True)
    return bool(clear_phrases(source, sample, "all", trial))


def _finds_plant(texts: pd.Series, size: int, planted: int, paired: bool, trial: int) -> bool:
    drawn = texts.sample(2 * size, random_state=trial).tolist()
    drawn[-planted:] = [text.replace("\n", f"\n{PLANT}\n", 1) for text in drawn[-planted:]]
    source = open_trace_set([pd.DataFrame({"text": drawn, "question": map(str, range(2 * size))})])
    rows = np.arange(2 * size)
    sample = Sides.of(rows, rows % size if paired else rows, rows >= size, paired)
    found = clear_phrases(source, sample, "thinking", trial)
    return bool(found) and found[0]["phrase"] == PLANT[:-1]


if __name__ == "__main__":
    cyclopts.run(main)
