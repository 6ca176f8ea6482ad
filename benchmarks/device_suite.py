"""Device time of copies and fills."""

import functools
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import torch
from torch import Tensor

import gemscopy

from . import cases
from .cases import CopyCase, Side
from .results import Job, Result, kernels_run_by, require_same_bits
from .timing import device_time, floor_time, set_count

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
    permutations = (cases.random_permutations, cases.uneven_permutations, cases.gapped_permutations)
    draws = (cases.model_like_layouts, *permutations, cases.random_slices)
    fresh = [case for draw in draws for seed in seeds for case in draw(seed)]
    return [*cases.recorded_cases(), *fresh, *cases.switched_casts(), *cases.size_sweep()]


def jobs(seeds: list[int], with_inductor: bool) -> Iterator[Job]:
    for case in copy_cases(seeds):
        yield Job(case.group, case.name, functools.partial(time_copy, case, with_inductor))
    for name, layout in cases.fill_layouts():
        yield Job("fills", name, functools.partial(time_fill, name, layout))
