"""Choosing a file's layout and fields from its first rows, and applying them to each row."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cotgraph import limits
from cotgraph.errors import CotgraphError
from cotgraph.options import ReadOptions
from cotgraph.replies import is_truncated, split_content
from cotgraph.traces.layouts import (
    COLUMNS,
    COMMON,
    LIMO,
    NAMED,
    PLAIN,
    TEXT,
    TOPOLOGY_OF_REASONING,
    FieldPaths,
    Layout,
    last_exchange,
    present,
)
from cotgraph.traces.records import (
    BadRowError,
    Fields,
    as_flag,
    as_text,
    canonical,
    field_paths,
    find,
    is_absent,
    key_for,
)
from cotgraph.traces.thinking import join_reasoning

_NEVER_CARRIED = {canonical(column) for column in (*COLUMNS, "rendered_prompt")}
_SECRET = re.compile(
    r"(api|access|secret|private)key|secret|password|authorization|(?<!max)(?<!num)token$"
)
_CONSUMED = ("question", "reasoning", "text", "gold", "correct")
# Several attempts in one row may each have their own of these.
_PER_ATTEMPT = ("reasoning", "text", "correct", "truncated", "finish_reason")


def chosen_fields(options: ReadOptions) -> dict[str, str]:
    """By role, the fields that the user named."""
    roles = ("text", "question", "gold", "correct", "group")
    return {role: path for role in roles if (path := getattr(options, f"{role}_field"))}


def expected_names(options: ReadOptions) -> set[str]:
    """The names by which a table's header row is recognised."""
    layouts = (*NAMED, LIMO, PLAIN)
    paths = [
        *chosen_fields(options).values(),
        *(path for layout in layouts for path in layout.signature),
        *(path for roles in (COMMON, PLAIN.roles) for paths in roles.values() for path in paths),
    ]
    return set(map(canonical, paths))


@dataclass(frozen=True)
class FieldMapping:
    layout: Layout
    roles: dict[str, FieldPaths]
    """For each role, the paths to try in each row."""
    seen: dict[str, FieldPaths]
    """Those of them that the first rows have."""

    def describe(self) -> dict[str, str]:
        shown = (*_CONSUMED, "group")
        return {role: " or ".join(self.seen[role]) for role in shown if self.seen[role]}

    def traces(self, row: Fields) -> Iterator[Fields]:
        """The row's traces: one for each attempt that it holds."""
        fields = _with_derived(row, self.layout)
        values = {role: _first_value(fields, paths) for role, paths in self.roles.items()}
        if values["text"] is values["reasoning"] is None and self.seen["text"]:
            head = self.seen["text"][0]
            if key_for(fields, head) is key_for(fields, head.partition(".")[0]) is None:
                raise BadRowError(f"it has no field {head}")
        lists = {role: values[role] for role in self._per_attempt if isinstance(values[role], list)}
        count = max(len(lists.get(role, [None])) for role in ("text", "reasoning"))
        if uneven := [role for role, items in lists.items() if len(items) != count]:
            raise BadRowError(
                f"it has {count} traces but {len(lists[uneven[0]])} {uneven[0]} values"
            )
        carried = self._carried(row)
        for attempt in range(count):
            yield _trace(values | {role: items[attempt] for role, items in lists.items()}) | carried

    @cached_property
    def _per_attempt(self) -> list[str]:
        """Also any role whose path goes through the same list as the text's, as in `data.text`."""
        holders = {path.rpartition(".")[0] for path in self.roles["text"]} - {""}
        return [
            role
            for role, paths in self.roles.items()
            if role in _PER_ATTEMPT or any(path.rpartition(".")[0] in holders for path in paths)
        ]

    def _carried(self, row: Fields) -> Fields:
        consumed = (
            *self.layout.not_carried,
            *(self.seen[role][0] for role in _CONSUMED if self.seen[role]),
        )
        dropped = _NEVER_CARRIED.union(map(canonical, consumed))
        return {
            as_text(name) or "": as_text(value) if isinstance(value, str) else value
            for name, value in row.items()
            if isinstance(value, str | int | float)
            and canonical(name) not in dropped
            and not _SECRET.search(canonical(name))
        }


def choose_mapping(rows: list[Fields], options: ReadOptions, name: str) -> FieldMapping:
    chosen = chosen_fields(options)
    layout = _choose_layout(rows, chosen, name)
    derived = []
    for row in rows:
        with suppress(BadRowError):  # It is reported, with its place, when the row is read.
            derived.append(_with_derived(row, layout))
    for role, path in chosen.items():
        if not present(rows, (path,)) and not any(key_for(row, path) for row in rows):
            raise CotgraphError(f"{name} has no field {path} (--{role}-field). {_listing(rows)}")

    roles = COMMON | dict(layout.roles)
    if "text" in chosen:
        roles["reasoning"] = ()
    elif layout is PLAIN:
        roles["text"] = _trace_fields(rows, chosen)
    taken = set(map(canonical, chosen.values()))
    for role, paths in roles.items():
        free = tuple(path for path in paths if canonical(path) not in taken)
        roles[role] = (chosen[role],) if role in chosen else free
    seen = {role: present(derived, paths) for role, paths in roles.items()}
    for role in ("question", "gold", "correct"):
        if seen[role]:  # One field for the whole file: a blank is not filled from a lesser one.
            roles[role] = seen[role] = seen[role][:1]
    return FieldMapping(layout, roles, seen)


def _choose_layout(rows: list[Fields], chosen: dict[str, str], name: str) -> Layout:
    def has(layout: Layout) -> bool:
        return all(any(key_for(row, field) for row in rows) for field in layout.signature)

    if "text" in chosen:
        return PLAIN
    for layout in NAMED:
        if has(layout) and _yields_text(rows, layout):
            return layout
    if has(TOPOLOGY_OF_REASONING) and all(
        "The answer is:" in str(find(row, "Answer")) and as_text(find(row, "correct")) == "0"
        for row in rows
    ):
        return TOPOLOGY_OF_REASONING
    candidates = _trace_fields(rows, chosen)
    if len(candidates) > 1:
        raise CotgraphError(
            f"{name}: {' and '.join(candidates)} could each be the trace. "
            "Choose one with --text-field."
        )
    failed = next((layout for layout in NAMED if has(layout) and layout.derive), None)
    if failed and not present(rows, candidates):
        return failed  # No row of it can be read, and each will say why.
    if candidates:
        return PLAIN
    if has(LIMO):
        return LIMO
    raise CotgraphError(
        f"{name}: no field looks like a trace. {_listing(rows)} Name it with --text-field."
    )


def _yields_text(rows: list[Fields], layout: Layout) -> bool:
    """False for a file whose `messages`, say, hold only the prompt."""
    paths = (*layout.roles["text"], *layout.roles.get("reasoning", ()))
    for row in rows:
        with suppress(BadRowError):
            if _first_value(_with_derived(row, layout), paths):
                return True
    return False


def _trace_fields(rows: list[Fields], chosen: dict[str, str]) -> FieldPaths:
    def is_text(value: Any) -> bool:
        items = value if isinstance(value, list) else [value]
        return any(isinstance(item, str) for item in items)

    taken = set(map(canonical, chosen.values()))
    named = [
        path
        for path in TEXT
        if canonical(path) not in taken and any(key_for(row, path) for row in rows)
    ]
    filled = tuple(path for path in named if any(is_text(find(row, path)) for row in rows))
    # A file may well open with empty traces.
    return filled or tuple(path for path in named if not present(rows, (path,)))


def _listing(rows: list[Fields]) -> str:
    paths = list(dict.fromkeys(path for row in rows for path in field_paths(row)))
    more = f" and {len(paths) - 40} more" if len(paths) > 40 else ""
    return f"Its fields are: {', '.join(path[:60] for path in paths[:40])}{more}."


def _with_derived(row: Fields, layout: Layout) -> Fields:
    return row | layout.derive(row) if layout.derive else row


def _first_value(fields: Fields, paths: FieldPaths) -> Any:
    return next((value for path in paths if not is_absent(value := find(fields, path))), None)


def _is_parts(value: Any) -> bool:
    parts = value if isinstance(value, list) else []
    return bool(parts) and all(isinstance(part, dict) and "type" in part for part in parts)


def _trace(values: Fields) -> Fields:
    if _is_parts(values["text"]):
        answer, thinking = split_content(values["text"])
        values = values | {"text": answer, "reasoning": values["reasoning"] or thinking}
    for role in ("reasoning", "text"):
        if isinstance(values[role], dict | list):
            raise BadRowError(f"its {role} is a {type(values[role]).__name__}, not text")
    question = values["question"]
    if isinstance(question, list) and all(isinstance(turn, dict) for turn in question):
        question = last_exchange([*question, {"role": "assistant"}])["user"]
    question, answer = as_text(question) or "", as_text(values["text"]) or ""
    truncated = is_truncated(values["finish_reason"])
    text = join_reasoning(as_text(values["reasoning"]) or "", answer, truncated=truncated)
    if (size := len(text) + len(question)) > limits.TRACE_CHARACTERS:
        raise BadRowError(
            f"its {size:,} characters are past the limit of {limits.TRACE_CHARACTERS:,}"
        )
    return {
        "group": (as_text(values["group"]) or "").strip() or None,
        "question_id": as_text(values["id"]),
        "question": question,
        "text": text,
        "gold": (as_text(values["gold"]) or "").strip() or None,
        "correct": as_flag(values["correct"], "its label (--correct-field)"),
        "truncated": truncated or as_flag(values["truncated"], "truncated"),
        "rendered_prompt": as_text(values["rendered_prompt"]),
    }
