"""Which traces are flagged as loops, and what stopping at the watcher's alarm would have saved.

Beside the watcher stands the rule of vLLM's `repetition_detection`: stop at N exact copies of one
pattern of tokens.
"""

from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from transformers import AutoTokenizer

import cotgraph
from cotgraph.text.watcher import LoopWatcher

# The shortest and the longest pattern, in tokens, and the copies. vLLM has no default.
EXACT_RULES = [(1, 20, 3), (4, 128, 4), (16, 1024, 4), (16, 1024, 3), (16, 4096, 3)]
NUMBERED = (
    "Step {n}: Let me check the sum once more.\n",
    "Let me try {n}: its square is {square}, which is too small.\n",
    "{n}, ",
)


def main(data: Path, tokenizer: str = "HuggingFaceTB/SmolLM2-135M", *, vllm: bool = True) -> None:
    """On Sky-T1's checkpoints, on the finished AIME traces, and on loops that only count."""
    encoder = AutoTokenizer.from_pretrained(tokenizer)
    traces = pd.read_json(data / "traces/sky-t1-checkpoints.jsonl.gz", lines=True)
    flagged = cotgraph.Scorer().score(traces["text"], metrics=["has_loop"])["has_loop"]
    print(flagged.groupby(traces["finished"]).agg(flagged="sum", traces="size"), "\n")

    stops = {"the watcher": list(map(_alarm, traces["text"]))}
    if vllm:
        encoded = encoder(traces["text"].tolist(), verbose=False)["input_ids"]
        for shortest, longest, copies in EXACT_RULES:
            ends = [_exact_copies(np.array(ids), shortest, longest, copies) for ids in encoded]
            stops[f"{copies} copies of {shortest} to {longest} tokens"] = [
                len(encoder.decode(ids[:end])) if end < len(ids) else len(text)
                for ids, end, text in zip(encoded, ends, traces["text"], strict=True)
            ]
    savings = {name: _savings(traces, ends) for name, ends in stops.items()}
    print(pd.DataFrame(savings).T.round(1).to_string(), "\n")

    aime = cotgraph.read_traces(*sorted(data.glob("traces/aime*/*.jsonl"))).query("not truncated")
    alarms = sum(_alarm(text) < len(text) for text in aime["text"])
    print(f"Alarms on the {len(aime)} finished AIME traces: {alarms}")
    for row in NUMBERED:
        text = "".join(row.format(n=n, square=n * n) for n in range(1, 3000))
        print(f"{row!r}: alarm after {len(encoder.encode(text[: _alarm(text)])):,} tokens")


def _alarm(text: str) -> int:
    """How many characters would have been written."""
    watcher = LoopWatcher()
    watcher.feed(text)
    return watcher.alarm_at or len(text)


def _savings(traces: pd.DataFrame, ends: list[int]) -> dict[str, float]:
    lengths = traces["text"].str.len()
    stopped, right = lengths > ends, traces["correct"]
    return {
        "characters saved, %": 100 * (lengths - ends).sum() / lengths.sum(),
        "unfinished stopped": (stopped & ~traces["finished"]).sum(),
        "finished stopped": (stopped & traces["finished"]).sum(),
        f"right answers lost, of {right.sum()}": (stopped & right).sum(),
    }


def _exact_copies(tokens: np.ndarray, shortest: int, longest: int, copies: int) -> int:
    """The first length at which the tokens end in that many copies of one pattern."""
    end = len(tokens)
    for size in range(shortest, longest + 1):
        echoes = (tokens[size:end] == tokens[: max(end - size, 0)]).tobytes()
        if (start := echoes.find(b"\1" * size * (copies - 1))) >= 0:
            end = start + size * copies
    return end


if __name__ == "__main__":
    cyclopts.run(main)
