"""A process that does the check's work on the GPU, so that a crash or a hang ends only one call."""

import faulthandler
import multiprocessing
import os
import signal
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from .._override import disable

T = TypeVar("T")
HANG_SECONDS = 120


class CrashError(Exception):
    pass


def _start(log: Path) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    faulthandler.enable()
    warnings.simplefilter("ignore")
    disable()


def _watched(function: Callable[..., T], *arguments: Any) -> T:
    # It goes on counting afterwards, so a worker whose parent was killed ends too.
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    return function(*arguments)


class Worker:
    def __init__(self, enter: Callable[[], None]) -> None:
        """Each new process first calls `enter`."""
        self._enter = enter
        self._pool: ProcessPoolExecutor | None = None
        self._process: int | None = None
        self._log = tempfile.NamedTemporaryFile("r+", errors="replace")  # noqa: SIM115

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """After any error the next call gets a new process, since a fault of the GPU ends its context."""
        self._log.seek(0)
        self._log.truncate()
        try:
            if self._pool is None:
                spawn = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(1, spawn, _start, (Path(self._log.name),))
                self._process = self._pool.submit(os.getpid).result()
                self._pool.submit(_watched, self._enter).result()
            return self._pool.submit(_watched, function, *arguments).result()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, BrokenExecutor):
                cause, self._process = "the process died or hung", None
            self.stop()
            raise CrashError(f"{cause}\n{self._log.read(4000)}".strip()) from error

    def stop(self) -> None:
        if self._process is not None:  # it may be in a kernel that never ends
            os.kill(self._process, signal.SIGKILL)
        if self._pool is not None:
            self._pool.shutdown()
        self._pool = self._process = None

    def close(self) -> None:
        self.stop()
        self._log.close()
