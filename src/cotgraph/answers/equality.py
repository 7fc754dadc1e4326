"""Whether two answers are the same. Math-Verify decides, except for what it misreads."""

import re

from cotgraph.answers.lists import GROUPED_NUMBER, items_of
from cotgraph.answers.numbers import CLOCK, is_spelled_out, number_in_prose
from cotgraph.answers.verifier import Verifier

_INTEGER = re.compile(r"-?\d{1,100}")
_DECIMAL = r"-?(?:\d+\.?\d*|\.\d+)"
_UNICODE = str.maketrans(
    {"−": "-", "°": r"^\circ", "π": r"\pi ", "×": r"\times ", "±": r"\pm ", "：": ":"}
    | dict.fromkeys("€£¥", "")
    | dict.fromkeys("，、", ", ")
)
# Math-Verify reads 70\,000 as 70 times 0.
_DIGIT_GROUP_GAP = re.compile(r"(?<=\d)(?:\\[, ]|\s)(?=\d{3}(?!\d))")
_ROOT = re.compile(r"(?:√|\\?sqrt(?= ?\())\s*(\d+|\w|\([^()]*\))")
_TEXT = re.compile(r"\\(?:text\w*|mathrm)\{([^{}]*)\}")
_WITH_WORDS = re.compile(rf"({_DECIMAL}|{GROUPED_NUMBER})((?: +[A-Za-z]{{3,}})+)")
_IN_CHINESE = re.compile(rf"(?:(?:{_DECIMAL}|{GROUPED_NUMBER})[\\, ]*)?[\u3040-\u9fff]+")
# Words after a number that are no unit, since they change its value.
_ARITHMETIC = re.compile(
    r"\b(dozen|hundred|thousand|[a-z]+illion|half|halve|third|quarter|(four|fif|six|seven|eigh|nin"
    r"|ten|hundred|thousand)th|squared|cubed|factorial|sqrt|root|(arc)?(sin|cos|tan|cot|sec|csc)h?"
    r"|log|exp|alpha|beta|gamma|theta|phi|plus|minus|over|and|not)s?\b",
    re.IGNORECASE,
)


def same_answer(gold: str, answer: str, verifier: Verifier) -> bool | None:
    """None if it could not be decided in time."""
    if _is_prose(gold):  # As algebra, "east" would equal "seat".
        return _words(gold) == _words(answer)
    gold, answer = _plain_spelling(gold), _plain_spelling(answer)
    golds = items_of(gold)  # Math-Verify compares lists only in part.
    answers = items_of(
        answer.replace(",", ", ") if len(golds) > 1 and "\\" not in answer else answer
    )
    # A pair or an interval may be the same as a list, as "(1, 2)" is as "x = 1, y = 2".
    bracketed = any(re.match(r"\\left|[(\[]", side) for side in (gold, answer))
    if len(golds) == len(answers) == 1 or (bracketed and 1 in (len(golds), len(answers))):
        return _same_item(gold, answer, verifier)
    unmatched = set(answers)
    for item in golds:
        verdicts = {other: _same_item(item, other, verifier) for other in answers}
        if not any(verdicts.values()):
            return None if None in verdicts.values() else False
        unmatched -= {other for other, same in verdicts.items() if same}
    return not unmatched


def _same_item(gold: str, answer: str, verifier: Verifier) -> bool | None:
    if gold.replace(" ", "") == answer.replace(" ", ""):
        return True
    if _INTEGER.fullmatch(gold) and _INTEGER.fullmatch(answer):
        return int(gold) == int(answer)
    # Math-Verify reads a time of day as a division, and so finds all full hours equal.
    ours, theirs = (CLOCK.fullmatch(_as_text(side).lower()) for side in (gold, answer))
    if ours and theirs:
        return ours[1] == theirs[1] and {ours[2], theirs[2]} != {"a", "p"}
    equal = verifier.equal(gold, answer)
    # It forgives a missing percent sign on whole numbers only.
    bare = [re.sub(r"\s*\\?%$", "", side) for side in (gold, answer)]
    return verifier.equal(*bare) if equal is False and bare != [gold, answer] else equal


def _plain_spelling(answer: str) -> str:
    text = _as_text(answer)
    if is_spelled_out(text) or (_IN_CHINESE.fullmatch(text) and not re.search("[和或负]", text)):
        return number_in_prose(text, "") or answer
    answer = _ROOT.sub(r"\\sqrt{\1}", answer.translate(_UNICODE))
    answer = _DIGIT_GROUP_GAP.sub("", answer).strip()
    answer = answer if answer.endswith((r"\right.", "..")) else answer.removesuffix(".")
    answer = re.sub(r"^(?:\\left)?\\\{([^|:{}]*?)(?:\\right)?\\\}$", r"\1", answer)
    worded = _WITH_WORDS.fullmatch(_as_text(answer))
    if worded and not _ARITHMETIC.search(worded[2]):
        return worded[1].replace(",", "")
    return r"\infty" if _as_text(answer).lower() == "infinity" else answer


def _as_text(answer: str) -> str:
    return _TEXT.sub(r"\1", answer).strip()


def _is_prose(gold: str) -> bool:
    """Words, or signs alone. Two or three bare letters are more likely a product."""
    text, shortest = _as_text(gold), 3 if _TEXT.search(gold) else 4
    if re.search(r"[\d\\=+^/∞π]", text) or text.lower() == "infinity":
        return False
    return bool(re.search(rf"[^\W\d]{{{shortest}}}|[\u3040-\u9fff]", text)) or not re.search(
        r"\w", text
    )


def _words(answer: str) -> list[str]:
    text = re.sub(r"\\(?=[ {}])|^(?:the|an?) ", "", _as_text(answer).casefold())
    return re.findall(r"\w+", text) or re.findall(r"\S", text)
