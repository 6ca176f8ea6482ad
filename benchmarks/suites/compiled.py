"""Functions under torch.compile, written with a named op and with aten's."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, bfloat16, float32

import gemscopy

from ..cases.layouts import values
from ..harness.results import Benchmark, Result
from ..harness.timing import device_time

# Inductor's tuner now and then picks the slower of its two block sizes, for either contender.
OPTIONS: dict[str, Any] = {"compile_threads": 1, "triton.autotune_pointwise": False}


def _copy(module: Any, dst: Tensor, src: Tensor) -> Tensor:
    return gemscopy.copy_(dst, src) if module is gemscopy else dst.copy_(src)


def _rotary(module: Any, x: Tensor, c: Tensor) -> Any:
    a, b = x.chunk(2, -1)
    return module.cat([-b, a], -1) * c + x


def _split_gate(module: Any, x: Tensor) -> Any:
    gate, up = module.split_with_sizes_copy(x, [4096, 4096], -1)
    return torch.nn.functional.silu(gate) * up


# Each makes the tensors, and calls a function of the module and them.
FUNCTIONS: dict[str, tuple[Callable[[], list[Tensor]], Callable[..., Any]]] = {
    "rotary": (lambda: [values(8, 32, 1024, 128, dtype=bfloat16), values(1024, 128, dtype=bfloat16)], _rotary),
    "into_cache": (
        lambda: [values(8, 32, length, 128, dtype=bfloat16) for length in (2048, 1024)],
        lambda module, cache, x: _copy(module, cache[:, :, :1024], x * 2),
    ),
    "split_gate": (lambda: [values(4096, 8192, dtype=bfloat16)], _split_gate),
    "stack_of_products": (
        lambda: [values(4096, 4096, dtype=float32)],
        lambda module, x: module.stack([x * 3, x * x]) + 1,
    ),
    "cast_then_scale": (
        lambda: [values(8192, 4096, dtype=float32)],
        lambda module, x: _copy(module, torch.empty_like(x, dtype=bfloat16), x) * 3,
    ),
    "lone_odd_transpose": (
        lambda: [values(8191, 4099)],
        lambda module, x: module.clone(x.T, memory_format=torch.contiguous_format),
    ),
}


def time_compiled(name: str) -> Result:
    make, function = FUNCTIONS[name]
    sets, times = [make(), make()], {}
    for contender, module in (("aten", torch), ("gemscopy", gemscopy)):
        torch.compiler.reset()
        compiled = torch.compile(functools.partial(function, module), fullgraph=True, options=OPTIONS)
        times[contender] = device_time(compiled, sets)
    return Result("compiled functions", name, times)


def benchmarks() -> Iterator[Benchmark]:
    for name in FUNCTIONS:
        yield Benchmark("compiled functions", name, functools.partial(time_compiled, name))
