"""Small generated collections, and ways to write them to files."""

import json

import networkx as nx
import numpy as np
import torch

from cotgraph.ddgae.data.schema import Schema

CPU = torch.device("cpu")


def rings_and_cliques(count=24, seed=0):
    """Class 1 is rings of mostly carbon with double bonds, class 2 cliques of mostly oxygen."""
    random = np.random.default_rng(seed)
    graphs = []
    for index in range(count):
        is_ring = index < count // 2
        graph = (nx.cycle_graph if is_ring else nx.complete_graph)(int(random.integers(5, 9)))
        graph.graph["label"] = 1 if is_ring else 2
        for node in graph:
            graph.nodes[node]["label"] = 6 if (random.random() < 0.9) == is_ring else 8
        nx.set_edge_attributes(graph, "double" if is_ring else "single", "label")
        graphs.append(graph)
    return graphs


def with_features(graph, width=3, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(len(graph), width))
    nx.set_node_attributes(graph, dict(zip(graph, vectors, strict=True)), "features")
    return graph


def with_edge_labels(graph, seed=0):
    labels = np.random.default_rng(seed).integers(2, size=graph.number_of_edges()).tolist()
    nx.set_edge_attributes(graph, dict(zip(graph.edges, labels, strict=True)), "label")
    return graph


def renumbered(graph, seed=0):
    """The same graph, with string ids and its nodes and edges in another order."""
    random = np.random.default_rng(seed)
    nodes, edges = list(graph.nodes(data=True)), list(graph.edges(data=True))
    random.shuffle(nodes)
    random.shuffle(edges)
    copy = type(graph)()
    copy.add_nodes_from((f"n{node}", data) for node, data in nodes)
    copy.add_edges_from((f"n{source}", f"n{target}", data) for source, target, data in edges)
    return copy


def encoded(*graphs):
    schema = Schema.infer(graphs, "label", "features", "label")
    return schema, schema.encode(graphs)


def write_tu(folder, graphs, name="TOY"):
    parts = {"A": [], "graph_indicator": [], "graph_labels": [], "node_labels": []}
    parts["edge_labels"] = []
    for number, graph in enumerate(graphs, start=1):
        first = len(parts["graph_indicator"]) + 1
        parts["A"] += [f"{a + first}, {b + first}" for a, b in graph.to_directed().edges]
        bonds = graph.to_directed().edges(data="label")
        parts["edge_labels"] += [int(bond == "double") for *_, bond in bonds]
        parts["graph_indicator"] += [number] * len(graph)
        parts["graph_labels"].append(graph.graph["label"])
        parts["node_labels"] += [label for _, label in graph.nodes(data="label")]
    folder.mkdir(parents=True)
    for part, rows in parts.items():
        (folder / f"{name}_{part}.txt").write_text("".join(f"{row}\n" for row in rows))
    return folder


def write_graphs(graphs, path):
    path.write_text("".join(json.dumps(nx.node_link_data(g, edges="edges")) + "\n" for g in graphs))
