"""The formats of other graph tools. Each file holds a triangle and then a path of four nodes."""

import gzip
import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError, read_graphs
from cotgraph.cli import main
from cotgraph.ddgae.data.inputs import as_graphs
from tests.ddgae.examples import with_edge_labels, write_graphs

CASES = Path(__file__).with_name("cases")
TRIANGLE, PATH = [[0, 1], [1, 2], [0, 2]], [[0, 1], [1, 2], [2, 3]]
ROWS = [
    {"edge_index": np.vstack([edges, np.flip(edges, 1)]).T.tolist(), "y": [y]}
    for y, edges in enumerate([TRIANGLE, PATH])
]
TU = {
    "T_A.txt": "1,2\n2,1\n2,3\n3,2\n1,3\n3,1\n4,5\n5,4\n5,6\n6,5\n6,7\n7,6",
    "T_graph_indicator.txt": "1\n1\n1\n2\n2\n2\n2",
}
OGB = {
    "raw/edge.csv.gz": "0,1\n1,2\n0,2\n0,1\n1,2\n2,3",
    "raw/num-node-list.csv.gz": "3\n4",
    "raw/num-edge-list.csv.gz": "3\n3",
}
DGCNN = "2\n3 0\n5 2 1 2\n5 2 0 2\n6 2 0 1\n4 1\n5 1 1\n6 2 0 2\n6 2 1 3\n5 1 2\n"


def each(ending, write):
    graphs = (nx.from_edgelist(edges) for edges in (TRIANGLE, PATH))
    return {f"{number}{ending}": "\n".join(write(graph)) for number, graph in enumerate(graphs)}


# By name: the files, and the classes that they give.
COLLECTIONS = {
    "DGCNN": ({"TOY.txt": DGCNN, "README.txt": "Two graphs."}, [0, 1]),
    "graph2vec": (each(".json", lambda g: [json.dumps({"edges": list(g.edges)})]), None),
    "karateclub": (
        {
            "git_edges.json": json.dumps({"0": TRIANGLE, "1": PATH}),
            "git_target.csv": "id,target\n1,1\n0,0",
        },
        [0, 1],
    ),
    "graph6 and sparse6": ({"a.g6": ">>graph6<<Bw\n:Cdv\n"}, None),
    "GML": (each(".gml", nx.generate_gml), None),
    "GEXF": (each(".gexf", nx.generate_gexf), None),
    "networkx's edge lists": (each(".edgelist", nx.generate_edgelist), None),
    "SNAP's edge lists": (
        each(".txt.gz", lambda g: ["# From\tTo", *(f"{a}\t{b}" for a, b in g.edges)]),
        None,
    ),
    "numpy's edge lists": (each(".txt", lambda g: [f"{a:e} {b:e}" for a, b in g.edges]), None),
    "one table of edges": (
        {"a.csv": "\ufeffGraph;Source;Target\r\na;0;1\r\nb;0;1\na;1;2\na;0;2\nb;1;2\nb;2;3\n;;"},
        None,
    ),
    "OGB": (OGB | {"raw/graph-label.csv.gz": "0\n1", "RELEASE_v1.txt": "Version 1"}, [0, 1]),
    "edge_index": ({"a.jsonl": "\n".join(map(json.dumps, ROWS))}, [0, 1]),
}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = text.encode()
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder


def assert_triangle_and_path(graphs):
    assert [sorted(d for _, d in graph.degree) for graph in graphs] == [[2, 2, 2], [1, 1, 2, 2]]
    assert not any(graph.is_directed() for graph in graphs)


def labels(graph):
    return [label for _, label in graph.nodes(data="label")]


@pytest.mark.parametrize("name", COLLECTIONS)
def test_a_folder_and_its_zip(tmp_path, name):
    files, classes = COLLECTIONS[name]
    folder = written(tmp_path / "download" / "toy", files)
    for path in (folder, shutil.make_archive(tmp_path / "toy", "zip", folder.parent)):
        graphs = read_graphs(path)
        assert_triangle_and_path(graphs)
        assert [graph.graph.get("label") for graph in graphs] == (classes or [None, None])
        assert labels(graphs[1]) == ([5, 6, 6, 5] if name == "DGCNN" else [None] * 4)


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda path: path.name)
def test_files_as_other_tools_write_them(case, caplog):
    graphs = read_graphs(case)
    assert_triangle_and_path(graphs)
    has_classes = case.stem in ("dgcnn", "ogb", "hub-edge-index", "tu-temporal", "tu-empty-graph")
    assert [graph.graph.get("label") for graph in graphs] == ([0, 1] if has_classes else [None] * 2)
    assert ("targets" in graphs[0].graph) == (case.name == "tu-targets")
    notice = {"tu-temporal": "change with time", "tu-empty-graph": "graph 2"}.get(case.name, "")
    assert notice in caplog.text


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ending", [".graphml", ".gml", ".gexf", ".jsonl"])
def test_random_graphs_come_back_from_networkxs_writers(tmp_path, ending, seed):
    graph = with_edge_labels(nx.gnp_random_graph(9, 0.3, seed, directed=seed % 2), seed)
    nx.set_node_attributes(graph, {node: "CNé"[node % 3] for node in graph}, "element")
    path = tmp_path / f"graph{ending}"
    if ending == ".jsonl":
        write_graphs([graph], path)
    else:
        getattr(nx, f"write_{ending[1:]}")(graph, path)
    read = nx.relabel_nodes(*read_graphs(path), int)
    assert dict(read.nodes(data="element")) == dict(graph.nodes(data="element"))
    assert [int(read.edges[e]["label"]) for e in graph.edges] == [
        label for *_, label in graph.edges(data="label")
    ]
    assert (read.is_directed(), read.size()) == (graph.is_directed(), graph.size())


def test_a_gap_among_numbered_nodes_is_pointed_out(tmp_path, caplog):
    read_graphs(written(tmp_path, {"a.csv": "0,1\n1,2\n2,n/a"}))
    assert "but not 'n/a'" in caplog.text


def test_rows_in_parquet(tmp_path):
    pd.DataFrame(ROWS).to_parquet(tmp_path / "a.parquet")
    assert_triangle_and_path(read_graphs(tmp_path / "a.parquet"))


def test_graph2vec_features_are_labels_and_name_isolated_nodes(tmp_path):
    record = {"edges": [[0, 1]], "features": {"1": "6", "0": "5", "2": "7"}}
    (graph,) = read_graphs(written(tmp_path, {"0.json": json.dumps(record)}))
    assert labels(graph) == ["5", "6", "7"]


def test_gml_labels_that_repeat_are_kinds(tmp_path):
    nodes = " ".join(f'node [ id {n} label "{x}" ]' for n, x in enumerate("CCO"))
    assert labels(*read_graphs(written(tmp_path, {"a.gml": f"graph [ {nodes} ]"}))) == list("CCO")


@pytest.mark.parametrize("ending", [".jsonl", ".graphml", ".gexf"])
def test_a_runs_exported_graphs_come_back_with_their_counts(tiny_run, tmp_path, ending):
    table = cotgraph.export(tiny_run, out=tmp_path / f"graphs{ending}", depth=1, k=8)
    graphs = read_graphs(tmp_path / f"graphs{ending}")
    assert [graph.graph["id"] for graph in graphs] == list(table["trace_id"])
    assert [graph.graph["label"] for graph in graphs] == list(table["group"])
    model = cotgraph.GraphEmbedder(epochs=0).fit(graphs)
    assert model.schema_.edge_label_key == "count"
    originals = [tiny_run.graph(trace, depth=1, k=8) for trace in table["trace_id"]]
    for graph in originals:
        nx.set_node_attributes(graph, {node: node for node in graph}, "label")
    np.testing.assert_array_equal(model.transform(graphs), model.transform(originals))


@pytest.mark.parametrize(
    "files",
    [
        TU | {"T_edge_labels.txt": "1\n1\n2\n2\n" + "1\n" * 8},
        OGB | {"raw/edge-feat.csv.gz": "1\n2\n" + "1\n" * 4},
        {"a.jsonl": json.dumps(ROWS[0] | {"edge_attr": [[1], [2], [1]] * 2})},
        {"a.csv": "source,target,label\n0,1,1\n1,2,2\n0,2,1"},
    ],
    ids=["TU", "OGB", "edge_index", "edge list"],
)
def test_edge_labels(tmp_path, files):
    triangle = read_graphs(written(tmp_path, files))[0]
    assert [triangle.edges[a, b]["label"] for a, b in TRIANGLE] == [1, 2, 1]


@pytest.mark.parametrize(
    "files",
    [
        TU | {"T_graph_attributes.txt": "0.5, -1\n0.75, 2"},
        OGB | {"raw/graph-label.csv.gz": "0.5,-1\n0.75,2"},
        {"a.json": json.dumps([ROWS[0] | {"y": [0.5, -1]}, ROWS[1] | {"y": [[0.75, 2]]}])},
    ],
    ids=["TU", "OGB", "edge_index"],
)
def test_regression_targets_reach_the_table_of_embeddings(tmp_path, files):
    toy, model, out = written(tmp_path / "toy", files), tmp_path / "model", tmp_path / "out.csv"
    cotgraph.GraphEmbedder(epochs=0).fit(read_graphs(toy)).save(model)
    assert main(["graphs", "embed", str(toy), "--model", str(model), "--out", str(out)]) == 0
    table = pd.read_csv(out)
    assert table[["target_0", "target_1"]].to_numpy().tolist() == [[0.5, -1], [0.75, 2]]


@pytest.mark.parametrize("kind", ["rows", "OGB", "Python"])
@pytest.mark.parametrize(
    ("outcomes", "key"),
    [
        ([0, 1, 1], "label"),
        ([-1.0, 1.0], "label"),
        ([0, 7, 7], "label"),
        ([*range(37)] * 2, "label"),
        ([0.5, 2, 1], "targets"),
        ([1.0, 2.0, 2.0], "targets"),
        ([3, 7], "targets"),
        ([78, 100, 78, 100, 153, 153], "targets"),
        ([-3, 0, 2], "targets"),
        ([*range(12)] * 5 + [14], "targets"),
    ],
)
def test_the_collection_decides_if_whole_numbers_are_classes(tmp_path, kind, outcomes, key):
    rows, count = [ROWS[0] | {"y": [y]} for y in outcomes], len(outcomes)
    files = {"a.json": json.dumps(rows)}
    if kind == "OGB":
        files = {"edge.csv": "", "graph-label.csv": "\n".join(map(str, outcomes))}
        files |= {"num-node-list.csv": "1\n" * count, "num-edge-list.csv": "0\n" * count}
    graphs = as_graphs(rows) if kind == "Python" else read_graphs(written(tmp_path, files))
    assert {name for graph in graphs for name in graph.graph} - {"read_from"} == {key}
    assert np.ravel([graph.graph[key] for graph in graphs]).tolist() == outcomes


@pytest.mark.parametrize(
    ("indicator", "empty", "classes"),
    [("1113333", 2, [7, 9]), ("1112222", 3, [7, 8]), ("2223333", 1, [8, 9])],
)
def test_a_tu_graph_with_no_nodes_is_skipped_by_name(tmp_path, caplog, indicator, empty, classes):
    files = {"T_graph_indicator.txt": "\n".join(indicator), "T_graph_labels.txt": "7\n8\n9"}
    graphs = read_graphs(written(tmp_path, TU | files))
    assert_triangle_and_path(graphs)
    assert [graph.graph["label"] for graph in graphs] == classes
    assert f"T_graph_indicator.txt, graph {empty}" in caplog.text


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"T_node_labels.txt": "0,0\n0,0,4,1\n" + "0,1\n" * 5}, "change with time"),
        ({"T_edge_labels.txt": "1"}, "1 rows for 12 edges"),
    ],
)
def test_tu_labels_that_cannot_be_used_are_left_out_aloud(tmp_path, caplog, files, words):
    graphs = read_graphs(written(tmp_path, TU | files))
    assert_triangle_and_path(graphs)
    assert labels(graphs[0]) == [None] * 3
    assert words in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": DGCNN.replace("6 2 1 3", "6 2 1 4")}, "line 9: expected a node's label"),
        ({"a.txt": DGCNN[:-6]}, "line 10: expected a node's label"),
        ({"a.txt": "3" + DGCNN[1:]}, "announces 3 graphs and holds 2"),
        ({"a.g6": "Bw\nC"}, "line 2: not valid graph6"),
        ({"a.s6": ":~~~~~~~~"}, "line 1: .* over the limit"),
        ({"a.edgelist": "0 1\n2"}, "line 2: expected two node ids"),
        ({"a.csv": "Bonds of benzene\n0,1"}, "line 1: expected two node ids"),
        ({"a.csv": "atom,neighbour\n0,1\n1,2"}, "line 1: .* header"),
        ({"a.gml": "graph [ node [ id 0 ]"}, "not valid GML"),
        ({"a.gexf": "<gexf>\n<graph>"}, "not valid GEXF .*line 2"),
        ({"a.jsonl": '{"edge_index": [[0], [5]], "num_nodes": 2}'}, "line 1: .* from 0 to 1"),
        ({"a.jsonl": '{"edge_index": [[0], [1e12]]}'}, "line 1: .* limits are"),
        (
            OGB | {"raw/edge.csv.gz": "0,1\n1,3\n" + "0,1\n" * 4},
            "list.csv.gz, line 1: .* from 0 to 2",
        ),
        (OGB | {"raw/num-edge-list.csv.gz": "3\n4"}, "6 rows for 7 edges"),
        ({"a/0.edgelist": "0 1", "b/0.edgelist": "0 1"}, "several folders"),
    ],
)
def test_a_bad_file_is_named(tmp_path, files, message):
    with pytest.raises(CotgraphError, match=message):
        read_graphs(written(tmp_path, files))


def test_a_title_above_an_edge_lists_header_and_its_totals_are_passed_over(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("sep=,\nBonds of 2024,,\n,,\nsource,target,label\na,b,single\nTotal,1,1\n")
    (graph,) = read_graphs(path)
    assert list(graph.edges(data="label")) == [("a", "b", "single")]
    path.write_text("a\nb,c\n")
    with pytest.raises(CotgraphError, match="line 1"):
        read_graphs(path)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("source,target,label\n-,-,\na,b,x\n", [("a", "b", "x")]),
        ("source,target,label\n(id),(id),(kind)\n0,1,x\n", [(0, 1, "x")]),
        ("Ends,Bond,\nsource,target,label\na,b,x\n", [("a", "b", "x")]),
        ("```csv\nsource,target,label\na,b,x\n```\n", [("a", "b", "x")]),
        ('source,target,label\na,b,"x\n\n# y; ""z"""\n', [("a", "b", 'x\n\n# y; "z"')]),
        ('source,target,label\na,b,5"\nb,c,6"\n', [("a", "b", '5"'), ("b", "c", '6"')]),
        ("from,to,label\né,a,é\ne\u0301,b,e\u0301\n", [("é", "a", "é"), ("é", "b", "é")]),
        ("from,to\nroot,hub\nhub,1\n", [("root", "hub", None), ("hub", 1, None)]),
        ("a u\nu v\n", [("a", "u", None), ("u", "v", None)]),
        ("0;1;0,5\n", [(0, 1, None)]),
    ],
)
def test_edge_tables_as_people_write_them(tmp_path, text, edges):
    (graph,) = read_graphs(written(tmp_path, {"a.csv": text}))
    assert list(graph.edges(data="label")) == edges


def test_a_quoted_line_break_does_not_shift_the_line_of_a_fault(tmp_path):
    with pytest.raises(CotgraphError, match="line 4: expected two node ids"):
        read_graphs(written(tmp_path, {"a.csv": 'source,target,label\na,b,"x\ny"\nc\n'}))


def test_a_gzipped_tu_collection(tmp_path):
    files = {f"{name}.gz": text for name, text in TU.items()}
    assert_triangle_and_path(read_graphs(written(tmp_path, files)))
