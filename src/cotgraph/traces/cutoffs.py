"""Telling which traces were cut off, where no field says so."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.arrays import Integers
from cotgraph.text.parts import ends_mid_sentence, thinking_roles
from cotgraph.traces.records import Fields
from cotgraph.wording import a_few

logger = logging.getLogger(__name__)

# At one limit in tokens, the shortest text still has about this share of the usual characters.
NEAR_THE_LIMIT = 0.6
FEWEST_AT_A_LIMIT = 3


class CutOffs:
    """Counts, by group, how the traces so far have ended."""

    def __init__(self) -> None:
        self._endings: dict[str, Counter[str]] = defaultdict(Counter)
        self._leads: Counter[str] = Counter()
        self._likely: list[tuple[str, str]] = []

    def settle(self, traces: Sequence[Fields]) -> None:
        """Fill in each `truncated` that is None, and give each trace `never_left_thinking`.

        A trace was cut off if it ends inside its thinking, has no marker in a group whose
        prompts open the thinking, or breaks off where its group meets a limit.
        """
        roles = [thinking_roles(trace["text"]) for trace in traces]
        for trace, marked in zip(traces, roles, strict=True):
            endings = self._endings[trace["group"]]
            if "closes" in marked:
                endings.update(closed=1, opened_by_prompt=marked[0] == "closes")
            elif trace["text"].strip():
                breaks_off = not marked and ends_mid_sentence(trace["text"])
                endings.update(unclosed=1, unmarked=not marked, broken_off=breaks_off)
        unstated = [trace["truncated"] is None for trace in traces]
        for trace, marked in compress(zip(traces, roles, strict=True), unstated):
            trace["truncated"] = marked[-1] == "opens" if marked else self._is_thinking(trace)
        self._settle_broken_off(traces, unstated)
        for trace, never_left in zip(traces, _never_left(traces, roles, self._leads), strict=True):
            trace["never_left_thinking"] = never_left

    def warn_of_likely_ones(self) -> None:
        """Warn of traces that count as finished, though they look as if a limit ended them."""
        if self._likely:
            groups, ends = zip(*self._likely, strict=True)
            end, look = ("end", "look") if len(ends) > 1 else ("ends", "looks")
            logger.warning(
                f"{len(ends):,} of the longest traces in {a_few(groups)} {end} in mid-sentence, "
                f"and so {look} cut off (…{ends[0]!r}). With no finish reason they count as "
                "finished. Add a finish_reason or truncated field."
            )

    def _is_thinking(self, trace: Fields) -> bool:
        """Whether a trace with no marker broke off in its thinking, by the others of its group.

        Where they show that the prompt opens the thinking, it did if most of them close theirs or
        the rest break off too. Where they open it themselves, this one may simply not have thought.
        """
        n = self._endings[trace["group"]]
        most_close = n["closed"] > n["unclosed"]
        if 2 * n["opened_by_prompt"] <= n["closed"]:
            return most_close and ends_mid_sentence(trace["text"])
        rest_break_off = 3 * n["broken_off"] >= 2 * n["unmarked"]
        return bool(trace["text"].strip()) and (most_close or rest_break_off)

    def _settle_broken_off(self, traces: Sequence[Fields], unstated: Sequence[bool]) -> None:
        """Those that end in mid-sentence were cut off if they are at a limit, or else may be."""
        members = defaultdict(list)
        for trace, is_unstated in zip(traces, unstated, strict=True):
            is_doubtful = is_unstated and not trace["truncated"]
            members[trace["group"]].append(
                (trace, is_doubtful and ends_mid_sentence(trace["text"]))
            )
        for group, some in members.items():
            if any(is_broken for _, is_broken in some):
                facts = [(len(trace["text"]), trace["truncated"] or b) for trace, b in some]
                lengths, break_off = map(np.array, zip(*facts, strict=True))
                limit = _limit(lengths, break_off)
                long = max(np.median(lengths), NEAR_THE_LIMIT * np.quantile(lengths, 0.99))
                for trace in (trace for trace, is_broken in some if is_broken):
                    trace["truncated"] = len(trace["text"]) >= limit
                    if long < len(trace["text"]) < limit:
                        self._likely.append((group, trace["text"].rstrip()[-30:]))


def _limit(lengths: Integers, break_off: NDArray[np.bool_]) -> float:
    """The length from which a group's traces meet a limit. Infinite if nothing shows one.

    A limit makes most long traces break off, and few others. A style does so at any length.
    """
    usual = float(np.median(lengths[break_off]))
    limit = NEAR_THE_LIMIT * usual
    long, short = break_off[lengths >= usual], break_off[lengths < limit]
    shows = long.mean() > 1 / 2 and short.sum() < len(short) / 4
    return limit if shows and break_off.sum() - short.sum() >= FEWEST_AT_A_LIMIT else math.inf


def never_left_thinking(traces: pd.DataFrame) -> NDArray[np.bool_]:
    """Which traces are all thinking, though no marker shows it.

    Such a trace was cut off in thinking that its prompt opened. That is taken to be so where most
    of its group's traces that got far enough close theirs.
    """
    unmarked = traces["truncated"].to_numpy(bool, copy=True)
    unmarked[unmarked] = [not thinking_roles(text) for text in traces["text"][unmarked]]
    in_doubt = traces["group"].isin(traces["group"][unmarked]).to_numpy(bool)
    rows = traces.loc[in_doubt, ["group", "text", "truncated"]].to_dict("records")
    unmarked[in_doubt] = _never_left(rows, [thinking_roles(row["text"]) for row in rows], Counter())
    return unmarked


def _never_left(
    traces: Sequence[Mapping[Any, Any]], roles: Sequence[Sequence[str]], leads: Counter[str]
) -> list[bool]:
    """Adds to `leads`: how many more of a group's traces close their thinking than end without."""
    for trace, marked in zip(traces, roles, strict=True):
        has_ended = not trace["truncated"] and bool(trace["text"].strip())
        leads[trace["group"]] += 1 if "closes" in marked else -has_ended
    return [
        trace["truncated"] and not marked and leads[trace["group"]] > 0
        for trace, marked in zip(traces, roles, strict=True)
    ]
