"""Puts `index_add_` and `scatter_add_` in place of Inductor's loops of atomics, where those are slower."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import V, ops
from torch.fx import Graph, Node

from .._compile import SUM_PASSES
from .._optional import optional
from . import sizes

aten = torch.ops.aten
OPS = ["index_add", "scatter_add"]
INDEX_PUTS = [aten.index_put.default, aten._unsafe_index_put.default]
PRODUCTS = [aten.mm.default, aten.bmm.default, aten.addmm.default]
# Beyond these the override holds rows in shared memory, or sorts. Otherwise its atomics are no faster than Inductor's.
FEWEST_STAGED_TERMS, STAGED_ROWS, STAGED_ELEMENTS_PER_INDEX = 2**22, range(192, 8193), 4
LEAST_STAGED_TABLE = {2: 0, 4: 5 * 2**20}  # elements, by the bytes of each
FEWEST_CROWDED_TERMS, LARGEST_CROWDED_TABLE = 2**18, 1024
LEAST_SORTED_BYTES, LEAST_SORTED_ROW_BYTES, FEWEST_SORTED_INDICES = 160 * 2**20, 128, 2**13


def _added_to(table: Any, op: Any, *arguments: Any) -> Any:
    result = lowering.clone(table)
    result.realize()
    V.graph.mark_buffer_mutated(result.get_name())  # or a table of zeros is read as a constant
    lowering.fallback_handler(op, add_to_fallback_set=False)(result, *arguments)
    return result


def _scatter_add(table: Any, dim: int, index: Any, src: Any) -> Any:
    return _added_to(table, aten.scatter_add_.default, dim, index, src)


def _index_add(table: Any, indices: list[Any], values: Any, accumulate: bool) -> Any:
    ((dim, index),) = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    shape, dtype, count = table.get_size(), index.get_dtype(), index.get_numel()

    def wrapped(row: Any) -> Any:
        return ops.where(ops.lt(row, ops.constant(0, dtype)), ops.add(row, ops.index_expr(shape[dim], dtype)), row)

    values = lowering.expand(values, [*shape[:dim], *index.get_size(), *shape[dim + 1 :]])
    values = lowering.view(values, [*shape[:dim], count, *shape[dim + 1 :]])
    rows = lowering.view(lowering.make_pointwise(wrapped)(index), [count])
    return _added_to(table, aten.index_add_.default, dim, rows, values)


def _is_in_memory(node: Any) -> bool:
    while getattr(node.target, "is_view", False):
        node = node.args[0]
    return bool(node.op == "placeholder" or node.target in PRODUCTS)


def _pays(table: Node, dim: int, count: int, terms: int, values: Node, index_is_shared: bool) -> bool:
    """With `count` indices along `dim`. A lost fusion costs more than sorting gains, but less than staging does."""
    value = table.meta["val"]
    size = sizes.hint(value.shape[dim])
    if count < size and not sizes.is_zeros(table):
        return False  # Inductor may add in place, where we copy the table
    if dim % value.dim() == value.dim() - 1:
        if sizes.hint(value.numel()) <= LARGEST_CROWDED_TABLE:
            return terms >= FEWEST_CROWDED_TERMS
        fits = size in STAGED_ROWS and STAGED_ELEMENTS_PER_INDEX * count >= size
        return fits and terms >= FEWEST_STAGED_TERMS and terms // count * size >= LEAST_STAGED_TABLE[value.itemsize]
    has_rows = index_is_shared and sizes.hint(value.shape[-1]) * value.itemsize >= LEAST_SORTED_ROW_BYTES
    is_large = terms * value.itemsize >= LEAST_SORTED_BYTES and count >= FEWEST_SORTED_INDICES
    return has_rows and is_large and _is_in_memory(values)


def _replacement(node: Node, served: frozenset[str]) -> Callable[..., Any] | None:
    arguments: Any = node.args
    lower: Callable[..., Any]
    if node.target is aten.scatter_add.default and "scatter_add" in served:
        table, dim, index, values = arguments
        key, lower = index.meta["val"], _scatter_add
        if key.dim() == 0 or table.meta["val"].dim() == 0:
            return None
        count, terms = key.shape[dim], key.numel()
        is_shared = sum(sizes.hint(stride) != 0 for stride in key.stride()) == 1
    elif node.target in INDEX_PUTS and "index_add" in served and any(arguments[3:]):
        table, indices, values, _ = arguments
        keys = [(dim, index.meta["val"]) for dim, index in enumerate(indices) if index is not None]
        dim, key = keys[0]
        if len(keys) > 1 or key.dtype not in (torch.int32, torch.int64) or key.device != node.meta["val"].device:
            return None
        shape, count, lower, is_shared = node.meta["val"].shape, key.numel(), _index_add, True
        terms = math.prod((*shape[:dim], count, *shape[dim + 1 :]))  # torch.Size.numel would fix a symbolic size
    else:
        return None
    result, source = node.meta["val"], values.meta["val"]
    is_plain = result.dtype == source.dtype in sizes.FLOATS and result.device == source.device and not node.kwargs
    if not (is_plain and sizes.is_on_gpu_from(result, 9)):
        return None
    return lower if _pays(table, dim, sizes.hint(count), sizes.hint(terms), values, is_shared) else None


def _lowering_function(replacement: Callable[..., Any], original: Any) -> Callable[..., Any]:
    def gemscopy_sum(*arguments: Any) -> Any:
        with optional(SUM_PASSES):
            return replacement(*arguments)
        return lowering.lowerings[original](*arguments)

    gemscopy_sum._inductor_lowering_function = True  # type: ignore[attr-defined]
    # With this, torch 2.16 finds the result's shape again after a later pass has changed an input.
    gemscopy_sum._inductor_lowering_output_metadata_fn = original  # type: ignore[attr-defined]
    return gemscopy_sum


def replace_loops(graph: Graph, served: frozenset[str]) -> None:
    for node in list(graph.nodes) if served else ():
        if replacement := _replacement(node, served):
            with graph.inserting_before(node):
                lowered = graph.call_function(_lowering_function(replacement, node.target), node.args)
            node.replace_all_uses_with(lowered, propagate_meta=True)
            graph.erase_node(node)
