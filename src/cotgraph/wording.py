"""Counts, lists and long texts, as they stand in a sentence or a cell."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def a_few(names: Iterable[str], most: int = 3) -> str:
    """The first few, for a notice. A folder of logs may have a group for each of many steps."""
    names = list(dict.fromkeys(names))
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    text = " ".join(text[: 4 * length].split())
    return text if len(text) <= length else text[: length - 1] + "…"


def preview(text: str, length: int) -> str:
    """As `shorten`, but with a sign for each line break."""
    line = text[: 2 * length].replace("\n", " ⏎ ")
    return line if len(line) <= length else line[: length - 1] + "…"
