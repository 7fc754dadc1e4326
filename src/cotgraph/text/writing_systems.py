"""Whether a text drifts from one writing system into another, as from Latin into Chinese."""

import re
import unicodedata
from collections import Counter
from functools import cache

# A line counts only if it has this many letters of one system.
FEWEST_LETTERS = 12
_MATHEMATICS = re.compile(
    r"\$[^$\n]{1,500}\$|\\[(\[].{1,500}?\\[)\]]|\\[a-zA-Z]+|<[^<>\n]{1,30}>|\b[a-zA-Z]\b"
)
_KANA = ("HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA")
# An ideograph is worth several letters. Greek and styled letters are nearly always symbols.
_WEIGHTS = {"CJK": 3, "HANGUL": 2, "GREEK": 0, "MATHEMATICAL": 0, "MODIFIER": 0}


@cache
def _system_of(letter: str) -> tuple[str, int]:
    """The letter's writing system, and how many letters it counts for."""
    system = unicodedata.name(letter, "").partition(" ")[0]
    system = "CJK" if system in _KANA else system
    return system, _WEIGHTS.get(system, 1)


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
