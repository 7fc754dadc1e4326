"""Where a trace begins, and whether it ended."""

import pandas as pd
import pytest

from cotgraph import read_traces
from cotgraph.traces.options import StepOptions
from cotgraph.traces.reading import read_sources

QUESTION, TRACE = "What is two and two?", "Add them.\nThat is four."


@pytest.mark.parametrize(
    "prompt",
    [
        "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        "system\nBe kind.\nuser\n{}\nassistant\n",
        "<｜begin▁of▁sentence｜><｜User｜>{}<｜Assistant｜>",
        "<s>[INST] {} [/INST]",
        "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n",
    ],
)
def test_a_chat_templates_prompt_is_no_part_of_the_trace(assert_reads, prompt):
    text, expected = prompt.format(QUESTION) + TRACE, {"question": QUESTION, "text": TRACE}
    assert_reads({"question": QUESTION, "text": text}, expected)
    assert_reads({"text": text}, expected)


@pytest.mark.parametrize(
    "prompt", ["{}\n", "Question: {}\nAnswer: ", "Solve.\n{}\n### Response:\n"]
)
def test_a_bare_question_is_an_echo_only_if_the_whole_file_opens_with_it(read, prompt):
    echo = {"question": QUESTION, "text": prompt.format(QUESTION) + TRACE}
    assert read(echo, echo)["text"].tolist() == [TRACE, TRACE]
    assert read(echo, echo | {"text": TRACE})["text"].tolist() == [echo["text"], TRACE]


@pytest.mark.parametrize(
    ("stated", "text", "truncated"),
    [
        ({"finish_reason": "stop"}, "<think>Add", False),
        ({"stop_reason": "end_turn"}, "<think>Add", False),
        ({"finish_reason": "aborted"}, "<think>Add</think>Four.", True),
        ({"finishReason": "FinishReason.MAX_TOKENS"}, "Four.", True),
        ({"status": {"type": "incomplete"}}, "Four.", True),
        ({"finish_reason": "new to us"}, "<think>Add", True),
        ({"status": "error"}, "Four.", False),
    ],
)
def test_a_stated_reason_outranks_any_guess(assert_reads, stated, text, truncated):
    assert_reads({"text": text, **stated}, {"truncated": truncated})


def test_a_long_trace_that_breaks_off_is_reported(caplog):
    texts = ["Four.", "So it is", "Five.", "Six.", TRACE * 9, TRACE * 9 + "\nSo the answer is 4"]
    assert not read_traces(pd.DataFrame({"text": texts}))["truncated"].any()
    broken = pd.DataFrame({"text": [*texts, TRACE * 9 + "\nAnd then we"]})
    read_traces(broken.assign(finish_reason="stop"))
    assert not caplog.text
    assert not read_traces(broken)["truncated"].any()
    assert "1 of the longest traces in traces ends in mid-sentence" in caplog.text


@pytest.mark.parametrize("thinking", ["", "<think>Add.</think>"])
def test_traces_that_break_off_together_at_one_length_were_cut_off(caplog, thinking):
    short, broken = [TRACE] * 8 + ["So it is"], [TRACE * n + "\nAnd then we" for n in (8, 9, 11)]
    rows = pd.DataFrame({"text": [thinking + text for text in [*short, TRACE * 9, *broken]]})
    assert read_traces(rows)["truncated"].tolist() == [False] * 10 + [True] * 3
    assert not caplog.text
    assert not read_traces(rows.assign(finish_reason="stop"))["truncated"].any()
    # Where no text ends in a full stop, that is a style.
    assert not read_traces(rows.assign(text=rows["text"].str.rstrip(".")))["truncated"].any()


def test_many_groups_share_one_notice_of_each_sort(caplog, tmp_path):
    texts = ["Four.", "Five.", TRACE * 9 + "\nAnd then we"]
    rows = [{"group": f"g{number}", "text": text} for number in range(9) for text in texts]
    read_sources([pd.DataFrame(rows)], StepOptions())
    assert "no edges" not in caplog.text
    caplog.clear()
    read_sources([pd.DataFrame(rows)], StepOptions(), into=tmp_path)
    cut, unsplit = caplog.messages
    assert cut.startswith("9 of the longest traces in g0, g1, g2 and 6 more end in mid-sentence")
    assert unsplit.startswith("67% of the traces in g0, g1, g2 and 6 more have one step")
