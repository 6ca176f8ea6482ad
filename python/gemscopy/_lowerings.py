"""Lets Inductor fuse a named op with its neighbours in the graph. Where there is nothing to fuse, our kernel stays."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import V, ops
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

aten, prims, named = torch.ops.aten, torch.ops.prims, torch.ops.gemscopy
NARROW_FLOATS = (torch.float16, torch.bfloat16)
FLOATS = (*NARROW_FLOATS, torch.float32)
INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
# Inductor computes these in a loop that can take ours in, though they have no tag that says so.
UNTAGGED = (prims.convert_element_type, aten.full, aten.copy, aten.copy_, aten.slice_scatter, aten.select_scatter)


def _packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def _is_view(node: Node) -> bool:
    return (
        getattr(node.target, "is_view", False)
        or _packet(node) in (aten.reshape, aten._unsafe_view)
        or node.target is operator.getitem
    )


def _reach(node: Node, step: Callable[[Node], Any]) -> Iterator[Node]:
    """The neighbours in one direction, seen through views and our own ops."""
    seen, waiting = {node}, list(step(node))
    while waiting:
        if (other := waiting.pop()) not in seen:
            seen.add(other)
            if _is_view(other) or other.target in LOWERINGS:
                waiting += step(other)
            else:
                yield other


def _is_loop(node: Node, tags: tuple[torch.Tag, ...]) -> bool:
    return _packet(node) in UNTAGGED or any(tag in getattr(node.target, "tags", ()) for tag in tags)


def _sources(node: Node) -> list[Node]:
    """The first argument of `copy`, and any of `zero` and `fill`, gives only a shape."""
    return {named.copy: node.all_input_nodes[1:], named.zero: [], named.fill: []}.get(
        _packet(node), node.all_input_nodes
    )


def _has_neighbour_to_fuse(node: Node) -> bool:
    producers, users = _reach(node, _sources), _reach(node, lambda one: one.users)
    return any(_is_loop(one, (torch.Tag.pointwise,)) for one in producers) or any(
        _is_loop(one, (torch.Tag.pointwise, torch.Tag.reduction)) for one in users
    )


def _casts_as_we_do(src: torch.dtype, dst: torch.dtype) -> bool:
    if src in INTEGERS:
        return dst in (*INTEGERS, torch.float32, torch.float64) or (dst in FLOATS and src.itemsize == 1)
    return {src, dst} <= set(FLOATS) or {src, dst} <= {torch.float32, torch.float64}


def _can_fuse(node: Node) -> bool:
    """Inductor has no loop over several devices or an unknown size, and `copy` promises its input's gaps."""
    tensors = [
        value for one in (node, *node.all_input_nodes) for value in torch.utils._pytree.tree_leaves(one.meta["val"])
    ]
    if not all(isinstance(tensor, torch.Tensor) or _packet(node) is named.split_with_sizes_copy for tensor in tensors):
        return False
    tensors = [tensor for tensor in tensors if isinstance(tensor, torch.Tensor)]
    result = tensors[0]
    return (
        len({tensor.device for tensor in tensors}) == 1
        and not free_unbacked_symbols(tensors)
        and all(_casts_as_we_do(tensor.dtype, result.dtype) for tensor in tensors)
        and not (_packet(node) is named.copy and not _is_dense(result))
        and not (_packet(node) is named.cat and any(tensor.dim() != result.dim() for tensor in tensors))
    )


def _is_dense(tensor: torch.Tensor) -> bool:
    return bool(torch._prims_common.is_non_overlapping_and_dense_or_false(tensor))


def _rounded(x: Any, dtype: torch.dtype) -> Any:
    """Inductor computes narrow floats in float32, and rounds only what it stores or reads the bits of."""
    x = lowering.to_dtype(x, dtype)
    if dtype not in NARROW_FLOATS:
        return x

    def through_bits(value: Any) -> Any:
        return ops.to_dtype_bitcast(ops.to_dtype_bitcast(value, torch.int16, dtype), dtype, torch.int16)

    return lowering.make_pointwise(through_bits)(x)


def _unmergeable(value: Any) -> Any:
    """The same number, behind a choice that keeps a product from merging with a later sum into one rounding."""
    return ops.where(ops.ne(value, value), ops.add(value, value), value)


def _as_if_stored(x: Any, source: Node, dtype: torch.dtype) -> Any:
    """The values that our kernel would have read from memory, cast to `dtype`."""
    while _is_view(source):
        source = source.all_input_nodes[0]
    if source.op == "call_function" and x.get_dtype().is_floating_point:
        x = lowering.make_pointwise(_unmergeable)(_rounded(x, x.get_dtype()))
    return x if x.get_dtype() == dtype else _rounded(x, dtype)


def _clone(node: Node, x: Any, **_: Any) -> Any:
    return lowering.clone(_as_if_stored(x, node.all_input_nodes[0], x.get_dtype()))


def _copy(node: Node, like: Any, src: Any, non_blocking: bool = False) -> Any:
    return lowering.clone(
        lowering.expand(_as_if_stored(src, node.all_input_nodes[-1], like.get_dtype()), like.get_size())
    )


def _fill(node: Node, like: Any, value: Any = 0) -> Any:
    dtype = like.get_dtype()
    with torch.utils._python_dispatch._disable_current_modes():
        element = torch.full((2,), value, dtype=dtype, device="cpu")[0].item()  # with aten's rounding and range check
    return lowering.full(like.get_size(), element, dtype=dtype, device=like.get_device())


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
        node = V.graph.current_node
        if _has_neighbour_to_fuse(node) and _can_fuse(node):
            return LOWERINGS[op](node, *arguments, **options)
        return keep(*arguments, **options)

    lowering.register_lowering(op, type_promotion_kind=None)(lower)


for _op in LOWERINGS:
    _register(_op)
