import json

import pytest

import cotgraph
from cotgraph.nodes.themes import read_themes
from cotgraph.runs.stored import RunFolder
from tests.mock_server import completion


@pytest.fixture
def label(run_copy, mock_server):
    defaults = {"base_url": mock_server.url, "model": "judge", "depth": 1, "k": 8}
    return lambda **options: cotgraph.label(run_copy, **defaults | options)["theme"]


def test_a_reply_that_was_cut_off_is_no_theme_and_is_asked_for_again(mock_server, label, caplog):
    def respond(request):
        if request.get("max_tokens", 4096) < 3000:
            return completion("Okay, the user wants", "length")
        return completion("[THINK]Hm.[/THINK]**Theme:** Sums \ud83d")

    mock_server.respond = respond
    assert label(max_tokens=100).isna().all()
    assert "8 nodes got no theme, most often because the reply was cut off" in caplog.text
    assert set(label(thinking="off")) == {"Sums"}
    assert "max_tokens" not in mock_server.requests[-1]
    assert mock_server.requests[-1]["chat_template_kwargs"]["enable_thinking"] is False


def test_half_an_emoji_in_a_stored_theme_is_dropped(run_copy):
    themes = {"key": {"theme": "Odd sums\ud83d", "model": "judge"}}
    (run_copy.folder / "themes.json").write_text(json.dumps(themes))
    assert read_themes(RunFolder(run_copy))["key"]["theme"] == "Odd sums"
