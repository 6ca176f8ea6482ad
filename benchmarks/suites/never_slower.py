"""Times random calls of every op with the override off and on, and lists those that lose."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

import gemscopy
from gemscopy._inspect import activity
from gemscopy._random_calls import describe
from gemscopy._timing import ALLOWANCE, LOSING, override_times, queued_times, wall_time

from ..cases.random_calls import WEIGHTS, random_call, random_host_call
from ..harness.host_states import STATES

HOST_COPY_TIME = 20_000  # microseconds for which aten's copy over the link is repeated
SHOWN = 15
HOST = "host"
OPS = [*WEIGHTS, HOST]


@dataclass(frozen=True)
class Case:
    seed: int
    op: str
    arguments: str
    aten: tuple[float, float]  # microseconds on the device, and to issue
    ours: tuple[float, float]
    kernels: list[str]

    @property
    def speed(self) -> float:
        """The worse of device time and pace."""
        return min((self.aten[0] + ALLOWANCE) / self.ours[0], (max(self.aten) + ALLOWANCE) / max(self.ours))


def measure(ops: Sequence[str], seed: int) -> Case | None:
    """Nothing if aten's own kernel cannot launch the call."""
    op, call = random_call(seed, ops)
    try:
        theirs = queued_times(call)
    except torch.AcceleratorError:
        return None
    with gemscopy.override(), activity() as seen:
        ours = queued_times(call)
    arguments = ", ".join(map(describe, (*call.args, *call.keywords.values())))
    return Case(seed, op, arguments, theirs, ours, list(seen.kernels))


def measure_host_copy(state: str, seed: int) -> Case:
    """These wait for the GPU, so both of their times are the wall's."""
    kind, call, threads, stream = random_host_call(seed)
    usual_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    with torch.cuda.stream(stream), activity() as seen:
        rounds = int(HOST_COPY_TIME / wall_time(call))
        theirs, ours = override_times(call, min(max(rounds, 3), 21)).values()
    torch.set_num_threads(usual_threads)
    arguments = f"{kind}: {', '.join(map(describe, call.args))}"
    return Case(seed, f"link, {state}", arguments, (theirs, theirs), (ours, ours), list(seen.kernels))


def sweep(seeds: range, measure: Callable[[int], Case | None]) -> list[Case]:
    cases: list[Case] = []
    for done, seed in enumerate(seeds, 1):
        cases += filter(None, [measure(seed)])
        if done % 500 == 0:
            print(f"[{done}/{len(seeds)}] random calls", flush=True)
    # The host's noise comes in bursts, so a loser gets another try.
    return [(measure(case.seed) or case) if case.speed < LOSING else case for case in cases]


def sweep_link(seeds: range) -> list[Case]:
    """Each state of the host gets its share of the seeds."""
    cases = []
    for first, (state, enter) in enumerate(STATES.items()):
        with enter():
            cases += sweep(seeds[first :: len(STATES)], functools.partial(measure_host_copy, state))
    return cases


def sweeps(ops: Sequence[str], seeds: range) -> Iterator[list[Case]]:
    """Copies over the link are slow to time, so they get a tenth of the seeds."""
    if on_gpu := [op for op in ops if op != HOST]:
        yield sweep(seeds, functools.partial(measure, on_gpu))
    if HOST in ops:
        yield sweep_link(seeds[::10])


def summary(cases: Sequence[Case]) -> str:
    by_op = defaultdict(list)
    for case in cases:
        by_op[case.op].append(case.speed)
    lines = [f"{'op':36} calls   mean  worst  under 0.95  under 0.9"]
    for op, speeds in (*sorted(by_op.items()), ("all", [case.speed for case in cases])):
        under = (sum(speed < bound for speed in speeds) for bound in (LOSING, 0.9))
        figures = f"{len(speeds):5} {statistics.geometric_mean(speeds):6.2f} {min(speeds):6.2f}"
        lines.append("{:36} {} {:11} {:10}".format(op, figures, *under))
    for case in sorted(cases, key=lambda case: case.speed)[:SHOWN]:
        if case.speed < LOSING:
            lines.append(f"{case.speed:.2f} seed {case.seed}: {case.op}({case.arguments})")
    return "\n".join(lines)
