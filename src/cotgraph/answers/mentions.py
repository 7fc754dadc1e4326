"""The places where a text mentions an answer, however it spells it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from heapq import merge
from itertools import islice

# An answer is a row of atoms. The rest is spelling: `\frac{\pi}{2}` and `π/2` have the same atoms.
_ATOM = re.compile(
    r"\d{1,3}(?:(?:,|\{,\}|,\\!|\\,)\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?"
    r"|\\?sqrt|\\?pi\b|\\[A-Za-z]+()|[A-Za-z]+|[^\W\d_]|[-−+√*×=]"
)
_SAME_ATOMS = {"√": "sqrt", "π": "pi", "−": "-"}
_SPELLINGS = {"sqrt": ("sqrt", "√"), "pi": ("pi", "π"), "-": ("-", "−")}
_UNITS = re.compile(r"\^\{?\\circ\}?|(?<=[\d}])[\\, ]*\\(?:text|mbox|mathrm)\{[^{}]*\}(?:\^\d)?")
_NOT_DIGITS = re.compile(r"[^\d.]")
_INSIDE_AN_ATOM = re.compile(r"(?<=[\d])\d|(?<=\d\.)\d|(?<=\d,)\d{3}|(?<=[A-Za-z])[A-Za-z]")
# Enough to know an answer by, if it is a long one.
_MOST_ATOMS = 12


def mentions(answer: str, text: str) -> Iterator[tuple[int, int]]:
    """The start and the end of each mention, in order."""
    wanted, openings = _parsed(answer)
    places = [_places(opening, text) for opening in openings]
    for start in places[0] if len(places) == 1 else merge(*places):
        if _INSIDE_AN_ATOM.match(text, start):
            continue
        found = _atoms(text, start, start + 2 * len(answer) + 20)
        for atom in wanted:
            said, end = next(found, ("", 0))
            if said != atom:
                break
        else:
            yield start, end


@lru_cache(maxsize=1024)
def _parsed(answer: str) -> tuple[list[str], set[str]]:
    """An answer's first atoms, and what a mention of it may begin with."""
    answer = _UNITS.sub("", answer.rpartition("=")[2].strip("* "))
    atoms = [atom for atom, _ in islice(_atoms(answer, 0, len(answer)), _MOST_ATOMS)]
    return atoms, _spellings(atoms[0]) if atoms else set()


def _atoms(text: str, start: int, end: int) -> Iterator[tuple[str, int]]:
    """Each atom in one spelling, and where it ends."""
    for found in _ATOM.finditer(text, start, end):
        atom = found[0]
        if atom[0].isdigit():
            atom = atom if atom.isdigit() else _NOT_DIGITS.sub("", atom)
            yield atom.rstrip("0").rstrip(".") if "." in atom else atom, found.end()
        elif not found.lastindex:  # Any other LaTeX command is layout.
            yield _SAME_ATOMS.get(atom) or atom.lstrip("\\").lower(), found.end()


def _spellings(atom: str) -> set[str]:
    if atom[0].isdigit():
        whole = atom.partition(".")[0]
        return {whole[: (len(whole) - 1) % 3 + 1] if len(whole) > 3 else atom}
    return {*_SPELLINGS.get(atom, (atom, atom.capitalize(), atom.upper()))}


def _places(spelling: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(spelling, at + 1)) >= 0:
        yield at
