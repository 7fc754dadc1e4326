"""Timing rivals side by side, so that a noisy machine slows them alike."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping

import torch


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - started


def interleaved(rivals: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, list[float]]:
    """Each rival's seconds in each round. Every other round runs them in reverse order."""
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for repeat in range(repeats):
        for name in list(rivals)[:: -1 if repeat % 2 else 1]:
            seconds[name].append(seconds_of(rivals[name]))
    return seconds


def median_ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def gflop_per_second(side: int = 2048) -> float:
    """The float32 matrix rate just now, by which other timings can be judged."""
    matrix = torch.randn(side, side)
    return 2 * side**3 / 1e9 / min(seconds_of(lambda: matrix @ matrix) for _ in range(5))
