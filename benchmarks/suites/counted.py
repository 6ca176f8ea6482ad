"""Moves by masks and counts, and the last few others, override off and on. The time is the wall's, as many wait."""

import functools
from collections.abc import Iterator

import gemscopy

from ..cases.calls import Case, resizer
from ..cases.counted import COMPACT, OTHER, SMALL, CountBytes
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits
from ..harness.timing import capped_at_floor, rotating_wall_times
from .calls import time_small_call

GROUPS = {"masks and counts": COMPACT, "other moves": OTHER}


def time_move(group: str, name: str, case: Case, count_bytes: CountBytes, seed: int | None) -> Result:
    make, call = functools.partial(case[0], resizer(seed)), case[1]
    arguments = make()
    expected = call(arguments[0].clone(), *arguments[1:])
    with gemscopy.override():
        kernels = kernels_run_by(lambda: require_same_bits(name, [call(*arguments)], [expected]))
    moved = count_bytes(expected, *arguments)
    times = rotating_wall_times(call, arguments, make, moved)
    return Result(group, name, capped_at_floor(times), {"bytes": moved, "kernels": kernels})


def benchmarks(seeds: list[int]) -> Iterator[Benchmark]:
    for seed in (None, *seeds):
        fresh, drawn = ("", "") if seed is None else ("fresh ", f"seed{seed} ")
        for kind, cases in GROUPS.items():
            for name, parts in cases.items():
                names = fresh + kind, drawn + name
                yield Benchmark(*names, functools.partial(time_move, *names, *parts, seed))
        for name, case in SMALL.items():
            names = f"{fresh}small masks", drawn + name
            yield Benchmark(*names, functools.partial(time_small_call, *names, case, seed))
