"""Generators for the ops that pad, flip, roll, upsample, take windows, keep a triangle, or put a slice back."""

import math
from collections.abc import Callable
from functools import partial

import torch

from .draw import Arguments, Draw, Generator
from .indexing import USUAL_FORMS, Form, with_out
from .tensors import Layout, Shape, Spec, with_size


def image(draw: Draw, *ranks: int) -> Spec:
    return image_of(draw, draw.shape(*ranks))


def image_of(draw: Draw, shape: Shape) -> Spec:
    if len(shape) < 3 or not draw.rarely(0.3):
        return draw.source(shape)
    return draw.in_new_buffer(Layout.dense(shape, order=[0, *range(2, len(shape)), 1]), draw.usual_dtype)


def some_dims(draw: Draw, rank: int) -> list[int]:
    if draw.rarely(0.6):
        return [draw.dim(rank) for _ in range(draw.rng.choice([0, 1, 1, 2, 2, 3, 5]))]
    return draw.rng.sample(range(rank), min(draw.rng.choice([1, 1, 2]), rank))


def constant_pad(draw: Draw) -> Arguments:
    source = draw.source()
    amounts = draw.one_of([[0, 1, 1, 2, 3, 8]] * 8 + [[-1, 1, 2, 8]], [[0], [0, 1, -1, -3], [0, 1, -1, -3]])
    dims = min(draw.rng.randint(1, 3), len(source.shape)) + draw.rarely(0.1) - draw.rarely()
    pad = [draw.rng.choice(amounts) for _ in range(2 * dims + draw.rarely())]
    return (source, pad, draw.number() if draw.rarely(0.6) else 0), {}


def edge_pad(draw: Draw, rank: int) -> Arguments:
    source = image(draw, rank + 1, rank + 2)
    sizes = [*source.shape[::-1], *[1] * 4]
    amounts = draw.one_of([[0, 1, 1, 2, 3, 8]], [[0, 1, 5, 40], [0, 1, 2, -1, -3]])
    pad = [draw.rng.choice(amounts) for _ in range(2 * rank + 2 * draw.rarely())]
    return (source, [by if draw.rarely(0.1) else min(by, sizes[i // 2] - 1) for i, by in enumerate(pad)]), {}


def roll(draw: Draw) -> Arguments:
    source = draw.source()
    dims = some_dims(draw, len(source.shape)) if draw.chance(0.9) else []
    most = draw.one_of([40], [2, math.prod(source.shape) + 2, 2**40])
    count = draw.rng.randint(0, 3) if draw.rarely() else max(len(dims), 1)
    return (source, [draw.rng.randint(-most, most) for _ in range(count)], dims), {}


def flip(draw: Draw) -> Arguments:
    source = draw.source()
    return (source, some_dims(draw, len(source.shape))), {}


def upsample(draw: Draw, rank: int) -> Arguments:
    draw.prefer(torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float64)
    usual = draw.rng.choice([2, 2, 2, 3, 1.5, 0.5])
    factors = [draw.one_of([usual] * 2, [1, 2, draw.rng.uniform(0.2, 3)]) for _ in range(rank)]
    draw.shrink(math.prod(factors))
    source = image(draw, rank + 2)
    sizes = [max(int(size * by), 1) for size, by in zip([*source.shape[2:], 1, 1, 1], factors, strict=False)]
    sizes[0] *= not draw.rarely()
    given = [draw.one_of([None] * 2, [float(by), float(by), -1.0, draw.rng.uniform(0.3, 4)]) for by in factors]
    return (source, sizes, *(given if any(given) else ())), {}


def im2col(draw: Draw, ranks: tuple[int, ...] = (3, 4)) -> Arguments:
    draw.prefer(torch.float16, torch.bfloat16, torch.float32, *([torch.bool, torch.complex128] * draw.rarely(1)))

    def both(*usual: int, rare: tuple[int, ...] = ()) -> list[int]:
        first = draw.one_of(usual, rare)
        return [first, draw.one_of(usual, rare) if draw.rarely(0.7) else first]

    taps, dilation = both(1, 2, 3, 3, 7), both(1, 1, 2)
    stride = both(1, 1, 2, taps[0], rare=(5,))
    draw.shrink(math.prod(taps) / math.prod(stride))
    source, reach = image(draw, *ranks), [count * step for count, step in zip(taps, dilation, strict=True)]
    fits = min(source.shape[-2:], default=0) > max(reach) or draw.rarely(0.2)
    padding = both(0, rare=(1, 4)) if fits and draw.chance(0.4) else [length // 2 for length in reach]
    numbers = taps, dilation, padding, stride
    return (source, *([n - draw.rarely(0.01) for n in pair] + [1] * draw.rarely(0.01) for pair in numbers)), {}


def slice_backward(draw: Draw) -> Arguments:
    grad = draw.source()
    shape = grad.shape or (1,)
    dim, step = draw.dim(len(shape)), draw.rng.choice([1, 1, 1, 2]) - draw.rarely()
    size = shape[dim % len(shape)]
    start, after = (draw.one_of([0, 1, size], [3, 16]) for _ in range(2))
    end = start + size * step
    sizes = draw.maybe_wrong(with_size(shape, dim, end + after))
    bounds = draw.one_of([start], [start - end - after]), draw.one_of([end], [-after or 2**63 - 1])
    return (grad, list(sizes), dim, *bounds, step), {}


def select_backward(draw: Draw) -> Arguments:
    size = draw.one_of([2, 3, 16], [1, 5])
    draw.shrink(size)
    grad = draw.source()
    sizes = list(draw.maybe_wrong(grad.shape))
    dim = draw.dim(len(sizes) + 1)
    sizes.insert(dim % (len(sizes) + 1), size)
    return (grad, sizes, dim, draw.rng.randrange(-size, size) + size * draw.rarely()), {}


def slice_scatter(draw: Draw) -> Arguments:
    self = draw.source()
    shape = self.shape or (1,)
    dim, step = draw.dim(len(shape)), draw.one_of([1, 1, 1, 2], [3, 2**62]) - draw.rarely()
    size = shape[dim % len(shape)]
    bounds = sorted(draw.rng.sample(range(max(size, 1) + 1), 2))
    start, end = (draw.one_of([bound], [None, draw.rng.randint(-size - 1, size + 1)]) for bound in bounds)
    length = len(range(size)[start : end : max(step, 1)])
    src = draw.tensor("source", draw.maybe_wrong(with_size(shape, dim, length)), draw.same_dtype(0.1), beside=self)
    return (self, src, dim, start, end, step), {}


def triangle(draw: Draw, form: Form) -> Arguments:
    shape = draw.shape(2, 2, 3, 3, 4)
    source = draw.tensor("destination" if form == "in place" else "source", shape, draw.usual_dtype)
    reach = max(shape[-2:], default=0) + 1
    diagonal = draw.one_of([0, 0, 1, -1, draw.rng.randint(-reach, reach)], [reach, -reach, 2**40, -(2**40)])
    if form == "out" and len(shape) > 3:  # aten's CPU kernel takes the matrices of `out` to be evenly spaced
        return (source, diagonal), {"out": draw.in_new_buffer(Layout.dense(shape), draw.usual_dtype)}
    return with_out(draw, (source, diagonal), shape, form)


def padded_shape(shape: Shape, pad: list[int]) -> Shape:
    more = [sum(pad[i : i + 2]) for i in range(0, len(pad), 2)]
    return tuple(size + by for size, by in zip(shape[::-1], [*more, *[0] * len(shape)], strict=False))[::-1]


def columns_shape(shape: Shape, *numbers: list[int]) -> Shape:
    """Of im2col's result."""
    along = zip(shape[-2:], *numbers, strict=False)
    positions = [
        (size + 2 * pad - (taps - 1) * apart - 1) // max(step, 1) + 1 for size, taps, apart, pad, step in along
    ]
    return (*shape[:-3], math.prod(shape[-3:-2]) * math.prod(numbers[0]), max(math.prod(positions), 1))


def into_out(generator: Generator, shape_of: Callable[..., Shape], draw: Draw) -> Arguments:
    """aten's kernels may write out of bounds of a result that is not contiguous, or that has another dtype."""
    args, _ = generator(draw)
    shape = [max(size, 0) for size in shape_of(args[0].shape, *args[1:])] if draw.rarely(0.6) else [0]
    return args, {"out": draw.in_new_buffer(Layout.dense(shape, draw.one_of([0], [0, 1])), draw.usual_dtype)}


# With the shape of the result, from the input's and the other arguments.
WITH_OUT: dict[str, tuple[Generator, Callable[..., Shape]]] = {}
for rank in (1, 2, 3):
    for op in ("reflection_pad", "replication_pad"):
        WITH_OUT[f"{op}{rank}d"] = partial(edge_pad, rank=rank), padded_shape
    for op in ("upsample_nearest", "_upsample_nearest_exact"):
        WITH_OUT[f"{op}{rank}d"] = partial(upsample, rank=rank), lambda shape, sizes, *_: (*shape[:2], *sizes)

SERVED: dict[str, Generator] = {
    "constant_pad_nd.default": constant_pad,
    "roll.default": roll,
    "flip.default": flip,
    "im2col.default": im2col,
    "im2col.out": partial(into_out, partial(im2col, ranks=(4,)), columns_shape),
    "slice_backward.default": slice_backward,
    "select_backward.default": select_backward,
    "slice_scatter.default": slice_scatter,
    **{f"{op}.default": generator for op, (generator, _) in WITH_OUT.items()},
    **{f"{op}.out": partial(into_out, *parts) for op, parts in WITH_OUT.items()},
    **{name.format(op): partial(triangle, form=form) for op in ("tril", "triu") for name, form in USUAL_FORMS.items()},
}
