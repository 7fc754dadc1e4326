"""Watching a model's reasoning while it trains."""

import logging
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from traceback import walk_stack
from typing import Any

import pandas as pd
import torch
from accelerate.utils import wait_for_everyone
from transformers import Trainer, TrainerCallback

from cotgraph.analysis.analyze import analyze
from cotgraph.errors import CotgraphError
from cotgraph.generation.generate import trace_row
from cotgraph.generation.local import sample_locally
from cotgraph.generation.options import SamplingOptions
from cotgraph.generation.questions import Attempt, Question, draw, read_questions
from cotgraph.options import TrustOptions, takes
from cotgraph.progress import progress_bar
from cotgraph.row_files import write_rows
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.manifest import write_manifest
from cotgraph.runs.stored import open_with_shared_codebook
from cotgraph.saving import FilePath, as_path
from cotgraph.scoring.completions import opens_thinking, read_completion, score_completions
from cotgraph.scoring.scorer import Scorer
from cotgraph.traces.records import Fields
from cotgraph.traces.replies import Reply, is_truncated
from cotgraph.traces.sources import Input
from cotgraph.training.options import WatchOptions

logger = logging.getLogger(__name__)

WATCHED_RUN = "reasoning"
PROBES = "probes"


class ReasoningCallback(TrainerCallback):
    """Every so many steps, generate on a few questions, and log the metrics of the answers.

    The means go to the trainer's own log as `reasoning/<metric>`, and the answers to `out`, which
    is `reasoning` in the trainer's folder unless it is given. Training is left as it would be.

    With no `run`, these are the text metrics. A `run`'s observer and codebook add the graph
    metrics, and when training ends, `out` becomes a run whose report plots them over the steps.

    `probe_questions` may be a list of texts. `avoid` takes the training set's questions, which then
    become probes only if there are no others. The means go to `trainer`, or to the one that calls.
    """

    @takes(WatchOptions)
    def __init__(
        self,
        run: FilePath | None = None,
        out: FilePath | None = None,
        *,
        avoid: Iterable[str] = (),
        trainer: Trainer | None = None,
        **keywords: Any,
    ) -> None:
        listed = isinstance(keywords.get("probe_questions"), list | tuple)
        texts = pd.DataFrame({"question": keywords.pop("probe_questions")}) if listed else None
        self.options = options = WatchOptions.check(keywords)
        self.run = None if run is None else open_with_shared_codebook(run)
        self.out = as_path(out, "out") if out else None
        source: Input | None = texts if listed else options.probe_questions or None
        if source is None:
            if self.run is None:
                raise CotgraphError(
                    "ReasoningCallback needs questions to ask. Give probe_questions, as a list of "
                    "texts, a file or a benchmark, or a run to take them from."
                )
            source = self.run.traces[["question", "gold"]]
        self.questions = _choose_probes(source, options.probes, avoid)
        self._loading: dict[str, Any] = options.share_of(TrustOptions)
        self._loading["device"] = options.observer_device
        self._scorer = Scorer(run, phrases=options.phrase, **self._loading)
        self._trainer: Any = trainer
        self._report_is_due = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if self._trainer is None or self._trainer.state is not state:
            self._trainer = _calling_trainer()
        self.folder = self.out or Path(args.output_dir, WATCHED_RUN)
        if state.is_world_process_zero:
            self._claim_folder(state.global_step)
        wait_for_everyone()
        if not state.global_step:
            self._probe(state, control, context)

    def on_step_end(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        is_last = state.global_step == state.max_steps
        if is_last or state.global_step % self.options.every == 0:
            self._probe(state, control, context)
        if is_last:  # Before the last checkpoint, after which nothing would be done again.
            self._report()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._report()

    def _claim_folder(self, step: int) -> None:
        manifest = inspect_destination(self.folder)
        if manifest.analysis and not (self.folder / PROBES).exists():
            raise CotgraphError(
                f"{self.folder} is a run of other traces. Give the callback a new `out`."
            )
        with locked(self.folder):
            write_manifest(self.folder, manifest)
        # Steps ahead of this one are from an attempt that is being redone.
        for path in self.folder.glob(f"{PROBES}/step-*.jsonl"):
            if int(path.stem.removeprefix("step-")) > step:
                path.replace(path.with_suffix(".superseded"))

    def _probe(self, state: Any, control: Any, context: dict[str, Any]) -> None:
        step, first = state.global_step, state.is_world_process_zero
        if first:
            logger.info(f"Step {step}: answering {len(self.questions)} probes.")
        # Every process generates, since a sharded model needs them all.
        rows = self._answers(context["model"], context["processing_class"], show=first)
        if not first:
            return
        means = self._means(rows)
        if means["reasoning/empty"] == 1:
            logger.warning(f"At step {step}, the model answers every probe with nothing.")
        else:
            write_rows(rows, self.folder / PROBES / f"step-{step}.jsonl", replace=True)
            self._report_is_due = True
        due = control.should_log  # Logging clears this, and the step's loss would go unlogged.
        Trainer.log(self._trainer, means)  # TRL's own `log` would use up the step's averages.
        control.should_log = due

    def _answers(self, model: Any, tokenizer: Any, *, show: bool) -> list[Fields]:
        """A row for each question, as `generate` writes them."""
        if tokenizer is None:
            raise CotgraphError(
                "ReasoningCallback needs the trainer's tokenizer. Pass it as processing_class."
            )
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A processor wraps one.
        attempts, rows = [Attempt(question, 0) for question in self.questions], {}

        def keep(attempt: Attempt, reply: Reply, prompt: str) -> None:
            rows[attempt] = trace_row(attempt, reply, prompt)

        chat = bool(tokenizer.chat_template)
        sampling = SamplingOptions(max_tokens=self.options.probe_tokens)
        with progress_bar("Probing", len(attempts), show=show) as advance:
            sample_locally(model, tokenizer, chat, attempts, sampling, keep, advance)
        return [rows[attempt] for attempt in attempts]

    def _means(self, rows: list[Fields]) -> dict[str, float]:
        """Empty answers count, since they are how a collapse shows."""
        answers = [
            read_completion(
                row["question"],
                row["text"],
                opened=opens_thinking(row["rendered_prompt"]),
                truncated=is_truncated(row["finish_reason"]),
            )
            for row in rows
        ]
        with torch.random.fork_rng(devices=[]):  # Loading the observer may draw random numbers.
            table = score_completions(self._scorer.score, answers)
        table["empty"] = [not row["text"].strip() for row in rows]
        return {f"reasoning/{name}": float(mean) for name, mean in table.mean().dropna().items()}

    def _report(self) -> None:
        if self.run is None or not self._report_is_due:
            return
        self._report_is_due = False
        self._scorer = copy(self._scorer)  # A copy has no observer, and `analyze` loads its own.
        codebook = chosen_codebook(self.run)
        chosen = {"codebook": self.run.folder, "depth": codebook.depth, "k": codebook.k}
        analyze(self.folder / PROBES, out=self.folder, **chosen | self._loading)


def _calling_trainer() -> Trainer:
    """The trainer that is calling the callback.

    transformers passes none, yet only the trainer's own `log` reaches TensorBoard and W&B.
    """
    for frame, _ in walk_stack(None):
        if isinstance(caller := frame.f_locals.get("self"), Trainer):
            return caller
    raise CotgraphError("Give ReasoningCallback its trainer, as trainer=trainer.")


def _choose_probes(source: Input, count: int, avoid: Iterable[str]) -> list[Question]:
    """Draw questions, from those to `avoid` only if there are no others."""
    questions = read_questions(source)
    trained_on = {tuple(text.split()) for text in avoid}
    unseen = [question for question in questions if tuple(question.text.split()) not in trained_on]
    if not questions:
        raise CotgraphError("There are no questions to probe with. Give --probe-questions.")
    if not unseen:
        logger.warning("Every probe is also trained on. Give --probe-questions that are not.")
    return draw(unseen or questions, count, seed=0)
