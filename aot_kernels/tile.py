"""Transposes with 16-byte accesses on both sides. Offsets here count elements."""

import triton
import triton.language as tl

from .addressing import aligned_pointer, grid_position, walk
from .casts import convert


@triton.jit
def tile(
    dst, src, casting, a_vectors, b_vectors, group, columns, a_dims, b_dims,
    SRC: tl.constexpr, DST: tl.constexpr, CAST: tl.constexpr, BLOCK: tl.constexpr, BLOCK_B: tl.constexpr,
):  # fmt: skip
    """Side a starts with the source's contiguous dimension, side b with the destination's."""
    SRC_VEC: tl.constexpr = 16 // SRC
    DST_VEC: tl.constexpr = 16 // DST
    a_tile, b_tile = grid_position(group, columns)
    a = a_tile * BLOCK + tl.arange(0, BLOCK)
    b = b_tile * BLOCK_B + tl.arange(0, BLOCK_B)
    a_dst, a_src = walk(a, a_dims)
    b_dst, b_src = walk(b, b_dims)
    mask = (a < a_vectors * SRC_VEC)[:, None] & (b < b_vectors * DST_VEC)[None, :]

    src_offset = tl.max_contiguous(tl.multiple_of(a_src[:, None] + b_src[None, :], (SRC_VEC, 1)), (SRC_VEC, 1))
    dst_offset = tl.max_contiguous(tl.multiple_of(a_dst[:, None] + b_dst[None, :], (1, DST_VEC)), (1, DST_VEC))
    bits = tl.load(aligned_pointer(src, SRC, 16) + src_offset, mask)
    tl.store(aligned_pointer(dst, DST, 16) + dst_offset, convert(bits, casting, SRC, DST, CAST), mask)
