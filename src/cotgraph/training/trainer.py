"""TRL's trainer, set up as the paper trained."""

import logging
import os
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import PrinterCallback, TrainerCallback, set_seed
from transformers.integrations import get_available_reporting_integrations
from trl import SFTConfig, SFTTrainer

from cotgraph.errors import CotgraphError
from cotgraph.models.devices import choose_device, model_dtype
from cotgraph.models.loading import Model, end_tokens, load_weights, loading
from cotgraph.models.templates import Tokenizer
from cotgraph.training.examples import Example, end_of_turn
from cotgraph.training.options import FinetuneOptions

logger = logging.getLogger(__name__)

# Three quarters of a checkpoint's size, and of use only in the latest.
_RESUME_STATE = ("optimizer.pt", "optimizer.bin", "pytorch_model_fsdp.bin")


def training_arguments(folder: Path, options: FinetuneOptions, processes: int) -> SFTConfig:
    if options.batch_size % processes:
        raise CotgraphError(
            f"--batch-size {options.batch_size} does not divide among {processes} processes."
        )
    installed = get_available_reporting_integrations()
    if options.report_to and options.report_to not in installed:
        raise CotgraphError(
            f"--report-to {options.report_to} is not installed, or is misspelt. Installed: "
            f"{', '.join(installed) or 'none'}."
        )
    device = choose_device(options.device)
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
        bf16=model_dtype(device) == torch.bfloat16,
        use_cpu=device.type == "cpu",
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        logging_steps=1,
        save_steps=options.save_every,
        seed=options.seed,
        report_to=options.report_to or "none",
        disable_tqdm=True,
    )
    if device.index or arguments.n_gpu > 1:
        raise CotgraphError(
            "Training takes one GPU for each process. Choose one with CUDA_VISIBLE_DEVICES=0, or "
            "use them all with `accelerate launch -m cotgraph finetune ...`."
        )
    return arguments


def make_trainer(
    examples: list[Example],
    tokenizer: Tokenizer,
    config: Any,
    arguments: SFTConfig,
    options: FinetuneOptions,
    callbacks: list[TrainerCallback],
) -> SFTTrainer:
    set_seed(options.seed)  # LoRA's first weights are drawn before the trainer seeds anything.
    # Trained weights stay in float32: steps of 1e-5 would round away in bfloat16.
    dtype = torch.bfloat16 if arguments.bf16 and options.lora_rank else torch.float32
    with loading(options.model):
        model = load_weights(
            options.model, config, dtype=dtype, trust_remote_code=options.trust_remote_code
        )
    _stop_at_end_of_turn(model, tokenizer)
    if model.config.sub_configs:  # Text never reaches a multimodal model's other towers.
        arguments.ddp_find_unused_parameters = True
    adapters = None
    if rank := options.lora_rank:
        adapters = LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM"
        )
    trainer = SFTTrainer(
        model=model,
        args=arguments,
        train_dataset=Dataset.from_list(examples),
        processing_class=tokenizer,
        peft_config=adapters,
        callbacks=[_Housekeeping(), *callbacks],
    )
    if trainer.is_deepspeed_enabled:  # Without this, ZeRO-3 saves only its own shards.
        zero = trainer.accelerator.state.deepspeed_plugin.deepspeed_config["zero_optimization"]
        zero["stage3_gather_16bit_weights_on_model_save"] = True
    trainer.remove_callback(PrinterCallback)  # It writes to standard output, which is for results.
    return trainer


def train(trainer: SFTTrainer, checkpoint: Path | None) -> None:
    def is_news(record: logging.LogRecord) -> bool:
        # A head that is tied to the embeddings is not stored, and that is no loss.
        return not record.getMessage().endswith("model loaded: ['lm_head.weight'].")

    if checkpoint:
        logger.info(f"Resuming from {checkpoint}.")
    trainer_logger = logging.getLogger("transformers.trainer")
    trainer_logger.addFilter(is_news)
    try:
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except _AlreadyTrained:
        logger.info("Every step is done already.")
    finally:
        trainer_logger.removeFilter(is_news)


def save_model(trainer: Any, options: FinetuneOptions) -> None:
    trainer.model.config.use_cache = True  # The trainer turned it off, and would save it so.
    if trainer.is_fsdp_enabled:  # With any other kind, the trainer saves nothing, in silence.
        trainer.accelerator.state.fsdp_plugin.set_state_dict_type("FULL_STATE_DICT")
    if not options.lora_rank or trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled:
        trainer.save_model()
    elif trainer.is_world_process_zero():
        # Merged, so that any tool can load it. In bfloat16, much of the change would round away.
        trainer.model.cpu().float().merge_and_unload().save_pretrained(trainer.args.output_dir)
        trainer.processing_class.save_pretrained(trainer.args.output_dir)


def _stop_at_end_of_turn(model: Model, tokenizer: Tokenizer) -> None:
    """A base model learns its template's ending here, and has never been told to stop at it."""
    ending = tokenizer.encode(end_of_turn(tokenizer), add_special_tokens=False)
    special = [token for token in ending if token in tokenizer.added_tokens_decoder]
    model.generation_config.eos_token_id = sorted({*end_tokens(model, tokenizer), *special[:1]})


class _AlreadyTrained(Exception):  # noqa: N818  (a signal, not an error)
    pass


class _Housekeeping(TrainerCallback):
    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # The trainer looks only after a step, and would take one too many.
        if state.global_step >= state.max_steps:
            raise _AlreadyTrained

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if state.is_world_process_zero and "loss" in logs:
            logger.info(f"Step {state.global_step} of {state.max_steps}: loss {logs['loss']:.4f}")

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        latest = f"checkpoint-{state.global_step}"
        for file in Path(args.output_dir).glob("checkpoint-*/*"):
            if args.should_save and file.name in _RESUME_STATE and file.parent.name != latest:
                file.unlink()
