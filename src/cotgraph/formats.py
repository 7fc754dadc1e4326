"""The format number of everything that users keep, and the way from each format to the next."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.saving import write_json

Record = dict[str, Any]


@dataclass(frozen=True)
class Format:
    migrations: tuple[Callable[[Record], None], ...] = ()
    """The first changes a record of format 1 into format 2, and so on. Meanwhile the record's
    `path` is the file that it came from."""

    @property
    def number(self) -> int:
        return 1 + len(self.migrations)

    def read(self, path: Path, remedy: str) -> Record:
        """The record in a JSON file, in today's format."""
        try:
            record = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise _damaged(path, remedy) from error
        return self.migrate(record, path, remedy)

    def migrate(self, record: Any, path: Path, remedy: str) -> Record:
        """Bring a record that came from `path` to today's format."""
        stored = record.get("format") if isinstance(record, dict) else None
        if not isinstance(stored, int) or stored < 1:
            raise _damaged(path, remedy)
        if stored > self.number:
            raise CotgraphError(
                f"{path} is in format {stored}, and this cotgraph reads up to format "
                f"{self.number}. Upgrade cotgraph."
            )
        record = record | {"path": path}
        try:
            for migration in self.migrations[stored - 1 :]:
                migration(record)
        except (KeyError, TypeError) as error:
            raise _damaged(path, remedy) from error
        del record["path"]
        return dict(record, format=self.number)

    def write(self, path: Path, record: Record) -> None:
        write_json(path, {"format": self.number} | record)


def _damaged(path: Path, remedy: str) -> CotgraphError:
    return CotgraphError(f"{path} is missing or damaged. {remedy}")


KINDS = Format()
