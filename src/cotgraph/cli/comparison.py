"""The command that compares groups."""

from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, RunFolders
from cotgraph.comparison.options import CompareOptions
from cotgraph.terminal import show


def compare(
    *runs: RunFolders,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how groups differ, and whether it is more than length."""
    from cotgraph.comparison.compare import open_and_compare
    from cotgraph.comparison.differences import compare_parts
    from cotgraph.comparison.terminal import print_comparison

    if as_json:
        show(cotgraph.compare(*runs, **options.given()), as_json)
    else:
        print_comparison(*open_and_compare(runs, options, compare_parts))
