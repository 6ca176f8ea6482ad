"""Random valid calls of the ops that take indices or masks."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, int64, uint8

from .draw import Call, Draw


def _index(draw: Draw, below: int, *shape: int, only_long: bool = False) -> Tensor:
    dtype = int64 if only_long or draw.rng.random() < 0.8 else torch.int32
    return torch.randint(below, shape, dtype=dtype, device=draw.device)


def _table(draw: Draw, is_written: bool = False) -> tuple[Tensor, int, list[int]]:
    """A table, one of its dimensions, and the shape of some of its slices along that."""
    table = draw.target() if is_written else draw.source()
    dim = draw.rng.choice([0, draw.rng.randrange(table.dim())])
    share = draw.rng.choice([0.01, 0.1, 0.5, 1, 1] + [2] * (not is_written))
    return table, dim, [max(round(size * share), 1) if d == dim else size for d, size in enumerate(table.shape)]


def _with_form(op: str, form: str, *arguments: Any) -> Call:
    call = Call(getattr(Tensor, op + "_") if form == "in place" else getattr(torch, op), *arguments)
    return Call(call.func, *arguments, out=torch.empty_like(call())) if form == "out" else call


def _index_select(draw: Draw, form: str) -> Call:
    table, dim, shape = _table(draw)
    return _with_form("index_select", form, table, dim, _index(draw, table.shape[dim], shape[dim]))


def _embedding(draw: Draw) -> Call:
    table = draw.source(2)
    return Call(torch.embedding, table, _index(draw, len(table), draw.rng.choice([1, 4]), len(table) // 2))


def _element_index(draw: Draw, table: Tensor, dim: int, shape: list[int]) -> Tensor:
    """Half of these are expanded along some dimensions."""
    kept = draw.rng.choice([1, 0.5])
    sizes = [size if d == dim or draw.rng.random() < kept else 1 for d, size in enumerate(shape)]
    return _index(draw, table.shape[dim], *sizes).expand(shape)


def _gather(draw: Draw, form: str) -> Call:
    table, dim, shape = _table(draw)
    return _with_form("gather", form, table, dim, _element_index(draw, table, dim, shape))


def _subscript(draw: Draw, table: Tensor) -> list[Tensor | None]:
    dims = draw.dims(table.dim())
    count = max(round(math.prod(table.shape[dim] for dim in dims) * draw.rng.choice([0.01, 0.1, 0.5, 1])), 1)
    return [_index(draw, size, count) if dim in dims else None for dim, size in enumerate(table.shape)]


def _getitem(draw: Draw, with_out: bool) -> Call:
    table = draw.source()
    indices, index = _subscript(draw, table), torch.ops.aten.index
    call = Call(index.Tensor, table, indices)
    return Call(index.Tensor_out, table, indices, out=call()) if with_out else call


def _setitem(draw: Draw) -> Call:
    table = draw.target()
    indices = _subscript(draw, table)
    shape = list(torch.ops.aten.index(table, indices).shape)
    new = draw.dense([]) if draw.rng.random() < 0.2 else draw.layout()(shape)
    return Call(torch.ops.aten.index_put_.default, table, indices, new)


def _index_copy(draw: Draw, form: str) -> Call:
    table, dim, shape = _table(draw, is_written=True)
    index = torch.randperm(table.shape[dim], device=draw.device)[: shape[dim]]
    return _with_form("index_copy", form, table, dim, index, draw.layout()(shape))


def _index_fill(draw: Draw) -> Call:
    table, dim, shape = _table(draw, is_written=True)
    return Call(Tensor.index_fill_, table, dim, _index(draw, table.shape[dim], shape[dim], only_long=True), 3)


def _scatter(draw: Draw, form: str, from_number: bool) -> Call:
    table, dim, shape = _table(draw, is_written=True)
    index = _element_index(draw, table, dim, shape)
    return _with_form("scatter", form, table, dim, index, 3 if from_number else draw.layout()(shape))


def _broadcastable(draw: Draw, shape: list[int], ones: float) -> list[int]:
    return [1 if draw.rng.random() < ones else size for size in shape]


def _mask(draw: Draw, shape: list[int]) -> Tensor:
    noise = draw.layout()(_broadcastable(draw, shape, draw.rng.choice([0, 0.5])), uint8)
    return noise.copy_(noise < 64).view(torch.bool) if 0 not in noise.stride() else noise < 64


def _masked_fill(draw: Draw, form: str, from_number: bool) -> Call:
    self = draw.target() if form == "in place" else draw.source()
    value = 3 if from_number else torch.ones((), dtype=self.dtype, device=draw.device)
    return _with_form("masked_fill", form, self, _mask(draw, list(self.shape)), value)


def _where(draw: Draw, form: str) -> Call:
    first = draw.source()
    shape = _broadcastable(draw, list(first.shape), draw.rng.choice([0, 0, 0.5, 1]))
    second = draw.layout()(shape, draw.maybe_other_dtype())
    return _with_form("where", form, _mask(draw, list(first.shape)), first, second)


INDEXED_CALLS: dict[str, Callable[[Draw], Call]] = {
    "index_select.default": functools.partial(_index_select, form="new"),
    "index_select.out": functools.partial(_index_select, form="out"),
    "embedding.default": _embedding,
    "gather.default": functools.partial(_gather, form="new"),
    "gather.out": functools.partial(_gather, form="out"),
    "index.Tensor": functools.partial(_getitem, with_out=False),
    "index.Tensor_out": functools.partial(_getitem, with_out=True),
    "_index_put_impl_.default": _setitem,
    "index_copy.default": functools.partial(_index_copy, form="new"),
    "index_copy_.default": functools.partial(_index_copy, form="in place"),
    "index_copy.out": functools.partial(_index_copy, form="out"),
    "index_fill_.int_Scalar": _index_fill,
    **{
        name.format(overload): functools.partial(_scatter, form=form, from_number=overload == "value")
        for name, form in (("scatter.{}", "new"), ("scatter_.{}", "in place"), ("scatter.{}_out", "out"))
        for overload in ("src", "value")
    },
    **{
        f"{op}.{overload}": functools.partial(_masked_fill, form=form, from_number=overload == "Scalar")
        for op, form in (("masked_fill", "new"), ("masked_fill_", "in place"))
        for overload in ("Scalar", "Tensor")
    },
    "where.self": functools.partial(_where, form="new"),
    "where.self_out": functools.partial(_where, form="out"),
}
