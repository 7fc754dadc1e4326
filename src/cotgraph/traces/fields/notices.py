"""What a file's first rows show to be missing from the traces that were read."""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

from cotgraph.text.parts import ends_in_opener, has_markers
from cotgraph.traces.fields.mapping import FieldMapping
from cotgraph.traces.layouts import COMMON, COTGRAPH, LM_EVAL
from cotgraph.traces.records import Fields, canonical, leaves
from cotgraph.traces.replies import names_anothers

# In characters. Text is long past the first, and past the second if the trace is shorter still.
LONG_TEXT, SHORTEST_LONG_TEXT = 200, 50
_HIDDEN_TOKENS = ("reasoningtokens", "thoughtstokencount", "thinkingtokens")
_HIDDEN_BLOCKS = ("redacted_thinking", "reasoning.encrypted")
_SEALED = re.compile(
    r"(redacted(content)?|encryptedcontent|(content\.|thought|thinking)signature)$"
)
_CHAT_PROMPT = re.compile(r"<[|｜]|\[INST\]|<start_of_turn>|\"role\":")
_PROMPT = re.compile("prompt|instruction|system|tools", re.IGNORECASE)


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
