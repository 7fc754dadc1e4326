"""Finding reasoning that a file keeps apart from the reply, and saying what is still missing."""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

from cotgraph.text.parts import ends_in_opener, has_markers
from cotgraph.traces.fields.gold import names_gold
from cotgraph.traces.fields.mapping import FieldMapping, scopes_of
from cotgraph.traces.layouts import COMMON, COTGRAPH, LIKE_A_REPLY, LM_EVAL, PLAIN
from cotgraph.traces.records import FieldPaths, Fields, canonical, field_paths, find, leaves
from cotgraph.traces.replies import (
    REASONING_FIELDS,
    names_anothers,
    names_reasoning,
    reasoning_text,
)

_LABEL = re.compile(r"[\w-]{0,20}", re.ASCII)
_SHORTEST_WORKING = 80

# In characters. Text is long past the first, and past the second if the trace is shorter still.
LONG_TEXT, SHORTEST_LONG_TEXT = 200, 50
_HIDDEN_TOKENS = ("reasoningtokens", "thoughtstokencount", "thinkingtokens")
_HIDDEN_BLOCKS = ("redacted_thinking", "reasoning.encrypted")
_SEALED = re.compile(
    r"(redacted(content)?|encryptedcontent|(content\.|thought|thinking)signature)$"
)
_CHAT_PROMPT = re.compile(r"<[|｜]|\[INST\]|<start_of_turn>|\"role\":")
_PROMPT = re.compile("prompt|instruction|system|tools", re.IGNORECASE)


def choose_reasoning(rows: list[Fields], mapping: FieldMapping) -> None:
    """Give the mapping the fields whose text is joined to the replies as their thinking."""
    traces, texts = mapping.sample(rows), mapping.roles["text"]
    thinks = 2 * sum(has_markers(trace["text"]) for trace in traces) > len(traces)
    found = () if thinks else reasoning_fields(rows, mapping.seen["text"])
    taken = set(map(canonical, (*found, *mapping.chosen.values(), *texts)))
    paths = [p for p in found if not (p in mapping.chosen.values() or _is_given(rows, p, mapping))]
    # The usual names are tried in every row, since the first rows may have no thinking.
    is_plain = mapping.layout.name == PLAIN.name and "text" not in mapping.chosen
    if (is_plain or not thinks) and not any(names_reasoning(_name(path)) for path in texts):
        paths += [path for path in REASONING_FIELDS if canonical(path) not in taken]
    mapping.use("reasoning", *paths)
    mapping.seen["reasoning"] = _holding_reasoning(rows, paths)


def reasoning_fields(rows: list[Fields], texts: FieldPaths, *, anywhere: bool = True) -> FieldPaths:
    """The field nearest to the text that is named like reasoning and holds some, if any."""
    if any(names_reasoning(_name(path)) for path in texts):
        return ()
    owner = owner_of(texts)

    def fit(path: str) -> tuple[int, int]:
        size = sum(len(reasoning_text(find(row, path))) for row in rows)
        return len(owner.intersection(_name(path).split())), size

    for scope in scopes_of(texts):
        held = [find(row, scope[:-1]) if scope else row for row in rows]
        records = [one for some in held for one in (some if isinstance(some, list) else [some])]
        paths = dict.fromkeys(
            scope + key for one in records if isinstance(one, dict) for key in one
        )
        names = {p: "_".join(word for word in _name(p).split() if word not in owner) for p in paths}
        named = [path for path in paths if names_reasoning(names[path])]
        # Beside a reply, a `trace` is what led up to it.
        trace = [path for path in paths if names[path] == "trace" and texts and path not in texts]
        if found := _holding_reasoning(rows, named) or _holding_reasoning(rows, trace):
            return (max(found, key=fit),)
    # Only the providers' own name is safe further away, as in a reply that was logged whole.
    deep = dict.fromkeys(path for row in rows for path in field_paths(row) if anywhere)
    named = [path for path in deep if path.endswith(".reasoning_content")]
    return _holding_reasoning(rows, [path for path in named if not names_anothers(path)])[:1]


def owner_of(texts: FieldPaths) -> set[str]:
    """The words that tell a text from its like: `response_b` goes with `thinking_b`."""
    return {w for path in texts[:1] for w in _name(path).split() if not LIKE_A_REPLY.search(w)}


def _is_given(rows: list[Fields], path: str, mapping: FieldMapping) -> bool:
    """Whether the reasoning is a benchmark's worked solution, which came with the question.

    It is if it stays the same while the replies differ. So is a bare `rationale` beside a reply,
    unless that is only an answer and the row has no gold.
    """
    pairs = [
        (reasoning_text(find(row, path)), t) for row in rows for t in mapping.sample([row])[:1]
    ]
    solutions = {(trace["question"], solution) for solution, trace in pairs if solution}
    replies = {(trace["question"], trace["text"]) for solution, trace in pairs if solution}
    questions = {question for question, _ in solutions if question}
    if 1 < len(solutions) == len(questions) <= len(replies) / 2:
        return not re.search("think|reasoning content", _name(path))
    if _name(path) != "rationale" or not pairs or "answer" in _name(mapping.roles["text"][0]):
        return False
    shows_working = 2 * sum(len(t["text"]) > _SHORTEST_WORKING for _, t in pairs) > len(pairs)
    return shows_working or any(canonical(key) == "answer" or names_gold(key) for key in rows[0])


def _holding_reasoning(rows: list[Fields], paths: list[str]) -> FieldPaths:
    """The paths that hold more than a setting or a label."""
    return tuple(
        path
        for path in paths
        if not all(_LABEL.fullmatch(reasoning_text(find(row, path))) for row in rows)
    )


def _name(path: str) -> str:
    """Not `spaced`, which would part CoT in two."""
    return re.sub(r"[\s_-]+", " ", path.rpartition(".")[2].lower())


def notices(mapping: FieldMapping, rows: list[Fields]) -> Iterator[str]:
    if mapping.layout is COTGRAPH or not (traces := mapping.sample(rows)):
        return
    if unread := _unread_fields(mapping, rows):
        yield (
            f"the long text in {', '.join(unread[:5])} is not read. If it is the model's, name it "
            "with --reasoning-field or --text-field."
        )
    if not any(has_markers(trace["text"]) for trace in traces):
        if any(_shows_hidden_thinking(row) for row in rows):
            yield "the model thought, but its thinking is not in the file. Only replies are left."
        elif mapping.layout is LM_EVAL and _may_be_stripped(rows, traces):
            yield (
                "no trace shows any thinking. If the model thinks, only its replies are left "
                "(think_end_token strips the rest), or a stop string ended it early."
            )
    earlier = "".join(trace["earlier_turns"] or "" for trace in traces)
    if not (mapping.is_episode or mapping.seen["question"]) and '"role": "assistant"' in earlier:
        yield (
            "in a chat of several questions, the trace is the answer to the last. If these are "
            "games, name the turn that sets the task, as in --question-field "
            f"{mapping.seen['text'][0]}.1.content."
        )


def _unread_fields(mapping: FieldMapping, rows: list[Fields]) -> list[str]:
    """The fields whose text is long on average, and in no trace's question, text or gold."""
    used = [path for paths in mapping.seen.values() for path in paths]
    skipped = set(map(canonical, (*used, *mapping.layout.ignored, *COMMON["gold"])))
    sizes: Counter[str] = Counter()
    read_size = 0
    for row in rows:
        traces = mapping.sample([row])
        read_size += sum(len(trace["text"]) for trace in traces)
        read = [own.strip() for t in traces for own in (t["question"], t["text"], t["gold"]) if own]
        for path, value in leaves(row):
            if isinstance(value, str) and _is_new(value.strip(), read):
                sizes[path] += len(value)
    long = min(LONG_TEXT * len(rows), max(SHORTEST_LONG_TEXT * len(rows), read_size))
    return [
        path
        for path, size in sizes.most_common()
        if size > long
        and not (names_anothers(path) or _PROMPT.search(path))
        and skipped.isdisjoint(
            canonical(path.rsplit(".", up)[0]) for up in range(path.count(".") + 1)
        )
    ]


def _is_new(text: str, read: list[str]) -> bool:
    """False for an id or a signature, and for a part or a slightly longer form of what was read."""
    is_words = " " in text or not text.isascii()
    return is_words and not any(
        text in own or (own in text and 4 * len(own) > 3 * len(text)) for own in read
    )


def _shows_hidden_thinking(row: Fields) -> bool:
    return any(
        (name.endswith(_HIDDEN_TOKENS) and value not in (0, "0", None))
        or (name.endswith("type") and value in _HIDDEN_BLOCKS)
        or (_SEALED.search(name) and value)
        for name, value in ((canonical(path), value) for path, value in leaves(row))
    )


def _may_be_stripped(rows: list[Fields], traces: list[Fields]) -> bool:
    """Whether a harness's prompts are a chat model's, or its replies too short to reason in."""
    prompts = [str(value) for row in rows for _, value in leaves(row.get("arguments"))]
    is_chat = any(_CHAT_PROMPT.search(prompt) or ends_in_opener(prompt) for prompt in prompts)
    return is_chat or median(len(trace["text"]) for trace in traces) < LONG_TEXT / 2
