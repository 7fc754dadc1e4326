"""Where a trace first states its own final answer, and what it does after that.

A number may turn up long before it is the answer: as a given, an operand, one candidate among
several, or somebody else's opinion. So a mention is a statement only if it is in the model's own
voice, and its sentence calls it the answer, gives it as the thing that the question asks for, or
is where the calculating stops.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, pairwise
from typing import NamedTuple

from cotgraph.answers.final import final_answer
from cotgraph.answers.mentions import Mention, mentions
from cotgraph.answers.numbers import in_english_notation
from cotgraph.answers.run_on import before_run_on
from cotgraph.arrays import Spans
from cotgraph.text.loops import Repetition, find_repetition
from cotgraph.text.parts import ends_turn, part_spans, thinking_roles
from cotgraph.text.sentences import Span, sentence_ends, split_sentences
from cotgraph.text.steps import split_steps

# How far from a mention its sentence is read, in characters.
NEAR = 300
# The share of the request's terms that makes a sentence its answer, and that hints at it.
TERMS_TO_ANSWER, TERMS_TO_HINT = 0.7, 0.5
# A number with more mentions, such as a 2, comes before a "Wait" by chance.
MOST_MENTIONS = 30
# In a trace of so many sentences, a number of two digits may be met by chance too.
MANY_SENTENCES = 200
# So many sentences may stand between an answer and the pause that follows it.
SENTENCES_TO_PAUSE = 4
# A check may be as long as the solution was, or this many sentences.
SENTENCES_TO_CHECK = 10
# Characters. A reply that is longer than this and than its thinking is no mere write-up.
LONGEST_WRITE_UP = 2500

_LAST_CHARACTERS = tuple('.!。！)]}>$*`"”')

# These read whole sentences, in lower case.
_CHECKS = re.compile(r"(?:check|verify)(?! if there| whether)|verifi|make sure|confirm|验证|检查")
_SECOND_THOUGHT = re.compile(
    r"\W*(?:(?:but|however|oh|no|okay|now|just to be \w+)\W+)*(?:wait|hmm|hold on|alternatively"
    r"|maybe|perhaps|actually|is (?:that|there)|let me (?:\w+[ -])?(?:re\w+|check|verify|think|make"
    r" sure|confirm|see|try|go (?:over|through|back)))\b|等等"
)
_PAUSES = re.compile(
    rf"{_SECOND_THOUGHT.pattern}|\W*(?:but|however|that (?:seems|feels|looks|sounds)|不过|但)"
    rf"|.{{0,40}}(?:{_CHECKS.pattern})"
)
_GOES_ON = re.compile(r"\W*(?:(?:next|then|now|step|finally|similarly|also)\b|\d+\. |接下来|然后)")
_CALCULATES = re.compile(r"(?:=|\b(?:is|equals|gives|leaves)) ?[\\$(]*\d")

_OPTION_LETTER = re.compile(r"(?<![\w'’\\])(?!I |A (?!is|and|seems)[a-z]{3})[A-Z](?![\w'’]| ?=|\()")
_DRAWING = re.compile(r"\[asy\].*?(?:\[/asy\]|\Z)", re.DOTALL)
_REQUEST = re.compile(
    r".*\b(?=how\b|what\b|find\b|compute\b|calculate\b|determine\b|evaluate\b)", re.DOTALL
)
_FORMULA = re.compile(r"\\[a-z]+|\b[a-z]\(")
_TERM = re.compile(r"[a-z](?: ?[-+] ?[a-z]\b)+|[^\W\d_\u3400-\u9fff]+|[\u3400-\u9fff]{2}")
_FILLERS = frozenset(
    """a all an and are as at be by calculate can compute determine did do does each evaluate find
    for frac from had has have he her his how i if in is it its many much of on or she so such text
    that the their there they this to was were what when where which will with would you
    """.split()
)


class FirstAnswer(NamedTuple):
    """Offsets in the trace's text."""

    answer: str
    start: int
    end: int
    """Of the sentence that first states the answer."""
    check_end: int
    """Where the first check of that answer ends."""
    thinking_end: int
    """A made-up next question lies past it, and so does a reply, unless that goes on thinking."""


def first_answer(
    text: str, question: str, sentences: Spans, repetition: Repetition
) -> FirstAnswer | None:
    """Where the trace first states its final answer; None if it has no answer."""
    # The last number of a text that stops in mid-sentence is no answer, unless it is called one.
    stops_short = len(sentences) > SENTENCES_TO_CHECK and not _ends_a_sentence(text)
    roles = thinking_roles(text)
    is_unclosed = roles[-1:] == ["opens"] and not ends_turn(text)
    answer = final_answer(text, question, truncated=stops_short or is_unclosed)
    if not answer or not len(sentences):
        return None
    _, starts, ends = sentences.T.tolist()
    # For each part, where its last stretch ends or runs on into a made-up question.
    parts = {part: (start, end) for start, end, part in part_spans(text)}
    stops = {
        part: at + len(before_run_on(text[at:end], question)) for part, (at, end) in parts.items()
    }
    solution_end = max(stops.values(), default=len(text))
    thinking_end = stops.get("thinking", 0) if roles else solution_end
    reply_start = parts.get("reply", (len(text),))[0]
    loops_in_reply = any(loop.end > reply_start for loop in repetition.loops)
    if roles and (loops_in_reply or _goes_on_thinking(text, starts, ends, thinking_end)):
        thinking_end = len(text)
    solution = starts[: bisect_left(starts, solution_end)] or starts
    text, question = in_english_notation(text, question), in_english_notation(question, question)
    search = _Search(
        text, question, answer, solution, ends, bisect_left(solution, thinking_end) - 1
    )
    first = search.first_statement()
    # What only a loop's later copy gives is not an answer, but the place where the text broke off.
    if repetition.is_copy(starts[first], ends[first]):
        return None
    check_end = ends[search.end_of_check(first)]
    return FirstAnswer(answer, starts[first], ends[first], check_end, thinking_end)


def first_statement(text: str, question: str) -> Span | None:
    """The sentence that first states the final answer, for a text that has not been split."""
    sentences = split_sentences(text, split_steps(text))
    found = first_answer(text, question, sentences, find_repetition(text))
    return found and (found.start, found.end)


def _ends_a_sentence(text: str) -> bool:
    """Judged by the last part, so that a marker after it changes nothing."""
    return any(text.endswith(_LAST_CHARACTERS, 0, end) for _, end, _ in part_spans(text)[-1:])


def _goes_on_thinking(text: str, starts: list[int], ends: list[int], thinking_end: int) -> bool:
    """Whether the reply is more than a write-up, as when the thinking was closed early."""
    first = bisect_left(starts, thinking_end)
    reply = [text[starts[at] : ends[at]] for at in range(first, len(starts))]
    thought = sum(ends[:first]) - sum(starts[:first])
    is_long = sum(map(len, reply)) > max(thought, LONGEST_WRITE_UP)
    return is_long or any(_SECOND_THOUGHT.match(one[:NEAR].lower()) for one in reply)


@dataclass
class _Search:
    """One trace's sentences, searched for those that state its answer."""

    text: str
    question: str
    answer: str
    starts: list[int]
    ends: list[int]
    last_thought: int

    @property
    def is_option(self) -> bool:
        return len(self.answer) == 1 and self.answer.isupper()

    def first_statement(self) -> int:
        """Its sentence. Where none is sure, the latest that can be it: the least claim of waste."""
        last, passed_over = len(self.starts) - 1, []
        for mention, following in pairwise(chain(self._mentions(), [None])):
            assert mention, "Only `following` is ever the None at the end."
            last = mention.sentence
            if following is None or self._states(mention):
                break
            passed_over.append(mention)
        # Thinking may work the answer out and leave it to the reply to call it that.
        if last > self.last_thought and not self._may_be_chance:
            for one in reversed(passed_over):
                if one.sentence <= self.last_thought and one.is_a_result and not one.is_in_passing:
                    return one.sentence or last
        return last

    def end_of_check(self, first: int) -> int:
        """The last sentence before a second check, once the first has confirmed the answer."""
        latest = min(first + max(first, SENTENCES_TO_CHECK), max(self.last_thought, first))
        pauses = [at for at in range(first + 1, latest + 1) if _PAUSES.match(self._sentence(at))]
        for mention in self._mentions(pauses[0]) if len(pauses) > 1 else ():
            if mention.sentence >= pauses[-1]:
                break
            if self.is_option or not mention.is_in_passing:
                return pauses[bisect_right(pauses, mention.sentence)] - 1
        return latest

    def _mentions(self, first_sentence: int = 0) -> Iterator[Mention]:
        text = self.text
        for start, end in mentions(self.answer, text, self.starts[first_sentence]):
            at = bisect_right(self.starts, start) - 1
            first, last = self.starts[at], self.ends[at]
            if start < last and (not self.is_option or _OPTION_LETTER.match(text, start)):
                before = text[max(first, start - NEAR) : start]
                after = text[end : min(last, end + NEAR)]
                yield Mention(at, before.lower(), after.lower())

    def _sentence(self, at: int) -> str:
        return self.text[self.starts[at] : self.ends[at]][:NEAR].lower()

    def _states(self, mention: Mention) -> bool:
        if self.is_option:
            return mention.is_picked
        if mention.is_called_the_answer:
            return not (mention.is_supposed_or_quoted or (mention.is_unsure and self._is_given))
        return self._gives_what_is_asked(mention) and not (
            mention.is_supposed_or_quoted or self._restates_a_given(mention)
        )

    def _gives_what_is_asked(self, mention: Mention) -> bool:
        if mention.after.endswith(("?", "？", ":")) or mention.is_in_passing:
            return False
        counted = _terms(" ".join(mention.after.split()[:3]))
        is_a_quantity = mention.is_a_result or any(one in self._asked for one in counted)
        if not is_a_quantity and re.search(r"\w", mention.after):
            return False
        if not self._may_be_chance:
            return self._calculating_stops(mention.sentence) or self._shares(
                mention, TERMS_TO_ANSWER
            )
        if mention.is_unsure or (self._is_common and not is_a_quantity):
            return False
        is_new = mention.is_derived or not (self._is_given or self._is_common)
        if is_new and self._shares(mention, TERMS_TO_HINT):
            return self._calculating_stops(mention.sentence)
        # With nothing else to show it, the trace must at once set out to check.
        following = self._sentence(min(mention.sentence + 1, len(self.starts) - 1))
        is_checked = _CHECKS.search(following[:60]) and not self._is_common
        return bool(is_checked) or mention.sentence == self.last_thought

    def _shares(self, mention: Mention, least: float) -> bool:
        """Whether the mention's sentence has this share of the request's terms."""
        shared = self._asked.intersection(_terms(f"{mention.before} {mention.after}"))
        return len(shared) / max(len(self._asked), 1) >= least

    def _restates_a_given(self, mention: Mention) -> bool:
        """Whether the question has this number too, before the same words."""
        following = (
            self._is_given and "=" not in mention.before[-6:] and _first_words(mention.after)
        )
        return bool(following) and any(
            _first_words(self.question[end : end + NEAR].lower()) == following
            for _, end in mentions(self.answer, self.question)
        )

    def _calculating_stops(self, at: int) -> bool:
        """Whether the trace pauses or ends after this sentence, before it works out any more."""
        end = self.last_thought if at <= self.last_thought else len(self.starts) - 1
        for following in range(at + 1, min(at + SENTENCES_TO_PAUSE, end) + 1):
            sentence = self._sentence(following)
            if _PAUSES.match(sentence):
                return True
            restates = any(mentions(self.answer, sentence))
            if _GOES_ON.match(sentence) or (_CALCULATES.search(sentence) and not restates):
                return False
        return at + SENTENCES_TO_PAUSE >= end

    @property
    def _asked(self) -> frozenset[str]:
        return _asked_for(self.question)

    @cached_property
    def _is_given(self) -> bool:
        return any(mentions(self.answer, self.question))

    @cached_property
    def _is_common(self) -> bool:
        is_small = len(self.answer) < 3
        is_frequent = is_small and self.text.count(self.answer) > MOST_MENTIONS
        return is_frequent and any(islice(mentions(self.answer, self.text), MOST_MENTIONS, None))

    @cached_property
    def _may_be_chance(self) -> bool:
        """Whether the same number is likely to stand for something else as well."""
        shortest = 2 if len(self.starts) < MANY_SENTENCES else 3
        return len(self.answer) < shortest or self._is_given or self._is_common


def _first_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", re.split(r"[,.;?]", text)[0])[:2]


@lru_cache(maxsize=256)
def _asked_for(question: str) -> frozenset[str]:
    """The terms of the question's last request, or else of its last sentence."""
    ending = _DRAWING.sub("", question).rstrip(" \n.?？。")[-2 * NEAR :].lower()
    ends = [0, *sentence_ends(ending)]
    start = request.end() if (request := _REQUEST.match(ending)) else ends[-2]
    # What follows "if" is a condition, and not the thing that is asked for.
    asked = ending[start : ends[bisect_right(ends[:-1], start)]].partition(" if ")[0]
    terms = frozenset(_terms(_FORMULA.sub(" ", asked)))
    # Single letters and the word "number" are all over a trace.
    return frozenset(term for term in terms if len(term) > 1 and term != _stem("number")) or terms


def _terms(text: str) -> Iterator[str]:
    """The words that carry meaning, and sums such as m+n."""
    return filter(None, map(_stem, _TERM.findall(text)))


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    """Its first letters, so that "costs" meets "cost"."""
    return "" if word in _FILLERS else word.replace(" ", "").removesuffix("s")[:5]
