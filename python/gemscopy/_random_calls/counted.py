"""Generators for the moves whose places come from a mask, from counts or from offsets.

A source always has enough elements and counts add up, since otherwise an assert ends the process.
"""

import itertools
import math
from functools import partial

import torch
from torch import Tensor

from .draw import Arguments, Draw, Generator, Values
from .indexing import Form, any_indices, broadcastable, index_of, scalar_tensor, source_for, table_and_dim
from .tensors import COMPLEX, FLOATS, INTEGERS, Layout, Shape, Spec

CLASSIC = (torch.bool, *INTEGERS[:5], *FLOATS[:4], *COMPLEX)


def selection(draw: Draw, shape: Shape, count: int) -> Values:
    """So many are set: here and there, or in one run, as an image's tokens are."""
    size, seed, is_run = math.prod(shape), draw.rng.getrandbits(32), draw.chance(0.2)

    def values(on: torch.device) -> Tensor:
        if is_run:
            return (torch.arange(size, device=on).roll(seed % max(size, 1)) < count).view(shape)
        return (torch.randperm(size, generator=torch.Generator(on).manual_seed(seed), device=on) < count).view(shape)

    return values


def how_many(draw: Draw, size: int) -> int:
    return math.ceil(size * draw.one_of([0.001, 0.02, 0.1, 0.5, 0.5, 0.9], [0, 1]))


def mask_of(draw: Draw, shape: Shape, count: int | None = None) -> Spec:
    """Only one without a given count may be expanded."""
    mask = draw.tensor("source" if count is None and draw.chance(0.3) else "index", shape, torch.bool)
    draw.contents[mask] = selection(draw, shape, how_many(draw, math.prod(shape)) if count is None else count)
    return mask


def out_of(draw: Draw, form: Form, shape: Shape, dtype: torch.dtype) -> dict[str, Spec]:
    if form != "out":
        return {}
    return {"out": draw.tensor("out", shape if draw.rarely(0.6) else (0,), draw.dtype(1) if draw.rarely() else dtype)}


def nonzero(draw: Draw, form: Form) -> Arguments:
    shape = draw.shape(1, 1, 2, 2, 3, 4)
    dtype, count = draw.usual_dtype if draw.chance(0.5) else torch.bool, how_many(draw, math.prod(shape))
    source, is_set = draw.source(shape, dtype), selection(draw, shape, count)
    # Each has few bits set, and in another byte.
    numbers = [1, 2, 64] if dtype.itemsize == 1 or dtype not in CLASSIC else [1, -1, 256, 2**14]
    others = [2.0**-24, math.nan] * dtype.is_floating_point + [1j, -2j] * dtype.is_complex
    picks, signs = any_indices(draw, shape, len(numbers + others)), any_indices(draw, shape, 2)

    def values(on: torch.device) -> Tensor:
        zeros = torch.tensor([0.0, -0.0], device=on)[signs(on)]
        return torch.where(is_set(on), torch.tensor(numbers + others, device=on)[picks(on)], zeros)

    if dtype in CLASSIC:
        draw.contents[source] = values
    # aten transposes the values of a square `out` that is column-major.
    return (source,), out_of(draw, form, (count, len(shape)) if count != len(shape) else (0,), torch.int64)


def along_rows(draw: Draw, shape: Shape) -> Shape:
    """A mask's shape, which is often expanded along the rows."""
    rows = draw.rng.choice([0, 0, 1, 1, 2])
    own = (*shape[: len(shape) - rows], *[1] * rows) if rows < len(shape) else shape
    return broadcastable(draw, own) if draw.chance(0.3) else own


def masked_select(draw: Draw, form: Form) -> Arguments:
    shape = draw.shape(1, 2, 2, 3, 4)
    own = along_rows(draw, shape)
    count = how_many(draw, math.prod(own))
    source = draw.source(broadcastable(draw, shape) if draw.rarely(0.2) else draw.maybe_wrong(shape))
    mask = draw.source(own, torch.uint8) if draw.rarely(0.01) else mask_of(draw, own, count if form == "out" else None)
    return (source, mask), out_of(draw, form, (count * math.prod(shape) // max(math.prod(own), 1),), draw.usual_dtype)


def masked_scatter(draw: Draw) -> Arguments:
    shape = draw.shape(1, 2, 2, 3, 4)
    own = along_rows(draw, shape)
    table, count = draw.tensor("destination", shape, draw.usual_dtype), how_many(draw, math.prod(own))
    needed = count * math.prod(shape) // max(math.prod(own), 1) + draw.one_of([0], [1, 50])
    rows = draw.rng.choice([n for n in (1, 2, 3) if needed % n == 0])
    source = draw.tensor("source", (rows, needed // rows), draw.same_dtype(0.02))
    return (table, mask_of(draw, own, count), source), {}


def subscript(draw: Draw, shape: Shape, is_counted: bool) -> tuple[list[Spec | None], Shape]:
    """A mask for some dimensions, perhaps with an index or a mask for another, and the shape that they pick out."""
    first = draw.rng.choice([0, 0, draw.rng.randrange(len(shape))])
    end = draw.rng.choice([first + 1, len(shape), draw.rng.randint(first + 1, len(shape))])
    count, dims = how_many(draw, math.prod(shape[first:end])), list(range(first, end))
    others = [dim for dim in range(len(shape)) if dim not in dims]
    other = draw.rng.choice(others) if others and draw.chance(0.2) else None
    own = draw.maybe_wrong(shape[first:end])
    made, picked = {first: mask_of(draw, own, count if is_counted or other is not None else None)}, [count]
    if other is not None:
        dims = sorted([*dims, other])
        if count <= shape[other] and draw.rarely(0.3):
            made[other] = mask_of(draw, (shape[other],), count)
        else:
            sizes = draw.one_of([(count,), (1,)], [(), (1, count), (count + 2,)])
            made[other] = index_of(draw, sizes, any_indices(draw, sizes, shape[other], wraps=True), dense=(0, 1))
            picked = [1] * (len(sizes) - 1) + picked
    rest = [size for dim, size in enumerate(shape) if dim not in dims]
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    indices = [made.get(dim) for dim in range(dims[-1] + 1) if not first < dim < end]
    return indices, (*rest[:place], *picked, *rest[place:])


def index(draw: Draw, form: Form) -> Arguments:
    table, shape, _, _ = table_and_dim(draw)
    indices, sizes = subscript(draw, shape, is_counted=form == "out")
    return (table, indices), out_of(draw, form, sizes, draw.usual_dtype)


def index_put(draw: Draw) -> Arguments:
    table, shape, _, _ = table_and_dim(draw, is_written=True)
    indices, sizes = subscript(draw, shape, is_counted=True)
    sizes = broadcastable(draw, sizes) if draw.chance(0.3) else sizes
    values = scalar_tensor(draw, draw.same_dtype(0.02)) if draw.chance(0.1) else source_for(draw, sizes, table)
    return (table, indices, values, draw.rarely(0.15)), {}


def holding(draw: Draw, numbers: Tensor) -> Spec:
    return index_of(draw, tuple(numbers.shape), numbers.to, dense=(0,))


def repeat_interleave(draw: Draw) -> Arguments:
    mean = min(draw.rng.choice([0.01, 1, 2, 8, 8, 100, 10_000]), draw.most)
    generator = torch.Generator().manual_seed(draw.rng.getrandbits(32))
    shares = torch.rand(round(draw.most / max(mean, 1)) * (not draw.rarely()), generator=generator)
    shares **= draw.rng.choice([1, 1, 6, 1000])
    counts = (shares / shares.sum().clamp(min=1e-30) * len(shares) * mean + 0.5).long()
    if draw.chance(0.5):
        return (holding(draw, counts),), {"output_size": int(counts.sum())}
    counts[:1] -= draw.rarely() * (counts[:1] + 1)
    return (holding(draw, counts),), {}


def repeat_rows(draw: Draw) -> Arguments:
    (counts,), keywords = repeat_interleave(draw)
    rows = draw.maybe_wrong((*counts.shape, *draw.one_of([(), (), (2,), (4,)], [(1,), (3,), (2, 2)])))
    return (draw.source(rows), counts, draw.one_of([0], [-len(rows), None if len(rows) == 1 else 0])), keywords


def sequences(draw: Draw) -> tuple[list[int], int, int]:
    """Their offsets, the length that the longest may have, and the columns."""
    columns = min(draw.one_of([1, 3, 8, 64, 128], [2, 5]), math.ceil(draw.most / 8))
    longest = min(draw.rng.choice([1, 5, 40, 200, 4000]), math.ceil(draw.most / columns))
    count = min(math.ceil(draw.most / columns / longest), 5000)
    lengths = [longest, *(draw.rng.randint(0, longest) for _ in range(count - 1))]
    return [0, *itertools.accumulate(draw.rng.sample(lengths, count))], longest, columns


def jagged_to_padded(draw: Draw) -> Arguments:
    offsets, longest, columns = sequences(draw)
    values = draw.source((offsets[-1], columns)[: 1 if columns == 1 and draw.chance(0.5) else 2])
    length = draw.one_of([longest], [longest // 2 + 1, longest + 3])
    padding = draw.one_of([0.0], [1.0, 0.1, -math.inf] if draw.usual_dtype.is_floating_point else [1.0])
    return (values, [holding(draw, torch.tensor(offsets))], [length], padding), {}


def padded_to_jagged(draw: Draw) -> Arguments:
    draw.prefer(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int64)
    offsets, longest, columns = sequences(draw)
    shape = len(offsets) - 1, longest + draw.one_of([0], [3]), columns
    # aten's kernel for float16 faults on sequences that are less aligned than their rows.
    dense = (
        draw.source(shape)
        if draw.chance(0.5) and draw.usual_dtype != torch.float16
        else draw.in_new_buffer(Layout.dense(shape), draw.usual_dtype)
    )
    return (dense, [holding(draw, torch.tensor(offsets))], offsets[-1] if draw.chance(0.7) else None), {}


# For the ops that also take indices alone.
BY_MASK: dict[str, Generator] = {
    "index.Tensor": partial(index, form="new"),
    "index.Tensor_out": partial(index, form="out"),
    "_index_put_impl_.default": index_put,
}
SERVED: dict[str, Generator] = {
    "nonzero.default": partial(nonzero, form="new"),
    "nonzero.out": partial(nonzero, form="out"),
    "masked_select.default": partial(masked_select, form="new"),
    "masked_select.out": partial(masked_select, form="out"),
    "masked_scatter_.default": masked_scatter,
    "repeat_interleave.Tensor": repeat_interleave,
    "repeat_interleave.self_Tensor": repeat_rows,
    "_jagged_to_padded_dense_forward.default": jagged_to_padded,
    "_padded_dense_to_jagged_forward.default": padded_to_jagged,
}
