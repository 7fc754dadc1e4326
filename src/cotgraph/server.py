"""Asking an OpenAI-compatible server. The user names it, or nothing is sent."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cotgraph.errors import CotgraphError

Key = TypeVar("Key")

REASONING_FIELDS = ("reasoning", "reasoning_content", "thinking")
RETRIES = 4
# A busy server can take well over the client's default of ten minutes on one long trace.
TIMEOUT_SECONDS = 3600.0
CONNECT_SECONDS = 10.0
# After this many failures in a row the server is taken to be down.
FAILURES_IN_A_ROW = 8


@dataclass(frozen=True)
class Reply:
    answer: str
    reasoning: str = ""
    finish_reason: str | None = None
    failure: str | None = None


class Server:
    def __init__(self, base_url: str, model: str) -> None:
        try:
            import openai
        except ImportError:
            raise CotgraphError("Talking to a server needs cotgraph's `generate` extra.") from None
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise CotgraphError("--base-url must be an address such as http://localhost:8000/v1.")
        self.name = f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"
        self.model = model
        self._key = os.environ.get("OPENAI_API_KEY") or "no-key"  # The client insists on one.
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=self._key,
            max_retries=RETRIES,
            timeout=openai.Timeout(TIMEOUT_SECONDS, connect=CONNECT_SECONDS),
        )

    def ask_all(
        self, requests: Mapping[Key, dict[str, Any]], concurrency: int, *, chat: bool = True
    ) -> Iterator[tuple[Key, Reply]]:
        """Replies as they come. Each request has a `prompt`, and the API's sampling fields.

        One that still fails after the client's retries gives a reply with a `failure`.
        """
        failures = 0
        # Its threads are daemons, so Ctrl-C does not wait for the requests in flight.
        with ThreadPool(concurrency) as pool:
            replies = pool.imap_unordered(
                lambda key: (key, self._ask(chat, **requests[key])), requests
            )
            for key, reply in replies:
                failures = failures + 1 if reply.failure else 0
                if failures >= min(FAILURES_IN_A_ROW, len(requests)):
                    raise CotgraphError(
                        f"{self.name} keeps failing: {reply.failure}\nCheck the server and "
                        "--base-url. What it gave so far is kept, and the same command resumes."
                    )
                yield key, reply

    def _ask(self, chat: bool, prompt: str, **sampling: Any) -> Reply:
        import openai

        try:
            if chat:
                turns: Any = [{"role": "user", "content": prompt}]
                response = self._client.chat.completions.create(
                    model=self.model, messages=turns, **sampling
                )
            else:
                response = self._client.completions.create(
                    model=self.model, prompt=prompt, **sampling
                )
        except (
            openai.AuthenticationError,
            openai.PermissionDeniedError,
            openai.NotFoundError,
        ) as error:
            raise CotgraphError(
                f"{self.name} refused the request: {self._redacted(error)}\nCheck --model, that "
                "--base-url ends in /v1, and the key in OPENAI_API_KEY."
            ) from None
        except (openai.APIError, ValueError) as error:
            return Reply("", failure=self._redacted(error))
        return _reply_in(response)

    def _redacted(self, error: Exception) -> str:
        return str(error).replace(self._key, "[key]")[:400]


def _reply_in(response: Any) -> Reply:
    if not getattr(response, "choices", None):
        return Reply("", failure="its reply holds no choices")
    choice = response.choices[0]
    message = getattr(choice, "message", None)
    answer = getattr(message, "content", None) or getattr(choice, "text", None) or ""
    reasoning = next(filter(None, (getattr(message, name, None) for name in REASONING_FIELDS)), "")
    if not (answer.strip() or reasoning):
        return Reply("", failure="its reply is empty")
    return Reply(answer, reasoning, choice.finish_reason)
