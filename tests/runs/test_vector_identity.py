"""Which stored vectors serve an analysis: by precision, by window and by a shard's age."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoTokenizer

import cotgraph
from cotgraph import CotgraphError
from cotgraph.observer import precision
from cotgraph.runs.preparing import observer_of
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors import identity, planning, shards
from cotgraph.runs.vectors.worker import Worker
from tests.released.project import copy_project, hashes
from tests.tiny import make_traces, save_sentence_encoder

TRACES = pd.DataFrame(make_traces(6, lines=3) + make_traces(2, lines=30, seed=1))
MORE = pd.DataFrame(make_traces(1, seed=9, group="more"))


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("cotgraph.analysis.analyze.refresh_report", lambda run: None)


@pytest.fixture
def analyze(tmp_path, tiny_model):
    return lambda *more, out="run", **options: cotgraph.analyze(
        TRACES, *more, out=tmp_path / out, **{"model": tiny_model, "k": 3} | options
    )


@pytest.fixture
def machine(monkeypatch):
    """Moves to a machine whose fastest precision is the given one."""

    def move(fastest):
        monkeypatch.setattr(identity, "fastest_precision", lambda device: fastest)
        if fastest == "float32":
            monkeypatch.setattr(precision, "fastest_precision", lambda device: fastest)

    return move


def recorded(run):
    return json.loads((run.folder / "run.json").read_text())["analysis"]["precision"]


def interrupt(monkeypatch, analyze, shards, **options):
    done, read = [], Worker.read

    def read_a_few(worker, job, on_batch=None):
        if len(done) == shards:
            raise KeyboardInterrupt
        done.append(job.trace_ids)
        read(worker, job, on_batch)

    with monkeypatch.context() as patch:
        patch.setattr(planning, "SHARD_TOKENS", 150)
        patch.setattr(Worker, "read", read_a_few)
        with pytest.raises(KeyboardInterrupt):
            analyze(**options)
    return {trace_id for job in done for trace_id in job}


def test_a_run_its_borrower_and_its_scorer_keep_its_precision_on_another_machine(
    analyze, machine, traces_read, caplog
):
    machine("bfloat16")
    first = analyze()
    assert recorded(first) == "bfloat16"
    machine("float32")
    traces_read.clear()
    caplog.clear()

    run = analyze(MORE, precision="auto")
    assert (recorded(run), len(traces_read)) == ("bfloat16", 1)
    assert "no bfloat16 instructions" in caplog.text
    assert recorded(analyze(out="borrower", codebook=run)) == "bfloat16"
    observer = observer_of(RunFolder(run.folder).analysis, "cpu", False)
    assert observer.network.blocks[0].dtype == torch.bfloat16
    with pytest.raises(CotgraphError, match=r"means nothing here.*--precision bfloat16"):
        analyze(out="refused", codebook=run, precision="float32")


def test_two_precisions_never_mix_and_neither_is_dropped(analyze, traces_read, caplog):
    quick = analyze(precision="bfloat16").vectors()
    exact = analyze(precision="float32").vectors()
    assert "--precision bfloat16" in caplog.text
    assert not (exact == quick).all(axis=1).any()
    np.testing.assert_array_equal(analyze().vectors(), exact)
    np.testing.assert_array_equal(analyze(precision="bfloat16").vectors(), quick)
    assert len(traces_read) == 2 * len(TRACES)


def test_an_interrupted_run_resumes_in_its_precision(analyze, machine, monkeypatch, traces_read):
    machine("float32")
    assert interrupt(monkeypatch, analyze, shards=1)
    machine("bfloat16")
    assert (recorded(analyze()), len(traces_read)) == ("float32", len(TRACES))


@pytest.mark.parametrize("asked", ["auto", "float32"])
def test_a_run_of_format_1_stays_in_float32(tmp_path, machine, traces_read, asked):
    machine("bfloat16")
    folder = copy_project(tmp_path / "project") / "run"
    run = cotgraph.analyze(folder, MORE, out=folder, precision=asked, depth=1)
    assert (recorded(run), len(traces_read)) == ("float32", 1)
    assert RunFolder(folder).analysis.as_in_format_1


@pytest.mark.parametrize("finished", [False, True])
def test_a_lower_window_reads_only_the_traces_that_it_cuts(
    analyze, tiny_model, monkeypatch, traces_read, finished
):
    encode = AutoTokenizer.from_pretrained(tiny_model).encode
    lengths = np.array([len(encode(f"{row.question}\n{row.text}")) for row in TRACES.itertuples()])
    window = int(np.sort(lengths)[4])  # One trace fills it exactly.
    whole = analyze(out="whole", window=window, precision="float32")
    stored = set(whole.traces["trace_id"])
    if finished:
        analyze(window=1000, precision="float32")
    else:
        stored = interrupt(monkeypatch, analyze, shards=2, precision="float32")
    traces_read.clear()

    run = analyze(window=window)

    kept = stored & set(run.traces["trace_id"][lengths <= window])
    assert kept
    assert {trace_id for trace_id, _ in traces_read} == set(run.traces["trace_id"]) - kept
    np.testing.assert_allclose(run.vectors(), whole.vectors(), atol=1e-3)
    pd.testing.assert_frame_equal(run.steps, whole.steps)


def test_a_sentence_encoders_new_prompt_gives_new_vectors(tmp_path, analyze, caplog):
    model = save_sentence_encoder(tmp_path / "encoder")
    before = analyze(model=model).vectors()
    settings = {"prompts": {"query": "Read: "}, "default_prompt_name": "query"}
    (tmp_path / "encoder/config_sentence_transformers.json").write_text(json.dumps(settings))
    assert not np.allclose(analyze(model=model).vectors(), before, atol=0.01)
    assert "have changed" in caplog.text


def test_a_shard_that_lacks_a_newer_fact_is_not_damaged(analyze, monkeypatch, traces_read, caplog):
    folder = analyze().folder
    before = hashes(folder / "vectors")
    traces_read.clear()
    monkeypatch.setitem(shards.STEP_FACTS, "newer", np.int32(-1))
    assert set(analyze().steps["newer"]) == {-1}
    assert (traces_read, hashes(folder / "vectors")) == ([], before)
    assert "damaged" not in caplog.text


def test_a_fact_whose_name_is_harmed_is_damage_all_the_same(tmp_path):
    path = tmp_path / "shard.safetensors"
    shards.write_shard(path, {"steps": np.array([2]), "tokens": np.array([3, 4])})
    path.write_bytes(path.read_bytes().replace(b"tokens", b"tokenz", 1))
    with pytest.raises(shards.DamagedShardError):
        shards.read_shard(path, ["tokens"])


def test_the_cut_steps_of_an_older_shard_are_counted_whole(tmp_path, analyze, traces_read):
    model, long = (
        save_sentence_encoder(tmp_path / "encoder"),
        pd.DataFrame({"text": ["Wait. " * 50]}),
    )
    steps = analyze(long, model=model).steps
    for path in tmp_path.glob("run/vectors/*/*.safetensors"):
        arrays = shards.read_shard(path, [*shards.STEP_FACTS, "layer-2"])
        shards.write_shard(path, arrays | {"tokens": arrays["tokens"].clip(max=24)})
    traces_read.clear()
    pd.testing.assert_frame_equal(analyze(long, model=model).steps, steps)
    assert (traces_read, steps["tokens"].max() > 100) == ([], True)
