"""Writes long contiguous runs of the destination in vectors, reading the source element by element."""

import triton
import triton.language as tl

from .addressing import grid_position, pointer, vectors, walk
from .casts import convert


@triton.jit
def gather(
    dst, src, casting, run, group, columns, run_dims, outer_dims,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Each program writes BLOCK vectors of one run of `run` elements."""
    outer, block = grid_position(group, columns)
    dst_offset, src_offset = walk(outer, outer_dims)
    dst += dst_offset
    src += src_offset
    count = run // VEC
    index = block * BLOCK + tl.arange(0, BLOCK)
    lane = tl.arange(0, VEC)
    mask = (index < count)[:, None]
    bits = tl.load(pointer(src + walk(index[:, None] * VEC + lane[None, :], run_dims)[1], SRC), mask)
    tl.store(vectors(dst + index * (VEC * DST), DST, VEC), convert(bits, casting, SRC, DST, MODE), mask)

    if VEC > 1 and block == count // BLOCK and run % VEC != 0:
        tail = count * VEC + lane
        last = tl.load(pointer(src + walk(tail, run_dims)[1], SRC), tail < run)
        tl.store(pointer(dst, DST) + tail, convert(last, casting, SRC, DST, MODE), tail < run)
