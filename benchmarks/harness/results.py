"""One measured case, and the figures that sum up a group of them."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from gemscopy._inspect import activity


@dataclass
class Result:
    group: str
    name: str
    microseconds: dict[str, float]  # by contender: floor, aten, inductor, gemscopy
    details: dict[str, Any] = field(default_factory=dict)

    def percent_of_floor(self, contender: str) -> float | None:
        times = self.microseconds
        return 100 * times["floor"] / times[contender] if "floor" in times and contender in times else None

    @property
    def speedup(self) -> float:
        return self.microseconds["aten"] / self.microseconds["gemscopy"]


@dataclass(frozen=True)
class Benchmark:
    """A case that has not run yet, so that it can be filtered and counted."""

    group: str
    name: str
    run: Callable[[], Result]


def mean_and_worst(values: Iterable[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (statistics.geometric_mean(known), min(known)) if known else None


def kernels_run_by(call: Callable[[], object]) -> list[str]:
    """Runs `call`, which must launch our kernels and not fall back."""
    with activity() as seen:
        call()
    if seen.fallbacks or not seen.launches:
        raise RuntimeError(f"the case did not run on gemscopy's kernels: {dict(seen.fallbacks)}")
    return list(seen.kernels)


def require_same_bits(name: str, actual: Iterable[Tensor], expected: Iterable[Tensor]) -> None:
    for ours, theirs in zip(actual, expected, strict=True):
        bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[ours.itemsize]
        if ours.dtype != theirs.dtype or not torch.equal(ours.view(bits), theirs.view(bits)):
            raise RuntimeError(f"{name}: gemscopy's values differ from aten's")
