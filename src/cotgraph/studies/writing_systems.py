"""Whether a trace changes its writing system midway, as from English to Chinese."""

import re
import unicodedata
from collections import Counter
from functools import cache

# A line counts only if it has this many letters of one system. An ideograph is worth several.
FEWEST_LETTERS = 12
_MATHEMATICS = re.compile(
    r"\$[^$\n]{1,500}\$|\\[(\[].{1,500}?\\[)\]]|\\[a-zA-Z]+|<[^<>\n]{1,30}>|\b[a-zA-Z]\b"
)
_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA")


@cache
def _system_of(letter: str) -> tuple[str, int]:
    system = unicodedata.name(letter, "").partition(" ")[0]
    if system in _EAST_ASIAN:
        return "CJK", 3
    # Greek and styled letters are nearly always symbols.
    return system, 0 if system in (
        "GREEK",
        "MATHEMATICAL",
        "MODIFIER",
    ) else 2 if system == "HANGUL" else 1


def switches_writing_system(text: str) -> bool:
    """Whether two lines are mainly in different systems, mathematics aside."""
    if text.isascii():
        return False
    systems = set()
    for line in _MATHEMATICS.sub(" ", text).splitlines():
        letters: Counter[str] = Counter()
        for letter, count in Counter(filter(str.isalpha, line)).items():
            system, weight = _system_of(letter)
            letters[system] += weight * count
        systems |= {system for system, count in letters.most_common(1) if count >= FEWEST_LETTERS}
    return len(systems) > 1
