"""A depth and a k: the choice of one codebook, by which runs are joined."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from cotgraph.errors import CotgraphError
from cotgraph.options import PAPER_DEPTH, PAPER_K
from cotgraph.runs.manifest import Codebook
from cotgraph.runs.stored import RunFolder


class DepthAndK(NamedTuple):
    depth: float
    k: int

    def __str__(self) -> str:
        return f"depth {self.depth:g}, k = {self.k}"

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["depth"] == self.depth) & (table["k"] == self.k)]


def main_setting(
    settings: Iterable[tuple[float, int]], depth: float | None = None, k: int | None = None
) -> DepthAndK:
    """Of those that fit, the one to show first: nearest the paper's depth, and then its k."""
    offered = [DepthAndK(*one) for one in settings]
    fitting = [one for one in offered if depth in (None, one.depth) and k in (None, one.k)]
    if not fitting:
        choices = "; ".join(map(str, offered)) or "what `cotgraph analyze` makes"
        raise CotgraphError(f"There is no such codebook. --depth and --k choose among: {choices}.")
    return min(fitting, key=lambda one: (abs(one.depth - PAPER_DEPTH), abs(one.k - PAPER_K)))


def chosen_codebook(run: RunFolder, depth: float | None = None, k: int | None = None) -> Codebook:
    """The run's codebook at the `main_setting` of those that fit."""
    codebooks = {(book.depth, book.k): book for book in run.analysis.codebooks}
    return codebooks[main_setting(codebooks, depth, k)]
