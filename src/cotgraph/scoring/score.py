"""Scoring and filtering files as they stream past, with no run folder."""

import logging
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import loky
import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import METRICS, find_metric
from cotgraph.options import takes
from cotgraph.progress import progress_bar
from cotgraph.row_files import ENDINGS, row_file
from cotgraph.saving import FilePath, new_file
from cotgraph.scoring.batches import Batch, ScoredBatch, in_batches
from cotgraph.scoring.options import ScoreOptions, ScorerOptions
from cotgraph.scoring.scored_files import ScoredFiles
from cotgraph.scoring.scorer import Scorer
from cotgraph.scoring.totals import Totals
from cotgraph.selection.conditions import Where
from cotgraph.traces.rows import stream_rows
from cotgraph.traces.sources import Inputs, find_sources

logger = logging.getLogger(__name__)

CHARACTERS_IN_A_BATCH = 1_500_000
CHARACTERS_FOR_AN_OBSERVER = 100_000
# Up to this many batches are done before other processes would have started.
BATCHES_DONE_ALONE = 4
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@takes(ScoreOptions)
def score(
    *sources: Inputs,
    run: FilePath | None = None,
    out: FilePath | None = None,
    rejected: FilePath | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """A row for each trace: its text metrics, with a `run` its graph metrics, and if it `passes`.

    `out` gets the sources' own rows that meet `where`, with the metrics beside them, and
    `rejected` the others. `attrs["removed"]` counts the traces that fail each condition.
    """
    totals = Totals()
    tables = stream_scores(sources, ScoreOptions.check(keywords), totals, run, out, rejected)
    table = pd.concat(tables, ignore_index=True)
    table.attrs["removed"] = totals.conditions()["removed"].to_dict()
    return table


def stream_scores(
    sources: Sequence[Inputs],
    options: ScoreOptions,
    totals: Totals,
    run: FilePath | None = None,
    out: FilePath | None = None,
    rejected: FilePath | None = None,
) -> Iterator[pd.DataFrame]:
    """`score`'s table in pieces, each added to `totals`. The files appear after the last."""
    where = Where.parse(options.where)
    paths = _new_files(out, rejected, where)
    scorer = Scorer(run, **options.share_of(ScorerOptions))
    size = CHARACTERS_IN_A_BATCH if run is None else CHARACTERS_FOR_AN_OBSERVER
    batches = in_batches(stream_rows(sources, options), size)
    opening = deque(islice(batches, BATCHES_DONE_ALONE + 1))
    if not any(batch.traces for batch in opening):
        names = ", ".join(source.name for source in find_sources(*sources))
        raise CotgraphError(f"There are no traces in {names}. Check that it is the right file.")
    _check(where, scorer, opening)
    # An observer uses every core by itself.
    alone = run is not None or len(opening) <= BATCHES_DONE_ALONE
    workers = 1 if alone else options.workers or loky.cpu_count()
    batches = chain((opening.popleft() for _ in range(len(opening))), batches)
    with ExitStack() as stack:
        files = ScoredFiles(*(stack.enter_context(row_file(one)) if one else None for one in paths))
        advance = stack.enter_context(progress_bar("Scoring", None, "traces"))
        for batch, metrics in stack.enter_context(closing(_measured(batches, scorer, workers))):
            scored = ScoredBatch(batch, metrics, where)
            files.write(scored)
            totals.add(scored)
            advance(len(metrics))
            yield scored.table


def _new_files(
    out: FilePath | None, rejected: FilePath | None, where: Where
) -> tuple[Path | None, Path | None]:
    kept, others = (None if name is None else new_file(name, ENDINGS) for name in (out, rejected))
    if others and not where.conditions:
        raise CotgraphError("--rejected gets the rows that fail --where. Give a condition too.")
    if kept and others and kept.resolve() == others.resolve():
        raise CotgraphError(f"--out and --rejected are both {kept}. Name two files.")
    return kept, others


def _check(where: Where, scorer: Scorer, opening: Sequence[Batch]) -> None:
    columns = [*scorer.metrics, *(name for batch in opening for name in batch.columns())]
    for name in where.names.intersection(METRICS).difference(columns):
        find_metric(name, {})
    where.check(columns)


def _measured(
    batches: Iterable[Batch], scorer: Scorer, workers: int
) -> Generator[tuple[Batch, pd.DataFrame]]:
    """Each batch with its metrics, in order. Only a few batches for each worker are in hand.

    This process is one of the workers: it takes a batch whenever the others have enough to do.
    """
    if workers == 1:
        yield from ((batch, scorer.score(**batch.inputs())) for batch in batches)
        return
    # Unlike multiprocessing, loky needs no `__main__` guard in the user's script.
    others = loky.ProcessPoolExecutor(workers - 1, env=_ONE_THREAD)
    waiting: deque[tuple[Batch, Future[pd.DataFrame]]] = deque()
    try:
        for batch in batches:
            if sum(not future.done() for _, future in waiting) <= 2 * (workers - 1):
                future = others.submit(scorer.score, **batch.inputs())
            else:
                future = Future()
                future.set_result(scorer.score(**batch.inputs()))
            waiting.append((batch, future))
            while waiting and (waiting[0][1].done() or len(waiting) > 4 * workers):
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((batch, future.result()) for batch, future in waiting)
    finally:
        others.shutdown(kill_workers=True)
