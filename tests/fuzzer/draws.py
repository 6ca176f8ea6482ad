"""Draws the arguments of random calls.

Each tensor is a view of a buffer of noise, and whole buffers are compared, so the bytes around and between a
destination's elements are guards.
"""

import math
import random
from dataclasses import dataclass

import torch

from support.tensors import CASTABLE, COMPLEX, Layout

VALUES = [0, 1, -1, 2.5, 100, 300, -1e9, 1e39, 2**53 + 1, math.nan, math.inf, True, 1 + 2j]


@dataclass(frozen=True)
class Spec:
    buffer: int
    layout: Layout
    dtype: torch.dtype | None = None  # another of the buffer's width
    is_lazy: bool = False  # with a conj or neg bit

    def view(self, buffers):
        buffer = buffers[self.buffer]
        view = self.layout.view(buffer if self.dtype is None else buffer.view(self.dtype))
        return view if not self.is_lazy else view.conj() if view.is_complex() else view._neg_view()


class Draw:
    """The random choices of one case. `buffers` holds each buffer's dtype and length."""

    def __init__(self, seed, most_elements):
        self.rng, self.buffers = random.Random(seed), []
        self.most = self.rng.choice([60, 3000, most_elements])
        self.multiple = self.rng.choice([1, 1, 4, 16])
        self.usual_dtype = self.rng.choice(CASTABLE * 3 + COMPLEX)

    def rarely(self, chance=0.03):
        return self.rng.random() < chance

    def dtype(self, chance_of_another=0.35):
        return self.rng.choice(CASTABLE) if self.rarely(chance_of_another) else self.usual_dtype

    def shape(self):
        rank = self.rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 9])
        weights = [self.rng.uniform(0.15, 1) ** 2 for _ in range(rank)]
        sizes = [round((self.most * self.rng.uniform(0.3, 1)) ** (weight / sum(weights))) for weight in weights]
        sizes = [size // self.multiple * self.multiple if size > self.multiple else size for size in sizes]
        return tuple(0 if self.rarely(0.01) else 1 if self.rarely(0.05) else size for size in sizes)

    def maybe_wrong(self, shape):
        return (*shape[:-1], shape[-1] + 1 if shape else 2) if self.rarely() else shape

    def layout(self, shape, repeats=0.0):
        order = self.rng.sample(range(len(shape)), len(shape)) if self.rarely(0.5) else range(len(shape))
        strides, step, is_padded = [0] * len(shape), 2 if self.rarely(0.08) else 1, self.rarely(0.5)
        for dim in reversed(order):
            strides[dim] = 0 if self.rarely(repeats) else step
            padding = self.multiple * self.rng.randint(0, 3) if is_padded and self.rarely(0.5) else 0
            step = step * max(shape[dim], 1) + padding
        return Layout(tuple(shape), tuple(strides), self.multiple * self.rng.choice([0, 0, self.rng.randint(1, 20)]))

    def tensor(self, shape, dtype, repeats=0.0, beside=None):
        """A view of a new buffer or, now and then, of the one that `beside` is in."""
        layout = self.layout(shape, repeats)
        if beside is not None and self.rarely(0.12):
            dtype, length = self.buffers[beside.buffer]
            self.buffers[beside.buffer] = dtype, max(length, layout.end)
            return Spec(beside.buffer, layout)
        self.buffers.append((dtype, layout.end + self.rng.choice([0, 0, 40])))
        return Spec(len(self.buffers) - 1, layout)

    def source(self, shape=None, dtype=None):
        return self.tensor(self.shape() if shape is None else shape, dtype or self.dtype(), repeats=0.05)

    def destination(self, shape, dtype, beside=None):
        return self.tensor(shape, dtype, repeats=0.005, beside=beside)

    def out(self, shape, beside):
        return self.destination((0,) if self.rarely(0.1) else shape, self.dtype(0.02), beside)

    def dim(self, rank):
        return rank if self.rarely() or rank == 0 else self.rng.randrange(-rank, rank)

    def partition(self, total):
        cuts = sorted(self.rng.randint(0, total) for _ in range(self.rng.choice([0, 1, 2, 3, 8, 120])))
        return [end - start for start, end in zip([0, *cuts], [*cuts, total + self.rarely()], strict=True)]


def draw_pair(draw):
    shape = draw.shape()
    src_shape = tuple(1 if draw.rarely(0.05) else size for size in shape[draw.rarely(0.1) :])
    src = draw.source(draw.maybe_wrong(src_shape))
    return draw.destination(shape, draw.dtype(), beside=src), src


def draw_as_strided(draw, with_out):
    view = draw.layout(draw.shape(), repeats=0.05)
    source = draw.tensor((max(view.end - draw.rarely(), 0),), draw.usual_dtype)
    strides = [
        -1 if draw.rarely(0.005) else draw.rng.randint(0, stride) if draw.rarely(0.1) else stride
        for stride in view.stride
    ]
    arguments = source, list(view.shape), strides, None if draw.rarely(0.2) else view.offset
    return arguments, {"out": draw.out(view.shape, source)} if with_out else {}


def draw_unary(draw, with_out):
    source = draw.source(dtype=draw.usual_dtype)
    return (source,), {"out": draw.out(source.layout.shape, source)} if with_out else {}


def with_size(shape, dim, size):
    return tuple(size if d == dim % len(shape) else old for d, old in enumerate(shape))


def draw_split(draw, with_out):
    source = draw.source(dtype=draw.usual_dtype)
    shape = source.layout.shape or (1,)
    dim = draw.dim(len(shape))
    sizes = draw.partition(shape[dim % len(shape)])
    if not with_out:
        return (source, sizes, dim), {}
    few = len(sizes) < 9  # many outs would nearly always hold a wrong one
    shapes = [with_size(shape, dim, size) for size in sizes]
    outs = [draw.out(piece, source) if few else draw.tensor(piece, draw.usual_dtype) for piece in shapes]
    return (source, sizes, dim), {"out": outs}


def draw_cat(draw, with_out):
    shape = draw.shape() or (5,)
    dim = draw.dim(len(shape))
    sizes = draw.partition(shape[dim % len(shape)])
    shapes = [(0,) if draw.rarely() else with_size(shape, dim, size) for size in sizes]
    shapes[-1] = draw.maybe_wrong(shapes[-1])
    tensors = [draw.source(piece, draw.dtype(0.3 / len(shapes))) for piece in shapes]
    return (tensors, dim), {"out": draw.out(with_size(shape, dim, sum(sizes)), None)} if with_out else {}


def draw_stack(draw):
    shape = draw.shape()
    tensors = [draw.source(draw.maybe_wrong(shape), draw.dtype(0.1)) for _ in range(draw.rng.randint(1, 4))]
    return (tensors, draw.dim(len(shape) + 1)), {}


def draw_foreach(draw):
    pairs = [draw_pair(draw) for _ in range(draw.rng.randint(1, 5))]
    if draw.rarely(0.2):  # a chain, which must run in order
        pairs.append((draw.destination(pairs[0][0].layout.shape, draw.dtype()), pairs[0][0]))
    return tuple(map(list, zip(*pairs, strict=True))), {}


def draw_fill(draw, values):
    return (draw.source(), *([draw.rng.choice(values)] if values else [])), {}


FORMATS = [None, None, torch.contiguous_format, torch.channels_last]


def overload_of(namespace, name):
    op, overload = name.split(".")
    return getattr(getattr(namespace, op), overload)


def fill_buffer(dtype, length, generator, device):
    # The CPU's casts from floats that an integer cannot hold are no oracle, and aten alters odd bool bytes.
    if dtype == torch.bool or length == 0 or (device == "cpu" and (dtype.is_floating_point or dtype.is_complex)):
        return torch.randint(2 if dtype == torch.bool else 100, (length,), generator=generator, device=device).to(dtype)
    return torch.randint(256, (length * dtype.itemsize,), dtype=torch.uint8, generator=generator, device=device).view(
        dtype
    )
