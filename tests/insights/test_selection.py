import json

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.insights.embedding import length_share, reasoning_graph
from cotgraph.insights.selection import _spread_out
from tests.tiny import make_traces


def ids_in(path):
    return [json.loads(line)["trace_id"] for line in path.read_text().splitlines()]


def test_the_highest_are_written_unchanged_beside_the_plain_choices(tmp_path, tiny_run):
    table = cotgraph.select(tiny_run, 5, out=tmp_path / "a.jsonl", by="edges").set_index("choice")
    metrics = tiny_run.metrics.query("depth == 1 and k == 12").set_index("trace_id")
    chosen = ids_in(tmp_path / "a.jsonl")
    assert metrics["edges"][chosen].tolist() == metrics["edges"].nlargest(5).tolist()
    longest = tiny_run.steps.groupby("trace_id")["tokens"].sum().nlargest(5)
    assert table.loc["longest", ["tokens", "overlap"]].tolist() == [
        longest.mean(),
        len({*chosen} & {*longest.index}) / 5,
    ]
    written, source = (
        cotgraph.read_traces(tmp_path / "a.jsonl"),
        tiny_run.traces.set_index("trace_id").loc[chosen],
    )
    assert (
        written[["question", "text"]].to_numpy().tolist()
        == source[["question", "text"]].to_numpy().tolist()
    )

    beyond = cotgraph.select(tiny_run, 5, out=tmp_path / "b.jsonl", by="edges", beyond_length=True)
    assert beyond["steps"][0] < table.loc["chosen", "steps"]
    with pytest.raises(CotgraphError, match="exists already"):
        cotgraph.select(tiny_run, 5, out=tmp_path / "a.jsonl")


def test_filters(tmp_path, tiny_model):
    good = {"question": "A", "text": "Fine.\nDone.", "correct": True}
    others = [
        {"text": "Also fine."},
        {"question": "B", "correct": False},
        {"question": "C", "truncated": True},
    ]
    others += [
        {"question": "D", "text": "Wait, let me check that.\n" * 4},
        {"question": "E", "text": "x y " * 99},
    ]
    run = cotgraph.analyze(
        pd.DataFrame([good, *(good | other for other in others)]),
        out=tmp_path / "run",
        model=tiny_model,
    )
    filters = dict.fromkeys(
        ["only_correct", "only_finished", "loop_free", "one_per_question"], True
    ) | {"max_tokens": 99}
    with pytest.raises(CotgraphError, match="between 1 and 1,"):
        cotgraph.select(run, 2, out=tmp_path / "none.jsonl", **filters)
    for name in filters:
        cotgraph.select(
            run,
            2,
            out=tmp_path / f"{name}.jsonl",
            **{key: filters[key] for key in filters.keys() - {name}},
        )
        assert len(ids_in(tmp_path / f"{name}.jsonl")) == 2


def test_diversity_reaches_small_clusters_and_keeps_to_one_a_lot():
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(5), [400, 3, 3, 3, 3])
    vectors = (100 * np.eye(5)[clusters] + rng.normal(size=(412, 5))).astype(np.float32) / 10
    assert len(set(clusters[_spread_out(vectors, np.arange(412), 7, rng)])) == 5
    assert sorted(np.array(_spread_out(vectors, np.arange(412) % 9, 9, rng)) % 9) == list(range(9))


def test_an_embedding_is_stored_used_and_refused_with_another_codebook(
    tmp_path, run_copy, tiny_model, trace_files
):
    table = cotgraph.embed(run_copy, epochs=1)
    vectors = run_copy.embeddings()
    assert (vectors.shape, vectors.dtype) == ((60, 128), np.float32)
    gaps = np.sort(np.linalg.norm(vectors[:, None] - vectors, axis=2))[:, 1:6].mean(axis=1)
    np.testing.assert_allclose(table["unusualness"], gaps, rtol=1e-3)
    cotgraph.select(run_copy, 30, out=tmp_path / "d.jsonl", by="diversity", one_per_question=True)
    assert cotgraph.read_traces(tmp_path / "d.jsonl")["question_id"].is_unique

    with pytest.raises(CotgraphError, match="no embedding of its present"):
        cotgraph.analyze(trace_files, out=run_copy, model=tiny_model, depth=1, k=7).embeddings()
    rows = pd.DataFrame(make_traces(4))
    with pytest.raises(CotgraphError, match="--codebook shared"):
        cotgraph.embed(cotgraph.analyze(rows, out=run_copy, model=tiny_model, codebook="per-group"))


def test_a_reasoning_graph_is_directed_and_knows_its_nodes():
    graph = reasoning_graph(np.array([2, 2, 0, 2, 1]), np.array([[10.0], [11.0], [12.0]]))
    assert sorted(graph.edges) == [(0, 2), (2, 0), (2, 1)]
    np.testing.assert_allclose(graph.nodes[2]["features"], [12, np.log(2), np.log(3)])


def test_the_share_of_length():
    rng = np.random.default_rng(0)
    steps = rng.integers(2, 200, size=5000)
    vectors = np.column_stack([np.log(steps) / np.log(steps).std(), rng.normal(size=(5000, 3))])
    assert length_share(vectors, steps) == pytest.approx(0.25, abs=0.02)


def test_choosing_none_is_refused(tiny_run, tmp_path):
    with pytest.raises(CotgraphError, match="-n must lie between 1 and 60"):
        cotgraph.select(tiny_run, 0, out=tmp_path / "chosen.jsonl")
