"""Supervised fine-tuning: from traces to a saved model, resuming where it stopped."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from accelerate import PartialState
from transformers import AutoConfig, TrainerCallback

from cotgraph import formats
from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.hashing import digest
from cotgraph.models.devices import choose_device
from cotgraph.models.loading import bars_only_in_a_terminal, context_of, load_tokenizer, loading
from cotgraph.options import takes
from cotgraph.runs import upgrade
from cotgraph.saving import FilePath, as_path, natural_order, require_empty
from cotgraph.traces.options import ReadOptions
from cotgraph.traces.reading import read_sources
from cotgraph.traces.sources import Inputs
from cotgraph.training.callback import ReasoningCallback
from cotgraph.training.examples import Encoding, encode_examples
from cotgraph.training.options import FinetuneOptions, WatchOptions

RECORD = "finetune.json"
# The other processes wait while the first runs the observer or writes a checkpoint.
LONGEST_WAIT = timedelta(hours=2)
# These may change between a start and its resumption without changing what is learned.
_FREE_TO_CHANGE = {"watch", "save_every", "report_to", "device", *WatchOptions.model_fields}


@takes(FinetuneOptions)
def finetune(*sources: Inputs, out: FilePath, **keywords: Any) -> pd.DataFrame:
    """Fine-tune `model` on the traces, save it in `out`, and return the trainer's log.

    The same call resumes from the last checkpoint. Of several processes, the first gets the log
    and the others an empty table.
    """
    options, folder = FinetuneOptions.check(keywords), as_path(out, "out")
    require_extra("Fine-tuning", "trl", "peft")
    traces = read_sources(sources, ReadOptions(**options.share_of(ReadOptions))).traces
    callbacks: list[TrainerCallback] = []
    if options.watch or options.probe_questions or options.phrase:
        watching = options.share_of(WatchOptions)
        callbacks.append(ReasoningCallback(options.watch, avoid=traces["question"], **watching))

    trust = options.trust_remote_code
    tokenizer = load_tokenizer(options.model, trust_remote_code=trust)
    with loading(options.model):
        config = AutoConfig.from_pretrained(options.model, trust_remote_code=trust)
    longest = min(options.max_tokens, context_of(config))
    begun = _record_of_begun_training(folder)
    encoding = Encoding(**begun["encoding"]) if begun else Encoding()
    examples = encode_examples(traces, tokenizer, longest, options.drop_long, encoding)

    from cotgraph.training.trainer import make_trainer, save_model, train, training_arguments

    processes = PartialState(cpu=choose_device(options.device).type == "cpu", timeout=LONGEST_WAIT)
    arguments = training_arguments(folder, options, processes.num_processes)
    with processes.main_process_first():
        recipe = options.model_dump(exclude=_FREE_TO_CHANGE) | {"examples": digest(*examples)}
        _claim(folder, recipe, encoding, begun)
    trainer = make_trainer(examples, tokenizer, config, arguments, options, callbacks)
    with bars_only_in_a_terminal():
        train(trainer, _last_checkpoint(folder))
        save_model(trainer, options)
    if not processes.is_main_process:
        return pd.DataFrame()
    return pd.DataFrame(trainer.state.log_history).groupby("step", as_index=False).first()


def _record_of_begun_training(folder: Path) -> formats.Record | None:
    """The recipe is fixed once there is a checkpoint. Before that, a start may just have failed."""
    if (folder / RECORD).exists() and (
        _last_checkpoint(folder) or (folder / "config.json").exists()
    ):
        return upgrade.FINETUNING.read(folder / RECORD, "Choose another --out.")
    return None


def _claim(
    folder: Path, recipe: dict[str, Any], encoding: Encoding, begun: formats.Record | None
) -> None:
    if not (folder / RECORD).exists():
        require_empty(folder, "from `cotgraph finetune`")
    earlier = begun["recipe"] if begun else {}
    if changed := [name for name in earlier if recipe.get(name, earlier[name]) != earlier[name]]:
        raise CotgraphError(
            f"{folder} was trained with other {', '.join(changed)}. Use the same, or another --out."
        )
    upgrade.FINETUNING.write(
        folder / RECORD, {"recipe": recipe, "encoding": encoding.model_dump(mode="json")}
    )


def _last_checkpoint(folder: Path) -> Path | None:
    # The trainer writes its state last, so a checkpoint that has one is whole.
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return max(whole, key=natural_order, default=None)
