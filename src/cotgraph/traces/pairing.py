"""Which traces answer the same question: those with one prompt, or else with one id."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean

from cotgraph.hashing import digest
from cotgraph.traces.layouts import COTGRAPH
from cotgraph.traces.records import Fields, as_name, spaced
from cotgraph.traces.rows import Row

logger = logging.getLogger(__name__)

Ids = Sequence[str | None]

_ID_WORDS = {"id", "idx", "index", "uid", "uuid", "qid", "pid", "key", "number", "no"}
_PAIRS_CHECKED = 200


def assign_question_ids(rows: Sequence[Row], id_field: str | None) -> Ids:
    """Give each trace its `question_id`, and return the ids that the rows themselves gave."""
    given = []
    for row in rows:
        # A stored id may have paired two prompts, so it stays.
        is_stored = row.reader.mapping.layout is COTGRAPH and id_field != "none"
        for trace in row.traces:
            given.append(row_id := trace["question_id"])
            if not (row_id and (id_field or is_stored)):
                words = " ".join(unicodedata.normalize("NFC", trace["question"]).split())
                trace["question_id"] = digest(words) if words else row_id or f"row-{row.number}"
    return given


def pair_by_id(rows: Sequence[Row], given_ids: Ids) -> None:
    """Where the groups' prompts differ and a field pairs them, make that the `question_id`."""
    traces = [trace for row in rows for trace in row.traces]
    groups = [trace["group"] for trace in traces]
    by_prompt = [trace["question_id"] for trace in traces]
    unpaired = _unpaired(groups, by_prompt)
    if len(set(groups)) < 2 or unpaired <= 0.1:
        return
    names = dict.fromkeys(chain.from_iterable(traces))
    candidates = {
        name: [as_name(trace.get(name)) for trace in traces]
        for name in names
        if name not in ("question_id", "trace_id") and spaced(name).rpartition(" ")[2] in _ID_WORDS
    }
    for name in rows[0].reader.mapping.seen["id"][:1]:
        candidates = {name: list(given_ids)} | candidates
    questions = len(set(zip(groups, by_prompt, strict=True)))
    for name, ids in candidates.items():
        # A row's number would part the attempts at a question, and a sample's would join several.
        fits = all(ids) and 0.8 < len(set(zip(groups, ids, strict=True))) / questions < 1.25
        if fits and _unpaired(groups, ids) < unpaired / 2 and _names_the_question(traces, ids):
            logger.info(f"The groups' prompts differ, so their traces are paired by {name}.")
            for trace, question_id in zip(traces, ids, strict=True):
                trace["question_id"] = question_id
            return


def _unpaired(groups: Sequence[str], ids: Ids) -> float:
    """The share of traces whose id is in no other group."""
    askers = Counter(one for _, one in set(zip(groups, ids, strict=True)))
    return sum(askers[one] == 1 for one in ids) / max(len(ids), 1)


def _names_the_question(traces: Sequence[Fields], ids: Ids) -> bool:
    """Whether one id is one question. Two benchmarks may both count theirs from 0."""
    prompts: dict[str | None, dict[str, Fields]] = {}
    for trace, one in zip(traces, ids, strict=True):
        prompts.setdefault(one, {})[trace["question_id"]] = trace
    pairs = [list(some.values())[:2] for some in prompts.values() if len(some) > 1][:_PAIRS_CHECKED]
    if len(pairs) < 2:
        return False
    golds = [(a["gold"], b["gold"]) for a, b in pairs]
    if len(set(golds)) > 1 and fmean(a is not None and a == b for a, b in golds) >= 0.9:
        return True  # As for a translation, which shares no word.
    words = [[set(re.findall(r"\w+", t["question"].lower())) for t in pair] for pair in pairs]
    beside = zip(words, [*words[1:], words[0]], strict=True)
    return fmean(len(a & b) > len(a & unrelated) for (a, b), (_, unrelated) in beside) >= 0.8
