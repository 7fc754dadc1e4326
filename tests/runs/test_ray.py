import json
import os
import secrets
import shutil
import subprocess
import sys

import numpy as np
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.runs.vectors import planning
from tests.runs.on_a_cluster import shards
from tests.tiny import make_traces, write_jsonl

# A process namespace too, so that the whole cluster ends with the script.
ISOLATED = [
    "unshare",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
    "sh",
    "-c",
    'ip link set lo up && "$@"',
    "sh",
]


def test_a_run_begun_locally_finishes_on_two_nodes_despite_a_killed_worker(
    tmp_path, tiny_model, monkeypatch
):
    if (
        not shutil.which("unshare")
        or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode
    ):
        pytest.skip(
            "a cluster is started only in a network namespace, which needs root and iproute2"
        )
    monkeypatch.setattr(planning, "SHARD_TOKENS", 2000)
    traces = write_jsonl(tmp_path / "t.jsonl", make_traces(300))
    local = cotgraph.analyze(traces, out=tmp_path / "local", model=tiny_model, k=8)
    begun = tmp_path / "begun"
    shutil.copytree(local.folder / "vectors", begun / "vectors")
    for shard in sorted(begun.glob("vectors/*/*.safetensors"))[3:]:
        shard.unlink()
    first_three = shards(begun)
    (tmp_path / "hidden").mkdir()

    ended = subprocess.run(
        [
            *ISOLATED,
            sys.executable,
            "-m",
            "tests.runs.on_a_cluster",
            traces,
            tiny_model,
            begun,
            tmp_path / "hidden",
        ],
        env=os.environ
        | {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
        },
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert ended.returncode == 0, ended.stdout + ended.stderr
    record = json.loads((tmp_path / "record.json").read_text())
    np.testing.assert_allclose(cotgraph.open_run(begun).vectors(), local.vectors(), atol=1e-4)
    assert record["actors"] == 2
    assert first_three.items() < record["at_the_kill"].items() < shards(begun).items()
    assert "every machine mounts at the same path" in record["unshared"]


@pytest.mark.parametrize("address", ["local", "stopped"])
def test_a_cluster_is_only_ever_joined(
    tmp_path, tiny_model, trace_files, mock_server, monkeypatch, address
):
    monkeypatch.setattr("ray.init", lambda **_: pytest.fail("ray.init was reached"))
    mock_server.stop()
    address = mock_server.address.removeprefix("http://") if address == "stopped" else address
    with pytest.raises(CotgraphError, match=r"running cluster|No Ray cluster answers"):
        cotgraph.analyze(trace_files, out=tmp_path, model=tiny_model, ray_address=address)
