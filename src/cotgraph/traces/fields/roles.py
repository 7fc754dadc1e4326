"""Finding the fields that go with a file's text: its reasoning, question, gold and the rest."""

import re
from contextlib import suppress
from dataclasses import replace

from cotgraph.text.parts import has_markers
from cotgraph.traces.fields.echoes import echo_length
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.layouts import COMMON, COTGRAPH, LIKE_A_REPLY, PLAIN, QUESTION, Layout, present
from cotgraph.traces.records import BadRowError, FieldPaths, Fields, canonical, field_paths, find
from cotgraph.traces.replies import (
    REASONING_FIELDS,
    names_anothers,
    names_reasoning,
    reasoning_text,
)

_CHAT = re.compile(r"messages|conversations?|chat|dialog(ue)?|chosen|rejected")
# A conversation beside such a field is an episode, whatever its own name.
_OF_AN_EPISODE = re.compile(
    r"(total|final)?rewards?|(env|environment|game|episode)(id|name)?|trajectory.*|instanceid"
    r"|epoch|won|solved|resolved|success|outcome"
)
_LABEL = re.compile(r"[\w-]{0,20}", re.ASCII)


def assign_roles(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    """The mapping for a layout whose text is known. `chosen` has the fields that the user named."""
    mapping = _mapping(rows, layout, chosen)
    if layout is COTGRAPH:
        return mapping
    traces = mapping.sample(rows)
    if "reasoning" not in chosen and "reasoning" not in layout.roles:
        thinks = 2 * sum(has_markers(trace["text"]) for trace in traces) > len(traces)
        found = () if thinks else reasoning_fields(rows, mapping.seen["text"])
        found = tuple(path for path in found if path not in chosen.values())
        # The usual names are tried in every row, since the first rows may have no thinking.
        is_usual = not thinks or (layout.name == PLAIN.name and "text" not in chosen)
        taken = set(map(canonical, (*found, *chosen.values(), *mapping.roles["text"])))
        usual = tuple(path for path in REASONING_FIELDS if canonical(path) not in taken)
        is_text = any(names_reasoning(path.rpartition(".")[2]) for path in mapping.roles["text"])
        paths = found + (usual if is_usual and not is_text else ())
        mapping = replace(
            mapping,
            roles=mapping.roles | {"reasoning": paths},
            seen=mapping.seen | {"reasoning": _with_reasoning(rows, paths)},
        )
    echoed = sum(0 < echo_length(t["question"], t["text"]) < len(t["text"]) for t in traces)
    return replace(mapping, echoes_question=echoed > 0.9 * len(traces))


def reasoning_fields(rows: list[Fields], texts: FieldPaths, *, anywhere: bool = True) -> FieldPaths:
    """The field nearest to the text that is named like reasoning and holds some, if any."""
    if any(names_reasoning(path.rpartition(".")[2]) for path in texts):
        return ()
    # With several models in a row, `response_b` goes with `thinking_b`.
    owner = {word for path in texts[:1] for word in _words(path) if not LIKE_A_REPLY.search(word)}
    for scope in _scopes(texts):
        held = [find(row, scope[:-1]) if scope else row for row in rows]
        records = [own for one in held for own in (one if isinstance(one, list) else [one])]
        names = dict.fromkeys(name for own in records if isinstance(own, dict) for name in own)
        rest = {
            scope + name: [word for word in _words(name) if word not in owner] for name in names
        }
        named = tuple(path for path, words in rest.items() if names_reasoning("_".join(words)))
        if found := _with_reasoning(rows, named):
            return (
                max(found, key=lambda path: (len(owner & set(_words(path))), _size(rows, path))),
            )
    # Only the providers' own name is safe further away, as in a reply that was logged whole.
    paths = dict.fromkeys(path for row in rows for path in field_paths(row) if anywhere)
    deep = (path for path in paths if path.endswith(".reasoning_content"))
    return _with_reasoning(rows, tuple(path for path in deep if not names_anothers(path)))[:1]


def _with_reasoning(rows: list[Fields], paths: FieldPaths) -> FieldPaths:
    """The paths that hold more than a setting or a label."""
    return tuple(
        path
        for path in paths
        if not all(_LABEL.fullmatch(reasoning_text(find(row, path))) for row in rows)
    )


def _words(path: str) -> list[str]:
    return re.split(r"[\s_-]+", path.rpartition(".")[2].lower())


def _size(rows: list[Fields], path: str) -> int:
    return sum(len(reasoning_text(find(row, path))) for row in rows)


def _mapping(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    completed = []
    for row in rows:
        with suppress(BadRowError):  # It is reported, with its place, when the row is read.
            completed.append(layout.completed(row))
    texts = present(completed, layout.roles["text"]) or layout.roles["text"]
    roles = _paths(completed, layout, texts, chosen)
    seen = {role: present(completed, paths) for role, paths in roles.items()}
    # One field for the whole file: a blank is not filled from a lesser one.
    fixed = {role: seen[role][:1] for role in ("question", "gold", "correct") if seen[role]}
    is_chat = any(_CHAT.fullmatch(canonical(path.rpartition(".")[2])) for path in texts)
    is_game = any(_OF_AN_EPISODE.fullmatch(canonical(key)) for row in rows for key in row)
    return FieldMapping(
        layout,
        roles | fixed,
        seen | fixed | {"text": seen["text"][:1]},
        question_is_chosen="question" in chosen,
        id_is_chosen="id" in chosen,
        is_episode=is_game or not is_chat,
    )


def _paths(
    rows: list[Fields], layout: Layout, texts: FieldPaths, chosen: dict[str, str]
) -> dict[str, FieldPaths]:
    """The paths for each role. Beside a nested text, they are sought at each level above it."""
    scopes = _scopes(texts)
    home = next((scope for scope in scopes if present(rows, _below([scope], QUESTION))), "")
    roles = {role: _below([home], names) for role, names in COMMON.items()}
    for role in ("gold", "correct", "truncated", "finish_reason", "status"):
        roles[role] = _below(scopes[::-1] if role == "gold" else scopes, COMMON[role])
    # A conversation's last turn may say how it ended.
    last_turns = [f"{path}.-1." for path in texts if present(rows, (f"{path}.-1.role",))]
    roles["finish_reason"] += _below(last_turns, COMMON["finish_reason"])
    roles |= layout.roles
    # A question that is a benchmark's whole record has its gold inside.
    questions = [f"{path}." for path in present(rows, roles["question"])[:1]]
    roles["gold"] += present(rows, _below(questions, COMMON["gold"]))
    taken = set(map(canonical, (*chosen.values(), *texts))) - {canonical(chosen.get("id", ""))}
    roles = {
        role: tuple(path for path in paths if canonical(path) not in taken)
        for role, paths in roles.items()
    }
    roles |= {"text": layout.roles["text"]} | {role: (path,) for role, path in chosen.items()}
    return roles | {role: () for role, path in chosen.items() if path == "none"}


def _scopes(paths: FieldPaths) -> list[str]:
    """The prefixes of the records that hold the first path, from the innermost to the row."""
    names = paths[0].split(".")[:-1] if paths else []
    return ["".join(f"{name}." for name in names[:depth]) for depth in range(len(names), -1, -1)]


def _below(scopes: list[str], names: FieldPaths) -> FieldPaths:
    return tuple(scope + name for scope in scopes for name in names)
