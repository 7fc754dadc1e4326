"""A sentence encoder as the observer: each distinct step is read alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from cotgraph.models.templates import Tokenizer, render_turns
from cotgraph.observer.batches import TOKEN_BUDGET, pad_right, plan_batches, run_batches
from cotgraph.observer.interface import Observation, ObservedTrace, OnBatch
from cotgraph.observer.networks import Encoder
from cotgraph.observer.recipe import SentenceRecipe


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
