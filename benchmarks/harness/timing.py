"""How the benchmark measures. docs/performance.md describes the method."""

import functools
import itertools
import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

import gemscopy

from ..cases.layouts import MIB, random_values

ROTATED_BYTES, MOST_SETS, FEWEST_CALLS, REPLAYS = 200 * MIB, 32, 8, 5


def set_count(moved_bytes: int) -> int:
    """Enough buffer sets that a large case misses the L2 cache."""
    return min(math.ceil(ROTATED_BYTES / moved_bytes), MOST_SETS)


@functools.cache
def _capture_stream() -> Any:
    return torch.cuda.Stream()


def device_time(call: Callable[..., object], sets: Sequence[Sequence[object]]) -> float:
    """Microseconds per call, replaying a CUDA graph of calls that rotate over the argument sets."""
    calls = len(sets) * math.ceil(FEWEST_CALLS / len(sets))
    graph = torch.cuda.CUDAGraph()
    call(*sets[0])
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    if free < total / 2:  # the pools of earlier graphs stay cached, and torch cannot release them during a capture
        torch.cuda.empty_cache()
    with torch.cuda.stream(_capture_stream()):
        graph.capture_begin()
        for index in range(calls):
            call(*sets[index % len(sets)])
        graph.capture_end()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    # The host queues every replay while the GPU waits, so that none of its time is counted.
    torch.cuda._sleep(500_000)
    for mark in marks:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return float(statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(marks)) * 1000 / calls)


def _flip_bits(dst: Tensor, src: Tensor) -> None:
    torch.bitwise_not(src, out=dst)


@functools.cache
def floor_time(moved_bytes: int) -> float:
    """The fastest flat copy that reads plus writes as many bytes: a memcpy, aten's 16-byte kernel, or ours."""
    words = max(moved_bytes // 32, 1) * 4
    sets = [[random_values(words, torch.int32) for _ in range(2)] for _ in range(set_count(moved_bytes))]
    return min(device_time(copy, sets) for copy in (Tensor.copy_, _flip_bits, gemscopy.copy_))


def capped_at_floor(times: Mapping[str, float]) -> dict[str, float]:
    """A source that is read twice can come from the cache, and would raise the mean."""
    return {contender: max(time, times["floor"]) for contender, time in times.items()}


def wall_times(contenders: Mapping[str, Callable[[], object]], calls: int, rounds: int = 9) -> dict[str, float]:
    """Eager microseconds per call, with the contenders in alternation."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            torch.cuda.synchronize()
            times[name].append((time.perf_counter() - start) * 1e6 / calls)
    return {name: statistics.median(measured[1:]) for name, measured in times.items()}


def rotating_wall_times(
    call: Callable[..., object], arguments: list[Any], make: Callable[[], list[Any]], moved_bytes: int
) -> dict[str, float]:
    """For a large call that waits or has several kernels: the floor's, and its own with the override off and on."""
    sets = itertools.cycle([arguments, *(make() for _ in range(set_count(moved_bytes) - 1))])
    times = {"floor": floor_time(moved_bytes)} | wall_times({"aten": lambda: call(*next(sets))}, FEWEST_CALLS, 3)
    with gemscopy.override():
        return times | wall_times({"gemscopy": lambda: call(*next(sets))}, FEWEST_CALLS, 3)
