"""No command deletes, replaces or cuts what it did not make, or cannot make again."""

import re
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.analysis import demo as demonstrating
from tests.killing import contents, interrupted_at_every_write, killed_at_every_write
from tests.tiny import make_traces


def frame(seed, **fields):
    return pd.DataFrame(make_traces(6, seed=seed, **fields))


@pytest.fixture
def small_run(tmp_path, tiny_model, quick_report):
    traces = pd.concat([frame(1, group="a"), frame(2, group="b")])
    return cotgraph.analyze(traces, out=tmp_path / "run", model=tiny_model, depth=0.5, k=4, seed=3)


@pytest.mark.parametrize("source", ["run", "run/traces.parquet", "link.parquet"])
def test_a_runs_own_traces_are_not_cut_in_place(small_run, tmp_path, source):
    (tmp_path / "link.parquet").symlink_to(small_run.folder / "traces.parquet")
    before = contents(small_run.folder)
    with pytest.raises(CotgraphError, match="both a source and `out`"):
        cotgraph.analyze(tmp_path / source, limit=5, out=small_run)
    assert contents(small_run.folder) == before


def test_the_demo_replaces_only_a_demo(small_run, tmp_path, tiny_model, monkeypatch):
    monkeypatch.setattr(demonstrating, "analyze", partial(cotgraph.analyze, model=tiny_model))
    before = contents(small_run.folder)
    with pytest.raises(CotgraphError, match="your own traces"):
        cotgraph.demo(small_run)
    assert contents(small_run.folder) == before

    other_samples = frame(1, provenance=demonstrating.PROVENANCE)
    cotgraph.analyze(other_samples, out=tmp_path / "demo", model=tiny_model)
    assert set(cotgraph.demo(tmp_path / "demo").traces["provenance"]) == {demonstrating.PROVENANCE}


def test_traces_that_an_analysis_leaves_out_are_kept_and_can_come_back(small_run, caplog):
    first = small_run.traces
    second = cotgraph.analyze(frame(3, group="c"), out=small_run)
    assert set(second.traces["group"]) == {"c"}
    (kept,) = second.folder.glob("dropped/*")
    assert str(kept) in caplog.text
    pd.testing.assert_frame_equal(pd.read_parquet(kept), first)

    both = cotgraph.analyze(second, kept, out=second)
    assert both.traces["trace_id"].tolist() == [*second.traces["trace_id"], *first["trace_id"]]


def test_empty_attempts_are_stored_and_kept_too(small_run):
    empty = pd.DataFrame({"question": ["Why?", "How?"], "text": [" ", "So."], "group": "a"})
    run = cotgraph.analyze(small_run, empty, out=small_run)
    assert pd.read_parquet(run.folder / "empty.parquet")["question"].tolist() == ["Why?"]
    cotgraph.analyze(run.traces, out=run)
    assert not (run.folder / "empty.parquet").exists()
    assert pd.read_parquet(run.folder / "dropped")["question"].tolist() == ["Why?"]


def test_a_damaged_table_of_traces_is_kept_too(small_run):
    (small_run.folder / "traces.parquet").write_bytes(b"half a table")
    cotgraph.analyze(frame(3), out=small_run)
    assert list(contents(small_run.folder / "dropped").values()) == [b"half a table"]


def test_a_users_files_in_a_run_are_left_alone(small_run):
    mine = ["codebook-layer2-k4-mine.safetensors", ".notes.draft", "refits/a.safetensors"]
    mine += ["embedding/mine.checkpoint", "text/notes.txt"]
    for name in mine:
        (small_run.folder / name).parent.mkdir(exist_ok=True)
        (small_run.folder / name).write_text("mine")
    cotgraph.embed(cotgraph.analyze(small_run, out=small_run, k=3), epochs=0)
    assert all((small_run.folder / name).read_text() == "mine" for name in mine)


def seen_in(folder):
    """All that a user can get from the run."""
    run = cotgraph.open_run(folder)
    tables = (run.traces, run.steps, run.sentences, run.metrics, run.stored_comparison)
    arrays = (run.vectors(), run.centroids(), run.nodes())
    found = [table if table is None else table.to_json() for table in tables]
    return [*found, *(array.tobytes() for array in arrays), run.report.read_bytes()]


def interrupted_in_the_swap(folder, command):
    return interrupted_at_every_write(folder, command, re.compile(r"/\.swap(-draft$|/)").search)


@pytest.mark.parametrize("stopped", [killed_at_every_write, interrupted_in_the_swap])
def test_a_stopped_analysis_leaves_the_old_run_or_the_new_one(small_run, stopped):
    folder, old_traces = small_run.folder, small_run.traces
    command = partial(cotgraph.analyze, frame(3), out=folder, k=3)
    finished = shutil.copytree(folder, folder.with_name("finished"))
    old, new = seen_in(folder), seen_in(command(out=finished))
    outcomes = []
    for _ in stopped(folder, command):
        outcomes.append([old, new].index(seen_in(folder)))
        assert seen_in(command()) == new  # So it has kept its observer, depth and seed.
        pd.testing.assert_frame_equal(pd.read_parquet(folder / "dropped"), old_traces)
        assert contents(folder).keys() == contents(finished).keys()
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_a_first_analysis_that_is_killed_finishes_later(tmp_path, tiny_model, quick_report):
    command = partial(cotgraph.analyze, frame(1), out=tmp_path / "run", model=tiny_model, k=3)
    whole = seen_in(command(out=tmp_path / "whole"))
    for _ in killed_at_every_write(tmp_path / "run", command):
        assert seen_in(command()) == whole


@pytest.mark.parametrize("earlier", [False, True])
def test_a_killed_embedding_never_mixes_two_and_finishes_later(small_run, earlier):
    folder = small_run.folder
    command = partial(cotgraph.embed, folder, epochs=1)

    def stored():
        return {
            name: data for name, data in contents(folder).items() if "embedding/model/e" in name
        }

    wholes = []
    for seed in [0, 1] if earlier else [0]:
        command(seed=seed)
        wholes.append((stored(), cotgraph.open_run(folder).embeddings()))
    if not earlier:
        shutil.rmtree(folder / "embedding")
    for _ in killed_at_every_write(folder, command):
        if (folder / "embedding/traces.safetensors").exists():
            (vectors,) = [vectors for model, vectors in wholes if model == stored()]
            np.testing.assert_array_equal(cotgraph.open_run(folder).embeddings(), vectors)
        command()
        np.testing.assert_array_equal(cotgraph.open_run(folder).embeddings(), wholes[0][1])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: cotgraph.analyze(frame(1), out=None), "out must be a path, not None"),
        (lambda: cotgraph.demo(None), "out must be a path"),
        (lambda: cotgraph.open_run(frame(1)), "which `analyze` makes.*not a DataFrame"),
        (lambda: cotgraph.open_run(None), "must be a path"),
        (lambda: cotgraph.embed(3), "must be a path"),
    ],
)
def test_what_is_no_path_is_explained(call, words):
    with pytest.raises(CotgraphError, match=words):
        call()
