"""Keeping the traces that a new analysis leaves out: the run may hold their only copy."""

import logging
import shlex
from functools import partial
from pathlib import Path

import pandas as pd

from cotgraph.hashing import digest
from cotgraph.runs.folder import DROPPED, TRACES
from cotgraph.saving import replacing

logger = logging.getLogger(__name__)


def keep_dropped(folder: Path, staying: "pd.Series[str]") -> None:
    """Copy the stored traces whose ids are not among `staying` to a file of their own."""
    stored = folder / TRACES
    if not stored.exists():
        return
    read = partial(pd.read_parquet, stored)
    try:
        leaving = ~read(columns=["trace_id"])["trace_id"].isin(staying)
        if not leaving.any():
            return
        dropped = read()[leaving]
    except (OSError, ValueError):  # Someone may yet mend what we cannot read.
        content = stored.read_bytes()
        with replacing(path := folder / DROPPED / f"{digest(content)}.damaged") as draft:
            draft.write_bytes(content)
        logger.warning(f"{stored} was damaged. It is kept as {path}.")
        return
    path = folder / DROPPED / f"{digest(*dropped['trace_id'])}.parquet"
    with replacing(path) as draft:
        dropped.to_parquet(draft, index=False)
    run, groups = shlex.quote(str(folder)), ", ".join(dropped["group"].unique()[:5])
    logger.warning(
        f"{len(dropped):,} of the run's traces ({groups}) are not "
        f"among these sources, so they leave its tables. They are kept in {path}. To have them "
        f"back: cotgraph analyze {run} {shlex.quote(str(path))} --out {run}"
    )
