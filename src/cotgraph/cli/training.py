"""The command that fine-tunes."""

from pathlib import Path
from typing import Annotated

import cotgraph
from cotgraph.cli.parameters import FLAGS, AsJson, TraceFiles
from cotgraph.generation.options import GenerateOptions
from cotgraph.terminal import notice, show
from cotgraph.training.options import FinetuneOptions


def finetune(
    *files: TraceFiles,
    out: Path,
    options: Annotated[FinetuneOptions, FLAGS],
    as_json: AsJson = False,
) -> None:
    """Fine-tune a model on traces, and watch its reasoning change.

    Args:
        out: The folder for the model and its checkpoints. The same command resumes there.
    """
    from cotgraph.runs.folder import REPORT
    from cotgraph.training.callback import WATCHED_RUN
    from cotgraph.training.terminal import print_training

    log = cotgraph.finetune(*files, out=out, **options.given())
    if not log.empty:  # Of several processes, only the first has one.
        show(log, as_json, print_training)
        notice(f"Model: {out}")
        if options.watch:
            notice(f"Report: {out / WATCHED_RUN / REPORT}")


def generate(
    benchmark: str,
    /,
    *,
    out: Path,
    options: Annotated[GenerateOptions, FLAGS],
    as_json: AsJson = False,
) -> None:
    """Sample traces from a model, and grade them.

    Args:
        benchmark: gsm8k, math500, aime2024, strategyqa, logical-deduction, or a file of questions.
        out: A .jsonl file. If it has some of the traces already, only the rest are asked for.
    """
    from cotgraph.answers.grades import grade_counts

    show(grade_counts(cotgraph.generate(benchmark, out=out, **options.given())), as_json)
