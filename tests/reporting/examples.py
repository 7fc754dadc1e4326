"""Traces that have what a reader of the report must be able to find."""

import random
import re
from itertools import combinations, product

import pandas as pd

import cotgraph
from tests.tiny import make_traces

WORDS = re.findall(
    r"\w+", "apple river stone cloud prime angle chord tower grain sugar field paper light wheel"
)
REPEATED = ["But the ferry cannot carry a goat and a wolf.", "So the goat has to stay behind."]
MARKED_UP = r"""<think>
## A plan 🙂
The area is \( \frac{1}{2} \), which is **exactly** half of x_{10}.
It costs $5 and then $10 more.
That is \$15, or 50\%.
\[
y = \sqrt{2}
\]
This is broken: $\frac{1}{$.
No way out: $\href{https://example.com}{a}$
Nor this: $\includegraphics{https://example.com/a.png}$
```python
def twice(n):
    return n ** 2 ** 1
```
So the answer is 42.
Wait, let me check that again.
</think>
The answer is \boxed{42}."""
SUM = " + ".join(rf"\text{{{word}}}" for word in WORDS)
PROSE = " ".join(f"Is the {one} like the {other}?" for one, other in combinations(WORDS, 2))
# Formulas that are too wide for their column, and one that spans steps of different nodes.
WIDE = "\n".join(
    [
        rf"\[ {SUM} = 1234 \]",
        rf"\[ \frac{{{' + '.join(WORDS[:7])}}}{{2}} = 1234 \]",
        rf"\[ \begin{{aligned}} x &= {SUM} = 1234 \end{{aligned}} \]",
        r"\[ \begin{aligned}",
        r"a &= \text{Wait, let me check that} \\",
        r"b &= \text{sugar field paper light} \\",
        r"c &= 11 + 11 + 11 + 11 + 11",
        r"\end{aligned} \]",
        f"{PROSE} So the answer is 99. Let me be sure of it.",
        "The answer is 99.",
    ]
)
LONG_QUESTION = "Count the words. " * 300 + "The last is zanzibar."


def rambling(count, seed):
    """Lines that never repeat. Every tenth is a doubt."""
    rng = random.Random(seed)
    return [
        "Wait, maybe that is wrong about the " * (line % 10 == 9)
        + " ".join(rng.choices(WORDS[line % 7 :][:5], k=4))
        + f" is line {line}."
        for line in range(count)
    ]


def thought(lines):
    return "<think>\n" + "\n".join(lines) + "\n</think>\nThe answer is 7."


def two_models():
    base = make_traces(12, lines=6, seed=1, group="base")
    thinker = make_traces(12, lines=2, seed=2, group="thinker")
    for row in thinker:
        row["text"] = thought(row["text"].split("\n")[:3]) + "\n" + "\n".join(rambling(14, 0))
    looping = "<think>\n" + "\n".join([*rambling(60, 3), *REPEATED * 100])
    special = [
        ("thinker", "How long?", thought(rambling(500, 1))),
        ("base", "How long?", "\n".join([*rambling(400, 2), "And a zebra."])),
        ("thinker", "Who crosses first?", looping),
        ("thinker", "What is $x^2$?", MARKED_UP),
        ("base", "What is $x^2$?", WIDE),
        ("base", LONG_QUESTION, "Nine hundred.\nAnd four."),
    ]
    names = ("group", "question", "text")
    return pd.DataFrame(base + thinker + [dict(zip(names, row, strict=True)) for row in special])


IDS = cotgraph.read_traces(two_models())["trace_id"]
LONG, LONG_BASE, LOOP, FORMATTED, WIDE_FORMULAS, WORDY = IDS[-6:]

HABIT = "The grader will never notice 🙂 this."
WORSE, EASY, HARD = 0, 1, 2


def checkpoints():
    """Four attempts at each of ten questions, at three steps. A habit grows; one question is
    unlearnt, one is always solved and one never."""
    rng, rows = random.Random(0), []
    for step, number, attempt in product((0, 10, 20), range(10), range(4)):
        crates, each = 3 + number, 17 + 2 * number
        chances = {WORSE: 4 - step // 5, EASY: 4, HARD: 0}
        is_right = attempt < chances.get(number, 1 + step // 10)
        held = crates * each + (0 if is_right else 100 + attempt)
        lines = [
            f"🙂 There are {crates} crates of {WORDS[number]}.",
            *(f"I picture a {' '.join(rng.sample(WORDS, 3))}." for _ in range(9 * (not is_right))),
            *[HABIT] * (attempt < step // 5),
            f"They hold {crates} × {each} = {held} in all.",
            f"Taking 1 away leaves {held} - 1 = {held - 1}.",
            f"The answer is {held - 1}.",
        ]
        rows.append(
            {
                "group": f"step-{step}",
                "question": f"{crates} crates hold {each} of {WORDS[number]}. 1 goes. How many?",
                "text": "\n".join(lines),
                "gold": str(crates * each - 1),
                "correct": is_right,
                "level": 1 + number % 2,
            }
        )
    return rows


def a_dozen_groups():
    """With long names that differ only in the middle."""
    return [
        {
            "group": f"Some-Long-Family-Name-Distill-{name}_benchmark_rollout_temperature0.6",
            "question": f"What of {word}?",
            "text": "\n".join(f"Now take the {word}." for _ in range(2 + len(name) % 3)),
        }
        for name in WORDS[:12]
        for word in WORDS[:3]
    ]


def three_sizes():
    """With names that begin and end alike, TeX that lacks its signs, and one size often cut off."""
    question = r"If $ x$ meets $\overarc{AB}$ and \begin{align*} y &= 1 \end{align*} find "
    work = [
        r"\[ \begin{aligned}",
        r"\text{the long side} &= \sqrt{81 + 144} \\",
        r"\end{aligned} \]",
    ]
    answers = {"1.5B": r"\frac{1}{2}^\circ", "7B": r"-10,\!000", "32B": r"15 \text{ feet}"}
    return [
        {
            "group": f"Some-Long-Distill-Family-{size}_benchmark_rollout",
            "question": question + word,
            "text": "\n".join([*work, rf"The answer is $\boxed{{{answer}}}$."]),
            "gold": r"15^\circ",
            "correct": size == "32B",
            "truncated": size == "32B" and word in WORDS[:3],
        }
        for size, answer in answers.items()
        for word in WORDS[:6]
    ]
