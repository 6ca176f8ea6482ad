"""Describes a call's tensors as views of buffers, so that they can be made many times and on any device.

Whole buffers are compared, so the bytes around and between a destination's elements are guards.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.uint16, torch.uint32, torch.uint64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.float8_e4m3fn, torch.float8_e5m2]
CASTABLE = [torch.bool, *INTEGERS, *FLOATS]
COMPLEX = [torch.complex64, torch.complex128]
OTHER_FLOAT8 = [torch.float8_e4m3fnuz, torch.float8_e5m2fnuz, torch.float8_e8m0fnu]
# To cast one of these is a device-side assert.
OPAQUE = [torch.bits8, torch.bits16, torch.float4_e2m1fn_x2, torch.uint4]  # type: ignore[attr-defined]
ODD_DTYPES = [torch.complex32, *OTHER_FLOAT8, *OPAQUE]
BY_WIDTH = {1: torch.uint8, 2: torch.float16, 4: torch.float32, 8: torch.int64, 16: torch.complex128}

Shape = tuple[int, ...]


def meta(*shape: int) -> Tensor:
    """Slice or permute this to describe a layout."""
    return torch.empty(shape, device="meta")


def with_size(shape: Shape, dim: int, size: int) -> Shape:
    return tuple(size if d == dim % len(shape) else old for d, old in enumerate(shape))


@dataclass(frozen=True)
class Layout:
    shape: Shape
    stride: tuple[int, ...]
    offset: int = 0

    @classmethod
    def of(cls, tensor: Tensor) -> "Layout":
        return cls(tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))

    @classmethod
    def dense(cls, shape: Sequence[int], offset: int = 0, order: Sequence[int] | None = None) -> "Layout":
        """`order` lists the dimensions from the outermost in."""
        strides, step = [0] * len(shape), 1
        for dim in reversed(order or range(len(shape))):
            strides[dim], step = step, step * max(shape[dim], 1)
        return cls(tuple(shape), tuple(strides), offset)

    @property
    def end(self) -> int:
        """The length of the shortest storage that holds the view."""
        span = sum((size - 1) * stride for size, stride in zip(self.shape, self.stride, strict=True))
        return self.offset + (span + 1 if math.prod(self.shape) else 0)

    def view(self, buffer: Tensor) -> Tensor:
        return buffer.as_strided(self.shape, self.stride, self.offset)


@dataclass(frozen=True)
class Spec:
    buffer: int
    layout: Layout
    dtype: torch.dtype | None = None  # another of the buffer's width
    is_lazy: bool = False  # with a conj or neg bit

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    def view(self, buffers: Sequence[Tensor]) -> Tensor:
        buffer = buffers[self.buffer]
        view = self.layout.view(buffer if self.dtype is None else buffer.view(self.dtype))
        return view if not self.is_lazy else view.conj() if view.is_complex() else view._neg_view()


def random_buffer(dtype: torch.dtype, length: int, generator: torch.Generator, has_any_bits: bool) -> Tensor:
    """Otherwise it has small whole numbers. Bools are 0 or 1, since aten alters other bytes."""

    def below(limit: int, count: int) -> Tensor:
        return torch.randint(limit, (count,), dtype=torch.uint8, generator=generator, device=generator.device)

    if length == 0:
        return torch.empty(0, dtype=dtype, device=generator.device)
    if dtype == torch.bool or dtype in ODD_DTYPES:  # bytes of 0 and 1 make a number in each of them
        return below(2, length * dtype.itemsize).view(dtype)
    return below(256, length * dtype.itemsize).view(dtype) if has_any_bits else below(100, length).to(dtype)


@dataclass(frozen=True)
class Terms:
    """The floats of a sum. Their magnitudes are uneven; or else this share of them are 1 or 2, and the rest 0."""

    nonzero_share: float | None = None

    def buffer(self, dtype: torch.dtype, length: int, generator: torch.Generator) -> Tensor:
        wide = torch.float64 if dtype == torch.float64 else torch.float32

        def uniform() -> Tensor:
            return torch.rand(length, generator=generator, device=generator.device, dtype=wide)

        if self.nonzero_share is None:
            return ((uniform() - 0.5) * 2 ** (12 * uniform() - 7) * (uniform() > 0.05)).to(dtype)
        return torch.where(uniform() < self.nonzero_share, (5 * uniform() - 2.5).round().clamp(-2, 2) + 0, 0).to(dtype)
