"""The options of `label`."""

from pydantic import PositiveInt

from cotgraph.generation.options import ServerOptions
from cotgraph.options import CodebookOptions


class LabelOptions(ServerOptions, CodebookOptions):
    base_url: str
    """The OpenAI-compatible server to send steps of your traces to, with OPENAI_API_KEY if that
    is set. Such as http://localhost:8000/v1."""
    model: str
    """The model's name on that server."""
    max_tokens: PositiveInt | None = None
    """The most tokens in a reply, with its thinking. By default, the server's own limit."""
