import asyncio
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from cotgraph.generation import server
from tests.generation.samples import QUESTIONS, rows_in
from tests.mock_server import completion, stream
from tests.tiny import CHAT_TEMPLATE, save_causal


def test_a_base_model_on_a_server_gets_plain_text_and_stops(mock_server, ask):
    traces = ask(prompt_style="plain", limit=1)
    (request,) = mock_server.requests
    assert (request["path"], "\nQuestion:" in request["stop"]) == ("/v1/completions", True)
    assert traces["rendered_prompt"][0] == request["prompt"]


def test_requests_run_at_once_even_inside_an_event_loop(mock_server, ask):
    together = threading.Barrier(3, timeout=20)
    mock_server.respond = lambda request: (together.wait(), completion("Fine."))[1]

    async def notebook_cell():
        return ask()

    assert len(asyncio.run(notebook_cell())) == len(mock_server.requests) == 3


@pytest.mark.parametrize("trouble", [429, 500, "time-out"])
def test_passing_trouble_is_retried(mock_server, ask, monkeypatch, trouble):
    monkeypatch.setattr(server, "TIMEOUT_SECONDS", 1.0)

    def respond(request):
        if len(mock_server.requests) > 1:
            return completion("Fine.")
        return (time.sleep(2), completion("Late."))[1] if trouble == "time-out" else (trouble, {})

    mock_server.respond = respond
    assert ask(limit=1)["text"].tolist() == ["Fine."]


def test_a_server_that_wants_the_newer_name_for_max_tokens_gets_it(mock_server, ask):
    refusal = (400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
    mock_server.respond = lambda request: refusal if "max_tokens" in request else completion("2")
    assert len(ask(limit=1, max_tokens=7)) == 1
    assert mock_server.requests[-1]["max_completion_tokens"] == 7


def test_content_in_parts_is_read_alike_from_a_server_a_completion_and_a_chat(mock_server, ask):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm.\nSo."}]},
        {"type": "text", "text": "It is 2."},
    ]
    mock_server.respond = lambda request: completion(parts, "content_filter")
    stored = pd.DataFrame([completion(parts, "content_filter")[1]])
    chat = pd.DataFrame([{"messages": [{"role": "assistant", "content": parts}]}])
    served, completed, chatted = ask(limit=1), *map(cotgraph.read_traces, (stored, chat))
    for traces in (served, completed, chatted):
        assert traces["text"].tolist() == ["<think>\nHm.\nSo.\n</think>\n\nIt is 2."]
    assert served["truncated"].all()
    assert completed["truncated"].all()


def test_against_a_real_server(tmp_path):
    model = save_causal(tmp_path / "model", chat_template=CHAT_TEMPLATE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--dtype", "float32"]
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], stdout=log, stderr=log
        )
    try:
        for _ in range(1500):
            assert process.poll() is None, (tmp_path / "log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        url = f"http://127.0.0.1:{port}/v1"
        traces = cotgraph.generate(
            QUESTIONS, out=tmp_path / "t.jsonl", model=model, base_url=url, max_tokens=24, limit=2
        )
    finally:
        process.kill()
        process.wait()
    assert len(traces) == 2
    assert traces["text"].str.contains("[a-z]").all()
    assert set(traces["finish_reason"]) <= {"stop", "length"}


@pytest.mark.parametrize("status", [400, 403, 500])
def test_a_question_that_always_fails_holds_up_no_other_and_is_asked_again(
    tmp_path, mock_server, ask, monkeypatch, status
):
    monkeypatch.setattr(server, "RETRIES", 0)
    failure = (status, {"error": {"message": "Not this one."}})
    mock_server.respond = lambda request: failure if "Is it 1?" in str(request) else completion("2")
    for _ in range(2):
        with pytest.raises(CotgraphError, match=r"9 of 27 .*\n  9 at “Is it 1\?”: .*Not this one"):
            ask(samples=9, concurrency=1)
        assert len(rows_in(tmp_path / "t.jsonl")) == 18
    mock_server.respond, mock_server.requests = lambda request: completion("1"), []
    assert len(ask(samples=9)) == 27
    assert len(mock_server.requests) == 9


def test_a_server_that_fails_on_everything_is_given_up_early(mock_server, ask, monkeypatch):
    monkeypatch.setattr(server, "RETRIES", 0)
    mock_server.respond = lambda request: (503, {})
    with pytest.raises(CotgraphError, match="keeps failing"):
        ask(samples=100, concurrency=1)
    assert len(mock_server.requests) < 30


def rejecting(complaints):
    """A server with a message for each set of fields that it does not take together."""

    def respond(request):
        for fields, message in complaints.items():
            if set(fields.split()) <= request.keys():
                return 400, {"error": {"message": message}}
        return completion("2")

    return respond


@pytest.mark.parametrize(
    ("complaints", "chosen", "rejected"),
    [
        ({"seed": 'Unknown name "seed": Cannot find field.'}, {"seed": 4}, "seed"),
        ({"temperature top_p": "`temperature` or `top_p`, not both."}, {}, "top_p"),
        ({"temperature top_p": "`temperature` or `top_p`."}, {"top_p": 0.5}, "temperature"),
        ({"temperature": "No 'temperature'.", "top_p": "No 'top_p'."}, {}, "top_p temperature"),
    ],
)
def test_a_default_that_the_server_rejects_is_left_out_and_not_claimed(
    tmp_path, mock_server, ask, caplog, complaints, chosen, rejected
):
    mock_server.respond = rejecting(complaints)
    ask(concurrency=1, **chosen)
    assert len(mock_server.requests) == 3 + len(rejected.split())
    for row in rows_in(tmp_path / "t.jsonl"):
        assert row["rejected_fields"] == rejected
        assert [name for name in ("seed", "top_p", "temperature") if row[name] is None] == (
            rejected.split()
        )
    assert f"rejects {rejected.split()[0]}" in caplog.text
    assert len(ask(samples=2, **chosen)) == 6


@pytest.mark.parametrize(
    "rejection",
    [
        (400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]),
        (422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "seed"]}]}),
    ],
)
@pytest.mark.parametrize("streams", [False, True])
def test_a_rejection_is_understood_in_any_shape(mock_server, ask, rejection, streams):
    reply = stream(["2"]) if streams else completion("2")
    mock_server.respond = lambda request: rejection if "seed" in request else reply
    assert ask(limit=1, stop_loops=streams)["rejected_fields"].tolist() == ["seed"]


def test_a_temperature_that_the_user_chose_is_never_dropped(mock_server, ask):
    mock_server.respond = rejecting({"temperature": "No 'temperature'."})
    with pytest.raises(CotgraphError, match=r"No 'temperature'.*\n.*leave that field out"):
        ask(temperature=0)


def test_a_rejection_that_only_quotes_a_field_changes_no_other_request(mock_server, ask):
    quoting = (400, {"error": {"message": "Blocked: a seed at room temperature"}})
    mock_server.respond = lambda request: quoting if "Is it 1?" in str(request) else completion("2")
    with pytest.raises(CotgraphError, match="1 of 3"):
        ask(concurrency=1)
    assert {"seed", "temperature"} <= mock_server.requests[-1].keys()


def test_fields_are_added_and_left_out_from_the_command_line(tmp_path, mock_server, ask):
    mock_server.respond = lambda request: completion("2", reasoning="Hm.")
    QUESTIONS.to_csv(tmp_path / "q.csv")
    extra = {"top_k": 20, "top_p": None, "chat_template_kwargs": {"effort": "low"}}
    flags = "--model m --temperature none --seed none --thinking on --repetition-penalty 1.4"
    files = [str(tmp_path / "q.csv"), "--out", str(tmp_path / "t.jsonl")]
    remote = ["--base-url", mock_server.url, "--extra-body", json.dumps(extra)]
    assert main(["generate", *files, *flags.split(), *remote]) == 0
    request = mock_server.requests[0]
    assert not {"temperature", "top_p", "seed"} & request.keys()
    assert (request["top_k"], request["repetition_penalty"]) == (20, 1.4)
    switch = {"enable_thinking": True, "thinking": True}
    assert request["chat_template_kwargs"] == switch | {"effort": "low"}

    same = {"temperature": None, "seed": None, "thinking": True, "repetition_penalty": 1.4}
    traces = ask(extra_body=dict(reversed(extra.items())), **same)
    assert set(traces["text"]) == {"<think>\nHm.\n</think>\n\n2"}
    assert len(mock_server.requests) == 3
    with pytest.raises(CotgraphError, match="was made with thinking on"):
        ask(extra_body=extra, **same | {"thinking": None})


@pytest.mark.parametrize("body", ["{top_k: 1}", "[1]", {"stream": True}, {"x": {1, 2}}])
def test_a_bad_extra_body_is_refused(ask, body):
    with pytest.raises(CotgraphError, match=r"JSON object|sets stream itself"):
        ask(extra_body=body)


def test_a_server_that_ignores_the_thinking_switch_is_pointed_out(mock_server, ask, caplog):
    mock_server.respond = lambda request: completion("2", reasoning_content="Hm.")
    ask(thinking="off")
    assert "ignored --thinking off" in caplog.text


@pytest.mark.parametrize(
    "reasoning",
    [
        {"reasoning": {"content": "Hm."}},
        {"reasoning": [{"type": "reasoning.text", "text": "Hm."}]},
        {"reasoning": None, "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]},
        {"reasoning_content": ["Hm.\ud83d"]},
    ],
)
def test_reasoning_in_any_shape_is_stored_as_text(tmp_path, mock_server, ask, reasoning):
    mock_server.respond = lambda request: completion("2", **reasoning)
    ask(limit=1)
    assert rows_in(tmp_path / "t.jsonl")[0]["reasoning"] == "Hm."
