"""Generators for the ops that take indices or masks.

Indices are in range, since one that is not ends the process. Those of a write from a tensor are distinct, since aten
does not say which duplicate wins.
"""

import dataclasses
import math
from collections.abc import Container
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from .draw import Arguments, Draw, Generator, Values
from .tensors import Layout, Shape, Spec, with_size

Form = Literal["new", "in place", "out"]
USUAL_FORMS: dict[str, Form] = {"{}.default": "new", "{}_.default": "in place", "{}.out": "out"}


def any_indices(draw: Draw, shape: Shape, size: int, wraps: bool = False) -> Values:
    seed, bounds = draw.rng.getrandbits(32), (-size if wraps else 0, max(size, 1))
    return lambda on: torch.randint(*bounds, shape, generator=torch.Generator(on).manual_seed(seed), device=on)


def distinct_indices(draw: Draw, shape: Shape, dim: int, size: int) -> Values:
    keys = any_indices(draw, with_size(shape, dim, size), 2**40)
    return lambda on: keys(on).argsort(dim=dim, stable=True).narrow(dim, 0, shape[dim])


def index_of(draw: Draw, shape: Shape, values: Values, dense: Container[int] = (), only_long: bool = False) -> Spec:
    """Holds `values`, or repeats some of them along the dimensions that are not `dense`."""
    is_narrow = draw.rarely() if only_long else draw.chance(0.25)
    spec = draw.tensor("index", shape, torch.int16 if draw.rarely(0.01) else torch.int32 if is_narrow else torch.int64)
    repeats = draw.one_of([0, 0.5], [0, 1])
    strides = tuple(0 if d not in dense and draw.chance(repeats) else n for d, n in enumerate(spec.layout.stride))
    spec = dataclasses.replace(spec, layout=dataclasses.replace(spec.layout, stride=strides), is_lazy=False)
    draw.contents[spec] = lambda on: values(on).reshape(shape)
    return spec


def varying(draw: Draw, *dims: int) -> tuple[int, ...]:
    """The dimensions along which a lookup's indices differ."""
    return () if draw.rarely(1) else dims


def table_and_dim(draw: Draw, is_written: bool = False) -> tuple[Spec, Shape, int, int]:
    """Also the shape, and the dimension from 0. None of the table's is empty, or any index would be out of range."""
    shape = tuple(max(size, 1) for size in draw.shape())
    table = draw.tensor("destination" if is_written else "source", shape, draw.usual_dtype)
    dim = draw.dim(len(shape)) if draw.chance(0.6) else 0
    return table, shape or (1,), dim, dim % max(len(shape), 1)


def some_of(draw: Draw, size: int, may_be_more: bool = False) -> int:
    share = draw.one_of([0.01, 0.1, 0.5, 1, 1] + [2] * may_be_more, [draw.rng.uniform(0, 1 + 2 * may_be_more)] * 3)
    return 0 if draw.rarely(0.01) else max(round(size * share), 1)


def with_out(draw: Draw, arguments: tuple[Any, ...], shape: Shape, form: Form) -> Arguments:
    if form != "out":
        return arguments, {}
    return arguments, {"out": arguments[0] if draw.rarely(0.1) else draw.out(shape, arguments[0])}


def vector_shape(draw: Draw, count: int) -> Shape:
    return () if count == 1 and draw.rarely(0.5) else (1, count) if draw.rarely(0.01) else (count,)


def index_select(draw: Draw, form: Form) -> Arguments:
    table, shape, dim, at = table_and_dim(draw)
    count = some_of(draw, shape[at], may_be_more=True)
    index = index_of(draw, vector_shape(draw, count), any_indices(draw, (count,), shape[at]), varying(draw, 0))
    return with_out(draw, (table, dim, index), with_size(shape, at, count), form)


def embedding(draw: Draw) -> Arguments:
    rows, columns = (*(max(size, 1) for size in draw.shape(2)), 1, 1)[:2]
    weight = draw.source((rows, columns, 2)[: 2 + draw.rarely()])
    draw.shrink(columns)
    shape = draw.shape() if draw.rarely(0.7) else (draw.rng.choice([1, 4]), rows // 2)
    return (weight, index_of(draw, shape, any_indices(draw, shape, rows), varying(draw, 0, 1))), {}


def part_of(draw: Draw, shape: Shape, dim: int, may_be_more: bool) -> Shape:
    sizes = tuple(size + draw.rarely(0.01) - (size > 1 and draw.rarely(0.1)) for size in shape)
    return with_size(sizes, dim, some_of(draw, shape[dim], may_be_more))


def gather(draw: Draw, form: Form) -> Arguments:
    table, shape, dim, at = table_and_dim(draw)
    sizes = part_of(draw, shape, at, may_be_more=True)
    index_shape = () if sizes == (1,) and draw.rarely(0.5) else sizes
    index = index_of(draw, index_shape, any_indices(draw, sizes, shape[at]), varying(draw, at))
    return with_out(draw, (table, dim, index), sizes, form)


def source_for(draw: Draw, shape: Shape, table: Spec) -> Spec:
    return draw.tensor("source", draw.maybe_wrong(shape), draw.same_dtype(0.02), beside=table)


def index_copy(draw: Draw, form: Form) -> Arguments:
    table, shape, dim, at = table_and_dim(draw, form == "in place")
    count = some_of(draw, shape[at])
    values = distinct_indices(draw, (count,), 0, shape[at])
    index = index_of(draw, vector_shape(draw, count), values, dense=(0, 1), only_long=True)
    source = source_for(draw, () if shape == (1,) and draw.rarely(0.5) else with_size(shape, at, count), table)
    return with_out(draw, (table, dim, index, source), table.shape, form)


def index_fill(draw: Draw) -> Arguments:
    table, shape, dim, at = table_and_dim(draw, is_written=True)
    count = some_of(draw, shape[at])
    values = any_indices(draw, (count,), shape[at], wraps=True)
    index = index_of(draw, vector_shape(draw, count), values, varying(draw, 0), only_long=True)
    return (table, dim, index, draw.number()), {}


def scatter(draw: Draw, form: Form, from_number: bool) -> Arguments:
    table, shape, dim, at = table_and_dim(draw, form == "in place")
    sizes = part_of(draw, shape, at, may_be_more=False)
    values = distinct_indices(draw, sizes, at, shape[at])
    index = index_of(draw, sizes, values, dense=varying(draw, at) if from_number else (at,))
    src = draw.number() if from_number else source_for(draw, tuple(n + draw.rarely(0.1) for n in sizes), table)
    return with_out(draw, (table, dim, index, src), table.shape, form)


def subscript(draw: Draw, shape: Shape, are_distinct: bool) -> tuple[list[Spec | None], Shape]:
    """Indices for some dimensions, and the shape that they pick out."""
    dims = sorted(draw.rng.sample(range(len(shape)), min(draw.one_of([1, 1, 2], [1, 2, 3, 7]), len(shape))))
    sizes = [shape[dim] for dim in dims]
    if draw.rarely(0.3):  # each varies along a dimension of its own
        picked = tuple(some_of(draw, size) for size in sizes)
        shapes = [(count, *[1] * (len(dims) - 1 - i)) for i, count in enumerate(picked)]
        values = [distinct_indices(draw, (count,), 0, size) for count, size in zip(picked, sizes, strict=True)]
    else:
        count = some_of(draw, math.prod(sizes))
        rows = draw.rng.choice([n for n in (1, 2, 3, 4) if count % n == 0])
        picked = draw.one_of([(count,)], [(rows, count // rows), (count // rows, 1, rows), (count,) * (count != 1)])
        may_repeat = not are_distinct and draw.chance(0.7)
        total = math.prod(sizes)
        flat = any_indices(draw, (count,), total) if may_repeat else distinct_indices(draw, (count,), 0, total)

        def coordinates(i: int, on: torch.device) -> Tensor:
            return flat(on) // math.prod(sizes[i + 1 :]) % sizes[i]

        shapes, values = [picked] * len(dims), [partial(coordinates, i) for i in range(len(dims))]

    def from_either_end(dim: int, own_shape: Shape, own: Values) -> Spec:
        is_negative = any_indices(draw, own_shape, 1 + draw.rarely(1))
        dense = (*range(len(own_shape)),) if are_distinct else varying(draw, 0)
        index = index_of(draw, own_shape, lambda on: own(on).reshape(own_shape) - shape[dim] * is_negative(on), dense)
        if draw.rarely(0.1):
            draw.homes[index.buffer] = "host"
        return index

    made = dict(zip(dims, map(from_either_end, dims, shapes, values), strict=True))
    if draw.rarely() and (len(dims) == 1 or not are_distinct):  # counted.py has the masks that are served
        made[dims[0]] = draw.tensor("index", (sizes[0],), torch.bool)
        draw.homes[made[dims[0]].buffer] = "host"
    rest = [size for dim, size in enumerate(shape) if dim not in dims]
    place = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    indices = [made.get(dim) for dim in range(draw.rng.randint(dims[-1] + 1, len(shape)))]
    return indices, (*rest[:place], *picked, *rest[place:])


def index(draw: Draw, form: Form) -> Arguments:
    table, shape, _, _ = table_and_dim(draw)
    indices, sizes = subscript(draw, shape, are_distinct=False)
    return with_out(draw, (table, indices), sizes, form)


def broadcastable(draw: Draw, shape: Shape) -> Shape:
    ones = draw.rng.choice([0, 0, 0.3, 0.6])
    return tuple(1 if draw.chance(ones) else size for size in shape[draw.rarely(0.2) :])


def scalar_tensor(draw: Draw, dtype: torch.dtype) -> Spec:
    value = draw.source((), dtype)
    if draw.rarely(0.5):
        draw.homes[value.buffer] = "host"
    return value


def index_put(draw: Draw) -> Arguments:
    table, shape, _, _ = table_and_dim(draw, is_written=True)
    indices, sizes = subscript(draw, shape, are_distinct=True)
    sizes = broadcastable(draw, sizes) if draw.rarely(1) else sizes
    values = scalar_tensor(draw, draw.same_dtype(0.02)) if draw.chance(0.2) else source_for(draw, sizes, table)
    return (table, indices, values, False), {}


def flat_table(draw: Draw, role: Literal["source", "destination"]) -> tuple[Spec, int]:
    """And its size. Most can be viewed as flat."""
    shape = tuple(max(size, 1) for size in draw.shape())
    own = draw.tensor(role, shape, draw.usual_dtype) if draw.rarely(0.5) else None
    return own or draw.in_new_buffer(Layout.dense(shape), draw.usual_dtype), math.prod(shape)


def take(draw: Draw, form: Form) -> Arguments:
    (table, size), shape = flat_table(draw, "source"), draw.shape()
    index = index_of(draw, shape, any_indices(draw, shape, size, wraps=True), varying(draw, 0, 1), only_long=True)
    return with_out(draw, (table, index), shape, form)


def put(draw: Draw) -> Arguments:
    table, size = flat_table(draw, "destination")
    count = some_of(draw, size)
    shape = (2, count // 2) if count % 2 == 0 and draw.chance(0.5) else (count,)
    places, from_end = distinct_indices(draw, (count,), 0, size), size * draw.rarely(0.5)
    index = index_of(draw, shape, lambda on: places(on) - from_end, dense=(0, 1), only_long=True)
    return (table, index, source_for(draw, shape[::-1] if draw.rarely(0.3) else shape, table), draw.rarely()), {}


def mask_for(draw: Draw, shape: Shape) -> Spec:
    return draw.source(draw.maybe_wrong(broadcastable(draw, shape)), torch.int8 if draw.rarely(0.01) else torch.bool)


def masked_fill(draw: Draw, is_in_place: bool, from_number: bool) -> Arguments:
    shape = draw.shape()
    own = broadcastable(draw, shape) if not is_in_place and draw.rarely(0.2) else shape
    self = draw.tensor("destination" if is_in_place and not draw.rarely(0.5) else "source", own, draw.usual_dtype)
    value = draw.number() if from_number else scalar_tensor(draw, draw.same_dtype(0.35))
    return (self, mask_for(draw, shape), value), {}


def where(draw: Draw, form: Form) -> Arguments:
    shape = draw.shape()
    own = broadcastable(draw, shape) if draw.rarely(1) else shape
    first = scalar_tensor(draw, draw.usual_dtype) if draw.rarely(0.15) else draw.source(own)
    dtype = draw.dtype(0.2) if form == "new" else draw.same_dtype(0.2)
    second = scalar_tensor(draw, dtype) if draw.chance(0.15) else draw.source(broadcastable(draw, shape), dtype)
    mask = scalar_tensor(draw, torch.bool) if draw.rarely() else mask_for(draw, shape)
    if form != "out":
        return (mask, first, second), {}
    return (mask, first, second), {
        "out": draw.rng.choice([first, second]) if draw.rarely(0.3) else draw.out(shape, second)
    }


FORMS: dict[str, Form] = {"scatter.{}": "new", "scatter_.{}": "in place", "scatter.{}_out": "out"}
SERVED: dict[str, Generator] = {
    "index_select.default": partial(index_select, form="new"),
    "index_select.out": partial(index_select, form="out"),
    "embedding.default": embedding,
    "gather.default": partial(gather, form="new"),
    "gather.out": partial(gather, form="out"),
    "index.Tensor": partial(index, form="new"),
    "index.Tensor_out": partial(index, form="out"),
    "_index_put_impl_.default": index_put,  # without `accumulate`, which sums.py adds
    "index_copy.default": partial(index_copy, form="new"),
    "index_copy_.default": partial(index_copy, form="in place"),
    "index_copy.out": partial(index_copy, form="out"),
    "index_fill_.int_Scalar": index_fill,
    "take.default": partial(take, form="new"),
    "take.out": partial(take, form="out"),
    "put_.default": put,
    **{
        name.format(overload): partial(scatter, form=form, from_number=overload == "value")
        for name, form in FORMS.items()
        for overload in ("src", "value")
    },
    **{
        f"{op}.{overload}": partial(masked_fill, is_in_place=op.endswith("_"), from_number=overload == "Scalar")
        for op in ("masked_fill", "masked_fill_")
        for overload in ("Scalar", "Tensor")
    },
    "where.self": partial(where, form="new"),
    "where.self_out": partial(where, form="out"),
}
