"""Multiple choice: the options that a question offers, and the one that a reply picks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_uppercase

from cotgraph.answers.numbers import plain_number
from cotgraph.answers.statements import (
    MOST_STATEMENTS,
    Statement,
    announcements,
    boxes,
    last_sentences,
    sentences_of,
)

Options = dict[str, str]

LAST_SENTENCES = 3

_LABEL_ON_A_LINE = re.compile(r"\n[ \t*-]*\(?([A-Za-z])[.):、．）]")
_LABEL_ANYWHERE = re.compile(r"(?<![A-Za-z\d])\(([A-Za-z])\)|(?<!\S)([A-Z])[.):、．]")
_SECOND_LABEL = re.compile(r"B[.):、．）]|b[.)]")
_MARKUP = re.compile(
    r"\\(?:text\w*|math\w+|boxed|bf|left|right|displaystyle|q?quad)\b|\\[()\[\] ,;!]|[${}*_`\"“”~]"
)
_UNIT = re.compile(r"(?<=\d) ?(?:[%°]|[A-Za-z\u4e00-\u9fff])\D*(?:\^-?\d)?\Z")

# A letter by itself. It is not the article A, the pronoun I, a unit as in "39 C", or "C = 3".
_LETTER = (
    r"(?<![\w'°/^\\.-])(?<!\d )(?![AI] (?!is\b|and\b|or\b|seems\b|because\b)[a-z])"
    r"([A-Z])(?![\w'’/^(-]|\.\w| ?[=+<>])"
)
_OPTION = r"(?i:option|choice|answer|letter|alternative)"
_LEADING = re.compile(
    rf"\W*(?:(?i:the|therefore|indeed|clearly)\W+)*(?:{_OPTION}\W+|选项)?{_LETTER}", re.A
)
_ONLY_LETTERS = re.compile(r"\W*(?:(?:[A-Z和]|and\b)[^\w=+/<>-]*)+|\W*[a-z]\W*")
_ANOTHER = re.compile(rf"\)?,? ?(?:or|and|/|或) ?(?:{_OPTION} )?\(?{_LETTER}", re.ASCII)
_NAMED = re.compile(rf"(?<![A-Za-z\d])\(([A-Z])\)|(?:{_OPTION}|选项):? ?([A-Z])\b", re.ASCII)
_ASIDE = re.compile(r",? (?:not|rather than|than|because|since) (?=\S)(?<!is not )")
_BARE = re.compile(_LETTER, re.ASCII)
_DENIAL = re.compile(
    r"(?i)\b(?:not|incorrect|wrong|unlikely|eliminate\w*|rule[ds]? out)\b"
    r"|n't\b|\?|错误|不"
)
# These say which option is the answer as plainly as "the answer is" does.
_PICK = re.compile(
    r"(?i:\b(?:(?:correct|right|best|final|my|closest) (?:option|choice|letter|decision)(?: is\b|:)"
    r"|^\W*(?:option|choice):|(?:I|we|I'll|I will|I'd|I would|I'm|let's) "
    r"(?:just )?(?:pick|choose|select|(?:go|going|stick|sticking) with)\b))"
    r"|(?:故|应|所以|因此|本题)选择?|正确的?选项[是为]"
    r"|(?=\b[A-Z]\b[)*\"]*(?: \([^()\n]{1,80}\))? (?:is|seems|must be|would be)"
    r"(?: [a-z]+){0,3} (?:the|my|our)[a-z ]{0,30} (?:answer|choice|option|bet)\b)",
    re.MULTILINE,
)
# In "which of these is false?", several options are each called correct, so this says less.
_APPROVAL = re.compile(
    r"\b([A-Z])\b[)*]* ?(?:(?:is|seems) (?:the )?(?:correct|right|best|most|closest)\b"
    r"|(?:选?项)?正确)"
    r"|^[^\w\n]*([A-Z])[.):].*?(?:[-–—:(.] ?\**[Cc]orrect\b|[✓✔✅])",
    re.ASCII | re.MULTILINE,
)
_STRESSED = re.compile(r"\*\*(?:Option )?\(?([A-Z])(?:[.):][^*\n]*)?\*\*")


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


def option_with_text(text: str, options: Options) -> str | None:
    """The letter of the one option that reads as `text` does, or is that number with a unit."""
    alike = [letter for letter in options if _gist(options[letter]) == _gist(text) != ""]
    if not alike and options and (number := plain_number(_plain_text(text))):
        bare = {letter: _UNIT.sub("", _plain_text(option)) for letter, option in options.items()}
        alike = [letter for letter in bare if plain_number(bare[letter]) == number]
    return alike[0] if len(alike) == 1 else None


def chosen_option(reply: str, options: Options, *, truncated: bool) -> str | None:
    """The letter that the reply picks, or several in order. If cut off, it must have said so."""
    for statement in sorted([*boxes(reply), *announcements(reply), *_picks(reply)], reverse=True):
        is_review = reply.startswith("A:", statement.start)
        if not is_review and (letters := _stated(statement.text, options)):
            return letters
    if truncated:
        return None
    return (
        _opening(reply, options)
        or _only_marked(_STRESSED, reply, options)
        or _concluded(reply, options)
        or _only_marked(_APPROVAL, reply, options)
    )


def _picks(reply: str) -> Iterator[Statement]:
    for pick in list(_PICK.finditer(reply))[-MOST_STATEMENTS:]:
        line = reply[pick.end() : pick.end() + 200].lstrip(" \n:*").partition("\n")[0]
        if not _DENIAL.search(line.partition(".")[0]):
            yield Statement(pick.start(), line)


def _stated(statement: str, options: Options) -> str | None:
    """The option in a text that is meant as the answer: by its letter, or else by its words."""
    plain, offered = _plain_text(statement), set(options or ascii_uppercase)
    plain = re.sub(r"(?<!\S)\([a-z]\)", lambda label: label[0].upper(), plain)
    sentence = next(iter(sentences_of(plain)), "")
    if _ONLY_LETTERS.fullmatch(sentence):
        letters = sorted(set(re.findall("[A-Z]", sentence.replace("and", "").upper())))
        if letters and offered.issuperset(letters) and (options or len(letters) == 1):
            return "".join(letters)
    if letter := option_with_text(statement, options) or option_with_text(sentence, options):
        return letter
    if (leading := _LEADING.match(plain)) and leading[1] in offered:
        return None if _ANOTHER.match(plain, leading.end()) else leading[1]
    return _only_named(sentence, options)


def _only_named(sentence: str, options: Options) -> str | None:
    """The one option that a sentence names, and does not deny."""
    offered = _offered(options)
    sentence = _ASIDE.split(sentence)[0]
    if _DENIAL.search(sentence):
        return None
    labelled = {"".join(letters) for letters in _NAMED.findall(sentence)}
    gist = f" {_gist(sentence)} "
    quoted = {letter for letter, option in options.items() if f" {_gist(option)} " in gist}
    # "Polar bond" is also found wherever "non-polar bond" is.
    quoted -= {
        short
        for short in quoted
        for long in quoted - {short}
        if _gist(options[short]) in _gist(options[long])
    }
    named = labelled & offered or set(_BARE.findall(sentence)) & offered or quoted
    return named.pop() if len(named) == 1 else None


def _opening(reply: str, options: Options) -> str | None:
    """A reply may open with its letter, unless it is only going through the options."""
    reply = reply.upper() if len(reply.strip()) <= len("(a)") else reply
    opening = re.match(r"\W*([A-Z])(?:[.):、]|[^\w\n]*(?:\n|\Z))", reply)
    if not opening or opening[1] not in _offered(options):
        return None
    return None if opening[1] == "A" and _is_label("B", reply) else opening[1]


def _concluded(reply: str, options: Options) -> str | None:
    lines = reply.rstrip().split("\n")
    last = re.match(r"\W*([B-Z])[.):]", lines[-1])
    if last and _is_label(chr(ord(last[1]) - 1), "\n".join(lines[-4:])):
        return None  # It ends in a list of the options.
    named = (
        _only_named(_plain_text(one), options) for one in last_sentences(reply, LAST_SENTENCES)
    )
    return next(filter(None, named), None)


def _only_marked(mark: re.Pattern[str], reply: str, options: Options) -> str | None:
    marked = {"".join(letters) for letters in mark.findall(reply)} & _offered(options)
    return marked.pop() if len(marked) == 1 else None


def _offered(options: Options) -> set[str]:
    """Where the question lists none, a letter in passing counts only as far as J."""
    return set(options or ascii_uppercase[:10])


def _is_label(letter: str, text: str) -> bool:
    return bool(re.search(rf"^[^\w\n]*{letter}[.):、]", text, re.MULTILINE))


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


def _plain_text(text: str) -> str:
    """The text without its Markdown and LaTeX dress."""
    text = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", text)
    return _MARKUP.sub("", text).strip()


@lru_cache(maxsize=4096)
def _gist(text: str) -> str:
    """The words, numbers and signs of a text, with one space between them."""
    tokens = re.findall(r"\d+(?:[.,/]\d+)*|[a-z]+|[^\s.,;:。、\\()]", _plain_text(text).lower())
    return " ".join(tokens)
