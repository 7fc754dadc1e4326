"""A study redoes what a change touches, and only that."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

import cotgraph
from cotgraph import CotgraphError
from cotgraph.generation import server
from cotgraph.metrics.table import METRICS
from cotgraph.studies import running
from tests.generation.samples import rows_in
from tests.mock_server import completion
from tests.tiny import make_traces, save_causal, write_jsonl

QUESTIONS = [{"question": f"What is {n} less {n - 1}?", "answer": "1"} for n in range(2, 10)]
REPLY = "Let me see.\nTake one from the other.\nSo it is 1."


@pytest.fixture(autouse=True)
def blank_reports(monkeypatch):
    """Drawing them would take most of these tests' time."""
    monkeypatch.setattr("cotgraph.analysis.analyze.write_report", lambda *_: None)
    monkeypatch.setattr(running, "write_report", lambda comparison, path, *_: path.touch())


@pytest.fixture
def study(tmp_path, mock_server):
    """Runs a served model and a local one, each with its own run, and says what was written."""
    save_causal(tmp_path / "local")
    save_causal(tmp_path / "served", seed=5)
    write_jsonl(tmp_path / "q.jsonl", QUESTIONS)
    mock_server.respond = lambda request: completion(REPLY)
    out = tmp_path / "out"

    def stamps():
        files = [*out.glob("traces/*/*.jsonl"), *out.glob("runs/*/run.json")]
        return {path.relative_to(out).as_posix(): path.stat().st_mtime_ns for path in files}

    def run(served=""):
        (tmp_path / "s.toml").write_text(f"""
            analyze = {{ k = 2 }}
            generate = {{ max_tokens = 30 }}
            benchmarks.q.questions = "q.jsonl"
            [[models]]
            name = "served"
            model = "served"
            generate = {{ base_url = "{mock_server.url}"{served} }}
            [[models]]
            name = "local"
            model = "local"
        """)
        before, mock_server.requests = stamps(), []
        summary = cotgraph.study(tmp_path / "s.toml", out=out).set_index("model")
        return summary, sorted(name for name, _ in stamps().items() - before.items())

    return run


def test_each_change_redoes_only_what_it_touches(tmp_path, mock_server, study, monkeypatch):
    assert study()[0].loc["served", ["traces", "accuracy"]].tolist() == [8, 1]
    local = tmp_path / "out/traces/q/local.jsonl"

    # As the release wrote them, the rows do not say which weights they came from.
    write_jsonl(
        local,
        [{name: row[name] for name in row if name != "model_revision"} for row in rows_in(local)],
    )
    first = local.read_text()
    shutil.rmtree(tmp_path / "local")
    (tmp_path / "local").mkdir()
    with pytest.raises(CotgraphError, match="Cannot load"):
        study()
    assert local.read_text() == first

    save_causal(tmp_path / "local", seed=1)
    assert study()[1] == ["runs/q.local/run.json", "traces/q/local.jsonl"]
    assert (local.parent / "earlier/local-1.jsonl").read_text() == first != local.read_text()

    summary, written = study(", limit = 5")
    assert (summary["traces"].tolist(), written) == ([5, 8], ["runs/q.served/run.json"])

    sampled = [row["text"] for row in rows_in(local)]
    write_jsonl(
        tmp_path / "q.jsonl", [row | {"answer": "2"} for row in QUESTIONS[:2]] + QUESTIONS[2:]
    )
    assert study()[0].loc["served", ["traces", "accuracy"]].tolist() == [8, 0.75]
    assert [row["text"] for row in rows_in(local)] == sampled
    assert not mock_server.requests

    assert study(', temperature = "none"')[1] == ["runs/q.served/run.json", "traces/q/served.jsonl"]
    assert [request.get("temperature") for request in mock_server.requests] == [None] * 8

    toy = replace(METRICS["steps"], name="toy", compute=lambda chosen: chosen.lengths * 2)
    monkeypatch.setitem(METRICS, "toy", toy)
    summary, written = study(', temperature = "none"')
    assert (summary.loc["served", "toy"], written) == (6, [])
    assert "toy" in set(pd.read_parquet(tmp_path / "out/comparison.parquet")["metric"])


def test_a_failing_question_is_reported_once_the_rest_is_done(
    tmp_path, mock_server, study, monkeypatch
):
    monkeypatch.setattr(server, "RETRIES", 0)
    mock_server.respond = lambda request: (
        (500, {}) if "9 less" in str(request) else completion(REPLY)
    )
    with pytest.raises(CotgraphError, match=r"(?s)1 of 8 traces.*was made without them"):
        study()
    assert pd.read_parquet(tmp_path / "out/summary.parquet")["traces"].tolist() == [7, 8]


def test_given_traces_follow_their_gold_and_their_observer(tmp_path):
    rows = [row | {"text": f"{row['text']}\n\\boxed{{1}}", "gold": "1"} for row in make_traces(6)]
    graded = cotgraph.grade(pd.DataFrame(rows))
    (tmp_path / "s.toml").write_text(
        'observer = "m"\nanalyze.k = 2\nbenchmarks.q = {}\n'
        'models = [{name = "a", traces.q = "a.csv"}]'
    )
    results = []
    for seed, gold in ((0, "1"), (1, "2")):
        save_causal(tmp_path / "m", seed=seed)
        graded.assign(gold=gold).to_csv(tmp_path / "a.csv", index=False)
        results.append(cotgraph.study(tmp_path / "s.toml", out=tmp_path / "out").iloc[0])
    assert [result["accuracy"] for result in results] == [1, 0]

    save_causal(tmp_path / "m", seed=0)
    again = cotgraph.study(tmp_path / "s.toml", out=tmp_path / "out").iloc[0]
    assert again["diameter"] == results[0]["diameter"] != results[1]["diameter"]


def test_a_folder_of_lora_checkpoints_is_a_study(tmp_path, tiny_model):
    config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
    for step in (100, 20):
        base = AutoModelForCausalLM.from_pretrained(tiny_model)
        get_peft_model(base, config).save_pretrained(tmp_path / f"lora/checkpoint-{step}")
    write_jsonl(tmp_path / "q.jsonl", QUESTIONS)
    (tmp_path / "s.toml").write_text(
        'analyze.k = 2\ngenerate.max_tokens = 10\nbenchmarks.q.questions = "q.jsonl"\n'
        'models = [{name = "t", checkpoints = "lora"}]'
    )
    summary = cotgraph.study(tmp_path / "s.toml", out=tmp_path / "out")
    assert summary["model"].tolist() == ["t/checkpoint-20", "t/checkpoint-100"]
    assert summary["traces"].tolist() == [8, 8]
