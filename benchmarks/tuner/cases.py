"""Random calls that reach a given job."""

import functools
import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from gemscopy._check.outcome import watched
from gemscopy._random_calls import SERVED, TimedDraw, copying, timed_call
from gemscopy._random_calls.host import host_call
from gemscopy._testing import plans_of

from ..cases.random_calls import MOST_HOST_ELEMENTS, Call, host_buffers
from ..harness.timing import set_count

# aten's copy races on a shift, so the sweep has nothing to compare it with.
GENERATORS = {name: (name, generator) for name, generator in SERVED.items()} | {
    "shift": ("copy_.default", copying.shift)
}
HOST = "host copy"
FEWEST_ELEMENTS, MOST_ELEMENTS = 2**15, 2**25
MOST_BUFFERS = 256  # in all of a case's sets
PROBES, MOST_MISSES = 3, 1000


@dataclass(frozen=True)
class Case:
    name: str
    calls: list[Call]  # the same, on several sets of buffers
    buffers: list[Tensor]  # of the first
    waits: bool  # for the GPU


def _waits(call: Call) -> bool:
    with watched("cuda") as seen:
        call()
    return any("synchronizing" in text for _, text in seen.warnings)


def draw_case(kind: str, seed: int, most_elements: int) -> Case:
    draw = TimedDraw(seed, most_elements, FEWEST_ELEMENTS)
    if kind == HOST:
        drawn = host_call(draw)
        sets, (op, arguments) = [host_buffers(drawn, draw)], drawn.as_call()
    else:
        op, generator = GENERATORS[kind]
        arguments, sets = generator(draw), [draw.make_buffers("cuda")]
        count = min(set_count(sum(buffer.nbytes for buffer in sets[0])), MOST_BUFFERS // len(sets[0]))
        sets += [[buffer.clone() for buffer in sets[0]] for _ in range(count - 1)]
    calls = [timed_call(op, arguments, buffers) for buffers in sets]
    return Case(f"{kind}, seed {seed}", calls, sets[0], kind == HOST or _waits(calls[0]))


def jobs_of(case: Case) -> set[str]:
    return {plan.job for plan in plans_of(case.calls[0], "cuda")}


@functools.cache
def jobs_reached_by(kind: str) -> set[str]:
    return {job for seed in range(PROBES) for job in jobs_of(draw_case(kind, seed, FEWEST_ELEMENTS))}


def cases_of(job: str, first_seed: int) -> Iterator[Case]:
    kinds, misses = [kind for kind in GENERATORS if job in jobs_reached_by(kind)] or [HOST], 0
    for seed in itertools.count(first_seed):
        kind = random.Random(f"kind {seed}").choice(kinds)
        case = draw_case(kind, seed, MOST_HOST_ELEMENTS if kind == HOST else MOST_ELEMENTS)
        misses = 0 if job in jobs_of(case) else misses + 1
        if misses == 0:
            yield case
        elif misses == MOST_MISSES:
            raise SystemExit(f"no generator of random calls reaches the job {job}")
