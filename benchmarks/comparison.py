"""The comparison on real traces: false alarms and power where the truth is known, and speed."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

import cotgraph
from benchmarks.replication import PAIRS, RUNS, pair_files, run_of
from cotgraph.arrays import Integers
from cotgraph.comparison import estimates
from cotgraph.comparison.contrasts import Contrast, find_contrasts
from cotgraph.comparison.controls import Controls
from cotgraph.comparison.differences import ACCURACY, Family, families_of, family_table
from cotgraph.comparison.estimates import Measured
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.series import Series, trend_table
from cotgraph.comparison.verdicts import CUTS, ONLY_LENGTH, UNCLEAR
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.runs.trace_set import TraceSet, open_trace_set

app = cyclopts.App(help=__doc__)

Rng = np.random.Generator
# Each trace's question, and its side (1 for the group) or its place in the series.
Layout = tuple[Integers, Integers]
PAIR = "GSM8K, 32B"
HABIT = "Let me see what the grader expects."


def _layout(questions: int, samples: list[int], *, paired: bool) -> Layout:
    """At each place, every question has that place's number of samples."""
    places = np.repeat(np.arange(len(samples)), np.multiply(samples, questions))
    asked = np.concatenate([np.repeat(np.arange(questions), count) for count in samples])
    return asked + (0 if paired else questions * places), places


DESIGNS: dict[str, Callable[[Rng], Layout]] = {
    "paired, 30 questions, 1 against 16": lambda _: _layout(30, [1, 16], paired=True),
    "paired, 100 questions, 1 against 8": lambda _: _layout(100, [1, 8], paired=True),
    "unpaired, 30 of 1 against 30 of 8": lambda _: _layout(30, [1, 8], paired=False),
    "by a 90% coin, 30 questions of 16": lambda rng: (np.arange(480) // 16, rng.random(480) < 0.9),
    "unpaired, 100 against 100": lambda _: _layout(100, [1, 1], paired=False),
    "unpaired, 250 against 250": lambda _: _layout(250, [1, 1], paired=False),
}
SERIES = {
    "paired, 11 points of 15 questions": _layout(15, [1] * 11, paired=True),
    "paired, 5 points of 30 questions, 8 samples": _layout(30, [8] * 5, paired=True),
    "paired, 6 points of 400 questions": _layout(400, [1] * 6, paired=True),
    "unpaired, 8 points of 25 questions": _layout(25, [1] * 8, paired=False),
    "unpaired, 4 points of 30; 1 sample, then 8": _layout(30, [1, 8, 8, 8], paired=False),
}


@app.command
def alarms(data: Path, trials: int = 400, runs: Path = RUNS, *, controls: bool = False) -> None:
    """Both sides are drawn from one model's traces, so every verdict is a false alarm.

    `controls` adds the joint verdict and the other controls, which takes ten times as long.
    """
    trace_set, pool = _one_model(data, runs)
    families = families_of([ACCURACY, *trace_set.metrics.values()], raw_only=not controls)
    measures = {family.name: _measure_of(trace_set, family) for family in families}
    for number, (name, draw) in enumerate(DESIGNS.items()):
        tables = []
        for trial in range(trials):
            rng = np.random.default_rng([number, trial])
            contrast = _contrast(draw(rng))
            traces = rng.choice(pool, len(contrast.sides.traces))
            contrast = replace(contrast, sides=replace(contrast.sides, traces=traces))
            tables += [
                family_table(
                    contrast, family, [{None: measures[family.name](contrast)}], trial
                ).assign(trial=trial)
                for family in families
            ]
        rows = pd.concat(tables)
        alarmed = (rows["verdict"] != UNCLEAR).groupby([rows["control"], rows["trial"]]).any()
        raw = rows.query("control == 'none' and ci_low < ci_high")
        shares = dict(alarmed.groupby("control").mean())
        shares["intervals that cover"] = (raw["ci_low"] * raw["ci_high"] <= 0).mean()
        _print(name, shares)


@app.command
def trends(data: Path, trials: int = 1000, runs: Path = RUNS) -> None:
    """How often any trend is found where all points are one model, and one that is planted."""
    trace_set, pool = _one_model(data, runs)
    families = families_of([ACCURACY, *trace_set.metrics.values()])
    values = trace_set.values(trace_set.main_setting).assign(accuracy=trace_set.correct)
    for number, (name, (questions, places)) in enumerate(SERIES.items()):
        points = np.unique(places) * 1.0
        series = Series("", "step", places * 1.0, points, list(map(str, points)))
        false, found = [], []
        for trial in range(trials):
            rng = np.random.default_rng([number, trial])
            drawn = values.iloc[rng.choice(pool, len(places))].assign(question_id=questions)
            tables = [trend_table(series, drawn, family, trial) for family in families]
            false.append(any((table["verdict"] != UNCLEAR).any() for table in tables))
            if trial < trials // 10:
                drawn["has_loop"] = rng.random(len(places)) < 0.1 + 0.2 * places / places.max()
                table = trend_table(series, drawn, families[1], trial).set_index("metric")
                found.append(table["verdict"]["has_loop"] == "rises")
        _print(name, {"any trend": np.mean(false), "loops from 10% to 30% found": np.mean(found)})


@app.command
def length(data: Path, trials: int = 40, questions: int = 100, runs: Path = RUNS) -> None:
    """The verdicts at equal length, where length alone differs and where a habit is planted."""
    trace_set, pool = _one_model(data, runs)
    wholes = trace_set.choose(trace_set.main_setting)
    *_, graphs = families_of([ACCURACY, *trace_set.metrics.values()])
    contrast = _contrast(_layout(questions, [1, 1], paired=True))
    found: dict[str, list[tuple[bool, str]]] = {}
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        traces = rng.choice(pool, 2 * questions, replace=False)
        tables = {}
        for name, chosen in _walks(wholes, traces, rng):
            measured = Controls(chosen, graphs.metrics).measure(contrast.sides, graphs.controls)
            tables[name, "cycle_count"] = family_table(contrast, graphs, [{None: measured}], trial)
        for name, table in _texts(trace_set.traces.iloc[traces[:questions]], rng):
            tables[name, "says_so" if "own" in name else "says_the_grader"] = cotgraph.compare(
                table, phrase=["so", "the grader"], part="all"
            )
        for (name, metric), table in tables.items():
            verdicts = table.query("control == 'same_length'").set_index("metric")["verdict"]
            claims = verdicts.isin(["remains", "reverses"]).any()
            found.setdefault(f"{name} ({metric})", []).append((claims, verdicts[metric]))
    for name, results in found.items():
        claims, verdicts = map(np.array, zip(*results, strict=True))
        shares = {verdict: np.mean(verdicts == verdict) for verdict in ("remains", ONLY_LENGTH)}
        _print(name, shares | {"any metric remains or reverses": claims.mean()})


@app.command
def codebooks(data: Path, runs: Path = RUNS) -> None:
    """The graph verdicts that change from one set of codebooks to another, by the sets' size."""
    trace_set = open_trace_set([run_of(data, PAIR, runs)])
    (contrast,) = find_contrasts(trace_set.traces, CompareOptions())
    *_, family = families_of(trace_set.metrics.values())
    family = replace(family, controls=["none", *CUTS])
    changed: dict[int, list[bool]] = {1: [], 5: []}
    for part in ("thinking", "all"):
        chosen = (trace_set.choose(trace_set.main_setting, part, refit) for refit in range(10))
        draws = [
            {None: Controls(one, family.metrics).measure(contrast.sides, family.controls)}
            for one in chosen
        ]
        for size, found in changed.items():
            tables = (
                family_table(contrast, family, draws[at : at + size], 0)
                for at in range(0, 10, size)
            )
            verdicts = [
                table.query("control in ('none', 'same_length')")["verdict"] for table in tables
            ]
            found += [flip for one, other in combinations(verdicts, 2) for flip in one != other]
    _print(
        "verdicts that change", {f"with {size}": np.mean(found) for size, found in changed.items()}
    )


@app.command
def speed(data: Path, traces: tuple[int, ...] = (1000, 10_000, 100_000)) -> None:
    """`cotgraph compare` from a cold start, on the 32B GSM8K pair and on more questions like it."""
    for count in traces:
        with tempfile.TemporaryDirectory() as folder:
            files = [_enlarged(file, count // 2, Path(folder)) for file in pair_files(data, PAIR)]
            started = time.perf_counter()
            command = [sys.executable, "-m", "cotgraph", "compare", *files]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
        print(
            f"{count:,} traces: {time.perf_counter() - started:.1f} s, "
            f"{usage.ru_utime + usage.ru_stime:.1f} s of processor, {usage.ru_maxrss / 1e6:.2f} GB"
            + f", and it failed with {status}"
            * bool(status)
        )


def _enlarged(file: Path, count: int, folder: Path) -> Path:
    """The file's rows over and over, each round under new questions."""
    rows = list(map(json.loads, file.read_text("utf-8").splitlines()))
    with (folder / file.name).open("w", encoding="utf-8") as out:
        for number in range(count):
            turn, row = number // len(rows), rows[number % len(rows)]
            print(
                json.dumps(row | {"question": f"({turn}) " * bool(turn) + row["question"]}),
                file=out,
            )
    return folder / file.name


def _one_model(data: Path, runs: Path) -> tuple[TraceSet, Integers]:
    """A run, and the rows of its reasoning model. Fewer permutations leave a level as it is."""
    estimates.RESAMPLES, estimates.CLOSE_CALL = 399, 0
    trace_set = open_trace_set([run_of(data, PAIR, runs)])
    return trace_set, np.flatnonzero(trace_set.traces["group"] == Path(PAIRS[PAIR][1]).stem)


def _measure_of(trace_set: TraceSet, family: Family) -> Callable[[Contrast], dict[str, Measured]]:
    if family.name == "accuracy":
        correct = trace_set.correct[:, None]
        return lambda one: {"none": Measured.of(correct[one.sides.traces], one.sides)}
    setting = trace_set.main_setting if family.name == "graphs" else None
    controls = Controls(trace_set.choose(setting), family.metrics)
    return lambda one: controls.measure(one.sides, family.controls)


def _walks(wholes: ChosenSteps, traces: Integers, rng: Rng) -> Iterator[tuple[str, ChosenSteps]]:
    """Each case has the baseline's steps, and then as many of the group's."""
    half = len(traces) // 2
    twice = np.tile(traces[:half], 2)
    lengths, in_baseline = wholes.extents[twice], np.arange(len(twice)) < half
    opening = np.where(in_baseline, np.ceil(0.4 * lengths).astype(int), lengths)
    yield "walks against their own first 40%", wholes.cut(twice, 0, opening)
    skipped = np.where(in_baseline, lengths // 2, 0)
    yield "walks against their own second halves", wholes.cut(twice, skipped, lengths - skipped)
    planted = _going_back(wholes, traces[half:], 0.4, rng)
    yield "40% of moves go back", planted.take(traces)
    halved = np.where(in_baseline, -(-planted.extents[traces] // 2), planted.extents[traces])
    yield "the same, against first halves", planted.cut(traces, 0, halved)


def _going_back(wholes: ChosenSteps, traces: Integers, chance: float, rng: Rng) -> ChosenSteps:
    """With that chance, a visit of these traces is moved to the node before last."""
    nodes, arrivals = wholes.paths.nodes.copy(), wholes.paths.arrivals()
    for trace in traces:
        steps = slice(*wholes.offsets[trace : trace + 2])
        walk = nodes[steps][arrivals[steps]]
        for at in 2 + np.flatnonzero(rng.random(max(len(walk) - 2, 0)) < chance):
            if walk[at - 2] not in walk[at - 1 : at + 2 : 2]:  # The walk keeps its length.
                walk[at] = walk[at - 2]
        nodes[steps] = walk[arrivals[steps].cumsum() - 1]
    return replace(wholes, graphs=wholes.graphs.with_nodes(nodes))


def _texts(traces: pd.DataFrame, rng: Rng) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each case has a baseline and a group, on these traces' questions."""
    texts = traces["text"].str.replace("</?think>", "", regex=True).tolist()
    first = [text[: len(text) // 2] for text in texts]
    planted = [
        text.replace("\n", f"\n{HABIT}\n", 1) if rng.random() < 0.5 else text
        for text in (text[len(text) // 2 :] for text in texts)
    ]
    cases = {
        "texts against their own first halves": (first, texts),
        "texts against their own second halves": (
            [text[len(text) // 2 :] for text in texts],
            texts,
        ),
        "a line planted in half, against first halves": (
            first,
            list(map(str.__add__, first, planted)),
        ),
    }
    for name, sides in cases.items():
        tables = (
            traces[["question"]].assign(text=side, truncated=False, group=f"side {at}")
            for at, side in enumerate(sides)
        )
        yield name, pd.concat(tables)


def _contrast(layout: Layout) -> Contrast:
    traces = pd.DataFrame({"question_id": layout[0], "group": np.where(layout[1], "b", "a")})
    return find_contrasts(traces, CompareOptions(baseline="a"))[0]


def _print(name: str, shares: dict[str, float]) -> None:
    print(
        f"{name}: " + ", ".join(f"{key} {share:.1%}" for key, share in shares.items()), flush=True
    )


if __name__ == "__main__":
    app()
