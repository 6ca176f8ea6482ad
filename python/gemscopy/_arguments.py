"""Checks of argument types, whose faults the dispatcher reports badly. Plain valid calls never get here."""

import numbers
import operator
import reprlib
from typing import Any, NoReturn

import torch
from torch import Tensor

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


def refuse(name: str, expected: str, value: object) -> NoReturn:
    shown = f"a {value.dtype} tensor of size {list(value.shape)}" if isinstance(value, Tensor) else reprlib.repr(value)
    raise TypeError(f"gemscopy: {name} must be {expected}, but got {shown} ({type(value).__name__})")


def _is_proxy(value: object) -> bool:
    """Whether this is a stand-in, such as torch.fx's, that will take the call over."""
    return not isinstance(value, Tensor) and hasattr(type(value), "__torch_function__")


def tensor(name: str, value: Any) -> Any:
    if not isinstance(value, Tensor) and not _is_proxy(value):
        refuse(name, "a tensor", value)
    return value


def tensors(name: str, values: Any) -> list[Any]:
    if not isinstance(values, (list, tuple)):
        refuse(name, "a list or tuple of tensors", values)
    return [tensor(f"{name}[{i}]", value) for i, value in enumerate(values)]


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        refuse(name, "True or False", value)
    return value


def integer(name: str, value: Any) -> Any:
    if isinstance(value, bool):
        refuse(name, "an integer", value)
    if isinstance(value, (int, torch.SymInt)) or _is_proxy(value):
        return value
    try:
        return operator.index(value)
    except TypeError:
        refuse(name, "an integer", value)


def integers(name: str, values: Any) -> Any:
    if _is_proxy(values):
        return values
    if not isinstance(values, (list, tuple)):
        refuse(name, "a list or tuple of integers", values)
    return [integer(f"{name}[{i}]", value) for i, value in enumerate(values)]


def split_sizes(values: Any) -> Any:
    if not isinstance(values, Tensor):
        return integers("split_sizes", values)
    if values.dim() != 1 or values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
        refuse("split_sizes", "integers, or a 1-D tensor of them", values)
    return values.tolist()


def memory_format(value: Any) -> Any:
    if value is not None and not isinstance(value, torch.memory_format):
        refuse("memory_format", "a torch.memory_format", value)
    return value


def number(name: str, value: Any, expected: str = "a number") -> Any:
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OverflowError(f"gemscopy: {name} must fit in 64 bits, but got {value}")
    if isinstance(value, (int, float, complex, *_SYMBOLIC)) or _is_proxy(value):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, numbers.Complex):
        return complex(value)
    refuse(name, expected, value)


def source(value: Any) -> Any:
    """As in `Tensor.copy_`, a number is a 0-dim CPU tensor, so it is cast with no range check."""
    if isinstance(value, Tensor) or _is_proxy(value):
        return value
    value = number("src", value, "a tensor or a number")
    if isinstance(value, (bool, torch.SymBool)):
        dtype = torch.bool
    elif isinstance(value, (int, torch.SymInt)):
        dtype = torch.int64 if value < 2**63 else torch.uint64
    else:
        dtype = torch.complex128 if isinstance(value, complex) else torch.float64
    return torch.full((), value, dtype=dtype, device="cpu")
