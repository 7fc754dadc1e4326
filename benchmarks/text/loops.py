"""Which traces are flagged as loops, and what stopping at the alarm would have saved.

The file has `question`, `text`, `correct` and `finished`. `StopLoops` is replayed token by token,
beside the rule of vLLM's `repetition_detection`: stop at N exact copies of one pattern of tokens.
"""

import time
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer

import cotgraph
from cotgraph.models.templates import Tokenizer

# The shortest and the longest pattern, in tokens, and the copies. vLLM has no default.
EXACT_RULES = [(1, 20, 3), (4, 128, 4), (16, 1024, 4), (16, 1024, 3), (16, 4096, 3)]
ROWS_AT_ONCE = 64


def main(file: Path, tokenizer: str = "HuggingFaceTB/SmolLM2-135M") -> None:
    """Questions alternate between two halves, in order."""
    traces = pd.read_json(file, lines=True)
    flagged = cotgraph.Scorer().score(traces["text"], metrics=["has_loop"])["has_loop"]
    half = np.where(pd.factorize(traces["question"])[0] % 2, "second", "first")
    print(flagged.groupby([traces["finished"], half]).agg(flagged="sum", traces="size"), "\n")

    encoder = AutoTokenizer.from_pretrained(tokenizer)
    tokens = encoder(traces["text"].tolist(), verbose=False)["input_ids"]
    stops = {"StopLoops": _replay(tokens, encoder)}
    for shortest, longest, copies in EXACT_RULES:
        stops[f"{copies} copies of {shortest} to {longest} tokens"] = [
            _exact_copies(np.array(own, np.int32), shortest, longest, copies) for own in tokens
        ]
    lengths, table = traces["text"].str.len(), {}
    for name, ends in stops.items():
        stopped = np.less(ends, list(map(len, tokens)))
        kept = [len(encoder.decode(own[:end])) for own, end in zip(tokens, ends, strict=True)]
        table[name] = {
            "characters saved, %": 100 * (lengths - kept)[stopped].sum() / lengths.sum(),
            "unfinished stopped": (stopped & ~traces["finished"]).sum(),
            "finished stopped": (stopped & traces["finished"]).sum(),
            f"right answers lost, of {traces['correct'].sum()}": (
                stopped & traces["correct"]
            ).sum(),
        }
    print(pd.DataFrame(table).T.round(1).to_string())


def _replay(tokens: list[list[int]], tokenizer: Tokenizer) -> list[int]:
    """How many tokens of each row would have been written."""
    ends, steps, seconds = [], 0, 0.0
    for first in range(0, len(tokens), ROWS_AT_ONCE):
        rows = [torch.tensor(own) for own in tokens[first : first + ROWS_AT_ONCE]]
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, tokenizer.eos_token_id)
        criterion, written = cotgraph.StopLoops(tokenizer), torch.ones(len(rows), dtype=torch.long)
        for width in range(1, ids.shape[1] + 1):
            started = time.process_time()
            stopped = criterion(ids[:, :width], None)
            seconds += time.process_time() - started
            written += ~stopped
        ends += written.tolist()
        steps += ids.shape[1]
    print(f"StopLoops: {1000 * seconds / steps:.2f} ms a step, for up to {ROWS_AT_ONCE} rows\n")
    return ends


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
