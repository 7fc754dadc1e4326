"""Asking an OpenAI-compatible server. The user names it, or nothing is sent."""

import logging
import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.generation.forcing import LOOPED
from cotgraph.generation.options import ServerOptions
from cotgraph.models.templates import thinking_switch
from cotgraph.traces.replies import BROKEN_OFF, REASONING_FIELDS, Reply, is_truncated, split_content

logger = logging.getLogger(__name__)

Key = TypeVar("Key")
Body = dict[str, Any]
Alarm = Callable[[str], bool]
"""Takes each new piece of a reply, and says whether it has begun to loop."""

RETRIES = 4
# A busy server can take well over the client's default of ten minutes on one long trace.
TIMEOUT_SECONDS = 3600.0
CONNECT_SECONDS = 10.0
# After this many failures in a row, a trivial prompt tells a bad server from bad questions.
FAILURES_IN_A_ROW = 8
TRIVIAL_PROMPT = "Say yes."
LONGEST_REASON = 400
_BAD_REQUEST = (400, 413, 422)
# Not 403, which is also how a router turns down one prompt.
_REFUSED = (401, 402, 404)


class Failure(Reply):
    """The server gave no reply, as against a model that said nothing."""


class _Rejection(Failure):
    """The server found fault with the request."""


class Server:
    """One model on a server. `fields` go with every request, unless they are None.

    Of the `dispensable` fields, the first that the server rejects is left out, and so on.
    """

    def __init__(
        self,
        options: ServerOptions,
        model: str,
        fields: Body,
        *,
        chat: bool = True,
        dispensable: Sequence[str] = (),
    ) -> None:
        require_extra("Talking to a server", "openai")
        import openai

        address = urlsplit(options.base_url or "")
        if address.scheme not in ("http", "https") or not address.hostname:
            raise CotgraphError("--base-url must name a server, such as http://localhost:8000/v1.")
        self.name = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        self.chat, self._concurrency, self._dispensable = chat, options.concurrency, dispensable
        self._extra = options.extra_fields
        self._fields = {"model": model} | fields
        if switch := thinking_switch(options.thinks):
            given = self._extra.pop("chat_template_kwargs", None) or {}
            self._fields["chat_template_kwargs"] = switch | given
        # By rejected field, the name to send it under instead, if any.
        self._renamed: dict[str, str | None] = {}
        self._lock = threading.Lock()
        self._key = os.environ.get("OPENAI_API_KEY") or "no-key"  # The client insists on one.
        self._client = openai.OpenAI(
            base_url=options.base_url,
            api_key=self._key,
            max_retries=RETRIES,
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
        )

    @property
    def left_out(self) -> list[str]:
        """The dispensable fields that the server has rejected."""
        return [name for name in self._dispensable if name in self._renamed]

    def ask(self, *turns: str, alarm: Alarm | None = None, **fields: Any) -> Reply:
        """Send the user's and the assistant's turns, or a base model's one text to continue.

        With an `alarm`, the reply is streamed until that goes off. A request that still fails
        after the client's retries gives a reply with a `failure`.
        """
        roles = ("user", "assistant")
        messages = [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]
        body: dict[str, Any] = {"messages": messages} if self.chat else {"prompt": turns[0]}
        body |= self._fields | fields | self._extra | {"stream": True if alarm else None}
        with self._lock:
            body = _renamed(body, self._renamed)
        return self._ask_until_accepted(body, alarm)

    def ask_all(
        self, keys: Collection[Key], ask: Callable[[Key], Reply]
    ) -> Iterator[tuple[Key, Reply]]:
        """Call `ask` for several keys at a time, and give the replies as they come."""
        failures = 0
        # Its threads are daemons, so Ctrl-C does not wait for the requests in flight.
        with ThreadPool(self._concurrency) as pool:
            for key, reply in pool.imap_unordered(lambda key: (key, ask(key)), keys):
                failures = failures + 1 if isinstance(reply, Failure) else 0
                if failures == min(FAILURES_IN_A_ROW, len(keys)):
                    self._require_working()
                    failures = 0
                yield key, reply

    def _require_working(self) -> None:
        if not isinstance(reply := self.ask(TRIVIAL_PROMPT), Failure):
            return
        remedy = "Check the server and --base-url."
        if isinstance(reply, _Rejection):
            remedy = (
                "Change the option that it names, or leave that field out, as with "
                """--extra-body '{"top_p": null}'."""
            )
        raise CotgraphError(
            f"{self.name} keeps failing: {reply.failure}\n{remedy} What it gave so far is kept, "
            "and the same command resumes."
        )

    def _ask_until_accepted(self, body: Body, alarm: Alarm | None) -> Reply:
        reply = self._send(body, alarm)
        if not isinstance(reply, _Rejection):
            return reply
        if not (change := self._change_for(body, reply.failure or "")):
            return reply
        name, new_name = change
        second = self._ask_until_accepted(_renamed(body, {name: new_name}), alarm)
        # Only success shows that the field was at fault: a message may just quote the request.
        with self._lock:
            if not isinstance(second, Failure) and name not in self._renamed:
                self._renamed[name] = new_name
                if not new_name:
                    logger.warning(f"{self.name} rejects {name}, so the requests leave it out.")
        return second

    def _change_for(self, body: Body, reason: str) -> tuple[str, str | None] | None:
        # OpenAI's reasoning models take only the newer name, and some servers only the older.
        if "max_completion_tokens" in reason and "max_tokens" in body and self.chat:
            return "max_tokens", "max_completion_tokens"
        named = (name for name in self._dispensable if re.search(rf"(?i)\b{name}\b", reason))
        return next(((name, None) for name in named if name in body), None)

    def _send(self, body: Body, alarm: Alarm | None) -> Reply:
        import openai

        # The second is deprecated by OpenAI, but the only way to have a base model continue a text.
        path = "/chat/completions" if self.chat else "/completions"
        try:
            # As plain JSON, since servers stray from the client's types.
            if not alarm:
                return self._safe(_whole_reply(self._client.post(path, body=body, cast_to=object)))
            # Closing the connection is what makes a server stop.
            with self._client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=openai.Stream[object]
            ) as chunks:
                return _streamed_reply(chunks, alarm)
        except openai.APIStatusError as error:
            # The client's own message leaves out a body that is not in OpenAI's shape.
            status, said = error.status_code, " ".join(error.response.text.split())
        except (openai.APIError, ValueError) as error:
            return self._safe(Failure("", failure=str(error)))
        kind = _Rejection if status in _BAD_REQUEST else Failure
        reply = self._safe(kind("", failure=f"HTTP {status}: {said}"))
        if status in _REFUSED:
            raise CotgraphError(
                f"{self.name} refused the request: {reply.failure}\nCheck --model, that "
                "--base-url ends in /v1, and the key in OPENAI_API_KEY."
            )
        return reply

    def _safe(self, reply: Reply) -> Reply:
        """The reply with a failure that is fit to print: a server's message may quote the key."""
        if not reply.failure:
            return reply
        return replace(reply, failure=reply.failure.replace(self._key, "[key]")[:LONGEST_REASON])


def _renamed(body: Body, names: dict[str, str | None]) -> Body:
    """The fields under their new names, less those that have no name or no value."""
    fields = ((names.get(name, name), value) for name, value in body.items())
    return {name: value for name, value in fields if name and value is not None}


def _whole_reply(response: Any) -> Reply:
    if not (choice := _first_choice(response)):
        error = response.get("error") if isinstance(response, dict) else None
        return Failure("", failure=str(error or "its reply holds no choices"))
    answer, reasoning = split_content(choice.get("message") or choice.get("text"))
    return _checked(answer, reasoning, choice.get("finish_reason"))


def _streamed_reply(chunks: Iterable[Any], alarm: Alarm) -> Reply:
    """Read a stream to its end, or to the alarm."""
    answer, reasoning, finish_reason = [], [], None
    for choice in filter(None, map(_first_choice, chunks)):
        said, thought = _pieces(choice.get("delta") or {"content": choice.get("text")})
        answer.append(said)
        reasoning.append(thought)
        finish_reason = choice.get("finish_reason") or finish_reason
        if not finish_reason and alarm(thought + said):
            finish_reason = LOOPED
            break
    if not finish_reason:
        return Failure("", failure="its stream ended before the reply did")
    return _checked("".join(answer), "".join(reasoning), finish_reason)


def _first_choice(response: Any) -> dict[str, Any] | None:
    match response:
        case {"choices": [dict(choice), *_]}:
            return choice
    return None


def _pieces(delta: dict[str, Any]) -> tuple[str, str]:
    """The text and the thinking in a chunk. `split_content` would take "2" for a setting."""
    content = delta.get("content")
    blocks = content if isinstance(content, list) else [content]
    thoughts = [block for block in blocks if isinstance(block, dict) and block.get("thinking")]
    # Servers that fill several of these say the same in each.
    fields = (*map(delta.get, (*REASONING_FIELDS, "reasoning_details")), thoughts)
    said = _text_in([block for block in blocks if block not in thoughts])
    return said, next(filter(None, map(_text_in, fields)), "")


def _text_in(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in([value.get(key) for key in ("thinking", "text", "content", "summary")])
    return value if isinstance(value, str) else ""


def _checked(answer: str, reasoning: str, finish_reason: Any) -> Reply:
    if finish_reason in BROKEN_OFF:
        return Failure("", failure=f"it broke off its reply ({finish_reason})")
    if not (answer.strip() or reasoning.strip()):
        cause = f" and was cut off ({finish_reason})" if is_truncated(finish_reason) else ""
        return Reply("", finish_reason=finish_reason, failure=f"its reply is empty{cause}")
    return Reply(whole_characters(answer), whole_characters(reasoning), finish_reason)


def whole_characters(text: str) -> str:
    """Join the halves of each emoji that JSON spelled apart, and drop a half that is left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
