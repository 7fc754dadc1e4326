"""From questions to a file of graded traces, asking only for those that it lacks."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from cotgraph.answers.grades import answer_and_gold, answers_of, judge
from cotgraph.answers.verifier import Verifier
from cotgraph.errors import CotgraphError
from cotgraph.generation.forcing import LOOPED, ForcedReply
from cotgraph.generation.journal import Journal
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import Attempt, Question, draw, read_questions
from cotgraph.generation.served import sample_from_server
from cotgraph.options import takes
from cotgraph.progress import progress_bar
from cotgraph.row_files import Row
from cotgraph.saving import FilePath, as_path, exclusive
from cotgraph.text.parts import ends_in_opener, join_reasoning
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import TraceStream, read_traces
from cotgraph.traces.replies import Reply, is_truncated
from cotgraph.traces.sources import Input

logger = logging.getLogger(__name__)

FAILURES_LISTED = 20
QUESTION_SHOWN = 70


@takes(GenerateOptions)
def generate(benchmark: Input, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Sample and grade traces for a benchmark or a file of questions, and return them.

    Each is added to `out` as it finishes, and a second call asks only for the missing ones.
    Traces whose gold answer has changed since are graded again.
    """
    options = GenerateOptions.check(keywords)
    questions = read_questions(benchmark, options.question_field, options.gold_field)
    path = as_path(out, "out")
    if path.suffix.lower() != ".jsonl":
        raise CotgraphError(
            f"{path}: traces are added line by line, so the name must end in .jsonl."
        )
    _, shortfall = fill_file(questions, path, options)
    if shortfall:
        raise CotgraphError(shortfall)
    return read_traces(path)


def fill_file(
    questions: Sequence[Question],
    path: Path,
    options: GenerateOptions,
    first_revision: str | None = None,
) -> tuple[list[Row], str | None]:
    """Add the traces that `options` ask for, and bring all grades in line with the questions.

    Returns the rows that were asked for, and a message that lists any which a server did not give.
    """
    drawn = draw(questions, options.limit, options.seed or 0)
    wanted = {(one.text, n): Attempt(one, n) for one in drawn for n in range(options.samples)}
    with exclusive(path.with_name(f".{path.name}.lock"), path), closing(Verifier()) as verifier:
        journal = Journal(path, options, first_revision)
        done = set(map(_key, journal.rows))
        missing = [attempt for key, attempt in wanted.items() if key not in done]
        if there := len(wanted) - len(missing):
            logger.info(f"{path}: {there:,} traces are there already; {len(missing):,} to go.")
        failures = _sample(missing, options, journal, verifier) if missing else {}
        if journal.rows:
            _sort(journal, questions)
            _grade_again(journal, questions, verifier)
    rows = [row for row in journal.rows if _key(row) in wanted]
    return rows, _shortfall(failures, len(wanted), path) if failures else None


def trace_row(attempt: Attempt, reply: Reply, prompt: str | None) -> Row:
    return {
        "question": attempt.question.text,
        "gold": attempt.question.gold,
        "sample": attempt.sample,
        "reasoning": reply.reasoning or None,
        "text": reply.answer,
        "finish_reason": reply.finish_reason,
        "rendered_prompt": prompt,
    }


def _key(row: Row) -> tuple[str, int]:
    return row["question"], row["sample"]


def _sample(
    attempts: Sequence[Attempt], options: GenerateOptions, journal: Journal, verifier: Verifier
) -> dict[Attempt, str]:
    """Add a row for each attempt that succeeds, and return why each of the others failed."""
    failures: dict[Attempt, str] = {}
    before = len(journal.rows)

    def keep(
        attempt: Attempt, reply: Reply, prompt: str | None, rejected: Sequence[str] = ()
    ) -> None:
        if reply.failure:
            failures[attempt] = reply.failure
            return
        row = trace_row(attempt, reply, prompt)
        if rejected:  # A row must not claim a setting that was not used.
            row |= dict.fromkeys(rejected) | {"rejected_fields": " ".join(rejected)}
        if options.reply_after_loop:
            row["forced_reply"] = isinstance(reply, ForcedReply)
        journal.add(row | _grade(attempt.question, reply, prompt, verifier))

    with progress_bar("Generating", len(attempts), "traces") as advance:
        if options.base_url:
            for sampled in sample_from_server(attempts, options):
                keep(*sampled)
                advance()
        else:
            from cotgraph.generation.local import load_for_sampling, sample_locally

            sample_locally(*load_for_sampling(options), attempts, options, keep, advance)
    if options.watches_loops:
        new = journal.rows[before:]
        looped = sum(row.get("forced_reply") or row["finish_reason"] == LOOPED for row in new)
        logger.info(f"{looped:,} of {len(new):,} new traces were stopped in a loop.")
    return failures


def _grade(question: Question, reply: Reply, prompt: str | None, verifier: Verifier) -> Row:
    truncated = is_truncated(reply.finish_reason)
    text = join_reasoning(reply.reasoning, reply.answer, truncated=truncated)
    thinks = ends_in_opener(prompt or "")
    return judge(*answer_and_gold(text, question.text, question.gold, truncated, thinks), verifier)


def _sort(journal: Journal, questions: Sequence[Question]) -> None:
    """Replies come in any order, but `--limit` should take the same questions of every file."""
    places = {question.text: place for place, question in enumerate(questions)}

    def place_of(row: Row) -> tuple[int, int]:
        return places.get(row["question"], len(places)), row["sample"]

    journal.rewrite(sorted(journal.rows, key=place_of))


def _grade_again(journal: Journal, questions: Sequence[Question], verifier: Verifier) -> None:
    """Grade the rows whose gold was corrected, or in which `grade` would find another answer.

    That can differ, since only the whole file shows whether a server's template opens the thinking.
    """
    golds = {question.text: question.gold for question in questions}
    rows = [row | {"gold": golds.get(row["question"]) or row.get("gold")} for row in journal.rows]
    traces = pd.DataFrame(
        row.traces[0] for row in TraceStream([journal.path], ReadOptions()).rows()
    )
    given = pd.Series([row["gold"] for row in rows])
    answers = answers_of(traces.assign(gold=given), never_left_thinking(traces))
    corrected = 0
    for row, stored, (answer, gold) in zip(rows, journal.rows, answers, strict=True):
        corrected += row["gold"] != stored.get("gold")
        if (row["gold"], answer) != (stored.get("gold"), stored.get("final_answer")):
            row.update(judge(answer, gold, verifier))
    if corrected:
        logger.info(f"{journal.path}: {corrected:,} traces have a new gold, and were graded again.")
    journal.rewrite(rows)


def _shortfall(failures: Mapping[Attempt, str], wanted: int, path: Path) -> str:
    counts = Counter(attempt.question for attempt in failures)
    reasons = {attempt.question: reason for attempt, reason in failures.items()}
    lines = [
        f"  {count} at “{' '.join(question.text.split()):.{QUESTION_SHOWN}}”: {reasons[question]}"
        for question, count in counts.most_common(FAILURES_LISTED)
    ]
    if more := len(counts) - len(lines):
        lines.append(f"  and those at {more:,} more questions")
    opening = f"{len(failures):,} of {wanted:,} traces are still missing:"
    remedy = f"The rest are in {path}, and the same command asks only for these."
    return "\n".join([opening, *lines, remedy])
