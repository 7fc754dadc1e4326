"""The program's entry. It is apart from `cli`, so that Ctrl-C is caught while that still loads."""

import gc
import signal
from types import FrameType


def run() -> int:
    signal.signal(signal.SIGINT, _stop)
    # Imports make a million lasting objects, which the collector would go over again and again.
    gc.set_threshold(50_000)
    try:
        from cotgraph.cli import main

        return main()
    except BaseException:
        # A library that is stopped while it loads may raise any error in place of the interrupt.
        if signal.getsignal(signal.SIGINT) is _stop:
            raise
        return 130
    finally:
        gc.freeze()  # Nor need it go over them on the way out.
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _stop(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C ends the program at once.
    raise KeyboardInterrupt


if __name__ == "__main__":
    raise SystemExit(run())
