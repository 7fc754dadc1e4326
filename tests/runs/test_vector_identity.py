"""Which stored vectors serve an analysis: by precision, window and layout."""

import json

import numpy as np
import pandas as pd
import pytest
from transformers import AutoTokenizer

import cotgraph
from cotgraph import CotgraphError
from cotgraph.observer.interface import ObservedTrace
from cotgraph.runs import preparing
from cotgraph.runs.stored import RunFolder
from cotgraph.runs.vectors import planning, worker
from cotgraph.runs.vectors.worker import Worker
from cotgraph.text.steps import split_steps
from tests.released.project import copy_project
from tests.tiny import make_traces, save_sentence_encoder

TRACES = pd.DataFrame(make_traces(6, lines=3) + make_traces(2, lines=30, seed=1))
MORE = pd.DataFrame(make_traces(1, seed=9, group="more"))

pytestmark = pytest.mark.usefixtures("quick_report")


@pytest.fixture
def analyze(tmp_path, tiny_model):
    return lambda *more, out="run", **options: cotgraph.analyze(
        TRACES, *more, out=tmp_path / out, **{"model": tiny_model, "k": 3} | options
    )


@pytest.fixture
def machine(monkeypatch):
    """Moves to a machine whose fastest precision is the given one."""

    def move(fastest):
        monkeypatch.setattr(worker, "has_bfloat16", lambda device: fastest == "bfloat16")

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
    caplog.clear()
    cotgraph.Scorer(run).score("One.", metrics="nodes")
    assert "reading in bfloat16, as this run does" in caplog.text
    with pytest.raises(CotgraphError, match=r"means nothing here.*`precision` bfloat16"):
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
    folder = copy_project(1, tmp_path / "project") / "run"
    run = cotgraph.analyze(folder, MORE, out=folder, precision=asked, depth=1)
    assert (recorded(run), len(traces_read)) == ("float32", 1)
    assert RunFolder(folder).setup.bare_prompts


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


LAYOUTS = {
    "think": "<think>\n{}\n</think>",
    "glued": "<think>{}</think>",
    "sky": "<|begin_of_thought|>\n\n{}\n\n<|end_of_thought|>\n",
}


@pytest.mark.parametrize("observer", ["causal", "sentence"])
@pytest.mark.parametrize("split", ["lines", "sentences"])
def test_layout_changes_no_vector_unless_it_is_kept(tmp_path, tiny_model, observer, split):
    texts = {name: TRACES["text"].map(layout.format) for name, layout in LAYOUTS.items()}
    for name, line_break in {"blank": "\n\n", "windows": "\r\n", "indented": " \n\t"}.items():
        texts[name] = TRACES["text"].str.replace("\n", line_break)
    tables = [TRACES.assign(text=text, group=name) for name, text in texts.items()]
    traces = pd.concat([TRACES.assign(group="plain"), *tables])
    model = tiny_model if observer == "causal" else save_sentence_encoder(tmp_path / "encoder")

    def vectors(**options):
        run = cotgraph.analyze(traces, out=tmp_path / "run", model=model, split=split, **options)
        return np.split(run.vectors(), 1 + len(texts))

    plain, *others = vectors()
    assert all((other == plain).all() for other in others)
    if observer == "causal":
        plain, *others = vectors(layout="keep")
        assert not any(np.allclose(other, plain, atol=0.01) for other in others)


def test_a_tools_result_is_context_and_no_step():
    text = "<think>I ask.\n\n<tool_response>\r\n41 </tool_response>\nSo 42.</think>"
    trace = ObservedTrace("Q?\r\n", text, split_steps(text)).without_layout()
    assert (trace.question, trace.text) == ("Q?", "I ask.\n41\nSo 42.")
    assert trace.steps() == ["I ask.", "So 42."]


def test_only_the_default_observer_has_a_short_window_and_a_run_keeps_its_window(
    tmp_path, tiny_model, analyze, monkeypatch
):
    def window(**options):
        return RunFolder(analyze(**options).folder).setup.window

    assert window(out="named") == 2048
    monkeypatch.setattr(preparing, "DEFAULT_OBSERVER", tiny_model)
    assert (window(), window(window=2000), window()) == (1024, 2000, 2000)
