"""Batches of sequences, and running several at once on a CPU.

Threads that split every operation wait for each other thousands of times a second, and all of them
stall whenever another process takes one's core. Threads that each take whole batches never wait.
"""

import heapq
import logging
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from cotgraph.arrays import Integers
from cotgraph.errors import CotgraphError
from cotgraph.models.devices import is_out_of_memory
from cotgraph.observer.interface import OnBatch
from cotgraph.observer.networks import Network

AnyNetwork = TypeVar("AnyNetwork", bound=Network)
Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs more to be busy.
TOKEN_BUDGET = {"cpu": 768, "mps": 4096, "cuda": 16384}
MOST_PADDING = 0.02
# Each thread takes Python's lock between operations, and holds a batch's activations.
MOST_THREADS = 8
MOST_TOKENS_AT_ONCE = 49152
# Below this share of busy cores, fewer threads with more cores each finish sooner.
LEAST_BUSY = 0.85

_thread = threading.local()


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

    ordered = sorted(batches, key=tokens_in, reverse=True)
    cores = torch.get_num_threads() if network.device.type == "cpu" and network.can_copy else 1
    threads = _count_threads([tokens_in(batch) for batch in ordered], cores)
    networks = [network, *(network.for_thread() for _ in range(threads - 1))]
    runners = [partial(_halving, partial(run, one), lengths) for one in networks]
    report, total, tokens = on_batch or (lambda *_: None), sum(lengths), 0
    report(0, 0)
    with closing(map_in_threads(runners, ordered)) as finished:
        for number, pieces in enumerate(finished, 1):
            for batch, result in pieces:
                keep(batch, result)
                tokens += tokens_in(batch)
            # Once a round, or the pace would seem to be that of one thread.
            if number % threads == 0 or number == len(ordered):
                report(tokens, tokens / total)
                tokens = 0


def _count_threads(sizes: Sequence[int], cores: int) -> int:
    """The most threads that batches of these sizes, largest first, keep busy to the end."""
    for threads in range(min(cores, len(sizes), MOST_THREADS), 1, -1):
        loads = [0] * threads
        for size in sizes:
            heapq.heapreplace(loads, loads[0] + size)
        busy = sum(sizes) / max(loads) * (cores // threads) / cores
        if busy >= LEAST_BUSY and sum(sizes[:threads]) <= MOST_TOKENS_AT_ONCE:
            return threads
    return 1


def map_in_threads(
    runners: Sequence[Callable[[Item], Result]], items: Sequence[Item]
) -> Generator[Result, None, None]:
    """Each item's result, in order. Each runner has a thread, and an equal share of the cores."""
    if len(runners) == 1:
        yield from map(runners[0], items)
        return
    cores, unclaimed, abandoned = torch.get_num_threads(), list(runners), threading.Event()

    def start_thread() -> None:
        _thread.run, _thread.abandoned = unclaimed.pop(), abandoned
        torch.init_num_threads()  # Else torch does this later, and undoes the next line.
        torch.set_num_threads(cores // len(runners))

    pool = ThreadPoolExecutor(len(runners), "cotgraph-observer", start_thread)
    try:
        yield from pool.map(lambda item: _thread.run(item), items)
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # Each thread has a count, but new ones take the last.


def stop_if_abandoned() -> None:
    """Called now and then within a batch, so that Ctrl-C need not wait for a long one."""
    if hasattr(_thread, "abandoned") and _thread.abandoned.is_set():
        raise CancelledError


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
