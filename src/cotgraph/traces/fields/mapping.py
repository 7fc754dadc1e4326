"""A row of a file to its traces, once the file's layout and fields are known."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cotgraph import limits
from cotgraph.text.parts import ends_in_opener, ends_turn, has_markers, join_reasoning
from cotgraph.traces.layouts import COLUMNS, COMMON, COTGRAPH, OPTIONAL_COLUMNS, Layout
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    as_flag,
    as_name,
    as_text,
    canonical,
    find,
    first_value,
    is_absent,
    is_index,
    key_for,
)
from cotgraph.traces.replies import Block, blocks, reasoning_text, says_cut_off
from cotgraph.traces.templates import echo_length, prompt_in_template, without_template
from cotgraph.traces.turns import (
    Exchange,
    Turn,
    as_messages,
    as_turns,
    find_exchange,
    last_question,
    render,
)

_SECRET = re.compile(
    r"(api|access|secret|private)key|secret|password|authorization|(?<!max)(?<!num)token$"
)
_CONSUMED = ("question", "reasoning", "text", "gold", "correct")
_ENDINGS = ("finish_reason", "truncated", "finished")
# A status is often the job's or the grader's, so only these speak of the text.
_STATUS = re.compile("completed|truncated|incomplete|aborted|cancel|in_progress", re.IGNORECASE)
# Beside a list of texts, these may be lists too, with an item for each.
_PER_ATTEMPT = ("reasoning", "text", "correct", "status", *_ENDINGS)
_MOST_PLANS = 1000

_Plan = tuple[dict[str, FieldPaths], list[str]]


@dataclass
class FieldMapping:
    layout: Layout
    roles: dict[str, FieldPaths]
    """For each role, the paths to try in each row."""
    seen: dict[str, FieldPaths]
    """Those of them that the first rows have."""
    chosen: dict[str, str]
    """By role, the fields that the user named."""
    is_episode: bool = False
    """Whether the user's later turns answer the model's moves, and do not ask anew."""
    echoes_question: bool = False
    first_option: int | None = None
    """The number of option A, where the gold is an option's number."""
    _plans: dict[tuple[str, ...], _Plan] = field(default_factory=dict, init=False, repr=False)

    def describe(self) -> dict[str, str]:
        shown = (*_CONSUMED, *_ENDINGS, "group", *self.chosen)
        return {role: " or ".join(self.seen[role]) for role in shown if self.seen[role]}

    def is_open(self, role: str) -> bool:
        """Whether neither the user nor the layout says which field plays it."""
        return role not in self.chosen and role not in self.layout.roles

    def use(self, role: str, *paths: str) -> None:
        self.roles[role] = self.seen[role] = paths
        self._plans.clear()

    def traces(self, row: Fields) -> list[Fields]:
        """The row's traces, one for each attempt. `truncated` is None unless the row tells."""
        fields = self.layout.completed(row)
        roles, kept = self._plan(fields)
        if not self.has_trace_field(fields):
            raise BadRowError(f"it has no field {self.seen['text'][0]}")
        columns = {
            as_text(name) or "": as_text(value) if isinstance(value, str) else value
            for name in kept
            if isinstance(value := row.get(name), str | int | float)
        }
        return [self._trace(values) | columns for values in _attempts(fields, roles)]

    def has_trace_field(self, row: Fields) -> bool:
        roles, _ = self._plan(row)
        return not self.seen["text"] or "text" in roles or "reasoning" in roles

    def value(self, row: Fields, role: str) -> Any:
        return first_value(row, self.seen[role])

    def sample(self, rows: list[Fields]) -> list[Fields]:
        """The traces that can be read and are not empty. Faults are left for the real reading."""
        traces = []
        for row in rows:
            with suppress(BadRowError):
                traces += [trace for trace in self.traces(row) if trace["text"]]
        return traces

    def _plan(self, row: Fields) -> _Plan:
        """For the rows with these keys: the paths worth trying, and the keys kept as columns."""
        if plan := self._plans.get(keys := tuple(row)):
            return plan

        def may_have(path: str) -> bool:
            return bool(key_for(row, path) or key_for(row, path.partition(".")[0]))

        roles = {role: tuple(filter(may_have, paths)) for role, paths in self.roles.items()}
        consumed = {role: path for role in _CONSUMED for path in self.seen[role][:1]}
        # A gold or a label of another name, such as `target`, may be wanted for --by too.
        dropped = [p for role, p in consumed.items() if role in _CONSUMED[:3] or p in COMMON[role]]
        dropped += [*COLUMNS, *OPTIONAL_COLUMNS, *self.layout.ignored, ""]
        names = set(map(canonical, dropped))
        kept = [k for k in keys if canonical(k) not in names and not _SECRET.search(canonical(k))]
        plan = {role: paths for role, paths in roles.items() if paths}, kept
        if len(self._plans) < _MOST_PLANS:
            self._plans[keys] = plan
        return plan

    def _trace(self, values: Fields) -> Fields:
        truncated = _stated_cut_off(values)
        # Thinking with an empty reply is left open, unless the row says that it finished.
        may_be_cut = truncated or (truncated is None and "text" in values)
        earlier, question, text = self._exchange(values, may_be_cut)
        if (size := len(text) + len(question)) > limits.TRACE_CHARACTERS:
            raise BadRowError(
                f"its {size:,} characters are past the limit of {limits.TRACE_CHARACTERS:,}"
            )
        asked = values.get("rendered_prompt") or values.get("question")
        prompt = values.get("logged_prompt", asked)
        # A conversation may end in the start of the assistant's turn.
        prompt = find(prompt, "-1.content") if isinstance(prompt, list) else prompt
        if truncated is None and ends_turn(text):
            truncated = False
        elif truncated is None and ends_in_opener(str(prompt)) and not has_markers(text):
            truncated = True
        messages = json.dumps(as_messages(earlier), ensure_ascii=False) if earlier else None
        return {
            "group": as_name(values.get("group")),
            "question_id": as_name(values.get("id")),
            "question": question,
            "text": text,
            "gold": as_gold(values.get("gold"), self.first_option),
            "correct": self._label(values.get("correct")),
            "truncated": truncated,
            "rendered_prompt": as_text(values.get("rendered_prompt")),
            "earlier_turns": as_text(values.get("earlier_turns") or messages),
        }

    def _label(self, value: Any) -> bool | None:
        """A field that was only taken for the label, such as `acc`, may give partial credit."""
        try:
            return as_flag(value, "its label (--correct-field)")
        except BadRowError:
            if "correct" in self.chosen or "correct" in canonical(self.roles["correct"][0]):
                raise
            return None

    def _exchange(self, values: Fields, truncated: bool) -> tuple[list[Turn], str, str]:
        """The turns before the question, the question, and the text of the trace."""
        said = values.get("text")
        if self.layout is COTGRAPH:  # Its text is a trace already, whose id must not change.
            return [], as_text(values.get("question")) or "", as_text(said) or ""
        earlier, question, begun = _prompt(values.get("question"))
        if turns := as_turns(said):
            before, asked, answer = find_exchange(turns, question or "", is_episode=self.is_episode)
            if asked is not None:
                earlier, begun = before, []
                question = question if "question" in self.chosen and question else asked
            text = render([*begun, *answer], truncated=truncated)
        elif isinstance(said, dict | list):
            text = render([Turn("assistant", list(blocks(said)))], truncated=truncated)
        else:
            prompt, text = without_template(question or "", as_text(said) or "")
            if prompt:
                earlier, question = earlier or prompt.earlier, question or prompt.question
            if self.echoes_question and (echoed := echo_length(question or "", text)):
                text = text[echoed:].lstrip()
        if "Ġ" in text and text.count("Ġ") > max(2, text.count(" ")):
            raise BadRowError(
                "its text has Ġ for spaces and Ċ for line breaks, so its tokens were joined and "
                "not decoded; decode them with the model's own tokenizer"
            )
        if reasoning := reasoning_text(values.get("reasoning")):
            text = join_reasoning(reasoning, text, truncated=truncated)
        if isinstance(system := values.get("system"), str) and system.strip() and not earlier:
            earlier = [Turn("system", [Block("text", system)])]
        return earlier, as_text(question) or "", as_text(text) or ""


def as_gold(value: Any, first_option: int | None = None) -> str | None:
    """A gold as text, and an option's number as its letter."""
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    gold = (as_text(value) or "").strip()
    if first_option is not None and len(gold) == 1 and gold.isdecimal():
        return chr(ord("A") + int(gold) - first_option)
    return gold or None


def scopes_of(paths: FieldPaths) -> list[str]:
    """The prefixes of the records that hold the first path, from the innermost to the row."""
    names = paths[0].split(".")[:-1] if paths else []
    return ["".join(f"{name}." for name in names[:depth]) for depth in range(len(names), -1, -1)]


def _prompt(value: Any) -> Exchange:
    """The question in a field, which may hold a conversation or a benchmark's whole record."""
    if isinstance(value, dict):
        value = first_value(value, (*COMMON["question"], "text", "content")) or value
    if turns := as_turns(value):
        return last_question(turns)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = Turn("user", list(blocks(value))).text or value
    return prompt_in_template(as_text(value) or "") or Exchange([], as_text(value), [])


def _stated_cut_off(values: Fields) -> bool | None:
    reason, flag, status = (values.get(role) for role in ("finish_reason", "truncated", "status"))
    stated = {says_cut_off(reason), as_flag(flag, "truncated")} - {None}
    if as_flag(values.get("finished"), "finished") is False:  # True may only mean the request.
        stated.add(True)
    if not stated and status and _STATUS.search(str(status)):
        return says_cut_off(status)
    return any(stated) if stated else None


def _attempts(row: Fields, roles: Mapping[str, FieldPaths]) -> Iterator[Fields]:
    """Each attempt's value for each role."""
    nested = (path for path in roles.get("text", ()) if "." in path)
    path = next((path for path in nested if not is_absent(find(row, path))), None)
    narrowed = list(_narrowed(row, path)) if path else [row]
    for number, narrow in enumerate(narrowed):
        values = {role: first_value(narrow, paths) for role, paths in roles.items()}
        lists = {
            role: value
            for role in _PER_ATTEMPT
            if isinstance(value := values.get(role), list) and not is_one_text(value)
        }
        if not lists:
            yield values
            continue
        is_nested = "." in "".join(roles.get("reasoning", ""))
        if "text" not in lists and (len(narrowed) == 1 or is_nested):
            lists.pop("reasoning", None)  # Beside one text, a list of reasoning is its steps.
        if lists.get("text") == [""] and "reasoning" in lists:  # As lighteval writes no replies.
            lists["text"] = [""] * len(lists["reasoning"])
        count = len(lists.get("text", narrowed))
        for role, items in lists.items():
            if len(items) != count:
                raise BadRowError(f"it has {count} traces but {len(items)} {role} values")
        for at in range(count) if "text" in lists else [number]:
            yield values | {role: items[at] for role, items in lists.items()}


def is_one_text(items: list[Any]) -> bool:
    """Whether a list is one conversation or one message's typed blocks, and not several texts."""
    typed = all(isinstance(item, dict) and "type" in item for item in items)
    return bool(items) and (typed or as_turns(items) is not None)


def _narrowed(row: Fields, path: str) -> Iterator[Fields]:
    """The row once for each item of the lists that the path goes through, with only that item."""
    head, _, rest = path.partition(".")
    key = key_for(row, head)
    if key is None or not rest or key_for(row, path):
        yield row
        return
    held = row[key]
    is_several = isinstance(held, list) and not is_index(rest.partition(".")[0])
    if is_several and _is_dialogue(find(row, path)):
        yield row
        return
    for item in held if is_several else [held]:
        for inner in _narrowed(item, rest) if isinstance(item, dict) else [item]:
            yield row | {key: inner}


def _is_dialogue(value: Any) -> bool:
    """Unlike the messages of several choices, its turns are not all the assistant's."""
    return any(turn.speaker != "assistant" for turn in as_turns(value) or ())
