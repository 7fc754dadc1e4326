import json

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.embedding.learning import length_share, reasoning_graph
from cotgraph.metrics.table import METRICS, Metric
from cotgraph.runs.folder import STEPS
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.trace_set import open_trace_set
from cotgraph.selection.ranking import _spread_out
from tests.text.test_loops import prose
from tests.tiny import make_traces, save_sentence_encoder, write_jsonl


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
        {"question": "E", "text": prose(99)},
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
    for name, keywords in {"own": {}, "other": {"depth": 0.5, "k": 8}}.items():
        cotgraph.select(run_copy, 9, out=tmp_path / f"{name}.jsonl", by="diversity", **keywords)
    assert ids_in(tmp_path / "own.jsonl") != ids_in(tmp_path / "other.jsonl")
    np.testing.assert_array_equal(cotgraph.open_run(run_copy.folder).embeddings(), vectors)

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


def test_without_n_all_that_pass_are_kept_in_order_with_their_turns_and_rows(tmp_path, tiny_model):
    def chat(*contents):
        roles = ["system", "user", "assistant", "user", "assistant"][-len(contents) :]
        return [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]

    chats = [
        chat("Be brief.", "Hello?", "Hello.", "Two and two?", "<think>\nAdd.\n</think>\nFour."),
        chat("Again?", "and again " * 400),
        chat("One and one?", "<think>\nAdd one.\nAnd one more.\n</think>\nTwo."),
    ]
    source = write_jsonl(tmp_path / "chats.jsonl", [{"messages": turns} for turns in chats])
    run = cotgraph.analyze(source, out=tmp_path / "run", model=tiny_model, k=3)
    for name, keywords in {"where": {"where": "not has_loop"}, "flag": {"loop_free": True}}.items():
        cotgraph.select(run, out=(out := tmp_path / f"{name}.jsonl"), **keywords)
        rows = [json.loads(line) for line in out.read_text().splitlines()]
        assert [row["messages"] for row in rows] == chats[::2]
        assert [row["origin_row"] for row in rows] == [1, 3]
        assert rows[0]["origin_file"].endswith("chats.jsonl")
    cotgraph.select(run, out=tmp_path / "part.jsonl", part="thinking", where="steps == 2")
    assert ids_in(tmp_path / "part.jsonl") == [run.traces["trace_id"][2]]
    with pytest.raises(CotgraphError, match="No trace qualifies"):
        cotgraph.select(run, out=tmp_path / "none.jsonl", where="words < 0")


def test_max_tokens_counts_what_a_sentence_observer_cut(tmp_path):
    traces = pd.DataFrame({"question": "?", "text": [prose(600), "Short."]})
    run = cotgraph.analyze(
        traces, out=tmp_path / "run", model=save_sentence_encoder(tmp_path / "m")
    )
    whole, path = run.steps["tokens"][0], RunFolder(run).locate(STEPS)
    steps = pd.read_parquet(path)
    assert steps["cut"][0]
    # The first release counted only what was read.
    read = steps["tokens"].clip(upper=RunFolder(run).analysis.observer.context)
    steps.assign(tokens=read).to_parquet(path)
    for limit, count in {whole - 1: 1, whole: 2}.items():
        cotgraph.select(run.folder, out=tmp_path / f"{limit}.jsonl", max_tokens=int(limit))
        assert len(ids_in(tmp_path / f"{limit}.jsonl")) == count


def test_any_metric_of_the_table_can_be_chosen_by(tmp_path, tiny_run, monkeypatch):
    def characters(chosen):
        return list(map(len, chosen.texts()))

    monkeypatch.setitem(METRICS, "size", Metric("size", "Size", "", "letters", characters))
    cotgraph.select(tiny_run, 3, out=tmp_path / "a.jsonl", by="size", lowest=True, where="size > 0")
    sizes = tiny_run.traces.set_index("trace_id")["text"].str.strip().str.len()
    assert sizes[ids_in(tmp_path / "a.jsonl")].tolist() == sizes.nsmallest(3).tolist()


def test_refits_rank_by_the_mean_over_codebooks(tmp_path, run_copy):
    cotgraph.select(run_copy, 10, out=tmp_path / "mean.jsonl", refits=3)
    trace_set = open_trace_set([run_copy])
    draws = [
        trace_set.choose(trace_set.main_setting, refit=n).of_graph("diameter") for n in range(3)
    ]
    means = pd.Series(np.mean(draws, axis=0), trace_set.traces["trace_id"])
    np.testing.assert_allclose(means[ids_in(tmp_path / "mean.jsonl")], means.nlargest(10))
    assert not np.allclose(draws[0], means)
