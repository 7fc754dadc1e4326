"""Whether two answers are the same. Math-Verify decides, except for what it misreads."""

import re
from fractions import Fraction

from cotgraph.answers.numbers import CLOCK, is_spelled_out, number_in_prose, plain_number
from cotgraph.answers.verifier import ROUNDED_SHARE, Verifier

_DECIMAL = r"-?(?:\d+\.?\d*|\.\d+)"
_GROUPED = r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?"
_LIST_MARK = re.compile(r"[(\[{]|[)\]}]|(?<!\\)[,;](?!\\!)|\b(?:and|or)\b|[和或]")
_GAPS = re.compile(r"^(?:\s|\\[ ,;]|\\q?quad)+|(?:\s|\\[ ,;]|\\q?quad)+$")
_UNICODE = str.maketrans(
    {"−": "-", "°": r"^\circ", "π": r"\pi ", "×": r"\times ", "±": r"\pm ", "：": ":"}
    | {"∞": r"\infty ", "∪": r"\cup "}
    | dict.fromkeys("€£¥", "")
    | dict.fromkeys("，、", ", ")
)
# Math-Verify reads 70\,000 as 70 times 0.
_DIGIT_GROUP_GAP = re.compile(r"(?<=\d)(?:\\[, ]|\s)(?=\d{3}(?!\d))")
_ORDINAL_ENDING = re.compile(r"(?<=\d)\^?\{?\\(?:text|mathrm)\{(?:st|nd|rd|th)\}\}?")
_DEGREE_COMMAND = re.compile(r"\^?(?:\{\\(?:text)?degree\}|\\(?:text)?degree\b)|º")
_ROOT = re.compile(r"(?:√|\\?sqrt(?= ?\())\s*(\d+|\w|\([^()]*\))")
_TEXT = re.compile(r"\\(?:text\w*|mathrm)\{([^{}]*)\}")
_SIMPLE_FRACTION = re.compile(r"\A\\[dt]?frac\{(-?\d+)\}\{(\d+)\}\Z")
_UNIT = re.compile(r"(?<=\d)[\\, ~]{0,6}\\text\{ ?(?!pi\b|per ?cent)[A-Za-z][A-Za-z /]+\}\Z")
_MOST_DIGITS = 100
_INEQUALITY = re.compile(r"\s*([<>]=?|[≤≥]|\\[lg](?:t|eq?(?:slant)?)(?![a-z]))\s*")
_VARIABLE = re.compile(r"[A-Za-z]|\\(?:theta|alpha|lambda)")
_INTERVAL = re.compile(r"(?:\w ?\\in ?)?(?:\\left)?[(\[].*,.*[)\]]")
_WITH_WORDS = re.compile(rf"({_DECIMAL}|{_GROUPED})((?: +[A-Za-z]{{3,}})+)")
_IN_CHINESE = re.compile(rf"(?:(?:{_DECIMAL}|{_GROUPED})[\\, ]*)?[\u3040-\u9fff]+")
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
    if _INTERVAL.fullmatch(gold) or _INTERVAL.fullmatch(answer):
        gold, answer = _as_intervals(gold), _as_intervals(answer)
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


def items_of(answer: str) -> list[str]:
    """The answers in a list such as "2, 5 and ±7"."""
    if re.fullmatch(rf"(?:\w ?= ?)?(?:\\?\$)?{_GROUPED}\D*", answer):
        return [answer]
    answer = re.sub(r"\\text\{\W*(and|or|和|或)\W*\}", r" \1 ", answer)
    items, start, depth = [], 0, 0
    for mark in _LIST_MARK.finditer(answer):
        if mark[0] in "([{)]}":
            depth += 1 if mark[0] in "([{" else -1
        elif not depth:
            items.append(answer[start : mark.start()])
            start = mark.end()
    items = [_GAPS.sub("", item) for item in (*items, answer[start:])]
    signed = (item.replace(r"\pm", sign) for item in items if item for sign in "+-")
    return list(dict.fromkeys(signed)) or [answer]


def without_unit(answer: str) -> str:
    """A number less the unit that follows it as LaTeX text."""
    unit = _UNIT.search(answer)
    return answer[: unit.start()] if unit and not _ARITHMETIC.search(unit[0]) else answer


def _same_item(gold: str, answer: str, verifier: Verifier) -> bool | None:
    if gold.replace(" ", "") == answer.replace(" ", ""):
        return True
    # Most answers are plain numbers, and need not wait a second for Math-Verify to start.
    if (wanted := _fraction(gold)) is not None and (given := _fraction(answer)) is not None:
        if wanted == given:
            return True
        is_near = abs(wanted - given) <= abs(wanted) * Fraction(ROUNDED_SHARE)
        may_be_a_share = "%" in gold + answer and wanted in (100 * given, given / 100)
        if not (may_be_a_share or (is_near and "." in gold + answer)):
            return False
    # Math-Verify reads a time of day as a division, and so finds all full hours equal.
    ours, theirs = (CLOCK.fullmatch(_as_text(side).lower()) for side in (gold, answer))
    if ours and theirs:
        return ours[1] == theirs[1] and {ours[2], theirs[2]} != {"a", "p"}
    equal = verifier.equal(gold, answer)
    # It forgives a missing percent sign on whole numbers only.
    bare = [re.sub(r"\s*\\?%$", "", side) for side in (gold, answer)]
    return verifier.equal(*bare) if equal is False and bare != [gold, answer] else equal


def _fraction(answer: str) -> Fraction | None:
    """The value of a number or a simple fraction, whatever its unit, currency or percent sign."""
    bare = re.sub(r"(?:\\[,;:!]|[\\% ]){1,9}$", "", without_unit(answer))
    number = plain_number(_SIMPLE_FRACTION.sub(r"\1/\2", bare))
    is_sound = number and len(number) <= _MOST_DIGITS and not re.search(r"/0+$|\..*/", number)
    return Fraction(number) if number and is_sound else None


def _as_intervals(answer: str) -> str:
    """The union of intervals that "x < -3 or 1 ≤ x < 2" says. Anything else stays as it is."""
    intervals = []
    for item in items_of(answer):
        sides, signs = (pieces := _INEQUALITY.split(item))[::2], pieces[1::2]
        if len(ascending := {sign[:2] in ("<", "<=", "≤", "\\l") for sign in signs}) != 1:
            return answer
        if not ascending.pop():
            sides, signs = sides[::-1], signs[::-1]
        if len(sides) == 2 and _VARIABLE.fullmatch(sides[0]):
            sides, signs = [r"-\infty", *sides], ["<", *signs]
        elif len(sides) == 2:
            sides, signs = [*sides, r"\infty"], [*signs, "<"]
        if len(sides) != 3 or not _VARIABLE.fullmatch(sides[1]):
            return answer
        is_open = [sign in ("<", ">", r"\lt", r"\gt") for sign in signs]
        intervals.append(f"{'[('[is_open[0]]}{sides[0]}, {sides[2]}{'])'[is_open[1]]}")
    return r" \cup ".join(intervals)


def _plain_spelling(answer: str) -> str:
    answer = _DEGREE_COMMAND.sub("°", _ORDINAL_ENDING.sub("", answer))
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
