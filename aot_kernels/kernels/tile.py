"""Transposes with 16-byte accesses on both sides, perhaps casting. Offsets here count elements."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import aligned_pointer, grid_position, walk
from .casts import convert


@triton.jit
def tile(
    dst: arg.Address, src: arg.Address, casting: arg.Casting, a_vectors: arg.Int, b_vectors: arg.Int,
    group: arg.Divisor, columns: arg.Divisor, a_dims: arg.Walk, b_dims: arg.Walk,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr,
):  # fmt: skip
    """Side a starts with the source's contiguous dimension, side b with the destination's."""
    A_VEC: tl.constexpr = 16 // SRC
    B_VEC: tl.constexpr = 16 // DST
    a_tile, b_tile = grid_position(group, columns)
    a = a_tile * BLOCK + tl.arange(0, BLOCK)
    b = b_tile * BLOCK_B + tl.arange(0, BLOCK_B)
    a_dst, a_src = walk(a, a_dims)
    b_dst, b_src = walk(b, b_dims)
    mask = (a < a_vectors * A_VEC)[:, None] & (b < b_vectors * B_VEC)[None, :]

    src_offset = tl.max_contiguous(tl.multiple_of(a_src[:, None] + b_src[None, :], (A_VEC, 1)), (A_VEC, 1))
    dst_offset = tl.max_contiguous(tl.multiple_of(a_dst[:, None] + b_dst[None, :], (1, B_VEC)), (1, B_VEC))
    bits = tl.load(aligned_pointer(src, SRC, 16) + src_offset, mask)
    tl.store(aligned_pointer(dst, DST, 16) + dst_offset, convert(bits, casting, SRC, DST, MODE), mask)
