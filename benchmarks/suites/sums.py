"""The gradients of data movement, override off and on. The time is the wall's, as many are several kernels."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

import gemscopy

from ..cases.calls import Case, resizer
from ..cases.sums import ATOMIC, ORDERED, WINDOW, summed_bytes
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits
from ..harness.timing import rotating_wall_times

GROUPS = {"atomic sums": ATOMIC, "ordered sums": ORDERED, "window sums": WINDOW}
ERROR_SLACK = 1.1  # aten's own error changes from run to run


def _check(name: str, call: Callable[..., Tensor], arguments: list[Any], is_order_fixed: bool) -> list[str]:
    def result(convert: Callable[[Tensor], Tensor] = Tensor.clone) -> Tensor:
        return call(*tree_map_only(Tensor, lambda x: convert(x) if x.is_floating_point() else x, arguments))

    theirs, ours = result(), list[Tensor]()
    with gemscopy.override():
        kernels = kernels_run_by(lambda: ours.append(result()))
    if is_order_fixed:
        require_same_bits(name, ours, [theirs])
    else:
        exact = result(Tensor.double)
        if not torch.dist(ours[0], exact) <= ERROR_SLACK * torch.dist(theirs, exact):
            raise RuntimeError(f"{name}: gemscopy's sums have more error than aten's")
    return kernels


def time_sum(group: str, name: str, case: Case, seed: int | None) -> Result:
    make, call = functools.partial(case[0], resizer(seed)), case[1]
    arguments = make()
    kernels = _check(name, call, arguments, is_order_fixed=case not in ATOMIC.values() and "pad" not in name)
    moved = summed_bytes(arguments, call(*arguments))
    times = rotating_wall_times(call, arguments, make, moved)
    return Result(group, name, times, {"bytes": moved, "kernels": kernels})


def benchmarks(seeds: list[int]) -> Iterator[Benchmark]:
    for kind, cases in GROUPS.items():
        for seed in (None, *seeds):
            for name, case in cases.items():
                group, title = (kind, name) if seed is None else (f"fresh {kind}", f"seed{seed} {name}")
                yield Benchmark(group, title, functools.partial(time_sum, group, title, case, seed))
