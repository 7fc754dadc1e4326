"""Whole commands: how their time divides, and how time and memory grow with the traces."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import cyclopts

import cotgraph
from benchmarks.timing import gflop_per_second
from cotgraph.runs import building

app = cyclopts.App(help=__doc__)

PAPER_DEPTHS = (0.1, 0.3, 0.5, 0.7, 0.9)


@app.command
def stages(data: Path, *, out: Path, limit: int = 150) -> None:
    """The default observer at the paper's five depths, and the share of all that follows it."""
    if out.exists():
        raise SystemExit(f"{out} exists, and its stored vectors would spoil the timing.")
    observe, marks = building.observe, [time.perf_counter()]

    def timed_observe(*arguments: object) -> None:
        observe(*arguments)
        marks.append(time.perf_counter())

    with patch.object(building, "observe", timed_observe):
        cotgraph.analyze(*_gsm8k(data), out=out, limit=limit, depth=PAPER_DEPTHS)
    observing, after = marks[1] - marks[0], time.perf_counter() - marks[1]
    print(f"loading and observing: {observing:.0f} s")
    print(f"everything after: {after:.1f} s, {after / (observing + after):.1%} of the run")


@app.command
def timed(*arguments: Annotated[str, cyclopts.Parameter(allow_leading_hyphen=True)]) -> None:
    """Any cotgraph command, from the start of Python to its last line."""
    seconds, gigabytes = _command(*arguments)
    print(
        f"{arguments[0]}: {seconds:.1f} s, {gigabytes:.2f} GB, at {gflop_per_second():.0f} GFLOP/s"
    )


@app.command
def scale(data: Path, *, out: Path, sizes: tuple[int, ...] = (10_000, 100_000)) -> None:
    """analyze at depth 0, compare and report, on distinct traces made from GSM8K's."""
    real = cotgraph.read_traces(*_gsm8k(data))[["group", "question", "text"]].to_dict("records")
    real.sort(key=lambda row: row["question"])
    out.mkdir(parents=True)
    for size in sizes:
        traces, run = out / f"{size}.jsonl", out / str(size)
        with traces.open("w") as file:
            for index in range(size):
                file.write(json.dumps(_variant(real[index % len(real)], index // len(real))) + "\n")
        total = 0.0
        for command in (
            ("analyze", traces, "--out", run, "--depth", 0),
            ("compare", run),
            ("report", run),
        ):
            seconds, gigabytes = _command(*command)
            total += seconds
            print(f"{size:,} traces, {command[0]}: {seconds:.0f} s, {gigabytes:.2f} GB", flush=True)
        stored = sum(path.stat().st_size for path in run.glob("vectors/*/*")) / 1e9
        page = (run / "report.html").stat().st_size / 1e6
        print(
            f"  {1000 * total / size:.2f} ms a trace; vectors {stored:.1f} GB; report {page:.1f} MB"
        )


@app.command
def long(data: Path, *, out: Path, characters: tuple[int, ...] = (400_000, 3_990_000)) -> None:
    """analyze at depth 0 on one very long trace, joined from those of AIME 2025."""
    text = "\n".join(cotgraph.read_traces(data / "traces/aime2025")["text"])
    out.mkdir(parents=True)
    for size in characters:
        trace = out / f"{size}.jsonl"
        trace.write_text(json.dumps({"text": (text * (1 + size // len(text)))[:size]}))
        seconds, gigabytes = _command("analyze", trace, "--out", out / str(size), "--depth", 0)
        steps = cotgraph.open_run(out / str(size)).steps
        print(
            f"{steps['tokens'].sum():,} tokens, {len(steps):,} steps: "
            f"{seconds:.0f} s, {gigabytes:.2f} GB"
        )


def _gsm8k(data: Path) -> list[Path]:
    return sorted(data.glob("traces/gsm8k/*32b.jsonl"))


def _variant(row: dict[str, str], number: int) -> dict[str, str]:
    """The trace with its digits permuted, so that no stored vector can serve it."""
    digits = str.maketrans("0123456789", "".join(random.Random(number).sample("0123456789", 10)))
    return row | {
        "question": f"({number}) {row['question']}",
        "text": row["text"].translate(digits),
    }


def _command(*arguments: object) -> tuple[float, float]:
    """Its seconds and its peak gigabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "cotgraph", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"cotgraph {arguments[0]} failed.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    app()
