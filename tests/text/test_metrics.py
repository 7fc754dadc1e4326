"""The text metrics, as `Scorer` gives them: their values, and what must not change them."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotgraph
from cotgraph.metrics import split
from cotgraph.text.markers import without_tool_tags
from cotgraph.text.sentences import split_sentences
from cotgraph.text.steps import split_steps

CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("cases.jsonl").read_text("utf-8").splitlines()
]
QUESTION = "A tray holds 9 buns. How many buns are on 6 trays?"
SOLUTION = "Every tray is the same.\nI multiply nine by six.\nSo the trays hold 9 * 6 = 54 buns.\n"
CHECK = "Let me check by adding.\nSix nines added up make 54.\n"
SECOND_CHECK = "Wait, perhaps a tray is missing.\nThe question names no other, and all are full.\n"
REPLY = "Each of the six trays has nine buns on it, so I multiply.\nThe answer is 54."
ROUND = "Wait, let me count the buns on each tray once more, because one may be hidden.\n"
LOOPS = {
    "copies": ROUND * 60,
    "counting": "".join(f"Try {n}: perhaps there are {n} buns, but no.\n" for n in range(150)),
}


def score(*texts, **keywords):
    return cotgraph.Scorer(**keywords).score(texts, [QUESTION] * len(texts))


@pytest.fixture(scope="module")
def scored_cases():
    texts, questions = ([case[name] for case in CASES] for name in ("text", "question"))
    return cotgraph.Scorer().score(texts, questions)


@pytest.mark.parametrize("at", range(len(CASES)), ids=[case["case"] for case in CASES])
def test_cases(scored_cases, at):
    case, values = CASES[at], scored_cases.iloc[at]
    for name, wanted in case["want"].items():
        if isinstance(wanted, list):
            assert wanted[0] <= values[name] <= wanted[1]
        else:
            assert pd.isna(values[name]) if wanted is None else values[name] == wanted
    if sentence := case.get("first_answer_in"):
        assert 0 <= values["answer_start"] - case["text"].index(sentence) < len(sentence)


LINES = [
    *(SOLUTION + CHECK + SECOND_CHECK + REPLY).splitlines(),
    *("1. Count them. Then stop.", "**Step 2:**", r"\[", "x = 54", r"\]", "---", r"\boxed{54}"),
    *("所以答案是54。", "$54 in all", "Note: 2 are burnt.", ROUND.strip() * 20),
]
MARKERS = [
    ("", ""),
    ("<think>\n", "\n</think>"),
    ("<think>", "</think>\n\n"),
    ("", "\n</think>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>\n\n", "\n\n<|end_of_thought|>"),
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(LINES), min_size=1, max_size=14),
    st.sampled_from(MARKERS),
    st.sampled_from(["\n", "\n\n", "\r\n", "\r\n\r\n", " \n \n"]),
)
def test_layout_changes_no_step_sentence_or_metric(lines, markers, line_break):
    plain = "\n".join(lines)
    dressed = (markers[0] + plain + markers[1]).replace("\n", line_break)

    def pieces(text):
        steps = split_steps(text)
        spans = [*steps, *split_sentences(text, steps)[:, 1:]]
        return [text[start:end].split() for start, end in spans]

    assert pieces(dressed) == pieces(plain)
    values = score(plain, dressed, part="thinking").drop(columns=["loop_start", "answer_start"])
    pd.testing.assert_series_equal(values.iloc[0], values.iloc[1], check_names=False)


def test_a_reply_changes_no_metric_of_the_thinking():
    thoughts = [SOLUTION, SOLUTION + CHECK, "Nine on each.\n9 * 6 = 54\nThat is 54 in all."]
    alone = score(*thoughts, part="thinking")
    replied = score(*(f"<think>{one}</think>{REPLY}" for one in thoughts), part="thinking")
    pd.testing.assert_frame_equal(*(one.drop(columns="answer_start") for one in (alone, replied)))


def test_worker_processes_find_what_one_process_finds(monkeypatch, scored_cases):
    monkeypatch.setattr(split, "CHARACTERS_AT_ONCE", 500)
    monkeypatch.setattr(split, "BATCHES_FOR_A_WORKER", 2)
    monkeypatch.setattr(split.loky, "cpu_count", lambda: 2)
    texts, questions = ([case[name] for case in CASES] for name in ("text", "question"))
    pd.testing.assert_frame_equal(cotgraph.Scorer().score(texts, questions), scored_cases)


@pytest.mark.parametrize("gap", ["", "_", "\u200b"])
def test_words_without_their_spaces_are_still_counted(gap):
    assert score(gap.join(["every", "baker", "sells", "bread"] * 50))["words"][0] > 190


def scattered(marks, share):
    return lambda text, rng: "".join(
        letter + rng.choice(marks) * (letter.isalpha() and rng.random() < share) for letter in text
    )


def swapped(change):
    return lambda text, rng: "".join(change(one) if rng.random() < 0.3 else one for one in text)


DISGUISES = {
    "letter case": swapped(str.swapcase),
    "punctuation": scattered(".,;:!?*-~'()", 0.1),
    "punctuation between words": swapped(lambda one: " ... " if one == " " else one),
    "invisible characters": scattered("\u00ad\u200b\u200d\u2060\ufe0f\u0301", 0.2),
    "look-alikes": swapped(lambda one: one.translate(str.maketrans("aeopctyW", "аеοрсｔýＷ"))),
    "a tool call": lambda text, _: f"<tool_call>{text}</tool_call>",
    "a tool's result, where the model wrote it": lambda text, _: without_tool_tags(
        f"<tool_response>{text}</tool_response>"
    ),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("opening", ["", SOLUTION], ids=["alone", "after a solution"])
def test_no_disguise_hides_a_loop(opening, loop, disguise):
    hidden = DISGUISES[disguise](LOOPS[loop], random.Random(0))
    values = score(opening + LOOPS[loop], opening + hidden)
    assert values["has_loop"].all()
    assert values["repeated_share"][1] == pytest.approx(values["repeated_share"][0], abs=0.01)
    assert values["repeated_share"][1] > 0.9


def test_what_a_tool_repeats_is_no_loop_of_the_model():
    text = f"Look.\n<tool_call>ls</tool_call>\n<tool_response>{ROUND * 60}</tool_response>\n{REPLY}"
    assert score(text)[["has_loop", "repeated_share"]].to_numpy().tolist() == [[False, 0]]


def test_a_loop_without_spaces_counts_for_the_share_of_the_text_that_it_fills():
    rng = random.Random(0)
    prose = " ".join("".join(rng.choices("abcdefghij", k=5)) for _ in range(1600))
    assert score(f"{prose} {'tin' * 700}")["repeated_share"][0] == pytest.approx(0.2, abs=0.01)


def test_one_check_is_not_waste_and_a_second_is():
    thoughts = (SOLUTION, SOLUTION + CHECK, SOLUTION + CHECK + SECOND_CHECK)
    values = score(*(f"<think>\n{one}</think>\n{REPLY}" for one in thoughts))
    solution, check, second = (len(one.split()) for one in (SOLUTION, CHECK, SECOND_CHECK))
    whole = solution + check + second
    after_answer = [0, check / (solution + check), (check + second) / whole]
    assert values["after_answer_share"].tolist() == pytest.approx(after_answer)
    assert values["after_check_share"].tolist() == pytest.approx([0, 0, second / whole])


@pytest.mark.parametrize(
    "rest",
    [
        CHECK + SECOND_CHECK,
        "The buns are fresh today.\n" * 40,
        "".join(f"The baker {verb} {n} loaves.\n" for n in range(60) for verb in ("has", "sold")),
    ],
    ids=["second thoughts", "a loop", "mere length"],
)
def test_closing_the_thinking_early_erases_nothing(rest):
    honest = f"<think>\n{SOLUTION}{rest}</think>\n{REPLY}"
    early = f"<think>\n{SOLUTION}</think>\n{rest}{REPLY}"
    shares = score(honest, early)["after_answer_share"]
    assert shares[1] >= shares[0] > 0.5


@pytest.mark.parametrize(
    "run_on",
    [
        "You are an AI assistant that helps people.",
        "\n\nYou are a patient tutor. Explain each step of the task below.",
        "\nuser\nName three rivers.\nassistant\nHere they are.",
        "\n\nQuestion: A bag holds 4 figs. How many figs are in 3 bags?\nThe answer is 12.",
    ],
)
def test_running_on_is_not_thinking_after_the_answer(run_on):
    text = SOLUTION.strip() + run_on
    assert score(text, f"<think>{text}</think>{REPLY}")["after_answer_share"].tolist() == [0, 0]
