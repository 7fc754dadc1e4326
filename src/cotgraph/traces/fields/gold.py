"""Which field holds the gold answer: told by its name, and by how it stands to the traces' own."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Any

from cotgraph.answers.final import answer_key, final_answer, normal_gold
from cotgraph.traces.fields.mapping import as_gold
from cotgraph.traces.layouts import COMMON
from cotgraph.traces.records import Fields, ambiguity, as_text, canonical, spaced

# From names that can mean nothing else, to those that are as often the model's own answer.
_CERTAIN, _LIKELY, _ANSWER, _POSSIBLE, _ANY_NAME = range(5)
_NAMES = {
    _CERTAIN: r".*\b(gold|golden|gts?|gtruth|groundtruth|truths?|expected|oracle|answer key"
    r"|(correct|true|right|ref|reference|real|standard|official|target) (final )?"
    r"(answers?|ans|label|option|choice|letter|solution|output|value|result|target))\b.*",
    _LIKELY: r"(.* )?(targets?|labels?|references?|ref)( text| str| value)?|correct",
    _ANSWER: r"((.* )?(doc|meta|metadata|info|data|item|question|problem) )?(answers?|ans)"
    r"( number| value| letter| str| text)?",
    _POSSIBLE: r"(.* )?(answers?|ans|solution)( \w+)?",
}
_USUAL = [canonical(name) for name in COMMON["gold"] if name != "answer"]
_SOMETHING_ELSE = re.compile(
    r"\b(cot|reasoning|rationale|explanation|len|length|tokens?|count|num|hash|type|ids?|idx|index"
    r"|position|probs?|logprobs?|scores?|match(es)?|rank|format|source|is|has|in|lang|language"
    r"|hint(ed)?|cued?|biased|suggested|wrong|incorrect|judge|steps?|time|model)\b"
)
_THE_MODELS = re.compile(
    r"\b(pred\w*|model|llm|extracted|parsed|generated|response|output|chosen|majority|prev\w*)\b"
)
# Two ways to find an answer in a text never agree on quite all.
_NEARLY_ALWAYS = 0.95
_LONGEST_ANSWER = 100


class _Candidate:
    """A field, held against each trace's own final answer."""

    def __init__(self, path: str, rank: int, column: list[Any], traces: Sequence[Fields]) -> None:
        self.path, self.rank, self._traces = path, rank, traces
        first = first_option(column, traces)
        texts = [as_gold(value, first) or "" for value in column]
        self.is_worked_out = median(map(len, texts)) > _LONGEST_ANSWER
        self.values: list[str] = []
        self.hits: list[bool | None] = []
        """Whether each is the trace's answer. None where either is missing."""
        alike = []
        for text, trace in zip(texts, traces, strict=True):
            value = normal_gold(text, trace["question"])
            answer = value and _answer(trace, like=value)
            is_quoted = len(text) > _LONGEST_ANSWER and text.strip() in trace["text"]
            self.values.append(answer_key(value))
            self.hits.append(
                is_quoted or answer_key(value) == answer_key(answer) if answer else None
            )
            alike += [_sort(answer) == _sort(value) != "words"] if answer else []
        self.agreement = fmean([hit for hit in self.hits if hit is not None] or [0])
        self.is_like_answers = fmean(alike or [0]) > 0.5

    def may_be_gold(self) -> bool:
        """False for a verdict, a category, a text, and an answer that follows the model's."""
        pairs = zip(self._traces, self.values, strict=True)
        golds = {
            (trace["question"], value) for trace, value in pairs if trace["question"] and value
        }
        varies = len(golds) > 1.1 * len({question for question, _ in golds})
        mistakes = self._hits_where(False)
        follows = varies or (len(mistakes) > 2 and fmean(mistakes) > 0.9)
        if follows and self.agreement > 0.8 and self.rank != _CERTAIN:
            return False
        if self.rank == _ANSWER:
            return True
        if set(self.values) <= {"yes", "no", "0", "1", ""} and self.rank != _CERTAIN:
            return self.is_like_answers and self.agreement > 0.5
        is_short = median(map(len, self.values)) <= _LONGEST_ANSWER
        return is_short and bool(self.agreement or self.is_like_answers or self.rank == _CERTAIN)

    def fits_labels(self) -> bool:
        """Whether it is the trace's answer just where the file calls the trace right."""
        right, wrong = self._hits_where(True), self._hits_where(False)
        return bool(right and wrong) and fmean(right) >= 0.8 and fmean(wrong) <= 0.2

    def _hits_where(self, label: bool) -> list[bool]:
        pairs = zip(self.hits, self._traces, strict=True)
        return [hit for hit, trace in pairs if hit is not None and trace["correct"] is label]


def gold_field(columns: Mapping[str, list[Any]], traces: Sequence[Fields]) -> str | None:
    """The field that holds the gold, of these columns with a value for each trace."""
    for name in _USUAL:
        if usual := [path for path in columns if canonical(path.rpartition(".")[2]) == name]:
            return usual[0]
    ranks = {path: rank for path in columns if (rank := _rank(path)) is not None}

    def candidates(*wanted: int) -> list[_Candidate]:
        paths = (path for rank in wanted for path in ranks if ranks[path] == rank)
        tried = (_Candidate(path, ranks[path], columns[path], traces) for path in paths)
        return [one for one in tried if one.may_be_gold()]

    if certain := candidates(_CERTAIN):
        return _only_one(certain)
    found = candidates(_LIKELY, _ANSWER, _POSSIBLE)
    if confirmed := [one for one in found if one.fits_labels()]:
        return min(confirmed, key=lambda one: one.is_worked_out).path
    named = [one for one in found if one.rank != _POSSIBLE]
    if not named:
        return next((one.path for one in found if _is_gold_alone(one)), None)
    best = max(named, key=lambda one: (one.agreement, one.rank))
    if best.agreement < _NEARLY_ALWAYS:
        return _only_one(named)
    # A field that repeats the traces' answers is the gold only if no other could be.
    others = [one for one in found + candidates(_ANY_NAME) if one.agreement < best.agreement]
    if likely := [one for one in others if one.rank <= _ANSWER and one.agreement]:
        return _only_one(likely)
    if rivals := [one.path for one in others if _is_rival(one)]:
        raise ambiguity([best.path, *rivals], "gold")
    return best.path


def names_gold(path: str) -> bool:
    """Whether a name is more likely the gold's than `answer` is."""
    return _rank(path) in (_CERTAIN, _LIKELY)


def first_option(golds: Sequence[Any], traces: Sequence[Fields]) -> int | None:
    """0 or 1, if the golds count the options from there while the traces answer with letters."""
    numbers = [as_text(gold) or "" for gold in golds]
    if not all(len(number) == 1 and number.isdecimal() for number in numbers):
        return None

    def agreement(first: int | None) -> float:
        spelled = [as_gold(number, first) or "" for number in numbers]
        return fmean(_answer(t, like=gold) == gold for t, gold in zip(traces, spelled, strict=True))

    best = max([0] if "0" in numbers else [0, 1], key=agreement)
    return best if agreement(best) > agreement(None) + 0.2 else None


def _is_rival(one: _Candidate) -> bool:
    """Whether a field is too like a gold to pass over, beside one that is always the answer."""
    if one.rank <= _ANSWER:
        return one.is_like_answers
    least = 0.3 if one.rank == _ANY_NAME else 0
    return least < one.agreement < 0.8 and min(map(one.hits.count, (True, False))) > 2


def _is_gold_alone(one: _Candidate) -> bool:
    """Whether a field with a doubtful name is the gold, where no other is named like one."""
    name = spaced(one.path)
    if name.startswith("final "):  # As often the model's own, which would nearly always agree.
        return one.is_like_answers and _is_rival(one)
    return name.startswith("solution") and one.agreement > 0


def _only_one(found: Sequence[_Candidate]) -> str:
    """The best of those that would grade alike. One that is never the answer is of another form."""
    if not (live := [one for one in found if one.agreement]):
        return min(found, key=lambda one: (not one.is_like_answers, one.rank != _ANSWER)).path
    best = min(live, key=lambda one: (one.is_worked_out, -one.agreement))
    differing = (one for one in live if fmean(map(str.__ne__, one.values, best.values)) > 0.1)
    if rivals := [one.path for one in differing if one.hits != best.hits]:
        raise ambiguity([best.path, *rivals], "gold")
    return best.path


def _rank(path: str) -> int | None:
    name = spaced(path)
    if _SOMETHING_ELSE.search(spaced(path.rpartition(".")[2])):
        return None
    rank = next((rank for rank, names in _NAMES.items() if re.fullmatch(names, name)), _ANY_NAME)
    return None if rank != _CERTAIN and _THE_MODELS.search(name) else rank


def _answer(trace: Fields, like: str) -> str:
    """The trace's final answer of that sort. It is kept in the trace, since finding it is slow."""
    if (key := f"answer as {_sort(like)}") not in trace:
        found = final_answer(trace["text"], trace["question"], like * (_sort(like) != "words"))
        trace[key] = normal_gold(found or "", trace["question"])
    return str(trace[key])


def _sort(answer: str) -> str:
    if answer in ("yes", "no"):
        return "yes or no"
    if re.fullmatch("[A-Z]", answer):
        return "letter"
    return "number" if re.search(r"\d", answer) and answer.count(" ") < 4 else "words"
