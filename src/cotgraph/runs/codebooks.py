"""A depth and a k: the choice of one codebook, by which runs are joined."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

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


def main_setting(settings: Iterable[tuple[float, int]]) -> DepthAndK:
    """The one to show first: nearest the paper's depth, and then its k."""

    def distance(setting: tuple[float, int]) -> tuple[float, int]:
        return abs(setting[0] - PAPER_DEPTH), abs(setting[1] - PAPER_K)

    return DepthAndK(*min(settings, key=distance))


def main_setting_of(table: pd.DataFrame) -> DepthAndK:
    return main_setting(zip(table["depth"], table["k"], strict=True))


def chosen_codebook(run: RunFolder, depth: float | None = None, k: int | None = None) -> Codebook:
    """The main one of those that fit."""
    fitting = {(book.depth, book.k): book for book in run.matching(depth=depth, k=k)}
    return fitting[main_setting(fitting)]
