"""The comparison on real traces where the truth is known: false alarms, coverage and power."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd

from cotgraph.arrays import Integers
from cotgraph.comparison.contrasts import Contrast, find_contrasts
from cotgraph.comparison.controls import Controls
from cotgraph.comparison.differences import contrast_table
from cotgraph.comparison.inference import resampling
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.verdicts import CONTROLS, LEVEL, ONLY_LENGTH, UNCLEAR
from cotgraph.metrics.chosen_steps import ChosenSteps
from cotgraph.runs.trace_set import TraceSet, open_trace_set

app = cyclopts.App(help=__doc__)

Rng = np.random.Generator
# Each trace's question, and whether it is in the group rather than the baseline.
Layout = tuple[Integers, Integers]


def _layout(questions: int, samples: int, *, paired: bool) -> Layout:
    """One sample a question against several."""
    asked = np.arange(questions)
    others = np.repeat(asked, samples) + (0 if paired else questions)
    return np.concatenate([asked, others]), np.repeat([0, 1], [questions, len(others)])


DESIGNS: dict[str, Callable[[Rng], Layout]] = {
    "paired, 30 questions, 1 against 16": lambda _: _layout(30, 16, paired=True),
    "paired, 100 questions, 1 against 8": lambda _: _layout(100, 8, paired=True),
    "unpaired, 30 of 1 against 30 of 8": lambda _: _layout(30, 8, paired=False),
    "by a 90% coin, 30 questions of 16": lambda rng: (np.arange(480) // 16, rng.random(480) < 0.9),
    "unpaired, 100 against 100": lambda _: _layout(100, 1, paired=False),
    "unpaired, 250 against 250": lambda _: _layout(250, 1, paired=False),
}


@app.command
def alarms(run: Path, group: str, trials: int = 400, *, quick: bool = False) -> None:
    """Both sides are drawn from one group's traces, so every alarm is false.

    `quick` takes 499 permutations for every family, which leaves a test's level as it is.
    """
    if quick:
        resampling.RESAMPLES, resampling.CLOSE_CALL = 499, 0
    trace_set = open_trace_set([run])
    own = np.flatnonzero(trace_set.traces["group"] == group)
    controls = Controls(trace_set.choose(trace_set.main_setting), list(trace_set.metrics.values()))
    print("| Design | " + " | ".join(CONTROLS) + " | joint verdict | coverage: raw, controlled |")
    for number, (name, draw) in enumerate(DESIGNS.items()):
        tables = []
        for trial in range(trials):
            rng = np.random.default_rng([number, trial])
            contrast = _contrast(draw(rng))
            traces = rng.choice(own, len(contrast.design.traces))
            contrast = replace(contrast, design=replace(contrast.design, traces=traces))
            tables.append(_table(trace_set, controls, contrast, trial))
        rows = pd.concat(tables)
        alarmed = (rows["p_value"] < LEVEL).groupby([rows["control"], rows["trial"]]).any()
        shares = alarmed.groupby("control").mean()[list(CONTROLS)].tolist()
        joint = rows.query("control == 'same_length'")
        shares.append((joint["verdict"] != UNCLEAR).groupby(joint["trial"]).any().mean())
        rows = rows.query("ci_low < ci_high")  # A metric that never varies is covered for free.
        covered = ((rows["ci_low"] <= 0) & (rows["ci_high"] >= 0)).groupby(
            rows["control"] != "none"
        )
        cells = (f"{share:.1%}" for share in (*shares, *covered.mean()))
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


@app.command
def power(run: Path, group: str, trials: int = 100, questions: int = 100) -> None:
    """One cut against the joint verdict, where length alone differs and where revisits do."""
    trace_set = open_trace_set([run])
    own = np.flatnonzero(trace_set.traces["group"] == group)
    wholes, metrics = trace_set.choose(trace_set.main_setting), list(trace_set.metrics.values())
    contrast = _contrast(_layout(questions, 1, paired=True))
    found: dict[str, list[pd.DataFrame]] = {}
    for trial in range(trials):
        rng = np.random.default_rng(trial)
        for name, chosen in _cases(wholes, rng.choice(own, 2 * questions, replace=False), rng):
            table = _table(trace_set, Controls(chosen, metrics), contrast, trial)
            found.setdefault(name, []).append(table)
    print("| Case | raw gap | stretch alone | joint | no more than length | any: alone | joint |")
    for name, tables in found.items():
        rows = pd.concat(tables)
        gap = rows.query("control == 'none' and metric == 'cycle_count'")["difference"].mean()
        rows = rows.query("control == 'same_length'")
        claims = rows[["trial"]].assign(
            alone=rows["p_value"] < LEVEL, joint=~rows["verdict"].isin([UNCLEAR, ONLY_LENGTH])
        )
        revisits = rows["metric"] == "cycle_count"
        shares = (
            *claims[revisits][["alone", "joint"]].mean(),
            (rows["verdict"][revisits] == ONLY_LENGTH).mean(),
            *claims.groupby("trial").any().mean(),
        )
        print(f"| {name} | {gap:+.2f} | " + " | ".join(f"{share:.0%}" for share in shares) + " |")


@app.command
def seeds(*runs: Path, count: int = 20) -> None:
    """How many of the runs' verdicts differ between any two seeds."""
    for run in runs:
        trace_set = open_trace_set([run])
        controls = Controls(
            trace_set.choose(trace_set.main_setting), list(trace_set.metrics.values())
        )
        for contrast in find_contrasts(trace_set.traces, CompareOptions()):
            measured = {trace_set.main_setting: controls.measure(contrast.design)}
            rows = pd.concat(
                contrast_table(contrast, measured, controls.metrics, seed) for seed in range(count)
            ).groupby(level=0)
            close = rows["p_value"].mean().between(0.03, 0.07).sum()
            changing = (rows["verdict"].nunique() > 1).sum()
            print(f"{contrast.labels['group']}: {len(rows)} rows, {close} close, {changing} change")


def _cases(wholes: ChosenSteps, traces: Integers, rng: Rng) -> Iterator[tuple[str, ChosenSteps]]:
    """Each has the baseline's chosen, and then as many of the group's."""
    half = len(traces) // 2
    twice = np.tile(traces[:half], 2)
    lengths, in_baseline = wholes.walk_lengths[twice], np.arange(len(twice)) < half
    opening = np.where(in_baseline, np.ceil(0.4 * lengths).astype(int), lengths)
    yield "against their own first 40%", wholes.cut(twice, 0, opening)
    skipped = np.where(in_baseline, lengths // 2, 0)
    yield "against their own second halves", wholes.cut(twice, skipped, lengths - skipped)
    for chance in (0.2, 0.3, 0.4):
        planted = _going_back(wholes, traces[half:], chance, rng)
        yield f"{chance:.0%} of moves go back", planted.take(traces)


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


def _contrast(layout: Layout) -> Contrast:
    traces = pd.DataFrame({"question_id": layout[0], "group": np.where(layout[1], "b", "a")})
    return find_contrasts(traces, CompareOptions(baseline="a"))[0]


def _table(trace_set: TraceSet, controls: Controls, contrast: Contrast, trial: int) -> pd.DataFrame:
    measured = {trace_set.main_setting: controls.measure(contrast.design)}
    return contrast_table(contrast, measured, controls.metrics, trial).assign(trial=trial)


if __name__ == "__main__":
    app()
