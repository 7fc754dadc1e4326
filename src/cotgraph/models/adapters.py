"""LoRA checkpoints: a few weights of their own, and the name of the model that has the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cotgraph.errors import CotgraphError
from cotgraph.extras import require_extra
from cotgraph.models.hub import find_file, read_settings

ADAPTER_CONFIG = "adapter_config.json"


@dataclass(frozen=True)
class Base:
    """The model that an adapter was trained on."""

    name: str
    revision: str


def base_of(name: str, revision: str = "main") -> Base | None:
    """The base of a LoRA checkpoint, or None for a whole model."""
    if find_file(name, "config.json", revision):
        return None
    if not (adapter := read_settings(name, ADAPTER_CONFIG, revision)):
        return None
    base = adapter.get("base_model_name_or_path") or ""
    if not base or (Path(base).is_absolute() and not Path(base).is_dir()):
        raise CotgraphError(
            f"The LoRA checkpoint {name} needs its base model, and {base!r} is not there. Correct "
            f"base_model_name_or_path in its {ADAPTER_CONFIG}."
        )
    return Base(base, adapter.get("revision") or "main")


def with_adapter(model: Any, name: str, revision: str, vocabulary: int) -> Any:
    """The base model, changed in place to compute what the checkpoint does."""
    require_extra(f"The LoRA checkpoint {name}", "peft")
    from peft import PeftModel

    if vocabulary > model.get_input_embeddings().num_embeddings:  # Training added tokens.
        model.resize_token_embeddings(vocabulary, mean_resizing=False)
    try:
        adapted = PeftModel.from_pretrained(model, name, revision=revision)
    except RuntimeError as error:
        raise CotgraphError(
            f"The LoRA checkpoint {name} does not fit its base model {model.name_or_path}: "
            f"{str(error).splitlines()[-1].strip()}"
        ) from error
    if adapted.active_peft_config.is_prompt_learning:
        raise CotgraphError(f"{name} holds a learned prompt. Only adapters such as LoRA are read.")
    # Merging is quicker to run, but bfloat16 weights would round much of the change away.
    return adapted.merge_and_unload() if model.dtype == torch.float32 else adapted.get_base_model()
