"""A spreadsheet's cells are text. These are the numbers and booleans that they spell."""

import re
from collections.abc import Sequence
from typing import Any

from cotgraph.traces.records import MISSING, as_text

# An id or an answer is text, even where every one looks like a number: 1.10 is not 1.1.
_STAYS_TEXT = re.compile(
    r"(?<![a-z])(?i:u?u?id|gt|pred)s?$|(?<=[a-z])I[dD]s?$"
    r"|(?i:answer|gold|target|solution|truth|prediction|label|version)s?$"
)
# With a leading zero, or more digits than a float holds or a telephone number, it is an id too.
_NUMBER = re.compile(
    r"(?!\+\d{7})[+-]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,3})?|[+-]?inf"
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.\s])\d{3}(?:\1\d{3})*(?:(?!\1)[,.]\d+)?")
_WHOLE = re.compile(r"[+-]?\d+")


def typed_column(name: str, cells: Sequence[Any]) -> list[bool | int | float | None] | None:
    """The values, if every cell is a number or every cell a boolean, or else is blank."""
    words = [(as_text(cell) or "").strip().lower().replace("−", "-") for cell in cells]
    filled = set(words) - MISSING
    if _STAYS_TEXT.search(name) or not filled:
        return None
    if filled <= {"true", "false"}:
        return [word == "true" if word in filled else None for word in words]
    plain = _plainly(filled)
    if not all(map(_NUMBER.fullmatch, plain.values())):
        return None
    values = {
        word: int(own) if _WHOLE.fullmatch(own) else float(own) for word, own in plain.items()
    }
    return list(map(values.get, words))


def _plainly(words: set[str]) -> dict[str, str]:
    """Each word with a decimal point and no grouping, as far as the column shows which is which."""
    grouped = {word: match[1] for word in words if (match := _GROUPED.fullmatch(word))}
    others = words - grouped.keys()
    if len(marks := set(grouped.values())) == 1:
        (mark,) = marks
        # 1.200 is 1.2 beside 0.5 or 3.000. Beside 35 it is 1200, or else it would have no zeros.
        is_padded = any(word.endswith("0") for word in grouped) and any(
            map(_WHOLE.fullmatch, others)
        )
        is_plain = mark.isspace() or any(len(re.findall("[,.]", word)) > 1 for word in grouped)
        if (is_padded or is_plain) and not any(mark in word for word in others):
            return {word: word.replace(mark, "").replace(",", ".") for word in words}
    # A comma is a decimal comma if some cell could have no other: 0,5, but not 1,500.
    is_decimal = any("," in word for word in others) and not any("." in word for word in words)
    return {word: word.replace(",", ".") if is_decimal else word for word in words}
