import time

import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.traces.replies import REASONING_FIELDS
from tests.generation.samples import QUESTIONS, rows_in
from tests.mock_server import completion


@pytest.mark.parametrize("field", REASONING_FIELDS)
def test_the_reasoning_field_the_settings_and_the_grade_are_kept(tmp_path, mock_server, ask, field):
    mock_server.respond = lambda request: completion("It is 2.", **{field: "Hm."})
    traces = ask(samples=2)
    assert set(traces["text"]) == {"<think>\nHm.\n</think>\n\nIt is 2."}
    assert traces["correct"].tolist() == [False, False, True, True, False, False]
    expected = {
        "reasoning": "Hm.",
        "finish_reason": "stop",
        "temperature": 0.6,
        "top_p": 0.95,
        "model": "m",
    }
    assert expected.items() <= rows_in(tmp_path / "t.jsonl")[0].items()
    assert len({request["seed"] for request in mock_server.requests}) == 6
    assert not any("penalty" in key for key in mock_server.requests[0])


@pytest.mark.parametrize(
    "failure",
    [
        (500, {}),
        completion(""),
        (200, {"choices": []}),
        (200, {"choices": [None]}),
        (200, {"choices": [{"message": None}]}),
        (200, {"error": {"code": 502}}),
        (200, None),
        completion("So", "abort"),
        completion("So", "insufficient_system_resource"),
    ],
)
def test_a_rerun_asks_only_for_what_is_missing(tmp_path, mock_server, ask, failure):
    mock_server.respond = lambda request: (
        failure if "Is it 1?" in str(request) else completion("Fine.")
    )
    with pytest.raises(CotgraphError, match="1 of 3 traces are still missing"):
        ask()
    with (tmp_path / "t.jsonl").open("a") as file:
        file.write((tmp_path / "t.jsonl").read_text()[:150])  # As a crash in mid-write leaves it.
    mock_server.respond, mock_server.requests = lambda request: completion("Fine."), []

    assert ask()["question"].tolist() == QUESTIONS["question"].tolist()
    assert len(mock_server.requests) == 1


def test_each_trace_is_on_disk_before_the_job_ends(tmp_path, mock_server, ask):
    def respond(request):
        deadline = time.monotonic() + 20
        while len(mock_server.requests) > 1 and time.monotonic() < deadline:
            if (tmp_path / "t.jsonl").exists() and (tmp_path / "t.jsonl").read_text().endswith(
                "\n"
            ):
                return 401, {}
            time.sleep(0.02)
        return completion("Fine.")

    mock_server.respond = respond
    with pytest.raises(CotgraphError, match="refused the request"):
        ask(concurrency=1)
    assert len(rows_in(tmp_path / "t.jsonl")) == 1


def test_a_file_of_other_traces_is_left_alone(tmp_path, ask):
    ask(limit=1)
    with pytest.raises(CotgraphError, match=r"was made with temperature 0\.6"):
        ask(temperature=1)
    for content in ('{"text": "Mine"}\n', '{"text": "Mine"}'):
        (tmp_path / "mine.jsonl").write_text(content)
        with pytest.raises(CotgraphError, match="is not from"):
            ask(out=tmp_path / "mine.jsonl")
        assert (tmp_path / "mine.jsonl").read_text() == content


def test_a_whole_last_row_with_no_newline_is_kept(tmp_path, mock_server, ask):
    path = tmp_path / "t.jsonl"
    ask(limit=2)
    path.write_text(path.read_text().rstrip())
    assert len(ask(limit=2)) == 2
    assert len(ask()) == len(rows_in(path)) == len(mock_server.requests) == 3


def test_half_a_row_is_dropped_even_if_nothing_is_missing(tmp_path, ask):
    path = tmp_path / "t.jsonl"
    ask(limit=1)
    path.write_text(path.read_text() + path.read_text()[:150])
    assert len(ask(limit=1)) == len(rows_in(path)) == 1


def test_a_corrected_gold_is_graded_again_and_nothing_is_asked_again(mock_server, ask):
    mock_server.respond = lambda request: completion("It is 2.")
    ask()
    traces = ask(QUESTIONS.assign(answer=["2", "5", "3"]), limit=1)
    assert traces["gold"].tolist() == ["2", "5", "3"]
    assert traces["grade"].tolist() == ["right", "wrong", "wrong"]
    assert len(mock_server.requests) == 3


@pytest.mark.parametrize(
    ("others", "cut_off", "grade"),
    [
        (completion("It is 9."), completion(r"So \boxed{1}. To check", "length"), "right"),
        (completion("Hm.</think>9"), completion(r"So \boxed{1}. To check", "length"), "no answer"),
        (completion("Hm.</think>9"), completion(r"Hm.</think>\boxed{1}, as", "length"), "right"),
        (completion("9"), completion(r"\boxed{1}, as", "length", reasoning="Hm."), "right"),
        (completion("9"), completion(None, "length", reasoning=r"\boxed{1}, as"), "no answer"),
    ],
)
def test_generate_and_grade_agree_on_a_reply_cut_off_after_its_box(
    tmp_path, mock_server, ask, others, cut_off, grade
):
    mock_server.respond = lambda request: cut_off if "Is it 1?" in str(request) else others
    generated, graded = ask()["grade"], cotgraph.grade(tmp_path / "t.jsonl")["grade"]
    assert generated.tolist() == graded.tolist() == [grade, "wrong", "wrong"]
