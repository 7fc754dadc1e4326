"""Whether a sentence is English."""

import re
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from cotgraph.text.kinds.tokens import Tokens

# Common words of the big languages that share English's alphabet, for texts too short to tell else.
_FOREIGN = frozenset(
    """
    und ist nicht das der ich wir ein eine sind noch mal mit von auf antwort zuerst
    est les une nous donc je pour dans que qui avec il cest alors vais
    el es por para entonces una respuesta vamos primero tiene espera
    che quindi della sono risposta uma resposta het een niet dus zijn
    yang adalah untuk jadi kita jest nie bir och att
    """.split()
)
_SURELY_ENGLISH = frozenset({"the", "of", "and", "he", "she", "it", "that", "with", "each"})
_JOINTS = _SURELY_ENGLISH | {"is", "are", "was", "to", "in", "from", "than", "me", "we", "so"}
_LONGEST_PARTICLE = len("della")
_LONGEST_NAME = 6
_MATHS_IN_LETTERS = re.compile("[a-z][α-ω]|[α-ω][a-z]")  # Such as cosθ.
# The evidence that a word gives. An unknown one may be a rare English word, or a name.
_ENGLISH, _UNKNOWN, _ACCENTED, _NOT_ENGLISH = 1.0, -0.5, -1.0, -2.0
_BENEFIT_OF_THE_DOUBT = 1.75


def is_english(tokens: Tokens, english_words: Container[str]) -> NDArray[np.bool_]:
    """For each text: whether its trace is English, and it is not plainly in another language."""

    def evidence(token: str) -> float:
        if token in _FOREIGN or _is_in_another_script(token):
            return _NOT_ENGLISH
        if token in _SURELY_ENGLISH:
            return -_NOT_ENGLISH
        if len(token) < 3 or token[0].isdigit():
            return 0.0  # Numbers and variables belong to every language.
        if token in english_words:
            return _ENGLISH
        return _UNKNOWN if token.isascii() or _MATHS_IN_LETTERS.search(token) else _ACCENTED

    def verdicts() -> NDArray[np.bool_]:
        by_text = tokens.sum_by_text(by_token) * (tokens.position > 0)
        by_trace = np.bincount(tokens.trace_of_text, by_text) + _BENEFIT_OF_THE_DOUBT
        plainly_foreign = tokens.sum_by_text(by_token * is_sure) < _NOT_ENGLISH
        return (by_trace > 0)[tokens.trace_of_text] & ~plainly_foreign

    by_token = tokens.each(evidence)
    is_sure = (by_token > 0) | (by_token == _NOT_ENGLISH)
    if (found := verdicts()).all():  # Then there is no need to excuse LaTeX and names.
        return found
    is_tex = np.roll(tokens.each(("\\", "{").__contains__), 1)
    by_token[(is_tex & ~is_sure) | (_in_names(tokens) & (by_token < 0))] = 0
    return verdicts()


def _in_names(tokens: Tokens) -> NDArray[np.bool_]:
    """Which tokens belong to names, which say nothing of the language around them."""
    capital = tokens.is_capitalised
    # As "von der" stands between two capitals.
    may_link = tokens.each(lambda token: token.isalpha() and len(token) <= _LONGEST_PARTICLE)
    before, after = (
        np.roll(capital, way) | (np.roll(may_link, way) & np.roll(capital, 2 * way))
        for way in (1, -1)
    )
    is_particle = may_link & ~capital & before & after
    is_foreign = tokens.each(_FOREIGN.__contains__)
    is_name = capital & ~is_foreign
    # Any word has a capital at the start of a sentence.
    is_name[tokens.text_starts] &= np.roll(capital | is_particle, -1)[tokens.text_starts]
    # A script with no capitals gives names in a sentence that English words hold together.
    other_script = tokens.each(_is_in_another_script)
    joints = tokens.sum_by_text(tokens.each(_JOINTS.__contains__))
    is_held = joints * _LONGEST_NAME >= tokens.sum_by_text(other_script)
    in_names = is_name | is_particle | (other_script & is_held[tokens.text_of_token])
    # German's nouns have capitals too.
    lead = (joints - tokens.sum_by_text(is_foreign & ~in_names)) * (tokens.position > 0)
    may_be_english = np.bincount(tokens.trace_of_text, lead) >= 0
    return np.asarray(in_names & may_be_english[tokens.trace_of_text][tokens.text_of_token])


def _is_in_another_script(token: str) -> bool:
    """Greek, and the letters among Unicode's symbols, are more often mathematics."""
    first = token[0]
    return ("\u0400" <= first < "\u1d00" or "\u3040" <= first < "\U0001d400") and first.isalpha()
