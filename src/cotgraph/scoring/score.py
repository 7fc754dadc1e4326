"""Scoring and filtering files as they stream past, with no run folder."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any

import loky
import pandas as pd

from cotgraph.answers.grades import correctness
from cotgraph.errors import CotgraphError
from cotgraph.metrics.table import METRICS, find_metric
from cotgraph.options import takes
from cotgraph.progress import progress_bar
from cotgraph.row_files import ENDINGS, RowFile, row_file
from cotgraph.saving import FilePath, new_file
from cotgraph.scoring.options import ScoreOptions, ScorerOptions
from cotgraph.scoring.returned import per_row, set_types, warn_of_unlike_rows, with_index_of
from cotgraph.scoring.scorer import Scorer
from cotgraph.selection.conditions import Where
from cotgraph.traces.reading import TraceStream, traces_in
from cotgraph.traces.records import field_paths, find
from cotgraph.traces.rows import Row
from cotgraph.traces.sources import Inputs
from cotgraph.workers import in_workers

logger = logging.getLogger(__name__)

Batch = list[Row]

CHARACTERS_IN_A_BATCH = 1_500_000
CHARACTERS_FOR_AN_OBSERVER = 100_000
ROWS_IN_A_BATCH = 2000
# Up to this many batches are done before other processes would have started.
BATCHES_DONE_ALONE = 4
_FACTS = {"group": "str", "question_id": "str", "correct": "boolean", "truncated": "bool"}


class Totals:
    """What `score` says at the end, summed as the batches pass."""

    def __init__(self) -> None:
        self.traces: Counter[str] = Counter()
        """By group."""
        self.passing = 0
        self.conditions = pd.DataFrame(columns=["removed", "for_a_missing_value", "by_it_alone"])
        """A row for each condition: how many traces it removed, and why."""
        self._sums, self._known = pd.DataFrame(), pd.DataFrame()

    def add(self, groups: pd.Series, metrics: pd.DataFrame, verdicts: pd.DataFrame) -> None:
        self.traces.update(groups.tolist())
        by_group = metrics.astype(float).groupby(groups, sort=False)
        self._sums = by_group.sum().add(self._sums, fill_value=0)[list(metrics)]
        self._known = by_group.count().add(self._known, fill_value=0)[list(metrics)]
        fails = _failures(verdicts)
        self.passing += int((~fails.any(axis=1)).sum())
        counts = [fails.sum(), verdicts.isna().sum(), fails[fails.sum(axis=1) == 1].sum()]
        table = pd.concat(counts, axis=1, keys=self.conditions.columns)
        self.conditions = (table + self.conditions if len(self.conditions) else table).astype(int)

    def means(self) -> pd.DataFrame:
        """A row for each group and a column for each metric."""
        return (self._sums / self._known).loc[list(self.traces)]


@takes(ScoreOptions)
def score(
    *sources: Inputs,
    run: FilePath | None = None,
    out: FilePath | None = None,
    rejected: FilePath | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """A row for each trace: its text metrics, with a `run` its graph metrics, and if it `passes`.

    A DataFrame, or a Series of texts, keeps its index. `out` gets the sources' own rows that meet
    `where`, with the metrics beside them, and `rejected` the others. `attrs["removed"]` counts the
    traces that fail each condition.
    """
    totals = Totals()
    tables = stream_scores(sources, ScoreOptions.check(keywords), totals, run, out, rejected)
    table = pd.concat(tables, ignore_index=True)
    table = with_index_of(table, sources, table["row"].tolist())
    table.attrs["removed"] = totals.conditions["removed"].to_dict()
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
    where = Where(options.where)
    paths = _new_files(out, rejected, where)
    scorer = Scorer(run, phrases=options.phrase, **options.share_of(ScorerOptions))
    stream = TraceStream(sources, options)
    size = CHARACTERS_IN_A_BATCH if run is None else CHARACTERS_FOR_AN_OBSERVER
    batches = _in_batches(stream.rows(), size)
    opening = deque(islice(batches, BATCHES_DONE_ALONE + 1))
    as_lists = _check(stream, where, scorer, list(chain.from_iterable(opening)), any(paths))
    # An observer uses every core by itself.
    alone = run is not None or len(opening) <= BATCHES_DONE_ALONE
    workers = 1 if alone else options.workers or loky.cpu_count()
    batches = chain((opening.popleft() for _ in range(len(opening))), batches)
    jobs = ((rows, partial(scorer.score, **_inputs(rows))) for rows in batches)
    with ExitStack() as stack:
        files = [stack.enter_context(row_file(path)) if path else None for path in paths]
        advance = stack.enter_context(progress_bar("Scoring", None, "traces"))
        for rows, metrics in stack.enter_context(closing(in_workers(jobs, workers))):
            verdicts = where.verdicts(metrics.join(_columns(rows, where.names - set(metrics))))
            if any(files):
                scores = _with_whole_offsets(metrics)
                for file in filter(None, files):
                    set_types(file, [rows[0].reader, rows[-1].reader], scores, as_lists)
                _write(rows, per_row(rows, scores, as_lists=as_lists), verdicts, *files)
            table = _table(rows, metrics, verdicts)
            totals.add(table["group"], metrics, verdicts)
            advance(len(table))
            yield table


def _new_files(
    out: FilePath | None, rejected: FilePath | None, where: Where
) -> tuple[Path | None, Path | None]:
    kept, others = (None if name is None else new_file(name, ENDINGS) for name in (out, rejected))
    if others and not where.conditions:
        raise CotgraphError("--rejected gets the rows that fail --where. Give a condition too.")
    if kept and others and kept.resolve() == others.resolve():
        raise CotgraphError(f"--out and --rejected are both {kept}. Name two files.")
    return kept, others


def _in_batches(rows: Iterable[Row], characters: int) -> Iterator[Batch]:
    held, size = [], 0
    for row in rows:
        held.append(row)
        size += sum(len(trace["text"]) for trace in row.traces)
        if size >= characters or len(held) == ROWS_IN_A_BATCH:
            yield held
            held, size = [], 0
    if held:
        yield held


def _check(stream: TraceStream, where: Where, scorer: Scorer, rows: Batch, writes: bool) -> bool:
    """Refuse what the first rows show to be wrong, and return whether they hold several traces."""
    if not (traces := traces_in(rows)):
        raise stream.readers[0].no_traces()
    fields = (path for row in rows for path in field_paths(row.fields))
    columns = dict.fromkeys(chain(scorer.metrics, chain.from_iterable(traces), fields))
    for name in where.names.intersection(METRICS).difference(columns):
        find_metric(name, {})
    where.check(columns)
    warn_of_unlike_rows(stream.readers if writes else ())
    if (are_several := any(len(row.traces) > 1 for row in rows)) and writes:
        logger.warning(
            "These rows hold several traces each, so their scores are lists, and a row is kept "
            "only if all of them pass. `cotgraph read --out` gives each trace its own row."
        )
    return are_several


def _inputs(rows: Batch) -> dict[str, Any]:
    columns = {"texts": "text", "questions": "question", "all_thinking": "never_left_thinking"}
    return {name: [trace[key] for trace in traces_in(rows)] for name, key in columns.items()}


def _columns(rows: Batch, names: set[str]) -> pd.DataFrame:
    """What `--where` names besides metrics: a trace's columns, and its row's own fields."""
    cells = [
        [trace[name] if name in trace else find(row.fields, name) for name in names]
        for row in rows
        for trace in row.traces
    ]
    table = pd.DataFrame(cells, pd.RangeIndex(len(cells)), list(names), dtype=object)
    if "correct" in names and len(table):  # With no label, a trace is graded against its gold.
        traces = pd.DataFrame(traces_in(rows)).astype({"correct": "boolean"})
        correct = correctness(traces, traces["never_left_thinking"].to_numpy(bool))
        table["correct"] = pd.Series(correct).astype("boolean")
    return table


def _failures(verdicts: pd.DataFrame) -> pd.DataFrame:
    """A condition that a missing value leaves open is not met."""
    return ~verdicts.fillna(False).astype(bool)


def _table(rows: Batch, metrics: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """A row for each trace: where it is from, its metrics, and whether it `passes`."""
    places = [(row.reader.source.name, row.number) for row in rows for _ in row.traces]
    facts = pd.DataFrame(traces_in(rows), columns=list(_FACTS)).astype(_FACTS)
    table = pd.concat([pd.DataFrame(places, columns=["source", "row"]), facts, metrics], axis=1)
    return table.assign(passes=~_failures(verdicts).any(axis=1))


def _with_whole_offsets(metrics: pd.DataFrame) -> pd.DataFrame:
    """So that `text[:loop_start]` works."""
    offsets = [name for name, metric in METRICS.items() if metric.unit == "characters"]
    return metrics.astype(dict.fromkeys(offsets, "Int64"))


def _write(
    rows: Batch,
    scores: list[dict[str, Any]],
    verdicts: pd.DataFrame,
    kept: RowFile | None,
    rejected: RowFile | None,
) -> None:
    """A row is kept if every trace in it passes. One with no trace passes no condition."""
    failures, reasons = iter(_failures(verdicts).to_numpy().tolist()), []
    for row in rows:
        fails = list(islice(failures, len(row.traces))) or [[True] * verdicts.shape[1]]
        reasons.append("; ".join(compress(verdicts.columns, map(any, zip(*fails, strict=True)))))
    fields = [row.fields for row in rows]
    if kept:
        kept.add(fields, scores, [not reason for reason in reasons])
    if rejected:
        with_reasons = [
            one | {"rejected_by": why} for one, why in zip(scores, reasons, strict=True)
        ]
        rejected.add(fields, with_reasons, list(map(bool, reasons)))
