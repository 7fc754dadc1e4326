"""Choosing fine-tuning examples, and showing how the choice differs from the plain ones."""

import json
import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.atomic import replacing
from cotgraph.errors import CotgraphError
from cotgraph.insights.embedding import by_length
from cotgraph.insights.pool import chosen_codebook
from cotgraph.options import SelectOptions
from cotgraph.runs.embedding import require_embedding
from cotgraph.runs.stored import StoredRun
from cotgraph.topology.compiled import METRICS

logger = logging.getLogger(__name__)

Indices = NDArray[np.int64]

# Nearly every reasoning trace revisits a node, so a loop is judged by the text: a line of at
# least this length, said word for word more than this many times.
LOOP_LINE_LENGTH = 20
LOOP_REPEATS = 3


def has_loop(text: str) -> bool:
    lines = Counter(
        line for line in map(str.strip, text.split("\n")) if len(line) >= LOOP_LINE_LENGTH
    )
    return max(lines.values(), default=0) > LOOP_REPEATS


def select_traces(run: StoredRun, n: int, options: SelectOptions) -> tuple[Indices, pd.DataFrame]:
    """The chosen rows, best first, and a table of this choice beside the two plain ones."""
    if options.by not in (*METRICS, "diversity"):
        raise CotgraphError(f"--by takes diversity or a metric: {', '.join(METRICS)}.")
    if options.by == "diversity" and (options.lowest or options.beyond_length):
        raise CotgraphError("--lowest and --beyond-length go with a metric, not with diversity.")
    table = run.metrics_of(chosen_codebook(run, options.depth, options.k)).assign(
        tokens=np.add.reduceat(run.steps["tokens"].to_numpy(), run.offsets[:-1]),
        correct=run.traces["correct"].astype(float),
        # Traces of one lot exclude each other.
        lot=pd.factorize(run.traces["question_id"])[0]
        if options.one_per_question
        else run.traces.index,
    )
    rng = np.random.default_rng(options.seed)
    # Shuffled first, so that ties fall at random and not to the first file.
    eligible = table[_eligible(run, table, options)].sample(frac=1, random_state=rng)
    if not 1 <= n <= (available := eligible["lot"].nunique()):
        raise CotgraphError(
            f"-n must lie between 1 and {available:,}, the number of traces that qualify."
        )

    def first(order: pd.DataFrame) -> Indices:
        return order.drop_duplicates("lot").index[:n].to_numpy()

    if options.by == "diversity":
        vectors = require_embedding(run).vectors[eligible.index]
        chosen = eligible.index.to_numpy()[_spread_out(vectors, eligible["lot"].to_numpy(), n, rng)]
    else:
        values = eligible[options.by].to_numpy(float)
        merit = (
            values - by_length(values, eligible["steps"].to_numpy())
            if options.beyond_length
            else values
        )
        chosen = first(
            eligible.iloc[np.argsort(merit if options.lowest else -merit, kind="stable")]
        )
    choices = {
        "chosen": chosen,
        "random": first(eligible.sample(frac=1, random_state=rng)),
        "longest": first(eligible.sort_values("tokens", ascending=False, kind="stable")),
    }
    rows = [
        {
            "choice": name,
            "overlap": np.isin(own, chosen).mean(),
            **table.loc[own, ["tokens", "correct", *METRICS]].mean(),
        }
        for name, own in choices.items()
    ]
    return chosen, pd.DataFrame(rows)


def _eligible(run: StoredRun, table: pd.DataFrame, options: SelectOptions) -> "pd.Series[bool]":
    traces = run.traces
    if options.only_correct and traces["correct"].isna().all():
        raise CotgraphError(
            "--only-correct needs labels. Run `cotgraph grade`, and analyze its output."
        )
    rules = {"have no question": traces["question"].str.strip() == ""}
    if options.by != "diversity":
        rules[f"have no {options.by}"] = table[options.by].isna()
    if options.only_correct:
        rules["are not known to be right"] = table["correct"] != 1
    if options.only_finished:
        rules["were cut off"] = traces["truncated"]
    if options.loop_free:
        rules["loop"] = traces["text"].map(has_loop)
    if options.max_tokens:
        rules["are too long"] = table["tokens"] > options.max_tokens
    failures = pd.DataFrame(rules)
    for reason, count in failures.sum().items():
        if count:
            logger.info("Left out: %s traces that %s.", f"{count:,}", reason)
    return ~failures.any(axis=1)


def _spread_out(
    vectors: NDArray[np.float32], lots: Indices, n: int, rng: np.random.Generator
) -> list[int]:
    """Draw each in proportion to its squared distance from the nearest chosen, as k-means++ does.

    Always taking the farthest would collect the freaks, which are the last thing to train on.
    """
    norms = np.square(vectors).sum(axis=1)
    gaps, chosen = np.full(len(vectors), np.inf), [0]
    while len(chosen) < n:
        last = chosen[-1]
        gaps = np.minimum(
            gaps, np.maximum(norms - 2 * (vectors @ vectors[last]) + norms[last], 1e-12)
        )
        gaps[lots == lots[last]] = 0
        chosen.append(int(rng.choice(len(gaps), p=gaps / gaps.sum())))
    return chosen


def write_examples(traces: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for trace_id, question, text in traces[["trace_id", "question", "text"]].to_numpy():
            turns = [{"role": "user", "content": question}, {"role": "assistant", "content": text}]
            file.write(json.dumps({"messages": turns, "trace_id": trace_id}) + "\n")
