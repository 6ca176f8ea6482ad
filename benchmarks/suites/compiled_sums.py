"""Functions whose gradient is a sum, compiled with the override off and on. The time is the GPU's, for both passes."""

import contextlib
import functools
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, bfloat16, float32

import gemscopy
from gemscopy._inspect import activity
from gemscopy._timing import queued_times

from ..cases.indexed_calls import indices
from ..cases.sums import skewed, terms
from ..harness.results import Benchmark, Result
from .sums import ERROR_SLACK

Function = tuple[Callable[[], list[Tensor]], Callable[..., Tensor]]


def _lookup(dtype: torch.dtype, rows: int, width: int, count: int, draw: Callable[..., Tensor] = indices) -> Function:
    return lambda: [terms(rows, width, dtype=dtype), draw(rows, count)], lambda x, index: x[index] * 2


def _messages(x: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
    """Inductor never stores these, so a pass that did would lose a fusion."""
    return torch.zeros_like(x).index_add(0, targets, x[sources] * 2)


def _graph(dtype: torch.dtype, nodes: int, width: int, edges: int) -> Function:
    return lambda: [terms(nodes, width, dtype=dtype), indices(nodes, edges), indices(nodes, edges)], _messages


def _relative_positions() -> list[Tensor]:
    distances = torch.arange(512, device="cuda")[:, None] - torch.arange(512, device="cuda")
    return [terms(192, 512, 512, dtype=bfloat16), (distances + 256).clamp(0, 511)]


FUNCTIONS: dict[str, Function] = {
    "rows": _lookup(float32, 170000, 256, 400000),
    "rows_alone": (_lookup(float32, 170000, 256, 400000)[0], lambda x, index: x[index]),
    "hot_rows_alone": (_lookup(bfloat16, 100000, 256, 400000, skewed)[0], lambda x, index: x[index]),
    "few_rows": _lookup(float32, 100000, 128, 8192),
    "hot_rows": _lookup(float32, 100000, 128, 400000, skewed),
    "few_hot_rows": _lookup(float32, 100000, 128, 16384, skewed),
    "experts": _lookup(bfloat16, 8192, 2048, 32768),
    "points": _lookup(float32, 500000, 3, 4000000),
    "graph": _graph(float32, 170000, 128, 1000000),
    "graph_bf16": _graph(bfloat16, 170000, 128, 1000000),
    "embedding": (
        lambda: [terms(32000, 4096, dtype=float32), skewed(32000, 16384)],
        lambda x, i: F.embedding(i, x) * 2,
    ),
    "relative_positions": (_relative_positions, lambda x, index: x.gather(2, index.expand_as(x)) * 2),
    "columns": (lambda: [terms(16384, 1024, dtype=float32), indices(1024, 2048)], lambda x, i: x[:, i] * 2),
    "within_rows": (
        lambda: [terms(8192, 4096, dtype=float32), indices(4096, 8192, 1024)],
        lambda x, i: x.gather(1, i) * 2,
    ),
    "histogram": (lambda: [terms(1000, dtype=float32), indices(1000, 4000000)], lambda x, i: x[i] * 2),
    "top_8": (lambda: [terms(65536, 256, dtype=float32), indices(256, 65536, 8)], lambda x, i: x.gather(1, i) * 2),
    "upsampling": (lambda: [terms(16, 128, 64, 64, dtype=bfloat16)], lambda x: F.interpolate(x, scale_factor=2) * 2),
    "reflection": (lambda: [terms(16, 64, 128, 128, dtype=bfloat16)], lambda x: F.pad(x, [1] * 4, "reflect") * 2),
}


def time_gradient(name: str) -> Result:
    make, function = FUNCTIONS[name]
    x, *rest = make()
    grad, times = torch.randn_like(function(x.requires_grad_(), *rest)), {}
    exact, errors = torch.autograd.grad(function(wide := x.double(), *rest), wide, grad.double())[0], []

    def both_passes(compiled: Callable[..., Tensor]) -> Tensor:
        return torch.autograd.grad(compiled(x, *rest), x, grad)[0]

    for contender, switch in (("aten", contextlib.nullcontext), ("gemscopy", gemscopy.override)):
        torch.compiler.reset()
        call = functools.partial(both_passes, torch.compile(function, options={"compile_threads": 1}))
        with switch():
            times[contender] = queued_times(call)[0]
            with activity() as seen:  # only now, since Inductor's tuner launches our fills and copies too
                gradient = call()
        errors.append(torch.dist(gradient, exact))
    if seen.launches and not errors[1] <= ERROR_SLACK * errors[0]:
        raise RuntimeError(f"{name}: gemscopy's gradient has more error than Inductor's")
    return Result("compiled sums", name, times, {"kernels": list(seen.kernels)})


def benchmarks() -> Iterator[Benchmark]:
    for name in FUNCTIONS:
        yield Benchmark("compiled sums", name, functools.partial(time_gradient, name))
