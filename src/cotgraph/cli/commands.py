"""Each command calls one function of the library, and prints its result.

They reach it through `cotgraph.<name>` or import it inside their bodies, so that `--help` loads
neither torch nor pandas.
"""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cotgraph
from cotgraph.comparison.options import CompareOptions
from cotgraph.embedding.options import EmbedOptions
from cotgraph.errors import CotgraphError
from cotgraph.generation.options import GenerateOptions
from cotgraph.nodes.options import LabelOptions
from cotgraph.options import Options
from cotgraph.prediction.options import PredictOptions
from cotgraph.questions.options import QuestionsOptions
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.scoring.options import ScoreOptions
from cotgraph.selection.options import ExportOptions, SelectOptions
from cotgraph.terminal import notice, say, show
from cotgraph.traces.options import ReadOptions, StepOptions
from cotgraph.training.options import FinetuneOptions

# Each field of any Options class becomes a flag of its own.
Parameter(name="*")(Options)

AsJson = Annotated[bool, Parameter(name="--json", help="Print the table as JSON.")]
N = Parameter(name="-n")
TraceFiles = Annotated[
    str, Parameter(help="Trace files, folders of them, runs, or Hugging Face data set ids.")
]


def demo(*, out: Path = Path("runs/demo"), as_json: AsJson = False) -> None:
    """Analyze the bundled sample traces.

    Args:
        out: The run's folder.
    """
    from cotgraph.analysis.demo import DEMO_K, samples_for

    notice("The sample traces are model-written illustrations, not findings.")
    _analyze(samples_for(out), out, AnalyzeOptions(k=[DEMO_K]), as_json)


def compare(
    *sources: TraceFiles, options: CompareOptions = CompareOptions(), as_json: AsJson = False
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


def analyze(
    *files: TraceFiles,
    out: Path,
    options: AnalyzeOptions = AnalyzeOptions(),
    as_json: AsJson = False,
) -> None:
    """Compare traces by their text, then by their graphs, and write a report.

    Args:
        out: The run's folder. A run that is there keeps its vectors, and the options left out.
    """
    _analyze(files, out, options, as_json)


def _analyze(
    files: Sequence[str | Path], out: Path, options: AnalyzeOptions, as_json: bool
) -> None:
    from cotgraph.analysis.analyze import analyze_and_tell
    from cotgraph.comparison.terminal import print_stage

    if as_json:
        run = analyze_and_tell(files, out, options)
        show(run.summary(), as_json)
    else:
        run = analyze_and_tell(files, out, options, print_stage)
    (notice if as_json else say)(f"Report: {run.report}", "bold")


def report(
    *sources: TraceFiles, out: Path | None = None, options: CompareOptions = CompareOptions()
) -> None:
    """Write the report of trace files, with no model, or of one or more runs.

    Args:
        out: The HTML file. By default report.html, in the run if there is one, or else here.
    """
    say(f"Report: {cotgraph.report(*sources, out=out, **options.given())}")


def read(
    *files: TraceFiles,
    out: Path | None = None,
    options: StepOptions = StepOptions(),
    as_json: AsJson = False,
) -> None:
    """Show how trace files are understood.

    Args:
        out: Also write the traces, with plain fields, to this new file.
    """
    from cotgraph.traces.terminal import print_sources

    show(cotgraph.read(*files, out=out, **options.given()), as_json, print_sources)


def questions(
    *files: TraceFiles, options: QuestionsOptions = QuestionsOptions(), as_json: AsJson = False
) -> None:
    """Show which questions got worse, and where a wrong attempt leaves the right ones."""
    from cotgraph.questions.table import open_questions
    from cotgraph.questions.terminal import print_questions

    if as_json:
        show(cotgraph.by_question(*files, **options.given()), as_json)
    else:
        print_questions(open_questions(files, options))


def score(
    *files: TraceFiles,
    run: Path | None = None,
    out: Path | None = None,
    rejected: Path | None = None,
    options: ScoreOptions = ScoreOptions(),
    as_json: AsJson = False,
) -> None:
    """Measure traces with no model, and filter them.

    Args:
        run: Add the graph metrics, with this run's observer and codebook.
        out: A new .jsonl, .json, .parquet, .csv or .tsv file, for your rows that meet --where,
            with their scores.
        rejected: Another, for the rows that do not.
    """
    from cotgraph.scoring.score import Totals, stream_scores
    from cotgraph.scoring.terminal import print_as_one_array, print_totals

    totals = Totals()
    tables = stream_scores(files, options, totals, run, out, rejected)
    if as_json:
        print_as_one_array(tables)
        for condition, count in totals.conditions["removed"].items():
            notice(f"Removed by `{condition}`: {count:,}")
    else:
        deque(tables, maxlen=0)
        print_totals(totals)
    if written := [str(path) for path in (out, rejected) if path]:
        notice(f"Wrote {' and '.join(written)}")


def embed(run: Path, /, *, options: EmbedOptions = EmbedOptions(), as_json: AsJson = False) -> None:
    """Learn an embedding of each trace's graph, and add a map of the traces to the report.

    Args:
        run: A run with a shared codebook.
    """
    from cotgraph.embedding.terminal import print_unusual

    show(cotgraph.embed(run, **options.given()), as_json, print_unusual)
    notice(f"Report: {cotgraph.open_run(run).report}")


def label(run: Path, /, *, options: LabelOptions, as_json: AsJson = False) -> None:
    """Have a language model give each node a theme.

    Args:
        run: The run whose nodes to label.
    """
    show(cotgraph.label(run, **options.given()), as_json)


def export(run: Path, /, *, out: Path, options: ExportOptions = ExportOptions()) -> None:
    """Write a run's graphs, with their metrics, for other tools.

    Args:
        run: The run whose graphs to write.
        out: A new .graphml, .gexf or .jsonl (node-link) file.
    """
    notice(f"Wrote {len(cotgraph.export(run, out=out, **options.given())):,} graphs to {out}")


def predict(
    run: Path, /, *, options: PredictOptions = PredictOptions(), as_json: AsJson = False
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


def grade(
    *files: TraceFiles,
    out: Path | None = None,
    options: ReadOptions = ReadOptions(),
    as_json: AsJson = False,
) -> None:
    """Grade traces against their gold answers.

    Args:
        out: Write your rows, with their grades, to this new file.
    """
    from cotgraph.answers.grades import grade_counts

    show(grade_counts(cotgraph.grade(*files, out=out, **options.given())), as_json)
    notice(f"Graded traces: {out}" if out else "Nothing was saved. --out keeps the graded traces.")


def select(
    *files: TraceFiles,
    n: Annotated[int | None, N] = None,
    out: Path,
    options: SelectOptions = SelectOptions(),
    as_json: AsJson = False,
) -> None:
    """Pick traces to fine-tune on.

    Args:
        n: How many. By default, all that pass the filters.
        out: A new .jsonl file, in chat format.
    """
    from cotgraph.selection.terminal import print_choices

    show(cotgraph.select(list(files), n, out=out, **options.given()), as_json, print_choices)
    notice(f"Wrote {out}")


def finetune(
    *files: TraceFiles, out: Path, options: FinetuneOptions, as_json: AsJson = False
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
    benchmark: str, /, *, out: Path, options: GenerateOptions, as_json: AsJson = False
) -> None:
    """Sample traces from a model, and grade them.

    Args:
        benchmark: gsm8k, math500, aime2024, strategyqa, logical-deduction, or a file of questions.
        out: A .jsonl file. If it has some of the traces already, only the rest are asked for.
    """
    from cotgraph.answers.grades import grade_counts

    show(grade_counts(cotgraph.generate(benchmark, out=out, **options.given())), as_json)


def study(
    file: Path, /, *, out: Path | None = None, dry_run: bool = False, as_json: AsJson = False
) -> None:
    """Generate, grade, analyze and compare a grid of models and benchmarks.

    Args:
        file: The study, in TOML.
        out: The study's folder. Work that is finished there is not done again.
        dry_run: Only check the file, and list the work.
    """
    from cotgraph.runs.folder import REPORT
    from cotgraph.studies.terminal import print_study

    table = cotgraph.study(file, out=out, dry_run=dry_run)
    if out and not dry_run:
        show(table, as_json, print_study)
        notice(f"Report: {out / REPORT}")
    else:
        show(table, as_json)
