"""Finding the fields that go with a file's text, by their names' words and by their values."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cotgraph.text.parts import has_markers
from cotgraph.traces.fields.gold import first_option, gold_field, names_gold
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.layouts import COMMON, COTGRAPH, LIKE_A_REPLY, PLAIN, QUESTION, Layout, present
from cotgraph.traces.records import (
    AmbiguityError,
    BadRowError,
    FieldPaths,
    Fields,
    as_flag,
    as_text,
    canonical,
    field_paths,
    find,
    is_absent,
    spaced,
)
from cotgraph.traces.replies import (
    REASONING_FIELDS,
    names_anothers,
    names_reasoning,
    reasoning_text,
    says_cut_off,
)
from cotgraph.traces.templates import echo_length

Columns = dict[str, list[Any]]
"""By path, the value that goes with each row's first trace."""

_CHAT = re.compile(r"messages|conversations?|chat|dialog(ue)?|chosen|rejected")
# A conversation beside such a field is an episode, whatever its own name.
_OF_AN_EPISODE = re.compile(
    r"(total|final)?rewards?|(env|environment|game|episode)(id|name)?|trajectory.*|instanceid"
    r"|epoch|won|solved|resolved|success|outcome"
)
_LABEL = re.compile(r"[\w-]{0,20}", re.ASCII)
_ASKING_WORDS = (
    "question",
    "problem",
    "prompt",
    "instruction",
    "query",
    "input",
    "task",
    "request",
    "user",
    "q",
)
_NOT_THE_QUESTION = re.compile(
    r"\b(system|sys|template|title|type|ids?|name|file|path|format|suffix|prefix|source|category"
    r"|description of|style|version|examples?|response|output|answer)\b"
)
# The names of the fields that say how a trace ended, and whether it is right.
_ENDINGS = {
    "finish_reason": r"(\w+ )*((finish|stop|done|end|termination|exit) (reasons?|type)|finish)",
    "truncated": r"(?!.*\b(prompt|input|question|not)\b).*\b(truncated|cut ?off|clipped|overlong"
    r"|(hit|reached|exceeded) (\w+ )*(limit|max|cap|length|budget)|(limit|max|cap|length)( \w+)* "
    r"(hit|reached|exceeded))\b.*",
    "finished": r"((is|has|hit|ended with|ends with) )?(finished|eos)",
}
_VERDICT = re.compile(
    r"(?!.*\b(format|prev\w*|original|base(line)?|n|num|any|all|maj\w*|count|total|hint|cue)\b)"
    r"(\w+ )*(correct|correctness|acc|accuracy|is right|graded|passed|exact match)( list| flags?)?"
)
_READ = ("question", "reasoning", "correct", "truncated", "finished")
_MOST_FIELDS = 200
_SHORTEST_WORKING = 80


def assign_roles(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    """The mapping for a layout whose text is known. `chosen` has the fields that the user named."""
    mapping = _by_usual_names(rows, layout, chosen)
    if layout is COTGRAPH:
        return mapping
    is_open = {role: role not in chosen and role not in layout.roles for role in COMMON}
    labels = [mapping.value(row, "correct") for row in rows]
    if (
        is_open["correct"]
        and sum(not _are_flags([one]) for one in labels if isinstance(one, str)) > len(rows) / 2
    ):
        mapping = mapping.with_paths("correct", ())  # It holds the correct answer.
    if is_open["reasoning"]:
        mapping = _with_reasoning_fields(rows, mapping, chosen)
    rows = [row for row in rows if mapping.sample([row])]
    columns = _columns(rows, mapping, chosen)
    is_asked = any(trace["question"] for trace in mapping.sample(rows[:5]))
    if is_open["question"] and (mapping.seen["question"] or not is_asked):
        mapping = mapping.with_field("question", _question_field(columns, mapping))
    for role, names in _ENDINGS.items():
        holds = _is_reason if role == "finish_reason" else _are_flags
        found = [path for path in _named(columns, names) if holds(columns[path])]
        if is_open[role] and not mapping.seen[role] and found:
            mapping = mapping.with_field(role, found[0])
    if is_open["correct"] and not mapping.seen["correct"]:
        mapping = mapping.with_field("correct", _label_field(columns, mapping))
    sampled = [mapping.sample([row])[:1] for row in rows]
    if (traces := [trace for some in sampled for trace in some]) and all(sampled):
        taken = {path for role in _READ for path in mapping.seen[role]}
        free = {path: columns[path] for path in columns if path not in taken}
        if is_open["gold"] and ((gold := gold_field(free, traces)) or mapping.seen["gold"]):
            mapping = mapping.with_paths("gold", (gold,) if gold else ())
        golds = [mapping.value(row, "gold") for row in rows]
        mapping = replace(mapping, first_option=first_option(golds, traces))
    echoed = sum(0 < echo_length(t["question"], t["text"]) < len(t["text"]) for t in traces)
    return replace(mapping, echoes_question=echoed > 0.9 * len(traces))


def _by_usual_names(rows: list[Fields], layout: Layout, chosen: dict[str, str]) -> FieldMapping:
    """Beside a nested text, the other fields are sought at each level above it."""
    completed = []
    for row in rows:
        with suppress(BadRowError):  # It is reported, with its place, when the row is read.
            completed.append(layout.completed(row))
    texts = present(completed, layout.roles["text"]) or layout.roles["text"]
    scopes = _scopes(texts)
    home = next((scope for scope in scopes if present(completed, _below([scope], QUESTION))), "")
    roles = {role: _below([home], names) for role, names in COMMON.items()}
    for role in ("gold", "correct", "truncated", "finish_reason", "status"):
        roles[role] = _below(scopes[::-1] if role == "gold" else scopes, COMMON[role])
    # A conversation's last turn may say how it ended.
    last_turns = [f"{path}.-1." for path in texts if present(completed, (f"{path}.-1.role",))]
    roles["finish_reason"] += _below(last_turns, COMMON["finish_reason"])
    taken = {canonical(path) for role, path in chosen.items() if role != "id"}
    taken |= set(map(canonical, texts))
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
    return FieldMapping(layout, roles | fixed, seen, set(chosen), is_episode=is_game or not is_chat)


def _columns(rows: list[Fields], mapping: FieldMapping, chosen: dict[str, str]) -> Columns:
    """The fields that may play a role: those beside the text or above it, and inside those."""

    def paths_in(record: Any, prefix: str, depth: int) -> Iterator[str]:
        for key, value in record.items() if isinstance(record, dict) else ():
            if not str(key).isdecimal():
                yield f"{prefix}{key}"
                yield from paths_in(value, f"{prefix}{key}.", depth + 1) if depth < 3 else ()

    def first(value: Any) -> Any:
        return first(value[0]) if isinstance(value, list) and value else value

    paths = dict.fromkeys(
        path
        for scope in _scopes(mapping.seen["text"])[::-1]
        for row in rows
        for path in paths_in(first(find(row, scope[:-1])) if scope else row, scope, 0)
    )
    taken = set(map(canonical, (*mapping.roles["text"], *chosen.values())))
    free = [path for path in paths if canonical(path) not in taken][:_MOST_FIELDS]
    columns = {path: [first(find(row, path)) for row in rows] for path in free}
    return {
        path: values
        for path, values in columns.items()
        if not all(map(is_absent, values))
        and (_is_reason(values) or not any(isinstance(value, dict) for value in values))
    }


def _named(columns: Columns, names: str | re.Pattern[str]) -> list[str]:
    """The paths that end in such a name, nearest first, less a judge's."""
    paths = (path for path in columns if re.fullmatch(names, spaced(path.rpartition(".")[2])))
    own = (path for path in paths if not names_anothers(path.rpartition(".")[0]))
    return sorted(own, key=lambda path: path.count("."))


def _is_reason(values: list[Any]) -> bool:
    return any(says_cut_off(value) is not None for value in values)


def _are_flags(values: list[Any]) -> bool:
    with suppress(BadRowError):
        return any([as_flag(value, "") is not None for value in values])  # noqa: C419
    return False


def _question_field(columns: Columns, mapping: FieldMapping) -> str | None:
    """A field whose name asks, if the usual one is missing or holds only a fixed instruction."""

    def distinct(path: str) -> int:
        texts = (value for value in columns[path] if isinstance(value, str))
        return len({text for text in texts if " " in text.strip() or not text.isascii()})

    usual = next(
        (p for p in columns if [canonical(p)] == [*map(canonical, mapping.seen["question"])]), ""
    )
    if mapping.seen["question"] and (
        not usual
        or distinct(usual) > 1
        or (distinct(usual) and canonical(usual) in ("question", "problem"))
    ):
        return None
    fewest = 1 + bool(usual and distinct(usual))
    for word in _ASKING_WORDS:
        names = [
            path
            for path in columns
            if {word, f"{word}s"}.intersection(spaced(path).split())
            and not (_NOT_THE_QUESTION.search(spaced(path)) or names_anothers(path))
            and distinct(path) >= fewest
        ]
        if names:
            depth, most = min(path.count(".") for path in names), max(map(distinct, names))
            names = [path for path in names if path.count(".") == depth]
            names = [path for path in names if distinct(path) > most / 2] or names
            return _only_one(names, columns, mapping, "question", _one_holds_the_other)
    return None


def _label_field(columns: Columns, mapping: FieldMapping) -> str | None:
    """The field that says whether a trace is right. A `score` of 1 may be any reward."""
    scores = (p for p in _named(columns, "scores?") if any(type(v) is bool for v in columns[p]))
    verdicts = [path for path in _named(columns, _VERDICT) or scores if _are_flags(columns[path])]
    return _only_one(verdicts, columns, mapping, "correct")


def _one_holds_the_other(first: Any, second: Any) -> bool:
    shorter, longer = sorted((as_text(value) or "" for value in (first, second)), key=len)
    return shorter.strip() in longer


def _only_one(
    paths: list[str],
    columns: Columns,
    mapping: FieldMapping,
    role: str,
    are_alike: Callable[[Any, Any], bool] = lambda a, b: as_flag(a, "") == as_flag(b, ""),
) -> str | None:
    """The field that is named after the text, as `prompt_cued` is, or any if all say the same."""
    owner = _owner(mapping.seen["text"])
    first, *others = [p for p in paths if owner & set(spaced(p).split())] or paths or [""]
    if rivals := [p for p in others if not all(map(are_alike, columns[first], columns[p]))]:
        raise AmbiguityError([first, *rivals], role)
    return first or None


def _with_reasoning_fields(
    rows: list[Fields], mapping: FieldMapping, chosen: dict[str, str]
) -> FieldMapping:
    traces = mapping.sample(rows)
    thinks = 2 * sum(has_markers(trace["text"]) for trace in traces) > len(traces)
    found = () if thinks else reasoning_fields(rows, mapping.seen["text"])
    found = tuple(path for path in found if path not in chosen.values())
    references = [path for path in found if _is_reference(rows, path, mapping)]
    # The usual names are tried in every row, since the first rows may have no thinking.
    is_usual = not thinks or (mapping.layout.name == PLAIN.name and "text" not in chosen)
    taken = set(map(canonical, (*found, *chosen.values(), *mapping.roles["text"])))
    usual = tuple(path for path in REASONING_FIELDS if canonical(path) not in taken)
    is_text = any(names_reasoning(path.rpartition(".")[2]) for path in mapping.roles["text"])
    paths = (() if references else found) + (usual if is_usual and not is_text else ())
    return mapping.with_paths("reasoning", paths, _holding_reasoning(rows, paths))


def _is_reference(rows: list[Fields], path: str, mapping: FieldMapping) -> bool:
    """Whether reasoning is a benchmark's worked solution, which stands beside the model's reply.

    It is if it stays the same while the replies differ. So is a bare `rationale`, unless the reply
    is only an answer and nothing else in the row is a benchmark's.
    """
    pairs = [(find(row, path), t) for row in rows for t in mapping.sample([row])[:1]]
    if not pairs:
        return False
    solutions = {(t["question"], reasoning_text(value)) for value, t in pairs if value}
    replies = {(t["question"], t["text"]) for value, t in pairs if value}
    questions = {question for question, _ in solutions} - {""}
    if len(replies) >= 2 * len(solutions) == 2 * len(questions) > 2:
        return True
    shows_working = sum(len(t["text"]) > _SHORTEST_WORKING for _, t in pairs) > len(pairs) / 2
    has_gold = any(canonical(key) == "answer" or names_gold(key) for key in rows[0])
    is_beside_a_reply = not re.fullmatch(r"(final )?answer", spaced(mapping.roles["text"][0]))
    return canonical(path) == "rationale" and is_beside_a_reply and (shows_working or has_gold)


def reasoning_fields(rows: list[Fields], texts: FieldPaths, *, anywhere: bool = True) -> FieldPaths:
    """The field nearest to the text that is named like reasoning and holds some, if any."""
    if any(names_reasoning(path.rpartition(".")[2]) for path in texts):
        return ()
    owner = _owner(texts)
    for scope in _scopes(texts):
        held = [find(row, scope[:-1]) if scope else row for row in rows]
        records = [one for some in held for one in (some if isinstance(some, list) else [some])]
        names = dict.fromkeys(name for one in records if isinstance(one, dict) for name in one)
        rest = {scope + name: [w for w in _words(name) if w not in owner] for name in names}
        named = tuple(path for path, words in rest.items() if names_reasoning("_".join(words)))
        # Beside a reply, a `trace` is what led up to it.
        trace = tuple(
            p for p, words in rest.items() if words == ["trace"] and texts and p not in texts
        )
        if found := _holding_reasoning(rows, named) or _holding_reasoning(rows, trace):
            return (
                max(found, key=lambda path: (len(owner & set(_words(path))), _size(rows, path))),
            )
    # Only the providers' own name is safe further away, as in a reply that was logged whole.
    paths = dict.fromkeys(path for row in rows for path in field_paths(row) if anywhere)
    deep = (path for path in paths if path.endswith(".reasoning_content"))
    return _holding_reasoning(rows, tuple(path for path in deep if not names_anothers(path)))[:1]


def _holding_reasoning(rows: list[Fields], paths: FieldPaths) -> FieldPaths:
    """The paths that hold more than a setting or a label."""
    return tuple(
        path
        for path in paths
        if not all(_LABEL.fullmatch(reasoning_text(find(row, path))) for row in rows)
    )


def _owner(texts: FieldPaths) -> set[str]:
    """With several models or prompts in a row, `response_b` goes with `thinking_b`."""
    return {word for path in texts[:1] for word in _words(path) if not LIKE_A_REPLY.search(word)}


def _words(path: str) -> list[str]:
    return re.split(r"[\s_-]+", path.rpartition(".")[2].lower())


def _size(rows: list[Fields], path: str) -> int:
    return sum(len(reasoning_text(find(row, path))) for row in rows)


def _scopes(paths: FieldPaths) -> list[str]:
    """The prefixes of the records that hold the first path, from the innermost to the row."""
    names = paths[0].split(".")[:-1] if paths else []
    return ["".join(f"{name}." for name in names[:depth]) for depth in range(len(names), -1, -1)]


def _below(scopes: list[str], names: FieldPaths) -> FieldPaths:
    return tuple(scope + name for scope in scopes for name in names)
