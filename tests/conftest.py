import gc
import shutil

import pytest

import cotgraph
from cotgraph.models.hub import allow_only_downloads
from tests.mock_server import MockServer
from tests.tiny import make_traces, save_causal, write_jsonl

allow_only_downloads()  # Some tests make TRL's trainers themselves.
# Imports make a million lasting objects, which the collector would go over again and again.
gc.set_threshold(50_000)

# Left to the end, each would keep one core busy while the others wait.
LONGEST_FIRST = ("tests/runs/test_ray.py", "tests/training/", "tests/reporting/", "tests/runs/")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in LONGEST_FIRST])
    gc.freeze()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return save_causal(tmp_path_factory.mktemp("tiny-llama"))


@pytest.fixture(scope="session")
def trace_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    return [
        write_jsonl(folder / "base.jsonl", make_traces(30, lines=5, seed=1)),
        write_jsonl(folder / "reasoning.jsonl", make_traces(30, lines=14, seed=2)),
    ]


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, tiny_model, trace_files):
    """Shared by many tests, so copy it before changing it."""
    out = tmp_path_factory.mktemp("runs") / "tiny"
    return cotgraph.analyze(*trace_files, out=out, model=tiny_model, depth=[0.5, 1], k=[8, 12])


@pytest.fixture
def run_copy(tmp_path, tiny_run):
    return cotgraph.open_run(shutil.copytree(tiny_run.folder, tmp_path / "copy"))


@pytest.fixture
def mock_server():
    server = MockServer()
    yield server
    server.stop()
