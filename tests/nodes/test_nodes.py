import pandas as pd
import pytest

import cotgraph
from cotgraph import CotgraphError
from cotgraph.nodes.describing import NodeDescriber
from cotgraph.runs.trace_set import open_trace_set
from tests.mock_server import completion


def test_nodes_are_named_by_their_distinctive_words(tmp_path, tiny_model):
    rows = [
        {"question": str(n), "text": "Wait, the sum.\nMultiply the sum.\n4 + 4"} for n in range(10)
    ]
    run = cotgraph.analyze(pd.DataFrame(rows), out=tmp_path, model=tiny_model, depth=0, k=3)
    trace_set = open_trace_set([run])
    (nodes,) = NodeDescriber(trace_set).describe(trace_set.main_setting, examples=3)
    assert {node.name: node.examples for node in nodes} == {
        "wait, sum": ["Wait, the sum."],
        "multiply, sum": ["Multiply the sum."],
        "“4 + 4”": ["4 + 4"],
    }


def test_themes_are_stored_shown_and_asked_for_once(run_copy, mock_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    mock_server.respond = lambda request: completion(
        '<think>\nHm.\n</think>\nTheme: "Counting small coins again."'
    )
    for _ in range(2):
        table = cotgraph.label(run_copy, base_url=mock_server.url, model="judge", depth=1, k=8)
    assert len(mock_server.requests) == len(table) == 8
    assert "\n- " in mock_server.requests[0]["messages"][0]["content"]
    assert set(table["theme"]) == {"Counting small coins"}
    assert (
        run_copy.report.read_text("utf-8").count('"theme":"Counting small coins","model":"judge"')
        == 8
    )
    assert not any(b"sk-very-secret" in path.read_bytes() for path in run_copy.folder.rglob("*.*"))


def test_themes_are_not_shown_for_another_codebook(run_copy, mock_server, tiny_model, trace_files):
    mock_server.respond = lambda request: completion("Peculiar theme")
    cotgraph.label(run_copy, base_url=mock_server.url, model="judge", depth=1, k=8)
    for seed, shown in ((1, False), (0, True)):
        run = cotgraph.analyze(trace_files, out=run_copy, model=tiny_model, depth=1, k=8, seed=seed)
        assert ("Peculiar theme" in run.report.read_text("utf-8")) == shown


def test_a_refusal_does_not_repeat_the_key(run_copy, mock_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    mock_server.respond = lambda request: (401, {"error": {"message": "Bad key sk-very-secret"}})
    with pytest.raises(CotgraphError, match=r"Bad key \[key\]"):
        cotgraph.label(run_copy, base_url=mock_server.url, model="judge")


@pytest.mark.parametrize("options", [{}, {"base_url": ""}, {"base_url": "localhost:8000"}])
def test_there_is_no_default_server(run_copy, mock_server, monkeypatch, options):
    monkeypatch.setenv("OPENAI_BASE_URL", mock_server.url)
    with pytest.raises(CotgraphError, match=r"base.url"):
        cotgraph.label(run_copy, model="judge", **options)
    assert mock_server.requests == []
