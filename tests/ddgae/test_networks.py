import networkx as nx
import numpy as np
import pytest
import torch

from cotgraph.ddgae import diffusion
from cotgraph.ddgae.data import tiles
from cotgraph.ddgae.data.batches import Batch, Sums, batches_of_like_size, shuffled_batches
from cotgraph.ddgae.data.patterns import pattern_summaries
from cotgraph.ddgae.data.tiles import TileStack, all_tiles, draw_tiles, stacks
from cotgraph.ddgae.networks.autoencoder import Autoencoder, Readout
from cotgraph.ddgae.objective import GuidedObjective, Objective, absent_pairs
from tests.ddgae.examples import CPU, encoded, rings_and_cliques, with_features


@pytest.fixture(autouse=True)
def seeded_weights():
    torch.manual_seed(0)


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_the_diffusion_loss_alone_reaches_every_weight_of_the_encoder(variant):
    schema, graphs = encoded(*map(with_features, rings_and_cliques(6)))
    network = Autoencoder(schema, variant)
    for weight in network.parameters():  # One layer starts at zero, and would hide those before it.
        torch.nn.init.normal_(weight, std=0.1)
    objective = (Objective if variant == "paper" else GuidedObjective)(network, graphs)
    objective.pattern_loss = lambda *_: 0
    objective.loss(list(range(6)), np.random.default_rng(0)).backward()
    for name, weight in network.encoder.named_parameters():
        assert weight.grad.abs().max() > 0, name


def first_logits(network, graphs, step=9):
    batch = Batch(graphs, CPU)
    steps = torch.full_like(batch.sizes, step)
    context = network.decoder.context(batch, steps, network.encoder(batch))
    size = graphs[0].size
    return network.decoder.edge_logits(context, next(stacks(batch)))[0, :size, :size]


@pytest.mark.parametrize("variant", ["default", "paper"])
def test_padding_does_not_change_the_prediction(variant):
    schema, graphs = encoded(nx.gnp_random_graph(11, 0.3, seed=0), nx.complete_graph(40))
    network = Autoencoder(schema, variant)
    alone, padded = first_logits(network, graphs[:1]), first_logits(network, graphs)
    torch.testing.assert_close(alone, padded, atol=1e-5, rtol=1e-4)
    assert not torch.allclose(alone, first_logits(network, graphs[:1], step=10))


@pytest.mark.parametrize(("kind", "pairs"), [(nx.Graph, 150 * 149 // 2), (nx.DiGraph, 150 * 149)])
def test_tiles_offer_each_missing_edge_once(kind, pairs):
    _, graphs = encoded(nx.path_graph(150, kind))
    offered = [stack.open_cells(loops=False).sum() for stack in stacks(Batch(graphs, CPU))]
    assert sum(offered) == pairs - 149


def test_drawn_tiles_are_an_unbiased_estimate():
    _, (graph,) = encoded(nx.watts_strogatz_graph(300, 4, 0.1, seed=0))
    random = np.random.default_rng(0)

    every = all_tiles(graph)
    counts = TileStack(Batch([graph], CPU), every).adjacency.sum(dim=(1, 2)).tolist()
    edges = {(tile.rows, tile.columns): count for tile, count in zip(every, counts, strict=True)}

    def edges_and_tiles(some):
        return sum(tile.weight * np.array([edges[tile.rows, tile.columns], 1]) for tile in some)

    estimate = np.mean([edges_and_tiles(draw_tiles(graph, 0, random)) for _ in range(500)], axis=0)
    np.testing.assert_allclose(estimate, edges_and_tiles(all_tiles(graph)), rtol=0.05)


def test_a_large_graph_is_read_whole_in_bounded_stacks(monkeypatch):
    schema, (graph,) = encoded(nx.gnm_random_graph(600, 1500, seed=0, directed=True))
    network = Autoencoder(schema, "paper")
    seen = []
    network.decoder.unet.cells.register_forward_hook(lambda _, cells, __: seen.append(len(*cells)))
    reading = network.read(graph)
    assert sum(seen) == 100
    assert max(seen) == tiles.TILES_PER_STACK
    monkeypatch.setattr(tiles, "TILES_PER_STACK", 7)
    torch.testing.assert_close(network.read(graph), reading, atol=1e-5, rtol=1e-4)


def test_batches_hold_graphs_of_like_size_within_the_limits():
    sizes = [5, 900] * 40 + [5000]
    grouped = batches_of_like_size(sizes)
    assert sorted(index for batch in grouped for index in batch) == list(range(81))
    assert [len(batch) for batch in grouped] == [16, 16, 8] + [2] * 20 + [1]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_the_reverse_process_of_a_perfect_decoder_retraces_the_forward_one(kind):
    schema, (clean,) = encoded(nx.gnp_random_graph(70, 0.3, seed=0, directed=kind is nx.DiGraph))
    network = Autoencoder(schema, "paper")
    shares = []

    def oracle(context, stack: TileStack):
        truth = stack.cut_from(Batch([clean], CPU))
        shares.append(stack.adjacency.sum() / truth.sum())
        return torch.where(truth, 60.0, -60.0)

    network.decoder.edge_logits = oracle
    encodings, random = np.zeros((1, 64), np.float32), np.random.default_rng(0)
    (rebuilt,) = diffusion.generate(network, encodings, [70], random, lambda count: None)
    np.testing.assert_array_equal(rebuilt.edges, clean.edges)
    np.testing.assert_allclose(shares, np.arange(32) / 32, atol=0.06)


def test_summaries_tell_graphs_apart_by_patterns_and_by_features():
    def likeness(graphs):
        summaries = pattern_summaries(encoded(*graphs)[1], 8)
        return summaries @ summaries.T

    halves = np.kron([[1, -1], [-1, 1]], np.ones((2, 2)))
    shapes = [nx.cycle_graph(6)] * 2 + [nx.disjoint_union(*[nx.cycle_graph(3)] * 2)] * 2
    np.testing.assert_allclose(likeness(shapes), halves, atol=1e-4)
    features = [with_features(nx.cycle_graph(6), seed=seed) for seed in (0, 0, 1, 1)]
    np.testing.assert_allclose(likeness(features), halves, atol=1e-4)
    assert not likeness([nx.cycle_graph(6)] * 3).any()


def test_triangles_and_reach_are_networkxs():
    graph = nx.gnp_random_graph(150, 0.03, seed=0)
    schema, (arrays,) = encoded(graph)
    nodes = schema.ordered_nodes(graph)
    assert (arrays.triangles // 2).tolist() == [nx.triangles(graph, node) for node in nodes]
    rings = [[len(nx.descendants_at_distance(graph, n, d)) for d in (2, 3, 4)] for n in nodes]
    assert arrays.reach.tolist() == rings


def test_sums_and_their_gradient_are_the_matrixs():
    matrix = np.random.default_rng(0).random((6, 9)) < 0.2
    matrix[[2, 5]] = False
    sums = Sums(*np.nonzero(matrix), matrix.shape, CPU)
    values = torch.randn(9, 3, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(sums(values), torch.tensor(matrix).double() @ values)
    assert torch.autograd.gradcheck(sums, values)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("loops", [False, True])
def test_drawn_pairs_are_an_unbiased_estimate_of_the_absent_ones(directed, loops):
    _, graphs = encoded(nx.empty_graph(1), nx.gnp_random_graph(7, 0.3, seed=0, directed=directed))
    batch, random = Batch(graphs * 3000, CPU), np.random.default_rng(0)
    pairs, weights = absent_pairs(batch, loops, random)
    assert (batch.graph_of[pairs[:, 0]] == batch.graph_of[pairs[:, 1]]).all()
    estimate = np.zeros((8, 8))
    np.add.at(estimate, tuple((pairs % 8).T), weights / 3000)
    expected = next(stacks(Batch(graphs[1:], CPU))).open_cells(loops)[0, :7, :7]
    np.testing.assert_allclose(estimate[1:, 1:], expected, atol=0.12)


def test_shuffled_batches_hold_each_graph_once_within_the_limits():
    sizes = np.array([5, 3000] * 20 + [10_000] + [1] * 200)
    grouped = shuffled_batches(sizes, 16, np.random.default_rng(0))
    assert sorted(index for batch in grouped for index in batch) == list(range(241))
    assert max(map(len, grouped)) == 16
    assert max(sizes[batch].sum() for batch in grouped if len(batch) > 1) <= 8192


def test_the_readout_evens_out_directions_and_can_be_undone():
    readings = torch.randn(4000, 128) + 5
    readings[:, 0] *= 16
    readout = Readout()
    readout.fit(readings)
    embeddings = readout(readings)
    assert embeddings[:, 0].std() / embeddings[:, 1].std() == pytest.approx(4, rel=0.1)
    torch.testing.assert_close(readout.encodings(embeddings), readings[:, :64], atol=1e-4, rtol=0)
