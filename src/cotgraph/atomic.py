"""Writing a file so that it is either whole or absent."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from cotgraph.errors import CotgraphError

DRAFT_ENDING = ".draft"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block finishes."""
    draft = path.with_name(f".{uuid.uuid4().hex}{DRAFT_ENDING}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, SafetensorError) as error:
        raise CotgraphError(
            f"Cannot write {path}: {getattr(error, 'strerror', None) or error}. Free some space "
            "or choose another place, then run the command again. Finished work is kept."
        ) from error
    finally:
        if draft.exists():
            draft.unlink()
