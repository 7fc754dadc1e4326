"""Rewards inside TRL's own trainer."""

import runpy
from pathlib import Path

import pandas as pd
import pytest
import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, LlamaForCausalLM
from trl import GRPOConfig, GRPOTrainer

import cotgraph
from tests.tiny import CHAT_TEMPLATE, make_tokenizer, save_causal

QUESTION = "What is 2 + 3?"
THINKING = "So the answer is 5.\nLet me check that."


def write_from(scripts, tokenizer, monkeypatch):
    """Makes every Llama write these texts, one for each row."""
    rows = tokenizer(scripts, padding=True, return_tensors="pt")["input_ids"]

    def generate(model, input_ids, generation_config, **_):
        return torch.cat([input_ids, rows[:, : generation_config.max_new_tokens]], dim=1)

    monkeypatch.setattr(LlamaForCausalLM, "generate", generate)


@pytest.mark.parametrize(
    ("prompt", "opener", "closer"),
    [
        ([{"role": "user", "content": QUESTION}], "", "</think>"),
        (f"{QUESTION}<think>\n", "", "</think>"),
        (QUESTION, "[THINK]", "[/THINK]"),
    ],
)
def test_grpo_ranks_the_finished_trace_first_and_logs_its_curves(
    tmp_path, tiny_model, monkeypatch, prompt, opener, closer
):
    tokenizer = make_tokenizer(chat_template=CHAT_TEMPLATE)
    tokenizer.add_special_tokens({"additional_special_tokens": ["[THINK]", "[/THINK]"]})
    finished = f"{opener}{THINKING}{closer}The answer is 5."
    cut = f"{finished} That leaves 5 coins in the jar."
    unclosed = f"{opener}{THINKING} The answer is 5."
    write_from([f"{finished}</s>", cut, f"{unclosed}</s>", "</s>"], tokenizer, monkeypatch)
    scorer = cotgraph.Scorer(phrases=["let me check"])
    trainer = GRPOTrainer(
        AutoModelForCausalLM.from_pretrained(tiny_model),
        processing_class=tokenizer,
        reward_funcs=[scorer.reward("after_answer_share", -1), scorer.reward("let me check", -1)],
        train_dataset=Dataset.from_list([{"prompt": prompt}]),
        args=GRPOConfig(
            str(tmp_path),
            max_steps=1,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=len(tokenizer.encode(cut)),
            logging_steps=1,
            log_completions=True,
            save_strategy="no",
            use_cpu=True,
            bf16=False,
        ),
    )
    trainer.train()
    rows = pd.read_parquet(tmp_path / "completions")
    assert rows["after_answer_share_reward"].tolist() == pytest.approx([-4 / 9, -1, -1, -1])
    assert rows["says_let_me_check_reward"].tolist() == [-1, -2, -2, -2]
    log = trainer.state.log_history[0]
    curves = [log[f"rollouts/{name}"] for name in ("truncated", "unfinished", "says_let_me_check")]
    assert curves == [0.25, 0.75, 0.75]
    assert log["grad_norm"] > 0


def test_the_example_trains_and_its_logs_can_be_read(tmp_path, monkeypatch):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/grpo.py")
    sizes = {"num_hidden_layers": 21, "hidden_size": 8, "intermediate_size": 8}
    template = CHAT_TEMPLATE.replace("<think>\n", "")
    model = save_causal(tmp_path / "model", chat_template=template, config=sizes)
    write_from([f"So it is {n}.</s>" for n in range(4, 12)] * 2, make_tokenizer(), monkeypatch)
    example["train"](str(tmp_path / "run"), 0.5, model, steps=1)
    traces = cotgraph.read_traces(tmp_path / "run.parquet")
    assert (len(traces), traces["truncated"].sum()) == (16, 0)
    assert traces["correct"].notna().all()
    assert set(pd.read_parquet(tmp_path / "run.parquet")["says_so_reward"]) == {-0.5}
