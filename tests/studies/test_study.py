import gc
import shutil
from pathlib import Path

import pandas as pd
import pytest
from transformers import LlamaModel

import cotgraph
from cotgraph import CotgraphError
from cotgraph.models import loading as models
from cotgraph.studies.plan import file_name, read_plan
from cotgraph.text.writing_systems import switches_writing_system
from tests.reporting.browser import data_of
from tests.tiny import make_traces, save_causal, write_jsonl

EXAMPLES = Path(__file__).parents[2] / "examples"
GRID = """
[analyze]
depth = [0.5, 1]
k = 2

[generate]
max_tokens = 10
samples = 2

[benchmarks.sums]
questions = "questions.jsonl"
generate = { limit = 10 }

[[models]]
name = "given"
model = "steps/checkpoint-20"
traces = { sums = "questions.jsonl" }
size = 1

[[models]]
name = "tuned"
checkpoints = "steps"
size = 2
"""


def test_a_grid_runs_one_model_at_a_time_and_redoes_nothing(tmp_path, monkeypatch):
    for seed, step in enumerate((100, 20)):
        save_causal(tmp_path / f"steps/checkpoint-{step}", seed=seed)
    write_jsonl(tmp_path / "questions.jsonl", make_traces(12))
    (tmp_path / "grid.toml").write_text(GRID)
    load, in_memory = models.load_weights, []

    def counting_load(*arguments, **options):
        in_memory.append(sum(type(thing) is LlamaModel for thing in gc.get_objects()))
        return load(*arguments, **options)

    monkeypatch.setattr(models, "load_weights", counting_load)
    out = tmp_path / "out"
    summary = cotgraph.study(tmp_path / "grid.toml", out=out)

    names = ["given", "tuned/checkpoint-20", "tuned/checkpoint-100"]
    assert summary.query("depth == 1")[["model", "traces"]].to_numpy().tolist() == [
        [names[0], 12],
        [names[1], 20],
        [names[2], 20],
    ]
    assert len(in_memory) == 5
    assert max(in_memory) == in_memory[0]
    assert set(pd.read_parquet(out / "comparison.parquet")["baseline"]) == {"given"}
    charts = {
        (chart["section"], chart["title"]) for chart in data_of(out / "report.html")["charts"]
    }
    assert {
        ("Against model size", "Diameter in hops"),
        ("By depth: sums", "Any revisit"),
    } <= charts
    assert ("Against accuracy", "Diameter") not in charts  # The observers differ.

    def stamps():
        return {
            path: path.stat().st_mtime_ns
            for path in out.rglob("*.*")
            if not path.name.endswith((".lock", "study.json"))
        }

    before = stamps()
    pd.testing.assert_frame_equal(cotgraph.study(tmp_path / "grid.toml", out=out), summary)
    assert stamps() == before


def test_one_observer_on_the_common_questions(tmp_path, tiny_model):
    write_jsonl(tmp_path / "a.jsonl", [row | {"correct": None} for row in make_traces(9)])
    write_jsonl(tmp_path / "b.jsonl", make_traces(12, seed=1)[2:])
    entries = "".join(
        f'[[models]]\nname = "{name}"\ntraces.sums = "{name}.jsonl"\n' for name in "ab"
    )
    (tmp_path / "s.toml").write_text(
        f"observer = '{tiny_model}'\ncommon_questions = true\nbenchmarks.sums = {{}}\n{entries}"
    )
    summary = cotgraph.study(tmp_path / "s.toml", out=tmp_path / "out")
    assert summary["traces"].tolist() == [7, 7]
    assert summary[["accuracy", "diameter"]].notna().all(axis=None)
    with pytest.raises(CotgraphError, match="is not a study"):
        cotgraph.study(tmp_path / "s.toml", out=tmp_path)


def test_the_examples_pass_a_dry_run(tmp_path, tiny_model):
    assert len(cotgraph.study(EXAMPLES / "paper.toml", dry_run=True)) == 50
    contrasts = read_plan(EXAMPLES / "paper.toml").contrasts
    assert (len(contrasts), contrasts[-1]) == (
        25,
        ("logical-deduction/R1-Distill-Qwen-32B", "logical-deduction/Qwen2.5-32B"),
    )
    assert len(cotgraph.study(EXAMPLES / "small.toml", dry_run=True)) == 2
    for data in ("s1K", "s1K-1.1"):
        shutil.copytree(tiny_model, tmp_path / "runs" / data / "checkpoint-100")
    assert (
        len(
            cotgraph.study(
                shutil.copytree(EXAMPLES, tmp_path / "examples") / "s1k.toml", dry_run=True
            )
        )
        == 2
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[[models]]", "[[modles]]", "no key modles. Did you mean models"),
        ('name = "base"', 'name = "base"\nsise = 1', r"no key models\.1\.sise"),
        ("depth =", "depths =", r"\[analyze\]: There is no option depths"),
        ("max_tokens", "max_token", r"\[generate\]: There is no option max_token"),
        ('name = "instruct"', 'name = "base"', "two models are called base"),
        ('name = "instruct"', 'name = "i"\nbaseline = "bass"', "baseline bass"),
        ("questions.jsonl", "absent.jsonl", "absent.jsonl does not exist"),
        ("k = 10", "k = ", "line"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, old, new, words):
    path = shutil.copytree(EXAMPLES, tmp_path / "examples") / "small.toml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CotgraphError, match=f"small.toml: .*{words}"):
        cotgraph.study(path, dry_run=True)


def test_names_cannot_leave_their_folder_or_collide():
    names = [file_name(name) for name in ("a/b", "a-b", "../a/b", "..", "")]
    assert len(set(names)) == 5
    assert all(Path(name).name == name and not name.startswith(".") and name for name in names)


@pytest.mark.parametrize(
    ("text", "switches"),
    [
        ("First I add the two numbers.\n所以总和是七个苹果。", True),
        ("First I add the two numbers.\nТеперь проверим этот ответ.", True),
        ("The café's angle θ is given.\nαβγδ + εζηθ = ικλμνξ", False),
        ("所以总和是七个苹果。\n\\[ \\text{total apples in all} = \\frac{a}{b} \\]", False),
    ],
)
def test_switches_of_writing_system(text, switches):
    assert switches_writing_system(text) == switches
