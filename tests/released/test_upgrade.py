"""An older run is upgraded as it is opened: under a kill, and where it cannot be written."""

import json

import numpy as np
import pandas as pd
import pytest
from transformers import AutoTokenizer

import cotgraph
from cotgraph import CotgraphError
from cotgraph.hashing import digest
from cotgraph.runs import folder as run_folder
from cotgraph.runs.vectors import shards
from tests.killing import killed_at_every_write
from tests.released.project import hashes
from tests.released.test_project import assert_is_the_released_run, expected
from tests.tiny import make_traces, save_sentence_encoder


def stored_format(folder):
    return json.loads((folder / "run.json").read_text())["format"]


def test_a_run_that_cannot_be_written_is_upgraded_in_memory(project, monkeypatch):
    def refuse(*_):
        raise CotgraphError("Cannot write: Read-only file system.")

    before = hashes(project / "run")
    with monkeypatch.context() as patch:  # Permissions would not stop a test that runs as root.
        patch.setattr(run_folder, "exclusive", refuse)
        in_memory = cotgraph.open_run("run")
        assert_is_the_released_run(in_memory)
        tables = [in_memory.steps, in_memory.sentences, in_memory.metrics]
    assert hashes(project / "run") == before

    assert len(cotgraph.open_run("run").steps)
    assert stored_format(project / "run") == 3
    on_disk = cotgraph.open_run("run")
    for table, stored in zip(
        tables, [on_disk.steps, on_disk.sentences, on_disk.metrics], strict=True
    ):
        pd.testing.assert_frame_equal(table, stored)


@pytest.mark.parametrize("project", [1], indirect=True)
def test_an_upgrade_that_is_killed_loses_nothing(project):
    folder, before = project / "run", hashes(project / "run")

    def upgrade():
        return cotgraph.open_run(folder).metrics

    for _ in killed_at_every_write(folder, upgrade):
        assert upgrade()["cycle_count"].equals(expected("metrics")["cycle_count"])
        with run_folder.locked(folder):
            assert before.items() <= (hashes(folder) | hashes(folder / "format-1")).items()


def test_an_unfinished_run_resumes_with_its_vectors(project, tokens_read):
    manifest = json.loads((project / "run/run.json").read_text())
    (project / "run/run.json").write_text(json.dumps(manifest | {"analysis": None}))
    run = cotgraph.analyze("base.jsonl", out="run", model="observer", depth=1, k=3)
    assert (len(run.traces), tokens_read) == (24, [])


def test_cut_steps_and_cut_themes_of_format_1_are_mended(tmp_path, tokens_read):
    """The fixtures have no sentence observer, so a run is turned back into format 1 here."""
    model, folder = save_sentence_encoder(tmp_path / "encoder"), tmp_path / "run"
    traces = pd.DataFrame([*make_traces(4), {"text": "Wait. " * 50}])
    steps = cotgraph.analyze(traces, out=folder, model=model, k=2, layout="keep").steps
    manifest = json.loads((folder / "run.json").read_text())
    analysis, spec = manifest["analysis"], manifest["analysis"]["observer"]
    old = digest(spec["revision"], "lines", spec["context"])
    (folder / "vectors" / analysis["vectors"]).rename(folder / "vectors" / old)
    analysis["vectors"] = old
    (folder / "run.json").write_text(json.dumps(manifest | {"format": 1, "observers": {}}))
    steps.assign(tokens=steps["tokens"].clip(upper=24)).to_parquet(folder / "steps.parquet")
    for path in folder.glob("vectors/*/*.safetensors"):
        arrays = shards.read_shard(path, [*shards.STEP_FACTS, "layer-2"])
        shards.write_shard(path, arrays | {"tokens": arrays["tokens"].clip(max=24)})
    (folder / "themes.json").write_text('{"key": {"theme": "Sums \\ud83d", "model": "m"}}')
    tokens_read.clear()

    whole = len(AutoTokenizer.from_pretrained(model).encode(("Wait. " * 50).strip()))
    assert cotgraph.open_run(folder).steps["tokens"].iloc[-1] == whole > 24
    assert json.loads((folder / "themes.json").read_text())["key"]["theme"] == "Sums "
    np.testing.assert_array_equal(
        cotgraph.analyze(traces, out=folder).steps["tokens"], steps["tokens"]
    )
    assert not tokens_read
