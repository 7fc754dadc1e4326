"""Doing jobs in several processes, in order and with flat memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from signal import SIG_IGN, SIGINT, signal
from typing import TypeVar

import loky

Key = TypeVar("Key")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def in_workers(
    jobs: Iterable[tuple[Key, Callable[[], Result]]], workers: int
) -> Generator[tuple[Key, Result]]:
    """Each job's key and result, in order. Only a few jobs for each worker are in hand.

    This process is one of the workers: it takes a job whenever the others have enough to do.
    joblib would read on however far the caller lags, and so hold all the results.
    """
    if workers < 2:
        yield from ((key, job()) for key, job in jobs)
        return
    # Unlike multiprocessing, loky needs no `__main__` guard in the user's script. Ctrl-C is for
    # this process to report, and a worker that is left behind soon ends itself.
    others = loky.ProcessPoolExecutor(
        workers - 1, timeout=10, initializer=signal, initargs=(SIGINT, SIG_IGN), env=_ONE_THREAD
    )
    waiting: deque[tuple[Key, Future[Result]]] = deque()
    try:
        for key, job in jobs:
            if sum(not future.done() for _, future in waiting) <= 2 * (workers - 1):
                future = others.submit(job)
            else:
                future = Future()
                future.set_result(job())
            waiting.append((key, future))
            while waiting and (waiting[0][1].done() or len(waiting) > 4 * workers):
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((key, future.result()) for key, future in waiting)
    finally:
        others.shutdown(kill_workers=True)
