"""Copies a triangle of each matrix, and clears the rest. Without a source, it works in place."""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import quotient_and_remainder, walk_together
from .indexed import load_word, store_word
from .ptx import load_chunk, store_chunk
from .sort import four_zeros
from .unaligned import last_chunk, store_bytes


@triton.jit
def triangle(
    dst: arg.Address, src: arg.Address, diagonal: arg.Int, is_upper: arg.Int, count: arg.Int, dims: arg.Walks,
    DST: tl.constexpr, SIDES: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """By element. The walk's last two sides are the row and the column. `diagonal` is the upper part's first."""
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    offsets = walk_together(index, dims, SIDES)
    is_kept = (offsets[3] - offsets[2] >= diagonal) == (is_upper != 0)
    word = load_word(src + offsets[1], (index < count) & is_kept & (src != 0), four_zeros(index), DST)
    store_word(dst + offsets[0], word, (index < count) & (~is_kept | (src != 0)), DST)


@triton.jit
def first_bytes(count):
    """A bit for each of a chunk's."""
    return (1 << tl.minimum(tl.maximum(count, 0), 16)) - 1


@triton.jit
def triangle_dense(
    dst: arg.Address, src: arg.Address, diagonal: arg.Int, width: arg.Int, is_upper: arg.Int, end: arg.Int,
    row_bytes: arg.Divisor, rows: arg.Divisor,
    BLOCK: tl.constexpr,
):  # fmt: skip
    """By aligned chunks, each of which lies in at most two rows. `diagonal` counts bytes here."""
    offset = 16 * (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))
    line, column = quotient_and_remainder(offset, row_bytes)
    row = quotient_and_remainder(line, rows)[1]
    next_row, seam = tl.where(row + 1 == rows[0], 0, row + 1), row_bytes[0] - column
    is_lower = first_bytes(tl.minimum(diagonal + row * width - column, seam))
    is_lower |= first_bytes(seam + diagonal + next_row * width) & ~first_bytes(seam)
    kept = tl.where(is_upper != 0, is_lower ^ 0xFFFF, is_lower)
    is_written = (offset < end) & ((src != 0) | (kept != 0xFFFF))
    src = tl.where(src != 0, src, dst)
    words = load_chunk(src + offset, is_written & (kept != 0) & (offset + 16 <= end), four_zeros(offset), False)
    ends_inside = (tl.program_id(0) == tl.num_programs(0) - 1) & (end & 15 != 0)
    if ends_inside:
        last_offset, last = last_chunk(src, end)
        with_last = ()
        for k in tl.static_range(4):
            with_last += (tl.where(offset == last_offset, last[k], words[k]),)
        words = with_last
    cleared = ()
    for k in tl.static_range(4):  # the products spread four bits over four bytes
        cleared += (words[k] & ((((kept >> (4 * k) & 15) * 0x204081) & 0x01010101).to(tl.uint32) * 255),)
    if ends_inside:
        store_bytes(dst + offset, cleared, offset * 0, tl.where(is_written, end - offset, 0))
    else:
        store_chunk(dst + offset, cleared, is_written)
