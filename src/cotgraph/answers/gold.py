"""A gold answer in its plain spelling, and the form of answer that it asks for."""

import re
from decimal import Decimal
from typing import Literal

from cotgraph.answers.numbers import plain_number
from cotgraph.answers.options import option_with_text, options_in
from cotgraph.answers.statements import last_box

Form = Literal["math", "yes-no", "choice"]

YES_NO = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}
_LETTERS = re.compile(r"(?:\\text\w*\{)?\(?([A-Za-z](?:,? ?[A-Z])*)\)?\.?\}?")
_LETTER_AND_TEXT = re.compile(r"\(?([A-Z])[.):] +(.+)")


def form_of(gold: str, question: str = "") -> Form:
    if not gold:
        return "math"
    if gold.strip().lower() in YES_NO:
        return "yes-no"
    return "choice" if _letters_in(gold.strip(), question) else "math"


def normal_gold(gold: str, question: str = "") -> str:
    gold = last_box(gold) or gold.rpartition("####")[2].strip()
    # As a spreadsheet may have saved it.
    if re.fullmatch(r"#[A-Z/0]+[!?]|#?n/a", gold, re.IGNORECASE):
        return ""
    if re.fullmatch(r"-?\d{1,3}(\s\d{3})+|-?\d+(\.\d+)?(E[+-]\d\d)?", gold, re.IGNORECASE):
        gold = f"{Decimal(''.join(gold.split())):f}"
    return plain_number(gold) or YES_NO.get(gold.lower()) or _letters_in(gold, question) or gold


def _letters_in(gold: str, question: str) -> str | None:
    """A to J name options by themselves. Other letters do in brackets, or if they are offered."""
    if plain := re.fullmatch(r"([A-J])|\(([A-Z])\)", gold):
        return plain[1] or plain[2]
    if labelled := _LETTER_AND_TEXT.fullmatch(gold):
        is_offered = option_with_text(labelled[2], options_in(question)) == labelled[1]
        return labelled[1] if is_offered else None
    if not (listed := _LETTERS.fullmatch(gold)):
        return None
    letters = sorted(re.findall("[A-Z]", listed[1].upper()))
    return "".join(letters) if set(letters) <= set(options_in(question)) else None
