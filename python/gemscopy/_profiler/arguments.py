"""A call's arguments, without their memory: enough to tell calls apart, and samples of its indices and masks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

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


def _run_near(tensor: Tensor, start: int, most: int) -> Tensor:
    """A view of up to so many elements that follow each other in the logical order."""
    while (inner := tensor.numel() // len(tensor)) > most:
        tensor, start = tensor[start // inner], start % inner
    count = min(most // inner, len(tensor))
    return tensor.narrow(0, min(start // inner, len(tensor) - count), count)


def take_sample(tensor: Tensor, most: int) -> Tensor:
    """All of an index's or a mask's elements, or runs from all over it. It goes to the host without a wait."""
    distinct = _distinct(tensor)
    if distinct.numel() <= most:
        runs = [distinct]
    else:
        starts = (distinct.numel() * block // SAMPLE_BLOCKS for block in range(SAMPLE_BLOCKS))
        runs = [_run_near(distinct, start, most // SAMPLE_BLOCKS) for start in starts]
    sample = torch.empty(len(runs), *runs[0].shape, dtype=tensor.dtype, device="cpu", pin_memory=tensor.is_cuda)
    for row, run in enumerate(runs):
        sample[row].copy_(run, non_blocking=True)
    return sample.view(len(runs), runs[0].numel())


def spread_sample(sample: Tensor, tensor: Tensor) -> None:
    distinct = _distinct(tensor)
    if count := distinct.numel():
        runs = sample.to(tensor.device).repeat(1, -(-count // sample.numel()))[:, : -(-count // len(sample))]
        distinct.copy_(runs.reshape(-1)[:count].view(distinct.shape))
