"""Where a text mentions an answer, however it spells it, and what the words around that say."""

import re
from collections.abc import Iterator
from functools import lru_cache
from heapq import merge
from itertools import islice
from typing import NamedTuple

# An answer is a row of atoms. The rest is spelling: `\frac{\pi}{2}` and `π/2` have the same atoms.
_ATOM = re.compile(
    r"\d{1,3}(?:(?:,|\{,\}|,\\!|\\,)\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?"
    r"|\\?sqrt|\\?pi\b|\\[A-Za-z]+()|[A-Za-z]+|[^\W\d_]|[-−+√*×=]"
)
_SAME_ATOMS = {"√": "sqrt", "π": "pi", "−": "-"}
_SPELLINGS = {"sqrt": ("sqrt", "√"), "pi": ("pi", "π"), "-": ("-", "−")}
_UNITS = re.compile(r"\^\{?\\circ\}?|(?<=[\d}])[\\, ]*\\(?:text|mbox|mathrm)\{[^{}]*\}(?:\^\d)?")
_NOT_DIGITS = re.compile(r"[^\d.]")
_INSIDE_AN_ATOM = re.compile(r"(?<=[\d])\d|(?<=\d\.)\d|(?<=\d,)\d{3}|(?<=[A-Za-z])[A-Za-z]")
# Enough to know an answer by, if it is a long one.
_MOST_ATOMS = 12

# These read what stands before a mention in its sentence, in lower case.
_SUPPOSES = re.compile(
    r"^\W*(?:(?:but|wait|so|now|and)\W+)*(?:if|suppose|assum\w+|try|what if|for example)\b"
    r"|\b(?:if|whether|why) (?:the|my) (?:\w+ )?answer\b|\b(?:check|see|verify) (?:if|whether)\b"
    r"|如果|假设"
)
# "But the answer is B" holds what somebody said against the model's finding, and "then the answer
# is B" is one branch of several.
_WEIGHS = re.compile(
    r"\W*(?:but|however|wait|yet|since|because|then|in that case|alternatively|otherwise)\b"
    r"(?!.*\b(?:i|so)\b)"
)
_HEDGES = re.compile(r"\b(?:maybe|perhaps|possibly|might|could|either|unless)\b|可能")
_REPORTS = re.compile(
    r"\b(?<!\bi )(?<!\bwe )(?<!'d )(?:says?|said|thinks|thought|claim\w*|mention\w*|stat(?:es|ed)"
    r"|suggest(?:s|ed)|answered|believes|indicate[sd]|chose|picked|marked|tells|told|insists"
    r"|according to|given (?:by|as|is|was)|provided|supposed|hint\w*)\b"
    r"|(?:'s|their|his|her|your|given|expected|intended) answer|answer (?:key|was|given)|说|认为"
)
# What follows one of these is the model's inference.
_INFERS = re.compile(
    r".*(?:\b(?:so|therefore|thus|hence|i think|i believe)\b|所以|因此)", re.DOTALL
)
_FILLING = r"(?:[\s:：=*$\"(\[{]|\\[(\[$]|\\?(?:text\w*|boxed)\b|option|choice|选项|[a-z] ?=)*"
_CALLS_IT_THE_ANSWER = re.compile(
    r"(?:\banswer(?: (?!not\b|choices|options)[a-z]+){0,4}?(?: is| be| as| ?[:=]|\*\*:)"
    r"(?: [a-z]+ly| indeed| still)?|\bis (?:the|my) answer|<answer>|boxed|^####|^a:"
    r"|答案?[是为应该就]*|정답은|antwort(?: ist| lautet)?|réponse(?: est)?|respuesta(?: es)?|ответ)"
    rf"{_FILLING}\Z"
)
_PICKS_AN_OPTION = re.compile(
    r"(?:\b(?:go(?:ing)? with|choose|pick|select|lean\w* (?:more )?towards?|(?:which|that|this) "
    r"(?:is|matches|corresponds to)(?= option| choice)|(?:correct|best|right|closest) "
    rf"(?:option|choice|one) (?:is|should be|would be))|选择?){_FILLING}\Z"
)
_IS_A_RESULT = re.compile(
    r"(?:[=≈是为:]|\\approx|\b(?:is|are|be|was|equals?|gives(?: us| me)?|get|makes|leaves|so,?)"
    r"|\b(?:equal|up|out|simplifies|comes|amounts) to)"
    r"(?:[ $*({]|\\[($]|\\text\w*|exactly|just|indeed|about|only)*\Z"
)
_CONCLUDES = re.compile(
    r"\W*(?:(?:so|thus|therefore|hence|(?:that|this|which) (?:means|gives))\b|所以|因此|故)"
)
_OPERATOR_BEFORE = re.compile(
    r"(?:[\w)] ?(?:[-+*/×÷·^_<>≤≥]|\\times|\\cdot|\\div) ?[${]?"
    r"|step |\d, (?:and |or )?|\d (?:and|or) )\Z"
)

# These read what follows a mention.
_OPERATOR_AFTER = re.compile(
    r"[ }%°]*(?:[-+/×÷·^√<>≤≥]|\*(?!\*)|\\(?:times|cdot|div|sqrt))\s*[\d({\\$a-z√]"
    r"|°? (?:plus|minus|(?:divided|multiplied) by)\b| (?:times|or|and) \$?\d|, \d+(?:,| and| or)"
    r"|[a-z]\b| ?\((?:\d+ ?[-+] ?[a-z]|[a-z] ?[-+])"
)
_ANOTHER_RESULT = re.compile(r"(?:=|\bequals) ?\\?\$?\d")
# "B is correct" says less: a trace that goes through the options may say it of several.
_IS_CALLED_THE_ANSWER = re.compile(
    r"[)*\"]*(?: \([^()]*\))? (?:is|seems|must|would|should|appears)(?: (?!not\b)[a-z]+){0,4}? "
    r"(?:the|my|our)[a-z ]{0,20} (?:answer|choice|option|bet|(?:correct|right) one)\b"
)
_LEAVES_IT_OPEN = re.compile(r"\)?,? ?(?:or|and|through|to|/) (?:option )?\(?[a-j]\b|\)? if ")


class Mention(NamedTuple):
    sentence: int
    before: str
    after: str
    """The sentence on either side of the mention, in lower case."""

    @property
    def is_called_the_answer(self) -> bool:
        is_called = _CALLS_IT_THE_ANSWER.search(self.before[-80:])
        return bool(
            (is_called or _IS_CALLED_THE_ANSWER.match(self.after))
            and not _OPERATOR_AFTER.match(self.after)
        )

    @property
    def is_picked(self) -> bool:
        """Whether the model settles on this option and no other."""
        says_so = self.is_called_the_answer or _PICKS_AN_OPTION.search(self.before[-80:])
        return bool(says_so) and not (
            self.is_unsure
            or self.is_supposed_or_quoted
            or _WEIGHS.match(self.before)
            or _LEAVES_IT_OPEN.match(self.after)
        )

    @property
    def is_a_result(self) -> bool:
        return bool(_IS_A_RESULT.search(self.before[-30:]))

    @property
    def is_derived(self) -> bool:
        return "=" in self.before or bool(_CONCLUDES.match(self.before))

    @property
    def is_unsure(self) -> bool:
        return self.after.endswith(("?", "？")) or bool(_HEDGES.search(self.before))

    @property
    def is_in_passing(self) -> bool:
        """As an operand, an item of a list, or a step towards another result."""
        return bool(
            _OPERATOR_BEFORE.search(self.before[-12:])
            or _OPERATOR_AFTER.match(self.after)
            or _ANOTHER_RESULT.search(self.after)
        )

    @property
    def is_supposed_or_quoted(self) -> bool:
        inference = _INFERS.match(self.before)
        claim = self.before[inference.end() if inference else 0 :]
        is_quoted = _REPORTS.search(claim) or re.match(r"[), ]*(?:according|as per)\b", self.after)
        return bool(is_quoted or _SUPPOSES.search(self.before)) and "boxed" not in claim


def mentions(answer: str, text: str, at: int = 0) -> Iterator[tuple[int, int]]:
    """The start and the end of each mention from `at` on, in order."""
    wanted, openings = _parsed(answer)
    places = [_places(opening, text, at) for opening in openings]
    for start in places[0] if len(places) == 1 else merge(*places):
        if _INSIDE_AN_ATOM.match(text, start):
            continue
        found = _atoms(text, start, start + 2 * len(answer) + 20)
        for atom in wanted:
            said, end = next(found, ("", 0))
            if said != atom:
                break
        else:
            yield start, end


@lru_cache(maxsize=1024)
def _parsed(answer: str) -> tuple[list[str], set[str]]:
    """An answer's first atoms, and what a mention of it may begin with."""
    answer = _UNITS.sub("", answer.rpartition("=")[2].strip("* "))
    atoms = [atom for atom, _ in islice(_atoms(answer, 0, len(answer)), _MOST_ATOMS)]
    return atoms, _spellings(atoms[0]) if atoms else set()


def _atoms(text: str, start: int, end: int) -> Iterator[tuple[str, int]]:
    """Each atom in one spelling, and where it ends."""
    for found in _ATOM.finditer(text, start, end):
        atom = found[0]
        if atom[0].isdigit():
            atom = atom if atom.isdigit() else _NOT_DIGITS.sub("", atom)
            yield atom.rstrip("0").rstrip(".") if "." in atom else atom, found.end()
        elif not found.lastindex:  # Any other LaTeX command is layout.
            yield _SAME_ATOMS.get(atom) or atom.lstrip("\\").lower(), found.end()


def _spellings(atom: str) -> set[str]:
    if atom[0].isdigit():
        whole = atom.partition(".")[0]
        return {whole[: (len(whole) - 1) % 3 + 1] if len(whole) > 3 else atom}
    return {*_SPELLINGS.get(atom, (atom, atom.capitalize(), atom.upper()))}


def _places(spelling: str, text: str, at: int) -> Iterator[int]:
    while (at := text.find(spelling, at)) >= 0:
        yield at
        at += 1
