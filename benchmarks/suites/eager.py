"""Eager wall time: single small calls, and the ops that take or make lists."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

import gemscopy

from ..cases.layouts import values, workload
from ..harness.results import Benchmark, Result, kernels_run_by, require_same_bits
from ..harness.timing import wall_times

SMALL_CALLS, LIST_CALLS = 2000, 50


def compare(
    group: str,
    name: str,
    theirs: Callable[[], Any],
    ours: Callable[[], Any],
    calls: int,
    written: list[Tensor] | None = None,
) -> Result:
    """Checks that both calls give, or write into `written`, the same values; then times them."""

    def outcome(call: Callable[[], Any]) -> list[Tensor]:
        for tensor in written or []:
            tensor.fill_(101)
        result = call()
        return [t.clone() for t in written] if written else [result] if isinstance(result, Tensor) else list(result)

    require_same_bits(name, outcome(ours), outcome(theirs))
    kernels = kernels_run_by(ours)
    return Result(group, name, wall_times({"aten": theirs, "gemscopy": ours}, calls), {"kernels": kernels})


def time_small_call(name: str) -> Result:
    whole = values(32, 256, dtype=torch.float32)
    dst, src = whole.new_empty(32, 128), whole[:, :128]
    aten, ours = torch.ops.aten, torch.ops.gemscopy
    calls: dict[str, tuple[Callable[[], Tensor], Callable[[], Tensor]]] = {
        "copy_": (lambda: dst.copy_(src), lambda: gemscopy.copy_(dst, src)),
        "as_strided_copy": (
            lambda: torch.as_strided_copy(whole, (32, 128), (256, 1)),
            lambda: gemscopy.as_strided_copy(whole, (32, 128), (256, 1)),
        ),
        "torch.ops copy_": (lambda: aten.copy_(dst, src), lambda: ours.copy_(dst, src)),
    }
    return compare("host time", name, *calls[name], SMALL_CALLS, None if name == "as_strided_copy" else [dst])


def time_split(case: dict[str, Any], with_out: bool) -> Result:
    source, sizes, dim = values(*case["shape"], dtype=getattr(torch, case["dtype"])), case["sizes"], case["dim"]
    out = [source.new_empty(piece.shape) for piece in source.split(sizes, dim)] if with_out else None
    options = {"out": out} if with_out else {}
    theirs, ours = (
        functools.partial(m.split_with_sizes_copy, source, sizes, dim, **options) for m in (torch, gemscopy)
    )
    return compare("splits with out=" if with_out else "splits", case["name"], theirs, ours, LIST_CALLS, out)


def time_override(group: str, name: str, make: Callable[[], Callable[[], object]], calls: int) -> Result:
    """The fuzzer checks these calls' values."""
    call = make()
    times: dict[str, float] = {}
    for _ in range(3):
        for contender, switch in (("aten", contextlib.nullcontext), ("gemscopy", gemscopy.override)):
            with switch():
                times[contender] = min(times.get(contender, math.inf), wall_times({name: call}, calls, 3)[name])
    return Result(group, name, times)


def _split_into(module: Any, count: int) -> Callable[[], object]:
    out = [values(8, 64) for _ in range(count)]
    return functools.partial(module.split_with_sizes_copy, values(8, 64 * count), [64] * count, 1, out=out)


def time_named_split(group: str, name: str, count: int) -> Result:
    calls = {"aten": _split_into(torch, count), "gemscopy": _split_into(gemscopy, count)}
    return Result(group, name, wall_times(calls, 4), {"kernels": kernels_run_by(calls["gemscopy"])})


def _stack_of(count: int) -> Callable[[], object]:
    return functools.partial(torch.stack, [values(16) for _ in range(count)])


def _lengths(count: int) -> list[int]:
    return [256 * (1 + 37 * index % 300) + index % 3 for index in range(count)]


# Each gives an op's name and its first arguments.
DENSE_INPUTS: dict[str, Callable[[], tuple[Any, ...]]] = {
    "clone_large": lambda: ("clone", values(8192, 4096)),
    "clone_small": lambda: ("clone", values(32, 128)),
    "cat_kv_cache": lambda: ("cat", [values(8, 8, 4096, 128), values(8, 8, 1, 128)], 2),
    "cat_decode": lambda: ("cat", [values(1, 8, 64, 128), values(1, 8, 1, 128)], 2),
    "cat_channels": lambda: ("cat", [values(32, channels, 56, 56) for channels in (64, 128, 32, 32)], 1),
    "cat_200_flat": lambda: ("cat", [values(length, dtype=torch.float32) for length in _lengths(200)], 0),
    "cat_odd_columns": lambda: ("cat", [values(65536, width) for width in (129, 3, 381)], 1),
    "cat_promoting": lambda: ("cat", [values(4096, 2048), values(4096, 2048, dtype=torch.float32)], 1),
    "stack_64_images": lambda: ("stack", [values(3, 224, 224, dtype=torch.float32) for _ in range(64)], 0),
    "stack_last_dim": lambda: ("stack", [values(4096, 2048) for _ in range(2)], -1),
    "foreach_200": lambda: ("foreach", *([values(n, dtype=torch.float32) for n in _lengths(200)] for _ in range(2))),
    "foreach_cast": lambda: (
        "foreach",
        *([values(1024, 1024, dtype=dtype) for _ in range(32)] for dtype in (torch.bfloat16, torch.float32)),
    ),
}
STRIDED_INPUTS: dict[str, Callable[[], tuple[Any, ...]]] = {
    "clone_slice": lambda: ("clone", values(8192, 6144)[:, :4096]),
    "cat_rotary_halves": lambda: ("cat", values(8, 1024, 32, 128).transpose(1, 2).chunk(2, -1)[::-1], -1),
    "cat_transposed": lambda: ("cat", [values(4096, 2048).T for _ in range(4)], 0),
    "cat_broadcast_token": lambda: ("cat", [values(1, 1, 768).expand(256, 1, 768), values(256, 768, 196).mT], 1),
    "stack_slices": lambda: ("stack", [values(1024, 3072)[:, 1024:2048] for _ in range(24)], 0),
    "foreach_transposed": lambda: (
        "foreach",
        [values(512, 768) for _ in range(48)],
        [values(768, 512).T for _ in range(48)],
    ),
}


def time_list_op(group: str, name: str, make: Callable[[], tuple[Any, ...]]) -> Result:
    op, *arguments = make()
    is_foreach = op == "foreach"
    functions = (
        (torch._foreach_copy_, gemscopy.foreach_copy_) if is_foreach else (getattr(torch, op), getattr(gemscopy, op))
    )
    theirs, ours = (functools.partial(function, *arguments) for function in functions)
    return compare(group, name, theirs, ours, LIST_CALLS, arguments[0] if is_foreach else None)


def benchmarks() -> Iterator[Benchmark]:
    for name in ("copy_", "as_strided_copy", "torch.ops copy_"):
        yield Benchmark("host time", name, functools.partial(time_small_call, name))
    for group, with_out in (("splits", False), ("splits with out=", True)):
        for case in workload("splits"):
            yield Benchmark(group, case["name"], functools.partial(time_split, case, with_out))
    for count in (10, 100, 250, 1000, 10000):
        group, name = "many pieces", f"split with out=, {count}"
        yield Benchmark(group, name, functools.partial(time_named_split, group, name, count))
        group = "many pieces, override"
        for title, make_call in (
            (name, functools.partial(_split_into, torch, count)),
            (f"stack, {count}", functools.partial(_stack_of, count)),
        ):
            yield Benchmark(group, title, functools.partial(time_override, group, title, make_call, 4))
    for group, inputs in (("list ops, dense inputs", DENSE_INPUTS), ("list ops, strided inputs", STRIDED_INPUTS)):
        for name, make in inputs.items():
            yield Benchmark(group, name, functools.partial(time_list_op, group, name, make))
