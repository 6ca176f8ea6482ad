"""The compile-time description of what a thread of a sum adds at once."""

import dataclasses
from typing import Any

import triton.language as tl

from ..kernels import casts

# Signed integers add as unsigned ones do.
KINDS = {"uint": casts.UNSIGNED, "bool": casts.BOOL, "float": casts.FLOAT, "bfloat": casts.ALT_FLOAT}


@dataclasses.dataclass(frozen=True)
class VectorType:
    """What kernels pass on to a function or to `tl.static_range` must be a `tl.constexpr`."""

    width: int  # of an element, in bytes
    kind: str
    elements: int
    is_apart: bool = False  # see Note [Elements apart]

    @property
    def vec(self) -> Any:
        return tl.constexpr(self.elements)

    @property
    def per_word(self) -> Any:
        return tl.constexpr(1 + self.is_half)

    @property
    def bytes(self) -> int:
        return self.width * self.elements

    @property
    def single(self) -> Any:
        return tl.constexpr(dataclasses.replace(self, elements=1, is_apart=False))

    @property
    def is_float(self) -> bool:
        return self.kind in ("float", "bfloat")

    @property
    def is_half(self) -> bool:
        return self.is_float and self.width == 2

    @property
    def word_type(self) -> Any:
        return tl.uint64 if self.width == 8 else tl.uint32

    @property
    def value_type(self) -> Any:
        return (tl.float64 if self.width == 8 else tl.float32) if self.is_float else self.word_type

    @property
    def value_bytes(self) -> int:
        return max(self.width, 4)

    @property
    def ptx_type(self) -> Any:
        if self.is_half:
            return tl.constexpr("bf16x2" if self.kind == "bfloat" else "f16x2")
        return tl.constexpr(f"{'f' if self.is_float else 'u'}{8 * self.value_bytes}")

    @property
    def neutral_word(self) -> int:
        """What no addition notices. For floats that is -0, since -0 + 0 is 0."""
        return {2: 0x80008000, 4: 1 << 31, 8: 1 << 63}[self.width] if self.is_float else 0
