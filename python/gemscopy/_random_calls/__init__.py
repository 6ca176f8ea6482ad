"""One generator of random calls for each op. --check, the fuzzer, the never-slower sweep and the tuner share them.

A generator asks a `Draw` for its shapes, layouts and numbers, and returns arguments in which specs stand for tensors.
The kind of draw decides whether those are edge cases and errors, or what programs pass.
"""

from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from . import copying, counted, indexing, rearranging, sums
from .draw import Arguments, Draw, Generator, OverrideDraw, TimedDraw
from .tensors import Spec

__all__ = [
    "NAMED",
    "SERVED",
    "Draw",
    "OverrideDraw",
    "Spec",
    "TimedDraw",
    "describe",
    "function_of",
    "overload_of",
    "timed_call",
]


def _either(usual: Generator, by_mask: Generator, draw: Draw) -> Arguments:
    return (by_mask if draw.chance(0.35) else usual)(draw)


# By overload: the aten ops that the override serves, and the ops of torch.ops.gemscopy.
SERVED: dict[str, Generator] = copying.BOTH | copying.SERVED | rearranging.SERVED | indexing.SERVED | sums.SERVED
SERVED |= counted.SERVED | {name: partial(_either, SERVED[name], other) for name, other in counted.BY_MASK.items()}
NAMED: dict[str, Generator] = {**copying.BOTH, **copying.NAMED}


def overload_of(namespace: Any, name: str) -> Any:
    op, overload = name.split(".")
    return getattr(getattr(namespace, op), overload)


def function_of(name: str, is_boxed: bool = False) -> Any:
    """torch's own functions turn C++ warnings into Python's. torch.ops passes lists boxed."""
    op = name.split(".")[0]
    function = getattr(torch, op, None) or getattr(torch.Tensor, op, None) or getattr(torch._C._nn, op, None)
    # Those two take lists with None in them through torch.ops alone.
    is_boxed = is_boxed or op in ("index", "_index_put_impl_")
    return overload_of(torch.ops.aten, name) if is_boxed or function is None else function


def timed_call(name: str, arguments: Arguments, buffers: list[torch.Tensor]) -> partial[Any]:
    """The call of a served op, on views of these buffers."""
    args, kwargs = tree_map_only(Spec, lambda spec: spec.view(buffers), arguments)
    return partial(function_of(name), *args, **kwargs)


def describe(value: object) -> str:
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        return f"{'host ' * value.is_cpu}{dtype}{list(value.shape)}:{list(value.stride())}"
    if isinstance(value, list):
        return f"{len(value)} like {describe(value[0])}" if len(value) > 6 else f"[{', '.join(map(describe, value))}]"
    return str(value)
