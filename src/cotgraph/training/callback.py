"""Watching a model's reasoning while it trains."""

import gc
import logging
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate.utils import wait_for_everyone
from transformers import Trainer, TrainerCallback

from cotgraph.analysis.analyze import analyze
from cotgraph.errors import CotgraphError
from cotgraph.options import takes
from cotgraph.runs.codebooks import chosen_codebook
from cotgraph.runs.folder import inspect_destination, locked
from cotgraph.runs.manifest import write_manifest
from cotgraph.runs.stored import open_lender
from cotgraph.saving import FilePath, as_path, write_json_lines
from cotgraph.scoring.scorer import Scorer
from cotgraph.traces.records import Fields
from cotgraph.traces.replies import is_truncated
from cotgraph.traces.sources import Input
from cotgraph.training.options import WatchOptions
from cotgraph.training.probes import answer_probes, choose_probes

logger = logging.getLogger(__name__)

WATCHED_RUN = "reasoning"
PROBES = "probes"


class ReasoningCallback(TrainerCallback):
    """Every so many steps, generate on a few questions, and log the metrics of the answers.

    The means go to the trainer's own log as `reasoning/<metric>`, and the answers to `out`, which
    is `reasoning` in the trainer's folder unless it is given. Training is left as it would be.

    With no `run`, these are the text metrics. A `run` lends its observer and codebook for the graph
    metrics, and when training ends, `out` becomes a run whose report plots them over the steps.

    `probe_questions` may be a list of texts. `avoid` takes the training set's questions, which then
    become probes only if there are no others. `trainer` is the one whose loggers get the means.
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
        source: Input | None = None
        if isinstance(keywords.get("probe_questions"), list | tuple):
            source = pd.DataFrame({"question": keywords.pop("probe_questions")})
        self.options = options = WatchOptions.check(keywords)
        self.lender = None if run is None else open_lender(run)
        self.out = as_path(out, "out") if out else None
        if source is None:
            source = options.probe_questions or self._lent_questions()
        self.questions = choose_probes(source, options.probes, avoid)
        self._scorer = Scorer(
            run,
            phrases=options.phrase,
            device=options.observer_device,
            trust_remote_code=options.trust_remote_code,
        )
        self._trainer = trainer
        self._report_is_due = False

    def on_init_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._trainer is None or self._trainer.state is not state:
            self._trainer = _owner_of(state) or self._trainer

    def on_train_begin(self, args: Any, state: Any, control: Any, **context: Any) -> None:
        self.on_init_end(args, state, control)  # A callback that was added later missed it.
        if self._trainer is None:
            raise CotgraphError("Give ReasoningCallback its trainer, as trainer=trainer.")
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

    def _lent_questions(self) -> pd.DataFrame:
        if self.lender is None:
            raise CotgraphError(
                "ReasoningCallback needs questions to ask. Give probe_questions, as a list of "
                "texts, a file or a benchmark, or a run to take them from."
            )
        return self.lender.traces[["question", "gold"]]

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
        model, tokenizer = context["model"], context["processing_class"]
        rows = answer_probes(
            model, tokenizer, self.questions, self.options.probe_tokens, show=first
        )
        if not first or self._trainer is None:
            return
        means = self._means(rows)
        if means["reasoning/empty"] == 1:
            logger.warning(f"At step {step}, the model answers every probe with nothing.")
        else:
            write_json_lines(self.folder / PROBES / f"step-{step}.jsonl", rows)
            self._report_is_due = True
        due = control.should_log  # Logging clears this, and the step's loss would go unlogged.
        Trainer.log(self._trainer, means)  # TRL's own `log` would use up the step's averages.
        control.should_log = due

    def _means(self, rows: list[Fields]) -> dict[str, float]:
        """Empty answers count, since they are how a collapse shows."""
        answers = pd.DataFrame(rows)
        with torch.random.fork_rng(devices=[]):  # Loading the observer may draw random numbers.
            table = self._scorer.score(answers["text"], answers["question"])
        table["truncated"] = answers["finish_reason"].map(is_truncated)
        table["empty"] = answers["text"].str.strip() == ""
        return {f"reasoning/{name}": float(mean) for name, mean in table.mean().dropna().items()}

    def _report(self) -> None:
        if self.lender is None or not self._report_is_due:
            return
        self._report_is_due = False
        self._scorer = copy(self._scorer)  # A copy has no observer, and `analyze` loads its own.
        codebook = chosen_codebook(self.lender)
        analyze(
            self.folder / PROBES,
            out=self.folder,
            codebook=self.lender.folder,
            depth=codebook.depth,
            k=codebook.k,
            device=self.options.observer_device,
            trust_remote_code=self.options.trust_remote_code,
        )


def _owner_of(state: Any) -> Trainer | None:
    """The trainer whose state this is, for a callback that was given none.

    transformers tells a callback nothing of it, yet only its `log` reaches TensorBoard and W&B.
    """
    trainers = (each for each in gc.get_objects() if issubclass(type(each), Trainer))
    return next((trainer for trainer in trainers if vars(trainer).get("state") is state), None)
