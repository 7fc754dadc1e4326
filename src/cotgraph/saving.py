"""Writing files so that a crash, a full disk or a second command loses nothing."""

import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError

from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest

FilePath = str | os.PathLike[str]

DRAFT_ENDING = ".draft"
_SECONDS_IN_A_DAY = 86_400


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, and explain any failure to write."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, SafetensorError) as error:
        raise CotgraphError(
            f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. Free some space "
            "or choose another place, then run the command again. Finished work is kept."
        ) from error


@contextmanager
def replacing(path: Path, draft_name: str = "") -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block finishes."""
    draft = path.with_name(f".{draft_name or uuid.uuid4().hex}{DRAFT_ENDING}")
    with writing(path):
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Yield a draft of a new file. No other command can take its name while the block runs."""
    name = digest(path.name)
    lock_file = path.with_name(f".{name}.lock")
    with writing(path):
        _remove_stale_drafts(path.parent)
    with exclusive(lock_file, path, reentrant=False):
        try:
            _require_new(path)
            with replacing(path, name) as draft:
                yield draft
                _require_new(path)  # Other programs do not know of the lock.
        finally:
            with suppress(OSError):  # Windows removes no file that is open.
                lock_file.unlink()


def _remove_stale_drafts(folder: Path) -> None:
    """Remove what killed commands left: drafts whose lock is free, and old ones with no lock."""
    for draft in folder.glob(f".{'[0-9a-f]' * 16}*{DRAFT_ENDING}"):
        with suppress(OSError):  # Such as Timeout, or another user's file.
            if (lock_file := draft.with_suffix(".lock")).exists():
                with FileLock(lock_file, timeout=0):
                    draft.unlink()
                    lock_file.unlink()
            elif time.time() - draft.stat().st_mtime > _SECONDS_IN_A_DAY:
                draft.unlink()


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: object) -> None:
    write_file(path, json.dumps(value, indent=1) + "\n")


@contextmanager
def exclusive(lock_file: Path, guarded: Path, *, reentrant: bool = True) -> Iterator[None]:
    """One command at a time. The system frees the lock when its holder dies, if it has flock."""
    with writing(lock_file):
        try:
            lock = FileLock(lock_file, timeout=0, is_singleton=reentrant).acquire()
        except Timeout:
            raise CotgraphError(
                f"Another command is working on {guarded}. Wait for it, or choose another place. "
                f"If none is, one that was killed left its lock: remove {lock_file}."
            ) from None
    with lock:
        yield


def natural_order(path: object) -> str:
    """A sort key that puts step 20 before step 100."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))


def as_path(name: object, what: str) -> Path:
    """A path that a user passed from Python, where it may be anything."""
    if not isinstance(name, str | os.PathLike):
        given = "None" if name is None else f"a {type(name).__name__}"
        raise CotgraphError(f"{what} must be a path, not {given}.")
    return Path(name).expanduser()


def new_file(name: FilePath, endings: Sequence[str]) -> Path:
    """The path of a file to create, checked before the work so that none is wasted."""
    path = as_path(name, "out")
    if path.suffix.lower() not in endings:
        raise CotgraphError(f"{path}: the name must end in {' or '.join(endings)}.")
    _require_new(path)
    return path


def _require_new(path: Path) -> None:
    if path.exists():
        raise CotgraphError(f"{path} exists already. Delete it, or choose another name.")


def require_empty(folder: Path, kind: str, apart_from: Collection[str] = ()) -> None:
    """For a folder that is not yet `kind`. Hidden files, such as our own lock, do not count."""
    if folder.is_dir():
        names = (entry.name for entry in folder.iterdir())
        taken = any(name not in apart_from and not name.startswith(".") for name in names)
    else:
        taken = folder.exists()
    if taken:
        raise CotgraphError(
            f"{folder} exists and is not {kind}, so it was left alone. Choose a new or empty "
            "folder."
        )


_DRAFT = ".swap-draft"
_COMMITTED = ".swap"
# An empty file with this ending stands for the removal of its namesake.
_REMOVAL = ".removed"


@contextmanager
def swapping(folder: Path, outdated: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a draft folder to fill. The caller holds a lock, and has called `finish_swap`."""
    draft = folder / _DRAFT
    try:
        with writing(draft / _DRAFT):
            for name in outdated:
                (draft / f"{name}{_REMOVAL}").touch()
        yield draft
        with writing(draft):
            draft.replace(folder / _COMMITTED)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    finish_swap(folder)


def finish_swap(folder: Path) -> None:
    """Complete a swap that was committed, and drop one that was not."""
    shutil.rmtree(folder / _DRAFT, ignore_errors=True)
    committed = folder / _COMMITTED
    for removal in committed.glob(f"*{_REMOVAL}"):
        (folder / removal.stem).unlink(missing_ok=True)
        removal.unlink()
    for file in [path for path in committed.rglob("*") if path.is_file()]:
        with writing(target := folder / file.relative_to(committed)):
            file.replace(target)
    shutil.rmtree(committed, ignore_errors=True)


def locate(folder: Path, name: str, draft: Path | None = None) -> Path:
    """Where a file is now or, given a draft, where it would be read from once that is committed."""
    ahead = (draft or folder / _COMMITTED) / name
    changed = ahead.exists() or ahead.with_name(ahead.name + _REMOVAL).exists()
    return ahead if changed else folder / name
