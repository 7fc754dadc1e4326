import pytest

import cotgraph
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
