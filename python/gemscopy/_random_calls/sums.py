"""Generators for the gradients of data movement.

Where aten's order is fixed, the terms are uneven, so that another order gives other bits. Where it adds by atomics,
they are so few and so small that every order is exact, unless each sum has only two.
"""

import math
from functools import partial
from typing import Any

import torch

from . import indexing, rearranging
from .draw import Arguments, Draw, Generator, Values
from .indexing import Form, index_of, table_and_dim, with_out
from .tensors import Layout, Shape, Spec, Terms, with_size

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float32, torch.float64)
REALS = (*FLOATS * 2, torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
MOST_NONZERO_TERMS = 60  # of one exact sum, on average
MOST_SKEWED = 2**17  # indices, for more of which aten takes seconds
MOST_SWAPPING_TERMS = 2000  # the same for narrow dtypes, which a GPU adds by a loop of compare-and-swap


def skewed_indices(draw: Draw, shape: Shape, size: int, may_skew: bool = True) -> tuple[Values, float]:
    """And the share of the commonest."""
    power = draw.rng.choice([1, 1, 2, 6, 6, math.inf]) if may_skew and math.prod(shape) <= MOST_SKEWED else 1
    bits, first = indexing.any_indices(draw, shape, 2**30), draw.rng.choice([0, draw.rng.randrange(size)])
    return (lambda on: (((bits(on).double() / 2**30) ** power * size).long() + first) % size), size ** (-1 / power)


def rows_and_terms(draw: Draw, size: int) -> tuple[int, int]:
    """Along one dimension: how long the table is, and how many indices there are."""
    if draw.chance(0.4):
        return min(draw.rng.choice([1, 2, 7, 32, 256]), size), size
    return size, indexing.some_of(draw, size, may_be_more=True)


def exactly_summed(draw: Draw, most_terms: float, *specs: Spec) -> None:
    # A broadcast can put one number into every term, and 2-byte floats count exactly only to 256.
    may_repeat = draw.usual_dtype.itemsize == 2 and any(0 in spec.layout.stride for spec in specs)
    share = 0 if may_repeat and most_terms > MOST_NONZERO_TERMS / 2 else MOST_NONZERO_TERMS / max(most_terms, 1)
    draw.terms |= {spec.buffer: Terms(share) for spec in specs}


def uneven(draw: Draw, *specs: Spec) -> None:
    if not draw.rarely(0.1):  # or they have any bits
        draw.terms |= {spec.buffer: Terms() for spec in specs}


def atomic_sum(draw: Draw, form: Form, by_element: bool) -> Arguments:
    draw.prefer(*REALS)
    shape = tuple(max(size, 1) for size in draw.shape(1, 2, 2, 2, 3, 3, 4)) or (1,)
    dim = draw.dim(len(shape)) if draw.chance(0.6) else 0
    at = dim % len(shape)
    size, count = rows_and_terms(draw, shape[at])
    may_meet_often = draw.usual_dtype.itemsize >= 4 or count <= MOST_SWAPPING_TERMS
    size = size if may_meet_often else max(size, min(count // 50, shape[at]))
    own_shape = () if shape == (1,) and draw.rarely(0.5) else with_size(shape, at, size)
    table = draw.tensor("destination" if form == "in place" else "source", own_shape, draw.usual_dtype)
    sizes = with_size(indexing.part_of(draw, shape, at, False) if by_element else shape, at, count)
    index_shape, along = (sizes, at) if by_element else ((count,), 0)
    are_distinct = count <= size and draw.rarely(0.3)
    values, share = skewed_indices(draw, index_shape, size, may_meet_often)
    if are_distinct:
        values = indexing.distinct_indices(draw, index_shape, along, size)
    index = index_of(
        draw,
        index_shape if by_element else indexing.vector_shape(draw, count),
        values,
        dense=(along,) if by_element else (0, 1),
    )
    if by_element and draw.chance(0.5):  # as for rows, or for a batch
        shared = draw.rng.choice([range(len(sizes)), range(1)])
        strides = tuple(0 if d in shared and d != at else n for d, n in enumerate(index.layout.stride))
        del draw.contents[index]
        draw.contents[index := Spec(index.buffer, Layout(sizes, strides, index.layout.offset))] = values
    src = indexing.source_for(draw, () if own_shape == () and count == 1 else sizes, table)
    if not are_distinct:
        exactly_summed(draw, count * share, table, src)
    args, kwargs = with_out(draw, (table, dim, index, src), table.shape, form)
    if not by_element and draw.chance(0.3):
        kwargs["alpha"] = draw.number() if are_distinct else draw.one_of([2], [-1, 0.5, 0])
    return args, kwargs


def index_put(draw: Draw) -> Arguments:
    if draw.chance(0.5):
        return indexing.index_put(draw)
    draw.prefer(*REALS)
    if draw.chance(0.5):
        table, shape, _, _ = table_and_dim(draw, is_written=True)
        indices, sizes = indexing.subscript(draw, shape, are_distinct=False)
    else:  # each of aten's kernels, with rows that get many terms
        shape = tuple(max(size, 1) for size in draw.shape(1, 2, 2, 3)) or (1,)
        at = draw.rng.choice([0, draw.rng.randrange(len(shape))])
        if (length := draw.rng.choice([0, 3, 32, 40])) and math.prod(shape) >= length:
            shape, at = (math.prod(shape) // length, length), 0
        size, count = rows_and_terms(draw, shape[at])
        table, sizes = (
            draw.tensor("destination", with_size(shape, at, size), draw.usual_dtype),
            with_size(shape, at, count),
        )
        indices = [*[None] * at, index_of(draw, (count,), skewed_indices(draw, (count,), size)[0], dense=(0,))]
    sizes = indexing.broadcastable(draw, sizes) if draw.rarely(0.5) else sizes
    values = (
        indexing.scalar_tensor(draw, draw.usual_dtype) if draw.rarely(0.1) else indexing.source_for(draw, sizes, table)
    )
    uneven(draw, table, values)
    return (table, indices, values, True, draw.chance(0.5)), {}


def _lookups(draw: Draw) -> tuple[int, int, int, Values, int, bool]:
    """The table's rows and width, how many indices and which, the padding index, and whether to scale by frequency."""
    draw.prefer(*FLOATS)
    width = min(draw.one_of([8, 24, 64, 128, 768], [1, 3, 3, 4, 8]), max(round(draw.most) // 8, 1))
    rows, count = rows_and_terms(draw, max(round(draw.most / width), 1))
    padding = draw.rng.choice([-1, -1, 0, draw.rng.randrange(rows)])
    return rows, width, count, skewed_indices(draw, (count,), rows)[0], padding, draw.chance(0.25)


def embedding_backward(draw: Draw) -> Arguments:
    rows, width, count, values, padding, by_frequency = _lookups(draw)
    shape = (2, count // 2) if count % 2 == 0 and draw.chance(0.5) else (count,)
    uneven(draw, grad := draw.source((*draw.maybe_wrong(shape), width)))
    return (grad, index_of(draw, shape, values, dense=(0, 1)), rows, padding, by_frequency), {}


def embedding_bag_backward(draw: Draw) -> Arguments:
    """aten checks little here, so all calls are valid."""
    rows, width, count, values, padding, by_frequency = _lookups(draw)
    bags, dtype = max(count // draw.rng.choice([1, 3, 20]), 1), draw.rng.choice([torch.int64, torch.int64, torch.int32])

    def counts(length: int, contents: Values) -> Spec:
        draw.contents[spec := draw.in_new_buffer(Layout.dense((length,)), dtype)] = contents
        return spec

    of_terms, sizes = indexing.any_indices(draw, (count,), bags), indexing.any_indices(draw, (bags,), 30)
    indices = counts(count, values), counts(count, lambda on: of_terms(on).sort()[0])
    unused = draw.in_new_buffer(Layout.dense((0,)), dtype)
    grad, mode = draw.source((bags, width)), draw.rng.choice([0, 0, 1])
    weights = [draw.source((count,))] if mode == 0 and draw.chance(0.5) else []
    uneven(draw, grad, *weights)
    options = rows, by_frequency, mode, weights[0] if weights else None, padding
    return (grad, *indices, counts(bags, lambda on: sizes(on) + 1), unused, *options), {}


def _gradient(draw: Draw, shape: Shape) -> Spec:
    return rearranging.image_of(draw, draw.maybe_wrong(shape))


def _with_result(draw: Draw, args: tuple[object, ...], shape: Shape, name: str | None) -> Arguments:
    """aten's kernels may write out of bounds of a result that is not contiguous, or that has another dtype."""
    if name is None:
        return args, {}
    return args, {name: draw.in_new_buffer(Layout.dense((0,) if draw.rarely(0.2) else shape), draw.usual_dtype)}


def _forward(draw: Draw, generator: Generator) -> tuple[Shape, list[Any]]:
    """The input's shape and the other arguments of a forward call, whose buffer is dropped."""
    (source, *rest), _ = generator(draw)
    draw.buffers.pop()
    draw.homes.pop(source.buffer, None)
    return source.shape, rest


def edge_pad_backward(draw: Draw, rank: int, out: str | None) -> Arguments:
    draw.prefer(*FLOATS)
    shape = tuple(max(size, 1) for size in draw.sizes(rank + draw.rng.choice([1, 2, 2]), draw.most, 0.2))
    pad, padded, most_terms = [], list(shape), 1
    amounts = draw.one_of([[0, 1, 1, 1, 2, 3]], [[0, 1, 5, 12], [0, 1, 2, -1, -3]])
    for dim in range(-1, -rank - 1, -1):
        pad += [max(min(draw.rng.choice(amounts), shape[dim] - 1), -(shape[dim] // 3)) for _ in range(2)]
        padded[dim] += pad[-2] + pad[-1]
        most_terms *= 1 + max(pad[-2], 0) + max(pad[-1], 0)
    grad = rearranging.image_of(draw, (*padded[:-1], padded[-1] + draw.rarely()))
    if most_terms > 2:
        exactly_summed(draw, most_terms, grad)
    return _with_result(draw, (grad, draw.source(shape), pad), shape, out)


def upsample_backward(draw: Draw, rank: int, out: str | None) -> Arguments:
    shape, (sizes, *factors) = _forward(draw, partial(rearranging.upsample, rank=rank))
    draw.prefer(*FLOATS)
    if out and not draw.rarely(0.8):
        draw.packing = "contiguous"  # as the result is
    uneven(draw, grad := _gradient(draw, (*shape[:2], *sizes)))
    return _with_result(draw, (grad, sizes, list(shape), *factors), shape, out)


def col2im(draw: Draw, out: str | None) -> Arguments:
    shape, numbers = _forward(draw, rearranging.im2col)
    shape = (1,) * (3 + (out is not None and not draw.rarely(0.5)) - len(shape)) + shape
    columns = rearranging.columns_shape(shape, *numbers)
    uneven(draw, grad := draw.source(draw.maybe_wrong(columns)))
    return _with_result(draw, (grad, list(shape[-2:]), *numbers), shape, out)


def unfold_backward(draw: Draw) -> Arguments:
    """aten checks little here, so all calls are valid."""
    draw.prefer(*REALS)
    step = draw.one_of([1, 2, 8, 64, 160], [3, 4])
    size = draw.one_of([step, 2 * step, 3 * step, 4 * step, step * 5 // 2], [1, step + 1])
    draw.shrink(size / step)
    shape = tuple(max(length, 1) for length in draw.shape(1, 2, 2, 3, 4)) or (1,)
    dim = draw.rng.choice([-1, draw.rng.randrange(len(shape))])
    while size > shape[dim]:
        size, step = max(size // 4, 1), max(step // 4, 1)
    uneven(draw, grad := draw.source((*with_size(shape, dim, (shape[dim] - size) // step + 1), size)))
    return (grad, list(shape), dim, size, step), {}


# Those that aten adds by atomics.
ATOMIC: dict[str, Generator] = {
    name.format(op): partial(atomic_sum, form=form, by_element=op == "scatter_add")
    for op in ("index_add", "scatter_add")
    for name, form in indexing.USUAL_FORMS.items()
}
INDEXED: dict[str, Generator] = {
    **ATOMIC,
    "_index_put_impl_.default": index_put,
    "embedding_dense_backward.default": embedding_backward,
    "_embedding_bag_dense_backward.default": embedding_bag_backward,
}
SERVED: dict[str, Generator] = {
    **INDEXED,
    "col2im.default": partial(col2im, out=None),
    "col2im.out": partial(col2im, out="out"),
    "unfold_backward.default": unfold_backward,
    **{
        f"{op}{rank}d_backward.{out or 'default'}": partial(
            upsample_backward if "upsample" in op else edge_pad_backward, rank=rank, out=out
        )
        for op in ("reflection_pad", "replication_pad", "upsample_nearest", "_upsample_nearest_exact")
        for rank in (1, 2, 3)
        for out in (None, "grad_input")
    },
}
