"""Batches of sequences of like length, within a token budget."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import is_out_of_memory
from cotgraph.observer.interface import OnBatch
from cotgraph.observer.lanes import count_lanes, map_in_lanes
from cotgraph.observer.networks.interface import Network

AnyNetwork = TypeVar("AnyNetwork", bound=Network)
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs more to be busy.
TOKEN_BUDGET = {"cpu": 768, "mps": 4096, "cuda": 16384}
MOST_PADDING = 0.02


def plan_batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices of each batch, longest first, so that a lack of memory shows at once."""
    batch: list[int] = []
    padding = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0] if batch else index]
        padding += width - lengths[index]
        if batch and (width * (len(batch) + 1) > budget or padding > MOST_PADDING * budget):
            yield batch
            batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch


def run_batches(
    network: AnyNetwork,
    batches: Iterable[list[int]],
    lengths: Sequence[int],
    run: Callable[[AnyNetwork, list[int]], Result],
    keep: Callable[[list[int], Result], None],
    on_batch: OnBatch | None,
) -> None:
    """`run` every batch of indices, and `keep` each result in this thread, in a fixed order."""

    def tokens_in(batch: list[int]) -> int:
        return sum(lengths[index] for index in batch)

    ordered, total = sorted(batches, key=tokens_in, reverse=True), sum(lengths)
    threads = torch.get_num_threads() if network.device.type == "cpu" and network.can_twin else 1
    lanes = count_lanes([tokens_in(batch) for batch in ordered], threads)
    networks = [network, *(network.twin() for _ in range(lanes - 1))]
    runners = [partial(_halving, partial(run, one), lengths) for one in networks]
    with closing(map_in_lanes(runners, ordered)) as finished:
        for batch, result in chain.from_iterable(finished):
            keep(batch, result)
            if on_batch:
                on_batch(tokens_in(batch), tokens_in(batch) / total)


def _halving(
    run: Callable[[list[int]], Result], lengths: Sequence[int], batch: list[int]
) -> list[tuple[list[int], Result]]:
    """The batch with its result, or its halves with theirs if it runs out of memory."""
    try:
        return [(batch, run(batch))]
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
    # Out here, since the exception holds the failed batch's tensors.
    tokens = sum(lengths[index] for index in batch)
    if len(batch) == 1:
        raise CotgraphError(
            f"Out of memory on one sequence of {tokens:,} tokens. Lower --window, or use a smaller "
            "--model. What was read so far is kept, and with a lower --window only the traces "
            "longer than it are read again."
        )
    logger.info(f"Out of memory on a batch of {tokens:,} tokens; halving it.")
    middle = len(batch) // 2
    return _halving(run, lengths, batch[:middle]) + _halving(run, lengths, batch[middle:])


def pad_right(sequences: Sequence[Sequence[int] | Integers], filler: int) -> torch.Tensor:
    """On the right, because padding on the left would shift absolute positions."""
    ids = np.full((len(sequences), max(map(len, sequences))), filler, dtype=np.int64)
    for row, sequence in zip(ids, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(ids)
