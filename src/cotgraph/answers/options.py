"""The options that a multiple-choice question offers."""

import re
from functools import lru_cache

from cotgraph.answers.numbers import plain_number

Options = dict[str, str]

_LABEL_ON_A_LINE = re.compile(r"\n[ \t*-]*\(?([A-Za-z])[.):、．）]")
_LABEL_ANYWHERE = re.compile(r"(?<![A-Za-z\d])\(([A-Za-z])\)|(?<!\S)([A-Z])[.):、．]")
_SECOND_LABEL = re.compile(r"B[.):、．）]|b[.)]")
_MARKUP = re.compile(
    r"\\(?:text\w*|math\w+|boxed|bf|left|right|displaystyle|q?quad)\b|\\[()\[\] ,;!]|[${}*_`\"“”~]"
)
_UNIT = re.compile(r"(?<=\d) ?(?:[%°]|[A-Za-z\u4e00-\u9fff])\D*(?:\^-?\d)?\Z")


@lru_cache(maxsize=256)
def options_in(question: str) -> Options:
    """By letter, the options of the question's last list.

    Labels that begin lines go first, since an option may itself say "both (A) and (B)".
    """
    if not _SECOND_LABEL.search(question):
        return {}
    on_lines, anywhere = (
        _last_list(_LABEL_ON_A_LINE, question),
        _last_list(_LABEL_ANYWHERE, question),
    )
    return on_lines if len(on_lines) >= len(anywhere) else anywhere


def _last_list(pattern: re.Pattern[str], question: str) -> Options:
    """The texts after the last labels that are in a row, as A, B, C are."""
    labels: list[tuple[str, re.Match[str]]] = []
    found = labels
    for label in pattern.finditer(question):
        letter = label[label.lastindex or 0].upper()
        if labels and ord(letter) == ord(labels[-1][0]) + 1:
            labels.append((letter, label))
            found = labels
        elif letter == "A" or len(labels) < 2:
            labels = [(letter, label)]
    ends = [*(label.start() for _, label in found[1:]), len(question)]
    return {
        letter: question[label.end() : end].strip().partition("\n")[0]
        for (letter, label), end in zip(found, ends, strict=False)
        if len(found) > 1
    }


def option_with_text(text: str, options: Options) -> str | None:
    """The letter of the one option that reads as `text` does, or is that number with a unit."""
    alike = [letter for letter in options if gist_of(options[letter]) == gist_of(text) != ""]
    if not alike and options and (number := plain_number(plain_text(text))):
        bare = {letter: _UNIT.sub("", plain_text(option)) for letter, option in options.items()}
        alike = [letter for letter in bare if plain_number(bare[letter]) == number]
    return alike[0] if len(alike) == 1 else None


def plain_text(text: str) -> str:
    """The text without its Markdown and LaTeX dress."""
    text = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", text)
    return _MARKUP.sub("", text).strip()


@lru_cache(maxsize=4096)
def gist_of(text: str) -> str:
    """The words, numbers and signs of a text, with one space between them."""
    tokens = re.findall(r"\d+(?:[.,/]\d+)*|[a-z]+|[^\s.,;:。、\\()]", plain_text(text).lower())
    return " ".join(tokens)
