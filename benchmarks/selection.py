"""How fast `select` is on a large run, and how much of its choice is the codebook's luck."""

import tempfile
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

import cotgraph
from benchmarks.timing import seconds_of
from cotgraph.runs.stored import RunFolder
from cotgraph.selection.ranking import _spread_out

app = cyclopts.App()


@app.default
def speed(run: Path, n: int = 1000) -> None:
    """The draw for diversity is timed on random vectors, so that the run need not be embedded."""
    count = len(cotgraph.open_run(run).traces)
    filters = dict.fromkeys(
        ["beyond_length", "only_finished", "loop_free", "one_per_question"], True
    )
    with tempfile.TemporaryDirectory() as folder:
        seconds = seconds_of(
            partial(cotgraph.select, run, n, out=Path(folder, "chosen.jsonl"), **filters)
        )
    print(f"{n:,} of {count:,} by a metric, with filters: {seconds:.1f} s")
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 128)).astype(np.float32)
    seconds = seconds_of(partial(_spread_out, vectors, np.arange(count), n, rng))
    print(f"the draw for diversity: {seconds:.1f} s")


@app.command
def stability(run: Path, other: Path, n: int = 100, refits: tuple[int, ...] = (1, 10)) -> None:
    """How many of the top n two runs share, which hold the same traces under different seeds."""
    shared = {
        by: {
            count: len(_chosen(run, n, by, count) & _chosen(other, n, by, count))
            for count in refits
        }
        for by in ("diameter", "hop_diameter", "cycle_count", "hop_small_world")
    }
    print(pd.DataFrame(shared).rename_axis("refits"))


def _chosen(run: Path, n: int, by: str, refits: int) -> set[str]:
    """Ties fall by the run's own seed, so that they too are independent."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "chosen.jsonl")
        cotgraph.select(run, n, out=out, by=by, refits=refits, seed=RunFolder(run).seed)
        return set(pd.read_json(out, lines=True, dtype=False)["trace_id"])


if __name__ == "__main__":
    app()
