"""Choosing fine-tuning examples, and showing how the choice differs from the plain ones."""

from collections import Counter
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers, Vectors
from cotgraph.errors import CotgraphError
from cotgraph.metrics.length import by_length
from cotgraph.selection.candidates import Candidates
from cotgraph.selection.options import SelectOptions

# --loop-free also drops a trace that says a line of this length more than this many times.
LONG_LINE = 20
MOST_SAYINGS = 3


def select_traces(
    candidates: Candidates,
    n: int | None,
    options: SelectOptions,
    embed: Callable[[Integers], Vectors],
) -> tuple[Integers, pd.DataFrame]:
    """The chosen rows, best first, and a table of this choice beside the two plain ones.

    Without `n`, all that pass are chosen. `embed` gives the vectors of some rows, for diversity.
    """
    traces = candidates.run.traces
    if options.max_tokens or options.by == "tokens":
        candidates.recount_tokens()
    passing = candidates.passing(_faults(candidates, options, must_rank=n is not None))
    # Traces of one lot exclude each other.
    lots = traces["question_id" if options.one_per_question else "trace_id"]
    table = candidates.values.assign(
        correct=traces["correct"].astype(float), lot=pd.factorize(lots)[0]
    )
    rng = np.random.default_rng(options.seed)
    # Shuffled first, so that ties fall at random and not to the first file.
    eligible = table.loc[passing].sample(frac=1, random_state=rng)
    available = eligible["lot"].nunique()
    if n is not None and not 1 <= n <= available:
        raise CotgraphError(
            f"-n must lie between 1 and {available:,}, the number of traces that qualify."
        )

    if options.by != "diversity":
        ranked = _by_merit(eligible, options)
    elif n:
        vectors = embed(eligible.index.to_numpy())
        ranked = eligible.iloc[_spread_out(vectors, eligible["lot"].to_numpy(), n, rng)]
    else:
        ranked = eligible
    orders = {
        "chosen": ranked,
        "random": eligible.sample(frac=1, random_state=rng),
        "longest": eligible.sort_values("tokens", ascending=False, kind="stable"),
    }
    choices = {name: order.drop_duplicates("lot").iloc[:n] for name, order in orders.items()}
    chosen = choices["chosen"].index.to_numpy()
    compared = list(dict.fromkeys(["tokens", "correct", *candidates.values]))
    rows = [
        {"choice": name, "overlap": own.index.isin(chosen).mean(), **own[compared].mean()}
        for name, own in choices.items()
    ]
    only_filters = n is None and "by" not in options.given()
    return np.sort(chosen) if only_filters else chosen, pd.DataFrame(rows)


def check_criterion(options: SelectOptions, metrics: Collection[str]) -> None:
    if options.by not in (*metrics, "diversity"):
        raise CotgraphError(f"--by takes diversity or a metric: {', '.join(metrics)}.")
    if options.by == "diversity" and (
        options.lowest or options.beyond_length or options.refits > 1
    ):
        raise CotgraphError(
            "--lowest, --beyond-length and --refits go with a metric, not with diversity."
        )


def _by_merit(eligible: pd.DataFrame, options: SelectOptions) -> pd.DataFrame:
    """Those with no value come last."""
    merit = eligible[options.by].to_numpy(float, copy=True)
    if options.beyond_length and (known := ~np.isnan(merit)).any():
        merit[known] -= by_length(merit[known], eligible["steps"].to_numpy()[known])
    return eligible.iloc[np.argsort(merit if options.lowest else -merit, kind="stable")]


def _faults(candidates: Candidates, options: SelectOptions, *, must_rank: bool) -> dict[str, Any]:
    """A trace is written whole, so these judge it whole, whichever part is measured."""
    run, traces = candidates.run, candidates.run.traces
    if options.only_correct and traces["correct"].isna().all():
        raise CotgraphError(
            "--only-correct needs labels. Run `cotgraph grade`, and analyze its output."
        )
    faults: dict[str, Any] = {"have no question": traces["question"].str.strip() == ""}
    if must_rank and options.by != "diversity":
        has_part = candidates.chosen.lengths > 0
        faults[f"have no {options.by}"] = candidates.values[options.by].isna() & has_part
    if options.only_correct:
        faults["are not known to be right"] = ~traces["correct"].fillna(False)
    if options.only_finished:
        faults["were cut off"] = traces["truncated"]
    if options.loop_free:
        faults["loop"] = candidates.of_whole_traces("has_loop")
        faults["say one line again and again"] = traces["text"].map(_repeats_a_line)
    if options.max_tokens:
        tokens = np.add.reduceat(candidates.step_tokens, run.offsets[:-1])
        faults["are too long"] = tokens > options.max_tokens
    return faults


def _repeats_a_line(text: str) -> bool:
    lines = Counter(line for line in map(str.strip, text.split("\n")) if len(line) >= LONG_LINE)
    return max(lines.values(), default=0) > MOST_SAYINGS


def _spread_out(vectors: Vectors, lots: Integers, n: int, rng: np.random.Generator) -> list[int]:
    """Draw each in proportion to its squared distance from the nearest chosen, as k-means++ does.

    Always taking the farthest would collect the freaks, which are the last thing to train on.
    """
    norms = np.square(vectors).sum(axis=1)
    gaps, chosen = np.full(len(vectors), np.inf), [0]
    while len(chosen) < n:
        last = chosen[-1]
        from_last = norms - 2 * (vectors @ vectors[last]) + norms[last]
        gaps = np.minimum(gaps, from_last.clip(min=1e-12))
        gaps[lots == lots[last]] = 0
        chosen.append(int(rng.choice(len(gaps), p=gaps / gaps.sum())))
    return chosen
