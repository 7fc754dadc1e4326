"""Where a base model, having no end of turn, runs on into a made-up question or prompt."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from cotgraph.answers.numbers import NUMBER
from cotgraph.answers.statements import BOX

MOST_OPENINGS = 20
# A question is another one if more than this share of its words is new, and this many of them.
NEW_SHARE = 0.5
FEWEST_NEW = 3

_END_OF_TEXT = re.compile(
    r"<(?:\|(?:endoftext|end_of_text|im_end|im_start|eot_id)\|>|/s>|eos>)"
    r"|You are an? (?:AI|helpful) assistant"
)
# A system prompt, or a role word that decoding left on a line by itself.
_NEW_CONVERSATIONS = (  # Apart, since a search for one first letter is several times faster.
    re.compile(r"You(?<![^\n.。 ]You)(?<![^.。] You) are an? [a-z]"),
    re.compile(r"你(?<![^\n。]你)是一[个名位]"),
    re.compile(r"\n(?:(?:[Ss]ystem|[Uu]ser|[Hh]uman):?\s*\n|System:)"),
)
_LABELS = "Question Problem Exercise Instruction Q Human User USER 问题 問題 题目 问".split()
_LABEL = re.compile(
    "|".join([r"\[Question\]", *(rf"{word} ?\d*\**[:：]" for word in _LABELS)])
    + r"|Problem \d+\W*$|Question \d+\W*$",
    re.MULTILINE,
)
_LABELLED = re.compile(
    rf"(?:^|(?<=[.。] )|(?<=[.。]))[#* ]*(?:{_LABEL.pattern})\W*(?P<asked>.{{0,600}})", re.MULTILINE
)
_ANSWERED = re.compile(
    rf"{BOX.pattern}|(?i:\banswer is)|####|答案[是为:：]"
    r"|Answer: *\S+\s*(?:\n|\Z)"
)
_SECOND_THOUGHTS = re.compile(
    r"(?i)\b(?:wait|but|hmm+|actually|however|maybe|why|let's|let me|i|we|you)\b|what if"
    r"|等等|但|不过"
)
# Less those that any question has.
_WORD = re.compile(
    r"\b(?!(?:how|many|much|what|which|are|the|does|and)\b)[a-z]{3,}|[\u4e00-\u9fff]"
)


@lru_cache(maxsize=2)  # The final answer and the first both ask.
def before_run_on(reply: str, question: str) -> str:
    """The reply up to the next question. One that restates or divides the first is not that."""
    ends = (
        *(_end_of_text(reply), _new_conversation(reply)),
        *(_labelled(reply, question), _unlabelled(reply, question)),
    )
    return reply[: min(filter(None, ends), default=None)]


def _end_of_text(reply: str) -> int | None:
    if "<" not in reply and " assistant" not in reply:
        return None
    return next((end.start() for end in _END_OF_TEXT.finditer(reply) if end.start()), None)


def _new_conversation(reply: str) -> int | None:
    """Where one begins, after something that may be an answer."""
    starts = [found.start() for one in _NEW_CONVERSATIONS for found in one.finditer(reply)]
    for start in sorted(starts)[:MOST_OPENINGS]:
        before = reply[:start]
        if _ANSWERED.search(before) or NUMBER.search(before.rstrip().rpartition("\n")[2]):
            return start
    return None


def _labelled(reply: str, question: str) -> int | None:
    """Where a line such as "Question:" begins another."""
    # The pattern is slow, so it starts only on a line that has a label.
    if not (first := _LABEL.search(reply)):
        return None
    line_start = reply.rfind("\n", 0, first.start()) + 1
    for opening in islice(_LABELLED.finditer(reply, line_start), MOST_OPENINGS):
        before, asked = reply[: opening.start()], opening["asked"]
        if _ANSWERED.search(before):
            if not (_words(asked) and _is_known(asked, question)):
                return opening.start()
        elif question and NUMBER.search(before) and not _is_known(asked, f"{question} {before}"):
            return opening.start()
    return None


def _unlabelled(reply: str, question: str) -> int | None:
    """Where a stated answer is followed at once by a question on another subject."""
    if not question or ("?" not in reply and "？" not in reply):
        return None
    for start, line in islice(_questions_after_answers(reply), MOST_OPENINGS):
        known = f"{question} {reply[:start]}"
        if not _SECOND_THOUGHTS.search(line) and _has_new_words(line, known):
            return start
    return None


def _questions_after_answers(reply: str) -> Iterator[tuple[int, str]]:
    start, previous = 0, ""
    for line in reply.split("\n"):
        if ("?" in line or "？" in line) and _ANSWERED.search(previous):
            yield start, line
        start, previous = start + len(line) + 1, line if line.strip() else previous


def _is_known(asked: str, known: str) -> bool:
    new_numbers = set(re.findall(r"\d+", asked)) - set(re.findall(r"\d+", known))
    return not new_numbers and not _has_new_words(asked, known)


def _has_new_words(asked: str, known: str) -> bool:
    new = _words(asked) - _words(known)
    return len(new) >= FEWEST_NEW and len(new) > NEW_SHARE * len(_words(asked))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
