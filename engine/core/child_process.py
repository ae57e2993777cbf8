"""Child processes that can be killed and never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil

from engine.core.warning_filters import hide_library_warnings

type PipeConnection = "Connection[Any, Any]"

# Use spawn on every platform: fork is unsafe with Qt, and Windows supports only spawn.
_SPAWN_CONTEXT = multiprocessing.get_context("spawn")


class ChildProcess:
    """Runs `target(pipe, *arguments)` in a new process. `self.pipe` is the parent's end."""

    def __init__(self, target: Callable[..., None], *arguments: Any) -> None:
        self.pipe, child_pipe = _SPAWN_CONTEXT.Pipe()
        self._process = _SPAWN_CONTEXT.Process(
            target=_run_child, args=(target, child_pipe, *arguments)
        )
        self._process.start()
        # Close the parent's copy, so that `self.pipe` reaches EOF when the child exits.
        child_pipe.close()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def kill(self) -> None:
        """Kill the process and its descendants, wait for it to exit, and close the pipe."""
        descendants: list[psutil.Process] = []
        if self._process.is_alive():
            with suppress(psutil.Error):
                descendants = psutil.Process(self._process.pid).children(recursive=True)
        self._process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        self._process.join()
        self.pipe.close()


def limit_library_threads() -> None:
    """Limit OpenMP and BLAS to one thread. Affects only libraries that are not yet loaded.

    The worker processes already occupy the cores, and one thread keeps the summation order fixed.
    """
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    )


def _run_child(target: Callable[..., None], pipe: PipeConnection, *arguments: Any) -> None:
    # Ctrl+C reaches the whole process group; only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_library_threads()
    hide_library_warnings()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        target(pipe, *arguments)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
