"""Choosing a file's layout from its first rows."""

from collections.abc import Sequence
from contextlib import suppress

from cotgraph.errors import CotgraphError
from cotgraph.traces import layouts
from cotgraph.traces.fields import candidates
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.fields.nesting import inner_rows, places_of_rows
from cotgraph.traces.fields.roles import assign_roles, reasoning_fields
from cotgraph.traces.fields.turns import as_turns, ends_on_question
from cotgraph.traces.layouts import LAST_RESORTS, NAMED, PLAIN, Layout, present
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    as_text,
    canonical,
    field_paths,
    find,
    first_value,
    key_for,
)
from cotgraph.traces.replies import REASONING_FIELDS

ROWS_TO_CHOOSE_FROM = 100
_FIELDS_LISTED = 40

Chosen = dict[str, str]
"""By role, the fields that the user named."""


class NoTraceFieldError(CotgraphError):
    """Nothing in the file looks like a trace."""


def expected_names(options: ReadOptions) -> set[str]:
    """The names by which a table's header row is recognised."""
    signatures = (layout.signature for layout in (*NAMED, *LAST_RESORTS))
    known = (*signatures, *layouts.COMMON.values(), layouts.TEXT, REASONING_FIELDS)
    return {canonical(path) for paths in (*known, _chosen(options).values()) for path in paths}


def choose_mapping(
    rows: list[Fields], options: ReadOptions, name: str
) -> tuple[FieldMapping, str | None]:
    """The file's mapping, and the place of its rows if they lie inside those that it has."""
    chosen = _chosen(options)
    try:
        mapping = _mapping(rows, chosen, name)
    except NoTraceFieldError:
        if inner := _inner_mapping(rows, chosen, name):
            return inner
        raise
    # One object of settings may have an `output` too, so rows with their own questions win.
    may_be_settings = len(rows) == 1 and mapping.layout.name == PLAIN.name
    if may_be_settings and not mapping.seen["question"] and "text" not in chosen:
        inner = _inner_mapping(rows, chosen, name)
        return inner if inner and inner[0].seen["question"] else (mapping, None)
    return mapping, None


def _chosen(options: ReadOptions) -> Chosen:
    roles = ("text", "reasoning", "question", "gold", "correct", "group", "id")
    return {role: path for role in roles if (path := getattr(options, f"{role}_field"))}


def _inner_mapping(
    rows: list[Fields], chosen: Chosen, name: str
) -> tuple[FieldMapping, str] | None:
    found = {}
    for place in places_of_rows(rows):
        inner = [own for row in rows for own in inner_rows(row, place)][:ROWS_TO_CHOOSE_FROM]
        with suppress(NoTraceFieldError):
            if inner and (mapping := _mapping(inner, chosen, name)).sample(inner):
                found[place] = mapping
    if not found:
        return None
    # A harness's log, say, has several lists with text in them, but one with the questions too.
    first, *others = [place for place in found if found[place].seen["question"]] or found
    if rivals := [place for place in others if first and not place.startswith(f"{first}.")]:
        texts = {
            at: found[at].seen["text"] + found[at].seen["reasoning"] for at in (first, *rivals)
        }
        raise _ambiguous([".".join((at, *paths[:1])) for at, paths in texts.items()], name)
    return found[first], first


def _mapping(rows: list[Fields], chosen: Chosen, name: str) -> FieldMapping:
    for role, path in chosen.items():
        if path != "none" and not _has(rows, (path,)):
            raise NoTraceFieldError(
                f"{name} has no field {path} (--{role}-field). {_listing(rows)}"
            )
    if "text" in chosen:
        return assign_roles(rows, PLAIN.with_text(chosen["text"]), chosen)
    taken = set(map(canonical, chosen.values()))
    keys = list(dict.fromkeys(key for row in rows for key in row if canonical(key) not in taken))
    layout = _named_layout(rows) or _other_layout(rows, keys, chosen, name)
    mapping = assign_roles(rows, layout, chosen)
    if layout is not layouts.COTGRAPH and (fuller := candidates.fuller_field(rows, keys, mapping)):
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


def _other_layout(rows: list[Fields], keys: list[str], chosen: Chosen, name: str) -> Layout:
    found = candidates.usual_fields(rows, keys)
    failed = [layout for layout in NAMED if layout.derive and _has(rows, layout.signature)]
    if failed and not found:
        return failed[0]  # No row of it can be read, and each will say why.
    if found := found or candidates.other_fields(rows, keys):
        if whole := candidates.whole_field(rows, found):
            return PLAIN.with_text(whole)
        raise _ambiguous(found, name)
    if last := next((layout for layout in LAST_RESORTS if _has(rows, layout.signature)), None):
        return last
    if "reasoning" in chosen or reasoning_fields(rows, (), anywhere=False):
        return PLAIN.with_text(*candidates.reply_field(rows, keys, gold_is_chosen="gold" in chosen))
    raise NoTraceFieldError(
        f"{name}: no field looks like a trace. {_listing(rows)} Name it with --text-field."
    )


def _has(rows: list[Fields], paths: FieldPaths) -> bool:
    return all(any(key_for(row, path) for row in rows) or present(rows, (path,)) for path in paths)


def _has_trace(row: Fields, layout: Layout) -> bool:
    """False for a row whose `messages`, say, hold only the prompt."""
    paths = (*layout.roles["text"], *layout.roles.get("reasoning", ()))
    with suppress(BadRowError):
        value = first_value(layout.completed(row), paths)
        if turns := as_turns(value):
            return bool(candidates.own_turns(value)) and not ends_on_question(turns)
        return bool(value)
    return False


def _ambiguous(paths: Sequence[str], name: str) -> CotgraphError:
    *others, last = paths[:5]
    return CotgraphError(
        f"{name}: {', '.join(others)} and {last} could each be the trace. "
        "Choose one with --text-field."
    )


def _listing(rows: list[Fields]) -> str:
    paths = list(dict.fromkeys(path[:60] for row in rows for path in field_paths(row)))
    more = f" and {len(paths) - _FIELDS_LISTED} more" if len(paths) > _FIELDS_LISTED else ""
    return f"Its fields are: {', '.join(paths[:_FIELDS_LISTED])}{more}."
