"""Calls as users write them, with the override off and on: the device time of large ones, and small ones' wall time."""

import functools
from collections.abc import Callable, Iterator

from torch import Tensor

import gemscopy
from gemscopy._inspect import activity

from ..cases.calls import CHANNELS_LAST_PADS, COPY, HARD, REARRANGE, Case, resizer
from ..cases.indexed_calls import (
    FEW_COLUMNS,
    LOOKUP,
    MASKED,
    SCATTER,
    SHORT_SCATTER,
    SMALL,
    distinct_bytes,
    lookup_bytes,
    scatter_bytes,
)
from ..harness.results import Benchmark, Result, require_same_bits
from ..harness.timing import capped_at_floor, device_time, floor_time, set_count
from .eager import SMALL_CALLS, time_override

MovedBytes = Callable[[list[Tensor], Tensor], int]


def _all_bytes(arguments: list[Tensor], result: Tensor) -> int:
    return result.nbytes + sum(map(distinct_bytes, arguments))


# What slice_scatter replaces needs no reading.
OWN_COUNTS: dict[str, MovedBytes] = {"slice_scatter": lambda _, result: 2 * result.nbytes}
GROUPS: dict[str, tuple[dict[str, Case], MovedBytes]] = {
    "rearranging calls": (REARRANGE, _all_bytes),
    "channels-last pads": (CHANNELS_LAST_PADS, _all_bytes),
    "copying calls": (COPY, _all_bytes),
    "lookups": (LOOKUP, lookup_bytes),
    "lookups of few columns": (FEW_COLUMNS, lookup_bytes),
    "scatters": (SCATTER, scatter_bytes),
    "scatters of short rows": (SHORT_SCATTER, scatter_bytes),
    "masked calls": (MASKED, _all_bytes),
    "hard calls": (HARD, _all_bytes),
}


def time_call(group: str, name: str, case: Case, count_bytes: MovedBytes, seed: int | None) -> Result:
    make, call = functools.partial(case[0], resizer(seed)), case[1]
    arguments = make()
    untouched = arguments[0].clone()
    expected = call(*arguments)
    if expected is arguments[0]:
        arguments[0] = untouched
    moved = count_bytes(arguments, expected)
    with gemscopy.override(), activity() as seen:
        require_same_bits(name, [call(*arguments)], [expected])
    sets = [arguments, *(make() for _ in range(set_count(moved) - 1))]
    times = {"floor": floor_time(moved), "aten": device_time(call, sets)}
    with gemscopy.override():
        times["gemscopy"] = device_time(call, sets)
    return Result(group, name, capped_at_floor(times), {"bytes": moved, "kernels": list(seen.kernels)})


def time_small_call(group: str, name: str, case: Case, seed: int | None) -> Result:
    return time_override(group, name, lambda: functools.partial(case[1], *case[0](resizer(seed))), SMALL_CALLS // 4)


def benchmarks(seeds: list[int]) -> Iterator[Benchmark]:
    for kind, (cases, count_bytes) in GROUPS.items():
        for seed in (None, *seeds):
            for name, case in cases.items():
                group, title = (kind, name) if seed is None else (f"fresh {kind}", f"seed{seed} {name}")
                counter = OWN_COUNTS.get(name, count_bytes)
                yield Benchmark(group, title, functools.partial(time_call, group, title, case, counter, seed))
    for seed in (None, *seeds):
        for name, case in SMALL.items():
            group, title = ("small calls", name) if seed is None else ("fresh small calls", f"seed{seed} {name}")
            yield Benchmark(group, title, functools.partial(time_small_call, group, title, case, seed))
