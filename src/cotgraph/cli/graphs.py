"""`cotgraph graphs`: the autoencoder on any collection of graphs."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cotgraph.cli.commands import AsJson, N
from cotgraph.ddgae.options import (
    GraphEmbedOptions,
    GraphEvaluateOptions,
    GraphNeighbourOptions,
    GraphSampleOptions,
    GraphTrainOptions,
)
from cotgraph.terminal import notice, show

Collection = Annotated[Path, Parameter(help="A file, folder or zip of graphs, in most formats.")]
Model = Annotated[Path, Parameter(help="The folder that `graphs train` wrote.")]


def train(
    collection: Collection, /, *, out: Path, options: GraphTrainOptions = GraphTrainOptions()
) -> None:
    """Train a model without class labels.

    Args:
        out: The folder to save the model in. After an interruption, the same command resumes.
    """
    from cotgraph import graphs

    graphs.train(collection, out, options)
    notice(f"Model: {out}")


def embed(
    collection: Collection,
    /,
    *,
    model: Model,
    out: Path,
    options: GraphEmbedOptions = GraphEmbedOptions(),
) -> None:
    """Write a vector of 128 numbers for each graph, whether or not the model has seen it.

    Args:
        out: A new .npy file, or a table: .csv, .tsv, .parquet, .jsonl or .json.
    """
    from cotgraph import graphs

    graphs.embed(collection, model, out, options)
    notice(f"Embeddings: {out}")
    if options.plot:
        notice(f"Map: {options.plot}")


def neighbours(
    collection: Collection,
    /,
    *,
    model: Model,
    n: Annotated[int, N] = 5,
    options: GraphNeighbourOptions = GraphNeighbourOptions(),
    as_json: AsJson = False,
) -> None:
    """List the graphs of a collection that are most like a given one.

    Args:
        n: How many for each graph.
    """
    from cotgraph import graphs
    from cotgraph.ddgae.terminal import print_neighbours

    show(graphs.neighbours(collection, model, n, options), as_json, print_neighbours)


def evaluate(
    collection: Collection,
    /,
    *,
    options: GraphEvaluateOptions = GraphEvaluateOptions(),
    as_json: AsJson = False,
) -> None:
    """Score embeddings by classification, beside an untrained model and two kinds of counts."""
    from cotgraph import graphs
    from cotgraph.ddgae.terminal import print_accuracies

    show(graphs.evaluate_graphs(collection, **options.given()), as_json, print_accuracies)
    if options.plot:
        notice(f"Map: {options.plot}")


def sample(
    *,
    model: Model,
    out: Path,
    n: Annotated[int, N] = 100,
    options: GraphSampleOptions = GraphSampleOptions(),
) -> None:
    """Make new graphs like those that the model was trained on.

    Args:
        out: A new .jsonl file, for node-link JSON Lines.
        n: How many.
    """
    from cotgraph import graphs

    graphs.sample(model, n, out, options)
    notice(f"Graphs: {out}")
