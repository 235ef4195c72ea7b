"""Vela, asked only whether it takes a file. Each run is a fork, since starting it costs more than a small graph."""

import multiprocessing
import os
import resource
import threading
from multiprocessing.connection import wait
from pathlib import Path

from ethosu.vela import vela

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([__name__])
DEADLINE_SECONDS, MEMORY_BYTES = 300, 5 << 30
# Starting a process reads the status of the others, which two threads must not do at once.
REAPING = threading.Lock()


def _compile(arguments, log):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    raise SystemExit(vela.main(arguments))


def vela_refusal(tosa, flags):
    """The end of what Vela printed, or None if it wrote a command stream."""
    log, output = tosa.with_suffix(".log"), tosa.with_name(f"{tosa.stem}_vela.npz")
    output.unlink(missing_ok=True)
    process = FORKS.Process(target=_compile, args=([*flags, f"--output-dir={tosa.parent}", str(tosa)], log))
    with REAPING:
        process.start()
    wait([process.sentinel], DEADLINE_SECONDS)
    with REAPING:
        status = process.exitcode
        process.kill()
    return None if status == 0 and output.exists() else f"status {status}: {log.read_text()[-600:]}"
