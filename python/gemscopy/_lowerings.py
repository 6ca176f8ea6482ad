"""Lets Inductor fuse a named op with its neighbours in the graph. Where there is nothing to fuse, our kernel stays."""

from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import V, ops
from torch.fx import Node

from ._compile import FUSION
from ._fusion import (
    NARROW_FLOATS,
    can_fuse,
    constant_of,
    has_neighbour_to_fuse,
    is_computed_in_graph,
    lossy_scatters,
    named,
)
from ._optional import has_failed, optional


def _rounded(x: Any, dtype: torch.dtype) -> Any:
    """Inductor computes narrow floats in float32, and rounds only what it stores or reads the bits of."""
    x = lowering.to_dtype(x, dtype)
    if dtype not in NARROW_FLOATS:
        return x

    def through_bits(value: Any) -> Any:
        return ops.to_dtype_bitcast(ops.to_dtype_bitcast(value, torch.int16, dtype), dtype, torch.int16)

    return lowering.make_pointwise(through_bits)(x)


def _unmergeable(value: Any) -> Any:
    """The same number, behind a choice that keeps a product from merging with a later sum into one rounding.

    A NaN may come out as another.
    """
    return ops.where(ops.ne(value, value), ops.add(value, value), value)


def _as_if_stored(x: Any, source: Node, dtype: torch.dtype) -> Any:
    """The values that our kernel would have read from memory, cast to `dtype`."""
    if is_computed_in_graph(source) and x.get_dtype().is_floating_point:
        x = lowering.make_pointwise(_unmergeable)(_rounded(x, x.get_dtype()))
    return x if x.get_dtype() == dtype else _rounded(x, dtype)


def _clone(node: Node, x: Any, **_: Any) -> Any:
    return lowering.clone(_as_if_stored(x, node.all_input_nodes[0], x.get_dtype()))


def _copy(node: Node, like: Any, src: Any, non_blocking: bool = False) -> Any:
    return lowering.clone(
        lowering.expand(_as_if_stored(src, node.all_input_nodes[-1], like.get_dtype()), like.get_size())
    )


def _fill(node: Node, like: Any, value: Any = 0) -> Any:
    return lowering.full(like.get_size(), constant_of(node), dtype=like.get_dtype(), device=like.get_device())


def _inputs(node: Node, tensors: list[Any]) -> list[Any]:
    sources: Any = node.args[0]
    return [_as_if_stored(x, source, node.meta["val"].dtype) for x, source in zip(tensors, sources, strict=True)]


def _cat(node: Node, tensors: list[Any], dim: int = 0) -> Any:
    return lowering.cat(_inputs(node, tensors), dim)


def _split(node: Node, x: Any, sizes: list[Any], dim: int = 0) -> Any:
    pieces = lowering.split(_as_if_stored(x, node.all_input_nodes[0], x.get_dtype()), sizes, dim)
    return [lowering.clone(piece) for piece in pieces]


LOWERINGS: dict[Any, Callable[..., Any]] = {
    named.clone.default: _clone,
    named.lift_fresh_copy.default: _clone,
    named.copy.default: _copy,
    named.zero.default: _fill,
    named.fill.Scalar: _fill,
    named.cat.default: _cat,
    named.split_with_sizes_copy.default: _split,
}


def _register(op: Any) -> None:
    keep = lowering.fallback_handler(op, add_to_fallback_set=False)

    def lower(*arguments: Any, **options: Any) -> Any:
        with optional(FUSION):
            node = V.graph.current_node
            for scatter in lossy_scatters(node):
                scatter.meta["should_fallback"] = True  # to aten's own kernel
            if not has_failed(FUSION) and has_neighbour_to_fuse(node) and can_fuse(node):
                return LOWERINGS[op](node, *arguments, **options)
        return keep(*arguments, **options)

    lowering.register_lowering(op, type_promotion_kind=None)(lower)


for _op in LOWERINGS:
    _register(_op)
