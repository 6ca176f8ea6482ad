"""Times eager calls, for --check, the profiler and the benchmark. All times are in microseconds."""

import statistics
import time
from collections.abc import Callable

import torch

from ._override import override

CALLS, ROUNDS = 6, 3
CYCLES_PER_MICROSECOND = 2000  # about a GPU's clock; the pause is twice as long as the issuing
# A call loses to aten if aten's time, with the allowance, is under this share of ours.
LOSING, ALLOWANCE = 0.95, 1.0


def queued_times(call: Callable[[], object]) -> tuple[float, float]:
    """On the device, and to issue.

    The calls wait behind a pause, so the GPU runs them back to back however slowly the host issues them.
    """
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()
    began = time.perf_counter()
    call()
    once = (time.perf_counter() - began) * 1e6
    calls = CALLS if once < 500 else 1  # many more launches would fill the driver's queue
    times = []
    for _ in range(ROUNDS):
        torch.cuda._sleep(int((100 + 2 * calls * once) * CYCLES_PER_MICROSECOND))
        start.record()
        began = time.perf_counter()
        for _ in range(calls):
            call()
        issued = (time.perf_counter() - began) * 1e6
        end.record()
        end.synchronize()
        times.append((start.elapsed_time(end) * 1000 / calls, issued / calls))
    return min(device for device, _ in times), min(host for _, host in times)


def _synchronize() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def wall_time(
    call: Callable[[], object],
    before: Callable[[], object] = lambda: None,
    wait: Callable[[], object] = _synchronize,
) -> float:
    """Microseconds of one call and the wait for it. `before` is not timed."""
    _synchronize()
    before()
    start = time.perf_counter()
    call()
    wait()
    return (time.perf_counter() - start) * 1e6


def override_times(
    call: Callable[[], object],
    rounds: int,
    before: Callable[[], object] = lambda: None,
    wait: Callable[[], object] = _synchronize,
) -> dict[str, float]:
    """Medians of `wall_time` with the override off and on, in alternation, after one round that is not timed."""
    times: dict[str, list[float]] = {"aten": [], "gemscopy": []}
    for _ in range(rounds + 1):
        times["aten"].append(wall_time(call, before, wait))
        with override():
            times["gemscopy"].append(wall_time(call, before, wait))
    return {contender: statistics.median(measured[1:]) for contender, measured in times.items()}
