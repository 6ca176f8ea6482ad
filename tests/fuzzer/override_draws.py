"""A draw for each aten op that the override serves. They aim at every path of aten's CUDA kernels."""

import dataclasses
import functools
import math

import torch

from support.tensors import CASTABLE, OTHER_FLOAT8, Layout

from . import indexed_draws
from .draws import FORMATS, VALUES, Draw, Spec, draw_cat, draw_fill, draw_foreach, draw_pair, draw_split, with_size

OPAQUE = [torch.bits8, torch.bits16, torch.float4_e2m1fn_x2, torch.uint4]  # to cast one is a device-side assert
ODD_DTYPES = [torch.complex32, *OTHER_FLOAT8, *OPAQUE]


class OverrideDraw(Draw):
    """Also draws what our kernels must leave alone. `homes` names the buffers in "foreign" or "host" memory."""

    def __init__(self, seed, most_elements):
        super().__init__(seed, most_elements)
        self.homes = {}
        self.contents = {}  # the values of index tensors, by spec
        self.packing = self.rng.choice([None, None, None, "contiguous", "contiguous", "dense"])
        self.oddness = self.rng.choice([0, 0, 0, 0, 0.15])
        if self.rarely(0.05):
            self.usual_dtype = self.rng.choice(ODD_DTYPES)

    def dtype(self, chance_of_another=0.35):
        return super().dtype(0 if self.usual_dtype in OPAQUE else chance_of_another)

    def layout(self, shape, repeats=0.0):
        if self.packing is None or self.rarely(0.02):
            return super().layout(shape, repeats)
        order = self.rng.sample(range(len(shape)), len(shape)) if self.packing == "dense" else range(len(shape))
        stride = torch.empty_permuted(shape, list(order), device="meta").stride()
        return Layout(tuple(shape), stride, self.rng.choice([0, 0, 1, 16]))

    def tensor(self, shape, dtype, repeats=0.0, beside=None):
        spec = super().tensor(shape, dtype, repeats, beside)
        if self.rarely(self.oddness):
            self.homes[spec.buffer] = self.rng.choice(["foreign", "foreign", "host"])
        can_be_lazy = self.buffers[spec.buffer][0] in (torch.float16, torch.float32, torch.int32, torch.complex64)
        return dataclasses.replace(spec, is_lazy=can_be_lazy and self.rarely(self.oddness))

    def laid_out_as(self, spec, dtype):
        self.buffers.append((dtype, spec.layout.end))
        return Spec(len(self.buffers) - 1, spec.layout)

    def same_bytes_as(self, spec):
        own = self.buffers[spec.buffer][0]
        others = [dtype for dtype in CASTABLE if dtype.itemsize == own.itemsize and own not in ODD_DTYPES]
        return Spec(spec.buffer, spec.layout, self.rng.choice(others or [None]))

    def slices_of_one_buffer(self):
        """Two views of one shape, which interleave and often share no element."""
        shape = self.shape()[:3]
        steps = [[self.rng.choice([1, 1, 2, 2, 3]) for _ in shape] for _ in range(2)]
        whole = torch.empty([3 * size + self.rng.randint(2, 3) for size in shape], device="meta")
        self.buffers.append((self.usual_dtype, whole.numel()))

        def cut(size, step):
            start = self.rng.choice([0, 1, 2, (3 - step) * size])
            return slice(start, start + size * step, step)

        steps[1] = steps[self.rarely(0.4)]
        return [Spec(len(self.buffers) - 1, Layout.of(whole[tuple(map(cut, shape, side))])) for side in steps]


def draw_copy(draw):
    if draw.rarely(0.15):
        return tuple(draw.slices_of_one_buffer()), {}
    if draw.rarely(0.15):
        src = draw.source()
        return (draw.same_bytes_as(src), src), {}
    return draw_pair(draw), {"non_blocking": draw.rarely(0.2)}


def draw_foreach_copy(draw):
    if draw.packing is None:
        dsts, srcs = draw_foreach(draw)[0]
    else:
        srcs = [draw.source(dtype=draw.dtype(0.03)) for _ in range(draw.rng.choice([1, 2, 3, 9]))]
        dtype = draw.dtype(0.6)
        dsts = [draw.laid_out_as(src, draw.dtype(1) if draw.rarely() else dtype) for src in srcs]
        if draw.rarely(0.1):
            dsts[0] = draw.same_bytes_as(srcs[0])
    return (dsts, srcs[draw.rarely() :]), {}


def draw_fill_from_tensor(draw):
    self = draw.source()
    value = draw.tensor((1,) if draw.rarely() else (), draw.dtype(), beside=self)
    if value.buffer != self.buffer and draw.rarely(0.7):
        draw.homes[value.buffer] = "host"
    return (self, value), {}


def draw_cat_out(draw):
    (tensors, dim), options = draw_cat(draw, with_out=True)
    out = options["out"]
    if draw.rarely(0.1):  # an input in out's own buffer, perhaps in its own place
        strides = out.layout.stride if len(out.layout.shape) == len(tensors[0].layout.shape) else None
        layout = Layout(
            tensors[0].layout.shape, strides or tensors[0].layout.stride, out.layout.offset + draw.rarely(0.3)
        )
        dtype, length = draw.buffers[out.buffer]
        draw.buffers[out.buffer] = dtype, max(length, layout.end)
        tensors[0] = Spec(out.buffer, layout)
    elif draw.rarely(0.2):
        out = draw.destination(draw.maybe_wrong(out.layout.shape), draw.dtype(0.5))
    return (tensors, dim), {"out": out}


def draw_split_out(draw):
    (source, sizes, dim), options = draw_split(draw, with_out=True)
    outs = options["out"][draw.rarely() :]
    if outs and draw.rarely(0.05):
        outs[-1] = draw.destination(draw.shape()[:2], draw.usual_dtype)
    return (source, sizes, dim), {"out": outs}


def draw_pad(draw):
    source = draw.source()
    amounts = draw.rng.choice([[0], [0, 1, 2, 5], [0, 1, 2, 5], [0, 1, -1, -3]])
    count = 2 * min(draw.rng.randint(0, len(source.layout.shape)) + draw.rarely(), 4) + draw.rarely()
    value = draw.rng.choice(VALUES + [0] * 10)
    return (source, [draw.rng.choice(amounts) for _ in range(count)], value), {}


def draw_roll(draw):
    source = draw.source()
    dims = [draw.dim(len(source.layout.shape)) for _ in range(draw.rng.choice([0, 1, 1, 1, 2, 2, 3, 5]))]
    most = draw.rng.choice([2, math.prod(source.layout.shape) + 2, 2**40])
    count = draw.rng.randint(0, 3) if draw.rarely() else max(len(dims), 1)
    return (source, [draw.rng.randint(-most, most) for _ in range(count)], dims), {}


def draw_flip(draw):
    source = draw.source()
    return (source, [draw.dim(len(source.layout.shape)) for _ in range(draw.rng.choice([0, 1, 1, 1, 2, 2, 3]))]), {}


def draw_image(draw, *ranks):
    """Often channels-last."""
    shape = draw.shape()
    while len(shape) not in ranks and not draw.rarely(0.005):
        shape = draw.shape()
    if len(shape) < 3 or draw.rarely(0.7):
        return draw.source(shape)
    stride = torch.empty_permuted(shape, [0, *range(2, len(shape)), 1], device="meta").stride()
    return draw.laid_out_as(Spec(0, Layout(shape, stride, 0)), draw.dtype())


def draw_edge_pad(draw, rank):
    source = draw_image(draw, rank + 1, rank + 2)
    sizes = [*source.layout.shape[::-1], *[1] * 4]
    amounts = draw.rng.choice([[0, 1, 1, 2], [0, 1, 5, 40], [0, 1, 2, -1, -3]])
    pad = [draw.rng.choice(amounts) for _ in range(2 * rank + 2 * draw.rarely())]
    return (source, [min(by, sizes[i // 2] - 1) if draw.rarely(0.9) else by for i, by in enumerate(pad)]), {}


def draw_upsample(draw, rank):
    draw.most = max(draw.most // 2**rank, 60)
    if draw.rarely(0.8):
        draw.usual_dtype = draw.rng.choice([torch.uint8, torch.float16, torch.bfloat16, torch.float32, torch.float64])
    source = draw_image(draw, rank + 2)
    factors = [draw.rng.choice([1, 2, 2, 3, 0.5, draw.rng.uniform(0.2, 3)]) for _ in range(rank)]
    sizes = [max(int(size * by), 1) for size, by in zip([*source.layout.shape[2:], 1, 1, 1], factors, strict=False)]
    sizes[0] *= not draw.rarely()
    given = [draw.rng.choice([None, None, float(by), float(by), -1.0, draw.rng.uniform(0.3, 4)]) for by in factors]
    return (source, sizes, *given), {}


def draw_slice_backward(draw):
    grad = draw.source()
    shape = grad.layout.shape or (1,)
    dim, step = draw.dim(len(shape)), draw.rng.choice([1, 1, 1, 2]) - draw.rarely()
    start, after = (draw.rng.choice([0, 1, 3, 16]) for _ in range(2))
    end = start + shape[dim % len(shape)] * step
    sizes = draw.maybe_wrong(with_size(shape, dim, end + after))
    starts, ends = [start, start - end - after], [end, -after or 2**63 - 1]
    return (grad, list(sizes), dim, draw.rng.choice(starts), draw.rng.choice(ends), step), {}


def draw_select_backward(draw):
    grad, size = draw.source(), draw.rng.randint(1, 5)
    sizes = list(draw.maybe_wrong(grad.layout.shape))
    dim = draw.dim(len(sizes) + 1)
    sizes.insert(dim % (len(sizes) + 1), size)
    return (grad, sizes, dim, draw.rng.randrange(-size, size) + size * draw.rarely()), {}


def draw_slice_scatter(draw):
    self = draw.source()
    shape = self.layout.shape or (1,)
    dim, step = draw.dim(len(shape)), draw.rng.choice([1, 1, 1, 2, 3, 2**62]) - draw.rarely()
    size = shape[dim % len(shape)]
    start, end = (draw.rng.choice([None, draw.rng.randint(-size - 1, size + 1)]) for _ in range(2))
    length = len(range(size)[start : end : max(step, 1)])
    src = draw.tensor(draw.maybe_wrong(with_size(shape, dim, length)), draw.dtype(0.1), 0.1, beside=self)
    return (self, src, dim, start, end, step), {}


def draw_im2col(draw):
    draw.most = max(draw.most // 6, 60)
    if draw.rarely(0.8):
        draw.usual_dtype = draw.rng.choice([torch.bool, torch.float16, torch.float32, torch.float64, torch.complex128])

    def pair(*choices):
        return [draw.rng.choice(choices) - draw.rarely(0.01) for _ in range(2 + draw.rarely(0.01))]

    return (draw_image(draw, 3, 4), pair(1, 2, 3, 3), pair(1, 1, 2), pair(0, 1, 1, 4), pair(1, 1, 2, 5)), {}


def draw_chunk_cat(draw, with_out):
    draw.packing = "contiguous" if draw.rarely(0.8) else draw.packing
    draw.most = max(draw.most // 3, 60)
    if with_out and draw.rarely(0.3):
        draw.usual_dtype = torch.bfloat16
    shape = draw.shape() or (1,)  # aten crashes without a dimension
    dim, chunks = draw.rng.randrange(len(shape)), draw.rng.choice([1, 2, 3, 8]) - draw.rarely()
    shapes = [shape]
    for _ in range(draw.rng.choice([0, 1, 2, 6])):
        rest = shape[dim + 1 :] if draw.rarely(0.5) else ()
        shapes.append(draw.maybe_wrong((*shape[:dim], draw.rng.randint(1, max(shape[dim], 9)), *rest)))
    tensors = [draw.source(piece, draw.dtype(0.01)) for piece in shapes]
    arguments = tensors, dim - len(shape) * draw.rarely(0.1), chunks
    if not with_out:
        return arguments, {}
    columns = sum(-(-piece[dim] // max(chunks, 1)) * math.prod(piece[dim + 1 :]) for piece in shapes)
    sizes = draw.rng.choice([(*shape[:dim], chunks, columns)] * 6 + [(0,), (3, 2)])
    widens = draw.usual_dtype == torch.bfloat16 and draw.rarely(0.7)
    return arguments, {"out": draw.destination(sizes, torch.float32 if widens else draw.dtype(0.1))}


def draw_format(draw):
    return draw.rng.choice([*FORMATS, torch.preserve_format, torch.channels_last_3d if draw.rarely(0.3) else None])


def draw_to_copy(draw):
    options = {"dtype": draw.dtype(0.8), "memory_format": draw_format(draw)}
    if draw.rarely(0.1):
        options |= draw.rng.choice([{"device": "cpu"}, {"layout": torch.strided}, {"layout": torch.sparse_coo}])
    return (draw.source(),), options


DRAWS = {
    **indexed_draws.DRAWS,
    "copy_.default": draw_copy,
    "_foreach_copy_.default": draw_foreach_copy,
    "clone.default": lambda draw: ((draw.source(),), {"memory_format": draw_format(draw)}),
    "_to_copy.default": draw_to_copy,
    "zero_.default": lambda draw: draw_fill(draw, None),
    "fill_.Scalar": lambda draw: draw_fill(draw, VALUES),
    "fill_.Tensor": draw_fill_from_tensor,
    "cat.default": lambda draw: draw_cat(draw, with_out=False),
    "cat.out": draw_cat_out,
    "split_with_sizes_copy.default": lambda draw: draw_split(draw, with_out=False),
    "split_with_sizes_copy.out": draw_split_out,
    "constant_pad_nd.default": draw_pad,
    "roll.default": draw_roll,
    "flip.default": draw_flip,
    "slice_backward.default": draw_slice_backward,
    "select_backward.default": draw_select_backward,
    "slice_scatter.default": draw_slice_scatter,
    "im2col.default": draw_im2col,
    "_chunk_cat.default": functools.partial(draw_chunk_cat, with_out=False),
    "_chunk_cat.out": functools.partial(draw_chunk_cat, with_out=True),
    **{
        f"{op}{rank}d.default": functools.partial(draw, rank=rank)
        for op, draw in {
            "reflection_pad": draw_edge_pad,
            "replication_pad": draw_edge_pad,
            "upsample_nearest": draw_upsample,
            "_upsample_nearest_exact": draw_upsample,
        }.items()
        for rank in (1, 2, 3)
    },
}
