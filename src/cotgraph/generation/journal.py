"""The output file of a generation, to which each trace is added as soon as it is finished."""

import json
import os
from pathlib import Path
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.generation.options import GenerateOptions
from cotgraph.row_files import Row, write_rows
from cotgraph.saving import writing

# Traces that differ in any of these do not belong in one file.
_RECORDED = ("model", "prompt_style", "max_tokens", "temperature", "top_p", "seed")
_IF_SET = ("repetition_penalty", "thinking", "extra_body", "stop_loops", "reply_after_loop")
REVISION = "model_revision"


class OtherSettingsError(CotgraphError):
    """The file is from `generate`, but its traces were sampled in another way."""

    def __init__(self, path: Path, settings: str) -> None:
        super().__init__(f"{path} was made with {settings}. Use the same, or another --out.")
        self.settings = settings


def _settings(options: GenerateOptions) -> Row:
    """What each row says of how it was sampled. A model's folder is known by its files."""
    given = options.model_dump() | {"stop_loops": options.watches_loops}
    settings = {name: options.extra_fields.get(name, given[name]) for name in _RECORDED}
    settings |= {name: given[name] for name in _IF_SET if given[name]}
    if Path(options.model).is_dir():
        from cotgraph.models.loading import revision_of

        settings[REVISION] = revision_of(options.model)
    return settings


class Journal:
    """`first_revision` stands in for the model's revision in rows that do not record one."""

    def __init__(self, path: Path, options: GenerateOptions, first_revision: str | None) -> None:
        self.path, self.settings, self._first_revision = path, _settings(options), first_revision
        *lines, unended = (path.read_bytes() if path.exists() else b"").split(b"\n")
        lines += [] if self._is_half_a_row(unended) else [unended]
        self.rows = [self._checked_row(line) for line in lines if line.strip()]
        if unended:  # The next row must begin a line.
            write_rows(self.rows, path, replace=True)

    def _is_half_a_row(self, line: bytes) -> bool:
        """A crash can leave one. It begins as all of this file's rows do."""
        opening = json.dumps({name: self.settings[name] for name in _RECORDED[:2]})[:-1]
        return opening.encode().startswith(line[: len(opening)]) and _parsed(line) is None

    def _checked_row(self, line: bytes) -> Row:
        row = _parsed(line)
        if not isinstance(row, dict) or not row.keys() >= {*_RECORDED, "question", "sample"}:
            raise CotgraphError(
                f"{self.path} exists and is not from `cotgraph generate`. Choose another --out."
            )
        if differences := self._differences(row):
            raise OtherSettingsError(self.path, ", ".join(differences))
        return row

    def _differences(self, row: Row) -> list[str]:
        exempt = (row.get("rejected_fields") or "").split()
        then, now = row.get(REVISION, self._first_revision), self.settings.get(REVISION)
        if then and now:
            if then != now:
                return [f"other weights than {self.settings['model']} has now"]
            exempt.append("model")  # The folder may have moved.
        return [
            f"no {name}" if row.get(name) is None else f"{name} {row[name]}"
            for name in (*_RECORDED, *_IF_SET)
            if name not in exempt and row.get(name) != self.settings.get(name)
        ]

    def add(self, fields: Row) -> None:
        row = self.settings | fields
        with writing(self.path), self.path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.rows.append(row)

    def rewrite(self, rows: list[Row]) -> None:
        """Make these the file's rows. A file that has just them is not touched."""
        if rows != self.rows:
            write_rows(rows, self.path, replace=True)
            self.rows = rows


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None
