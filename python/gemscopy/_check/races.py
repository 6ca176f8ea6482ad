"""Finds the calls on which aten races, and so is no oracle. It lists elements, and shares nothing with the library."""

import itertools
import math

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from .._random_calls import Spec, indexing, sums
from .._random_calls.draw import Arguments
from .._random_calls.tensors import Layout
from .atens_split import SPLIT_OUT


def _places(layout: Layout) -> Tensor:
    return layout.view(torch.arange(layout.end)).flatten()


def races_in_aten(name: str, arguments: Arguments, tensors_after: list[Tensor]) -> bool:
    """Whether the call writes an element that it reads or writes elsewhere."""
    args, kwargs = arguments
    written = tree_leaves(kwargs.get("out", args[0] if name.split(".")[0].endswith("_") else []))
    read = [spec for spec in tree_leaves(args[0 if "out" in kwargs else 1 :]) if isinstance(spec, Spec)]
    specs = [spec for spec in tree_leaves(arguments) if isinstance(spec, Spec)]
    resized = [spec for spec, after in zip(specs, tensors_after, strict=False) if after.shape != spec.layout.shape]
    if (name in indexing.SERVED or name in sums.ATOMIC or name.startswith("tri")) and any(
        len(_places(dst.layout).unique()) < math.prod(dst.layout.shape) for dst in written if 0 in dst.layout.stride
    ):
        return True
    if len({spec.buffer for spec in specs}) == len(specs):
        return False
    for (i, dst), (j, other) in itertools.product(enumerate(written), enumerate(read + written)):
        is_own_source = i == j and name != SPLIT_OUT and dst.layout.stride == other.layout.stride
        is_in_place = is_own_source and dst.layout.offset == other.layout.offset and "out" in kwargs
        if dst.buffer != other.buffer or j == len(read) + i or (is_own_source and dst.layout == other.layout):
            continue
        may_move = dst in resized or ("out" in kwargs and math.prod(dst.layout.shape) == 0)
        if may_move or (not is_in_place and torch.isin(_places(dst.layout), _places(other.layout)).any()):
            return True
    return False
