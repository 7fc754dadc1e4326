"""A metric is declared in one place, and everything that shows metrics finds it there."""

import shutil

import numpy as np
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import cotgraph
from cotgraph.cli import main
from cotgraph.metrics.table import METRICS, Metric
from tests.reporting.browser import data_of

STUDY = """
observer = "{observer}"
[analyze]
k = [5]
[benchmarks]
sums = {{}}
[[models]]
name = "base"
traces.sums = "base.jsonl"
"""


def surplus(text):
    return text.count("Wait") - text.count("answer")


@pytest.fixture
def toy(monkeypatch):
    metric = Metric(
        "surplus",
        "Surplus of waits",
        "How many more waits it has than answers.",
        "words",
        lambda chosen: list(map(surplus, chosen.texts())),
        dtype=int,
        can_be_negative=True,
    )
    monkeypatch.setitem(METRICS, metric.name, metric)


def test_every_table_and_view_has_it(toy, tmp_path, tiny_model, trace_files, capsys):
    run = cotgraph.analyze(*trace_files, out=tmp_path / "run", model=tiny_model, k=5)
    expected = run.traces["text"].map(surplus)
    assert expected.min() < 0
    assert run.metrics["surplus"].tolist() == expected.tolist()
    assert cotgraph.Scorer().score(run.traces["text"])["surplus"].equals(expected)

    means = expected.groupby(run.traces["group"]).mean()
    rows = cotgraph.compare(run).query("metric == 'surplus'").set_index("control")
    assert np.allclose(rows.loc["none", "difference"], means["reasoning"] - means["base"])
    assert "same_length" in rows.index

    chosen = cotgraph.select(run, 5, by="surplus", lowest=True)["surplus"]
    assert chosen.is_monotonic_increasing
    assert chosen.max() < expected.median()

    cotgraph.predict(run, save=tmp_path / "predictor")
    assert "surplus" in (tmp_path / "predictor/predictor.json").read_text()
    assert main(["compare", str(run.folder), "--json"]) == 0
    assert "surplus" in capsys.readouterr().out
    page = data_of(run.folder / "report.html")
    assert "Surplus of waits" in [metric["label"] for metric in page["metrics"]]


def test_a_predictor_names_its_features_and_outlives_a_new_metric(run_copy, tmp_path, request):
    cotgraph.predict(run_copy, save=tmp_path / "before")
    scores = cotgraph.predict(run_copy, predictor=tmp_path / "before")["score"]
    request.getfixturevalue("toy")
    assert cotgraph.predict(run_copy, predictor=tmp_path / "before")["score"].equals(scores)
    assert "surplus" not in (tmp_path / "before/predictor.json").read_text()


def test_a_study_summarizes_it(toy, tmp_path, tiny_model, trace_files):
    shutil.copy(trace_files[0], tmp_path)
    (tmp_path / "study.toml").write_text(STUDY.format(observer=tiny_model))
    summary = cotgraph.study(tmp_path / "study.toml", out=tmp_path / "study")
    mean = cotgraph.read_traces(trace_files[0])["text"].map(surplus).mean()
    assert summary["surplus"].tolist() == pytest.approx([mean])
    assert summary["surplus_low"][0] < 0


def test_the_callback_logs_it(toy, tmp_path, tiny_model, tiny_run):
    tokens = {"input_ids": [5, 6, 7], "labels": [5, 6, 7]}
    trainer = Trainer(
        AutoModelForCausalLM.from_pretrained(tiny_model),
        TrainingArguments(tmp_path, max_steps=1, use_cpu=True, save_strategy="no", report_to=[]),
        train_dataset=[tokens] * 2,
        processing_class=AutoTokenizer.from_pretrained(tiny_model),
        callbacks=[cotgraph.ReasoningCallback(tiny_run, probes=2, probe_tokens=8)],
    )
    trainer.train()
    assert any("reasoning/surplus" in entry for entry in trainer.state.log_history)
