"""Makes a call on fresh copies of its tensors, and records all that a caller could see of it."""

import contextlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.dlpack import from_dlpack

from .._random_calls import Spec
from .._random_calls.draw import Arguments

Block = Callable[[], contextlib.AbstractContextManager[Any]]

# What the tensors are made under, what the call is made under, and whether floats require a gradient.
plain: Block = contextlib.nullcontext
MODES: dict[str, tuple[Block, Block, bool]] = {
    "plain": (plain, plain, False),
    "grad": (plain, plain, True),
    "no_grad": (plain, torch.no_grad, True),
    "inference": (torch.inference_mode, torch.inference_mode, False),
    "inference call": (plain, torch.inference_mode, False),
    "inference tensors": (torch.inference_mode, plain, False),
    "below autograd": (plain, torch._C._AutoDispatchBelowAutograd, False),
}
# Of each tensor's facts.
TENSOR_FACTS = (
    "dtype, device, shape, strides and offset",
    "storage's bytes, conj bit and neg bit",
    "version",
    "requires_grad and place among the arguments",
)


@dataclass
class Outcome:
    facts: dict[str, Any]  # must be equal
    tensors: list[Tensor]
    memory: list[Tensor]  # byte tensors that hold all that the call could write
    peak_bytes: int


@dataclass
class SideEffects:
    warnings: list[tuple[type, str]] = field(default_factory=list)  # among them one for each wait for the GPU
    peak_bytes: int = 0


def storage_bytes(tensor: Tensor) -> Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def copy_of(buffer: Tensor, home: str | None) -> Tensor:
    device = "cpu" if home in ("host", "pinned") else buffer.device
    data = torch.empty(buffer.nbytes, dtype=torch.uint8, device=device, pin_memory=home == "pinned" and buffer.is_cuda)
    if buffer.numel() == 0:
        return data.new_empty(0, dtype=buffer.dtype)
    data.copy_(buffer.view(torch.uint8))
    return (from_dlpack(data) if home == "foreign" else data).view(buffer.dtype)


def _facts_of(tensor: Tensor, places: Mapping[int, int]) -> tuple[Any, ...]:
    return (
        (tensor.dtype, tensor.device, tensor.shape, tensor.stride(), tensor.storage_offset()),
        (tensor.untyped_storage().nbytes(), tensor.is_conj(), tensor.is_neg()),
        None if tensor.is_inference() else tensor._version,
        (tensor.requires_grad, places.get(id(tensor))),
    )


def _requested_bytes() -> Any:
    return torch.cuda.memory_stats_as_nested_dict()["requested_bytes"]["all"]


@contextlib.contextmanager
def watched(device: str) -> Iterator[SideEffects]:
    seen = SideEffects()
    with warnings.catch_warnings(record=True) as caught:
        if device == "cuda":
            warnings.simplefilter("ignore")  # the first call says that this mode is a prototype
            torch.cuda.set_sync_debug_mode("warn")
            torch.cuda.reset_peak_memory_stats()
            before = _requested_bytes()["current"]
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", ".* support is experimental")  # from each allocation, temporaries included
        torch.set_warn_always(True)
        try:
            yield seen
        finally:
            torch.set_warn_always(False)
            seen.warnings = [(warning.category, str(warning.message)) for warning in caught]
            if device == "cuda":
                seen.peak_bytes = _requested_bytes()["peak"] - before
                torch.cuda.set_sync_debug_mode("default")


def attempt(
    function: Callable[..., object],
    arguments: Arguments,
    buffers: list[Tensor],
    homes: Mapping[int, str],
    mode: str,
    device: str,
    switch: Block,
) -> Outcome:
    making, calling, requires_grad = MODES[mode]

    def tensor_of(spec: Spec) -> Tensor:
        view = spec.view(buffers)
        has_gradient = requires_grad and view.dtype in (torch.float32, torch.bfloat16)
        return view.detach().requires_grad_() if has_gradient else view

    with making():
        buffers = [copy_of(buffer, homes.get(i)) for i, buffer in enumerate(buffers)]
        args, kwargs = tree_map_only(Spec, tensor_of, arguments)
    error = results = None
    with calling(), switch(), watched(device) as seen:
        try:
            results = function(*args, **kwargs)
        except torch.OutOfMemoryError:  # which says more of the GPU's other users than of the call
            raise
        except (RuntimeError, IndexError, TypeError, ValueError) as raised:
            error = type(raised), str(raised)
    given, made = ([t for t in tree_leaves(tree) if isinstance(t, Tensor)] for tree in ((args, kwargs), results))
    places = {id(tensor): place for place, tensor in enumerate(given)}
    facts = {"error": error, "warnings": seen.warnings, "tensors": [_facts_of(t, places) for t in given + made]}
    memory = [storage_bytes(tensor) for tensor in buffers + made]
    if error:  # aten may have grown a storage and not written it
        memory = [data[: buffer.nbytes] for data, buffer in zip(memory, buffers, strict=True)]
    return Outcome(facts, given + made, memory, seen.peak_bytes)
