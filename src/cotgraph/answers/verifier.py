"""Math-Verify in a separate process, which is killed if it takes too long.

Its own time-out works only on the main thread, and cannot stop a tower of powers in the middle
of one multiplication. Plain subprocesses, unlike multiprocessing, need no `__main__` guard in the
caller's script, and work in a notebook. pebble was tried, and runs such a script a second time.
"""

import json
import logging
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from cotgraph.errors import CotgraphError

SECONDS_ALLOWED = 10.0
# The share by which equal numbers may differ, if one is a decimal and if neither is.
ROUNDED_SHARE = 1e-3
EXACT_SHARE = 1e-20


class Verifier:
    """One worker process, started on first use. Not for two threads at once."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None

    def equal(self, gold: str, answer: str) -> bool | None:
        """None if it could not be decided in time."""
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout  # noqa: PT018
        deadline = threading.Timer(SECONDS_ALLOWED, process.kill)
        deadline.start()
        try:
            print(json.dumps([gold, answer]), file=process.stdin, flush=True)
            return bool(json.loads(process.stdout.readline()))
        except (OSError, ValueError):
            self.close()
            return None
        finally:
            deadline.cancel()

    def _start(self) -> "subprocess.Popen[str]":
        pipes = subprocess.PIPE
        process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=pipes,
            stdout=pipes,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        # It speaks once it has loaded, so that loading does not count against the first answer.
        if not (process.stdout and process.stdout.readline()):
            raise CotgraphError("Math-Verify does not start. Try `python -c 'import math_verify'`.")
        return process

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:
                process.kill()
        self._process = None


def _equal(gold: str, answer: str) -> bool:
    from math_verify import LatexExtractionConfig, parse, verify

    # Boxed, because LaTeX without delimiters is read only up to its first number. And as LaTeX
    # alone, or what fails to parse would be read as any one number in it.
    ours, theirs = (
        parse(f"$\\boxed{{{side}}}$", [LatexExtractionConfig()], parsing_timeout=None)
        for side in (gold, answer)
    )
    # The gold goes first.
    return bool(verify(ours, theirs, timeout_seconds=None)) and not _apart(ours[0], theirs[0])


def _apart(first: Any, second: Any) -> bool:
    """Whether two numbers differ. Math-Verify rounds, which makes all small ones equal."""
    import sympy

    pair = [side.rhs if isinstance(side, sympy.Eq) else side for side in (first, second)]
    if not all(isinstance(side, sympy.Expr) and side.is_number for side in pair):
        return False
    if any(side.has(sympy.UnevaluatedExpr, sympy.oo, -sympy.oo) for side in pair):
        return False  # A percentage, which may equal its bare number, or an infinity.
    one, other = (side.evalf(30) for side in pair)
    if not (one.is_finite and other.is_finite):
        return True
    if one.is_zero or other.is_zero:
        return not all(sympy.simplify(side).is_zero for side in pair)
    rounded = any(side.has(sympy.Float) for side in pair)
    return bool(abs(one - other) > abs(one) * (ROUNDED_SHARE if rounded else EXACT_SHARE))


def _serve() -> None:
    logging.disable()
    print(json.dumps(_equal("\\frac{1}{2}", "0.5")), flush=True)
    for line in sys.stdin:
        print(json.dumps(_equal(*json.loads(line))), flush=True)


if __name__ == "__main__":
    _serve()
