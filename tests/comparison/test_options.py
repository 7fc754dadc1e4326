"""Parts, a user's own metrics, refits and the seed."""

import shutil

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.comparison import wording
from cotgraph.comparison.differences import Comparer, compare_parts
from cotgraph.comparison.kept import kept_note, options_behind
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.verdicts import CUTS
from cotgraph.metrics.table import METRICS, Metric
from cotgraph.runs.trace_set import open_trace_set

FIGURES = ["difference", "ci_low", "ci_high", "p_value", "verdict"]


def by_row(table):
    return table.set_index(["metric", "control"]).sort_index()


def test_a_trace_with_no_markers_serves_as_either_part(thinking_run):
    steps = {
        part: by_row(cotgraph.compare(thinking_run, part=part)).loc["steps", "none"]
        for part in ("all", "thinking", "reply")
    }
    own = thinking_run.steps[thinking_run.steps["trace_id"].isin(thinking_run.traces.trace_id[30:])]
    assert steps["thinking"]["group_mean"] == pytest.approx((own["part"] == "thinking").sum() / 30)
    assert steps["thinking"]["baseline_mean"] == steps["all"]["baseline_mean"]
    assert [row["verdict"] for row in steps.values()] == ["higher", "lower", "higher"]
    assert steps["reply"][["part", "n", "missing"]].tolist() == ["reply", 28, 2]


def test_a_part_that_one_side_lacks_is_undefined_and_never_nan(thinking_run):
    trace_set = open_trace_set([thinking_run])
    trace_set.traces["cut_off"] = trace_set.traces.index.isin([30, 31])
    table = Comparer(trace_set, CompareOptions(by="cut_off")).table(["reply", "all"], [0])
    replies = table[table["part"] == "reply"]
    assert (set(replies["n"]), set(replies["verdict"])) == ({0}, {"unclear"})
    assert not wording.sentences(replies)
    assert "nan" not in str(wording.sentences(table[table["part"] == "all"]))


def test_the_runs_seed_serves_unless_another_is_given(thinking_run):
    table = cotgraph.compare(thinking_run)
    pd.testing.assert_frame_equal(table, cotgraph.compare(thinking_run, seed=5))
    assert not table["p_value"].equals(cotgraph.compare(thinking_run, seed=0)["p_value"])


def test_a_function_and_a_registered_metric_are_cut_and_corrected_like_any(
    thinking_run, monkeypatch
):
    def waits(text):
        return text.count("Wait")

    toy = Metric("toy", "Toy", "Waits.", "waits", lambda pieces: list(map(waits, pieces.texts())))
    monkeypatch.setitem(METRICS, "toy", toy)
    table = by_row(cotgraph.compare(thinking_run, metric={"waits": waits, "length": len}))
    assert set(table.loc["waits"].index) == {"none", *CUTS}
    pd.testing.assert_frame_equal(table.loc["waits", FIGURES], table.loc["toy", FIGURES])
    means = thinking_run.traces["text"].str.len().groupby(thinking_run.traces["group"]).mean()
    assert table.loc[("length", "none"), "difference"] == pytest.approx(means["r1"] - means["base"])
    assert table.loc[("length", "same_start"), "group_mean"] < means["r1"]


def test_a_column_is_compared_raw_even_if_it_was_stored_as_text(thinking_run):
    table = by_row(cotgraph.compare(thinking_run, metric=["grade", "written", "correct", "words"]))
    for name in ("grade", "written"):
        assert table.loc[name, ["difference", "verdict"]].to_numpy().tolist() == [[30, "higher"]]
    accuracy = thinking_run.traces["correct"][30:].mean()
    assert table.loc[("correct", "none"), "group_mean"] == pytest.approx(accuracy)
    assert len(table.loc["words"]) == 1


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("mark", "--metric mark: no such column"),
        ("judge", "has 'ok', which is not a finite number.*--by judge"),
        ({"first": lambda text: text[0]}, "first failed on trace .*returns a number"),
        ({"ratio": lambda text: 1 / text.count("</think>")}, "ratio failed.*ZeroDivisionError"),
        (lambda text: 1, "give each function a name"),
        ({"three": 3}, "a column or a function"),
    ],
)
def test_a_metric_that_gives_no_numbers_is_refused(thinking_run, metric, words):
    with pytest.raises(CotgraphError, match=words):
        cotgraph.compare(thinking_run, metric=metric)


def test_refits_average_the_metrics_and_count_the_codebooks_that_agree(thinking_run, tmp_path):
    trace_set = open_trace_set([shutil.copytree(thinking_run.folder, tmp_path / "run")])
    table = cotgraph.compare(trace_set.runs[0].folder, refits=3)
    means = trace_set.values(trace_set.main_setting, refits=3)["cycle_count"]
    assert by_row(table).loc[("cycle_count", "none"), "group_mean"] == pytest.approx(
        means[30:].mean()
    )

    alone = [Comparer(trace_set, CompareOptions()).table(["all"], [refit]) for refit in range(3)]
    agreeing = sum(own["verdict"] == table["verdict"] for own in alone)
    assert table["codebooks_agreeing"].tolist() == agreeing.tolist()
    assert 0 < (agreeing < 3).mean() < 0.5
    assert not wording.fragility(table.assign(codebooks_agreeing=3))
    fragile = table.assign(codebooks_agreeing=3 - (table["metric"] == "hop_diameter"))
    assert "graph width in hops" in wording.fragility(fragile)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"by": "correct", "within": "group", "baseline": "True"},
        {"baseline": "r1", "part": "reply", "metric": ["grade"]},
    ],
)
def test_a_kept_table_tells_which_options_made_it(thinking_run, given):
    trace_set = open_trace_set([thinking_run])
    table = compare_parts(trace_set, CompareOptions(**given))
    assert options_behind(table, trace_set) == given
    assert options_behind(table.drop(columns="within_column", errors="ignore"), trace_set) == given
    assert bool(kept_note(table, trace_set)) == bool(given)
