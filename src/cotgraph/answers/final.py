"""A trace's final answer, and the gold, which only says what form of answer to look for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Literal

from cotgraph.answers.choices import Options, chosen_option, option_with_text, options_in
from cotgraph.answers.equality import items_of, without_unit
from cotgraph.answers.numbers import (
    CLOCK,
    closing_number,
    in_english_notation,
    mentions_number,
    multiplied_out,
    number_in_prose,
    plain_number,
)
from cotgraph.answers.run_on import before_run_on
from cotgraph.answers.statements import (
    announcements,
    boxes,
    last_box,
    last_sentences,
    sentences_of,
    without_asides,
)
from cotgraph.text.parts import split_thinking, without_wrappers

Form = Literal["math", "yes-no", "choice"]

# A box this near the end of the thinking is its conclusion, even if the reply forgets it.
LAST_THOUGHTS = 300
# Base models often go on for a few sentences after their answer.
LAST_SENTENCES = 8
# With no gold to say so, a longer announcement with no number opens the working.
LONGEST_IN_WORDS = 6
LONGEST_REPLY = 20_000

_YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_LETTERS = re.compile(r"(?:\\text\w*\{)?\(?([A-Za-z](?:,? ?[A-Z])*)\)?\.?\}?")
_LETTER_AND_TEXT = re.compile(r"\(?([A-Z])[.):] +(.+)")
_LINE_BREAKS = re.compile(r"\n\s+")
_SENTENCE_IN_A_BOX = re.compile(r"[^\W\d]{2,} [^\W\d]{2,}")
_TEXT_COMMAND = re.compile(r"\\(?:text\w*|mathrm|mbox)\{([^{}]*)\}")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９ＡＢＣＤＥＦ（）", "0123456789ABCDEF()")
_WIDE = re.compile("[（-Ｆ]")
_CHINESE_YES_NO = re.compile(
    r"\W*(?:(是的?|对的?|正确的?)|不是|否|不?[对错]误?的?|不正确)(?:\W|\Z)"
)
_UNDECIDED = re.compile(r"[ *]*-?[\d.]+ or -?[\d.]+[ .*]*")
# A reason, or what a fraction is a part of.
_AFTERTHOUGHT = re.compile(r",? (?:because|since)\b|(?<=\d) of\b")
_CONGRUENCE = re.compile(r"\\equiv *(-?\d+) *\\pmod *\{?\d+\}?")
_NOT_A_PLAIN_NUMBER = re.compile(r"\\(?:d?frac|sqrt|pi)|[\^√π]")
_SPELLING = re.compile(
    r"\\(?:left|right|text\w*|mathrm|displaystyle)\b|\\[ ,;!$%]|[\s{}$%°º]"
    r"|\^?\{?\\(?:circ|degree)"
)


def final_answer(
    text: str, question: str = "", gold: str = "", *, truncated: bool = False, thinks: bool = False
) -> str | None:
    """The answer that a trace ends on, as it wrote it; an option is given by its letter.

    With no `gold`, the question and the reply show the form. `thinks` says that the text began
    inside its thinking, though no tag may show it. Thinking that is never closed has an answer
    only if the trace is not `truncated`.
    """
    thinking, whole_reply = split_thinking(text)
    if truncated and (whole_reply is None or (thinking is None and thinks)):
        return None  # Whatever unfinished thinking holds, it is not an answer.
    whole_reply = without_wrappers(whole_reply or "")
    if not whole_reply and not truncated:  # It finished with no reply, so the thinking is that.
        thinking, whole_reply = None, without_wrappers(thinking or "")
    reply = before_run_on(whole_reply, question)
    truncated = truncated and len(reply) == len(whole_reply)
    reply = _in_one_spelling(reply[-LONGEST_REPLY:], question)
    last_thought, last_thoughts = None, (thinking or "")[-2 * LAST_THOUGHTS :]
    if "box" in last_thoughts:
        last_thought = last_box(_in_one_spelling(last_thoughts, question)[-LAST_THOUGHTS:])
    ending = _Ending(without_asides(reply), last_thought, truncated)
    question = in_english_notation(question, question)
    form, options = form_of(gold, question), options_in(question)
    if form == "choice":
        # A list that lacks the gold is not the options, which then are not in the question.
        return ending.option(options if options.keys() >= set(gold) else {})
    # Two labels are more often the parts of a problem than its options.
    if option_with_text(gold, options) if gold else len(options) > 2:
        if (letter := ending.option(options)) and not gold:
            return letter
        if letter in options:
            return _YES_NO.get(options[letter].lower(), options[letter].strip("$ "))
    return ending.yes_or_no() if form == "yes-no" else ending.mathematics(question, gold)


def normal_gold(gold: str, question: str = "") -> str:
    """The gold in its plain spelling; blank if there is none."""
    gold = last_box(gold) or gold.rpartition("####")[2].strip()
    # As a spreadsheet may have saved it.
    if re.fullmatch(r"#[A-Z/0]+[!?]|#?n/a", gold, re.IGNORECASE):
        return ""
    if re.fullmatch(r"-?\d{1,3}(\s\d{3})+|-?\d+(\.\d+)?(E[+-]\d\d)?", gold, re.IGNORECASE):
        gold = f"{Decimal(''.join(gold.split())):f}"
    if "," in gold:  # With only a point, a gold is as a program wrote it, in any country.
        gold = in_english_notation(gold, question)
    gold = multiplied_out(gold, question).strip()
    return plain_number(gold) or _YES_NO.get(gold.lower()) or _letters_in(gold, question) or gold


def form_of(gold: str, question: str = "") -> Form:
    """The form of answer that a gold asks for."""
    if not gold:
        return "math"
    if gold.strip().lower() in _YES_NO:
        return "yes-no"
    return "choice" if _letters_in(gold.strip(), question) else "math"


def answer_key(answer: str) -> str:
    """A spelling that most equal answers share, for counting votes without any algebra."""
    key = _SPELLING.sub("", re.sub(r"\\[dt]frac", r"\\frac", without_unit(answer)))
    key = re.sub(r"^[a-z]=|\.$", "", key)
    return plain_number(key) or _YES_NO.get(key.lower(), key.casefold())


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
        announced = (one for said in announcements(self.reply) for one in sentences_of(said.text))
        passage = self._boxed() or next(chain(announced, self._last_sentences(self.reply)), "")
        return _yes_or_no(passage, self.reply)

    def mathematics(self, question: str, gold: str) -> str | None:
        if boxed := self._boxed():
            is_partial = gold and len(items_of(gold)) > 1 and len(items_of(boxed)) == 1
            return (is_partial and self._all_boxes()) or _value_in_box(boxed, question, gold)
        announced = next(announcements(self.reply), None)
        stated = next(iter(sentences_of(announced.text)), "") if announced else ""
        if not gold and not mentions_number(stated) and (said := _yes_or_no(stated, self.reply)):
            return said
        in_words = bool(gold) and not re.search(r"\d|\\(?!text)", gold)
        rest = self.reply
        wants_a_number = plain_number(gold) if gold else len(stated.split()) > LONGEST_IN_WORDS
        if announced and wants_a_number and not _is_mathematical(stated):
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


def _in_one_spelling(text: str, question: str) -> str:
    """With no blank lines, and its numbers in plain digits."""
    text = _LINE_BREAKS.sub("\n", text.replace("\r", "\n"))
    text = text.translate(_FULL_WIDTH) if not text.isascii() and _WIDE.search(text) else text
    return multiplied_out(in_english_notation(text, question), question).rstrip()


def _letters_in(gold: str, question: str) -> str | None:
    """A to J name options by themselves. Other letters do in brackets, or if they are offered."""
    if plain := re.fullmatch(r"([A-J])|\(([A-Z])\)", gold):
        return plain[1] or plain[2]
    if labelled := _LETTER_AND_TEXT.fullmatch(gold):
        is_offered = option_with_text(labelled[2], options_in(question)) == labelled[1]
        return labelled[1] if is_offered else None
    if not (listed := _LETTERS.fullmatch(gold)):
        return None
    letters = sorted(re.findall("[A-Z]", listed[1].upper()))
    return "".join(letters) if set(letters) <= set(options_in(question)) else None


def _value_in_box(box: str, question: str, gold: str) -> str:
    """A box may hold a whole sentence, where one number is wanted."""
    words = _TEXT_COMMAND.sub(r" \1 ", box)
    is_a_sentence = re.match(r"\W*[^\W\d]{2,} ", words) and _SENTENCE_IN_A_BOX.search(words)
    wants_a_number = (plain_number(gold) or not gold) and re.search(r"\d", words)
    return (is_a_sentence and wants_a_number and _value_in(words, question, gold)) or box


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
    return _YES_NO[said[1].lower()] if said else None


def _expression_in_prose(sentence: str) -> str | None:
    marked = re.findall(r"\$\$?([^$]+)\$|\\[(\[](.+?)\\[)\]]", sentence)
    marked = marked or re.findall(r"\*\*([^*]+)\*\*", sentence)
    expression = (
        "".join(marked[-1]) if marked else re.split(r"\b(?:is|are|be)\b:?|[是为]", sentence)[-1]
    )
    expression = _AFTERTHOUGHT.split(expression)[0].strip(' .*:。"`')
    # "5 cm" and "7 ways" are 5 and 7.
    return re.sub(r"(?<=[\dπ)])(?: [a-z]{2,})+$", "", expression) or None
