"""Prompts that were decoded with their chat template, by themselves or in front of the trace."""

import re
from itertools import compress

from cotgraph.text.markers import ENDS_OF_TURN
from cotgraph.traces.replies import Block
from cotgraph.traces.turns import Exchange, Turn, last_question

_SPECIAL = r"(?:\s*(?:<\|[a-z_]*(?:text|pad)\|>|<｜\w+▁of▁sentence｜>|<s>|<bos>|<pad>))*+\s*"


def _header(*names: str) -> str:
    """What chat templates put before a turn, with their special tokens or without."""
    name = f"(?:{'|'.join(names)})"
    return (
        rf"<\|im_start\|>{name}\n|<(?:start_of_turn|\|turn)>{name}\n|<[|｜](?i:{name})[|｜]>"
        rf"|<\|start_header_id\|>{name}<\|end_header_id\|>|<\|start\|>{name}(?:<\|message\|>)?"
        rf"|(?m:^){name}\n"
    )


_SYSTEM = _header("system", "developer")
_USER = rf"{_header('user')}|\[INST\]|(?<! )user\n\n"
_ASSISTANT = rf"{_header('assistant', 'model')}|\[/INST\]|assistant\n\n"
_SPEAKERS = ("system", "user", "assistant")
_HEADER = re.compile(f"({_SYSTEM})|({_USER})|({_ASSISTANT})")
# DeepSeek's template puts the system prompt first, with no header.
_OPENS_TEMPLATE = re.compile(
    rf"{_SPECIAL}(?:{_SYSTEM}|{_USER})|\s*<｜begin▁of▁sentence｜>(?s:.*?)<｜User｜>"
)
_ANSWER_BEGINS = re.compile(rf"{_ASSISTANT}|(?<!\S)Assistant:|### Response:")
_AROUND_A_TURN = re.compile("|".join([*ENDS_OF_TURN, "</s>", rf"\A{_SPECIAL}"]))
_BEFORE_QUESTION = re.compile(rf"{_SPECIAL}(?:(?:Question|Problem|Q|User):\s*)?")
_AFTER_QUESTION = re.compile(r"\s*(?:(?:Answer|Solution|A):)?")
_SHORTEST_QUESTION = 12
_LONGEST_INSTRUCTION = 400


def prompt_in_template(prompt: str) -> Exchange | None:
    """The question and the turns before it, if the prompt is in a chat template."""
    if not _OPENS_TEMPLATE.match(prompt):
        return None
    opening, *rest = _HEADER.split(prompt)
    # After each header come its three groups, of which one matched, and then the turn's text.
    headers = (rest[at : at + 3] for at in range(0, len(rest), 4))
    speakers = ["system", *(next(compress(_SPEAKERS, header)) for header in headers)]
    texts = (_AROUND_A_TURN.sub("", text).strip() for text in (opening, *rest[3::4]))
    turns = [Turn(who, [Block("text", t)]) for who, t in zip(speakers, texts, strict=True) if t]
    earlier, question, _ = last_question(turns)
    return Exchange(earlier, question, []) if question else None


def without_template(question: str, text: str) -> tuple[Exchange | None, str]:
    """The prompt and the trace, where the text opens with a chat template's prompt."""
    header = _OPENS_TEMPLATE.match(text) and _ANSWER_BEGINS.search(text, _end_of(question, text))
    if not header:
        return None, text
    return prompt_in_template(text[: header.start()]), text[header.end() :].lstrip()


def echo_length(question: str, text: str) -> int:
    """How much of the text's opening may be its prompt.

    A model may also restate the question, so this is an echo only if a whole file has it.
    """
    question = question.strip()
    if len(question) < _SHORTEST_QUESTION or not (end := _end_of(question, text)):
        return 0
    if header := _ANSWER_BEGINS.search(text, end, end + _LONGEST_INSTRUCTION):
        return header.end()
    if _BEFORE_QUESTION.fullmatch(text, 0, end - len(question)):
        return _AFTER_QUESTION.match(text, end).end()  # type: ignore[union-attr]
    return 0


def _end_of(question: str, text: str) -> int:
    at = text.find(question.strip())
    return at + len(question.strip()) if at >= 0 else 0
