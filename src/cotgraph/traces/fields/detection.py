"""Choosing a file's layout, and the field that holds its traces, from its first rows.

Rows may lie inside another: below a key such as `results`, by index, or as columns. Their place is
a dotted path, which is empty for the outer row itself.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from cotgraph.errors import CotgraphError
from cotgraph.text.parts import has_markers
from cotgraph.traces import layouts
from cotgraph.traces.fields.gold import names_gold
from cotgraph.traces.fields.mapping import FieldMapping, is_one_text
from cotgraph.traces.fields.reasoning import reasoning_fields
from cotgraph.traces.fields.roles import assign_roles
from cotgraph.traces.layouts import COMMON, LIKE_A_REPLY, NAMED, PLAIN, TEXT, Layout, present
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    ambiguity,
    as_text,
    canonical,
    field_paths,
    find,
    first_value,
    key_for,
)
from cotgraph.traces.replies import REASONING_FIELDS, blocks, names_anothers, names_reasoning
from cotgraph.traces.turns import Turn, as_turns, ends_on_question, render, speaker_of
from cotgraph.wording import a_few

ROWS_TO_CHOOSE_FROM = 100
_FIELDS_LISTED = 40
_DEEPEST_ROWS = 3
_MOST_KEYS = 50
_LIKE_A_TRACE = re.compile(
    r"(.*(response|output|completion|generation|reply|prediction)s?|trace|content|(pred|gen|result)s?)"
    r"(text|list|str)?|(generated|predicted|model|llm)(text|answer|solution)s?"
)
_LIKE_A_QUESTION = re.compile("question|problem|prompt|instruction|input|query|template")

Chosen = dict[str, str]
"""By role, the fields that the user named."""
Found = tuple[FieldMapping, FieldPaths]


class NoTraceFieldError(CotgraphError):
    """Nothing in the file looks like a trace."""


def expected_names(chosen: Chosen) -> set[str]:
    """The names by which a table's header row is recognised."""
    signatures = (layout.signature for layout in (*NAMED, *layouts.LAST_RESORTS))
    known = (*signatures, *COMMON.values(), TEXT, REASONING_FIELDS)
    return {canonical(path) for paths in (*known, chosen.values()) for path in paths}


def choose_mapping(rows: list[Fields], chosen: Chosen, depth: int = _DEEPEST_ROWS) -> Found:
    """The file's mapping and, if its rows lie inside those that it has, the way down to them."""
    try:
        mapping = _mapping(rows, chosen)
    except NoTraceFieldError:
        for levels in range(1, depth + 1):  # The nearest rows win.
            if inner := _inner_mapping(rows, chosen, levels):
                return inner
        raise
    # One object of settings may have an `output` too, so rows with their own questions win.
    may_be_settings = len(rows) == 1 and mapping.layout.name == PLAIN.name
    if depth and may_be_settings and not mapping.seen["question"] and "text" not in chosen:
        inner = _inner_mapping(rows, chosen, 1)
        return inner if inner and inner[0].seen["question"] else (mapping, ())
    return mapping, ()


def _inner_mapping(rows: list[Fields], chosen: Chosen, depth: int) -> Found | None:
    found, ways = {}, {}
    for place in _places_of_rows(rows):
        with suppress(NoTraceFieldError):
            if inner := _rows_below(rows, [place]):
                mapping, further = choose_mapping(inner, chosen, depth - 1)
                if mapping.sample(_rows_below(inner, further)):
                    found[place], ways[place] = mapping, (place, *further)
    if not found:
        return None
    # A harness's log, say, has several lists with text in them, but one with the questions too.
    first, *others = [place for place in found if found[place].seen["question"]] or found
    if rivals := [place for place in others if first and not place.startswith(f"{first}.")]:
        texts = {at: (*found[at].seen["text"], *found[at].seen["reasoning"]) for at in found}
        raise ambiguity([".".join(ways[at] + texts[at][:1]) for at in (first, *rivals)], "text")
    return found[first], ways[first]


def _rows_below(rows: list[Fields], places: Iterable[str]) -> list[Fields]:
    for place in places:
        rows = [inner for row in rows for inner in inner_rows(row, place)][:ROWS_TO_CHOOSE_FROM]
    return rows


def _mapping(rows: list[Fields], chosen: Chosen) -> FieldMapping:
    for role, path in chosen.items():
        if path != "none" and not _has(rows, (path,)):
            raise NoTraceFieldError(f"it has no field {path} (--{role}-field). {_listing(rows)}")
    if "text" in chosen:
        return assign_roles(rows, PLAIN.with_text(chosen["text"]), chosen)
    taken = set(map(canonical, chosen.values()))
    keys = list(dict.fromkeys(key for row in rows for key in row if canonical(key) not in taken))
    layout = _named_layout(rows) or _other_layout(rows, keys, chosen)
    mapping = assign_roles(rows, layout, chosen)
    if layout is not layouts.COTGRAPH and (fuller := _fuller_field(rows, keys, mapping)):
        return assign_roles(rows, layout.with_text(fuller), chosen)
    return mapping


def _named_layout(rows: list[Fields]) -> Layout | None:
    for layout in NAMED:
        if _has(rows, layout.signature) and any(_has_trace(row, layout) for row in rows):
            return layout
    is_theirs = _has(rows, layouts.TOPOLOGY_OF_REASONING.signature) and all(
        "The answer is:" in str(find(row, "Answer")) and as_text(find(row, "correct")) == "0"
        for row in rows
    )
    return layouts.TOPOLOGY_OF_REASONING if is_theirs else None


def _other_layout(rows: list[Fields], keys: list[str], chosen: Chosen) -> Layout:
    found = _usual_fields(rows, keys)
    failed = [layout for layout in NAMED if layout.derive and _has(rows, layout.signature)]
    if failed and not found:
        return failed[0]  # No row of it can be read, and each will say why.
    if found := found or _other_fields(rows, keys):
        if whole := _whole_field(rows, found):
            return PLAIN.with_text(whole)
        if len(replies := [path for path in found if canonical(path) != "trace"]) == 1:
            return PLAIN.with_text(*replies)
        raise ambiguity(found, "text")
    for layout in layouts.LAST_RESORTS:
        if _has(rows, layout.signature):
            return layout
    if "reasoning" in chosen or reasoning_fields(rows, (), anywhere=False):
        return PLAIN.with_text(*_reply_field(rows, keys, gold_is_chosen="gold" in chosen))
    # Beside a gold of another name, an `answer` or a `solution` in prose is the model's.
    prose = _holding(_is_prose, rows, _reply_field(rows, keys, gold_is_chosen=False))
    if prose and any(map(names_gold, keys)):
        return PLAIN.with_text(*prose)
    raise NoTraceFieldError(
        f"no field looks like a trace. {_listing(rows)} Name it with --text-field."
    )


def _has(rows: list[Fields], paths: FieldPaths) -> bool:
    return all(any(key_for(row, path) for row in rows) or present(rows, (path,)) for path in paths)


def _has_trace(row: Fields, layout: Layout) -> bool:
    """False for a row whose `messages`, say, hold only the prompt."""
    paths = (*layout.roles["text"], *layout.roles.get("reasoning", ()))
    with suppress(BadRowError):
        value = first_value(layout.completed(row), paths)
        if turns := as_turns(value):
            return bool(_assistant_turns(value)) and not ends_on_question(turns)
        return bool(value)
    return False


def _listing(rows: list[Fields]) -> str:
    paths = (path[:60] for row in rows for path in field_paths(row))
    return f"Its fields are: {a_few(paths, _FIELDS_LISTED)}."


def _usual_fields(rows: list[Fields], keys: list[str]) -> FieldPaths:
    """The fields of `TEXT` that hold text, or else messages."""
    usual = _among(TEXT, keys)
    return _holding(_is_text, rows, usual) or _holding(_is_message, rows, usual)


def _other_fields(rows: list[Fields], keys: list[str]) -> FieldPaths:
    """Conversations, or else texts that show thinking, or else prose that is named like a trace."""
    # A file of turns, one a row, has the user's words under `content` too.
    users = {key for row in rows if speaker_of(row) == "user" for key in row}
    free = [key for key in _the_models(keys) if key not in users]
    thinking = (key for key in free if _most(_shows_thinking(row.get(key)) for row in rows))
    return (
        _holding(_assistant_turns, rows, free)
        or tuple(key for key in thinking if not names_reasoning(key))
        or _holding(_is_prose, rows, (k for k in free if _LIKE_A_TRACE.fullmatch(canonical(k))))
        # A file may well open with empty traces.
        or tuple(path for path in _among(TEXT, keys) if not present(rows, (path,)))[:1]
    )


def _reply_field(rows: list[Fields], keys: list[str], *, gold_is_chosen: bool) -> FieldPaths:
    """The reply that goes with a field of reasoning, if any. Alone, it could be the gold."""
    replies = [k for k in _the_models(keys) if LIKE_A_REPLY.search(k) and not names_reasoning(k)]
    golds = [key for key in keys if names_gold(key) and not isinstance(rows[0].get(key), bool)]
    replies = [key for key in replies if key not in golds]
    prose = sorted(_holding(_is_prose, rows, replies), key=lambda key: "solution" in key.lower())
    # A short `answer` is the gold, unless another field is.
    short = ["model_answer", "final_answer", *(["answer"] if golds or gold_is_chosen else [])]
    return tuple(prose or _among(short, replies))[:1]


def _whole_field(rows: list[Fields], paths: FieldPaths) -> str | None:
    """Of several fields, the one that all the others were cut from."""
    texts = [{path: (as_text(find(row, path)) or "").strip() for path in paths} for row in rows]
    wholes = (p for p in paths if all(part in row[p] for row in texts for part in row.values()))
    return next(wholes, None)


def _fuller_field(rows: list[Fields], keys: list[str], mapping: FieldMapping) -> str | None:
    """A field that holds the mapping's replies together with the thinking or turns before them."""
    replies = [(row, [trace["text"] for trace in mapping.sample([row])]) for row in rows]
    if any(has_markers(text) for _, texts in replies for text in texts):
        return None

    def holds(value: Any, texts: list[str]) -> bool:
        turns = _assistant_turns(value)
        whole = render(turns) if turns else value
        is_more = len(turns) > 1 or (isinstance(whole, str) and has_markers(whole))
        return is_more and len(texts) == 1 and texts[0].strip() in whole

    others = (key for key in _the_models(keys) if not _among([key], mapping.roles["text"]))
    return next((k for k in others if _most(holds(row.get(k), t) for row, t in replies)), None)


def _assistant_turns(value: Any) -> list[Turn]:
    """The assistant's turns that hold anything, if this is a conversation."""
    with suppress(BadRowError):
        turns = (turn for turn in as_turns(value) or () if turn.speaker == "assistant")
        return [turn for turn in turns if any(block.text for block in turn.blocks)]
    return []


def _the_models(keys: list[str]) -> list[str]:
    """Those that are named neither like a prompt, nor like the reference's or a judge's."""
    return [k for k in keys if not (names_anothers(k) or _LIKE_A_QUESTION.search(k.lower()))]


def _among(names: Iterable[str], others: Iterable[str]) -> list[str]:
    spellings = set(map(canonical, others))
    return [name for name in names if canonical(name) in spellings]


def _most(flags: Iterable[bool]) -> bool:
    return sum(1 if flag else -1 for flag in flags) > 0


def _holding(test: Callable[[Any], object], rows: list[Fields], paths: Iterable[str]) -> FieldPaths:
    def passes(value: Any) -> bool:
        with suppress(BadRowError):
            return bool(test(value))
        return False

    return tuple(path for path in paths if any(passes(find(row, path)) for row in rows))


def _is_text(value: Any) -> bool:
    return any(isinstance(item, str) for item in (value if isinstance(value, list) else [value]))


def _is_message(value: Any) -> bool:
    """Whether it is typed blocks or a conversation, or a list of those."""
    return isinstance(value, list) and (is_one_text(value) or any(map(_is_message, value)))


def _is_prose(value: Any) -> bool:
    """Whether it is text, and more than a number or a label."""
    texts = [block.text for block in blocks(value)] if _is_text(value) or _is_message(value) else []
    return any(len(text.split()) > 2 or len(text) > 20 for text in texts)


def _shows_thinking(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) and has_markers(first)


def _places_of_rows(rows: list[Fields]) -> list[str]:
    """Where these rows could hold others, up to two keys deep."""
    places = [""] if len(rows) == 1 else []
    for row in rows:
        for key, value in list(row.items())[:_MOST_KEYS]:
            inner = value if isinstance(value, dict) and len(value) < _MOST_KEYS else ()
            places += [key, *(f"{key}.{name}" for name in inner)]
    return [place for place in dict.fromkeys(places) if not names_anothers(place)]


def inner_rows(outer: Fields, place: str) -> list[Fields]:
    """The rows at a place, with the outer row's fields if they are attempts at its question."""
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
