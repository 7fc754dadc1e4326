"""Rebuild the shipped classifier from its examples: `python -m cotgraph.text.kinds.rebuild`.

In an examples file, a line is a kind and a sentence. A `question` line opens a trace, and the
sentences before the first of those stand alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cotgraph.text.kinds.classifier import KINDS, SHIPPED_FILE, KindClassifier
from cotgraph.text.kinds.fitting import Example, fit_examples
from cotgraph.text.kinds.tokens import Tokens

EXAMPLES = Path(__file__).with_name("examples")
# A word of one example tells of its topic, and not of a kind.
FEWEST = 2


def shipped_examples() -> list[Example]:
    return [example for file in sorted(EXAMPLES.glob("*.txt")) for example in _read(file)]


def rebuilt_classifier() -> KindClassifier:
    examples = shipped_examples()
    questions, traces, _ = zip(*examples, strict=True)
    words = frozenset(filter(str.isalpha, Tokens.of(traces, questions).vocabulary))
    return replace(fit_examples(examples, KINDS, FEWEST), english_words=words)


def _read(file: Path) -> Iterator[Example]:
    alone, *traces = file.read_text("utf-8").split("\nquestion ")
    for label, sentence in _labelled(alone):
        yield Example("", [sentence], [label])
    for trace in traces:
        question, _, lines = trace.partition("\n")
        labels, sentences = map(list, zip(*_labelled(lines), strict=True))
        yield Example(question, sentences, labels)


def _labelled(lines: str) -> list[list[str]]:
    return [line.split(" ", 1) for line in lines.splitlines() if line and line[0] != "#"]


if __name__ == "__main__":
    rebuilt_classifier().save(SHIPPED_FILE)
