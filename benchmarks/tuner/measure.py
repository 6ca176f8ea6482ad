"""Times every plan that one copy could have: the rules', each family's, and those of moved thresholds."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gemscopy._native import module

from ..cases import CopyCase, Side, random_values
from ..timing import device_time, set_count

FACTORS = (0.5, 0.75, 1.5, 2.0)
ALIGNMENT = 512  # that of torch's allocator


@dataclass(frozen=True)
class Measurement:
    """Times are in microseconds."""

    case: CopyCase
    kernel: str
    time: float
    by_choice: dict[str, float]
    by_move: dict[tuple[str, float], float]  # a threshold times a factor, where that changes the plan

    @property
    def best_time(self) -> float:
        return min(self.time, *self.by_choice.values())

    @property
    def share_of_best(self) -> float:
        return self.best_time / self.time


def _views(side: Side, shape: tuple[int, ...], count: int) -> tuple[Tensor, list[Tensor]]:
    """Equally aligned views of one buffer."""
    pitch = math.ceil(side.length(shape) / ALIGNMENT) * ALIGNMENT
    buffer = random_values(count * pitch, side.dtype)
    return buffer, [buffer.as_strided(shape, side.stride, i * pitch + side.offset) for i in range(count)]


def measure(case: CopyCase) -> Measurement:
    seam = module.seam
    count = set_count(case.moved_bytes)
    (buffer, dsts), (_, srcs) = (_views(side, case.shape, count) for side in (case.dst, case.src))
    written = buffer[: len(buffer) // count]
    before = written.clone()
    dsts[0].copy_(srcs[0])
    expected = written.clone()
    timed: list[tuple[Any, float]] = []

    def time_of(plan: Any, **options: object) -> float:
        """Equal plans get the same time, so that noise cannot pass for a gain."""
        for known, time in timed:
            if known == plan:
                return time
        written.copy_(before)
        plan.run()
        if not torch.equal(written, expected):
            raise SystemExit(f"wrong values for {case} from {plan}")
        plans = [[seam.plan(dst, src, **options)] for dst, src in zip(dsts, srcs, strict=True)]
        timed.append((plan, device_time(seam.Plan.run, plans)))
        return timed[-1][1]

    chosen = seam.plan(dsts[0], srcs[0])
    time = time_of(chosen)
    forced = {choice: seam.plan(dsts[0], srcs[0], choice) for choice in seam.choices()}
    by_choice = {choice: time_of(plan, choice=choice) for choice, plan in forced.items() if plan is not None}
    by_move = {}
    for name, value in seam.thresholds(buffer.device).items():
        for factor in FACTORS:
            moved = {name: value * factor}
            if (plan := seam.plan(dsts[0], srcs[0], thresholds=moved)) != chosen:
                by_move[name, factor] = time_of(plan, thresholds=moved)
    return Measurement(case, chosen.launches[0][0], time, by_choice, by_move)
