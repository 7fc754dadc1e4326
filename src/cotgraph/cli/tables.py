"""The library's results, laid out for a terminal."""

import math
from typing import TYPE_CHECKING, Any

from cotgraph.cli.output import notice, print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from cotgraph import Run

CONTROL_TITLES = {"none": "raw", "same_length": "same length", "shuffled": "shuffled"}
CONTRASTS_IN_SHORT_FORM = 5
PREVIEW = 90
ROWS_IN_A_PREVIEW = 10


def number(value: Any, sign: str = "") -> str:
    if not isinstance(value, float):
        return "–" if value is None else f"{value:,}" if type(value) is int else str(value)
    if math.isnan(value):
        return "–"
    size = abs(value)
    return f"{value:{sign}{',.0f' if size >= 1000 else '.2g' if 0 < size < 0.05 else '.2f'}}"


def print_frame(table: "pd.DataFrame") -> None:
    labels = next(
        (at for at, kind in enumerate(table.dtypes) if kind.kind in "iuf"), table.shape[1]
    )
    rows = ([number(value) for value in row.values()] for row in table.to_dict("records"))
    header = [name.replace("_", " ") for name in table.columns]
    print_table(header, rows, labels=labels or table.shape[1])


def print_sources(summaries: "pd.DataFrame") -> None:
    for source in summaries.to_dict("records"):
        say(source["source"], "bold")
        counts = (
            f"{source[name]:,} {name.replace('_', ' ')}"
            for name in ("steps", "empty", "cut_off", "skipped")
        )
        say(f"  layout     {source['layout']}")
        fields = (f"{role} from {path}" for role, path in source["fields"].items())
        say(f"  fields     {', '.join(fields)}")
        say(f"  traces     {source['traces']:,} ({', '.join(counts)})")
        say(f"  groups     {_preview(', '.join(source['groups']))}")
        say("  first trace:")
        for name, value in source["first_trace"].items():
            say(f"    {name:<9}{_preview(number(value))}")


def _preview(text: str) -> str:
    line = text[: 2 * PREVIEW].replace("\n", " ⏎ ")
    return line if len(line) <= PREVIEW else line[: PREVIEW - 1] + "…"


def print_run(run: "Run", as_json: bool) -> None:
    """The means by group, the short form of the comparison, and where the report is."""
    from cotgraph.runs.run import HEADLINE_METRICS
    from cotgraph.runs.stored import StoredRun
    from cotgraph.workflows.report import stored_comparison

    summary = run.summary()
    if as_json:
        print_json(summary)
        notice(f"Report: {run.report}")
        return
    print_frame(_at_main_setting(summary, announce=True)[["group", "traces", *HEADLINE_METRICS]])
    if (comparison := stored_comparison(StoredRun(run))) is not None:
        shown = comparison["group"].isin(comparison["group"].unique()[-CONTRASTS_IN_SHORT_FORM:])
        _print_short_comparison(_at_main_setting(comparison[shown]))
        say(f"\nEvery metric, group and control: cotgraph compare {run.folder}")
    say(f"Report: {run.report}", "bold")


def _at_main_setting(table: "pd.DataFrame", announce: bool = False) -> "pd.DataFrame":
    from cotgraph.insights.pool import main_setting

    depth, k = main_setting(list(zip(table["depth"], table["k"], strict=True)))
    if announce:
        say(f"\nMeans at depth {depth:g}, k = {k}", "bold")
    return table[(table["depth"] == depth) & (table["k"] == k)]


def _interval(row: Any) -> str:
    return f"{number(row.difference, '+')} [{number(row.ci_low)}, {number(row.ci_high)}]"


def _contrast_title(rows: "pd.DataFrame") -> str:
    from cotgraph.insights.verdicts import basis

    row = rows.iloc[0]
    within = f" within {row['within']}" if "within" in row else ""
    return f"\n{row['group']} against {row['baseline']}{within}, on {basis(rows)}"


def _print_short_comparison(comparison: "pd.DataFrame") -> None:
    from cotgraph.insights.verdicts import HEADLINES

    for _, rows in comparison.groupby("group", sort=False):
        say(_contrast_title(rows), "bold")
        found = {(row.metric, row.control): row for row in rows.itertuples()}
        lines = []
        for metric in HEADLINES:
            raw, equal = found[metric, "none"], found.get((metric, "same_length"))
            controlled = [_interval(equal), str(equal.verdict)] if equal else ["", ""]
            lines.append([metric, _interval(raw), *controlled])
        print_table(["difference [95%]", "raw", "over an equal stretch", ""], lines)


def print_comparison(comparison: "pd.DataFrame") -> None:
    from cotgraph.insights.verdicts import MARGIN, ONLY_LENGTH, contrast_columns

    header = ["metric", "group", "baseline", "difference [95%]", "p", "verdict", "missing"]
    for _, contrast in comparison.groupby(contrast_columns(comparison), sort=False):
        say(_contrast_title(contrast), "bold")
        for (depth, k), at_setting in contrast.groupby(["depth", "k"]):
            for control, rows in at_setting.groupby("control", sort=False):
                say(f"\ndepth {depth:g}, k = {k}: {CONTROL_TITLES[str(control)]}", "italic")
                print_table(header, map(_comparison_line, rows.itertuples()))
    say(
        "\np-values are family-wise; intervals are pointwise. `missing` counts questions whose "
        f'metric is undefined. "{ONLY_LENGTH}": the interval lies within {MARGIN:.0%} of the raw '
        "difference from zero.",
        "dim",
    )


def _comparison_line(row: Any) -> list[str]:
    chance = (
        "–" if math.isnan(row.p_value) else "<.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
    )
    means = map(number, (row.group_mean, row.baseline_mean))
    return [row.metric, *means, _interval(row), chance, row.verdict, str(row.missing or "")]


def print_grades(traces: "pd.DataFrame", as_json: bool) -> None:
    from cotgraph.generation.grading import grade_counts

    (print_json if as_json else print_frame)(grade_counts(traces))


def print_study(summary: "pd.DataFrame") -> None:
    columns = [
        "benchmark",
        "model",
        "accuracy",
        "steps",
        "cycle_count",
        "hop_diameter",
        "hop_small_world",
    ]
    print_frame(_at_main_setting(summary, announce=True)[columns])


def print_unusual(traces: "pd.DataFrame") -> None:
    say(f"Length alone explains {traces.attrs['length_share']:.0%} of the embedding's variance.")
    say("\nThe most unusual traces", "bold")
    print_frame(traces.nlargest(ROWS_IN_A_PREVIEW, "unusualness"))


def print_prediction(table: "pd.DataFrame") -> None:
    def span(row: dict[Any, Any], *columns: str, sign: str = "") -> str:
        middle, low, high = (row[column] for column in columns)
        return "–" if math.isnan(middle) else f"{middle:{sign}.3f} [{low:.3f}, {high:.3f}]"

    rows = table.to_dict("records")
    chooses = "best_of_n" in table
    say(f"AUROC [95%] on {rows[0]['n']:,} traces, with folds split by question", "bold")
    print_table(
        ["features", "all traces", "within groups", *["best of n"] * chooses],
        (
            [
                row["features"],
                span(row, "auroc", "ci_low", "ci_high"),
                span(row, "within_auroc", "within_ci_low", "within_ci_high"),
                *([f"{row['best_of_n']:.1%}"] if chooses else []),
            ]
            for row in rows
        ),
    )
    both = rows[-1]
    say(f"\ntext+graph less text: {span(both, 'gain', 'gain_low', 'gain_high', sign='+')}")
    within = span(both, "within_gain", "within_gain_low", "within_gain_high", sign="+")
    say(f"within groups: {within}")
    if chooses:
        plain = ("random_choice", "shortest", "majority_vote", "best_possible")
        say(
            "Best of n, by plain rules: "
            + ", ".join(f"{name.replace('_', ' ')} {both[name]:.1%}" for name in plain)
        )


def print_choices(choices: "pd.DataFrame") -> None:
    say(
        "Means of the chosen traces and of two plain choices; `overlap` is with the chosen.", "bold"
    )
    print_frame(choices.set_index("choice").T.dropna(how="all").reset_index(names=""))


def print_training(log: "pd.DataFrame") -> None:
    watched = [
        f"reasoning/{name}"
        for name in ("steps", "cycle_count", "hop_diameter")
        if f"reasoning/{name}" in log
    ]
    rows = (
        log.dropna(subset=watched[0])
        if watched
        else log.iloc[:: -max(1, len(log) // ROWS_IN_A_PREVIEW)][::-1]
    )
    print_frame(
        rows[["step", "loss", *watched]].rename(
            columns=lambda name: name.removeprefix("reasoning/")
        )
    )
