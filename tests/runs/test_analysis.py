import itertools
import json
import logging
import re
import shutil
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.observer import batches
from cotgraph.runs.vectors import observing
from tests.tiny import make_traces, save_causal, save_sentence_encoder, write_jsonl


@pytest.fixture
def again(tmp_path, tiny_run, tiny_model, trace_files, quick_report):
    """Analyze into a moved copy of the shared run."""
    out = shutil.copytree(tiny_run.folder, tmp_path / "moved")
    settings = {"out": out, "model": tiny_model, "depth": 1, "k": 8}
    return lambda *more, **options: cotgraph.analyze(*trace_files, *more, **settings | options)


def test_tables_vectors_and_graphs_agree(tiny_run):
    run = cotgraph.open_run(tiny_run.folder)
    vectors, centroids = run.vectors(layer=2), run.centroids(layer=2, k=8)
    assert (vectors.shape, vectors.dtype, centroids.shape) == (
        (len(run.steps), 32),
        np.float32,
        (8, 32),
    )
    nodes = np.linalg.norm(vectors[:, None] - centroids, axis=2).argmin(axis=1)
    np.testing.assert_array_equal(nodes, run.nodes(depth=0.5, k=8))
    np.testing.assert_array_equal(cotgraph.fit_codebook(vectors, k=8, seed=0), centroids)

    paths = [nodes[run.steps["trace_id"] == trace_id] for trace_id in run.traces["trace_id"]]
    stored = run.metrics.query("layer == 2 and k == 8").reset_index(drop=True)
    pd.testing.assert_frame_equal(stored.iloc[:, 5:18], cotgraph.measure(paths, centroids))

    graph = run.graph(stored["trace_id"][40], layer=2, k=8)
    farthest = max(max(gaps.values()) for _, gaps in nx.all_pairs_dijkstra_path_length(graph))
    assert (len(graph), graph.size(), farthest) == pytest.approx(
        stored.loc[40, ["nodes", "edges", "diameter"]].tolist()
    )
    step = run.steps.iloc[1]
    assert run.traces["text"][0][step.start : step.end] == run.traces["text"][0].split("\n")[1]


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml"])
def test_a_graph_goes_straight_into_networkxs_writers(tiny_run, tmp_path, form):
    trace_id = tiny_run.traces["trace_id"][40]
    graph, path = tiny_run.graph(trace_id, 2, 8), tiny_run.path(trace_id, 2, 8)["node"]
    steps = {node: rows.tolist() for node, rows in path.groupby(path).groups.items()}
    for one in (graph, graph.copy()):
        assert (one.graph["path"], dict(one.nodes(data="steps"))) == (path.tolist(), steps)
    getattr(nx, f"write_{form}")(graph, tmp_path / "graph")
    read = getattr(nx, f"read_{form}")(tmp_path / "graph")
    assert {
        int(node): list(map(int, text.split())) for node, text in read.nodes(data="steps")
    } == steps
    assert read.size("weight") == pytest.approx(graph.size("weight"))


def test_an_unclear_or_unknown_choice_lists_the_choices(tiny_run):
    with pytest.raises(CotgraphError, match=r"Say which layer: this run has \[2, 4\]"):
        tiny_run.vectors()
    with pytest.raises(CotgraphError, match="Say which depth and k"):
        tiny_run.centroids(layer=2)
    with pytest.raises(CotgraphError, match=r"only depth 0\.5 \(layer 2\), k 8"):
        tiny_run.centroids(layer=3)


def test_the_same_input_and_seed_give_the_same_result(tmp_path, tiny_run, tiny_model, trace_files):
    traces = cotgraph.read_traces(*trace_files)
    run = cotgraph.analyze(
        traces, out=tmp_path / "tiny", model=tiny_model, depth=[1, 0.5], k=[12, 8]
    )
    pd.testing.assert_frame_equal(run.metrics, tiny_run.metrics, check_exact=True)
    assert run.report.read_bytes() == tiny_run.report.read_bytes()


def test_a_new_k_reads_no_trace_again(again, traces_read):
    run = again(k=5)
    assert (traces_read, set(run.metrics["k"])) == ([], {5})
    assert [path.name for path in run.folder.glob("codebook*")] == [
        "codebook-layer4-k5.safetensors"
    ]


def test_a_new_depth_reads_only_that_layer(again, traces_read):
    again(depth=[0.25, 1])
    assert {layers for _, layers in traces_read} == {(1,)}


def test_added_traces_cost_only_themselves_and_no_group_is_renamed(
    again, traces_read, tiny_run, tmp_path
):
    run = again(write_jsonl(tmp_path / "new/base.jsonl", make_traces(3, seed=9)))
    assert run.traces["group"].unique().tolist() == ["base", "reasoning", "new/base"]
    assert [trace_id for trace_id, _ in traces_read] == run.traces["trace_id"].tolist()[-3:]
    np.testing.assert_array_equal(run.vectors()[: len(tiny_run.steps)], tiny_run.vectors(layer=4))


def test_no_stored_vector_is_dropped(again, traces_read):
    again(limit=5)
    again(split="paragraphs", limit=2)
    traces_read.clear()
    assert len(again(depth=[0.5, 1], split="lines").traces) == 60
    assert traces_read == []


def test_a_run_that_was_analyzed_again_is_not_read_by_halves(again):
    before = again()
    again(k=5)
    with pytest.raises(CotgraphError, match="Reopen"):
        before.centroids()


@pytest.mark.usefixtures("quick_report")
def test_identical_traces_are_read_once(tmp_path, tiny_model, traces_read):
    rows = make_traces(4, group="a") + make_traces(4, group="b")
    run = cotgraph.analyze(pd.DataFrame(rows), out=tmp_path, model=tiny_model)
    assert len(traces_read) == 4
    np.testing.assert_array_equal(*np.split(run.vectors(), 2))


def test_per_group_codebooks_have_one_k(again, tiny_run, caplog):
    run = again(codebook="per-group", k=200)
    own = run.steps["trace_id"].isin(run.traces.query("group == 'base'")["trace_id"])
    k = own.sum() // 10
    assert f"k is lowered from 200 to {k}" in caplog.text
    assert run.centroids(group="reasoning").shape == (k, 32)
    np.testing.assert_array_equal(
        run.centroids(group="base"), cotgraph.fit_codebook(run.vectors()[own], k)
    )
    with pytest.raises(CotgraphError, match="whose centroids"):
        run.centroids()


@pytest.mark.parametrize("discard", [False, True])
@pytest.mark.usefixtures("quick_report")
def test_a_reused_codebook_brings_its_observer(
    tmp_path, tiny_run, trace_files, traces_read, discard
):
    for _ in range(2):
        run = cotgraph.analyze(
            trace_files[1], out=tmp_path, codebook=tiny_run, discard_vectors=discard
        )
    assert len(traces_read) == 30
    np.testing.assert_array_equal(run.centroids(2, 12), tiny_run.centroids(2, 12))
    expected = tiny_run.metrics.query("group == 'reasoning'").reset_index(drop=True)
    pd.testing.assert_frame_equal(run.metrics, expected)
    if discard:
        with pytest.raises(CotgraphError, match="discarded"):
            run.vectors(2)


def test_a_codebook_is_refused_with_another_observer(tmp_path, tiny_run, trace_files):
    other = save_causal(tmp_path / "other", seed=1)
    with pytest.raises(CotgraphError, match="another observer"):
        cotgraph.analyze(trace_files, out=tmp_path / "run", codebook=tiny_run, model=other)


def test_depths_that_meet_are_merged(again, caplog):
    assert set(again(depth=[0.9, 1]).metrics["depth"]) == {0.9}
    assert "meet at layer 4" in caplog.text


@pytest.mark.usefixtures("quick_report")
def test_a_sentence_observer_is_stored_as_depth_one(tmp_path, trace_files):
    run = cotgraph.analyze(
        trace_files, out=tmp_path / "run", model=save_sentence_encoder(tmp_path / "m"), k=6
    )
    assert set(run.metrics["depth"]) == {1}


@pytest.mark.usefixtures("quick_report")
def test_a_rendered_prompt_is_used_only_by_its_author(tmp_path, tiny_model):
    row = make_traces(1)[0]
    prompted = [
        row | {"rendered_prompt": "Exactly:", "model": model} for model in ("other", tiny_model)
    ]
    run = cotgraph.analyze(pd.DataFrame([row, *prompted]), out=tmp_path, model=tiny_model)
    plain, foreign, own = np.split(run.vectors(), 3)
    np.testing.assert_array_equal(plain, foreign)
    assert not np.allclose(plain, own, atol=1e-2)


def test_a_long_wait_is_announced_with_quicker_choices(again, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "cotgraph")
    again(depth=0.25)
    assert "will take" not in caplog.text
    minutes = itertools.count(step=240)  # Each look at the clock takes four.
    monkeypatch.setattr(observing, "time", SimpleNamespace(monotonic=lambda: next(minutes)))
    monkeypatch.setitem(batches.TOKEN_BUDGET, "cpu", 2000)
    again(depth=0.75)
    estimate = 60 * int(re.search(r"will take about (\d+) minutes", caplog.text)[1])
    assert estimate == pytest.approx(
        int(re.findall(r"tokens in (\d+) s", caplog.text)[-1]), rel=1 / 3
    )
    assert re.search(r"--limit \d+ \([45] minutes\), --depth 0.3 \(\d+ minutes\)", caplog.text)


def test_run_json_has_the_settings_and_versions(tiny_run):
    manifest = json.loads((tiny_run.folder / "run.json").read_text())
    analysis = manifest["analysis"]
    assert (
        manifest["format"],
        analysis["settings"]["k"],
        len(analysis["observer"]["revision"]),
    ) == (3, [8, 12], 40)
    assert {"cotgraph", "torch", "transformers"} <= set(analysis["versions"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"k": 5000}, "k cannot be 5000"),
        ({"depth": 27}, "depth cannot be 27"),
        ({"layers": 2}, "no option layers"),
        ({"split": "words"}, "raw-lines"),
        ({"codebook": "per_group"}, "shared, per-group or a run"),
        ({"discard_vectors": True}, "needs `codebook`"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, trace_files, options, words):
    with pytest.raises(CotgraphError, match=words):
        cotgraph.analyze(trace_files, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("quick_report")
def test_a_run_keeps_its_options_and_can_stand_for_its_traces(
    run_copy, tiny_run, traces_read, tmp_path
):
    cotgraph.grade(run_copy, out=tmp_path / "graded.jsonl")
    run = cotgraph.analyze(tmp_path / "graded.jsonl", out=run_copy)
    assert traces_read == []
    pd.testing.assert_frame_equal(run.metrics, tiny_run.metrics)
    assert run.traces["grade"].notna().all()


@pytest.mark.usefixtures("quick_report")
def test_a_codebook_can_be_borrowed_from_another_working_folder(tmp_path, trace_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_causal("model")
    lender = cotgraph.analyze(trace_files[0], out=tmp_path / "lender", model="model", k=4)
    monkeypatch.chdir(tmp_path / "lender")
    run = cotgraph.analyze(trace_files[1], out="../run", codebook=".")
    np.testing.assert_array_equal(run.centroids(), lender.centroids())


@pytest.mark.usefixtures("quick_report")
def test_a_path_shows_each_steps_node_visit_and_text(tmp_path, tiny_model):
    lines = ["Add it.", "Add it.", "Wait, no.", "Add it."]
    rows = pd.DataFrame({"question": list("abcdefgh"), "text": "\n".join(lines)})
    run = cotgraph.analyze(rows, out=tmp_path, model=tiny_model, depth=0, k=2)
    path = run.path(run.traces["trace_id"][3])
    assert (path["text"].tolist(), path["visit"].tolist()) == (lines, [1, 1, 1, 2])
    assert path["node"].tolist() == run.nodes()[12:16].tolist()


def test_nodes_that_stand_for_single_questions_are_pointed_out(tmp_path, tiny_model, caplog):
    def analyze(texts):
        rows = pd.DataFrame({"question": list("abc"), "text": texts})
        run = cotgraph.analyze(rows, out=tmp_path, model=tiny_model, depth=0, k=3)
        return run.report.read_text("utf-8")

    lines = ["Count the coins.\n", "Wait, no.\n", "Multiply it.\n"]
    assert "stand for topics" not in analyze(["".join(lines) * 4] * 3) + caplog.text
    assert "3 of 3 nodes take nearly all" in analyze([line * 12 for line in lines])
    assert "stand for topics" in caplog.text


def test_a_notebook_shows_the_comparison_and_names_as_text(tmp_path, tiny_model):
    rows = make_traces(12, group="<b>short") + make_traces(12, lines=30, group="long")
    shown = cotgraph.analyze(pd.DataFrame(rows), out=tmp_path, model=tiny_model)._repr_html_()
    assert "long against &lt;b&gt;short" in shown
    assert "paired on 12 questions" in shown
    assert "<b>short" not in shown


@pytest.mark.usefixtures("quick_report")
def test_a_run_that_is_its_own_source_neither_doubles_nor_loses_traces(run_copy, tmp_path):
    more = write_jsonl(tmp_path / "more.jsonl", make_traces(3, seed=9))
    for _ in range(2):
        run = cotgraph.analyze(run_copy, more, out=run_copy, depth=1, k=4)
    assert run.summary()["traces"].tolist() == [30, 30, 3]
    with pytest.raises(CotgraphError, match="both a source and `out`"):
        cotgraph.analyze(run_copy, out=run_copy, limit=5)


@pytest.mark.usefixtures("quick_report")
def test_a_borrowed_codebook_is_kept_though_its_run_is_gone(run_copy, trace_files, tmp_path):
    centroids, out = run_copy.centroids(2, 8), tmp_path / "run"
    cotgraph.analyze(trace_files[0], out=out, codebook=run_copy, discard_vectors=True)
    shutil.rmtree(run_copy.folder)
    np.testing.assert_array_equal(cotgraph.analyze(trace_files, out=out).centroids(2, 8), centroids)
    with pytest.raises(CotgraphError, match="`codebook` shared"):
        cotgraph.analyze(trace_files, out=out, k=5)
    assert len(cotgraph.analyze(out, out=out, depth=1, k=5, codebook="shared").centroids()) == 5
