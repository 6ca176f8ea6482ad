"""How long the GPU is busy with this process's work. While torch's own profiler runs, the figures are taken from it."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.autograd import profiler as torchs

from .. import _native
from .._optional import has_failed, turn_off
from .errors import FAILURES, raise_if_the_programs

CLOCK = "the profiler's count of the whole GPU time"


@dataclass(eq=False)
class Busy:
    by_kernel: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # in seconds
    has_gaps: bool = False  # some of the GPU's activity went to another profiler
    is_whole: bool = True  # not if torch's profiler ran: it does not record its warm-up

    @property
    def seconds(self) -> float:
        return sum(self.by_kernel.values())

    @property
    def is_known(self) -> bool:
        return self.seconds > 0 and not self.has_gaps


_totals: list[Busy] = []
_is_running = _torch_is_profiling = False
_torchs_own: dict[str, Any] = {}


def _add(kernels: Collection[tuple[str, float]] | None) -> None:
    """None is a stretch that was not seen."""
    for total in _totals:
        total.has_gaps |= kernels is None
        for name, seconds in kernels or ():
            total.by_kernel[name] += seconds


def _guarded(step: Callable[[], None]) -> Callable[[], None]:
    """These steps run inside the program's own calls, which they must not fail."""

    def run() -> None:
        try:
            step() if not has_failed(CLOCK) else _add(None)
        except FAILURES as error:
            raise_if_the_programs(error)
            _add(None)
            if not isinstance(error, torch.AcceleratorError):  # a broken context is the program's to report
                turn_off(CLOCK, error)

    return run


def _resume() -> None:
    global _is_running
    if _totals and not _is_running and not _torch_is_profiling:
        _is_running = _native.module.profiling.start_gpu_clock()
        _add(() if _is_running else None)


@_guarded
def _resume_with_cuda() -> None:
    """Not before, since a program may still choose its GPUs, or fork."""
    if not torch.cuda._is_in_bad_fork():
        torch.cuda._lazy_call(_resume)


def _still_hears(device: int) -> bool:
    with torch.cuda.device(device):
        torch.cuda._sleep(1)
        torch.cuda.synchronize()
    return bool(_native.module.profiling.read_gpu_clock())


@_guarded
def _pause() -> None:
    global _is_running
    if not torch.cuda.is_initialized():
        return
    was_running, _is_running = _is_running, False
    devices = list(filter(torch._C._cuda_hasPrimaryContext, range(torch.cuda.device_count())))  # type: ignore[attr-defined]
    for device in devices:
        torch.cuda.synchronize(device)
    if was_running:
        seconds = _native.module.profiling.read_gpu_clock()
        is_ours = not devices or _still_hears(devices[0])
        _add(seconds.items() if is_ours else None)
        if is_ours:  # or this would stop the other profiler
            _native.module.profiling.stop_gpu_clock()


def _before_torch_profiles(*arguments: Any, **options: Any) -> Any:
    global _torch_is_profiling
    _pause()
    _torch_is_profiling = True
    return _torchs_own["_prepare_profiler"](*arguments, **options)


def _after_torch_profiles() -> Any:
    global _torch_is_profiling
    results = _torchs_own["_disable_profiler"]()

    @_guarded
    def add_its_times() -> None:
        events, cuda = results.events() if results else [], torch.autograd.DeviceType.CUDA  # type: ignore[attr-defined]
        on_gpu = [one for one in events if one.device_type() == cuda and not one.is_user_annotation()]
        _add([(event.name(), event.duration_ns() / 1e9) for event in on_gpu] or None)

    if _torch_is_profiling:
        add_its_times()
        for total in _totals:
            total.is_whole = False
    _torch_is_profiling = False
    _resume_with_cuda()
    return results


@_guarded
def _hook_into_torch() -> None:
    global _torch_is_profiling
    _torch_is_profiling |= torch.autograd._profiler_enabled()  # type: ignore[attr-defined]
    if not _torchs_own:
        _torchs_own.update({name: getattr(torchs, name) for name in ("_prepare_profiler", "_disable_profiler")})
        vars(torchs).update(_prepare_profiler=_before_torch_profiles, _disable_profiler=_after_torch_profiles)


def start() -> Busy:
    _pause()
    _totals.append(total := Busy())
    _hook_into_torch()
    _resume_with_cuda()
    return total


def stop(total: Busy) -> None:
    global _torch_is_profiling
    with paused():
        total.has_gaps |= _torch_is_profiling
        total.is_whole &= not _torch_is_profiling
        _totals.remove(total)
    if not _totals:
        _torch_is_profiling = False
        vars(torchs).update(_torchs_own)
        _torchs_own.clear()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    _pause()
    try:
        yield
    finally:
        _resume_with_cuda()
