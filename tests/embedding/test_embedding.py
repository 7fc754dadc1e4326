import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.embedding.learning import length_share, reasoning_graph
from tests.tiny import make_traces


def test_an_embedding_is_stored_and_refused_with_another_codebook(
    run_copy, tiny_model, trace_files
):
    table = cotgraph.embed(run_copy, epochs=1)
    vectors = run_copy.embeddings()
    assert (vectors.shape, vectors.dtype) == ((60, 128), np.float32)
    gaps = np.sort(np.linalg.norm(vectors[:, None] - vectors, axis=2))[:, 1:6].mean(axis=1)
    np.testing.assert_allclose(table["unusualness"], gaps, rtol=1e-3)

    with pytest.raises(CotgraphError, match="no embedding of its present"):
        cotgraph.analyze(trace_files, out=run_copy, model=tiny_model, depth=1, k=7).embeddings()
    rows = pd.DataFrame(make_traces(4))
    with pytest.raises(CotgraphError, match="`codebook` shared"):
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
