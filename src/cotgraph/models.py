"""Finding and loading models, and putting a question into a model's chat template."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from cotgraph.devices import choose_device, model_dtype
from cotgraph.errors import CotgraphError

# transformers' auto classes return one of hundreds of types, so these stay open.
Model = Any
Tokenizer = Any

# Weights may fill this share of one GPU. The rest is for activations.
GPU_SHARE_FOR_WEIGHTS = 0.75

# For models that state no context length, such as those with ALiBi or a recurrent state.
UNSTATED_CONTEXT = 8192

_OPEN_THINKING_AT_END = re.compile(r"<think>\s*\Z")
_MODEL_FILE_ENDINGS = {".json", ".safetensors", ".bin", ".model", ".jinja", ".py"}
_FINGERPRINT_BLOCK = 1 << 16
_FINGERPRINT_BLOCKS = 4096


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers quiet, and turn its many ways of failing into one message."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    # Its bar for loading weights is noise in a log. Downloads keep theirs.
    bar_hook = transformers.logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": None, "leave": False})
    )
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        if "trust_remote_code" in str(error):
            raise CotgraphError(
                f"The model {name} needs to run code of its own. If you trust its authors, "
                "add --trust-remote-code."
            ) from error
        reason = str(error).strip().partition("\n")[0]
        raise CotgraphError(
            f"Cannot load the model {name}: {reason}\n--model takes a Hugging Face id or a folder. "
            "Check the spelling and the connection; a gated model needs `hf auth login`."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(bar_hook)


def revision_of(name: str) -> str:
    """The hub commit of a model, or a fingerprint of its folder."""
    if Path(name).is_dir():
        return _fingerprint(Path(name))
    with loading(name):
        config_file = transformers.utils.cached_file(name, "config.json")
    return Path(str(config_file)).parent.name


def _fingerprint(folder: Path) -> str:
    """Hash small files whole and large ones at even steps: training changes weights everywhere."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.suffix in _MODEL_FILE_ENDINGS:
            size = path.stat().st_size
            with path.open("rb") as file:
                for offset in range(0, size, max(_FINGERPRINT_BLOCK, size // _FINGERPRINT_BLOCKS)):
                    file.seek(offset)
                    digest.update(file.read(_FINGERPRINT_BLOCK))
    return digest.hexdigest()[:40]


def load_model(
    auto_class: Any, name: str, *, device: str, trust_remote_code: bool, revision: str = "main"
) -> tuple[Model, Tokenizer]:
    """Load a model for inference, over several GPUs if one cannot hold it."""
    source = {"revision": revision, "trust_remote_code": trust_remote_code}
    target = choose_device(device)
    dtype = model_dtype(target)
    with loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **source)
        placement: str | torch.device = target
        if target.type == "cuda" and target.index is None:
            outline = outline_model(auto_class, name, **source)
            free_bytes, _ = torch.cuda.mem_get_info()
            if outline.num_parameters() * dtype.itemsize > GPU_SHARE_FOR_WEIGHTS * free_bytes:
                placement = "auto"
        model, report = auto_class.from_pretrained(
            name, dtype=dtype, device_map=placement, output_loading_info=True, **source
        )
    # transformers fills absent weights at random. Only an encoder's pooler is never run.
    absent = sorted(key for key in report["missing_keys"] if "pooler" not in key)
    if absent:
        raise CotgraphError(f"The checkpoint of {name} lacks weights, such as {absent[0]}.")
    return model.eval(), tokenizer


def outline_model(auto_class: Any, name: str, **source: Any) -> Model:
    """The model's structure with no weights, which needs only its configuration."""
    config = transformers.AutoConfig.from_pretrained(name, **source)
    with torch.device("meta"):
        return auto_class.from_config(config, trust_remote_code=source["trust_remote_code"])


def render_prompt(tokenizer: Tokenizer, question: str) -> str:
    """The question as the model expects it, up to the point where the answer begins."""
    if not tokenizer.chat_template:
        return question + "\n"
    turns = [{"role": "user", "content": question}]
    return str(tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))


def prompt_before(prompt: str, text: str) -> str:
    """Some templates open the thinking themselves, and a trace must not open it again."""
    return _OPEN_THINKING_AT_END.sub("", prompt) if text.lstrip().startswith("<think>") else prompt


def encode_prompt(tokenizer: Tokenizer, prompt: str, *, templated: bool) -> list[int]:
    """A template writes its own BOS, so the tokenizer must not add a second."""
    return list(tokenizer.encode(prompt, add_special_tokens=not templated))


def context_of(config: Any) -> int:
    return int(getattr(config.get_text_config(), "max_position_embeddings", UNSTATED_CONTEXT))
