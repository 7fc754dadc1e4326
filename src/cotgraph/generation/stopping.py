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
    whether it was ended so. One object serves any number of calls, such as the turns of a chat. It
    is for greedy decoding and sampling, and not for beam search, whose rows change places.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.stopped: list[bool] = []
        self._ends = {tokenizer.eos_token_id, tokenizer.pad_token_id}
        self._special = set(tokenizer.all_special_ids)
        self._rows: list[_Row] = []
        self._last_ids = self._verdicts = torch.empty(0, 0)
        self._looked_at = 0

    def __call__(self, input_ids: Any, scores: Any, **_: Any) -> Any:
        width, continues = input_ids.shape[1], self._continues(input_ids)
        all_stopped = all(row.watcher.looping for row in self._rows)
        # On MPS and when compiled, transformers takes one more step after the last row has ended.
        # Only a step after that one shows that it was the first of a new call.
        may_be_late = continues and all_stopped and width == self._last_ids.shape[1] + 1
        if all_stopped or not continues:
            self._rows = [_Row() for _ in input_ids]
            self._verdicts = input_ids.new_zeros(len(input_ids), dtype=torch.bool)
            self._looked_at = width - 1  # All before is the prompt, which may repeat as it likes.
        self._last_ids = input_ids
        if width - self._looked_at >= TOKENS_BETWEEN_LOOKS:
            self._look_at(input_ids[:, self._looked_at :])
            self._looked_at = width
        if not may_be_late:
            self.stopped = [row.watcher.looping for row in self._rows]
        return self._verdicts

    def _look_at(self, new_ids: Any) -> None:
        for row, tokens in zip(self._rows, new_ids.tolist(), strict=True):
            # A row that has finished goes on being padded, which is no loop.
            row.has_ended |= not self._ends.isdisjoint(tokens) or self._special.issuperset(tokens)
            if not (row.has_ended or row.watcher.looping):
                row.follow(tokens, self.tokenizer)
        self._verdicts = new_ids.new_tensor([row.watcher.looping for row in self._rows]).bool()

    def _continues(self, input_ids: Any) -> bool:
        """Whether this can be the next step of the same call to `generate`."""
        rows, width = self._last_ids.shape
        most = _MOST_TOKENS_IN_A_STEP if rows == 1 else 1
        if len(input_ids) != rows or not 0 < input_ids.shape[1] - width <= most:
            return False
        # A lone row is never padded, so what follows its end is a chat's next turn.
        if rows == 1 and not self._ends.isdisjoint(input_ids[0, width - 1 : -1].tolist()):
            return False
        recent = slice(max(width - TOKENS_BETWEEN_LOOKS, 0), width)
        return torch.equal(input_ids[:, recent], self._last_ids[:, recent])
