"""What each seed of the check stands for, and how its call is compared or timed. This runs in the worker."""

import contextlib
import ctypes
import functools
import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import torch
from torch.utils import collect_env
from torch.utils._pytree import tree_leaves, tree_map_only

from .._inspect import activity
from .._ops import zero_
from .._profiler.replay import written_bytes
from .._random_calls import SERVED, Draw, OverrideDraw, Spec, TimedDraw, describe, overload_of, timed_call
from .._testing import SCALES, VARIANTS, planned_as_larger, substituted
from .._timing import ALLOWANCE, LOSING, queued_times, wall_time
from . import variant_calls
from .atens_split import is_refused_launch
from .comparison import HOST, Oracle, Trial, compare, random_trial, whole_override
from .outcome import copy_of

# One round of calls. Copies have the most paths.
ROUND = [*SERVED, HOST, "copy_.default", HOST]
# Lower seeds are those of variant_calls.
FIRST_RANDOM_SEED, FIRST_TIMED_SEED, END_OF_SEEDS = 1_000_000, 2_000_000, 3_000_000
LARGE_EVERY = 10  # rounds, the calls have the sizes of real programs, and are planned as they would be there
ALLOCATOR_BYTES = 2**30  # the rest of 2 GB is for the CUDA context
CANNOT_LAUNCH = "aten cannot launch the call"


class Times(NamedTuple):
    """In microseconds. The flat copy writes as many bytes, and is the quicker of aten's and ours."""

    aten: float
    gemscopy: float
    flat_copy: float

    @property
    def speed(self) -> float:
        return (self.aten + ALLOWANCE) / self.gemscopy


@dataclass(frozen=True)
class Result:
    seed: int
    op: str
    status: Literal["equal", "differs", "crashed", "skipped", "timed"]
    detail: str = ""
    call: str = ""
    kernels: list[str] = field(default_factory=list)
    served_ops: list[str] = field(default_factory=list)  # the op, or those through which aten did it
    times: Times | None = None


@dataclass(frozen=True)
class Rig:
    """The GPU, and how much is run on it. The tests put the interpreter in its place."""

    device: str = "cuda"
    oracle: Oracle = field(default_factory=Oracle)
    variants: tuple[str, ...] = tuple(VARIANTS)
    # The fewest and the most rounds. Those beyond the fewest run while there is time.
    random_rounds: tuple[int, int] = (20, 250)
    timed_rounds: tuple[int, int] = (4, 16)
    # The most elements of a usual random call, of a large one, and of a timed one.
    elements: tuple[int, int, int] = (2**16, 2**22, 2**24)

    def is_present(self) -> bool:
        return torch.cuda.is_available() and torch.version.hip is None

    def enter(self) -> None:
        total = torch.cuda.get_device_properties().total_memory
        torch.cuda.set_per_process_memory_fraction(min(ALLOCATOR_BYTES / total, 1.0))
        zero_(torch.empty(1, device="cuda"))  # loads the kernels, as a program's first op does

    def describe_gpu(self) -> dict[str, Any]:
        gpu, version = torch.cuda.get_device_properties(), ctypes.c_int()
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
        return {
            "name": gpu.name,
            "compute_capability": f"{gpu.major}.{gpu.minor}",
            "memory_bytes": gpu.total_memory,
            "driver": collect_env.get_nvidia_driver_version(collect_env.run),
            "drivers_cuda": f"{version.value // 1000}.{version.value % 1000 // 10}",
        }

    def microseconds(self, call: Callable[[], object], is_host_copy: bool) -> float:
        """What a call costs a busy program: the GPU's time or the host's, whichever is greater."""
        return statistics.median(wall_time(call) for _ in range(5)) if is_host_copy else max(queued_times(call))


def op_of(seed: int) -> str:
    name = variant_calls.candidate_of(seed).name if seed < FIRST_RANDOM_SEED else ROUND[seed % len(ROUND)]
    return name.partition(".")[0]


def is_a_seed(seed: int) -> bool:
    variant_seeds = range(len(variant_calls.candidates()) * variant_calls.SEEDS_PER_CANDIDATE)
    return seed in variant_seeds or seed in range(FIRST_RANDOM_SEED, END_OF_SEEDS)


def _safe_trial(seed: int, draw_from: Callable[[int], Draw], device: str) -> Trial:
    trials = (random_trial(ROUND[seed % len(ROUND)], draw_from(one), device) for one in itertools.count(seed, 2**50))
    return next(filter(None, trials))


def _described(trial: Trial) -> str:
    draw = trial.draw
    buffers = [torch.empty(length, dtype=dtype, device="meta") for dtype, length in draw.buffers]
    args, kwargs = tree_map_only(Spec, lambda spec: spec.view(buffers), trial.arguments)
    words = [*map(describe, args), *(f"{key}={describe(value)}" for key, value in kwargs.items())]
    return f"{trial.name.removesuffix('.default')}({', '.join(words)})"


def _compared(seed: int, rig: Rig) -> Result:
    planning: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
    usual, large, _ = rig.elements
    if seed < FIRST_RANDOM_SEED:
        trial = variant_calls.trial_of(seed)
        planning = substituted(thresholds=variant_calls.candidate_of(seed).thresholds)
    elif seed // len(ROUND) % LARGE_EVERY == 0:
        trial = _safe_trial(seed, lambda one: TimedDraw(one, large, large // 64), rig.device)
    else:
        trial = _safe_trial(seed, lambda one: (Draw if op_of(seed) == HOST else OverrideDraw)(one, usual), rig.device)
        planning = planned_as_larger(trial.draw.rng.choice(SCALES))
    found = compare(trial, rig.device, planning, rig.oracle)
    if not found.is_judged:
        return Result(seed, op_of(seed), "skipped", CANNOT_LAUNCH, _described(trial))
    seen = found.seen
    # A copy over the host link may need no kernel.
    served_ops = [HOST] * bool(seen.calls and not seen.fallbacks) if trial.is_host_copy else list(seen.calls)
    status: Any = "differs" if found.difference else "equal"
    return Result(seed, op_of(seed), status, found.difference or "", _described(trial), list(seen.kernels), served_ops)


def _flat_copy(trial: Trial, call: "functools.partial[Any]", device: str) -> Callable[[], object]:
    op = overload_of(torch.ops.aten, trial.name)
    named = {formal.name: value for formal, value in zip(op._schema.arguments, call.args, strict=False)}
    size = written_bytes(op, named | call.keywords, call())
    if trial.is_host_copy:  # the link need carry only the narrower dtype
        size = min(size, sum(src.nbytes for src in tree_leaves(call.args[1])))
    dst = torch.empty(size, dtype=torch.uint8, device=device)
    return functools.partial(dst.copy_, copy_of(dst, "pinned" if trial.is_host_copy else None))


def _timed(seed: int, rig: Rig) -> Result:
    most = rig.elements[2] // (4 if op_of(seed) == HOST else 1)  # aten is slow at some of those
    trial = _safe_trial(seed, lambda one: TimedDraw(one, most, most // 4), rig.device)
    buffers = trial.draw.make_buffers(rig.device)
    for index, home in trial.draw.homes.items():
        buffers[index] = copy_of(buffers[index], home)
    call = timed_call(trial.name, trial.arguments, buffers)
    flat_copy = _flat_copy(trial, call, rig.device)

    def measure() -> Times:
        theirs, flat = (rig.microseconds(one, trial.is_host_copy) for one in (call, flat_copy))
        with whole_override():
            ours, our_flat = (rig.microseconds(one, trial.is_host_copy) for one in (call, flat_copy))
        return Times(theirs, ours, min(flat, our_flat))

    with whole_override(), activity() as seen:
        call()
    times = measure()
    for _ in range(2):  # noise comes in bursts
        times = Times(*map(min, times, measure())) if times.speed < LOSING else times
    return Result(seed, op_of(seed), "timed", call=_described(trial), kernels=list(seen.kernels), times=times)


def run_case(seed: int, rig: Rig) -> Result:
    try:
        return (_timed if seed >= FIRST_TIMED_SEED else _compared)(seed, rig)
    except torch.OutOfMemoryError:
        return Result(seed, op_of(seed), "skipped", "the GPU memory did not suffice")
    except torch.AcceleratorError as error:
        if seed < FIRST_TIMED_SEED or not is_refused_launch(error):
            raise
        return Result(seed, op_of(seed), "skipped", CANNOT_LAUNCH)
