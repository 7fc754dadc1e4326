import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import cotgraph
from cotgraph import CotgraphError
from cotgraph.runs.vectors import planning
from tests.tiny import make_traces


@pytest.fixture
def analyze(tiny_model, trace_files, monkeypatch, quick_report):
    monkeypatch.setattr(planning, "SHARD_TOKENS", 2000)
    return lambda out, **options: cotgraph.analyze(
        trace_files, out=out, **{"model": tiny_model, "k": 8} | options
    )


def shards_of(folder):
    return {
        path: path.stat().st_mtime_ns for path in sorted(folder.glob("vectors/*/*.safetensors"))
    }


@pytest.mark.parametrize(
    ("signal", "stage", "call", "finished"),
    [
        ("SIGKILL", "cotgraph.runs.vectors.worker.write_shard", 3, 2),
        ("SIGINT", "cotgraph.observer.causal.tokenize", 3, 2),
        ("SIGINT", "cotgraph.analysis.analyze.topic_note", 1, None),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_floats(
    tmp_path, analyze, tiny_model, trace_files, signal, stage, call, finished
):
    """With real signals. test_nothing_lost.py has a kill at every write."""
    out = tmp_path / "run"
    command = ["analyze", *trace_files, "--out", out, "--model", tiny_model, "--k", "8"]
    script = Path(__file__).with_name("interrupted.py")
    ended = subprocess.run(
        [sys.executable, script, signal, stage, str(call), *command], capture_output=True, text=True
    )
    assert ended.returncode == {"SIGKILL": -9, "SIGINT": 130}[signal], ended.stderr
    assert "Traceback" not in ended.stderr
    kept = shards_of(out)

    resumed, whole = analyze(out), analyze(tmp_path / "whole")

    assert len(kept) == (len(shards_of(whole.folder)) if finished is None else finished)
    assert kept.items() <= shards_of(out).items()
    assert not [*out.rglob("*.draft"), *out.glob(".swap*")]
    np.testing.assert_array_equal(resumed.vectors(), whole.vectors())
    pd.testing.assert_frame_equal(resumed.metrics, whole.metrics, check_exact=True)


@pytest.mark.parametrize("harm", ["missing", "cut short", "one bit"])
def test_a_harmed_shard_is_redone_with_a_notice(tmp_path, analyze, caplog, harm):
    run = analyze(tmp_path)
    vectors, before = run.vectors(), shards_of(tmp_path)
    shard, _ = before.popitem()
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.unlink()
    if harm != "missing":
        shard.write_bytes(content if harm == "one bit" else content[:100])
    with pytest.raises(CotgraphError, match="analyze"):
        run.vectors()

    np.testing.assert_array_equal(analyze(tmp_path).vectors(), vectors)

    assert f"{shard.name} is {'missing' if harm == 'missing' else 'damaged'}" in caplog.text
    assert before.items() < shards_of(tmp_path).items()


def test_a_full_disk_keeps_the_run_whole(tmp_path, analyze):
    def mount(options):
        return subprocess.run(
            ["mount", "-t", "tmpfs", "-o", options, "tmpfs", tmp_path], capture_output=True
        )

    if sys.platform != "linux" or mount("size=16m").returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    try:
        before = analyze(tmp_path / "run").metrics
        (tmp_path / "ballast").write_bytes(bytes(shutil.disk_usage(tmp_path).free - 50_000))
        with pytest.raises(CotgraphError, match=r"Cannot write .*No space left"):
            analyze(tmp_path / "run", depth=[0.25, 0.9])
        pd.testing.assert_frame_equal(cotgraph.open_run(tmp_path / "run").metrics, before)
        (tmp_path / "ballast").unlink()
        assert len(analyze(tmp_path / "run", depth=[0.25, 0.9]).metrics) == 2 * len(before)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_second_command_is_told_and_the_run_stays_whole(tmp_path, analyze):
    before = analyze(tmp_path).metrics
    holder = (
        "import sys, pathlib; from cotgraph.runs.folder import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", holder, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        first.stdout.readline()
        for second in (lambda: analyze(tmp_path, k=5), lambda: cotgraph.report(tmp_path)):
            with pytest.raises(CotgraphError, match="Another command"):
                second()
        first.kill()
    pd.testing.assert_frame_equal(analyze(tmp_path).metrics, before)


def test_states_that_are_not_finite_name_the_trace(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    model = AutoModelForCausalLM.from_pretrained(folder)
    with torch.no_grad():
        model.get_input_embeddings().weight[AutoTokenizer.from_pretrained(folder).encode("#")] = (
            torch.inf
        )
    model.save_pretrained(folder)
    traces = cotgraph.read_traces(
        pd.DataFrame([*make_traces(3), {"text": "Step #1"}, *make_traces(3, seed=1)])
    )
    with pytest.raises(
        CotgraphError, match=rf"trace {traces['trace_id'][3]}, .*`precision` float32"
    ):
        cotgraph.analyze(traces, out=tmp_path / "run", model=folder)


def test_a_folder_that_is_no_model(tmp_path, analyze):
    with pytest.raises(CotgraphError, match="Cannot load the model"):
        analyze(tmp_path / "run", model=str(tmp_path / "no" / "such"))
    assert len(analyze(tmp_path / "run").traces) == 60  # The text's report is not in the way.


def test_a_bad_row_stops_the_job_before_any_model_loads(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"text": "A"}\n{')
    with pytest.raises(CotgraphError, match="line 2"):
        cotgraph.analyze(tmp_path / "t.jsonl", out=tmp_path / "run", model=str(tmp_path / "absent"))


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "vectors/mine.npy"])
def test_a_folder_that_is_no_run_is_left_alone(tmp_path, analyze, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(CotgraphError, match="is not a run"):
        analyze(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]


def test_a_newer_format_is_refused(tmp_path, analyze):
    (tmp_path / "run.json").write_text(json.dumps({"product": "cotgraph", "format": 4}))
    for use in (cotgraph.open_run, analyze):
        with pytest.raises(CotgraphError, match=r"format 4.*Upgrade"):
            use(tmp_path)
