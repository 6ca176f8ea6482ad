"""Starts what the environment asks for: the override, and the runner's profile of each process."""

import atexit
import json
import os
import sys
from contextlib import ExitStack
from multiprocessing import util
from pathlib import Path

import torch

from _gemscopy_startup import is_wanted

from ._override import enable
from ._profiler import profile
from ._runner import PROFILE_OUT, PROFILED_PROCESS


class _ProcessProfile:
    def __init__(self) -> None:
        self.block = ExitStack()
        self.report = self.block.enter_context(profile())
        self.process = os.getpid()

    def follow_fork(self) -> None:
        """multiprocessing's forked children skip atexit."""
        self.process = os.getpid()
        util.Finalize(None, self.finish, exitpriority=0)

    def finish(self) -> None:
        is_main = os.environ.get(PROFILED_PROCESS) == str(os.getpid())
        if self.process != os.getpid() or not (is_main or torch.cuda.is_initialized() or "RANK" in os.environ):
            return
        self.block.close()
        rank = self.report.rank
        name = f"rank{rank}" if rank is not None else "" if is_main else f"pid{os.getpid()}"
        print(f"\n{name and f'[{name}] '}{self.report}", file=sys.stderr, flush=True)
        if out := os.environ.get(PROFILE_OUT):
            path = Path(out)
            path.with_stem(f"{path.stem}{name and '.'}{name}").write_text(json.dumps(self.report.to_dict(), indent=1))


def obey() -> None:
    if not is_wanted():
        return
    enable()
    if PROFILED_PROCESS in os.environ:
        process = _ProcessProfile()
        atexit.register(process.finish)
        util.register_after_fork(process, _ProcessProfile.follow_fork)
