"""Fills a view. `pattern` is the element's bits, repeated to four 32-bit words."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, quotient_and_remainder, walk
from .ptx import prefetch, store_chunk
from .unaligned import fetch_later_destination, row_chunks, store_bytes


@triton.jit
def fill(
    dst: arg.Address, pattern: arg.Pattern, count: arg.Int, lead: arg.Int, dims: arg.Walk,
    DST: tl.constexpr, BLOCK: tl.constexpr, THREADS: tl.constexpr,
):  # fmt: skip
    """Stores `count` aligned words of DST bytes."""
    fetch_later_destination(dst, count, lead, dims, BLOCK, THREADS)
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    address = dst + walk(index, dims)[0]
    if DST == 16:
        store_chunk(address, pattern, index < count)
    else:
        word = pattern[0].to(tl.uint64) | (pattern[1].to(tl.uint64) << 32)
        tl.store(pointer(address, DST), word, index < count)


@triton.jit
def fill_ragged(
    dst: arg.Address, pattern: arg.Pattern, count: arg.Int, row_bytes: arg.Int, chunks: arg.Divisor, gaps: arg.Int,
    dims: arg.Walk,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """Fills rows of at least 16 bytes at any alignment."""
    row, first = quotient_and_remainder(tl.program_id(0) * BLOCK, chunks)
    if first >= 2 and 16 * (first + BLOCK) <= row_bytes:  # the program is inside one row
        chunk = first + tl.arange(0, BLOCK)
        store_chunk(((dst + walk(row, dims)[0]) & -32) + 16 * chunk, pattern, chunk >= 0)
    else:
        address, _, begin, end, is_partial = row_chunks(dst, count, row_bytes, chunks, gaps, dims, BLOCK)
        prefetch(address + begin, is_partial)  # see Note [Partial sectors]
        store_bytes(address, pattern, begin, end)
