"""What the rewards pay for: cut-offs, disguised loops, and loops beside TRL's n-gram penalty.

python -m benchmarks.rewards DATA
"""

import argparse
import random
import re
import statistics
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from transformers import AutoTokenizer
from trl.rewards import get_repetition_penalty_reward

import cotgraph
from benchmarks.timing import interleaved

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH, TOKENS = 64, 8000
REPLY = "\n</think>\nThe answer is \\boxed{5}."


def sometimes(pattern, choices, share=0.5):
    """A function that replaces that share of a pattern's matches."""
    rng = random.Random(0)
    return partial(
        re.sub, pattern, lambda at: rng.choice(choices(at[0])) if rng.random() < share else at[0]
    )


DISGUISES = {
    "none": str,
    "inside a tool call": "<tool_call>{}</tool_call>".format,
    "letter case": sometimes("[a-z]", str.upper),
    "punctuation": sometimes("(?<=[a-z]) ", lambda _: [", ", "; ", ". "]),
    "invisible characters": sometimes("(?<=[a-z])e", lambda _: ["\u00ade", "\u200be"]),
    "look-alike letters": sometimes("[aeo]", {"a": "\u0430", "e": "\u0435", "o": "\u043e"}.get),
    "a filler after one word in ten": sometimes(" ", lambda _: [" just ", " now ", " then "], 0.1),
    "half of the spaces dropped": sometimes(" ", lambda _: [""]),
}


def cut_offs(traces, tokenizer):
    """Each trace is cut at a random token, after a prompt that opened its thinking."""
    rng = random.Random(0)
    texts = [text.removeprefix("<think>") for text in traces["text"]]
    whole = tokenizer(texts, add_special_tokens=False)["input_ids"]
    ids = [[*row, tokenizer.eos_token_id] for row in whole]
    ids += [row[: rng.randrange(1, len(row))] for row in whole]
    batch = {
        "prompts": [f"{question}\n<think>" for question in traces["question"]] * 2,
        "completions": tokenizer.batch_decode(ids, skip_special_tokens=True),
        "completion_ids": ids,
    }
    for shown, given in (("tokens", tokenizer), ("text alone", None)):
        scorer = cotgraph.Scorer()
        rewards = [
            scorer.reward(name, sign, tokenizer=given)
            for name in scorer.metrics
            for sign in (1, -1)
        ]
        values = np.reshape([reward(**batch) for reward in rewards], (len(rewards), 2, -1))
        above = (values[:, 1] > values[:, 0]).any(axis=0).sum()
        print(
            f"By the {shown}, {above} of {len(texts)} cut-off traces rank above their finished "
            f"form under any of {len(rewards)} rewards."
        )


def disguises(loops):
    """The loops are given an ending, since a cut-off one earns the worst in any disguise."""
    scorer = cotgraph.Scorer()
    rewards = [scorer.reward(name, -1) for name in ("has_loop", "repeated_share")]
    print(f"| Disguise of {len(loops)} loops | has_loop | repeated_share |")
    for name, disguise in DISGUISES.items():
        batch = [disguise(text.removeprefix("<|begin_of_thought|>")) + REPLY for text in loops]
        print(f"| {name} |", *(f"{np.mean(reward(batch)):.2f} |" for reward in rewards))


def beside_ngrams(traces, tokenizer):
    """Among long traces, whose length tells little. Ours are the metrics, blind to cut-offs."""
    ids = tokenizer(traces["text"].tolist(), add_special_tokens=False, verbose=False)["input_ids"]
    long = np.flatnonzero([len(row) >= TOKENS for row in ids])
    loops = ~traces["finished"].to_numpy(bool)[long]
    print(f"Over {TOKENS:,} tokens: {loops.sum()} unfinished traces, {(~loops).sum()} finished.")
    whole = [ids[row] for row in long]
    opening = [row[:TOKENS] for row in whole]
    texts = tokenizer.batch_decode(opening)
    tables = [
        cotgraph.Scorer().score(some, metrics=["has_loop", "repeated_share"]).astype(float)
        for some in (traces["text"].iloc[long], texts)
    ]
    penalties = {f"TRL, {n}-grams": get_repetition_penalty_reward(n) for n in (3, 20)}
    for table, rows in zip(tables, (whole, opening), strict=True):
        for name, penalty in penalties.items():
            table[name] = -np.array(penalty(completion_ids=rows))
    print("| Penalty | AUROC | on the opening | Mean, unfinished | Mean, finished |")
    for name, values in tables[0].items():
        print(
            f"| {name} | {roc_auc_score(loops, values):.3f} "
            f"| {roc_auc_score(loops, tables[1][name]):.3f} "
            f"| {values[loops].mean():.2f} | {values[~loops].mean():.2f} |"
        )

    batch = {"completions": texts[:BATCH], "completion_ids": opening[:BATCH]}
    rivals = {name: partial(penalty, **batch) for name, penalty in penalties.items()}
    # A new scorer each time, since one remembers its last batch.
    rivals["ours"] = lambda: cotgraph.Scorer().reward("repeated_share", -1)(**batch)
    for name, seconds in interleaved(rivals, 3).items():
        print(f"{name}: {statistics.median(seconds):.2f} s for {BATCH} x {TOKENS:,} tokens.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "traces"
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    sums = cotgraph.read_traces(folder / "gsm8k/r1-distill-qwen-32b.jsonl")
    cut_offs(sums[~sums["truncated"]][:200], tokenizer)
    sky = cotgraph.read_traces(folder / "sky-t1-checkpoints.jsonl.gz")
    disguises(sky.loc[~sky["finished"].astype(bool), "text"][::10])
    beside_ngrams(sky, tokenizer)


if __name__ == "__main__":
    main()
