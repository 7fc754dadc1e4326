"""Traces to a plain-field file, which reads back as the same traces."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from cotgraph.atomic import replacing
from cotgraph.errors import CotgraphError
from cotgraph.traces.table_files import FORMULA

ENDINGS = (".jsonl", ".json", ".parquet", ".csv", ".tsv")


def check_destination(out: str | os.PathLike[str], endings: Sequence[str] = ENDINGS) -> Path:
    """Called before the work, so that none is wasted."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in endings:
        raise CotgraphError(f"{path}: the name must end in {', '.join(endings)}.")
    if path.exists():
        raise CotgraphError(f"{path} exists already. Delete it, or choose another --out.")
    return path


def write_traces(traces: pd.DataFrame, path: Path) -> None:
    ending = path.suffix.lower()
    with replacing(path) as draft:
        if ending == ".parquet":
            traces.to_parquet(draft, index=False)
        elif ending in (".csv", ".tsv"):
            inert = traces.map(_inert).rename(columns=_inert)
            inert.to_csv(
                draft, index=False, sep="," if ending == ".csv" else "\t", encoding="utf-8-sig"
            )
        else:
            traces.to_json(
                draft,
                orient="records",
                lines=ending == ".jsonl",
                force_ascii=False,
                double_precision=15,
            )


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
