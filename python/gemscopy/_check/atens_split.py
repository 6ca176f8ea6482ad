"""Works around the faults of aten's fused CUDA kernel for a split with out=, so that it can be the oracle.

It takes every dense tensor for a contiguous one, and then writes out of bounds. It divides by zero on an empty input,
and its grid is too tall for some others.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .._random_calls.draw import Arguments, Draw
from .._random_calls.tensors import OPAQUE, Layout

SPLIT_OUT = "split_with_sizes_copy.out"


def is_refused_launch(error: Exception) -> bool:
    """The driver refuses a grid that is too large, and the context lives on."""
    return getattr(error, "error_code", None) in (1, 9)


def is_dense(tensor: Tensor) -> bool:
    return bool(torch.ops.aten.is_non_overlapping_and_dense(tensor))


def is_misread(source: Tensor, outs: list[Tensor]) -> bool:
    is_plain = source.stride() == Layout.dense(source.shape).stride and all(out.is_contiguous() for out in outs)
    return not is_plain and is_dense(source) and all(map(is_dense, outs))


def is_unsafe_to_run(draw: Draw, arguments: Arguments, mode: str) -> bool:
    """Whether the override might leave the call to aten, and aten go wrong."""
    (source, _, _), options = arguments
    specs = [source, *options["out"]]
    tensors = [torch.empty_strided(spec.layout.shape, spec.layout.stride, device="meta") for spec in specs]
    shares = len({spec.buffer for spec in specs}) < len(specs)
    is_odd = shares or draw.oddness > 0 or draw.usual_dtype in OPAQUE or mode == "inference tensors"
    return tensors[0].numel() == 0 or (is_odd and is_misread(tensors[0], tensors[1:])) or bool(source.is_lazy)


def mended(split: Callable[..., object]) -> Callable[..., None]:
    """aten's own checks and version bumps, with the right values."""

    def call(source: Tensor, sizes: list[int], dim: int, out: list[Tensor]) -> None:
        is_wrong = is_misread(source, out)
        compact = (
            torch.empty_like(source.data, memory_format=torch.contiguous_format).copy_(source.data)
            if is_wrong
            else source
        )
        try:
            split(compact, sizes, dim, out=out)
        except torch.AcceleratorError as error:
            if not is_refused_launch(error):
                raise
            is_wrong = True
        for target, piece in zip(out, source.data.split_with_sizes(sizes, dim), strict=True) if is_wrong else ():
            target.data.copy_(piece)

    return call
