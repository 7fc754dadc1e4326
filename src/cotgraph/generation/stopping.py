"""Ending looping sequences during `model.generate`."""

from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import StoppingCriteria

from cotgraph.models.templates import Tokenizer
from cotgraph.text.watcher import LoopWatcher

# Decoding costs about the same for one token as for many, and a loop takes hundreds to show.
TOKENS_BETWEEN_LOOKS = 32
_MOST_TOKENS_IN_A_CHARACTER = 4
# Assisted decoding, which takes one row, adds several tokens in a step.
_MOST_TOKENS_IN_A_STEP = 64


@dataclass
class _Row:
    watcher: LoopWatcher = field(default_factory=LoopWatcher)
    has_ended: bool = False
    read: list[int] = field(default_factory=list)
    """The tokens last decoded. Without them, some tokenizers drop the space before the next."""
    unread: list[int] = field(default_factory=list)

    def follow(self, tokens: list[int], tokenizer: Tokenizer) -> None:
        """Feeds the watcher all the whole characters that the new tokens bring."""
        unread = self.unread + tokens
        for count in range(len(unread), len(unread) - _MOST_TOKENS_IN_A_CHARACTER, -1):
            text = tokenizer.decode(self.read + unread[:count])
            if not text.endswith("\ufffd"):
                break
        self.watcher.feed(text[len(tokenizer.decode(self.read)) :])
        self.read, self.unread = unread[:count], unread[count:]


class StopLoops(StoppingCriteria):
    """Ends each row of `model.generate` once its own new text loops.

    Pass it as `stopping_criteria=[StopLoops(tokenizer)]`. Afterwards, `stopped` says for each row
    whether it was ended so. One object serves any number of calls, one after another. It is for
    greedy decoding and sampling, and not for beam search, whose rows change places.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self._ends = {tokenizer.eos_token_id, tokenizer.pad_token_id}
        self._special = set(tokenizer.all_special_ids)
        self._rows: list[_Row] = []
        self._last_ids = self._verdicts = torch.empty(0, 0)
        self._looked_at = 0

    @property
    def stopped(self) -> list[bool]:
        return [row.watcher.looping for row in self._rows]

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        width = input_ids.shape[1]
        if not self._continues(input_ids):
            self._rows = [_Row() for _ in input_ids]
            self._verdicts = input_ids.new_zeros(len(input_ids), dtype=torch.bool)
            self._looked_at = width - 1  # All before is the prompt, which may repeat as it likes.
        self._last_ids = input_ids
        if width - self._looked_at >= TOKENS_BETWEEN_LOOKS:
            new = input_ids[:, self._looked_at :].tolist()
            for row, tokens in zip(self._rows, new, strict=True):
                row.has_ended = row.has_ended or row.watcher.looping or self._is_over(tokens)
                if not row.has_ended:
                    row.follow(tokens, self.tokenizer)
            self._looked_at = width
            self._verdicts = input_ids.new_tensor(self.stopped, dtype=torch.bool)
        return self._verdicts

    def _continues(self, input_ids: Any) -> bool:
        """Whether this is the next step of the same call to `generate`."""
        rows, width = self._last_ids.shape
        most = _MOST_TOKENS_IN_A_STEP if rows == 1 else 1
        if len(input_ids) != rows or not 0 < input_ids.shape[1] - width <= most:
            return False
        recent = slice(max(width - TOKENS_BETWEEN_LOOKS, 0), width)
        return not all(self.stopped) and torch.equal(
            input_ids[:, recent], self._last_ids[:, recent]
        )

    def _is_over(self, tokens: list[int]) -> bool:
        """A row that has finished goes on being padded, which is no loop."""
        return not self._ends.isdisjoint(tokens) or self._special.issuperset(tokens)
