import pytest

from cotgraph.answers.first import first_statement
from cotgraph.answers.mentions import mentions

CRATES = "A crate holds 12 melons. How many crates does Ada need for her 144 melons?"
METALS = "Which metal is liquid?\nA. Iron\nB. Mercury\nC. Tin\nD. Gold"
REPLY = "</think>\nThe answer is \\boxed{12}."


@pytest.mark.parametrize(
    ("question", "before", "statement", "after"),
    [
        (
            CRATES,
            "<think>\nAda needs crates of 12 melons. Is 144 / 12 whole? ",
            "So Ada needs 12 crates.",
            " Wait, 12 * 12 = 144. The answer is 12." + REPLY,
        ),
        (CRATES, "<think>\nDivide.\n", "So that makes 12.", "\n\nLet me double-check." + REPLY),
        (CRATES, "<think>\nDivide.\n", "Ada will get 12.", " Let me verify. So 12." + REPLY),
        (CRATES, "<think>\nSuppose the answer is 12. ", "Dividing gives 12.", REPLY),
        (CRATES, "<think>\nI will divide.\n</think>\n", "The answer is \\boxed{12}.", ""),
        (
            "Find m+n.",
            "Here 16 + 1 appears, and 116 does too. ",
            "Thus m + n = 16.",
            "\n\\boxed{16}",
        ),
        (
            METALS,
            "A. Iron is solid.\nB. Mercury?\nThe answer is B or C. Is B correct? ",
            "I'll go with B.",
            " Tin melts too late.\nThe answer is (B).",
        ),
        (
            "小明一共有几个苹果？",
            "先算3个，再加5个。",
            "所以小明一共有8个苹果。",
            "检查一下。答案是8。",
        ),
        (
            "How many colourings of the square are there?",
            "So the square's colourings have 2 red sides. " + "Paint 2 more. " * 60,
            "So the number of colourings is 2.",
            " The answer is 2.",
        ),
        (
            "A teacher answered (B). " + METALS,
            "The teacher's answer is B. The answer choices are A through D. So B is correct? "
            "It was answered as (B). But the answer is B. So B seems right. Tin is solid. ",
            "I think that the answer is B.",
            " Gold is solid too.\nThe answer is (B).",
        ),
        (
            "Ida guesses 80, Jo 60 and Kit 100. What is their average guess?",
            "So Ida's guess is 80 beans. Next, Jo says 60. The sum is 240. ",
            "So the average guess is 80.",
            " Let me check.\n\\boxed{80}",
        ),
        (
            "Ein Heft kostet 1,25 Euro. Wie viel Euro kosten 6 Hefte?",
            "Ich rechne 6 mal 1,25. ",
            "Die Antwort ist 7,5.",
            " Ich prüfe das.\nAntwort: 7,5",
        ),
        ("How many legs?", "Count them. ", "It has eight legs.", ""),
    ],
)
def test_the_first_statement(question, before, statement, after):
    text = before + statement + after
    assert first_statement(text, question) == (len(before), len(before + statement))


@pytest.mark.parametrize(
    "text",
    ["", " \n", "<think>\nSo Ada needs 12 crates. Wait", "Add one more. " * 40 + "Then 7 and"],
)
def test_a_trace_without_an_answer_states_none(text):
    assert first_statement(text, CRATES) is None


@pytest.mark.parametrize(
    ("answer", "same", "others"),
    [
        ("12", ["12", "12.00"], "112 120 1.12 12.5 12,000"),
        (r"\$1,\!920", ["1,920", "1920"], "1 920 19200"),
        (r"\dfrac{\pi}{2}", ["π/2", "pi}{2"], "pi 3"),
        (r"x = 3\sqrt{2} \text{ cm}", ["3√2"], "3 2"),
        ("-5", ["-5", "−5"], "5 -50"),
        (r"\text{Ellipse}", ["Ellipse", "ellipse"], "ellipses"),
    ],
)
def test_an_answer_is_found_in_any_spelling(answer, same, others):
    text = f"{others} or {' or '.join(same)}."
    assert [text[start:end] for start, end in mentions(answer, text)] == same
