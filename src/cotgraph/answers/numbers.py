"""Numbers as prose gives them: in any country's digits, in English words and in Chinese."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

_SMALL_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# The values of words and of Chinese numerals. A unit multiplies what stands before it.
_TERMS = {
    **dict(zip(f"{_SMALL_WORDS} {_TENS}".split(), [*range(20), *range(20, 100, 10)], strict=True)),
    **dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True)),
}
_UNITS = {
    "hundred": 100,
    "thousand": 1000,
    "十": 10,
    "百": 100,
    "千": 1000,
    "万": 10**4,
    "亿": 10**8,
}

# In Chinese a number touches the words around it, so only a Latin letter makes it part of a name.
NUMBER = re.compile(
    r"(?<![A-Za-z\d_.])(-?)(?:\\?[$€£¥])?"
    r"((?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+|/\d+)?|\.\d+)(?!\d|st\b|nd\b|rd\b|th\b)"
)
_THOUSANDS_MARK = re.compile(r"\{,\}|,\\!|(?<=\d)(?:\\,|[\u00a0\u2009\u202f])(?=\d{3}(?!\d))")
CLOCK = re.compile(r"0?(\d{1,2}:\d\d)(?:[\\,~ ]*([ap])\.? ?m\b\.?)?", re.IGNORECASE)
_MIXED = re.compile(r"(?<![\d./])(\d{1,9}) (\d)/(\d\d?)\b")
_ORDINAL = re.compile(r"\b(\d+)(?:st|nd|rd|th)\b")
_BELOW_100 = r"(?:(?:{tens})(?:[- ](?:{small}))?|{small})\b".format(
    tens=_TENS.replace(" ", "|"), small=_SMALL_WORDS.replace(" ", "|")
)
_NUMBER_WORD = re.compile(
    rf"\b{_BELOW_100}(?: (?:hundred|thousand)\b(?: (?:and )?{_BELOW_100})?)*", re.I | re.ASCII
)
# 一共 means "in all", and 一下 "a moment".
_NUMERAL = r"(?!一[共下些起定样般直])[零一二三四五六七八九两十][零一二三四五六七八九两十百千万亿]*"
_CHINESE_NUMBER = re.compile(_NUMERAL)
# The denominator comes first. Of a percentage, the bare number is kept.
_CHINESE_FRACTION = re.compile(rf"(?:百|({_NUMERAL}))分之({_NUMERAL})")
_CHINESE_MINUS = re.compile(r"负(?=\d)")
_MYRIADS = re.compile(r"(\d+(?:\.\d+)?) ?([万亿])")
# "The median in 2005 is 29." But not "She earns $500 when she is 30."
_CLOSING_NUMBER = re.compile(
    r"(?P<condition>\b(?:when|if|until|after) \w+ )?"
    r"(?:\b(?:is|are|equals):? |(?<!不)[是为為] ?)[$*]*"
    r"(?P<number>-?\d+(?:,\d{3})*(?:\.\d+)?)[$*]*(?: degrees)?[.。\s]*\Z"
)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALED = re.compile(
    r"(?<![\d.])(\d{1,15}(?:,\d{3}){0,4}(?:\.\d{1,9})?)(?:[ ~]|\\[ ,])*(\\(?:text\w*|mathrm)\{)? *"
    rf"({'|'.join(_SCALES)})s?\b",
    re.IGNORECASE,
)
# "Since 2 hours are 4 halves, he saw 4 episodes": the answer is in the main clause.
_LEADING_CLAUSE = re.compile(
    r"^\W*(?:\w+, )?(?:since|because|as|given|after|before|when|once|if|with)\b.*, (?=\D.*\d)",
    re.IGNORECASE,
)

_ENGLISH = re.compile(r"(?<!\S)(?:the|and|are|how|what|which|find|solve|for|that)(?!\S)")
_EUROPEAN_WORD = re.compile(r"(?<![\\\w])[a-zß-ɏα-ωа-ї]{3,}\b")
_DIGITS_AND_MARKS = re.compile(r"(?<!\d)\d++(?:(?:[.,]|\{,\})\d+|[ '’]\d{3}(?!\d))+")
_SURE_DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:0,\d+|\d+,(?:\d\d?|\d{4,}))(?!,?\d)")
_SURE_DECIMAL_POINT = re.compile(r"(?<![\d.])(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))(?!\.?\d)")
_GROUPED_BY_POINTS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:\.\d{3})+(?!\d)")
_CONTINENTAL = re.compile(r"(?:[1-9]\d{0,2}(?:[. '’]\d{3})+|\d+)(?:,\d+)?")
_FROM_CONTINENTAL = str.maketrans(",. '’", ".,,,,")


def in_english_notation(text: str, question: str) -> str:
    """The text with 1.249,50 as 1,249.50 and 50 500 as 50,500, at the same offsets.

    Only a question in another European language calls for that. Whether 1,125 or 1.125 is more
    than a thousand is told from how the question and the text write their other numbers.
    """
    if not _is_in_another_european_language(question):
        return text
    both = f"{question}\n{text}".replace("{,}", ",")
    has_commas = _SURE_DECIMAL_COMMA.search(both) or _GROUPED_BY_POINTS.search(question)
    is_continental = has_commas and not _SURE_DECIMAL_POINT.search(both)

    def converted(number: re.Match[str]) -> str:
        digits = number[0].replace("{,}", ",")
        is_ambiguous = "." in digits or re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits)
        if not _CONTINENTAL.fullmatch(digits) or (is_ambiguous and not is_continental):
            return number[0]
        return digits.translate(_FROM_CONTINENTAL).ljust(len(number[0]))

    return _DIGITS_AND_MARKS.sub(converted, text)


def multiplied_out(text: str, question: str) -> str:
    """The text with "4.2 million" as 4200000, or as 4.2 if the question asks in millions."""

    def product(scaled: re.Match[str]) -> str:
        scale = scaled[3].lower()
        is_the_unit = re.search(rf"(?i)\b(?:many|in) {scale}", question)
        value = Decimal(scaled[1].replace(",", "")) * (1 if is_the_unit else _SCALES[scale])
        return f"{value.normalize():f}{scaled[2] or ''}"

    return _SCALED.sub(product, text) if "illion" in text or "ousand" in text else text


def plain_number(text: str) -> str | None:
    """The shortest spelling of a text that is one number: "$1,200.00" is "1200"."""
    number = NUMBER.fullmatch(_in_digits(text))
    return number and _plain(number)


def mentions_number(sentence: str) -> bool:
    return any(pattern.search(sentence) for pattern in (NUMBER, _NUMBER_WORD, _CHINESE_NUMBER))


def is_spelled_out(text: str) -> bool:
    return bool(_NUMBER_WORD.fullmatch(text))


def closing_number(sentence: str) -> str | None:
    closing = _CLOSING_NUMBER.search(sentence)
    return plain_number(closing["number"]) if closing and not closing["condition"] else None


def number_in_prose(sentence: str, question: str) -> str | None:
    """In "$64 for the 16 glasses", the answer is the number that the question did not give."""
    sentence = re.sub(r"^\W*(?:Step \d+:|\d+\. )", "", _in_digits(sentence))
    sentence = _LEADING_CLAUSE.sub("", sentence)
    if "=" in sentence and (results := _numbers(sentence.rpartition("=")[2])):
        return results[0]
    stressed = _numbers(" ".join(re.findall(r"\*\*(.+?)\*\*", sentence)))
    found = (
        stressed or _numbers(sentence) or _ORDINAL.findall(sentence) or spelled_numbers(sentence)
    )
    if len(found) < 2:
        return found[0] if found else None
    given = _numbers_given(question)
    return next((number for number in found if number not in given), found[0])


def spelled_numbers(text: str) -> list[str]:
    """In digits, the numbers that a text gives in English words or Chinese numerals."""
    english = [re.findall("[a-z]+", words.lower()) for words in _NUMBER_WORD.findall(text)]
    return [str(_value(words)) for words in (*english, *_CHINESE_NUMBER.findall(text))]


@lru_cache(maxsize=256)
def _numbers_given(question: str) -> set[str]:
    return {*_numbers(question), *spelled_numbers(question)}


@lru_cache(maxsize=256)
def _is_in_another_european_language(question: str) -> bool:
    lowered = question.lower()
    return not _ENGLISH.search(lowered) and len(_EUROPEAN_WORD.findall(lowered)) > 2


def _in_digits(text: str) -> str:
    if "/" in text:
        text = _MIXED.sub(lambda m: f"{int(m[1]) * int(m[3]) + int(m[2])}/{m[3]}", text)
    if text.isascii():
        return _THOUSANDS_MARK.sub(",", text) if "\\" in text or "{" in text else text
    text = _CHINESE_FRACTION.sub(_as_fraction, _THOUSANDS_MARK.sub(",", text))
    text = _CHINESE_MINUS.sub("-", text.replace("−", "-"))
    return _MYRIADS.sub(lambda many: f"{Decimal(many[1]) * _UNITS[many[2]]:f}", text)


def _as_fraction(fraction: re.Match[str]) -> str:
    return "/".join(str(_value(numeral)) for numeral in (fraction[2], fraction[1]) if numeral)


def _plain(number: re.Match[str]) -> str:
    digits = re.sub(r"^0+(?=\d)", "", number[2].replace(",", ""))
    return number[1] + (digits.rstrip("0").rstrip(".") or "0" if "." in digits else digits)


def _numbers(text: str) -> list[str]:
    return [_plain(number) for number in NUMBER.finditer(text)]


def _value(words: Iterable[str]) -> int:
    """A unit multiplies the smaller terms just before it: 三十二万 is (3 * 10 + 2) * 10,000."""
    terms: list[int] = []
    for word in words:
        if unit := _UNITS.get(word):
            smaller = sum(term for term in terms if term < unit)
            terms = [*(term for term in terms if term >= unit), (smaller or 1) * unit]
        else:
            terms.append(_TERMS.get(word, 0))
    return sum(terms)
