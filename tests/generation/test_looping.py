import threading
from http.server import BaseHTTPRequestHandler
from itertools import chain, cycle

import pytest
import torch
from transformers import AutoTokenizer, LlamaForCausalLM

import cotgraph
from cotgraph import CotgraphError
from cotgraph.generation import forcing
from cotgraph.text.parts import split_thinking
from tests.generation.samples import QUESTIONS, rows_in
from tests.mock_server import stream
from tests.tiny import CHAT_TEMPLATE, save_causal

LOOP = ["Wait, ", "is it ", "1", "? No", ", again.\n"]
THINKING_LOOP = [{"reasoning_content": piece} for piece in LOOP]


@pytest.mark.parametrize(
    ("deltas", "style"), [(LOOP, "chat"), (THINKING_LOOP, "chat"), (LOOP, "plain")]
)
def test_an_endless_stream_is_closed_and_marked_as_cut_off(mock_server, ask, deltas, style):
    closed = threading.Event()

    def endless():
        try:
            yield from cycle(deltas)
        finally:
            closed.set()

    mock_server.respond = lambda request: stream(endless() if "Is it 1?" in str(request) else ["2"])
    traces = ask(stop_loops=True, prompt_style=style)
    assert traces["truncated"].tolist() == [True, False, False]
    assert traces["finish_reason"].tolist() == ["repetition", "stop", "stop"]
    assert traces["grade"].tolist() == ["no answer", "right", "wrong"]
    assert "".join(LOOP * 20) in traces["text"][0]
    assert closed.wait(20)


@pytest.mark.parametrize(
    "delta",
    [
        lambda text: {"reasoning": text, "reasoning_details": [{"text": text}]},
        lambda text: {"content": "", "reasoning_details": [{"text": text}]},
        lambda text: {"content": [{"type": "thinking", "thinking": [{"text": text}]}]},
    ],
)
def test_a_stream_is_joined_to_the_letter(mock_server, ask, delta):
    pieces = ["It is", " ", "2", " or", " no", "\ud83d", "\ude00"]
    mock_server.respond = lambda request: stream([*map(delta, pieces), "Two", "."])
    text = ask(stop_loops=True, limit=1)["text"][0]
    assert text == "<think>\nIt is 2 or no😀\n</think>\n\nTwo."


@pytest.mark.parametrize("ending", [[], [{"error": {"message": "Overloaded"}}]])
def test_a_stream_that_breaks_is_not_stored(mock_server, ask, ending):
    def respond(request):
        status, events = stream(["It is", " 1."])
        return status, chain([next(events)], ending) if "Is it 1?" in str(request) else events

    mock_server.respond = respond
    with pytest.raises(CotgraphError, match="1 of 3 traces are still missing"):
        ask(stop_loops=True)


def test_a_dropped_connection_is_a_missing_trace(mock_server, ask, monkeypatch):
    end_headers = BaseHTTPRequestHandler.end_headers

    def promise_more(handler):
        if "Is it 1?" in str(mock_server.requests[-1]):
            handler.send_header("content-length", "99999")
        end_headers(handler)

    monkeypatch.setattr(BaseHTTPRequestHandler, "end_headers", promise_more)
    mock_server.respond = lambda request: stream(["It is", " 1."])
    with pytest.raises(CotgraphError, match=r"1 of 3 traces are still missing:\n.*Connection"):
        ask(stop_loops=True, concurrency=1)


@pytest.mark.parametrize("deltas", [LOOP, THINKING_LOOP])
def test_a_chat_server_is_asked_for_the_reply_in_another_turn(mock_server, ask, deltas):
    def respond(request):
        if len(request["messages"]) == 3:
            return stream(["<think>Enough.</think>", "It is 1."])
        return stream(cycle(deltas) if "Is it 1?" in str(request) else ["2"])

    mock_server.respond = respond
    traces = ask(reply_after_loop=True)
    assert traces["forced_reply"].tolist() == [True, False, False]
    assert traces["grade"].tolist() == ["right", "right", "wrong"]
    (turns,) = (one["messages"] for one in mock_server.requests if len(one["messages"]) == 3)
    thinking = f"{turns[1]['content']}\n\nEnough."
    assert traces["text"][0] == f"<think>\n{thinking}\n</think>\n\nIt is 1."
    assert thinking.startswith("".join(LOOP * 20))


def test_a_trace_whose_reply_is_refused_stays_cut_off(mock_server, ask):
    mock_server.respond = lambda request: (
        (400, {}) if len(request["messages"]) == 3 else stream(cycle(LOOP))
    )
    traces = ask(reply_after_loop=True, limit=1)
    assert (traces["truncated"][0], traces["forced_reply"][0]) == (True, False)


def test_a_base_model_on_a_server_continues_after_a_cue(mock_server, ask):
    mock_server.respond = lambda request: stream(
        [" 2"] if request["prompt"].endswith(forcing.ANSWER_CUE) else cycle(LOOP)
    )
    traces = ask(reply_after_loop=True, prompt_style="plain")
    assert traces["grade"].tolist() == ["wrong", "right", "wrong"]
    assert traces["text"].str.endswith("Final answer: 2").all()


@pytest.fixture
def looping_model(tmp_path, monkeypatch):
    """It loops on the first question until its thinking is closed, and answers the others."""
    folder = save_causal(
        tmp_path / "m", chat_template=CHAT_TEMPLATE, config={"num_hidden_layers": 1}
    )
    tokenizer, generate = AutoTokenizer.from_pretrained(folder), LlamaForCausalLM.generate

    def script(prompt):
        if prompt.endswith("</think>\n\n"):
            return "It is 1.</s>"
        return " the" * 700 if "Is it 1?" in prompt else "Hm.</think>It is 2.</s>"

    def scripted(model, input_ids, **options):
        rows = [
            tokenizer.encode(script(prompt)) + [1] * 2000 for prompt in tokenizer.decode(input_ids)
        ]

        def force(ids, scores):
            wanted = torch.tensor([[row[ids.shape[1] - input_ids.shape[1]]] for row in rows])
            return torch.full_like(scores, -torch.inf).scatter(1, wanted, 0)

        return generate(model, input_ids=input_ids, logits_processor=[force], **options)

    monkeypatch.setattr(LlamaForCausalLM, "generate", scripted)
    return folder


def test_a_local_loop_is_cut_off_or_closed_and_answered(tmp_path, looping_model):
    stopped, answered = (
        cotgraph.generate(
            QUESTIONS, out=tmp_path / f"{flag}.jsonl", model=looping_model, **{flag: True}
        )
        for flag in ("stop_loops", "reply_after_loop")
    )
    assert stopped["finish_reason"].tolist() == ["repetition", "stop", "stop"]
    assert (
        stopped["truncated"].tolist() == answered["forced_reply"].tolist() == [True, False, False]
    )
    assert stopped["grade"].tolist() == ["no answer", "right", "wrong"]
    assert answered["grade"].tolist() == ["right", "right", "wrong"]
    assert answered["text"][0] == f"{stopped['text'][0]}\n</think>\n\nIt is 1."
    assert rows_in(tmp_path / "reply_after_loop.jsonl")[0]["rendered_prompt"].endswith("<think>\n")


@pytest.mark.parametrize(
    "opener",
    [
        "<think>",
        "[THINK]",
        "<|channel>thought",
        "<|im_start|>think",
        "<|channel|>analysis<|message|>",
        "analysis",
    ],
)
def test_each_familys_thinking_is_closed_by_its_own_marker(opener):
    text = f"{opener}Hm, again"
    thinking, reply = split_thinking(text + forcing.closing_of(text, "Why?") + "It is 1.")
    assert ("Hm, again" in thinking, reply.strip()) == (True, "It is 1.")


@pytest.mark.parametrize(
    ("text", "prompt"), [("Hm.</think>So so so", "<think>\n"), ("So so so", "<think></think>\n")]
)
def test_a_loop_in_the_reply_gets_no_second_closer(text, prompt):
    assert forcing.closing_of(text, prompt) == forcing.ANSWER_CUE
