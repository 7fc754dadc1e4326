"""Telling which traces were cut off, where no field says so."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cotgraph.text.parts import ends_mid_sentence, thinking_roles
from cotgraph.traces.records import Fields
from cotgraph.wording import a_few

logger = logging.getLogger(__name__)


class CutOffs:
    """Counts, by group, how the traces so far have ended."""

    def __init__(self) -> None:
        self._endings: dict[str, Counter[str]] = defaultdict(Counter)
        self._likely: list[tuple[str, str]] = []

    def settle(self, traces: Sequence[Fields]) -> None:
        """Fill in each `truncated` that is None, and give each trace `never_left_thinking`.

        A trace was cut off if it ends inside its thinking, or has no marker in a group whose
        prompts open the thinking.
        """
        roles = [thinking_roles(trace["text"]) for trace in traces]
        for trace, marked in zip(traces, roles, strict=True):
            endings = self._endings[trace["group"]]
            if "closes" in marked:
                endings.update(closed=1, opened_by_prompt=marked[0] == "closes")
            elif trace["text"].strip():
                breaks_off = not marked and ends_mid_sentence(trace["text"])
                endings.update(unclosed=1, unmarked=not marked, broken_off=breaks_off)
        doubtful = []
        for trace, marked in zip(traces, roles, strict=True):
            if trace["truncated"] is None:
                trace["truncated"] = marked[-1] == "opens" if marked else self._is_thinking(trace)
                doubtful += [] if marked or trace["truncated"] else [trace]
            finished = "closes" not in marked and not trace["truncated"] and trace["text"].strip()
            self._endings[trace["group"]].update(finished_unclosed=bool(finished))
        self._note_likely_ones(traces, doubtful)
        thinks = {group: n["closed"] > n["finished_unclosed"] for group, n in self._endings.items()}
        for trace, marked in zip(traces, roles, strict=True):
            is_unmarked_and_cut = trace["truncated"] and not marked
            trace["never_left_thinking"] = is_unmarked_and_cut and thinks[trace["group"]]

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

    def _note_likely_ones(self, traces: Sequence[Fields], doubtful: Sequence[Fields]) -> None:
        lengths = defaultdict(list)
        for trace in traces:
            lengths[trace["group"]].append(len(trace["text"]))
        # At one token limit, lengths in characters still differ by half.
        long = {g: max(np.median(n), 0.6 * np.quantile(n, 0.99)) for g, n in lengths.items()}
        self._likely += [
            (trace["group"], trace["text"].rstrip()[-30:])
            for trace in doubtful
            if len(trace["text"]) > long[trace["group"]] and ends_mid_sentence(trace["text"])
        ]


def never_left_thinking(traces: pd.DataFrame) -> NDArray[np.bool_]:
    """Which traces are all thinking, though no marker shows it.

    Such a trace was cut off in thinking that its prompt opened. That is taken to be so where most
    of its group's traces that got far enough close theirs.
    """
    unmarked = traces["truncated"].to_numpy(bool, copy=True)
    unmarked[unmarked] = [not thinking_roles(text) for text in traces["text"][unmarked]]
    for group in traces["group"][unmarked].unique():
        members = (traces["group"] == group).to_numpy(bool)
        closes = np.array(["closes" in thinking_roles(text) for text in traces["text"][members]])
        finished = ~traces["truncated"].to_numpy(bool)[members]
        unmarked[members] &= closes.sum() > (finished & ~closes).sum()
    return unmarked
