import json
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from cotgraph import CotgraphError, GraphEmbedder
from cotgraph.ddgae.training import Trainer
from tests.ddgae.examples import rings_and_cliques
from tests.killing import contents, killed_at_every_write


@pytest.fixture
def saved(trained, tmp_path):
    trained.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_loaded_model_is_the_saved_one(trained, saved):
    loaded = GraphEmbedder.load(saved, device="cpu")
    graphs = rings_and_cliques(4, seed=9)
    assert {file.name for file in saved.glob("[!.]*")} == {"embedder.json", "embedder.safetensors"}
    assert (loaded.get_params(), loaded.losses_) == (trained.get_params(), trained.losses_)
    np.testing.assert_array_equal(loaded.transform(graphs), trained.transform(graphs))
    assert all(map(nx.utils.graphs_equal, loaded.sample(2), trained.sample(2)))


def test_options_set_after_fitting_are_not_saved_as_the_models(tmp_path):
    GraphEmbedder(epochs=0).fit(nx.path_graph(3)).set_params(variant="paper").save(tmp_path)
    assert GraphEmbedder.load(tmp_path).variant == "default"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99, .* Upgrade cotgraph"),
        ({"kind": "other"}, "not a saved model"),
        ({"sha256": "0"}, "embedder.safetensors is missing or damaged"),
        ({"architecture": "paper"}, "does not describe the weights"),
    ],
)
def test_a_model_that_cannot_be_read_says_why(saved, change, message):
    file = saved / "embedder.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(CotgraphError, match=message):
        GraphEmbedder.load(saved)


@pytest.mark.parametrize("name", ["embedder.json", "embedder.safetensors"])
def test_saving_spares_a_file_that_only_shares_the_name(trained, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CotgraphError, match=name):
        trained.save(tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_full_disk_leaves_the_earlier_model(saved, monkeypatch):
    before = contents(saved)
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        write_bytes(path, content[:10_000])
        if len(content) > 10_000:
            raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(CotgraphError, match="No space"):
        GraphEmbedder(epochs=0).fit(nx.path_graph(3)).save(saved)
    assert contents(saved) == before


def test_a_killed_save_leaves_the_old_model_or_the_new_one(trained, saved):
    new = GraphEmbedder(epochs=0).fit(nx.path_graph(3))
    epochs = []
    for _ in killed_at_every_write(saved, lambda: new.save(saved)):
        epochs.append(GraphEmbedder.load(saved).epochs)
        new.save(saved)
        assert GraphEmbedder.load(saved).epochs == 0
    assert (epochs[0], epochs[-1]) == (trained.epochs, 0)


def test_interrupted_training_resumes_to_the_same_weights(tmp_path, monkeypatch):
    graphs, checkpoint = rings_and_cliques(20), tmp_path / "checkpoint"
    model = GraphEmbedder(epochs=4, device="cpu")
    expected = model.fit_transform(graphs)
    step, steps = Trainer._step, []

    def step_until_interrupted(*arguments):
        steps.append(step(*arguments))
        if len(steps) == 5:  # two batches an epoch, so in the middle of the third
            raise KeyboardInterrupt
        return steps[-1]

    monkeypatch.setattr(Trainer, "_step", step_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(graphs, checkpoint=checkpoint)
    np.testing.assert_array_equal(model.fit_transform(graphs, checkpoint=checkpoint), expected)
    assert len(steps) == 5 + 4


def test_a_checkpoint_of_other_work_is_refused_and_kept(saved, tmp_path):
    graphs, checkpoint = rings_and_cliques(4), tmp_path / "checkpoint"
    GraphEmbedder(epochs=1).fit(graphs, checkpoint=checkpoint)
    for options, collection in [({"seed": 1}, graphs), ({}, graphs[::-1])]:
        with pytest.raises(CotgraphError, match="other graphs or with other settings"):
            GraphEmbedder(epochs=1, **options).fit(collection, checkpoint=checkpoint)
    shutil.copy(saved / "embedder.json", checkpoint)
    with pytest.raises(CotgraphError, match="not a checkpoint"):
        GraphEmbedder(epochs=1).fit(graphs, checkpoint=checkpoint)
    assert checkpoint.read_bytes() == (saved / "embedder.json").read_bytes()
