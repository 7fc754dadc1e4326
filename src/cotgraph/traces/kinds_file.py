"""A user's own kinds, from a table of sentences with the columns `text` and `kind`."""

import logging
import re
import unicodedata
from collections import Counter

from cotgraph.errors import CotgraphError
from cotgraph.saving import FilePath
from cotgraph.text.kinds import KindClassifier
from cotgraph.text.kinds.fitting import Example, cross_validated_agreement, fit_examples
from cotgraph.traces.records import as_text, find
from cotgraph.traces.sources import find_sources

logger = logging.getLogger(__name__)

MOST_KINDS = 50
MOST_ROWS = 50_000
FEWEST_EXAMPLES = 2
# With `_share` after them, these name other metrics already.
_TAKEN = ("repeated", "after_answer", "after_check")


def fit_kinds_file(path: FilePath) -> KindClassifier:
    """Fit a classifier to the file's rows, and log how well it agrees with held-out ones."""
    rows = _read_rows(path)
    counts = Counter(kind for _, kind in rows)
    if not 2 <= len(counts) <= MOST_KINDS:
        raise CotgraphError(f"{path} has {len(counts)} kinds. Give from 2 to {MOST_KINDS}.")
    if rare := [kind for kind, count in counts.items() if count < FEWEST_EXAMPLES]:
        raise CotgraphError(
            f"{path}: the kind {rare[0]} has one example. Check its spelling, or add more: "
            "twenty for each kind is a fair start."
        )
    kinds, examples = list(counts), [Example("", [text], [kind]) for text, kind in rows]
    agreement, kappa = cross_validated_agreement(examples, kinds)
    logger.info(
        f"Fitted {len(kinds)} kinds to {len(rows):,} sentences. Cross-validated agreement: "
        f"{agreement:.0%} (Cohen's kappa {kappa:.2f})."
    )
    return fit_examples(examples, kinds)


def _read_rows(path: FilePath) -> list[tuple[str, str]]:
    """Each sentence and its kind, once: a copy in another fold would flatter the agreement."""
    rows: list[tuple[str, str]] = []
    for source in find_sources(path):
        for record in source.records(("text", "kind")):
            place = f"{source.name}, {record.place}"
            if record.fault:
                raise CotgraphError(f"{place}: {record.fault}. Mend the row.")
            text, kind = ((as_text(find(record.fields, n)) or "").strip() for n in ("text", "kind"))
            if not (text and kind):
                raise CotgraphError(
                    f"{place} has no {'kind' if text else 'text'}. Each row needs a sentence "
                    "under `text`, and its kind under `kind`."
                )
            if len(rows) == MOST_ROWS:
                raise CotgraphError(f"{path} has over {MOST_ROWS:,} rows. Give a sample of them.")
            rows.append(
                (unicodedata.normalize("NFC", " ".join(text.split())), _column_safe(kind, place))
            )
    return list(dict.fromkeys(rows))


def _column_safe(kind: str, place: str) -> str:
    """One spelling of `Self check` and `self-check`, fit for a column and a filter expression."""
    name = re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", kind).lower())
    if not name.isidentifier() or name.startswith("_") or len(name) > 40 or name in _TAKEN:
        raise CotgraphError(
            f"{place}: {kind[:50]!r} cannot name a kind. Use up to 40 letters, digits and spaces, "
            f"starting with a letter, and neither {' nor '.join(_TAKEN)}."
        )
    return name
