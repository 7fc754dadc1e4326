"""`compare` on runs: depths, codebooks and observers."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.runs import refits
from tests.killing import contents
from tests.tiny import save_causal


@pytest.fixture
def copy(thinking_run, tmp_path):
    return shutil.copytree(thinking_run.folder, tmp_path / "run")


@pytest.fixture
def dear_observer(monkeypatch):
    """The tiny observer costs so little that no second codebook would fit in a tenth of it."""
    monkeypatch.setattr(refits, "SHARE_OF_THE_OBSERVER", 1e9)
    monkeypatch.setattr(refits, "MOST_BY_DEFAULT", 3)


def test_every_metric_depth_and_k_under_each_control(tiny_run):
    table = cotgraph.compare(tiny_run, baseline="reasoning")
    metrics = table.groupby("control")["metric"].agg(set)
    assert metrics["none"] == {"accuracy", *tiny_run.summary().columns[5:]}
    assert {"words", "tokens", "steps"} <= metrics["none"] - metrics["same_length"]
    assert {"cycle_count", "check_share", "has_loop"} <= metrics["same_ends"]
    assert len(metrics["shuffled"]) == 8
    assert set(table.groupby(["control", "metric"]).size()) == {4}
    (row,) = table.query(
        "control == 'none' and metric == 'nodes' and depth == 0.5 and k == 12"
    ).itertuples()
    means = tiny_run.summary().query("depth == 0.5 and k == 12").set_index("group")["nodes"]
    assert (row.group, row.baseline, row.n, row.part) == ("base", "reasoning", 30, "all")
    assert row.difference == pytest.approx(means["base"] - means["reasoning"])


def test_the_texts_rows_are_the_same_for_a_run_as_for_its_files(thinking_run, thinking_traces):
    of_files = cotgraph.compare(thinking_traces, seed=5).drop(columns=["depth", "k"])
    of_run = cotgraph.compare(thinking_run)
    of_run = of_run[of_run["metric"].isin(of_files["metric"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(of_run[of_files.columns], of_files)
    assert not of_files["p_value"].equals(cotgraph.compare(thinking_traces)["p_value"])


def test_python_json_and_the_terminal_give_the_same_part(thinking_run, printed):
    table = cotgraph.compare(thinking_run)
    assert set(table["part"]) == {"thinking"}
    pd.testing.assert_frame_equal(thinking_run.comparison, table)
    rows = pd.DataFrame(json.loads(printed(thinking_run, "--json")))
    pd.testing.assert_frame_equal(rows[table.columns], table, check_dtype=False)
    steps = table.query("metric == 'steps'").iloc[0]
    assert f"{steps['group_mean']:.2f} < {steps['baseline_mean']:.1f}" in printed(thinking_run)


@pytest.mark.usefixtures("dear_observer")
def test_graph_metrics_are_averaged_over_several_codebooks_by_default(copy):
    table, asked, one = (cotgraph.compare(copy, refits=count) for count in (None, 3, 1))
    pd.testing.assert_frame_equal(asked.drop(columns="codebooks_agreeing"), table)
    assert set(table["refits"]) == {3}
    changed = set(table["metric"][(table["difference"] - one["difference"]).abs() > 1e-9])
    assert "cycle_count" in changed
    assert not {"words", "check_share", "tokens"} & changed
    doubted = asked["metric"][asked["codebooks_agreeing"] < 3]
    assert 0 < len(doubted) < len(asked) / 2
    assert set(doubted) <= changed


def test_refits_are_stored_unless_another_command_holds_the_run(copy):
    code = "import sys, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, copy / ".lock"], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(CotgraphError, match="Another command"):
            cotgraph.report(copy)
        before = contents(copy)
        table = cotgraph.compare(copy, refits=2)
        assert contents(copy) == before
        holder.communicate(b"\n")
    assert set(table["refits"]) == {2}
    assert not (copy / "refits").exists()
    pd.testing.assert_frame_equal(cotgraph.compare(copy, refits=2), table)
    assert len(list(copy.glob("refits/*"))) == 1


@pytest.mark.usefixtures("dear_observer")
def test_a_run_without_its_vectors_is_compared_on_its_one_codebook(copy, thinking_run):
    shutil.rmtree(copy / "vectors")
    pd.testing.assert_frame_equal(cotgraph.compare(copy), cotgraph.compare(thinking_run, refits=1))
    with pytest.raises(CotgraphError, match="vectors"):
        cotgraph.compare(copy, refits=2)


def test_across_observers_only_the_hop_forms_are_compared(tmp_path, tiny_run, trace_files, caplog):
    model = save_causal(tmp_path / "model", config={"num_hidden_layers": 2})
    other = cotgraph.analyze(trace_files[0], out=tmp_path / "other", model=model, depth=0.5, k=8)
    table = cotgraph.compare(tiny_run, other)
    assert set(table["group"]) == {"reasoning", "other/base"}
    assert set(zip(table["depth"], table["k"], strict=True)) == {(0.5, 8)}
    assert "hop_diameter" in set(table["metric"])
    assert not {"diameter", "path_length", "small_world"} & set(table["metric"])
    assert "different observers" in caplog.text


def test_runs_with_no_codebook_in_common_are_refused(tiny_run, thinking_run):
    with pytest.raises(CotgraphError, match="no depth and k in common"):
        cotgraph.compare(tiny_run, thinking_run)
