"""Between sequences of rows that follow each other, and the same sequences padded to one length.

Sequence i has the jagged rows from offset i to offset i + 1. The result is dense, and is written in order.
"""

import triton
import triton.language as tl

from ..compiler import arguments as arg
from .addressing import pointer, quotient_and_remainder
from .indexed import load_word, store_word


@triton.jit
def offset_at(sequence, offsets, offset_step):
    """Its low word. aten counts in those too."""
    return tl.load(pointer(offsets + sequence.to(tl.int64) * offset_step, 4)).to(tl.int32)


@triton.jit
def sequences_of(rows, low, count, offsets, offset_step):
    """For each of the rows, the last of `count` sequences from `low` on that starts no later."""
    found = ()
    for i in tl.static_range(len(rows)):
        found += (rows[i] * 0 + low,)
    while count > 1:
        further = ()
        for i in tl.static_range(len(rows)):
            probe = found[i] + (count >> 1)
            further += (tl.where(offset_at(probe, offsets, offset_step) <= rows[i], probe, found[i]),)
        found = further
        count -= count >> 1
    return found


@triton.jit
def jagged(
    dst: arg.Address, src: arg.Address, offsets: arg.Address, sequence_step: arg.Offset, row_step: arg.Offset,
    word_step: arg.Offset, offset_step: arg.Offset, padding: arg.Pattern, is_padding: arg.Int,
    sequences: arg.Int, rows: arg.Int, count: arg.Int, length: arg.Divisor, row_words: arg.Divisor,
    DST: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Writes `count` words. There are `rows` jagged rows, and a padded sequence has `length`."""
    first = tl.program_id(0) * BLOCK
    index = first + tl.arange(0, BLOCK)
    row, column = quotient_and_remainder(tl.minimum(index, count - 1), row_words)
    if is_padding != 0:
        sequence, position = quotient_and_remainder(row, length)
        begin = offset_at(sequence, offsets, offset_step)
        exists = position < offset_at(sequence + 1, offsets, offset_step) - begin
        is_bad = exists & ((begin + position).to(tl.uint32) >= rows.to(tl.uint32))
        place = (begin + position) * row_step
    else:  # the last offset starts a sequence that has no rows in the source
        bounds = quotient_and_remainder(first, row_words)[0], quotient_and_remainder(first + BLOCK - 1, row_words)[0]
        low, high = sequences_of(bounds, 0, sequences + 1, offsets, offset_step)
        sequence = sequences_of((row,), low, high - low + 1, offsets, offset_step)[0]
        position = row - offset_at(sequence, offsets, offset_step)
        exists = (sequence < sequences) & (position >= 0) & (position < length[0])
        is_bad = index < 0
        place = sequence * sequence_step + position * row_step
    word = load_word(src + place + column * word_step, exists & ~is_bad, padding, DST)
    store_word(dst + index.to(tl.int64) * DST, word, index < count, DST)
    tl.device_assert(~is_bad, "gemscopy: an offset lies outside the values")
