"""Supervised fine-tuning on TRL's trainer, with the paper's settings as defaults."""

import json
import logging
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate import PartialState
from huggingface_hub import constants
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PrinterCallback,
    TrainerCallback,
    set_seed,
)

from cotgraph.atomic import replacing
from cotgraph.devices import choose_device, model_dtype
from cotgraph.errors import CotgraphError
from cotgraph.hashing import digest
from cotgraph.models import context_of, loading
from cotgraph.options import FinetuneOptions, ReadOptions, WatchOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Input, natural_order
from cotgraph.training.callback import ReasoningCallback
from cotgraph.training.examples import encode_examples

logger = logging.getLogger(__name__)

RECORD = "finetune.json"
# These may change between a start and its resumption without changing what is learned.
_FREE_TO_CHANGE = {"watch", "save_every", "report_to", "device", *WatchOptions.model_fields}


def finetune(
    *sources: Input | Sequence[Input], out: str | os.PathLike[str], **options: Any
) -> pd.DataFrame:
    """Fine-tune `model` on the traces, save it in `out`, and return the trainer's log.

    The same call resumes from the last checkpoint. See `cotgraph finetune --help` for the options.
    """
    settings = FinetuneOptions.check(options)
    if not (find_spec("trl") and find_spec("peft")):
        raise CotgraphError("Fine-tuning needs TRL. Install cotgraph's `finetune` extra.")
    folder = Path(out).expanduser()
    traces = read_sources(
        sources, ReadOptions(**settings.model_dump(include=set(ReadOptions.model_fields)))
    ).traces
    watching = settings.model_dump(include=set(WatchOptions.model_fields))
    callbacks = [ReasoningCallback(settings.watch, **watching)] if settings.watch else []

    source = {"trust_remote_code": settings.trust_remote_code}
    with loading(settings.model):
        tokenizer = AutoTokenizer.from_pretrained(settings.model, **source)
        context = context_of(AutoConfig.from_pretrained(settings.model, **source))
    examples = encode_examples(
        traces, tokenizer, min(settings.max_tokens, context), settings.drop_long
    )
    processes = PartialState(cpu=choose_device(settings.device).type == "cpu")
    with processes.main_process_first():
        _claim(
            folder,
            settings.model_dump(exclude=_FREE_TO_CHANGE)
            | {"examples": digest(*map(str, examples))},
        )

    trainer = _trainer(examples, tokenizer, folder, settings, processes.num_processes, callbacks)
    # The trainer writes its state last, so a checkpoint that has one is whole.
    whole = sorted(
        (state.parent for state in folder.glob("checkpoint-*/trainer_state.json")),
        key=natural_order,
    )
    if whole:
        logger.info("Resuming from %s.", whole[-1])
    trainer.train(resume_from_checkpoint=str(whole[-1]) if whole else None)
    if settings.lora_rank and not trainer.is_fsdp_enabled:
        if trainer.is_world_process_zero():  # Merged, so that `generate` and `analyze` can load it.
            trainer.model.merge_and_unload().save_pretrained(folder)
            tokenizer.save_pretrained(folder)
    else:
        trainer.save_model()
    return pd.DataFrame(trainer.state.log_history).groupby("step", as_index=False).first()


def _claim(folder: Path, record: dict[str, Any]) -> None:
    if (folder / RECORD).exists():
        earlier = json.loads((folder / RECORD).read_bytes())
        if changed := [name for name, value in earlier.items() if record.get(name, value) != value]:
            raise CotgraphError(
                f"{folder} was trained with other {', '.join(changed)}. "
                "Use the same, or another --out."
            )
    elif folder.exists() and any(folder.iterdir()):
        raise CotgraphError(f"{folder} is not empty, so it was left alone. Choose another --out.")
    else:
        with replacing(folder / RECORD) as draft:
            draft.write_text(json.dumps(record, indent=2))


def _trainer(
    examples: list[dict[str, list[int]]],
    tokenizer: Any,
    folder: Path,
    options: FinetuneOptions,
    processes: int,
    callbacks: list[ReasoningCallback],
) -> Any:
    if options.batch_size % processes:
        raise CotgraphError(
            f"--batch-size {options.batch_size} does not divide among {processes} processes."
        )
    _forbid_telemetry()
    from datasets import Dataset
    from peft import LoraConfig
    from trl import SFTConfig, SFTTrainer

    device = choose_device(options.device)
    half = model_dtype(device) == torch.bfloat16
    arguments = SFTConfig(
        output_dir=str(folder),
        num_train_epochs=options.epochs,
        max_steps=options.max_steps or -1,
        learning_rate=options.learning_rate,
        adam_beta1=0.9,
        adam_beta2=0.95,
        weight_decay=1e-4,
        lr_scheduler_type="cosine",
        warmup_steps=0.05,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.batch_size // processes,
        # FSDP checkpoints activations itself, by its own configuration.
        activation_checkpointing=os.environ.get("ACCELERATE_USE_FSDP") != "true",
        bf16=half,
        use_cpu=device.type == "cpu",
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        logging_steps=1,
        save_steps=options.save_every,
        seed=options.seed,
        report_to=options.report_to or "none",
        disable_tqdm=True,
    )
    set_seed(options.seed)  # LoRA's first weights are drawn before the trainer seeds anything.
    with loading(options.model):
        # Trained weights stay in float32: steps of 1e-5 would round away in bfloat16.
        model = AutoModelForCausalLM.from_pretrained(
            options.model,
            dtype=torch.bfloat16 if half and options.lora_rank else torch.float32,
            trust_remote_code=options.trust_remote_code,
        )
    rank = options.lora_rank
    trainer = SFTTrainer(
        model=model,
        args=arguments,
        train_dataset=Dataset.from_list(examples),
        processing_class=tokenizer,
        peft_config=LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
        if rank
        else None,
        callbacks=[*callbacks, _ProgressLines()],
    )
    trainer.remove_callback(PrinterCallback)
    return trainer


class _ProgressLines(TrainerCallback):
    """The trainer's own printer writes to standard output, which is for results."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if state.is_world_process_zero and "loss" in logs:
            logger.info(
                "Step %d of %d: loss %.4f", state.global_step, state.max_steps, logs["loss"]
            )


def _forbid_telemetry() -> None:
    """TRL sends a usage ping. The hub library has read its environment by now, so tell it too."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    constants.HF_HUB_DISABLE_TELEMETRY = True
