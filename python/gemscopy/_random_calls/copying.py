"""Generators for the ops that copy, fill, concatenate and split."""

import dataclasses
import math
from functools import partial

import torch

from .draw import Arguments, Draw, Generator
from .tensors import CASTABLE, ODD_DTYPES, Layout, Shape, Spec, with_size


def source_shape(draw: Draw, shape: Shape) -> Shape:
    return tuple(1 if draw.rarely(0.05) else size for size in shape[draw.rarely(0.1) :])


def pair(draw: Draw) -> tuple[Spec, Spec]:
    shape = draw.shape()
    src = draw.source(draw.maybe_wrong(source_shape(draw, shape)))
    return draw.tensor("destination", shape, draw.dtype(), beside=src), src


def pieces(draw: Draw) -> tuple[Shape, int, list[int]]:
    """A shape, a dimension of it, and the lengths of pieces along that."""
    shape = draw.shape() or (5,)
    dim = draw.dim(len(shape))
    return shape, dim, draw.partition(shape[dim % len(shape)])


def same_bytes_as(draw: Draw, spec: Spec) -> Spec:
    own = draw.buffers[spec.buffer][0]
    others = [dtype for dtype in CASTABLE if dtype.itemsize == own.itemsize and own not in ODD_DTYPES]
    return Spec(spec.buffer, spec.layout, draw.rng.choice(others) if others else None)


def slices_of_one_buffer(draw: Draw) -> Arguments:
    """Two views of one shape, which interleave and often share no element."""
    shape = draw.shape()[:3]
    steps = [[draw.rng.choice([1, 1, 2, 2, 3]) for _ in shape] for _ in range(2)]
    whole = torch.empty([3 * size + draw.rng.randint(2, 3) for size in shape], device="meta")
    buffer = draw.in_new_buffer(Layout.of(whole), draw.usual_dtype).buffer

    def cut(size: int, step: int) -> slice:
        start = draw.rng.choice([0, 1, 2, (3 - step) * size])
        return slice(start, start + size * step, step)

    steps[1] = steps[draw.chance(0.4)]
    return tuple(Spec(buffer, Layout.of(whole[tuple(map(cut, shape, side))])) for side in steps), {}


def shift(draw: Draw) -> Arguments:
    """Of a view by one place along its last dimension, either way."""
    whole = draw.tensor("out", draw.shape(2, 3, 4) or (2,), draw.usual_dtype)
    first = dataclasses.replace(whole.layout, shape=with_size(whole.shape, -1, max(whole.shape[-1] - 1, 0)))
    second = dataclasses.replace(first, offset=first.offset + first.stride[-1])
    return tuple(draw.in_buffer_of(whole, layout) for layout in draw.rng.sample([first, second], 2)), {}


def copy(draw: Draw) -> Arguments:
    if draw.rarely(0.05):
        return shift(draw)
    if draw.oddly(0.15):
        return slices_of_one_buffer(draw)
    if draw.oddly(0.15):
        src = draw.source()
        return (same_bytes_as(draw, src), src), {}
    return pair(draw), {"non_blocking": True} if draw.oddly(0.2) else {}


def foreach_copy(draw: Draw) -> Arguments:
    if draw.packing is None and draw.rarely(0.8):
        pairs = [pair(draw) for _ in range(draw.rng.randint(1, 5))]
        if draw.chance(0.2):  # a chain, which must run in order
            pairs.append((draw.tensor("destination", pairs[0][0].shape, draw.dtype()), pairs[0][0]))
        return ([dst for dst, _ in pairs], [src for _, src in pairs]), {}
    (shape, dim, lengths), dtype = pieces(draw), draw.dtype(0.4)
    are_alike = draw.packing is not None or draw.chance(0.6)  # as aten's fused kernel needs them
    draw.packing = draw.packing or ("contiguous" if are_alike else None)
    srcs = [draw.source(with_size(shape, dim, length), draw.same_dtype(0.1 / len(lengths))) for length in lengths]
    dtypes = [draw.dtype(1) if draw.rarely(0.1 / len(srcs)) else dtype for _ in srcs]
    dsts = [
        draw.in_new_buffer(src.layout, own) if are_alike else draw.tensor("destination", src.shape, own)
        for src, own in zip(srcs, dtypes, strict=True)
    ]
    if draw.oddly(0.1):
        dsts[0] = same_bytes_as(draw, srcs[0])
    return (dsts, srcs[draw.oddly() :]), {}


def memory_format(draw: Draw) -> torch.memory_format | None:
    usual = [None, torch.preserve_format, torch.contiguous_format, torch.contiguous_format]
    return torch.channels_last_3d if draw.rarely(0.05) else draw.one_of(usual, [torch.channels_last])


def to_copy(draw: Draw) -> Arguments:
    options = {"dtype": draw.dtype(0.8), "memory_format": memory_format(draw)}
    other = draw.rng.choice([{"device": "cpu"}, {"layout": torch.strided}, {"layout": torch.sparse_coo}])
    return (draw.source(),), {**options, **other} if draw.rarely(0.1) else options  # type: ignore[dict-item]


def filled(draw: Draw) -> Spec:
    return draw.tensor("source" if draw.rarely(0.5) else "destination", draw.shape(), draw.usual_dtype)


def fill(draw: Draw) -> Arguments:
    return (filled(draw), draw.number()), {}


def fill_from_tensor(draw: Draw) -> Arguments:
    self = filled(draw)
    value = draw.tensor("source", (1,) if draw.rarely() else (), draw.same_dtype(0.35), beside=self)
    if value.buffer != self.buffer and draw.rarely(0.7):
        draw.homes[value.buffer] = "host"
    return (self, value), {}


def unary(draw: Draw, with_out: bool) -> Arguments:
    source = draw.source()
    return (source,), {"out": draw.out(source.shape, source)} if with_out else {}


def as_strided(draw: Draw, with_out: bool) -> Arguments:
    view = draw.layout(draw.shape(), "source")
    source = draw.tensor("index", (max(view.end - draw.rarely(), 0),), draw.usual_dtype)
    strides = [-1 if draw.rarely(0.005) else draw.rng.randint(0, n) if draw.rarely(0.1) else n for n in view.stride]
    arguments = source, list(view.shape), strides, None if draw.rarely(0.2) else view.offset
    return arguments, {"out": draw.out(view.shape, source)} if with_out else {}


def split(draw: Draw, with_out: bool) -> Arguments:
    shape, dim, lengths = pieces(draw)
    source = draw.source(() if draw.rarely() else shape)
    if not with_out:
        return (source, lengths, dim), {}
    # aten's fused kernel writes out of bounds for a permuted input. The fuzzer knows how to go round that.
    if list(source.layout.stride) != sorted(source.layout.stride, reverse=True) and not draw.rarely(1):
        source = draw.in_buffer_of(source, Layout.dense(shape))
    few = len(lengths) < 9  # many outs would nearly always hold a wrong one
    shapes = [with_size(shape, dim, length) for length in lengths]
    outs = [draw.out(piece, source) if few else draw.tensor("out", piece, draw.usual_dtype) for piece in shapes]
    if draw.oddly(0.05):
        outs[-1] = draw.tensor("out", draw.shape()[:2], draw.usual_dtype)
    return (source, lengths, dim), {"out": outs[draw.oddly() :]}


def cat(draw: Draw, with_out: bool) -> Arguments:
    shape, dim, lengths = pieces(draw)
    shapes = [(0,) if draw.rarely() else with_size(shape, dim, length) for length in lengths]
    shapes[-1] = draw.maybe_wrong(shapes[-1])
    tensors = [draw.source(piece, draw.same_dtype(0.3 / len(shapes))) for piece in shapes]
    if not with_out:
        return (tensors, dim), {}
    out, first = draw.out(with_size(shape, dim, sum(lengths)), None), tensors[0].layout
    if draw.oddly(0.1):  # an input in out's own buffer, perhaps in its own place
        strides = out.layout.stride if len(out.shape) == len(first.shape) else first.stride
        tensors[0] = draw.in_buffer_of(out, Layout(first.shape, strides, out.layout.offset + draw.chance(0.3)))
    elif draw.oddly(0.2):
        out = draw.tensor("out", draw.maybe_wrong(out.shape), draw.dtype(0.5))
    return (tensors, dim), {"out": out}


def stack(draw: Draw) -> Arguments:
    shape = draw.shape()
    tensors = [draw.source(draw.maybe_wrong(shape), draw.dtype(0.1)) for _ in range(draw.rng.randint(1, 4))]
    return (tensors, draw.dim(len(shape) + 1)), {}


def chunk_cat(draw: Draw, with_out: bool) -> Arguments:
    draw.packing = draw.packing if draw.rarely(0.2) else "contiguous"
    if with_out and draw.rarely(0.3):
        draw.usual_dtype = torch.bfloat16
    shape, dim, lengths = pieces(draw)
    dim, lengths = dim % len(shape), [length or 1 for length in lengths]
    if draw.chance(0.6):  # as FSDP2 calls it
        shape, dim = (shape[dim], *shape[:dim], *shape[dim + 1 :]), 0
    counts = [count for count in (2, 8, 8, 64) if count == 2 or count * len(lengths) <= 2 * sum(lengths)]
    chunks = draw.one_of(counts, [1, 3, 8]) - draw.rarely()
    shapes = [with_size(shape, dim, length)[: dim + 1 if draw.rarely(0.3) else None] for length in lengths]
    shapes[-1] = draw.maybe_wrong(shapes[-1])
    tensors = [draw.source(piece, draw.same_dtype(0.03 / len(shapes))) for piece in shapes]
    arguments = tensors, dim - len(shape) * draw.rarely(0.1), chunks
    if not with_out:
        return arguments, {}
    columns = sum(-(-piece[dim] // max(chunks, 1)) * math.prod(piece[dim + 1 :]) for piece in shapes)
    sizes = draw.one_of([(*shape[:dim], chunks, columns)] * 6, [(0,), (3, 2)])
    widens = draw.usual_dtype == torch.bfloat16 and not draw.rarely(0.3)
    return arguments, {"out": draw.tensor("out", sizes, torch.float32 if widens else draw.same_dtype(0.1))}


BOTH: dict[str, Generator] = {
    "copy_.default": copy,
    "_foreach_copy_.default": foreach_copy,
    "clone.default": lambda draw: ((draw.source(),), {"memory_format": memory_format(draw)}),
    "zero_.default": lambda draw: ((filled(draw),), {}),
    "fill_.Scalar": fill,
    "cat.default": partial(cat, with_out=False),
    "cat.out": partial(cat, with_out=True),
    "split_with_sizes_copy.default": partial(split, with_out=False),
    "split_with_sizes_copy.out": partial(split, with_out=True),
}
SERVED: dict[str, Generator] = {
    "_to_copy.default": to_copy,
    "fill_.Tensor": fill_from_tensor,
    "_chunk_cat.default": partial(chunk_cat, with_out=False),
    "_chunk_cat.out": partial(chunk_cat, with_out=True),
}
NAMED: dict[str, Generator] = {
    "copy_.Tensor": copy,
    "copy.default": lambda draw: (pair(draw), {}),
    "copy_.int": lambda draw: ((filled(draw), draw.rng.choice([0, 7, -1, 300, 2**40])), {}),
    "copy_.float": lambda draw: ((filled(draw), draw.rng.choice([0.1, -0.0, 7e4, math.nan])), {}),
    "fill.Scalar": fill,
    "stack.default": stack,
    **{
        f"{name}.{overload}": partial(generator, with_out=overload == "out")
        for name, generator in (("as_strided_copy", as_strided), ("lift_fresh_copy", unary), ("zero", unary))
        for overload in ("default", "out")
    },
}
