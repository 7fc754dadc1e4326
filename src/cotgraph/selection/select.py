"""Picking traces to fine-tune on."""

import json
import logging
from typing import Any

import numpy as np
import pandas as pd

from cotgraph.arrays import Integers, Vectors
from cotgraph.embedding.options import EmbedOptions
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import find_metric
from cotgraph.options import takes
from cotgraph.row_files import plain_rows, write_rows
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.stored import open_with_shared_codebook
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.saving import FilePath, new_file
from cotgraph.selection.candidates import Candidates
from cotgraph.selection.options import SelectOptions
from cotgraph.selection.ranking import Ranking, diverse, repeatable
from cotgraph.traces.layouts import ORIGIN_COLUMNS
from cotgraph.traces.sources import Inputs

logger = logging.getLogger(__name__)

_KEPT_COLUMNS = ["trace_id", "correct", "gold", "group", *ORIGIN_COLUMNS]


@takes(SelectOptions)
def select(
    run: Inputs, n: int | None = None, *, out: FilePath | None = None, **keywords: Any
) -> pd.DataFrame:
    """The n traces to fine-tune on, or all that pass, from a run or files. The best comes first.

    Each row has its chat as `messages`, and its metrics. With `out` the rows go to that JSON Lines
    file, and the result is their means beside those of a random and a longest-first choice.
    `attrs` has the number of `examples`, the `questions` that they cover, and what they are `by`.
    """
    options = SelectOptions.check(keywords)
    if n is not None and n < 1:
        raise CotgraphError(f"-n must be at least 1, and is {n}.")
    path = None if out is None else new_file(out, [".jsonl"])
    candidates = Candidates(open_trace_set([run], options), options)
    ranking, by, refits = _ranking(candidates, n, options)
    values = candidates.values(refits)
    order = ranking.order(ranking.merit(values[by].to_numpy()) if by in values else None)[:n]
    if by == "diversity" and n:
        order = diverse(_embed(ranking), ranking.questions, len(order), ranking.rng)
    if n and n > len(order):
        logger.warning(f"Only {len(order):,} traces qualify, fewer than the {n:,} asked for.")
    rows = ranking.rows[order if n or options.by else np.sort(order)]
    chosen = candidates.trace_set.with_column("correct").iloc[rows]
    result = _examples(chosen)
    if path:
        write_rows(plain_rows(result), path)
        result = _beside_plain_choices(ranking, order, values)
    else:
        result = result.join(chosen[["question_id", "question", "text"]]).join(values)
    questions = chosen["question_id"].nunique()
    result.attrs = {"examples": len(rows), "questions": questions, "by": by, "refits": refits}
    return result


def _ranking(
    candidates: Candidates, n: int | None, options: SelectOptions
) -> tuple[Ranking, str, int]:
    """The traces that qualify, what to rank them by, and over how many codebooks."""
    trace_set = candidates.trace_set
    by = options.by or ("diameter" if n and "diameter" in trace_set.metrics else "random")
    if by not in ("diversity", "random"):
        find_metric(by, trace_set.metrics)
    elif options.lowest or options.beyond_length:
        raise CotgraphError(f"--lowest and --beyond-length go with --by a metric, not with {by}.")
    of_graphs = {name for name, metric in trace_set.metrics.items() if metric.needs == "codebook"}
    refits = options.refits or (trace_set.refits if of_graphs & candidates.where.names else 1)
    faults = _faults(candidates, options)
    if n and by in trace_set.metrics:
        faults[f"have no {by}"] = candidates.values(refits)[by].isna() & candidates.has_part
    rng = np.random.default_rng(options.seed)
    ranking = Ranking(candidates, candidates.passing(faults, refits), options, rng)
    if by in of_graphs and not options.refits and (n or 0) < len(ranking.rows):
        by, needed = repeatable(ranking, by, n)
        refits = max(refits, needed)
    return ranking, by, refits


def _faults(candidates: Candidates, options: SelectOptions) -> dict[str, Any]:
    """A trace is written whole, so these judge it whole, whichever part is measured.

    A condition on a column takes the place of the default for it.
    """
    trace_set, named = candidates.trace_set, candidates.where.names
    traces, whole = trace_set.traces, trace_set.values()
    faults: dict[str, Any] = {"have no question": traces["question"].str.strip() == ""}
    if options.loop_free or not (options.allow_loops or "has_loop" in named):
        faults["loop (--allow-loops)"] = whole["has_loop"] > 0
    if options.only_finished or not (options.allow_unfinished or "truncated" in named):
        no_reply = trace_set.choose(None, "reply").lengths == 0
        faults["are unfinished (--allow-unfinished)"] = traces["truncated"] | no_reply
    if options.only_correct:
        if np.isnan(trace_set.correct).all():
            raise CotgraphError("--only-correct needs labels or gold answers, and there are none.")
        faults["are not known to be right"] = trace_set.correct != 1
    elif not (options.allow_wrong or "correct" in named):
        faults["are wrong (--allow-wrong)"] = trace_set.correct == 0
        if unknown := np.isnan(trace_set.correct).sum():
            logger.warning(
                f"{unknown:,} of {len(traces):,} traces may be wrong: they have no label, and no "
                "gold that settles it. --gold-field or --correct-field names one."
            )
    if options.max_tokens:
        find_metric("tokens", trace_set.metrics)
        faults["are too long"] = whole["tokens"] > options.max_tokens
    return faults


def _embed(ranking: Ranking) -> Vectors:
    from cotgraph.embedding.learning import trace_vectors  # Only this needs torch.

    trace_set, setting = ranking.candidates.trace_set, ranking.candidates.setting
    if len(trace_set.runs) != 1 or setting is None:
        raise CotgraphError("--by diversity needs one run. Make it with `cotgraph analyze`.")
    run, options = trace_set.runs[0], ranking.options
    open_with_shared_codebook(run.folder)  # Refuses one that has a codebook for each group.
    paths = trace_set.choose(setting, options.part).take(ranking.rows).paths
    wanted = EmbedOptions(**options.share_of(EmbedOptions))
    return trace_vectors(run, chosen_codebook(run, *setting), paths, wanted)


def _examples(traces: pd.DataFrame) -> pd.DataFrame:
    turns = traces.reindex(columns=["earlier_turns", "question", "text"]).to_numpy()
    chats = [
        [
            *(json.loads(earlier) if isinstance(earlier, str) else []),
            {"role": "user", "content": question},
            {"role": "assistant", "content": text},
        ]
        for earlier, question, text in turns
    ]
    return pd.DataFrame({"messages": chats}, traces.index).join(traces.filter(_KEPT_COLUMNS))


def _beside_plain_choices(ranking: Ranking, order: Integers, values: pd.DataFrame) -> pd.DataFrame:
    length = "tokens" if "tokens" in values else "words"
    table = values.assign(correct=ranking.candidates.trace_set.correct).iloc[ranking.rows]
    table = table[list(dict.fromkeys([length, "correct", *values]))]
    orders = {
        "chosen": order,
        "random": ranking.order(),
        "longest": ranking.order(table[length].to_numpy()),
    }
    choices = {name: other[: len(order)] for name, other in orders.items()}
    return pd.DataFrame(
        {"choice": name, "overlap": np.isin(choice, order).mean(), **table.iloc[choice].mean()}
        for name, choice in choices.items()
    )
