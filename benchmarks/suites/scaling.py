"""How a split's time and memory grow with the number of its pieces."""

import functools
import multiprocessing
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

import gemscopy

from ..cases.layouts import random_values
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits
from ..harness.timing import wall_times

GROUP = "split scaling"


def _host_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def _measure(count: int) -> Result:
    sizes = [1 + index % 8 for index in range(count)]
    source = random_values(2 * sum(sizes), torch.float16).view(2, -1)
    theirs, ours = (functools.partial(m.split_with_sizes_copy, source, sizes, 1) for m in (torch, gemscopy))
    gemscopy.split_with_sizes_copy(source[:, :600], [1] * 600, 1)  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak of resident memory
    torch.cuda.reset_peak_memory_stats()
    host, device = _host_bytes("VmRSS"), torch.cuda.memory_allocated()
    kernels = kernels_run_by(ours)
    host, device = _host_bytes("VmHWM") - host, torch.cuda.max_memory_allocated() - device
    require_same_bits(f"{count} pieces", [torch.cat(ours(), 1)], [source])
    times = wall_times({"aten": theirs, "gemscopy": ours}, calls=1, rounds=3)
    details: dict[str, object] = {
        "kernels": kernels,
        "us per piece": round(times["gemscopy"] / count, 2),
        "host bytes per piece": host // count,
        "device bytes per piece": device // count,
    }
    return Result(GROUP, f"{count}_pieces", times, details)


def measure_in_a_fresh_process(count: int) -> Result:
    """Memory that this process has freed would hide what the split needs."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, count).result()


def benchmarks() -> Iterator[Benchmark]:
    for count in (10_000, 30_000, 100_000):
        yield Benchmark(GROUP, f"{count}_pieces", functools.partial(measure_in_a_fresh_process, count))
