"""Runs the engine on a thread of its own, so that this one can show progress and take Ctrl-C."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from delegraph._engine import Progress

T = TypeVar("T")
QUIET_SECONDS, REFRESH_SECONDS, LINE_WIDTH = 1.0, 0.2, 78


class _Line:
    """One line that is written over, in a notebook or a terminal. Elsewhere nobody is watching."""

    def __init__(self) -> None:
        self._notebook = sys.modules.get("IPython.display") if "ipykernel" in sys.modules else None
        self._handle: Any = None
        self._is_blank = True

    def show(self, text: str) -> None:
        if self._is_blank and not text:
            return
        self._is_blank = not text
        if self._handle:
            self._handle.update({"text/plain": text}, raw=True)
        elif self._notebook:
            self._handle = self._notebook.display({"text/plain": text}, raw=True, display_id=True)
        elif sys.stderr is not None and sys.stderr.isatty():
            print(f"\r{text[:LINE_WIDTH]:{LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)


def run(work: Callable[[Progress], T], *, ends_early: bool = False) -> T:
    """Work that `ends_early` answers Ctrl-C with what it has so far."""
    progress, line = Progress(), _Line()
    with ThreadPoolExecutor(1, thread_name_prefix="delegraph") as thread:
        future = thread.submit(work, progress)
        try:
            wait([future], QUIET_SECONDS)
            while not future.done():
                activity, fraction = progress.latest()
                if activity:
                    line.show(activity if fraction < 0 else f"{activity}, {fraction:.0%}")
                wait([future], REFRESH_SECONDS)
        except BaseException as reason:
            progress.cancel()
            if not (ends_early and isinstance(reason, KeyboardInterrupt)) or future.exception():
                raise
        finally:
            line.show("")
        return future.result()
