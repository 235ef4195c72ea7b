"""Runs the engine on a thread of its own, so that this one can show progress and take Ctrl-C."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from delegraph._engine import Progress

T = TypeVar("T")
QUIET_SECONDS, REFRESH_SECONDS, LINE_WIDTH = 1.0, 0.2, 78


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _show(text: str) -> None:
    print(f"\r{text[:LINE_WIDTH]:{LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def run(work: Callable[[Progress], T], *, ends_early: bool = False) -> T:
    """Work that `ends_early` answers Ctrl-C with what it has so far."""
    progress, has_shown = Progress(), False
    with ThreadPoolExecutor(1, thread_name_prefix="delegraph") as thread:
        future = thread.submit(work, progress)
        try:
            wait([future], QUIET_SECONDS)
            while not future.done():
                activity, fraction = progress.latest()
                if activity and _is_watched():
                    _show(activity if fraction < 0 else f"{activity}, {fraction:.0%}")
                    has_shown = True
                wait([future], REFRESH_SECONDS)
        except BaseException as reason:
            progress.cancel()
            if not (ends_early and isinstance(reason, KeyboardInterrupt)) or future.exception():
                raise
        finally:
            if has_shown:
                _show("")
        return future.result()
