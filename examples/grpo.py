"""Train a small model on sums with GRPO, with and without a penalty for saying "so".

python examples/grpo.py plain --penalty 0
python examples/grpo.py penalised --penalty 0.5

docs/training.md tells what came of it. The sizes are for one processor core.
"""

import argparse
import os
import random
import re

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # TRL's usage ping. It is read on import.

import pandas as pd
from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig, GRPOTrainer

import cotgraph

NAMES = ("Mia", "Omar", "Lena", "Ravi", "Jon", "Ada")
THINGS = ("apples", "pens", "coins", "books", "shells", "stamps")
SYSTEM = {"role": "system", "content": "Be brief."}
TOKENS = 56


def sums(count):
    rng = random.Random(0)
    for _ in range(count):
        name, things = rng.choice(NAMES), rng.choice(THINGS)
        had, gets = rng.randint(2, 9), rng.randint(2, 9)
        asked = f"How many {things} does {name} have now?"
        question = f"{name} has {had} {things} and gets {gets} more. {asked}"
        yield {"prompt": [SYSTEM, {"role": "user", "content": question}], "gold": str(had + gets)}


def right_answer(completions, completion_ids, gold, log_extra, **_):
    """1 for a completion that ends before the limit, and whose last number is the sum."""
    truncated = [len(ids) == TOKENS for ids in completion_ids]
    numbers = [re.findall(r"\d+", turns[0]["content"]) for turns in completions]
    correct = [
        found[-1:] == [wanted] and not cut
        for found, wanted, cut in zip(numbers, gold, truncated, strict=True)
    ]
    # These become columns of the logged completions, which `cotgraph compare` reads.
    log_extra("correct", correct)
    log_extra("truncated", truncated)
    return list(map(float, correct))


def train(out, penalty, model, steps):
    scorer = cotgraph.Scorer(phrases=["so"])
    trainer = GRPOTrainer(
        model,
        train_dataset=Dataset.from_list(list(sums(80))),
        # With a weight of 0 the reward teaches nothing, and still logs its curves.
        reward_funcs=[right_answer, scorer.reward("so", weight=-penalty)],
        peft_config=LoraConfig(
            r=16, lora_alpha=32, target_modules=r".*layers\.2\d\.mlp\.(up|down)_proj"
        ),
        args=GRPOConfig(
            out,
            max_steps=steps,
            num_generations=8,
            per_device_train_batch_size=16,
            max_completion_length=TOKENS,
            temperature=0.7,
            learning_rate=1e-3,
            lr_scheduler_type="constant",
            logging_steps=1,
            log_completions=True,
            num_completions_to_print=0,
            # On a processor without bfloat16 instructions, float32 is many times faster.
            model_init_kwargs={"dtype": "bfloat16", "attn_implementation": "eager"},
            bf16=False,
            disable_tqdm=True,
            activation_checkpointing=False,
        ),
    )
    trainer.train()
    save_second_half(out, steps)


def save_second_half(out, steps):
    """TRL logs a file for each step. In one file, a run is one group to compare."""
    logs = pd.read_parquet(f"{out}/completions")
    logs[logs["step"] > steps // 2].drop(columns="step").to_parquet(f"{out}.parquet")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--penalty", type=float, required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=24)
    train(**vars(parser.parse_args()))
