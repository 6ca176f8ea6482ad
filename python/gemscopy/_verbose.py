"""What GEMSCOPY_VERBOSE prints: a line when the override first turns on, and an account of the calls at exit."""

import atexit
import multiprocessing
import os
import sys
from collections import Counter
from collections.abc import Callable
from multiprocessing.util import Finalize, register_after_fork

import torch

from _gemscopy_startup import NEVER_ON, is_verbose

from ._inspect import stats

SHOWN = 6


def _say(text: str) -> None:
    rank = f"[rank{os.environ['RANK']}] " if "RANK" in os.environ else ""
    print(f"{rank}gemscopy: {text}", file=sys.stderr, flush=True)


def _commonest(counts: Counter[str]) -> str:
    listed = [f"{name} {count:,}" for name, count in counts.most_common(SHOWN)]
    more = [f"and {len(counts) - SHOWN} more"] * (len(counts) > SHOWN)
    return f"{counts.total():,}" + (f" ({', '.join(listed + more)})" if counts else "")


class _Account:
    def __init__(self) -> None:
        self.was_on = False
        self.inherited = stats()

    def follow_fork(self) -> None:
        """multiprocessing's forked children skip atexit."""
        self.inherited = stats()
        Finalize(None, self.close, exitpriority=0)

    def close(self) -> None:
        now = stats()
        served, left = (Counter(now[key]) - Counter(self.inherited[key]) for key in ("calls", "fallbacks"))
        self.inherited = now
        if multiprocessing.parent_process() is not None and not (served or left):  # such as a DataLoader's worker
            return
        if not self.was_on:
            _say(NEVER_ON)
        _say(f"calls that it took: {_commonest(served)}")
        _say(f"calls that it left to aten, by reason: {_commonest(left)}")


_account: _Account | None = None


def start_account() -> None:
    global _account
    if is_verbose():
        _account = _Account()
        atexit.register(_account.close)
        register_after_fork(_account, _Account.follow_fork)


def announce(enabled_ops: Callable[[], list[str] | None]) -> None:
    """This must not start CUDA, since the program may yet fork."""
    if _account is None or _account.was_on or (ops := enabled_ops()) is None:
        return
    _account.was_on = True
    if multiprocessing.parent_process() is None:
        version = sys.modules["gemscopy"].__version__
        _say(f"the override is on for {len(ops)} ops, with gemscopy {version} and torch {torch.__version__}.")
