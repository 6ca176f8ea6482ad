"""Draws for the ops that take indices or masks.

Indices are in range, since one that is not ends the process. Those of a write from a tensor are distinct, since aten
does not say which duplicate wins.
"""

import dataclasses
import functools
import math

import torch

from .draws import VALUES, with_size


def store(buffer, layout, values):
    """Writes each element of a broadcast once."""
    first = tuple(slice(1 if stride == 0 else None) for stride in layout.stride)
    layout.view(buffer)[first] = values[first].to(buffer.device)


def generator_of(draw):
    return torch.Generator().manual_seed(draw.rng.getrandbits(32))


def index_of(draw, values, dense=(), only_long=False):
    """Holds `values`, or repeats some of them along the dimensions that are not `dense`."""
    dtype = torch.int32 if draw.rarely(0.03 if only_long else 0.3) else torch.int64
    spec = draw.tensor(tuple(values.shape), torch.int16 if draw.rarely(0.01) else dtype)
    repeats = draw.rng.choice([0, 0, 0.5, 1])
    strides = [0 if d not in dense and draw.rarely(repeats) else step for d, step in enumerate(spec.layout.stride)]
    spec = dataclasses.replace(spec, layout=dataclasses.replace(spec.layout, stride=tuple(strides)), is_lazy=False)
    draw.contents[spec] = values
    return spec


def any_indices(draw, shape, size, wraps=False):
    return torch.randint(-size if wraps else 0, max(size, 1), shape, generator=generator_of(draw))


def distinct_indices(draw, shape, dim, size):
    order = torch.rand(with_size(shape, dim, size), generator=generator_of(draw)).argsort(dim)
    return order.narrow(dim, 0, shape[dim])


def table_and_dim(draw, is_written=False):
    """No dimension of the table is empty, or any index would be out of range."""
    shape = tuple(max(size, 1) for size in draw.shape())
    table = draw.destination(shape, draw.usual_dtype) if is_written else draw.source(shape, draw.usual_dtype)
    dim = draw.dim(len(shape))
    return table, shape or (1,), dim, dim % max(len(shape), 1)


def some_of(draw, size, most):
    return 0 if draw.rarely(0.01) else draw.rng.choice([1, size, draw.rng.randint(1, max(int(most * size), 1))])


def with_out(draw, arguments, shape, form):
    if form != "out":
        return arguments, {}
    is_same = draw.rarely(0.1)
    return arguments, {"out": arguments[0] if is_same else draw.out(shape, arguments[0])}


def vector_of(draw, values, **options):
    is_scalar = len(values) == 1 and draw.rarely(0.5)
    return index_of(draw, values[0] if is_scalar else values[None] if draw.rarely(0.01) else values, **options)


def draw_index_select(draw, form):
    table, shape, dim, at = table_and_dim(draw)
    count = some_of(draw, shape[at], 3)
    arguments = table, dim, vector_of(draw, any_indices(draw, [count], shape[at]))
    return with_out(draw, arguments, with_size(shape, at, count), form)


def draw_embedding(draw):
    columns = draw.rng.choice([1, 3, 8, 47, 64, 100])
    draw.most = max(draw.most // columns, 4)
    rows = draw.rng.randint(1, draw.most)
    weight = draw.source((rows, columns, 2)[: 2 + draw.rarely()], draw.usual_dtype)
    return (weight, index_of(draw, any_indices(draw, draw.shape(), rows))), {}


def part_of(draw, shape, dim, most):
    return tuple(
        some_of(draw, size, most) if d == dim else size + draw.rarely(0.01) - (size > 1 and draw.rarely(0.1))
        for d, size in enumerate(shape)
    )


def draw_gather(draw, form):
    table, shape, dim, at = table_and_dim(draw)
    sizes = part_of(draw, shape, at, 3)
    values = any_indices(draw, sizes, shape[at])
    index = index_of(draw, values[0] if sizes == (1,) and draw.rarely(0.5) else values)
    return with_out(draw, (table, dim, index), sizes, form)


def source_for(draw, shape, table):
    return draw.tensor(draw.maybe_wrong(shape), draw.dtype(0.02), repeats=0.1, beside=table)


def draw_index_copy(draw, form):
    table, shape, dim, at = table_and_dim(draw, form == "in place")
    count = some_of(draw, shape[at], 1)
    index = vector_of(draw, distinct_indices(draw, (count,), 0, shape[at]), dense=(0, 1), only_long=True)
    source = source_for(draw, () if shape == (1,) and draw.rarely(0.5) else with_size(shape, at, count), table)
    return with_out(draw, (table, dim, index, source), table.layout.shape, form)


def draw_index_fill(draw):
    table, shape, dim, at = table_and_dim(draw, is_written=True)
    values = any_indices(draw, [some_of(draw, shape[at], 1)], shape[at], wraps=True)
    return (table, dim, vector_of(draw, values, only_long=True), draw.rng.choice(VALUES)), {}


def draw_scatter(draw, form, from_number):
    table, shape, dim, at = table_and_dim(draw, form == "in place")
    sizes = part_of(draw, shape, at, 1)
    index = index_of(draw, distinct_indices(draw, sizes, at, shape[at]), dense=() if from_number else (at,))
    src = draw.rng.choice(VALUES) if from_number else source_for(draw, [n + draw.rarely(0.1) for n in sizes], table)
    return with_out(draw, (table, dim, index, src), table.layout.shape, form)


def subscript(draw, shape, are_distinct):
    """Indices for some dimensions, and the shape that they pick out."""
    dims = sorted(draw.rng.sample(range(len(shape)), min(draw.rng.choice([1, 1, 1, 2, 2, 3, 7]), len(shape))))
    sizes = [shape[dim] for dim in dims]
    if draw.rarely(0.3):  # each varies along a dimension of its own
        picked = [some_of(draw, size, 1) for size in sizes]
        values = [distinct_indices(draw, (n,), 0, size) for n, size in zip(picked, sizes, strict=True)]
        values = [index.view(len(index), *[1] * (len(dims) - 1 - i)) for i, index in enumerate(values)]
    else:
        count = some_of(draw, math.prod(sizes), 1)
        rows = draw.rng.choice([n for n in (1, 2, 3, 4) if count % n == 0])
        picked = draw.rng.choice([[count], [rows, count // rows], [count // rows, 1, rows], [count] * (count != 1)])
        values = torch.unravel_index(distinct_indices(draw, (count,), 0, math.prod(sizes)).view(picked), sizes)
    indices = [None] * draw.rng.randint(dims[-1] + 1, len(shape))
    for dim, index in zip(dims, values, strict=True):
        wrapped = index - shape[dim] * any_indices(draw, index.shape, 2)
        indices[dim] = index_of(draw, wrapped, dense=range(index.dim()) if are_distinct else ())
        if draw.rarely(0.1):
            draw.homes[indices[dim].buffer] = "host"
    if draw.rarely() and (len(dims) == 1 or not are_distinct):
        indices[dims[0]] = draw.tensor((shape[dims[0]],), torch.bool)
    rest = [size for dim, size in enumerate(shape) if dim not in dims]
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    return indices, (*rest[:place], *picked, *rest[place:])


def draw_index(draw, form):
    table, shape, _, _ = table_and_dim(draw)
    indices, sizes = subscript(draw, shape, are_distinct=False)
    return with_out(draw, (table, indices), sizes, form)


def broadcastable(draw, shape):
    ones = draw.rng.choice([0, 0, 0.3, 0.6])
    return tuple(1 if draw.rarely(ones) else size for size in shape[draw.rarely(0.2) :])


def scalar_tensor(draw, dtype):
    value = draw.tensor((), dtype)
    if draw.rarely(0.5):
        draw.homes[value.buffer] = "host"
    return value


def draw_index_put(draw):
    table, shape, _, _ = table_and_dim(draw, is_written=True)
    indices, sizes = subscript(draw, shape, are_distinct=True)
    is_scalar = draw.rarely(0.25)
    values = scalar_tensor(draw, draw.dtype(0.02)) if is_scalar else source_for(draw, broadcastable(draw, sizes), table)
    return (table, indices, values, draw.rarely(0.02)), {}


def mask_for(draw, shape):
    return draw.source(draw.maybe_wrong(broadcastable(draw, shape)), torch.int8 if draw.rarely(0.01) else torch.bool)


def draw_masked_fill(draw, is_in_place, from_number):
    shape = draw.shape()
    self = draw.source(shape if is_in_place or draw.rarely(0.8) else broadcastable(draw, shape), draw.usual_dtype)
    value = draw.rng.choice(VALUES) if from_number else scalar_tensor(draw, draw.dtype())
    return (self, mask_for(draw, shape), value), {}


def draw_where(draw, form):
    shape = draw.shape()
    first, second = (
        scalar_tensor(draw, dtype) if draw.rarely(0.15) else draw.source(broadcastable(draw, shape), dtype)
        for dtype in (draw.dtype(0.1), draw.dtype(0.1))
    )
    mask = scalar_tensor(draw, torch.bool) if draw.rarely() else mask_for(draw, shape)
    out = draw.rng.choice([first, second]) if draw.rarely(0.3) else draw.out(shape, second)
    return (mask, first, second), {"out": out} if form == "out" else {}


partial = functools.partial
DRAWS = {
    "index_select.default": partial(draw_index_select, form="new"),
    "index_select.out": partial(draw_index_select, form="out"),
    "embedding.default": draw_embedding,
    "gather.default": partial(draw_gather, form="new"),
    "gather.out": partial(draw_gather, form="out"),
    "index.Tensor": partial(draw_index, form="new"),
    "index.Tensor_out": partial(draw_index, form="out"),
    "_index_put_impl_.default": draw_index_put,
    "index_copy.default": partial(draw_index_copy, form="new"),
    "index_copy_.default": partial(draw_index_copy, form="in place"),
    "index_copy.out": partial(draw_index_copy, form="out"),
    "index_fill_.int_Scalar": draw_index_fill,
    **{
        name.format(overload): partial(draw_scatter, form=form, from_number=overload == "value")
        for name, form in (("scatter.{}", "new"), ("scatter_.{}", "in place"), ("scatter.{}_out", "out"))
        for overload in ("src", "value")
    },
    **{
        f"{op}.{overload}": partial(draw_masked_fill, is_in_place=op.endswith("_"), from_number=overload == "Scalar")
        for op in ("masked_fill", "masked_fill_")
        for overload in ("Scalar", "Tensor")
    },
    "where.self": partial(draw_where, form="new"),
    "where.self_out": partial(draw_where, form="out"),
}
