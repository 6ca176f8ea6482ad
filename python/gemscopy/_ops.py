"""The typed functions.

Each first tries the native module, which takes plain tensors and numbers and declines the rest. What it
declines is checked here and goes to `torch.ops`, which yields to `__torch_function__` and to Dynamo.
"""

from collections.abc import Sequence
from typing import Any, overload

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from . import _arguments as checked
from . import _native
from ._native import module as fast
from ._optional import optional

__all__ = [
    "as_strided_copy",
    "cat",
    "clone",
    "copy_",
    "fill_",
    "foreach_copy_",
    "lift_fresh_copy",
    "split_with_sizes_copy",
    "stack",
    "zero",
    "zero_",
]

Number = bool | int | float | complex

_TRACING_TENSORS: tuple[type, ...] = ()
with optional("the tracing of named ops on fake tensors"):
    from torch._subclasses.fake_tensor import FakeTensor
    from torch._subclasses.functional_tensor import FunctionalTensor

    _TRACING_TENSORS = FakeTensor, FunctionalTensor


def _knows_only_aten(value: object) -> bool:
    """Whether this is a subclass, such as DTensor, that implements ops itself."""
    kind = type(value)
    if not issubclass(kind, Tensor) or issubclass(kind, _TRACING_TENSORS):
        return False
    return kind.__torch_dispatch__ is not Tensor.__torch_dispatch__


def _ops(*operands: object) -> Any:
    """The namespace that serves these operands."""
    if _native.failure is None and not any(_knows_only_aten(operand) for operand in operands):
        return torch.ops.gemscopy
    if not is_dynamo_compiling():
        _native.unserved["subclass" if _native.failure is None else _native.REASON] += 1
    return torch.ops.aten


def _call(name: str, operands: Sequence[object], *arguments: object, out: Tensor | None = None) -> Any:
    if out is None:
        return getattr(_ops(*operands), name).default(*arguments)
    op = getattr(_ops(*operands, checked.tensor("out", out)), name)
    if is_dynamo_compiling() and not out.is_contiguous():  # Dynamo refuses such an `out`
        result = op.default(*arguments)
        if (result.shape, result.dtype, result.device) == (out.shape, out.dtype, out.device):
            return out.copy_(result)
    return op.out(*arguments, out=out)


def copy_(dst: Tensor, src: Tensor | Number, non_blocking: bool = False) -> Tensor:
    """Copies `src` into `dst`, broadcasting and casting as `Tensor.copy_` does, and returns `dst`."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.copy_(dst, src, non_blocking)
    if result is NotImplemented:
        operands = checked.tensor("dst", dst), checked.source(src)
        if operands[1] is not src:  # a number, which the native module takes once it is a tensor
            return copy_(*operands, non_blocking)
        result = _call("copy_", operands, *operands, checked.boolean("non_blocking", non_blocking))
    return result


def as_strided_copy(
    input: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """A contiguous copy of `input.as_strided(size, stride, storage_offset)`."""
    result: Tensor = (
        NotImplemented if is_dynamo_compiling() else fast.as_strided_copy(input, size, stride, storage_offset, out)
    )
    if result is NotImplemented:
        offset = None if storage_offset is None else checked.integer("storage_offset", storage_offset)
        view = checked.integers("size", size), checked.integers("stride", stride), offset
        result = _call("as_strided_copy", [input], checked.tensor("input", input), *view, out=out)
    return result


def lift_fresh_copy(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A contiguous copy of `input`."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.lift_fresh_copy(input, out)
    if result is NotImplemented:
        result = _call("lift_fresh_copy", [input], checked.tensor("input", input), out=out)
    return result


def clone(input: Tensor, *, memory_format: torch.memory_format | None = None) -> Tensor:
    """A copy of `input`, laid out as `torch.clone` would."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.clone(input, memory_format)
    if result is NotImplemented:
        op = _ops(checked.tensor("input", input)).clone.default
        result = op(input, memory_format=checked.memory_format(memory_format))
    return result


def zero(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Zeros shaped like `input`, which is left as it is."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.zero(input, out)
    if result is NotImplemented:
        result = _call("zero", [input], checked.tensor("input", input), out=out)
    return result


def zero_(input: Tensor) -> Tensor:
    """Sets every element of `input` to zero, and returns it."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.zero_(input)
    if result is NotImplemented:
        result = _call("zero_", [input], checked.tensor("input", input))
    return result


def fill_(input: Tensor, value: Number) -> Tensor:
    """Sets every element of `input` to `value`, which its dtype must be able to hold, and returns it."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.fill_(input, value)
    if result is NotImplemented:
        result = _ops(checked.tensor("input", input)).fill_.Scalar(input, checked.number("value", value))
    return result


@overload
def split_with_sizes_copy(
    input: Tensor, split_sizes: Sequence[int] | Tensor, dim: int = 0, *, out: None = None
) -> tuple[Tensor, ...]: ...
@overload
def split_with_sizes_copy(
    input: Tensor, split_sizes: Sequence[int] | Tensor, dim: int = 0, *, out: Sequence[Tensor]
) -> None: ...
def split_with_sizes_copy(
    input: Tensor, split_sizes: Sequence[int] | Tensor, dim: int = 0, *, out: Sequence[Tensor] | None = None
) -> tuple[Tensor, ...] | None:
    """Contiguous copies of the pieces of `input.split(split_sizes, dim)`. With `out`, returns None."""
    result: tuple[Tensor, ...] | None = (
        NotImplemented if is_dynamo_compiling() else fast.split_with_sizes_copy(input, split_sizes, dim, out)
    )
    if result is not NotImplemented:
        return result
    arguments = checked.tensor("input", input), checked.split_sizes(split_sizes), checked.integer("dim", dim)
    if out is None:
        pieces = _ops(input).split_with_sizes_copy.default(*arguments)
        return tuple(pieces[i] for i in range(len(arguments[1])))
    out = checked.tensors("out", out)
    _ops(input, *out).split_with_sizes_copy.out(*arguments, out=out)
    return None


def cat(tensors: Sequence[Tensor], dim: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Joins `tensors` along `dim`, as `torch.cat` does."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.cat(tensors, dim, out)
    if result is NotImplemented:
        operands = checked.tensors("tensors", tensors)
        result = _call("cat", operands, operands, checked.integer("dim", dim), out=out)
    return result


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Joins `tensors` along a new dimension `dim`, as `torch.stack` does."""
    result: Tensor = NotImplemented if is_dynamo_compiling() else fast.stack(tensors, dim)
    if result is NotImplemented:
        operands = checked.tensors("tensors", tensors)
        result = _call("stack", operands, operands, checked.integer("dim", dim))
    return result


def foreach_copy_(dsts: Sequence[Tensor], srcs: Sequence[Tensor], non_blocking: bool = False) -> None:
    """Copies each of `srcs` into its partner in `dsts`, as if in order, in few launches."""
    if is_dynamo_compiling() or fast.foreach_copy_(dsts, srcs, non_blocking) is NotImplemented:
        dsts, srcs = checked.tensors("dsts", dsts), checked.tensors("srcs", srcs)
        _call("_foreach_copy_", [*dsts, *srcs], dsts, srcs, checked.boolean("non_blocking", non_blocking))


def _register_with_torchscript() -> None:
    """TorchScript cannot compile these bodies, so a scripted call becomes the op itself."""
    from torch.jit._builtins import _register_builtin

    namespace = "gemscopy" if _native.failure is None else "aten"
    for name in __all__:
        _register_builtin(globals()[name], f"{namespace}::{'_' if name.startswith('foreach_') else ''}{name}")


with optional("the scripting of gemscopy's functions"):
    _register_with_torchscript()
