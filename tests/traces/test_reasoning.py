"""The thinking is found wherever it was put, and what is left unread is reported."""

import pytest

from cotgraph import CotgraphError

THOUGHT, REPLY = "Two and two.", "That is four."
JOINED = f"<think>\n{THOUGHT}\n</think>\n\n{REPLY}"
MESSAGE = {"role": "assistant", "reasoning_content": THOUGHT, "content": REPLY}
LONG = "A long line of text that is in no trace. " * 6

BESIDE = {
    **{
        name: {name: THOUGHT, "response": REPLY}
        for name in ("cot", "Chain of Thought", "model_reasoning", "thinkingContent", "scratchpad")
    },
    "as a list": {"reasoning_steps": [THOUGHT], "response": REPLY},
    "as an object": {"reasoning": {"summary": [{"text": THOUGHT}]}, "response": REPLY},
    "beside a setting": {"reasoning": "high", "reasoning_content": THOUGHT, "response": REPLY},
    "beside a label": {"cot": "zero-shot", "thoughts": THOUGHT, "response": REPLY},
    "beside a summary": {"reasoning_summary": "A sum.", "thought": THOUGHT, "output": REPLY},
    "with its tags": {"thinking": f"<think>{THOUGHT}</think>", "response": REPLY},
    "with its reply": {"reasoning": JOINED, "response": REPLY},
    "beside an answer": {"reasoning": THOUGHT, "answer": REPLY},
    "beside an answer of any name": {"think_trace": THOUGHT, "answer_text": REPLY},
    "in the whole that others were cut from": {"raw": JOINED, "cot_a": JOINED[:-5]},
    "beside a chat": {"think": THOUGHT, "messages": [{"role": "assistant", "content": REPLY}]},
    "in a record": {"response": {"thinking": THOUGHT, "answer": REPLY}},
    "in a message": {"result": MESSAGE},
    "in a logged reply": {"response": REPLY, "raw": {"choices": [{"message": MESSAGE}]}},
    "in LangChain": {"content": REPLY, "additional_kwargs": {"reasoning_content": THOUGHT}},
    "in a fuller field": {"response": REPLY, "raw_output": JOINED},
    "in a fuller field of NeMo-Skills": {
        "generation": REPLY,
        "expected_answer": "4",
        "_full_generation": JOINED,
    },
    "under any name": {"r1": JOINED, "solution": "Add them up.", "answer": "4"},
    "in channels": {"analysis": THOUGHT, "final": REPLY},
}


@pytest.mark.parametrize("where", BESIDE)
def test_reasoning_is_joined_to_its_reply(assert_reads, where, caplog):
    assert_reads({"question": "Q", **BESIDE[where]}, {"question": "Q", "text": JOINED})
    assert not caplog.text


@pytest.mark.parametrize(
    ("row", "text_field"),
    [
        ({"said": REPLY, "reasoning": THOUGHT}, "said"),
        ({"a_thinking": "Another one.", "b_thinking": THOUGHT, "b_said": REPLY}, "b_said"),
        ({"cot_1": "Another, longer one.", "cot_2": THOUGHT, "response_2": REPLY}, "response_2"),
        ({"choices": [{"message": MESSAGE}]}, "choices.0.message.content"),
        ({"messages": [{"role": "user", "content": "Q"}, MESSAGE]}, "messages.-1.content"),
    ],
)
def test_reasoning_is_joined_to_a_reply_that_the_user_names(assert_reads, row, text_field):
    assert_reads(row, {"text": JOINED}, text_field=text_field)
    assert_reads(row, {"text": REPLY}, text_field=text_field, reasoning_field="none")


@pytest.mark.parametrize(
    "name", ["gt_cot", "judge_reasoning", "reasoning_effort", "cot_prompt", "cot_response"]
)
def test_what_is_not_the_models_reasoning_is_not_joined(assert_reads, name):
    assert_reads({name: THOUGHT, "response": REPLY}, {"text": REPLY})


def test_reasoning_that_the_text_holds_already_is_not_doubled(assert_reads):
    assert_reads({"reasoning": LONG, "response": LONG + REPLY}, {"text": LONG + REPLY})


def test_reasoning_that_starts_late_in_a_file_is_joined(read):
    rows = [{"response": REPLY, "reasoning": None}] * 120
    assert read(*rows, {"response": REPLY, "reasoning": THOUGHT})["text"].iloc[-1] == JOINED


def test_a_short_answer_beside_reasoning_is_the_gold_unless_another_field_is(assert_reads):
    row, thinking = {"cot": THOUGHT, "answer": "5"}, JOINED.removesuffix(REPLY)
    assert_reads(row, {"text": thinking, "gold": "5"})
    assert_reads(row | {"gold_answer": "4"}, {"text": thinking + "5", "gold": "4"})


def test_unread_text_is_reported_and_can_be_named(assert_reads, caplog):
    row = {"response": REPLY, "notes": {"musing": LONG}, "gt_solution": LONG}
    row |= {"question": "Why not?", "prompt_used": LONG}
    assert_reads(row, {"text": REPLY})
    assert "the long text in notes.musing is not read" in caplog.text
    caplog.clear()
    text = JOINED.replace(THOUGHT, LONG.strip())
    assert_reads(row, {"text": text}, reasoning_field="notes.musing")
    assert not caplog.text


@pytest.mark.parametrize(
    "row",
    [
        {"response": REPLY, "usage": {"completion_tokens_details": {"reasoning_tokens": 90}}},
        {
            "output": [
                {"type": "reasoning", "encrypted_content": "x"},
                MESSAGE | {"reasoning_content": ""},
            ]
        },
        {"doc": {}, "arguments": [["<|im_start|>assistant\n<think>\n", {}]], "resps": [[LONG]]},
    ],
)
def test_a_file_with_only_replies_left_is_reported(read, row, caplog):
    assert not read(row)["truncated"].any()
    assert "replies are left" in caplog.text


@pytest.mark.parametrize(
    "row",
    [
        {"r1_response": THOUGHT, "qwq_response": LONG},
        {"r1": [{"question": "Q", "text": "A"}], "qwq": [{"question": "Q", "text": "B"}]},
    ],
)
def test_two_models_in_a_row_are_not_chosen_between(read, row):
    with pytest.raises(CotgraphError, match=r"r1\S+ and qwq\S+ could each be the trace"):
        read(row)
