"""A text as words, which measure its length, and as symbols, in which repetition is sought.

A word is whatever stands between spaces; in scripts without spaces it is one character.
A symbol is finer, much like a model's token: a run of letters, a run of digits, or any other
one character. So `1+1+1+1` is one word, and can still be seen to repeat itself.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from cotgraph.arrays import Integers

Codes = NDArray[np.uint32]

# No real word, number or indentation is longer. Past it, each character is a symbol, so that
# `0.3333…` or blank lines without end are a loop like any other.
LONGEST_RUN = 64
# Where letters go on for longer than any word, spaces were left out, and every few are a word.
LONGEST_WORD, WORD = 30, 5
INVISIBLE = "\u200b"
MARKER = "\ufdd0"  # Stands in for a marker: a code point that Unicode leaves to programs.
ANY_NUMBER = 0

_SPACE, _LETTER, _DIGIT, _NUMERAL, _UNSPACED, _UNSPACED_SIGN, _MARKER, _SIGN, _HIDDEN = range(9)
_NUMERALS = "〇零一二三四五六七八九十百千万"  # Each is a word, and a run of them is one number.
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Burmese
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han, here and below
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)
# Accents that stand alone, variation selectors and tags. Unicode's format characters are more.
_UNSEEN = (*range(0x300, 0x370), *range(0xFE00, 0xFE10), 0xFEFF, *range(0xE0000, 0xE01F0))
# Cyrillic, Greek and rare Latin letters that look like plain ones, in one case or the other.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухіјѕԁһԛԝӏαβεζηικμνορτυχϳɡıɑ", "abekmhopctyxijsdhqwlabezhikmvoptyxjgia"
)


class Symbols(NamedTuple):
    starts: Integers
    """Offsets in the text."""
    lengths: Integers
    """In characters, less those that were passed over."""
    tokens: Integers
    """About how many tokens each stands for: one, and one for each sign passed over before it."""
    wordings: Integers
    """Equal for equal symbols."""
    patterns: Integers
    """The same, except that all numbers are equal."""


def normalise(text: str) -> str:
    """The text in plain lower-case letters, at the same offsets.

    Accents and look-alikes give way to the letter that a reader sees, and every character that
    a reader doesn't see becomes `INVISIBLE`.
    """
    if text.isascii():
        return text.lower()
    return plain_codes(text).tobytes().decode("utf-32-le", "surrogatepass")


def plain_codes(text: str) -> Codes:
    """The code points of the normalised text."""
    return _PLAIN.take(codes_of(text))


def split_words(text: Codes, *, signs: bool) -> tuple[Integers, Symbols]:
    """The offset of each word, and the symbols. Without `signs`, punctuation is passed over."""
    found = np.empty((6, len(text)), np.int64)
    words, symbols = _split(text, _CLASSES, signs, found)
    return found[0, :words], Symbols(*found[1:, :symbols])


def are_words(patterns: Integers) -> NDArray[np.bool_]:
    """Which of these symbols are several letters, or a character of a script without spaces."""
    is_a_run = (patterns < 0) | (patterns >= len(_CLASSES))
    return np.asarray(is_a_run | (_CLASSES[np.where(is_a_run, 0, patterns)] == _UNSPACED))


def codes_of(text: str) -> Codes:
    """The code point of each character."""
    return np.array([text]).view(np.uint32)[: len(text)]


def _character_classes() -> NDArray[np.uint8]:
    classes = np.full(0x110000, _LETTER, np.uint8)
    by_category = {"Nd": _DIGIT, "Cf": _HIDDEN}
    for code in (*range(0x3001), *range(0xFF00, 0xFFF0)):
        category = unicodedata.category(chr(code))
        if chr(code).isspace():
            classes[code] = _SPACE
        elif category[0] not in "LM":
            classes[code] = by_category.get(category, _UNSPACED_SIGN if code > 0x3000 else _SIGN)
    classes[0x3001:0x3040] = _UNSPACED_SIGN
    classes[0x1F000:0x1FB00] = _SIGN  # emoji
    for first, last in _UNSPACED_SCRIPTS:
        classes[first : last + 1] = _UNSPACED
        digits = [code for code in range(first, min(last, 0x1800)) if chr(code).isdecimal()]
        classes[digits] = _DIGIT
    classes[list(map(ord, _NUMERALS))] = _NUMERAL
    classes[list(_UNSEEN)] = _HIDDEN
    classes[ord(MARKER)] = _MARKER
    return classes


def _plain_letters() -> Codes:
    plain = np.arange(len(_CLASSES), dtype=np.uint32)
    # The alphabets with a case, and the accented, circled, full-width and bold forms of them.
    for code in (
        *range(0x590),
        *range(0x1D00, 0x24EB),
        *range(0xFF10, 0xFF5B),
        *range(0x1D400, 0x1D800),
    ):
        pieces = unicodedata.normalize("NFKD", chr(code))
        if pieces[0].isalnum() and all(map(unicodedata.combining, pieces[1:])):
            plain[code] = ord(pieces.casefold()[0].translate(_LOOK_ALIKES))
    plain[_CLASSES == _HIDDEN] = ord(INVISIBLE)
    return plain


_CLASSES = _character_classes()
_PLAIN = _plain_letters()


@njit(cache=True, nogil=True)
def _split(codes: Codes, classes: NDArray[np.uint8], signs: bool, out: Integers) -> tuple[int, int]:
    """Fills the rows of `out`: word starts, then the five of `Symbols`. Returns the two counts."""
    words = symbols = run = passed_over = 0
    before = running = _SPACE  # The classes of the last character, and of the run that it is in.
    for at in range(len(codes)):
        code = codes[at]
        here = classes[code]
        if here == _HIDDEN:
            continue
        after_a_gap = before == _SPACE and here != _SPACE and here != _MARKER
        after_unspaced = _NUMERAL <= before <= _MARKER and _LETTER <= here <= _DIGIT
        is_run_together = here == running == _LETTER and run >= LONGEST_WORD and run % WORD == 0
        if after_a_gap or after_unspaced or is_run_together or _NUMERAL <= here <= _UNSPACED:
            out[0, words] = at
            words += 1
        if not signs and (here == _SIGN or here == _UNSPACED_SIGN):  # noqa: SIM109
            passed_over += 1
            # One sign within a word is passed over. Any other parts symbols, as a space does.
            if before == _LETTER:
                before = here
                continue
            before, here = here, _SPACE
        else:
            before = here
        run = run + 1 if here == running and here <= _NUMERAL else 0
        running = here
        if run >= LONGEST_RUN or (not run and here != _SPACE):
            out[1, symbols], out[2, symbols], out[4, symbols] = at, here != _MARKER, code
            out[3, symbols], passed_over = 1 + passed_over * (here != _SPACE), 0
            out[5, symbols] = ANY_NUMBER if _DIGIT <= here <= _NUMERAL and not run else code
            symbols += 1
        elif here != _SPACE:
            out[2, symbols - 1] += 1
            out[4, symbols - 1] = out[4, symbols - 1] * 1_000_003 + code
            if here == _LETTER:
                out[5, symbols - 1] = out[4, symbols - 1]
    return words, symbols
