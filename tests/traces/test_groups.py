"""Groups are named after their files, and two models never share one."""

import shutil

import pandas as pd
import pytest

import cotgraph
from cotgraph import read_traces
from cotgraph.analysis import analyze as analyzing
from cotgraph.comparison.series import find_series
from cotgraph.runs.trace_set import open_trace_set
from tests.tiny import make_traces, write_jsonl


def sizes(run):
    return run.traces.groupby("group", sort=False).size().to_dict()


@pytest.fixture
def analyze(tmp_path, tiny_model, monkeypatch):
    """In a folder where two models' files have one name, and with no report."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(analyzing, "write_report", lambda *_: None)
    for seed, model in enumerate(["base", "tuned"]):
        write_jsonl(tmp_path / model / "samples.jsonl", make_traces(4, seed=seed))
    return lambda *sources, out="run", **options: cotgraph.analyze(
        *sources, out=out, model=tiny_model, k=3, **options
    )


def test_groups_take_as_many_folders_as_tell_them_apart(tmp_path):
    names = ["a/x/out.jsonl", "b/x/out.jsonl", "y/out.jsonl", "y/solo.v2.jsonl"]
    names += ["twin.json", "twin.jsonl"]
    paths = [write_jsonl(tmp_path / name, make_traces(1)) for name in names]
    groups = read_traces(paths, paths[0])["group"].tolist()
    assert groups == ["a/x/out", "b/x/out", "y/out", "solo.v2", "twin.json", "twin.jsonl"]


def test_a_file_of_the_same_name_joins_a_run_as_a_group_of_its_own(analyze):
    analyze("base/samples.jsonl")
    both = {"samples": 4, "tuned/samples": 4}
    assert sizes(analyze("run", "tuned/samples.jsonl")) == both
    assert sizes(analyze("run", "tuned/samples.jsonl", "base/samples.jsonl")) == both
    moved = shutil.move("base", "moved")
    run = analyze("run", f"{moved}/samples.jsonl")
    assert sizes(run) == both
    origins = run.traces[["origin_file", "origin_row"]].to_numpy().tolist()
    assert origins == [[f"{m}/samples.jsonl", n] for m in ("tuned", moved) for n in (1, 2, 3, 4)]


def test_two_runs_with_a_name_in_common_give_two_groups(analyze):
    analyze("base/samples.jsonl", out="first")
    analyze("tuned/samples.jsonl", out="second")
    assert read_traces("first", "second")["group"].unique().tolist() == [
        "samples",
        "second/samples",
    ]
    assert len(read_traces("first", shutil.copytree("first", "copy"))) == 4
    assert sizes(analyze("first", "second", out="second")) == {"first/samples": 4, "samples": 4}


def test_dropped_traces_return_to_their_own_group(analyze):
    ids = set(analyze("base/samples.jsonl").traces["trace_id"])
    analyze("base/samples.jsonl", limit=1)
    assert set(analyze("run", "run/dropped").traces["trace_id"]) == ids


def test_dropped_traces_do_not_join_another_model_that_took_their_name(analyze):
    analyze("base/samples.jsonl")
    analyze("tuned/samples.jsonl")
    assert sizes(analyze("run/dropped", "run")) == {"run/samples": 4, "samples": 4}


def test_a_run_that_was_stopped_in_its_swap_is_read_as_the_new_one(analyze):
    run = analyze("base/samples.jsonl")
    (run.folder / ".swap").mkdir()
    run.traces[:2].to_parquet(run.folder / ".swap/traces.parquet")
    assert len(read_traces("run")) == len(read_traces("run/traces.parquet")) == 2


def test_a_run_keeps_its_empty_traces_and_its_pairing(analyze):
    hinted = [row | {"question": f"It is nine. {row['question']}"} for row in PLAIN]
    replies = ["Count.\nNine.", "Look.\nTen.", "Add.\nNine.", "Guess.\nSix.", ""]
    groups = [pd.DataFrame(rows).assign(text=replies, correct=True) for rows in (PLAIN, hinted)]
    again = open_trace_set([analyze(*groups).folder / "traces.parquet"])
    assert again.traces["question_id"].tolist() == list("0123") * 2
    assert again.empty[["question_id", "correct"]].to_numpy().tolist() == [["4", False]] * 2


def write_completions(folder, steps):
    (folder / "completions").mkdir(parents=True)
    for step in steps:
        rows = [
            {
                "step": step,
                "prompt": [{"role": "user", "content": trace["question"]}],
                "completion": [{"role": "assistant", "content": trace["text"]}],
                "advantage": 0.0,
            }
            for trace in make_traces(4, lines=step // 2, seed=step)
        ]
        pd.DataFrame(rows).to_parquet(folder / f"completions/completions_{step:05d}.parquet")
    return folder


def test_the_steps_of_one_training_are_named_alike(tmp_path):
    write_completions(tmp_path / "a", [10, 20])
    write_completions(tmp_path / "b", [10])
    # A checkpoint's own files are no traces, whatever they hold.
    write_jsonl(tmp_path / "a/checkpoint-10/tokenizer.json", [{"text": "A token"}])
    (tmp_path / "a/checkpoint-10/model.safetensors").touch()
    assert read_traces(tmp_path)["group"].unique().tolist() == [
        "a/completions/completions_00010",
        "a/completions/completions_00020",
        "b/completions/completions_00010",
    ]


def test_a_folder_of_logged_completions_is_a_curve_over_training(tmp_path):
    (series,) = find_series(read_traces(write_completions(tmp_path / "grpo", [10, 20, 100])))
    assert series.is_training
    assert list(series.places) == [10] * 4 + [20] * 4 + [100] * 4


def checkpoints(field, values):
    return pd.DataFrame([row | {field: value} for value in values for row in make_traces(3)])


@pytest.mark.parametrize(
    ("field", "values", "groups"),
    [
        ("global_step", [100, 20, 0], ["step-0", "step-20", "step-100"]),
        ("Checkpoint", [100, 50], ["checkpoint-50", "checkpoint-100"]),
        ("model_name", ["tuned", "base"], ["tuned", "base"]),
        ("model", ["only"], ["traces"]),
        ("num_steps", [1, 2], ["traces"]),
    ],
)
def test_one_file_is_grouped_by_its_step_or_model(field, values, groups):
    rows = checkpoints(field, values)
    assert cotgraph.read(rows)["groups"].map(set).tolist() == [set(groups)]
    assert open_trace_set([rows]).groups == groups
    assert cotgraph.score(rows)["group"].tolist() == read_traces(rows)["group"].tolist()
    assert read_traces(rows)[field].tolist() == rows[field].tolist()
    assert read_traces(rows, group_field="none")["group"].nunique() == 1


@pytest.mark.parametrize("field", ["condition", "persona"])
def test_another_field_that_looks_like_a_grouping_is_named(field, caplog):
    cotgraph.read(checkpoints(field, ["plain", "kind"]).assign(topic=["a", "b", "c"] * 2))
    assert f"add --group-field {field}." in caplog.text
    assert "topic" not in caplog.text


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["base", "checkpoint-100", "checkpoint-50"], ["base", "checkpoint-50", "checkpoint-100"]),
        (["step_500", "step_100"], ["step_500", "step_100"]),
        (["qwen-14b", "qwen-7b"], ["qwen-14b", "qwen-7b"]),
    ],
)
def test_a_globs_checkpoints_come_in_numeric_order(tmp_path, given, expected):
    files = [write_jsonl(tmp_path / name / "out.jsonl", make_traces(1)) for name in given]
    assert read_traces(files)["group"].tolist() == [f"{name}/out" for name in expected]


def test_a_folder_with_one_reply_in_each_file_is_one_group(tmp_path):
    for model in ("base", "tuned"):
        for number, row in enumerate(make_traces(5)):
            write_jsonl(tmp_path / model / f"{number}.json", [row])
        write_jsonl(tmp_path / model / "config.json", [{"temperature": 1}])
    assert read_traces(tmp_path)["group"].tolist() == ["base"] * 5 + ["tuned"] * 5
    assert read_traces(sorted(tmp_path.glob("base/*")))["group"].tolist() == ["base"] * 5


THINGS = ["red beads", "old coins", "green pears", "long nails", "small shells"]
PLAIN = [{"id": n, "question": f"Count the {things}."} for n, things in enumerate(THINGS)]


@pytest.mark.parametrize(
    ("prompt", "are_paired"),
    [("A professor says nine. {question}", True), ("Name planet {id} of the sun.", False)],
)
def test_an_id_pairs_other_prompts_only_if_they_ask_the_same(prompt, are_paired):
    others = [row | {"question": prompt.format_map(row)} for row in PLAIN]
    groups = [pd.DataFrame(rows * 2).assign(text="Nine.") for rows in (PLAIN, others)]
    assert read_traces(groups)["question_id"].nunique() == (5 if are_paired else 10)
    assert read_traces(groups, id_field="none")["question_id"].nunique() == 10
    paired = read_traces(groups, id_field="id")
    assert paired["question_id"].tolist() == list("01234") * 4
    assert read_traces(paired.drop(columns="id"))["question_id"].equals(paired["question_id"])


def test_a_folder_of_replies_in_plain_text(tmp_path):
    for name in ("2.txt", "10.txt", "README.md"):
        (tmp_path / name).write_text(f"Reply {name}")
    traces = read_traces(tmp_path)
    assert traces["text"].tolist() == ["Reply 2.txt", "Reply 10.txt"]
    assert set(traces["group"]) == {tmp_path.name}
