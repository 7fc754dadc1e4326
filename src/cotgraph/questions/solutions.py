"""Where a short, worked solution leaves the right ones, told by its numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from cotgraph.questions.arithmetic import Arithmetic, Calculation, read_arithmetic, rounded

Fork = tuple[int, str]
"""A step's number, and in words the reason to mark it."""

# Days, hours, cents and the like, which one solution may bring in where another has no need to.
COMMON_KNOWLEDGE = {0, 1, 7, 12, 24, 52, 60, 100, 365, 1000, 3600}
# A mistake that is made in words shows in the numbers within this many steps.
REACH = 2
# In prose, a new number is taken to come from this many of those before it in its step.
MOST_OPERANDS = 4
# Further back from its first statement, the answer's own number is a coincidence.
RECENT_STEPS = 40

_ARGUES = re.compile(
    r"\b(?:since|means|because|impl(?:y|ies)|however|but|assum\w+|actually|wait|instead)\b", re.I
)


class RightSolutions:
    """The numbers and calculations of a question, and of its right attempts' steps."""

    def __init__(self, question: str, steps: Iterable[str]) -> None:
        asked, worked = read_arithmetic(question), list(map(read_arithmetic, dict.fromkeys(steps)))
        given = {*asked.values, *asked.implied}
        self.results = {value for step in worked for value in step.values} - given
        known = given.union(self.results, *(step.implied for step in worked), (0, 1))
        self.known = known | {rounded(100.0 * value) for value in known if value < 1}
        # For each result, all that went into it.
        self.sources: dict[float, set[float]] = defaultdict(set)
        self.calculations = _sound(worked)
        for one in (one for step in worked for one in step.calculations):
            self.sources[one.value] |= set(one.operands).union(
                *(self.sources.get(operand, ()) for operand in one.operands)
            )

    def fork(self, texts: Sequence[str]) -> Fork | None:
        """Where a wrong attempt with these steps leaves the right ones. None if nothing shows."""
        steps = list(map(read_arithmetic, texts))
        for at, step in enumerate(steps):
            for false in (one for one in step.calculations if not one.holds):
                if (false.operands, false.value) not in _sound(steps[at + 1 :]):
                    return at, _is_off(false)
        firsts = _first_steps(step.values for step in steps)
        advancing = {at for value, at in firsts.items() if value in self.results - COMMON_KNOWLEDGE}
        arguing = {at for at, text in enumerate(texts) if _ARGUES.search(text)}
        if new := [value for value in firsts if value not in self.known]:
            astray = (value for value in new if not self._is_harmless(value, steps, firsts))
            value = next(astray, new[0])
            at, reason = firsts[value], f"no right attempt has the number {value:.10g}"
        elif advancing:
            working = arguing | {at for at, text in enumerate(texts) if "=" in text}
            at = min((at for at in working if at > max(advancing)), default=max(advancing))
            reason = "it reaches no further result of the right attempts"
        else:
            return None
        last_advance = max((before for before in advancing if before < at), default=0)
        earliest = min(arguing.intersection(range(max(at - REACH, last_advance), at)), default=at)
        return earliest, reason if earliest == at else f"this leads to a step where {reason}"

    def source(self, texts: Sequence[str], answer: str) -> Fork | None:
        """In long thinking, the first number that no right attempt has and that the answer is from.

        `texts` are the steps up to the first statement of the answer. A false calculation comes
        first, if right attempts need it too and it is never put right. Others are often asides.
        """
        worked = list(map(read_arithmetic, texts))
        needed = self.calculations - _sound(worked)
        for at, one in ((at, one) for at, step in enumerate(worked) for one in step.calculations):
            if (one.operands, one.value) in needed:
                return at, _is_off(one)
        steps = [step.numbers for step in worked]
        firsts, fork = _first_steps(steps), None
        wanted = set(read_arithmetic(answer).numbers) - self.known
        recent = _first_steps(steps[-RECENT_STEPS:], max(len(steps) - RECENT_STEPS, 0))
        firsts |= {value: recent[value] for value in wanted.intersection(recent)}
        for value in sorted(firsts, key=firsts.__getitem__)[::-1]:
            if value in wanted:
                numbers = steps[firsts[value]]
                wanted |= set(numbers[: numbers.index(value)][-MOST_OPERANDS:]) - self.known
                fork = firsts[value], f"its answer comes from {value:.10g}, which no right one has"
        return fork

    def _is_harmless(self, value: float, steps: list[Arithmetic], firsts: dict[float, int]) -> bool:
        """Whether a value that no right attempt has may be just another way to their results."""
        later = [one for step in steps[firsts[value] :] for one in step.calculations]
        made = next((one for one in steps[firsts[value]].calculations if one.value == value), None)
        if self._regroups(made) if made else value in COMMON_KNOWLEDGE:
            return True
        results = self.results.intersection(one.value for one in later if value in one.operands)
        return any(firsts[result] >= firsts[value] for result in results)

    def _regroups(self, made: Calculation) -> bool:
        """Whether it is a part of a right calculation, as 20 + 30 is of 10 + 20 + 30."""
        part = made.value
        return any(
            result
            in map(rounded, (part + rest, part - rest, part * rest, part / rest, rest / part))
            for result, sources in self.sources.items()
            if sources.issuperset(made.operands) and result not in made.operands
            for rest in sources - {0}
        )


def _sound(steps: Iterable[Arithmetic]) -> set[tuple[tuple[float, ...], float]]:
    return {(one.operands, one.value) for step in steps for one in step.calculations if one.holds}


def _is_off(false: Calculation) -> str:
    return f"a calculation is off: {false.text} is {false.value:.10g}"


def _first_steps(steps: Iterable[list[float]], start: int = 0) -> dict[float, int]:
    """For each value, in order, the step that has it first."""
    firsts: dict[float, int] = {}
    for at, values in enumerate(steps, start):
        for value in values:
            firsts.setdefault(value, at)
    return firsts
