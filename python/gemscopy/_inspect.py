"""What gemscopy would do, and what it has done."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

import torch
from torch import Tensor

from . import _arguments as checked
from . import _native


class Stats(TypedDict):
    launches: int
    kernels: dict[str, int]
    fallbacks: dict[str, int]
    calls: dict[str, int]


def explain(dst: Tensor, src: Tensor) -> str:
    """Describes `copy_(dst, src)` without running it: its normal form and launches, or why it falls back.

    It needs no GPU, and meta tensors will do. The text is for people, and may change between releases.
    """
    for name, value in (("dst", dst), ("src", src)):
        if not isinstance(value, Tensor):
            checked.refuse(name, "a tensor", value)
    if _native.failure is not None:
        return f"falls back to aten: {_native.REASON}"
    return str(_native.module.explain(dst, src))


def why_no_kernels(device: str) -> str | None:
    probe = torch.empty(2, device=device)
    way = explain(probe[0], probe[1])
    return way.partition(";")[0] if way.startswith("falls back") else None


def stats() -> Stats:
    """Counts `launches`, launches by `kernels`, `fallbacks` to aten by reason, and the `calls` that we took by op."""
    if _native.failure is not None:
        return {"launches": 0, "kernels": {}, "fallbacks": dict(_native.unserved), "calls": {}}
    launches, kernels, fallbacks, calls = _native.module.stats()
    return {"launches": launches, "kernels": kernels, "fallbacks": {**fallbacks, **_native.unserved}, "calls": calls}


def reset_stats() -> None:
    """Starts all of the counts of `stats()` anew."""
    _native.module.reset_stats()
    _native.unserved.clear()


@dataclass
class Activity:
    kernels: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)

    @property
    def launches(self) -> int:
        return self.kernels.total()

    def ran(self, prefix: str) -> bool:
        return self.launches > 0 and all(name.startswith(f"gemscopy_{prefix}") for name in self.kernels)


@contextlib.contextmanager
def activity() -> Iterator[Activity]:
    """What gemscopy did inside the block, filled in when it ends."""
    seen, before = Activity(), stats()
    try:
        yield seen
    finally:
        after = stats()
        seen.kernels = Counter(after["kernels"]) - Counter(before["kernels"])
        seen.fallbacks = Counter(after["fallbacks"]) - Counter(before["fallbacks"])
        seen.calls = Counter(after["calls"]) - Counter(before["calls"])
