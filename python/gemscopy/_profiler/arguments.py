"""A call's arguments, without their memory: enough to tell calls apart, and to make one again on scratch tensors."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

ALIGNMENT = 256  # bytes, beyond which no kernel cares
SAMPLE_BLOCKS = 32


@dataclass(frozen=True, slots=True)
class View:
    shape: tuple[int, ...]
    stride: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    is_pinned: bool
    misalignment: int
    storage: int = field(compare=False)
    offset: int = field(compare=False)  # in bytes

    @classmethod
    def of(cls, tensor: Tensor) -> "View":
        offset = int(tensor.storage_offset()) * tensor.itemsize
        is_pinned = tensor.is_cpu and torch.cuda.is_initialized() and tensor.is_pinned()
        layout = tuple(tensor.shape), tensor.stride(), tensor.dtype, tensor.device
        return cls(*layout, is_pinned, offset % 32, tensor.untyped_storage()._cdata, offset)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def end(self) -> int:
        last = sum((size - 1) * stride for size, stride in zip(self.shape, self.stride, strict=True))
        return self.offset + ((last + 1) * self.dtype.itemsize if self.nbytes else 0)

    def __repr__(self) -> str:
        return f"{str(self.dtype).removeprefix('torch.')}{list(self.shape)}"


def outline(value: Any) -> Any:
    if isinstance(value, Tensor):
        return View.of(value)
    return tuple(map(outline, value)) if isinstance(value, list) else value


def leaves(value: Any, kind: type) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves(item, kind)


def _distinct(tensor: Tensor) -> Tensor:
    shape = [min(size, 1) if stride == 0 else size for size, stride in zip(tensor.shape, tensor.stride(), strict=True)]
    return tensor.as_strided(shape, tensor.stride())


def take_sample(tensor: Tensor, most: int) -> Tensor:
    """All of an index's or a mask's elements, or runs from all over it. It goes to the host without a wait."""
    flat = _distinct(tensor).reshape(1, -1)
    if flat.numel() > most:
        flat = flat[0, : flat.numel() // SAMPLE_BLOCKS * SAMPLE_BLOCKS].view(SAMPLE_BLOCKS, -1)[
            :, : most // SAMPLE_BLOCKS
        ]
    return flat.to("cpu", non_blocking=True, copy=True)


def spread_sample(sample: Tensor, tensor: Tensor) -> None:
    distinct = _distinct(tensor)
    if count := distinct.numel():
        runs = sample.to(tensor.device).repeat(1, -(-count // sample.numel()))[:, : -(-count // len(sample))]
        distinct.copy_(runs.reshape(-1)[:count].view(distinct.shape))


def on_scratch(arguments: Sequence[Any]) -> list[Any]:
    """Zeros with the same layouts. Views of one storage share one again, which holds only the part that they span."""
    spans: dict[int, tuple[int, int, View]] = {}
    for view in leaves(arguments, View):
        begin, end, _ = spans.get(view.storage, (view.offset, 0, view))
        spans[view.storage] = min(begin, view.offset // ALIGNMENT * ALIGNMENT), max(end, view.end), view
    storages = {
        key: torch.zeros(
            end - begin, dtype=torch.uint8, device=view.device, pin_memory=view.is_pinned
        ).untyped_storage()
        for key, (begin, end, view) in spans.items()
    }

    def make(value: Any) -> Any:
        if not isinstance(value, View):
            return [make(item) for item in value] if isinstance(value, tuple) else value
        offset = (value.offset - spans[value.storage][0]) // value.dtype.itemsize
        blank = torch.empty(0, dtype=value.dtype, device=value.device)
        return blank.set_(storages[value.storage], offset, value.shape, value.stride)

    return [make(argument) for argument in arguments]
