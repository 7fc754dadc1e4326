"""The options of `generate` and `label`."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from cotgraph.options import LoadOptions, NameOrPath, Options
from cotgraph.traces.options import QuestionOptions

# These decide what is asked and how the reply is read.
_RESERVED_FIELDS = ("model", "messages", "prompt", "stream", "n")


def _as_json_object(value: Any) -> Any:
    """JSON text with sorted keys, so that equal objects are recorded alike."""
    if value is None:
        return None
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        text = json.dumps(fields, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("""it must be a JSON object, such as '{"top_k": 20}'""")
    if reserved := [name for name in _RESERVED_FIELDS if name in fields]:
        raise ValueError(f"cotgraph sets {reserved[0]} itself")
    return text if fields else None


def _as_switch(value: Any) -> Any:
    return ("off", "on")[value] if isinstance(value, bool) else value


# TOML has no null.
_OR_NONE = BeforeValidator(lambda value: None if value == "none" else value)


class ServerOptions(Options):
    base_url: str | None = None
    """An OpenAI-compatible server, such as http://localhost:8000/v1. It is sent OPENAI_API_KEY
    if that is set."""
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 16
    """Replies in progress at once: a server's requests, or a local model's batch."""
    thinking: Annotated[Literal["on", "off"] | None, BeforeValidator(_as_switch)] = None
    """Set the chat template's switch for thinking. By default it is left alone."""
    extra_body: Annotated[str | None, BeforeValidator(_as_json_object)] = None
    """A JSON object of further fields for each request to the server. A null leaves a field out."""

    @property
    def thinks(self) -> bool | None:
        return None if self.thinking is None else self.thinking == "on"

    @property
    def extra_fields(self) -> dict[str, Any]:
        return dict(json.loads(self.extra_body or "{}"))


class SamplingOptions(ServerOptions):
    max_tokens: PositiveInt = 8192
    """The most tokens in a trace."""
    temperature: Annotated[Annotated[float, Field(ge=0)] | None, _OR_NONE] = 0.6
    """0 is greedy. `none` leaves it to the server."""
    top_p: Annotated[Annotated[float, Field(gt=0, le=1)] | None, _OR_NONE] = 0.95
    """The share of probability to sample from. `none` leaves it to the server."""
    repetition_penalty: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """Above 1, tokens that have occurred become less likely, which bears on revisits and loops.
    By default a local model gets none, and a server applies its own. The paper's code used 1.4."""
    seed: Annotated[Annotated[int, Field(ge=0, lt=2**32)] | None, _OR_NONE] = 0
    """Fixes every random choice. With `none`, a server is sent no seed."""
    stop_loops: bool = False
    """End a trace once it loops, and mark it as cut off."""
    reply_after_loop: bool = False
    """As --stop-loops, but then close the thinking, ask for the reply, and mark the trace with
    `forced_reply`."""

    @property
    def watches_loops(self) -> bool:
        return self.stop_loops or self.reply_after_loop


class GenerateOptions(SamplingOptions, QuestionOptions, LoadOptions):
    model: NameOrPath
    """A hub id or folder, of a whole model or a LoRA checkpoint. With --base-url, the model's name
    on that server."""
    samples: PositiveInt = 1
    """Traces for each question."""
    limit: PositiveInt | None = None
    """Answer only a seeded choice of N questions."""
    prompt_style: Literal["auto", "chat", "plain"] = "auto"
    """`auto` uses the chat template if there is one. Say `plain` for a base model that ships a
    template, as Qwen's do, or that is on a server."""
