"""How a sentence-transformers model makes one vector of a text, read from its files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from cotgraph.errors import CotgraphError
from cotgraph.models.hub import find_file, read_settings


def _sum(states: Tensor, weights: Tensor) -> Tensor:
    return torch.bmm(weights[:, None].float(), states)[:, 0]


def _mean(states: Tensor, weights: Tensor) -> Tensor:
    return _sum(states, weights) / weights.sum(1, keepdim=True).clamp(min=1)


def _at(states: Tensor, positions: Tensor) -> Tensor:
    return states[torch.arange(len(states), device=states.device), positions]


def _ranks(mask: Tensor) -> Tensor:
    return mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)


# From states (texts, tokens, width) and a mask (texts, tokens) to (texts, width). Each has its
# name, and the flag that older files set. Several are joined in this order.
POOLINGS: dict[tuple[str, str], Callable[[Tensor, Tensor], Tensor]] = {
    ("cls", "cls_token"): lambda states, mask: _at(states, mask.int().argmax(1)),
    ("max", "max_tokens"): lambda states, mask: states.where(mask[..., None], -torch.inf).amax(1),
    ("mean", "mean_tokens"): _mean,
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"): lambda states, mask: (
        _mean(states, mask) * mask.sum(1, keepdim=True).sqrt()
    ),
    ("weightedmean", "weightedmean_tokens"): lambda states, mask: _mean(states, _ranks(mask)),
    ("lasttoken", "lasttoken"): lambda states, mask: _at(states, _ranks(mask).argmax(1)),
}
_POOLING_BY_NAME = {name: pool for (name, _), pool in POOLINGS.items()}


@dataclass(frozen=True)
class Framing:
    """What surrounds a text before it is tokenized."""

    prompt: str = ""
    chat: dict[str, Any] | None = None
    """The chat template's variables, if the text goes into one."""
    typed_content: bool = False
    """Whether that template takes a turn's content as a list of typed items."""


@dataclass(frozen=True)
class SentenceRecipe:
    length: int | None
    lower_case: bool
    poolings: list[str]
    pools_prompt: bool
    stages: list[Callable[[Tensor], Tensor]]
    """What follows the pooling."""
    framing: Framing = field(default_factory=Framing)
    most_features: int | None = None

    def embed(self, states: Tensor, mask: Tensor) -> Tensor:
        """One vector for each text, on the CPU."""
        pooled = [_POOLING_BY_NAME[name](states, mask) for name in self.poolings]
        vectors = torch.cat(pooled, dim=1).cpu()
        for stage in self.stages:
            vectors = stage(vectors)
        return vectors[:, : self.most_features]

    def width(self, hidden_size: int) -> int:
        return self.embed(torch.ones(1, 1, hidden_size), torch.ones(1, 1).bool()).shape[1]


def read_recipe(name: str, revision: str) -> SentenceRecipe | None:
    """The model's recipe, or None if it is no sentence encoder."""
    settings = partial(read_settings, name, revision=revision)
    modules = [(one["type"].rpartition(".")[2], one["path"]) for one in settings("modules.json")]
    if not modules:
        return None
    kinds = [kind for kind, _ in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}:
        raise _unsupported(name, ", ".join(kinds))
    pooling = settings(f"{modules[1][1]}/config.json")
    text, whole = (
        settings("sentence_bert_config.json"),
        settings("config_sentence_transformers.json"),
    )
    message = text.get("modality_config", {}).get("message")
    return SentenceRecipe(
        length=text.get("max_seq_length"),
        lower_case=text.get("do_lower_case", False),
        poolings=_poolings(name, pooling),
        pools_prompt=pooling.get("include_prompt", True),
        stages=[
            _dense(name, revision, path) if kind == "Dense" else nn.functional.normalize
            for kind, path in modules[2:]
        ],
        framing=Framing(
            prompt=whole.get("prompts", {}).get(whole.get("default_prompt_name")) or "",
            chat=text.get("processing_kwargs", {}).get("chat_template", {}) if message else None,
            typed_content=bool(message) and message.get("format") == "structured",
        ),
        most_features=whole.get("truncate_dim"),
    )


def _poolings(name: str, settings: dict[str, Any]) -> list[str]:
    flagged = [mode for mode, flag in POOLINGS if settings.get(f"pooling_mode_{flag}")]
    modes = settings.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := set(modes) - set(_POOLING_BY_NAME):
        raise _unsupported(name, f"{min(unknown)} pooling")
    return list(modes)


def _dense(name: str, revision: str, folder: str) -> Callable[[Tensor], Tensor]:
    settings = read_settings(name, f"{folder}/config.json", revision)
    library, _, activation = settings.get("activation_function", "torch.nn.Tanh").rpartition(".")
    if not library.startswith("torch.nn") or not hasattr(nn, activation):
        raise _unsupported(name, f"the activation {library}.{activation}")
    if path := find_file(name, f"{folder}/model.safetensors", revision):
        stored = load_file(path)
    elif path := find_file(name, f"{folder}/pytorch_model.bin", revision):
        stored = torch.load(path, map_location="cpu", weights_only=True)
    else:
        raise CotgraphError(f"The sentence encoder {name} lacks the weights of {folder}.")
    weights, activate = {key: one.float() for key, one in stored.items()}, getattr(nn, activation)()

    def apply(vectors: Tensor) -> Tensor:
        linear = nn.functional.linear(vectors, weights["linear.weight"], weights.get("linear.bias"))
        result: Tensor = activate(linear)
        if not settings.get("use_residual"):
            return result
        shortcut = weights.get("residual.weight")
        return result + (vectors if shortcut is None else vectors @ shortcut.T)

    return apply


def _unsupported(name: str, what: str) -> CotgraphError:
    return CotgraphError(
        f"The sentence encoder {name} uses {what}, which cotgraph does not run. Use one that is a "
        "Transformer and its Pooling, with only Dense and Normalize after them."
    )
