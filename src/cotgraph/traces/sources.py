"""Whatever the user names, as named streams of records: files, folders, hub ids, DataFrames."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.options import spread
from cotgraph.saving import FilePath, locate, natural_order
from cotgraph.traces.files import (
    ENDINGS_IN_WORDS,
    REPLY_ENDINGS,
    ending_of,
    is_saved_dataset,
    read_file,
    read_frame,
    read_hub,
)
from cotgraph.traces.records import Record

Input = FilePath | pd.DataFrame | pd.Series
Inputs = Input | Sequence[Input]

_HUB_ID = re.compile(r"[\w.-]+/[\w.-]+(:[\w.-]*){0,2}")
_LONGEST_FILE_NAME = 255
# HELM writes many files about a run. This one has the traces.
_HELM_TRACES = "scenario_state.json"
_NOT_TRACES = (".", "~$", "README", "dataset_dict.json")
_RUN_TRACES, _RUN_EMPTY, _RUN_DROPPED = "traces.parquet", "empty.parquet", "dropped"
_CHECKPOINT = re.compile(
    r"(?:(?<![a-z])(?:steps?|checkpoint|ckpt|iter|iteration|epoch|completions)[-_=]?|^|/)"
    r"\d+(?=$|[/._-])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    name: str
    """For messages: as the user gave it."""
    key: str
    """The same however the source is named, and safe to store."""
    name_parts: tuple[str, ...]
    """Its parent folders and its stem, from which a group is named."""
    records: Callable[[Collection[str]], Iterator[Record]]
    run: Path | None = None
    """The run whose traces these are."""
    was_dropped: bool = False
    """Whether they have left that run's tables, and are kept in its folder."""
    path: Path | None = None
    """The file, or the folder of a saved data set. None for a DataFrame and the hub."""
    origin: str | None = None
    """Its name for a table that may be shared, with no absolute path in it."""
    is_in_folder: bool = False
    """Whether it was found beside others in a folder, where tools also write settings."""
    is_folder: bool = False
    """Whether each record is a file, of which some may hold settings."""


def find_sources(*arguments: Inputs) -> list[Source]:
    """The sources that these names and tables stand for, each once."""
    inputs = _in_training_order(spread(arguments))
    sources: dict[str, Source] = {}  # By key, so that a file named twice is read once.
    for position, given in enumerate(inputs, 1):
        if isinstance(given, pd.DataFrame | pd.Series):
            found = [_frame_source(given, position if len(inputs) > 1 else None)]
        elif isinstance(given, str | os.PathLike):
            found = _named_sources(os.fspath(given))
        else:
            raise CotgraphError(
                f"Give paths or DataFrames, not a {type(given).__name__}. "
                "pandas.DataFrame(rows) makes one from a list of rows."
            )
        sources.update({source.key: source for source in found})
    if not sources:
        raise CotgraphError("Name at least one trace file.")
    return list(sources.values())


def _in_training_order(inputs: list[Input]) -> list[Input]:
    """The inputs, with checkpoint 50 before checkpoint 100 where a shell's glob put it after."""

    def series(given: Input) -> object:
        is_name = isinstance(given, str | os.PathLike)
        return _CHECKPOINT.sub("#", Path(given).as_posix()) if is_name else id(given)  # type: ignore[arg-type]

    ordered: list[Input] = []
    for _, alike in groupby(inputs, series):
        some = list(alike)
        names = [str(given) for given in some] if len(some) > 1 else []
        # In most locales a shell sorts as if there were no punctuation.
        spellings = (names, [re.sub(r"[\W_]", "", name) for name in names])
        is_glob = names and any(spelled == sorted(spelled) for spelled in spellings)
        ordered += sorted(some, key=natural_order) if is_glob else some
    return ordered


def folder_source(folder: Path, files: Sequence[Source]) -> Source:
    """Files that hold one reply each, as one source."""

    def records(expected: Collection[str]) -> Iterator[Record]:
        for file in files:
            name = os.path.relpath(file.name, folder)
            for record in file.records(expected):
                yield replace(record, place=f"{name}, {record.place}")

    absolute = _absolute(folder)
    key, origin = digest(str(absolute)), _origin(absolute)
    return Source(str(folder), key, absolute.parts[1:], records, origin=origin, is_folder=True)


def hub_source(name: str) -> Source:
    """From owner/name, or owner/name:configuration:split."""
    repository, configuration, split = [*name.split(":"), "", ""][:3]
    records = partial(read_hub, repository, configuration, split)
    return Source(name, digest(name), tuple(name.split("/")), lambda _: records(), origin=name)


def _frame_source(given: pd.DataFrame | pd.Series, position: int | None) -> Source:
    frame = given.to_frame("text") if isinstance(given, pd.Series) else given
    group = f"traces-{position}" if position else "traces"
    name = f"DataFrame {position}" if position else "The DataFrame"
    return Source(name, group, (group,), lambda expected: read_frame(frame))


def _is_run(folder: Path) -> bool:
    return locate(folder, "run.json").is_file()


def _named_sources(name: str) -> list[Source]:
    # Unlike Path's methods, these take the text of a trace, which no file could have as its name.
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not os.path.exists(path):  # noqa: PTH110
        if _HUB_ID.fullmatch(name) and not ending_of(path) and not path.parent.exists():
            return [hub_source(name)]
        raise CotgraphError(_missing(name))
    if not path.is_dir():
        return [_file_source(path)]
    if _is_run(path) and locate(path, _RUN_TRACES).exists():
        return [replace(_file_source(path / _RUN_TRACES), name=name)]
    files = sorted(_files_in(path), key=natural_order)
    # Beside other files, one of plain text is a note or a log.
    files = [file for file in files if ending_of(file) not in REPLY_ENDINGS] or files
    if not files:
        raise CotgraphError(f"{path} holds no trace files ({ENDINGS_IN_WORDS}).")
    return [replace(_file_source(file), is_in_folder=len(files) > 1) for file in files]


def _missing(name: str) -> str:
    if ending_of(Path(name)) or (len(name.split()) == 1 and len(name) <= _LONGEST_FILE_NAME):
        return f"{name} does not exist. Check the path."
    return (
        f"{name[:60]!r} does not exist as a file. If it is the text of a trace, give the texts as "
        "a DataFrame: pandas.DataFrame({'text': texts})."
    )


def _files_in(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        folder = Path(parent)
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        if is_saved_dataset(folder):
            folders.clear()
            yield folder
        elif _is_run(folder):  # A run that was written beside its inputs is not one of them.
            folders.clear()
        elif _HELM_TRACES in names:
            yield folder / _HELM_TRACES
        else:
            holds_model = any(name.endswith(".safetensors") for name in names)
            for name in names:
                is_other = name.startswith(_NOT_TRACES) or (holds_model and name.endswith(".json"))
                if ending_of(folder / name) and not is_other:
                    yield folder / name


def _file_source(path: Path) -> Source:
    ending = "" if path.is_dir() else ending_of(path)
    if ending is None:
        raise CotgraphError(f"{path}: unknown kind of file. It must end in {ENDINGS_IN_WORDS}.")
    absolute = _absolute(path)
    name_parts = (*absolute.parts[1:-1], absolute.name[: len(absolute.name) - len(ending)])
    records = partial(read_file, path)
    source = Source(str(path), digest(str(absolute)), name_parts, records, path=path)
    folder = path.resolve().parent
    if path.resolve().name == _RUN_TRACES and _is_run(folder):
        table = locate(folder, _RUN_TRACES)
        return replace(source, records=partial(_run_records, folder), path=table, run=folder)
    if folder.name == _RUN_DROPPED and _is_run(folder.parent):
        return replace(source, run=folder.parent, was_dropped=True)
    return replace(source, origin=_origin(absolute))


def _run_records(folder: Path, expected: Collection[str]) -> Iterator[Record]:
    for table in (locate(folder, _RUN_TRACES), locate(folder, _RUN_EMPTY)):
        yield from read_file(table, expected) if table.exists() else ()


def _absolute(path: Path) -> Path:
    """Links are not followed: in a download cache they lead to files named by their hash."""
    return Path(os.path.normpath(path.absolute()))


def _origin(file: Path) -> str:
    """Its path from here, or else from its own folder, unless that is named after the user."""
    bases = (Path.cwd(), Path.home()) if file.parent == Path.home() else (Path.cwd(),)
    base = next((base for base in bases if file.is_relative_to(base)), file.parent.parent)
    return file.relative_to(base).as_posix()
