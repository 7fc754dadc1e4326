"""A step as one short line, for tables, tooltips and figures, where nothing is typeset."""

import re

from cotgraph.text.markers import TAG
from cotgraph.wording import shorten

_SIGNS = {"times": "×", "cdot": "·", "div": "÷", "leq": "≤", "geq": "≥", "neq": "≠", "approx": "≈"}
_SIGNS |= {"sqrt": "√", "pi": "π", "pm": "±", "equiv": "≡", "implies": "⇒", "circ": "°"}
# What only lays text out. In "$5 and $10", neither dollar sign has a partner.
_LAYOUT = re.compile(
    r"<<[^<>]*>>|\*\*|^[-*#\s]+\s|`|(?<!\s)&|&(?==)|\\[][()!\\]|\\(?:begin|end)\{\w+\*?\}"
    r"|\\(?:left|right|displaystyle|[bB]igg?)\b|\^(?=\\circ)|\$\$|(?<!\\)\$(?!\d)"
    r"|(?<!\\)\$(?=\d[^$]*(?<!\s)\$(?!\d))"
)
# Braces with no others inside: a fraction's, a root's or an index's, or a font's.
_GROUP = re.compile(
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}|(\\sqrt|[_^])\{([^{}]*)\}"
    r"|\\(?:text\w*|math\w+|boxed)\{([^{}]*)\}|\{(,)\}"
)
_COMMAND = re.compile(r"\\(?:q?quad|[,; ])|\\([a-zA-Z]+|[$%&{}])")


def plainly(text: str, length: int) -> str:
    """The text without its TeX and Markdown, in at most `length` characters."""
    line, found = _LAYOUT.sub("", TAG.sub(" ", text[: 8 * length])), 1
    while found:
        line, found = _GROUP.subn(_without_braces, line)
    line = _COMMAND.sub(lambda command: _SIGNS.get(command[1], command[1] or " "), line)
    return shorten(line.strip() or text, length)


def _without_braces(group: re.Match[str]) -> str:
    above, below, sign, after, worded, comma = group.groups("")
    if above or below:
        fraction = f"{_bracketed(above)}/{_bracketed(below)}"
        return f"({fraction})" if group.string[group.end() :][:1].isalnum() else fraction
    return sign + _bracketed(after) + worded + comma


def _bracketed(term: str) -> str:
    term = term.strip()
    return term if re.fullmatch(r"[\d.,]*|\\?[a-zA-Z_]+", term) else f"({term})"
