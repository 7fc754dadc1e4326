"""Finding a trace's final answer. A gold answer only says what form of answer to look for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from cotgraph.answers.choices import chosen_option
from cotgraph.answers.gold import YES_NO, form_of
from cotgraph.answers.lists import items_of
from cotgraph.answers.numbers import (
    CLOCK,
    closing_number,
    mentions_number,
    number_in_prose,
    plain_number,
)
from cotgraph.answers.options import Options, option_with_text, options_in
from cotgraph.answers.run_on import before_run_on
from cotgraph.answers.statements import announcements, boxes, last_box, last_sentences, sentences_of
from cotgraph.text.parts import split_thinking

# A box this near the end of the thinking is its conclusion, even if the reply forgets it.
LAST_THOUGHTS = 300
# Base models often go on for a few sentences after their answer.
LAST_SENTENCES = 8
LONGEST_REPLY = 20_000

_FULL_WIDTH = str.maketrans("０１２３４５６７８９ＡＢＣＤＥＦ（）", "0123456789ABCDEF()")
_CHINESE_YES_NO = re.compile(
    r"\W*(?:(是的?|对的?|正确的?)|不是|否|不?[对错]误?的?|不正确)(?:\W|\Z)"
)
_UNDECIDED = re.compile(r"[ *]*-?[\d.]+ or -?[\d.]+[ .*]*")
_CONGRUENCE = re.compile(r"\\equiv *(-?\d+) *\\pmod *\{?\d+\}?")
_NOT_A_PLAIN_NUMBER = re.compile(r"\\(?:d?frac|sqrt|pi)|[\^√π]")
_SPELLING = re.compile(
    r"\\(?:left|right|text\w*|mathrm|displaystyle)\b|\\[ ,;!$%]|\^\{?\\circ|[\s{}$%°]"
)


def final_answer(
    text: str, question: str = "", gold: str = "", *, truncated: bool = False, thinks: bool = False
) -> str | None:
    """The answer that a trace ends on, as it wrote it; an option is given by its letter.

    With no `gold`, the question and the reply show the form. `thinks` says that the text began
    inside its thinking, though no tag may show it.
    """
    thinking, whole_reply = split_thinking(text)
    if whole_reply is None or (thinking is None and thinks and truncated):
        return None  # Whatever unfinished thinking holds, it is not an answer.
    reply = before_run_on(whole_reply, question)
    truncated = truncated and len(reply) == len(whole_reply)
    reply = reply[-LONGEST_REPLY:]
    reply = reply if reply.isascii() else reply.translate(_FULL_WIDTH)
    last_thought = last_box(thinking.rstrip()[-LAST_THOUGHTS:]) if thinking else None
    ending = _Ending(reply, last_thought, truncated)
    form, options = form_of(gold, question), options_in(question)
    if form == "choice":
        # A list that lacks the gold is not the options, which then are not in the question.
        return ending.option(options if options.keys() >= set(gold) else {})
    # Two labels are more often the parts of a problem than its options.
    if option_with_text(gold, options) if gold else len(options) > 2:
        if (letter := ending.option(options)) and not gold:
            return letter
        if letter in options:
            return YES_NO.get(options[letter].lower(), options[letter].strip("$ "))
    return ending.yes_or_no() if form == "yes-no" else ending.mathematics(question, gold)


@dataclass(frozen=True)
class _Ending:
    """What may hold an answer. A reply that was cut off has one only if it announces one."""

    reply: str
    last_thought: str | None
    truncated: bool

    def option(self, options: Options) -> str | None:
        letter = chosen_option(self.reply, options, truncated=self.truncated)
        if letter or not self.last_thought:
            return letter
        return chosen_option(rf"\boxed{{{self.last_thought}}}", options, truncated=True)

    def yes_or_no(self) -> str | None:
        announced = (sentences_of(one.text)[0] for one in announcements(self.reply))
        passage = self._boxed() or next(chain(announced, self._last_sentences(self.reply)), "")
        return _yes_or_no(passage, self.reply)

    def mathematics(self, question: str, gold: str) -> str | None:
        if boxed := self._boxed():
            is_partial = gold and len(items_of(gold)) > 1 and len(items_of(boxed)) == 1
            return (is_partial and self._all_boxes()) or boxed
        announced = next(announcements(self.reply), None)
        stated = sentences_of(announced.text)[0] if announced else ""
        if not gold and not mentions_number(stated) and (said := _yes_or_no(stated, self.reply)):
            return said
        in_words = bool(gold) and not re.search(r"\d|\\(?!text)", gold)
        rest = self.reply
        if announced and plain_number(gold) and not _is_mathematical(stated):
            stated, rest = "", rest[announced.start :]  # As after "Answer: Let's think."
        ending = (one for one in self._last_sentences(rest) if in_words or _is_mathematical(one))
        passage = stated or next(ending, "")
        return _expression_in_prose(passage) if in_words else _value_in(passage, question, gold)

    def _boxed(self) -> str | None:
        return last_box(self.reply) or self.last_thought

    def _all_boxes(self) -> str:
        """For an answer of several items, which may each have been boxed where it was found."""
        return ", ".join(dict.fromkeys(box.text for box in reversed(list(boxes(self.reply)))))

    def _last_sentences(self, text: str) -> Iterator[str]:
        return last_sentences(text, 0 if self.truncated else LAST_SENTENCES)


def answer_key(answer: str) -> str:
    """A spelling that most equal answers share, for counting votes without any algebra."""
    key = _SPELLING.sub("", re.sub(r"\\[dt]frac", r"\\frac", answer))
    key = re.sub(r"^[a-z]=|\.$", "", key)
    return plain_number(key) or YES_NO.get(key.lower(), key.casefold())


def _value_in(sentence: str, question: str, gold: str) -> str | None:
    sentence = _CONGRUENCE.sub(r"= \1", sentence)
    if CLOCK.fullmatch(gold) and (clock := CLOCK.search(sentence)):
        return clock[0]
    if _UNDECIDED.fullmatch(sentence):
        return sentence.strip(" .*")
    if number := closing_number(sentence):
        return number
    numeric = plain_number(gold) if gold else mentions_number(sentence)
    if numeric and not _NOT_A_PLAIN_NUMBER.search(sentence.rpartition("=")[2]):
        return number_in_prose(sentence, question)
    return _expression_in_prose(sentence)


def _is_mathematical(sentence: str) -> bool:
    return bool(re.search(r"[\d$\\]", sentence)) or mentions_number(sentence)


def _yes_or_no(passage: str, reply: str) -> str | None:
    if chinese := _CHINESE_YES_NO.match(passage.replace(r"\text", "")):
        return "yes" if chinese[1] else "no"
    said = re.search(r"\b(yes|no|true|false)\b(?! [a-z])", passage, re.IGNORECASE | re.ASCII)
    said = said or re.match(r"\W*(yes|no)\b\**[,.!]", reply, re.IGNORECASE | re.ASCII)
    return YES_NO[said[1].lower()] if said else None


def _expression_in_prose(sentence: str) -> str | None:
    marked = re.findall(r"\$\$?([^$]+)\$|\\[(\[](.+?)\\[)\]]", sentence)
    marked = marked or re.findall(r"\*\*([^*]+)\*\*", sentence)
    expression = (
        "".join(marked[-1]) if marked else re.split(r"\b(?:is|are|be)\b:?|[是为]", sentence)[-1]
    )
    expression = re.split(r",? (?:because|since)\b", expression)[0].strip(' .*:。"`')
    # "5 cm" and "7 ways" are 5 and 7.
    return re.sub(r"(?<=[\dπ)])(?: [a-z]{2,})+$", "", expression) or None
