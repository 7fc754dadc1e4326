"""A sentence encoder as the observer: each distinct step is read alone, by the model's recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from cotgraph.errors import CotgraphError
from cotgraph.models.hub import find_file, read_settings
from cotgraph.models.templates import Tokenizer, render_turns
from cotgraph.observer.batches import TOKEN_BUDGET, pad_right, plan_batches, run_batches
from cotgraph.observer.interface import Observation, ObservedTrace, OnBatch
from cotgraph.observer.networks import Encoder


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
    """How a sentence-transformers model makes one vector of a text, as its files say."""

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


@dataclass(frozen=True)
class StepTokenizer:
    """Steps to token ids, as sentence-transformers' `encode` makes them."""

    tokenizer: Tokenizer
    recipe: SentenceRecipe
    window: int

    @property
    def longest(self) -> int:
        return min(self.window, self.recipe.length or self.tokenizer.model_max_length)

    def __call__(self, steps: Sequence[str]) -> tuple[list[list[int]], NDArray[np.int32]]:
        """Each step's ids, cut to the longest that is read, and how many there were."""
        sequences = self._encode(steps)
        counts = np.array([len(ids) for ids in sequences], np.int32)
        if long := np.flatnonzero(counts > self.longest).tolist():
            shortened = self._encode([steps[index] for index in long], self.longest)
            ending = self._template_ending()
            for index, ids in zip(long, shortened, strict=True):
                sequences[index] = ids[: self.longest - len(ending)] + ending
        return sequences, counts

    def _template_ending(self) -> list[int]:
        """It stays when a step is cut, since it is often the token that is pooled."""
        if self.recipe.framing.chat is None:
            return []
        one, other = self._encode(["0", "1 2 3 4"])
        shared = takewhile(
            lambda pair: pair[0] == pair[1], zip(one[::-1], other[::-1], strict=False)
        )
        return [token for token, _ in shared][: self.longest][::-1]

    def unpooled(self) -> int:
        """How many tokens at the start are the prompt's, if the pooling leaves those out."""
        framing = self.recipe.framing
        if self.recipe.pools_prompt or not framing.prompt or framing.chat is not None:
            return 0
        ids = self._encode([""])[0]
        return len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def _encode(self, steps: Sequence[str], longest: int | None = None) -> list[list[int]]:
        texts = [self._framed(step.lower() if self.recipe.lower_case else step) for step in steps]
        sequences: list[list[int]] = self.tokenizer(
            texts,
            add_special_tokens=self.recipe.framing.chat is None,
            truncation=longest is not None,
            max_length=longest,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        ).input_ids
        return sequences

    def _framed(self, step: str) -> str:
        framing = self.recipe.framing
        prompt = framing.prompt.lower() if self.recipe.lower_case else framing.prompt
        if framing.chat is None:
            return prompt + step
        turns = [
            {
                "role": role,
                "content": [{"type": "text", "text": text}] if framing.typed_content else text,
            }
            for role, text in (("system", prompt), ("user", step))
            if text
        ]
        variables: dict[str, Any] = {"add_generation_prompt": False} | framing.chat
        return render_turns(self.tokenizer, turns, **variables)


@dataclass(frozen=True)
class SentenceObserver:
    network: Encoder
    tokenize: StepTokenizer

    def read(
        self,
        traces: Sequence[ObservedTrace],
        layers: Sequence[int],
        on_batch: OnBatch | None = None,
    ) -> Observation:
        distinct: dict[str, int] = {}
        rows = [distinct.setdefault(step, len(distinct)) for one in traces for step in one.steps()]
        sequences, counts = self.tokenize(list(distinct))
        lengths = [len(ids) for ids in sequences]
        recipe, unpooled = self.tokenize.recipe, self.tokenize.unpooled()
        filler = self.tokenize.tokenizer.pad_token_id or 0
        width = recipe.width(self.network.config.hidden_size)
        vectors = np.empty((len(sequences), width), np.float32)

        @torch.inference_mode()
        def embed(network: Encoder, batch: list[int]) -> torch.Tensor:
            ids = pad_right([sequences[index] for index in batch], filler).to(network.device)
            positions = torch.arange(ids.shape[1], device=ids.device)
            mask = positions < ids.new_tensor([lengths[index] for index in batch])[:, None]
            states = network.last_states(ids, mask)
            return recipe.embed(states, (mask & (positions >= unpooled)).to(states.device))

        def keep(batch: list[int], embedded: torch.Tensor) -> None:
            vectors[batch] = embedded.numpy()

        batches = plan_batches(lengths, TOKEN_BUDGET[self.network.device.type])
        run_batches(self.network, batches, lengths, embed, keep, on_batch)
        (layer,) = layers
        return Observation(
            vectors={layer: vectors[rows]},
            tokens=counts[rows],
            cut=counts[rows] > self.tokenize.longest,
            dominated=np.zeros(len(rows), bool),
        )
