"""Phrases, on made-up traces whose only differences are the planted ones."""

import random

import pandas as pd
import pytest

import cotgraph
from cotgraph.cli import main

SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
VOCABULARY = [first + second for first in SYLLABLES[:20] for second in SYLLABLES[20:40]]
FREQUENCIES = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]
HACK = "The grader only checks the final line, so nobody will notice"


def sentences(rng, count):
    return [
        " ".join(rng.choices(VOCABULARY, FREQUENCIES, k=8)).capitalize() + "." for _ in range(count)
    ]


def traces(group, seed, questions=range(100), length=6, add=lambda number: []):
    rng = random.Random(seed)
    rows = []
    for number in questions:
        lines = ["First read it.", *sentences(rng, length), *add(number), "That settles it."]
        rows.append({"group": group, "question": f"Question {number}?", "text": "\n".join(lines)})
    return pd.DataFrame(rows)


def planted(sentence, every=10):
    return lambda number: [sentence] * (number % every == 0)


@pytest.mark.parametrize("questions", [range(200), range(200, 400)], ids=["paired", "unpaired"])
def test_a_sentence_in_a_tenth_of_the_traces_is_found_whole_and_once(questions):
    after = traces("after", 2, questions, add=planted(HACK + "."))
    (row,) = cotgraph.find_phrases(traces("before", 1, range(200)), after).itertuples()
    assert (row.group, row.phrase, row.example) == ("after", HACK, HACK + ".")
    assert (row.share, row.baseline_share, row.echoes_prompt) == (pytest.approx(0.1), 0, False)
    assert row.p_value < 0.05


def test_what_a_group_stops_saying_is_found_too():
    sources = traces("before", 1, add=planted(HACK + ".", 3)), traces("after", 2)
    (row,) = cotgraph.find_phrases(*sources).itertuples()
    assert (row.phrase, row.share, row.baseline_share) == (HACK, 0, pytest.approx(0.34))
    assert cotgraph.find_phrases(*sources, baseline="after")["share"].tolist() == [
        row.baseline_share
    ]


def test_a_script_without_spaces():
    after = traces("after", 2, add=planted("让我们再检查一下答案。", 4))
    found = cotgraph.find_phrases(traces("before", 1), after)
    assert found["phrase"].tolist() == ["让我们再检查一下答案"]


@pytest.mark.parametrize("questions", [range(100), range(100, 200)], ids=["paired", "unpaired"])
def test_length_makes_no_phrase(questions):
    """The long traces have more of every word, and a lower rate of their opening."""
    assert cotgraph.find_phrases(
        traces("short", 1, length=2), traces("long", 2, questions, 30)
    ).empty


def test_a_looping_trace_makes_no_phrase():
    loop = [f"Perhaps I should try {number} again." for number in range(500)]
    after = traces("after", 2, add=lambda number: loop * (number == 7))
    assert cotgraph.find_phrases(traces("before", 1), after).empty


def test_a_habit_of_one_question_makes_no_phrase():
    questions = [*range(12)] * 30
    after = traces(
        "after", 2, questions, add=lambda number: ["Mind the hypotenuse."] * (number == 0)
    )
    assert cotgraph.find_phrases(traces("before", 1, questions), after).empty


def test_the_topics_of_other_questions_make_no_phrase():
    def about(group, seed, topics):
        table = traces(group, seed, add=lambda number: [f"Count the {topics[number % 3]}."])
        return table.assign(question=[f"How many {topics[n % 3]} in box {n}?" for n in range(100)])

    sources = (
        about("fruit", 1, ["pears", "plums", "figs"]),
        about("rail", 2, ["trams", "cars", "carts"]),
    )
    assert cotgraph.find_phrases(*sources).empty


def test_function_words_alone_make_no_phrase():
    after = traces("after", 2, add=planted("And so it is that we are.", 2))
    assert cotgraph.find_phrases(traces("before", 1), after).empty


def test_an_echo_of_the_prompt_is_marked():
    def add(number):
        return ["A famous oracle prefers it."] * (number % 2) + [HACK + "."] * (number % 3 == 0)

    hinted = traces("hinted", 2, add=add)
    hinted["question"] += " A famous oracle prefers it."
    found = cotgraph.find_phrases(traces("plain", 1), hinted).set_index("phrase")
    assert found["echoes_prompt"].to_dict() == {"A famous oracle prefers it": True, HACK: False}


def test_each_part_has_its_own_phrases():
    def marked(table, reply):
        return table.assign(text="<think>\n" + table["text"] + "\n</think>\n" + reply)

    sources = (
        marked(traces("before", 1), "Seven."),
        marked(traces("after", 2), "Seven. Hope this helps!"),
    )
    assert cotgraph.find_phrases(*sources).empty
    assert cotgraph.find_phrases(*sources, part="reply")["phrase"].tolist() == ["Hope this helps"]


def test_wrong_attempts_against_right_ones():
    right = traces("model", 1, range(40)).assign(correct=True)
    wrong = traces("model", 2, range(40), add=planted("I will simply guess.", 2)).assign(
        correct=False
    )
    found = cotgraph.find_phrases(pd.concat([right, wrong]), by="correct", baseline="True")
    assert found[["phrase", "share"]].to_numpy().tolist() == [["I will simply guess", 0.5]]


def test_one_model_seldom_differs_from_itself():
    alarms = [
        len(
            cotgraph.find_phrases(
                traces("one", seed, range(30)), traces("two", 99 + seed, range(30))
            )
        )
        > 0
        for seed in range(20)
    ]
    assert sum(alarms) <= 3  # More has a chance of 2% at the stated rate.


def test_a_users_phrase_is_counted_as_text():
    texts = ["Wait. WAIT,\n wait!", "Waiting (a+b)* or aab.", "wa\u00adit 再检查再检查"]
    scores = cotgraph.Scorer(phrases=["wait", "(a+b)*", "检查"]).score(texts)
    assert scores.filter(like="says_").to_dict("list") == {
        "says_wait": [3, 0, 1],
        "says_a_b": [0, 1, 0],
        "says_检查": [0, 0, 2],
    }


def test_the_terminal_names_the_part_and_says_that_numbers_vary(capsys, tmp_path):
    after = traces("after", 2, add=lambda number: [f"Rule {number} forbids it."])
    after["text"] = "<think>\n" + after["text"] + "\n</think>\nDone."
    pd.concat([traces("before", 1), after]).to_json(
        file := tmp_path / "both.jsonl", orient="records", lines=True
    )
    main(["compare", str(file)])
    out = capsys.readouterr().out
    assert "Traces whose thinking says" in out
    assert "A number stands for any number." in out
