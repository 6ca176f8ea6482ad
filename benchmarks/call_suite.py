"""Device time of calls as users write them, with the override off and on."""

import functools
from collections.abc import Iterator

import gemscopy

from .calls import COPY, REARRANGE, Case, resizer
from .results import Job, Result, kernels_since, require_same_bits
from .timing import device_time, floor_time, set_count

# Their arguments hold elements that need no reading.
SHARE_READ = {"slice_scatter": 2 / 3}


def time_call(group: str, name: str, case: Case, seed: int | None) -> Result:
    make, call = functools.partial(case[0], resizer(seed)), case[1]
    arguments = make()
    expected = call(*arguments)
    moved = expected.nbytes + round(sum(x.nbytes for x in arguments) * SHARE_READ.get(name.rpartition(" ")[2], 1))
    sets = [arguments, *(make() for _ in range(set_count(moved) - 1))]
    times = {"floor": floor_time(moved), "aten": device_time(call, sets)}
    with gemscopy.override():
        before = gemscopy.stats()["kernels"]
        actual = call(*arguments)
        kernels = kernels_since(before)
        times["gemscopy"] = device_time(call, sets)
    require_same_bits(name, [actual], [expected])
    # A source that is read twice can come from the cache, and would raise the mean.
    times = {contender: max(time, times["floor"]) for contender, time in times.items()}
    return Result(group, name, times, {"bytes": moved, "kernels": kernels})


def jobs(seeds: list[int]) -> Iterator[Job]:
    for kind, cases in (("rearranging calls", REARRANGE), ("copying calls", COPY)):
        for seed in (None, *seeds):
            for name, case in cases.items():
                group, title = (kind, name) if seed is None else (f"fresh {kind}", f"seed{seed} {name}")
                yield Job(group, title, functools.partial(time_call, group, title, case, seed))
