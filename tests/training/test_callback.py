import os

import pytest
import torch
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)
from transformers.integrations import deepspeed

import cotgraph
from cotgraph import CotgraphError
from cotgraph.observer import loading
from cotgraph.traces.replies import Reply
from cotgraph.training import callback as watching
from tests.tiny import make_traces, write_jsonl

WATCHING = {"every": 1, "probes": 3, "probe_tokens": 20}


@pytest.fixture
def make_trainer(tmp_path, tiny_model):
    def make(*callbacks, steps=1):
        return Trainer(
            AutoModelForCausalLM.from_pretrained(tiny_model),
            TrainingArguments(
                tmp_path, max_steps=steps, logging_steps=1, use_cpu=True, save_strategy="no"
            ),
            train_dataset=[{"input_ids": [5, 6, 7], "labels": [5, 6, 7]}] * 8,
            processing_class=AutoTokenizer.from_pretrained(tiny_model),
            callbacks=list(callbacks),
        )

    return make


def logged(trainer, metric):
    name = f"reasoning/{metric}"
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def test_probes_avoid_the_training_set_or_say_that_they_cannot(tiny_run, caplog):
    questions = tiny_run.traces["question"].unique().tolist()
    callback = cotgraph.ReasoningCallback(tiny_run, avoid=questions[2:], probes=5)
    assert [question.text for question in callback.questions] == questions[:2]
    assert "trained on" not in caplog.text
    assert len(cotgraph.ReasoningCallback(tiny_run, avoid=questions, probes=5).questions) == 5
    assert "Every probe is also trained on" in caplog.text


def test_it_reaches_every_logger_of_its_own_trainer_and_no_other(make_trainer, tiny_run):
    seen = []

    class Board(TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            seen.append((state.global_step, *logs))

    bystander = make_trainer()
    make_trainer(Board(), cotgraph.ReasoningCallback(tiny_run, **WATCHING)).train()
    assert [entry[:2] for entry in seen[:3]] == [
        (0, "reasoning/steps"),
        (1, "reasoning/steps"),
        (1, "loss"),
    ]
    assert {"reasoning/cycle_count", "reasoning/has_loop", "reasoning/words"} <= set(seen[0])
    assert not bystander.state.log_history


def test_more_probes_load_and_analyze_no_more(make_trainer, tiny_run, tmp_path, monkeypatch):
    calls = []
    for module, name in ((loading, "load_observer"), (watching, "analyze")):
        real = getattr(module, name)
        counted = lambda *a, real=real, name=name, **k: calls.append(name) or real(*a, **k)  # noqa: E731
        monkeypatch.setattr(module, name, counted)
    trainer = make_trainer(cotgraph.ReasoningCallback(tiny_run, **WATCHING), steps=3)
    trainer.train()
    assert calls == ["load_observer", "analyze", "load_observer"]  # For four probes and a report.
    summary = cotgraph.open_run(tmp_path / "reasoning").summary()
    assert summary["diameter"].tolist() == pytest.approx(logged(trainer, "diameter"), rel=1e-4)
    assert len(summary) == 4


def test_with_no_run_it_logs_the_text_metrics(make_trainer, tmp_path):
    with pytest.raises(CotgraphError, match="Give probe_questions"):
        cotgraph.ReasoningCallback()
    trainer = make_trainer()
    questions = ["What is 1 plus 2?", "And 3 plus 4?"]
    trainer.add_callback(
        cotgraph.ReasoningCallback(
            trainer=trainer, probe_questions=questions, phrase="the", **WATCHING
        )
    )
    trainer.train()
    answers = cotgraph.read_traces(tmp_path / "reasoning/probes/step-1.jsonl")
    assert answers["question"].tolist() == questions
    assert logged(trainer, "words")[1] == cotgraph.Scorer().score(answers["text"])["words"].mean()
    assert len(logged(trainer, "says_the")) == 2
    assert not logged(trainer, "cycle_count")


def test_thinking_that_the_prompt_opened_is_no_reply(make_trainer, tmp_path, monkeypatch):
    thinking = "So the answer is 72.\nLet me check that.\nThe answer is 72."

    def answer(model, tokenizer, chat, attempts, options, keep, advance):
        for attempt in attempts:
            keep(attempt, Reply(thinking, finish_reason="length"), prompt)

    monkeypatch.setattr(watching, "sample_locally", answer)
    for prompt, shares in (("<|assistant|>", 2), ("<|assistant|><think>\n", 0)):
        callback = cotgraph.ReasoningCallback(
            probe_questions=["What is 8 times 9?"], out=tmp_path / str(shares)
        )
        trainer = make_trainer(callback)
        trainer.train()
        assert len(logged(trainer, "after_answer_share")) == shares, prompt
        assert logged(trainer, "truncated") == logged(trainer, "unfinished") == [1, 1]


def test_a_collapse_into_empty_answers_shows(make_trainer, tiny_run, tmp_path, caplog):
    class Collapse(TrainerCallback):
        def on_step_end(self, args, state, control, model, **_):
            only_the_end = 99.0 * (torch.arange(model.config.vocab_size) == 1)
            model.lm_head.bias = torch.nn.Parameter(only_the_end)

    trainer = make_trainer(Collapse(), cotgraph.ReasoningCallback(tiny_run, **WATCHING))
    trainer.train()
    assert logged(trainer, "empty") == [0, 1]
    assert logged(trainer, "steps")[1] == logged(trainer, "words")[1] == 0
    assert "At step 1, the model answers every probe with nothing" in caplog.text
    assert cotgraph.open_run(tmp_path / "reasoning").summary()["group"].tolist() == ["step-0"]


def test_the_observer_is_loaded_whole_beside_a_sharded_model(tiny_run, monkeypatch):
    class ZeroThree:
        def is_zero3(self):
            return True

    texts = tiny_run.traces["text"][:2]
    expected = cotgraph.Scorer(tiny_run).score(texts)
    monkeypatch.setattr(deepspeed, "_hf_deepspeed_config_weak_ref", ZeroThree)
    # As in any process but the first, to which FSDP's loading gives no weights.
    monkeypatch.setattr(
        "transformers.distributed.fsdp._is_torch_distributed_initialized", lambda: 1
    )
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    monkeypatch.setenv("FSDP_CPU_RAM_EFFICIENT_LOADING", "true")
    assert cotgraph.Scorer(tiny_run).score(texts).equals(expected)
    assert deepspeed.is_deepspeed_zero3_enabled()
    assert os.environ["FSDP_CPU_RAM_EFFICIENT_LOADING"] == "true"


def test_verl_rollouts_give_the_same_curves_with_no_trainer(tmp_path):
    for step, lines in ((5, 4), (40, 8), (100, 16)):
        rows = [
            {"input": row["question"], "output": row["text"], "gts": "1", "score": 0.5}
            for row in make_traces(6, lines)
        ]
        write_jsonl(tmp_path / f"rollouts/{step}.jsonl", rows)
    trends = cotgraph.find_trends(tmp_path / "rollouts").set_index("metric")
    first, last = (cotgraph.score(tmp_path / f"rollouts/{step}.jsonl") for step in (5, 100))
    assert trends.loc["steps", ["first", "last"]].tolist() == pytest.approx(
        [first["steps"].mean(), last["steps"].mean()]
    )
