"""Rows that lie inside another: below a key such as `results`, by index, or as columns.

Their place is a dotted path, which is empty for the outer row itself.
"""

from typing import Any

from cotgraph.traces.layouts import COMMON, LIKE_A_REPLY
from cotgraph.traces.records import Fields, find, first_value, key_for
from cotgraph.traces.replies import names_anothers
from cotgraph.traces.turns import as_turns

_MOST_KEYS = 50


def places_of_rows(rows: list[Fields]) -> list[str]:
    """Where these rows could hold others, up to two keys deep."""
    places = [""] if len(rows) == 1 else []
    for row in rows:
        for key, value in list(row.items())[:_MOST_KEYS]:
            inner = value if isinstance(value, dict) and len(value) < _MOST_KEYS else ()
            places += [key, *(f"{key}.{name}" for name in inner)]
    return [place for place in dict.fromkeys(places) if not names_anothers(place)]


def inner_rows(outer: Fields, place: str) -> list[Fields]:
    if not place:
        return _from_columns(outer) or ([] if _asks(outer) else _by_index(outer))
    held = find(outer, place)
    is_wrapped = isinstance(held, dict) and len(_by_index(held)) < 2
    if isinstance(held, dict):
        held = _by_index(held) or ([held] if _is_wrapper(place, held) else [])
    elif not _are_records(held) or as_turns(held):
        return []
    shared = {key: value for key, value in outer.items() if key != place.partition(".")[0]}
    if not _asks(shared):  # The outer fields are totals and settings, or lie around one reply.
        return [shared | row if is_wrapped and not _asks(row) else row for row in held]
    # Rows with no question are attempts at the outer one, so their `answer` is not the gold.
    gold = {key: shared[key] for name in COMMON["gold"] if (key := key_for(shared, name))}
    return [row if _asks(row) else shared | row | gold for row in held]


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_wrapper(place: str, record: Fields) -> bool:
    """Whether one record is worth looking into: it is named like a reply, or holds turns."""
    lists = filter(_are_records, record.values())
    return place == "data" or bool(LIKE_A_REPLY.search(place)) or any(map(as_turns, lists))


def _asks(row: Fields) -> bool:
    return first_value(row, (*COMMON["question"], "instance")) is not None


def _by_index(held: Fields) -> list[Fields]:
    """The values, if they are mostly records with fields in common, as OpenCompass writes them."""
    rows = [row for row in held.values() if isinstance(row, dict)]
    if "request" in held:  # It is alike enough to its `response`.
        return []
    are_most = bool(rows) and len(rows) >= max(len(held) - 1, (len(held) + 1) // 2)
    are_alike = are_most and 2 * len(rows[0].keys() & rows[-1].keys()) >= len(rows[0])
    return rows if are_alike and (len(rows) > 1 or len(held) == 1) else []


def _from_columns(columns: Fields) -> list[Fields]:
    """As pandas and `datasets` write a table by default."""
    values: list[Any] = [
        list(own.values()) if isinstance(own, dict) and all(map(str.isdecimal, own)) else own
        for own in columns.values()
    ]
    if len(values) < 2 or not all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return []
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
