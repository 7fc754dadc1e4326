"""The best matrix rate that a machine shows, whatever the routine, the shape and the threading."""

from collections.abc import Callable
from functools import partial
from itertools import product

import torch
from cotgraph.observer.lanes import map_in_lanes

from benchmarks.timing import seconds_of
from cotgraph.observer.networks.products import Product

# Rows, inputs and outputs: the default observer's widest products, and two squares.
CPU_SHAPES = [(768, 576, 1536), (768, 1536, 576), (1024, 1024, 1024), (2048, 2048, 2048)]
GPU_SHAPES = [(8192, 8192, 8192)]


def best_products(dtype: torch.dtype, device: torch.device) -> Callable[[], float]:
    """Tries each way, and gives a function that times the quickest again, in FLOP/s."""
    on_cpu = device.type == "cpu"
    trials = []
    for rows, inputs, outputs in CPU_SHAPES if on_cpu else GPU_SHAPES:
        states, weight = (torch.randn(n, inputs).to(device, dtype) for n in (rows, outputs))
        routines = [partial(torch.nn.functional.linear, weight=weight)]
        routines += [Product(weight, None)] if on_cpu else []
        for routine, lanes in product(routines, {1, torch.get_num_threads() if on_cpu else 1}):
            trials.append(partial(_rate, routine, states, 2 * rows * inputs * outputs, lanes))
    flops = 3e10 if on_cpu else 2e13
    best = max(trials, key=lambda trial: max(trial(flops), trial(flops)))
    return partial(best, 8 * flops)


def _rate(routine: Callable, states: torch.Tensor, each: int, lanes: int, flops: float) -> float:
    count = lanes * max(1, round(flops / each / lanes))
    runners = [lambda given: len(routine(given))] * lanes
    return count * each / seconds_of(lambda: list(map_in_lanes(runners, [states] * count)))
