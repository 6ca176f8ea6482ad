"""Device time of copies and fills."""

import functools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import torch
from torch import Tensor

import gemscopy

from ..cases import layouts
from ..cases.layouts import CopyCase, Side
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits
from ..harness.timing import device_time, floor_time, set_count

INDUCTOR_GROUPS = ("large model layouts", "permutations", "fresh permutations", "fresh unaligned slices")


def _copy(dst: Tensor, src: Tensor) -> None:
    dst.copy_(src)


def compiled_copy() -> Callable[[Tensor, Tensor], None]:
    torch.compiler.reset()
    return torch.compile(_copy, dynamic=False, fullgraph=True, options={"compile_threads": 1})


def _compile_one(case: CopyCase) -> None:
    compiled_copy()(*case.make())


def fill_inductor_cache(copies: list[CopyCase]) -> None:
    """Compiles in parallel, which leaves the timed run only cache lookups."""
    wanted = [case for case in copies if case.group in INDUCTOR_GROUPS]
    workers = max(min(len(os.sched_getaffinity(0)), 12, len(wanted)), 1)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_compile_one, wanted))


def time_copy(case: CopyCase, with_inductor: bool) -> Result:
    floor = floor_time(case.moved_bytes)
    sets = [case.make() for _ in range(set_count(case.moved_bytes))]
    dst, src = sets[0]
    kernels = kernels_run_by(lambda: gemscopy.copy_(dst, src))
    require_same_bits(case.name, [dst], [torch.empty_like(dst).copy_(src)])
    times = {"floor": floor, "aten": device_time(Tensor.copy_, sets), "gemscopy": device_time(gemscopy.copy_, sets)}
    if with_inductor and case.group in INDUCTOR_GROUPS:
        times["inductor"] = device_time(compiled_copy(), sets)
    return Result(case.group, case.name, times, {"bytes": case.moved_bytes, "shape": case.shape, "kernels": kernels})


def time_fill(name: str, layout: Tensor) -> Result:
    sets = [(Side.of(layout).make(layout.shape), 101) for _ in range(set_count(layout.nbytes))]
    dst, value = sets[0]
    kernels = kernels_run_by(lambda: gemscopy.fill_(dst, value))
    require_same_bits(name, [dst], [torch.full_like(dst, value)])
    times = {"aten": device_time(Tensor.fill_, sets), "gemscopy": device_time(gemscopy.fill_, sets)}
    return Result("fills", name, times, {"bytes": layout.nbytes, "kernels": kernels})


def copy_cases(seeds: list[int]) -> list[CopyCase]:
    permutations = (layouts.random_permutations, layouts.uneven_permutations, layouts.gapped_permutations)
    draws = (layouts.model_like_layouts, *permutations, layouts.random_slices)
    fresh = [case for draw in draws for seed in seeds for case in draw(seed)]
    return [*layouts.recorded_cases(), *fresh, *layouts.switched_casts(), *layouts.size_sweep()]


def benchmarks(seeds: list[int], with_inductor: bool) -> Iterator[Benchmark]:
    for case in copy_cases(seeds):
        yield Benchmark(case.group, case.name, functools.partial(time_copy, case, with_inductor))
    for name, layout in layouts.fill_layouts():
        yield Benchmark("fills", name, functools.partial(time_fill, name, layout))
