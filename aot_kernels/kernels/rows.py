"""Copies vectors that are contiguous and aligned on both sides. With VEC=1 it serves any layout."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, vectors, walk
from .casts import convert
from .unaligned import fetch_later_destination


@triton.jit
def rows(
    dst: arg.Address, src: arg.Address, casting: arg.Casting, count: arg.Int, tail: arg.Int, lead: arg.Int,
    dims: arg.Walk,
    SRC: tl.constexpr, DST: tl.constexpr, MODE: tl.constexpr,
    VEC: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Moves `count` vectors. A flat copy may end in `tail` more elements."""
    fetch_later_destination(dst, count, lead, dims, BLOCK, THREADS)
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    dst_offset, src_offset = walk(index, dims)
    mask = (index < count)[:, None]
    bits = tl.load(vectors(src + src_offset, SRC, VEC), mask)
    tl.store(vectors(dst + dst_offset, DST, VEC), convert(bits, casting, SRC, DST, MODE), mask)

    if len(dims) == 2 and VEC > 1 and tl.program_id(0) == count // BLOCK and tail != 0:
        lane = tl.arange(0, VEC)
        last = tl.load(pointer(src, SRC) + count * VEC + lane, lane < tail)
        tl.store(pointer(dst, DST) + count * VEC + lane, convert(last, casting, SRC, DST, MODE), lane < tail)
