"""Watching a model's reasoning graphs while it trains."""

import inspect
import json
import os
from pathlib import Path
from typing import Any

from accelerate.utils import wait_for_everyone
from transformers import Trainer, TrainerCallback

from cotgraph.atomic import replacing
from cotgraph.errors import CotgraphError
from cotgraph.generation.local import sample_locally
from cotgraph.generation.prompts import prompt_for
from cotgraph.generation.questions import Question, draw, read_questions
from cotgraph.generation.sampling import Attempt, trace_row
from cotgraph.insights.pool import chosen_codebook
from cotgraph.options import AnalyzeOptions, SamplingOptions, WatchOptions
from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.manifest import write_manifest
from cotgraph.runs.settling import inherit_options
from cotgraph.runs.stored import RunPath, StoredRun
from cotgraph.server import Reply
from cotgraph.topology.compiled import METRICS
from cotgraph.workflows.analyze import analyze

PROBES = "probes"


class ReasoningCallback(TrainerCallback):
    """Every so many steps, generate on a few questions and measure the reasoning graphs.

    `run` lends its observer and codebook, so that steps are comparable. Each step becomes a group
    of the run in `out`, whose report plots the metrics over training. The means go to the
    trainer's own log as `reasoning/<metric>`. Training itself is left exactly as it would be.

    The options are `every`, `probes`, `probe_questions`, `probe_tokens` and `observer_device`.
    """

    def __init__(
        self, run: RunPath, out: str | os.PathLike[str] | None = None, **options: Any
    ) -> None:
        self.options = WatchOptions.check(options)
        self.reference = StoredRun(run)
        self.codebook = chosen_codebook(self.reference, None, None)
        self.out = Path(out).expanduser() if out else None
        inherit_options(AnalyzeOptions(codebook=os.fspath(run)))  # Fails now, not hours in.
        source = self.options.probe_questions or self.reference.traces[["question", "gold"]]
        self.questions: list[Question] = draw(read_questions(source), self.options.probes, seed=0)
        if not self.questions:
            raise CotgraphError(f"{self.reference.folder} has no questions. Give probe_questions.")

    def on_train_begin(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        self.folder = self.out or Path(args.output_dir, "reasoning")
        if state.is_world_process_zero:
            self._claim_folder(state.global_step)
        wait_for_everyone()
        if not state.global_step:
            self._probe(state, control, context)

    def on_step_end(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        if state.global_step % self.options.every == 0 or state.global_step == state.max_steps:
            self._probe(state, control, context)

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
        # Every process generates, since a sharded model needs them all.
        rows = self._generate(context["model"], context["processing_class"])
        if not state.is_world_process_zero or not any(row["text"].strip() for row in rows):
            return
        group = f"step-{state.global_step}"
        with replacing(self.folder / PROBES / f"{group}.jsonl") as draft:
            draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
        run = analyze(
            self.folder / PROBES,
            out=self.folder,
            codebook=self.reference.folder,
            depth=self.codebook.depth,
            k=self.codebook.k,
            device=self.options.observer_device,
            trust_remote_code=self.reference.analysis.settings["trust_remote_code"],
        )
        means = run.metrics.loc[run.metrics["group"] == group, list(METRICS)].mean().dropna()
        due = control.should_log  # Logging clears this, and the step's loss would go unlogged.
        Trainer.log(
            _running_trainer(), {f"reasoning/{name}": float(mean) for name, mean in means.items()}
        )
        control.should_log = due

    def _generate(self, model: Any, tokenizer: Any) -> list[dict[str, Any]]:
        if tokenizer is None:
            raise CotgraphError(
                "ReasoningCallback needs the trainer's tokenizer. Pass it as processing_class."
            )
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)  # A processor wraps one.
        chat = bool(tokenizer.chat_template)
        prompts = {
            Attempt(question, 0): prompt_for(question, chat=chat) for question in self.questions
        }
        rows = {}

        def keep(attempt: Attempt, reply: Reply, prompt: str) -> None:
            rows[attempt] = trace_row(attempt, reply, prompt)

        modes = {module: module.training for module in model.modules()}
        try:
            sampling = SamplingOptions(max_tokens=self.options.probe_tokens)
            sample_locally(model.eval(), tokenizer, prompts, chat, sampling, keep)
        finally:
            for module, training in modes.items():
                module.training = training
        return [rows[attempt] for attempt in prompts]


def _running_trainer() -> Trainer:
    """Callbacks are not given their trainer, yet only its `log` reaches TensorBoard and W&B."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if frame is None:
        raise CotgraphError("ReasoningCallback works only inside a transformers or TRL trainer.")
    trainer: Trainer = frame.f_locals["self"]
    return trainer
