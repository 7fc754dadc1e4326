"""What all text metrics together cost on one core, and where that goes."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cyclopts
import pandas as pd

import cotgraph
from cotgraph.answers.final import final_answer
from cotgraph.answers.first import first_answer
from cotgraph.text.kinds import shipped_classifier
from cotgraph.text.loops import find_repetition
from cotgraph.text.sentences import split_sentences
from cotgraph.text.steps import in_thinking, split_steps

FILES = (
    "gsm8k/qwen2.5-32b.jsonl",
    "gsm8k/r1-distill-qwen-32b.jsonl",
    "aime2024/DeepSeek-R1_aime2024_responses.jsonl",
)


def main(data: Path, repeats: int = 3, stages: bool = False) -> None:
    """Seconds of processor time for each 2 MB, the best of `repeats`, after a warm-up."""
    table = {}
    for file in (data / "traces" / name for name in FILES):
        traces = cotgraph.read_traces(file)
        texts, questions = traces["text"].tolist(), traces["question"].tolist()
        megabytes = sum(len(text.encode()) for text in texts) / 1e6
        works = _works(texts, questions) | (_stages(texts, questions) if stages else {})
        table[file.name[:28]] = {"MB": megabytes} | {
            name: 2 * min(_seconds(work) for _ in range(repeats + 1)) / megabytes
            for name, work in works.items()
        }
    print(pd.DataFrame(table).round(2).to_string())
    print(f"torch was imported: {'torch' in sys.modules}")


def _works(texts: list[str], questions: list[str]) -> dict[str, Callable[[], object]]:
    scorer = cotgraph.Scorer()
    return {
        "all text metrics": lambda: scorer.score(texts, questions),
        "baseline: distinct 4-grams of words": lambda: list(map(_distinct_4_grams, texts)),
    }


def _stages(texts: list[str], questions: list[str]) -> dict[str, Callable[[], object]]:
    steps = list(map(split_steps, texts))
    spans = list(map(split_sentences, texts, steps))
    sentences = [
        [text[start:end] for _, start, end in found]
        for text, found in zip(texts, spans, strict=True)
    ]
    found = list(map(find_repetition, texts))
    return {
        "steps": lambda: list(map(split_steps, texts)),
        "their parts": lambda: list(map(in_thinking, texts, steps)),
        "sentences": lambda: list(map(split_sentences, texts, steps)),
        "their kinds": lambda: shipped_classifier().classify(sentences, questions),
        "repetition": lambda: list(map(find_repetition, texts)),
        "final answer": lambda: list(map(final_answer, texts, questions)),
        "and its statement": lambda: list(map(first_answer, texts, questions, spans, found)),
    }


def _distinct_4_grams(text: str) -> int:
    """The filter that people write for themselves."""
    words = text.lower().split()
    return len(set(zip(words, words[1:], words[2:], words[3:], strict=False)))


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    cyclopts.run(main)
