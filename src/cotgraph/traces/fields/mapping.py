"""A row of a file to its traces, once the file's layout and fields are known."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cotgraph import limits
from cotgraph.text.parts import ends_in_opener, has_markers, join_reasoning
from cotgraph.traces.fields.attempts import attempts, is_one_text
from cotgraph.traces.fields.echoes import echo_length, without_template
from cotgraph.traces.fields.turns import (
    Exchange,
    Turn,
    as_messages,
    as_turns,
    find_exchange,
    last_question,
    render,
)
from cotgraph.traces.layouts import COLUMNS, COMMON, COTGRAPH, Layout
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    as_flag,
    as_text,
    canonical,
    first_value,
    key_for,
)
from cotgraph.traces.replies import Block, blocks, reasoning_text, says_cut_off

OPTIONAL_COLUMNS = ("rendered_prompt", "earlier_turns")
_SECRET = re.compile(
    r"(api|access|secret|private)key|secret|password|authorization|(?<!max)(?<!num)token$"
)
_CONSUMED = ("question", "reasoning", "text", "gold", "correct")
# A status is often the job's or the grader's, so only these speak of the text.
_STATUS = re.compile("completed|truncated|incomplete|aborted", re.IGNORECASE)
_MOST_PLANS = 1000


class _Plan(NamedTuple):
    """What to do with the rows that have one set of keys."""

    roles: dict[str, FieldPaths]
    """The paths that are worth trying."""
    columns: list[str]
    """The keys that are kept as they are."""


@dataclass(frozen=True)
class FieldMapping:
    layout: Layout
    roles: dict[str, FieldPaths]
    """For each role, the paths to try in each row."""
    seen: dict[str, FieldPaths]
    """Those of them that the first rows have."""
    question_is_chosen: bool = False
    id_is_chosen: bool = False
    is_episode: bool = False
    """Whether the user's later turns answer the model's moves, and do not ask anew."""
    echoes_question: bool = False
    _plans: dict[tuple[str, ...], _Plan] = field(default_factory=dict, init=False, repr=False)

    def describe(self) -> dict[str, str]:
        shown = (*_CONSUMED, "group", *["id"] * self.id_is_chosen)
        return {role: " or ".join(self.seen[role]) for role in shown if self.seen[role]}

    def traces(self, row: Fields) -> list[Fields]:
        """The row's traces, one for each attempt. `truncated` is None unless the row tells."""
        fields = self.layout.completed(row)
        plan = self._plan(fields)
        if not self.has_trace_field(fields):
            raise BadRowError(f"it has no field {self.seen['text'][0]}")
        columns = {
            as_text(name) or "": as_text(value) if isinstance(value, str) else value
            for name in plan.columns
            if isinstance(value := row.get(name), str | int | float)
        }
        return [self._trace(values) | columns for values in attempts(fields, plan.roles)]

    def has_trace_field(self, row: Fields) -> bool:
        roles = self._plan(row).roles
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
        if plan := self._plans.get(keys := tuple(row)):
            return plan

        def may_have(path: str) -> bool:
            return bool(key_for(row, path) or key_for(row, path.partition(".")[0]))

        roles = {role: tuple(filter(may_have, paths)) for role, paths in self.roles.items()}
        consumed = [path for role in _CONSUMED for path in self.seen[role][:1]]
        dropped = [path for path in consumed if path not in self.layout.also_columns]
        names = set(
            map(canonical, (*dropped, *COLUMNS, *OPTIONAL_COLUMNS, *self.layout.bookkeeping))
        )
        kept = [
            k for k in keys if k and canonical(k) not in names and not _SECRET.search(canonical(k))
        ]
        plan = _Plan({role: paths for role, paths in roles.items() if paths}, kept)
        if len(self._plans) < _MOST_PLANS:
            self._plans[keys] = plan
        return plan

    def _trace(self, values: Fields) -> Fields:
        truncated = _stated_cut_off(values)
        earlier, question, text = self._exchange(values, bool(truncated))
        if (size := len(text) + len(question)) > limits.TRACE_CHARACTERS:
            raise BadRowError(
                f"its {size:,} characters are past the limit of {limits.TRACE_CHARACTERS:,}"
            )
        prompt = values.get("logged_prompt", values.get("rendered_prompt") or question)
        if truncated is None and ends_in_opener(str(prompt)) and not has_markers(text):
            truncated = True
        gold = values.get("gold")
        gold = gold[0] if isinstance(gold, list) and len(gold) == 1 else gold
        messages = json.dumps(as_messages(earlier), ensure_ascii=False) if earlier else None
        return {
            "group": (as_text(values.get("group")) or "").strip() or None,
            "question_id": (as_text(values.get("id")) or "").strip() or None,
            "question": question,
            "text": text,
            "gold": (as_text(gold) or "").strip() or None,
            "correct": as_flag(values.get("correct"), "its label (--correct-field)"),
            "truncated": truncated,
            "rendered_prompt": as_text(values.get("rendered_prompt")),
            "earlier_turns": as_text(values.get("earlier_turns") or messages),
        }

    def _exchange(self, values: Fields, truncated: bool) -> tuple[list[Turn], str, str]:
        """The turns before the question, the question, and the text of the trace."""
        said = values.get("text")
        if self.layout is COTGRAPH:  # Its text is a trace already, whose id must not change.
            return [], as_text(values.get("question")) or "", as_text(said) or ""
        earlier, question, begun = _prompt(values.get("question"))
        if turns := as_turns(said):
            own = find_exchange(turns, question or "", is_episode=self.is_episode)
            if own.question is not None:
                earlier, begun = own.earlier, []
                question = question if self.question_is_chosen and question else own.question
            text = render([*begun, *own.answer], truncated=truncated)
        elif isinstance(said, dict | list):
            text = render([Turn("assistant", list(blocks(said)))], truncated=truncated)
        else:
            question, text = without_template(question or "", as_text(said) or "")
            if self.echoes_question and (echoed := echo_length(question, text)):
                text = text[echoed:].lstrip()
        _refuse_joined_tokens(text)
        if reasoning := reasoning_text(values.get("reasoning")):
            text = join_reasoning(reasoning, text, truncated=truncated)
        if isinstance(system := values.get("system"), str) and system.strip() and not earlier:
            earlier = [Turn("system", [Block("text", system)])]
        return earlier, as_text(question) or "", as_text(text) or ""


def _prompt(value: Any) -> Exchange:
    """The question in a field, which may hold a conversation or a benchmark's whole record."""
    if isinstance(value, dict):
        value = first_value(value, (*COMMON["question"], "text", "content")) or value
    if turns := as_turns(value):
        return last_question(turns)
    if isinstance(value, list) and is_one_text(value):
        value = Turn("user", list(blocks(value))).text
    return Exchange([], as_text(value), [])


def _refuse_joined_tokens(text: str) -> None:
    if "Ġ" in text and text.count("Ġ") > max(2, text.count(" ")):
        raise BadRowError(
            "its text has Ġ for spaces and Ċ for line breaks, so its tokens were joined and not "
            "decoded; decode them with the model's own tokenizer"
        )


def _stated_cut_off(values: Fields) -> bool | None:
    reason, flag, status = (values.get(role) for role in ("finish_reason", "truncated", "status"))
    stated = {says_cut_off(reason), as_flag(flag, "truncated")} - {None}
    if not stated and status and _STATUS.search(str(status)):
        return says_cut_off(status)
    return any(stated) if stated else None
