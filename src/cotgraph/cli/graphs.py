"""`cotgraph graphs`: the autoencoder on any collection of graphs."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from cotgraph.cli.output import print_json, print_table, say
from cotgraph.ddgae.settings import Settings

app = App(name="graphs", help="Learn embeddings of any graphs, score them, and make new graphs.")

Collection = Annotated[
    Path, Parameter(help="A TU folder or zip, GraphML, node-link JSON Lines, or a folder of those.")
]
Model = Annotated[Path, Parameter(help="The folder that `graphs train` wrote.")]
Device = Annotated[str, Parameter(help="auto, cpu, cuda, cuda:N or mps.")]
Training = Annotated[Settings, Parameter(name="*")]

DEFAULTS = Settings()


@app.command(sort_key=1)
def train(collection: Collection, /, *, out: Path, settings: Training = DEFAULTS) -> None:
    """Train a model without class labels. After an interruption, run it again to resume.

    Parameters
    ----------
    out
        The folder to save the model in.
    """
    from cotgraph.workflows import graphs

    graphs.train(collection, out, settings)
    say(f"Saved the model in {out}")


@app.command(sort_key=2)
def embed(collection: Collection, /, *, model: Model, out: Path, device: Device = "auto") -> None:
    """Write a vector of 128 numbers for each graph, whether or not the model has seen it.

    Parameters
    ----------
    out
        A new .csv, .parquet or .npy file.
    """
    from cotgraph.workflows import graphs

    table = graphs.embed(collection, model, out, device)
    say(f"Wrote {len(table):,} embeddings to {out}")


@app.command(sort_key=3)
def evaluate(
    collection: Collection,
    /,
    *,
    seeds: int = 5,
    graph_label: str = "label",
    plot: Path | None = None,
    json: bool = False,
    settings: Training = DEFAULTS,
) -> None:
    """Score embeddings by classification, beside an untrained model and a histogram.

    Parameters
    ----------
    seeds
        How many times to train and cross-validate, counting up from --seed.
    graph_label
        The graph attribute that holds the class.
    plot
        A new .html file for a map of the first seed's embeddings.
    json
        Print the table as JSON.
    """
    from cotgraph.workflows import graphs

    scores = graphs.evaluate(collection, settings, seeds, graph_label, plot)
    if json:
        print_json(scores)
    else:
        cells = scores[["embedding", "accuracy", "std"]].round(1).astype(str).fillna("–")
        print_table(["embedding", "accuracy, %", "std over seeds"], cells.to_numpy())


@app.command(sort_key=4)
def sample(
    *,
    model: Model,
    out: Path,
    count: Annotated[int, Parameter(alias="-n")] = 100,
    seed: int = 0,
    device: Device = "auto",
) -> None:
    """Make new graphs like those that the model was trained on.

    Parameters
    ----------
    out
        A new .jsonl file, for node-link JSON Lines.
    count
        How many graphs to make.
    seed
        The same seed gives the same graphs.
    """
    from cotgraph.workflows import graphs

    made = graphs.sample(model, count, out, seed, device)
    say(f"Wrote {len(made):,} graphs to {out}")
