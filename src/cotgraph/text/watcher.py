"""Watching a text for a loop while it is being written."""

import re

import numpy as np

from cotgraph.text.loops import is_looping, words_and_symbols
from cotgraph.text.repeats import Repeats

# The text is looked at in pieces of about this many characters, which end between words. They
# do not depend on how the text arrives, so a stream and its replay raise the same alarm.
PIECE = 200
_WHOLE_WORDS = re.compile(rf".{{{PIECE // 2},}}\s|.{{{PIECE // 2},}}\W", re.DOTALL)


class LoopWatcher:
    """Raises an alarm once the text fed to it is in a loop."""

    def __init__(self) -> None:
        self.alarm_at: int | None = None
        """How many characters it took to be sure."""
        nothing = np.empty(0, np.int64)
        self._wordings, self._patterns = Repeats(nothing, nothing), Repeats(nothing, nothing)
        self._unread = ""
        self._read = 0

    @property
    def looping(self) -> bool:
        return self.alarm_at is not None

    def feed(self, text: str) -> bool:
        """Takes what was written since the last call. True from the alarm on."""
        unread, at = self._unread + text, 0
        while not self.looping and len(unread) - at >= PIECE:
            words = _WHOLE_WORDS.match(unread, at, at + PIECE)
            piece = words[0] if words else unread[at : at + PIECE]
            at += len(piece)
            self._look_at(piece)
        self._unread = "" if self.looping else unread[at:]
        return self.looping

    def _look_at(self, piece: str) -> None:
        _, symbols = words_and_symbols(piece)
        self._wordings.extend(symbols.wordings, symbols.tokens)
        self._patterns.extend(symbols.patterns, symbols.tokens)
        self._read += len(piece)
        if is_looping(self._wordings, self._patterns):
            self.alarm_at = self._read
