"""Transposes with 16-byte accesses on both sides. Offsets here count elements."""

import triton
import triton.language as tl

from . import arguments as arg
from .addressing import aligned_pointer, grid_position, walk


@triton.jit
def tile(
    dst: arg.Address, src: arg.Address, a_vectors: arg.Int, b_vectors: arg.Int, group: arg.Divisor,
    columns: arg.Divisor, a_dims: arg.Walk, b_dims: arg.Walk,
    DST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr,
):  # fmt: skip
    """Side a starts with the source's contiguous dimension, side b with the destination's."""
    VEC: tl.constexpr = 16 // DST
    a_tile, b_tile = grid_position(group, columns)
    a = a_tile * BLOCK + tl.arange(0, BLOCK)
    b = b_tile * BLOCK_B + tl.arange(0, BLOCK_B)
    a_dst, a_src = walk(a, a_dims)
    b_dst, b_src = walk(b, b_dims)
    mask = (a < a_vectors * VEC)[:, None] & (b < b_vectors * VEC)[None, :]

    src_offset = tl.max_contiguous(tl.multiple_of(a_src[:, None] + b_src[None, :], (VEC, 1)), (VEC, 1))
    dst_offset = tl.max_contiguous(tl.multiple_of(a_dst[:, None] + b_dst[None, :], (1, VEC)), (1, VEC))
    bits = tl.load(aligned_pointer(src, DST, 16) + src_offset, mask)
    tl.store(aligned_pointer(dst, DST, 16) + dst_offset, bits, mask)
