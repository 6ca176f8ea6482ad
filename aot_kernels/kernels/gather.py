"""Writes long contiguous runs of the destination in vectors, reading the source element by element."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import grid_position, pointer, vectors, walk
from .casts import convert


@triton.jit
def gather(
    dst: arg.Address, src: arg.Address, casting: arg.Casting, run: arg.Int, group: arg.Divisor, columns: arg.Divisor,
    run_dims: arg.Walk, outer_dims: arg.Walk,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr, VEC: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Each program writes BLOCK vectors of one run of `run` elements, which is longer than a sector."""
    outer, block = grid_position(group, columns)
    dst_offset, src_offset = walk(outer, outer_dims)
    dst += dst_offset
    src += src_offset
    head = (-dst.to(tl.int32) & 31) // DST  # the elements before the first whole sector
    count = (run - head) // VEC
    index = block * BLOCK + tl.arange(0, BLOCK)
    first = head + index * VEC
    mask = (index < count)[:, None]
    bits = tl.load(pointer(src + walk(first[:, None] + tl.arange(0, VEC)[None, :], run_dims)[1], SRC), mask)
    tl.store(vectors(dst + first * DST, DST, VEC), convert(bits, casting, SRC, DST, MODE), mask)

    if block == 0 and count * VEC != run:
        lane = tl.arange(0, 64)
        edge = tl.where(lane < head, lane, lane + count * VEC)
        edge_bits = tl.load(pointer(src + walk(edge, run_dims)[1], SRC), edge < run)
        tl.store(pointer(dst, DST) + edge, convert(edge_bits, casting, SRC, DST, MODE), edge < run)
