"""What the override saves in a block of a program."""

import contextlib
import time
from collections.abc import Iterator

import torch

from .. import _native
from .._optional import has_failed
from .._override import current_choice, is_enabled, override
from . import gpu_clock, recorder, replay
from .report import Report

__all__ = ["Report", "profile"]


@contextlib.contextmanager
def profile() -> Iterator[Report]:
    """Turns the override on, if it is off, and notes each call. The report is filled in when the block ends.

    Each distinct call is then timed on scratch tensors, on our kernels and on aten's.
    """
    report = Report()
    if _native.failure is not None:
        report.obstacle = "The native library did not load, so nothing was measured."
        yield report
        return
    with contextlib.nullcontext() if is_enabled() else override():
        (only, exclude), began = current_choice() or (None, None), time.perf_counter()
        record, busy = recorder.start(), gpu_clock.start()
        try:
            yield report
        finally:
            recorder.stop(record)
            gpu_clock.stop(busy)
            report.fill(record, busy, time.perf_counter() - began)
            with gpu_clock.paused(), override(only=only, exclude=exclude):
                for call in record.calls.values():
                    report.add(
                        call, replay.timing_of(call) if call.lines else "captured in a graph that was not replayed"
                    )
            if has_failed(recorder.RECORDING):
                report.obstacle = "The profiler failed with this torch, so nothing was measured."
            elif not record.calls and not torch.cuda.is_initialized():
                has_gpu = torch.cuda.is_available()
                report.obstacle = (
                    "This process did not use the GPU." if has_gpu else "No GPU was found, so nothing was measured."
                )
