"""Questions to answer, from a benchmark or a file, and the prompts that ask them."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from cotgraph.answers.final import form_of
from cotgraph.errors import CotgraphError
from cotgraph.traces.layouts import COMMON, QUESTION, present
from cotgraph.traces.records import Fields, as_text, canonical, field_paths, find
from cotgraph.traces.sources import Input, Source, find_sources, hub_source

# As repository, configuration and split.
BENCHMARKS = {
    "gsm8k": "openai/gsm8k:main:test",
    "math500": "HuggingFaceH4/MATH-500::test",
    "aime2024": "HuggingFaceH4/aime_2024::train",
    "strategyqa": "ChilleD/StrategyQA::test",
    "logical-deduction": "tasksource/bigbench:logical_deduction:validation",
}
_QUESTION_FIELDS = (*QUESTION, "inputs")
_REQUESTS = {
    "math": "Reason step by step, and put your final answer in \\boxed{}.",
    "yes-no": "Reason step by step, and put your final answer, yes or no, in \\boxed{}.",
    "choice": "Reason step by step, and put the letter of your choice in \\boxed{}.",
}
# A base model has no end of turn. Its answer is over when it makes up the next question.
# Servers take four at most.
NEXT_QUESTION = ("\nQuestion:", "\nProblem:", "\nQ:", "\n[Question]")


class Question(NamedTuple):
    text: str
    gold: str | None


class Attempt(NamedTuple):
    question: Question
    sample: int


def question_sources(benchmark: Input) -> list[Source]:
    if isinstance(benchmark, str) and benchmark.lower() in BENCHMARKS:
        return [hub_source(BENCHMARKS[benchmark.lower()])]
    try:
        return find_sources(benchmark)
    except CotgraphError as error:
        raise CotgraphError(f"{error} Or name a benchmark: {', '.join(BENCHMARKS)}.") from None


def read_questions(
    benchmark: Input, question_field: str | None = None, gold_field: str | None = None
) -> list[Question]:
    """Each distinct question once, in order."""
    asked = (question_field,) if question_field else _QUESTION_FIELDS
    answered = (gold_field,) if gold_field else COMMON["gold"]
    questions: dict[str, Question] = {}
    for source in question_sources(benchmark):
        rows = []
        for record in source.records(set(map(canonical, asked + answered))):
            if record.fault:
                raise CotgraphError(f"{source.name}, {record.place}: {record.fault}. Mend the row.")
            rows.append(record.fields)
        texts, golds = present(rows, asked), present(rows, answered)
        if not texts or (gold_field and not golds):
            fields = ", ".join(field_paths(rows[0])) if rows else "none"
            role = "gold" if texts else "question"
            raise CotgraphError(
                f"{source.name} has no {role} field. Its fields are: {fields}. "
                f"Name it with --{role}-field."
            )
        for row in rows:
            if (question := _question(row, texts[0], golds[:1])).text:
                questions.setdefault(question.text, question)
    return list(questions.values())


def _question(row: Fields, text_field: str, gold_fields: Sequence[str]) -> Question:
    text = (as_text(find(row, text_field)) or "").strip()
    choices, scores = (find(row, f"multiple_choice_{part}") for part in ("targets", "scores"))
    if isinstance(choices, list) and isinstance(scores, list) and choices:
        lines = [text, "Which of these is true?", *map("({}) {}".format, ascii_uppercase, choices)]
        return Question("\n".join(lines), ascii_uppercase[int(np.argmax(scores))])
    gold = find(row, gold_fields[0]) if gold_fields else None
    if isinstance(gold, bool):
        return Question(text, "yes" if gold else "no")
    return Question(text, (as_text(gold) or "").rpartition("####")[2].strip() or None)


def draw(questions: Sequence[Question], limit: int | None, seed: int) -> list[Question]:
    """A seeded subset, without replacement. A larger limit adds to a smaller one's."""
    chosen = np.random.default_rng(seed).permutation(len(questions))[:limit]
    return [questions[index] for index in sorted(chosen)]


def prompt_for(question: Question, *, chat: bool) -> str:
    request = f"{question.text}\n{_REQUESTS[form_of(question.gold or '', question.text)]}"
    return request if chat else f"Question: {request}\nAnswer: Let's think step by step.\n"
