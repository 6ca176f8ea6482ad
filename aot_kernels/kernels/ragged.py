"""Copies rows of at least 16 bytes at any alignment, realigning them in registers.

`src` is rounded down to a word, and the source spans bytes [src_begin, src_end) from there.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, quotient_and_remainder, walk
from .ptx import prefetch, store_chunk
from .unaligned import last_word, load_bytes, row_chunks, store_bytes


@triton.jit
def ragged(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, count: arg.Int, row_bytes: arg.Int,
    chunks: arg.Divisor, gaps: arg.Int, waits: arg.Int, dims: arg.Walk,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """Each row gets `chunks` chunks; `count` is their total."""
    address, src_offset, begin, end, is_partial = row_chunks(dst, count, row_bytes, chunks, gaps, dims, BLOCK)
    # See Note [Partial sectors]. The shortest rows are little else, and do best without a wait.
    arrived = tl.full(end.shape, 0, tl.int32)
    if waits == 0:
        prefetch(address + begin, is_partial)
    else:  # this stays zero, but it makes the stores wait until their sector has arrived
        arrived = tl.load(pointer(address + begin, 1), is_partial, other=0, volatile=True).to(tl.int32)
    words = load_bytes(src, src_begin + src_offset, begin, end, last_word(src, src_end))
    store_bytes(address, words, begin, end + (arrived & (gaps - 1)))


@triton.jit
def splice(front, back, front_bytes):
    words = ()
    for k in tl.static_range(len(front)):
        kept = front_bytes - 4 * k
        back_mask = (-1 << (tl.maximum(kept, 0) * 8 & 31)).to(tl.uint32)
        words += (tl.where(kept >= 4, front[k], front[k] ^ ((front[k] ^ back[k]) & back_mask)),)
    return words


@triton.jit
def chunk_positions(dst, BLOCK: tl.constexpr):
    return (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)) * 16 - (dst.to(tl.int32) & 31)


@triton.jit
def seam_of_chunk(dst, dst_bytes, row_length, BLOCK: tl.constexpr):
    """This program's chunks of a dense destination. Bytes [begin, seam) of each lie in `row`, and the rest after it."""
    position = chunk_positions(dst, BLOCK)
    begin = tl.maximum(-position, 0)
    end = tl.minimum(dst_bytes - position, 16)
    row, into_row = quotient_and_remainder(position + begin, row_length)
    into_row -= begin
    return position, row, into_row, begin, tl.minimum(row_length[0] - into_row, 16), end


@triton.jit
def join_rows(src, src_begin, last, row, into_row, begin, seam, end, dims):
    front = load_bytes(src, src_begin + walk(row, dims)[1] + into_row, begin, tl.minimum(seam, end), last)
    back = load_bytes(src, src_begin + walk(row + 1, dims)[1] - seam, seam, end, last)
    return splice(front, back, seam)


@triton.jit
def joined(
    dst: arg.Address, src: arg.Address, src_begin: arg.Int, src_end: arg.Int, dst_bytes: arg.Int,
    row_length: arg.Divisor, dims: arg.Walk,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """For a dense destination: a chunk that spans two rows is put together and stored whole."""
    last = last_word(src, src_end)
    if tl.program_id(0) == 0 or tl.program_id(0) == tl.num_programs(0) - 1:
        position, row, into_row, begin, seam, end = seam_of_chunk(dst, dst_bytes, row_length, BLOCK)
        words = join_rows(src, src_begin, last, row, into_row, begin, seam, end, dims)
        store_bytes(dst + position, words, begin, end)
    else:  # whole chunks need far fewer instructions, which are the limit here
        position = chunk_positions(dst, BLOCK)
        row, into_row = quotient_and_remainder(position, row_length)
        words = join_rows(src, src_begin, last, row, into_row, 0, tl.minimum(row_length[0] - into_row, 16), 16, dims)
        store_chunk(dst + position, words, position >= 0)
