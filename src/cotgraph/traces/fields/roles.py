"""Finding the fields that go with a file's text, by their names' words and by their values."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from cotgraph.row_files import PREFIX
from cotgraph.traces.fields.gold import first_option, gold_field
from cotgraph.traces.fields.mapping import FieldMapping, scopes_of
from cotgraph.traces.fields.reasoning import choose_reasoning, owner_of
from cotgraph.traces.layouts import COMMON, COTGRAPH, QUESTION, Layout, present
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    ambiguity,
    as_flag,
    as_text,
    canonical,
    find,
    is_absent,
    spaced,
)
from cotgraph.traces.replies import names_anothers, says_cut_off
from cotgraph.traces.templates import echo_length

Columns = dict[str, list[Any]]
"""By path, the value that goes with each row's first trace."""

_CHAT = re.compile(r"messages|conversations?|chat|dialog(ue)?|chosen|rejected")
# A conversation beside such a field is an episode, whatever its own name.
_OF_AN_EPISODE = re.compile(
    r"(total|final)?rewards?|(env|environment|game|episode)(id|name)?|trajectory.*|instanceid"
    r"|epoch|won|solved|resolved|success|outcome"
)
_ASKING_WORDS = (*QUESTION, "query", "task", "request", "user", "q")
_NOT_THE_QUESTION = re.compile(
    r"\b(system|sys|template|title|type|ids?|name|file|path|format|suffix|prefix|source|category"
    r"|style|version|examples?|response|output|answer)\b"
)
_ENDINGS = {
    "finish_reason": r"(\w+ )*((finish|stop|done|end|termination|exit) (reasons?|type)|finish)",
    "truncated": r"(?!.*\b(prompt|input|question|not)\b).*\b(truncated|cut ?off|clipped|overlong"
    r"|(hit|reached|exceeded) (\w+ )*(limit|max|cap|length|budget)"
    r"|(limit|max|cap|length)( \w+)* (hit|reached|exceeded))\b.*",
    "finished": r"((is|has|hit|ended with|ends with) )?(finished|eos)",
}
_VERDICT = (
    r"(?!.*\b(format|prev\w*|original|base(line)?|n|num|any|all|maj\w*|count|total|hint|cue)\b)"
    r"(\w+ )*(correct|correctness|acc|accuracy|is right|graded|passed|exact match)( list| flags?)?"
)
_MOST_FIELDS = 200


def assign_roles(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    """The mapping for a layout whose text is known. `chosen` has the fields that the user named."""
    mapping = _by_usual_names(rows, layout, chosen)
    added = {key.replace(PREFIX, ""): key for key in sorted(rows[0], key=len)}
    if added.keys() >= {"correct", "grade", "final_answer"} and "correct" not in chosen:
        mapping.use("correct", added["correct"])  # The latest that `grade` added, in any layout.
    if layout is COTGRAPH:
        return mapping
    if mapping.is_open("reasoning"):
        choose_reasoning(rows, mapping)
    labels = [label for row in rows if isinstance(label := mapping.value(row, "correct"), str)]
    if mapping.is_open("correct") and 2 * sum(not _are_flags([one]) for one in labels) > len(rows):
        mapping.use("correct")  # It holds the correct answer, and is no label.
    if rows := [row for row in rows if mapping.sample([row])]:
        columns = _columns(rows, mapping)
        _choose_question(rows, columns, mapping)
        _choose_endings_and_label(columns, mapping)
        _choose_gold(rows, columns, mapping)
    return mapping


def _by_usual_names(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    """Beside a nested text, the other fields are sought at each level above it."""

    def below(scopes: list[str], names: FieldPaths) -> FieldPaths:
        return tuple(scope + name for scope in scopes for name in names)

    completed = []
    for row in rows:
        with suppress(BadRowError):  # It is reported, with its place, when the row is read.
            completed.append(layout.completed(row))
    texts = present(completed, layout.roles["text"]) or layout.roles["text"]
    scopes = scopes_of(texts)
    home = next((scope for scope in scopes if present(completed, below([scope], QUESTION))), "")
    roles = {role: below([home], names) for role, names in COMMON.items()}
    for role in ("gold", "correct", "truncated", "finish_reason", "status"):
        roles[role] = below(scopes[::-1] if role == "gold" else scopes, COMMON[role])
    # A conversation's last turn may say how it ended.
    last_turns = [f"{path}.-1." for path in texts if present(completed, (f"{path}.-1.role",))]
    roles["finish_reason"] += below(last_turns, COMMON["finish_reason"])
    taken = set(map(canonical, (*texts, *(chosen[role] for role in chosen if role != "id"))))
    roles = {
        role: tuple(path for path in paths if role == "text" or canonical(path) not in taken)
        for role, paths in (roles | dict(layout.roles)).items()
    }
    roles |= {role: () if path == "none" else (path,) for role, path in chosen.items()}
    seen = {role: present(completed, paths) for role, paths in roles.items()}
    # One field for the whole file: a blank is not filled from a lesser one.
    fixed = {role: seen[role][:1] for role in ("question", "gold", "correct") if seen[role]}
    is_chat = any(_CHAT.fullmatch(canonical(path.rpartition(".")[2])) for path in texts)
    is_game = any(_OF_AN_EPISODE.fullmatch(canonical(key)) for row in rows for key in row)
    seen |= fixed | {"text": seen["text"][:1]}
    return FieldMapping(layout, roles | fixed, seen, chosen, is_episode=is_game or not is_chat)


def _columns(rows: list[Fields], mapping: FieldMapping) -> Columns:
    """The fields that may play a role: those beside the text or above it, and inside those."""

    def paths_in(record: Any, prefix: str, depth: int) -> Iterator[str]:
        for key, value in record.items() if isinstance(record, dict) and depth else ():
            if not str(key).isdecimal():
                yield from (f"{prefix}{key}", *paths_in(value, f"{prefix}{key}.", depth - 1))

    def first(value: Any) -> Any:
        return first(value[0]) if isinstance(value, list) and value else value

    paths = dict.fromkeys(
        path
        for scope in scopes_of(mapping.seen["text"])[::-1]
        for row in rows
        for path in paths_in(first(find(row, scope[:-1])) if scope else row, scope, 4)
    )
    read = (*mapping.roles["text"], *mapping.seen["reasoning"], *mapping.chosen.values())
    free = [path for path in paths if canonical(path) not in map(canonical, read)][:_MOST_FIELDS]
    columns = {path: [first(find(row, path)) for row in rows] for path in free}
    return {
        path: values
        for path, values in columns.items()
        if not all(map(is_absent, values))
        and (_are_reasons(values) or not any(isinstance(value, dict) for value in values))
    }


def _choose_question(rows: list[Fields], columns: Columns, mapping: FieldMapping) -> None:
    """Take a field whose name asks, if the usual one is missing or holds a fixed instruction."""

    def distinct(path: str) -> int:
        texts = (value for value in columns[path] if isinstance(value, str))
        return len({text for text in texts if " " in text.strip() or not text.isascii()})

    def is_within(first: Any, second: Any) -> bool:
        shorter, longer = sorted((as_text(value) or "" for value in (first, second)), key=len)
        return shorter.strip() in longer

    usual = [
        path for path in columns if canonical(path) in map(canonical, mapping.seen["question"])
    ]
    # Many attempts at one question also make a field that never changes.
    to_beat = distinct(usual[0]) * (1 + (canonical(usual[0]) in QUESTION[:2])) if usual else 0
    is_in_turns = not usual and any(trace["question"] for trace in mapping.sample(rows[:5]))
    if to_beat > 1 or is_in_turns or not mapping.is_open("question"):
        return
    free = (p for p in columns if not (_NOT_THE_QUESTION.search(spaced(p)) or names_anothers(p)))
    varied = [path for path in free if distinct(path) > to_beat]
    for word in _ASKING_WORDS:
        if named := [path for path in varied if re.search(rf"\b{word}s?\b", spaced(path))]:
            places = {path: (path.count("."), distinct(path) == 1) for path in named}
            best = [path for path in named if places[path] == min(places.values())]
            mapping.use("question", _only_one(best, columns, mapping, "question", is_within))
            return


def _choose_endings_and_label(columns: Columns, mapping: FieldMapping) -> None:
    def named(names: str, holds: Callable[[list[Any]], bool]) -> list[str]:
        """Nearest first, less a judge's."""
        paths = (path for path in columns if re.fullmatch(names, spaced(path.rpartition(".")[2])))
        found = (p for p in paths if holds(columns[p]) and not names_anothers(p.rpartition(".")[0]))
        return sorted(found, key=lambda path: path.count("."))

    def agree(first: Any, second: Any) -> bool:
        return as_flag(first, "") == as_flag(second, "")

    for role, names in _ENDINGS.items():
        found = named(names, _are_reasons if role == "finish_reason" else _are_flags)
        if found and mapping.is_open(role) and not mapping.seen[role]:
            mapping.use(role, found[0])
    # A `score` of 1 may be any reward, but one that is true is a verdict.
    scores = named("scores?", lambda values: {*map(type, values)} <= {bool, type(None)})
    labels = named(_VERDICT, _are_flags) or scores
    if labels and mapping.is_open("correct") and not mapping.seen["correct"]:
        mapping.use("correct", _only_one(labels, columns, mapping, "correct", agree))


def _choose_gold(rows: list[Fields], columns: Columns, mapping: FieldMapping) -> None:
    """The last choice, since it needs each trace's text as it will be read, and its label."""
    traces = mapping.sample(rows)
    echoed = sum(0 < echo_length(t["question"], t["text"]) < len(t["text"]) for t in traces)
    mapping.echoes_question = echoed > 0.9 * len(traces)
    traces = [trace for row in rows for trace in mapping.sample([row])[:1]]
    if len(traces) < len(rows):
        return  # Some row is faulty, as the real reading will say.
    taken = {path for role in ("question", "correct", *_ENDINGS) for path in mapping.seen[role]}
    if mapping.is_open("gold"):
        gold = gold_field({path: columns[path] for path in columns if path not in taken}, traces)
        if gold or mapping.seen["gold"]:
            mapping.use("gold", *filter(None, [gold]))
    mapping.first_option = first_option([mapping.value(row, "gold") for row in rows], traces)


def _only_one(
    paths: list[str],
    columns: Columns,
    mapping: FieldMapping,
    role: str,
    are_alike: Callable[[Any, Any], bool],
) -> str:
    """The field that is named after the text, as `prompt_cued` is, or any if all say the same."""
    owner = owner_of(mapping.seen["text"])
    first, *others = [path for path in paths if owner & set(spaced(path).split())] or paths
    if rivals := [p for p in others if not all(map(are_alike, columns[first], columns[p]))]:
        raise ambiguity([first, *rivals], role)
    return first


def _are_reasons(values: list[Any]) -> bool:
    return any(says_cut_off(value) is not None for value in values)


def _are_flags(values: list[Any]) -> bool:
    with suppress(BadRowError):
        return bool({as_flag(value, "") for value in values} - {None})
    return False
