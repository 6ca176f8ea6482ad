"""PyTorch's copy ops at the speed of GPU memory. Importing this also registers `torch.ops.gemscopy`."""

from ._inspect import explain, stats
from ._ops import (
    as_strided_copy,
    cat,
    clone,
    copy_,
    fill_,
    foreach_copy_,
    lift_fresh_copy,
    split_with_sizes_copy,
    stack,
    zero,
    zero_,
)
from ._override import disable, enable, is_enabled, override

__all__ = [
    "as_strided_copy",
    "cat",
    "clone",
    "copy_",
    "disable",
    "enable",
    "explain",
    "fill_",
    "foreach_copy_",
    "is_enabled",
    "lift_fresh_copy",
    "override",
    "split_with_sizes_copy",
    "stack",
    "stats",
    "zero",
    "zero_",
]
