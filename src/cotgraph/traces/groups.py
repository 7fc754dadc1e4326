"""Each trace's group, which no two models share, and the question that pairs it with others."""

import logging
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby
from pathlib import Path
from statistics import fmean

import pandas as pd

from cotgraph.hashing import digest
from cotgraph.saving import natural_order
from cotgraph.traces.layouts import COLUMNS, COTGRAPH, ORIGIN_COLUMNS
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.records import Fields, as_name, spaced
from cotgraph.traces.rows import Row, RowReader
from cotgraph.traces.sources import Source
from cotgraph.wording import a_few

logger = logging.getLogger(__name__)

Traces = Sequence[Fields]
Ids = Sequence[str | None]
Fits = Callable[[Traces, Traces], bool]

_LOGGED_STEP = re.compile(r"completions_\d+")
# Not `epoch`, which in a harness is the attempt, nor `steps`, which is a count.
_PLAIN_GROUPING = re.compile(
    r"((global|train|training|rl|policy|base|model|checkpoint|ckpt) )?"
    r"(?P<word>step|checkpoint|ckpt|iteration|iter|model)( (name|id|path|number|num|name or path))?"
)
_LIKELY_GROUPING = re.compile(
    r"\b(condition|variant|arm|treatment|setting|method|mode|run|experiment|strategy|temperature"
    r"|effort|model|step|checkpoint)\b"
)
_MOST_GROUPS_SUGGESTED = 30
_ID_WORDS = {"id", "idx", "index", "uid", "uuid", "qid", "pid", "key", "number", "no"}
_PAIRS_CHECKED = 200


class Groups:
    """Names the groups. Those of the run `into`, and its `stored` names for files, are kept."""

    def __init__(
        self,
        readers: Sequence[RowReader],
        options: ReadOptions,
        stored: Mapping[str, str],
        into: Path | None,
    ) -> None:
        self._stored, self._into = stored, into
        files = [reader.source for reader in readers if not reader.source.run]
        self._names = _file_names(files, stored)
        self._field, self._prefix = "", ""
        self.by_source: dict[str, str] = {}
        """By source key, the group that is named after it."""
        is_alone = len(readers) == len(files) == 1 and files[0].key not in stored
        if is_alone and not options.group_field and not readers[0].mapping.seen["group"]:
            self._find_field(readers[0])

    def _find_field(self, reader: RowReader) -> None:
        """Take the field that plainly names a step, checkpoint or model, if just one varies."""
        found = {}
        for key in reader.first_keys:
            if plain := _PLAIN_GROUPING.fullmatch(spaced(key)):
                sizes = reader.values_of(key)
                if 1 < len(sizes) <= sizes.total() / 2:
                    found[key] = plain["word"], sorted(sizes.values())
        # A checkpoint's name and its step part the traces alike.
        if found and len({tuple(sizes) for _, sizes in found.values()}) == 1:
            self._field = min(found, key=lambda key: found[key][0] != "step")
            self._prefix = f"{found[self._field][0]}-"
            reader.summary.fields["group"] = self._field

    def assign(self, found: Mapping[RowReader, Traces]) -> None:
        """Give every trace its group.

        Another run's group, or a file, joins a group of the run only if it is the same: the file
        that the group came from, or mostly the same traces.
        """
        held: dict[str, list[Fields]] = {}

        def join(traces: Traces, names: Iterable[str], fits: Fits | None) -> str:
            name = next(n for n in names if n not in held or not fits or fits(held[n], traces))
            held.setdefault(name, []).extend(traces)
            for trace in traces:
                trace["group"] = name
            return name

        sources = [(reader.source, traces) for reader, traces in found.items()]
        runs = [(one.was_dropped, one.run, traces) for one, traces in sources if one.run]
        for was_dropped, folder, traces in sorted(runs, key=lambda r: (r[0], r[1] != self._into)):
            by_group = defaultdict(list)
            for trace in traces:
                by_group[trace["group"]].append(trace)
            for group, members in by_group.items():
                longer = _longer_names(group, (*folder.parts[1:], group))
                join(members, longer, _not_from_other_files if was_dropped else _mostly_the_same)

        claims = Counter(self._stored.values())
        for source, traces in (pair for pair in sources if not pair[0].run):
            for trace in traces if self._field else ():
                value = as_name(trace.get(self._field)) or ""
                trace["group"] = self._prefix + value if value.isdecimal() else value
            # A DataFrame's key is only its position, and so does not say that it is the same.
            is_known = source.origin and claims[self._stored.get(source.key, "")] == 1
            others = {name for key, name in self._names.items() if key != source.key}
            longer = _longer_names(self._names[source.key], source.name_parts)
            if unnamed := [trace for trace in traces if not trace["group"]]:
                free = (name for name in longer if name not in others)
                name = join(unnamed, free, None if is_known else _mostly_the_same)
                self._names[source.key] = name
                self.by_source |= {} if self._field else {source.key: name}


def in_numeric_order(rows: Sequence[Row]) -> list[Row]:
    """The rows, with a file's groups in order where their names differ only in a step's number."""
    ordered: list[Row] = []
    for reader, some in groupby((row for row in rows if row.traces), lambda row: row.reader):
        of_file = list(some)
        shapes = {re.sub(r"\d+$", "#", row.traces[0]["group"]) for row in of_file}
        if len(shapes) == 1 and not reader.source.run:
            of_file.sort(key=lambda row: natural_order(row.traces[0]["group"]))
        ordered += of_file
    return ordered


def suggest_grouping(traces: pd.DataFrame) -> None:
    """Name the columns that look like a grouping, where all the traces are in one group."""

    def looks_like_one(name: str) -> bool:
        sizes = traces[name].value_counts()
        if not 1 < len(sizes) <= min(_MOST_GROUPS_SUGGESTED, len(traces) / 2):
            return False
        if _LIKELY_GROUPING.search(spaced(name)):
            return True
        # Words that part the traces evenly, and are no property of the question.
        is_even = traces[name].dtype == "str" and sizes.min() >= 0.9 * sizes.max()
        return is_even and traces.groupby("question_id")[name].nunique().mean() > 1.5

    extras = (name for name in map(str, traces) if name not in COLUMNS + ORIGIN_COLUMNS)
    if traces["group"].nunique() == 1 and (names := list(filter(looks_like_one, extras))):
        values = a_few(map(str, traces[names[0]].dropna().unique()))
        others = f" So might {a_few(names[1:])}." if names[1:] else ""
        logger.warning(
            f"All the traces are in one group, but {names[0]} looks like a grouping ({values}). "
            f"To compare by it, add --group-field {shlex.quote(names[0])}.{others}"
        )


def _file_names(sources: Sequence[Source], stored: Mapping[str, str]) -> dict[str, str]:
    """By source key: the stem, with as many parent folders as it takes to tell two apart."""
    names: dict[str, str] = {}
    for source in sources:
        if source.key in stored and stored[source.key] not in names.values():
            names[source.key] = stored[source.key]
    for depth in range(1, max((len(source.name_parts) for source in sources), default=0) + 1):
        tried = {one: "/".join(one.name_parts[-depth:]) for one in sources if one.key not in names}
        uses = Counter([*tried.values(), *names.values()])
        unclear = {_series(one) for one, name in tried.items() if uses[name] > 1}
        names |= {one.key: name for one, name in tried.items() if _series(one) not in unclear}
    # What is left differs only in its ending.
    return {source.key: names.get(source.key, Path(source.name).name) for source in sources}


def _series(source: Source) -> object:
    """What the steps that TRL logs in one folder share. Named alike, they make one curve."""
    *folder, stem = source.name_parts
    return tuple(folder) if _LOGGED_STEP.fullmatch(stem) else source.key


def _mostly_the_same(first: Traces, second: Traces) -> bool:
    ours, theirs = ({(t["question"], t["text"]) for t in traces} for traces in (first, second))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _not_from_other_files(first: Traces, second: Traces) -> bool:
    ours, theirs = ({t.get("origin_file") for t in traces} - {None} for traces in (first, second))
    return not (ours and theirs and ours.isdisjoint(theirs))


def _longer_names(name: str, folders_and_stem: Sequence[str]) -> Iterator[str]:
    yield name
    for depth in range(2, len(folders_and_stem) + 1):
        yield "/".join(folders_and_stem[-depth:])
    yield from (f"{name}-{number}" for number in count(2))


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
