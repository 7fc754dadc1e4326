"""Picking traces to fine-tune on."""

import json
import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph.arrays import Integers, Vectors
from cotgraph.embedding.options import EmbedOptions
from cotgraph.embedding.stored import EMBEDDER, find_embedding, require_embedding
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.options import takes
from cotgraph.runs.stored import RunFolder
from cotgraph.saving import FilePath, new_file, write_json_lines
from cotgraph.selection.candidates import Candidates
from cotgraph.selection.options import SelectOptions
from cotgraph.selection.ranking import check_criterion, select_traces
from cotgraph.traces.columns import ORIGIN_COLUMNS

logger = logging.getLogger(__name__)


@takes(SelectOptions)
def select(run: FilePath, n: int | None = None, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Write n traces, or all that pass, to `out` as chat-format JSON Lines, for fine-tuning.

    Returns their means beside those of a random and a longest-first choice. `attrs["examples"]`
    is how many were written.
    """
    options, stored = SelectOptions.check(keywords), RunFolder(run)
    check_criterion(options, stored.metric_table)
    path = new_file(out, [".jsonl"])
    candidates = Candidates(stored, options, options.refits)
    chosen, choices = select_traces(candidates, n, options, partial(_embed, candidates, options))
    write_json_lines(path, _examples(stored.traces.iloc[chosen]))
    choices.attrs["examples"] = len(chosen)
    return choices


def _examples(traces: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for trace in traces.to_dict("records"):
        earlier = trace.get("earlier_turns")
        turns = [
            *(json.loads(earlier) if isinstance(earlier, str) else []),
            {"role": "user", "content": trace["question"]},
            {"role": "assistant", "content": trace["text"]},
        ]
        origin = {name: trace[name] for name in ORIGIN_COLUMNS if name in trace}
        origin = {name: None if pd.isna(value) else value for name, value in origin.items()}
        yield {"messages": turns, "trace_id": trace["trace_id"], **origin}


def _embed(candidates: Candidates, options: SelectOptions, rows: Integers) -> Vectors:
    """From the run's embedding, unless the options ask for another codebook than it has."""
    # Imported here, since choosing by a metric needs no torch.
    from cotgraph.ddgae.embedder import GraphEmbedder
    from cotgraph.embedding.learning import add_embedding, embed_paths, learn_embedding

    run, wanted = candidates.run, EmbedOptions(**options.share_of(EmbedOptions))
    if not find_embedding(run):
        logger.info("This run has no embedding yet, so one is learned first.")
        add_embedding(run, wanted)
    embedding, embedder = require_embedding(run), None
    if embedding.codebook not in run.matching(depth=options.depth, k=options.k):
        logger.info(
            f"The run's embedding is of another codebook, and stays. One for {candidates.setting} "
            "is learned for this choice alone; `cotgraph embed` would keep it."
        )
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = Path(folder, "checkpoint")
            embedding, embedder = learn_embedding(run, candidates.codebook, wanted, checkpoint)
    if options.part == "all":
        return embedding.vectors[rows]
    parts = ChosenSteps.of(run.split, run.graphs(embedding.codebook), options.part).take(rows)
    embedder = embedder or GraphEmbedder.load(run.locate(EMBEDDER))
    return embed_paths(embedder, parts.paths, embedding.node_features)
