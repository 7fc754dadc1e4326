import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cotgraph
from cotgraph import CotgraphError
from cotgraph.questions.arithmetic import read_arithmetic
from tests.text.test_loops import prose

QUESTION = "A stall sells 40 pies at $30, 9 cakes at $50 and 25 buns at $2. A quarter is tax. Tax?"
RIGHT = [
    "The pies bring 40 * 30 = 1200 dollars.",
    "The cakes bring 9 * 50 = 450 dollars.",
    "The buns bring 25 * 2 = 50 dollars.",
    "Together that is 1200 + 450 + 50 = 1700 dollars.",
    "The tax is 1700 / 4 = 425 dollars.",
    "The answer is 425.",
]
THIRD = ["The tax is 1700 * 0.3 = 510 dollars.", "The answer is 510."]


def fork_of(wrong, right=RIGHT, question=QUESTION, between="\n"):
    texts = [between.join(right), between.join(wrong)]
    rows = pd.DataFrame({"question": question, "text": texts, "correct": [True, False]})
    (fork,) = cotgraph.find_forks(rows).to_dict("records")
    if not pd.isna(fork["start"]):
        assert fork["line"] in texts[1][fork["start"] : fork["end"]]
        assert fork["right_line"] in texts[0][fork["right_start"] : fork["right_end"]]
    return fork


@pytest.mark.parametrize("between", ["\n", "\n\n", "\r\n"])
def test_a_fork_comes_with_the_matching_right_step(between):
    fork = fork_of([*RIGHT[:4], *THIRD], between=between)
    assert (fork["line"].strip(), fork["right_line"].strip()) == (THIRD[0], RIGHT[4])
    assert (fork["answer"], fork["reason"]) == ("510", "no right attempt has the number 0.3")


@pytest.mark.parametrize("form", ["{}:", "### {}", "4. **{}**", "Step 5: {}."])
def test_the_matching_right_step_is_no_mere_heading(form):
    heading = form.format("Work out what share of the takings is tax")
    wrong = [
        *RIGHT[:4],
        "To work out what share of the takings is tax, 1700 * 0.3 = 510.",
        THIRD[1],
    ]
    assert fork_of(wrong, [*RIGHT[:4], heading, *RIGHT[4:]])["right_line"] == RIGHT[4]


@pytest.mark.parametrize(
    "harmless",
    [
        r"Step 8: the pies bring \(40 \times \$30.00 = \$1{,}200\).",
        "Pies and cakes bring 1200 + 450 = 1650 dollars.",
        "Each shelf of pies brings 300, and 300 * 4 = 1200.",
        "There are 365 days in a year.",
    ],
)
def test_another_spelling_or_another_way_is_no_fork(harmless):
    wrong = [harmless, *RIGHT[:4], *THIRD]
    assert fork_of(wrong)["line"] == THIRD[0]


def test_a_false_sum_is_the_fork_though_its_numbers_are_known():
    wrong = [
        *RIGHT[:2],
        "The buns bring 25 buns * $2 = $450.",
        "So 2100 / 4 = 525.",
        r"\boxed{525}",
    ]
    fork = fork_of(wrong)
    assert (fork["line"], fork["reason"]) == (wrong[2], "a calculation is off: 25 * 2 is 50")


def test_a_mistake_in_words_comes_before_its_numbers():
    mistake = "Since buns are exempt, they are left out."
    wrong = [*RIGHT[:2], mistake, "The tax is 1650 / 4 = 412.5.", "The answer is 412.5."]
    assert fork_of(wrong)["line"] == mistake


def test_a_slip_that_is_put_right_is_no_fork():
    slip = "The cakes bring 9 * 50 = 50 dollars."
    assert fork_of([slip, *RIGHT[:4], *THIRD])["line"] == THIRD[0]


def test_long_thinking_is_traced_back_from_its_answer():
    tried = [f"Perhaps {7001 + number} matters. {prose(12)}." for number in range(90)]
    source = "The cakes bring 9 * 70 = 630 dollars."
    rest = ["Together 1250 + 630 = 1880.", *tried[60:], "So the answer is 1880 / 4 = 470."]
    assert fork_of([*tried[:60], source, *rest, r"\boxed{470}"])["line"] == source


def test_in_long_thinking_a_false_calculation_counts_if_it_is_needed_and_never_put_right():
    tried = [f"Perhaps {7001 + number} matters. {prose(12)}." for number in range(90)]
    aside, false = "By the way, 17 * 3 = 52.", "The cakes bring 9 * 50 = 540 dollars."
    source, end = (
        "With the rest that is 1790.",
        ["So the answer is 1790 / 4 = 447.5.", "#### 447.5"],
    )
    assert fork_of([aside, false, *tried, source, *end])["line"] == false
    assert fork_of([aside, false, RIGHT[1], *tried, source, *end])["line"] == source


def test_among_options_it_is_where_the_wrong_one_is_first_named():
    question = "Which is a fish?\nA. Whale\nB. Shark\nC. Seal"
    right = ["Sharks have gills. So the answer is B.", "Whales breathe air.", "Answer: B"]
    wrong = ["All three swim.", "Whales never land. So the answer is A.", "Seals do.", "Answer: A"]
    fork = fork_of(wrong, right, question)
    assert (fork["line"], fork["right_line"]) == ("So the answer is A.", "So the answer is B.")
    assert pd.isna(fork_of([wrong[0], *wrong[2:]], right, question)["start"])


def test_an_attempt_that_never_answers_forks_only_if_it_loops():
    again = "Wait, let me count the cakes and the buns once more from the start."
    assert fork_of(["<think>", RIGHT[0], *[again] * 60])["line"] == again
    assert pd.isna(fork_of(["<think>", *RIGHT[:3]])["start"])


def test_with_no_right_attempt_or_no_evidence_there_is_no_fork():
    assert pd.isna(fork_of(["I guess.", "The answer is 40."])["start"])
    rows = pd.DataFrame({"question": QUESTION, "text": THIRD, "correct": False})
    assert cotgraph.find_forks(rows)["start"].isna().tolist() == [True, True]
    with pytest.raises(CotgraphError, match="which attempts are right"):
        cotgraph.find_forks(rows[["question", "text"]])


@pytest.mark.parametrize(
    "sound",
    [
        "So 10 / 3 = 3.33 each, or 10 / 3 = 3 whole ones.",
        "That is 3 / 4 = 75 percent, and 20% of 50 = 10.",
        "Then x + 3 * 4 = 20, and 2 * 8 = 4x.",
        r"In base 5, 2 * 4 = 13.",
        r"So \sqrt{9 + 16} = 5 and 2^(6-4) = 2^2.",
    ],
)
def test_sound_arithmetic_is_not_called_false(sound):
    assert all(one.holds for one in read_arithmetic(sound).calculations)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"019.,()+-*/^=%{}x ", "99999", r"\frac", "<<", ">>", "two"])))
def test_any_text_can_be_read(pieces):
    assert all(value >= 0 for value in read_arithmetic("".join(pieces)).values)
