"""How long the GPU is busy with this process's work. While torch's own profiler runs, the figures are taken from it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch.autograd import profiler as torchs

from .. import _native


@dataclass(eq=False)
class Busy:
    seconds: float = 0.0
    is_known: bool = False
    is_whole: bool = True  # not if torch's profiler ran: it does not record its warm-up


_totals: list[Busy] = []
_is_running = _torch_is_profiling = False
_prepare_profiler, _disable_profiler = torchs._prepare_profiler, torchs._disable_profiler  # type: ignore[attr-defined]


def _add(seconds: float) -> None:
    for total in _totals:
        total.seconds += seconds
        total.is_known = True


def _resume() -> None:
    global _is_running
    if _totals and not _is_running and not _torch_is_profiling:
        _is_running = _native.module.profiling.start_gpu_clock()


def _resume_with_cuda() -> None:
    """Not before, since a program may still choose its GPUs, or fork."""
    if not torch.cuda._is_in_bad_fork():
        torch.cuda._lazy_call(_resume)


def _pause() -> None:
    global _is_running
    if not torch.cuda.is_initialized():
        return
    for device in range(torch.cuda.device_count()):
        if torch._C._cuda_hasPrimaryContext(device):  # type: ignore[attr-defined]
            with contextlib.suppress(RuntimeError):  # a broken context is the program's to report
                torch.cuda.synchronize(device)
    if _is_running:
        _add(_native.module.profiling.stop_gpu_clock())
    _is_running = False


def _before_torch_profiles(*arguments: Any, **options: Any) -> Any:
    global _torch_is_profiling
    _pause()
    _torch_is_profiling = True
    return _prepare_profiler(*arguments, **options)


def _after_torch_profiles() -> Any:
    global _torch_is_profiling
    results = _disable_profiler()
    if _torch_is_profiling:
        events = results.events() if results else []
        on_gpu = [one for one in events if one.device_type() == DeviceType.CUDA and not one.is_user_annotation()]
        _add(sum(event.duration_ns() for event in on_gpu) / 1e9)
        for total in _totals:
            total.is_whole = False
    _torch_is_profiling = False
    _resume_with_cuda()
    return results


def _hook_into_torch(prepare: Any, disable: Any) -> None:
    vars(torchs).update(_prepare_profiler=prepare, _disable_profiler=disable)


def start() -> Busy:
    global _torch_is_profiling
    _pause()
    _torch_is_profiling |= torch.autograd._profiler_enabled()  # type: ignore[attr-defined]
    _totals.append(Busy())
    _hook_into_torch(_before_torch_profiles, _after_torch_profiles)
    _resume_with_cuda()
    return _totals[-1]


def stop(total: Busy) -> None:
    global _torch_is_profiling
    with paused():
        total.is_whole &= not _torch_is_profiling
        _totals.remove(total)
    if not _totals:
        _torch_is_profiling = False
        _hook_into_torch(_prepare_profiler, _disable_profiler)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    _pause()
    try:
        yield
    finally:
        _resume_with_cuda()
