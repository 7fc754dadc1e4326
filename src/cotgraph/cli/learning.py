"""The commands for people who train models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cotgraph
from cotgraph.cli import tables
from cotgraph.cli.output import notice, print_json
from cotgraph.cli.parameters import FLAGS, AsJson
from cotgraph.options import EmbedOptions, FinetuneOptions, PredictOptions, SelectOptions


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
    traces = cotgraph.embed(run, **options.given())
    (print_json if as_json else tables.print_unusual)(traces)
    notice(f"Report: {run / 'report.html'}")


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
    table = cotgraph.predict(run, **options.given())
    (
        print_json
        if as_json
        else tables.print_frame
        if options.predictor
        else tables.print_prediction
    )(table)


def select(
    run: Path,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "--n"])],
    out: Path,
    options: Annotated[SelectOptions, FLAGS] = SelectOptions(),
    as_json: AsJson = False,
) -> None:
    """Pick traces to fine-tune on.

    Args:
        run: The run to pick from.
        n: How many.
        out: A new .jsonl file, in chat format.
    """
    choices = cotgraph.select(run, n, out=out, **options.given())
    (print_json if as_json else tables.print_choices)(choices)


def finetune(
    *files: str, out: Path, options: Annotated[FinetuneOptions, FLAGS], as_json: AsJson = False
) -> None:
    """Fine-tune a model on traces, and watch its reasoning graphs change.

    Args:
        files: Trace files, or Hugging Face data set ids such as simplescaling/s1K.
        out: The folder for the model and its checkpoints. The same command resumes there.
    """
    log = cotgraph.finetune(*files, out=out, **options.given())
    (print_json if as_json else tables.print_training)(log)
    notice(
        f"Model: {out}"
        + (f"\nReport: {out / 'reasoning' / 'report.html'}" if options.watch else "")
    )


COMMANDS = (embed, predict, select, finetune)
