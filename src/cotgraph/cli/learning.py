"""The commands that learn from a run's graphs."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson
from cotgraph.embedding.options import EmbedOptions
from cotgraph.prediction.options import PredictOptions
from cotgraph.terminal import notice, show


def embed(
    run: Path,
    /,
    *,
    options: Annotated[EmbedOptions, FLAGS] = EmbedOptions(),
    as_json: AsJson = False,
) -> None:
    """Learn an embedding of each trace's graph, and add a map of the traces to the report.

    Args:
        run: A run with a shared codebook.
    """
    from cotgraph.embedding.terminal import print_unusual

    show(cotgraph.embed(run, **options.given()), as_json, print_unusual)
    notice(f"Report: {cotgraph.open_run(run).report}")


def predict(
    run: Path,
    /,
    *,
    options: Annotated[PredictOptions, FLAGS] = PredictOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how well correctness can be predicted, and choose the best of several traces.

    Args:
        run: A run with labelled traces or, with --predictor, any run on its codebook.
    """
    from cotgraph.prediction.terminal import print_best, print_prediction

    table = cotgraph.predict(run, **options.given())
    show(table, as_json, print_best if options.predictor else print_prediction)
    if options.save:
        notice(f"Predictor: {options.save}")
