"""A row of a file, and getting values out of it however they were spelled."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.traces.replies import keyword
from cotgraph.wording import listing

Fields = dict[str, Any]
FieldPaths = tuple[str, ...]

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_TRUE = {"true", "t", "yes", "y", "correct", "right", "1", "1.0", "1,0", "1.00", "1,00"}
_FALSE = {"false", "f", "no", "n", "incorrect", "wrong", "0", "0.0", "0,0", "0.00", "0,00"}
MISSING = {"", "none", "null", "nan", "na", "n/a", "#n/a", "-"}


class BadRowError(Exception):
    """This row cannot be read, though the next may be."""


def ambiguity(paths: Sequence[str], role: str) -> CotgraphError:
    """The error where several fields could play one role, and would give different results."""
    meaning = {"text": "trace", "correct": "label of right and wrong"}.get(role, role)
    return CotgraphError(
        f"{listing(paths[:5])} could each be the {meaning}. Choose one with "
        f"--{role}-field" + ("." if role == "text" else ", or give that `none`.")
    )


@dataclass(frozen=True)
class Record:
    place: str
    """Where the row is in its file, such as "line 7"."""
    fields: Fields = field(default_factory=dict)
    fault: str | None = None


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    """One spelling for `Generated Text`, `generated-text` and `generatedText`."""
    return re.sub(r"[\s_-]+", "", name).lower()


@lru_cache(maxsize=4096)
def spaced(name: str) -> str:
    """The words of a name: "gold answer 2" for `gold_answer2` and `GoldAnswer.2` alike."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).lower()


def find(value: Any, path: str) -> Any:
    """The value at a dotted path, or None. A path through a list gives a list."""
    if isinstance(value, dict) and path in value:
        return value[path]
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if not is_index(index):
            return [find(item, path) for item in value]
        item = value[int(index)] if -len(value) <= int(index) < len(value) else None
        return find(item, rest) if rest else item
    if not isinstance(value, dict):
        return None
    if (key := key_for(value, path)) is not None:  # A flattened table has dots in its names.
        return value[key]
    head, _, rest = path.partition(".")
    return find(value[key], rest) if rest and (key := key_for(value, head)) is not None else None


def first_value(value: Any, paths: FieldPaths) -> Any:
    for path in paths:
        if not is_absent(found := find(value, path)):
            return found
    return None


def is_index(name: str) -> bool:
    return name.removeprefix("-").isdecimal()


def key_for(fields: Fields, name: str) -> str | None:
    return name if name in fields else _by_canonical(tuple(fields)).get(canonical(name))


@lru_cache(maxsize=256)
def _by_canonical(keys: tuple[str, ...]) -> dict[str, str]:
    return {canonical(str(key)): key for key in reversed(keys)}


def is_absent(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(is_absent, value))
    return value is None or (isinstance(value, float) and math.isnan(value))


def field_paths(fields: Fields, prefix: str = "") -> Iterator[str]:
    """The dotted paths that an option could name."""
    for key, value in fields.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, dict) and prefix.count(".") < 3:
            yield from field_paths(inner, f"{prefix}{key}.")
        else:
            yield prefix + key


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value, with the dotted path that reaches it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    else:
        yield path, value


def nests_too_deep(value: Fields) -> bool:
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        level = [
            child
            for item in level
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def as_text(value: Any) -> str | None:
    """A scalar as text, and anything else as JSON. 18.0 is "18": spreadsheets have no integers."""
    if value is None or (isinstance(value, str) and value.isascii()):
        return value
    if is_absent(value):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    nested = isinstance(value, dict | list)
    text = json.dumps(value, ensure_ascii=False, default=str) if nested else str(value)
    # Half an emoji, left by a cut at a token limit, is valid JSON but cannot be stored.
    return _LONE_SURROGATE.sub("\ufffd", text)


def as_name(value: Any) -> str | None:
    """A group or an id in one spelling, however its accents were typed."""
    return unicodedata.normalize("NFC", (as_text(value) or "").strip()) or None


def as_flag(value: Any, name: str) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    if (word := keyword(as_text(value) or "")) in MISSING:
        return None
    if word in _TRUE or word in _FALSE:
        return word in _TRUE
    raise BadRowError(f"{name} is {word[:40]!r}, which is neither true nor false")
