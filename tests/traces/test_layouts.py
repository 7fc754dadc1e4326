import copy
import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

import cotgraph
from cotgraph import CotgraphError, read_traces
from cotgraph.cli import main
from tests.tiny import write_jsonl

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
JOINED = "<think>\nThink.\n</think>\n\nFour."
MESSAGE = {"role": "assistant", "reasoning": "Think.", "content": "Four."}


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(name, capsys):
    case = EXPECTED[name]
    if "traces" not in case:
        assert main(["read", str(CASES / name)]) == 1
        message = capsys.readouterr().err
        assert all(word in message for word in case["error_names"])
        return
    for trace, expected in zip(
        read_traces(CASES / name).to_dict("records"), case["traces"], strict=True
    ):
        assert all(trace["text"].count(part) == 1 for part in expected["holds"])
        assert not any(part in trace["text"] for part in expected.get("lacks", []))
        plain = {key: value for key, value in expected.items() if key not in ("holds", "lacks")}
        assert {key: trace[key] for key in plain} == plain


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (
            {"Prompt": "Q", "Generated Text": "A", "Is Correct": "yes"},
            {"question": "Q", "text": "A", "correct": True},
        ),
        ({"question": "Q", "thinking": "Think.", "output": "Four."}, {"text": JOINED}),
        (
            {
                "prompt": [{"role": "system", "content": "S"}, {"role": "user", "content": "Q"}],
                "completion": "A",
            },
            {"question": "Q"},
        ),
        (
            {"prompt": [{"role": "user", "content": "Q"}], "completion": [MESSAGE]},
            {"question": "Q", "text": JOINED},
        ),
        (
            {"instruction": "Add these.", "input": "2, 2", "output": "A"},
            {"question": "Add these.\n\n2, 2"},
        ),
        (
            {"messages": [{"role": "user", "content": "Q"}], "response": "A"},
            {"question": "Q", "text": "A"},
        ),
        (
            {"id": "c1", "choices": [{"message": MESSAGE, "finish_reason": "stop"}]},
            {"text": JOINED, "question_id": "c1"},
        ),
        (
            {"choices": [{"message": MESSAGE | {"content": None}, "finish_reason": "length"}]},
            {"text": "<think>\nThink.", "truncated": True},
        ),
        (
            {
                "custom_id": "r1",
                "error": None,
                "response": {"body": {"choices": [{"message": MESSAGE}]}},
            },
            {"text": JOINED, "question_id": "r1"},
        ),
        ({"done": True, "message": {"thinking": "Think.", "content": "Four."}}, {"text": JOINED}),
        (
            {
                "doc": {"query": "Q"},
                "model_response": {
                    "text": ["Four."],
                    "reasonings": ["Think."],
                    "text_post_processed": ["4"],
                },
            },
            {"question": "Q", "text": JOINED},
        ),
        (
            {"doc": {"query": "Q"}, "model_response": {"text": ["A"], "reasonings": []}},
            {"text": "A"},
        ),
        (
            {"doc": {}, "arguments": [["Q", {}]], "resps": [["A"]], "target": "2+2\n#### 4"},
            {"question": "Q", "gold": "4"},
        ),
        (
            {"question": "Q", "answer": "Long", "gt": "4", "code": ["A"], "score": [False]},
            {"gold": "4", "correct": False},
        ),
        (
            {"input": "Q", "output": "A", "gts": 4, "score": 1.0},
            {"gold": "4", "correct": None, "score": 1},
        ),
        (
            {
                "problem": "Q",
                "deepseek_reasoning": "Think.",
                "deepseek_solution": "Four.",
                "ground_truth_solution": "4",
            },
            {"text": JOINED, "gold": "4"},
        ),
        (
            {
                "Question": "<|im_start|>system\nS<|im_end|>\n"
                "<|im_start|>user\nQ\n <|im_end|>\n<|im_start|>assistant\n",
                "generated_text": "A",
                "Answer": "Working.\n The answer is: 4\n ",
                "correct": 0,
            },
            {"question": "Q", "gold": "4", "correct": None},
        ),
        ({"Question": "Q", "generated_text": "A", "Answer": "4", "correct": 0}, {"correct": False}),
        (
            {
                "messages": [
                    {"role": "user", "content": "Earlier"},
                    {"role": "assistant", "content": "Earlier answer"},
                    {
                        "role": "user",
                        "content": [{"type": "text", "text": "Q"}, {"type": "image_url"}],
                    },
                    {"role": "assistant", "content": [{"thinking": "Think."}, {"text": "Four."}]},
                ]
            },
            {"question": "Q", "text": JOINED},
        ),
        ({"text": "<|channel|>analysis<|message|>Think"}, {"truncated": True}),
        ({"text": "<|begin_of_thought|>Think<|end_of_thought|>Four"}, {"truncated": False}),
        ({"text": "Half an emoji \ud83d"}, {"text": "Half an emoji \ufffd"}),
    ],
)
def test_layouts(assert_reads, row, expected):
    assert_reads(row, expected)


def test_two_fields_that_could_be_the_trace_are_named(read):
    row = {"question": "Q", "response": "A", "output": "B"}
    with pytest.raises(CotgraphError, match=r"response and output could each .*`text_field`"):
        read(row)
    assert read(row, text_field="output")["text"].tolist() == ["B"]


def test_field_options_take_dotted_paths(read):
    row = {
        "in": {"q": "Q"},
        "tries": [{"said": "A", "ok": 1}, {"said": "B", "ok": 0}],
        "meta": {"by": "m"},
    }
    options = {"question_field": "in.q", "correct_field": "tries.ok", "group_field": "meta.by"}
    traces = read(row, text_field="tries.said", **options)
    assert traces[["group", "question", "text", "correct"]].to_numpy().tolist() == [
        ["m", "Q", "A", True],
        ["m", "Q", "B", False],
    ]
    assert read(row, text_field="tries.1.said")["text"].tolist() == ["B"]
    with pytest.raises(CotgraphError, match=r"no field tries\.sad .* tries\.said"):
        read(row, text_field="tries.sad")


def test_traces_wrapped_in_one_object_keep_their_own_questions(read):
    row = {"data": [{"q": "Q1", "text": "A"}, {"q": "Q2", "text": "B"}]}
    traces = read(row, text_field="data.text", question_field="data.q")
    assert traces[["question", "text"]].to_numpy().tolist() == [["Q1", "A"], ["Q2", "B"]]


def test_a_file_may_open_with_many_empty_traces(read):
    rows = [{"question": "Q", "text": None}] * 150
    assert read(*rows, {"question": "Q", "text": "A"})["text"].tolist() == ["A"]


def test_a_field_named_as_the_trace_is_not_also_the_gold(read):
    assert read({"question": "Q", "answer": "A"}, text_field="answer")["gold"].isna().all()


def test_simple_columns_are_carried_but_not_keys_or_documents(read):
    row = {
        "text": "A",
        "level": 3,
        "topic": "sums",
        "api_key": "sk-1",
        "hf_token": "t",
        "essay": "x" * 999,
        "nested": {"a": 1},
    }
    traces = read(row, row | {"level": "hard"})
    assert list(traces.columns[8:]) == ["level", "topic"]
    assert traces["level"].tolist() == ["3", "hard"]


def test_a_group_that_mostly_closes_its_thinking_shows_who_was_cut_off(read):
    rows = [{"group": "r", "text": text} for text in ("a</think>b", "c</think>d", "e")]
    assert read(*rows, {"group": "base", "text": "f"})["truncated"].tolist() == [
        False,
        False,
        True,
        False,
    ]


def test_bad_rows_stop_the_job_or_are_skipped_and_counted(tmp_path):
    rows = [
        {"text": "A"},
        {"other": 1},
        {"text": " "},
        {"text": "B", "correct": 0.5},
        {"text": None, "id": 1},
        [1],
    ]
    path = write_jsonl(tmp_path / "t.jsonl", rows[:5])
    with pytest.raises(
        CotgraphError, match=r"t\.jsonl, line 2: it has no field text.*`skip_bad_rows`"
    ):
        read_traces(path)
    (summary,) = cotgraph.read(write_jsonl(path, rows), skip_bad_rows=True).to_dict("records")
    assert (summary["traces"], summary["empty"], summary["skipped"]) == (1, 2, 3)


def test_a_failed_batch_request_is_a_bad_row_whose_message_is_not_repeated(read):
    row = {"custom_id": "r", "response": None, "error": {"code": "bad_key", "message": "sk-secret"}}
    with pytest.raises(
        CotgraphError, match=r"line 1: it records a request that failed \(bad_key\)"
    ):
        read(row)


def test_a_damaged_row_is_read_or_refused_and_never_a_crash(read):
    def places(value):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key]) if isinstance(value[key], dict | list) else ()

    chance, readable = random.Random(0), 0
    for path in sorted(set(CASES.glob("*.jsonl")) - {CASES / "broken-line.jsonl"}):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        holder, key = chance.choice(list(places(rows)))
        holder[key] = copy.copy(chance.choice([None, "", "user", 1, 2.5, True, [], {}, [{}]]))
        with suppress(CotgraphError):
            readable += not read(*rows).empty
    assert readable > 50
