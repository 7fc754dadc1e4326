"""The hub is a mock on loopback here, or nothing at all."""

import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

import cotgraph
from cotgraph import CotgraphError

COMMIT = "1" * 40


@pytest.fixture
def hub(mock_server, tmp_path, monkeypatch):
    address = mock_server.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", mock_server.address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return mock_server


@pytest.mark.parametrize("trouble", ["is down", "fails"])
def test_a_cached_model_needs_no_hub(tmp_path, hub, tiny_model, trace_files, trouble):
    cached = Path(constants.HF_HUB_CACHE, "models--some--model")
    shutil.copytree(tiny_model, cached / "snapshots" / COMMIT)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(COMMIT)
    hub.respond = lambda request: (503, {})
    if trouble == "is down":
        hub.stop()

    run = cotgraph.analyze(trace_files[0], out=tmp_path / "run", model="some/model", k=4)

    assert COMMIT in (run.folder / "run.json").read_text()
    assert {request["path"] for request in hub.requests} <= {"/some/model/resolve/main/config.json"}
    assert not constants.HF_HUB_OFFLINE


@pytest.mark.parametrize("trouble", ["is down", "lacks it"])
def test_a_model_that_the_hub_cannot_give(tmp_path, hub, trace_files, trouble):
    hub.respond = lambda request: (404, {})
    if trouble == "is down":
        hub.stop()
    with pytest.raises(CotgraphError, match=r"Cannot load the model no/such(?s:.*)the connection"):
        cotgraph.analyze(trace_files[0], out=tmp_path / "run", model="no/such")
    assert bool(hub.requests) == (trouble == "lacks it")
