import pickle
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from cotgraph import CotgraphError, GraphEmbedder
from cotgraph.ddgae.data import schema
from cotgraph.ddgae.data.inputs import MAX_NODES
from tests.ddgae.examples import renumbered, rings_and_cliques, with_edge_labels, with_features

AWKWARD = {
    "one node": nx.empty_graph(1),
    "no edges": nx.empty_graph(5),
    "disconnected, with an isolated node": nx.disjoint_union_all(map(nx.path_graph, [1, 3, 4])),
    "mixed ids": nx.Graph([("a", (1, 2)), ((1, 2), 70)]),
    "loops": nx.Graph([(0, 0), (0, 1)]),
    "parallel edges": nx.MultiGraph([(0, 1), (0, 1), (1, 2)]),
    "directed": nx.DiGraph([(0, 1), (1, 2), (2, 1)]),
    "features": with_features(nx.path_graph(4, nx.DiGraph), width=384),
    "parallel edges with labels": with_edge_labels(nx.MultiDiGraph([(0, 1)] * 4 + [(1, 1)])),
    "several tiles": nx.path_graph(70),
}


def labelled_path(*labels, key="label"):
    graph = nx.path_graph(len(labels))
    nx.set_node_attributes(graph, dict(enumerate(labels)), key)
    return graph


def test_it_works_in_a_cross_validated_pipeline():
    graphs = rings_and_cliques(60)
    classes = [graph.graph["label"] for graph in graphs]
    pipeline = make_pipeline(GraphEmbedder(epochs=1), SVC())
    assert cross_val_score(pipeline, graphs, classes, cv=2).min() > 0.9


def test_it_follows_scikit_learns_conventions(trained):
    copy = clone(trained)
    assert copy.get_params() == trained.get_params()
    assert repr(GraphEmbedder(seed=3)) == "GraphEmbedder(seed=3)"
    with pytest.raises(NotFittedError):
        copy.transform(nx.path_graph(3))
    graphs = rings_and_cliques(4)
    unpickled = pickle.loads(pickle.dumps(trained))
    np.testing.assert_array_equal(unpickled.transform(graphs), trained.transform(graphs))
    table = copy.set_params(epochs=0).set_output(transform="pandas").fit_transform(graphs)
    assert list(table.columns[[0, -1]]) == ["encoder_0", "decoder_63"]
    np.testing.assert_array_equal(table, copy.transform(graphs))


def test_training_lowers_the_loss(trained):
    assert len(trained.losses_) == trained.epochs
    assert np.mean(trained.losses_[-5:]) < 0.5 * np.mean(trained.losses_[:5])


def test_the_seed_alone_decides_the_model():
    graphs = rings_and_cliques(6)
    state = torch.get_rng_state()
    first = GraphEmbedder(epochs=2, device="cpu").fit_transform(graphs)
    assert torch.equal(torch.get_rng_state(), state)
    for graph in graphs:
        graph.graph["label"] = "classes are never read"
    np.testing.assert_array_equal(
        GraphEmbedder(epochs=2, device="cpu").fit_transform(graphs), first
    )
    assert not np.allclose(GraphEmbedder(epochs=2, seed=1).fit_transform(graphs), first)


def test_an_unseen_graph_has_one_embedding_whatever_its_company_and_numbering(trained):
    graph = labelled_path(6, 8, 6, 6, 8)
    alone = trained.transform(graph)
    assert (alone.shape, alone.dtype) == ((1, 128), np.float32)
    crowd = trained.transform([nx.complete_graph(30), renumbered(graph), graph])
    np.testing.assert_array_equal(crowd[1:], alone.repeat(2, axis=0))
    assert trained.transform([]).shape == (0, 128)


@pytest.mark.parametrize("variant", ["default", "paper"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_train_and_embed(name, variant):
    model = GraphEmbedder(epochs=1, variant=variant)
    assert np.isfinite(model.fit_transform(AWKWARD[name])).all()
    assert np.isfinite(model.losses_).all()


@pytest.mark.parametrize(
    "pair",
    [
        (nx.DiGraph([(0, 1), (0, 2)]), nx.DiGraph([(1, 0), (2, 0)])),
        (labelled_path("C", "O", "C"), labelled_path("O", "C", "C")),
        (with_features(nx.path_graph(3), seed=0), with_features(nx.path_graph(3), seed=1)),
        (nx.Graph([(0, 1)]), nx.Graph([(0, 1), (1, 1)])),
        tuple(with_edge_labels(nx.cycle_graph(5), seed) for seed in (0, 1)),
        tuple(nx.DiGraph([(0, 1, {"count": count})]) for count in (1, 2)),
        (nx.cycle_graph(12), nx.disjoint_union(nx.cycle_graph(6), nx.cycle_graph(6))),
    ],
    ids=["direction", "labels", "features", "loops", "edge labels", "counts", "rings"],
)
def test_what_tells_two_graphs_apart_reaches_the_embedding(pair):
    first, second = GraphEmbedder(epochs=0).fit_transform(pair)
    assert np.linalg.norm(first - second) > 1


def test_every_node_reaches_both_halves():
    graphs = [labelled_path(*(node == odd for node in range(150))) for odd in (None, 0, 75, 148)]
    plain, *marked = GraphEmbedder(epochs=0).fit_transform(graphs).reshape(4, 2, 64)
    assert np.abs(marked - plain).max(axis=2).min() > 0.01


def test_a_new_label_is_read_as_none_with_a_warning(trained, caplog):
    new, missing, known = trained.transform([labelled_path(6, x) for x in ("Xe", None, "8")])
    np.testing.assert_array_equal(new, missing)
    np.testing.assert_array_equal(known, trained.transform(labelled_path(np.int64(6), 8.0))[0])
    assert "new to the model: 2" in caplog.text


def test_counts_are_read_on_a_doubling_scale_and_not_by_the_papers_model():
    graph = nx.DiGraph([(0, count, {"count": count}) for count in (1, 2, 3, 7, 100)])
    assert sorted(GraphEmbedder(epochs=0).fit(graph).schema_.edge_labels) == [1, 2, 4, 64]
    for options in ({"edge_label": ""}, {"variant": "paper"}):
        assert not GraphEmbedder(epochs=0, **options).fit(graph).schema_.edge_labels


def test_neighbours_are_the_nearest_others(trained):
    graphs = rings_and_cliques(8, seed=3)
    vectors = trained.transform(graphs)
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    found = trained.neighbours(graphs, n=2)
    assert (found["graph"] != found["neighbour"]).all()
    np.testing.assert_allclose(found["distance"], np.sort(distances)[:, 1:3].ravel(), rtol=1e-5)
    among = trained.neighbours(renumbered(graphs[5]), graphs, n=100)
    assert (len(among), among["distance"][0]) == (8, 0)
    assert trained.neighbours(graphs[0]).empty


def test_an_undirected_model_drops_direction_with_a_warning(trained, caplog):
    directed, undirected = trained.transform([nx.path_graph(4, nx.DiGraph), nx.path_graph(4)])
    np.testing.assert_array_equal(directed, undirected)
    assert "ignores direction" in caplog.text


def test_only_the_commonest_labels_are_kept(monkeypatch, caplog):
    monkeypatch.setattr(schema, "MAX_LABELS", 2)
    model = GraphEmbedder(epochs=0).fit(labelled_path(*"abbccc"))
    assert model.schema_.labels == ["c", "b"]
    assert "has 3 values" in caplog.text


def test_attributes_go_by_any_name_and_vectors_may_be_text():
    lists = [labelled_path([1, 2], [3, x], key="features") for x in (4, 9)]
    texts = [labelled_path("1 2", f"[3, {x}]", key="position") for x in (4, 9)]
    np.testing.assert_array_equal(
        GraphEmbedder(epochs=0).fit_transform(lists),
        GraphEmbedder(epochs=0, node_features="position").fit_transform(texts),
    )


def test_labels_under_another_name_are_pointed_out(caplog):
    GraphEmbedder(epochs=0).fit(labelled_path("C", "O", key="element"))
    assert "not the node attributes ['element']" in caplog.text


def test_pytorch_geometric_data_is_the_same_graph():
    graph = with_features(nx.path_graph(4))
    nx.set_edge_attributes(graph, {(0, 1): "1,0", (1, 2): "0,1", (2, 3): "1,0"}, "label")
    data = SimpleNamespace(
        edge_index=torch.tensor(list(graph.to_directed().edges)).T,
        x=torch.tensor(np.array([vector for _, vector in graph.nodes(data="features")])),
        edge_attr=torch.eye(2)[[0, 0, 1, 1, 0, 0]],
        y=torch.tensor([1]),
        num_nodes=4,
    )
    model = GraphEmbedder(epochs=0).fit([graph, with_features(nx.star_graph(4))])
    np.testing.assert_array_equal(model.transform([data]), model.transform([graph]))


@pytest.mark.parametrize(
    ("options", "graphs", "message"),
    [
        ({}, [], "no graphs"),
        ({}, "MUTAG/", "read_graphs"),
        ({}, [np.eye(3)], "index 0 is of type ndarray"),
        ({}, [nx.path_graph(2), nx.Graph()], "index 1 has no nodes"),
        ({}, nx.empty_graph(MAX_NODES + 1), "limits are 10,000"),
        ({}, labelled_path(0.5, 1.5), "node 0 .* `node_features` label"),
        ({}, labelled_path([1, 2], [1], key="features"), "node 1 .* 2 finite numbers"),
        ({}, labelled_path([1], [np.nan], key="features"), "node 1 .* finite"),
        ({}, labelled_path([1], None, key="features"), "node 1 .* None"),
        ({"node_label": "atom"}, labelled_path("C", key="element"), "'atom'.*'element'"),
        ({"edge_label": "bond"}, nx.Graph([(0, 1, {"order": 2})]), "'bond'.*'order'"),
        ({"epochs": -1}, nx.path_graph(2), "epochs cannot be"),
        ({"seed": None}, nx.path_graph(2), "seed cannot be"),
        ({"variant": "best"}, nx.path_graph(2), "variant cannot be"),
    ],
)
def test_bad_input_is_refused_with_its_place(options, graphs, message):
    with pytest.raises(CotgraphError, match=message):
        GraphEmbedder(**options).fit(graphs)


def test_a_rebuilt_graph_is_more_typical_than_a_single_draw(trained, monkeypatch):
    rings = rings_and_cliques(12, seed=5)[:6] * 8

    def agreement_of_two_seeds():
        one, other = (trained.reconstruct(rings, seed=seed) for seed in (0, 1))
        shared = sum(len(nx.intersection(a, b).edges) for a, b in zip(one, other, strict=True))
        return shared / sum(len(graph.edges) for graph in one + other)

    by_default = agreement_of_two_seeds()
    monkeypatch.setattr("cotgraph.ddgae.embedder.DRAWS_PER_REBUILD", 1)
    assert by_default > agreement_of_two_seeds()


def test_the_encoding_decides_what_is_rebuilt(trained):
    graphs = [renumbered(graph) for graph in rings_and_cliques(12, seed=5)]
    rebuilt = trained.reconstruct(graphs)
    assert [set(graph) for graph in rebuilt] == [set(graph) for graph in graphs]
    densities = np.reshape([nx.density(graph) for graph in rebuilt], (2, 6)).mean(axis=1)
    assert densities[0] < 0.5 < 0.85 < densities[1]

    from_vectors = trained.reconstruct(trained.transform(graphs), [len(g) for g in graphs])
    assert all(map(nx.is_isomorphic, rebuilt, from_vectors))
    with pytest.raises(CotgraphError, match="2 rows of 128"):
        trained.reconstruct(np.zeros((2, 64)), [3, 4])
    with pytest.raises(CotgraphError, match="Pass `sizes`"):
        trained.reconstruct(np.zeros((2, 128)))


def test_samples_resemble_the_collection(trained):
    samples = trained.sample(30, seed=1)
    assert {len(graph) for graph in samples} <= {5, 6, 7, 8}
    assert not any(map(nx.number_of_selfloops, samples))
    dense = np.array([nx.density(graph) > 0.7 for graph in samples])
    oxygen = np.array([np.mean([x == 8 for _, x in g.nodes(data="label")]) for g in samples])
    assert oxygen[~dense].mean() < 0.35 < 0.65 < oxygen[dense].mean()
    bonds = [nx.get_edge_attributes(graph, "label").values() for graph in samples]
    double = np.array([np.mean([bond == "double" for bond in own]) for own in bonds])
    assert double[dense].mean() < 0.2 < 0.8 < double[~dense].mean()
    assert all(map(nx.utils.graphs_equal, trained.sample(3), trained.sample(3)))


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_a_gpu_agrees_with_the_cpu(device, tmp_path):
    if not torch.get_device_module(device).is_available():
        pytest.skip(f"no {device} device")
    graphs = [*rings_and_cliques(), nx.path_graph(150, nx.DiGraph)]
    model = GraphEmbedder(epochs=2, device=device).fit(graphs, checkpoint=tmp_path / "checkpoint")
    model.save(tmp_path)
    on_cpu = GraphEmbedder.load(tmp_path, device="cpu").transform(graphs)
    np.testing.assert_allclose(model.transform(graphs), on_cpu, atol=0.05)
    assert len(model.sample(2)) == 2
