"""Where sentences end: the one rule for steps, kinds, phrases and answers."""

import re
from collections.abc import Iterator

from cotgraph.arrays import Spans
from cotgraph.text.markers import masked
from cotgraph.text.pieces import pieces_of
from cotgraph.text.words import MARKER, codes_of

Span = tuple[int, int]

# Every branch opens with a literal, which lets the engine skip the text between them. No branch
# reads past the next opener of its own sort, so a text of unclosed brackets takes linear time.
# In a text that is `masked`, U+FDD0 stands for a marker, which nothing reaches across.
_LANDMARK = re.compile(
    r"""
      ```[^\ufdd0]*?```  |  `[^`\n\ufdd0]++`                          # code
    | \\\( (?:[^\\\n\ufdd0]++|\\[^()\ufdd0])*+ \\\)                   # formulas
    | \\\[ (?:[^\\\ufdd0]++|\\[^][\ufdd0])*+ \\\]
    | \$\$ [^$\ufdd0]{1,2000}+ \$\$
    | \$ (?<![\\\d]\$) (?: [^\s$\ufdd0][^$\n\ufdd0]*+(?<![\s\\])      # "$5. Then $6" is money
                         | [ ][^$\n\ufdd0]*+(?<=[ ]) ) \$ (?![\d<])
    | \n\s*+ ()  |  \r\s*+ ()  |  \ufdd0\s*+ ()                       # certain ends
    | 。[。”’」』）]*+ ()  |  ！[！？”’」』）]*+ ()  |  ？[！？”’」』）]*+ ()
    | ।\s ()  |  ؟\s ()  |  ۔\s ()
    | \. ["'”’)*]*+ [ \t\xa0]++ ()                                    # possible ends
    | \? ["'”’)*]*+ [ \t\xa0]++ ()
    | !  ["'”’)*]*+ [ \t\xa0]++ ()
    """,
    re.VERBOSE,
)
# Matched at a possible end's punctuation mark.
_GOES_ON = re.compile(
    r"""
      \. (?: (?<=\be\.g\.) | (?<=\bi\.e\.) | (?<=\b(?:vs|cf|Dr|Mr|Ms|St|Mt|Eq|eq)\.)
           | (?<=\b(?:Mrs|Fig|fig)\.) | (?<=\b(?:Prof|resp)\.) | (?<=\bapprox\.)
           | (?<=\b[A-Z]\.)[ ][A-Z]\. | (?<=\b[A-Z]\.[ ][A-Z]\.)      # initials
           | (?<=\bNo\.)[ ]\d | (?<=\.\.\.)\S*[ ]++[^A-Z]
           | (?<![a-z]{4}\.)(?<![\d)$]\.)\S*[ ]++[a-z] )              # abbreviations are short
    | ! (?<![a-z]{2}!) \S*[ ]++[^A-Z]                                 # a factorial
    | .  ["'”’)]\S*[ ]++[a-z]                                         # a quotation or an aside
    | .  \S*[ ]++[=+×/,.)]
    """,
    re.VERBOSE,
)
# The "2." that opens a line is no sentence.
_LIST_LABEL = re.compile(
    r"[-*#>\s]{0,12}+(?:(?:[Ss]tep|Case)\s)?(?:\d{1,3}|[A-Za-z]|[ivxIVX]{2,4})\."
)
_FORMULA_WITH_FULL_STOP = re.compile(r"(?:(?<=\.\$)|(?<=\.\$\$)|(?<=\.\\[])]))[ ]+[A-Z]")


def split_sentences(text: str, steps: Spans) -> Spans:
    """Each sentence's step, start and end: (sentences, 3).

    A sentence lies within one step, holds a letter or a digit, and holds no thinking marker.
    """
    text = masked(text)
    codes = codes_of(text.replace(MARKER, " "))
    pieces = pieces_of(codes, codes, steps, list(sentence_ends(text)))
    return pieces.compress(pieces[:, 3], axis=0)[:, :3]


def sentence_ends(text: str) -> Iterator[int]:
    """The offsets that part sentences, in order. White space may lie on either side of one."""
    line_start = 0
    for landmark in _LANDMARK.finditer(text):
        at, end = landmark.span()
        if landmark.lastindex is None:  # Code or a formula, to be stepped over.
            if _FORMULA_WITH_FULL_STOP.match(text, end):
                yield end
        elif text[at] not in ".?!":
            yield (line_start := end)
        elif not (_GOES_ON.match(text, at) or _LIST_LABEL.fullmatch(text, line_start, at + 1)):
            yield end
    yield len(text)
