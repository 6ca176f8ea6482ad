"""Starts what the environment asks for: the override, the account at exit, and the runner's profile of each process."""

import atexit
import json
import os
import sys
from contextlib import ExitStack
from multiprocessing.util import Finalize, register_after_fork
from pathlib import Path

import torch

from _gemscopy_startup import is_wanted

from ._override import enable
from ._profiler import profile
from ._runner import PROFILE_OUT, PROFILED_PROCESS, RANK_PROCESS
from ._verbose import start_account


class _ProcessProfile:
    def __init__(self) -> None:
        self.block = ExitStack()
        self.report = self.block.enter_context(profile())
        self.process = os.getpid()
        if "RANK" in os.environ:
            os.environ.setdefault(RANK_PROCESS, str(self.process))

    def follow_fork(self) -> None:
        """multiprocessing's forked children skip atexit."""
        self.process = os.getpid()
        Finalize(None, self.finish, exitpriority=0)

    def finish(self) -> None:
        process = str(os.getpid())
        is_main, is_rank = (os.environ.get(name) == process for name in (PROFILED_PROCESS, RANK_PROCESS))
        if self.process != os.getpid() or not (is_main or is_rank or torch.cuda.is_initialized()):
            return
        self.block.close()
        is_spawned_rank = not is_main and RANK_PROCESS not in os.environ and self.report.rank is not None
        name = f"rank{self.report.rank}" if is_rank or is_spawned_rank else "" if is_main else f"pid{process}"
        print(f"\n{name and f'[{name}] '}{self.report}", file=sys.stderr, flush=True)
        if out := os.environ.get(PROFILE_OUT):
            path = Path(out)
            path.with_stem(f"{path.stem}{name and '.'}{name}").write_text(json.dumps(self.report.to_dict(), indent=1))


def apply_environment() -> None:
    start_account()
    if not is_wanted():
        return
    enable()
    if PROFILED_PROCESS in os.environ:
        process = _ProcessProfile()
        atexit.register(process.finish)
        register_after_fork(process, _ProcessProfile.follow_fork)
