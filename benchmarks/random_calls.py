"""Random valid calls of every op that the override serves."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor, bfloat16, float16, float32, float64, int64

from .draw import DTYPES, Call, Draw
from .random_indexed_calls import INDEXED_CALLS


def _copy(draw: Draw) -> Call:
    dst = draw.target()
    return Call(Tensor.copy_, dst, draw.layout()(list(dst.shape), draw.maybe_other_dtype()))


def _foreach(draw: Draw) -> Call:
    shapes, dtype = draw.pieces()[2], draw.maybe_other_dtype()
    dst, src = (draw.dense, draw.dense) if draw.rng.random() < 0.6 else (draw.layout(is_written=True), draw.layout())
    return Call(torch._foreach_copy_, [dst(shape) for shape in shapes], [src(shape, dtype) for shape in shapes])


def _cat(draw: Draw, with_out: bool) -> Call:
    (shape, dim, shapes), make = draw.pieces(), draw.layout()
    out = {"out": draw.dense(shape)} if with_out else {}
    return Call(torch.cat, [make(piece) for piece in shapes], dim, **out)


def _split(draw: Draw, with_out: bool) -> Call:
    shape, dim, shapes = draw.pieces()
    source = draw.layout()(shape)
    # aten's fused kernel writes out of bounds for a permuted input.
    if with_out and source.stride() != tuple(sorted(source.stride(), reverse=True)):
        source = source.contiguous()
    out = {"out": [draw.dense(piece) for piece in shapes]} if with_out else {}
    return Call(torch.split_with_sizes_copy, source, [piece[dim] for piece in shapes], dim, **out)


def _constant_pad(draw: Draw) -> Call:
    source = draw.source()
    amounts = [draw.rng.choice([0, 1, 1, 2, 3, 8]) for _ in range(2 * draw.rng.randint(1, min(source.dim(), 3)))]
    amounts[0] -= 1 + amounts[0] if draw.rng.random() < 0.1 else 0
    return Call(torch.constant_pad_nd, source, amounts)


def _edge_pad(draw: Draw, op: str, rank: int) -> Call:
    source = draw.source(rank + 1, rank + 2)
    amounts = [min(draw.rng.choice([0, 1, 1, 2, 3, 8]), source.shape[-1 - i // 2] - 1) for i in range(2 * rank)]
    return Call(getattr(torch._C._nn, op), source, amounts)


def _upsample(draw: Draw, op: str, rank: int) -> Call:
    draw.dtype = float64 if draw.dtype == int64 else draw.dtype
    factor = draw.rng.choice([2, 2, 2, 3, 1.5, 0.5])
    draw.count /= max(factor, 1) ** rank
    source = draw.source(rank + 2)
    return Call(getattr(torch._C._nn, op), source, [int(size * factor) for size in source.shape[2:]])


def _roll(draw: Draw) -> Call:
    source = draw.source()
    dims = draw.dims(source.dim()) if draw.rng.random() < 0.9 else []
    return Call(torch.roll, source, [draw.rng.randint(-40, 40) for _ in dims or [0]], dims)


def _flip(draw: Draw) -> Call:
    source = draw.source()
    return Call(torch.flip, source, draw.dims(source.dim()))


def _slice_backward(draw: Draw) -> Call:
    grad = draw.source()
    sizes, dim, step = list(grad.shape), draw.rng.randrange(grad.dim()), draw.rng.choice([1, 1, 1, 2])
    start, after = (draw.rng.choice([0, 1, sizes[dim]]) for _ in range(2))
    end = start + sizes[dim] * step
    sizes[dim] = end + after
    return Call(torch.ops.aten.slice_backward.default, grad, sizes, dim, start, end, step)


def _select_backward(draw: Draw) -> Call:
    size = draw.rng.choice([2, 3, 16])
    draw.count /= size
    grad = draw.source()
    dim = draw.rng.randint(0, grad.dim())
    sizes = [*grad.shape[:dim], size, *grad.shape[dim:]]
    return Call(torch.ops.aten.select_backward.default, grad, sizes, dim, draw.rng.randrange(size))


def _slice_scatter(draw: Draw) -> Call:
    whole = draw.source()
    dim, step = draw.rng.randrange(whole.dim()), draw.rng.choice([1, 1, 1, 2])
    start, end = sorted(draw.rng.sample(range(whole.shape[dim] + 1), 2))
    shape = [*whole.shape[:dim], len(range(start, end, step)), *whole.shape[dim + 1 :]]
    return Call(torch.slice_scatter, whole, draw.layout()(shape), dim, start, end, step)


def _im2col(draw: Draw) -> Call:
    draw.dtype = draw.dtype if draw.dtype.is_floating_point else float16
    taps, dilation = draw.rng.choice([1, 2, 3, 3, 7]), draw.rng.choice([1, 1, 2])
    stride = draw.rng.choice([1, 1, 2, taps])
    draw.count /= max(taps / stride, 1) ** 2
    source = draw.source(3, 4)
    padding = 0 if draw.rng.random() < 0.4 and min(source.shape[-2:]) > taps * dilation else taps * dilation // 2
    return Call(torch.nn.functional.unfold, source, taps, dilation, padding, stride)


def _chunk_cat(draw: Draw, with_out: bool) -> Call:
    shape, dim, shapes = draw.pieces()
    if draw.rng.random() < 0.8:  # as FSDP2 calls it
        dim, shapes = 0, [[piece[dim], *piece[:dim], *piece[dim + 1 :]] for piece in shapes]
    chunks = draw.rng.choice([n for n in (2, 8, 8, 64) if n == 2 or n * len(shapes) <= 2 * sum(s[dim] for s in shapes)])
    columns = sum(-(-piece[dim] // chunks) * math.prod(piece[dim + 1 :]) for piece in shapes)
    dtype = float32 if draw.dtype == bfloat16 else draw.dtype
    out = {"out": draw.dense([*shape[:dim], chunks, columns], dtype)} if with_out else {}
    return Call(torch._chunk_cat, [draw.dense(piece) for piece in shapes], dim, chunks, **out)


def _format(draw: Draw) -> torch.memory_format:
    return draw.rng.choice([torch.preserve_format, torch.contiguous_format])


CALLS: dict[str, Callable[[Draw], Call]] = {
    "copy_.default": _copy,
    "_foreach_copy_.default": _foreach,
    "clone.default": lambda draw: Call(torch.clone, draw.source(), memory_format=_format(draw)),
    "_to_copy.default": lambda draw: Call(
        Tensor.to, draw.source(), draw.rng.choice(DTYPES), copy=True, memory_format=_format(draw)
    ),
    "zero_.default": lambda draw: Call(Tensor.zero_, draw.target()),
    "fill_.Scalar": lambda draw: Call(Tensor.fill_, draw.target(), 3),
    "fill_.Tensor": lambda draw: Call(Tensor.fill_, draw.target(), draw.dense([])),
    "cat.default": functools.partial(_cat, with_out=False),
    "cat.out": functools.partial(_cat, with_out=True),
    "split_with_sizes_copy.default": functools.partial(_split, with_out=False),
    "split_with_sizes_copy.out": functools.partial(_split, with_out=True),
    "constant_pad_nd.default": _constant_pad,
    "roll.default": _roll,
    "flip.default": _flip,
    "slice_backward.default": _slice_backward,
    "select_backward.default": _select_backward,
    "slice_scatter.default": _slice_scatter,
    "im2col.default": _im2col,
    "_chunk_cat.default": functools.partial(_chunk_cat, with_out=False),
    "_chunk_cat.out": functools.partial(_chunk_cat, with_out=True),
    **INDEXED_CALLS,
    **{
        f"{op}{rank}d.default": functools.partial(make, op=f"{op}{rank}d", rank=rank)
        for make, ops in (
            (_edge_pad, ("reflection_pad", "replication_pad")),
            (_upsample, ("upsample_nearest", "_upsample_nearest_exact")),
        )
        for op in ops
        for rank in (1, 2, 3)
    },
}


def random_call(seed: int, device: str = "cuda", most_elements: int = 2**25) -> tuple[str, Call]:
    """Ops that come in many ranks or forms have a smaller chance for each."""
    draw = Draw(seed, device, most_elements)
    names = list(CALLS)
    name = draw.rng.choices(
        names, [1 if name.split(".")[0][-2].isdigit() else 2 if name in INDEXED_CALLS else 3 for name in names]
    )[0]
    return name, CALLS[name](draw)
