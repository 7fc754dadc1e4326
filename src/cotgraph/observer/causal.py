"""A causal language model as the observer: a step is the mean of its tokens' hidden states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from cotgraph.arrays import ranges
from cotgraph.models.templates import Tokenizer, render_prompt
from cotgraph.observer.batches import TOKEN_BUDGET, run_batches
from cotgraph.observer.interface import Observation, ObservedTrace, OnBatch
from cotgraph.observer.networks import Decoder
from cotgraph.observer.tokens import Render, Window, tokenize, windows

# A token with this many times the median norm is a "massive activation".
OUTSIZED_NORM = 20


@dataclass(frozen=True)
class CausalObserver:
    network: Decoder
    tokenizer: Tokenizer
    window: int
    render: Render = render_prompt

    def read(
        self,
        traces: Sequence[ObservedTrace],
        layers: Sequence[int],
        on_batch: OnBatch | None = None,
    ) -> Observation:
        sequences: list[Window] = []
        counts = []
        steps = 0
        for tokenized in tokenize(self.tokenizer, traces, self.render):
            sequences += windows(tokenized, self.window, first_row=steps)
            counts.append(tokenized.steps[:, 1] - tokenized.steps[:, 0])
            steps += len(tokenized.steps)
        tokens = np.concatenate(counts).astype(np.int32)

        sums: dict[int, NDArray[np.float32]] = {}

        def pool(network: Decoder, batch: list[int]) -> dict[int, torch.Tensor]:
            return _sum_steps(network, [sequences[index] for index in batch], layers)

        def add(batch: list[int], by_layer: dict[int, torch.Tensor]) -> None:
            rows = np.concatenate([sequences[index].rows for index in batch])
            for layer, pooled in by_layer.items():
                if layer not in sums:
                    sums[layer] = np.zeros((steps, pooled.shape[1]), np.float32)
                # Not `+=`: a step that spans two windows can appear twice in one batch.
                torch.from_numpy(sums[layer]).index_add_(0, torch.from_numpy(rows), pooled.cpu())

        lengths = [len(window.ids) for window in sequences]
        run_batches(self.network, self._batches(sequences), lengths, pool, add, on_batch)
        return Observation(
            vectors={
                layer: np.divide(total[:, :-1], tokens[:, None], dtype=np.float32)
                for layer, total in sums.items()
            },
            tokens=tokens,
            cut=np.zeros(steps, bool),
            dominated=np.any([total[:, -1] > 0 for total in sums.values()], axis=0),
        )

    def _batches(self, sequences: Sequence[Window]) -> Iterator[list[int]]:
        # LongRoPE switches its frequencies for a whole batch once one sequence passes a length.
        rope = getattr(self.network.config, "rope_parameters", None) or {}
        switches = rope.get("rope_type") == "longrope"
        limit = rope["original_max_position_embeddings"] if switches else self.window
        budget = TOKEN_BUDGET[self.network.device.type]
        for long in (True, False):
            if alike := [at for at, one in enumerate(sequences) if (len(one.ids) > limit) == long]:
                for batch in self.network.plan([sequences[at] for at in alike], budget):
                    yield [alike[at] for at in batch]


def _sum_steps(
    network: Decoder, batch: list[Window], layers: Sequence[int]
) -> dict[int, torch.Tensor]:
    """Sum each step's token states at each layer: (steps in the batch, width + 1).

    The last column is the norm that outsized tokens bring, less the norm that the rest do.
    """
    inputs, shifts = network.arrange(batch)
    steps = np.concatenate([w.ranges + shift for w, shift in zip(batch, shifts, strict=True)])
    sizes = steps[:, 1] - steps[:, 0]
    members, starts = ranges(steps[:, 0], sizes), sizes.cumsum() - sizes
    bags = [torch.from_numpy(array).to(network.device) for array in (members, starts)]
    pooled = {}

    def keep(layer: int, states: torch.Tensor) -> None:
        members, starts = (bag.to(states.device) for bag in bags)
        norms = torch.linalg.vector_norm(states, dim=1, keepdim=True)
        excess = torch.where(norms > OUTSIZED_NORM * norms.median(), norms, -norms)
        # Unlike index_add, embedding_bag sums in a fixed order on a GPU.
        add_up = partial(torch.nn.functional.embedding_bag, members, offsets=starts, mode="sum")
        pooled[layer] = torch.cat([add_up(states), add_up(excess)], dim=1)

    network.run(inputs, layers, keep)
    return pooled
