"""Where a reply states its answer: in a box, after words such as "the answer is", or at its end."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from cotgraph.text.sentences import sentence_ends

# A looping reply may state its answer thousands of times. Only the last few are read.
MOST_STATEMENTS = 8
LONGEST_BOX = 2000
LONGEST_ANNOUNCED = 600
LONGEST_ENDING = 1500

BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
# As when a reply repeats the format that it was asked for.
_PLACEHOLDER = re.compile(
    r"(?i)(?:\\text)?[\s{}<>.?]*(?:(?:your |final )*answer(?: here)?[\s}>]*)?"
)
_BRACE = re.compile(r"(?<!\\)[{}]")
# What stands between the boxes of one answer, as in "$x = \boxed{2}$ or $x = \boxed{5}$".
_MARKUP = r"(?:[\s$*{}]|\\[()\[\] ,;]|\\q?quad|\\text)*"
_BETWEEN_BOXES = re.compile(
    rf"{_MARKUP}(?:(?:[,，、]|and|or|[和或]){_MARKUP})+(?:[a-z](?:_\{{?\d\}}?)? ?= ?)?{_MARKUP}"
)
_WORDS_FOR_ANSWER = ("answer", "antwort", "antwoord", "respuesta", "resposta", "risposta")
_WORDS_BEYOND_ASCII = ("réponse", "odpowiedź", "ответ", "đáp án", "الإجابة", "الجواب")
_UNSPACED_WORDS = ("答案", "答え", "正解", "解答", "정답", "답", "คำตอบ", "उत्तर", "উত্তর")
_IS = r"is|ist|lautet|est|es|é|è|(?:\*?must\*?|should|would|will|seems to|has to) be"
_AFTER_WORD = (
    r"\b[*\"']*(?: (?:correcta?|finale?|to (?:the|this|your) (?:question|problem)))?"
    rf"(?: (?:{_IS})\b:?| ?[:：→]| [-–] )\**"
    # As a heading, the word alone may as well stand above the whole working.
    r"|(?:(?<=final answer)|(?<=correct answer)|(?<=[#*] answer|\*\*answer)(?=[\s\S]{,200}\Z))"
    r"[^\w\n.?]*$|>(?<=<answer>)"
)
_AFTER_UNSPACED_WORD = r"[*】]*(?:(?:应该?|应当|就)?[是为為は은는选]|คือ| ?[:：]|(?<=】))[:：]?\**"
# By its first characters, what follows them in an announcement, all in lower case. Looking for
# those characters is many times faster than one pattern for all.
_ANNOUNCEMENTS = {
    start: re.compile(rf"{re.escape(start)}(?:{rest})", re.MULTILINE)
    for start, rest in {
        **dict.fromkeys(_WORDS_FOR_ANSWER + _WORDS_BEYOND_ASCII, _AFTER_WORD),
        **dict.fromkeys(_UNSPACED_WORDS, _AFTER_UNSPACED_WORD),
        "答": r"(?<![^\n。]答)[:：]",
        # GSM8K's two marks. The first is also Markdown's for a heading.
        "####": r"(?<!.####)(?=\s*+(?:(?![a-z]{3}).)*$|.*\s*\Z)",
        "a:": r"(?<!.a:)",
        "<|begin_of_box|>": "",
        "\\boxed ": "",
    }.items()
}
_ASCII_STARTS = tuple(filter(str.isascii, _ANNOUNCEMENTS))
_ANNOUNCED_END = re.compile(r"</answer>|<\|end_of_box\|>")
# A note, a what-if or an offer, which a reply may add once it has answered.
_ASIDE = re.compile(
    r"(?i)\W*(?:(?:side |please )?note\b|n\.?b\b|p\.?s\b|(?:tip|bonus|fun fact|hinweis|nota)\W*:|注"
    r"|by the way|incidentally|for (?:comparison|reference)|(?:let|tell) me (?:know|if)|feel free"
    r"|(?:if|would|do|should) you (?:\w+ )?(?:like|want|need|wish|have any|meant)|i can also"
    r"|(?:if|had|with)\b.*\b(?:instead|had been|were|one more)\b.*\bwould\b"
    r"|(?<!\\)\([^()]*[a-z] [a-z][^()]*\)\W*$)"
)
_CONCLUSION = re.compile(
    r"(?i)boxed|\banswer\W*(?:is\b|:)|(?:^|[.!] )(?:so|thus|therefore|hence)\b"
)
_SOMETHING = re.compile(r"[^\W_]|(?<!\\)[()\[\]]")


class Statement(NamedTuple):
    start: int
    text: str


def boxes(reply: str) -> Iterator[Statement]:
    """The last boxes, from the end. Those that stand in one list are one statement."""
    items: list[str] = []
    start = len(reply)
    for opening in reversed(list(BOX.finditer(reply))[-MOST_STATEMENTS:]):
        end = _closing_brace(reply, opening.end())
        if _PLACEHOLDER.fullmatch(inside := reply[opening.end() : end].strip()):
            continue
        if items and not (start - end < 60 and _BETWEEN_BOXES.fullmatch(reply, end + 1, start)):
            yield Statement(start, ", ".join(dict.fromkeys(items)))
            items = []
        items, start = [inside, *items], opening.start()
    if items:
        yield Statement(start, ", ".join(dict.fromkeys(items)))


def last_box(text: str) -> str | None:
    return next((box.text for box in boxes(text)), None)


def announcements(reply: str) -> Iterator[Statement]:
    """The line that follows each of the last "the answer is", and its like, from the end."""
    lowered = reply.replace("İ", "I").lower()  # The one letter whose lower case is longer.
    starts = [
        one for one in (_ASCII_STARTS if reply.isascii() else _ANNOUNCEMENTS) if one in lowered
    ]
    markers = [marker for start in starts for marker in _ANNOUNCEMENTS[start].finditer(lowered)]
    for marker in sorted(markers, key=re.Match.start, reverse=True)[:MOST_STATEMENTS]:
        following = reply[marker.end() : marker.end() + LONGEST_ANNOUNCED]
        lines = _ANNOUNCED_END.split(following)[0].split("\n")
        if line := next((line for line in lines if _says_something(line)), ""):
            yield Statement(marker.start(), line)


def sentences_of(text: str) -> list[str]:
    """The sentences that say something, none of which is longer than a line."""
    found = (
        line[start:end].strip()
        for line in text.split("\n")
        for start, end in pairwise([0, *sentence_ends(line)])
    )
    return [sentence for sentence in found if _says_something(sentence)]


def without_asides(reply: str) -> str:
    """The reply less the notes and offers that end it, whose numbers are not its answer."""
    for _ in range(MOST_STATEMENTS):
        line = reply.rstrip().rpartition("\n")[2]
        starts = [0, *sentence_ends(line)] if len(line) < LONGEST_ANNOUNCED else []
        aside = next((line[start:] for start in starts if _ASIDE.match(line, start)), "")
        rest = reply.rstrip().removesuffix(aside)
        if not aside or _CONCLUSION.search(aside) or not _says_something(rest):
            break
        reply = rest
    return reply


def last_sentences(reply: str, count: int) -> Iterator[str]:
    """From the end."""
    lines = reversed(reply[-LONGEST_ENDING:].strip().split("\n"))
    return islice((one for line in lines for one in reversed(sentences_of(line))), count)


def _says_something(text: str) -> bool:
    """Brackets count, as the answer to a puzzle about them, unless they delimit LaTeX."""
    return bool(_SOMETHING.search(text))


def _closing_brace(text: str, start: int) -> int:
    """Where the group that begins at `start` ends, or `start` if it never does."""
    depth = 1
    for brace in _BRACE.finditer(text, start, start + LONGEST_BOX):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return start
