"""How repeatable `select`'s choice is, and how fast it is on a large run."""

import time
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np

import cotgraph
from benchmarks.timing import seconds_of
from cotgraph import CotgraphError
from cotgraph.selection.ranking import diverse

EVERY_TRACE = dict.fromkeys(["allow_wrong", "allow_unfinished", "allow_loops"], True)

app = cyclopts.App()


@app.command
def speed(run: Path, n: int = 1000) -> None:
    """The draw for diversity is timed on random vectors, so that the run need not be embedded."""
    count = len(cotgraph.open_run(run).traces)
    seconds = seconds_of(partial(cotgraph.select, run, n, beyond_length=True, refits=1))
    print(f"{n:,} of {count:,} by a metric: {seconds:.1f} s")
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 128)).astype(np.float32)
    seconds = seconds_of(partial(diverse, vectors, np.arange(count), n, rng))
    print(f"the draw for diversity: {seconds:.1f} s")


@app.command
def stability(run: Path, other: Path, n: int = 100) -> None:
    """How many of the top n two runs share, which hold the same traces under different seeds."""
    for by in ("diameter", "hop_diameter", "cycle_count", "hop_small_world"):
        for refits in (1, None):
            started = time.process_time()
            try:
                first, second = (
                    cotgraph.select(folder, n, by=by, refits=refits, seed=seed, **EVERY_TRACE)
                    for seed, folder in enumerate([run, other])
                )
                shared = first["trace_id"].isin(second["trace_id"]).sum()
                result = f"{shared} with {first.attrs['refits']} and {second.attrs['refits']}"
            except CotgraphError as refusal:
                result = str(refusal)
            print(
                f"{by}, refits={refits}: {result} ({time.process_time() - started:.0f} s)",
                flush=True,
            )


if __name__ == "__main__":
    app()
