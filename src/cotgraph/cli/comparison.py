"""The command that compares groups."""

from typing import Annotated

from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.comparison.options import CompareOptions
from cotgraph.errors import CotgraphError


def compare(
    *sources: TraceFiles,
    options: Annotated[CompareOptions, FLAGS] = CompareOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how groups differ: in accuracy, in what they say, and in their metrics."""
    from cotgraph.comparison.compare import open_comparison, with_contrasts
    from cotgraph.comparison.terminal import print_comparison, print_json

    comparison = open_comparison(sources, options)
    if as_json:
        print_json(with_contrasts(comparison))
    elif comparison.why_not and not comparison.series:
        raise CotgraphError(comparison.why_not)
    else:
        print_comparison(comparison)
