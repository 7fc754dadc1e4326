import json

import numpy as np
import pytest

from cotgraph import GraphEmbedder, read_graphs
from cotgraph.cli import main
from tests.ddgae.examples import rings_and_cliques, write_tu


@pytest.fixture
def collection(tmp_path):
    return str(write_tu(tmp_path / "TOY", rings_and_cliques(20)))


def test_train_embed_and_sample(collection, tmp_path, capsys):
    model, vectors, new = (str(tmp_path / name) for name in ("model", "out.npy", "new.jsonl"))
    options = ["--epochs", "2", "--variant", "paper", "--node-label", ""]
    assert main(["graphs", "train", collection, "--out", model, *options]) == 0
    assert "The loss was" in capsys.readouterr().err
    loaded = GraphEmbedder.load(model)
    assert (loaded.epochs, loaded.variant, loaded.schema_.labels) == (2, "paper", [])
    assert main(["graphs", "embed", collection, "--model", model, "--out", vectors]) == 0
    assert np.load(vectors).shape == (20, 128)
    assert main(["graphs", "sample", "--model", model, "-n", "2", "--out", new]) == 0
    assert len(read_graphs(new)) == 2
    assert main(["graphs", "neighbours", collection, "--model", model, "--of", new, "-n", "1"]) == 0
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()[-2:]] == [
        ["0", "1"],
        ["1", "1"],
    ]


def test_evaluate_prints_a_table_or_json(collection, capsys):
    command = ["graphs", "evaluate", collection, "--epochs", "0", "--seeds", "1"]
    assert main([*command, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert main(command) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[-4:]]
    assert lines == [[row["embedding"], f"{row['accuracy']:.1f}", "–"] for row in rows]


def test_a_malformed_file_is_a_message(collection, tmp_path, capsys):
    (tmp_path / "TOY" / "TOY_A.txt").write_text("1, 2\n2, one\n")
    assert main(["graphs", "train", collection, "--out", str(tmp_path / "model")]) == 1
    assert "TOY_A.txt, line 2" in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
