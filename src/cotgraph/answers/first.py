"""Where a trace first states its own final answer.

A number may turn up long before it is the answer: as a given, an operand or one candidate among
several. So a mention is a statement only if its sentence calls it the answer, gives it as the
thing that the question asks for, or concludes with it just before the trace sets out to check.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from cotgraph.answers.final import final_answer
from cotgraph.answers.mentions import mentions
from cotgraph.text.parts import part_spans

Span = tuple[int, int]

LONGEST_SENTENCE = 400
# The share of the question's terms that a sentence needs, and less if it draws a conclusion.
TERMS_NEEDED = 1 / 2
TERMS_NEEDED_TO_CONCLUDE = 1 / 3
# A number with more mentions, such as a 2, meets the question's terms by chance.
MOST_MENTIONS = 50

_LAST_CHARACTERS = '.!。！)]}>$*`"”'
_SENTENCE_START = re.compile(r".*(?:[\n。！？]|[.!?][ *]|[a-z]>)\s*", re.DOTALL)
# A group marks an end that belongs to the sentence.
_SENTENCE_END = re.compile(
    r"[.!?。！？\n<](?:(?<=[.!?])(?![^\s*])()|(?<=[。！？])()|(?<=\n)|(?<=<)/?[a-z|])"
)

# These read a sentence in lower case.
_CALLS_IT_THE_ANSWER = re.compile(r"answer|boxed|^####|^a:|答|정답|antwort|réponse|respuesta|ответ")
_PICKS_AN_OPTION = re.compile(
    r"\b(?:correct|best|right|matches|closest|go with|choose|pick|select)\b"
    r"|\b(?:is|to|gives|be) (?:option|choice)\b|选|正确"
)
_CONCLUDES = re.compile(
    r"\W*(?:(?:so|thus|therefore|hence|(?:that|this|which) (?:means|gives))\b|所以|因此|故)"
)
_SUPPOSES = re.compile(
    r"\W*(?:(?:(?:but|wait|so)\W+)?(?:if|suppose|assume|try|what if)\b|如果|假设"
    r"|let(?:'s| me| us) (?:\S+ )?(?:if|whether)\b)"
)
_DENIES = re.compile(r"\b(?:not|incorrect|wrong|unlikely|or)\b|n't\b|错误|不")

# These read the text around a mention.
_OPERATOR_AFTER = re.compile(
    r"[ }]*(?:[-+/×÷·^√]|\*(?!\*)|\\(?:times|cdot|div|sqrt))\s*[\d({\\$a-z√]"
)
_OPERATOR_BEFORE = re.compile(r"(?:[\w)] ?(?:[-+*/×÷·^_]|\\times|\\cdot|\\div) ?[${]?|Step )\Z")
_RESULT_BEFORE = re.compile(r"(?:[=≈是为]|\b(?:is|are|be|equals|gives|get|of))[ $*\\(]*\Z")
_ANOTHER_RESULT = re.compile(r"= ?\$?\d")
_CHECK_FOLLOWS = re.compile(
    r"\s*(?:[^.\n?]{0,40}\.\s+)?[^.\n?]{0,40}?(?:double-check|me check|verify|make sure|验证|检查)"
)
_OPTION_LETTER = re.compile(r"(?<![\w'’\\])(?![AI] [a-z]{3})[A-J](?![\w'’]| ?=|\()", re.ASCII)

_REQUEST = re.compile(
    r".*\b(?=how|what|which|find|compute|calculate|determine|evaluate)", re.DOTALL
)
_TERM = re.compile(r"[a-z](?: ?[-+] ?[a-z]\b)+|[^\W\d_\u3400-\u9fff]+|[\u3400-\u9fff]{2}")
_FILLERS = frozenset(
    """a all an and are as at be by calculate can compute determine did do does each evaluate find
    for frac from had has have he her his how i if in is it its many much of on or she so such text
    that the their there they this to was were what when where which will with would you
    """.split()  # noqa: SIM905
)


def first_statement(text: str, question: str) -> Span | None:
    """The sentence that first states the trace's final answer; None if it has no answer."""
    end_of_text = len(text.rstrip()) - 1
    # The last number of a text that stops in mid-sentence is no answer, unless it is called one.
    stops_short = len(text) > LONGEST_SENTENCE and text[end_of_text] not in _LAST_CHARACTERS
    answer = final_answer(text, question, truncated=stops_short)
    if not answer:
        return None
    is_option = len(answer) == 1 and answer.isupper()
    results: list[Span] = []
    mention = end_of_text, end_of_text  # An answer that is never found was spelled out at the end.
    for mention in mentions(answer, text):
        if is_option:
            if _picks(text, mention, answer):
                break
        elif not _is_operand(text, *mention):
            if _states(text, mention, answer, question):
                break
            if _is_result(text, mention[0]):
                results.append(mention)
    # Thinking may work the answer out and leave it to the reply to call it that.
    thinking = [end for _, end, part in part_spans(text) if part == "thinking"] if results else []
    if thinking and mention[0] >= thinking[-1]:
        mention = max((result for result in results if result[0] < thinking[-1]), default=mention)
    return _sentence_around(text, *mention)


def _is_operand(text: str, start: int, end: int) -> bool:
    return bool(
        _OPERATOR_AFTER.match(text, end) or _OPERATOR_BEFORE.search(text, max(start - 10, 0), start)
    )


def _is_result(text: str, start: int) -> bool:
    return bool(_RESULT_BEFORE.search(text, max(start - 12, 0), start))


@lru_cache(maxsize=1)
def _is_common(answer: str, text: str) -> bool:
    return text.count(answer) > MOST_MENTIONS and any(
        islice(mentions(answer, text), MOST_MENTIONS, None)
    )


def _sentence_around(text: str, start: int, end: int) -> Span:
    earliest = max(start - LONGEST_SENTENCE, 0)
    before = _SENTENCE_START.match(text, earliest, start)
    return before.end() if before else earliest, _sentence_end(text, end)


def _sentence_end(text: str, at: int) -> int:
    found = _SENTENCE_END.search(text, at, at + LONGEST_SENTENCE)
    if found is None:
        return min(at + LONGEST_SENTENCE, len(text))
    return found.end() if found.lastindex else found.start()


def _states(text: str, mention: Span, answer: str, question: str) -> bool:
    start, end = _sentence_around(text, *mention)
    sentence = text[start:end].lower()
    if _SUPPOSES.match(sentence) and "boxed" not in sentence:
        return False
    if _CALLS_IT_THE_ANSWER.search(sentence):
        return True
    if sentence.endswith(("?", "？")) or _ANOTHER_RESULT.search(text, mention[1], end):
        return False
    if not _is_result(text, mention[0]) and _is_common(answer, text):
        return False
    asked, said = _asked_for(question), set(_terms(sentence))
    share = len(said.intersection(asked)) / max(len(asked), 1)
    concludes = _CONCLUDES.match(sentence)
    if (concludes or (share and _is_result(text, mention[0]))) and _CHECK_FOLLOWS.match(text, end):
        return True
    if concludes:
        # A long request names the thing first, and then its conditions.
        return share >= TERMS_NEEDED_TO_CONCLUDE or said.issuperset(asked[:2])
    # A sentence that retells the question has its terms too, and its numbers.
    return share >= TERMS_NEEDED and not any(mentions(answer, question))


def _picks(text: str, mention: Span, letter: str) -> bool:
    """Whether the sentence settles on this option and no other."""
    if not _OPTION_LETTER.match(text, mention[0]):
        return False
    sentence = text[slice(*_sentence_around(text, *mention))]
    lowered = sentence.lower()
    says_so = _CALLS_IT_THE_ANSWER.search(lowered) or _PICKS_AN_OPTION.search(lowered)
    doubts = sentence.endswith("?") or _SUPPOSES.match(lowered) or _DENIES.search(lowered)
    return bool(says_so) and not doubts and set(_OPTION_LETTER.findall(sentence)) == {letter}


@lru_cache(maxsize=256)
def _asked_for(question: str) -> list[str]:
    """The terms of the question's last request, or else of its last sentence."""
    ending = question.rstrip(" \n.?？。")[-LONGEST_SENTENCE:].lower()
    request = _REQUEST.match(ending) or _SENTENCE_START.match(ending)
    start = request.end() if request else 0
    return list(dict.fromkeys(_terms(ending[start : _sentence_end(ending, start)])))


def _terms(text: str) -> Iterator[str]:
    """The words that carry meaning, and sums such as m+n."""
    return filter(None, map(_stem, _TERM.findall(text)))


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    """Its first letters, so that "costs" meets "cost"."""
    return "" if word in _FILLERS else word.replace(" ", "").removesuffix("s")[:5]
