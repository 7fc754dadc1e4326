"""The commands for people who train models."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cotgraph
from cotgraph.cli.output import notice, show
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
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
    from cotgraph.cli.printers.digests import print_unusual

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
    from cotgraph.cli.printers.digests import print_best
    from cotgraph.cli.printers.prediction import print_prediction

    table = cotgraph.predict(run, **options.given())
    show(table, as_json, print_best if options.predictor else print_prediction)
    if options.save:
        notice(f"Predictor: {options.save}")


def select(
    run: Path,
    /,
    *,
    n: Annotated[int, Parameter(name="-n")],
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
    from cotgraph.cli.printers.digests import print_choices

    show(cotgraph.select(run, n, out=out, **options.given()), as_json, print_choices)
    notice(f"Wrote {n:,} examples, chosen by {options.by}, to {out}")


def finetune(
    *files: TraceFiles,
    out: Path,
    options: Annotated[FinetuneOptions, FLAGS],
    as_json: AsJson = False,
) -> None:
    """Fine-tune a model on traces, and watch its reasoning graphs change.

    Args:
        out: The folder for the model and its checkpoints. The same command resumes there.
    """
    from cotgraph.cli.printers.digests import print_training
    from cotgraph.runs.folder import REPORT
    from cotgraph.training.callback import WATCHED_RUN

    log = cotgraph.finetune(*files, out=out, **options.given())
    if not log.empty:  # Of several processes, only the first has one.
        show(log, as_json, print_training)
        notice(f"Model: {out}")
        if options.watch:
            notice(f"Report: {out / WATCHED_RUN / REPORT}")


COMMANDS = (embed, predict, select, finetune)
