"""An analysis for the terminal: the text's answer at once, and the graphs' when they are done."""

from cotgraph.comparison.result import Comparison
from cotgraph.comparison.terminal import print_comparison, print_graphs


def print_stage(comparison: Comparison) -> None:
    if comparison.trace_set.runs:
        print_graphs(comparison)
    else:
        print_comparison(comparison)
