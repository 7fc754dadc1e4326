"""Finding the answer in a reply, which needs no algebra."""

import pytest

from cotgraph.answers.final import answer_key, final_answer, normal_gold

METALS = "Which metal is liquid?\n\nA) Iron\nB) Mercury\nC) Red copper\nD) Tin"
SPEEDS = "How fast is it? (A) 10 m/s (B) 2.5 m/s (C) 25 m/s (D) $\\frac{1}{2}$ m/s"
CHINESE = "哪种金属是液体？\nA. 铁\nB. 汞\nC. 铜\nD. 锡"
TINS = "A shelf holds 8 tins. How many tins are on 9 shelves?"


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b",
        "(B)",
        "Mercury",
        "B) Mercury",
        "Mercury melts at -39 C, so it is mercury.",
        "Answer: b",
        "Answer - B",
        "Answer → B",
        "**Answer**: B) Mercury",
        "**Answer**\nB",
        "## Answer\n\nB) Mercury",
        "Final answer:\n\n$$\n\\boxed{\\textbf{(B)}\\ \\text{Mercury}}\n$$",
        "\\boxed{\\mathrm{B}}",
        "\\boxed{\\text{B) Mercury}}",
        "\\boxed{\\text{Option B}}",
        "\\boxed{\\text{Answer: B}}",
        "\\boxed{B.}",
        "\\boxed B",
        "\\[ \\text{Answer: } B \\]",
        '{"reasoning": "A is solid.", "answer": "B"}',
        '```json\n{"answer": "B"}\n```',
        "<answer>B</answer>",
        "<answer>\nB. Mercury\n</answer>",
        "[[B]]",
        "#### B",
        "The answer is definitely B.",
        "The answer to this question is option (b).",
        "The best answer is B.",
        "The answer is [B].",
        "The answer is B, not A.",
        "The answer is not A. It is B.",
        "The answer is **B**. A is a solid, and so are C and D.",
        "The answer is A. Wait, iron is solid. The answer is B.",
        "Answer: A\n\nNo, that is wrong. Therefore, B is the best answer.",
        "Answer: B\n\nExplanation: option A is solid. Option D is solid.",
        "Answer: B\n\nNote that A is a common answer.",
        "The correct option is **B. Mercury**.",
        "Correct Option: B",
        "Option B is correct.",
        "Option A is incorrect. Option B is correct. Option C is incorrect.",
        "It melts early, which corresponds to option B.",
        "It melts early, which matches choice (B).\n\nI hope this helps!",
        "A is solid, C is solid and D is solid. That leaves B.",
        "A) Iron: solid\nB) Mercury: liquid\nC) Red copper: solid\nD) Tin: solid\n\nB",
        "A. Iron - incorrect\nB. Mercury - correct\nC. Red copper - incorrect\nD. Tin - incorrect",
        "I would go with B.",
        "I'm going with Mercury.",
        "The liquid metal is **B) Mercury**. Iron (A) is solid.",
        "The liquid metal is:\n\n**B) Mercury**\n\nIt melts early. It is dense. So. Hm.",
        "Use the format 'Answer: $LETTER'.\nAnswer: B",
        "The answer is B.\n\nQuestion: Which gas is noble?\nA) Neon\nB) Air\nAnswer: A",
        "The answer is B.\n\nWhich of these gases is noble?\nA) Neon\nB) Air\nAnswer: A",
        "The answer is (B).<|endoftext|>Human: And 3? The answer is (C).",
        "Réponse : B",
        "La respuesta correcta es la B.",
        "Ответ: B",
        "정답은 B입니다.",
        "答えはBです。",
    ],
)
def test_an_option_as_models_pick_it(reply):
    assert final_answer(reply, METALS, "B") == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "故选B。",
        "故选：B",
        "答案：Ｂ",
        "答案选B",
        "【答案】B",
        "正确答案是 **B. 汞**。",
        "正确答案为（B）。",
        "答案是选项B。",
        "答案是汞。",
        "A错误，B正确，C错误。",
        "所以，应该选择B项。",
        "因此选项B是正确的。",
        "综上所述，选B。",
        "\\boxed{\\text{汞}}",
    ],
)
def test_an_option_in_chinese(reply):
    assert final_answer(reply, CHINESE, "B") == "B"


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("So \\boxed{2.5 \\text{ m/s}}.", "B"),
        ("So \\boxed{25\\ \\mathrm{m/s}}.", "C"),
        ("So \\boxed{2.5}.", "B"),
        ("The answer is 25 m/s.", "C"),
        ("So \\boxed{\\dfrac{1}{2} \\text{ m/s}}.", "D"),
        ("With C = 3 and A = 2, the speed is 10 m/s.", "A"),
        ("So \\boxed{7}.", None),
        ("The answer is A or B.", None),
        ("The answer is not B.", None),
        ("The answer is a bit unclear.", None),
        ("A ball falls. I cannot tell.", None),
        ("(A) 10 m/s\n(B) 2.5 m/s\n(C) 25 m/s\n(D) 0.5 m/s", None),
        ("The answer is E.", None),
        ("Answer: A, C", "AC"),
    ],
)
def test_options_that_are_numbers_and_replies_that_pick_none(reply, letter):
    assert final_answer(reply, SPEEDS, "B") == letter


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("9层一共有72罐。", "72"),
        ("答：9层共有72罐。", "72"),
        ("所以，一共有七十二罐。", "72"),
        ("8×9=72（罐）", "72"),
        ("**最终答案：** ７２", "72"),
        ("答案为：$72$。", "72"),
        ("答案是-72。", "-72"),
        ("答案是负72。", "-72"),
        ("答案是7.2万。", "72000"),
        ("答案是1,072。", "1072"),
        ("答案是四分之三。", "3/4"),
        ("答案是百分之七十二。", "72"),
        ("答案是72。\n\n问题：一袋有4个，3袋有几个？\n答案是12。", "72"),
        ("全部で72缶です。", "72"),
        ("There are seventy-two tins.", "72"),
        ("There are one hundred and eight tins.", "108"),
        ("Answer: Let's think step by step.\n8 * 9 = 72.\nSo there are 72 tins.", "72"),
        ("The answer is 72.\nQ: A bag holds 4 figs. How many in 3?\nA: The answer is 12.", "72"),
        ("There are 72.\n\n**Question:** A bag holds 4 figs. How many in 3?\n\\boxed{12}", "72"),
        ("#### 72\n\n[Question]A bag holds 4 figs. How many in 3?\n#### 12", "72"),
        ("So \\boxed{72}.\n\n### Problem 2\nA bag holds 4 figs. How many in 3? \\boxed{12}", "72"),
        (
            "The answer is 72.\n\nA bag holds 4 figs. How many are in 3 bags?\nThe answer is 12.",
            "72",
        ),
        ("So \\boxed{72}.Human: Find 3 + 4.\n\nAssistant: \\boxed{7}", "72"),
        ("So \\boxed{72}.\n\n### Instruction:\nAdd 3 and 4.\n### Response:\n\\boxed{7}", "72"),
        ("The answer is 72.\nYou are an AI assistant. Tom has 3 hats. The answer is 3.", "72"),
        ("It may be 72.\nThe answer is unknown.", None),
        (f"Question: {TINS}\nAnswer: The answer is 72.", "72"),
        (f"Step 1: read.\nProblem: {TINS}\nSo there are 72.", "72"),
        ("The answer is 17. Wait, is 8 + 9 what they want? No. The answer is 72.", "72"),
        ("The answer is 17.\n\nBut is 17 what 9 shelves hold?\nNo. The answer is 72.", "72"),
        ("So $997^{-1} \\equiv 72 \\pmod{1000}$.", "72"),
    ],
)
def test_a_number_in_any_language_and_before_any_made_up_question(reply, answer):
    assert final_answer(reply, TINS, "72") == answer


@pytest.mark.parametrize(
    "question",
    [
        "Which?\n(A) Iron\n(B) Tin\n(C) Both (A) and (B)\n(D) Neither",
        "Heat turns (A) into (B). Which is it?",
        "Heat turns (A) into (B). Which?\nA. Iron\nB. Tin\nC. Lead\nD. Gold\nSay A or B.",
        "Which?\na) Iron\nb) Tin\nc) Lead\nd) Gold",
    ],
)
def test_other_letters_in_a_question_hide_none_of_its_options(question):
    assert final_answer("So the answer is D.", question, "D") == "D"


def test_a_reply_that_is_cut_off_in_a_made_up_question_keeps_its_answer():
    reply = "There are 72.\n\nQuestion: A bag holds 4 figs. How many"
    assert final_answer(reply, TINS, "72", truncated=True) == "72"


@pytest.mark.parametrize(
    ("gold", "normal"),
    [("(B)", "B"), ("b", "B"), ("B) Mercury", "B"), ("B.", "B"), ("Mercury", "Mercury")],
)
def test_a_gold_option_in_any_spelling(gold, normal):
    assert normal_gold(gold, METALS) == normal
    assert final_answer("So (B).", METALS, normal) == normal


def test_with_no_gold_the_question_and_the_reply_show_the_form():
    assert final_answer("So it is mercury.", METALS) == "B"
    assert final_answer("So the answer is yes.", "Is it?") == "yes"
    assert answer_key(final_answer("\\boxed{\\$1,200.00}", TINS)) == "1200"
    assert answer_key(r"13 \text{ inches}") == "13" != answer_key(r"13 \text{ thirds}")


@pytest.mark.parametrize(
    "unit", ["\\boxed{", "answer is 1?\n", "A. ", "(A) ", "1,", " ", "*", "\n", "一"]
)
def test_a_loop_of_any_marker_is_no_answer_to_a_choice(unit):
    assert final_answer(unit * 20_000, METALS, "B") != "B"
