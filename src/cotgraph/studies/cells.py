"""The graded traces of one model on one benchmark, as the study's file now asks for them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd

from cotgraph.answers.grades import CORRECT, grade_traces
from cotgraph.errors import CotgraphError
from cotgraph.generation.generate import fill_file
from cotgraph.generation.journal import OtherSettingsError
from cotgraph.generation.questions import read_questions
from cotgraph.hashing import digest
from cotgraph.row_files import write_table
from cotgraph.saving import writing
from cotgraph.studies.ledger import Ledger
from cotgraph.studies.plan import Cell, file_name
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Input

logger = logging.getLogger(__name__)

EARLIER = "earlier"


def traces_of(cell: Cell, ledger: Ledger) -> tuple[pd.DataFrame, str | None]:
    """Its traces, and a message that lists any which a server failed to give."""
    path = ledger.folder / "traces" / file_name(cell.benchmark) / f"{file_name(cell.name)}.jsonl"
    if (options := cell.generate) is None:
        return _given(cell.source, path.with_suffix(".parquet"), ledger), None
    questions = read_questions(cell.source, options.question_field, options.gold_field)
    fill = partial(fill_file, questions, path, options, ledger.first_revision(path, options.model))
    try:
        rows, shortfall = fill()
    except OtherSettingsError as error:
        with _set_aside(path, error.settings):
            rows, shortfall = fill()
    if not rows:
        raise CotgraphError(shortfall)
    # The file keeps what a higher limit once asked for, but the study does not use it.
    return _attempts_in(pd.DataFrame(rows)), shortfall


def content_of(traces: pd.DataFrame) -> str:
    return digest(pd.util.hash_pandas_object(traces).to_numpy().tobytes())


def _attempts_in(source: Input) -> pd.DataFrame:
    """Its traces and then its empty replies, which count in the accuracy."""
    reading = read_sources([source], ReadOptions(), as_given=True)
    return pd.concat([reading.traces, reading.empty], ignore_index=True)


def _given(source: str, path: Path, ledger: Ledger) -> pd.DataFrame:
    given = _attempts_in(source)
    needs_grades = given["gold"].notna().any() and not _came_labelled(given)
    ledger.make(
        [path],
        (content_of(given), "graded") if needs_grades else content_of(given),
        lambda: write_table(
            grade_traces(given, never_left_thinking(given)) if needs_grades else given,
            path,
            replace=True,
        ),
    )
    return _attempts_in(path)


def _came_labelled(traces: pd.DataFrame) -> bool:
    """Labels that only repeat `grade` were cotgraph's, and may be from before the gold changed."""
    traces = traces[traces["text"].str.strip() != ""]  # The reader marks those as wrong.
    if "grade" in traces and traces["grade"].isin(list(CORRECT)).all():
        return not traces["correct"].equals(traces["grade"].map(CORRECT).astype("boolean"))
    return bool(traces["correct"].notna().any())


@contextmanager
def _set_aside(path: Path, settings: str) -> Iterator[None]:
    """Sampled traces can never be made again, so they are kept, and come back if no others do."""
    places = (path.parent / EARLIER / f"{path.stem}-{number}.jsonl" for number in count(1))
    place = next(place for place in places if not place.exists())
    with writing(place):
        path.rename(place)
    logger.warning(f"{path} was made with {settings}. It is sampled anew, and kept as {place}.")
    try:
        yield
    finally:
        if not path.exists():
            place.rename(path)
            logger.warning(f"Nothing was sampled, so {path} is as it was.")
