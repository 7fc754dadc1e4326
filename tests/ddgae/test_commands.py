import shutil
from contextlib import nullcontext
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from cotgraph import CotgraphError, GraphEmbedder, evaluate_graphs, graphs, read_graphs
from cotgraph.ddgae import storage
from cotgraph.ddgae.options import (
    GraphEmbedOptions,
    GraphNeighbourOptions,
    GraphSampleOptions,
    GraphTrainOptions,
)
from tests.ddgae.examples import rings_and_cliques, write_graphs
from tests.killing import contents, killed_at_every_write

HOSTILE = "=1+1</script><a href='x'>"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    members = rings_and_cliques(20)
    members[0].name, members[1].name = HOSTILE, "-1.5"
    path = tmp_path_factory.mktemp("collection") / "toy.jsonl"
    write_graphs(members, path)
    return path


@pytest.fixture(scope="module")
def model(collection, tmp_path_factory):
    out = tmp_path_factory.mktemp("models") / "toy"
    graphs.train(collection, out, GraphTrainOptions(epochs=1))
    return out


def test_every_output_format_holds_the_models_embeddings(collection, model, tmp_path):
    expected = GraphEmbedder.load(model).transform(read_graphs(collection))
    for ending in ("npy", "csv", "parquet"):
        graphs.embed(collection, model, tmp_path / f"out.{ending}", GraphEmbedOptions())
    csv, parquet = pd.read_csv(tmp_path / "out.csv"), pd.read_parquet(tmp_path / "out.parquet")
    for found in (np.load(tmp_path / "out.npy"), csv.iloc[:, 3:], parquet.iloc[:, 3:]):
        np.testing.assert_array_equal(np.asarray(found, np.float32), expected)
    assert list(csv["label"]) == [1] * 10 + [2] * 10
    assert list(csv["name"][:2]) == ["'" + HOSTILE, "-1.5"]
    assert parquet["name"][0] == HOSTILE


def test_samples_can_be_read_back(model, tmp_path):
    graphs.sample(model, 3, tmp_path / "new.jsonl", GraphSampleOptions())
    made = GraphEmbedder.load(model).sample(3)
    for sampled, read in zip(made, read_graphs(tmp_path / "new.jsonl"), strict=True):
        assert nx.utils.edges_equal(sampled.edges, read.edges)
        assert dict(sampled.edges) == dict(read.edges)
        assert dict(sampled.nodes(data=True)) == dict(read.nodes(data=True))


def test_evaluate_shows_the_baselines_and_draws_names_as_text(collection, tmp_path):
    scores = evaluate_graphs(collection, epochs=1, seeds=2, plot=tmp_path / "map.html")
    assert list(scores["embedding"]) == ["trained", "untrained", "histogram", "weisfeiler-lehman"]
    assert scores["accuracy"].min() > 90
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert "=1+1&lt;" in page.replace("\\u0026", "&")
    assert HOSTILE not in page


def test_a_collection_without_classes_has_its_map(model, tmp_path):
    paths = [nx.path_graph(size) for size in range(2, 9)]
    write_graphs(paths, file := tmp_path / "paths.jsonl")
    graphs.embed(file, model, tmp_path / "out.npy", GraphEmbedOptions(plot=tmp_path / "a.html"))
    assert evaluate_graphs(paths, epochs=0, plot=tmp_path / "b.html").empty
    for name in ("a.html", "b.html"):
        assert "no class (7)" in (tmp_path / name).read_text(encoding="utf-8")
    with pytest.raises(CotgraphError, match=r"has no class.*`plot`"):
        evaluate_graphs(paths)


def test_neighbours_of_an_index_a_name_and_a_file(collection, model, tmp_path):
    def of(wanted):
        return graphs.neighbours(collection, model, 3, GraphNeighbourOptions(of=wanted))

    everyones = of(None)
    assert len(everyones) == 20 * 3
    for wanted in ("1", "-1.5"):
        found = of(wanted)
        assert (list(found["graph"]), list(found["label"])) == ([1] * 3, [1] * 3)
        assert 1 not in list(found["neighbour"])
        np.testing.assert_allclose(found["distance"], everyones["distance"][3:6])
    write_graphs(read_graphs(collection)[-1:], tmp_path / "new.jsonl")
    assert tuple(of(tmp_path / "new.jsonl").iloc[0][["distance", "label"]]) == (0, 2)
    with pytest.raises(CotgraphError, match="index from 0 to 19"):
        of("20")


@pytest.mark.parametrize("epochs", [0, 1])
def test_a_users_own_checkpoint_is_left_alone(collection, model, tmp_path, epochs):
    mine = shutil.copy(model / "embedder.safetensors", tmp_path / graphs.CHECKPOINT_FILE)
    with pytest.raises(CotgraphError, match="not a checkpoint") if epochs else nullcontext():
        graphs.train(collection, tmp_path, GraphTrainOptions(epochs=epochs))
    assert mine.read_bytes() == (model / "embedder.safetensors").read_bytes()


def test_the_model_is_not_written_among_its_graphs(collection, tmp_path):
    (tmp_path / "link").symlink_to(collection.parent)
    with pytest.raises(CotgraphError, match="the collection itself"):
        graphs.train(collection.parent, tmp_path / "link", GraphTrainOptions(epochs=0))
    assert list(collection.parent.iterdir()) == [collection]


def test_training_that_is_killed_at_any_write_ends_with_the_same_model(collection, tmp_path):
    out = tmp_path / "model"
    command = partial(graphs.train, collection, options=GraphTrainOptions(epochs=2, device="cpu"))
    command(tmp_path / "whole")
    for _ in killed_at_every_write(out, partial(command, out)):
        is_saved = storage.holds_model(out)
        if is_saved:
            assert len(GraphEmbedder.load(out).losses_) == 2
        with pytest.raises(CotgraphError, match="already holds") if is_saved else nullcontext():
            command(out)
        files = {name: data for name, data in contents(out).items() if not name.endswith(".draft")}
        assert files == contents(tmp_path / "whole")


def test_nothing_is_overwritten(collection, model, tmp_path):
    assert {file.name for file in model.glob("[!.]*")} == {"embedder.json", "embedder.safetensors"}
    with pytest.raises(CotgraphError, match="already holds a model"):
        graphs.train(collection, model, GraphTrainOptions())
    with pytest.raises(CotgraphError, match="exists already"):
        graphs.sample(model, 1, collection, GraphSampleOptions())
    with pytest.raises(CotgraphError, match=r"end in .*\.csv or"):
        graphs.embed(collection, model, tmp_path / "out.xlsx", GraphEmbedOptions())
