"""Recognises the gradient of nearest upsampling by whole factors, which Inductor is given as an `index_put`."""

import operator
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from . import sizes

aten, prims = torch.ops.aten, torch.ops.prims
OPS = [f"upsample_nearest{rank}d_backward" for rank in (1, 2, 3)]
CONVERT = prims.convert_element_type.default
ARITHMETIC = {
    aten.add.Tensor: operator.add,
    aten.mul.Tensor: operator.mul,
    aten.div.Tensor: operator.truediv,
    aten.true_divide.Tensor: operator.truediv,
}
COORDINATE = sympy.Dummy("coordinate")
LONGEST = 2**20  # for more coordinates, float32 may round one into its neighbour's window
FEWEST_TERMS = 2**18


def _formula(node: Any) -> Any:
    """The node's value at a coordinate, without rounding."""
    if not isinstance(node, Node):
        return sympy.Rational(node)
    value = node.meta["val"]
    if isinstance(value, torch.SymInt | torch.SymFloat):
        return value.node.expr
    if node.target is prims.iota.default:
        return _formula(node.kwargs["start"]) + _formula(node.kwargs["step"]) * COORDINATE
    if node.target in ARITHMETIC and not node.kwargs and value.dim() <= 1:
        return ARITHMETIC[node.target](*map(_formula, node.args))
    if value.dtype in (torch.float32, torch.float64):
        if node.target in (CONVERT, aten.scalar_tensor.default):
            return _formula(node.args[0])
        if node.target is aten.full.default:
            return _formula(node.args[1])
    return sympy.Dummy()


def _factor(index: Any, dims_after: int, size: Any) -> int | None:
    """How many times in a row the index names each of a dimension's elements."""
    for _ in range(dims_after):
        if index.target is not aten.unsqueeze.default or index.args[1] != -1:
            return None
        index = index.args[0]
    if index.target is not CONVERT or index.meta["val"].dim() != 1:
        return None
    formula = sympy.expand(_formula(index.args[0]))
    offset, scale = formula.subs(COORDINATE, 0), formula.diff(COORDINATE)
    if not (scale.is_number and offset.is_number and 0 < scale <= 1):
        return None
    factor, length = round(1 / float(scale)), index.meta["val"].shape[0]
    with torch.utils._python_dispatch._disable_current_modes():
        rounded, exact = torch.tensor([float(scale), 1 / factor], dtype=torch.float32, device="cpu").tolist()
    is_whole = rounded == exact and (offset == scale / 2 or (offset == 0 and rounded * factor >= 1))
    return (
        factor
        if is_whole and statically_known_true(length == factor * size) and sizes.hint(length) <= LONGEST
        else None
    )


def replace_loop(node: Node, served: frozenset[str]) -> None:
    arguments: Any = node.args
    table, indices, grad, *accumulates = arguments
    shape, rank = node.meta["val"].shape, len(indices) - 2
    name = f"upsample_nearest{rank}d_backward"
    if name not in served or not any(accumulates) or not sizes.is_zeros(table) or len(shape) != len(indices):
        return
    if any(indices[:2]) or not all(indices[2:]) or not sizes.is_on_gpu_from(node.meta["val"], 8):
        return
    if rank != 2 and not all(isinstance(size, int) for size in shape):
        return  # aten's shape functions for these would fix the sizes
    factors = [_factor(indices[dim], len(shape) - 1 - dim, shape[dim]) for dim in range(2, len(shape))]
    terms = grad.meta["val"]
    if not all(factors) or terms.dtype != node.meta["val"].dtype or sizes.hint(terms.numel()) < FEWEST_TERMS:
        return
    upsampled = [size * factor for size, factor in zip(shape, [1, 1, *factors], strict=True)]
    if terms.dim() != len(shape) or not all(map(statically_known_true, map(operator.eq, terms.shape, upsampled))):
        return

    # The kernel sums a narrow float in float32 itself.
    result, users = node, list(node.users)
    if grad.target is CONVERT and len(users) == 1 and users[0].target is CONVERT and terms.dtype == torch.float32:
        narrow = grad.args[0]
        if narrow.meta["val"].dtype == users[0].meta["val"].dtype in sizes.FLOATS:
            result, grad = users[0], narrow
    op, graph = getattr(aten, name).default, node.graph
    with grad.meta["val"].fake_mode:
        value = op(grad.meta["val"], upsampled[2:], shape, *map(float, factors))  # type: ignore[arg-type]
    with graph.inserting_before(node):
        lengths = [_length(grad, dim) for dim in range(2, len(shape))]
        replacement = graph.call_function(op, (grad, lengths, table.args[0], *map(float, factors)))  # type: ignore[arg-type]
    replacement.meta = result.meta | {"val": value, "should_fallback": True}
    result.replace_all_uses_with(replacement)
    for unused in dict.fromkeys([result, node]):
        graph.erase_node(unused)


def _length(tensor: Node, dim: int) -> int | Node:
    length = tensor.meta["val"].shape[dim]
    if isinstance(length, int):
        return length
    node = tensor.graph.call_function(aten.sym_size.int, (tensor, dim))
    node.meta["val"] = length
    return node
