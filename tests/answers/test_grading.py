from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.answers import verifier
from cotgraph.answers.grades import correctness

QUESTION = "What do 16 glasses cost, over 2 days?"
CASES = [
    (r"So \boxed{\frac{1}{2}}.", "0.5", "right"),
    (r"First \boxed{3}, but really \boxed{\frac{4}{\sqrt{2}}}", r"2\sqrt{2}", "right"),
    # LaTeX without delimiters must be read whole, on both sides.
    (r"\boxed{1}", r"1 - \sqrt{2}", "wrong"),
    (r"The answer is 1 - \sqrt{2}.", "1", "wrong"),
    (r"The answer is $-\sqrt{2} + 1$.", r"1 - \sqrt{2}", "right"),
    (r"\boxed{(1, 2)}", "1 < x < 2", "right"),
    (r"\boxed{1 < x < 2}", "(1, 2)", "right"),
    (r"\boxed{2 \geq y > 1}", "(1, 2]", "right"),
    (r"\boxed{x < 1}", r"(1, \infty)", "wrong"),
    ("Since 1.5 hours are 3 half hours, she saw 3 episodes.", "3", "right"),
    ("It costs $64. Let me know if you want 3 more examples.", "64", "right"),
    ("Note that 60 + 4 = 64.", "64", "right"),
    ("It is 60.\nNote that 4 are extra. So the answer is 64.", "64", "right"),
    ("<think>It is 7.</think>", "7", "right"),
    (r"\boxed{\$1.5 \text{ billion}}", "1,500,000,000", "right"),
    (r"\boxed{35\%}", "0.35", "right"),
    (r"\boxed{35}", "0.35", "wrong"),
    (r"\boxed{\frac{1}{0}}", "7", "wrong"),
    ("She pays $64 for the 16 glasses.", "64", "right"),
    ("She pays $64 for the 16 glasses.", "16", "wrong"),
    (
        "Over 2 days, the 16 glasses cost $1,200.00 in all.\n\nHope that helps!",
        "Sum.\n#### 1,200",
        "right",
    ),
    ("So the total is 60 + 4 = 64 dollars.", "64", "right"),
    ("It costs 9.\nA: -7", "-7", "right"),
    ("**Final Answer:**\n\n33", "033", "right"),
    ("That makes seven glasses.", "7", "right"),
    ("It is 7.\nYou are an assistant. Be kind. Think first. Then reply.", "7", "right"),
    ("So the median in 2005 is 29.", "29", "right"),
    ("The units digit of $18^6$ is $4$.", "4", "right"),
    (r"So $\angle B$ is 76 degrees.", r"76^\circ", "right"),
    ("She earns $500 when she is 30.", "500", "right"),
    ("She came 6th.", "6", "right"),
    ("I cannot tell.", "7", "no answer"),
    (r"<think>Perhaps \boxed{7}. Or is it 7", "7", "no answer"),
    (r"<think>So it is \boxed{7}.</think>", "7", "right"),
    (r"<think>So it is \boxed{7}.</think>In fact, \boxed{8}.", "7", "wrong"),
    ("<think>It is 7.</think>I am not sure.", "7", "no answer"),
    (r"\boxed{\text{Yes}}", "yes", "right"),
    ("There is no doubt about it. So the answer is yes.", "True", "right"),
    ("No, it is too far.", "yes", "wrong"),
    ("There is no way to know.", "no", "no answer"),
    (r"\boxed{\text{(C)}}", "C", "right"),
    ("A bird is first. The answer is B.", "(B)", "right"),
    ("It is (A) or (B).", "A", "no answer"),
    ("It is 1680.", "1.68E+03", "right"),
    ("It is 1680.", "1\u00a0680", "right"),
    ("So 9 - 2 = 7.\n####\nAnn has 3 * 3 = 9 hens. She keeps 9 - 2 = 7 hens.", "7", "right"),
    ("It is 9 less 2.\n####\n7\nThat took 2 steps.", "7", "right"),
    # Spellings that Math-Verify misreads.
    ("The domain is (5, ∞).", r"(5,\infty)", "right"),
    (r"\boxed{12^{\mathrm{th}} \text{ grade}}", "12", "right"),
    (r"\boxed{21^\text{st}}", "12", "wrong"),
    ("So 5 minutes is 1/12 of 1 hour.", r"\frac{1}{12}", "right"),
    (r"\boxed{70\,000}", "70000", "right"),
    (r"\boxed{70 000}", "0", "wrong"),
    (r"The answer is $70\,000$.", "70000", "right"),
    ("The answer is −5.", "-5", "right"),
    (r"\boxed{12.5\%}", "12.5", "right"),
    (r"\boxed{€18.}", "18", "right"),
    (r"\boxed{\text{18 eggs}}", "18", "right"),
    (r"\boxed{1,000 dollars}", "1000", "right"),
    (r"\boxed{18 Million}", "18", "wrong"),
    (r"\boxed{2 thirds}", "2", "wrong"),
    (r"\boxed{5 squared}", "5", "wrong"),
    (r"\boxed{\infty}", "infinity", "right"),
    (r"\boxed{2\times10^{-7}}", "0.0000001", "wrong"),
    (r"\boxed{10^{-7}}", "0.0000001", "right"),
    (r"\boxed{\frac{1}{2000}}", "0.0005", "right"),
    (r"\boxed{90°}", "90", "right"),
    (r"\boxed{2√3}", r"2\sqrt{3}", "right"),
    (r"\boxed{East}", r"\text{east}", "right"),
    (r"\boxed{seat}", "east", "wrong"),
    (r"\boxed{ba}", "ab", "right"),
    (r"\boxed{0.0000002}", "0.0000001", "wrong"),
    # Several answers, each of which is needed.
    (r"One root is \boxed{5}. The other is \boxed{2}.", "2, 5", "right"),
    (r"First \boxed{3}, but really $x = \boxed{2}$ or $x = \boxed{5}$.", "2, 5", "right"),
    (r"\boxed{2}", "2, 5", "wrong"),
    (r"\boxed{2, 5, 7}", "2, 5", "wrong"),
    (r"\boxed{(2, 5)}", "(5, 2)", "wrong"),
    (r"\boxed{216,343}", "216 and 343", "right"),
    (r"\boxed{1 \pm \sqrt{2}}", r"1+\sqrt2, 1-\sqrt2", "right"),
    ("The answer is 72 or 73.", "72", "wrong"),
    ("It rings at 11:00.", "11:00", "right"),
    (r"\boxed{3:30 \text{ AM}}", "3:30 pm", "wrong"),
    (r"\boxed{1.6 \times 10^{-19}}", "3.2e-19", "wrong"),
    (r"\boxed{\text{seventy-two}}", "72", "right"),
    (r"\boxed{72 \text{罐}}", "72", "right"),
    ("所以答案是72，而不是17。", "72", "right"),
    ("答案是上海。", "北京", "wrong"),
    ("The answer is 1 1/2.", "1.5", "right"),
    ("So the answer is not valid.", "valid", "wrong"),
    (r"It is \boxed{72}, in the format \boxed{answer}.", "72", "right"),
    ("It is 7.", "#DIV/0!", "no gold"),
    ("It is 7.", None, "no gold"),
]


@pytest.fixture(scope="module")
def graded():
    rows = [
        {"group": str(at), "question": QUESTION, "text": text, "gold": gold}
        for at, (text, gold, _) in enumerate(CASES)
    ]
    with ThreadPoolExecutor(1) as elsewhere:  # Math-Verify itself works only on the main thread.
        return elsewhere.submit(cotgraph.grade, pd.DataFrame(rows)).result()


@pytest.mark.parametrize("at", range(len(CASES)), ids=[text for text, *_ in CASES])
def test_grades(graded, at):
    assert graded["grade"][at] == CASES[at][2]


def test_no_answer_is_not_right_and_no_gold_is_no_label(graded):
    labels = graded.groupby("grade")["correct"].first().astype(object).fillna("none").to_dict()
    assert labels == {"right": True, "wrong": False, "no answer": False, "no gold": "none"}


def test_thinking_with_no_opening_tag_that_was_cut_off_has_no_answer():
    texts = ["Hm.</think>It is 7.", "Hm.</think>It is 8.", r"Hm, maybe \boxed{7}. So 7"]
    graded = cotgraph.grade(pd.DataFrame({"text": texts, "gold": "7", "correct": True}))
    assert graded["grade"].tolist() == ["right", "wrong", "no answer"]
    assert graded["given_correct"].all()


def test_a_tower_of_powers_is_stopped_and_grading_goes_on(monkeypatch):
    monkeypatch.setattr(verifier, "SECONDS_ALLOWED", 1.5)
    traces = pd.DataFrame({"text": [r"\boxed{9^{9^{9^{9}}}}", r"\boxed{\sqrt{49}}"], "gold": "7"})
    assert cotgraph.grade(traces)["grade"].tolist() == ["timed out", "right"]


def test_labels_stand_and_the_other_traces_are_graded():
    texts = ["It is 8.", r"\boxed{\$7.00}", r"\boxed{\frac{15}{2}}", r"\boxed{\sqrt{49}}", "Hm."]
    rows = pd.DataFrame({"text": texts, "gold": "7", "correct": [True, *[None] * 4]})
    correct = correctness(cotgraph.read_traces(rows), np.zeros(len(rows), bool))
    np.testing.assert_array_equal(correct, [1, 1, 0, 1, 0])


def test_traces_with_no_gold_are_refused():
    with pytest.raises(CotgraphError, match="`gold_field`"):
        cotgraph.grade(pd.DataFrame({"text": ["7"]}))


def test_answers_as_models_write_them():
    graded = cotgraph.grade(Path(__file__).with_name("cases.jsonl"), group_field="case")
    assert len(graded) > 80
    assert graded.loc[graded["correct"] != graded["want"], "group"].tolist() == []
