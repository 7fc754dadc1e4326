"""From questions to a file of graded traces, asking only for those that it lacks."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from cotgraph.answers.grades import answer_and_gold, answers_of, judge
from cotgraph.answers.verifier import Verifier
from cotgraph.errors import CotgraphError
from cotgraph.generation.forcing import LOOPED, ForcedReply
from cotgraph.generation.journal import Journal, open_journal, recorded_settings
from cotgraph.generation.options import GenerateOptions
from cotgraph.generation.questions import Attempt, Question, attempts_at, prompt_for, read_questions
from cotgraph.generation.served import ServedModel
from cotgraph.options import LoadOptions, takes
from cotgraph.progress import Advance, progress_bar
from cotgraph.row_files import Row
from cotgraph.saving import FilePath, as_path
from cotgraph.text.parts import ends_in_opener, join_reasoning
from cotgraph.traces.cutoffs import never_left_thinking
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import TraceStream, read_traces
from cotgraph.traces.replies import Reply, is_truncated
from cotgraph.traces.sources import Input

logger = logging.getLogger(__name__)

FAILURES_LISTED = 20
QUESTION_SHOWN = 70

OnReply = Callable[[Attempt, Reply, str | None], None]


class Filled(NamedTuple):
    rows: list[Row]
    """Those that were asked for. The file may hold more."""
    shortfall: str | None
    """A message that lists the traces which a server failed to give."""


@takes(GenerateOptions)
def generate(benchmark: Input, *, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Sample and grade traces for a benchmark or a file of questions, and return them.

    Each is added to `out` as it finishes, and a second call asks only for the missing ones.
    Traces whose gold answer has changed since are graded again.
    """
    options = GenerateOptions.check(keywords)
    questions = read_questions(benchmark, options.question_field, options.gold_field)
    path = as_path(out, "out")
    if shortfall := fill_file(questions, path, options).shortfall:
        raise CotgraphError(shortfall)
    return read_traces(path)


def fill_file(
    questions: Sequence[Question],
    path: Path,
    options: GenerateOptions,
    first_revision: str | None = None,
) -> Filled:
    """Add the traces that `options` ask for, and bring all grades in line with the questions."""
    wanted = {(one.question.text, one.sample): one for one in attempts_at(questions, options)}
    with (
        open_journal(path, recorded_settings(options), first_revision) as journal,
        closing(Verifier()) as verifier,
    ):
        done = set(map(_key, journal.rows))
        missing = [attempt for key, attempt in wanted.items() if key not in done]
        if there := len(wanted) - len(missing):
            logger.info(f"{path}: {there:,} traces are there already; {len(missing):,} to go.")
        failures = _sample(missing, options, journal, verifier) if missing else {}
        if journal.rows:
            _sort(journal, questions)
            _grade_again(journal, questions, verifier)
    rows = [row for row in journal.rows if _key(row) in wanted]
    return Filled(rows, _shortfall(failures, len(wanted), path) if failures else None)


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
    served, before = ServedModel(options) if options.base_url else None, len(journal.rows)

    def keep(attempt: Attempt, reply: Reply, prompt: str | None) -> None:
        if reply.failure:
            failures[attempt] = reply.failure
            return
        row = trace_row(attempt, reply, prompt) | (served.corrections() if served else {})
        if options.reply_after_loop:
            row["forced_reply"] = isinstance(reply, ForcedReply)
        journal.add(row | _grade(attempt.question, reply, prompt, verifier))

    with progress_bar("Generating", len(attempts), "traces") as advance:
        if served:
            for attempt, reply in served.sample(attempts):
                keep(attempt, reply, served.prompt_of(attempt))
                advance()
        else:
            _sample_from_local_model(attempts, options, keep, advance)
    if options.watches_loops:
        new = journal.rows[before:]
        looped = sum(row.get("forced_reply") or row["finish_reason"] == LOOPED for row in new)
        logger.info(f"{looped:,} of {len(new):,} new traces were stopped in a loop.")
    return failures


def _sample_from_local_model(
    attempts: Sequence[Attempt], options: GenerateOptions, keep: OnReply, advance: Advance
) -> None:
    if options.extra_body:
        raise CotgraphError("--extra-body is for a server. Name one with --base-url.")
    from cotgraph.generation.local import sample_locally
    from cotgraph.models.loading import load_model
    from cotgraph.models.templates import has_thinking_switch

    model, tokenizer = load_model(options.model, **options.share_of(LoadOptions))
    if options.prompt_style == "chat" and not tokenizer.chat_template:
        raise CotgraphError(f"{options.model} has no chat template. Use --prompt-style plain.")
    chat = options.prompt_style != "plain" and bool(tokenizer.chat_template)
    if options.thinking and not (chat and has_thinking_switch(tokenizer)):
        raise CotgraphError(
            f"The prompt of {options.model} has no switch for thinking. Leave --thinking out."
        )
    logger.info(f"Prompting {options.model} with {'its chat template' if chat else 'plain text'}.")
    prompts = {attempt: prompt_for(attempt.question, chat=chat) for attempt in attempts}
    sample_locally(model, tokenizer, prompts, chat, options, keep, advance)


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
