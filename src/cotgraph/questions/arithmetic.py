"""The numbers and the calculations in a step, each by its value, however it is spelled."""

import ast
import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from cotgraph.answers.numbers import spelled_numbers

_NUMBER = re.compile(r"(?<![A-Za-z_\d.])(?:\d{1,30}(?:\.\d+)?|\.\d+)")
_PERCENTAGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(?:%|percent)( of)?")
_MULTIPLES = {"half": 2, "twice": 2, "double": 2, "triple": 3, "thrice": 3, "dozen": 12}
_MULTIPLES |= {"third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
# In this order, they turn LaTeX and prose into plain arithmetic.
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"^\W*\d+[.)](?=[\s*])|\b[Ss]tep \d+|\b(?:Third|Fourth|Fifth)\b", ""),  # Labels.
        (r"<<([^=<>]*)=([^<>]*)>>", r"\2; \1=\2; "),  # GSM8K's calculator.
        (r"(?<=\d)(?:,|\{,\}|,\\!|\\,)(?=\d{3}(?!\d))", ""),
        (r"\\(?:text\w*|mathrm)\{([^{}]*)\}", r" \1 "),
        (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"\\left|\\right|\\boxed|\\?[$€£]|\*\*|\\[,;! ]|\\(?=%)", ""),
        (r"\\times|\\cdot(?!s)|[×·]|(?<=[\d ])x(?= \d)|(?<=[\d)])(?=\()", "*"),
        (r"\\div|÷", "/"),
        (r"\\[][()]", ";"),
        (r"[−–]", "-"),
        (r"\{", "("),
        (r"\}", ")"),
    ]
]
# "4 days * 8/day", and "32 (earned) - 5".
_UNITS = re.compile(r"(?<=[\d)])(?: ?[ /-] ?[A-Za-z']{2,}){1,4} *(?=[-+*/=)])|\([A-Za-z ']{3,}\)")
# One that touches a letter, a command or another operator is only a part of something else.
_TERM = r"[\d(.][\d. ()+*/^-]{0,200}"
_EXPRESSION = re.compile(rf"(?:^|(?<=[=;:,])|(?<=[A-Za-z]{{2}} )|(?<=\. )) *(?P<sum>-?{_TERM})")
_GOES_ON = re.compile(r"(?<=[\d)])[A-Za-z\\!]")
# A lone number after the equals sign, with its decimals.
_RESULT = re.compile(r"= *(-?\d{1,30}(?:\.(\d+))?)(?= *(?:$|[.,;](?!\d))| [a-z]{3}| \([a-z]{2})")
_OTHER_ARITHMETIC = re.compile(r"mod|equiv|base|remainder")
_OPERATORS = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.Pow: operator.pow},
}


@dataclass(frozen=True)
class Calculation:
    operands: tuple[float, ...]
    value: float
    text: str
    holds: bool
    """False if the step gives it another result."""


@dataclass(frozen=True)
class Arithmetic:
    """What one step holds. Values are `rounded`."""

    numbers: list[float]
    """Those in digits, in order."""
    implied: set[float]
    """Those in words, and what percentages stand for."""
    calculations: list[Calculation]

    @property
    def values(self) -> list[float]:
        return [*self.numbers, *(calculation.value for calculation in self.calculations)]


def read_arithmetic(text: str) -> Arithmetic:
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    implied = {float(number) for number in spelled_numbers(text)}
    implied |= {value for word, value in _MULTIPLES.items() if word in text}
    for percentage, _ in _PERCENTAGE.findall(text):
        implied |= {100, rounded(float(percentage) / 100)}
    sums = _PERCENTAGE.sub(lambda found: f"({found[1]}/100){'*' * bool(found[2])}", text)
    return Arithmetic(_numbers(text), implied, list(_calculations(_UNITS.sub(" ", sums))))


def rounded(value: float) -> float:
    """The value without its sign, and so that 3.333 and 10/3 are the same."""
    value = round(abs(value), 9)
    return value if value.is_integer() else float(f"{value:.4g}")


def _numbers(text: str) -> list[float]:
    return [rounded(float(number)) for number in _NUMBER.findall(text)]


def _calculations(text: str) -> Iterator[Calculation]:
    for found in _EXPRESSION.finditer(text):
        written = found["sum"].partition(". ")[0].strip(". ")
        operands = tuple(_numbers(written))
        if len(operands) < 2 or _GOES_ON.match(text, found.end()):
            continue
        with suppress(SyntaxError, ArithmeticError, ValueError, TypeError):
            value = round(_evaluate(ast.parse(written.replace("^", "**"), mode="eval").body), 9)
            unchecked = ". " in found["sum"] or _OTHER_ARITHMETIC.search(text)
            stated = None if unchecked else _RESULT.match(text, found.end())
            yield Calculation(operands, rounded(value), written, not stated or _fits(value, stated))


def _fits(value: float, stated: re.Match[str]) -> bool:
    """A result may be rounded either way, or be given as a percentage."""
    slack = 1e-6 if value.is_integer() else 10 ** -len(stated[2] or "")
    return any(abs(one - float(stated[1])) < slack for one in (value, 100 * value))


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op=ast.USub()):
            return -_evaluate(node.operand)
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return float(_OPERATORS[type(node.op)](_evaluate(node.left), _evaluate(node.right)))
    raise ValueError("not arithmetic")
