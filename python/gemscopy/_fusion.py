"""When a named op in Inductor's graph should become part of its neighbours' loop, and when that keeps its bits."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

aten, prims, named = torch.ops.aten, torch.ops.prims, torch.ops.gemscopy
NARROW_FLOATS = (torch.float16, torch.bfloat16)
FLOATS = (*NARROW_FLOATS, torch.float32)
INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
SCATTERS = (aten.slice_scatter, aten.select_scatter)
# Inductor computes these in a loop that can take ours in, though they have no tag that says so.
UNTAGGED = (prims.convert_element_type, aten.full, aten.copy, aten.copy_, *SCATTERS)
# Pointwise ops and reductions that hand on a NaN's payload, or look at its sign.
BIT_KEEPING = [
    "abs",
    "amax",
    "amin",
    "clamp",
    "clamp_max",
    "clamp_min",
    "clone",
    "copysign",
    "fmax",
    "fmin",
    "hardtanh",
    "leaky_relu",
    "masked_fill",
    "max",
    "maximum",
    "min",
    "minimum",
    "neg",
    "positive",
    "relu",
    "signbit",
    "threshold",
    "where",
]


def _packet(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", None)


def _tensors(node: Node) -> list[torch.Tensor]:
    return [one for one in torch.utils._pytree.tree_leaves(node.meta.get("val")) if isinstance(one, torch.Tensor)]


def _is_view(node: Node) -> bool:
    return (
        getattr(node.target, "is_view", False)
        or _packet(node) in (aten.reshape, aten._unsafe_view)
        or node.target is operator.getitem
    )


def _moves_only(node: Node) -> bool:
    return _is_view(node) or getattr(node.target, "namespace", None) == "gemscopy"


def _sources(node: Node) -> list[Node]:
    """The first argument of `copy`, and any of `zero` and `fill`, gives only a shape."""
    inputs = [one for one in node.all_input_nodes if _tensors(one)]
    return {named.copy: inputs[-1:], named.zero: [], named.fill: []}.get(_packet(node), inputs)


def _users(node: Node) -> list[Node]:
    return [user for user in node.users if _tensors(user) or user.op == "output" or "sym_" not in str(user.target)]


def _reach(nodes: list[Node], step: Callable[[Node], list[Node]]) -> Iterator[Node]:
    """These nodes, and those in one direction from them that lie behind nothing but views and our own ops."""
    seen, waiting = set(), list(nodes)
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting += step(node) if _moves_only(node) else []


def _is_loop(node: Node, tags: tuple[torch.Tag, ...] = (torch.Tag.pointwise, torch.Tag.reduction)) -> bool:
    return _packet(node) in UNTAGGED or any(tag in getattr(node.target, "tags", ()) for tag in tags)


def has_neighbour_to_fuse(node: Node) -> bool:
    producers, users = _reach(_sources(node), _sources), _reach(_users(node), _users)
    return any(_is_loop(one, (torch.Tag.pointwise,)) for one in producers) or any(map(_is_loop, users))


def is_computed_in_graph(source: Node) -> bool:
    """Whether these may be floats that Inductor has not rounded yet."""
    while _is_view(source):
        source = source.all_input_nodes[0]
    return source.op == "call_function" and any(tensor.is_floating_point() for tensor in _tensors(source))


def _is_widened(dtype: torch.dtype) -> bool:
    """Inductor holds these in a float32 or in one bit, so a load and a store may change their bits."""
    return dtype == torch.bool or (dtype.is_floating_point and dtype.itemsize < 4)


def _only_numbers_count(nodes: Iterable[Node]) -> bool:
    """Whether all but the moves among these are arithmetic, which promises nothing of a NaN's bits."""

    def counts_only_numbers(node: Node) -> bool:
        if _packet(node) is named.fill:
            return constant_of(node) is not None
        if _moves_only(node):
            return node.target is not aten.view.dtype
        if _packet(node) is prims.convert_element_type:
            return True
        return _is_loop(node) and _packet(node) not in UNTAGGED and _packet(node).__name__ not in BIT_KEEPING

    return all(map(counts_only_numbers, nodes))


def _keeps_bits(node: Node) -> bool:
    """Of a source that is not cast. They can change if it is widened, or has to be rounded as a store would."""
    dtype, users = _tensors(node)[0].dtype, list(_reach(_users(node), _users))
    for view in (*users, *_reach(_sources(node), _sources)):
        sides = (view, *view.all_input_nodes) if view.target is aten.view.dtype else ()
        if any(_is_widened(tensor.dtype) for side in sides for tensor in _tensors(side)):
            return False
    if _only_numbers_count(users):
        return True
    # A loop that takes our result would widen it too.
    is_widened_anyway = _packet(node) is not named.cat and all(_moves_only(user) or _is_loop(user) for user in users)
    for source in _sources(node):
        is_rounded = dtype.is_floating_point and is_computed_in_graph(source)
        may_change = _tensors(source)[0].dtype == dtype and (
            is_rounded or (_is_widened(dtype) and not is_widened_anyway)
        )
        if may_change and not _only_numbers_count(_reach([source], _sources)):
            return False
    return True


def _leaves_of_writes(node: Node, step: Callable[[Node], list[Node]]) -> Iterator[Node]:
    """As `_reach` from the node's neighbours, and also through aten's writes to views."""
    seen, waiting = {node}, [node]
    while waiting:
        for other in _reach(step(waiting.pop()), step):
            if _packet(other) not in (aten.copy, *SCATTERS):
                yield other
            elif other not in seen:
                seen.add(other)
                waiting.append(other)


def lossy_scatters(node: Node) -> list[Node]:
    """Under functionalization, an op that writes a view is followed by aten's ops, which put its result into the base.

    These are those of them whose loops would change a bit that the program can see.
    """
    scatters, waiting = [], [node] if _tensors(node)[0].dtype in NARROW_FLOATS else []
    while waiting:
        written = waiting.pop()
        for user in written.users:
            is_write = _packet(user) in (aten.copy, *SCATTERS) and user.args[1] is written
            waiting += [user] if is_write or _is_view(user) else []
            scatters += [user] if is_write and _packet(user) in SCATTERS else []

    def has_raw_bits(scatter: Node) -> bool:
        blanks = aten.empty, aten.empty_strided, aten.full
        return not _only_numbers_count(
            one for one in _leaves_of_writes(scatter, _sources) if _packet(one) not in blanks
        )

    return [one for one in scatters if has_raw_bits(one) and not _only_numbers_count(_leaves_of_writes(one, _users))]


def constant_of(node: Node) -> Any:
    """A fill's element, with aten's rounding. None if aten refuses it, or a compiler may not keep its bits."""
    value, dtype = node.args[1] if _packet(node) is named.fill else 0, _tensors(node)[0].dtype
    try:
        with torch.utils._python_dispatch._disable_current_modes():
            element: Any = torch.full((2,), value, dtype=dtype, device="cpu")[0].item()  # type: ignore[arg-type]
    except (RuntimeError, TypeError):  # or it is symbolic
        return None
    if not dtype.is_floating_point or abs(element) >= torch.finfo(dtype).smallest_normal:
        return element
    return element if element == 0 and math.copysign(1, element) > 0 else None


def _casts_as_we_do(src: torch.dtype, dst: torch.dtype) -> bool:
    if src in INTEGERS:
        return dst in (*INTEGERS, torch.float32, torch.float64) or (dst in FLOATS and src.itemsize == 1)
    return {src, dst} <= set(FLOATS) or {src, dst} <= {torch.float32, torch.float64}


def _is_dense(tensor: torch.Tensor) -> bool:
    return bool(torch._prims_common.is_non_overlapping_and_dense_or_false(tensor))


def can_fuse(node: Node) -> bool:
    """Inductor has no loop over several devices or an unknown size, and `copy` promises its input's gaps."""
    if _packet(node) is not named.split_with_sizes_copy and not all(map(_tensors, node.all_input_nodes)):
        return False
    tensors = [tensor for one in (node, *node.all_input_nodes) for tensor in _tensors(one)]
    result = tensors[0]
    return (
        len({tensor.device for tensor in tensors}) == 1
        and not free_unbacked_symbols(tensors)
        and all(_casts_as_we_do(tensor.dtype, result.dtype) for tensor in tensors)
        and not (_packet(node) is named.copy and not _is_dense(result))
        and not (_packet(node) is named.cat and any(tensor.dim() != result.dim() for tensor in tensors))
        and not (_packet(node) in (named.zero, named.fill) and constant_of(node) is None)
        and _keeps_bits(node)
    )
