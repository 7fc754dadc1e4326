import gzip
import json
import shutil

import networkx as nx
import pytest

from cotgraph import CotgraphError, read_graphs
from cotgraph.ddgae.files import text
from tests.ddgae.examples import rings_and_cliques, write_tu

GRAPHS = rings_and_cliques(12)
JSON_LINES = "".join(json.dumps(nx.node_link_data(g, edges="edges")) + "\n" for g in GRAPHS)
GRAPHML = """<graphml>
<key id="k" for="node" attr.name="label" attr.type="int"><default>6</default></key>
<graph edgedefault="directed">
<node id="a"><data key="k">8</data></node>
<node id="b"/>
<edge source="a" target="b"/>
</graph>
<graph edgedefault="undirected"><node id="a"/></graph>
</graphml>"""


def contents(graphs):
    return [
        (
            graph.graph["label"],
            graph.is_directed(),
            [label for _, label in graph.nodes(data="label")],
            sorted((int(a), int(b)) for a, b in graph.edges()),
        )
        for graph in graphs
    ]


@pytest.fixture
def tu(tmp_path):
    return write_tu(tmp_path / "download" / "TOY", GRAPHS)


def test_tu_folder_its_parent_and_its_zip(tu, tmp_path):
    (tu / "._TOY_A.txt").write_bytes(b"\x00\x05 left by macOS")
    archive = shutil.make_archive(tmp_path / "TOY", "zip", tu.parent)
    for path in (tu, tu.parent, archive):
        assert contents(read_graphs(path)) == contents(GRAPHS)


@pytest.mark.parametrize(
    "resave",
    [
        lambda content: "\ufeff" + content.replace("\n", "\r\n"),
        lambda content: content.replace(", ", "\t").rstrip(),
        lambda content: content.replace("\n", ",\n,\n\n"),
    ],
    ids=["Windows", "tabs", "empty rows and columns"],
)
def test_tu_files_as_other_programs_save_them(tu, resave):
    for file in tu.iterdir():
        file.write_bytes(resave(file.read_text()).encode())
    assert contents(read_graphs(tu)) == contents(GRAPHS)


@pytest.mark.parametrize("row", ["0,5;1", '"0.5","1"', "0,5\t1", "0.5,\t1", "0.5 1"])
def test_tu_cells_as_spreadsheets_write_them(tmp_path, row):
    for part, content in {"A": "1;1", "graph_indicator": "1", "node_attributes": row}.items():
        (tmp_path / f"X_{part}.txt").write_text(content)
    assert read_graphs(tmp_path)[0].nodes[0]["features"] == [0.5, 1]


def test_tu_direction_isolated_nodes_and_attributes(tmp_path):
    files = {"A": "2, 1", "graph_indicator": "1\n1\n1\n2", "node_attributes": "0.5, 1\n" * 4}
    for part, content in files.items():
        (tmp_path / f"X_{part}.txt").write_text(content)
    first, second = read_graphs(tmp_path)
    assert (first.is_directed(), list(first.edges), len(first)) == (True, [(1, 0)], 3)
    assert dict(second.nodes(data=True)) == {0: {"features": [0.5, 1]}}


@pytest.mark.parametrize(
    ("part", "row", "message"),
    [
        ("A", "from; to", "line 3: expected 2 numbers"),
        ("A", "1, 2, 3", "line 3: expected 2 numbers"),
        ("A", "0, 1", "line 3: no such node"),
        ("A", "1, 40", "line 3: this edge joins two graphs"),
        ("graph_indicator", "graph", "line 3: expected one number"),
        ("graph_labels", "", "line 12: 11 rows for 12 graphs"),
        ("node_labels", "0.5", "line 3: expected a whole number"),
        ("node_labels", "nan", "line 3: not a finite number"),
    ],
)
def test_a_bad_tu_row_is_named(tu, part, row, message):
    file = tu / f"TOY_{part}.txt"
    rows = file.read_text().split("\n")
    file.write_text("\n".join([*rows[:2], row, *rows[3:]]))
    with pytest.raises(CotgraphError, match=f"{file.name}, {message}"):
        read_graphs(tu)


def test_missing_and_ambiguous_tu_files(tu):
    write_tu(tu.parent / "OTHER", GRAPHS, "OTHER")
    with pytest.raises(CotgraphError, match=r"several collections \(OTHER, TOY\)"):
        read_graphs(tu.parent)
    (tu / "TOY_graph_indicator.txt").unlink()
    with pytest.raises(CotgraphError, match="needs TOY_graph_indicator"):
        read_graphs(tu)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES.encode()),
        ("a.JSONL", JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("a.jsonl.gz", gzip.compress(JSON_LINES.encode())),
        ("a.json", json.dumps([nx.node_link_data(g, edges="links") for g in GRAPHS]).encode()),
    ],
    ids=["plain", "Windows", "gzip", "an array with links"],
)
def test_node_link(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert contents(read_graphs(tmp_path / name)) == contents(GRAPHS)


def test_a_class_beside_the_nodes_is_kept(tmp_path):
    (tmp_path / "a.json").write_text('{"label": "toxic", "nodes": [{"id": "x"}], "edges": []}')
    assert read_graphs(tmp_path / "a.json")[0].graph["label"] == "toxic"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"nodes": [', "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "expected an object"),
        (b'{"nodes": []}', "'edges' is missing"),
        (b'{"nodes": [0, 1], "edges": []}', '"nodes" must be a list of objects'),
        (b'{"nodes": [{"id": 0}, {"id": 0}], "edges": []}', "two nodes have the same id"),
        (
            b'{"nodes": [{"id": 0}], "edges": [{"source": 0, "target": "0"}]}',
            "an edge names .* '0'",
        ),
        (b'{"nodes": [{"id": "caf\xe9"}], "edges": []}', "not UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_json_line_is_named(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_bytes(
        JSON_LINES.splitlines(keepends=True)[0].encode() + b"\n" + line
    )
    with pytest.raises(CotgraphError, match=f"a.jsonl, line 3: .*{message}"):
        read_graphs(tmp_path / "a.jsonl")


def test_a_folder_of_graphml_is_read_in_natural_order(tmp_path):
    for number, graph in enumerate(GRAPHS):
        nx.write_graphml(graph, tmp_path / f"graph{number}.graphml")
    graphs = read_graphs(tmp_path)
    assert contents(graphs) == contents(GRAPHS)
    assert graphs[10].name == "graph10"


def test_graphml_with_several_graphs_and_a_default(tmp_path):
    (tmp_path / "a.graphml").write_text(GRAPHML)
    first, second = read_graphs(tmp_path / "a.graphml")
    assert dict(first.nodes(data="label")) == {"a": 8, "b": 6}
    assert (first.is_directed(), second.is_directed()) == (True, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"int"', '"quaternion"', "not valid GraphML .*quaternion"),
        (">8<", ">eight<", "graph 1: not valid GraphML .*eight"),
        ("</node>", "</edge>", "not valid GraphML .*line 4"),
        ('id="b"', 'id="a"', "graph 1: .*the same id"),
        ('target="b"', 'target="c"', "graph 1: .*'c', which is not listed"),
    ],
)
def test_bad_graphml_is_named(tmp_path, old, new, message):
    (tmp_path / "a.graphml").write_text(GRAPHML.replace(old, new))
    with pytest.raises(CotgraphError, match=f"a.graphml.*{message}"):
        read_graphs(tmp_path / "a.graphml")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", b"not a zip", "damaged"),
        ("a.jsonl.gz", gzip.compress(b"{}")[:-4], "damaged"),
        ("a.jsonl.gz", gzip.compress(b" " * 2000), "over the limit"),
        ("a.jsonl", b"\n", "holds no graphs"),
        ("a.pickle", b"", "not of a known kind"),
    ],
    ids=range(5),
)
def test_unusable_files(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CotgraphError, match=f"{name} .*{message}"):
        read_graphs(tmp_path / name)
