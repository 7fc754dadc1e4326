"""All of an agent's turns are one trace, in which the tools' words are no steps."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cotgraph import read_traces
from cotgraph.text.steps import in_thinking, split_steps
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import TraceStream


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


ASK, LAST = turn("user", "Q"), turn("assistant", "Done.", reasoning="Second.")
CALL = {"id": "1", "function": {"name": "look", "arguments": "{}"}}
FIRST = turn("assistant", None, reasoning="First.", tool_calls=[CALL])
WITH_TOOL = [ASK, FIRST, turn("tool", "SEEN"), LAST]
GAME = [ASK, turn("assistant", "<think>First.</think>"), turn("user", "SEEN"), LAST]

EPISODES = {
    "under any key": {"rollout": WITH_TOOL},
    "two keys deep": {"result": {"log": {"history": WITH_TOOL}}},
    "with roles spelled otherwise": {
        "messages": [turn(" User.", "Q"), FIRST | {"role": "Role.ASSISTANT"}, *WITH_TOOL[2:]]
    },
    "as JSON text": {"messages": json.dumps(WITH_TOOL)},
    "beside their last reply": {"response": "Done.", "trajectory": WITH_TOOL},
    "a result in a user turn": {"messages": [ASK, FIRST, turn("user", "SEEN"), LAST]},
    "a game with a reward": {"messages": GAME, "reward": 1},
    "a game with its question": {"messages": GAME, "question": "Q"},
    "verifiers": {
        "prompt": [ASK],
        "completion": [ASK, FIRST | {"tool_calls": [json.dumps(CALL)]}, *WITH_TOOL[2:]],
    },
    "verifiers episodes": {
        "task": {"data": {"prompt": "Q"}},
        "group": {"id": "cohort"},
        "traces": [{"nodes": [{"message": own, "finish_reason": None} for own in WITH_TOOL]}],
    },
    "mini-SWE-agent": {"messages": [*GAME, turn("exit", "diff")], "trajectory_format": "1.1"},
    "Anthropic": {
        "messages": [
            ASK,
            turn("assistant", [{"type": "thinking", "thinking": "First."}, {"type": "tool_use"}]),
            turn("user", [{"type": "tool_result", "content": [{"type": "text", "text": "SEEN"}]}]),
            LAST,
        ]
    },
    "Gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Q"}]},
            {
                "role": "model",
                "parts": [{"text": "First.", "thought": True}, {"functionCall": CALL}],
            },
            {"role": "user", "parts": [{"functionResponse": {"response": "SEEN"}}]},
            {"role": "model", "parts": [{"text": "Second.", "thought": True}, {"text": "Done."}]},
        ]
    },
    "Responses API": {
        "input": "Q",
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "First."}]},
            {"type": "function_call", "name": "look", "arguments": "{}"},
            {"type": "function_call_output", "output": "SEEN"},
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Second."}]},
            turn("assistant", [{"type": "output_text", "text": "Done."}], type="message"),
        ],
    },
    "ShareGPT": {
        "conversations": [
            {"from": "human", "value": "Q"},
            {"from": "gpt", "value": "<think>First.</think>"},
            {"from": "function_call", "value": "{}"},
            {"from": "observation", "value": "SEEN"},
            {"from": "gpt", "value": "<think>Second.</think>Done."},
        ]
    },
    "Harbor": {
        "agent": {"name": "a"},
        "steps": [
            {"source": "user", "message": "Q"},
            {
                "source": "agent",
                "reasoning_content": "First.",
                "tool_calls": [CALL],
                "observation": {"results": [{"content": "SEEN"}]},
            },
            {"source": "agent", "reasoning_content": "Second.", "message": "Done."},
        ],
    },
    "moves with no speakers": {
        "question": "Q",
        "moves": [
            {"turn": 1, "thought": "First.", "action": "look", "observation": "SEEN"},
            {"turn": 2, "thought": "Second.", "response": "Done."},
        ],
    },
}


@pytest.mark.parametrize("episode", EPISODES)
def test_an_episode_is_one_trace(read, episode):
    (trace,) = read(EPISODES[episode]).itertuples()
    assert (trace.group, trace.question, trace.truncated) == ("t", "Q", False)
    assert trace.text.count("SEEN") == 1
    spans = split_steps(trace.text)
    words = [trace.text[a:b].replace("<think>", "").replace("</think>", "") for a, b in spans]
    assert [own.strip() for own in words] == ["First.", "Second.", "Done."]
    assert in_thinking(trace.text, spans).tolist() == [True, True, False]


def with_every_key(value):
    """As after a trip through Arrow, where the items of a list all have the same keys."""
    if isinstance(value, list):
        keys = dict.fromkeys(key for item in value if isinstance(item, dict) for key in item)
        return [with_every_key(keys | item if isinstance(item, dict) else item) for item in value]
    if isinstance(value, dict):
        return {key: with_every_key(inner) for key, inner in value.items()}
    return value


@pytest.mark.parametrize("episode", EPISODES)
def test_null_keys_change_nothing(read, episode):
    plain = read(EPISODES[episode])
    pd.testing.assert_frame_equal(read(with_every_key(EPISODES[episode])), plain)


def test_turns_that_pandas_wrote_to_a_csv(tmp_path, read):
    pd.DataFrame([{"messages": WITH_TOOL}]).to_csv(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_traces(tmp_path / "t.csv"), read({"messages": WITH_TOOL}))


@pytest.mark.parametrize("answer", [{"type": "function"}, {"action": "go", "thought": "Hm."}])
def test_an_answer_in_json_is_no_conversation(assert_reads, answer):
    assert_reads({"response": json.dumps([answer])}, {"text": json.dumps([answer])})


def test_a_bare_chat_is_about_its_last_question_and_says_so(assert_reads, caplog):
    assert_reads({"messages": GAME}, {"question": "SEEN"})
    assert "--question-field messages.1.content" in caplog.text
    assert_reads({"messages": GAME}, {"question": "Q"}, question_field="messages.0.content")


def test_worked_examples_in_the_prompt_are_earlier_turns_and_no_trace():
    examples = [turn("system", "S"), turn("user", "One?"), turn("assistant", "One.")]
    frame = pd.DataFrame([{"messages": [*examples, ASK], "response": "Done."}])
    ((trace,),) = (row.traces for row in TraceStream([frame], ReadOptions()).rows())
    assert (trace["question"], trace["text"]) == ("Q", "Done.")
    assert json.loads(trace["earlier_turns"]) == examples


def test_the_last_turn_says_how_an_episode_ended(assert_reads):
    turns = [ASK, FIRST | {"finish_reason": "tool_calls"}, LAST | {"finish_reason": "length"}]
    assert_reads({"messages": turns}, {"truncated": True})


def test_a_folder_of_sessions_is_one_group_less_those_that_never_began(tmp_path, caplog):
    log = Path(__file__).parent / "cases/claude-code-session.jsonl"
    for name in "bcd":
        shutil.copy(log, tmp_path / f"{name}.jsonl")
    (tmp_path / "a.jsonl").write_text("".join(log.read_text().splitlines(keepends=True)[:3]))
    assert read_traces(tmp_path)["group"].tolist() == [tmp_path.name] * 3
    assert "no trace is in a.jsonl" in caplog.text
