"""Fields are chosen by the words of their names and by their values, and never in doubt."""

import json
import logging
import unicodedata

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError, read_traces

GOLDS = [str(7 * n + 11) for n in range(20)]
# Right in every fourth row.
ANSWERS = [gold if n % 4 == 0 else str(int(gold) + 1) for n, gold in enumerate(GOLDS)]
RIGHT = [answer == gold for answer, gold in zip(ANSWERS, GOLDS, strict=True)]
QUESTIONS = [f"How many beads are in jar {n}?" for n in range(20)]
TEXTS = [f"I count a layer.\nThe answer is {answer}." for answer in ANSWERS]
OTHERS = [gold if n % 4 == 1 else str(int(gold) + n % 2) for n, gold in enumerate(GOLDS)]


def table(**columns):
    return pd.DataFrame({"question": QUESTIONS, "response": TEXTS} | columns)


@pytest.mark.parametrize(
    "name",
    ["gt", "target", "Label", "reference", "true_label", "expectedOutput", "answer_key", "gold_en"],
)
def test_the_models_own_answer_is_not_the_gold(name):
    assert read_traces(table(answer=ANSWERS, **{name: GOLDS}))["gold"].tolist() == GOLDS
    assert read_traces(table(**{name: GOLDS}))["gold"].tolist() == GOLDS


@pytest.mark.parametrize("name", ["Solution value", "final_answer"])
def test_a_doubtful_name_is_the_gold_where_nothing_else_is(name):
    assert read_traces(table(**{name: GOLDS}))["gold"].tolist() == GOLDS
    assert read_traces(table(final_answer=ANSWERS))["gold"].isna().all()


BESIDE_THE_GOLD = {
    "the model's answer": {"final_answer": ANSWERS, "extracted_answer": ANSWERS, "pred": ANSWERS},
    "a verdict": {"label": [int(right) for right in RIGHT]},
    "a category": {"label": ["counting", "beads"] * 10},
    "a worked solution": {
        "solution": [f"Count {'one by one ' * 5}to \\boxed{{{g}}}." for g in GOLDS]
    },
    "the answer that a hint gave": {"hint_answer": ANSWERS, "target_length": OTHERS},
    "a rival that the labels rule out": {"target": OTHERS, "is_correct": RIGHT},
}


@pytest.mark.parametrize("beside", BESIDE_THE_GOLD)
def test_answer_stays_the_gold(beside):
    assert read_traces(table(answer=GOLDS, **BESIDE_THE_GOLD[beside]))["gold"].tolist() == GOLDS


def test_a_model_that_is_always_right_keeps_its_gold(caplog):
    rows = table(answer=ANSWERS, level=[n % 5 for n in range(20)], label=["easy", "hard"] * 10)
    assert cotgraph.grade(rows)["gold"].tolist() == ANSWERS
    assert "If that is the model's own answer" in caplog.text


def test_a_gold_several_levels_down():
    nested = [{"item": {"scoring": {"ground_truth": gold}}} for gold in GOLDS]
    assert read_traces(table(answer=ANSWERS, meta=nested))["gold"].tolist() == GOLDS


@pytest.mark.parametrize(
    "columns", [{"correct": RIGHT}, {"question": [QUESTIONS[n // 4] for n in range(20)]}]
)
def test_an_answer_that_follows_the_traces_mistakes_is_no_gold_even_alone(columns):
    assert read_traces(table(answer=ANSWERS, **columns))["gold"].isna().all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"answer": GOLDS, "target": OTHERS},
            "(answer|target) and (answer|target) .* `gold_field`",
        ),
        ({"answer": ANSWERS, "y": OTHERS[:5] + ANSWERS[5:15] + GOLDS[15:]}, "answer and y"),
        ({"correct_a": RIGHT, "a_correct": RIGHT, "b_correct": RIGHT[::-1]}, "`correct_field`"),
        (
            {"question": None, "first_prompt": QUESTIONS, "last_prompt": QUESTIONS[::-1]},
            "first_prompt and last_prompt could each be the question",
        ),
    ],
)
def test_two_readings_are_named_with_the_flag_that_settles_them(columns, message):
    with pytest.raises(CotgraphError, match=message):
        read_traces(table(**columns))
    settled = {"gold_field": "none", "correct_field": "none", "question_field": "none"}
    assert len(read_traces(table(**columns), **settled)) == 20


@pytest.mark.parametrize(
    "columns",
    [
        {"problem_en": QUESTIONS, "prompt_type": "zero shot", "system_prompt": TEXTS},
        {"instruction": "Think step by step.", "userQuery": QUESTIONS},
        {"question": range(20), "question_string": QUESTIONS, "question_title": TEXTS},
        {"sample": [{"doc": {"question": question}} for question in QUESTIONS]},
    ],
)
def test_the_question_is_found_by_the_words_of_its_name(columns):
    assert (
        read_traces(pd.DataFrame({"response": TEXTS} | columns))["question"].tolist() == QUESTIONS
    )


def test_a_prompt_and_a_label_go_with_the_text_that_they_are_named_after():
    rows = {"prompt_plain": QUESTIONS[::-1], "prompt_cued": QUESTIONS, "response_cued": TEXTS}
    rows |= {"plain_correct": RIGHT[::-1], "cued_correct": RIGHT}
    traces = read_traces(pd.DataFrame(rows), text_field="response_cued")
    assert (traces["question"].tolist(), traces["correct"].tolist()) == (QUESTIONS, RIGHT)


@pytest.mark.parametrize(
    ("stated", "truncated"),
    [
        ({"meta_info": {"finish_reason": {"type": "length", "length": 9}}}, True),
        ({"details": {"finish_reason": "eos_token"}}, False),
        ({"termination_reason": "token_limit"}, True),
        ({"finish_reason": "OTHER"}, True),
        ({"reached_max_tokens": True}, True),
        ({"was_cut_off": 0}, False),
        ({"finished": False}, True),
    ],
)
def test_any_way_to_say_how_a_trace_ended(assert_reads, stated, truncated):
    text = "<think>Add" if not truncated else "<think>Add</think>Four."
    assert_reads(
        {"text": text, "prompt_truncated": not truncated, **stated}, {"truncated": truncated}
    )


@pytest.mark.parametrize("cut", [2, 4, 6, 8])
@pytest.mark.parametrize("is_parsed", [False, True])
def test_a_cut_off_in_a_trainers_log_does_not_depend_on_the_share_cut_off(read, cut, is_parsed):
    def row(is_cut):
        thinking, reply = ("Add them, and then", "") if is_cut else ("Add them.", "Four.")
        inline = {"content": thinking + "</think>" * (not is_cut) + reply}
        said = {"reasoning_content": thinking, "content": reply} if is_parsed else inline
        return {"prompt": "Q", "completion": [{"role": "assistant", **said}], "advantage": 0}

    expected = [n < cut for n in range(10)]
    assert read(*map(row, expected))["truncated"].tolist() == expected


def test_a_model_that_chose_not_to_think_was_not_cut_off(read):
    texts = ["<think>Add.</think>Four."] * 3 + ["Four.", "So it is"]
    assert read(*({"text": text} for text in texts))["truncated"].tolist() == [False] * 4 + [True]


def test_a_benchmarks_worked_solution_is_not_the_models_thinking():
    solutions = [f"Count them all to get {gold}." for gold in GOLDS]
    assert read_traces(table(rationale=solutions, gold=GOLDS))["text"].tolist() == TEXTS
    attempts = table(question=QUESTIONS[:5] * 4, cot=solutions[:5] * 4)
    assert read_traces(attempts)["text"].tolist() == TEXTS
    for own in ({"rationale": solutions}, {"model_rationale": solutions, "gold": GOLDS}):
        assert read_traces(table(**own))["text"].str.startswith("<think>\nCount them").all()


def test_signed_thinking_with_no_text_is_reported(read, caplog):
    content = [
        {"type": "thinking", "thinking": "", "signature": "c2ln"},
        {"type": "text", "text": "4"},
    ]
    assert read({"content": content, "stop_reason": "end_turn"})["text"].tolist() == ["4"]
    assert "its thinking is not in the file" in caplog.text


@pytest.mark.parametrize(
    "prompt",
    [
        "system\nBe kind.\nuser\n{}\nassistant\n<think>\n",
        "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n"
        "<|im_start|>assistant\n<think>",
        "<｜begin▁of▁sentence｜>Be kind.<｜User｜>{}<｜Assistant｜><think>\n",
        "system\n\nBe kind.user\n\n{}assistant\n\n<think>",
    ],
)
def test_a_template_is_no_part_of_the_question(read, prompt):
    (trace,) = read({"prompt": prompt.format("Why?"), "output": "Because."}).itertuples()
    assert (trace.question, trace.truncated) == ("Why?", True)
    assert json.loads(trace.earlier_turns) == [{"role": "system", "content": "Be kind."}]


def test_a_question_is_the_same_however_its_accents_were_typed(read):
    rows = [
        {"question": unicodedata.normalize(form, "Café?"), "text": "A"} for form in ("NFC", "NFD")
    ]
    traces = read(*(row | {"group": row["question"]} for row in rows))
    assert traces[["question_id", "group"]].nunique().tolist() == [1, 1]


@pytest.mark.parametrize("command", [cotgraph.read, cotgraph.score, cotgraph.grade])
def test_every_command_says_which_fields_it_took(command, caplog):
    with caplog.at_level(logging.INFO, "cotgraph"):
        command(table(answer=ANSWERS, target=GOLDS)[:1].assign(gt=ANSWERS[0]))
    assert "read question, text from response, gold from gt" in caplog.text


LETTERS = [
    {"question": f"{q}\nA. few\nB. some\nC. many", "gold": "ABC"[n % 3]}
    for n, q in enumerate(QUESTIONS)
]
CHOSEN = ["ABC"[n % 2] for n in range(20)]


@pytest.mark.parametrize(
    "columns",
    [
        {"answer": [n % 3 for n in range(20)]},
        {"correct": [row["gold"] for row in LETTERS]},
        {"label": [n % 3 for n in range(20)], "answer": CHOSEN},
    ],
)
def test_an_option_given_by_its_number_or_under_correct(columns):
    rows = pd.DataFrame(LETTERS).assign(text=[f"The answer is ({one})." for one in CHOSEN])
    assert read_traces(rows.drop(columns="gold").assign(**columns))["gold"].equals(rows["gold"])


WORKED = "I count a layer. The answer is 5."
REPLY = {"choices": [{"message": {"role": "assistant", "content": WORKED}}]}


@pytest.mark.parametrize(
    "row",
    [
        {"question": "How many?", "answer": WORKED, "gt": "4"},
        {"q": "How many?", "pred": WORKED, "answer": "4"},
        {"question": "How many?", "reasoning": WORKED, "answer": "5", "gt": "4"},
        {"request": {"text": "How many?"}, "response": {"text": WORKED}, "gold": "4"},
        {"sample": {"problem": "How many?", "gt": 4}, "prediction": {"text": WORKED, "answer": 5}},
        {
            "data": {"item": {"question": "How many?", "gold": 4}},
            "result": {"raw": {"response": REPLY}},
        },
    ],
)
def test_the_rows_of_peoples_own_scripts(read, row):
    traces = read(row, row)
    assert traces[["question", "gold"]].to_numpy().tolist() == [["How many?", "4"]] * 2
    assert traces["text"].str.contains(WORKED).all()
