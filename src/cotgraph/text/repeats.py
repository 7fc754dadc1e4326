"""Which symbols were said at least twice before, and the stretches that are nearly all such."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cotgraph.arrays import Integers
from cotgraph.text.words import ANY_NUMBER, MARKER, are_words

Flags = NDArray[np.bool_]

# About a line. Shorter runs come back all the time in sound reasoning: a formula, a stock phrase.
RUN = 13
NEARLY_ALL = 0.9
# A listing brings a new number or name at least every so many tokens.
LONGEST_ROW = 200
# A grid of one number may be meant, up to this many tokens.
LARGEST_GRID = 4000

_EXACT = 0.98
_FEWEST_NAMES = 5
_PERIODS_TRIED = 8
_BASE = 0x2545F4914F6CDD1D
_BASE_TO_THE_RUN = np.uint64(pow(_BASE, RUN, 2**64)).astype(np.int64)


class Repeats:
    """Marks each run of `RUN` symbols from its third saying on.

    It takes a sequence at once or in pieces, in time linear in its length either way.
    """

    symbols: Integers
    tokens: Integers
    """How many each symbol stands for."""
    earlier: Integers
    """Where the run that ends at each symbol last ended before, or -1."""
    repeated: Flags

    def __init__(self, symbols: Integers, tokens: Integers) -> None:
        self._begin(symbols, tokens, room=len(symbols))

    def extend(self, symbols: Integers, tokens: Integers) -> None:
        done, length = len(self.symbols), len(self.symbols) + len(symbols)
        if length > len(self._flags):
            symbols, tokens = np.append(self.symbols, symbols), np.append(self.tokens, tokens)
            self._begin(symbols, tokens, room=2 * length)
            return
        self.symbols, _, self.earlier, self.tokens = self._columns[:, :length]
        self.symbols[done:], self.tokens[done:] = symbols, tokens
        self.repeated = self._flags[:length]
        _look_back(self._columns, self._flags, self._table, done, length)

    def _begin(self, symbols: Integers, tokens: Integers, room: int) -> None:
        self._columns = np.empty((4, room), np.int64)
        self._flags = np.zeros(room, np.bool_)
        self._table = np.zeros(2 << room.bit_length(), np.int32)
        self.symbols = symbols[:0]
        self.extend(symbols, tokens)


@njit(cache=True, nogil=True)
def _look_back(
    columns: Integers, repeated: Flags, table: NDArray[np.int32], done: int, length: int
) -> None:
    """Looks up each new run's rolling hash in an open table of where each run last ended.

    `columns` holds the symbols, the hashes, `earlier` and the tokens. No run ends at 0, so 0 is a
    free slot.
    """
    last_slot = len(table) - 1
    rolling = columns[1, done - 1] if done else 0
    for at in range(done, length):
        rolling = rolling * _BASE + columns[0, at]
        if at >= RUN:
            rolling -= columns[0, at - RUN] * _BASE_TO_THE_RUN
        columns[1, at], columns[2, at] = rolling, -1
        if at < RUN - 1:
            continue
        slot = (rolling * _BASE >> 32) & last_slot
        while table[slot] and columns[1, table[slot]] != rolling:
            slot = (slot + 1) & last_slot
        earlier, table[slot] = table[slot], at
        if earlier:
            columns[2, at] = earlier
            back = at
            while columns[2, earlier] >= 0 and back > at - RUN and not repeated[back]:
                repeated[back] = True
                back -= 1


@dataclass(frozen=True)
class Stretch:
    """A range of symbols. In a loop, it begins with the third copy."""

    repeats: Repeats
    first: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.first

    @cached_property
    def tokens(self) -> int:
        return int(self.repeats.tokens[self.first : self.stop].sum())

    def last(self, tokens: int) -> "Stretch":
        """Its last so many tokens."""
        backwards = self.repeats.tokens[self.first : self.stop][::-1][:tokens].cumsum()
        symbols = int(backwards.searchsorted(tokens, side="right"))
        return Stretch(self.repeats, self.stop - symbols, self.stop)

    @cached_property
    def period(self) -> int:
        """The distance at which the most symbols echo."""
        earlier = self.repeats.earlier[self.first : self.stop]
        distances = (np.arange(self.first, self.stop) - earlier)[earlier >= 0]
        distinct, counts = np.unique(distances, return_counts=True)
        # The commonest distance between sayings may be that of a line within a longer block.
        tried = np.minimum(distinct[np.argsort(-counts)[:_PERIODS_TRIED]], self.stop // 2)
        return max(sorted(map(int, tried)), key=self._echoing_share)

    @property
    def is_exact(self) -> bool:
        """Whether it is copies of one passage, with nothing put in or left out."""
        return self._echoing_share(self.period) >= _EXACT

    def goes_round(self, times: int = 1) -> bool:
        """Whether the copies follow one another, as a passage quoted again later does not."""
        earlier = self.repeats.earlier
        ends = np.arange(self.first, self.stop)
        twice = np.where(earlier[ends] >= 0, earlier[earlier[ends]], -1)
        lap = int(np.median((ends - twice)[twice >= 0])) // 2
        # A reply may well copy what the thinking has just drafted.
        copies = self.repeats.symbols[max(self.first - 2 * lap, 0) + 1 : self.stop - RUN]
        crosses_a_marker = ord(MARKER) in copies
        return len(self) >= NEARLY_ALL * lap * (times + crosses_a_marker * (2 - self.is_exact))

    def is_listing(self, patterns: Repeats) -> bool:
        """Whether these wordings are rows with new numbers or names in them, or a grid."""
        inside = slice(self.first, self.stop)
        wordings, shapes = self.repeats.symbols, patterns.symbols[inside]
        new_numbers = np.count_nonzero(patterns.repeated[inside] & ~self.repeats.repeated[inside])
        if new_numbers * LONGEST_ROW >= self.tokens:
            return True
        if not are_words(shapes).any():
            return not self.is_exact or (ANY_NUMBER in shapes and self.tokens < LARGEST_GRID)
        new_names = len(np.setdiff1d(wordings[inside], wordings[: self.first]))
        return new_names >= max(_FEWEST_NAMES, self.tokens / LONGEST_ROW)

    def goes_on_to_something_new(self, *, may_end_in_half_a_word: bool) -> bool:
        """Whether what follows the last repeat has a symbol that the rest lacks."""
        symbols = self.repeats.symbols
        after = self.stop - int(self.repeats.repeated[self.first : self.stop][::-1].argmax())
        following = symbols[after : self.stop - may_end_in_half_a_word]
        return not np.isin(following, [*symbols[self.first : after], ord(MARKER)]).all()

    def first_copy(self, floor: int) -> int:
        """Where the repetition's first copy begins, no earlier than `floor`."""
        earliest = max(self.first - 2 * self.period, floor)
        echoes = self._echoes(earliest, self.period)[: 2 * self.period + 25 * RUN]
        said_again = np.convolve(echoes, np.ones(RUN), "valid") if len(echoes) else echoes
        starts = np.flatnonzero(said_again == RUN)
        return earliest + int(starts[0]) if len(starts) else self.first

    def _echoing_share(self, period: int) -> float:
        return float(self._echoes(max(self.first - period, 0), period).mean())

    def _echoes(self, start: int, period: int) -> Flags:
        symbols: Integers = self.repeats.symbols[start : self.stop]
        return np.equal(symbols[:-period], symbols[period:])


def stretches(repeats: Repeats, tokens: int) -> list[Stretch]:
    """What the windows of so many tokens that are nearly all repeated cover, where they overlap."""
    places = np.flatnonzero(repeats.repeated)
    weights, needed = repeats.tokens[places], NEARLY_ALL * tokens
    if weights.sum() < needed:
        return []
    repeated_so_far, so_far = weights.cumsum(), repeats.tokens.cumsum()[places]
    # For each repeated symbol, the one at which a window that begins there has enough of them.
    lasts = repeated_so_far.searchsorted(repeated_so_far - weights + needed)
    lasts = lasts[lasts < len(places)]
    dense = np.flatnonzero(so_far[lasts] - (so_far - weights)[: len(lasts)] <= tokens)
    firsts, stops = places[dense], places[lasts[dense]] + 1
    opens = np.ones(len(firsts), np.bool_)
    opens[1:] = firsts[1:] > stops[:-1]
    bounds = zip(firsts[opens].tolist(), stops[np.roll(opens, -1)].tolist(), strict=True)
    return [Stretch(repeats, first, stop) for first, stop in bounds]


def last_stretch(repeats: Repeats, tokens: int) -> Stretch | None:
    """The stretch that reaches the end of the text."""
    end = Stretch(repeats, 0, len(repeats.repeated)).last(tokens)
    if repeats.tokens[end.first :] @ repeats.repeated[end.first :] < NEARLY_ALL * tokens:
        return None
    found = stretches(repeats, tokens)
    return Stretch(repeats, found[-1].first, end.stop) if found else None
