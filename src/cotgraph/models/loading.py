"""Finding and loading models, once for the observer, sampling and training."""

import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate.utils import patch_environment
from transformers.integrations import deepspeed

from cotgraph.errors import CotgraphError
from cotgraph.models.adapters import ADAPTER_CONFIG, base_of, with_adapter
from cotgraph.models.devices import choose_device, model_dtype
from cotgraph.models.hub import find_file, hub_or_cache, read_settings
from cotgraph.models.templates import Tokenizer

logger = logging.getLogger(__name__)

# transformers' auto classes return one of hundreds of types, so this stays open.
Model = Any

# Weights may fill this share of one GPU. The rest is for activations.
GPU_SHARE_FOR_WEIGHTS = 0.75

# For models that state no context length, such as those with ALiBi or a recurrent state.
UNSTATED_CONTEXT = 8192

# What decides a model's states. Training leaves other files beside these, such as its scores.
_MODEL_FILE = re.compile(
    r".*\.(safetensors|model|jinja|py)|pytorch_model(-.*)?\.bin|(vocab|merges)\.txt"
    r"|(config|tokenizer.*|vocab|.*_tokens.*|chat_template|modules|sentence_bert_config)\.json"
)
_ADAPTER_FILE = re.compile(_MODEL_FILE.pattern + r"|adapter_(config\.json|model\.bin)")
_FINGERPRINT_BLOCK = 1 << 16
_FINGERPRINT_BLOCKS = 4096


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers quiet, and turn its many ways of failing into one message."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        with hub_or_cache(name), bars_only_in_a_terminal():
            yield
    except (OSError, ValueError, ImportError) as error:
        raise CotgraphError(_why_not(name, error)) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def bars_only_in_a_terminal() -> Iterator[None]:
    """transformers' bars for loading and saving weights are noise in a log."""
    earlier = transformers.logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": None, "leave": False})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(earlier)


def _why_not(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"The model {name} needs to run code of its own. If you trust its authors, "
            "add --trust-remote-code."
        )
    reason = str(error).strip().partition("\n")[0]
    if Path(name).is_dir() or "configuration class" in reason or "model type" in reason:
        remedy = "--model takes a whole language model or sentence encoder that transformers knows."
    else:
        remedy = (
            "--model takes a Hugging Face id or a folder. Check the spelling and the connection; "
            "a gated model needs `hf auth login`."
        )
    return f"Cannot load the model {name}: {reason}\n{remedy}"


def revision_of(name: str) -> str:
    """The hub commit of a model, or a fingerprint of its folder and of a LoRA checkpoint's base."""
    with loading(name):
        base = base_of(name)
        if not Path(name).is_dir():
            file = transformers.utils.cached_file(name, ADAPTER_CONFIG if base else "config.json")
            return Path(str(file)).parent.name
    if base:
        return _fingerprint(Path(name), _ADAPTER_FILE, revision_of(base.name))
    return _fingerprint(Path(name), _MODEL_FILE)


def recipe_fingerprint(name: str) -> str:
    """A hash of what a sentence encoder's folder holds besides its transformer. A commit has it."""
    if not (folder := Path(name)).is_dir():
        return ""
    stages = [folder / stage["path"] for stage in read_settings(name, "modules.json")[1:]]
    hashes = [_fingerprint(stage, _MODEL_FILE) for stage in stages if stage.is_dir()]
    return _fingerprint(folder, re.compile(r"config_sentence_transformers\.json"), "".join(hashes))


def _fingerprint(folder: Path, files: re.Pattern[str], others: str = "") -> str:
    """Hash small files whole and large ones at even steps: training changes weights everywhere."""
    hasher = hashlib.sha256(others.encode())
    for path in sorted(folder.iterdir()):
        if path.is_file() and files.fullmatch(path.name):
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(_FINGERPRINT_BLOCK, size // _FINGERPRINT_BLOCKS)):
                    file.seek(offset)
                    hasher.update(file.read(_FINGERPRINT_BLOCK))
    return hasher.hexdigest()[:40]


def load_config(name: str, *, trust_remote_code: bool, revision: str = "main") -> Any:
    """A model's configuration. A LoRA checkpoint has its base's."""
    with loading(name):
        base = base_of(name, revision)
        if not base:
            return transformers.AutoConfig.from_pretrained(
                name, revision=revision, trust_remote_code=trust_remote_code
            )
    return load_config(base.name, trust_remote_code=trust_remote_code, revision=base.revision)


def load_tokenizer(name: str, *, trust_remote_code: bool, revision: str = "main") -> Tokenizer:
    """A model's tokenizer. A LoRA checkpoint that was saved with none has its base's."""
    with loading(name):
        base = base_of(name, revision)
        if not base or find_file(name, "tokenizer_config.json", revision):
            return transformers.AutoTokenizer.from_pretrained(
                name,
                revision=revision,
                trust_remote_code=trust_remote_code,
                mistral_format=False,  # Mistral's own back end has no offsets and no template.
            )
    return load_tokenizer(base.name, trust_remote_code=trust_remote_code, revision=base.revision)


@contextmanager
def _unsharded() -> Iterator[None]:
    """Load a model whole, even inside a job whose trained model is sharded.

    transformers holds ZeRO-3 and FSDP as settings of the process. Under the first it partitions
    every model that it loads, and under the second only one process gets any weights.
    """
    zero = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    try:
        with patch_environment(FSDP_CPU_RAM_EFFICIENT_LOADING="false"):
            yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = zero


@_unsharded()
def load_model(
    name: str,
    *,
    device: str,
    trust_remote_code: bool,
    revision: str = "main",
    encoder: bool = False,
    dtype: torch.dtype | None = None,
) -> tuple[Model, Tokenizer]:
    """Load a model or a LoRA checkpoint for inference, over several GPUs if one cannot hold it."""
    target = choose_device(device)
    dtype = dtype or model_dtype(target)
    tokenizer = load_tokenizer(name, trust_remote_code=trust_remote_code, revision=revision)
    config = load_config(name, trust_remote_code=trust_remote_code, revision=revision)
    with loading(name):
        placement: str | torch.device = target
        if target.type == "cuda" and target.index is None:
            outline = outline_model(config, encoder, trust_remote_code)
            free_bytes, _ = torch.cuda.mem_get_info()
            if outline.num_parameters() * dtype.itemsize > GPU_SHARE_FOR_WEIGHTS * free_bytes:
                placement = "auto"
        base = base_of(name, revision)
        model = load_weights(
            base.name if base else name,
            config,
            encoder,
            revision=base.revision if base else revision,
            dtype=dtype,
            device_map=placement,
            trust_remote_code=trust_remote_code,
        )
        if base:
            model = with_adapter(model, name, revision, len(tokenizer))
    if placement == "auto":
        _warn_of_spilling(name, model)
    return model.eval(), tokenizer


def _warn_of_spilling(name: str, model: Model) -> None:
    off_the_gpu = sum(weight.numel() for weight in model.parameters() if not weight.is_cuda)
    if spilled := off_the_gpu / model.num_parameters():
        logger.warning(
            f"{name} does not fit in the free GPU memory, so {spilled:.0%} of its weights stay on "
            "the CPU, which is many times slower. Free the GPU, or use a smaller model."
        )


def load_weights(name: str, config: Any, encoder: bool = False, **how: Any) -> Model:
    auto_class = _auto_class(config, encoder)
    model, report = auto_class.from_pretrained(name, output_loading_info=True, **how)
    # transformers fills absent weights at random. Only an encoder's pooler is never run.
    absent = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    # Under FSDP only the first process reads the weights.
    if absent and os.environ.get("LOCAL_RANK", "0") == "0":
        raise CotgraphError(f"The checkpoint of {name} lacks weights, such as {absent[0]}.")
    return model


def outline_model(config: Any, encoder: bool, trust_remote_code: bool) -> Model:
    """The model's structure with no weights."""
    with torch.device("meta"):
        return _auto_class(config, encoder).from_config(config, trust_remote_code=trust_remote_code)


def _auto_class(config: Any, encoder: bool) -> Any:
    if encoder:
        # A T5 sentence encoder is saved without its decoder.
        halved = config.model_type.endswith("t5")
        return transformers.AutoModelForTextEncoding if halved else transformers.AutoModel
    # Some language models, such as Mistral 3 and Qwen3-VL, exist only with their vision tower.
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def is_dispatched(model: Model) -> bool:
    """Whether accelerate moves the model's tensors between devices as it runs."""
    return any(hasattr(module, "_hf_hook") for module in model.modules())


def input_device(model: Model) -> torch.device:
    """Where a model's inputs go. `model.device` is `meta` if its first weights are offloaded."""
    devices = (weight.device for weight in model.parameters() if not weight.is_meta)
    return next(devices, torch.device("cpu"))


def context_of(config: Any) -> int:
    return int(getattr(config.get_text_config(), "max_position_embeddings", UNSTATED_CONTEXT))


def end_tokens(model: Model, tokenizer: Tokenizer) -> list[int]:
    """The tokens that end a reply."""
    stated = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(stated if isinstance(stated, list) else [stated])}
    return sorted(token for token in ends if token is not None)
