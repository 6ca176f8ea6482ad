"""How aten's sums are made fit to compare bit for bit. The generators of their calls do the rest."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from .._random_calls import Spec, sums
from .._random_calls.draw import Arguments
from .outcome import Outcome

SCRATCH_BYTES_PER_INDEX = 32


def in_fixed_order(function: Callable[..., object]) -> Callable[..., object]:
    """For a small table, aten's gradient of an embedding otherwise adds its last step by atomics."""

    def call(*arguments: Any) -> object:
        fills = torch._C._get_deterministic_fill_uninitialized_memory()
        torch._C._set_deterministic_fill_uninitialized_memory(False)  # which would bump the result's version
        torch._C._set_deterministic_algorithms(True)
        try:
            return function(*arguments)
        finally:
            torch._C._set_deterministic_algorithms(False)
            torch._C._set_deterministic_fill_uninitialized_memory(fills)

    return call


def is_sum(name: str, arguments: Arguments) -> bool:
    return any(arguments[0][3:4]) if name == "_index_put_impl_.default" else name in sums.SERVED


def is_misplaced(name: str, arguments: Arguments) -> bool:
    """Whether aten's index_put_ would add out of place, or out of bounds.

    For the step between outer slices it takes the stride of the dimension before the indices, though its size may be 1.
    """
    if name != "_index_put_impl_.default" or not is_sum(name, arguments):
        return False
    table, indices = arguments[0][:2]
    first = next((dim for dim, index in enumerate(indices) if index is not None), 0)
    view = torch.empty_strided(table.layout.shape, table.layout.stride, device="meta")
    return 0 < first <= view.dim() and view.is_contiguous() and view.stride(first - 1) != view.shape[first:].numel()


def scratch_bytes(name: str, arguments: Arguments) -> int:
    """What a sum may take beyond aten's GPU memory."""
    if name not in sums.INDEXED or not is_sum(name, arguments):
        return 0
    indices = [spec for spec in tree_leaves(arguments[0][2 if name in sums.ATOMIC else 1]) if isinstance(spec, Spec)]
    return SCRATCH_BYTES_PER_INDEX * max(torch.Size(spec.shape).numel() for spec in indices)


def unify_sums(name: str, buffer_dtypes: list[torch.dtype], ours: Outcome, theirs: Outcome) -> None:
    """Any NaN will do. And aten's atomics add 0 to the neighbour of a 2-byte float, which turns a -0 into 0."""
    dtypes = [*buffer_dtypes, ours.tensors[-1].dtype]
    for dtype, *sides in zip(dtypes, ours.memory, theirs.memory, strict=False):
        if dtype in sums.FLOATS and len(sides[0]) == len(sides[1]) != 0:
            a, b = (side.view(dtype) for side in sides)
            are_alike = a.isnan() & b.isnan()
            if name in sums.ATOMIC and dtype.itemsize == 2:
                are_alike |= a == b
            a.masked_fill_(are_alike, 0)
            b.masked_fill_(are_alike, 0)
